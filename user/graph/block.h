/*
 * The edge stream. A block has some neighbouring objects: the class and size of each, and a slot
 * for each of its references. That is about six bytes for a small object, and none of its contents.
 */
#pragma once

#include "base/map.h"
#include "graph/arena.h"

/* A slot is the index of an object of the block, or beyond those an index into `far`, or null. */
#define NULL_SLOT UINT16_MAX
#define MAX_BLOCK_OBJECTS (1 << 15)

/* An object with no words is followed but not counted, such as a slice of a large array. */
struct shape {
	uint32_t class;
	uint32_t words; /* of 8 bytes */
	uint32_t slots;
};

/* One word that is kept of the objects of a few classes: see graph_value(). */
struct object_value {
	uint64_t object, value;
};

/* What a slot held when it was read again. */
struct later_edge {
	uint32_t slot;
	bool is_near, is_of_last_sweep;
	uint64_t target; /* an index in the block if it is near; else an address */
};

struct block {
	uint32_t count, slot_count, far_count, shape_count, value_count;
	uint8_t has_wide_shapes; /* 0 or 1: `shape_of` has one byte for each object, or two */
	uint8_t generation;
	bool has_uncounted; /* see block_uncount() */
	/* Its objects were made after the cut, so all that they point to was in use since then. */
	bool is_newer;
	bool is_read_at_cut; /* or so soon after it that next to nothing had changed */
	bool is_slice; /* its one object is a later part of a large array, at that part's address */
	uint8_t *shape_of;
	struct shape *shapes;
	const uint16_t *pair_slots; /* the first slot of every other object */
	uint16_t *slots;
	uint64_t *far; /* addresses, 0 for none; once the graph is linked, object_refs */
	uint64_t *is_node; /* a bit for each object: see graph/nodes.h */
	uint64_t *is_held,
		*is_reached; /* likewise: an edge leads to it; and a path from the root */
	uint32_t *nodes_before; /* in the whole graph, for each word of those bits */
	uint32_t first_extra, extra_count; /* of the graph's, those from its objects */
	uint64_t reached_bytes;
	uint64_t *values; /* in the order of their objects. The next two are set only if there are
			     any. */
	uint64_t *has_value; /* a bit for each object */
	uint16_t *values_before; /* for each word of those bits */
	VEC(struct later_edge) later;

	/* For finding an object by its address, until the graph is linked. */
	vaddr_t start, end;
	uint64_t *starts; /* a bit for each 8 bytes, from the 512 in which `start` lies */
	const uint16_t *objects_before; /* for each word of `starts` */
};

#define SHAPE_CACHE_BITS 10
#define FAR_CACHE_BITS 8

/* What a block is made from. Whoever fills it keeps count + far_count below NULL_SLOT. */
struct block_builder {
	vaddr_t start, end;
	const uint64_t *starts;
	uint32_t count, far_count, shape_count, value_count;
	uint16_t shape_of[MAX_BLOCK_OBJECTS];
	uint16_t first_slot[MAX_BLOCK_OBJECTS + 1];
	uint16_t slots[NULL_SLOT];
	uint64_t far[NULL_SLOT];
	struct shape shapes[MAX_BLOCK_OBJECTS];
	struct object_value values[MAX_BLOCK_OBJECTS];
	uint16_t shape_cache[1 << SHAPE_CACHE_BITS], far_cache[1 << FAR_CACHE_BITS];
};

/* Adds it if need be. A shape that has lost its place in the cache is simply added again. */
hot uint16_t block_shape_index(struct block_builder *b, struct shape shape)
{
	uint64_t key = (uint64_t)shape.class << 32 ^ (uint64_t)shape.slots << 16 ^ shape.words;
	uint16_t *cached = &b->shape_cache[hash_word(key) >> (64 - SHAPE_CACHE_BITS)];
	const struct shape *known = &b->shapes[*cached];

	if (unlikely((*cached >= b->shape_count) | (known->class != shape.class) |
		     (known->words != shape.words) | (known->slots != shape.slots))) {
		b->shapes[b->shape_count] = shape;
		*cached = b->shape_count++;
	}
	return *cached;
}

/* Likewise the slot for a target in another block. The first `reserved` of `far` are not shared. */
hot uint16_t block_far_slot(struct block_builder *b, vaddr_t target, uint32_t reserved)
{
	uint16_t *cached = &b->far_cache[hash_word(target) >> (64 - FAR_CACHE_BITS)];

	if (*cached >= b->far_count || *cached < reserved || b->far[*cached] != target) {
		b->far[b->far_count] = target;
		*cached = b->far_count++;
	}
	return b->count + *cached;
}

int block_build(struct arena *arena, const struct block_builder *from,
		struct block *block) must_check;

/* Whether their objects have the same slots, whatever those hold. */
bool block_has_objects_of(const struct block *block, const struct block_builder *other);

/* Given a later reading of the same objects, keeps the larger of each one's two values. */
void block_keep_larger_values(struct block *block, const struct block_builder *later);

/* Its objects lose their sizes, and so are followed but not counted. */
int block_uncount(struct arena *arena, struct block *block) must_check;

/* Of an object of such a block. */
uint64_t block_true_bytes(const struct block *block, uint32_t object);

/* Gives it that size back. */
void block_count(struct block *block, uint32_t object);

/* Takes a zeroed one too, and leaves it zeroed. */
void block_free(struct arena *arena, struct block *block);

#define NOT_IN_BLOCK UINT32_MAX

/* The index of the object that starts at the address, or NOT_IN_BLOCK. */
uint32_t block_find(const struct block *block, vaddr_t address);

/* The reverse. 0 in a block that stands for roots. */
vaddr_t block_address(const struct block *block, uint32_t object);

/* The object that a slot belongs to. */
uint32_t block_holder_of(const struct block *block, uint32_t slot);

hot const struct shape *block_shape(const struct block *block, uint32_t object)
{
	uint16_t index;

	memcpy(&index, block->shape_of + (object << block->has_wide_shapes), sizeof(index));
	return &block->shapes[block->has_wide_shapes ? index : index & 0xff];
}

hot uint32_t block_first_slot(const struct block *block, uint32_t object)
{
	return block->pair_slots[object / 2] +
	       (block_shape(block, object & ~1U)->slots & -(object & 1));
}

/* NULL if it has none. */
hot uint64_t *block_value(const struct block *block, uint32_t object)
{
	uint64_t word = block->value_count ? block->has_value[object / 64] : 0;

	if (!(word >> object % 64 & 1))
		return NULL;
	return &block->values[block->values_before[object / 64] +
			      count_bits(word & ((1ULL << object % 64) - 1))];
}

/* Returns false if it was reached before. */
hot bool block_reach(const struct block *block, uint32_t object)
{
	uint64_t before = block->is_reached[object / 64];

	block->is_reached[object / 64] = before | 1ULL << object % 64;
	return !(before >> object % 64 & 1);
}

static inline size_t block_start_words(vaddr_t start, vaddr_t end)
{
	return howmany(start % 512 + end - start, 512);
}
