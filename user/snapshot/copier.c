#include "snapshot/copier.h"

#include "heap/references.h"
#include "heap/stack_words.h"

/* Reading more one by one takes as long as copying the chunk again. */
#define MAX_FIXUPS (CHUNK_BYTES / 512)
#define MAX_TARGETS 64
#define SLOT_BATCH 512

void copier_init(struct copier *c, struct snapshot *snapshot, unsigned thread)
{
	c->heap = &snapshot->heap;
	c->segments = snapshot->segments;
	c->raw = &snapshot->raw;
	c->table = snapshot->sink ? &snapshot->sink->tables[thread] : NULL;
	c->handles = mem_cache_new(snapshot->heap.gc->vm->mem);
	c->layout = c->heap->layouts.objects;
	c->decoder = decoder_of(c->heap->gc);
	c->targets = xcalloc(c->heap->regions.regions.len / 64 + 1, sizeof(*c->targets));
	class_cache_clear(&c->cache);
}

void copier_free(struct copier *c)
{
	free(c->cache.entries);
	vec_free(&c->classes);
	free(c->targets);
	mem_cache_free(&c->handles);
}

static struct address_range range_of(const struct copier *c, size_t region)
{
	const struct indexed_region *found = &c->heap->regions.regions.items[region];

	return (struct address_range){ found->start, found->end };
}

static void note_target(struct copier *c, vaddr_t slot, vaddr_t target)
{
	size_t region = region_index_find(&c->heap->regions, target);
	struct chunk *chunk = c->chunk;

	if ((region == NO_REGION || c->segments->may_move[region]) &&
	    chunk->fixups.len < MAX_FIXUPS) {
		if (target != NOWHERE)
			vec_push(&chunk->fixups, (struct fixup){ slot, target });
		return;
	}
	chunk->points_beyond_listing |= region == NO_REGION;
	if (region == NO_REGION)
		return;
	chunk->points_to_movable |= c->segments->may_move[region];
	c->targets[region / 64] |= 1ULL << region % 64;
	c->noted = range_of(c, region);
}

/* A wide reference is spooled as a plain address. Nulls come at random, so they take no branch. */
hot void note_slot(struct copier *c, uint8_t *slot, bool narrow)
{
	vaddr_t target = decode_field(&c->decoder, reference_load(slot, narrow), narrow);
	unsigned is_known = (unsigned)(target == 0) | (unsigned)range_holds(c->home, target) |
			    (unsigned)range_holds(c->noted, target);

	if (!narrow)
		memcpy(slot, &target, sizeof(target));
	if (unlikely(!is_known))
		note_target(c, c->start + (slot - c->bytes), target);
}

hot void note_references_as(struct copier *c, uint8_t *object, struct reference_iter iter,
			    bool narrow)
{
	for (struct reference reference; references_next(&iter, &reference);)
		note_slot(c, object + reference.offset, narrow);
}

static void note_references(struct copier *c, uint8_t *object, struct reference_iter iter)
{
	if (c->layout.compressed_oops)
		note_references_as(c, object, iter, true);
	else
		note_references_as(c, object, iter, false);
}

vaddr_t copier_decode(struct copier *c, enum fixup_role role, uint64_t word)
{
	if (role == FIXUP_FIELD || role == FIXUP_FRAME_HALF)
		return decode_field(&c->decoder, word, c->layout.compressed_oops);
	return decode_word_to_latest(&c->decoder, word);
}

static int read_handle(struct copier *c, struct mem *mem, vaddr_t slot, vaddr_t *target)
{
	uint64_t word = 0;
	int ret = slot ? mem_u64(mem, slot, &word) : 0;

	*target = ret ? 0 : decode_word_to_latest(&c->decoder, word);
	return ret == -EFAULT ? 0 : ret;
}

/* The cache may be older than the class, but then it does not have this mirror. */
static int read_mirror_handle(struct copier *c, struct mirror mirror, vaddr_t *target)
{
	if (c->heap->layouts.roots.handles &&
	    read_handle(c, c->handles, mirror.class->mirror_slot, target) == 0 &&
	    *target == mirror.address)
		return 0;
	return read_handle(c, c->heap->gc->vm->mem, mirror.class->mirror_slot, target);
}

/* Static fields change all the time, and reading every class's handles again would take too long.
 */
