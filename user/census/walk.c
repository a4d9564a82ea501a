#include "census/walk.h"

#define SHORTEST_READ 512
/* Copying this much of an array's body costs as much as one more system call. */
#define LONG_BODY (4 * KIB)
#define MAX_GUESSES 64
#define FREE_BLOCK_BATCH 256

void walker_init(struct walker *walker, const struct gc *gc, bool keeps_ranges)
{
	*walker = (struct walker){ gc->vm->mem, gc->classes, gc->vm->layout, keeps_ranges };
	/* A broken header can match a free entry of the cache, whose id is 0. */
	walker->counts = xcalloc(walker->count_rows = 1, sizeof(*walker->counts));
	class_cache_clear(&walker->cache);
	for (unsigned lane = 0; lane < LANES; lane++)
		walker->walks[lane] =
			(struct walk){ .lane = lane,
				       .copy = xcalloc(COPY_BYTES + OBJECT_HEAD_BYTES, 1) };
}

void walker_free(struct walker *walker)
{
	for (unsigned lane = 0; lane < LANES; lane++) {
		free(walker->walks[lane].copy);
		vec_free(&walker->walks[lane].met);
	}
	free(walker->cache.entries);
	free(walker->counts);
}

void walk_begin(struct walk *walk, const struct region *region, struct address_range stretch,
		vaddr_t top, const tlab_holes *holes)
{
	*walk = (struct walk){ .lane = walk->lane,
			       .met = walk->met,
			       .copy = walk->copy,
			       .region = region,
			       .at = stretch.start,
			       .to = MIN(stretch.end, top),
			       .top = top,
			       .run_start = stretch.start,
			       .segment.start = stretch.start,
			       .read_bytes = LONG_BODY };
	if (!holes || !holes->len)
		return;
	walk->hole = holes->items;
	walk->holes_end = holes->items + holes->len;
	while (walk->hole < walk->holes_end && walk->hole->end <= walk->at)
		walk->hole++;
}

/* No object that starts at `at` reaches past this. */
static vaddr_t limit_of(const struct walk *walk)
{
	return walk->hole < walk->holes_end ? MIN(walk->hole->start, walk->top) : walk->top;
}

static void close_run(const struct walker *walker, struct walk *walk)
{
	if (walker->keeps_ranges && walk->run_start < walk->at)
		vec_push(&walk->segment.ranges,
			 (struct address_range){ walk->run_start, walk->at });
	walk->run_start = walk->at;
}

static inline void jump(const struct walker *walker, struct walk *walk, vaddr_t to)
{
	if (walker->keeps_ranges && to != walk->at) {
		close_run(walker, walk);
		walk->run_start = to;
	}
	walk->at = to;
}

/* Steps over the holes that `at` is in, and tells whether an object is left to count. */
static inline bool pass_holes(const struct walker *walker, struct walk *walk)
{
	for (; walk->at < walk->to && walk->hole < walk->holes_end && walk->hole->start <= walk->at;
	     walk->hole++) {
		jump(walker, walk, MAX(walk->at, MIN(walk->hole->end, walk->top)));
		walk->segment.this_round_only = true;
	}
	return walk->at < walk->to;
}

/* Reads grow while objects are small, and shrink after an array whose body was never copied. */
static int copy_more(struct walker *walker, struct walk *walk)
{
	vaddr_t limit = limit_of(walk), end;

	walk->read_bytes = walk->copy_end && walk->at > walk->copy_end + LONG_BODY ?
				   SHORTEST_READ :
				   MIN(4 * walk->read_bytes, COPY_BYTES);
	end = MIN(walk->at + walk->read_bytes, MIN(limit, walk->to + OBJECT_HEAD_BYTES));
	walk->copy_start = walk->copy_end = walk->at;
	TRY(mem_read(walker->mem, walk->at, walk->copy, end - walk->at));
	walker->bytes_read += end - walk->at;
	/* From here on copy_end is the first place whose header may be cut. */
	walk->copy_end = end == limit ? end : end - OBJECT_HEAD_BYTES;
	return 0;
}

