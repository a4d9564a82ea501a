#include "census/walk.h"

#include "census/walk_steps.h"

#define SHORTEST_READ 512
/* Copying this much of an array's body costs as much as one more system call. */
#define LONG_BODY (4 * KIB)
#define MAX_GUESSES 64
/* A count overflows at 2^28 instances or 512 GiB. So many bytes have at most 2^27 objects. */
#define MAX_COUNTED_BYTES (4ULL << INSTANCE_BITS)

static void add_count_rows(struct walker *walker, uint32_t id)
{
	size_t rows = id + id / 4 + 256;

	walker->counts = xrealloc(walker->counts, rows, sizeof(*walker->counts));
	memset(walker->counts + walker->count_rows, 0,
	       (rows - walker->count_rows) * sizeof(*walker->counts));
	walker->count_rows = rows;
	for (struct walk *walk = walker->walks; walk < walker->walks + LANES; walk++)
		walk->met = xrealloc(walk->met, rows, sizeof(*walk->met));
}

void walker_init(struct walker *walker, const struct gc *gc, bool keeps_ranges)
{
	*walker = (struct walker){ gc->vm->mem, gc->classes, gc->vm->layout, keeps_ranges };
	class_cache_clear(&walker->cache);
	for (unsigned lane = 0; lane < LANES; lane++)
		walker->walks[lane] =
			(struct walk){ .lane = lane,
				       .copy = xcalloc(COPY_BYTES + OBJECT_HEAD_BYTES, 1) };
	add_count_rows(walker, 0);
}

void walker_free(struct walker *walker)
{
	for (unsigned lane = 0; lane < LANES; lane++) {
		free(walker->walks[lane].copy);
		free(walker->walks[lane].met);
	}
	free(walker->cache.entries);
	free(walker->counts);
}

void walk_begin(struct walk *walk, const struct region *region, struct address_range stretch,
		vaddr_t top, const address_ranges *holes)
{
	*walk = (struct walk){ .lane = walk->lane,
			       .met = walk->met,
			       .counted_from = stretch.start,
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

void walk_close_run(const struct walker *walker, struct walk *walk)
{
	if (walker->keeps_ranges && walk->run_start < walk->at)
		vec_push(&walk->segment.ranges,
			 (struct address_range){ walk->run_start, walk->at });
	walk->run_start = walk->at;
}

static void move_counts_to_segment(struct walker *walker, struct walk *walk)
{
	for (size_t i = 0; i < walk->met_count; i++) {
		uint64_t *count = &walker->counts[walk->met[i]][walk->lane];

		class_counts_add(&walk->segment.tallies,
				 (struct class_count){ walk->met[i], *count % (1 << INSTANCE_BITS),
						       8 * (*count >> INSTANCE_BITS) });
		*count = 0;
	}
	walk->met_count = 0;
	walk->counted_from = walk->at;
}

/* Reads grow while objects are small, and shrink after an array whose body was never copied. */
int walk_copy_more(struct walker *walker, struct walk *walk)
{
	vaddr_t limit = walk_limit(walk), end;

	if (walk->at - walk->counted_from > MAX_COUNTED_BYTES)
		move_counts_to_segment(walker, walk);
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

struct sized walker_size_of_uncached(struct walker *walker, const uint8_t *head)
{
	uint64_t key = object_key(&walker->layout, head);
	const struct klass *klass =
		key ? classes_find(walker->classes, object_key_klass(&walker->layout, key)) : NULL;

	if (!klass)
		return (struct sized){ 0 };
	if (klass->id >= walker->count_rows)
		add_count_rows(walker, klass->id);
	class_cache_add(&walker->cache, klass, &walker->layout);
	return (struct sized){ klass->id, classes_object_size(walker->classes, klass, head) };
}

void walk_count_mark(struct walker *walker, struct walk *walk, struct sized object, uint64_t word)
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

int walk_guess_start(struct walker *walker, struct walk *walk)
{
	vaddr_t give_up = MIN(walk->at + COPY_BYTES / 4, walk->to);
	const uint8_t *head;

	for (int guesses = 0;
	     walk_pass_holes(walker, walk) && walk->at < give_up && guesses < MAX_GUESSES;
	     walk->run_start = walk->at += walker->layout.alignment) {
		struct sized object;

		TRY(walk_head(walker, walk, &head));
		/* Most objects are unlocked, or else marked by a full collection. */
		if (!(head[0] & 1))
			continue;
		object = walker_size_of(walker, head);
		if (object.bytes && object.bytes <= walk_limit(walk) - walk->at) {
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
	const struct address_range *hole = walk->hole;

	if (from >= end)
		return 0;
	/* The bitmap knows better than any TLAB. */
	walk->hole = walk->holes_end;
	for (size_t i = (from - start) >> map->shift >> 6; i < map->bits.len; i++) {
		for (uint64_t word = map->bits.items[i]; word; word &= word - 1) {
			vaddr_t object = start + ((64 * i + __builtin_ctzll(word)) << map->shift);

			if (unlikely(object < from || object >= end ||
				     (object < walk->at && map->has_stale_bits)))
				continue;
			if (unlikely(object < walk->at))
				return -EBADMSG;
			walk_jump(walker, walk, object);
			TRY(walk_take_object(walker, walk, walk->top));
		}
	}
	walk_jump(walker, walk, MAX(walk->at, end));
	walk->hole = hole;
	walk->copy_end = 0;
	return 0;
}

int walk_carefully(struct walker *walker, struct walk *walk)
{
	while (walk_pass_holes(walker, walk)) {
		TRY(walk_take_object(walker, walk, walk_limit(walk)));
		if (walk->region->alignment)
			walk_jump(walker, walk, align_up(walk->at, walk->region->alignment));
	}
	return 0;
}

struct segment walk_end(struct walker *walker, struct walk *walk)
{
	struct segment *segment = &walk->segment;
	byte_list *packed = &segment->tallies.packed;

	walk_close_run(walker, walk);
	segment->end = walk->at;
	move_counts_to_segment(walker, walk);
	packed->items = xrealloc(packed->items, packed->cap = packed->len, 1);
	map_free(&walker->mark_rows);
	return *segment;
}
