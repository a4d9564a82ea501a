#include "tests/mock/heaps.h"

#include <assert.h>

#include "census/walk_steps.h"

#define DECOY_EVERY 1000

static bool lies_in(const struct mem_span *span, vaddr_t start, uint64_t size)
{
	return span->src - start <= size && span->len <= size - (span->src - start);
}

long mock_read(struct mem *mem, const struct mem_span *spans, size_t count)
{
	(void)mem;
	for (size_t i = 0; i < count; i++) {
		if (!spans[i].len)
			continue;
		if (!lies_in(&spans[i], MOCK_START, MOCK_END - MOCK_START) &&
		    !lies_in(&spans[i], (vaddr_t)mock_exports, sizeof(*mock_exports)))
			return (long)i;
		memcpy(spans[i].dst, (const void *)spans[i].src, spans[i].len);
	}
	return (long)count;
}

/* A source that is no process. It has this one only to find the mock's libjvm.so. */
struct mock_source {
	struct source source;
	struct process *self;
};

static const struct source *self_of(const struct source *source)
{
	return &container_of(source, struct mock_source, source)->self->source;
}

static enum source_state mock_state(const struct source *source)
{
	return source_state(self_of(source));
}

static uint64_t mock_cpu_ns(const struct source *source)
{
	return source_cpu_ns(self_of(source));
}

static int mock_mappings(const struct source *source, mapping_visitor *visit, void *context)
{
	return source_mappings(self_of(source), visit, context);
}

static int mock_open_path(const struct source *source, const char *path)
{
	return source_open_path(self_of(source), path);
}

static int mock_open_mapped(const struct source *source, const struct mapping *mapping)
{
	return source_open_mapped(self_of(source), mapping);
}

static bool mock_is_resident(struct source *source, vaddr_t address)
{
	(void)source;
	return address / MEM_PAGE == MOCK_NATIVE_ADDRESS / MEM_PAGE;
}

static void mock_close(struct source *source)
{
	struct mock_source *mock = container_of(source, struct mock_source, source);

	process_close(mock->self);
	free(mock);
}

static void mock_sample_threads(struct source *source, const struct sample_request *request)
{
	(void)source, (void)request;
}

int mock_open(struct jvm *opened, struct error *err)
{
	static const struct source_ops ops = {
		mock_state,	  mock_cpu_ns,
		mock_mappings,	  mock_open_path,
		mock_open_mapped, mock_is_resident,
		mock_close,	  .sample_threads = mock_sample_threads
	};
	struct mock_source *mock = xcalloc(1, sizeof(*mock));

	mock->source = (struct source){ { mock_read }, &ops, getpid() };
	*opened = (struct jvm){ &mock->source };
	TRY(process_open(getpid(), &mock->self, err));
	return jvm_open_source(&mock->source, opened, err);
}

struct mock_jvm *mock_jvm_roll(struct dice *dice)
{
	struct mock_options options = { roll(dice, 3) };

	options.alignment = 8U << roll(dice, 2) * roll(dice, 6);
	options.is_jdk8 = options.header != COMPACT_HEADER && roll(dice, 2);
	return mock_jvm_new(options);
}

/* What looks like objects, but is none: stale ones in a TLAB, or any data in an array. */
static void add_decoys(vaddr_t start, vaddr_t end)
{
	for (vaddr_t at = start; at + 64 <= end; at += DECOY_EVERY)
		mock_object(at, at / 8 % MOCK_CLASSES, at / 8 % 300);
}

static void open_tlab(struct mock_thread *thread, struct mock_space *space, uint64_t free_bytes)
{
	vaddr_t end = space->top + free_bytes;

	thread->tlab = (struct mock_tlab){ space->top, space->top, end, end };
	space->top = end + 8 * MOCK_TLAB_RESERVE_WORDS;
	add_decoys(thread->tlab.top, space->top);
}

struct mock_census heap_fill(struct mock_jvm *jvm, struct dice *dice, uint64_t bytes)
{
	struct mock_space *space = jvm->heap->space;
	struct mock_thread *thread = jvm->first_thread;
	struct mock_census census = { 0 };

	while (dice_left(dice) && space->top - space->bottom < bytes) {
		enum mock_class class = roll(dice, MOCK_CLASSES + 1);
		uint32_t length = roll_scale(dice, 16);
		uint64_t run_bytes = roll_scale(dice, 16);

		if (class == MOCK_CLASSES && thread) {
			open_tlab(thread, space, align_up(length, jvm->options.alignment));
			thread = thread->next;
		}
		for (vaddr_t end = space->top + run_bytes;
		     class < MOCK_CLASSES && space->top <= end;) {
			uint64_t size = mock_object(space->top, class, length);

			add_decoys(space->top + 24, space->top + size);
			space->top += size;
			census.instances[class]++;
			census.bytes[class] += size;
		}
	}
	return census;
}

enum mock_class mock_class_named(const struct mock_jvm *jvm, const char *name)
{
	for (enum mock_class i = 0; i < MOCK_CLASSES; i++) {
		const struct mock_symbol *symbol = jvm->classes[i]->name;
		size_t same = 0;

		while (same < symbol->length &&
		       name[same] == (symbol->body[same] == '/' ? '.' : symbol->body[same]))
			same++;
		if (same == symbol->length && !name[same])
			return i;
	}
	abort();
}

struct read_job {
	const struct mock_jvm *jvm;
	struct walker walker;
	struct region region;
	address_ranges holes;
	struct mock_census *census;
};

