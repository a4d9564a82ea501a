#include "process/thread_dump.h"

#include "base/time.h"
#include "base/units.h"
#include "heap/scan_listing.h"
#include "heap/thread_facts.h"
#include "hotspot/running.h"
#include "process/thread_locks.h"

#define SAMPLE_PATIENCE_NS (250 * NS_PER_MS)
/*
 * Locks are known by their addresses, which hold only between two collections. So the reading
 * starts over, for at least this often and this long: one concurrent relocation spoils many
 * attempts.
 */
#define LEAST_RESTARTS 4
#define RESTARTING_NS NS_PER_S
#define DEADLOCK_PROOF_NS (50 * NS_PER_MS)

struct dumper {
	struct scan_ctx scan;
	struct heap heap;
	struct stack_reader stacks;
	address_list left; /* the threads that are yet to be read */
	struct map done; /* a thread's address -> 1 */
	thread_list threads;
	wanted_locks wanted; /* in any order */
};

static void dumper_free(struct dumper *d)
{
	stack_reader_close(&d->stacks);
	heap_close(&d->heap);
	vec_free(&d->left);
	map_free(&d->done);
	thread_list_free(&d->threads);
	vec_free(&d->wanted);
}

static int read_virtual(struct dumper *d, vaddr_t address, struct java_thread *thread)
{
	vaddr_t slot = vm_follow(d->heap.gc->vm, address, d->stacks.at.virtual_thread);
	struct java_thread mounted = { 0 };
	struct heap_object object;

	TRY(thread_facts_read(&d->heap, slot, &mounted, &object));
	thread->virtual_id = mounted.id;
	thread->virtual_name = mounted.name;
	return 0;
}

/* Returns 0 if the thread has no object. */
static int read_thread(struct dumper *d, const struct thread_stack *stack,
		       struct java_thread *thread, struct wanted_lock *wanted)
{
	const struct vm *vm = d->heap.gc->vm;
	struct heap_object object;
	int ret = thread_facts_read(&d->heap,
				    roots_thread_slot(vm, &d->heap.layouts.roots, thread->address),
				    thread, &object);

	if (ret <= 0)
		return ret;
	thread->name = thread->name ?: xstrdup("");
	thread->os_id = thread_os_id(vm, thread->address);
	vec_for_each(frame, &stack->java.frames)
		vec_push(&thread->frames, stack_frame_of(frame));
	TRY(stack->virtual_frames ? read_virtual(d, thread->address, thread) : 0);
	TRY(thread_locks_read(&d->stacks, stack, object, thread, wanted));
	return heap_confirm(&d->heap, 1);
}

static int on_stack(const struct thread_stack *stack, void *context)
{
	struct dumper *d = context;
	struct java_thread thread = { .end = stack_ending(stack),
				      .is_sampled = stack->sample != NULL,
				      .virtual_frames = stack->virtual_frames,
				      .address = d->left.items[stack->index] };
	struct wanted_lock wanted = { thread.address };
	int ret = scan_check(&d->scan) ?: read_thread(d, stack, &thread, &wanted);

	if (ret >= 0)
		*map_at(&d->done, thread.address | 1) = 1;
	if (ret <= 0) {
		java_thread_free(&thread);
		return ret;
	}
	vec_push(&d->threads, thread);
	vec_push(&d->wanted, wanted);
	return 0;
}

static void forget_threads(struct dumper *d)
{
	thread_list_free(&d->threads);
	map_free(&d->done);
	d->wanted.len = 0;
}

static int oldest_first(const void *left, const void *right)
{
	const struct java_thread *a = left, *b = right;

	return COMPARE(a->id, b->id);
}

