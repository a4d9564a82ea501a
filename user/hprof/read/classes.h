/*
 * A dump's classes as layouts, like those of a JVM. But a field's offset counts back from the end
 * of its object's record, where a superclass has the same fields in every subclass. It is 0 for a
 * field that the records lack. The offset of a static field is its index in `static_values`.
 */
#pragma once

#include "hprof/read/survey.h"

/* A reference that a class holds apart from its static fields, such as to its loader. */
struct mirror_reference {
	char *name; /* of the field of java.lang.Class, if there is such a one */
	uint64_t target;
};

struct dumped_class {
	struct class_head head; /* its id is 0 if lull had to make the class up */
	struct class_layout *layout;
	uint32_t record_bytes; /* of an instance's fields */
	uint32_t mirror_bytes; /* in the JVM: see sizes.h */
	VEC(uint64_t) static_values;
	VEC(struct mirror_reference) references;
};

struct dump_classes {
	struct class_layouts layouts; /* of no JVM */
	VEC(struct dumped_class) all; /* by the index of their layouts */
	struct map by_id; /* -> index */
	uint32_t primitive_arrays[T_LONG + 1], object_array, mirror, unknown; /* indexes */
	bool says_incomplete, says_approximate; /* lull wrote the dump, and marked it */
};

/* Fills a zeroed one, which is to be freed also on failure. Sizes are left to sizes.h. */
int dump_classes_read(struct survey *survey, const char *name, struct dump_classes *classes,
		      struct error *err) must_check;
void dump_classes_free(struct dump_classes *classes);

/* NULL if there is none. */
static inline const struct dumped_class *dump_class_with_id(const struct dump_classes *classes,
							    uint64_t id)
{
	const uint64_t *index = id ? map_find(&classes->by_id, id) : NULL;

	return index ? &classes->all.items[*index] : NULL;
}

/* An instance whose class is missing or does not fit its record gets `unknown`, which has no field.
 */
hot const struct dumped_class *dump_class_of(const struct dump_classes *classes,
					     const struct dump_record *record)
{
	const struct dumped_class *class;

	if (record->tag == PRIMITIVE_ARRAY_DUMP)
		return &classes->all.items[classes->primitive_arrays[record->class_id]];
	class = dump_class_with_id(classes, record->class_id);
	if (record->tag == OBJECT_ARRAY_DUMP)
		return class && class->layout->klass.shape == KLASS_OBJECT_ARRAY ?
			       class :
			       &classes->all.items[classes->object_array];
	return class && !klass_is_array(&class->layout->klass) &&
			       class->record_bytes == record->end - record->body ?
		       class :
		       &classes->all.items[classes->unknown];
}

/* The bits of a field, given the end of its object's record. */
hot uint64_t dumped_field(const uint8_t *end, uint32_t offset, unsigned bytes)
{
	return offset ? load_big(end - offset, bytes) : 0;
}

/* Each class's mirror has a number after those of the objects. NO_NUMBER for null or no object. */
hot uint32_t dump_number_of(const struct survey *survey, const struct dump_classes *classes,
			    struct id_memo *memo, uint64_t id)
{
	uint32_t number = id ? ids_find(&survey->ids, memo, id) : NO_NUMBER;
	const struct dumped_class *class =
		number == NO_NUMBER ? dump_class_with_id(classes, id) : NULL;

	return class ? survey->numbers + class->layout->index : number;
}
