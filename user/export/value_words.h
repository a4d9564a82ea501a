/* Stacks and values beside an owner, as printable text with BREAKs. The caller frees each. */
#pragma once

#include "model/owners.h"

/* For `columns`: no value is shortened or left out. */
#define WHOLE_VALUES (SIZE_MAX / 2)

/* `name="orders", size=12`. It takes as many as fit in `columns`, and at least a part of one. */
char *value_words(const value_list *values, size_t columns) never_null;

/* The frame that holds it, or that keeps it waiting. May be "". */
char *value_words_stack(const struct capture_owner *owner) never_null;

/* Adds a line for the values of its frame, of its largest instance and of its entries, as far as it
 * has any. */
void value_words_of_owner(const struct capture_owner *owner, size_t columns, text_list *lines);

/* A few lines of the stack of the thread that threw: where it allocated, and the application's
 * part. */
void value_words_out_of_memory(const struct java_thread *thread, text_list *lines);
