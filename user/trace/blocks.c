/* The trace's marks and totals, block by block, and what becomes of them when regions move. */
#include "heap/scan_listing.h"
#include "trace/tracer.h"

/* 4 TB of addresses. */
#define MAX_BLOCKS (1ULL << 26)
/* The directory grows in steps of 4 GB, which keeps its bitmaps' words whole. */
#define DIRECTORY_STEP (1ULL << 16)

static const struct region *region_of(const struct tracer *t, vaddr_t address)
{
	size_t at = region_index_find(&t->heap.regions, address);

	return at == NO_REGION ? NULL : &t->listing.regions.items[at];
}

const struct region *tracer_region(struct tracer *t, vaddr_t address)
{
	return t->region = region_of(t, address);
}

struct block *blocks_add(struct tracer *t, vaddr_t address)
{
	struct block *block = block_numbered(t, address >> BLOCK_SHIFT);
	const struct region *region = block ? NULL : region_of(t, address);

	if (!region)
		return block;
	block = xcalloc(1, sizeof(*block));
	block->young = region->short_lived || region->generation + 1U < t->listing.generation_count;
	block->watched = block->young ? 1 : 2 * region->humongous;
	block->generation = region->generation;
	block->number = address >> BLOCK_SHIFT;
	block->born = block->slots_since = t->epoch;
	if (block->young)
		vec_push(&t->young_blocks, block->number);
	return t->blocks[block->number - t->first_block] = block;
}

void blocks_set_pending(struct tracer *t, const struct block *block, bool pending)
{
	struct frontier *frontier = &t->frontiers[block->young];
	size_t index = block->number - t->first_block;

	if ((frontier->pending[index / 64] >> index % 64 & 1) == pending)
		return;
	frontier->pending[index / 64] ^= 1ULL << index % 64;
	frontier->pending_count += pending ? 1 : -1;
}

/* Round and round in address order, so that a block's queue has time to fill. */
struct block *blocks_next_pending(struct tracer *t, struct frontier *frontier)
{
	size_t word = frontier->sweep_at % t->block_count / 64;
	uint64_t bits = frontier->pending[word] & UINT64_MAX << frontier->sweep_at % 64;

	if (!frontier->pending_count)
		return NULL;
	while (!bits) {
		word = word + 1 < t->block_count / 64 ? word + 1 : 0;
		bits = frontier->pending[word];
	}
	frontier->sweep_at = 64 * word + __builtin_ctzll(bits);
	return t->blocks[frontier->sweep_at++];
}

static int by_site(const void *left, const void *right)
{
	const struct booking *a = left, *b = right;

	return COMPARE(a->site, b->site) ?: COMPARE(a->place, b->place);
}

static void merge_bookings(struct block *block)
{
	struct booking *last = block->bookings.items;

	vec_sort(&block->bookings, by_site);
	for (size_t i = 1; i < block->bookings.len; i++) {
		const struct booking *next = &block->bookings.items[i];

		if (by_site(last, next)) {
			*++last = *next;
		} else {
			last->instances += next->instances;
			last->bytes += next->bytes;
		}
	}
	block->merged = block->bookings.len = last + 1 - block->bookings.items;
}

void blocks_book(struct tracer *t, struct block *block, struct booking booking)
{
	paths_book(&t->paths, booking.site, block->generation,
		   (struct amount){ booking.instances, booking.bytes });
	if (block->bookings.len >= 2 * block->merged + 8)
		merge_bookings(block);
	vec_push(&block->bookings, booking);
}

static void drop(struct tracer *t, struct block *block)
{
	vec_for_each(booking, &block->bookings)
		paths_book(&t->paths, booking->site, block->generation,
			   (struct amount){ -booking->instances, -booking->bytes });
	blocks_set_pending(t, block, false);
	t->queue_room -= block->queue_cap;
	t->blocks[block->number - t->first_block] = NULL;
	free(block->queue);
	vec_free(&block->bookings);
	buffers_drop(t, block);
	free(block);
}

static void drop_work_in_dropped_blocks(const struct tracer *t, struct frontier *frontier)
{
	size_t thin = 0, arrays = 0;

	vec_for_each(target, &frontier->thin)
		if (block_numbered(t, target->address >> BLOCK_SHIFT))
			frontier->thin.items[thin++] = *target;
	vec_for_each(array, &frontier->arrays)
		if (block_numbered(t, array->array >> BLOCK_SHIFT))
			frontier->arrays.items[arrays++] = *array;
	frontier->thin.len = thin;
	frontier->arrays.len = arrays;
}

void blocks_drop_young(struct tracer *t)
{
	vec_for_each(number, &t->young_blocks)
		drop(t, block_numbered(t, *number));
	t->young_blocks.len = t->strays.len = 0;
	for (size_t i = 0; i < ARRAY_SIZE(t->frontiers); i++)
		drop_work_in_dropped_blocks(t, &t->frontiers[i]);
	t->epoch++;
}

/* Its objects stay counted when the block is dropped. */
static void commit(struct block *block)
{
	block->bookings.len = block->buffers.len = block->merged = 0;
}

void blocks_commit_young(struct tracer *t)
{
	vec_for_each(number, &t->young_blocks)
		commit(block_numbered(t, *number));
}

