#include "hotspot/tlabs.h"

#include "base/time.h"
#include "hotspot/heap_lock.h"
#include "hotspot/out_of_memory.h"

#define RESAMPLE_NS (100 * NS_PER_US)
#define FIRST_JDK_WITH_SMALL_RESERVE 12
#define TLAB_READ_BYTES 72
#define MAX_TLAB_BYTES (64 * GIB)

static const struct vm_need tlab_needs[] = {
	VM_NEED(struct tlab_layout, tlab, "Thread::_tlab"),
	VM_NEED(struct tlab_layout, start, "ThreadLocalAllocBuffer::_start"),
	VM_NEED(struct tlab_layout, top, "ThreadLocalAllocBuffer::_top"),
	VM_NEED(struct tlab_layout, end, "ThreadLocalAllocBuffer::_end"),
	VM_NEED(struct tlab_layout, allocated_bytes, "Thread::_allocated_bytes"),
	VM_NEED(struct tlab_layout, state, "JavaThread::_thread_state"),
	VM_NEED(struct tlab_layout, in_vm, "_thread_in_vm"),
	VM_NEED(struct tlab_layout, in_java, "_thread_in_Java"),
	VM_WANT(struct tlab_layout, is_new, "_thread_new"),
	/* From 27 on a TLAB keeps no room for prefetching (JDK-8373369). */
	VM_WANT(struct tlab_layout, prefetch_reserve,
		"ThreadLocalAllocBuffer::_reserve_for_allocation_prefetch",
		"Abstract_VM_Version::_reserve_for_allocation_prefetch"),
	VM_WANT(struct tlab_layout, waste_limit, "ThreadLocalAllocBuffer::_refill_waste_limit"),
	VM_WANT(struct tlab_layout, alignment_reserve, "CollectedHeap::_lab_alignment_reserve"),
};

int tlab_layout_read(const struct vm *vm, struct tlab_layout *at, struct error *err)
{
	/*
	 * Room for an int[]; later for a bare Object, unless the alignment leaves no gap so small.
	 */
	uint64_t filler_words = vm->jdk < FIRST_JDK_WITH_SMALL_RESERVE ?
					howmany(vm->layout.length_offset + 4, 8) :
				vm->layout.alignment == 8 ? 2 :
							    0;
	uint32_t prefetch_words = 0;
	int ret;

	TRY(vm_resolve(vm, tlab_needs, at, err));
	if (at->prefetch_reserve == UNKNOWN && !vm_is_newer_than_tested(vm))
		return vm_unknown_layout(vm, "no reserve of a TLAB", err);
	ret = at->prefetch_reserve == UNKNOWN ?
		      0 :
		      mem_u32(vm->mem, at->prefetch_reserve, &prefetch_words);
	if (!ret && at->alignment_reserve != UNKNOWN)
		ret = mem_u64(vm->mem, at->alignment_reserve, &filler_words);
	if (ret < 0)
		return vm_read_failed(vm, ret, "the TLAB settings", err);
	at->reserve_bytes = align_up(8 * MAX(prefetch_words, filler_words), vm->layout.alignment);
	at->heap_lock = heap_lock_find(vm);
	/*
	 * JVMTI's allocation sampling pulls _end back; the unexported word after it is the real
	 * one.
	 */
	if (vm->jdk >= 11)
		at->end += 8;
	if (MAX(MAX(at->start, at->top), at->end) > 32)
		return vm_unknown_layout(vm, "ThreadLocalAllocBuffer", err);
	return 0;
}

struct tlab_sample {
	uint32_t state_before, state_after;
	uint8_t tlab[TLAB_READ_BYTES];
	uint64_t allocated_bytes;
	bool only_holds_lock; /* for that alone it is taken to be in the VM */
};

struct sampled_thread {
	vaddr_t thread;
	struct tlab_sample now;
	struct address_range hole;
	uint64_t progress; /* changes with each allocation */
	int changes_left; /* before it has surely finished what it was in; -1 at first */
};

typedef VEC(struct sampled_thread) sampled_threads;

static int list_threads(const struct vm *vm, sampled_threads *list)
{
	autovec address_list threads = { 0 };

	TRY(threads_list(vm, &threads));
	vec_for_each(thread, &threads)
		vec_push(list, (struct sampled_thread){ *thread, .changes_left = -1 });
	return 0;
}

static bool is_in(const struct tlab_sample *sample, uint64_t state)
{
	return sample->state_before == state || sample->state_after == state;
}

/* A thread that cannot be read has ended, and retired its TLAB before that. */
static int sample_all(const struct vm *vm, const struct tlab_layout *at, sampled_threads *list)
{
	enum { SPANS = 4 };
	autofree struct mem_span *spans = xcalloc(list->len, SPANS * sizeof(*spans));
	struct mem_span *span = spans;
	vaddr_t owners[2] = { 0 };

	if (at->heap_lock)
		TRY(mem_read(vm->mem, at->heap_lock, owners, sizeof(owners)));
	vec_for_each(each, list) {
		*span++ = MEM_SPAN(each->thread + at->state, each->now.state_before);
		*span++ = MEM_SPAN(each->thread + at->tlab, each->now.tlab);
		*span++ = MEM_SPAN(each->thread + at->allocated_bytes, each->now.allocated_bytes);
		*span++ = MEM_SPAN(each->thread + at->state, each->now.state_after);
	}
	for (size_t done = 0; done < list->len;) {
		long filled =
			vm->mem->read(vm->mem, spans + SPANS * done, SPANS * (list->len - done));

		if (filled < 0)
			return (int)filled;
		done += filled / SPANS;
		if (done < list->len)
			list->items[done++].now = (struct tlab_sample){ 0 };
	}
	/*
	 * A collection ends by allocating for the thread that asked for it. That thread shows as
	 * blocked until it gets a core, but it has held the lock all along.
	 */
	vec_for_each(each, list) {
		bool holds_lock = each->thread == owners[0] || each->thread == owners[1];

		each->now.only_holds_lock = holds_lock && !is_in(&each->now, at->in_vm);
		if (holds_lock)
			each->now.state_before = at->in_vm;
	}
	return 0;
}

