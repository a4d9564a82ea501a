/* The trace's reads, each checked against the collector's move_seq. */
#include "trace/tracer.h"

#define SMALLEST_SLOT_WINDOW 64

int window_fill(struct tracer *t, struct window *window, vaddr_t start, vaddr_t end, bool twice)
{
	size_t len = end - start;

	/* A head is looked at before its object's size is known, so it may reach past the end. */
	if (len + OBJECT_HEAD_BYTES > window->cap) {
		window->cap = len + OBJECT_HEAD_BYTES;
		free(window->bytes);
		window->bytes = xcalloc(2, window->cap);
		window->again = window->bytes + window->cap;
	}
	window->start = window->end = 0;
	window->copied_twice = twice;
	TRY(heap_confirm(&t->heap, mem_gather(t->gc->vm->mem,
					      (struct mem_span[]){ { start, window->bytes, len },
								   { start, window->again, len } },
					      1 + twice)));
	t->bytes_read += len << twice;
	window->start = start;
	window->end = end;
	return 0;
}

int tracer_decode(struct tracer *t, uint64_t word, uint8_t flags, vaddr_t found[2])
{
	return gc_decode(t->gc, word, flags & SLOT_NARROW, found);
}

int tracer_read_slot(struct tracer *t, const struct slot *slot, vaddr_t found[2])
{
	struct window *window = &t->slot_window;
	vaddr_t at = slot->address, end = at + (slot->flags & SLOT_NARROW ? 4 : 8);
	int ret = 0;

	if (at < window->start || end > window->end) {
		/* Slots are listed as they were met, so a run of neighbours tends to go on. */
		bool near = window->end && at + MEM_PAGE - window->end < 2ULL * MEM_PAGE;
		vaddr_t span = near ? MIN(4 * (window->end - window->start), MEM_PAGE) :
				      SMALLEST_SLOT_WINDOW;

		ret = window_fill(t, window, at & -span, (at & -span) + span, false);
	}
	/* The thread has ended, or the handle's block was freed. */
	if (ret < 0)
		return ret == -EFAULT ? 0 : ret;
	at -= window->start;
	return tracer_decode(t,
			     slot->flags & SLOT_NARROW ? load_u32(window->bytes, at) :
							 load_u64(window->bytes, at),
			     slot->flags, found);
}

const struct klass *tracer_class(struct tracer *t, const uint8_t *head, uint64_t *bytes)
{
	const struct klass *klass = NULL;

	*bytes = 0;
	if ((head[0] & 3) != 3)
		klass = heap_class_of(&t->heap, head, bytes);
	return klass && !klass->is_filler ? klass : NULL;
}
