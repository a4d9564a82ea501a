#include "tests/mock/collector.h"

#include <assert.h>

#include "tests/mock/heaps.h"

static struct collector *running;

static struct mock_region *region_at(const struct collector *collector, vaddr_t address)
{
	return &collector->regions.items[(address - MOCK_HEAP_START) / collector->region_bytes];
}

/* The lowest that are free, so that an address is soon used again for other objects. */
static struct mock_region *claim(struct collector *collector, enum mock_region_kind kind,
				 uint64_t bytes)
{
	size_t wanted = howmany(bytes, collector->region_bytes), found = 0;

	vec_for_each(last, &collector->regions) {
		struct mock_region *first = last + 1 - wanted;

		found = last->top ? 0 : found + 1;
		if (found < wanted)
			continue;
		/* Only the first stands for them all. The others are in use, but empty. */
		for (struct mock_region *each = first; each <= last; each++)
			*each = (struct mock_region){ each->start, each->start, each->start,
						      collector->done + 1, kind };
		first->end = last->start + collector->region_bytes;
		return first;
	}
	abort();
}

/* `filling` has the young and the old region that objects are being added to. */
static void place(struct collector *collector, struct mock_region *filling[2], struct node *node,
		  enum mock_region_kind kind)
{
	uint64_t bytes = mock_object_size(node->class, node->length);
	struct mock_region *region = filling[kind];

	if (bytes > collector->region_bytes / 2)
		region = claim(collector, MOCK_HUMONGOUS, bytes);
	else if (!region || bytes > region->end - region->top)
		region = filling[kind] = claim(collector, kind, bytes);
	node->address = region->top;
	region->top += bytes;
}

static void write_heap(struct collector *collector)
{
	const struct graph *graph = collector->graph;
	vaddr_t *addresses = xcalloc(graph->nodes.len, sizeof(*addresses));

	for (size_t i = 0; i < graph->nodes.len; i++)
		addresses[i] = graph->nodes.items[i].address;
	collector->addresses[collector->done] = addresses;
	graph_write(graph);
}

/* What is freed keeps its bytes, which look like the objects that they were. */
static void collect(struct collector *collector)
{
	const struct collection *plan = &collector->script[collector->done++];
	autofree bool *emptied = xcalloc(collector->regions.len, sizeof(*emptied));
	struct mock_region *regions = collector->regions.items, *filling[2] = { 0 };

	for (size_t i = 0; i < collector->regions.len; i++) {
		bool chosen = regions[i].kind == MOCK_OLD &&
			      nrand48(collector->seed) % 8 < plan->old_in_8;

		emptied[i] = regions[i].top && (regions[i].kind == MOCK_YOUNG || chosen);
		collector->moved_old_regions += emptied[i] && chosen;
	}
	vec_for_each(node, &collector->graph->nodes) {
		const struct mock_region *from = region_at(collector, node->address);

		if (emptied[from - regions])
			place(collector, filling, node,
			      nrand48(collector->seed) % 4 ? from->kind : MOCK_OLD);
	}
	for (size_t i = 0; i < collector->regions.len; i++)
		regions[i].top = emptied[i] ? 0 : regions[i].top;
	write_heap(collector);
	collector->bytes_read = 0;
}

void collector_roll(struct collector *collector, struct graph *graph, struct dice *dice)
{
	struct mock_region *filling[2] = { 0 };
	uint64_t young_in_16 = roll_scale(dice, 4), used = 0;

	*collector = (struct collector){ graph, 128 * KIB << roll(dice, 4),
					 .planned = roll(dice, MAX_COLLECTIONS + 1),
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .seed = { roll(dice, 1 << 16) } };
	for (vaddr_t at = MOCK_HEAP_START; at < MOCK_END; at += collector->region_bytes)
		vec_push(&collector->regions, (struct mock_region){ at });
	vec_for_each(node, &graph->nodes) {
		place(collector, filling, node,
		      (uint64_t)nrand48(collector->seed) % 16 <= young_in_16 ? MOCK_YOUNG :
									       MOCK_OLD);
		used += mock_object_size(node->class, node->length);
	}
	/* A dump reads the heap twice, so some come during its census and some during its copy. */
	for (size_t i = 0; i < collector->planned; i++)
		collector->script[i] =
			(struct collection){ roll(dice, 2 * used + 1) >> roll(dice, 3),
					     roll(dice, 2) * roll(dice, 9), roll(dice, 3) };
	write_heap(collector);
}

