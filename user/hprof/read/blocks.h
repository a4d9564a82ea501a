/* The second reading of a dump, on several threads: its objects become the blocks of a graph. */
#pragma once

#include "hprof/read/dump.h"
#include "waste/digest.h"

struct block_totals {
	uint64_t bytes; /* that the objects had in the JVM */
	uint64_t unknown_objects; /* see dump_class_of() */
};

/*
 * For a graph that has its classes. With a key, the blocks get the values that waste/ needs. If the
 * dump lacks objects or frames, a root leads to each object that no other holds.
 */
int dump_blocks_add(const struct dump *dump, const struct digest_key *key,
		    progress_handler *progress, struct graph *graph,
		    struct block_totals *totals) must_check;
