/* The records of instances and arrays. Writing spends its time here. */
#include "heap/references.h"
#include "hprof/records.h"

#define BATCH 256ULL

/* What the inner loops need. As a local it stays in registers, although they store bytes. */
struct context {
	struct encoder *encoder;
	struct object_set objects;
	struct oop_encoding oops;
	bool narrow;
};

hot struct context context_of(struct encoder *e, bool narrow)
{
	return (struct context){ e, e->snapshot->objects, e->layout.oops, narrow };
}

__attribute__((noinline)) vaddr_t unresolved(struct encoder *e, vaddr_t target)
{
	e->totals.unresolved += !map_find(&e->snapshot->left_out, target);
	return 0;
}

hot vaddr_t load_reference(const struct context *x, const uint8_t *slot)
{
	vaddr_t target;

	if (!reference_load(slot, x->narrow))
		return 0;
	target = snapshot_target(x->oops, slot, x->narrow);
	return likely(object_set_has(x->objects, target)) ? target : unresolved(x->encoder, target);
}

vaddr_t reference_at(struct encoder *e, const uint8_t *slot)
{
	struct context x = context_of(e, e->layout.compressed_oops);

	return load_reference(&x, slot);
}

cold void remember(struct encoder *e, struct cached_record *cached, uint64_t key)
{
	const struct class_layout *layout =
		layouts_known(&e->snapshot->heap.layouts, object_key_klass(&e->layout, key));
	const struct hprof_class *class = &e->classes->items[layout->index];
	bool is_plain = layout->klass.shape == KLASS_INSTANCE &&
			layout->klass.base_bytes <= PLAIN_BYTES &&
			class->field_bytes <= PLAIN_BYTES;

	*cached = (struct cached_record){ key, class, class->steps.items, class->field_bytes,
					  is_plain };
	store(store(store(cached->head, NO_TRACE, 4), class->id, 8), class->field_bytes, 4);
}

hot const struct cached_record *cached_record_of(struct encoder *e, const uint8_t *object)
{
	uint64_t key = object_key(&e->layout, object);
	struct cached_record *cached = &e->cache[hash_word(key) >> (64 - CLASS_CACHE_BITS)];

	if (unlikely(cached->key != key))
		remember(e, cached, key);
	return cached;
}

const struct hprof_class *class_of(struct encoder *e, const uint8_t *object)
{
	return cached_record_of(e, object)->class;
}

hot uint8_t *store_array_head(uint8_t *to, vaddr_t address, const struct hprof_class *class,
			      uint32_t length)
{
	enum basic_type element = class->layout->element;

	to = store(to, element == T_OBJECT ? OBJECT_ARRAY_DUMP : PRIMITIVE_ARRAY_DUMP, 1);
	to = store(store(to, address, 8), (uint64_t)NO_TRACE << 32 | length, 8);
	return element == T_OBJECT ? store(to, class->id, 8) : store(to, element, 1);
}

/* Turns each element in a word of them to big-endian. */
hot uint64_t swap_each(uint64_t word, size_t width)
{
	const uint64_t even = 0x00ff00ff00ff00ff;

	if (width == 2)
		return (word & even) << 8 | (word >> 8 & even);
	word = htobe64(word);
	return width == 4 ? word << 32 | word >> 32 : word;
}

hot uint8_t *store_elements(const struct context *x, uint8_t *to, const uint8_t *from, size_t count,
			    enum basic_type type)
{
	size_t width = hprof_value_bytes(type), len = count * width;

	if (type == T_OBJECT)
		for (size_t i = 0; i < count; i++)
			store(to + 8 * i, load_reference(x, from + i * (x->narrow ? 4 : 8)), 8);
	else if (width == 1 && len <= SLACK)
		memcpy(to, from, SLACK);
	else if (width == 1)
		memcpy(to, from, len);
	else
		for (size_t at = 0; at < len; at += 8)
			memcpy(to + at, &(uint64_t){ swap_each(load_u64(from, at), width) }, 8);
	return to + len;
}

hot uint8_t *store_instance(const struct context *x, uint8_t *to, vaddr_t address,
			    const uint8_t *object, const struct cached_record *cached)
{
	const struct field_step *step = cached->steps;
	size_t field_bytes = cached->field_bytes;

	*to = INSTANCE_DUMP;
	to = mempcpy(store(to + 1, address, 8), cached->head, 16);
	for (const uint8_t *end = to + field_bytes; to < end; step++) {
		struct field_step now = *step;

		store(to,
		      now.is_reference ? load_reference(x, object + now.offset) :
					 load_u64(object, now.offset) << now.shift,
		      8);
		to += now.bytes;
	}
	return to;
}

