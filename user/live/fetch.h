/*
 * Objects that are read one by one, by following references, because no chunk has them. They get
 * addresses of their own beyond every heap, which stay valid whatever the collector does.
 */
#pragma once

#include "graph/graph.h"
#include "live/fetch_pages.h"
#include "live/kept_values.h"
#include "waste/digest.h"

#define FIRST_FETCHED_ADDRESS (1ULL << 60)
#define FETCH_CLASSES 256

struct fetched_object {
	vaddr_t address; /* in the JVM, when it was read */
	struct shape shape; /* all zeroes until it is read */
	uint32_t first_target, target_count;
	uint64_t value;
	uint64_t found_at; /* the number of the read in which a reference to it was found */
	uint8_t depth; /* how many fetched objects lead up to it, up to a limit */
	bool is_read, has_value, is_counted;
	bool lacks_digest; /* an array that is left to live/large_arrays.h */
	bool is_guess; /* from a stack or a handle, so there may be no object at all */
};

/* An edge of a fetched object that has no slot. */
struct fetched_edge {
	uint32_t from;
	uint32_t field; /* or NO_INDEX if it is that of the slot at `place` */
	uint32_t place;
	vaddr_t to;
};

/* For one thread at a time. It begins as all zeroes, but for the first group. */
struct fetcher {
	struct heap *heap;
	struct arena *arena;
	/* 1 if there is an object that no chunk has; else 0, or a negative errno. */
	int (*is_missing)(void *context, vaddr_t address);
	void *context;
	const struct digest_key *key; /* NULL unless waste is sought */
	struct fetch_pages pages;
	address_ranges listed; /* where the listing has objects that no chunk has, in order */

	VEC(struct fetched_object) objects;
	VEC(vaddr_t) targets;
	VEC(struct fetched_edge) edges;
	struct map by_address; /* of the current listing -> the object's own address */
	size_t next, first_of_listing, reread_from; /* objects; the last may be SIZE_MAX */
	size_t read_once_from; /* the first object of the last run */
	unsigned rereadings; /* in this listing */
	struct map added_edges;
	struct known_place {
		const struct class_layout *class;
		struct value_place place;
	} places[FETCH_CLASSES];
	uint64_t listed_at; /* the number of a read */
	uint8_t depth; /* of the objects that are being asked for */
	size_t countable; /* so many more objects that are newer than the listing may be counted */
	bool skips_later; /* what would not be counted is not read either */
	bool reads_only_counted; /* not even what was asked for, since chunks will have it */
	/* If set, it gives -EBUSY rather than a result that copying the young regions would better.
	 */
	bool is_strict;
	bool is_full; /* some objects were left out for lack of room */
	bool has_skipped; /* or because of skips_later */
};

void fetcher_free(struct fetcher *f);

/* Begins a new listing. Drops what was fetched before, unless it `keeps` it. */
void fetcher_relist(struct fetcher *f, bool keeps);

enum fetch_mode {
	FETCH_COUNTED, /* as long as few are newer than the listing */
	FETCH_LATER, /* counted only if it is listed */
	FETCH_HANDLE, /* there may be no object */
	FETCH_GUESS, /* there may be none, and it is taken only if it is listed */
};

/* If no chunk has the object at *address, asks for it, and puts its own address there. */
int fetcher_want(struct fetcher *f, vaddr_t *address, enum fetch_mode mode) must_check;

/* Reads what was asked for, and all that is missing beyond it. */
int fetcher_run(struct fetcher *f) must_check;

/*
 * For before each run. Reads this listing's long arrays again, and after its first few runs the
 * ends of the lists that those found: a queue's last node has got successors by then, which hold
 * what was dequeued and put back meanwhile. Returns 1 if any has new references.
 */
int fetcher_read_again(struct fetcher *f) must_check;

static inline vaddr_t fetched_address(size_t index)
{
	return FIRST_FETCHED_ADDRESS + 8 * index;
}

static inline size_t fetched_index(vaddr_t address)
{
	return (address - FIRST_FETCHED_ADDRESS) / 8;
}

/* Whether that is the address of a fetched object. A word of the JVM can have any value. */
static inline bool fetcher_has(const struct fetcher *f, vaddr_t target)
{
	return target >= FIRST_FETCHED_ADDRESS && fetched_index(target) < f->objects.len;
}
