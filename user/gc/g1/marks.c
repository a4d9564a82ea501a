/*
 * G1's mark bitmap. An old region can hold dead objects whose classes were unloaded, so below a
 * limit only the bitmap tells where objects start: up to JDK 19 the previous top at mark start,
 * later the parsable bottom. No table exports either, so they are found by their values.
 */
#include "gc/g1/g1.h"

#define MARKER_BYTES 640
#define FIRST_JDK_WITH_ONE_BITMAP 20
#define FIRST_JDK_WITH_BIASED_OFFSETS 23

/*
 * A bitmap starts with the heap's start and size and its shift; then come its bits and their count.
 */
static vaddr_t bits_at(const struct g1 *g1, const uint8_t *marker, size_t at)
{
	uint64_t words = (g1->pauses.heap_end - g1->pauses.heap_start) / 8;
	size_t bits = at + (g1->gc.vm->jdk == 8 ? 56 : 24);
	uint32_t shift = g1->marks.shift - 3;

	if (bits + 16 > MARKER_BYTES || load_u64(marker, at) != g1->pauses.heap_start ||
	    load_u64(marker, at + 8) != words || load_u32(marker, at + 16) != shift ||
	    load_u64(marker, bits + 8) != words >> shift)
		return 0;
	return load_u64(marker, bits);
}

/* 0 or 1: the bitmap that `pointer` leads to, past a vtable or not. Else -1. */
static int bitmap_behind(const vaddr_t records[2], vaddr_t pointer)
{
	for (int i = 0; i < 2; i++)
		if (pointer == records[i] || pointer + 8 == records[i])
			return i;
	return -1;
}

/* A neighbouring block of malloc shows part of the marker too, so demand all that it has. */
static bool is_marker(struct g1 *g1, vaddr_t address)
{
	size_t wanted = g1->gc.vm->jdk >= FIRST_JDK_WITH_ONE_BITMAP ? 1 : 2, found = 0;
	struct g1_marks *marks = &g1->marks;
	uint8_t marker[MARKER_BYTES];
	vaddr_t records[2] = { 0 };

	/* Reading the Java heap at random could touch memory that the JVM never has. */
	if (address % 8 || (address >= g1->pauses.heap_start && address <= g1->pauses.heap_end) ||
	    mem_read(g1->gc.vm->mem, address, marker, sizeof(marker)) < 0)
		return false;
	for (size_t at = 0; at < sizeof(marker) && found < wanted; at += 8) {
		marks->bitmaps[found] = bits_at(g1, marker, at);
		if (marks->bitmaps[found])
			records[found++] = address + at;
	}
	if (found < 2)
		return found == wanted;
	/* Earlier pairs are back pointers; the last one is (previous, next). */
	for (size_t at = sizeof(marker) - 8; at > 0; at -= 8) {
		vaddr_t previous = load_u64(marker, at - 8), next = load_u64(marker, at);
		int first = bitmap_behind(records, previous), second = bitmap_behind(records, next);

		if (first >= 0 && second == 1 - first &&
		    previous - records[first] == next - records[second]) {
			marks->objects[first] = previous;
			marks->objects[second] = next;
			marks->previous = address + at - 8;
			return true;
		}
	}
	return false;
}

static bool find_marker(struct g1 *g1)
{
	const struct vm *vm = g1->gc.vm;
	uint64_t size = MIN(vm_find(vm, "sizeof G1CollectedHeap"), G1_MAX_HEAP_OBJECT);
	autofree uint8_t *heap = xcalloc(size, 1);

	if (mem_read(vm->mem, vm->heap, heap, size) < 0)
		return false;
	for (size_t at = 8; at + 8 <= size; at += 8)
		if (is_marker(g1, load_u64(heap, at)))
			return true;
	return false;
}

static bool points_into_each_region(const struct g1 *g1, size_t column)
{
	for (size_t i = 0; i < g1->region_count; i++) {
		const uint8_t *record = g1_record(g1, i);
		enum g1_kind kind = g1_kind_of(g1, record);

		if (g1->table.objects.items[i] && kind != G1_HUMONGOUS && kind != G1_CONTINUED &&
		    load_u64(record, column) - g1_bottom(g1, i) > g1->region_bytes)
			return false;
	}
	return true;
}

/* Of a region's pointers into itself, the limit is the last, or with two bitmaps the one before. */
static bool find_limit(struct g1 *g1)
{
	int to_pass = g1->marks.previous ? 1 : 0;

	for (size_t column = g1->at.record_size / 8 * 8 - 8; column > g1->at.top; column -= 8) {
		if (points_into_each_region(g1, column) && !to_pass--) {
			g1->marks.limit = column;
			return true;
		}
	}
	return false;
}

/*
 * Each region points to the offset table, which has the heap's start and size, and then its bytes.
 */
static void find_offsets(struct g1 *g1)
{
	const struct vm *vm = g1->gc.vm;
	vaddr_t start = g1->pauses.heap_start, end = g1->pauses.heap_end;
	size_t range = vm->jdk == 8 ? 1 : 0, bytes = vm->jdk == 8 ? 4 : 2, index = 0;

	while (index + 1 < g1->region_count && !g1->table.objects.items[index])
		index++;
	for (size_t at = 0; at + 8 <= g1->at.record_size; at += 8) {
		vaddr_t address = load_u64(g1_record(g1, index), at), words[5];

		if ((address < start || address > end) &&
		    mem_read(vm->mem, address, words, sizeof(words)) == 0 &&
		    words[range] == start && words[range + 1] == (end - start) / 8) {
			g1->gc.offsets = offset_table_at(
				vm, words[bytes],
				vm->jdk < FIRST_JDK_WITH_BIASED_OFFSETS ? start : 0);
			return;
		}
	}
}

int g1_marks_find(struct g1 *g1)
{
	if (g1->marks.limit)
		return 0;
	g1->marks.shift = __builtin_ctz(g1->gc.vm->layout.alignment);
	find_offsets(g1);
	return find_marker(g1) && find_limit(g1) ? 0 : -ENOTSUP;
}

static int finished_bitmap(const struct g1 *g1, vaddr_t *bits)
{
	const struct g1_marks *marks = &g1->marks;
	vaddr_t object = 0;

	if (marks->previous)
		TRY(mem_u64(g1->gc.vm->mem, marks->previous, &object));
	*bits = marks->bitmaps[object != marks->objects[0]];
	return 0;
}

int g1_marks_copy(struct g1 *g1, const struct region *region, const uint8_t *record,
		  struct object_map *map)
{
	struct mem *mem = g1->gc.vm->mem;
	const struct g1_marks *marks = &g1->marks;
	vaddr_t limit = load_u64(record, marks->limit), bits, bits_after, limit_after;
	uint64_t *words;

	if (limit <= region->start)
		return 0;
	words = object_map_clear(map, region->start, MIN(limit, region->top), marks->shift);
	/* A failed evacuation marks into the bitmap that the region had before it was freed. */
	map->has_stale_bits = marks->previous;
	TRY(finished_bitmap(g1, &bits));
	TRY(mem_read(mem, bits + ((region->start - g1->pauses.heap_start) >> marks->shift) / 8,
		     words, map->bits.len * sizeof(*words)));
	/* A bitmap is cleared only after the swap, or after the limit has dropped to the bottom. */
	TRY(finished_bitmap(g1, &bits_after));
	TRY(mem_u64(mem, region->handle + marks->limit, &limit_after));
	return bits == bits_after && limit == limit_after ? 0 : -EBUSY;
}
