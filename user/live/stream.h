/* The sink through which a snapshot becomes the blocks of a graph. */
#pragma once

#include "live/allocated.h"
#include "live/encode.h"
#include "live/fetch.h"
#include "live/sought.h"

struct stream {
	struct snapshot_sink sink;
	struct snapshot *snapshot;
	struct graph *graph;
	struct encoder *encoders; /* one for each thread */
	const struct heap_listing *listing;
	struct region_index regions; /* of the same. They outlast the snapshot's own. */
	uint32_t listings, settled_in; /* the second: when the chunks were last listed */
	const struct chunk *last_chunk; /* in that list, the one last looked up; or NULL */
	pthread_mutex_t lock; /* of the fetcher */
	struct fetcher fetcher;
	struct allocated allocated;
	bool may_decline; /* see snapshot_sink.fetch */
	struct sought_objects *sought; /* may be NULL */
};

/*
 * For a snapshot that is yet to be taken, and that must be freed before the graph. With a key, the
 * blocks get the values that waste/ needs.
 */
void stream_init(struct stream *stream, struct snapshot *snapshot, struct graph *graph,
		 const struct digest_key *key);
void stream_free(struct stream *stream);

/* Moves all of a whole snapshot into the graph. `capture` is its census. */
int stream_to_graph(struct stream *stream, const struct capture *capture) must_check;

/* The region of the capture that holds an address, or NULL. */
struct capture_region *capture_region_at(const struct capture *capture, vaddr_t address);
