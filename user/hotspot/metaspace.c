#include "hotspot/metaspace.h"

#include "base/loop.h"

#define MAX_CHUNKS (2 << 20)
#define MAX_NODES (64 << 10)
#define MAX_LISTS 4
#define CHUNK_WORDS 7
#define NODE_WORDS 5

/*
 * A loader has two arenas, for classes and for the rest. An arena has lists of chunks, and a chunk
 * lies in a node, which is one reservation. Places are in words.
 */
struct metaspace_layout {
	unsigned first_jdk;
	uint8_t arenas, lists, list_count;
	uint8_t chunk_next, chunk_node, node_base;
	/*
	 * Up to 15 a chunk starts with its own record, and has a size and a top. From 16 on the
	 * record is elsewhere, and starts with the chunk's base and the counts of its used and
	 * committed words.
	 */
	uint8_t chunk_top, uncounted_words;
};

static const struct metaspace_layout layouts[] = {
	{ 24, .arenas = 2, .lists = 3, .list_count = 1, .chunk_next = 6, .chunk_node = 4,
	  .node_base = 1 },
	{ 22, .arenas = 2, .lists = 2, .list_count = 1, .chunk_next = 6, .chunk_node = 4,
	  .node_base = 1 },
	{ 16, .arenas = 2, .lists = 3, .list_count = 1, .chunk_next = 6, .chunk_node = 4,
	  .node_base = 1 },
	{ 11, .arenas = 2, .lists = 2, .list_count = 1, .chunk_next = 1, .chunk_node = 3,
	  .node_base = 2, .chunk_top = 4, .uncounted_words = 8 },
	{ 0, .arenas = 0, .lists = 2, .list_count = MAX_LISTS, .chunk_next = 1, .chunk_node = 3,
	  .node_base = 3, .chunk_top = 4 },
};

static int read_words(const struct metaspace *metaspace, vaddr_t at, uint64_t *words, size_t count)
{
	int ret = mem_read(metaspace->vm->mem, at, words, 8 * count);

	return ret == -EFAULT ? -E_CHANGED : ret;
}

/* Also those after it in its list, which may hold only free chunks. */
static int add_nodes(struct metaspace *metaspace, const struct metaspace_layout *at, vaddr_t node,
		     enum area_kind kind)
{
	uint64_t words[NODE_WORDS];

	for (; node && !map_find(&metaspace->area_of_node, node); node = words[0]) {
		const uint64_t *reserved = words + at->node_base;

		if (metaspace->areas.len == MAX_NODES)
			return -E2BIG;
		TRY(read_words(metaspace, node, words, NODE_WORDS));
		if (!reserved[0] || !reserved[1] || (reserved[0] | reserved[1]) % MEM_PAGE)
			return -E_CHANGED;
		vec_push(&metaspace->areas,
			 (struct area){ reserved[0], reserved[0] + reserved[1], kind });
		*map_at(&metaspace->area_of_node, node) = metaspace->areas.len;
	}
	return 0;
}

static int add_chunks(struct metaspace *metaspace, const struct metaspace_layout *at, vaddr_t chunk,
		      enum area_kind kind)
{
	struct loop_guard guard = { 0 };
	uint64_t words[CHUNK_WORDS];

	for (; chunk; chunk = words[at->chunk_next]) {
		const struct area *area;
		vaddr_t start, top;

		if (++metaspace->chunks > MAX_CHUNKS)
			return -E2BIG;
		TRY(read_words(metaspace, chunk, words, CHUNK_WORDS));
		if (!words[at->chunk_node] || loop_closes(&guard, chunk))
			return -E_CHANGED;
		TRY(add_nodes(metaspace, at, words[at->chunk_node], kind));
		area = &metaspace->areas
				.items[*map_at(&metaspace->area_of_node, words[at->chunk_node]) -
				       1];
		start = at->chunk_top ? chunk + 8ULL * at->uncounted_words : words[0];
		top = at->chunk_top ? words[at->chunk_top] : start + 8 * words[1];
		if (area->kind != kind || start < area->start || top < start || top > area->end)
			return -E_CHANGED;
		metaspace->in_chunks +=
			MIN(8 * words[at->chunk_top ? 0 : 2], area->end - area->start);
		metaspace->used += top - start;
		metaspace->class_used += kind == AREA_CLASS_SPACE ? top - start : 0;
	}
	return 0;
}

int metaspace_add(struct metaspace *metaspace, const struct loader_data *loader)
{
	const struct metaspace_layout *at = layouts;
	vaddr_t arenas[2], lists[MAX_LISTS];

	while (metaspace->vm->jdk < at->first_jdk)
		at++;
	if (!loader->metaspace)
		return 0;
	TRY(read_words(metaspace, loader->metaspace + 8ULL * at->arenas, arenas, 2));
	/* Without compressed class pointers there is no second one. */
	for (size_t i = 0; i < 2 && arenas[i]; i++) {
		TRY(read_words(metaspace, arenas[i] + 8ULL * at->lists, lists, at->list_count));
		for (size_t list = 0; list < at->list_count; list++)
			TRY(add_chunks(metaspace, at, lists[list],
				       i ? AREA_CLASS_SPACE : AREA_METADATA));
	}
	return 0;
}

void metaspace_free(struct metaspace *metaspace)
{
	vec_free(&metaspace->areas);
	map_free(&metaspace->area_of_node);
}