static bool take_earlier_mirror(struct copier *c, struct mirror mirror)
{
	const struct chunk *earlier = c->earlier;
	size_t index = c->chunk->mirrors.len;

	if (!earlier || index >= earlier->mirrors.len ||
	    earlier->mirrors.items[index].class != mirror.class ||
	    earlier->mirrors.items[index].address != mirror.address)
		return false;
	while (c->earlier_fixup < earlier->fixups.len &&
	       earlier->fixups.items[c->earlier_fixup].role != FIXUP_CONSTANTS)
		c->earlier_fixup++;
	if (c->earlier_fixup < earlier->fixups.len &&
	    earlier->fixups.items[c->earlier_fixup].slot == mirror.class->constants_slot)
		vec_push(&c->chunk->fixups, earlier->fixups.items[c->earlier_fixup++]);
	vec_push(&c->chunk->mirrors, mirror);
	return true;
}

/*
 * A mirror can stand for no class: a spare, or that of one that is gone, replaced by an agent or
 * not loaded yet. A dump cannot have that, so this returns 0 for it unless there is a sink.
 */
cold int take_mirror(struct copier *c, const uint8_t *object, const struct class_layout *class,
		     uint64_t bytes)
{
	struct class_layouts *layouts = &c->heap->layouts;
	vaddr_t klass = load_u64(object, layouts->roots.mirror_klass), target, constants = 0;
	struct mirror mirror = { klass ? layouts_read(layouts, klass) : NULL,
				 c->start + (object - c->bytes) };

	/* A primitive type's. */
	if (!klass)
		return 1;
	if (!mirror.class)
		return c->table != NULL;
	if (take_earlier_mirror(c, mirror))
		return 1;
	TRY(read_mirror_handle(c, mirror, &target));
	if (target != mirror.address ||
	    (!c->table && mirror.class->index >= layouts->listed_count &&
	     !klass_is_array(&mirror.class->klass) &&
	     !roots_class_is_loaded(layouts->vm, &layouts->roots, klass)))
		return c->table != NULL;
	vec_for_each(field, &mirror.class->statics)
		if (field->offset < class->klass.base_bytes ||
		    (uint64_t)field->offset + field_bytes(&c->layout, field->type) > bytes)
			return -EBADMSG;
	TRY(read_handle(c, c->heap->gc->vm->mem, mirror.class->constants_slot, &constants));
	if (constants)
		vec_push(&c->chunk->fixups, (struct fixup){ mirror.class->constants_slot, constants,
							    FIXUP_CONSTANTS });
	vec_push(&c->chunk->mirrors, mirror);
	return 1;
}

static void take_guess(const struct guess *guess, void *context)
{
	struct chunk *chunk = context;

	vec_push(&chunk->fixups,
		 (struct fixup){ guess->slot, guess->targets[guess->count - 1],
				 guess->is_narrow ? FIXUP_FRAME_HALF : FIXUP_FRAME_WORD });
}

/* A deep stack reaches beyond the copy in hand. */
cold int note_frames(struct copier *c, const uint8_t *object, const struct class_layout *class,
		     uint64_t bytes)
{
	vaddr_t address = c->start + (object - c->bytes);
	struct address_range frames = stack_chunk_frames(class, address, object);
	autofree uint8_t *copy = NULL;

	frames.end = MIN(frames.end, MIN(address + bytes, frames.start + MAX_FRAME_BYTES));
	if (frames.start >= frames.end)
		return 0;
	if (frames.end > c->end) {
		copy = xrealloc(NULL, frames.end - frames.start, 1);
		TRY(heap_read(c->heap, frames.start, copy, frames.end - frames.start));
	}
	stack_words_each(c->heap, &c->decoder, frames, copy ?: c->bytes + (frames.start - c->start),
			 take_guess, c->chunk);
	return 0;
}

/* The fields of a class can overlap only in a layout that is not what it seems. */
static int list_object(struct copier *c, const uint8_t *object, const struct class_layout *class,
		       uint64_t bytes)
{
	struct object_table *table = c->table;
	const struct mirror *last = c->chunk->mirrors.len ? vec_last(&c->chunk->mirrors) : NULL;
	uint32_t at = object - c->bytes, *slots = table->slots + table->slot_count;
	const struct class_layout *mirrored =
		last && last->address == c->start + at ? last->class : NULL;
	bool is_array = class->klass.shape == KLASS_OBJECT_ARRAY;
	size_t count = is_array ? load_u32(object, c->layout.length_offset) :
				  layout_most_slots(class, mirrored);

	if (table->slot_count + count > MAX_CHUNK_SLOTS)
		return -EBADMSG;
	count = is_array ? count : layout_slot_offsets(class, mirrored, slots);
	for (size_t i = 0; i < count; i++)
		slots[i] = at + (is_array ? class->klass.base_bytes +
						    i * object_reference_bytes(&c->layout) :
					    slots[i]);
	table->objects[table->count++] =
		(struct table_object){ at, bytes / 8, (mirrored ?: class)->index, table->slot_count,
				       mirrored };
	table->slot_count += count;
	return 1;
}

