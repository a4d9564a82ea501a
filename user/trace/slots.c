/*
 * Slots are where a trace starts, and starts again: the roots, the fields of old objects that point
 * to young ones, and references that must wait for a later tier.
 */
#include "heap/stack_words.h"
#include "trace/tracer.h"

/* How many blocks back to look for an object that is known. */
#define MAX_BLOCKS_BACK 4096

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

struct guesser {
	struct tracer *tracer;
	struct slot like;
};

static void add_guess(const struct guess *guess, void *context)
{
	const struct guesser *guesser = context;
	struct tracer *t = guesser->tracer;
	struct slot slot = guesser->like;

	slot.address = guess->slot;
	slot.flags |= SLOT_GUESS | (guess->is_narrow ? SLOT_NARROW : 0);
	if (may_be_object(t, guess->targets[0]) ||
	    may_be_object(t, guess->targets[guess->count - 1]))
		slots_add(t, slot);
}

int slots_add_guesses(struct tracer *t, const struct window *stack, struct slot like)
{
	struct decoder decoder = decoder_of(t->gc);

	stack_words_each(&t->heap, &decoder, (struct address_range){ stack->start, stack->end },
			 stack->bytes, add_guess, &(struct guesser){ t, like });
	return decoder_finish(&decoder, 0);
}

/* The nearest marked object below the address, within its region; or 0. */
static vaddr_t marked_below(const struct tracer *t, const struct region *region, vaddr_t address)
{
	uint64_t own = address >> BLOCK_SHIFT;

	for (uint64_t number = own;
	     number >= region->start >> BLOCK_SHIFT && own - number < MAX_BLOCKS_BACK; number--) {
		const struct block *block = block_numbered(t, number);
		uint32_t end = number == own ? place_of(address) : BLOCK_WORDS;

		for (uint32_t i = block ? howmany(end, 64) : 0; i--;) {
			uint64_t word = block->marks[i] &
					(i == end / 64 ? (1ULL << end % 64) - 1 : UINT64_MAX);

			if (word)
				return (number << BLOCK_SHIFT) +
				       8 * (64ULL * i + 63 - __builtin_clzll(word));
		}
	}
	return 0;
}

/* Returns 1 if a guess leads to the start of an object. */
static int guess_is_right(struct tracer *t, vaddr_t address)
{
	const struct region *region;

	if (!may_be_object(t, address) || object_starts_refuted(&t->starts, address))
		return 0;
	if (is_marked(t, address))
		return 1;
	region = tracer_region(t, address);
	return object_starts_at(&t->starts, region, marked_below(t, region, address), address);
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
		int is_object =
			slot->flags & SLOT_GUESS ? guess_is_right(t, found[i]) : found[i] % 8 == 0;

		TRY(is_object);
		if (!is_object)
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
			/*
			 * The slots before the batch stay counted, unless they led to old objects.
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
