/*
 * The places in an object that hold references: its fields, an array's elements, and the static
 * fields in a mirror. The frames of a stack chunk can only be guessed at; see stack_words.h.
 */
#pragma once

#include "heap/layouts.h"

struct reference {
	uint64_t offset; /* from the start of the object */
	enum strength strength;
};

/* First a run of strong references that lie side by side, and then the fields. */
struct reference_iter {
	uint64_t at, end;
	uint32_t width;
	const struct reference_field *field, *fields_end;
};

/* Only those between two offsets, as in a slice of a large array. */
hot struct reference_iter references_between(uint64_t from, uint64_t to, uint32_t width)
{
	return (struct reference_iter){ from, to, width };
}

/* `object` is a copy of all `bytes` of it. No reference lies outside those. */
hot struct reference_iter references_of(const struct class_layouts *layouts,
					const struct class_layout *class, const uint8_t *object,
					uint64_t bytes)
{
	uint32_t width = object_reference_bytes(&layouts->objects);
	uint64_t first = class->klass.base_bytes, count = 0;
	const struct reference_field *fields = class->references.items;

	if (class->klass.shape == KLASS_OBJECT_ARRAY)
		count = load_u32(object, layouts->objects.length_offset);
	if (class->klass.shape == KLASS_MIRROR)
		count = load_u32(object, layouts->roots.mirror_statics);
	return (struct reference_iter){ first, MIN(first + count * width, bytes), width, fields,
					fields ? fields + class->references.len : NULL };
}

/* False after the last. */
hot bool references_next(struct reference_iter *iter, struct reference *reference)
{
	if (iter->at + iter->width <= iter->end) {
		*reference = (struct reference){ iter->at, STRENGTH_STRONG };
		iter->at += iter->width;
		return true;
	}
	if (iter->field == iter->fields_end)
		return false;
	*reference = (struct reference){ iter->field->offset, iter->field->strength };
	iter->field++;
	return true;
}

/* The bits of a reference, for gc/references.h. */
hot uint64_t reference_load(const uint8_t *slot, bool narrow)
{
	return narrow ? load_u32(slot, 0) : load_u64(slot, 0);
}
