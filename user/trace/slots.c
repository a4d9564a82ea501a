/*
 * Slots are where a trace starts, and starts again: the roots, the fields of old objects that point
 * to young ones, and references that must wait for a later tier.
 */
#include "target/resident.h"
#include "trace/tracer.h"

/* Linux maps a program, its libraries and its stacks above this. */
#define LOWEST_NATIVE_ADDRESS (1ULL << 46)

void slots_add(struct tracer *t, struct slot slot)
{
	vec_push(&t->tiers[t->paths.nodes.items[slot.node].tier].slots, slot);
}

/* Objects above the listing's top are left out: there a stale word may well meet a stale object. */
static bool may_be_object(struct tracer *t, vaddr_t address)
{
	const struct region *region =
		address % t->layout.alignment ? NULL : tracer_region(t, address);

	return region && address < region->top;
}

/* By chance, half of such a pointer can look like a compressed reference. */
static bool is_native_pointer(struct tracer *t, uint64_t word)
{
	uint64_t *known;

	if (word / LOWEST_NATIVE_ADDRESS != 1 || tracer_region(t, word))
		return false;
	known = map_at(&t->native_pages, word / MEM_PAGE);
	*known = *known ?: 1U + resident_at(t->pagemap, word);
	return *known > 1;
}

/* `word` is the slot's own, and `whole` is the eight bytes that it lies in. */
static int add_guess(struct tracer *t, uint64_t word, uint64_t whole, struct slot slot)
{
	vaddr_t found[2];
	int count = tracer_decode(t, word, slot.flags, found);

	if (count > 0 && (may_be_object(t, found[0]) || may_be_object(t, found[count - 1])) &&
	    !(slot.flags & SLOT_NARROW && is_native_pointer(t, whole)))
		slots_add(t, slot);
	return MIN(count, 0);
}

int slots_add_guesses(struct tracer *t, const struct window *stack, struct slot like)
{
	uint8_t flags = like.flags | SLOT_GUESS;

	for (size_t at = 0; at + 8 <= stack->end - stack->start; at += 8) {
		uint64_t whole = load_u64(stack->bytes, at);

		like.address = stack->start + at;
		like.flags = flags;
		TRY(add_guess(t, whole, whole, like));
		/* Compiled frames hold compressed references too. */
		like.flags |= SLOT_NARROW;
		for (size_t half = 0; t->layout.compressed_oops && half < 8;
		     half += 4, like.address += 4)
			TRY(add_guess(t, load_u32(stack->bytes, at + half), whole, like));
	}
	return 0;
}

bool slot_is_void(const struct tracer *t, const struct slot *slot, bool as_anchor)
{
	const struct block *holder = block_numbered(t, slot->holder);

	if (!slot->holder)
		return !slot->address;
	return !slot->address || !holder ||
	       slot->epoch < (as_anchor ? holder->born : holder->slots_since);
}

bool slot_leads_to(struct tracer *t, struct slot *slot, vaddr_t target)
{
	struct block *holder = slot->holder ? block_numbered(t, slot->holder) : NULL;
	const struct block *block = block_numbered(t, target >> BLOCK_SHIFT);

	slot->epoch = t->epoch;
	slot->flags &= ~(SLOT_SETTLED | SLOT_HUMONGOUS);
	slot->flags |=
		SLOT_SEEDED |
		(!block || block->young ? 0 : SLOT_SETTLED | (block->watched ? SLOT_HUMONGOUS : 0));
	if (holder && block && !block->watched)
		block_note_target(holder->points_to, target);
	return !holder || (!holder->young && (!block || block->watched));
}

static int seed(struct tracer *t, struct slot *slot)
{
	bool of_use = !slot->holder, settled = true;
	vaddr_t found[2];
	int count = tracer_read_slot(t, slot, found);

	TRY(count);
	for (int i = 0; i < count; i++) {
		if (slot->flags & SLOT_GUESS ? !may_be_object(t, found[i]) : found[i] % 8)
			continue;
		if (slot->holder && !is_marked(t, found[i]))
			anchors_note_replacement(t, slot, found[i]);
		tracer_push(t, found[i], slot->node);
		of_use |= slot_leads_to(t, slot, found[i]);
		settled &= !!(slot->flags & SLOT_SETTLED);
	}
	slot->flags = (slot->flags & ~SLOT_SETTLED) | (settled ? SLOT_SETTLED : 0);
	if (!of_use)
		slot->address = 0;
	return 0;
}

int slots_seed(struct tracer *t, struct tier_work *work, size_t most)
{
	size_t seeded = 0;

	t->slot_window.end = 0;
	for (; work->next_slot < work->slots.len && seeded < most; work->next_slot++) {
		struct slot *slot = &work->slots.items[work->next_slot];

		if (slot->flags & SLOT_SETTLED ||
		    (slot->flags & SLOT_SEEDED && slot->epoch == t->epoch) ||
		    slot_is_void(t, slot, false))
			continue;
		TRY(seed(t, slot));
		seeded++;
	}
	return seeded > 0;
}

void slots_rewind(struct tracer *t, enum slot_flags unsettled)
{
	for (struct tier_work *work = t->tiers; work < t->tiers + NR_TIERS; work++) {
		size_t kept = 0;

		if (t->committing) {
			/* The slots before the batch stay counted, unless they led to old objects.
			 */
			for (size_t i = 0; unsettled && i < work->slots.len; i++) {
				struct slot again = work->slots.items[i];

				if (!again.address || !(again.flags & unsettled))
					continue;
				work->slots.items[i].address = 0;
				again.flags &= ~(SLOT_SETTLED | SLOT_HUMONGOUS | SLOT_SEEDED);
				vec_push(&work->slots, again);
			}
			work->next_slot = work->committed_slots;
			continue;
		}
		vec_for_each(slot, &work->slots) {
			if (slot->flags & unsettled)
				slot->flags &= ~SLOT_SETTLED;
			if (!(slot->flags & SLOT_ON_STACK) && !slot_is_void(t, slot, false))
				work->slots.items[kept++] = *slot;
		}
		work->slots.len = kept;
		work->next_slot = work->committed_slots = 0;
	}
	anchors_rewind(t);
	if (t->committing)
		return;
	t->tiers[TIER_STACKS].listed = false;
	t->tier = 0;
}