static inline int head_at(struct walker *walker, struct walk *walk, const uint8_t **head)
{
	if (unlikely(walk->at >= walk->copy_end))
		TRY(copy_more(walker, walk));
	*head = walk->copy + (walk->at - walk->copy_start);
	return 0;
}

static __attribute__((noinline)) struct sized size_uncached(struct walker *walker,
							    const uint8_t *head)
{
	uint64_t key = object_key(&walker->layout, head);
	const struct klass *klass =
		key ? classes_find(walker->classes, object_key_klass(&walker->layout, key)) : NULL;

	if (!klass)
		return (struct sized){ 0 };
	if (klass->id >= walker->count_rows) {
		size_t rows = klass->id + klass->id / 4 + 256;

		walker->counts = xrealloc(walker->counts, rows, sizeof(*walker->counts));
		memset(walker->counts + walker->count_rows, 0,
		       (rows - walker->count_rows) * sizeof(*walker->counts));
		walker->count_rows = rows;
	}
	class_cache_add(&walker->cache, klass, &walker->layout);
	return (struct sized){ klass->id, classes_object_size(walker->classes, klass, head) };
}

static inline struct sized size_of(struct walker *walker, const uint8_t *head)
{
	const struct cached_class *entry =
		class_cache_find(&walker->cache, object_key(&walker->layout, head));

	if (unlikely(!entry))
		return size_uncached(walker, head);
	return (struct sized){ entry->id, cached_size(entry, &walker->layout, head) };
}

static __attribute__((noinline)) void meet(struct walk *walk, uint32_t id)
{
	vec_push(&walk->met, id);
}

static inline void count(const struct walker *walker, struct walk *walk, struct sized object)
{
	struct count *of_class = &walker->counts[object.id][walk->lane];

	if (unlikely(!of_class->instances++))
		meet(walk, object.id);
	of_class->bytes += object.bytes;
}

struct sized walker_size_of(struct walker *walker, const uint8_t *head)
{
	return size_of(walker, head);
}

void walker_count(const struct walker *walker, struct walk *walk, struct sized object)
{
	count(walker, walk, object);
}

static __attribute__((noinline)) void count_mark(struct walker *walker, struct walk *walk,
						 struct sized object, uint64_t word)
{
	struct mark mark = mark_decode(walker->marks, walk->at, word);
	struct class_count *tally;
	uint64_t *row;

	mark.hash = mark.hash != 0;
	row = map_at(&walker->mark_rows, (object.id + 1ULL) << 32 | mark.lock << 16 |
						 mark.age << 8 | mark.has_header << 1 | mark.hash);
	if (!*row) {
		vec_push(&walk->segment.marks, (struct mark_count){ mark, { object.id } });
		*row = walk->segment.marks.len;
	}
	tally = &walk->segment.marks.items[*row - 1].tally;
	tally->instances++;
	tally->bytes += object.bytes;
}

static inline int take_object(struct walker *walker, struct walk *walk, vaddr_t limit)
{
	const uint8_t *head;
	struct sized object;

	TRY(head_at(walker, walk, &head));
	object = size_of(walker, head);
	if (unlikely(!object.bytes || object.bytes > limit - walk->at))
		return -EBADMSG;
	count(walker, walk, object);
	if (unlikely(walker->marks))
		count_mark(walker, walk, object, load_u64(head, 0));
	walk->at += object.bytes;
	return 0;
}

int walk_guess_start(struct walker *walker, struct walk *walk)
{
	vaddr_t give_up = MIN(walk->at + COPY_BYTES / 4, walk->to);
	const uint8_t *head;

	for (int guesses = 0;
	     pass_holes(walker, walk) && walk->at < give_up && guesses < MAX_GUESSES;
	     walk->run_start = walk->at += walker->layout.alignment) {
		struct sized object;

		TRY(head_at(walker, walk, &head));
		/* Most objects are unlocked. */
		if ((head[0] & 3) != 1)
			continue;
		object = size_of(walker, head);
		if (object.bytes && object.bytes <= limit_of(walk) - walk->at) {
			walk->segment.start = walk->run_start = walk->at;
			return 0;
		}
		guesses++;
	}
	return -ENOENT;
}

