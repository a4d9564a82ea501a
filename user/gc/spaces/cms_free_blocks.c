/* The blocks of CMS's old space that hold no object. */
#include "gc/spaces/cms.h"

#define FREE_MARK_MASK 0x87 /* the lock bits, and the bit that only a free chunk has */
#define FREE_MARK 0x81
#define FREE_MARK_SIZE_SHIFT 8
#define NR_SMALL_LISTS 257
#define MAX_TREE_DEPTH 100000

/* With compressed oops the class shares its word, so the sign and the size are in the mark. */
static bool is_free_chunk(const struct object_layout *layout, const void *head, uint64_t *words)
{
	*words = load_u64(head, 0) >> (layout->compressed_oops ? FREE_MARK_SIZE_SHIFT : 0);
	return layout->compressed_oops ? (load_u64(head, 0) & FREE_MARK_MASK) == FREE_MARK :
					 load_u64(head, 8) & 1;
}

/* The first set bit from `bit` on and before `end`; -ENOENT if there is none. */
static int next_mark(const struct cms *cms, uint64_t bit, uint64_t end, uint64_t *found)
{
	uint64_t words[MEM_PAGE / 8];

	while (bit < end) {
		size_t count = MIN(ARRAY_SIZE(words), howmany(end, 64) - bit / 64);

		TRY(mem_read(cms->serial.spaces.gc.vm->mem, cms->mark_bits + bit / 64 * 8, words,
			     8 * count));
		words[0] &= UINT64_MAX << bit % 64;
		bit -= bit % 64;
		for (size_t i = 0; i < count; i++, bit += 64) {
			if (words[i]) {
				*found = bit + __builtin_ctzll(words[i]);
				return *found < end ? 0 : -ENOENT;
			}
		}
	}
	return -ENOENT;
}

/*
 * During a cycle, a block that is handed out has its first two words and its last marked: the
 * Printezis bits. The bitmap is cleared from low to high, so the first two are read again.
 */
static int size_by_marks(const struct cms *cms, vaddr_t at, vaddr_t top, uint64_t *words)
{
	uint64_t first = (at - cms->marks_start) / 8, last, same;

	TRY(next_mark(cms, first + 1, first + 2, &same));
	TRY(next_mark(cms, first + 2, (top - cms->marks_start) / 8, &last));
	TRY(next_mark(cms, first, first + 1, &same));
	*words = last + 1 - first;
	return 0;
}

int cms_free_block(struct gc *gc, const struct region *region, vaddr_t at, const void *head,
		   uint64_t *bytes)
{
	uint64_t words;

	*bytes = 0;
	if (likely(!is_free_chunk(&gc->vm->layout, head, &words))) {
		int ret;

		if (likely(object_key(&gc->vm->layout, head)))
			return 0;
		ret = size_by_marks(cms_of(gc), at, region->top, &words);
		TRY(ret == -ENOENT ? -E_DEFERRED : ret);
	}
	if (words < region->min_block / 8 || words > (region->top - at) / 8)
		return -EBADMSG;
	*bytes = 8 * words;
	return 0;
}

/*
 * Large chunks are in a search tree by size. Not exported: its root, which follows its two totals,
 * and a node's parent and children, which follow the node's list.
 */
static uint64_t largest_in_tree(const struct cms *cms, vaddr_t tree, const struct space *space)
{
	struct mem *mem = cms->serial.spaces.gc.vm->mem;
	vaddr_t link = tree + cms->at.tree_words + 16, node;
	uint64_t words = 0;

	for (int depth = 0; depth < MAX_TREE_DEPTH && mem_u64(mem, link, &node) == 0; depth++) {
		if (!node)
			return words <= space->capacity / 8 ? 8 * words : UNKNOWN;
		/* A thread that allocates may be changing the tree. */
		if (node < space->start || node >= space->end ||
		    mem_u64(mem, node + cms->at.list_words, &words) < 0)
			break;
		link = node + cms->at.list_size + 16;
	}
	return UNKNOWN;
}

int cms_measure(const struct cms *cms, struct space *space)
{
	const struct cms_layout *at = &cms->at;
	struct mem *mem = cms->serial.spaces.gc.vm->mem;
	uint64_t counts[NR_SMALL_LISTS], free_words, largest_words;
	vaddr_t lists[NR_SMALL_LISTS], tree;

	for (size_t words = 0; words < NR_SMALL_LISTS; words++)
		lists[words] = cms->space + at->lists + words * at->list_size;
	TRY(mem_records(mem, lists, NR_SMALL_LISTS, at->list_count, counts, sizeof(*counts)));
	TRY(mem_u64(mem, cms->space + at->tree, &tree));
	TRY(mem_u64(mem, tree + at->tree_words, &free_words));
	TRY(mem_u64(mem, cms->space + at->linear + at->linear_words, &largest_words));
	free_words += largest_words;
	for (size_t words = 0; words < NR_SMALL_LISTS; words++) {
		free_words += words * counts[words];
		largest_words = MAX(largest_words, counts[words] ? words : 0);
	}
	space->used = space->capacity - 8 * MIN(free_words, space->capacity / 8);
	space->largest_free = MAX(8 * largest_words, largest_in_tree(cms, tree, space));
	return 0;
}
