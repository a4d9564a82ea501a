/*
 * A block gets the part of each object that lies in it, so a large array weighs no more than the
 * block. That takes knowing which object covers the block's first byte: from the collector's
 * bitmap, else from its offset table, else from a chain of headers found just before the block.
 */
#include "scan/grid.h"

#include "base/time.h"

#define LEAST_BLOCK_BYTES (2 * KIB)
#define WANTED_BLOCKS 4096
#define FEWEST_BLOCKS 256
/* How far before a block the search for a header begins: at first, and at most. */
#define LEAD_BYTES 512
#define LONGEST_LEAD_BYTES (8 * MIB)
/* Reading this much costs less than asking where to start. */
#define NEAR_BYTES (2 * KIB)
#define PROOF_HEADERS 6

struct grid grid_draw(double percent, uint64_t used_bytes)
{
	/* A share such as 0.1 is not exact in binary. */
	uint64_t slots = (uint64_t)MIN(100 / percent + 1e-6, 1e12), block = LEAST_BLOCK_BYTES;

	slots = MAX(MIN(slots, used_bytes / (FEWEST_BLOCKS * block)), 1);
	while (2 * block * WANTED_BLOCKS <= used_bytes / slots)
		block *= 2;
	return (struct grid){ block, slots, hash_mix(time_now_ns(), getpid()) };
}

struct address_range grid_next_block(const struct grid *grid, struct address_range stretch)
{
	for (uint64_t cell = stretch.start / grid_cell_bytes(grid);; cell++) {
		uint64_t slot = hash_mix(hash_mix(grid->seed, cell), cell) % grid->slots;
		vaddr_t start = (cell * grid->slots + slot) * grid->block_bytes;

		if (start + grid->block_bytes > stretch.start)
			return (struct address_range){ MIN(MAX(start, stretch.start), stretch.end),
						       MIN(start + grid->block_bytes,
							   stretch.end) };
	}
}

/* An object; or a TLAB's hole or a vacant block, which have no bytes. */
struct item {
	vaddr_t start, end;
	struct sized object;
	bool unlocked;
};

struct cursor {
	struct grid_walk *task;
	struct walk *walk;
	struct address_range block;
	size_t hole; /* the first that ends after the place last looked at */
	struct item last; /* of the block before */
	size_t first_hit; /* of this block */
	VEC(uint32_t) hit_of; /* by class id; stale unless it points at this block's hit of it */
	struct tally whole; /* an object too large to be missed */
};

/* Copies up to the block's end if that is near, and else little more than one header. */
static int head_at(struct cursor *cursor, vaddr_t at, const uint8_t **head)
{
	struct walk *walk = cursor->walk;

	if (unlikely(at < walk->copy_start || at >= walk->copy_end)) {
		uint64_t bytes = LEAD_BYTES;
		vaddr_t end;

		if (*cursor->task->stop)
			return -ECANCELED;
		if (at < cursor->block.end && at + NEAR_BYTES >= cursor->block.start)
			bytes = cursor->block.end - at;
		else if (at >= walk->copy_end && at < walk->copy_end + LEAD_BYTES &&
			 at < cursor->block.end)
			bytes = MIN(4 * (walk->copy_end - walk->copy_start),
				    cursor->block.end - at);
		end = MIN(at + MIN(bytes + OBJECT_HEAD_BYTES, COPY_BYTES), walk->top);
		walk->copy_start = walk->copy_end = at;
		TRY(mem_read(cursor->task->walker->mem, at, walk->copy, end - at));
		cursor->task->walker->bytes_read += end - at;
		walk->copy_end = end == walk->top ? end : end - OBJECT_HEAD_BYTES;
	}
	*head = walk->copy + (at - walk->copy_start);
	return 0;
}

/* The first hole that ends after `at`, or NULL. */
static const struct tlab_hole *hole_from(struct cursor *cursor, vaddr_t at)
{
	const tlab_holes *holes = cursor->task->holes;

	/* The bitmap knows better than any TLAB. */
	if (!holes || at < cursor->task->map->marked_end)
		return NULL;
	while (cursor->hole && holes->items[cursor->hole - 1].end > at)
		cursor->hole--;
	while (cursor->hole < holes->len && holes->items[cursor->hole].end <= at)
		cursor->hole++;
	return cursor->hole < holes->len ? &holes->items[cursor->hole] : NULL;
}

