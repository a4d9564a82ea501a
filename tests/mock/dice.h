/* Choices, from a fuzzer's input or from a seed. Once the bytes run out, each is 0. */
#pragma once

#include <assert.h>

#include "base/base.h"

struct dice {
	const uint8_t *next, *end;
};

static inline bool dice_left(const struct dice *dice)
{
	return dice->next < dice->end;
}

/* Below `sides`. */
static inline uint64_t roll(struct dice *dice, uint64_t sides)
{
	uint64_t value = 0;

	assert(sides);
	for (uint64_t left = sides - 1; left && dice_left(dice); left >>= 8)
		value = value << 8 | *dice->next++;
	return value % sides;
}

/* Below 2 to the `bits`, and as likely to be small as large. */
static inline uint64_t roll_scale(struct dice *dice, unsigned bits)
{
	return roll(dice, 1ULL << roll(dice, bits + 1));
}

/* They last until the next call. */
static inline struct dice dice_from_seed(unsigned seed)
{
	static uint8_t bytes[64 * KIB];
	unsigned short state[3] = { 0x330e, seed, seed >> 16 };

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = nrand48(state) >> 20;
	return (struct dice){ bytes, bytes + sizeof(bytes) };
}
