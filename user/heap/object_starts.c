#include "heap/object_starts.h"

#include "base/time.h"
#include "gc/free_blocks.h"

#define WINDOW_BYTES (8 * KIB)
/* How many windows a walk may read: at first, and if the headers at the address leave a doubt. */
#define SHORT_WALK 2
#define LONG_WALK 128
/* A thread in the VM may have a TLAB that it has not noted yet. It is given so long, so often. */
#define GRACE_NS NS_PER_MS
#define TRIES_FOR_HOLES 3

enum verdict { NO_OBJECT, AN_OBJECT, CANNOT_TELL };

struct region_map {
	struct object_map objects;
	bool is_exact;
};

int object_starts_open(struct object_starts *starts, struct heap *heap, struct error *err)
{
	*starts = (struct object_starts){ heap };
	return tlab_layout_read(heap->gc->vm, &starts->tlabs, err);
}

void object_starts_close(struct object_starts *starts)
{
	vec_for_each(map, &starts->maps) {
		if (*map)
			vec_free(&(*map)->objects.bits);
		free(*map);
	}
	vec_free(&starts->maps);
	map_free(&starts->refuted);
	vec_free(&starts->holes);
}

void object_starts_renew(struct object_starts *starts, const struct heap_listing *listing)
{
	object_starts_close(starts);
	*starts = (struct object_starts){ starts->heap, starts->tlabs,
					  .walks_may_err = listing->doubt };
}

/* NULL if the collector is at work on the region, or it may hold what cannot be walked. */
static const struct object_map *map_of(struct object_starts *starts, const struct region *region)
{
	size_t at = region_index_find(&starts->heap->regions, region->start);
	struct gc *gc = starts->heap->gc;
	struct region_map *map;

	while (starts->maps.len <= at)
		vec_push(&starts->maps, NULL);
	map = starts->maps.items[at];
	if (!map) {
		map = starts->maps.items[at] = xcalloc(1, sizeof(*map));
		map->is_exact = !gc_objects(gc, region, HURRIED, &map->objects) &&
				!map->objects.approximate &&
				!gc_verify(gc, region, map->objects.guard);
	}
	return map->is_exact ? &map->objects : NULL;
}

static bool is_marked(const struct object_map *map, uint64_t offset)
{
	uint64_t bit = offset >> map->shift;

	return bit << map->shift == offset && map->bits.items[bit / 64] >> bit % 64 & 1;
}

/* The last hole that starts at or below the address; empty if there is none. */
static struct address_range hole_below(const struct object_starts *starts, vaddr_t address)
{
	struct address_range last = { 0 };

	vec_for_each(hole, &starts->holes)
		last = hole->start <= address ? *hole : last;
	return last;
}

/* Holes only shrink, so a whole list is read again only if it would speak against the address. */
static struct address_range current_hole_below(struct object_starts *starts, vaddr_t address)
{
	bool is_due = !starts->hole_reads || range_holds(hole_below(starts, address), address);

	for (; is_due || (starts->misses_holes && starts->hole_reads < TRIES_FOR_HOLES);
	     is_due = false) {
		uint64_t grace_ns = starts->hole_reads++ < TRIES_FOR_HOLES ? GRACE_NS : 0;

		starts->holes.len = 0;
		starts->misses_holes = tlab_holes_find(starts->heap->gc, &starts->tlabs, 0,
						       &grace_ns, &starts->holes) != 0;
	}
	return hole_below(starts, address);
}

/* The size of the object at the address, or 0. Sets *is_unlocked if its mark word says so. */
static uint64_t size_at(const struct heap *heap, const struct region *region, vaddr_t address,
			bool *is_unlocked)
{
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	uint64_t bytes = 0;

	if (!mem_read(heap->gc->vm->mem, address, head, MIN(sizeof(head), region->top - address)))
		heap_class_of(heap, head, &bytes);
	*is_unlocked = object_looks_unlocked(&heap->layouts.objects, head);
	return bytes <= region->end - address ? bytes : 0;
}

/* Moves *at, where a block starts, towards the address. */
static enum verdict walk(const struct heap *heap, const struct region *region, vaddr_t *at,
			 vaddr_t address, unsigned windows)
{
	uint8_t window[WINDOW_BYTES + OBJECT_HEAD_BYTES] = { 0 };

	for (; *at < address && windows; windows--) {
		vaddr_t start = *at;

		if (mem_read(heap->gc->vm->mem, start, window,
			     MIN(sizeof(window), region->top - start)) < 0)
			return CANNOT_TELL;
		while (*at < MIN(address, start + WINDOW_BYTES)) {
			const uint8_t *head = window + (*at - start);
			uint64_t bytes;

			if (gc_free_block(heap->gc, region, *at, head, &bytes) < 0 ||
			    (!bytes && !heap_class_of(heap, head, &bytes)) ||
			    bytes > region->top - *at)
				return CANNOT_TELL;
			*at += region_block_bytes(region, bytes);
		}
	}
	if (*at < address)
		return CANNOT_TELL;
	return *at == address ? AN_OBJECT : NO_OBJECT;
}

/* Two unlocked headers in a row are seldom chance, and most real objects begin such a pair. */
static bool begins_plain_pair(const struct heap *heap, const struct region *region, vaddr_t address)
{
	bool is_unlocked;
	uint64_t bytes = size_at(heap, region, address, &is_unlocked);
	vaddr_t next = address + region_block_bytes(region, bytes);

	if (!bytes || !is_unlocked)
		return false;
	return next == region->top ||
	       (next < region->top && size_at(heap, region, next, &is_unlocked) && is_unlocked);
}

static enum verdict judge(struct object_starts *starts, const struct region *region, vaddr_t known,
			  vaddr_t address)
{
	const struct heap *heap = starts->heap;
	const struct object_map *map;
	enum verdict verdict;
	bool is_unlocked;
	vaddr_t from;

	if (!size_at(heap, region, address, &is_unlocked))
		return NO_OBJECT;
	map = map_of(starts, region);
	if (!map)
		return CANNOT_TELL;
	if (address < map->marked_end)
		return is_marked(map, address - region->start) ? AN_OBJECT : NO_OBJECT;
	from = map->marked_end;
	if (region->allocating) {
		struct address_range hole = current_hole_below(starts, address);

		if (range_holds(hole, address))
			return NO_OBJECT;
		from = MAX(from, hole.end);
	}
	if (starts->walks_may_err || (region->allocating && starts->misses_holes))
		return CANNOT_TELL;
	/* The caller may have been misled too, and a walk from a false start can pass a real
	 * object. */
	if (known > from && begins_plain_pair(heap, region, known))
		from = known;
	verdict = walk(heap, region, &from, address, SHORT_WALK);
	if (verdict != CANNOT_TELL || begins_plain_pair(heap, region, address))
		return verdict;
	return walk(heap, region, &from, address, LONG_WALK);
}

int object_starts_at(struct object_starts *starts, const struct region *region, vaddr_t known,
		     vaddr_t address)
{
	enum verdict verdict;

	if (address >= region->top || region->humongous)
		return address == region->start && address < region->top;
	verdict = judge(starts, region, known, address);
	TRY(heap_confirm(starts->heap, 0));
	/* A hole may be filled later, and an object may then start there. */
	if (verdict == NO_OBJECT && !range_holds(hole_below(starts, address), address))
		*map_at(&starts->refuted, address) = true;
	return verdict != NO_OBJECT;
}