static struct walk *begin(struct read_job *whole, unsigned lane, vaddr_t from, vaddr_t to)
{
	struct walk *walk = &whole->walker.walks[lane];

	walk_begin(walk, &whole->region, (struct address_range){ from, to }, whole->region.top,
		   &whole->holes);
	return walk;
}

/* Returns where it landed. */
static vaddr_t finish(struct read_job *whole, struct walk *walk, struct mock_census *census)
{
	struct segment segment = walk_end(&whole->walker, walk);
	uint64_t bytes = 0, in_ranges = 0, in_marks = 0;
	vaddr_t end = segment.end;

	class_counts_for_each(tally, &segment.tallies) {
		enum mock_class class;

		if (!census)
			continue;
		class = mock_class_named(whole->jvm,
					 classes_at(whole->walker.classes, tally->class)->name);
		census->instances[class] += tally->instances;
		census->bytes[class] += tally->bytes;
		bytes += tally->bytes;
	}
	vec_for_each(range, &segment.ranges)
		in_ranges += range->end - range->start;
	vec_for_each(mark, &segment.marks)
		in_marks += mark->tally.bytes;
	assert(!census || (in_ranges == bytes && (!whole->walker.marks || in_marks == bytes)));
	segment_free(&segment);
	return end;
}

/* Where the first object at or after `to` starts, or where the heap breaks. */
static vaddr_t skip(struct read_job *whole, vaddr_t from, vaddr_t to)
{
	struct walk *walk = begin(whole, 0, from, to);
	int ret = walk_carefully(&whole->walker, walk);
	vaddr_t end = finish(whole, walk, NULL);

	return ret < 0 ? whole->region.top : end;
}

static int walk_lanes(struct read_job *whole, size_t count)
{
	uint64_t share = (whole->region.top - whole->region.start) / count + 1;
	vaddr_t starts[LANES + 1] = { whole->region.start };
	struct walk *walks[LANES];
	int result = 0;

	for (size_t i = 1; i <= count; i++)
		starts[i] = skip(whole, starts[i - 1], whole->region.start + i * share);
	for (size_t i = 0; i < count; i++)
		walks[i] = begin(whole, i, starts[i], whole->region.start + (i + 1) * share);
	/* As in a census, a lane whose share is one long object has nothing to do. */
	for (size_t left = count, ended; left; walks[ended] = walks[--left]) {
		int ret = walk_in_step(&whole->walker, walks, left, &ended);
		unsigned lane = walks[ended]->lane;
		vaddr_t end = finish(whole, walks[ended], ret ? NULL : whole->census);

		assert(ret || end == starts[lane + 1]);
		result = result ?: ret;
	}
	return result;
}

/* Marks the objects of the first half. */
static void mark(struct read_job *whole, struct object_map *map)
{
	vaddr_t start = whole->region.start, half = start + (whole->region.top - start) / 2;
	uint64_t *bits = object_map_clear(map, start, whole->region.top, 3);
	const struct address_range *hole = whole->holes.items;
	vaddr_t at = start;

	while (at < half) {
		uint64_t word = (at - start) / 8, size;

		if (whole->holes.len && hole <= vec_last(&whole->holes) && hole->start == at) {
			at = hole++->end;
			continue;
		}
		size = walker_size_of(&whole->walker, (const uint8_t *)at).bytes;
		if (!size || size > whole->region.top - at ||
		    (whole->holes.len && hole <= vec_last(&whole->holes) &&
		     at + size > hole->start))
			break;
		bits[word / 64] |= 1ULL << word % 64;
		at += size;
	}
	map->marked_end = at;
}

static int walk_plainly(struct read_job *whole, bool by_bitmap)
{
	struct walk *walk = begin(whole, 0, whole->region.start, whole->region.top);
	struct object_map map = { .marked_end = whole->region.start };
	int ret;

	if (by_bitmap)
		mark(whole, &map);
	ret = walk_marked(&whole->walker, walk, &map) ?: walk_carefully(&whole->walker, walk);
	finish(whole, walk, ret ? NULL : whole->census);
	vec_free(&map.bits);
	return ret;
}

int heap_walk(const struct jvm *opened, const struct mock_jvm *jvm, enum walk_kind kind,
	      struct mock_census *census)
{
	const struct mock_space *space = jvm->heap->space;
	struct read_job whole = { jvm, .region = { space->bottom, space->end, space->top },
				  .census = census };
	struct mark_layout marks;
	struct error err;
	int ret;

	*census = (struct mock_census){ 0 };
	TRY(mark_layout_read(opened->vm, &marks, &err));
	for (const struct mock_thread *each = jvm->first_thread; each; each = each->next)
		if (each->tlab.start)
			vec_push(&whole.holes,
				 (struct address_range){ each->tlab.top,
							 each->tlab.end +
								 8 * MOCK_TLAB_RESERVE_WORDS });
	walker_init(&whole.walker, opened->gc, true);
	whole.walker.marks = kind == WALK_DECODING_MARKS ? &marks : NULL;
	if (kind == WALK_IN_STEP || kind == WALK_IN_LANES)
		ret = walk_lanes(&whole, kind == WALK_IN_STEP ? 1 : LANES);
	else
		ret = walk_plainly(&whole, kind == WALK_MARKED);
	walker_free(&whole.walker);
	vec_free(&whole.holes);
	return ret;
}
