/* Finds the objects in a chunk's copy, and notes where they point. */
#include "snapshot/copier.h"

/* Reading more one by one takes as long as copying the chunk again. */
#define MAX_FIXUPS (CHUNK_BYTES / 512)
#define SLOT_BATCH 512
/* A null can have a colour. No heap starts this low. */
#define LOWEST_ADDRESS (64 * KIB)

/* The lock is kept for the rest of the chunk: after a relocation nearly every colour is stale. */
cold vaddr_t resolve(struct copier *c, uint64_t word)
{
	vaddr_t found[2];
	int count;

	if (!c->locked)
		pthread_mutex_lock(&c->dump->lock);
	c->locked = true;
	count = c->failure ?: dump_resolve(c->dump, word, found);
	c->failure = MIN(count, 0);
	return count > 0 ? found[count - 1] : NOWHERE;
}

int copier_unlock(struct copier *c, int result)
{
	if (c->locked)
		pthread_mutex_unlock(&c->dump->lock);
	result = c->failure ?: result;
	c->locked = false;
	c->failure = 0;
	return result;
}

hot vaddr_t decode(struct copier *c, uint64_t word, bool narrow)
{
	const struct gc *gc = c->dump->gc;

	if (narrow)
		return (c->layout.oop_base + (word << c->layout.oop_shift)) &
		       -(uint64_t)(word != 0);
	word &= -(uint64_t)(word >= LOWEST_ADDRESS);
	if (unlikely(word & gc->stale_colours))
		return resolve(c, word);
	return ((word >> gc->colour_bits & gc->address_mask) | gc->address_base) &
	       -(uint64_t)(word != 0);
}

static unsigned within(struct address_range range, vaddr_t address)
{
	return address - range.start < range.end - range.start;
}

static void note_target(struct copier *c, vaddr_t slot, vaddr_t target)
{
	const struct atlas *atlas = &c->dump->atlas;
	const struct place *place = atlas_find(atlas, target);
	struct chunk *chunk = c->chunk;
	size_t index;

	if ((!place || place->may_move) && chunk->fixups.len < MAX_FIXUPS) {
		if (target != NOWHERE)
			vec_push(&chunk->fixups, (struct fixup){ slot, target });
		return;
	}
	chunk->points_beyond_listing |= !place;
	if (!place)
		return;
	chunk->points_to_movable |= place->may_move;
	index = place - atlas->places.items;
	c->targets[index / 64] |= 1ULL << index % 64;
	c->noted = (struct address_range){ place->start, place->end };
}

/* A wide reference is spooled as a plain address. Nulls come at random, so they take no branch. */
hot void scan_slot(struct copier *c, uint8_t *slot, bool narrow)
{
	vaddr_t target = decode(c, narrow ? load_u32(slot, 0) : load_u64(slot, 0), narrow);

	if (!narrow)
		memcpy(slot, &target, sizeof(target));
	if (unlikely(!((target == 0) | within(c->home, target) | within(c->noted, target))))
		note_target(c, c->start + (slot - c->bytes), target);
}

hot void scan_slots(struct copier *c, uint8_t *first, uint64_t len, bool narrow)
{
	for (uint64_t at = 0; at < len; at += narrow ? 4 : 8)
		scan_slot(c, first + at, narrow);
}

static void scan_elements(struct copier *c, uint8_t *first, uint64_t len)
{
	if (c->layout.compressed_oops)
		scan_slots(c, first, len, true);
	else
		scan_slots(c, first, len, false);
}

vaddr_t copier_decode(struct copier *c, enum role role, uint64_t word)
{
	if (role == ROLE_FRAME_HALF || (role == ROLE_FIELD && c->layout.compressed_oops))
		return decode(c, (uint32_t)word, true);
	return role == ROLE_FIELD || !word ? decode(c, word, false) : resolve(c, word);
}

static int read_handle(struct copier *c, vaddr_t slot, vaddr_t *target)
{
	uint64_t word = 0;
	int ret = slot ? mem_u64(c->dump->gc->vm->mem, slot, &word) : 0;

	*target = ret ? 0 : copier_decode(c, ROLE_CONSTANTS, word);
	return ret == -EFAULT ? 0 : ret;
}

