/*
 * Finds again what the application moved out of the trace's way. Between the reads of a holder and
 * of its target, a queue's head can be dequeued, which cuts off the whole backlog, and a map's
 * table can be replaced and emptied. So once a tier has no other work, the first few fields that
 * led into each node are read again, and what they now hold is followed at once.
 */
#include "trace/tracer.h"

#include "base/time.h"

#define TRIES_AFTER_UNLINKED 64
#define TRIES_AFTER_DEAD_END 4
#define TRIES_WHILE_FILLING 32
#define ADDRESS_BITS 44 /* of a word */
#define MAX_WAITS 16
#define WAIT_NS (4 * NS_PER_MS)

static uint64_t key_of(const struct slot *slot)
{
	return hash_mix(hash_word(slot->address), slot->node) ?: 1;
}

void anchors_note_replacement(struct tracer *t, const struct slot *slot, vaddr_t target)
{
	uint64_t *last = map_find(&t->anchored, key_of(slot));
	struct slot before = *slot;

	if (!last)
		return;
	before.address = *last % (1ULL << ADDRESS_BITS) * 8;
	before.epoch = *last >> ADDRESS_BITS;
	if (before.address != target && !slot_is_void(t, &before, true))
		vec_push(&t->replaced, before);
	*last = (uint64_t)t->epoch << ADDRESS_BITS | target / 8;
}

void anchors_add(struct tracer *t, struct slot slot, vaddr_t target)
{
	struct node *node = &t->paths.nodes.items[slot.node];

	if (!t->rescanning)
		*map_at(&t->anchored, key_of(&slot)) = 0;
	anchors_note_replacement(t, &slot, target);
	if (t->rescanning)
		return;
	node->anchors++;
	vec_push(&t->tiers[node->tier].anchors, (struct anchor){ slot, target, t->epoch, true });
}

void anchors_rewind(struct tracer *t)
{
	for (struct tier_work *work = t->tiers; work < t->tiers + NR_TIERS; work++) {
		size_t kept = 0;

		vec_for_each(anchor, &work->anchors) {
			const struct block *block =
				block_numbered(t, anchor->target >> BLOCK_SHIFT);
			bool moved = !block || block->born > anchor->target_epoch;

			if (moved)
				anchor->target = 0;
			/* What is committed has no marks left to show that it was counted. */
			anchor->due = moved ? !t->committing : anchor->due;
			if (slot_is_void(t, &anchor->slot, true))
				t->paths.nodes.items[anchor->slot.node].anchors--;
			else
				work->anchors.items[kept++] = *anchor;
		}
		work->anchors.len = kept;
		work->next_anchor = 0;
	}
	t->chase.tries = 0;
}

static int class_at(struct tracer *t, vaddr_t address, uint8_t head[OBJECT_HEAD_BYTES],
		    const struct klass **klass, uint64_t *bytes)
{
	int ret = heap_read(&t->heap, address, head, 24);

	*klass = ret ? NULL : tracer_class(t, head, bytes);
	return ret == -EFAULT ? 0 : ret;
}

/* An array that was replaced by a new one counts once, not twice. */
static int uncount_array(struct tracer *t, const struct slot *lost)
{
	struct block *block = block_numbered(t, lost->address >> BLOCK_SHIFT);
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	const struct klass *klass;
	uint64_t bytes;

	if (!block || block->born > lost->epoch)
		return 0;
	TRY(class_at(t, lost->address, head, &klass, &bytes));
	for (size_t i = 0; klass && klass_is_array(klass) && i < block->bookings.len; i++) {
		struct booking *booking = &block->bookings.items[i];
		const struct site *site = &t->paths.sites.items[booking->site];

		if (site->node == lost->node && site->klass == klass &&
		    booking->bytes >= (int64_t)bytes &&
		    (booking->place == MANY || booking->place == place_of(lost->address))) {
			booking->instances--;
			booking->bytes -= (int64_t)bytes;
			paths_book(&t->paths, booking->site, block->generation,
				   (struct amount){ -1, -(int64_t)bytes });
			break;
		}
	}
	return 0;
}

