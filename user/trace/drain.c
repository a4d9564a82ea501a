/*
 * Counts marked objects. The first few of each node are taken level by level, ahead of all else, so
 * that the shortest path claims a structure. The bulk waits in the queues of its blocks, and each
 * block is drained from one copy.
 */
#include "trace/visit.h"

#define SMALLEST_WINDOW 256
#define WORTH_WHOLE_BLOCK 12
/* Large arrays wait while the queues hold one entry for this many bytes of heap. */
#define HEAP_BYTES_PER_ENTRY 200
/* A build without the fast path is there to test it against. */
#ifndef USE_ROUTINE
#define USE_ROUTINE true
#endif

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct target *)a)->address, ((const struct target *)b)->address);
}

static int visit_level(struct tracer *t, struct frontier *frontier)
{
	autovec targets level = frontier->thin;
	int ret = 0;

	frontier->thin = (targets){ 0 };
	vec_sort(&level, by_address);
	t->window.end = 0;
	vec_for_each(target, &level) {
		struct object object = { block_numbered(t, target->address >> BLOCK_SHIFT),
					 target->address };
		const struct target *ahead = MIN(target + 3, vec_last(&level));
		uint64_t span = ahead > target && ahead->address - target->address < MEM_PAGE ?
					MEM_PAGE :
					OBJECT_HEAD_BYTES;

		ret = ret < 0 ? ret : object_visit(t, &object, target->node, &span);
		if (ret > 0)
			blocks_book(t, object.block,
				    (struct booking){ object.site, place_of(object.address), 1,
						      (int64_t)object.bytes });
		if (ret < 0)
			vec_push(&frontier->thin, *target);
	}
	return MIN(ret, 0);
}

/* What visit_routinely() keeps at hand, out of the reach of its own stores. */
struct routine {
	struct block *block;
	vaddr_t start; /* of the block */
	uint32_t *tail; /* of its queue */
	vaddr_t oop_base, oop_scale;
};

/* False if a field needs more than this. Following the others again does no harm. */
hot bool scan_routinely(struct tracer *t, struct routine *r, const struct site *site,
			const uint8_t *copy, uint64_t offset, bool narrow)
{
	for (const struct edge *edge = site->edges, *end = edge + site->edge_count; edge < end;
	     edge++) {
		vaddr_t target = narrow ? load_u32(copy, edge->offset) : 0;
		uint64_t place, marks;

		if (!narrow && unlikely(load_reference(t, copy + edge->offset, &target, false) < 0))
			return false;
		if (!target)
			continue;
		target = narrow ? r->oop_base + target * r->oop_scale : target;
		if (unlikely(target - r->start == offset ||
			     (!edge->is_bulk && (!edge->node || !is_marked(t, target)))))
			return false;
		place = (target - r->start) / 8;
		if (place >= BLOCK_WORDS) {
			follow_later(t, r->block, r->start + offset + edge->offset, target,
				     edge->node);
			continue;
		}
		marks = r->block->marks[place / 64];
		r->block->marks[place / 64] = marks | 1ULL << place % 64;
		*r->tail = edge->node << PLACE_BITS | place;
		r->tail += !(marks >> place % 64 & 1);
	}
	return true;
}

/*
 * The trace spends its time here. Visits objects that are of their node's routine class, and
 * returns the index of the first in the queue that is not. Unless `careful`, the window is one copy
 * of the whole block.
 */
hot uint32_t visit_routinely(struct tracer *t, struct block *block, uint32_t first, bool narrow,
			     bool careful)
{
	const struct object_layout layout = t->layout;
	const struct window *window = &t->window;
	const struct node *nodes = t->paths.nodes.items;
	struct site *sites = t->paths.sites.items;
	struct routine r = { block, (vaddr_t)block->number << BLOCK_SHIFT,
			     block->queue + block->queued, layout.oops.base,
			     1ULL << layout.oops.shift };
	const uint64_t skipped = careful ? window->start - r.start : 0;
	const uint8_t *bytes = window->bytes;
	const uint32_t *entry = block->queue + first;

	for (; entry < r.tail; entry++) {
		uint64_t offset = 8ULL * (*entry % BLOCK_WORDS), at = offset - skipped, size;
		uint32_t index = nodes[*entry >> PLACE_BITS].routine_site;
		struct site *site;

		if (unlikely(!index))
			break;
		site = &sites[index - 1];
		if (careful && (!window_holds(window, r.start + offset, site->klass->base_bytes) ||
				(window->copied_twice && memcmp(bytes + at, window->again + at,
								site->klass->base_bytes) != 0)))
			break;
		size = cached_size(&site->class, &layout, bytes + at);
		if (unlikely(object_key(&layout, bytes + at) != site->class.key ||
			     (bytes[at] & 3) == 3 || size > BLOCK_BYTES ||
			     !scan_routinely(t, &r, site, bytes + at, offset, narrow)))
			break;
		site->pending.instances++;
		site->pending.bytes += (int64_t)size;
	}
	block->queued = r.tail - block->queue;
	t->visited += entry - block->queue - first;
	return entry - block->queue;
}

