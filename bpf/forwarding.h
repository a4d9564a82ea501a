/*
 * The entries of ZGC's forwarding tables, which both the probes and user space read. JDK 11 has the
 * old format. Include it after the kernel's fixed-width types.
 */
#pragma once

/* Where a forwarding has the shift of its page's alignment. */
#define FORWARDING_SHIFT 16

/* Thomas Wang's 32-bit mix, by which the JVM places entries. */
static inline __u32 forwarding_first_slot(__u32 index)
{
	index = (index << 15) - index - 1;
	index = (index ^ index >> 12) * 5;
	index = (index ^ index >> 4) * 2057;
	return index ^ index >> 16;
}

static inline int forwarding_is_empty(__u64 entry, int is_old_format)
{
	return is_old_format ? entry == ~0ULL : !(entry & 1);
}

static inline __u64 forwarding_from_index(__u64 entry, int is_old_format)
{
	return entry >> (is_old_format ? 42 : 46);
}

static inline __u64 forwarding_to_offset(__u64 entry, int is_old_format)
{
	return is_old_format ? entry & ((1ULL << 42) - 1) : entry >> 1 & ((1ULL << 45) - 1);
}
