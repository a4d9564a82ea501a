/* The ZGC back end. */
#include "gc/zgc/zgc.h"

#include "target/arch.h"

static int z_open(struct gc *gc, struct error *err)
{
	pthread_mutex_init(&zgc_of(gc)->lock, NULL);
	if (!ARCH_IS_X86)
		return fail(err, ENOTSUP,
			    "ZGC colours its pointers in another way on " ARCH_NAME
			    ", which lull cannot read; use another collector");
	return z_layout_read(zgc_of(gc), err);
}

static void z_close(struct gc *gc)
{
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		z_copies_free(&zgc_of(gc)->copies[i]);
		z_tables_free(&zgc_of(gc)->tables[i]);
	}
	z_live_maps_free(&zgc_of(gc)->saved);
}

static int z_counters(struct gc *gc, struct gc_counters *counters)
{
	const struct zgc *z = zgc_of(gc);
	struct z_state state;

	TRY(z_state_read(z, &state));
	*counters = (struct gc_counters){ 0 };
	for (size_t i = 0; i < z->generation_count; i++) {
		counters->collections += state.of[i].seqnum - 1;
		counters->markings += z_last_marked(state.of[i]);
	}
	return 0;
}

/* The forwardings of the relocations that have started and not been dropped, by page address. */
struct relocations {
	z_forwardings lists[MAX_GENERATIONS];
	struct map by_start[MAX_GENERATIONS]; /* -> index into the list */
	bool unfinished;
};

static void relocations_free(struct relocations *relocations)
{
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		vec_free(&relocations->lists[i]);
		map_free(&relocations->by_start[i]);
	}
}

static int relocations_read(const struct zgc *z, const struct z_state *state,
			    struct relocations *into)
{
	for (size_t i = 0; i < z->generation_count && z->variant != Z_11; i++) {
		if (state->of[i].phase != Z_RELOCATE)
			continue;
		TRY(z_forwardings_list(z, i, &into->lists[i]));
		vec_for_each(each, &into->lists[i]) {
			into->unfinished |= each->refcount != 0;
			*map_at(&into->by_start[i], each->start ?: 1) = each - into->lists[i].items;
		}
	}
	return 0;
}

/* The forwarding that the page's objects are leaving by, or NULL. */
static const struct z_forwarding *leaving_by(const struct relocations *relocations,
					     const struct z_state *state, const struct z_page *page)
{
	for (size_t i = 0; i <= page->generation; i++) {
		const uint64_t *index = map_find(&relocations->by_start[i], page->start);
		const struct z_forwarding *forwarding =
			index ? &relocations->lists[i].items[*index] : NULL;

		/*
		 * A newer page at the same address has nothing to do with it, unless it is in
		 * place.
		 */
		if (forwarding && (forwarding->refcount < 0 ||
				   (i == page->generation && page->seqnum < state->of[i].seqnum)))
			return forwarding;
	}
	return NULL;
}

static struct region describe_page(const struct zgc *z, const struct z_state *state,
				   const struct z_page *page)
{
	static const char *const kinds[] = { "small", "medium", "large" };
	struct z_cycle cycle = state->of[page->generation];
	bool unmarked = page->seqnum >= z_last_marked(cycle);
	bool generational = z->variant == Z_GENERATIONAL;

	return (struct region){
		.start = page->start,
		.end = page->end,
		.top = page->top,
		.stamp = z_page_stamp(page),
		.handle = page->object,
		.kind = kinds[page->type],
		.generation = page->generation,
		.age = generational ? page->age : MIN(cycle.seqnum - page->seqnum, Z_AGE_OLD),
		.short_lived = generational ? page->generation == Z_YOUNG : unmarked,
		.allocating = unmarked && page->age == 0,
		.predates_marking = page->seqnum < cycle.seqnum,
		.alignment = page->type == Z_SMALL ? 0 : 1U << z_shift_of(z, page),
		.page = { page->seqnum == cycle.seqnum ? "allocating" : "relocatable", page->seqnum,
			  z->variant == Z_11, page->refcount },
	};
}