/* Makes room at `to` for so much, and for a batch of plain objects after it. */
hot uint8_t *make_room(struct encoder *e, const uint8_t *to, size_t len)
{
	e->out.len = to - e->out.items;
	return reserve(e, len + BATCH * (LONGEST_HEAD + PLAIN_BYTES));
}

/* Returns where the record ends. `room` is how much of the copy lies from the object on. */
hot uint8_t *store_other(const struct context *x, uint8_t *to, vaddr_t address,
			 const uint8_t *object, const struct cached_record *cached, size_t room)
{
	struct encoder *e = x->encoder;
	const struct class_layout *layout = cached->class->layout;
	bool is_array = klass_is_array(&layout->klass);
	uint64_t length = is_array ? load_u32(object, e->layout.length_offset) : 0;

	/* The first was checked under the class that had this address when it was copied. */
	if (unlikely(layout->klass.base_bytes + (length << layout->klass.element_shift) > room ||
		     (layout->klass.shape == KLASS_MIRROR &&
		      load_u64(object, e->snapshot->heap.layouts.roots.mirror_klass)))) {
		e->totals.objects--;
		return to;
	}
	if (unlikely(cached->field_bytes + 8 * length > PLAIN_BYTES))
		to = make_room(e, to, cached->field_bytes + 8 * length);
	if (!is_array)
		return store_instance(x, to, address, object, cached);
	return store_elements(x, store_array_head(to, address, cached->class, length),
			      object + layout->klass.base_bytes, length, layout->element);
}

hot void put_objects_as(struct encoder *e, const struct chunk *chunk, bool narrow)
{
	const struct context x = context_of(e, narrow);
	vaddr_t start = chunk->from.at;
	size_t len = chunk_spooled_bytes(chunk), words = chunk_start_words(chunk), count = 0;
	uint8_t *to = reserve(e, 0);

	for (size_t i = 0; i < words; i++)
		for (uint64_t word = chunk->starts[i]; word; word &= word - 1)
			e->offsets[count++] = chunk_offset_of_start(chunk, i, word);
	e->totals.objects += count;
	for (size_t i = 0; i < count; i++) {
		size_t offset = e->offsets[i];
		const uint8_t *object = e->bytes + offset;
		const struct cached_record *cached = cached_record_of(e, object);

		if (unlikely(i % BATCH == 0))
			to = make_room(e, to, 0);
		if (cached->is_plain)
			to = store_instance(&x, to, start + offset, object, cached);
		else
			to = store_other(&x, to, start + offset, object, cached, len - offset);
	}
	e->out.len = to - e->out.items;
}

/* A large array has a record to itself, whose length must fit in 32 bits. */
static void put_slice(struct encoder *e, const struct chunk *chunk)
{
	const struct context x = context_of(e, e->layout.compressed_oops);
	const struct large_array *array = &chunk->array;
	const struct klass *klass = &array->class->klass;
	struct address_range elements = chunk_elements(chunk);
	uint64_t width = hprof_value_bytes(array->class->element);
	uint64_t length = MIN(array->length, (UINT32_MAX - LONGEST_HEAD) / width);
	uint64_t before =
		(elements.start - array->address - klass->base_bytes) >> klass->element_shift;
	uint64_t count = MIN((elements.end - elements.start) >> klass->element_shift,
			     length - MIN(before, length));
	uint8_t *to = reserve(e, RECORD_HEAD_BYTES + LONGEST_HEAD + count * width);

	if (chunk->from.at == array->address) {
		put_head(e, HEAP_DUMP_SEGMENT,
			 (array->class->element == T_OBJECT ? 25 : 18) + length * width);
		to = store_array_head(to + RECORD_HEAD_BYTES, array->address,
				      &e->classes->items[array->class->index], length);
		e->totals.objects++;
		e->totals.cut_arrays += length < array->length;
	}
	to = store_elements(&x, to, e->bytes + (elements.start - chunk->from.at), count,
			    array->class->element);
	e->out.len = to - e->out.items;
}

void hprof_objects(struct encoder *e, const struct chunk *chunk)
{
	size_t body;

	if (chunk->array.class) {
		put_slice(e, chunk);
		return;
	}
	body = begin_heap_record(e);
	if (e->layout.compressed_oops)
		put_objects_as(e, chunk, true);
	else
		put_objects_as(e, chunk, false);
	end_heap_record(e, body);
}
