/*
 * What the application wrote to references after a spooled snapshot's cut. An object that it wrote
 * to, or whose address it wrote, was alive then. Safe to use from several threads.
 */
#pragma once

#include "gc/gc.h"
#include "snapshot/chunk.h"

struct copier;
struct snapshot;

/* What a field was last seen to hold, where that is not what the spool has. */
struct later_write {
	vaddr_t holder, slot, target;
	bool is_of_last_sweep;
};

/* All zeroes is an empty one. */
struct writes {
	pthread_mutex_t lock;
	/* An address / 512 -> a bit for each 8 bytes. The second is of the last sweep. */
	struct map alive[2];
	VEC(struct later_write) latest;
	struct map by_slot; /* -> an index of `latest` + 1 */
	address_ranges at_cut; /* where there were objects, in order */
};

/* Forgets all, and takes that listing for the cut. */
void writes_cut(struct writes *writes, const struct heap_listing *listing,
		const address_ranges *holes);
void writes_free(struct writes *writes);

bool writes_existed_at_cut(const struct writes *writes, vaddr_t object);

/* As snapshot_sink.compare(), for a chunk in the spool. */
int writes_compare(struct snapshot *snapshot, struct copier *copier, const struct chunk *chunk,
		   bool adds) must_check;
