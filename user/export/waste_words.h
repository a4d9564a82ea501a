/* What text and the page say of waste. Each result is printable, and the caller's to free. */
#pragma once

#include "model/waste.h"

/* "Cart$Line.currency: 179,999 duplicate Strings", with BREAKs. */
char *waste_words_headline(const struct waste *waste) never_null;

/* What to change, and the example if there is one. It has BREAKs. */
char *waste_words_cure(const struct waste *waste) never_null;

/* For flame graphs: its fields with their packages, and then "duplicate Strings". */
char *waste_words_fields(const struct waste *waste) never_null;
char *waste_words_kind(const struct waste *waste) never_null;
