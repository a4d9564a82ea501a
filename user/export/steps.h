/* A chain of references as a person reads it: "static Shop.ORDERS > (4 steps) > Order.note". */
#pragma once

#include "export/wrap.h"
#include "model/owners.h"

/*
 * Printable text with a BREAK between steps, for the caller to free. Past `columns` it loses its
 * packages. Past `most_columns` it loses steps from its middle, but no thread and none that
 * explains a leak.
 */
char *steps_text(const text_list *frames, size_t columns, size_t most_columns) never_null;

/* Whether a chain reads as well without that step: it is an array, or a collection's own field. */
bool step_is_internal(const char *frame);
