#include "heap/heap.h"

static struct heap *heap_of(struct object_reader *reader)
{
	return container_of(reader, struct heap, reader);
}

static int object_at(struct object_reader *reader, vaddr_t address, struct heap_object *object)
{
	struct heap *heap = heap_of(reader);
	const struct object_layout *objects = &heap->layouts.objects;
	uint8_t header[24] = { 0 };

	/* No more than the header: the smallest object may lie at the very end of a mapping. */
	TRY(heap_read(heap, address, header, objects->length_offset));
	*object = (struct heap_object){
		address,
		layouts_read(&heap->layouts, object_key_klass(objects, object_key(objects, header)))
	};
	return object->class ? 0 : -EBADMSG;
}

static int read_fields(struct object_reader *reader, vaddr_t object,
		       const struct class_field *fields, size_t count, uint64_t *values)
{
	const struct heap *heap = heap_of(reader);
	const struct object_layout *objects = &heap->layouts.objects;
	autofree struct mem_span *spans = xcalloc(count + 1, sizeof(*spans));

	for (size_t i = 0; i < count; i++) {
		values[i] = 0;
		spans[i] = (struct mem_span){ object + fields[i].offset, &values[i],
					      field_bytes(objects, fields[i].type) };
	}
	TRY(heap_confirm(heap, mem_gather(heap->gc->vm->mem, spans, count)));
	for (size_t i = 0; i < count; i++) {
		vaddr_t found[2];
		int targets;

		if (fields[i].type != T_OBJECT)
			continue;
		targets = gc_decode(heap->gc, values[i], objects->compressed_oops, found);
		TRY(targets);
		values[i] = targets ? found[0] : 0;
	}
	return 0;
}

static int read_elements(struct object_reader *reader, struct heap_object array, void *elements,
			 size_t max_bytes)
{
	const struct heap *heap = heap_of(reader);
	const struct klass *klass = &array.class->klass;
	uint32_t length;
	size_t bytes;

	TRY(heap_read(heap, array.address + heap->layouts.objects.length_offset, &length,
		      sizeof(length)));
	bytes = MIN((uint64_t)length << klass->element_shift, max_bytes);
	return heap_read(heap, array.address + klass->base_bytes, elements, bytes) ?: (int)bytes;
}

int heap_open(struct heap *heap, struct gc *gc, struct error *err)
{
	*heap = (struct heap){ gc,
			       { object_at, read_fields, read_elements },
			       .lock = PTHREAD_MUTEX_INITIALIZER };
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
