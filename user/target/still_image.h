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
	uint8_t *bytes; /* of the range */
	struct map places; /* a page's address + 1 -> its index in `pages` */
	VEC(struct still_page { uint8_t bytes[MEM_PAGE]; }) pages;
};

/* -ENOMEM if there is no address space for the range. */
int still_image_open(struct still_image *image, struct address_range range) must_check;
void still_image_close(struct still_image *image);

/* Forgets the pages, and begins to record. */
void still_image_record(struct still_image *image);

/* A part of the range. */
int still_image_copy(struct still_image *image, struct address_range part) must_check;

/* Makes it zeroes, since it may have what an earlier attempt copied. */
void still_image_clear(struct still_image *image, struct address_range part);

/* As mem.read(). */
long still_image_read(struct still_image *image, const struct mem_span *spans, size_t count);
