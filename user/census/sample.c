/*
 * A block gets the part of each object that lies in it, so a large array weighs no more than the
 * block. That takes knowing which object covers the block's first byte: from the collector's
 * bitmap, else from its offset table, else from a chain of headers found just before the block.
 */
#include "census/sample.h"

#include "base/random.h"
#include "census/walk_steps.h"

#define LEAST_BLOCK_BYTES (2 * KIB)
#define WANTED_BLOCKS 4096
#define FEWEST_BLOCKS 256
/* How far before a block the search for a header begins: at first, and at most. */
#define LEAD_BYTES 512
#define LONGEST_LEAD_BYTES (8 * MIB)
/* Reading this much costs less than asking where to start. */
#define NEAR_BYTES (2 * KIB)
#define PROOF_HEADERS 6
/* A thread that goes on gives up a TLAB with about a 64th of it left. */
#define USUAL_WASTE_SHARE 32
#define NOTABLE_WASTE_SHARE 200 /* of the heap */

struct sample_plan sample_plan_draw(double percent, uint64_t used_bytes)
{
	/* A share such as 0.1 is not exact in binary. */
	uint64_t cell_blocks = (uint64_t)MIN(100 / percent + 1e-6, 1e12), block = LEAST_BLOCK_BYTES;

	cell_blocks = MAX(MIN(cell_blocks, used_bytes / (FEWEST_BLOCKS * block)), 1);
	while (2 * block * WANTED_BLOCKS <= used_bytes / cell_blocks)
		block *= 2;
	return (struct sample_plan){ block, cell_blocks, random_seed() };
}

bool sample_misses_ended_threads(const struct gc *gc, const struct tlab_layout *tlabs,
				 const struct heap_listing *listing)
{
	uint64_t new_bytes = gc_newly_allocated(listing), explained = 0;

	vec_for_each(region, &listing->regions)
		if (!gc_has_eden(listing) && region_is_new(region) && !region->predates_marking)
			new_bytes += region->top - region->start;
	return tlabs_new_bytes(gc->vm, tlabs, &explained) == 0 &&
	       new_bytes > explained + new_bytes / USUAL_WASTE_SHARE +
				   listing->used / NOTABLE_WASTE_SHARE;
}

struct address_range sample_plan_next_block(const struct sample_plan *plan,
					    struct address_range stretch)
{
	for (uint64_t cell = stretch.start / sample_plan_cell_bytes(plan);; cell++) {
		uint64_t drawn = hash_mix(hash_mix(plan->seed, cell), cell) % plan->cell_blocks;
		vaddr_t start = (cell * plan->cell_blocks + drawn) * plan->block_bytes;

		if (start + plan->block_bytes > stretch.start)
			return (struct address_range){ MIN(MAX(start, stretch.start), stretch.end),
						       MIN(start + plan->block_bytes,
							   stretch.end) };
	}
}

/* An object; or a TLAB's hole or a free block, which have no bytes. */
struct item {
	vaddr_t start, end;
	struct sized object;
	bool unlocked;
};

struct sampler {
	struct sample_walk *task;
	struct walk *walk;
	struct address_range block;
	size_t hole; /* the first that ends after the place last looked at */
	struct item last; /* of the block before */
	size_t first_hit; /* of this block */
	VEC(uint32_t) hit_of; /* by class id; stale unless it points at this block's hit of it */
	struct class_count whole; /* an object too large to be missed */
	vaddr_t proved; /* the last marked object that a careful walk has met, or 0 */
};

/* Copies up to the block's end if that is near, and else little more than one header. */
static int head_at(struct sampler *sampler, vaddr_t at, const uint8_t **head)
{
	struct walk *walk = sampler->walk;

	if (unlikely(at < walk->copy_start || at >= walk->copy_end)) {
		uint64_t bytes = LEAD_BYTES;
		vaddr_t end;

		if (*sampler->task->stop)
			return -ECANCELED;
		if (at < sampler->block.end && at + NEAR_BYTES >= sampler->block.start)
			bytes = sampler->block.end - at;
		else if (at >= walk->copy_end && at < walk->copy_end + LEAD_BYTES &&
			 at < sampler->block.end)
			bytes = MIN(4 * (walk->copy_end - walk->copy_start),
				    sampler->block.end - at);
		end = MIN(at + MIN(bytes + OBJECT_HEAD_BYTES, COPY_BYTES), walk->top);
		walk->copy_start = walk->copy_end = at;
		TRY(mem_read(sampler->task->walker->mem, at, walk->copy, end - at));
		sampler->task->walker->bytes_read += end - at;
		walk->copy_end = end == walk->top ? end : end - OBJECT_HEAD_BYTES;
	}
	*head = walk->copy + (at - walk->copy_start);
	return 0;
}

