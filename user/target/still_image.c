#include "target/still_image.h"

#include <sys/mman.h>

#define PREPARED_AT_ONCE MIB

int still_image_open(struct still_image *image, struct address_range range, size_t capacity)
{
	void *bytes = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return -ENOMEM;
	/* A virtual machine may have given its free huge pages back, and is slow to get them again.
	 */
	madvise(bytes, capacity, MADV_NOHUGEPAGE);
	image->range = range;
	image->bytes = bytes;
	image->capacity = capacity;
	return 0;
}

void still_image_close(struct still_image *image)
{
	if (image->bytes)
		munmap(image->bytes, image->capacity);
	map_free(&image->places);
	vec_free(&image->pages);
	vec_free(&image->parts);
}

void still_image_start_over(struct still_image *image)
{
	map_free(&image->places);
	image->pages.len = image->parts.len = image->used = 0;
}

static bool touch_up_to(struct still_image *image, size_t end)
{
	size_t from = image->touched;

	image->touched = MAX(from, roundup(MIN(end, image->capacity), MEM_PAGE));
	if (image->touched > from)
		madvise(image->bytes + from, image->touched - from, MADV_POPULATE_WRITE);
	return image->touched > from;
}

bool still_image_prepare(struct still_image *image, size_t wanted)
{
	return touch_up_to(image, MIN(image->touched + PREPARED_AT_ONCE, wanted));
}

static long read_process(struct still_image *image, struct mem_span span)
{
	return image->process.read(image->target, &span, 1);
}

/* The first that ends after the address, or their number. */
static size_t part_after(const struct still_image *image, vaddr_t address)
{
	size_t low = 0, high = image->parts.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (image->parts.items[middle].range.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int still_image_add(struct still_image *image, struct address_range part)
{
	size_t len = part.end - part.start, at = part_after(image, part.start);
	struct still_part added = { part, image->used };

	if (len > image->capacity - image->used)
		return -ENOSPC;
	touch_up_to(image, image->used + len);
	image->used += len;
	if (at == image->parts.len || image->parts.items[at].range.start != part.start) {
		vec_push(&image->parts, added);
		memmove(&image->parts.items[at + 1], &image->parts.items[at],
			(image->parts.len - 1 - at) * sizeof(added));
	}
	image->parts.items[at] = added;
	return 0;
}

int still_image_refresh(struct still_image *image, struct address_range range)
{
	for (size_t i = part_after(image, range.start);
	     i < image->parts.len && image->parts.items[i].range.start < range.end; i++) {
		const struct still_part *part = &image->parts.items[i];
		vaddr_t from = MAX(range.start, part->range.start);
		long filled = read_process(
			image,
			(struct mem_span){ from,
					   image->bytes + part->offset + (from - part->range.start),
					   MIN(range.end, part->range.end) - from });

		if (filled <= 0)
			return (int)filled ?: -EFAULT;
	}
	return 0;
}

static void read_in_range(const struct still_image *image, struct mem_span span)
{
	vaddr_t end = span.src + span.len;

	memset(span.dst, 0, span.len);
	for (size_t i = part_after(image, span.src);
	     i < image->parts.len && image->parts.items[i].range.start < end; i++) {
		const struct still_part *part = &image->parts.items[i];
		vaddr_t from = MAX(span.src, part->range.start);

		memcpy((char *)span.dst + (from - span.src),
		       image->bytes + part->offset + (from - part->range.start),
		       MIN(end, part->range.end) - from);
	}
}

/* The span lies within one page. */
static long read_in_page(struct still_image *image, struct mem_span span)
{
	vaddr_t page = span.src - span.src % MEM_PAGE;
	const uint64_t *place = map_find(&image->places, page + 1);

	if (!place && image->stage == STILL_FINISHED)
		return read_process(image, span);
	if (!place) {
		struct still_page copy;
		long filled = read_process(image, (struct mem_span){ page, copy.bytes, MEM_PAGE });

		if (filled <= 0)
			return filled;
		*map_at(&image->places, page + 1) = image->pages.len;
		vec_push(&image->pages, copy);
		place = map_find(&image->places, page + 1);
	}
	memcpy(span.dst, image->pages.items[*place].bytes + span.src % MEM_PAGE, span.len);
	return 1;
}

static long read_span(struct still_image *image, struct mem_span span)
{
	if (range_holds(image->range, span.src)) {
		read_in_range(image, span);
		return 1;
	}
	for (size_t done = 0, len; done < span.len; done += len) {
		long filled;

		len = MIN(span.len - done, MEM_PAGE - (span.src + done) % MEM_PAGE);
		filled = read_in_page(
			image, (struct mem_span){ span.src + done, (char *)span.dst + done, len });
		if (filled <= 0)
			return filled;
	}
	return 1;
}

long still_image_read(struct still_image *image, const struct mem_span *spans, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		long filled = read_span(image, spans[i]);

		if (filled <= 0)
			return filled ?: (long)i;
	}
	return (long)count;
}
