/*
 * A copy of a running process's memory as of one moment, which then stands in for it. It has one
 * large range, of which the caller copies the parts that matter, and the pages outside that range
 * that were read while it was being made. Any other page still comes from the process.
 */
#pragma once

#include "base/map.h"
#include "base/range.h"
#include "target/mem.h"

enum still_stage {
	STILL_UNUSED,
	STILL_RECORDING, /* for one thread */
	STILL_FINISHED, /* the process counts as stopped */
};

struct still_image {
	enum still_stage stage;
	struct mem process; /* its own way of reading, which takes `target` */
	struct mem *target;
	struct address_range range;
	VEC(struct still_part {
		struct address_range range;
		size_t offset;
	})
	parts; /* by address; the rest of the range reads as zeroes */
	uint8_t *bytes; /* of the parts */
	size_t used, touched, capacity;
	struct map places; /* a page's address + 1 -> its index in `pages` */
	VEC(struct still_page { uint8_t bytes[MEM_PAGE]; }) pages;
};

/* -ENOMEM if there is no address space for `capacity` bytes of parts. */
int still_image_open(struct still_image *image, struct address_range range,
		     size_t capacity) must_check;
void still_image_close(struct still_image *image);

/* Forgets all that was copied. */
void still_image_start_over(struct still_image *image);

/*
 * A page's first use takes several times as long as copying into it. This does that for a few more,
 * unless `wanted` bytes are ready; then it returns false.
 */
bool still_image_prepare(struct still_image *image, size_t wanted);

/*
 * Makes room for a part, which replaces one with the same start, and overlaps no other. -ENOSPC
 * past the capacity.
 */
int still_image_add(struct still_image *image, struct address_range part) must_check;

/* Copies what the parts have of that range. Threads may call it at once. */
int still_image_refresh(struct still_image *image, struct address_range range) must_check;

/* As mem.read(). */
long still_image_read(struct still_image *image, const struct mem_span *spans, size_t count);