void collector_free(struct collector *collector)
{
	for (size_t i = 0; i <= collector->done; i++)
		free(collector->addresses[i]);
	vec_free(&collector->regions);
}

static bool is_due(const struct collector *collector)
{
	return collector->done < collector->planned &&
	       collector->bytes_read > collector->script[collector->done].after_bytes;
}

static long read_and_collect(struct mem *mem, const struct mem_span *spans, size_t count)
{
	size_t filled = 0;

	pthread_mutex_lock(&running->lock);
	for (; filled < count; filled++) {
		const struct mem_span *span = &spans[filled];
		size_t half = span->len / 16 * 8;

		if (!mock_read(mem, span, 1))
			break;
		running->bytes_read += span->src >= MOCK_HEAP_START ? span->len : 0;
		if (is_due(running)) {
			collect(running);
			memcpy((char *)span->dst + half, (char *)span->src + half,
			       span->len - half);
		}
	}
	pthread_mutex_unlock(&running->lock);
	return (long)filled;
}

/* Takes the lock, and tells whether a pause is on. */
static int enter(void)
{
	struct collection *last;

	pthread_mutex_lock(&running->lock);
	last = running->done ? &running->script[running->done - 1] : NULL;
	if (!last || !last->busy_calls)
		return 0;
	last->busy_calls--;
	return -EBUSY;
}

static int leave(int result)
{
	pthread_mutex_unlock(&running->lock);
	return result;
}

static int mock_move_seq(struct gc *gc, uint64_t *move_seq)
{
	int ret = enter();

	(void)gc;
	*move_seq = running->done;
	return leave(ret);
}

static int mock_counters(struct gc *gc, struct gc_counters *counters)
{
	*counters = (struct gc_counters){ 0 };
	return mock_move_seq(gc, &counters->collections);
}

static int mock_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
			  struct error *err)
{
	static const char *const kinds[] = { "young", "old", "humongous" };
	int ret = enter();

	(void)gc, (void)urgency, (void)err;
	listing->generations[listing->generation_count++].whole.name = "young";
	listing->generations[listing->generation_count++].whole.name = "old";
	listing->capacity = listing->max_capacity = MOCK_END - MOCK_HEAP_START;
	vec_for_each(region, &running->regions) {
		if (region->top <= region->start)
			continue;
		listing->used += region->top - region->start;
		vec_push(&listing->regions,
			 (struct region){ region->start, region->end, region->top, region->stamp,
					  .kind = kinds[region->kind],
					  .generation = region->kind != MOCK_YOUNG,
					  .short_lived = region->kind == MOCK_YOUNG,
					  .humongous = region->kind == MOCK_HUMONGOUS });
	}
	return leave(ret);
}

static int mock_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	int ret = enter();
	const struct mock_region *now = region_at(running, region->start);

	(void)gc, (void)guard;
	return leave(ret ?: now->top && now->stamp == region->stamp ? 0 : -ESTALE);
}

int collector_open(struct collector *collector, struct jvm *opened, struct error *err)
{
	static const struct gc_backend backend = { .name = "Mock",
						   .counters = mock_counters,
						   .list_heap = mock_list_heap,
						   .verify = mock_verify,
						   .move_seq = mock_move_seq };

	running = collector;
	TRY(mock_open(opened, err));
	opened->gc->backend = &backend;
	opened->vm->mem->read = read_and_collect;
	return 0;
}
