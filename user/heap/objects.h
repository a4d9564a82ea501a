/*
 * Reads single objects by the names of their fields. Every read of a JVM is checked, as heap.h
 * says. For one thread, while no other decodes references.
 *
 * Beside a failed read, each function can give -EBADMSG if it meets something that is no object or
 * has another type, and -ENOENT if the class has no such field. Those that follow a reference
 * return 1, or 0 for null.
 */
#pragma once

#include "heap/heap.h"

must_check static inline int heap_object_at(struct object_reader *reader, vaddr_t address,
					    struct heap_object *object)
{
	return reader->object_at(reader, address, object);
}

/*
 * Views the object as one of a class that it extends, so that no field of a subclass hides one of
 * that class. -EBADMSG if it extends none of that name.
 */
int heap_cast(struct heap_object *object, const char *class_name) must_check;

/* `slot` is outside the heap, as in hotspot/roots.h. */
int heap_follow_handle(struct heap *heap, vaddr_t slot, struct heap_object *target) must_check;

/* `slot` is in an object. */
int heap_follow_slot(struct heap *heap, vaddr_t slot, struct heap_object *target) must_check;

int heap_follow_field(struct object_reader *reader, struct heap_object object, const char *name,
		      struct heap_object *target) must_check;

int heap_follow_static(struct heap *heap, const struct class_layout *class, const char *name,
		       struct heap_object *target) must_check;

/* The bits of a primitive field. */
int heap_read_field(struct object_reader *reader, struct heap_object object, const char *name,
		    enum basic_type type, uint64_t *value) must_check;

/*
 * The start of a String or a char[], in modified UTF-8 like the JVM's other names. The caller frees
 * *text, which is NULL after a failure.
 */
int heap_read_string(struct object_reader *reader, struct heap_object string, size_t max_chars,
		     char **text) must_check;

/* 0 for the failures that say only that the object is not as expected. */
static inline int unless_missing(int ret)
{
	return ret == -EFAULT || ret == -EBADMSG || ret == -ENOENT ? 0 : ret;
}
