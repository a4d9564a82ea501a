/*
 * Where Parallel's full collection has put an object, up to JDK 22: at its region's destination,
 * behind all that is alive before it. For follow.bpf.c.
 */
#pragma once

#include "bpf/alloc/common.bpf.h"

#define SUMMARY_LIVE_MASK ((1U << 27) - 1)

struct summary_region {
	__u64 destination, source, partial_object;
	__u32 partial_words, count_and_live_words;
	__u8 has_blocks;
};

_Static_assert(sizeof(struct summary_region) == LULL_SUMMARY_REGION_BYTES, "as in the JVM");

static __always_inline __u64 count_bits(__u64 word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static __always_inline void keep_first_bits(__u64 bits[2], __u64 count)
{
	bits[0] &= count < 64 ? (1ULL << count) - 1 : ~0ULL;
	bits[1] &= count > 64 ? (1ULL << (count - 64)) - 1 : 0;
}

/* How many bits the objects cover that begin among these. Each has a first bit and a last bit. */
static __always_inline __u64 covered_bits(__u64 firsts[2], __u64 lasts[2])
{
	__u64 low, high;

	/* A last bit before any first bit is that of an object in an earlier block. */
	lasts[0] &= -(firsts[0] & -firsts[0]);
	if (!firsts[0])
		lasts[1] &= -(firsts[1] & -firsts[1]);
	/* Twice the last bit, less the first, has all from the one to the other. */
	low = lasts[0] << 1;
	high = (lasts[1] << 1 | lasts[0] >> 63) - firsts[1] - (low < firsts[0]);
	return count_bits(low - firsts[0]) + count_bits(high);
}

/*
 * The JVM fills in a region's blocks when it first needs an address there, so they are all there
 * once the collection is over. Not static, so that the verifier checks it only once.
 */
__noinline __u64 forwarded_in_summary(__u64 address)
{
	__u64 words = (address - heap.bitmap.start) / 8, block = words / LULL_SUMMARY_BLOCK_WORDS;
	__u64 first_bit = 8 * block * LULL_SUMMARY_BLOCK_WORDS >> heap.bitmap.shift;
	__u64 bits_before = (8 * words >> heap.bitmap.shift) - first_bit, firsts[2], lasts[2];
	struct summary_region region;
	__u16 words_before_block;

	if (!read_user(region,
		       heap.summary.regions + sizeof(region) * (words / LULL_SUMMARY_REGION_WORDS)))
		return FOLLOWED_LOST;
	if (region.partial_words + (region.count_and_live_words & SUMMARY_LIVE_MASK) ==
	    LULL_SUMMARY_REGION_WORDS)
		return region.destination + 8 * (words % LULL_SUMMARY_REGION_WORDS);
	if (!region.has_blocks || !read_user(words_before_block, heap.summary.blocks + 2 * block) ||
	    !read_user(firsts, heap.bitmap.bits[0] + first_bit / 8) ||
	    !read_user(lasts, heap.summary.end_bits + first_bit / 8))
		return FOLLOWED_LOST;
	keep_first_bits(firsts, bits_before);
	keep_first_bits(lasts, bits_before);
	return region.destination + 8ULL * words_before_block +
	       (covered_bits(firsts, lasts) << heap.bitmap.shift);
}
