#include "live/encode.h"

#include "live/classes.h"
#include "snapshot/snapshot.h"

#define NOWHERE_NEAR (CHUNK_BYTES / 8)

static void add_objects(struct encoder *e, struct object_table *table)
{
	const uint32_t count = e->builder.count = table->count;

	table->objects[count].first_slot = e->builder.first_slot[count] = table->slot_count;
	for (uint32_t i = 0; i < count; i++) {
		const struct table_object object = table->objects[i];

		e->object_at[object.offset / 8] = i;
		e->builder.first_slot[i] = object.first_slot;
		e->builder.shape_of[i] = block_shape_index(
			&e->builder,
			(struct shape){ graph_class_at(object.class, object.is_mirror),
					object.words,
					table->objects[i + 1].first_slot - object.first_slot });
	}
}

/*
 * Nulls come at random, so they take no branch. A slot with a fixup has an entry of its own in
 * `far`, which is all that changes if its target moves.
 */
hot void fill_slots_as(struct encoder *e, const struct copier *c, bool narrow)
{
	const struct oop_encoding oops = c->layout.oops;
	const uint32_t count = c->table->slot_count, *offsets = c->table->slots;
	const vaddr_t start = c->start;

	for (uint32_t i = 0; i < count; i++) {
		vaddr_t target = snapshot_target(oops, c->bytes + offsets[i], narrow);
		uint16_t slot = e->object_at[MIN((target - start) / 8, NOWHERE_NEAR)];

		if (unlikely((slot == NULL_SLOT) & (target > NOWHERE))) {
			uint16_t fixup = e->fixup_count ? e->fixup_at[offsets[i] / 4] : 0;

			slot = fixup ? e->builder.count + fixup - 1 :
				       block_far_slot(&e->builder, target, e->fixup_count);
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

/* Other threads may be adding layouts. */
static const struct value_place *place_of(struct encoder *e, struct class_layouts *layouts,
					  uint32_t class)
{
	static const struct value_place none;

	if (unlikely(class / 2 >= e->places.len)) {
		pthread_mutex_lock(&layouts->lock);
		while (e->places.len < layouts->all.len)
			vec_push(&e->places,
				 value_place_of(layouts->all.items[e->places.len], e->key));
		pthread_mutex_unlock(&layouts->lock);
	}
	return class == graph_class_at(class / 2, false) ? &e->places.items[class / 2] : &none;
}

/* The copy has only the head of a large array. */
static uint64_t digest_of(const struct encoder *e, const struct copier *c,
			  const struct value_place *place, const struct table_object *object)
{
	const uint8_t *bytes = c->bytes + object->offset;
	uint64_t body = (uint64_t)load_u32(bytes, c->layout.length_offset) << place->element_shift;
	struct digester digester = { 0 };

	if (c->chunk->array.class)
		return NO_DIGEST;
	digest_add(&digester, e->key, bytes + place->body, body);
	return digest_finish(&digester, place->body, 8ULL * object->words);
}

static void add_values(struct encoder *e, const struct copier *c)
{
	struct block_builder *b = &e->builder;
	bool has_any = false;

	for (uint32_t i = 0; i < b->shape_count; i++)
		has_any |= value_place_is_used(place_of(e, &c->heap->layouts, b->shapes[i].class));
	for (uint32_t i = 0; has_any && i < b->count; i++) {
		const struct table_object *object = &c->table->objects[i];
		const struct value_place *place = &e->places.items[object->class];

		if (value_place_is_used(place) && !object->is_mirror)
			b->values[b->value_count++] = (struct object_value){
				i, place->body ? digest_of(e, c, place, object) :
						 value_from_fields(place, c->bytes + object->offset)
			};
	}
}

int encode_chunk(struct encoder *e, const struct copier *c)
{
	struct block_builder *b = &e->builder;

	/* The rest of a slot's numbers are for the fixups, and for null. */
	if (c->table->count + c->table->slot_count > MAX_CHUNK_SLOTS + 1)
		return -EBADMSG;
	e->slice_start = 1ULL << c->start % 512 / 8;
	b->starts = c->chunk->array.class ? &e->slice_start : c->starts;
	b->start = c->start;
	b->end = c->chunk->array.class ? c->start + 8 : MIN(c->chunk->end, c->end);
	b->far_count = b->shape_count = b->value_count = 0;
	memset(e->object_at, 0xff, sizeof(e->object_at));
	add_objects(e, c->table);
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
