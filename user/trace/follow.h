/* Decodes references, and marks and queues what they lead to. */
#pragma once

#include "heap/references.h"
#include "trace/tracer.h"

/* How many of a node's objects are taken level by level. */
#define THIN_OBJECTS 16

/* Makes room in the block's queue for at least that many more. */
void queue_reserve(struct tracer *t, struct block *block, uint32_t more);

/* Returns whether it marked the target. `slot` is where the reference is. */
bool follow(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target, uint32_t node);

/* Follows what follow_later() has held back. Call it before turning to another holder. */
void empty_outbox(struct tracer *t, struct block *holder);

hot void follow_later(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target,
		      uint32_t node)
{
	t->outbox[t->outgoing++] = (struct outgoing){ slot, target, node };
	if (unlikely(t->outgoing == ARRAY_SIZE(t->outbox)))
		empty_outbox(t, holder);
}

static inline struct slot slot_in(const struct tracer *t, const struct block *holder,
				  vaddr_t address, uint32_t node)
{
	return (struct slot){ address, holder->number, node, t->epoch,
			      t->layout.compressed_oops ? SLOT_NARROW : 0 };
}

/* Sets *target to 0 for null. */
hot int load_reference(struct tracer *t, const uint8_t *field, vaddr_t *target, bool narrow)
{
	uint64_t word = reference_load(field, narrow);
	vaddr_t found[2];
	int count;

	if (narrow) {
		*target = reference_widen(t->layout.oops, word);
		return 0;
	}
	if (likely(gc_decode_if_current(t->gc, word, target)))
		return 0;
	count = tracer_decode(t, word, 0, found);
	*target = count > 0 ? found[0] : 0;
	return MIN(count, 0);
}
