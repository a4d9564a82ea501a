/* Turns chunks into records of HPROF 1.0.2, with 8-byte ids. */
#pragma once

#include "snapshot/state.h"

#define TYPE_CACHE_BITS 12
#define PLAIN_BYTES 256

typedef VEC(uint8_t) byte_list;

struct cached_type {
	uint64_t key;
	const struct type *type;
	const struct field_step *steps;
	uint32_t field_bytes;
	bool is_plain; /* an instance of at most PLAIN_BYTES, here and in the dump */
	uint8_t head[32]; /* what follows the id in an instance's record */
};

/* One thread's. */
struct encoder {
	struct dump *dump;
	struct object_layout layout;
	const uint64_t *objects; /* a bit for each 8 bytes from the atlas's start: is one there? */
	const struct map *left_out; /* see struct chunk */
	uint64_t keep; /* the bits of a primitive value that are written */
	struct dump_totals totals;
	byte_list out;
	struct cached_type cache[1 << TYPE_CACHE_BITS];
	uint8_t bytes[CHUNK_BYTES + PLAIN_BYTES + 8]; /* the chunk in hand */
	uint32_t offsets[CHUNK_BYTES / 8]; /* of its objects */
};

/* The file's header, and the names of classes and fields. Gives each class its id. */
void hprof_preamble(struct encoder *e);

/* The classes that the chunk has mirrors of; with NULL, those that no chunk has. */
void hprof_classes(struct encoder *e, const struct chunk *chunk);

void hprof_objects(struct encoder *e, const struct chunk *chunk);

/* The roots, and the record that ends the dump. */
void hprof_ending(struct encoder *e);

/* The start of a record whose body never comes, so that no reader takes the file for whole. */
void hprof_breakage(struct encoder *e);
