/* The mark word: an object's age, identity hash and lock state, under each JDK and locking mode. */
#pragma once

#include "hotspot/vm.h"

#define MAX_AGE 15

enum lock_state {
	LOCK_UNLOCKED,
	LOCK_BIASED, /* towards a thread, which may or may not hold it */
	LOCK_STACK,
	LOCK_LIGHTWEIGHT,
	LOCK_INFLATED, /* it has a monitor, which can outlast its release */
	LOCK_UNKNOWN, /* the word is a collector's, or never stood still */
};

struct mark {
	uint8_t lock; /* enum lock_state */
	bool has_header; /* else age and hash are unknown */
	uint8_t age;
	uint32_t hash; /* 0 if none was ever asked for */
};

struct mark_layout {
	struct mem *mem;
	uint64_t age_shift, hash_shift, hash_mask, bias_pattern;
	uint64_t monitor_header; /* UNKNOWN where a monitor leaves the header in place */
	bool lightweight;
};

int mark_layout_read(const struct vm *vm, struct mark_layout *at, struct error *err) must_check;

/* Takes the word as it was copied, but reads the JVM if a lock has displaced the header. */
struct mark mark_decode(const struct mark_layout *at, vaddr_t object, uint64_t word);

const char *lock_state_name(enum lock_state state);