static void mark_relocating(const struct zgc *z, const struct z_forwarding *forwarding,
			    struct region *region)
{
	region->page.state = "relocating";
	region->page.has_refcount = true;
	region->page.refcount = forwarding->refcount;
	/* What is left in it holds for this listing alone. */
	region->stamp = hash_mix(region->stamp, z->listings);
	if (forwarding->refcount == 0)
		region->top = region->start;
	if (forwarding->refcount < 0)
		region->top = region->end;
}

static int list_pages(struct zgc *z, const struct z_state *state, enum urgency urgency,
		      struct heap_listing *listing)
{
	__attribute__((cleanup(relocations_free))) struct relocations relocations = { 0 };
	autovec z_pages pages = { 0 };

	TRY(relocations_read(z, state, &relocations));
	if (relocations.unfinished && urgency != FROZEN)
		return -EBUSY;
	TRY(z_pages_list(z, &pages));
	vec_for_each(page, &pages) {
		const struct z_forwarding *forwarding = leaving_by(&relocations, state, page);
		struct region region = describe_page(z, state, page);
		struct z_forwarding own;

		if (z->variant == Z_11 && z_forwarding_of(z, page, state->of[0], &own) > 0) {
			if (urgency != FROZEN && !page->pinned)
				return -EBUSY;
			forwarding = &own;
		}
		if (forwarding)
			mark_relocating(z, forwarding, &region);
		listing->generations[page->generation].whole.used += page->end - page->start;
		vec_push(&listing->regions, region);
	}
	return 0;
}

static int describe_generations(const struct zgc *z, const struct z_state *state,
				struct heap_listing *listing)
{
	struct generation *young = &listing->generations[Z_YOUNG],
			  *old = &listing->generations[Z_OLD];

	TRY(z_capacity_read(z, &listing->capacity, &listing->max_capacity));
	listing->start = z->base;
	listing->end = z->base + z->granule_count * Z_GRANULE;
	listing->generation_count = z->generation_count;
	listing->used = young->whole.used + old->whole.used;
	listing->capacity = MAX(listing->capacity, listing->used);
	/* As the JVM's memory pools do, give the young generation all the room that is left. */
	young->whole = space_unplaced(z->generation_count == 1 ? "heap" : "young",
				      young->whole.used, listing->capacity - old->whole.used);
	old->whole = space_unplaced("old", old->whole.used, old->whole.used);
	for (size_t i = 0; i < z->generation_count; i++)
		listing->generations[i].collections = state->of[i].seqnum - 1;
	return 0;
}

static int z_list_heap(struct gc *gc, enum urgency urgency, struct heap_listing *listing,
		       struct error *err)
{
	struct zgc *z = zgc_of(gc);
	struct z_state state;
	int ret;

	z->listings++;
	TRY(z_state_read(z, &state));
	ret = list_pages(z, &state, urgency, listing);
	ret = z_state_confirm(z, &state, ret ?: describe_generations(z, &state, listing));
	if (!ret)
		z_resolve_from(z, &state, urgency == FROZEN);
	return ret == -EBADMSG ? vm_unknown_layout(gc->vm, "a ZGC page", err) : ret;
}

static int z_verify(struct gc *gc, const struct region *region, uint64_t guard)
{
	struct z_page page;

	(void)guard;
	return z_page_reread(zgc_of(gc), region, &page);
}

static int z_move_seq(struct gc *gc, uint64_t *move_seq)
{
	struct z_state state;

	TRY(z_state_read(zgc_of(gc), &state));
	*move_seq = hash_bytes(HASH_SEED, &state, sizeof(state));
	return 0;
}

const struct gc_backend gc_zgc = {
	.name = "ZGC",
	.vm_flag = "UseZGC",
	.size = sizeof(struct zgc),
	.open = z_open,
	.close = z_close,
	.probes = z_probes,
	.counters = z_counters,
	.tick = z_live_maps_save,
	.list_heap = z_list_heap,
	.objects = z_objects,
	.verify = z_verify,
	.move_seq = z_move_seq,
	.resolve = z_resolve,
	.follow = z_follow,
	.stack_colours = z_stack_colours,
};