/* Returns 0 for a mirror that stands for no class: a spare, or that of one that is gone. */
cold int scan_mirror(struct copier *c, uint8_t *object, const struct type *class, uint64_t bytes)
{
	struct types *types = &c->dump->types;
	vaddr_t klass = load_u64(object, types->roots.mirror_klass), target;
	struct mirror mirror = { klass ? types_read(types, klass) : NULL,
				 c->start + (object - c->bytes) };
	unsigned width = c->layout.compressed_oops ? 4 : 8;

	/* A primitive type's. */
	if (!klass)
		return 1;
	if (!mirror.type)
		return 0;
	TRY(read_handle(c, mirror.type->mirror_slot, &target));
	if (target != mirror.address)
		return 0;
	vec_for_each(member, &mirror.type->statics) {
		if (member->offset < class->klass.base_bytes ||
		    member->offset + (uint64_t)(member->basic == OBJECT ?
							width :
							basic_bytes(member->basic)) >
			    bytes)
			return -EBADMSG;
		if (member->basic == OBJECT)
			scan_slot(c, object + member->offset, c->layout.compressed_oops);
	}
	TRY(read_handle(c, mirror.type->constants_slot, &target));
	if (target)
		vec_push(&c->chunk->fixups,
			 (struct fixup){ mirror.type->constants_slot, target, ROLE_CONSTANTS });
	vec_push(&c->chunk->mirrors, mirror);
	return 1;
}

static uint32_t int_field(const struct type *type, const uint8_t *object, const char *name)
{
	vec_for_each(field, &type->fields)
		if (field->basic == INT && !strcmp(field->name, name))
			return load_u32(object, field->offset);
	return 0;
}

/* Any word in the frames of a parked virtual thread may be a reference. */
cold void scan_frames(struct copier *c, const uint8_t *object, const struct type *type)
{
	vaddr_t stack = c->start + (object - c->bytes) + type->klass.base_bytes;
	vaddr_t end = MIN(stack + 8ULL * int_field(type, object, "size"), c->end);

	for (vaddr_t at = stack + 8ULL * int_field(type, object, "sp"); at < end; at += 4) {
		for (enum role role = at % 8 ? ROLE_FRAME_HALF : ROLE_FRAME_WORD;
		     role <= (c->layout.compressed_oops ? ROLE_FRAME_HALF : ROLE_FRAME_WORD);
		     role++) {
			vaddr_t target = copier_decode(c, role, load_u64(c->bytes, at - c->start));

			if (atlas_find(&c->dump->atlas, target))
				vec_push(&c->chunk->fixups, (struct fixup){ at, target, role });
		}
	}
}

/* Returns whether the object belongs in the dump. */
static int scan_object(struct copier *c, uint8_t *object, const struct type *type, uint64_t bytes)
{
	bool narrow = c->layout.compressed_oops;
	int ret = 1;

	if (type->klass.shape == KLASS_OBJECT_ARRAY)
		scan_elements(c, object + type->klass.base_bytes,
			      (uint64_t)load_u32(object, c->layout.length_offset) *
				      (narrow ? 4 : 8));
	if (type->klass.shape == KLASS_MIRROR)
		ret = scan_mirror(c, object, type, bytes);
	if (type->klass.shape == KLASS_STACK_CHUNK)
		scan_frames(c, object, type);
	for (size_t i = 0; ret > 0 && i < type->references.len; i++)
		scan_slot(c, object + type->references.items[i], narrow);
	return ret;
}

static const struct type *look_up(struct copier *c, uint64_t key)
{
	const struct cached_class *cached = class_cache_find(&c->cache, key);
	struct type *type;

	if (cached)
		return key == CACHE_FREE_KEY ? NULL : c->types.items[cached->id];
	type = key ? types_read(&c->dump->types, object_key_klass(&c->layout, key)) : NULL;
	if (!type || !type->mirror_slot)
		return type;
	type->has_objects = true;
	while (c->types.len <= type->klass.id)
		vec_push(&c->types, NULL);
	c->types.items[type->klass.id] = type;
	class_cache_add(&c->cache, &type->klass, &c->layout);
	return type;
}

hot void set_start(struct copier *c, uint64_t offset_from_block)
{
	c->starts[offset_from_block / 512] |= 1ULL << offset_from_block / 8 % 64;
}

/*
 * The copy spends its time here. Takes objects that start before `stop` and end by `end`, up to the
 * first that is out of the ordinary, and returns where that is. Their slots are listed first and
 * seen afterwards, so that no branch depends on an object's class.
 */
