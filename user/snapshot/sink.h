/* Takes a snapshot's chunks in place of the spool, for a consumer that needs only references. */
#pragma once

#include "gc/gc.h"
#include "snapshot/object_table.h"

struct copier;
struct root_list;

/* Those with a `thread` are called from several at once, each with a number of its own. */
struct snapshot_sink {
	struct object_table *tables; /* one for each thread, which its copier fills */

	/* A new cut is taken. What was added to chunks or fetched since the last is void. */
	void (*relist)(struct snapshot_sink *sink, const struct heap_listing *listing,
		       const address_ranges *holes);

	/* Sets chunk->kept from the copy in hand. -ENOSPC ends the copying, but not the census. */
	int (*take)(struct snapshot_sink *sink, unsigned thread, const struct copier *copier,
		    struct chunk *chunk);

	/*
	 * The copy in hand is a later one of `chunk`. Returns how many of its references are new;
	 * or unless it `adds` those, how many differ.
	 */
	int (*compare)(struct snapshot_sink *sink, unsigned thread, const struct copier *copier,
		       struct chunk *chunk, bool adds);

	/*
	 * Reads the objects that are referred to but lie in no chunk, since they are young or newer
	 * than the listing. Returns 1 if one that it had read before has new references.
	 * If it `may_decline`, and copying all new objects would be quicker, it sets the snapshot's
	 * copies_later_objects, and fetches nothing more until the next cut.
	 */
	int (*fetch)(struct snapshot_sink *sink, const struct root_list *roots, bool may_decline);

	/*
	 * For when collections come too fast. Each makes a copy of its own of the short-lived
	 * objects that a chunk, or the roots and classes, lead to. They may move afterwards.
	 */
	int (*seal)(struct snapshot_sink *sink, struct chunk *chunk);
	int (*seal_roots)(struct snapshot_sink *sink, struct root_list *roots);
};
