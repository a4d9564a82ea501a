/* Turns the copy of a chunk into a block of the edge stream. */
#pragma once

#include "graph/block.h"
#include "live/kept_values.h"
#include "snapshot/copier.h"
#include "waste/digest.h"

/* One thread's. It begins as all zeroes, but for its key. */
struct encoder {
	const struct digest_key *key; /* NULL unless waste is sought */
	VEC(struct value_place) places; /* by the index of a class's layout */
	struct block_builder builder;
	/* The first entries of builder.far are for the chunk's fixups of fields, in their order. */
	uint32_t fixup_count;

	uint16_t object_at[CHUNK_BYTES / 8 + 1]; /* its index, or NULL_SLOT */
	uint16_t fixup_at[CHUNK_BYTES / 4]; /* its place among those of fields + 1, or 0 */
	uint64_t slice_start;
};

/* Fills the builder from the copier's chunk in hand. */
int encode_chunk(struct encoder *e, const struct copier *c) must_check;