static void *widened(void *old, size_t old_bytes, size_t offset, size_t bytes)
{
	char *wider = xcalloc(bytes, 1);

	if (old)
		memcpy(wider + offset, old, old_bytes);
	free(old);
	return wider;
}

static int cover(struct tracer *t, const struct heap_listing *listing)
{
	size_t first = listing->regions.len ?
			       listing->regions.items[0].start >> BLOCK_SHIFT & -DIRECTORY_STEP :
			       t->first_block;
	size_t end = listing->regions.len ?
			     align_up(howmany(vec_last(&listing->regions)->end, BLOCK_BYTES),
				      DIRECTORY_STEP) :
			     first + DIRECTORY_STEP;
	size_t shift = 0;

	if (t->blocks) {
		first = MIN(first, t->first_block);
		end = MAX(end, t->first_block + t->block_count);
		shift = t->first_block - first;
	}
	if (end - first > MAX_BLOCKS || end > UINT32_MAX)
		return -E2BIG;
	if (end - first == t->block_count)
		return 0;
	t->blocks = widened(t->blocks, t->block_count * sizeof(*t->blocks),
			    shift * sizeof(*t->blocks), (end - first) * sizeof(*t->blocks));
	for (size_t i = 0; i < ARRAY_SIZE(t->frontiers); i++)
		t->frontiers[i].pending = widened(t->frontiers[i].pending, t->block_count / 8,
						  shift / 8, (end - first) / 8);
	t->first_block = first;
	t->block_count = end - first;
	return 0;
}

/* The objects of dropped old blocks are found again by rescanning the blocks that pointed there. */
static void ask_for_rescans(struct tracer *t, const uint64_t dropped[2])
{
	for (size_t i = 0; i < t->block_count; i++) {
		struct block *block = t->blocks[i];

		if (!block ||
		    !((block->points_to[0] & dropped[0]) | (block->points_to[1] & dropped[1])))
			continue;
		block->needs_rescan = true;
		block->slots_since = t->epoch;
		blocks_set_pending(t, block, true);
	}
	t->repairs++;
}

static int drop_moved(struct tracer *t, const struct heap_listing *before, bool strays_moved)
{
	const struct frontier *old = &t->frontiers[0];
	/* With nothing old left to do, what has moved need not be found again. */
	bool keep = t->committing && !old->pending_count && !old->thin.len && !old->arrays.len;
	bool any = strays_moved;
	enum slot_flags unsettled = 0;
	uint64_t dropped[2] = { 0 };

	vec_for_each(region, &before->regions) {
		if (region_index_find_unmoved(&t->heap.regions, region->start, region->stamp) !=
		    NO_REGION)
			continue;
		for (vaddr_t at = region->start; at < region->end; at += BLOCK_BYTES) {
			struct block *block = block_numbered(t, at >> BLOCK_SHIFT);

			any |= block != NULL;
			if (!block || block->young)
				continue;
			if (keep && !block->watched) {
				commit(block);
				drop(t, block);
				continue;
			}
			if (!unsettled)
				paths_keep_if_best(&t->paths);
			unsettled |= block->watched ? SLOT_HUMONGOUS : SLOT_SETTLED;
			if (!block->watched)
				block_note_target(dropped, at);
			drop(t, block);
		}
	}
	if (!any)
		return 0;
	blocks_drop_young(t);
	if (unsettled & SLOT_SETTLED)
		ask_for_rescans(t, dropped);
	slots_rewind(t, unsettled);
	return 1;
}

/*
 * Strays that have not moved are in regions that the new listing has, if they are objects at all.
 */
static void place_strays(struct tracer *t)
{
	autovec targets strays = t->strays;

	t->strays = (targets){ 0 };
	vec_for_each(stray, &strays)
		tracer_push(t, stray->address, stray->node);
	t->unreadable += t->strays.len;
	t->strays.len = 0;
}

int blocks_sync(struct tracer *t, struct error *err)
{
	struct heap_listing before = t->listing;
	struct heap_listing listing = { 0 };
	uint64_t move_seq = 0;
	bool strays_moved;
	int ret;

	ret = scan_list_heap_with_seq(t->scan, &listing, &move_seq, err);
	ret = ret ?: cover(t, &listing);
	if (ret < 0) {
		vec_free(&listing.regions);
		return ret;
	}
	strays_moved = move_seq != t->heap.move_seq && t->strays.len;
	t->listing = listing;
	heap_set_listing(&t->heap, &listing, move_seq);
	object_starts_renew(&t->starts, &listing);
	t->region = NULL;
	t->window.end = t->slot_window.end = 0;
	ret = drop_moved(t, &before, strays_moved);
	place_strays(t);
	vec_free(&before.regions);
	return ret;
}

void blocks_free(struct tracer *t)
{
	for (size_t i = 0; i < t->block_count; i++)
		if (t->blocks[i])
			drop(t, t->blocks[i]);
	free(t->blocks);
	vec_free(&t->young_blocks);
	vec_free(&t->strays);
	for (size_t i = 0; i < ARRAY_SIZE(t->frontiers); i++) {
		vec_free(&t->frontiers[i].thin);
		vec_free(&t->frontiers[i].arrays);
		free(t->frontiers[i].pending);
	}
}