hot vaddr_t scan_plain_as(struct copier *c, vaddr_t from, vaddr_t stop, vaddr_t end, bool narrow)
{
	const struct object_layout layout = c->layout;
	const struct class_cache cache = c->cache;
	const struct type *const *types = c->types.items;
	const size_t lead = c->start % 512, last = stop - c->start, room = end - c->start;
	uint32_t slots[SLOT_BATCH + FEW_REFERENCES];
	size_t at = from - c->start, count = 0;

	while (at < last && count < SLOT_BATCH) {
		const uint8_t *object = c->bytes + at;
		const struct cached_class *cached =
			class_cache_find(&cache, object_key(&layout, object));
		uint64_t bytes = cached ? cached_size(cached, &layout, object) : 0;
		const struct type *type;

		if (unlikely(!cached || bytes > room - at || !(type = types[cached->id])->is_plain))
			break;
		for (unsigned i = 0; i < FEW_REFERENCES; i++)
			slots[count + i] = (uint32_t)at + type->first_references[i];
		count += type->references.len;
		set_start(c, lead + at);
		at += bytes;
	}
	for (size_t i = 0; i < count; i++)
		scan_slot(c, c->bytes + slots[i], narrow);
	return c->start + at;
}

static vaddr_t scan_plain(struct copier *c, vaddr_t from, vaddr_t stop, vaddr_t end)
{
	return c->layout.compressed_oops ? scan_plain_as(c, from, stop, end, true) :
					   scan_plain_as(c, from, stop, end, false);
}

/* Takes any object, which must end by `end`. Leaves *at alone if the next chunk is to have it. */
static int scan_one(struct copier *c, vaddr_t *at, vaddr_t end)
{
	uint8_t *object = c->bytes + (*at - c->start);
	const struct type *type = look_up(c, object_key(&c->layout, object));
	uint64_t bytes = type ? classes_object_size(c->dump->gc->classes, &type->klass, object) : 0;
	int ret;

	if (!bytes || (bytes > end - *at && !type->klass.is_filler))
		return -EBADMSG;
	if (type->klass.is_filler) {
		/* The collector may have grown it over dead objects since the census. */
		*at += MIN(bytes, end - *at);
		return 0;
	}
	if (!type->mirror_slot) {
		ret = 0;
	} else if (bytes <= c->end - *at ||
		   (*at == c->start && type->klass.shape == KLASS_STACK_CHUNK)) {
		ret = scan_object(c, object, type, bytes);
	} else if (*at > c->start) {
		return 0;
	} else if (klass_is_array(&type->klass)) {
		c->chunk->array = (struct large_array){ type, *at, *at + bytes,
							load_u32(object, c->layout.length_offset) };
		return 0;
	} else {
		c->chunk->oversized++;
		ret = 0;
	}
	TRY(ret);
	if (ret)
		set_start(c, *at - c->start / 512 * 512);
	else
		vec_push(&c->chunk->left_out, *at);
	*at += bytes;
	return 0;
}

static int scan_objects(struct copier *c, const struct spooled_segment *spooled,
			struct cursor *cursor, vaddr_t limit)
{
	/* Beyond this a head may be cut. */
	vaddr_t stop = c->end < limit ? c->end - OBJECT_HEAD_BYTES : limit;

	while (spooled_segment_advance(spooled, cursor) && cursor->at < stop) {
		vaddr_t from = cursor->at, end = MIN(cursor->end, limit);

		cursor->at = scan_plain(c, from, MIN(end, stop), MIN(end, c->end));
		if (cursor->at == from)
			TRY(scan_one(c, &cursor->at, end));
		if (cursor->at == from)
			break;
		c->chunk->end = cursor->at;
	}
	return 0;
}

static void scan_slice(struct copier *c, struct cursor *cursor)
{
	struct chunk *chunk = c->chunk;
	struct address_range elements;

	cursor->at = chunk->end = MIN(c->end, chunk->array.end);
	elements = chunk_elements(chunk);
	if (chunk->array.type->element == OBJECT)
		scan_elements(c, c->bytes + (elements.start - c->start),
			      elements.end - elements.start);
}

int copier_scan(struct copier *c, const struct spooled_segment *spooled, struct cursor *cursor,
		vaddr_t limit)
{
	int ret = c->chunk->array.type ? 0 : scan_objects(c, spooled, cursor, limit);

	if (c->chunk->array.type)
		scan_slice(c, cursor);
	return copier_unlock(c, ret);
}
