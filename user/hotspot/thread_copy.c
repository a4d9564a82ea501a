#include "hotspot/thread_copy.h"

#include "hotspot/running.h"

#define MAX_COPY_BYTES (16 * MIB)
#define MAX_ANCHOR_BYTES 64
#define TRIES 4
#define FIRST_JDK_WITH_MONITOR_HANDLES 16
/* r13, among a sample's registers on x86-64. */
#define BYTECODE_REGISTER 14

#define NEED(member, ...) VM_NEED(struct thread_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct thread_layout, member, __VA_ARGS__)

static const struct vm_need thread_needs[] = {
	NEED(anchor, "JavaThread::_anchor"),
	NEED(sp, "JavaFrameAnchor::_last_Java_sp"),
	NEED(pc, "JavaFrameAnchor::_last_Java_pc"),
	NEED(fp, "JavaFrameAnchor::_last_Java_fp"),
	NEED(stack_base, "JavaThread::_stack_base"),
	NEED(stack_size, "JavaThread::_stack_size"),
	WANT(virtual_thread, "JavaThread::_vthread"),
	NEED(pending, "JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
	NEED(waiting, "JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"),
	NEED(monitor_object, "ObjectMonitor::_object"),
	NEED(monitor_owner, "ObjectMonitor::_owner"),
	WANT(owner_id, "JavaThread::_monitor_owner_id"),
};

int thread_layout_read(const struct vm *vm, struct thread_layout *at, struct error *err)
{
	TRY(vm_resolve(vm, thread_needs, at, err));
	if (MAX(at->sp, MAX(at->pc, at->fp)) > MAX_ANCHOR_BYTES - 8)
		return vm_unknown_layout(vm, "JavaFrameAnchor", err);
	return 0;
}

/* A thread can leave and come back to the same anchor, so the frames are read twice too. */
static int copy_twice(const struct vm *vm, const struct thread_layout *at, vaddr_t thread,
		      const uint8_t *anchor, struct thread_copy *copy)
{
	struct address_range range = copy->stack.range;
	size_t len = range.end - range.start, anchor_len = MAX(at->sp, MAX(at->pc, at->fp)) + 8;
	uint8_t anchors[2][MAX_ANCHOR_BYTES];

	if (copy->buffer.cap < 2 * len) {
		copy->buffer.cap = 2 * len;
		copy->buffer.items = xrealloc(copy->buffer.items, copy->buffer.cap, 1);
	}
	copy->stack.bytes = copy->buffer.items;
	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ { range.start, copy->buffer.items, len },
					    { thread + at->anchor, anchors[0], anchor_len },
					    MEM_SPAN(thread + at->pending, copy->pending),
					    MEM_SPAN(thread + at->waiting, copy->waiting),
					    { range.start, copy->buffer.items + len, len },
					    { thread + at->anchor, anchors[1], anchor_len } },
		       6));
	return !memcmp(anchor, anchors[0], anchor_len) && !memcmp(anchor, anchors[1], anchor_len) &&
	       !memcmp(copy->buffer.items, copy->buffer.items + len, len);
}

int thread_copy_take(struct unwinder *unwinder, const struct thread_layout *at, vaddr_t thread,
		     struct thread_copy *copy)
{
	const struct vm *vm = unwinder->code.vm;
	uint8_t anchor[MAX_ANCHOR_BYTES];
	unsigned empty_looks = 0;
	int ret = 0;

	*copy = (struct thread_copy){ .buffer = copy->buffer };
	TRY(thread_stack_bounds(vm, thread, &copy->whole_stack));
	for (unsigned tries = 0; tries < TRIES && !ret; tries++) {
		vaddr_t sp;

		TRY(mem_read(vm->mem, thread + at->anchor, anchor, sizeof(anchor)));
		sp = load_u64(anchor, at->sp);
		empty_looks += !sp && !thread_is_in_java(vm, thread);
		if (!range_holds(copy->whole_stack, sp - 8))
			continue;
		copy->stack = (struct stack_copy){ { sp - 8, MIN(copy->whole_stack.end,
								 sp + MAX_COPY_BYTES) },
						   .pc = load_u64(anchor, at->pc),
						   sp,
						   load_u64(anchor, at->fp) };
		ret = copy_twice(vm, at, thread, anchor, copy);
	}
	unwinder->compilations = code_cache_compilations(&unwinder->code);
	return ret ?: empty_looks == TRIES;
}

int thread_copy_of_sample(struct unwinder *unwinder, vaddr_t thread,
			  const struct thread_sample *sample, struct thread_copy *copy)
{
	*copy = (struct thread_copy){ .buffer = copy->buffer };
	TRY(thread_stack_bounds(unwinder->code.vm, thread, &copy->whole_stack));
	if (!range_holds(copy->whole_stack, sample->sp))
		return -EFAULT;
	copy->stack = (struct stack_copy){ { sample->sp, MIN(sample->sp + sample->stack.len,
							     copy->whole_stack.end) },
					   sample->stack.items,
					   sample->pc,
					   sample->sp,
					   sample->fp,
					   COPY_OF_SAMPLE,
					   sample->registers[BYTECODE_REGISTER] };
	unwinder->compilations = code_cache_compilations(&unwinder->code);
	return 0;
}

vaddr_t monitor_object_slot(const struct vm *vm, const struct thread_layout *at, vaddr_t monitor)
{
	return vm->jdk >= FIRST_JDK_WITH_MONITOR_HANDLES || !monitor ?
		       vm_follow(vm, monitor, at->monitor_object) :
		       monitor + at->monitor_object;
}

struct thread_marks thread_marks_of(const struct vm *vm, const struct thread_layout *at,
				    vaddr_t thread)
{
	struct thread_marks marks = { at->owner_id == UNKNOWN ?
					      thread :
					      vm_follow(vm, thread, at->owner_id) };

	if (thread_stack_bounds(vm, thread, &marks.stack) < 0)
		marks.stack = (struct address_range){ 0 };
	return marks;
}
