/* One thread's chunk in hand: finds the objects in its copy, and notes where they point. */
#pragma once

#include "heap/class_cache.h"
#include "snapshot/segments.h"

struct copier {
	struct heap *heap;
	struct segments *segments;
	const struct raw_copy *raw;
	struct object_layout layout;
	struct decoder decoder;
	struct class_cache cache;
	VEC(const struct class_layout *) classes; /* of those in the cache, by their class's id */
	struct chunk *chunk;
	/* An earlier copy of it that holds in this listing, or NULL; and the next of its fixups. */
	const struct chunk *earlier;
	size_t earlier_fixup;
	vaddr_t start, end; /* of what `bytes` holds */
	uint8_t bytes[CHUNK_BYTES + OBJECT_HEAD_BYTES];
	uint64_t starts[CHUNK_BYTES / 512 + 1];
	struct address_range home, noted; /* regions to which a reference needs no note */
	uint64_t *targets; /* a bit for each region */
	struct object_table *table; /* NULL unless there is a sink */
	struct mem *handles; /* a cache of the mirrors' slots */
	uint64_t bytes_read;
};

/* Takes a zeroed one, which lasts for one listing. */
void copier_init(struct copier *c, struct snapshot *snapshot, unsigned thread);
void copier_free(struct copier *c);

/*
 * Copies from the chunk's start towards `limit`, into `bytes`. Takes the objects, or the slice,
 * that the copy holds whole, fills in the chunk, and leaves the cursor where that ends.
 */
int copier_fill(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk,
		vaddr_t limit, struct cursor *cursor) must_check;

/*
 * Copies as much as a chunk's hash was taken of, and gives the hash of that. The chunk must last
 * through the next copier_parse().
 */
int copier_read_again(struct copier *c, const struct chunk *chunk, uint64_t *hash) must_check;

/* The second half of copier_fill(), for the copy in hand. */
int copier_parse(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk,
		 vaddr_t limit, struct cursor *cursor) must_check;

/* Of the object with this header. NULL if there is none, or its fields cannot be read. */
const struct class_layout *copier_class_of(struct copier *c, const uint8_t *object);

/* What a fixup's slot points to, given its word. The caller ends the decoder's batch. */
vaddr_t copier_decode(struct copier *c, enum fixup_role role, uint64_t word);
