/* Class names as Java programmers write them. */
#pragma once

#include "base/alloc.h"

/*
 * "java.lang.String[]" for "[Ljava.lang.String;", as printable text. A hidden class loses its
 * address, so that its name is the same in the next run. The caller frees the result.
 */
char *class_display_name(const char *jcmd_name) never_null;

/* The reverse, for an array. Any other name is only copied. */
char *class_jcmd_name(const char *name) never_null;

/*
 * Drops, in place, the serial numbers that generated classes in a name or a frame get in one run.
 */
void name_drop_serials(char *name);

/*
 * "pool-*-thread-*" for "pool-3-thread-1". Threads with one key are a group. The caller frees it.
 */
char *thread_group_key(const char *name) never_null;

/* Turns each number of `shown` into "*", in place, unless `name`, of the same group, has it too. */
void thread_group_widen(char *shown, const char *name);

/* The length of a display name's package, or 0 if it has none. */
size_t class_package_length(const char *display_name);

/* A display name without its package. */
const char *class_simple_name(const char *display_name);

/* "HashMap.table" for "java.util.HashMap.table". */
const char *frame_without_package(const char *frame);

/* The same behind a prefix, as printable text to free: "static Shop.ORDERS". */
char *frame_short_name(const char *frame) never_null;

bool frame_is_shared(const char *frame);
bool frame_is_thread(const char *frame);

/* Where a thread's frame begins in a name of several frames, or NULL. The rest is from the heap. */
const char *name_find_thread(const char *name);

bool class_is_primitive_array(const char *jcmd_name);
