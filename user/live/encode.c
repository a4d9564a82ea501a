#include "live/encode.h"

#include "live/classes.h"
#include "snapshot/snapshot.h"

/* Leaves room for the fixups, and for the objects' own numbers. */
#define MAX_SLOTS (CHUNK_BYTES / 4)
#define NOWHERE_NEAR (CHUNK_BYTES / 8)

/* A shape that has lost its place in the cache is simply added again. */
hot uint16_t shape_index(struct encoder *e, uint32_t class, uint64_t bytes)
{
	struct block_builder *b = &e->builder;
	uint16_t *cached = &e->shape_cache[hash_word((uint64_t) class << 20 ^ bytes) >>
					   (64 - SHAPE_CACHE_BITS)];

	if (unlikely(*cached >= b->shape_count || b->shapes[*cached].class != class ||
		     b->shapes[*cached].words != bytes / 8)) {
		b->shapes[b->shape_count] = (struct shape){ class, bytes / 8 };
		*cached = b->shape_count++;
	}
	return *cached;
}

static int add_run(struct encoder *e, uint32_t first, uint64_t count, uint32_t width)
{
	if (e->slot_count + count > MAX_SLOTS)
		return -EBADMSG;
	for (uint32_t i = 0; i < count; i++)
		e->offsets[e->slot_count + i] = first + i * width;
	e->slot_count += count;
	return 0;
}

static const struct class_layout *mirrored_at(const struct chunk *chunk, vaddr_t address,
					      size_t *next)
{
	if (*next == chunk->mirrors.len || chunk->mirrors.items[*next].address != address)
		return NULL;
	return chunk->mirrors.items[(*next)++].class;
}

/* Any object but a plain one with few references. */
cold int add_other(struct encoder *e, const struct copier *c, uint32_t at, size_t *next_mirror)
{
	const uint8_t *object = c->bytes + at;
	uint64_t key = object_key(&c->layout, object);
	const struct cached_class *cached = class_cache_find(&c->cache, key);
	const struct class_layout *class =
		cached ? c->classes.items[cached->id] :
			 layouts_read(&c->heap->layouts, object_key_klass(&c->layout, key));
	const struct class_layout *mirrored = mirrored_at(c->chunk, c->start + at, next_mirror);
	uint32_t *offsets = e->offsets + e->slot_count;
	size_t count;

	if (!class || e->slot_count + classes_most_slots(class, mirrored) > NULL_SLOT)
		return -EBADMSG;
	e->builder.shape_of[e->builder.count] =
		shape_index(e, mirrored ? mirror_class_of(mirrored) : instance_class_of(class),
			    classes_object_size(c->heap->gc->classes, &class->klass, object));
	if (class->klass.shape == KLASS_OBJECT_ARRAY)
		return add_run(e, at + class->klass.base_bytes,
			       load_u32(object, c->layout.length_offset),
			       object_reference_bytes(&c->layout));
	count = classes_slot_offsets(class, mirrored, offsets);
	for (size_t i = 0; i < count; i++)
		offsets[i] += at;
	e->slot_count += count;
	return 0;
}

/* Lists the objects and their slots. No branch depends on the class of a plain object. */
static int add_objects(struct encoder *e, const struct copier *c)
{
	const struct object_layout layout = c->layout;
	const struct class_cache cache = c->cache;
	const struct class_layout *const *classes = c->classes.items;
	struct block_builder *b = &e->builder;
	uint32_t count = 0, slots = 0, lead = c->start % 512;
	size_t next_mirror = 0;

	for (size_t word = 0; word < chunk_start_words(c->chunk); word++) {
		for (uint64_t bits = c->starts[word]; bits; bits &= bits - 1, count++) {
			uint32_t at = 512 * word + 8 * __builtin_ctzll(bits) - lead;
			const struct cached_class *cached =
				class_cache_find(&cache, object_key(&layout, c->bytes + at));
			const struct class_layout *class = cached ? classes[cached->id] : NULL;

			e->object_at[at / 8] = count;
			e->object_offsets[count] = at;
			b->first_slot[count] = slots;
			if (likely(class && class->has_few_references)) {
				b->shape_of[count] =
					shape_index(e, instance_class_of(class),
						    cached_size(cached, &layout, c->bytes + at));
				for (unsigned i = 0; i < FEW_REFERENCES; i++)
					e->offsets[slots + i] = at + class->first_references[i];
				slots += class->references.len;
			} else {
				b->count = count;
				e->slot_count = slots;
				TRY(add_other(e, c, at, &next_mirror));
				slots = e->slot_count;
			}
			if (unlikely(slots + count > MAX_SLOTS))
				return -EBADMSG;
		}
	}
	b->count = count;
	e->slot_count = slots;
	b->starts = c->starts;
	b->end = MIN(c->chunk->end, c->end);
	return 0;
}

