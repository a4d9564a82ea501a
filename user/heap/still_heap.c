#include "heap/still_heap.h"

#include "base/time.h"
#include "heap/roots.h"
#include "heap/scan_listing.h"
#include "heap/scan_wait.h"
#include "heap/tlab_holes.h"
#include "hotspot/areas.h"

#define TRYING_NS (2 * NS_PER_S)
#define RETRY_NS (200 * NS_PER_US)
/* The rest is for the graph. */
#define MEMORY_SHARE 2
#define PIECE_BYTES (2 * MIB)
#define MARKINGS_TRIED 4
#define MAX_MARKING_WAIT_NS (10 * NS_PER_S)

struct copying {
	struct still_image *image;
	struct scan_ctx scan;
	struct heap *heap;
	struct tlab_layout tlabs;
	struct root_list roots;
	struct heap_listing first, second;
	address_ranges first_holes;
	uint64_t move_seq;
	address_ranges pieces; /* of the bulk */
	atomic_size_t next_piece;
	atomic_int failure;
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
	struct address_range part = { start, end };

	if (start >= end)
		return 0;
	return still_image_add(c->image, part) ?: still_image_refresh(c->image, part) ?: confirm(c);
}

static int find_holes(struct copying *c, address_ranges *holes)
{
	holes->len = 0;
	if (c->first.is_in_marking)
		return 0;
	return tlab_holes_find(c->scan.gc, &c->tlabs, 0, &(uint64_t){ 0 }, holes);
}

static void *copy_pieces(void *state)
{
	struct copying *c = state;

	for (size_t i; !c->failure && (i = c->next_piece++) < c->pieces.len;) {
		int ret = gc_confirm(c->scan.gc, c->move_seq,
				     still_image_refresh(c->image, c->pieces.items[i]));

		if (ret < 0)
			c->failure = ret;
	}
	return NULL;
}

static int copy_bulk(struct copying *c)
{
	TRY(find_holes(c, &c->first_holes));
	c->pieces.len = 0;
	c->next_piece = 0;
	c->failure = 0;
	vec_for_each(region, &c->first.regions) {
		if (!is_in_bulk(region) || region->start == region->top)
			continue;
		TRY(still_image_add(c->image,
				    (struct address_range){ region->start, region->top }));
		for (vaddr_t at = region->start; at < region->top; at += PIECE_BYTES)
			vec_push(&c->pieces,
				 (struct address_range){ at, MIN(at + PIECE_BYTES, region->top) });
	}
	if (c->scan.limits->threads > 1)
		scan_run_threads(&c->scan, copy_pieces, c, 0, c->scan.limits->threads);
	else
		copy_pieces(c);
	return c->failure;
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
	vec_for_each(layout, &c->heap->layouts.all) {
		const vaddr_t slots[] = { (*layout)->mirror_slot, (*layout)->constants_slot };

		for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
			if (slots[i])
				(void)!mem_u32(c->scan.gc->vm->mem, slots[i], &(uint32_t){ 0 });
	}
}

/* The collector's bitmaps say where the objects of some regions start. */
static int record_object_maps(struct copying *c)
{
	struct object_map map = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < c->second.regions.len; i++)
		ret = gc_objects(c->scan.gc, &c->second.regions.items[i], HURRIED, &map);
	vec_free(&map.bits);
	return ret;
}

/* Reads all outside the heap that a scan will, and that a collection or a thread may change. */
static int record(struct copying *c, struct error *err)
{
	autovec address_ranges holes = { 0 };
	struct gc *gc = c->scan.gc;

	TRY(gc_confirm(gc, c->move_seq, gc_list_heap(gc, HURRIED, &c->second, err)));
	TRY(find_holes(c, &holes));
	TRY(copy_new_objects(c));
	TRY(c->second.is_in_marking ? record_object_maps(c) : 0);
	record_class_handles(c);
	heap_set_listing(c->heap, &c->second, c->move_seq);
	return roots_list(c->heap, &c->second, &c->roots);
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

static int open_image(struct copying *c, uint64_t capacity)
{
	autovec area_list areas = { 0 };
	struct gc *gc = c->scan.gc;

	if (!gc_is_readable_in_collections(gc) || areas_of_heap(gc->vm, &areas) < 0 ||
	    areas.len != 1 ||
	    still_image_open(c->image,
			     (struct address_range){ areas.items->start, areas.items->end },
			     MIN(capacity, areas.items->end - areas.items->start)) < 0)
		return -EAGAIN;
	return 0;
}

static void copying_free(struct copying *c)
{
	roots_free(&c->roots);
	vec_free(&c->first.regions);
	vec_free(&c->second.regions);
	vec_free(&c->first_holes);
	vec_free(&c->pieces);
}

static int take(struct copying *c, struct gc *gc, struct error *err)
{
	int ret;

	TRY(open_image(c, c->scan.limits->max_memory / MEMORY_SHARE));
	TRY(heap_open(c->heap, gc, err) ?: tlab_layout_read(gc->vm, &c->tlabs, err));
	TRY(layouts_read_loaded(&c->heap->layouts, 1, c->scan.began_ns + TRYING_NS));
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
	struct heap heap = { 0 };
	struct copying c = { process_add_still_image(jvm->process), .heap = &heap };
	int ret = scan_begin(&c.scan, jvm->gc, &own, err) ?: take(&c, jvm->gc, err);

	copying_free(&c);
	if (heap.gc)
		heap_close(&heap);
	return ret;
}

void still_heap_end(struct jvm *jvm)
{
	process_drop_still_image(jvm->process);
}

/* One that is under way may be nearly over. */
static int wait_for_next_marking(struct copying *c)
{
	uint32_t before = gc_marking_now(c->scan.gc), now;
	uint64_t end_ns = time_now_ns() + MAX_MARKING_WAIT_NS;

	while (!(now = gc_marking_now(c->scan.gc)) || now == before) {
		TRY(scan_sleep(&c->scan, RETRY_NS));
		if (time_now_ns() > end_ns)
			return -EAGAIN;
	}
	return 0;
}

static int take_marking(struct copying *c, uint64_t used_bytes)
{
	struct error unused;

	TRY(open_image(c, used_bytes + used_bytes / 8));
	while (still_image_prepare(c->image, c->image->capacity))
		TRY(scan_check(&c->scan));
	for (unsigned i = 0; i < MARKINGS_TRIED; i++) {
		TRY(wait_for_next_marking(c));
		if (attempt(c, &unused) == 0 && c->first.is_in_marking)
			return 0;
	}
	return -EAGAIN;
}

int still_heap_take_marking(struct process *process, struct heap *heap, const struct scan_ctx *scan,
			    uint64_t used_bytes)
{
	struct copying c = { process_add_still_image(process), *scan, heap };
	const struct region_index regions = heap->regions;
	const uint64_t move_seq = heap->move_seq;
	int ret;

	heap->regions = (struct region_index){ 0 };
	ret = take_marking(&c, used_bytes);
	copying_free(&c);
	region_index_free(&heap->regions);
	heap->regions = regions;
	heap->move_seq = move_seq;
	if (ret < 0) {
		process_drop_still_image(process);
		return ret;
	}
	c.image->stage = STILL_FINISHED;
	gc_hold_marking(scan->gc, true);
	return 0;
}

void still_heap_end_marking(struct process *process, struct gc *gc)
{
	process_drop_still_image(process);
	gc_hold_marking(gc, false);
}
