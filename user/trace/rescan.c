/* Finds again what a block's objects pointed to, after the blocks of those were dropped. */
#include "trace/visit.h"

/* No node is kept for each object, but a block's bookings mostly leave only one for its class. */
static uint32_t site_booked_for(const struct tracer *t, const struct block *block, uint32_t place,
				const struct klass *klass, bool *is_guess)
{
	const struct booking *best = NULL;

	*is_guess = false;
	vec_for_each(booking, &block->bookings) {
		if (booking->place == place && booking->instances > 0) {
			*is_guess = false;
			return booking->site;
		}
		if (booking->place != MANY || t->paths.sites.items[booking->site].klass != klass)
			continue;
		*is_guess |= best && best->site != booking->site;
		if (!best || booking->instances > best->instances)
			best = booking;
	}
	return best ? best->site : NO_SITE;
}

static int rescan_object(struct tracer *t, struct block *block, vaddr_t address)
{
	uint64_t span = BLOCK_BYTES, marked = t->marked;
	struct object object = { block, address };
	bool is_guess;
	int ret = object_load(t, &object, t->paths.overflow_root, &span);

	if (ret < 0)
		return ret == -EFAULT || ret == -ENOENT ? 0 : ret;
	object.site = site_booked_for(t, block, place_of(address),
				      t->paths.sites.items[object.site].klass, &is_guess);
	if (object.site == NO_SITE)
		return 0;
	t->rescanning = true;
	ret = object_scan(t, &object);
	t->rescanning = false;
	t->guessed_paths |= is_guess && t->marked > marked;
	return ret;
}

int block_rescan(struct tracer *t, struct block *block)
{
	uint64_t marks[ARRAY_SIZE(block->marks)];

	/* What the rescan itself marks here is yet to be visited. */
	memcpy(marks, block->marks, sizeof(marks));
	t->window.end = 0;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		for (uint64_t word = marks[i]; word; word &= word - 1)
			TRY(rescan_object(t, block,
					  ((vaddr_t)block->number << BLOCK_SHIFT) +
						  8 * (64 * i + __builtin_ctzll(word))));
	block->needs_rescan = false;
	blocks_set_pending(t, block, block->queued);
	return 0;
}
