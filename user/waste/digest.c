#include "waste/digest.h"

#include <sys/random.h>

/* The used part is in bytes, or in a large array in so many equal parts. */
#define PARTS 4095ULL

struct digest_key digest_key_new(void)
{
	struct digest_key key;

	/* So few bytes always come whole. */
	if (getrandom(&key, sizeof(key), 0) < 0)
		abort();
	return key;
}

static uint64_t fold(uint64_t hash, const struct digest_key *key, const uint8_t *two_words)
{
	__uint128_t product = (__uint128_t)(load_u64(two_words, 0) ^ key->words[0]) *
			      (load_u64(two_words, 8) ^ key->words[1] ^ hash);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

void digest_add(struct digester *digester, const struct digest_key *key, const uint8_t *piece,
		size_t len)
{
	size_t whole = len / 16 * 16, used = len;
	uint64_t hash = digester->hash;
	uint8_t last[16] = { 0 };

	for (size_t at = 0; at < whole; at += 16)
		hash = fold(hash, key, piece + at);
	memcpy(last, piece + whole, len - whole);
	digester->hash = whole < len || !len ? fold(hash, key, last) : hash;
	while (used >= 8 && !load_u64(piece, used - 8))
		used -= 8;
	while (used && !piece[used - 1])
		used--;
	digester->used_bytes = used ? digester->bytes + used : digester->used_bytes;
	digester->bytes += len;
}

uint64_t digest_finish(const struct digester *digester, uint64_t base_bytes, uint64_t object_bytes)
{
	uint64_t used = digester->used_bytes ? howmany((base_bytes + digester->used_bytes) * PARTS,
						       MAX(object_bytes, PARTS)) :
					       0;

	return (digester->hash >> 17 ?: 1) << 16 | used << 4 |
	       MIN(object_bytes - base_bytes - digester->bytes, 15);
}

uint64_t digest_used_bytes(uint64_t digest, uint64_t object_bytes)
{
	return howmany((digest >> 4 & PARTS) * MAX(object_bytes, PARTS), PARTS);
}
