#include "target/still_image.h"

#include <sys/mman.h>

int still_image_open(struct still_image *image, struct address_range range)
{
	void *bytes = mmap(NULL, range.end - range.start, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (bytes == MAP_FAILED)
		return -ENOMEM;
	madvise(bytes, range.end - range.start, MADV_HUGEPAGE);
	image->range = range;
	image->bytes = bytes;
	return 0;
}

void still_image_close(struct still_image *image)
{
	if (image->bytes)
		munmap(image->bytes, image->range.end - image->range.start);
	map_free(&image->places);
	vec_free(&image->pages);
}

void still_image_record(struct still_image *image)
{
	map_free(&image->places);
	image->pages.len = 0;
	image->stage = STILL_RECORDING;
}

static long read_process(struct still_image *image, struct mem_span span)
{
	return image->process.read(image->target, &span, 1);
}

static bool is_within(const struct still_image *image, vaddr_t start, uint64_t len)
{
	return range_holds(image->range, start) && len <= image->range.end - start;
}

int still_image_copy(struct still_image *image, struct address_range part)
{
	long filled = 0;

	if (is_within(image, part.start, part.end - part.start))
		filled = read_process(
			image, (struct mem_span){ part.start,
						  image->bytes + (part.start - image->range.start),
						  part.end - part.start });
	return filled > 0 ? 0 : (int)filled ?: -EFAULT;
}

void still_image_clear(struct still_image *image, struct address_range part)
{
	vaddr_t whole = MIN(roundup(part.start, MEM_PAGE), part.end);

	memset(image->bytes + (part.start - image->range.start), 0, whole - part.start);
	madvise(image->bytes + (whole - image->range.start),
		(part.end - whole) / MEM_PAGE * MEM_PAGE, MADV_DONTNEED);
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
	if (is_within(image, span.src, span.len)) {
		memcpy(span.dst, image->bytes + (span.src - image->range.start), span.len);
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
