#include "snapshot/raw_copy.h"

#include "heap/scan_wait.h"

struct reading {
	struct raw_copy *raw;
	struct mem *mem;
	atomic_size_t next;
};

void raw_copy_make_room(struct raw_copy *raw, size_t bytes, size_t ready_bytes)
{
	raw->room = xrealloc(raw->room, bytes, 1);
	raw->room_bytes = bytes;
	memset(raw->room, 0, MIN(bytes, ready_bytes));
}

void raw_copy_rank(struct raw_copy *raw, struct address_range range, enum raw_rank rank)
{
	for (uint64_t tile = range.start / RAW_TILE_BYTES; tile * RAW_TILE_BYTES < range.end;
	     tile++) {
		uint64_t *known = map_at(&raw->ranks, tile + 1);

		if (!*known || rank + 1 < *known)
			*known = rank + 1;
	}
}

static void add_pieces(struct raw_copy *raw, const struct region *region)
{
	enum raw_rank unranked = region->allocating ? RAW_ALLOCATING : RAW_UNKNOWN;

	for (vaddr_t at = region->start, end; at < region->top; at = end) {
		const uint64_t *known = map_find(&raw->ranks, at / RAW_TILE_BYTES + 1);

		end = MIN(align_up(at + 1, RAW_TILE_BYTES), region->top);
		vec_push(&raw->pieces,
			 (struct raw_piece){ { at, end }, known ? *known - 1 : unranked });
	}
}

static int by_rank(const void *left, const void *right)
{
	const struct raw_piece *a = left, *b = right;

	return COMPARE(a->rank, b->rank) ?: COMPARE(a->range.start, b->range.start);
}

/* Drops the pieces for which there is no room. Returns the size of the others. */
static size_t place_pieces(struct raw_copy *raw)
{
	size_t used = 0, count = 0;

	vec_for_each(piece, &raw->pieces) {
		if (piece->range.end - piece->range.start > raw->room_bytes - used)
			break;
		piece->bytes = raw->room + used;
		used += piece->range.end - piece->range.start;
		count++;
	}
	raw->pieces.len = count;
	return used;
}

static void *read_pieces(void *state)
{
	struct reading *reading = state;

	for (size_t i; (i = reading->next++) < reading->raw->pieces.len;) {
		struct raw_piece *piece = &reading->raw->pieces.items[i];

		if (mem_read(reading->mem, piece->range.start, piece->bytes,
			     piece->range.end - piece->range.start) < 0)
			piece->bytes = NULL;
	}
	return NULL;
}

uint64_t raw_copy_take(struct raw_copy *raw, struct scan_ctx *scan,
		       const struct heap_listing *listing)
{
	struct reading reading = { raw, scan->gc->vm->mem };
	size_t bytes;

	raw->pieces.len = 0;
	vec_for_each(region, &listing->regions)
		add_pieces(raw, region);
	map_free(&raw->ranks);
	vec_sort(&raw->pieces, by_rank);
	bytes = place_pieces(raw);
	scan_run_threads(scan, read_pieces, &reading, 0, scan->limits->threads);
	vec_sort(&raw->pieces, range_by_start);
	raw->is_current = true;
	return bytes;
}

bool raw_copy_get(const struct raw_copy *raw, struct address_range range, uint8_t *bytes)
{
	for (vaddr_t at = range.start, end; at < range.end; at = end) {
		const struct raw_piece *piece =
			raw->pieces.len ? bsearch(&at, raw->pieces.items, raw->pieces.len,
						  sizeof(*piece), address_against_range) :
					  NULL;

		if (!piece || !piece->bytes)
			return false;
		end = MIN(piece->range.end, range.end);
		if (bytes)
			memcpy(bytes + (at - range.start), piece->bytes + (at - piece->range.start),
			       end - at);
	}
	return true;
}

void raw_copy_drop(struct raw_copy *raw)
{
	raw->pieces.len = 0;
	raw->is_current = false;
}

void raw_copy_free(struct raw_copy *raw)
{
	free(raw->room);
	map_free(&raw->ranks);
	vec_free(&raw->pieces);
	*raw = (struct raw_copy){ 0 };
}