/* Returns whether the object belongs in the snapshot. */
static int take_object(struct copier *c, uint8_t *object, const struct class_layout *class,
		       uint64_t bytes)
{
	int ret = class->klass.shape == KLASS_MIRROR ? take_mirror(c, object, class, bytes) : 1;

	if (class->klass.shape == KLASS_STACK_CHUNK)
		TRY(note_frames(c, object, class, bytes));
	if (ret > 0)
		note_references(c, object, references_of(&c->heap->layouts, class, object, bytes));
	return ret > 0 && c->table ? list_object(c, object, class, bytes) : ret;
}

const struct class_layout *copier_class_of(struct copier *c, const uint8_t *object)
{
	uint64_t key = object_key(&c->layout, object);
	const struct cached_class *cached = class_cache_find(&c->cache, key);
	const struct class_layout *class;

	if (cached)
		return c->classes.items[cached->id];
	class = key ? layouts_read(&c->heap->layouts, object_key_klass(&c->layout, key)) : NULL;
	if (!class || !class->mirror_slot)
		return class;
	pthread_mutex_lock(&c->segments->lock);
	map_at(&c->segments->classes_with_objects, class->index + 1);
	pthread_mutex_unlock(&c->segments->lock);
	while (c->classes.len <= class->klass.id)
		vec_push(&c->classes, NULL);
	c->classes.items[class->klass.id] = class;
	class_cache_add(&c->cache, &class->klass, &c->layout);
	return class;
}

hot void set_start(struct copier *c, uint64_t offset_from_block)
{
	c->starts[offset_from_block / 512] |= 1ULL << offset_from_block / 8 % 64;
}

/* Through a local, since the compiler uses vectors only where the two cannot overlap. */
hot void list_few_slots(uint32_t *slots, uint32_t object, const uint32_t *offsets)
{
	uint32_t found[FEW_REFERENCES];

	for (unsigned i = 0; i < FEW_REFERENCES; i++)
		found[i] = object + offsets[i];
	memcpy(slots, found, sizeof(found));
}

/*
 * The copy spends its time here. Takes objects that start before `stop` and end by `end`, up to the
 * first that is out of the ordinary, and returns where that is. Their slots are listed first and
 * seen afterwards, so that no branch depends on an object's class.
 */
hot vaddr_t take_plain_as(struct copier *c, vaddr_t from, vaddr_t stop, vaddr_t end, bool narrow,
			  struct object_table *table)
{
	const struct object_layout layout = c->layout;
	const struct class_cache cache = c->cache;
	const struct class_layout *const *classes = c->classes.items;
	const size_t lead = c->start % 512, last = stop - c->start, room = end - c->start;
	const size_t first_slot = table ? table->slot_count : 0;
	const size_t most = MIN(
		SLOT_BATCH, MAX_CHUNK_SLOTS - MIN(first_slot + FEW_REFERENCES, MAX_CHUNK_SLOTS));
	uint32_t batch[SLOT_BATCH + FEW_REFERENCES],
		*slots = table ? table->slots + first_slot : batch;
	size_t at = from - c->start, count = 0, objects = table ? table->count : 0;

	while (at < last && count < most) {
		const uint8_t *object = c->bytes + at;
		const struct cached_class *cached =
			class_cache_find(&cache, object_key(&layout, object));
		uint64_t bytes = cached ? cached_size(cached, &layout, object) : 0;
		const struct class_layout *class;

		if (unlikely(!cached || bytes > room - at ||
			     !(class = classes[cached->id])->has_few_references))
			break;
		list_few_slots(slots + count, at, class->first_references);
		if (table)
			table->objects[objects++] =
				(struct table_object){ at, bytes / 8, class->index,
						       first_slot + count };
		count += class->references.len;
		set_start(c, lead + at);
		at += bytes;
	}
	for (size_t i = 0; i < count; i++)
		note_slot(c, c->bytes + slots[i], narrow);
	if (table) {
		table->count = objects;
		table->slot_count += count;
	}
	return c->start + at;
}

