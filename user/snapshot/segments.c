/* Keeps the chunks in step with the census, from one listing to the next. */
#include "snapshot/state.h"

#define LEAST_GRANULE_SHIFT 18
#define MAX_GRANULES (1 << 18)

/* As address_ranges, those of a fragmented heap would take a third of its size. */
static void pack(struct spooled_segment *spooled, uint64_t words)
{
	for (; words >= 0x80; words >>= 7)
		vec_push(&spooled->ranges, words | 0x80);
	vec_push(&spooled->ranges, words);
}

static uint64_t unpack(const struct spooled_segment *spooled, size_t *next)
{
	uint64_t words = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint64_t byte = spooled->ranges.items[(*next)++];

		words |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return words;
	}
}

bool spooled_segment_advance(const struct spooled_segment *spooled, struct cursor *cursor)
{
	if (cursor->at < cursor->end)
		return true;
	if (cursor->next == spooled->ranges.len)
		return false;
	cursor->at = cursor->end + 8 * unpack(spooled, &cursor->next);
	cursor->end = cursor->at + 8 * unpack(spooled, &cursor->next);
	return true;
}

static bool may_move(const struct region *region)
{
	return region->short_lived || region->humongous;
}

void segments_add(struct census_hooks *hooks, const struct region *region, struct segment *segment)
{
	struct dump *dump = container_of(hooks, struct dump, hooks);
	struct spooled_segment *spooled;

	if (!segment->ranges.len)
		return;
	spooled = xcalloc(1, sizeof(*spooled));
	spooled->short_lived = region->short_lived;
	vec_for_each(range, &segment->ranges) {
		pack(spooled, (range->start - spooled->end) / 8);
		pack(spooled, (range->end - range->start) / 8);
		spooled->end = range->end;
	}
	vec_free(&segment->ranges);
	vec_push(&segment->spooled, spooled);
	pthread_mutex_lock(&dump->lock);
	vec_push(&dump->segments, spooled);
	pthread_mutex_unlock(&dump->lock);
}

void chunk_clear(struct chunk *chunk)
{
	free(chunk->starts);
	vec_free(&chunk->fixups);
	vec_free(&chunk->targets);
	vec_free(&chunk->mirrors);
	vec_free(&chunk->left_out);
	*chunk =
		(struct chunk){ chunk->from, chunk->end, chunk->array, chunk->extent, .due = true };
}

static void spooled_segment_free(struct dump *dump, struct spooled_segment *spooled)
{
	vec_for_each(chunk, &spooled->chunks) {
		dump->spooled_bytes -= chunk->end - chunk->from.at;
		vec_push(&dump->free_extents, chunk->extent);
		chunk_clear(chunk);
	}
	vec_free(&spooled->chunks);
	vec_free(&spooled->ranges);
	free(spooled);
}

static void atlas_free(struct atlas *atlas)
{
	vec_free(&atlas->places);
	free(atlas->first);
}

void segments_free(struct dump *dump)
{
	vec_for_each(spooled, &dump->segments)
		spooled_segment_free(dump, *spooled);
	vec_free(&dump->segments);
	vec_free(&dump->free_extents);
	atlas_free(&dump->atlas);
}

static struct atlas atlas_of(const struct heap_listing *listing)
{
	struct atlas atlas = { .shift = LEAST_GRANULE_SHIFT };

	vec_for_each(region, &listing->regions)
		vec_push(&atlas.places, (struct place){ region->start, region->end, region->stamp,
							may_move(region) });
	if (!atlas.places.len)
		return atlas;
	atlas.start = atlas.places.items[0].start & -512ULL;
	atlas.span = vec_last(&atlas.places)->end - atlas.start;
	while (atlas.span >> atlas.shift > MAX_GRANULES)
		atlas.shift++;
	atlas.first = xcalloc((atlas.span >> atlas.shift) + 1, sizeof(*atlas.first));
	for (uint64_t granule = 0, place = 0; granule << atlas.shift < atlas.span; granule++) {
		while (atlas.places.items[place].end <= atlas.start + (granule << atlas.shift))
			place++;
		atlas.first[granule] = place;
	}
	return atlas;
}

/* What has changed since the last listing. */
struct changes {
	address_ranges moved[2]; /* the places that were not fickle; all */
	bool any_moved;
};

static void find_moves(struct atlas *before, const struct atlas *now, struct changes *changes)
{
	vec_for_each(place, &before->places) {
		const struct place *same = atlas_find(now, place->start);

		place->moved = !same || same->start != place->start || same->stamp != place->stamp;
		for (int i = place->may_move; place->moved && i < 2; i++)
			vec_push(&changes->moved[i],
				 (struct address_range){ place->start, place->end });
	}
	/* Chunks have tied their references to a place by what it was when they were copied. */
	vec_for_each(place, &now->places) {
		const struct place *same = atlas_find(before, place->start);

		if (same && !same->moved && same->start == place->start)
			place->may_move = same->may_move;
	}
}

static int against_range(const void *key, const void *element)
{
	const struct address_range *a = key, *b = element;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static void outdate(struct dump *dump, struct chunk *chunk, const struct changes *changes)
{
	const address_ranges *moved = &changes->moved[chunk->points_to_movable];
	bool due = chunk->points_beyond_listing && changes->any_moved;

	for (size_t i = 0; moved->len && !due && i < chunk->targets.len; i++)
		due = bsearch(&chunk->targets.items[i], moved->items, moved->len,
			      sizeof(*moved->items), against_range);
	vec_for_each(mirror, &chunk->mirrors)
		due |= classes_at(dump->gc->classes, mirror->type->klass.id)->unloaded;
	if (due) {
		chunk_clear(chunk);
		return;
	}
	for (size_t i = 0; changes->any_moved && i < chunk->fixups.len; i++) {
		struct fixup *fixup = &chunk->fixups.items[i];
		const struct place *place = atlas_find(&dump->atlas, fixup->target);

		fixup->stale |= place ? place->moved : fixup->target != 0;
		chunk->has_stale_fixups |= fixup->stale;
	}
}

void segments_sync(struct dump *dump, const struct heap_listing *listing, uint64_t move_seq,
		   heap_counts *all)
{
	struct changes changes = { .any_moved = move_seq != dump->move_seq };
	struct atlas atlas = atlas_of(listing);
	size_t kept = 0;

	vec_for_each(spooled, &dump->segments)
		(*spooled)->segment = NULL;
	vec_for_each(counts, all) {
		region_counts_settle(counts, counts->top);
		vec_for_each(segment, &counts->segments)
			vec_for_each(spooled, &segment->spooled)
				(*spooled)->segment = segment;
	}
	find_moves(&dump->atlas, &atlas, &changes);
	changes.any_moved |= changes.moved[1].len > 0;
	vec_for_each(spooled, &dump->segments) {
		if (!(*spooled)->segment) {
			spooled_segment_free(dump, *spooled);
			continue;
		}
		vec_for_each(chunk, &(*spooled)->chunks)
			outdate(dump, chunk, &changes);
		dump->segments.items[kept++] = *spooled;
	}
	dump->segments.len = kept;
	if (changes.any_moved)
		dump->roots.len = dump->thread_count = 0;
	atlas_free(&dump->atlas);
	dump->atlas = atlas;
	dump->move_seq = move_seq;
	vec_free(&changes.moved[0]);
	vec_free(&changes.moved[1]);
}
