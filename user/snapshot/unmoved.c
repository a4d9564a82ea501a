#include "snapshot/unmoved.h"

#include "heap/references.h"
#include "snapshot/copier.h"

#define TILE_BYTES (64 * KIB)
/* The first of them may be nearly over by the time that lull gets to it. */
#define TRIES_WITH_CHANGED 3

static struct spooled_segment *spooled_of(const struct segment *segment)
{
	return segment->attachments.items[0];
}

static struct cursor first_range(const struct spooled_segment *spooled)
{
	struct cursor cursor = { 0 };

	spooled_segment_advance(spooled, &cursor);
	return cursor;
}

/* Then parsing it proves where its objects are, however long ago the census walked it. */
static bool has_no_gaps(const struct spooled_segment *spooled)
{
	return first_range(spooled).end == spooled->end;
}

/* No hash covers a gap at either end, into which live objects may be moved. */
static bool may_outlast_marking(const struct segment *segment)
{
	const struct spooled_segment *spooled =
		segment->attachments.len == 1 ? spooled_of(segment) : NULL;

	return spooled && !segment->this_round_only && !spooled->broken &&
	       first_range(spooled).at == segment->start && spooled->end == segment->end &&
	       (has_no_gaps(spooled) || !spooled_segment_has_copying_left(spooled));
}

static void put_aside(struct segments *segments, heap_counts *all)
{
	size_t kept = 0;

	vec_for_each(counts, all)
		vec_for_each(segment, &counts->segments) {
			if (!may_outlast_marking(segment))
				continue;
			spooled_of(segment)->is_aside = true;
			vec_push(&segments->unmoved.aside, *segment);
			*segment = (struct segment){ 0 };
		}
	vec_for_each(spooled, &segments->all)
		if (!(*spooled)->is_aside)
			segments->all.items[kept++] = *spooled;
	segments->all.len = kept;
}

/* Returns false if its whole segment must go instead. A slice has nothing to check a parse by. */
static bool make_due(const struct spooled_segment *spooled, struct chunk *chunk)
{
	if (chunk->array.class || !has_no_gaps(spooled))
		return false;
	chunk_clear(chunk);
	return true;
}

static struct address_range tiles_of(const struct chunk *chunk)
{
	return (struct address_range){ chunk->from.at / TILE_BYTES,
				       howmany(chunk->from.at + chunk_spooled_bytes(chunk),
					       TILE_BYTES) };
}

static bool has_changed_before(const struct unmoved *unmoved, const struct chunk *chunk)
{
	struct address_range tiles = tiles_of(chunk);

	for (uint64_t tile = tiles.start; tile < tiles.end; tile++) {
		const uint64_t *comparison = map_find(&unmoved->changed, tile + 1);

		if (comparison && *comparison >= unmoved->first_counted)
			return true;
	}
	return false;
}

/* Returns false if the segment must go. */
static bool make_changing_due(const struct unmoved *unmoved, struct spooled_segment *spooled)
{
	vec_for_each(chunk, &spooled->chunks)
		if (!chunk->due &&
		    (!chunk->unmarked_hash ||
		     (unmoved->tries_left && has_changed_before(unmoved, chunk))) &&
		    !make_due(spooled, chunk))
			return false;
	return true;
}

static void take_over(struct segments *segments, const struct heap_listing *listing,
		      heap_counts *all)
{
	struct unmoved *unmoved = &segments->unmoved;
	struct region_index index = region_index_of(listing);

	vec_for_each(segment, &unmoved->aside) {
		size_t at = region_index_find(&index, segment->start);

		segment->is_unchecked = true;
		spooled_of(segment)->is_aside = false;
		vec_push(&segments->all, spooled_of(segment));
		if (at != NO_REGION && segment->end <= all->items[at].top &&
		    make_changing_due(unmoved, spooled_of(segment)))
			vec_push(&all->items[at].segments, *segment);
		else
			segment_free(segment);
	}
	unmoved->aside.len = 0;
	region_index_free(&index);
	/* Too much has changed for one marking. Perhaps most of it did so only once. */
	if (unmoved->tries_left && !--unmoved->tries_left)
		unmoved->first_counted = unmoved->comparisons + 1;
}

void unmoved_carry_over(struct snapshot *snapshot, const struct heap_listing *listing,
			uint64_t marking, heap_counts *all)
{
	struct segments *segments = snapshot->segments;
	uint64_t before = segments->unmoved.marking;

	if (before && before != marking)
		put_aside(segments, all);
	heap_counts_carry_over(all, listing);
	if (marking && before != marking)
		take_over(segments, listing, all);
	if (before != marking)
		segments->unmoved.is_compared_late = false;
	segments->unmoved.marking = marking;
}

static uint64_t mix_words(uint64_t hash, const uint8_t *bytes, size_t from, size_t to)
{
	for (size_t at = from; at < to; at += 8)
		hash = hash_mix(hash, load_u64(bytes, at));
	return hash;
}

/* `room` is what the copy in hand has of the object. */
static uint64_t mix_fields(const struct copier *c, const struct class_layout *class,
			   const uint8_t *object, uint64_t room, uint64_t hash)
{
	struct reference_iter iter = references_of(&c->heap->layouts, class, object, room);
	bool has_values = !c->table || class->klass.shape == KLASS_STACK_CHUNK;

	if (class->klass.shape == KLASS_MIRROR)
		hash = hash_mix(hash, load_u64(object, c->heap->layouts.roots.mirror_klass));
	for (struct reference reference; references_next(&iter, &reference);)
		if (reference.strength == STRENGTH_NONE)
			has_values = false;
		else
			hash = hash_mix(hash, reference_load(object + reference.offset,
							     c->layout.compressed_oops));
	return has_values ? mix_words(hash, object, 8, room) : hash;
}

