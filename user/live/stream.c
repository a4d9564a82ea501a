#include "live/stream.h"

#include "heap/tlab_holes.h"
#include "live/classes.h"
#include "live/double_copies.h"
#include "live/fetched_blocks.h"

/* Costs, as the bytes that could be copied instead: of fetching, and of beginning another round. */
#define BYTES_PER_OBJECT 512
#define BYTES_PER_READ (8 * KIB)
#define BYTES_PER_ROUND (16 * MIB)

struct kept_block {
	struct kept_chunk kept;
	struct arena *arena;
	struct block block;
	extra_edges extras; /* from the fixups that are of no field */
	struct map later_edges; /* hashes, so that each is added once */
	uint32_t changed_in; /* the listing of the two below */
	bool is_searched; /* for missing objects */
	size_t later_searched;
};

static struct stream *stream_of(struct snapshot_sink *sink)
{
	return container_of(sink, struct stream, sink);
}

static struct kept_block *kept_of(const struct chunk *chunk)
{
	return container_of(chunk->kept, struct kept_block, kept);
}

static void kept_free(struct kept_chunk *head)
{
	struct kept_block *kept = container_of(head, struct kept_block, kept);

	block_free(kept->arena, &kept->block);
	vec_free(&kept->extras);
	map_free(&kept->later_edges);
	free(kept);
}

/* In a marking no thread runs, so the chunks have every object. */
static bool fetches_nothing(const struct stream *stream)
{
	enum young_mode mode = stream->snapshot->young_mode;

	return mode == YOUNG_LEFT_OUT || (mode == YOUNG_COPIED && stream->listing->is_in_marking);
}

static void relist(struct snapshot_sink *sink, const struct heap_listing *listing,
		   const address_ranges *holes)
{
	struct stream *stream = stream_of(sink);
	size_t next_hole = 0;

	if (stream->sought)
		stream->sought->locate(stream->sought);
	stream->listing = listing;
	stream->listings++;
	region_index_free(&stream->regions);
	stream->regions = region_index_of(listing);
	allocated_free(&stream->allocated);
	fetcher_relist(&stream->fetcher, stream->snapshot->young_mode == YOUNG_SEALED);
	stream->fetcher.is_strict = stream->snapshot->young_mode == YOUNG_FETCHED;
	stream->fetcher.listed.len = 0;
	vec_for_each(region, &listing->regions)
		if (region->short_lived && stream->snapshot->young_mode != YOUNG_COPIED &&
		    !fetches_nothing(stream))
			tlab_holes_add_used_part(region, holes, &next_hole,
						 &stream->fetcher.listed);
}

static int take(struct snapshot_sink *sink, unsigned thread, const struct copier *copier,
		struct chunk *chunk)
{
	struct stream *stream = stream_of(sink);
	struct encoder *encoder = &stream->encoders[thread];
	struct kept_block *kept;

	TRY(encode_chunk(encoder, copier));
	kept = xcalloc(1, sizeof(*kept));
	*kept = (struct kept_block){ { kept_free },
				     &stream->graph->arena,
				     .changed_in = stream->listings };
	chunk->kept = &kept->kept;
	return block_build(kept->arena, &encoder->builder, &kept->block);
}

/* The object in which a slot of a stack chunk's frames lies. */
static vaddr_t holder_of(const struct block *block, vaddr_t slot)
{
	vaddr_t at = MIN(slot, block->end - 1) / 8 * 8;

	while (at > block->start && block_find(block, at) == NOT_IN_BLOCK)
		at -= 8;
	return at;
}

/* Brings a block up to date with its chunk's fixups. */
static void apply_fixups(const struct chunk *chunk)
{
	struct kept_block *kept = kept_of(chunk);
	uint64_t *far = kept->block.far; /* see struct encoder */
	const struct mirror *mirror = chunk->mirrors.items;

	kept->extras.len = 0;
	vec_for_each(fixup, &chunk->fixups) {
		if (fixup->role == FIXUP_FIELD) {
			*far++ = fixup->target > NOWHERE ? fixup->target : 0;
		} else if (fixup->role == FIXUP_CONSTANTS) {
			while (mirror->class->constants_slot != fixup->slot)
				mirror++;
			vec_push(&kept->extras, (struct extra_edge){ mirror->address, fixup->target,
								     CONSTANTS_FIELD });
		} else {
			vec_push(&kept->extras,
				 (struct extra_edge){ holder_of(&kept->block, fixup->slot),
						      fixup->target, VIRTUAL_STACK_FIELD });
		}
	}
}

