#include "trace/follow.h"

void queue_reserve(struct tracer *t, struct block *block, uint32_t more)
{
	if (!block->queued)
		blocks_set_pending(t, block, true);
	t->queue_room += more;
	block->queue_cap += more;
	block->queue = xrealloc(block->queue, block->queue_cap, sizeof(*block->queue));
}

hot bool mark_and_queue(struct tracer *t, struct block *block, vaddr_t address, uint32_t node)
{
	uint32_t place = place_of(address);

	if (block->marks[place / 64] >> place % 64 & 1)
		return false;
	block->marks[place / 64] |= 1ULL << place % 64;
	t->marked++;
	if (unlikely(t->paths.nodes.items[node].entered < THIN_OBJECTS)) {
		t->paths.nodes.items[node].entered++;
		vec_push(&t->frontiers[block->young].thin, (struct target){ address, node });
		return true;
	}
	if (unlikely(block->queued == block->queue_cap))
		queue_reserve(t, block, block->queue_cap / 2 + 14);
	block->queue[block->queued++] = node << PLACE_BITS | place;
	return true;
}

struct block *tracer_push(struct tracer *t, vaddr_t address, uint32_t node)
{
	struct block *block = blocks_add(t, address);

	if (block)
		mark_and_queue(t, block, address, node);
	else
		vec_push(&t->strays, (struct target){ address, node });
	return block;
}

cold bool follow_carefully(struct tracer *t, struct block *holder, vaddr_t address, vaddr_t target,
			   uint32_t node)
{
	struct slot slot = slot_in(t, holder, address, node);
	struct block *block = blocks_add(t, target);
	bool young = !block || block->young, was_marked = is_marked(t, target);
	/* After a collection, stronger roots have yet to claim their young objects again. */
	bool waits = young && !holder->young &&
		     (t->committing || t->paths.nodes.items[node].tier > t->tier);

	if (waits || slot_leads_to(t, &slot, target))
		slots_add(t, slot);
	if (!waits)
		tracer_push(t, target, node);
	return !was_marked;
}

hot bool follow_inline(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target,
		       uint32_t node)
{
	struct block *block = block_numbered(t, target >> BLOCK_SHIFT);

	if (block != holder) {
		if (unlikely(!block || block->watched > holder->young))
			return follow_carefully(t, holder, slot, target, node);
		block_note_target(holder->points_to, target);
	}
	return mark_and_queue(t, block, target, node);
}

bool follow(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target, uint32_t node)
{
	return follow_inline(t, holder, slot, target, node);
}

/*
 * In a heap whose references lead far, each step of following one misses the caches. Unless this is
 * inlined, GCC drops the call as having no effect.
 */
hot void prefetch_outbox(const struct tracer *t, const struct block *holder)
{
	const struct block *blocks[ARRAY_SIZE(t->outbox)];

	for (size_t i = 0; i < t->outgoing; i++) {
		blocks[i] = block_numbered(t, t->outbox[i].target >> BLOCK_SHIFT) ?: holder;
		__builtin_prefetch(blocks[i]);
		__builtin_prefetch(&blocks[i]->marks[place_of(t->outbox[i].target) / 64]);
	}
	for (size_t i = 0; i < t->outgoing; i++)
		if (blocks[i]->queue)
			__builtin_prefetch(blocks[i]->queue + blocks[i]->queued);
}

void empty_outbox(struct tracer *t, struct block *holder)
{
	const struct outgoing *first = t->outbox, *end = first + t->outgoing;

	if (first < end && (first->target ^ end[-1].target) >> BLOCK_SHIFT)
		prefetch_outbox(t, holder);
	for (const struct outgoing *each = first; each < end; each++)
		follow_inline(t, holder, each->slot, each->target, each->node);
	t->outgoing = 0;
}