static vaddr_t take_plain(struct copier *c, vaddr_t from, vaddr_t stop, vaddr_t end)
{
	struct object_table *table = c->table;

	if (c->layout.compressed_oops)
		return table ? take_plain_as(c, from, stop, end, true, table) :
			       take_plain_as(c, from, stop, end, true, NULL);
	return table ? take_plain_as(c, from, stop, end, false, table) :
		       take_plain_as(c, from, stop, end, false, NULL);
}

/* Takes any object, which must end by `end`. Leaves *at alone if the next chunk is to have it. */
static int take_one(struct copier *c, vaddr_t *at, vaddr_t end)
{
	uint8_t *object = c->bytes + (*at - c->start);
	const struct class_layout *class = copier_class_of(c, object);
	uint64_t bytes = 0;
	const struct klass *klass = class ? &class->klass : heap_class_of(c->heap, object, &bytes);
	int ret;

	bytes = class ? classes_object_size(c->heap->gc->classes, klass, object) : bytes;
	if (!bytes || (bytes > end - *at && !klass->is_filler))
		return -EBADMSG;
	if (klass->is_filler) {
		/* The collector may have grown it over dead objects since the census. */
		*at += MIN(bytes, end - *at);
		return 0;
	}
	if (!class || (!class->mirror_slot && !c->table)) {
		c->chunk->unreadable += !class;
		ret = 0;
	} else if (bytes <= c->end - *at ||
		   (*at == c->start && class->klass.shape == KLASS_STACK_CHUNK)) {
		ret = take_object(c, object, class, bytes);
	} else if (*at > c->start) {
		return 0;
	} else if (klass_is_array(&class->klass)) {
		c->chunk->array = (struct large_array){ class, *at, *at + bytes,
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

static int take_objects(struct copier *c, const struct spooled_segment *spooled,
			struct cursor *cursor, vaddr_t limit)
{
	/* Beyond this a head may be cut. */
	vaddr_t stop = c->end < limit ? c->end - OBJECT_HEAD_BYTES : limit;

	while (spooled_segment_advance(spooled, cursor) && cursor->at < stop) {
		vaddr_t from = cursor->at, end = MIN(cursor->end, limit);

		cursor->at = take_plain(c, from, MIN(end, stop), MIN(end, c->end));
		if (cursor->at == from)
			TRY(take_one(c, &cursor->at, end));
		if (cursor->at == from)
			break;
		c->chunk->end = cursor->at;
	}
	return 0;
}

/* The first slice is the array itself, and each of the others is an object with no size. */
static void list_slice(struct copier *c, struct address_range elements)
{
	const struct large_array *array = &c->chunk->array;
	struct object_table *table = c->table;

	table->objects[table->count++] = (struct table_object){
		0, array->address == c->start ? (array->end - c->start) / 8 : 0, array->class->index
	};
	for (vaddr_t at = elements.start; array->class->element == T_OBJECT && at < elements.end;
	     at += object_reference_bytes(&c->layout))
		table->slots[table->slot_count++] = at - c->start;
}

static void take_slice(struct copier *c, struct cursor *cursor)
{
	struct chunk *chunk = c->chunk;
	struct address_range elements;

	cursor->at = chunk->end = MIN(c->end, chunk->array.end);
	if (c->table && chunk->array.class->element != T_OBJECT)
		cursor->at = chunk->end = chunk->array.end;
	elements = chunk_elements(chunk);
	if (c->table)
		list_slice(c, elements);
	if (chunk->array.class->element == T_OBJECT)
		note_references(c, c->bytes,
				references_between(elements.start - c->start,
						   elements.end - c->start,
						   object_reference_bytes(&c->layout)));
}

/* Joins regions across ever wider gaps, until few ranges cover them all. */
static void list_targets(struct copier *c, size_t target_words)
{
	address_ranges *ranges = &c->chunk->targets;

	for (uint64_t gap = 0; !gap || ranges->len > MAX_TARGETS; gap = 4 * gap + MIB) {
		ranges->len = 0;
		for (size_t i = 0; i < target_words; i++) {
			for (uint64_t word = c->targets[i]; word && ranges->len <= MAX_TARGETS;
			     word &= word - 1) {
				struct address_range region =
					range_of(c, 64 * i + __builtin_ctzll(word));

				if (ranges->len && region.start - vec_last(ranges)->end <= gap)
					vec_last(ranges)->end = region.end;
				else
					vec_push(ranges, region);
			}
		}
	}
}

/* Four lanes, so that the multiplications overlap. */
static uint64_t hash_in_hand(const struct copier *c, size_t len)
{
	const uint8_t *bytes = c->bytes;
	size_t at = 0;
	uint64_t lanes[4] = { 0 };

	for (; at + 64 <= len; at += 64) {
#pragma GCC unroll 4
		for (size_t i = 0; i < 4; i++) {
			__uint128_t product =
				(__uint128_t)(load_u64(bytes, at + 16 * i) ^ lanes[i] ^ HASH_SEED) *
				(load_u64(bytes, at + 16 * i + 8) ^ hash_word(1));

			lanes[i] = (uint64_t)product ^ (uint64_t)(product >> 64);
		}
	}
	return hash_bytes(hash_bytes(HASH_SEED, lanes, sizeof(lanes)), bytes + at, len - at);
}

/* Takes those bytes of the heap in hand, from the snapshot's raw copy if that has them. */
must_check static int read_in_hand(struct copier *c, vaddr_t start, vaddr_t end)
{
	c->start = start;
	c->end = end;
	c->earlier = NULL;
	if (raw_copy_get(c->raw, (struct address_range){ start, end }, c->bytes))
		return heap_confirm(c->heap, 0);
	c->bytes_read += end - start;
	return heap_read(c->heap, start, c->bytes, end - start);
}

int copier_read_again(struct copier *c, const struct chunk *chunk, uint64_t *hash)
{
	TRY(read_in_hand(c, chunk->from.at, chunk->from.at + chunk->hashed_bytes));
	*hash = hash_in_hand(c, c->end - c->start);
	c->earlier = chunk;
	c->earlier_fixup = 0;
	return 0;
}

static void keep_starts(const struct copier *c, struct chunk *chunk)
{
	chunk->starts = memcpy(xrealloc(chunk->starts, chunk_start_words(chunk), 8), c->starts,
			       8 * chunk_start_words(chunk));
}

int copier_parse(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk,
		 vaddr_t limit, struct cursor *cursor)
{
	size_t target_words = howmany(c->heap->regions.regions.len, 64);
	int ret;

	*cursor = chunk->from;
	c->chunk = chunk;
	c->home = c->noted = range_of(c, region_index_find(&c->heap->regions, c->start));
	memset(c->starts, 0, sizeof(c->starts));
	memset(c->targets, 0, target_words * sizeof(*c->targets));
	if (c->table)
		c->table->count = c->table->slot_count = 0;
	ret = chunk->array.class ? 0 : take_objects(c, spooled, cursor, limit);
	if (chunk->array.class)
		take_slice(c, cursor);
	TRY(heap_confirm(c->heap, decoder_finish(&c->decoder, ret)));
	list_targets(c, target_words);
	if (c->table && !c->table->slot_count)
		chunk->hashed_bytes = 0;
	if (!chunk->array.class && !c->table)
		keep_starts(c, chunk);
	return 0;
}

/* A sink needs only the head of a large primitive array. Returns 1 if that is what is in hand. */
static int read_primitive_head(struct copier *c, const struct chunk *chunk)
{
	const struct class_layout *class;

	if (!c->table || (chunk->array.class && chunk->array.class->element == T_OBJECT) ||
	    chunk->from.end - chunk->from.at <= CHUNK_BYTES)
		return 0;
	TRY(read_in_hand(c, chunk->from.at, chunk->from.at + 2ULL * OBJECT_HEAD_BYTES));
	class = copier_class_of(c, c->bytes);
	return class && class->klass.shape == KLASS_PRIMITIVE_ARRAY && !class->klass.is_filler &&
	       classes_object_size(c->heap->gc->classes, &class->klass, c->bytes) > CHUNK_BYTES;
}

int copier_fill(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk,
		vaddr_t limit, struct cursor *cursor)
{
	vaddr_t start = chunk->from.at;
	int has_head = read_primitive_head(c, chunk);

	TRY(has_head);
	if (!has_head)
		TRY(read_in_hand(
			c, start,
			MIN(start + CHUNK_BYTES, chunk->array.class ? chunk->array.end : limit)));
	if (!chunk->array.class || chunk->array.class->element == T_OBJECT) {
		chunk->hash = chunk->latest_hash = hash_in_hand(c, c->end - c->start);
		chunk->hashed_bytes = c->end - c->start;
	}
	return copier_parse(c, spooled, chunk, limit, cursor);
}