/* Returns 1 if objects moved between two of the threads. */
static int read_all(struct dumper *d, struct error *err)
{
	autovec address_list all = { 0 };
	uint64_t began_ns = time_now_ns();
	unsigned attempts = 0;
	bool starts_over;
	int ret;

	do {
		starts_over =
			attempts++ <= LEAST_RESTARTS || time_now_ns() - began_ns < RESTARTING_NS;
		if (starts_over)
			forget_threads(d);
		TRY(scan_list_again(&d->scan, &d->heap, err));
		TRY(threads_list_patiently(d->heap.gc->vm, &all));
		d->left.len = 0;
		vec_for_each(thread, &all)
			if (!map_find(&d->done, *thread | 1))
				vec_push(&d->left, *thread);
		ret = stacks_read(&d->stacks, &d->left,
				  scan_is_frozen(&d->scan) ? 0 : SAMPLE_PATIENCE_NS, on_stack, d);
	} while (ret == -EBUSY || ret == -ERESTART);
	TRY(ret);
	vec_sort(&d->threads, oldest_first);
	thread_locks_link(&d->stacks, &d->threads, &d->wanted);
	return !starts_over;
}

/* The threads were read one after another, so a circle counts only if it is still there a little
 * later. */
static int confirm_deadlocks(struct dumper *d, struct error *err)
{
	automap struct map first = { 0 }; /* a thread in a circle -> the one that it waits for */
	int ret;

	vec_for_each(thread, &d->threads)
		if (thread->is_deadlocked)
			*map_at(&first, thread->address | 1) =
				d->threads.items[thread->blocked_by - 1].address;
	if (!first.len)
		return 0;
	time_sleep_ns(DEADLOCK_PROOF_NS);
	ret = read_all(d, err);
	vec_for_each(thread, &d->threads) {
		const uint64_t *owner = map_find(&first, thread->address | 1);

		if (thread->is_deadlocked &&
		    (!owner || *owner != d->threads.items[thread->blocked_by - 1].address))
			for (struct java_thread *at = thread; at->is_deadlocked;
			     at = &d->threads.items[at->blocked_by - 1])
				at->is_deadlocked = false;
	}
	return ret;
}

static void add_note(struct thread_dump *dump, enum note_code code, char *text)
{
	if (text)
		vec_push(&dump->notes, (struct note){ code, text });
}

static void add_notes(const struct dumper *d, bool spans_collections, struct thread_dump *dump)
{
	size_t unseen = 0;

	add_note(dump, NOTE_CAVEAT, jvm_caveat(d->heap.gc, CAVEAT_JDK));
	vec_for_each(thread, &dump->threads)
		unseen += thread->end == FRAMES_RUNNING;
	if (unseen)
		add_note(dump, NOTE_THREADS_UNSEEN,
			 xasprintf("%s running thread%s could not be sampled. That takes "
				   "CAP_PERFMON, and a moment in which the thread has a core and "
				   "is in a Java method.",
				   show_count(unseen).text, unseen == 1 ? "" : "s"));
	if (spans_collections)
		add_note(dump, NOTE_PROGRESS,
			 xstrdup("Objects moved between the reads of two threads, so one lock may "
				 "have two addresses."));
}

int thread_dump_take(struct jvm *jvm, const struct scan_limits *limits, struct thread_dump *dump,
		     struct error *err)
{
	__attribute__((cleanup(dumper_free))) struct dumper d = { 0 };
	int ret;

	TRY(scan_begin(&d.scan, jvm->gc, limits, err));
	TRY(heap_open(&d.heap, jvm->gc, err));
	TRY(stack_reader_open(&d.stacks, &d.heap, err));
	jvm_describe(jvm, &dump->jvm);
	ret = read_all(&d, err);
	if (ret >= 0)
		ret = confirm_deadlocks(&d, err) ?: ret;
	if (ret < 0)
		return scan_failed(&d.scan, ret, err);
	dump->time_ns = time_read_ns(CLOCK_REALTIME);
	dump->threads = d.threads;
	d.threads = (thread_list){ 0 };
	add_notes(&d, ret, dump);
	return 0;
}
