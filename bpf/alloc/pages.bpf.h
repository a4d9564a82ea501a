/* ZGC's live maps and forwarding tables, for follow.bpf.c. Each answers as a look does there. */
#pragma once

#include "bpf/alloc/common.bpf.h"
#include "bpf/forwarding.h"

#define LIVE_MAP_SEGMENTS 64
/* A table is at most half full, so a run of so many entries is as good as impossible. */
#define MAX_TABLE_STEPS 128

struct live_map {
	__u32 seqnum, objects;
	__u64 bytes, live_segments, claimed_segments, bits, bit_count;
};

/* On JDK 11 the low bit says that the page is in the relocation set. */
static __always_inline int read_page_entry(__u64 *entry, __u64 address)
{
	return read_user(*entry, heap.pages.table +
					 8 * ((address - heap.address_base) >> heap.region_shift));
}

/* The object's place in its page, in units of the page's alignment. */
static __always_inline int read_index(__u64 *index, __u64 page, __u64 address)
{
	__u64 start;
	__u8 type;

	if (!read_user(start, page + heap.pages.start) || !read_user(type, page + heap.pages.type))
		return 0;
	*index = (address - heap.address_base - start) >> (type == 0 ? heap.pages.shifts[0] :
							   type == 1 ? heap.pages.shifts[1] :
								       heap.pages.shifts[2]);
	return 1;
}

static __always_inline __u64 marked_in_page(__u64 address, __u8 generation)
{
	__u32 current, seqnum;
	__u8 own_generation = 0, byte;
	struct live_map map;
	__u64 page, bit;

	if (!read_page_entry(&page, address))
		return FOLLOWED_LOST;
	page &= ~1ULL;
	if (!read_user(seqnum, page + heap.pages.seqnum) ||
	    !read_user(current, heap.pages.seqnums[generation & 1]) ||
	    (heap.pages.generation && !read_user(own_generation, page + heap.pages.generation)))
		return FOLLOWED_LOST;
	/* A page that is as new as the cycle is not marked. */
	if (own_generation != generation || seqnum >= current)
		return 0;
	if (!read_user(map, page + heap.pages.live_map) || !read_index(&bit, page, address))
		return FOLLOWED_LOST;
	if (map.seqnum != current)
		return FOLLOWED_DEAD;
	bit *= 2;
	if (bit >= map.bit_count || map.bit_count < LIVE_MAP_SEGMENTS)
		return FOLLOWED_LOST;
	/* A segment is cleared only when its first object is marked. */
	if (!(map.live_segments >> bit / (map.bit_count / LIVE_MAP_SEGMENTS) & 1))
		return FOLLOWED_DEAD;
	if (!read_user(byte, map.bits + bit / 8))
		return FOLLOWED_LOST;
	return byte >> bit % 8 & 1 ? address : FOLLOWED_DEAD;
}

/* Not static, so that the verifier checks its loop only once. */
__noinline __u64 find_entry(__u64 entries, __u64 count, __u64 index)
{
	__u32 slot = forwarding_first_slot(index);
	int is_old_format = heap.pages.own_entries != 0;
	__u64 word;

	for (int i = 0; i < MAX_TABLE_STEPS; i++, slot++) {
		if (!read_user(word, entries + 8 * (slot & (count - 1))) ||
		    forwarding_is_empty(word, is_old_format))
			break;
		if (forwarding_from_index(word, is_old_format) == index)
			return heap.address_base + forwarding_to_offset(word, is_old_format);
	}
	return FOLLOWED_LOST;
}

static __always_inline __u64 forwarded_in_own_table(__u64 address)
{
	__u64 page, index, table[2];

	if (!read_page_entry(&page, address))
		return FOLLOWED_LOST;
	if (!(page & 1))
		return address;
	if (!read_user(table, page - 1 + heap.pages.own_entries) ||
	    !read_index(&index, page - 1, address))
		return FOLLOWED_LOST;
	return find_entry(table[0], table[1], index);
}

static __always_inline __u64 forwarded_in_table(__u64 address, __u8 generation)
{
	__u64 offset = address - heap.address_base, forwarding, start, shift, count;

	if (heap.pages.own_entries)
		return forwarded_in_own_table(address);
	if (!read_user(forwarding,
		       heap.pages.forwardings[generation & 1] + 8 * (offset >> heap.region_shift)))
		return FOLLOWED_LOST;
	if (!forwarding)
		return address;
	if (!read_user(start, forwarding) || !read_user(shift, forwarding + FORWARDING_SHIFT) ||
	    !read_user(count, forwarding + heap.pages.entry_count))
		return FOLLOWED_LOST;
	return find_entry(forwarding + heap.pages.entries, count, (offset - start) >> shift);
}
