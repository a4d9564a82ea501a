/*
 * One word that stands for the body of a primitive array: a hash, where its zeroes begin, and the
 * padding at its end. The hash has a key that is made for the run, so a digest tells nothing of the
 * contents, even in a file, and the target cannot choose contents that collide.
 */
#pragma once

#include "base/base.h"

/* Of an array that was not read. */
#define NO_DIGEST 0
/* No digest has this bit. It is for waste/duplicates.c. */
#define DIGEST_MAY_REPEAT (1ULL << 63)

struct digest_key {
	uint64_t words[2];
};

struct digest_key digest_key_new(void);

/* It begins as all zeroes. */
struct digester {
	uint64_t hash, bytes;
	uint64_t used_bytes; /* up to the last that is not zero */
};

/* Each piece but the last is a multiple of 16 bytes. */
void digest_add(struct digester *digester, const struct digest_key *key, const uint8_t *piece,
		size_t len);

/* For an array whose body begins at `base_bytes`. */
uint64_t digest_finish(const struct digester *digester, uint64_t base_bytes, uint64_t object_bytes);

static inline uint64_t digest_hash(uint64_t digest)
{
	return (digest & ~DIGEST_MAY_REPEAT) >> 16;
}

/* Exact if objects are aligned to 16 bytes or less. */
static inline uint64_t digest_body_bytes(uint64_t digest, uint64_t base_bytes,
					 uint64_t object_bytes)
{
	return object_bytes - MIN(base_bytes + digest % 16, object_bytes);
}

/* Of the object, up to its last byte that is not zero; 0 if the whole body is. May round up. */
uint64_t digest_used_bytes(uint64_t digest, uint64_t object_bytes);
