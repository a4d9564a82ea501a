#include "live/graph_room.h"

#include "base/time.h"
#include "base/units.h"
#include "target/resident.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)
/* About what the names, the two trees and the capture take later, which cannot go to a file. */
#define LATER_BYTES_PER_CLASS (4 * KIB)

static int open_file(void *context)
{
	struct graph_room *room = context;

	TRY(spool_file_open(&room->file, room->spool_directory, room->preferred_directory,
			    &room->file_error));
	return room->file.fd;
}

static int should_stop(void *context)
{
	struct graph_room *room = context;
	const struct scan_limits *limits = room->limits;
	uint64_t now_ns = time_now_ns();

	if (limits->interrupted && *limits->interrupted)
		return -EINTR;
	if (now_ns - room->began_ns > limits->timeout_ns)
		return -ETIMEDOUT;
	if (limits->max_memory == UNKNOWN || now_ns < room->next_look_ns)
		return 0;
	room->next_look_ns = now_ns + LOOK_EVERY_NS;
	return resident_own_bytes() > limits->max_memory ? -ENOMEM : 0;
}

void graph_room_open(struct graph_room *room, struct graph *graph)
{
	room->graph = graph;
	room->file.fd = -1;
	*graph = (struct graph){
		{ UNKNOWN, open_file, room }, room->limits->threads, should_stop, room
	};
	graph_init(graph);
}

void graph_room_close(struct graph_room *room)
{
	graph_free(room->graph);
	close_if_open(&room->file.fd);
}

void graph_room_set_budget(struct graph_room *room, size_t classes)
{
	struct arena *arena = &room->graph->arena;
	uint64_t cap = room->limits->max_memory, left = cap - MIN(cap, resident_own_bytes());
	uint64_t later = LATER_BYTES_PER_CLASS * classes;

	if (cap != UNKNOWN)
		arena->budget_bytes = arena->own_bytes + MIN(left / 2, left - MIN(left, later));
}

char *graph_room_why_full(struct graph_room *room)
{
	int error = room->graph->arena.error;

	if (error && room->file.fd >= 0)
		spool_file_failed(&room->file, error, &room->file_error);
	if (!error)
		return NULL;
	return xasprintf("more than the cap of %s of memory, and lull %s, or raise --max-memory",
			 show_size(room->limits->max_memory).text, room->file_error.message);
}
