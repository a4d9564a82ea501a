/*
 * Where each class has its fields, and how strongly its references hold. Safe to use from several
 * threads. A layout outlasts its class, and the JVM.
 */
#pragma once

#include <pthread.h>

#include "hotspot/classes.h"
#include "hotspot/fields.h"
#include "hotspot/roots.h"

/* As HotSpot numbers them. An array is an object. */
enum basic_type {
	T_BOOLEAN = 4,
	T_CHAR,
	T_FLOAT,
	T_DOUBLE,
	T_BYTE,
	T_SHORT,
	T_INT,
	T_LONG,
	T_OBJECT
};

/* In that order. */
#define PRIMITIVE_LETTERS "ZCFDBSIJ"

/* By the first letter of a signature. */
enum basic_type basic_type_of(char signature);

static inline unsigned primitive_bytes(enum basic_type type)
{
	return 1U << (type & 3);
}

/* Strongest first. */
enum strength {
	STRENGTH_STRONG,
	STRENGTH_SOFT,
	STRENGTH_WEAK,
	STRENGTH_FINAL,
	STRENGTH_PHANTOM,
	STRENGTH_NONE, /* a link that the collector keeps for itself */
};

struct class_field {
	char *name;
	uint32_t offset; /* in an instance; if static, in the class's mirror */
	uint8_t type; /* enum basic_type */
	uint8_t strength; /* enum strength */
	bool is_injected; /* added by the JVM, unseen by Java */
	bool is_link; /* its type is the class that declares it, as with a list's next */
	bool is_untyped; /* its type is Object or Object[], as in a generic container */
};

typedef VEC(struct class_field) class_fields;

/* A field that holds a reference, small enough for inner loops. */
struct reference_field {
	uint32_t offset;
	uint32_t strength;
};

#define FEW_REFERENCES 8

struct class_layout {
	struct klass klass; /* a copy, with a name of its own */
	char *stored_name; /* as in a class file: "java/lang/String" */
	uint32_t index; /* in class_layouts.all */
	const struct class_layout *super; /* of an array, Object */
	class_fields statics;
	class_fields fields; /* its own, then all of its super's */
	size_t own_fields;
	VEC(struct reference_field) references; /* those of `fields` that hold one, in that order */
	/* If set, an object of the class has no references but those at first_references. */
	bool has_few_references;
	uint32_t first_references[FEW_REFERENCES];
	uint8_t element; /* enum basic_type, of an array */
	uint32_t frames_sp_offset, frames_size_offset; /* of a stack chunk's two fields */
	/*
	 * Outside the heap. The first is 0 for a class of the CDS archive that is not loaded yet.
	 */
	vaddr_t mirror_slot, constants_slot;
	vaddr_t super_address; /* of its Klass. 0 for Object and for an array */
	bool is_hidden; /* it can be unloaded while its loader lives on */
};

struct class_layouts {
	const struct vm *vm;
	struct classes *classes;
	struct field_layout fields;
	struct root_layout roots;
	struct object_layout objects;
	uint64_t super_offset; /* in a Klass */
	pthread_mutex_t lock;
	VEC(struct class_layout *) all; /* Object first, and each class after its super */
	size_t listed_count; /* the first so many were in the JVM's list of loaded classes */
	struct map by_class; /* a class's id + 1 -> its index + 1 */
	struct map by_address; /* of a Klass -> the index + 1 of the last class there */
};

/* On failure too, they are for layouts_close(). */
int layouts_open(struct class_layouts *layouts, const struct vm *vm, struct classes *classes,
		 struct error *err) must_check;
void layouts_close(struct class_layouts *layouts);

/* Reads it if need be. NULL if that is no Klass, or its fields cannot be read. */
const struct class_layout *layouts_read(struct class_layouts *layouts, vaddr_t klass);

/*
 * Reads those of all loaded classes at once, which is several times as fast as one by one. At the
 * deadline it leaves the rest to layouts_read().
 */
int layouts_read_loaded(struct class_layouts *layouts, unsigned threads,
			uint64_t deadline_ns) must_check;

/* One that was read before, or NULL. Needs no JVM, but no thread may be in layouts_read(). */
const struct class_layout *layouts_known(const struct class_layouts *layouts, vaddr_t klass);

/* For a class that has its own fields: adds those of its super, the strengths and `references`. */
void layout_inherit(struct class_layout *class);

/*
 * Writes the offsets of the slots of an object that is no array, first a mirror's static
 * fields and then its own, and returns how many there are. `mirrored` is the class that it stands
 * for, or NULL.
 */
size_t layout_slot_offsets(const struct class_layout *class, const struct class_layout *mirrored,
			   uint32_t *offsets);

/* That gives at most so many. */
static inline size_t layout_most_slots(const struct class_layout *class,
				       const struct class_layout *mirrored)
{
	return class->references.len + (mirrored ? mirrored->statics.len : 0);
}

/* The first of that name, which is the subclass's if one hides another; or NULL. */
const struct class_field *fields_find(const class_fields *fields, const char *name);

static inline unsigned field_bytes(const struct object_layout *objects, enum basic_type type)
{
	return type == T_OBJECT ? object_reference_bytes(objects) : primitive_bytes(type);
}
