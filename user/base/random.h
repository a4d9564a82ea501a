/* Random numbers for sampling. */
#pragma once

#include "base/map.h"
#include "base/time.h"

/* The tests set LULL_SEED, so that a failure can be run again. */
static inline uint64_t random_seed(void)
{
	const char *given = getenv("LULL_SEED");

	return given ? hash_text(given) : hash_mix(time_now_ns(), getpid());
}

/* From 0 up to, but without, 1. The state begins as a seed. */
static inline double random_share(uint64_t *state)
{
	++*state;
	return (double)(hash_mix(hash_mix(*state, HASH_SEED), *state) >> 11) / (1ULL << 53);
}
