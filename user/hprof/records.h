/* What the files of the encoder share. */
#pragma once

#include <endian.h>

#include "hprof/encoder.h"
#include "hprof/format.h"

#define LONGEST_HEAD 25
/* Values are stored in whole words, and short arrays as if they were this long. */
#define SLACK 32
/* An empty stack trace, which every object and class names. Each thread's follows. */
#define NO_TRACE 1

hot uint8_t *reserve(struct encoder *e, size_t len)
{
	if (unlikely(e->out.len + len + SLACK > e->out.cap)) {
		e->out.cap = 2 * (e->out.len + len + SLACK);
		e->out.items = xrealloc(e->out.items, e->out.cap, 1);
	}
	return e->out.items + e->out.len;
}

hot uint8_t *store(uint8_t *to, uint64_t value, unsigned len)
{
	value = htobe64(value << (64 - 8 * len));
	memcpy(to, &value, sizeof(value));
	return to + len;
}

static inline void put(struct encoder *e, uint64_t value, unsigned len)
{
	store(reserve(e, len), value, len);
	e->out.len += len;
}

static inline void put_bytes(struct encoder *e, const void *bytes, size_t len)
{
	memcpy(reserve(e, len), bytes, len);
	e->out.len += len;
}

static inline void put_head(struct encoder *e, enum record record, uint64_t len)
{
	put(e, record, 1);
	put(e, len, 8); /* the upper half is its time, since the header's */
}

static inline size_t begin_heap_record(struct encoder *e)
{
	put_head(e, HEAP_DUMP_SEGMENT, 0);
	return e->out.len;
}

static inline void end_heap_record(struct encoder *e, size_t body)
{
	uint32_t len = htobe32(e->out.len - body);

	memcpy(e->out.items + body - sizeof(len), &len, sizeof(len));
	if (!len)
		e->out.len -= RECORD_HEAD_BYTES;
}

/* The record of a name, unless it has one; and then its id. */
void put_name(struct encoder *e, const char *name);
void put_name_id(struct encoder *e, const char *name);

/* After the LOAD_CLASS records. */
void hprof_stacks(struct encoder *e);

/* A stack is written up to the first method of a class that the dump lacks. */
size_t hprof_frame_count(const struct encoder *e, const struct thread_root *thread);

/* Of an object in the chunk in hand. */
const struct hprof_class *class_of(struct encoder *e, const uint8_t *object);

/* The id that a slot's reference is written as. */
vaddr_t reference_at(struct encoder *e, const uint8_t *slot);

/* Returns null, and counts it unless the target was left out on purpose. */
vaddr_t unresolved(struct encoder *e, vaddr_t target);