static int item_at(struct cursor *cursor, vaddr_t at, struct item *item)
{
	const struct tlab_hole *hole = hole_from(cursor, at);
	const struct region *region = cursor->walk->region;
	struct grid_walk *task = cursor->task;
	vaddr_t top = cursor->walk->top;
	uint64_t vacant_bytes = 0;
	const uint8_t *head;

	if (hole && hole->start <= at) {
		*item = (struct item){ at, MIN(hole->end, top) };
		return 0;
	}
	TRY(head_at(cursor, at, &head));
	if (region->min_block)
		TRY(task->gc->backend->vacancy(task->gc, region, at, head, &vacant_bytes));
	*item = (struct item){ at, at + vacant_bytes };
	if (vacant_bytes)
		return 0;
	item->object = walker_size_of(task->walker, head);
	item->end = at + MAX(item->object.bytes, region->min_block);
	item->unlocked = object_looks_unlocked(&task->walker->layout, head);
	return item->object.bytes &&
			       item->object.bytes <= (hole ? MIN(hole->start, top) : top) - at ?
		       0 :
		       -EBADMSG;
}

/* Returns 1 if a few headers follow one another from `at`, or up to a hole or the top. */
static int starts_chain(struct cursor *cursor, vaddr_t at)
{
	for (int i = 0; i < PROOF_HEADERS && at < cursor->walk->top; i++) {
		struct item item;
		int ret = item_at(cursor, at, &item);

		if (ret < 0)
			return ret == -EBADMSG ? 0 : ret;
		if (!item.unlocked)
			return i && !item.object.bytes;
		at = item.end;
	}
	return 1;
}

/* Returns 1 if it has moved *start to the first chain from `from` on and before `to`. */
static int find_chain(struct cursor *cursor, vaddr_t from, vaddr_t to, vaddr_t *start)
{
	const struct object_layout *layout = &cursor->task->walker->layout;

	for (vaddr_t at = align_up(from, layout->alignment); at < to; at += layout->alignment) {
		const uint8_t *head;
		int ret;

		TRY(head_at(cursor, at, &head));
		ret = object_looks_unlocked(layout, head) ? starts_chain(cursor, at) : 0;
		if (ret > 0)
			*start = at;
		if (ret)
			return ret;
	}
	return 0;
}

/*
 * Like offset_table_find(). Where there is no header a large array lies, so it looks back in
 * growing steps, and then halves the distance between a header and the array.
 */
static int guess_start(struct cursor *cursor, vaddr_t at, uint64_t lead, vaddr_t *start)
{
	vaddr_t barren = at - (lead - LEAD_BYTES), sure = *start;
	int found = 0;

	for (uint64_t back = lead; !found && back < at - sure; back *= 4) {
		vaddr_t from = at - back;

		found = find_chain(cursor, from,
				   back <= 4 * NEAR_BYTES ? barren : from + LEAD_BYTES, start);
		TRY(found);
		barren = found ? barren : from;
	}
	while (barren > *start + 4 * NEAR_BYTES) {
		vaddr_t middle = *start + (barren - *start) / 2;

		found = find_chain(cursor, middle, middle + LEAD_BYTES, start);
		TRY(found);
		barren = found ? barren : middle;
	}
	return 0;
}

/* With a lead of 0 it trusts nothing but the region's layout, however far that leaves to walk. */
static int find_start(struct cursor *cursor, vaddr_t at, uint64_t lead, vaddr_t *start)
{
	const struct tlab_hole *hole = hole_from(cursor, at);
	struct grid_walk *task = cursor->task;

	*start = task->map->marked_end;
	if (hole && hole->start <= at)
		*start = at;
	else if (cursor->hole)
		*start = MAX(*start, task->holes->items[cursor->hole - 1].end);
	if (!lead)
		return 0;
	*start = MAX(*start, cursor->last.end > at ? cursor->last.start : cursor->last.end);
	if (cursor->last.end > at || at - *start <= NEAR_BYTES)
		return 0;
	if (cursor->walk->region->overgrown)
		return offset_table_find(&task->gc->offsets, task->walker->mem, at, start);
	return guess_start(cursor, at, lead, start);
}

static bool is_guessed(const struct cursor *cursor)
{
	return !cursor->walk->region->overgrown &&
	       cursor->block.end > cursor->task->map->marked_end;
}

static struct hit *hit_of(struct cursor *cursor, uint32_t class)
{
	__auto_type hits = &cursor->walk->part.hits;
	const struct region *region = cursor->walk->region;
	bool is_new = region->allocating || region->short_lived;
	uint32_t *index;

	while (cursor->hit_of.len <= class)
		vec_push(&cursor->hit_of, 0);
	index = &cursor->hit_of.items[class];
	if (*index < cursor->first_hit || *index >= hits->len ||
	    hits->items[*index].class != class) {
		*index = hits->len;
		vec_push(hits,
			 (struct hit){ cursor->block.start, class, is_new && is_guessed(cursor) });
	}
	return &hits->items[*index];
}

