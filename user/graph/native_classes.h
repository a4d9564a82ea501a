/* The classes whose objects own memory outside the heap, or tell how much. */
#pragma once

#include "base/base.h"

enum native_role {
	NATIVE_NONE,
	IS_DIRECT_BUFFER,
	IS_CLEANER,
	IS_DEFLATER,
	IS_INFLATER,
	IS_DEFLATER_STREAM, /* what its Cleaner frees */
	IS_INFLATER_STREAM,
	IS_SESSION, /* of an Arena */
	IS_RESOURCE_LIST, /* what a session is to free */
	IS_POOL_CHUNK, /* the rest are Netty's */
	IS_POOL_PAGE,
	IS_CACHE_ENTRY,
	IS_POOLED_BUF,
	IS_UNPOOLED_BUF,
};

/* From JDK 26 on, in place of a Cleaner (JDK-8344332). */
#define PHANTOM_CLEANER "java.nio.BufferCleaner$PhantomCleaner"

/* That of the class itself. Its subclasses have the same. */
enum native_role native_role_of(const char *class_name);

/* An object's value is one long field, which is `low`; or up to two int fields. */
struct value_fields {
	const char *high, *low;
};

/*
 * The fields that a block must have as the value for objects of this class and its subclasses. The
 * first choice counts whose fields the class has. NULL after the last.
 */
const struct value_fields *native_value_fields(const char *class_name, size_t choice);
