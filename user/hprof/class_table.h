/* How the objects of each class of a snapshot are written. */
#pragma once

#include "hprof/format.h"
#include "snapshot/snapshot.h"

/* The ids of what lull adds to a dump. Classes without a mirror get those after them. */
enum {
	INCOMPLETE_ID = 8,
	APPROXIMATE_ID = 16,
	MOVED_ID = 24,
	REPLACEMENTS_ID = 32,
	MOVED_ARRAY_ID = 40
};

/* Writes one field of an instance. */
struct field_step {
	uint32_t offset;
	uint8_t bytes; /* in the dump */
	uint8_t shift; /* that brings its value to the top of a word */
	bool is_reference;
};

struct hprof_class {
	const struct class_layout *layout;
	vaddr_t id; /* its mirror's address; if it lacks one, below any heap; 0 if it is not written
		     */
	bool lacks_mirror;
	uint32_t field_bytes; /* of an instance, in the dump */
	VEC(struct field_step) steps;
};

/* By their layout's index. */
typedef VEC(struct hprof_class) class_table;

class_table class_table_of(const struct snapshot *snapshot);
void class_table_free(class_table *table);

/* HPROF numbers the primitive types as HotSpot does. */
static inline unsigned hprof_type(enum basic_type type)
{
	return type == T_OBJECT ? REFERENCE_TYPE : type;
}

static inline unsigned hprof_value_bytes(enum basic_type type)
{
	return type == T_OBJECT ? 8 : primitive_bytes(type);
}