/* The first hole that ends after `at`, or NULL. */
static const struct address_range *hole_from(struct sampler *sampler, vaddr_t at)
{
	const address_ranges *holes = sampler->task->holes;

	/* The bitmap knows better than any TLAB. */
	if (!holes || at < sampler->task->map->marked_end)
		return NULL;
	while (sampler->hole && holes->items[sampler->hole - 1].end > at)
		sampler->hole--;
	while (sampler->hole < holes->len && holes->items[sampler->hole].end <= at)
		sampler->hole++;
	return sampler->hole < holes->len ? &holes->items[sampler->hole] : NULL;
}

static bool looks_like_header(const struct sample_walk *task, const uint8_t *head)
{
	uint64_t mark = load_u64(head, 0);

	/* A full collection may mark an object by setting both lock bits. */
	if (task->plan->is_in_marking && (mark & 3) == 3)
		mark &= ~2ULL;
	return object_looks_unlocked(&task->walker->layout, &mark);
}

static int item_at(struct sampler *sampler, vaddr_t at, struct item *item)
{
	const struct address_range *hole = hole_from(sampler, at);
	const struct region *region = sampler->walk->region;
	struct sample_walk *task = sampler->task;
	vaddr_t top = sampler->walk->top;
	uint64_t free_bytes;
	const uint8_t *head;

	if (hole && hole->start <= at) {
		*item = (struct item){ at, MIN(hole->end, top) };
		return 0;
	}
	TRY(head_at(sampler, at, &head));
	TRY(gc_free_block(task->gc, region, at, head, &free_bytes));
	*item = (struct item){ at, at + free_bytes };
	if (free_bytes)
		return 0;
	item->object = walker_size_of(task->walker, head);
	item->end = at + region_block_bytes(region, item->object.bytes);
	item->unlocked = looks_like_header(task, head);
	return item->object.bytes &&
			       item->object.bytes <= (hole ? MIN(hole->start, top) : top) - at ?
		       0 :
		       -EBADMSG;
}

/* Returns 1 if a few headers follow one another from `at`, or up to a hole or the top. */
static int starts_chain(struct sampler *sampler, vaddr_t at)
{
	for (int i = 0; i < PROOF_HEADERS && at < sampler->walk->top; i++) {
		struct item item;
		int ret = item_at(sampler, at, &item);

		if (ret < 0)
			return ret == -EBADMSG ? 0 : ret;
		if (!item.unlocked)
			return i && !item.object.bytes;
		at = item.end;
	}
	return 1;
}

/* Returns 1 if it has moved *start to the first chain from `from` on and before `to`. */
static int find_chain(struct sampler *sampler, vaddr_t from, vaddr_t to, vaddr_t *start)
{
	const struct object_layout *layout = &sampler->task->walker->layout;

	for (vaddr_t at = align_up(from, layout->alignment); at < to; at += layout->alignment) {
		const uint8_t *head;
		int ret;

		TRY(head_at(sampler, at, &head));
		ret = looks_like_header(sampler->task, head) ? starts_chain(sampler, at) : 0;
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
static int guess_start(struct sampler *sampler, vaddr_t at, uint64_t lead, vaddr_t *start)
{
	vaddr_t barren = at - (lead - LEAD_BYTES), sure = *start;
	int found = 0;

	for (uint64_t back = lead; !found && back < at - sure; back *= 4) {
		vaddr_t from = at - back;

		found = find_chain(sampler, from,
				   back <= 4 * NEAR_BYTES ? barren : from + LEAD_BYTES, start);
		TRY(found);
		barren = found ? barren : from;
	}
	while (barren > *start + 4 * NEAR_BYTES) {
		vaddr_t middle = *start + (barren - *start) / 2;

		found = find_chain(sampler, middle, middle + LEAD_BYTES, start);
		TRY(found);
		barren = found ? barren : middle;
	}
	return 0;
}

/* With a lead of 0 it trusts nothing but the region's layout, however far that leaves to walk. */
static int find_start(struct sampler *sampler, vaddr_t at, uint64_t lead, vaddr_t *start)
{
	const struct address_range *hole = hole_from(sampler, at);
	struct sample_walk *task = sampler->task;

	*start = task->map->marked_end;
	if (hole && hole->start <= at)
		*start = at;
	else if (sampler->hole)
		*start = MAX(*start, task->holes->items[sampler->hole - 1].end);
	if (!lead)
		return 0;
	*start = MAX(*start, sampler->last.end > at ? sampler->last.start : sampler->last.end);
	if (sampler->last.end > at || at - *start <= NEAR_BYTES)
		return 0;
	if (sampler->walk->region->has_hidden_dead)
		return offset_table_find(&task->gc->offsets, task->walker->mem, at, start);
	return guess_start(sampler, at, lead, start);
}

static bool is_guessed(const struct sampler *sampler)
{
	return !sampler->walk->region->has_hidden_dead &&
	       sampler->block.end > sampler->task->map->marked_end;
}

static struct hit *hit_of(struct sampler *sampler, uint32_t class)
{
	__auto_type hits = &sampler->walk->segment.hits;
	const struct region *region = sampler->walk->region;
	bool is_new = region->allocating || region->short_lived;
	uint32_t *index;

	while (sampler->hit_of.len <= class)
		vec_push(&sampler->hit_of, 0);
	index = &sampler->hit_of.items[class];
	if (*index < sampler->first_hit || *index >= hits->len ||
	    hits->items[*index].class != class) {
		*index = hits->len;
		vec_push(hits, (struct hit){ sampler->block.start, class,
					     is_new && is_guessed(sampler) });
	}
	return &hits->items[*index];
}

static void credit(struct sampler *sampler, const struct item *item)
{
	uint64_t cell_bytes = sample_plan_cell_bytes(sampler->task->plan),
		 bytes = item->object.bytes;
	vaddr_t from = MAX(item->start, sampler->block.start);
	vaddr_t to = MIN(item->start + bytes, sampler->block.end);
	struct hit *hit;

	sampler->task->met_free_block |=
		!bytes && item->end > from && region_has_free_blocks(sampler->walk->region);
	if (from >= to)
		return;
	hit = hit_of(sampler, item->object.id);
	hit->begun_bytes += from == item->start ? bytes : 0;
	/* It holds a whole cell, whose block cannot miss it. The first such cell counts it. */
	if (bytes >= 2 * cell_bytes) {
		if (sampler->block.start / cell_bytes == howmany(item->start, cell_bytes))
			sampler->whole = (struct class_count){ item->object.id, 1, bytes };
		return;
	}
	hit->bytes += to - from;
	hit->instances += to - from == bytes ? 1 : (double)(to - from) / (double)bytes;
}

/* With `is_careful` it starts where no stale bit can mislead it, however far back that is. */
static int take_marked(struct sampler *sampler, bool is_careful)
{
	const struct object_map *map = sampler->task->map;
	vaddr_t bottom = sampler->walk->region->start,
		end = MIN(sampler->block.end, map->marked_end);
	vaddr_t from = is_careful ? MAX(sampler->proved, bottom) : sampler->block.start;
	uint64_t bit = (from - bottom) >> map->shift, i = bit / 64;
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
			if (at < item.end && map->has_stale_bits)
				continue;
			if (at < item.end)
				return -EBADMSG;
			TRY(item_at(sampler, at, &item));
			credit(sampler, &item);
			sampler->proved = is_careful ? at : sampler->proved;
		}
	}
	return 0;
}

