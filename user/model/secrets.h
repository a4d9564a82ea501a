/* Which values stay out of a capture even with --values. docs/security.md has the rules. */
#pragma once

#include "model/owners.h"

/* For the name of a field or a method, or the key of a map. */
bool name_is_secret(const char *name);

/* Whether one of the name's words, as in camelCase or snake_case, is in the list. That has a space
 * around each. */
bool name_has_word(const char *name, const char *words);

/* The text with MASKED_VALUE for each part that looks like a secret. The caller frees it. */
char *text_mask_secrets(const char *text) never_null;

void value_mask(struct heap_value *value);

bool text_has_secret(const char *text, const text_list *secrets);

/* Masks each value that contains the text of a secret field, since the same String may have other
 * holders. */
void values_scrub(value_list *values, const text_list *secrets);
