/* The first reading of a dump. It notes where everything is, and numbers the objects. */
#pragma once

#include "base/error.h"
#include "base/meter.h"
#include "graph/graph.h"
#include "hprof/read/ids.h"
#include "hprof/read/records.h"

/* An array has a number for each slice of so many references. */
#define SLICE_SLOTS 16384
#define OBJECTS_PER_CHECKPOINT 128
#define MAX_DUMPED_CLASSES 1000000

/* Just before the record of an object. */
struct checkpoint {
	struct position position;
	uint32_t number;
};

struct dumped_root {
	uint64_t id;
	uint32_t thread; /* its serial number, if the tag has one */
	uint32_t frame; /* or NO_INDEX. Of a THREAD_OBJECT, the serial number of its stack trace */
	uint8_t tag;
};

struct survey {
	struct cursor cursor; /* for short reads anywhere, by one thread */
	uint64_t time_ns; /* since 1970, or UNKNOWN */
	/* From an id, or a serial number + 1, to the body of its record. */
	struct map texts, loads_by_id, loads_by_serial, frames, traces;
	VEC(uint64_t) classes; /* the bodies of their records */
	VEC(struct dumped_root) roots;
	VEC(struct dump_record) samples; /* a few objects of each class */
	VEC(struct checkpoint) checkpoints;
	struct id_index ids;
	uint32_t numbers; /* that the objects have taken */
	uint64_t end; /* of the last record that is whole */
	int ending; /* 0; -ENODATA if the file is cut short there, or -EBADMSG if it is damaged */
};

/* Fills a zeroed one, which is to be freed also on failure. The graph only sets limits. */
int survey_take(int fd, const char *name, struct graph *graph, progress_handler *progress,
		struct survey *survey, struct error *err) must_check;
void survey_free(struct survey *survey);

/* The text with that id, for the caller to free; or NULL. It may be cut. */
char *survey_text(struct survey *survey, uint64_t id);

/* The name in the LOAD_CLASS record with that body, as jcmd prints it. `body` may be NULL. */
char *survey_class_name(struct survey *survey, const uint64_t *body) never_null;

hot uint32_t record_numbers(const struct dump_record *record)
{
	return record->tag == OBJECT_ARRAY_DUMP ?
		       MAX(howmany((uint64_t)record->length, SLICE_SLOTS), 1) :
		       1;
}

/* Moves on to the next object, which the survey has seen. */
must_check hot int survey_next_object(struct cursor *c, struct position *position,
				      struct dump_record *record)
{
	do
		TRY(records_next(c, position, record));
	while (!record_is_object(record));
	return 0;
}

/* The objects between two checkpoints that are far apart: the work of one thread at a time. */
struct piece {
	struct checkpoint from;
	uint32_t end_number;
};

/* False if there are no more. */
bool survey_next_piece(const struct survey *survey, atomic_size_t *taken, struct piece *piece);
