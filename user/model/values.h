/* Short values from the heap. Only a capture that was taken with --values has any. */
#pragma once

#include "base/alloc.h"

#define MAX_VALUE_CHARS 200
#define MASKED_VALUE "(masked)"

enum value_kind { VALUE_TEXT, VALUE_WORD, NR_VALUE_KINDS };

struct heap_value {
	char *name; /* the fields that lead to it: "config.name" */
	char *text; /* in modified UTF-8 */
	enum value_kind kind; /* a word is a number, an enum's constant or MASKED_VALUE, and has no
				 quotes */
	uint32_t rank; /* among all those of a thread, from 0 */
};

/* The most telling first. */
typedef VEC(struct heap_value) value_list;

static inline struct heap_value heap_value_copy(const struct heap_value *value)
{
	return (struct heap_value){ xstrdup(value->name), xstrdup(value->text), value->kind,
				    value->rank };
}

static inline void heap_value_free(struct heap_value *value)
{
	free(value->name);
	free(value->text);
}

static inline void value_list_free(value_list *values)
{
	vec_for_each(value, values)
		heap_value_free(value);
	vec_free(values);
}
