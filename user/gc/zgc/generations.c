#include "gc/zgc/generations.h"

#include "gc/zgc/zgc.h"

/*
 * Its relocation set starts with a pointer back to it, and ends in lists of pages, of which later
 * JDKs have more. Three counters follow, and then the phase.
 */
#define SET_TO_LISTS 88
#define LIST_BYTES 16
#define FEWEST_LISTS 2
#define MOST_LISTS 6
#define COUNTER_BYTES 24

/* A length, a capacity, and where the items are. Each is written by itself, as the list grows. */
static bool may_be_list(const uint8_t *list)
{
	return load_u32(list, 0) <= INT32_MAX && load_u32(list, 4) <= INT32_MAX &&
	       load_u64(list, 8) % 8 == 0;
}

/* The generation's workers and its relocator point back to it too, but no phase follows those. */
bool z_generation_place(const uint8_t *copy, size_t size, vaddr_t object,
			struct z_seqnum_range seqnums, struct z_generation_places *places)
{
	for (size_t lists = FEWEST_LISTS; lists <= MOST_LISTS; lists++) {
		size_t to_phase = SET_TO_LISTS + lists * LIST_BYTES + COUNTER_BYTES;
		unsigned matches = 0;

		for (size_t set = 0; set + to_phase + 8 <= size; set += 8) {
			uint32_t seqnum = load_u32(copy, set + to_phase + 4);

			if (load_u64(copy, set) != object ||
			    load_u32(copy, set + to_phase) > Z_RELOCATE || seqnum < seqnums.least ||
			    seqnum > seqnums.most || !may_be_list(copy + set + SET_TO_LISTS))
				continue;
			*places =
				(struct z_generation_places){ set + SET_TO_LISTS, set + to_phase };
			matches++;
		}
		if (matches)
			return matches == 1;
	}
	return false;
}
