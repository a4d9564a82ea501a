#include "target/malloc_arenas.h"

#include "base/text.h"

#define MAX_DATA_BYTES (64 * KIB)
#define MAX_ARENAS 2048
#define MAX_RANGES 8192
#define MAX_MAIN_BYTES (256 * GIB)
/* Each range of the other arenas is aligned to this, and no larger. */
#define RANGE_BYTES (64 * MIB)
#define NOT_CONTIGUOUS 2
#define SIZE_FLAGS 7ULL
#define TRIES 5

struct range_head {
	vaddr_t arena, previous;
	uint64_t bytes;
};

static int find_data(const struct mapping *mapping, void *data)
{
	const char *name = basename(mapping->path);

	if (!mapping->is_writable ||
	    (strcmp(name, "libc.so.6") != 0 && !text_starts_with(name, "libc-2.")))
		return 0;
	*(struct address_range *)data = (struct address_range){ mapping->start, mapping->end };
	return 1;
}

/* The last bin is never used, so its head links to itself. */
static bool is_arena(vaddr_t address, const struct malloc_state *state)
{
	vaddr_t head = malloc_bin_head(address, BINS - 1);

	return state->bins[BINS - 1].first == head && state->bins[BINS - 1].last == head &&
	       state->bin_map[0] != head + 16 && state->top % 16 == 0 && state->next &&
	       state->bytes && state->bytes <= state->most_bytes;
}

/* An empty bin of the real one passes for the last of another that begins earlier. */
static vaddr_t find_main_arena(struct address_range data, const uint8_t *bytes)
{
	struct malloc_state state;

	for (size_t end = data.end - data.start; end >= sizeof(state); end -= 8) {
		memcpy(&state, bytes + end - sizeof(state), sizeof(state));
		if (is_arena(data.start + end - sizeof(state), &state))
			return data.start + end - sizeof(state);
	}
	return 0;
}

static int add_main_range(struct mem *mem, struct malloc_arena *arena, address_ranges *ranges)
{
	const struct malloc_state *state = &arena->state;
	uint64_t size, bytes;
	vaddr_t top;

	TRY(mem_gather(
		mem,
		(struct mem_span[]){
			MEM_SPAN(state->top + 8, size),
			MEM_SPAN(arena->address + offsetof(struct malloc_state, top), top),
			MEM_SPAN(arena->address + offsetof(struct malloc_state, bytes), bytes) },
		3));
	size &= ~SIZE_FLAGS;
	arena->top_end = top + size;
	if (state->flags & NOT_CONTIGUOUS || top != state->top || bytes != state->bytes ||
	    size > bytes || bytes > MIN(arena->top_end, MAX_MAIN_BYTES) ||
	    arena->top_end % MEM_PAGE)
		return -EBADMSG;
	vec_push(ranges, (struct address_range){ arena->top_end - bytes, arena->top_end });
	return 0;
}

static int add_ranges(struct mem *mem, struct malloc_arena *arena, address_ranges *ranges)
{
	vaddr_t newest = arena->state.top / RANGE_BYTES * RANGE_BYTES;
	struct range_head head = { .previous = newest };
	uint64_t bytes = 0;

	for (vaddr_t at; (at = head.previous); bytes += head.bytes) {
		TRY(mem_read(mem, at, &head, sizeof(head)));
		if (head.arena != arena->address || head.bytes > RANGE_BYTES ||
		    head.previous % RANGE_BYTES || ranges->len == MAX_RANGES)
			return -EBADMSG;
		if (at == newest)
			arena->top_end = at + head.bytes;
		vec_push(ranges, (struct address_range){ at, at + head.bytes });
	}
	return bytes == arena->state.bytes && arena->state.top < arena->top_end ? 0 : -EBADMSG;
}

/* It can grow or shrink between two reads. */
static int add_arena(struct mem *mem, vaddr_t address, struct malloc_arenas *arenas)
{
	struct malloc_arena arena = { address };
	size_t ranges = arenas->ranges.len;
	int ret = -EBADMSG;

	for (int i = 0; i < TRIES && (ret == -EBADMSG || ret == -EFAULT); i++) {
		arenas->ranges.len = ranges;
		TRY(mem_read(mem, address, &arena.state, sizeof(arena.state)));
		if (is_arena(address, &arena.state))
			ret = (arenas->all.len ? add_ranges : add_main_range)(mem, &arena,
									      &arenas->ranges);
	}
	TRY(ret);
	vec_push(&arenas->all, arena);
	return 0;
}

/* Among malloc's settings, the mapped bytes and their peak lie before the main arena's start. */
static uint64_t find_mapped_bytes(const uint8_t *bytes, size_t len, vaddr_t main_start)
{
	for (size_t at = 16; at + 8 <= len; at += 8) {
		uint64_t now = load_u64(bytes, at - 16), most = load_u64(bytes, at - 8);

		if (load_u64(bytes, at) == main_start && now <= most && most < 1ULL << 46 &&
		    (now | most) % MEM_PAGE == 0)
			return now;
	}
	return UNKNOWN;
}

int malloc_arenas_find(struct source *source, struct malloc_arenas *arenas)
{
	autofree uint8_t *bytes = xcalloc(MAX_DATA_BYTES, 1);
	struct address_range data = { 0 };
	vaddr_t first, at;

	TRY(source_mappings(source, find_data, &data));
	data.end = MIN(data.end, data.start + MAX_DATA_BYTES);
	TRY(data.start ? mem_read(&source->mem, data.start, bytes, data.end - data.start) : 0);
	first = at = find_main_arena(data, bytes);
	if (!first)
		return -ENOTSUP;
	do {
		TRY(arenas->all.len < MAX_ARENAS ? add_arena(&source->mem, at, arenas) : -E2BIG);
		at = vec_last(&arenas->all)->state.next;
	} while (at != first);
	arenas->mapped =
		find_mapped_bytes(bytes, data.end - data.start, arenas->ranges.items[0].start);
	vec_sort(&arenas->ranges, range_by_start);
	return 0;
}
