#include "snapshot/segments.h"

#include "base/varint.h"

bool spooled_segment_advance(const struct spooled_segment *spooled, struct cursor *cursor)
{
	if (cursor->at < cursor->end)
		return true;
	if (cursor->next == spooled->ranges.len)
		return false;
	cursor->at = cursor->end + 8 * varint_next(&spooled->ranges, &cursor->next);
	cursor->end = cursor->at + 8 * varint_next(&spooled->ranges, &cursor->next);
	return true;
}

bool spooled_segment_has_copying_left(const struct spooled_segment *spooled)
{
	struct cursor cursor = spooled->cursor;

	vec_for_each(chunk, &spooled->chunks)
		if (chunk->due)
			return true;
	return spooled_segment_advance(spooled, &cursor);
}

/* As address_ranges, those of a fragmented heap would take a third of its size. */
static void add_range(struct spooled_segment *spooled, struct address_range range)
{
	varint_push(&spooled->ranges, (range.start - spooled->end) / 8);
	varint_push(&spooled->ranges, (range.end - range.start) / 8);
	spooled->end = range.end;
}

static void list_ranges(const struct spooled_segment *spooled, address_ranges *ranges)
{
	for (struct cursor cursor = { 0 }; spooled_segment_advance(spooled, &cursor);
	     cursor.at = cursor.end)
		vec_push(ranges, (struct address_range){ cursor.at, cursor.end });
}

void segments_add(struct segments *segments, const struct region *region, struct segment *segment)
{
	struct spooled_segment *spooled;

	if (!segment->ranges.len)
		return;
	spooled = xcalloc(1, sizeof(*spooled));
	spooled->short_lived = region->short_lived;
	vec_for_each(range, &segment->ranges)
		add_range(spooled, *range);
	vec_free(&segment->ranges);
	vec_push(&segment->attachments, spooled);
	pthread_mutex_lock(&segments->lock);
	vec_push(&segments->all, spooled);
	pthread_mutex_unlock(&segments->lock);
}

void spooled_segment_free(struct snapshot *snapshot, struct spooled_segment *spooled)
{
	vec_for_each(chunk, &spooled->chunks) {
		snapshot->segments->spooled_bytes -= chunk->end - chunk->from.at;
		spool_unclaim(&snapshot->spool, chunk->extent);
		chunk_clear(chunk);
	}
	vec_free(&spooled->chunks);
	vec_free(&spooled->ranges);
	free(spooled);
}

void segments_free(struct snapshot *snapshot)
{
	struct segments *segments = snapshot->segments;

	if (!segments)
		return;
	vec_for_each(spooled, &segments->all)
		spooled_segment_free(snapshot, *spooled);
	vec_free(&segments->all);
	free(segments->may_move);
	map_free(&segments->classes_with_objects);
	free(segments);
}

/* What has changed since the last listing. */
struct changes {
	struct region_index before;
	bool *has_moved; /* for each region of `before` */
	address_ranges moved, moved_unexpectedly; /* the second has those without may_move */
	bool any_moved; /* perhaps only in regions that neither listing has */
};

/* Returns the new may_move. */
static bool *find_moves(const struct snapshot *snapshot, const struct heap_listing *listing,
			struct changes *changes)
{
	bool *may_move = xcalloc(listing->regions.len + 1, sizeof(*may_move));
	const bool *might_move = snapshot->segments->may_move;

	for (size_t i = 0; i < listing->regions.len; i++)
		may_move[i] = listing->regions.items[i].short_lived ||
			      listing->regions.items[i].humongous;
	changes->has_moved = xcalloc(changes->before.regions.len + 1, sizeof(bool));
	for (size_t i = 0; i < changes->before.regions.len; i++) {
		const struct indexed_region *old = &changes->before.regions.items[i];
		size_t at =
			region_index_find_unmoved(&snapshot->heap.regions, old->start, old->stamp);

		/* Chunks have fixups for a region or not, by what it was when they were copied. */
		if (at != NO_REGION) {
			may_move[at] = might_move[i];
			continue;
		}
		changes->has_moved[i] = changes->any_moved = true;
		vec_push(&changes->moved, (struct address_range){ old->start, old->end });
		if (!might_move[i])
			vec_push(&changes->moved_unexpectedly, *vec_last(&changes->moved));
	}
	return may_move;
}

