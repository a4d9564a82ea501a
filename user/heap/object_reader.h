/* Where heap/objects.h gets single objects from: a JVM's heap, or a dump. */
#pragma once

#include "heap/layouts.h"

struct heap_object {
	vaddr_t address;
	const struct class_layout *class;
};

/* Beside a failed read, each can give -EBADMSG if it meets something that is no object. */
struct object_reader {
	int (*object_at)(struct object_reader *reader, vaddr_t address, struct heap_object *object);
	/* Gives the bits of each primitive, and the target of each reference or 0. */
	int (*read_fields)(struct object_reader *reader, vaddr_t object,
			   const struct class_field *fields, size_t count, uint64_t *values);
	/* The start of a primitive array, in this machine's byte order. Returns how many bytes. */
	int (*read_elements)(struct object_reader *reader, struct heap_object array, void *elements,
			     size_t max_bytes);
};