static uint64_t hash_slice(const struct copier *c, const struct chunk *chunk)
{
	bool is_first = chunk->array.address == chunk->from.at;
	uint64_t hash = HASH_SEED;

	if (is_first)
		hash = hash_mix(hash_mix(hash, object_key(&c->layout, c->bytes)),
				load_u32(c->bytes, c->layout.length_offset));
	if (c->table && chunk->array.class->element != T_OBJECT)
		return hash | 1;
	return mix_words(hash, c->bytes, is_first ? 8 : 0, chunk->unmarked_bytes) | 1;
}

/*
 * Of the classes, sizes and references of the chunk's objects, as the copy in hand has them; and
 * for a spool, of their values too. 0 if they do not parse.
 */
static uint64_t hash_objects(struct copier *c, const struct spooled_segment *spooled,
			     const struct chunk *chunk)
{
	const vaddr_t end = chunk->from.at + chunk->unmarked_bytes;
	uint64_t hash = HASH_SEED, bytes;

	if (chunk->array.class)
		return hash_slice(c, chunk);
	for (struct cursor cursor = chunk->from;
	     cursor.at < end && spooled_segment_advance(spooled, &cursor) && cursor.at < end;
	     cursor.at += bytes) {
		const uint8_t *object = c->bytes + (cursor.at - chunk->from.at);
		const struct class_layout *class = copier_class_of(c, object);

		if (class)
			bytes = classes_object_size(c->heap->gc->classes, &class->klass, object);
		else
			heap_class_of(c->heap, object, &bytes);
		if (!bytes)
			return 0;
		hash = hash_mix(hash, object_key(&c->layout, object) + (bytes << 40));
		if (class && !class->klass.is_filler && class->klass.base_bytes <= end - cursor.at)
			hash = mix_fields(c, class, object, MIN(bytes, end - cursor.at), hash);
	}
	return hash | 1;
}

/* The frames of a deep stack reach beyond the copy in hand. */
static bool is_all_in_hand(const struct copier *c, const struct chunk *chunk)
{
	vec_for_each(fixup, &chunk->fixups)
		if (fixup->role != FIXUP_CONSTANTS && fixup->slot >= c->end)
			return false;
	return true;
}

void unmoved_prepare(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk)
{
	chunk->marking = c->segments->unmoved.marking;
	if (!chunk->marking || c->segments->unmoved.is_frozen || !is_all_in_hand(c, chunk))
		return;
	chunk->unmarked_bytes = MIN(chunk->end, c->end) - chunk->from.at;
	chunk->unmarked_hash = hash_objects(c, spooled, chunk);
}

void unmoved_begin_comparison(struct unmoved *unmoved)
{
	unmoved->comparisons++;
	unmoved->tries_left = TRIES_WITH_CHANGED;
}

/* The outer tiles would bring in the chunks on either side too. */
static void note_change(struct unmoved *unmoved, const struct chunk *chunk)
{
	struct address_range tiles = tiles_of(chunk);

	if (tiles.end - tiles.start > 2)
		tiles = (struct address_range){ tiles.start + 1, tiles.end - 1 };
	pthread_mutex_lock(&unmoved->lock);
	for (uint64_t tile = tiles.start; tile < tiles.end; tile++)
		*map_at(&unmoved->changed, tile + 1) = unmoved->comparisons;
	pthread_mutex_unlock(&unmoved->lock);
}

static int is_unchanged(struct copier *c, const struct spooled_segment *spooled,
			const struct chunk *chunk)
{
	if (!chunk->unmarked_hash)
		return 0;
	TRY(mem_read(c->heap->gc->vm->mem, chunk->from.at, c->bytes, chunk->unmarked_bytes));
	c->bytes_read += chunk->unmarked_bytes;
	if (gc_confirm(c->heap->gc, c->segments->unmoved.marking, 0) < 0)
		c->segments->unmoved.is_compared_late = true;
	return hash_objects(c, spooled, chunk) == chunk->unmarked_hash;
}

int unmoved_compare(struct copier *c, struct spooled_segment *spooled)
{
	struct unmoved *unmoved = &c->segments->unmoved;
	bool is_broken = false;

	vec_for_each(chunk, &spooled->chunks) {
		int ret = chunk->marking == unmoved->marking ? 1 : is_unchanged(c, spooled, chunk);

		TRY(ret);
		if (ret) {
			chunk->marking = unmoved->marking;
			continue;
		}
		note_change(unmoved, chunk);
		is_broken |= !make_due(spooled, chunk);
	}
	return is_broken ? -EBADMSG : 0;
}

void unmoved_drop_uncompared(struct snapshot *snapshot)
{
	uint64_t marking = snapshot->segments->unmoved.marking;

	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			if (marking && chunk->marking != marking)
				chunk_clear(chunk);
}

void unmoved_free(struct snapshot *snapshot)
{
	struct unmoved *unmoved = &snapshot->segments->unmoved;

	vec_for_each(segment, &unmoved->aside) {
		spooled_segment_free(snapshot, spooled_of(segment));
		segment_free(segment);
	}
	vec_free(&unmoved->aside);
	map_free(&unmoved->changed);
}
