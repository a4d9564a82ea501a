#include "gc/pauses.h"

static const struct vm_need pause_needs[] = {
	VM_NEED(struct pauses, active, "CollectedHeap::_is_stw_gc_active",
		"CollectedHeap::_is_gc_active"),
	VM_NEED(struct pauses, count, "CollectedHeap::_total_collections"),
	VM_NEED(struct pauses, reserved, "CollectedHeap::_reserved"),
};

int pauses_open(const struct vm *vm, struct pauses *pauses, struct error *err)
{
	struct {
		vaddr_t start;
		uint64_t words;
	} reserved;
	int ret;

	TRY(vm_resolve(vm, pause_needs, pauses, err));
	ret = mem_read(vm->mem, vm->heap + pauses->reserved, &reserved, sizeof(reserved));
	if (ret < 0)
		return vm_read_failed(vm, ret, "the heap's bounds", err);
	pauses->heap_start = reserved.start;
	pauses->heap_end = reserved.start + 8 * reserved.words;
	return 0;
}

/* _total_full_collections is not exported, but follows _total_collections in every release. */
int pauses_peek(const struct vm *vm, const struct pauses *pauses, struct pause_count *count)
{
	count->marking = 0;
	return mem_read(vm->mem, vm->heap + pauses->count, count, PAUSE_COUNT_BYTES);
}

void pauses_offer_markings(struct gc *gc, struct pauses *pauses, char last_quiet_phase)
{
	pauses->marking = (struct full_marking){ gc->vm, last_quiet_phase };
	gc->pauses = pauses;
}

int pauses_quiet(const struct vm *vm, const struct pauses *pauses, struct pause_count *count)
{
	vaddr_t counts = vm->heap + pauses->count;
	struct pause_count again;
	uint8_t active;

	count->marking = full_marking_now(&pauses->marking);
	/* A count changes at the start of its pause or later in it, so read it on both sides. */
	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ { counts, count, PAUSE_COUNT_BYTES },
					    MEM_SPAN(vm->heap + pauses->active, active),
					    { counts, &again, PAUSE_COUNT_BYTES } },
		       3));
	if (count->marking)
		return count->marking == full_marking_now(&pauses->marking) ? 0 : -EBUSY;
	return active || again.all != count->all || again.full != count->full ? -EBUSY : 0;
}

int pauses_confirm(const struct vm *vm, const struct pauses *pauses, struct pause_count count,
		   int result)
{
	struct pause_count now;

	TRY(pauses_quiet(vm, pauses, &now));
	return now.all == count.all && now.marking == count.marking ? result : -EBUSY;
}

int pauses_move_seq(const struct vm *vm, const struct pauses *pauses, uint64_t *move_seq)
{
	struct pause_count count;

	TRY(pauses_quiet(vm, pauses, &count));
	*move_seq = (uint64_t)count.marking << 48 | count.all;
	return 0;
}
