/* What a dump needs to know of each class. It outlasts the JVM. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "hotspot/classes.h"
#include "hotspot/fields.h"
#include "hotspot/roots.h"

/* As HPROF numbers them. */
enum basic { OBJECT = 2, BOOLEAN = 4, CHAR, FLOAT, DOUBLE, BYTE, SHORT, INT, LONG };

static inline unsigned basic_bytes(enum basic basic)
{
	return basic == OBJECT ? 8 : 1U << (basic & 3);
}

struct member {
	uint32_t offset;
	uint8_t basic;
	bool is_injected;
	char *name;
};

typedef VEC(struct member) members;

/* Writes one field of an instance. */
struct field_step {
	uint32_t offset;
	uint8_t bytes; /* in the dump */
	uint8_t shift; /* that brings its value to the top of a word */
	bool is_reference;
};

#define FEW_REFERENCES 8

struct type {
	struct klass klass; /* with a name of its own, as HPROF spells it */
	struct type *super;
	members statics;
	members fields; /* its own, then its super's, as an instance is written */
	size_t own_fields;
	uint32_t field_bytes; /* of those, in the dump */
	VEC(uint32_t) references; /* the offsets of those that hold one */
	uint32_t first_references[FEW_REFERENCES];
	bool is_plain; /* an object of it has no references but those */
	VEC(struct field_step) steps;
	uint8_t element; /* enum basic */
	vaddr_t mirror_slot, constants_slot;
	vaddr_t id; /* its mirror's address, once the dump is sealed */
	atomic_bool has_objects;
	bool is_used; /* the dump holds its mirror, or objects of it or of a subclass */
	bool lacks_mirror; /* so its id is made up */
};

struct types {
	const struct vm *vm;
	struct classes *classes;
	struct field_layout fields;
	struct root_layout roots;
	struct object_layout layout;
	pthread_mutex_t lock;
	VEC(struct type *) all;
	struct map by_class; /* a class's id + 1 -> its index + 1 */
	struct map by_address; /* of a Klass -> the index + 1 of the last type there */
};

int types_open(struct types *types, const struct vm *vm, struct classes *classes,
	       struct error *err) must_check;
void types_close(struct types *types);

/* Reads it if need be; NULL if it is no class. Safe to call from several threads. */
struct type *types_read(struct types *types, vaddr_t klass);

/* One that was read before, or NULL. */
struct type *types_known(const struct types *types, vaddr_t klass);