int walk_marked(struct walker *walker, struct walk *walk, const struct object_map *map)
{
	vaddr_t start = walk->region->start, from = walk->at, end = MIN(map->marked_end, walk->to);
	const struct tlab_hole *hole = walk->hole;

	if (from >= end)
		return 0;
	/* The bitmap knows better than any TLAB. */
	walk->hole = walk->holes_end;
	for (size_t i = (from - start) >> map->shift >> 6; i < map->bits.len; i++) {
		for (uint64_t word = map->bits.items[i]; word; word &= word - 1) {
			vaddr_t object = start + ((64 * i + __builtin_ctzll(word)) << map->shift);

			if (unlikely(object < from || object >= end))
				continue;
			if (unlikely(object < walk->at))
				return -EBADMSG;
			jump(walker, walk, object);
			TRY(take_object(walker, walk, walk->top));
		}
	}
	jump(walker, walk, MAX(walk->at, end));
	walk->hole = hole;
	walk->copy_end = 0;
	return 0;
}

int walk_carefully(struct walker *walker, struct walk *walk)
{
	while (pass_holes(walker, walk)) {
		TRY(take_object(walker, walk, limit_of(walk)));
		if (walk->region->alignment)
			jump(walker, walk, align_up(walk->at, walk->region->alignment));
	}
	return 0;
}

static int take_blocks(struct walker *walker, struct walk *walk, struct gc *gc, vaddr_t end)
{
	address_ranges *free_blocks = &walk->segment.free_blocks;

	while (walk->at < end) {
		vaddr_t block = walk->at;
		const uint8_t *head;
		uint64_t free_bytes;

		TRY(head_at(walker, walk, &head));
		TRY(gc->backend->free_block(gc, walk->region, block, head, &free_bytes));
		if (likely(!free_bytes))
			TRY(take_object(walker, walk, walk->top));
		else if (free_blocks->len && vec_last(free_blocks)->end == block)
			vec_last(free_blocks)->end += free_bytes;
		else
			vec_push(free_blocks, (struct address_range){ block, block + free_bytes });
		jump(walker, walk, MAX(walk->at, block + (free_bytes ?: walk->region->min_block)));
	}
	return 0;
}

/* Walks a few free blocks again. If they lie far apart, one that is still one block costs a header.
 */
static int retake_blocks(struct walker *walker, struct walk *walk, struct gc *gc,
			 const struct address_range *ranges, size_t range_count)
{
	bool sparse = ranges[range_count - 1].start - ranges[0].start > range_count * SHORTEST_READ;
	uint8_t heads[FREE_BLOCK_BATCH][16];
	vaddr_t starts[FREE_BLOCK_BATCH];

	for (size_t i = 0; i < range_count; i++)
		starts[i] = ranges[i].start;
	if (sparse) {
		TRY(mem_records(walker->mem, starts, range_count, 0, heads, sizeof(*heads)));
		walker->bytes_read += range_count * sizeof(*heads);
	}
	for (size_t i = 0; i < range_count; i++) {
		uint64_t free_bytes = 0;

		if (sparse)
			TRY(gc->backend->free_block(gc, walk->region, starts[i], heads[i],
						    &free_bytes));
		if (starts[i] + free_bytes == ranges[i].end) {
			vec_push(&walk->segment.free_blocks, ranges[i]);
			continue;
		}
		jump(walker, walk, starts[i]);
		TRY(take_blocks(walker, walk, gc, ranges[i].end));
		if (walk->at != ranges[i].end)
			return -EBADMSG;
	}
	return 0;
}

int walk_blocks(struct walker *walker, struct walk *walk, struct gc *gc,
		const address_ranges *within)
{
	if (!within)
		return take_blocks(walker, walk, gc, walk->to);
	for (size_t i = 0; i < within->len; i += FREE_BLOCK_BATCH)
		TRY(retake_blocks(walker, walk, gc, within->items + i,
				  MIN(within->len - i, FREE_BLOCK_BATCH)));
	return 0;
}

