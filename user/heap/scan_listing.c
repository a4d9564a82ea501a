#include "heap/scan_listing.h"

#include "base/time.h"

#define STILL_FOR_NS (5 * NS_PER_MS)

/* Its threads stop one by one, and the state shown is that of the first. */
static void see_if_frozen(struct scan_ctx *scan)
{
	const struct source *source = scan->gc->vm->source;
	uint64_t cpu_ns;

	scan->frozen_cpu_ns = UNKNOWN;
	if (source_state(source) != SOURCE_STOPPED)
		return;
	cpu_ns = source_cpu_ns(source);
	time_sleep_ns(STILL_FOR_NS);
	if (cpu_ns == source_cpu_ns(source))
		scan->frozen_cpu_ns = cpu_ns;
}

/* -EBUSY if the heap can now be listed after all. */
static int enter_stopped_pause(struct scan_ctx *scan, struct error *err)
{
	const struct source *source = scan->gc->vm->source;
	const char *phase;

	if (gc_allow_stopped_marking(scan->gc, scan->frozen_cpu_ns, scan->needs_marks, &phase))
		return -EBUSY;
	if (source->file_name)
		return fail(err, EDEADLK,
			    "%s was taken in the middle of a collection (%s), so its heap is not "
			    "whole; take another, or use a heap dump",
			    source->file_name, phase);
	return fail(err, EDEADLK,
		    "pid %1$d is stopped in the middle of a collection (%2$s), so its heap "
		    "is not whole; let it go on with `kill -CONT %1$d`",
		    source->pid, phase);
}

int scan_list_heap(struct scan_ctx *scan, struct heap_listing *listing, struct error *err)
{
	struct heap_listing fresh = { 0 };
	int ret;

	do {
		if (scan_check(scan) == -ERESTART) {
			scan->stop = 0;
			see_if_frozen(scan);
		}
		if (!scan->needs_marks)
			gc_allow_markings(scan->gc);
		ret = scan->stop ?: gc_list_heap(scan->gc, scan_urgency(scan), &fresh, err);
		if (ret == -EBUSY && scan_is_frozen(scan) && !scan_confirm(scan))
			ret = enter_stopped_pause(scan, err);
		if (ret == -EBUSY)
			clock_wait(&scan->gc->clock);
	} while (ret == -EBUSY);
	free(ret ? fresh.regions.items : listing->regions.items);
	if (!ret)
		*listing = fresh;
	return ret;
}

int scan_list_heap_with_seq(struct scan_ctx *scan, struct heap_listing *listing, uint64_t *move_seq,
			    struct error *err)
{
	struct gc *gc = scan->gc;
	struct heap_listing fresh = { 0 };
	uint64_t before = 0, after = 0;
	int ret;

	do {
		int quiet = gc_move_seq(gc, &before);

		ret = scan_list_heap(scan, &fresh, err);
		ret = ret ?: quiet;
		ret = ret ?: gc_move_seq(gc, &after);
	} while (ret == -EBUSY || (!ret && before != after));
	free(ret ? fresh.regions.items : listing->regions.items);
	if (!ret) {
		*listing = fresh;
		*move_seq = after;
	}
	return ret;
}

int scan_list_again(struct scan_ctx *scan, struct heap *heap, struct error *err)
{
	struct heap_listing listing = { 0 };
	uint64_t move_seq;
	int ret = scan_list_heap_with_seq(scan, &listing, &move_seq, err);

	if (!ret)
		heap_set_listing(heap, &listing, move_seq);
	vec_free(&listing.regions);
	return ret;
}
