#include "census/summary.h"

#include "base/time.h"
#include "base/units.h"
#include "census/marks.h"
#include "heap/jvm.h"
#include "target/core.h"

static struct capture_space copy_space(const struct space *space)
{
	bool known = space->used != UNKNOWN && space->capacity != UNKNOWN;

	return (struct capture_space){
		xstrdup(space->name),
		space->start,
		space->end,
		space->used,
		space->capacity,
		known ? space->capacity - MIN(space->used, space->capacity) : UNKNOWN,
		space->largest_free
	};
}

static void copy_listing(const struct heap_listing *listing, struct capture *capture)
{
	capture->heap.used = listing->used;
	capture->heap.capacity = listing->capacity;
	capture->heap.max_capacity = listing->max_capacity;
	capture->heap.filler_bytes = capture->heap.unreached_bytes = UNKNOWN;
	for (size_t i = 0; i < listing->generation_count; i++) {
		const struct generation *from = &listing->generations[i];

		vec_push(
			&capture->generations,
			(struct capture_generation){ copy_space(&from->whole), from->collections });
		for (size_t space = 0; space < from->space_count; space++)
			vec_push(&vec_last(&capture->generations)->spaces,
				 copy_space(&from->spaces[space]));
	}
	vec_for_each(region, &listing->regions)
		vec_push(&capture->regions,
			 (struct capture_region){
				 .start = region->start,
				 .end = region->end,
				 .top = region->top,
				 .kind = xstrdup(region->kind),
				 .generation = region->generation,
				 .state = region->page.state ? xstrdup(region->page.state) : NULL,
				 .seqnum = region->page.seqnum,
				 .has_refcount = region->page.has_refcount,
				 .refcount = region->page.refcount });
}

void summary_of_heap(const struct summary *summary, const char *scope, struct capture *capture)
{
	const struct scan_ctx *scan = summary->scan;
	const struct clock *clock = &scan->gc->clock;
	const struct source *source = scan->gc->vm->source;

	capture->time_ns = source->file_name ? source->saved_ns : time_read_ns(CLOCK_REALTIME);
	capture->quality = (struct capture_quality){
		.clock = source->file_name ? NULL : xstrdup(clock_source_name(clock->source)),
		.source = source->file_name ? SOURCE_CORE : SOURCE_JVM,
		.scope = xstrdup(scope),
		.complete = !summary->cut_short,
		.bytes_read = summary->bytes_read,
		.collections_during = summary->collections,
		.events_lost = clock_events_lost(clock),
		.duration_ns = time_now_ns() - scan->began_ns,
	};
	copy_listing(summary->listing, capture);
	capture->memory = memory_unknown();
	for (enum caveat which = 0; which < NR_CAVEATS; which++) {
		autofree char *caveat = jvm_caveat(scan->gc, which);

		if (caveat)
			capture_note(capture, NOTE_CAVEAT, "%s", caveat);
	}
	if (source->file_name && core_is_cut_short(source))
		capture_note(capture, NOTE_CORE_CUT,
			     "The core is cut short, so some roots may be missing.");
	if (summary->listing->is_in_marking && scan_is_frozen(scan) && !clock->is_held) {
		capture_note(capture, NOTE_READ_IN_COLLECTION,
			     "The JVM stood in the marking of a full collection, where nothing has "
			     "moved yet.");
	} else if (summary->listing->is_in_marking) {
		capture->quality.collecting_percent = gc_collecting_percent(scan->gc);
		capture_note(capture, NOTE_READ_IN_COLLECTION,
			     "No gap between full collections was long enough, so lull read inside "
			     "them, which can lengthen them.");
	}
	summary_of_ending(scan, summary->cut_short, capture);
}

void summary_of_ending(const struct scan_ctx *scan, int cut_short, struct capture *capture)
{
	if (cut_short == -ETIMEDOUT)
		capture_note(capture, NOTE_TIMED_OUT, "The time ran out; raise --timeout.");
	if (cut_short == -ENOMEM)
		capture_note(capture, NOTE_OUT_OF_MEMORY,
			     "lull reached its cap of %s of memory; raise --max-memory.",
			     show_size(scan->limits->max_memory).text);
}

void class_totals_add(class_totals *totals, uint32_t id, uint64_t instances, uint64_t bytes)
{
	while (totals->len <= id)
		vec_push(totals, (struct class_share){ totals->len });
	totals->items[id].instances += instances;
	totals->items[id].bytes += bytes;
}

class_shares summary_shares(const class_totals *totals, const uint32_t *indexes)
{
	class_shares shares = { 0 };

	vec_for_each(total, totals)
		if (total->instances && indexes[total->class] != NO_INDEX)
			vec_push(&shares, (struct class_share){ indexes[total->class],
								total->instances, total->bytes });
	vec_sort(&shares, class_share_largest_first);
	return shares;
}

