/* What a thread that copies chunks works with. */
#pragma once

#include "snapshot/state.h"

struct copier {
	struct dump *dump;
	struct object_layout layout;
	struct class_cache
		cache; /* of the classes whose objects need no more than their slots seen */
	VEC(const struct type *) types; /* of those, by their class's id */
	struct chunk *chunk;
	vaddr_t start, end; /* of what `bytes` holds */
	uint8_t bytes[CHUNK_BYTES + OBJECT_HEAD_BYTES];
	uint64_t starts[CHUNK_BYTES / 512 + 1];
	struct address_range home, noted; /* places to which a reference needs no note */
	uint64_t *targets; /* a bit for each place */
	int failure;
	bool locked;
};

/*
 * Takes the objects, or the slice, that `bytes` holds whole, up to `limit`, and moves the cursor
 * past them. Notes where they point. Ends with copier_unlock().
 */
int copier_scan(struct copier *c, const struct spooled_segment *spooled, struct cursor *cursor,
		vaddr_t limit) must_check;

/* What a slot's word points to, or NOWHERE. It may take the dump's lock, and keep it. */
vaddr_t copier_decode(struct copier *c, enum role role, uint64_t word);

/* Returns why a word could not be decoded, or else `result`. */
int copier_unlock(struct copier *c, int result) must_check;