static int take_block(struct sampler *sampler, uint64_t lead)
{
	vaddr_t marked_end = sampler->task->map->marked_end;
	struct item item = { 0 };

	sampler->walk->segment.hits.len = sampler->first_hit;
	sampler->whole.instances = 0;
	if (sampler->block.start < marked_end)
		TRY(take_marked(sampler, !lead));
	if (sampler->block.end <= marked_end)
		return 0;
	TRY(find_start(sampler, MAX(sampler->block.start, marked_end), lead, &item.end));
	while (item.end < sampler->block.end) {
		TRY(item_at(sampler, item.end, &item));
		credit(sampler, &item);
	}
	sampler->last = item;
	return 0;
}

static int take_or_skip_block(struct sampler *sampler)
{
	struct segment *segment = &sampler->walk->segment;
	int ret;

	sampler->first_hit = segment->hits.len;
	ret = take_block(sampler, LEAD_BYTES);
	/* A chain that breaks was stale, and so may be the one that led through the last block. */
	for (uint64_t lead = 4 * NEAR_BYTES;
	     ret == -EBADMSG && is_guessed(sampler) && lead <= LONGEST_LEAD_BYTES; lead *= 2) {
		sampler->last = (struct item){ 0 };
		ret = take_block(sampler, lead);
	}
	if (ret == -EBADMSG && sampler->task->map->has_stale_bits &&
	    sampler->block.start < sampler->task->map->marked_end)
		ret = take_block(sampler, 0);
	if ((ret == -EBADMSG || ret == -EFAULT) && sampler->task->last_try) {
		ret = take_block(sampler, 0);
		if (ret == -EBADMSG) {
			segment->hits.len = sampler->first_hit;
			segment->skipped_bytes += (sampler->block.end - sampler->block.start) *
						  sampler->task->plan->cell_blocks;
			segment->this_round_only = true;
			sampler->last = (struct item){ 0 };
			return 0;
		}
	}
	if (!ret && sampler->whole.instances)
		walker_count(sampler->task->walker, sampler->walk,
			     (struct sized){ sampler->whole.class, sampler->whole.bytes });
	return ret;
}

int sample_walk(struct sample_walk *task)
{
	struct walk *walk = task->walk;
	struct sampler sampler = { task, walk, .block.end = walk->at };
	int ret = 0;

	walk->segment.this_round_only |=
		walk->hole < walk->holes_end && walk->hole->start < walk->to;
	while (!ret && sampler.block.end < walk->to) {
		sampler.block = sample_plan_next_block(
			task->plan, (struct address_range){ sampler.block.end, walk->to });
		if (sampler.block.start < sampler.block.end)
			ret = take_or_skip_block(&sampler);
	}
	vec_free(&sampler.hit_of);
	if (ret < 0)
		segment_free(&walk->segment);
	else
		walk->run_start = walk->at = MAX(walk->at, walk->to);
	return ret;
}
