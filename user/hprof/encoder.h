/* Turns the chunks of a snapshot into records. */
#pragma once

#include "base/gzip.h"
#include "base/text_map.h"
#include "hprof/class_table.h"
#include "hprof/hprof.h"

#define CLASS_CACHE_BITS 12
#define PLAIN_BYTES 256

struct cached_record {
	uint64_t key;
	const struct hprof_class *class;
	const struct field_step *steps;
	uint32_t field_bytes;
	bool is_plain; /* an instance of at most PLAIN_BYTES, here and in the dump */
	uint8_t head[32]; /* what follows the id in an instance's record */
};

/* One thread's. The same one must write the preamble, the classes and the roots. */
struct encoder {
	struct snapshot *snapshot;
	const class_table *classes;
	struct object_layout layout;
	struct hprof_totals totals;
	byte_list out;
	struct text_map names; /* -> their ids */
	VEC(uint32_t) serials; /* of the classes, in their order */
	address_list boot_classes; /* by id */
	struct cached_record cache[1 << CLASS_CACHE_BITS];
	uint8_t bytes[CHUNK_BYTES + PLAIN_BYTES + 8]; /* the chunk in hand */
	uint32_t offsets[CHUNK_BYTES / 8]; /* of its objects */
};

/* The file's header, and the names of classes and fields. */
void hprof_preamble(struct encoder *e);

/* The classes that the chunk has mirrors of; with NULL, those that no chunk has. */
void hprof_classes(struct encoder *e, const struct chunk *chunk);

/* The array in which the class lull.Moved has the objects of snapshot->moved, if there are any. */
void hprof_moved(struct encoder *e);

void hprof_objects(struct encoder *e, const struct chunk *chunk);

/* Writes out what the encoder has, and empties it. */
typedef int encoder_flusher(struct encoder *e);

/*
 * The roots, after the classes. It may read the spool, and must come before any thread is in
 * hprof_objects(). Fails as hprof_write() does.
 */
int hprof_roots(struct encoder *e, const struct hprof_options *options,
		encoder_flusher *flush) must_check;

/* The record that ends the dump. */
void hprof_ending(struct encoder *e);

/* The start of a record whose body never comes, so that no reader takes the file for whole. */
void hprof_breakage(struct encoder *e);
