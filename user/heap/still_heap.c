#include "heap/still_heap.h"

#include "base/time.h"
#include "heap/roots.h"
#include "heap/scan_listing.h"
#include "heap/tlab_holes.h"
#include "hotspot/areas.h"

#define TRYING_NS (2 * NS_PER_S)
#define RETRY_NS (200 * NS_PER_US)
/* The rest is for the graph. */
#define MEMORY_SHARE 2

struct copying {
	struct still_image *image;
	struct scan_ctx scan;
	struct heap heap;
	struct tlab_layout tlabs;
	struct root_list roots;
	struct heap_listing first, second;
	address_ranges first_holes;
	uint64_t move_seq;
};

/* A humongous object may be half made. */
static bool is_in_bulk(const struct region *region)
{
	return !region->humongous;
}

/* Up to where the bulk has a region of the second listing. */
static vaddr_t end_of_bulk(const struct copying *c, const struct region *region)
{
	const struct region *earlier =
		bsearch(&region->start, c->first.regions.items, c->first.regions.len,
			sizeof(*region), address_against_range);

	return earlier && is_in_bulk(earlier) && earlier->start == region->start &&
			       (earlier->allocating || earlier->top == region->top) ?
		       earlier->top :
		       region->start;
}

/* Asks the JVM itself, and not the pages that were recorded. */
static int confirm(struct copying *c)
{
	enum still_stage stage = c->image->stage;
	int ret;

	c->image->stage = STILL_UNUSED;
	ret = gc_confirm(c->scan.gc, c->move_seq, 0);
	c->image->stage = stage;
	return ret;
}

/* It fails once a collection has begun. */
static int copy_part(struct copying *c, vaddr_t start, vaddr_t end)
{
	if (start >= end)
		return 0;
	return still_image_copy(c->image, (struct address_range){ start, end }) ?: confirm(c);
}

static int find_holes(struct copying *c, address_ranges *holes)
{
	holes->len = 0;
	return tlab_holes_find(c->scan.gc, &c->tlabs, 0, &(uint64_t){ 0 }, holes);
}

static int copy_bulk(struct copying *c)
{
	TRY(find_holes(c, &c->first_holes));
	vec_for_each(region, &c->first.regions)
		TRY(is_in_bulk(region) ? copy_part(c, region->start, region->top) : 0);
	return 0;
}

static int copy_new_objects(struct copying *c)
{
	vec_for_each(hole, &c->first_holes)
		TRY(still_image_refresh(c->image, *hole));
	vec_for_each(region, &c->second.regions)
		TRY(copy_part(c, end_of_bulk(c, region), region->top));
	return 0;
}

/* A scan reports those that cannot be read. */
static void record_class_handles(struct copying *c)
{
	vec_for_each(layout, &c->heap.layouts.all) {
		const vaddr_t slots[] = { (*layout)->mirror_slot, (*layout)->constants_slot };

		for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
			if (slots[i])
				(void)!mem_u32(c->scan.gc->vm->mem, slots[i], &(uint32_t){ 0 });
	}
}

/* Reads all outside the heap that a scan will, and that a collection or a thread may change. */
static int record(struct copying *c, struct error *err)
{
	autovec address_ranges holes = { 0 };
	struct gc *gc = c->scan.gc;

	TRY(gc_confirm(gc, c->move_seq, gc_list_heap(gc, HURRIED, &c->second, err)));
	TRY(find_holes(c, &holes));
	TRY(copy_new_objects(c));
	record_class_handles(c);
	heap_set_listing(&c->heap, &c->second, c->move_seq);
	return roots_list(&c->heap, &c->second, &c->roots);
}

/*
 * The bulk comes before the listing that counts, so that nothing in it points beyond that. It
 * includes eden, where the head of a growing list may have its holder.
 */
static int attempt(struct copying *c, struct error *err)
{
	struct gc *gc = c->scan.gc;
	int ret;

	TRY(gc_move_seq(gc, &c->move_seq) ?: gc_list_heap(gc, HURRIED, &c->first, err));
	if (c->first.used > c->image->capacity)
		return -ENOSPC;
	still_image_start_over(c->image);
	TRY(copy_bulk(c));
	c->image->stage = STILL_RECORDING;
	ret = record(c, err) ?: confirm(c);
	c->image->stage = STILL_UNUSED;
	return ret;
}

static int take(struct copying *c, struct gc *gc, struct error *err)
{
	autovec area_list areas = { 0 };
	int ret;

	if (!gc_is_readable_in_collections(gc) || areas_of_heap(gc->vm, &areas) < 0 ||
	    areas.len != 1 ||
	    still_image_open(c->image,
			     (struct address_range){ areas.items->start, areas.items->end },
			     MIN(c->scan.limits->max_memory / MEMORY_SHARE,
				 areas.items->end - areas.items->start)) < 0)
		return -EAGAIN;
	TRY(heap_open(&c->heap, gc, err) ?: tlab_layout_read(gc->vm, &c->tlabs, err));
	TRY(layouts_read_loaded(&c->heap.layouts, 1, c->scan.began_ns + TRYING_NS));
	while ((ret = attempt(c, err)) < 0) {
		if (ret == -ENOSPC || scan_check(&c->scan))
			return -EAGAIN;
		/* A pause is the time for that. */
		if (!still_image_prepare(c->image, 2 * c->first.used))
			time_sleep_ns(RETRY_NS);
	}
	c->image->stage = STILL_FINISHED;
	return 0;
}

int still_heap_take(struct jvm *jvm, const struct scan_limits *limits, struct error *err)
{
	const struct scan_limits own = { CLOCK_SOURCE_POLL, TRYING_NS, 1, limits->max_memory };
	struct copying c = { process_add_still_image(jvm->process) };
	int ret = scan_begin(&c.scan, jvm->gc, &own, err) ?: take(&c, jvm->gc, err);

	roots_free(&c.roots);
	vec_free(&c.first.regions);
	vec_free(&c.second.regions);
	vec_free(&c.first_holes);
	if (c.heap.gc)
		heap_close(&c.heap);
	return ret;
}

void still_heap_end(struct jvm *jvm)
{
	process_drop_still_image(jvm->process);
}
