/* Types, small macros and clean-up attributes that every layer uses. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* An address in the target. Never a C pointer. */
typedef uint64_t vaddr_t;

/* A figure that could not be had. It is never shown, or added up, as zero. */
#define UNKNOWN UINT64_MAX

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
/* For the loops in which lull spends its time, and for what they seldom need. */
#define hot static inline __attribute__((always_inline))
#define cold static __attribute__((noinline))
#define must_check __attribute__((warn_unused_result))
#define printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Returns from the caller with the negative errno of a call that failed. */
#define TRY(call)                       \
	do {                            \
		int try_ret = (call);   \
		if (try_ret < 0)        \
			return try_ret; \
	} while (0)

/* For qsort: -1, 0 or 1, with no overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort and bsearch, on words or on structs that begin with one. */
static inline int compare_u64(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline uint64_t align_up(uint64_t value, uint64_t power_of_two)
{
	return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/* Without an instruction for it, the compiler's own is a call. */
static inline unsigned count_bits(uint64_t word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

static inline uint32_t load_u32(const void *bytes, size_t offset)
{
	uint32_t value;

	memcpy(&value, (const char *)bytes + offset, sizeof(value));
	return value;
}

static inline uint64_t load_u64(const void *bytes, size_t offset)
{
	uint64_t value;

	memcpy(&value, (const char *)bytes + offset, sizeof(value));
	return value;
}

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_if_open(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define autofree __attribute__((cleanup(free_pointee)))
#define autoclose __attribute__((cleanup(close_if_open)))
