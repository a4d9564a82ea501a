/* ZGC's forwarding tables: which objects have left a page, and where their copies are. */
#include "gc/zgc/zgc.h"

#define GRANULES_AT_ONCE 8192
#define ENTRIES_AT_ONCE 16384
#define MAX_ENTRIES (1 << 20)
/* 8 MB of bitmaps for 512 MB of copies; more than that is looked at a window at a time. */
#define MAX_BITMAPS 256
#define BITMAP_WORDS (Z_GRANULE / 8 / 64)

static void decode_forwarding(const struct zgc *z, vaddr_t object, const uint8_t *record,
			      struct z_forwarding *forwarding)
{
	*forwarding = (struct z_forwarding){
		.start = z->base + load_u64(record, 0),
		.page = load_u64(record, z->at.forwarding_page),
		.entries = object + z->at.forwarding_size,
		.entry_count = load_u64(record, z->at.forwarding_length),
		.refcount = (int32_t)load_u32(record, z->at.forwarding_refcount),
	};
}

static size_t record_size(const struct zgc *z)
{
	return MAX(z->at.forwarding_page, z->at.forwarding_refcount) + 8;
}

/* On 11 a page holds its table, and keeps it after it was freed and used again. */
static struct z_forwarding forwarding_in(const struct z_page *page)
{
	return (struct z_forwarding){ page->start, page->object, page->entries, page->entry_count,
				      page->refcount };
}

int z_forwardings_list(const struct zgc *z, unsigned generation, z_forwardings *list)
{
	struct mem *mem = z->gc.vm->mem;
	autofree vaddr_t *entries = xrealloc(NULL, GRANULES_AT_ONCE, sizeof(*entries));
	autovec address_list objects = { 0 };
	autofree uint8_t *records = NULL;

	list->len = 0;
	for (size_t first = 0; first < z->granule_count; first += GRANULES_AT_ONCE) {
		size_t count = MIN(GRANULES_AT_ONCE, z->granule_count - first);

		TRY(mem_read(mem, z->generations[generation].forwardings + 8 * first, entries,
			     8 * count));
		for (size_t i = 0; i < count; i++)
			if (entries[i] && (!objects.len || *vec_last(&objects) != entries[i]))
				vec_push(&objects, entries[i]);
	}
	records = xcalloc(objects.len, record_size(z));
	TRY(mem_records(mem, objects.items, objects.len, 0, records, record_size(z)));
	for (size_t i = 0; i < objects.len; i++) {
		vec_push(list, (struct z_forwarding){ 0 });
		decode_forwarding(z, objects.items[i], records + i * record_size(z),
				  vec_last(list));
	}
	return 0;
}

int z_forwarding_of(const struct zgc *z, const struct z_page *page, struct z_cycle cycle,
		    struct z_forwarding *forwarding)
{
	uint8_t record[Z_MAX_RECORD];
	vaddr_t object;

	if (z->variant == Z_11) {
		*forwarding = forwarding_in(page);
		/*
		 * A pinned page outlives its relocation, and its table holds until the next mark
		 * end.
		 */
		return page->entries && page->seqnum < z_last_marked(cycle) &&
		       (cycle.phase == Z_RELOCATE || (cycle.phase == Z_MARK && page->pinned));
	}
	if (cycle.phase != Z_RELOCATE)
		return 0;
	TRY(mem_u64(z->gc.vm->mem,
		    z->generations[page->generation].forwardings + 8 * z_granule_of(z, page->start),
		    &object));
	if (!object)
		return 0;
	TRY(mem_read(z->gc.vm->mem, object, record, record_size(z)));
	decode_forwarding(z, object, record, forwarding);
	return page->seqnum < cycle.seqnum;
}

typedef void entry_visitor(struct z_entry entry, void *context);

