#include "process/direct.h"

#include "heap/objects.h"
#include "heap/scan_listing.h"
#include "hotspot/loaders.h"

#define TRIES 20

/* Sets *bits to NULL if java.nio.Bits is not loaded, as before the first buffer. */
static int find_bits(struct heap *heap, const struct class_layout **bits)
{
	autovec defined_classes defined = { 0 };
	const struct vm *vm = heap->gc->vm;
	struct loader_data bootstrap;

	TRY(loader_of_bootstrap(vm, &bootstrap));
	TRY(loader_classes(vm, &bootstrap, &defined));
	/* Oldest first: an agent that rewrites a class leaves a newer, unused one of that name. */
	while (defined.len--) {
		const struct defined_class *class = &defined.items[defined.len];
		autofree char *name = symbol_read(vm, &heap->layouts.fields.names, class->name);

		if (!name)
			return -E_CHANGED;
		if (strcmp(name, "java/nio/Bits") != 0)
			continue;
		*bits = layouts_read(&heap->layouts, class->klass);
		return *bits ? 0 : -ENOTSUP;
	}
	return 0;
}

/* It is tried before any waiting, so that a scan which ran out of time has the figure too. */
static int list_heap(struct scan_ctx *scan, struct heap *heap)
{
	struct heap_listing listing = { 0 };
	uint64_t move_seq = 0;
	struct error unused;
	int ret = gc_move_seq(heap->gc, &move_seq) ?:
			  gc_list_heap(heap->gc, HURRIED, &listing, &unused);

	if (ret < 0)
		ret = scan_list_heap_with_seq(scan, &listing, &move_seq, &unused);
	if (ret == 0)
		heap_set_listing(heap, &listing, move_seq);
	vec_free(&listing.regions);
	return ret;
}

static int read_counter(struct heap *heap, const struct class_layout *bits, uint64_t *bytes)
{
	struct heap_object counter;
	int ret = heap_follow_static(heap, bits, "RESERVED_MEMORY", &counter);

	if (ret == -ENOENT)
		ret = heap_follow_static(heap, bits, "reservedMemory", &counter);
	*bytes = 0;
	if (ret <= 0)
		return ret;
	TRY(heap_cast(&counter, "java.util.concurrent.atomic.AtomicLong"));
	return heap_read_field(&heap->reader, counter, "value", T_LONG, bytes);
}

uint64_t direct_reserved_bytes(struct scan_ctx *scan)
{
	const struct class_layout *bits = NULL;
	autoheap struct heap heap = { 0 };
	struct error unused;
	uint64_t bytes = 0;
	int ret = heap_open(&heap, scan->gc, &unused) ?: -E_CHANGED;

	for (int i = 0; i < TRIES && (ret == -E_CHANGED || ret == -EBUSY || ret == -ERESTART);
	     i++) {
		ret = bits ? 0 : find_bits(&heap, &bits);
		if (!ret && bits)
			ret = list_heap(scan, &heap) ?: read_counter(&heap, bits, &bytes);
	}
	return ret < 0 || bytes >> 56 ? UNKNOWN : bytes;
}
