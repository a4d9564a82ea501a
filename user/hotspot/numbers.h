/*
 * HotSpot's compressed numbers, UNSIGNED5: digits of base 64, low first, of which a byte below 192
 * is the last. From JDK 20 on each digit is stored plus one.
 */
#pragma once

#include "hotspot/vm.h"

#define FIRST_JDK_WITHOUT_ZERO_DIGITS 20

struct numbers {
	const uint8_t *next, *end;
	bool has_no_zeroes;
	bool is_broken; /* a read went past the end, or met a byte that cannot be there */
};

/* Begins at `offset` of `len` bytes. */
static inline struct numbers numbers_at(const struct vm *vm, const uint8_t *bytes, size_t len,
					uint64_t offset)
{
	return (struct numbers){ bytes + MIN(offset, len), bytes + len,
				 vm->jdk >= FIRST_JDK_WITHOUT_ZERO_DIGITS };
}

static inline uint8_t numbers_next_byte(struct numbers *numbers)
{
	numbers->is_broken |= numbers->next == numbers->end;
	return numbers->is_broken ? 0 : *numbers->next++;
}

/* 0 once they are broken. */
static inline uint32_t numbers_next(struct numbers *numbers)
{
	uint32_t value = 0, byte = 192;

	for (int i = 0; i < 5 && byte >= 192; i++) {
		byte = numbers_next_byte(numbers);
		numbers->is_broken |= numbers->has_no_zeroes && !byte;
		value += (byte - numbers->has_no_zeroes) << 6 * i;
	}
	return numbers->is_broken ? 0 : value;
}

/* The sign is in the lowest bit. The result is in two's complement. */
static inline uint32_t numbers_next_signed(struct numbers *numbers)
{
	uint32_t value = numbers_next(numbers);

	return value >> 1 ^ -(value & 1);
}