/* What was read in an earlier listing points to nothing that is newer than this one. */
static struct kept_block *kept_in_listing(const struct stream *stream, const struct chunk *chunk)
{
	struct kept_block *kept = kept_of(chunk);

	if (kept->changed_in != stream->listings) {
		kept->changed_in = stream->listings;
		kept->is_searched = !chunk->fixups.len && !chunk->points_to_movable;
		kept->later_searched = kept->block.later.len = 0;
		map_free(&kept->later_edges);
		apply_fixups(chunk);
	}
	return kept;
}

static struct later_edge edge_of(uint32_t index, uint16_t slot, uint32_t count, const uint64_t *far)
{
	if (slot < count)
		return (struct later_edge){ index, true, .target = slot };
	return (struct later_edge){ index, false,
				    .target = slot == NULL_SLOT ? 0 : far[slot - count] };
}

static int compare(struct snapshot_sink *sink, unsigned thread, const struct copier *copier,
		   struct chunk *chunk, bool adds)
{
	struct encoder *encoder = &stream_of(sink)->encoders[thread];
	const struct block_builder *later = &encoder->builder;
	struct kept_block *kept = kept_in_listing(stream_of(sink), chunk);
	struct block *block = &kept->block;
	int changes = 0;

	TRY(encode_chunk(encoder, copier));
	if (!block_has_objects_of(block, later))
		return !adds;
	block_keep_larger_values(block, later);
	for (uint32_t i = 0; i < copier->table->slot_count; i++) {
		struct later_edge now = edge_of(i, later->slots[i], later->count, later->far);
		struct later_edge first = edge_of(i, block->slots[i], block->count, block->far);

		if (now.target == first.target && now.is_near == first.is_near)
			continue;
		now.is_of_last_sweep = stream_of(sink)->snapshot->is_in_last_sweep;
		if (!adds) {
			changes++;
		} else if ((now.is_near || now.target) &&
			   !(*map_at(&kept->later_edges,
				     hash_mix(hash_word(i + 1), now.target) | 1))++) {
			vec_push(&block->later, now);
			changes++;
		}
	}
	return changes;
}

/* As in graph/block_index.h, one chunk can lie within another. */
static bool is_in_chunk(struct stream *stream, vaddr_t address)
{
	const struct chunk *const *chunks = stream->snapshot->chunks.items;
	size_t low = 0, high = stream->snapshot->chunks.len;

	if (stream->last_chunk &&
	    block_find(&kept_of(stream->last_chunk)->block, address) != NOT_IN_BLOCK)
		return true;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (chunks[middle]->from.at <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- && address - chunks[low]->from.at < CHUNK_BYTES) {
		stream->last_chunk = chunks[low];
		if (block_find(&kept_of(chunks[low])->block, address) != NOT_IN_BLOCK)
			return true;
	}
	return false;
}

/* Whether the census found no object at an address where one may have been made since. */
static bool is_unlisted(struct stream *stream, vaddr_t address)
{
	const struct snapshot *snapshot = stream->snapshot;
	size_t index = region_index_find(&snapshot->heap.regions, address);
	const struct region *region =
		index == NO_REGION ? NULL : &stream->listing->regions.items[index];

	if (!region || address >= region->top)
		return true;
	/* It may lie in what was the unused end of a TLAB. */
	if (!region->allocating || snapshot->young_mode == YOUNG_SEALED)
		return region->short_lived && region->allocating;
	return !is_in_chunk(stream, address);
}

static bool is_quicker_to_copy(const struct stream *stream)
{
	const struct fetcher *fetcher = &stream->fetcher;
	uint64_t used = stream->allocated.listing.used;
	uint64_t new_bytes = used - MIN(used, stream->listing->used);

	return BYTES_PER_OBJECT * fetcher->objects.len +
		       BYTES_PER_READ * (fetcher->pages.reads - fetcher->listed_at) >
	       MAX(new_bytes, BYTES_PER_ROUND);
}

/* Chunks are sealed on several threads, beside which the heap cannot be listed. */
static int is_missing(void *context, vaddr_t address)
{
	struct stream *stream = context;

	if (fetches_nothing(stream))
		return 0;
	if (stream->may_decline && is_quicker_to_copy(stream))
		stream->snapshot->copies_later_objects = stream->fetcher.reads_only_counted = true;
	if (stream->snapshot->copies_later_objects || !is_unlisted(stream, address))
		return 0;
	if (stream->snapshot->young_mode == YOUNG_SEALED)
		return 1;
	return allocated_has(&stream->allocated, &stream->snapshot->heap, address);
}

