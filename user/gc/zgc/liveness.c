/*
 * Where the objects of a ZGC page start. In order of preference:
 *
 *   its live map          if a finished marking covered the page; less what was forwarded since
 *   forwarding entries    if a relocation filled it; copies that lost a race have no entry
 *   a linear walk         for what was allocated, or promoted, since the last marking began
 */
#include "gc/zgc/zgc.h"

#define MAX_PROMOTED_PAGES (1 << 22)
#define MIN_TLAB_BYTES (2 * KIB)

struct lookup {
	struct zgc *z;
	const struct region *region;
	enum urgency urgency;
	struct z_state state;
	struct z_page page;
	struct object_map *map;
};

static int nothing(const struct lookup *at)
{
	at->map->marked_end = at->map->top = at->region->start;
	return 0;
}

static int one_after_another(const struct lookup *at)
{
	at->map->marked_end = at->region->start;
	return 0;
}

/* Turns a live map, whose bits stand for units of half the alignment, into one bit a word. */
static void to_word_bits(struct object_map *map, vaddr_t start, vaddr_t end)
{
	autofree uint64_t *old = map->bits.items;
	size_t len = map->bits.len;
	uint32_t shift = map->shift;
	uint64_t *words;

	memset(&map->bits, 0, sizeof(map->bits));
	words = object_map_clear(map, start, end, 3);
	for (size_t i = 0; i < len; i++) {
		for (uint64_t word = old[i]; word; word &= word - 1) {
			uint64_t bit = (64 * i + __builtin_ctzll(word)) << shift >> 3;

			words[bit / 64] |= 1ULL << bit % 64;
		}
	}
}

/* The JVM was stopped while it slid this page's objects down: some are at each of their places. */
static int half_compacted(const struct lookup *at, unsigned generation,
			  const struct z_forwarding *from)
{
	struct z_page source;

	TRY(z_page_read(at->z, from->page, &source));
	TRY(z_live_map_copy(at->z, &source, at->map));
	TRY(z_forwarding_subtract(at->z, from, z_shift_of(at->z, &source), at->map));
	to_word_bits(at->map, source.start, source.end);
	return z_copies_add(at->z, generation, &at->state, at->urgency, source.start, at->map);
}

static int claimed_in_place(const struct lookup *at, unsigned *generation,
			    struct z_forwarding *from)
{
	/* A page that is promoted in place is old already, but its forwarding is young. */
	for (*generation = 0; *generation <= at->page.generation; ++*generation) {
		struct z_page page = at->page;

		page.generation = *generation;
		from->refcount = 0;
		TRY(z_forwarding_of(at->z, &page, at->state.of[*generation], from));
		if (from->refcount < 0)
			return 1;
	}
	return 0;
}

static int of_marked_page(const struct lookup *at)
{
	struct z_cycle cycle = at->state.of[at->page.generation];
	const struct z_page *page = &at->page;
	struct z_forwarding forwarding;
	int forwarded;

	if (page->live.seqnum < z_last_marked(cycle))
		return nothing(at);
	if (page->live.seqnum > z_last_marked(cycle) && page->type != Z_LARGE) {
		/* The marking that is under way has begun to overwrite the map. */
		if (!page->pinned && !z_live_map_claim(at->z, page, z_last_marked(cycle), at->map))
			return 0;
		at->map->approximate = true;
		return at->urgency == PATIENT || page->pinned ? -E_DEFERRED : one_after_another(at);
	}
	/*
	 * A relocation that began after the listing leaves the old copies whole until the page is
	 * freed.
	 */
	if (at->urgency != FROZEN && !page->pinned)
		return z_live_map_use(at->z, page, at->map);
	forwarded = z_forwarding_of(at->z, page, cycle, &forwarding);
	if (forwarded <= 0)
		return forwarded ?: z_live_map_use(at->z, page, at->map);
	TRY(z_live_map_copy(at->z, page, at->map));
	forwarded = z_forwarding_subtract(at->z, &forwarding, z_shift_of(at->z, page), at->map);
	TRY(forwarded);
	return (uint32_t)forwarded < page->live.objects && at->urgency != FROZEN ? -EBUSY : 0;
}

/* Returns 1 if the last relocation of a generation up to the page's own put copies on it. */
static int find_copies(const struct lookup *at)
{
	int any = 0;

	object_map_clear(at->map, at->region->start, at->map->top, 3);
	for (unsigned generation = 0; generation <= at->page.generation; generation++) {
		int ret = z_copies_add(at->z, generation, &at->state, at->urgency,
				       at->region->start, at->map);

		TRY(ret);
		any |= ret;
	}
	return any;
}

static uint64_t size_at(const struct lookup *at, vaddr_t address)
{
	const struct gc *gc = &at->z->gc;
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	const struct klass *klass;

	if (mem_read(gc->vm->mem, address, head, MIN(sizeof(head), at->page.end - address)) < 0)
		return 0;
	klass = classes_find(gc->classes,
			     object_key_klass(&gc->vm->layout, object_key(&gc->vm->layout, head)));
	return klass ? align_up(classes_object_size(gc->classes, klass, head),
				1ULL << z_shift_of(at->z, &at->page)) :
		       0;
}