static inline int each_entry(const struct zgc *z, const struct z_forwarding *forwarding,
			     entry_visitor *visit, void *context)
{
	autofree uint64_t *words = xrealloc(NULL, ENTRIES_AT_ONCE, sizeof(*words));
	int used = 0;

	if (forwarding->entry_count > MAX_ENTRIES)
		return -EFAULT;
	for (uint64_t first = 0; first < forwarding->entry_count; first += ENTRIES_AT_ONCE) {
		size_t count = MIN(ENTRIES_AT_ONCE, forwarding->entry_count - first);

		TRY(mem_read(z->gc.vm->mem, forwarding->entries + 8 * first, words, 8 * count));
		for (size_t i = 0; i < count; i++) {
			struct z_entry entry;

			if (z_entry_decode(z, words[i], &entry)) {
				visit(entry, context);
				used++;
			}
		}
	}
	return used;
}

struct subtraction {
	vaddr_t start;
	uint32_t page_shift;
	bool stays_if_same;
	struct object_map *map;
};

static void subtract_entry(struct z_entry entry, void *context)
{
	const struct subtraction *from = context;
	uint64_t offset = entry.from_index << from->page_shift, bit = offset >> from->map->shift;

	if (bit / 64 < from->map->bits.len &&
	    !(from->stays_if_same && entry.to == from->start + offset))
		from->map->bits.items[bit / 64] &= ~(1ULL << bit % 64);
}

int z_forwarding_subtract(const struct zgc *z, const struct z_forwarding *forwarding,
			  uint32_t page_shift, struct object_map *map)
{
	/* Out of memory, 11 forwards an object to itself. */
	return each_entry(
		z, forwarding, subtract_entry,
		&(struct subtraction){ forwarding->start, page_shift, z->variant == Z_11, map });
}

static void drop_bitmaps(struct z_copies *copies)
{
	vec_for_each(bitmap, &copies->bitmaps)
		free(*bitmap);
	vec_free(&copies->bitmaps);
	map_free(&copies->granules);
	copies->window_start = copies->window_end = 0;
}

void z_copies_free(struct z_copies *copies)
{
	drop_bitmaps(copies);
	vec_free(&copies->forwardings);
	copies->key = 0;
}

/* With no room for one more, the window ends before its highest granule, whose bitmap is reused. */
static uint64_t *new_bitmap(struct z_copies *copies, vaddr_t granule)
{
	vaddr_t highest = granule;
	uint64_t index;

	if (copies->bitmaps.len < MAX_BITMAPS) {
		vec_push(&copies->bitmaps, xcalloc(BITMAP_WORDS, sizeof(uint64_t)));
		*map_at(&copies->granules, granule) = copies->bitmaps.len;
		return *vec_last(&copies->bitmaps);
	}
	for (size_t i = 0; i < copies->granules.cap; i++)
		if (copies->granules.entries[i].value)
			highest = MAX(highest, copies->granules.entries[i].key);
	copies->window_end = highest;
	if (highest == granule)
		return NULL;
	index = *map_at(&copies->granules, highest);
	*map_at(&copies->granules, highest) = 0;
	*map_at(&copies->granules, granule) = index;
	return memset(copies->bitmaps.items[index - 1], 0, BITMAP_WORDS * sizeof(uint64_t));
}

static uint64_t *bitmap_of(const struct z_copies *copies, vaddr_t granule)
{
	const uint64_t *index = map_find(&copies->granules, granule);

	return index && *index ? copies->bitmaps.items[*index - 1] : NULL;
}

struct collection {
	struct z_copies *copies;
	struct z_forwarding *forwarding;
	vaddr_t granule; /* of the last entry, as most of a page's copies lie together */
	uint64_t *bitmap;
};

static void collect_entry(struct z_entry entry, void *context)
{
	struct collection *into = context;
	struct z_forwarding *forwarding = into->forwarding;
	vaddr_t granule = entry.to & ~(Z_GRANULE - 1);
	uint64_t bit = (entry.to - granule) / 8;

	forwarding->lowest_copy = MIN(forwarding->lowest_copy, entry.to);
	forwarding->highest_copy = MAX(forwarding->highest_copy, entry.to);
	if (entry.to < into->copies->window_start || entry.to >= into->copies->window_end)
		return;
	if (granule != into->granule || !into->bitmap) {
		into->granule = granule;
		into->bitmap =
			bitmap_of(into->copies, granule) ?: new_bitmap(into->copies, granule);
	}
	if (into->bitmap)
		into->bitmap[bit / 64] |= 1ULL << bit % 64;
}