/* Unless it `rewrites` them, the references are left as they are, and the aliases lead on. */
static int want_targets(struct fetcher *fetcher, struct kept_block *kept, bool rewrites)
{
	vaddr_t copy;

	for (uint32_t i = 0; i < kept->block.far_count; i++) {
		copy = kept->block.far[i];
		TRY(fetcher_want(fetcher, rewrites ? &kept->block.far[i] : &copy, FETCH_COUNTED));
	}
	vec_for_each(edge, &kept->extras) {
		copy = edge->to;
		TRY(fetcher_want(fetcher, rewrites ? &edge->to : &copy,
				 edge->field == CONSTANTS_FIELD ? FETCH_COUNTED : FETCH_GUESS));
	}
	return 0;
}

static int want_first_targets(struct stream *stream, const struct chunk *chunk)
{
	struct kept_block *kept = kept_in_listing(stream, chunk);

	if (kept->is_searched || stream->snapshot->copies_later_objects)
		return 0;
	kept->is_searched = true;
	apply_fixups(chunk);
	return fetches_nothing(stream) ? 0 : want_targets(&stream->fetcher, kept, false);
}

/*
 * An object that only a later version leads to was made after the listing, perhaps to replace one
 * that is counted. So it is followed, but not counted itself.
 */
static int want_later_targets(struct fetcher *fetcher, struct kept_block *kept)
{
	for (; kept->later_searched < kept->block.later.len; kept->later_searched++) {
		struct later_edge edge = kept->block.later.items[kept->later_searched];

		TRY(edge.is_near ? 0 : fetcher_want(fetcher, &edge.target, FETCH_LATER));
	}
	return 0;
}

static int want_mirror(struct stream *stream, const struct class_layout *class)
{
	struct heap *heap = &stream->snapshot->heap;
	struct decoder decoder = decoder_of(heap->gc);
	vaddr_t mirror = 0;
	int ret = class->mirror_slot ?
			  heap_read(heap, class->mirror_slot, &mirror, sizeof(mirror)) :
			  0;

	mirror = decode_word_to_latest(&decoder, mirror);
	TRY(decoder_finish(&decoder, ret == -EFAULT ? 0 : ret));
	return fetcher_want(&stream->fetcher, &mirror, FETCH_HANDLE);
}

/* Lists the chunks, and asks for the mirrors that are too young for those. */
static int list_chunks(struct stream *stream)
{
	struct snapshot *snapshot = stream->snapshot;
	const struct class_layouts *layouts = &snapshot->heap.layouts;
	autofree bool *has_mirror = xcalloc(layouts->all.len, sizeof(*has_mirror));

	snapshot_list_chunks(snapshot);
	stream->last_chunk = NULL;
	vec_for_each(chunk, &snapshot->chunks)
		vec_for_each(mirror, &(*chunk)->mirrors)
			has_mirror[mirror->class->index] = true;
	for (size_t i = 0; snapshot->young_mode != YOUNG_COPIED && i < layouts->all.len; i++)
		TRY(has_mirror[i] ? 0 : want_mirror(stream, layouts->all.items[i]));
	return 0;
}

static int want_root(struct fetcher *fetcher, const struct root *root, vaddr_t *target)
{
	*target = root->target;
	return fetcher_want(fetcher, target, root->kind == ROOT_FRAME ? FETCH_GUESS : FETCH_HANDLE);
}

static int fetch_missing(struct stream *stream, const struct root_list *roots)
{
	struct fetcher *fetcher = &stream->fetcher;
	int changed;

	allocated_expire(&stream->allocated);
	fetcher->skips_later = stream->snapshot->is_mending_given_up;
	changed = fetcher_read_again(fetcher);
	TRY(changed);
	vec_for_each(chunk, &stream->snapshot->chunks)
		TRY(want_first_targets(stream, *chunk));
	vec_for_each(root, &roots->roots)
		TRY(want_root(fetcher, root, &(vaddr_t){ 0 }));
	TRY(fetcher_run(fetcher));
	vec_for_each(chunk, &stream->snapshot->chunks)
		TRY(fetcher->reads_only_counted ? 0 : want_later_targets(fetcher, kept_of(*chunk)));
	TRY(fetcher_run(fetcher));
	return changed || stream->snapshot->copies_later_objects;
}

static int fetch(struct snapshot_sink *sink, const struct root_list *roots, bool may_decline)
{
	struct stream *stream = stream_of(sink);
	int ret;

	if (stream->snapshot->copies_later_objects)
		return 0;
	TRY(stream->settled_in == stream->listings ? 0 : list_chunks(stream));
	stream->settled_in = stream->listings;
	stream->may_decline = may_decline;
	ret = fetch_missing(stream, roots);
	stream->may_decline = false;
	return ret;
}

