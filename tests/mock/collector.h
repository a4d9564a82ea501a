/*
 * A scripted collector for a graph. It has young, old and humongous regions, and collects after set
 * numbers of bytes have been read from the heap, in the middle of the read that gets there.
 */
#pragma once

#include <pthread.h>

#include "heap/jvm.h"
#include "tests/mock/graph.h"

#define MAX_COLLECTIONS 6

struct mock_region {
	vaddr_t start, end, top; /* it is free while its top is 0 */
	uint64_t stamp;
	enum mock_region_kind { MOCK_YOUNG, MOCK_OLD, MOCK_HUMONGOUS } kind;
};

struct collection {
	uint64_t after_bytes; /* since the one before */
	unsigned old_in_8; /* how many old regions it moves, beside all young ones */
	unsigned busy_calls; /* how often lull is told afterwards that the pause is still on */
};

struct collector {
	struct graph *graph;
	uint64_t region_bytes;
	VEC(struct mock_region) regions; /* by address */
	struct collection script[MAX_COLLECTIONS];
	size_t planned, done;
	size_t moved_old_regions;
	/* Of each node: at first, and after each collection. */
	vaddr_t *addresses[MAX_COLLECTIONS + 1];

	pthread_mutex_t lock;
	unsigned short seed[3];
	uint64_t bytes_read;
};

/* Places the graph's objects, writes them, and makes up a script. One collector runs at a time. */
void collector_roll(struct collector *collector, struct graph *graph, struct dice *dice);
void collector_free(struct collector *collector);

/* As mock_open(), with this collector in the place of Epsilon. */
int collector_open(struct collector *collector, struct jvm *opened, struct error *err) must_check;