static int count_filled(struct tracer *t, const struct long_array *array, uint64_t *filled)
{
	*filled = 0;
	for (vaddr_t at = array->at; at < array->end; at += BLOCK_BYTES) {
		size_t len = MIN(array->end - at, BLOCK_BYTES);

		TRY(window_fill(t, &t->window, at, at + len, false));
		for (size_t i = 0; t->layout.compressed_oops && i < len; i += 4)
			*filled += load_u32(t->window.bytes, i) != 0;
		for (size_t i = 0; !t->layout.compressed_oops && i < len; i += 8)
			*filled += load_u64(t->window.bytes, i) >= BLOCK_BYTES;
	}
	return 0;
}

/* A map sets its new table before it moves the entries over. Returns 1 if it queued a rescan. */
static int rescan_if_filling(struct tracer *t, const struct anchor *anchor)
{
	const uint64_t *known = map_find(&t->filled, anchor->target);
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	uint64_t bytes, filled, before = known ? *known : 0;
	const struct klass *klass;
	struct long_array array;

	if (!known || t->chase.tries >= TRIES_WHILE_FILLING)
		return 0;
	/* It was read just now, so give the thread that fills it time to show itself. */
	if (t->chase.tries && t->chase.waits++ < MAX_WAITS)
		time_sleep_ns(WAIT_NS);
	TRY(class_at(t, anchor->target, head, &klass, &bytes));
	if (!klass || klass->shape != KLASS_OBJECT_ARRAY)
		return 0;
	array = (struct long_array){ anchor->target, anchor->target + klass->base_bytes };
	array.end = array.at + reference_bytes(t) * load_u32(head, t->layout.length_offset);
	TRY(count_filled(t, &array, &filled));
	if (filled <= before + before / 128)
		return 0;
	array.node = paths_beyond(&t->paths, paths_site(&t->paths, anchor->slot.node, klass), 0);
	vec_push(&t->frontiers[block_numbered(t, anchor->target >> BLOCK_SHIFT)->young].arrays,
		 array);
	return 1;
}

/*
 * A field that is simply rewritten all the time is not chased, or each of its values would count.
 */
static bool worth_chasing(const struct tracer *t)
{
	if (t->chase.tries && t->chase.met_unlinked)
		return t->chase.tries < TRIES_AFTER_UNLINKED;
	/*
	 * An object that is newer than the listing heads no backlog, and each costs a new listing.
	 */
	return !t->chase.tries || (t->chase.tries < TRIES_AFTER_DEAD_END && !t->chase.met_stray &&
				   t->visited - t->chase.visited_before <= 2);
}

static int chase(struct tracer *t, struct anchor *anchor)
{
	struct slot slot = anchor->slot;
	vaddr_t found[2];
	int count;

	t->slot_window.end = 0;
	count = tracer_read_slot(t, &slot, found);
	if (count <= 0 || is_marked(t, found[0]))
		return MIN(count, 0);
	*anchor = (struct anchor){ slot, found[0], t->epoch, true };
	anchors_note_replacement(t, &slot, found[0]);
	t->chase.met_stray = !tracer_push(t, found[0], slot.node);
	if (slot_leads_to(t, &slot, found[0]))
		slots_add(t, slot);
	t->chase.met_unlinked = false;
	t->chase.visited_before = t->visited;
	return 1;
}

static int check(struct tracer *t, struct anchor *anchor)
{
	vaddr_t found[2];
	int count = tracer_read_slot(t, &anchor->slot, found);

	if (count <= 0)
		return count;
	if (!is_marked(t, found[0]))
		return found[0] != anchor->target && worth_chasing(t) ? chase(t, anchor) : 0;
	/* One that was seen to change stays due, for the next epoch. */
	if (anchor->target && found[0] != anchor->target)
		return 0;
	anchor->target = found[0];
	anchor->target_epoch = t->epoch;
	count = rescan_if_filling(t, anchor);
	if (!count && !t->chase.tries)
		anchor->due = false;
	return count;
}

int anchors_check(struct tracer *t, struct tier_work *work)
{
	for (; t->replaced.len; t->replaced.len--)
		TRY(uncount_array(t, vec_last(&t->replaced)));
	t->slot_window.end = 0;
	for (; work->next_anchor < work->anchors.len; work->next_anchor++, t->chase.tries = 0) {
		struct anchor *anchor = &work->anchors.items[work->next_anchor];
		int ret = anchor->due ? check(t, anchor) : 0;

		t->chase.tries += ret > 0;
		if (ret)
			return ret;
	}
	return 0;
}