/* The first slice is the array itself, and each of the others is an object with no size. */
static int add_slice(struct encoder *e, const struct copier *c)
{
	const struct large_array *array = &c->chunk->array;
	struct address_range elements = chunk_elements(c->chunk);
	uint32_t width = object_reference_bytes(&c->layout);
	struct block_builder *b = &e->builder;

	e->slice_start = 1ULL << c->start % 512 / 8;
	b->starts = &e->slice_start;
	b->end = c->start + 8;
	b->first_slot[0] = 0;
	b->shape_of[b->count++] =
		shape_index(e, instance_class_of(array->class),
			    array->address == c->start ? array->end - c->start : 0);
	if (array->class->element != T_OBJECT)
		return 0;
	return add_run(e, elements.start - c->start, (elements.end - elements.start) / width,
		       width);
}

hot uint16_t far_slot(struct encoder *e, vaddr_t target)
{
	struct block_builder *b = &e->builder;
	uint16_t *cached = &e->far_cache[hash_word(target) >> (64 - FAR_CACHE_BITS)];

	if (*cached >= b->far_count || *cached < e->fixup_count || b->far[*cached] != target) {
		b->far[b->far_count] = target;
		*cached = b->far_count++;
	}
	return b->count + *cached;
}

/*
 * Nulls come at random, so they take no branch. A slot with a fixup has an entry of its own in
 * `far`, which is all that changes if its target moves.
 */
hot void fill_slots_as(struct encoder *e, const struct copier *c, bool narrow)
{
	const struct oop_encoding oops = c->layout.oops;
	const uint32_t count = e->slot_count;
	const vaddr_t start = c->start;

	for (uint32_t i = 0; i < count; i++) {
		vaddr_t target = snapshot_target(oops, c->bytes + e->offsets[i], narrow);
		uint16_t slot = e->object_at[MIN((target - start) / 8, NOWHERE_NEAR)];

		if (unlikely((slot == NULL_SLOT) & (target > NOWHERE))) {
			uint16_t fixup = e->fixup_count ? e->fixup_at[e->offsets[i] / 4] : 0;

			slot = fixup ? e->builder.count + fixup - 1 : far_slot(e, target);
		}
		e->builder.slots[i] = slot;
	}
}

static void mark_fixups(struct encoder *e, const struct copier *c, bool sets)
{
	uint16_t count = 0;

	vec_for_each(fixup, &c->chunk->fixups) {
		if (fixup->role != FIXUP_FIELD)
			continue;
		e->fixup_at[(fixup->slot - c->start) / 4] = sets ? ++count : 0;
		if (sets)
			e->builder.far[e->builder.far_count++] = fixup->target;
	}
}

static void add_values(struct encoder *e, const struct copier *c)
{
	struct block_builder *b = &e->builder;
	struct class_layouts *layouts = &c->heap->layouts;
	autofree uint32_t *offsets = NULL;

	pthread_mutex_lock(&layouts->lock);
	for (uint32_t i = 0; i < b->shape_count; i++) {
		uint32_t class = b->shapes[i].class;
		const struct class_layout *layout = layout_of_class(layouts, class);
		uint32_t offset =
			class == instance_class_of(layout) ? classes_value_offset(layout) : 0;

		if (!offset)
			continue;
		offsets = offsets ?: xcalloc(b->shape_count, sizeof(*offsets));
		offsets[i] = offset;
	}
	pthread_mutex_unlock(&layouts->lock);
	for (uint32_t i = 0; offsets && i < b->count; i++)
		if (offsets[b->shape_of[i]])
			b->values[b->value_count++] = (struct object_value){
				i,
				load_u64(c->bytes, e->object_offsets[i] + offsets[b->shape_of[i]])
			};
}

int encode_chunk(struct encoder *e, const struct copier *c)
{
	struct block_builder *b = &e->builder;

	b->start = c->start;
	b->count = b->far_count = b->shape_count = b->value_count = e->slot_count = 0;
	memset(e->object_at, 0xff, sizeof(e->object_at));
	TRY(c->chunk->array.class ? add_slice(e, c) : add_objects(e, c));
	b->first_slot[b->count] = e->slot_count;
	mark_fixups(e, c, true);
	e->fixup_count = b->far_count;
	if (c->layout.compressed_oops)
		fill_slots_as(e, c, true);
	else
		fill_slots_as(e, c, false);
	mark_fixups(e, c, false);
	add_values(e, c);
	return 0;
}