static int against_range(const void *key, const void *element)
{
	const struct address_range *a = key, *b = element;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static bool has_unloaded_mirror(struct classes *classes, const struct chunk *chunk)
{
	vec_for_each(mirror, &chunk->mirrors)
		if (classes_at(classes, mirror->class->klass.id)->unloaded)
			return true;
	return false;
}

/* Its bytes will be compared, which leaves only the references from outside the heap. */
static void outdate_constants(struct chunk *chunk, const struct changes *changes)
{
	vec_for_each(fixup, &chunk->fixups) {
		fixup->stale |= changes->any_moved && fixup->role == FIXUP_CONSTANTS;
		chunk->has_stale_fixups |= fixup->stale;
	}
}

static void outdate(struct chunk *chunk, const struct changes *changes)
{
	const address_ranges *moved =
		chunk->points_to_movable ? &changes->moved : &changes->moved_unexpectedly;
	bool due = chunk->points_beyond_listing && changes->any_moved;

	for (size_t i = 0; moved->len && !due && i < chunk->targets.len; i++)
		due = bsearch(&chunk->targets.items[i], moved->items, moved->len,
			      sizeof(*moved->items), against_range);
	if (due) {
		chunk_clear(chunk);
		return;
	}
	for (size_t i = 0; changes->any_moved && i < chunk->fixups.len; i++) {
		struct fixup *fixup = &chunk->fixups.items[i];
		size_t at = region_index_find(&changes->before, fixup->target);

		fixup->stale |= at == NO_REGION ? fixup->target != 0 : changes->has_moved[at];
		chunk->has_stale_fixups |= fixup->stale;
	}
}

/* Takes what is `spooled_already`, which is in order, out of a segment that has no chunks yet. */
static void clip(struct spooled_segment *spooled, const address_ranges *spooled_already)
{
	const struct address_range *other = spooled_already->items,
				   *end = other + spooled_already->len;
	autovec address_ranges ranges = { 0 };

	list_ranges(spooled, &ranges);
	spooled->ranges.len = spooled->end = 0;
	vec_for_each(range, &ranges) {
		while (other < end && other->end <= range->start)
			other++;
		for (__auto_type at = other; at < end && at->start < range->end; at++) {
			if (at->start > range->start)
				add_range(spooled,
					  (struct address_range){ range->start, at->start });
			range->start = at->end;
			spooled->segment->this_round_only = true;
		}
		if (range->start < range->end)
			add_range(spooled, *range);
	}
}

/*
 * The census walks some segments anew in each round, such as those with an open TLAB. If the cut is
 * kept, their first copies stay, since those are nearest to it.
 */
static void drop_what_the_census_dropped(struct snapshot *snapshot, heap_counts *all,
					 bool keeps_cut)
{
	spooled_list *list = &snapshot->segments->all;
	autovec address_ranges staying = { 0 };
	size_t kept = 0;

	vec_for_each(spooled, list)
		(*spooled)->segment = NULL;
	vec_for_each(counts, all) {
		region_counts_settle(counts, counts->top);
		vec_for_each(segment, &counts->segments)
			vec_for_each(attachment, &segment->attachments)
				((struct spooled_segment *)*attachment)->segment = segment;
	}
	vec_for_each(spooled, list) {
		bool stays = keeps_cut && !(*spooled)->segment && (*spooled)->chunks.len &&
			     !(*spooled)->broken;

		if (stays)
			list_ranges(*spooled, &staying);
		if (stays || (*spooled)->segment)
			list->items[kept++] = *spooled;
		else
			spooled_segment_free(snapshot, *spooled);
	}
	list->len = kept;
	vec_sort(&staying, range_by_start);
	vec_for_each(spooled, list)
		if (staying.len && !(*spooled)->chunks.len)
			clip(*spooled, &staying);
}

bool segments_sync(struct snapshot *snapshot, const struct heap_listing *listing, uint64_t move_seq,
		   heap_counts *all, bool keeps_cut)
{
	struct segments *segments = snapshot->segments;
	struct heap *heap = &snapshot->heap;
	struct changes changes = { heap->regions, .any_moved = move_seq != heap->move_seq };
	bool *may_move;

	heap->regions = (struct region_index){ 0 };
	heap_set_listing(heap, listing, move_seq);
	may_move = find_moves(snapshot, listing, &changes);
	free(segments->may_move);
	segments->may_move = may_move;
	drop_what_the_census_dropped(snapshot, all, keeps_cut && !changes.any_moved);
	vec_for_each(spooled, &segments->all) {
		size_t region = region_index_find(&heap->regions, (*spooled)->end - 1);

		/* A region can grow old where it lies. A segment that was clipped may be empty. */
		if (region != NO_REGION)
			(*spooled)->short_lived = listing->regions.items[region].short_lived;
		vec_for_each(chunk, &(*spooled)->chunks) {
			if (has_unloaded_mirror(heap->gc->classes, chunk))
				chunk_clear(chunk);
			else if (segments->unmoved.marking)
				outdate_constants(chunk, &changes);
			else
				outdate(chunk, &changes);
		}
	}
	segments->lasting_moved = changes.moved_unexpectedly.len;
	if (changes.any_moved)
		roots_clear(&snapshot->roots);
	region_index_free(&changes.before);
	free(changes.has_moved);
	vec_free(&changes.moved);
	vec_free(&changes.moved_unexpectedly);
	return changes.any_moved;
}
