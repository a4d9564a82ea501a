/*
 * The counts of one segment, by class. Where objects of thousands of classes are mixed, there is a
 * count for nearly every object, so each is packed into about three bytes.
 */
#pragma once

#include "base/varint.h"

struct class_count {
	uint64_t class : 24, instances : 40; /* the class's id in struct classes */
	uint64_t bytes;
};

/* All zeroes is an empty list. A class may be in it more than once. */
struct class_counts {
	byte_list packed;
	uint32_t last_class;
};

static inline void class_counts_add(struct class_counts *list, struct class_count count)
{
	uint32_t class = count.class, last = list->last_class;

	/* Classes are numbered as they are met, so neighbours' numbers are mostly near. */
	varint_push(&list->packed, class < last ? 2 * (last - class) - 1 : 2 * (class - last));
	varint_push(&list->packed, count.instances);
	varint_push(&list->packed, count.bytes / 8);
	list->last_class = class;
}

/* Replaces *count, the one before it or at first zeroes, with the one at *next. */
static inline bool class_counts_next(const struct class_counts *list, size_t *next,
				     struct class_count *count)
{
	uint64_t step;

	if (*next == list->packed.len)
		return false;
	step = varint_next(&list->packed, next);
	count->class = step % 2 ? count->class - (step + 1) / 2 : count->class + step / 2;
	count->instances = varint_next(&list->packed, next);
	count->bytes = 8 * varint_next(&list->packed, next);
	return true;
}

/* A `break` does not leave it. */
#define class_counts_for_each(count, list)                      \
	for (struct {                                           \
		     size_t next;                               \
		     struct class_count value;                  \
	     } each = { 0 };                                    \
	     class_counts_next(list, &each.next, &each.value);) \
		for (const struct class_count *count = &each.value; count; (count) = NULL)