/*
 * A thread that was stopped between copying an object and entering the copy leaves it right after
 * the page's last forwarded object, while the original still counts. New objects lie there too when
 * there is one generation, but they come in TLABs.
 */
static int up_to_unentered_copy(const struct lookup *at)
{
	struct object_map *map = at->map;
	uint64_t size, word;
	vaddr_t tail;
	int any = find_copies(at);

	if (any <= 0)
		return any ?: one_after_another(at);
	for (word = map->bits.len - 1; !map->bits.items[word];)
		word--;
	tail = at->region->start + 8 * (64 * word + 63 - __builtin_clzll(map->bits.items[word]));
	size = size_at(at, tail);
	if (size && tail + size < map->top) {
		tail += size;
		size = size_at(at, tail);
		if (at->z->variant == Z_GENERATIONAL || map->top - tail < MIN_TLAB_BYTES || !size ||
		    tail + size >= map->top)
			map->top = tail;
	}
	return one_after_another(at);
}

static int walk_page(const struct lookup *at)
{
	return at->urgency == FROZEN && at->state.of[at->page.generation].phase == Z_RELOCATE ?
		       up_to_unentered_copy(at) :
		       one_after_another(at);
}

/* Either a relocation filled it, or it was too full to move and only grew older. */
static int of_survivor_page(const struct lookup *at)
{
	const struct z_page *page = &at->page;
	int any = page->type == Z_LARGE ? 0 : find_copies(at);

	if (any)
		return any;
	/*
	 * Ageing zeroes the map's seqnum and leaves the rest. A page used again keeps old counts.
	 */
	if (page->live.seqnum)
		return one_after_another(at);
	if (!page->live.objects || page->live.bytes > page->top - page->start)
		return nothing(at);
	return z_live_map_use(at->z, page, at->map);
}

/* Promotion in place leaves the live map with the young ZPage, which a list keeps for one cycle. */
static int find_young_self(const struct lookup *at, struct z_page *young)
{
	struct mem *mem = at->z->gc.vm->mem;
	autofree vaddr_t *objects = NULL;
	autofree uint64_t *starts = NULL;
	struct {
		uint32_t length, capacity;
		vaddr_t data;
	} list;

	TRY(mem_read(mem, at->z->generations[Z_YOUNG].promoted_pages, &list, sizeof(list)));
	if (list.length > MAX_PROMOTED_PAGES)
		return -EFAULT;
	objects = xcalloc(list.length, sizeof(*objects));
	starts = xcalloc(list.length, sizeof(*starts));
	TRY(mem_read(mem, list.data, objects, list.length * sizeof(*objects)));
	TRY(mem_records(mem, objects, list.length, at->z->at.page_virtual, starts,
			sizeof(*starts)));
	for (size_t i = 0; i < list.length; i++)
		if (at->z->base + starts[i] == at->page.start)
			return z_page_read(at->z, objects[i], young) ?: 1;
	return 0;
}

static int of_new_old_page(const struct lookup *at)
{
	struct z_cycle young = at->state.of[Z_YOUNG];
	struct z_page self;
	int found;

	/* Of what earlier young cycles promoted, neither entries nor maps are left. */
	if (at->page.type == Z_LARGE || young.phase == Z_MARK_COMPLETE ||
	    at->page.other_seqnum < z_last_marked(young))
		return at->urgency == FROZEN ? up_to_unentered_copy(at) : one_after_another(at);
	found = find_copies(at);
	if (found)
		return found;
	found = find_young_self(at, &self);
	if (found <= 0)
		return found ?: one_after_another(at);
	return z_live_map_use(at->z, &self, at->map);
}

static int look_up(const struct lookup *at)
{
	const struct z_page *page = &at->page;
	struct z_forwarding from;
	unsigned generation;

	if (at->urgency == FROZEN && at->z->variant != Z_11) {
		int claimed = claimed_in_place(at, &generation, &from);

		if (claimed)
			return claimed < 0 ? claimed : half_compacted(at, generation, &from);
	}
	if (page->seqnum < z_last_marked(at->state.of[page->generation]))
		return of_marked_page(at);
	if (at->z->variant != Z_GENERATIONAL)
		return walk_page(at);
	if (page->age == 0)
		return one_after_another(at);
	return page->age == Z_AGE_OLD ? of_new_old_page(at) : of_survivor_page(at);
}

int z_objects(struct gc *gc, const struct region *region, enum urgency urgency,
	      struct object_map *map)
{
	struct lookup at = { zgc_of(gc), region, urgency, .map = map };
	int ret;

	TRY(z_state_read(at.z, &at.state));
	TRY(z_page_reread(at.z, region, &at.page));
	ret = look_up(&at);
	TRY(z_page_reread(at.z, region, &at.page));
	return z_state_confirm(at.z, &at.state, MIN(ret, 0));
}
