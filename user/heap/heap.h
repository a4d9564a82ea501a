/*
 * A JVM's heap as of one listing. What is read through it is checked: once any object has moved
 * since that listing, a read gives -EBUSY, and the caller must list the heap again.
 */
#pragma once

#include "gc/references.h"
#include "gc/region_index.h"
#include "heap/object_reader.h"

struct heap {
	struct gc *gc;
	struct object_reader reader;
	struct class_layouts layouts;
	struct region_index regions;
	uint64_t move_seq;
	bool is_unchecked; /* whoever sets this verifies afterwards the regions that it relies on */
	pthread_mutex_t lock; /* of native_pages */
	struct map native_pages; /* a page that a stack points to -> 1, or 2 if it is resident */
};

/* On failure too, it is for heap_close(). That needs the JVM no more. */
int heap_open(struct heap *heap, struct gc *gc, struct error *err) must_check;
void heap_close(struct heap *heap);

#define autoheap __attribute__((cleanup(heap_close)))

/* Moves on to a new listing. No other thread may use the heap meanwhile. */
void heap_set_listing(struct heap *heap, const struct heap_listing *listing, uint64_t move_seq);

/* Ends some reads: `result` if they can be believed, else -EBUSY. */
must_check static inline int heap_confirm(const struct heap *heap, int result)
{
	return heap->is_unchecked ? result : gc_confirm(heap->gc, heap->move_seq, result);
}

must_check static inline int heap_read(const struct heap *heap, vaddr_t src, void *dst, size_t len)
{
	return heap_confirm(heap, mem_read(heap->gc->vm->mem, src, dst, len));
}

/* Whether the address lies in a region. */
static inline bool heap_holds(const struct heap *heap, vaddr_t address)
{
	return region_index_find(&heap->regions, address) != NO_REGION;
}

/*
 * The class of the object with this head, or NULL. Sets *bytes to its size, or to 0 if it is none.
 */
const struct klass *heap_class_of(const struct heap *heap, const uint8_t *head, uint64_t *bytes);
