#include "heap/heap.h"

int heap_open(struct heap *heap, struct gc *gc, struct error *err)
{
	*heap = (struct heap){ gc, .lock = PTHREAD_MUTEX_INITIALIZER };
	return layouts_open(&heap->layouts, gc->vm, gc->classes, err);
}

void heap_close(struct heap *heap)
{
	layouts_close(&heap->layouts);
	region_index_free(&heap->regions);
	map_free(&heap->native_pages);
}

void heap_set_listing(struct heap *heap, const struct heap_listing *listing, uint64_t move_seq)
{
	region_index_free(&heap->regions);
	heap->regions = region_index_of(listing);
	heap->move_seq = move_seq;
}

const struct klass *heap_class_of(const struct heap *heap, const uint8_t *head, uint64_t *bytes)
{
	const struct object_layout *objects = &heap->layouts.objects;
	uint64_t key = object_key(objects, head);
	const struct klass *klass =
		key ? classes_find(heap->gc->classes, object_key_klass(objects, key)) : NULL;

	*bytes = klass ? classes_object_size(heap->gc->classes, klass, head) : 0;
	return *bytes ? klass : NULL;
}
