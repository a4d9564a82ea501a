/*
 * Allocation that cannot fail: out of memory, lull says so and exits with status 1. Callers bound
 * every size that comes from the target or from a file before they allocate.
 */
#pragma once

#include <stdarg.h>

#include "base/base.h"

#define never_null __attribute__((returns_nonnull, warn_unused_result))

void *xcalloc(size_t count, size_t size) never_null;
void *xrealloc(void *old, size_t count, size_t size) never_null;
char *xstrdup(const char *text) never_null;
char *xasprintf(const char *format, ...) printf_like(1) never_null;
char *xvasprintf(const char *format, va_list arguments) never_null;

/* A growing array. All zeroes is an empty one. */
#define VEC(type)                \
	struct {                 \
		type *items;     \
		size_t len, cap; \
	}

typedef VEC(uint8_t) byte_list;

/* Appends a value. Pointers into the array do not survive it. */
#define vec_push(vec, ...)                                                                        \
	do {                                                                                      \
		if ((vec)->len == (vec)->cap) {                                                   \
			(vec)->cap = (vec)->cap ? 2 * (vec)->cap : 4;                             \
			(vec)->items = xrealloc((vec)->items, (vec)->cap, sizeof(*(vec)->items)); \
		}                                                                                 \
		(vec)->items[(vec)->len] = (__VA_ARGS__);                                         \
		(vec)->len++;                                                                     \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->len - 1])

#define vec_for_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

#define vec_sort(vec, compare)                                                           \
	do {                                                                             \
		if ((vec)->len)                                                          \
			qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare); \
	} while (0)

#define vec_free(vec)                           \
	do {                                    \
		free((vec)->items);             \
		memset(vec, 0, sizeof(*(vec))); \
	} while (0)

/* For a local VEC, whose first member is its one allocation. */
#define autovec autofree