/* Ids come in the order in which threads happened to meet classes, so they must not break ties. */
static int by_size_then_name(const void *left, const void *right, void *by_id)
{
	const struct class_share *a = left, *b = right;
	const struct klass **klasses = by_id;

	if (a->bytes != b->bytes || !a->bytes)
		return COMPARE(b->bytes, a->bytes);
	return strcmp(klasses[a->class]->name, klasses[b->class]->name) ?:
		       COMPARE(klasses[a->class]->address, klasses[b->class]->address);
}

uint32_t *summary_of_classes(struct classes *classes,
			     const class_totals by_generation[MAX_GENERATIONS],
			     struct capture *capture)
{
	uint32_t *indexes = xcalloc(classes_count(classes), sizeof(*indexes));
	autofree const struct klass **klasses = xcalloc(classes_count(classes), sizeof(void *));
	autovec class_totals all = { 0 };

	class_totals_add(&all, classes_count(classes) - 1, 0, 0);
	for (size_t i = 0; i < capture->generations.len; i++)
		vec_for_each(total, &by_generation[i])
			class_totals_add(&all, total->class, total->instances, total->bytes);
	for (uint32_t id = 0; id < all.len; id++)
		klasses[id] = classes_at(classes, id);
	qsort_r(all.items, all.len, sizeof(*all.items), by_size_then_name, klasses);
	vec_for_each(total, &all) {
		const struct klass *klass = klasses[total->class];

		indexes[klass->id] =
			total->instances && !klass->is_filler ? capture->classes.len : NO_INDEX;
		if (indexes[klass->id] != NO_INDEX)
			vec_push(&capture->classes,
				 (struct capture_class){ xstrdup(klass->name), total->instances,
							 total->bytes, .address = klass->address });
		else if (capture->heap.filler_bytes != UNKNOWN)
			capture->heap.filler_bytes += total->bytes;
	}
	for (size_t i = 0; i < capture->generations.len; i++)
		capture->generations.items[i].classes = summary_shares(&by_generation[i], indexes);
	return indexes;
}

static void add_segment(struct segment *segment, struct capture_region *region,
			class_totals *totals)
{
	class_counts_for_each(tally, &segment->tallies) {
		class_totals_add(totals, tally->class, tally->instances, tally->bytes);
		region->live_bytes += tally->bytes;
	}
	vec_for_each(range, &segment->ranges) {
		if (region->ranges.len && vec_last(&region->ranges)->end == range->start)
			vec_last(&region->ranges)->end = range->end;
		else
			vec_push(&region->ranges, *range);
	}
	segment_free(segment);
}

void summary_of_coverage(const struct summary *summary, heap_counts *all, struct capture *capture)
{
	struct capture_quality *quality = &capture->quality;
	uint64_t unparsed_bytes = 0;
	bool at_work = false;

	if (classes_tell_fillers(summary->scan->gc->classes))
		capture->heap.filler_bytes = 0;
	for (size_t i = 0; i < all->len; i++) {
		vaddr_t top = capture->regions.items[i].top;
		vaddr_t counted_to = region_counts_settle(&all->items[i], top);

		if (summary->skips_young && summary->listing->regions.items[i].short_lived)
			continue;
		quality->bytes_skipped += top - counted_to;
		vec_for_each(segment, &all->items[i].segments) {
			unparsed_bytes += segment->skipped_bytes;
			at_work |= segment->approximate;
		}
	}
	quality->bytes_skipped += unparsed_bytes;
	quality->complete &= !quality->bytes_skipped;
	if (unparsed_bytes)
		capture_note(
			capture, NOTE_UNPARSED,
			"%s of the heap could not be told apart into objects, and is not "
			"counted.%s",
			show_size(unparsed_bytes).text,
			scan_is_frozen(summary->scan) ?
				" The JVM is stopped, perhaps in the middle of an allocation." :
				"");
	if (at_work)
		capture_note(capture, NOTE_COLLECTOR_AT_WORK,
			     "Some regions were read while the collector was at work on "
			     "them, so dead objects and spare copies may be counted.");
	if (summary->listing->doubt)
		capture_note(capture, NOTE_COLLECTOR_DOUBT, "%s", summary->listing->doubt);
}

void summary_of_census(const struct summary *summary, heap_counts *all,
		       const struct census_options *options, struct capture *capture)
{
	class_totals totals[MAX_GENERATIONS] = { 0 };
	autofree uint32_t *indexes = NULL;
	struct mark_totals marks = { 0 };

	capture->has_ranges = options->ranges;
	summary_of_coverage(summary, all, capture);
	for (size_t i = 0; i < all->len; i++) {
		struct capture_region *region = &capture->regions.items[i];

		vec_for_each(segment, &all->items[i].segments) {
			mark_totals_add(&marks, segment, &summary->listing->regions.items[i]);
			add_segment(segment, region, &totals[region->generation]);
		}
	}
	indexes = summary_of_classes(summary->scan->gc->classes, totals, capture);
	if (options->marks)
		mark_totals_finish(&marks, summary->scan->gc, indexes, capture);
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		vec_free(&totals[i]);
}
