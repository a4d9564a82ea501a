/* Keeps a graph within the user's limits on time and memory. */
#pragma once

#include "graph/graph.h"
#include "heap/limits.h"
#include "snapshot/spool_file.h"

/* The caller sets the first group. It must not move once it has a graph. */
struct graph_room {
	const struct scan_limits *limits;
	uint64_t began_ns;
	/* For what passes limits->max_memory: as spool_file_open() takes them. Each may be NULL. */
	const char *spool_directory, *preferred_directory;

	struct graph *graph;
	_Atomic uint64_t next_look_ns;
	struct spool_file file;
	struct error file_error;
};

/* Sets up a zeroed graph. */
void graph_room_open(struct graph_room *room, struct graph *graph);

/* Frees the graph too. */
void graph_room_close(struct graph_room *room);

/* Gives the graph its part of the memory that is left, once so many classes have been read. */
void graph_room_set_budget(struct graph_room *room, size_t classes);

/* If its arena had no room: what the graph needs, and the cure, as words to free. Else NULL. */
char *graph_room_why_full(struct graph_room *room);