static int seal(struct snapshot_sink *sink, struct chunk *chunk)
{
	struct stream *stream = stream_of(sink);
	int ret;

	apply_fixups(chunk);
	pthread_mutex_lock(&stream->lock);
	ret = want_targets(&stream->fetcher, kept_of(chunk), true) ?: fetcher_run(&stream->fetcher);
	pthread_mutex_unlock(&stream->lock);
	return ret;
}

static int seal_roots(struct snapshot_sink *sink, struct root_list *roots)
{
	struct stream *stream = stream_of(sink);

	TRY(list_chunks(stream));
	vec_for_each(root, &roots->roots)
		TRY(want_root(&stream->fetcher, root, &root->target));
	return fetcher_run(&stream->fetcher);
}

void stream_init(struct stream *stream, struct snapshot *snapshot, struct graph *graph,
		 const struct digest_key *key)
{
	*stream = (struct stream){ { xcalloc(graph->threads, sizeof(struct object_table)), relist,
				     take, compare, fetch, seal, seal_roots },
				   snapshot,
				   graph,
				   xcalloc(graph->threads, sizeof(struct encoder)),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .fetcher = { &snapshot->heap,
						&graph->arena,
						is_missing,
						stream,
						key,
						{ &snapshot->heap } } };
	for (unsigned i = 0; i < graph->threads; i++)
		stream->encoders[i].key = key;
}

void stream_free(struct stream *stream)
{
	free(stream->sink.tables);
	for (unsigned i = 0; i < stream->graph->threads; i++)
		vec_free(&stream->encoders[i].places);
	free(stream->encoders);
	region_index_free(&stream->regions);
	allocated_free(&stream->allocated);
	fetcher_free(&stream->fetcher);
}

struct capture_region *capture_region_at(const struct capture *capture, vaddr_t address)
{
	return bsearch(&address, capture->regions.items, capture->regions.len,
		       sizeof(*capture->regions.items), address_against_range);
}

static int move_block(struct stream *stream, const struct chunk *chunk, uint32_t generation)
{
	struct kept_block *kept = kept_of(chunk);
	struct graph *graph = stream->graph;
	bool is_slice = chunk->array.class && chunk->array.address != chunk->from.at;

	if (kept->changed_in != stream->listings)
		kept->block.later.len = 0;
	/* Otherwise the last fetch has done this. */
	if (stream->snapshot->copies_later_objects)
		apply_fixups(chunk);
	kept->block.is_newer = snapshot_is_newer_than_cut(stream->snapshot, chunk);
	TRY(kept->block.is_newer ? block_uncount(kept->arena, &kept->block) : 0);
	kept->block.is_read_at_cut = chunk->is_from_raw_copy;
	kept->block.generation = generation;
	kept->block.is_slice = is_slice;
	vec_push(&graph->blocks, kept->block);
	kept->block = (struct block){ 0 };
	vec_for_each(edge, &kept->extras)
		vec_push(&graph->extras, *edge);
	if (is_slice)
		vec_push(&graph->extras, (struct extra_edge){ chunk->array.address, chunk->from.at,
							      UNNAMED_FIELD });
	return 0;
}

int stream_to_graph(struct stream *stream, const struct capture *capture)
{
	static const uint8_t kinds[] = { [ROOT_THREAD] = GRAPH_THREAD,
					 [ROOT_FRAME] = GRAPH_LOCAL,
					 [ROOT_JNI] = GRAPH_JNI,
					 [ROOT_VM] = GRAPH_VM };
	struct snapshot *snapshot = stream->snapshot;
	struct graph *graph = stream->graph;

	classes_describe(&snapshot->heap.layouts, graph);
	vec_for_each(chunk, &snapshot->chunks)
		TRY(move_block(stream, *chunk,
			       capture_region_at(capture, (*chunk)->from.at)->generation));
	if (snapshot->has_later_objects && stream->fetcher.objects.len)
		double_copies_merge(&stream->fetcher, graph);
	vec_for_each(root, &snapshot->roots.roots)
		vec_push(&graph->roots, (struct graph_root){ root->target, root->thread - 1,
							     kinds[root->kind], root->frame });
	vec_for_each(thread, &capture->threads)
		vec_push(&graph->thread_names, xstrdup(thread->name));
	if (stream->sought)
		sought_add_to_graph(stream->sought, graph);
	return fetched_blocks_add(&stream->fetcher, graph);
}