static void credit(struct cursor *cursor, const struct item *item)
{
	uint64_t cell_bytes = grid_cell_bytes(cursor->task->grid), bytes = item->object.bytes;
	vaddr_t from = MAX(item->start, cursor->block.start);
	vaddr_t to = MIN(item->start + bytes, cursor->block.end);
	struct hit *hit;

	cursor->task->met_vacancy |= !bytes && item->end > from && cursor->walk->region->min_block;
	if (from >= to)
		return;
	hit = hit_of(cursor, item->object.id);
	hit->begun_bytes += from == item->start ? bytes : 0;
	/* It holds a whole cell, whose block cannot miss it. The first such cell counts it. */
	if (bytes >= 2 * cell_bytes) {
		if (cursor->block.start / cell_bytes == howmany(item->start, cell_bytes))
			cursor->whole = (struct tally){ item->object.id, 1, bytes };
		return;
	}
	hit->bytes += to - from;
	hit->instances += to - from == bytes ? 1 : (double)(to - from) / (double)bytes;
}

static int take_marked(struct cursor *cursor)
{
	const struct object_map *map = cursor->task->map;
	vaddr_t bottom = cursor->walk->region->start, end = MIN(cursor->block.end, map->marked_end);
	uint64_t bit = (cursor->block.start - bottom) >> map->shift, i = bit / 64;
	uint64_t before = map->bits.items[i] & UINT64_MAX >> (63 - bit % 64), mask = UINT64_MAX;
	struct item item = { 0 };

	/* The last object to start before the block may reach into it. */
	while (!before && i)
		before = map->bits.items[--i];
	if (before)
		mask <<= 63 - __builtin_clzll(before);
	for (; i < map->bits.len && bottom + (64 * i << map->shift) < end; i++, mask = UINT64_MAX) {
		for (uint64_t word = map->bits.items[i] & mask; word; word &= word - 1) {
			vaddr_t at = bottom + ((64 * i + __builtin_ctzll(word)) << map->shift);

			if (at >= end)
				break;
			if (at < item.end)
				return -EBADMSG;
			TRY(item_at(cursor, at, &item));
			credit(cursor, &item);
		}
	}
	return 0;
}

static int take_block(struct cursor *cursor, uint64_t lead)
{
	vaddr_t marked_end = cursor->task->map->marked_end;
	struct item item = { 0 };

	cursor->walk->part.hits.len = cursor->first_hit;
	cursor->whole.instances = 0;
	if (cursor->block.start < marked_end)
		TRY(take_marked(cursor));
	if (cursor->block.end <= marked_end)
		return 0;
	TRY(find_start(cursor, MAX(cursor->block.start, marked_end), lead, &item.end));
	while (item.end < cursor->block.end) {
		TRY(item_at(cursor, item.end, &item));
		credit(cursor, &item);
	}
	cursor->last = item;
	return 0;
}

static int take_or_skip_block(struct cursor *cursor)
{
	struct part *part = &cursor->walk->part;
	int ret;

	cursor->first_hit = part->hits.len;
	ret = take_block(cursor, LEAD_BYTES);
	/* A chain that breaks was stale, and so may be the one that led through the last block. */
	for (uint64_t lead = 4 * NEAR_BYTES;
	     ret == -EBADMSG && is_guessed(cursor) && lead <= LONGEST_LEAD_BYTES; lead *= 2) {
		cursor->last = (struct item){ 0 };
		ret = take_block(cursor, lead);
	}
	if ((ret == -EBADMSG || ret == -EFAULT) && cursor->task->last_try) {
		ret = take_block(cursor, 0);
		if (ret == -EBADMSG) {
			part->hits.len = cursor->first_hit;
			part->skipped_bytes += (cursor->block.end - cursor->block.start) *
					       cursor->task->grid->slots;
			part->fleeting = true;
			cursor->last = (struct item){ 0 };
			return 0;
		}
	}
	if (!ret && cursor->whole.instances)
		walker_count(cursor->task->walker, cursor->walk,
			     (struct sized){ cursor->whole.class, cursor->whole.bytes });
	return ret;
}

int grid_walk(struct grid_walk *task)
{
	struct walk *walk = task->walk;
	struct cursor cursor = { task, walk, .block.end = walk->at };
	int ret = 0;

	walk->part.fleeting |= walk->hole < walk->holes_end && walk->hole->start < walk->to;
	while (!ret && cursor.block.end < walk->to) {
		cursor.block = grid_next_block(
			task->grid, (struct address_range){ cursor.block.end, walk->to });
		if (cursor.block.start < cursor.block.end)
			ret = take_or_skip_block(&cursor);
	}
	vec_free(&cursor.hit_of);
	if (ret < 0)
		part_free(&walk->part);
	else
		walk->run_start = walk->at = MAX(walk->at, walk->to);
	return ret;
}