cold uint32_t visit_what_is_routine(struct tracer *t, struct block *block, uint32_t first)
{
	bool whole = !t->window.copied_twice &&
		     t->window.start == (vaddr_t)block->number << BLOCK_SHIFT &&
		     t->window.end - t->window.start >= BLOCK_BYTES + OBJECT_HEAD_BYTES;

	/* No more can be marked than the block has words. */
	if (block->queue_cap - block->queued <= BLOCK_WORDS)
		queue_reserve(t, block, 2 * BLOCK_WORDS);
	if (!whole)
		first = visit_routinely(t, block, first, t->layout.compressed_oops, true);
	else if (t->layout.compressed_oops)
		first = visit_routinely(t, block, first, true, false);
	else
		first = visit_routinely(t, block, first, false, false);
	empty_outbox(t, block);
	return first;
}

static void add_pending(struct tracer *t, const struct object *object)
{
	struct site *site = &t->paths.sites.items[object->site];

	if (!site->pending.instances++)
		vec_push(&t->touched_sites, object->site);
	site->pending.bytes += (int64_t)object->bytes;
	if (site->kind <= KLASS_PRIMITIVE_ARRAY && !site->is_special &&
	    site->klass->base_bytes <= OBJECT_HEAD_BYTES)
		t->paths.nodes.items[site->node].routine_site = object->site + 1;
}

static int visit_queue(struct tracer *t, struct block *block, uint32_t *done)
{
	uint64_t span = block->queued >= WORTH_WHOLE_BLOCK ? BLOCK_BYTES : SMALLEST_WINDOW;
	vaddr_t start = (vaddr_t)block->number << BLOCK_SHIFT;

	t->window.end = 0;
	for (*done = 0; *done < block->queued;) {
		struct object object = { block,
					 start + 8ULL * (block->queue[*done] % BLOCK_WORDS) };
		int ret = object_visit(t, &object, block->queue[*done] >> PLACE_BITS, &span);

		TRY(ret);
		++*done;
		if (ret)
			add_pending(t, &object);
		if (USE_ROUTINE && ret && span == BLOCK_BYTES)
			*done = visit_what_is_routine(t, block, *done);
	}
	return 0;
}

static int drain(struct tracer *t, struct block *block)
{
	uint32_t done;
	int ret = visit_queue(t, block, &done);

	vec_for_each(site, &t->touched_sites) {
		struct amount *pending = &t->paths.sites.items[*site].pending;

		blocks_book(t, block,
			    (struct booking){ *site, MANY, (int16_t)pending->instances,
					      pending->bytes });
		*pending = (struct amount){ 0 };
		t->paths.nodes.items[t->paths.sites.items[*site].node].routine_site = 0;
	}
	t->touched_sites.len = 0;
	block->queued -= done;
	if (block->queued) {
		memmove(block->queue, block->queue + done, block->queued * sizeof(*block->queue));
		return ret;
	}
	free(block->queue);
	block->queue = NULL;
	t->queue_room -= block->queue_cap;
	block->queue_cap = 0;
	blocks_set_pending(t, block, block->needs_rescan);
	return ret;
}

int visit_some(struct tracer *t, struct frontier *frontier)
{
	struct block *block;

	if (frontier->thin.len)
		return visit_level(t, frontier) ?: 1;
	if (frontier->arrays.len &&
	    (!frontier->pending_count || t->queue_room < t->listing.used / HEAP_BYTES_PER_ENTRY))
		return long_array_scan(t, frontier) ?: 1;
	block = blocks_next_pending(t, frontier);
	if (!block)
		return 0;
	return (block->queued ? drain(t, block) : block_rescan(t, block)) ?: 1;
}