/* Returns 1 if the walk has a fresh stretch from `next` to `stop`, and 0 at its end. */
static int refill(struct walker *walker, struct walk *walk)
{
	if (walk->next) {
		walk->at = walk->copy_start + (walk->next - walk->copy);
		if (walk->broken || walk->at > limit_of(walk))
			return -EBADMSG;
	}
	if (!pass_holes(walker, walk))
		return 0;
	TRY(head_at(walker, walk, &walk->next));
	walk->stop = walk->copy + (MIN(walk->copy_end, walk->to) - walk->copy_start);
	return 1;
}

/* Takes an object that step_routinely() would not. Returns false if it is none. */
static bool step_slowly(struct walker *walker, struct walk *walk)
{
	struct sized object = size_of(walker, walk->next);

	walk->broken = !object.bytes;
	if (!walk->broken)
		count(walker, walk, object);
	walk->next += object.bytes;
	return !walk->broken;
}

/* One walk's part of step_routinely(). */
struct stride {
	const uint8_t *next, *stop;
	struct count *counts;
};

static inline __attribute__((always_inline)) bool
step(const struct object_layout *layout, const struct class_cache *cache, struct stride *stride)
{
	const struct cached_class *entry;
	struct count *of_class;
	uint64_t bytes;

	if (unlikely(stride->next >= stride->stop))
		return false;
	entry = class_cache_find(cache, object_key(layout, stride->next));
	if (unlikely(!entry))
		return false;
	of_class = stride->counts + (size_t)entry->id * LANES;
	if (unlikely(!of_class->instances))
		return false;
	bytes = cached_size(entry, layout, stride->next);
	stride->next += bytes;
	of_class->instances++;
	of_class->bytes += bytes;
	return true;
}

/* Written out for each lane, since GCC does not unroll a loop that has another in it. */
#define STEP(i) step(&layout, &cache, &all[halted = (i)])
_Static_assert(LANES == 8, "step_routinely() names each lane");

/*
 * The census spends its time here. Returns the index of a walk that has used up its copy, or has
 * come to a class that is new to it.
 */
static size_t step_routinely(struct walker *walker, struct walk **walks, size_t walk_count)
{
	const struct object_layout layout = walker->layout;
	const struct class_cache cache = walker->cache;
	struct stride all[LANES] = { 0 };
	size_t halted;

	for (size_t i = 0; i < walk_count; i++)
		all[i] = (struct stride){ walks[i]->next, walks[i]->stop,
					  &walker->counts[0][walks[i]->lane] };
	if (walk_count == LANES)
		while (STEP(0) && STEP(1) && STEP(2) && STEP(3) && STEP(4) && STEP(5) && STEP(6) &&
		       STEP(7))
			;
	else
		for (size_t i = 0; STEP(i);)
			i = i + 1 == walk_count ? 0 : i + 1;
	for (size_t i = 0; i < walk_count; i++)
		walks[i]->next = all[i].next;
	return halted;
}

int walk_in_step(struct walker *walker, struct walk **walks, size_t walk_count, size_t *ended)
{
	int ret = 1;

	while (ret > 0) {
		struct walk *walk;

		*ended = step_routinely(walker, walks, walk_count);
		walk = walks[*ended];
		if (walk->next >= walk->stop || !step_slowly(walker, walk))
			ret = refill(walker, walk);
	}
	return ret;
}

struct segment walk_end(struct walker *walker, struct walk *walk)
{
	struct segment *segment = &walk->segment;

	close_run(walker, walk);
	segment->end = walk->at;
	segment->tallies.items = xrealloc(NULL, walk->met.len, sizeof(struct class_count));
	vec_for_each(id, &walk->met) {
		struct count *of_class = &walker->counts[*id][walk->lane];

		segment->tallies.items[segment->tallies.len++] =
			(struct class_count){ *id, of_class->instances, of_class->bytes };
		*of_class = (struct count){ 0 };
	}
	segment->tallies.cap = segment->tallies.len;
	walk->met.len = 0;
	map_free(&walker->mark_rows);
	return *segment;
}
