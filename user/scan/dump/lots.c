/* Keeps the chunks in step with the census, from one view to the next. */
#include "scan/dump/dumper.h"

#define LEAST_GRANULE_SHIFT 18
#define MAX_GRANULES (1 << 18)

/* As address_ranges, those of a fragmented heap would take a third of its size. */
static void pack(struct lot *lot, uint64_t words)
{
	for (; words >= 0x80; words >>= 7)
		vec_push(&lot->ranges, words | 0x80);
	vec_push(&lot->ranges, words);
}

static uint64_t unpack(const struct lot *lot, size_t *next)
{
	uint64_t words = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint64_t byte = lot->ranges.items[(*next)++];

		words |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return words;
	}
}

bool lot_advance(const struct lot *lot, struct cursor *cursor)
{
	if (cursor->at < cursor->end)
		return true;
	if (cursor->next == lot->ranges.len)
		return false;
	cursor->at = cursor->end + 8 * unpack(lot, &cursor->next);
	cursor->end = cursor->at + 8 * unpack(lot, &cursor->next);
	return true;
}

static bool is_fickle(const struct region *region)
{
	return region->short_lived || region->humongous;
}

void lots_adopt(struct follower *follower, const struct region *region, struct part *part)
{
	struct dump *dump = container_of(follower, struct dump, follower);
	struct lot *lot;

	if (!part->ranges.len)
		return;
	lot = xcalloc(1, sizeof(*lot));
	lot->short_lived = region->short_lived;
	vec_for_each(range, &part->ranges) {
		pack(lot, (range->start - lot->end) / 8);
		pack(lot, (range->end - range->start) / 8);
		lot->end = range->end;
	}
	vec_free(&part->ranges);
	vec_push(&part->lots, lot);
	pthread_mutex_lock(&dump->lock);
	vec_push(&dump->lots, lot);
	pthread_mutex_unlock(&dump->lock);
}

void chunk_clear(struct chunk *chunk)
{
	free(chunk->starts);
	vec_free(&chunk->ties);
	vec_free(&chunk->targets);
	vec_free(&chunk->mirrors);
	vec_free(&chunk->left_out);
	*chunk =
		(struct chunk){ chunk->from, chunk->end, chunk->array, chunk->extent, .due = true };
}

static void lot_free(struct dump *dump, struct lot *lot)
{
	vec_for_each(chunk, &lot->chunks) {
		dump->spooled_bytes -= chunk->end - chunk->from.at;
		vec_push(&dump->free_extents, chunk->extent);
		chunk_clear(chunk);
	}
	vec_free(&lot->chunks);
	vec_free(&lot->ranges);
	free(lot);
}

static void atlas_free(struct atlas *atlas)
{
	vec_free(&atlas->places);
	free(atlas->first);
}

void lots_free(struct dump *dump)
{
	vec_for_each(lot, &dump->lots)
		lot_free(dump, *lot);
	vec_free(&dump->lots);
	vec_free(&dump->free_extents);
	atlas_free(&dump->atlas);
}

static struct atlas atlas_of(const struct heap_view *view)
{
	struct atlas atlas = { .shift = LEAST_GRANULE_SHIFT };

	vec_for_each(region, &view->regions)
		vec_push(&atlas.places, (struct place){ region->start, region->end, region->stamp,
							is_fickle(region) });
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

/* What has changed since the last view. */
struct changes {
	address_ranges moved[2]; /* the places that were not fickle; all */
	bool new_era;
};

static void find_moves(struct atlas *before, const struct atlas *now, struct changes *changes)
{
	vec_for_each(place, &before->places) {
		const struct place *same = atlas_find(now, place->start);

		place->moved = !same || same->start != place->start || same->stamp != place->stamp;
		for (int i = place->fickle; place->moved && i < 2; i++)
			vec_push(&changes->moved[i],
				 (struct address_range){ place->start, place->end });
	}
	/* Chunks have tied their references to a place by what it was when they were copied. */
	vec_for_each(place, &now->places) {
		const struct place *same = atlas_find(before, place->start);

		if (same && !same->moved && same->start == place->start)
			place->fickle = same->fickle;
	}
}

static int against_range(const void *key, const void *element)
{
	const struct address_range *a = key, *b = element;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static void outdate(struct dump *dump, struct chunk *chunk, const struct changes *changes)
{
	const address_ranges *moved = &changes->moved[chunk->points_to_fickle];
	bool due = chunk->points_beyond_view && changes->new_era;

	for (size_t i = 0; moved->len && !due && i < chunk->targets.len; i++)
		due = bsearch(&chunk->targets.items[i], moved->items, moved->len,
			      sizeof(*moved->items), against_range);
	vec_for_each(mirror, &chunk->mirrors)
		due |= classes_at(dump->gc->classes, mirror->type->klass.id)->unloaded;
	if (due) {
		chunk_clear(chunk);
		return;
	}
	for (size_t i = 0; changes->new_era && i < chunk->ties.len; i++) {
		struct tie *tie = &chunk->ties.items[i];
		const struct place *place = atlas_find(&dump->atlas, tie->target);

		tie->stale |= place ? place->moved : tie->target != 0;
		chunk->has_stale_ties |= tie->stale;
	}
}

void lots_sync(struct dump *dump, const struct heap_view *view, uint64_t era, ledgers *all)
{
	struct changes changes = { .new_era = era != dump->era };
	struct atlas atlas = atlas_of(view);
	size_t kept = 0;

	vec_for_each(lot, &dump->lots)
		(*lot)->part = NULL;
	vec_for_each(ledger, all) {
		ledger_settle(ledger, ledger->top);
		vec_for_each(part, &ledger->parts)
			vec_for_each(lot, &part->lots)
				(*lot)->part = part;
	}
	find_moves(&dump->atlas, &atlas, &changes);
	changes.new_era |= changes.moved[1].len > 0;
	vec_for_each(lot, &dump->lots) {
		if (!(*lot)->part) {
			lot_free(dump, *lot);
			continue;
		}
		vec_for_each(chunk, &(*lot)->chunks)
			outdate(dump, chunk, &changes);
		dump->lots.items[kept++] = *lot;
	}
	dump->lots.len = kept;
	if (changes.new_era)
		dump->roots.len = dump->thread_count = 0;
	atlas_free(&dump->atlas);
	dump->atlas = atlas;
	dump->era = era;
	vec_free(&changes.moved[0]);
	vec_free(&changes.moved[1]);
}