static int move_window(const struct zgc *z, struct z_copies *copies, vaddr_t start)
{
	drop_bitmaps(copies);
	copies->window_start = start;
	copies->window_end = UINT64_MAX;
	vec_for_each(each, &copies->forwardings) {
		if (each->lowest_copy &&
		    (each->highest_copy < start || each->lowest_copy >= copies->window_end))
			continue;
		each->lowest_copy = UINT64_MAX;
		TRY(each_entry(z, each, collect_entry, &(struct collection){ copies, each }));
	}
	return 0;
}

/*
 * None once the relocation is over. Until then the pages that it has emptied count too, even if
 * they are in use again: their copies lie among those of the others.
 */
static int list_on_11(const struct zgc *z, struct z_cycle cycle, z_forwardings *list)
{
	autovec z_pages pages = { 0 };
	struct z_forwarding forwarding;
	bool is_under_way = false;

	TRY(z_pages_list_with_freed(z, &pages));
	vec_for_each(page, &pages)
		is_under_way |=
			page->refcount > 0 && z_forwarding_of(z, page, cycle, &forwarding) > 0;
	vec_for_each(page, &pages)
		if (is_under_way && page->entries)
			vec_push(list, forwarding_in(page));
	return 0;
}

static int load_copies(struct zgc *z, unsigned generation, struct z_cycle cycle,
		       enum urgency urgency, vaddr_t start, vaddr_t end)
{
	struct z_copies *copies = &z->copies[generation];
	/*
	 * A finished relocation's tables stay as they are; an unfinished one's, only for a listing.
	 */
	uint64_t key = z_last_marked(cycle) + 1ULL, key_in_listing = key + (z->listings << 32);

	if (copies->key != key && copies->key != key_in_listing) {
		z_copies_free(copies);
		TRY(z->variant == Z_11 ? list_on_11(z, cycle, &copies->forwardings) :
					 z_forwardings_list(z, generation, &copies->forwardings));
		copies->key = key;
		vec_for_each(each, &copies->forwardings)
			if (each->refcount)
				copies->key = key_in_listing;
		/*
		 * In a running JVM it began after the listing, so none of its copies is in the
		 * listing.
		 */
		if (copies->key != key && urgency != FROZEN)
			copies->forwardings.len = 0;
	}
	if (start < copies->window_start || end > copies->window_end)
		return move_window(z, copies, start);
	return 0;
}

int z_copies_add(struct zgc *z, unsigned generation, const struct z_state *state,
		 enum urgency urgency, vaddr_t start, struct object_map *map)
{
	struct z_copies *copies = &z->copies[generation];
	uint64_t any = 0;
	int ret;

	/* Between mark end and relocate start the old tables are dropped and empty ones built. */
	if (state->of[generation].phase == Z_MARK_COMPLETE)
		return 0;
	pthread_mutex_lock(&z->lock);
	ret = load_copies(z, generation, state->of[generation], urgency, start, map->marked_end);
	ret = z_state_confirm(z, state, ret);
	for (size_t word = 0; !ret && word < map->bits.len; word += BITMAP_WORDS) {
		const uint64_t *bitmap = bitmap_of(copies, start + word * 64 * 8);

		for (size_t i = 0; bitmap && i < BITMAP_WORDS && word + i < map->bits.len; i++) {
			map->bits.items[word + i] |= bitmap[i];
			any |= bitmap[i];
		}
	}
	if (ret < 0)
		z_copies_free(copies);
	pthread_mutex_unlock(&z->lock);
	return ret < 0 ? ret : any != 0;
}
