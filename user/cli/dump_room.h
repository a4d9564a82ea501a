/* Refuses a dump that the disk has no room for, before the heap is copied. */
#pragma once

#include "base/output.h"
#include "snapshot/spool_file.h"

struct dump_places {
	const struct output *output;
	const char *directory; /* of the dump; NULL if it is written in place */
	bool gzip;
	struct spool_file spool;
};

/* The check_room() of snapshot_options. Its context is a struct dump_places. */
int dump_check_room(void *context, uint64_t objects, uint64_t bytes, struct error *err) must_check;
