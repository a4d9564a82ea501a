#include "graph/block.h"

static void *take(uint8_t **next, const void *from, size_t bytes)
{
	void *taken = *next;

	if (from)
		memcpy(taken, from, bytes);
	*next += bytes;
	return taken;
}

static int index_starts(struct arena *arena, const struct block_builder *from, struct block *block)
{
	size_t words = block_start_words(from->start, from->end);
	uint8_t *next = arena_alloc(arena, words, sizeof(uint64_t) + sizeof(uint16_t));
	uint16_t *before;

	if (!next)
		return -ENOSPC;
	block->starts = take(&next, from->starts, words * sizeof(uint64_t));
	block->objects_before = before = take(&next, NULL, words * sizeof(uint16_t));
	for (size_t i = 1; i < words; i++)
		before[i] = before[i - 1] + count_bits(from->starts[i - 1]);
	return 0;
}

static void copy_values(const struct block_builder *from, struct block *block)
{
	for (uint32_t i = 0; i < from->value_count; i++) {
		block->values[i] = from->values[i].value;
		block->has_value[from->values[i].object / 64] |= 1ULL
								 << from->values[i].object % 64;
	}
	for (size_t i = 1; from->value_count && i < howmany(from->count, 64); i++)
		block->values_before[i] =
			block->values_before[i - 1] + count_bits(block->has_value[i - 1]);
}

/* The widest parts come first, so that each is aligned. */
int block_build(struct arena *arena, const struct block_builder *from, struct block *block)
{
	size_t count = from->count, slots = from->first_slot[count], words = howmany(count, 64);
	size_t pairs = howmany(count, 2), value_words = from->value_count ? words : 0;
	bool is_wide = from->shape_count > UINT8_MAX + 1;
	uint8_t *next =
		arena_alloc(arena, 1,
			    sizeof(*from->far) * from->far_count + 8ULL * from->value_count +
				    10 * value_words + sizeof(*from->shapes) * from->shape_count +
				    28 * words + 2 * (pairs + slots) + (count << is_wide) + 1);
	uint16_t *pair_slots;

	if (!next)
		return -ENOSPC;
	*block = (struct block){ count,
				 slots,
				 from->far_count,
				 from->shape_count,
				 from->value_count,
				 is_wide,
				 .start = from->start,
				 .end = from->end };
	block->far = take(&next, from->far, sizeof(*from->far) * from->far_count);
	block->values = take(&next, NULL, 8ULL * from->value_count);
	block->has_value = take(&next, NULL, 8 * value_words);
	block->is_node = take(&next, NULL, 8 * words);
	block->is_held = take(&next, NULL, 8 * words);
	block->is_reached = take(&next, NULL, 8 * words);
	block->shapes = take(&next, from->shapes, sizeof(*from->shapes) * from->shape_count);
	block->nodes_before = take(&next, NULL, 4 * words);
	block->values_before = take(&next, NULL, 2 * value_words);
	block->pair_slots = pair_slots = take(&next, NULL, 2 * pairs);
	block->slots = take(&next, from->slots, 2 * slots);
	block->shape_of = next;
	for (size_t i = 0; i < pairs; i++)
		pair_slots[i] = from->first_slot[2 * i];
	if (is_wide)
		memcpy(next, from->shape_of, 2 * count);
	for (size_t i = 0; !is_wide && i < count; i++)
		next[i] = from->shape_of[i];
	copy_values(from, block);
	return index_starts(arena, from, block);
}

bool block_has_objects_of(const struct block *block, const struct block_builder *other)
{
	if (block->count != other->count || block->slot_count != other->first_slot[other->count])
		return false;
	for (uint32_t i = 0; i < block->count; i++)
		if (block_first_slot(block, i) != other->first_slot[i])
			return false;
	return true;
}

void block_keep_larger_values(struct block *block, const struct block_builder *later)
{
	for (uint32_t i = 0; i < later->value_count; i++) {
		uint64_t *value = block_value(block, later->values[i].object);

		if (value)
			*value = MAX(*value, later->values[i].value);
	}
}

/* Its shapes move to an allocation that has each twice: without a size, and then with it. */
int block_uncount(struct arena *arena, struct block *block)
{
	size_t shapes_bytes = sizeof(struct shape) * block->shape_count;
	uint8_t *next = arena_alloc(arena, 2, shapes_bytes + block->count + 1);
	struct shape *shapes;

	if (!next)
		return -ENOSPC;
	shapes = take(&next, block->shapes, shapes_bytes);
	take(&next, block->shapes, shapes_bytes);
	for (uint32_t i = 0; i < block->shape_count; i++)
		shapes[i].words = 0;
	for (uint32_t i = 0; i < block->count; i++)
		memcpy(next + 2ULL * i, &(uint16_t){ block_shape(block, i) - block->shapes }, 2);
	block->shapes = shapes;
	block->shape_of = next;
	block->has_wide_shapes = block->has_uncounted = true;
	return 0;
}

static uint16_t true_shape_index(const struct block *block, uint32_t object)
{
	return (block_shape(block, object) - block->shapes) % block->shape_count +
	       block->shape_count;
}

uint64_t block_true_bytes(const struct block *block, uint32_t object)
{
	return 8ULL * block->shapes[true_shape_index(block, object)].words;
}

void block_count(struct block *block, uint32_t object)
{
	memcpy(block->shape_of + 2ULL * object, &(uint16_t){ true_shape_index(block, object) }, 2);
}

void block_free(struct arena *arena, struct block *block)
{
	arena_free(arena, block->has_uncounted ? block->shapes : NULL);
	arena_free(arena, block->far);
	arena_free(arena, block->starts);
	vec_free(&block->later);
	*block = (struct block){ 0 };
}

uint32_t block_find(const struct block *block, vaddr_t address)
{
	uint64_t bit = (address - block->start / 512 * 512) / 8, word;

	if (address - block->start >= block->end - block->start || address % 8)
		return NOT_IN_BLOCK;
	word = block->starts[bit / 64];
	if (!(word >> bit % 64 & 1))
		return NOT_IN_BLOCK;
	return block->objects_before[bit / 64] + count_bits(word & ((1ULL << bit % 64) - 1));
}

vaddr_t block_address(const struct block *block, uint32_t object)
{
	for (size_t i = block_start_words(block->start, block->end); i--;) {
		uint64_t word = block->starts[i];

		if (block->objects_before[i] > object)
			continue;
		for (uint32_t before = block->objects_before[i]; before < object; before++)
			word &= word - 1;
		return word ? block->start / 512 * 512 + 512 * i + 8ULL * __builtin_ctzll(word) : 0;
	}
	return 0;
}

uint32_t block_holder_of(const struct block *block, uint32_t slot)
{
	uint32_t low = 0, high = block->count;

	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		*(block_first_slot(block, middle) <= slot ? &low : &high) = middle;
	}
	return low;
}
