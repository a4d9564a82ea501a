/* Numbers packed seven bits to a byte, for lull's own long lists of small ones. */
#pragma once

#include "base/alloc.h"

static inline void varint_push(byte_list *list, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		vec_push(list, number | 0x80);
	vec_push(list, number);
}

/* Reads the number at *next, which varint_push() wrote, and moves *next past it. */
static inline uint64_t varint_next(const byte_list *list, size_t *next)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint64_t byte = list->items[(*next)++];

		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}