static struct address_range hole_of(const struct tlab_layout *at, const struct tlab_sample *sample)
{
	vaddr_t start = load_u64(sample->tlab, at->start), top = load_u64(sample->tlab, at->top);
	vaddr_t end = load_u64(sample->tlab, at->end);

	/* JDK 8 leaves the TLAB uninitialised until its thread runs. */
	if (sample->state_before == at->is_new || !start || start > top || top > end ||
	    end - start > MAX_TLAB_BYTES)
		return (struct address_range){ 0 };
	return (struct address_range){ top, end + at->reserve_bytes };
}

/* A thread counts a TLAB when it gives it up. */
int tlabs_allocated_bytes(const struct vm *vm, const struct tlab_layout *at, uint64_t *bytes)
{
	autovec sampled_threads list = { 0 };

	TRY(list_threads(vm, &list));
	TRY(sample_all(vm, at, &list));
	*bytes = 0;
	vec_for_each(each, &list) {
		vaddr_t top = hole_of(at, &each->now).start;

		*bytes += each->now.allocated_bytes +
			  (top ? top - load_u64(each->now.tlab, at->start) : 0);
	}
	return 0;
}

/* The unexported word after the waste limit is what the thread had allocated at the last
 * collection. */
int tlabs_new_bytes(const struct vm *vm, const struct tlab_layout *at, uint64_t *bytes)
{
	autovec sampled_threads list = { 0 };

	if (at->waste_limit > TLAB_READ_BYTES - 16)
		return -ENOTSUP;
	TRY(list_threads(vm, &list));
	TRY(sample_all(vm, at, &list));
	*bytes = 0;
	vec_for_each(each, &list) {
		uint64_t before = load_u64(each->now.tlab, at->waste_limit + 8);
		vaddr_t end = hole_of(at, &each->now).end;

		*bytes += each->now.allocated_bytes - MIN(before, each->now.allocated_bytes) +
			  (end ? end - load_u64(each->now.tlab, at->start) : 0);
	}
	return 0;
}

/*
 * Takes in a new sample, and tells whether the thread's hole is now known and all before it is
 * whole. Compiled code moves the TLAB's top and then writes the header, so the next allocation
 * shows that the last is done. In the VM a thread may also be between claiming a TLAB and noting
 * it, or may have counted an object that it has yet to write: that takes one step more.
 */
static bool settled(const struct tlab_layout *at, struct sampled_thread *each)
{
	const struct tlab_sample *now = &each->now;
	bool in_vm = is_in(now, at->in_vm), in_java = is_in(now, at->in_java);
	uint64_t progress = load_u64(now->tlab, at->top) + hash_word(now->allocated_bytes);
	struct address_range hole = hole_of(at, now);

	if (!in_vm && (!in_java || !hole.start)) {
		each->hole = hole;
		return true;
	}
	if (each->changes_left < 0)
		each->changes_left = 2;
	else if (progress != each->progress)
		each->changes_left--;
	if (!each->changes_left)
		return true;
	if (!in_vm)
		each->changes_left = 1;
	each->progress = progress;
	each->hole = hole;
	return false;
}

int tlabs_settle(const struct vm *vm, const struct tlab_layout *at, uint64_t patience_ns,
		 uint64_t *grace_ns, address_ranges *holes)
{
	uint64_t deadline = time_now_ns() + patience_ns, overdue_ns = 0;
	int unsure = 0;
	autovec sampled_threads list = { 0 };

	TRY(list_threads(vm, &list));
	holes->len = 0;
	for (int pass = 0; list.len; pass++) {
		uint64_t now_ns = time_now_ns();
		size_t kept = 0;

		overdue_ns = now_ns - MIN(now_ns, deadline);
		if (pass > 1)
			time_sleep_ns(RESAMPLE_NS);
		TRY(sample_all(vm, at, &list));
		vec_for_each(each, &list) {
			bool known = settled(at, each), in_vm = is_in(&each->now, at->in_vm);

			/* One that is in Java and does not allocate never shows progress. */
			if (!known && now_ns < deadline + (in_vm ? *grace_ns : 0)) {
				list.items[kept++] = *each;
				continue;
			}
			/* The thread that found the heap full has no object in hand. */
			if (!known && in_vm && each->thread != out_of_memory_thread(vm))
				unsure |= each->now.only_holds_lock ? UNSURE_OF_LOCK_OWNER :
								      UNSURE_OF_THREAD;
			if (each->hole.start)
				vec_push(holes, each->hole);
		}
		list.len = kept;
	}
	*grace_ns -= MIN(*grace_ns, overdue_ns);
	return unsure;
}
