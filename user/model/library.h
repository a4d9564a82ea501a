/*
 * What lull knows of the JDK and of common libraries: which classes are collections, and which
 * fields explain a leak or hide one. No rule here names an application. Classes go by their display
 * names, and fields by their frames: "java.util.HashMap.table".
 */
#pragma once

#include "base/base.h"

enum class_role {
	ROLE_APPLICATION,
	ROLE_JDK,
	/* The fields of the rest are internals, which say nothing about who holds what. */
	ROLE_VALUE, /* String and the like */
	ROLE_COLLECTION,
	ROLE_PART, /* a node, an entry or a segment of a collection */
	ROLE_WRAPPER, /* stands for what it holds, as an AtomicReference does */
};

/* For an array, that of its elements. */
enum class_role library_class_role(const char *class_name);

static inline bool role_is_internal(enum class_role role)
{
	return role >= ROLE_VALUE;
}

/* Whether it is a map whose one array has two elements for each entry. */
bool library_has_keys_beside_values(const char *class_name);

/* Whether it is a node of a queue, which links to itself once it has been dequeued. */
bool library_links_dequeued_to_itself(const char *class_name);

enum field_trait {
	TRAIT_EXPLAINS = 1 << 0, /* well-known leaks go through it, so a path always shows it */
	TRAIT_SIDE_EFFECT = 1 << 1, /* it holds its target without anybody having meant that */
	TRAIT_BACK_LINK = 1 << 2, /* a collection's second way to its entries */
	TRAIT_SYNTHETIC = 1 << 3, /* made by the compiler: this$0, or what a lambda captures */
	TRAIT_INTERNAL = 1 << 4, /* an internal, although its class is no collection */
};

/* A set of field_trait. `role` is that of the class, which declares the field. */
unsigned library_field_traits(const char *class_name, enum class_role role, const char *field);

/* Whether a frame of a path is an array or an internal field. */
bool frame_is_collection_internal(const char *frame);

/* Whether a path must show this frame, even if it is an internal. */
bool frame_explains_leak(const char *frame);
