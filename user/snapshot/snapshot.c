/*
 * The order of a snapshot's work, in each round of its census. The census says where the objects
 * are. They are copied to the spool in chunks, and each chunk remembers where it points. The
 * snapshot is whole once every chunk holds in one listing.
 */
#include "snapshot/snapshot.h"

#include "base/units.h"
#include "census/census.h"
#include "census/hooks.h"
#include "census/summary.h"
#include "heap/thread_facts.h"
#include "snapshot/doubts.h"
#include "snapshot/finish.h"
#include "snapshot/marking_plan.h"
#include "snapshot/mend.h"
#include "snapshot/moved.h"
#include "snapshot/new_arrays.h"
#include "snapshot/unmoved.h"
#include "snapshot/young_plan.h"

/*
 * What a copy points to may be newer than the listing. A round that took longer than this is
 * followed by another, which has only those newer objects to copy.
 */
#define SHORT_ROUND_NS (50 * NS_PER_MS)
#define MAX_CATCH_UPS 3
/* Of the time, for reading the classes beforehand. */
#define CLASSES_SHARE 4
#define MOST_UNPARSED_PARTS 10

struct rounds {
	struct census_hooks hooks;
	struct snapshot *snapshot;
	const struct snapshot_options *options;
	struct scan_ctx scan;
	struct meter meter;
	struct error refusal; /* from check_room() */
	struct mending mending;
	struct young_plan young;
	struct marking_plan markings;
	unsigned catch_ups;
	bool keeps_cut; /* the next round is only for what was made during the mending */
	bool checked_room, refused, timed_out, sink_is_full;
};

static int check_room(struct rounds *rounds, const heap_counts *all)
{
	const struct snapshot_options *options = rounds->options;
	uint64_t bytes = 0, objects = 0;

	if (rounds->checked_room)
		return 0;
	vec_for_each(counts, all)
		vec_for_each(segment, &counts->segments)
			class_counts_for_each(tally, &segment->tallies) {
				bytes += tally->bytes;
				objects += tally->instances;
			}
	rounds->checked_room = true;
	rounds->mending.objects = objects;
	rounds->refused = options->check_room && options->check_room(options->context, objects,
								     bytes, &rounds->refusal) < 0;
	return rounds->refused ? -ENOSPC : 0;
}

static struct copy_pass pass_of(struct rounds *rounds, const struct heap_listing *listing)
{
	return (struct copy_pass){ rounds->snapshot,
				   &rounds->scan,
				   &rounds->meter,
				   listing,
				   rounds->options->reserved_bytes,
				   rounds->snapshot->young_mode == YOUNG_SEALED ? PASS_SEAL :
										  PASS_COPY };
}

/* What outlasts a young collection is copied first, since the rest may well be in vain. */
static int copy(struct rounds *rounds, const struct heap_listing *listing, bool only_lasting)
{
	struct copy_pass pass = pass_of(rounds, listing);
	int ret;

	vec_for_each(spooled, &rounds->snapshot->segments->all)
		if (only_lasting ? !(*spooled)->short_lived &&
					   (pass.kind == PASS_SEAL ||
					    spooled_segment_has_copying_left(*spooled)) :
				   !new_array_waits(&pass, *spooled))
			vec_push(&pass.work, *spooled);
	do {
		pass.next = 0;
		ret = copy_pass_run(&pass);
		new_arrays_list_wanted(&pass);
	} while (!ret && !only_lasting && pass.work.len);
	vec_free(&pass.work);
	return ret;
}

static int catch_up(struct rounds *rounds, const struct heap_listing *listing, uint64_t began_ns)
{
	if (time_now_ns() - began_ns < SHORT_ROUND_NS || rounds->catch_ups == MAX_CATCH_UPS ||
	    scan_urgency(&rounds->scan) != PATIENT || listing->is_in_marking ||
	    rounds->snapshot->raw.is_current)
		return 0;
	rounds->catch_ups++;
	return -E_NEXT_ROUND;
}

static void on_segment(struct census_hooks *hooks, const struct region *region,
		       struct segment *segment)
{
	segments_add(container_of(hooks, struct rounds, hooks)->snapshot->segments, region,
		     segment);
}

static void carry_over(struct census_hooks *hooks, const struct heap_listing *listing,
		       uint64_t move_seq, heap_counts *all)
{
	struct rounds *rounds = container_of(hooks, struct rounds, hooks);
	bool takes_over = listing->is_in_marking && !rounds->keeps_cut;

	rounds->snapshot->segments->unmoved.is_frozen = scan_is_frozen(&rounds->scan);
	unmoved_carry_over(rounds->snapshot, listing, takes_over ? move_seq : 0, all);
	if (takes_over)
		marking_plan_go_on(&rounds->markings, &rounds->scan, &rounds->snapshot->heap,
				   move_seq, listing->used);
	if (!rounds->sink_is_full &&
	    !(rounds->keeps_cut &&
	      (rounds->mending.is_enough || move_seq == rounds->snapshot->heap.move_seq)))
		young_plan_before_round(&rounds->young, rounds->snapshot, listing, all);
	hooks->skips_young = rounds->young.mode != YOUNG_COPIED;
}

static void on_listing(struct census_hooks *hooks, const struct heap_listing *listing,
		       uint64_t move_seq)
{
	struct rounds *rounds = container_of(hooks, struct rounds, hooks);
	struct copy_pass model = pass_of(rounds, listing);

	raw_copy_drop(&rounds->snapshot->raw);
	if (!rounds->keeps_cut ||
	    (move_seq != rounds->snapshot->heap.move_seq && !rounds->mending.is_enough))
		mending_before_cut(&rounds->mending, &model);
}

static int go_on_mending(struct rounds *rounds, const struct heap_listing *listing)
{
	struct copy_pass model = pass_of(rounds, listing);
	int ret = mend(&rounds->mending, &model);

	rounds->keeps_cut = ret == -E_NEXT_ROUND;
	return ret;
}

/* Another round follows unless every chunk of an earlier marking holds in this one. */
static int compare_unmoved(struct rounds *rounds, const struct heap_listing *listing)
{
	struct segments *segments = rounds->snapshot->segments;
	struct copy_pass pass = pass_of(rounds, listing);

	pass.kind = PASS_COMPARE;
	pass.work = segments->all;
	unmoved_begin_comparison(&segments->unmoved);
	TRY(copy_pass_run(&pass));
	vec_for_each(spooled, &segments->all)
		if (spooled_segment_has_copying_left(*spooled))
			return -E_NEXT_ROUND;
	if (segments->unmoved.is_compared_late)
		rounds->snapshot->whole_sweeps = 0;
	return 0;
}

static int copy_all(struct rounds *rounds, const struct heap_listing *listing, uint64_t began_ns)
{
	struct snapshot *snapshot = rounds->snapshot;

	snapshot->segments->cuts++;
	snapshot->segments->cut_ns = began_ns;
	snapshot->has_later_objects = false;
	snapshot->copies_later_objects = !snapshot->sink && snapshot->young_mode == YOUNG_COPIED;
	mending_restart(&rounds->mending, snapshot);
	if (!snapshot->sink)
		writes_cut(&snapshot->writes, listing, rounds->hooks.holes);
	TRY(heap_confirm(&snapshot->heap, 0));
	TRY(copy(rounds, listing, true));
	rounds->young.stuck.rounds = 0;
	TRY(catch_up(rounds, listing, began_ns));
	TRY(roots_list(&snapshot->heap, listing, &snapshot->roots));
	if (snapshot->young_mode == YOUNG_SEALED)
		return snapshot->sink->seal_roots(snapshot->sink, &snapshot->roots);
	TRY(copy(rounds, listing, false));
	TRY(catch_up(rounds, listing, began_ns));
	/* The gaps have sufficed for the copy, and the mending sets its own limits. */
	rounds->young.trial_ns = 0;
	TRY(go_on_mending(rounds, listing));
	if (snapshot->young_mode == YOUNG_LEFT_OUT)
		return young_plan_verify_lasting(&rounds->scan, listing);
	return snapshot->segments->unmoved.marking ? compare_unmoved(rounds, listing) : 0;
}

static int copy_later_objects(struct rounds *rounds, const struct heap_listing *listing)
{
	rounds->snapshot->has_later_objects = true;
	return copy(rounds, listing, false) ?: go_on_mending(rounds, listing);
}

static void plan_next_round(struct rounds *rounds, const struct heap_listing *listing)
{
	if (rounds->sink_is_full || (rounds->young.mode < YOUNG_SEALED &&
				     mending_takes_raw_copies(&rounds->mending, &rounds->scan)))
		rounds->young.mode = YOUNG_COPIED;
	else
		young_plan_after_round(&rounds->young, rounds->snapshot, listing,
				       rounds->scan.limits->timeout_ns);
}

static int on_round(struct census_hooks *hooks, const struct heap_listing *listing,
		    uint64_t move_seq, heap_counts *all)
{
	struct rounds *rounds = container_of(hooks, struct rounds, hooks);
	struct snapshot *snapshot = rounds->snapshot;
	uint64_t began_ns = time_now_ns();
	bool keeps_cut = rounds->keeps_cut && move_seq == snapshot->heap.move_seq;
	int ret;

	if (rounds->keeps_cut && !keeps_cut && rounds->mending.is_enough)
		return 0;
	rounds->keeps_cut = false;
	rounds->timed_out = rounds->scan.stop == -ETIMEDOUT;
	if (segments_sync(snapshot, listing, move_seq, all, keeps_cut)) {
		keeps_cut = false;
		/* Each attempt at a full mending may catch up once. */
		if (rounds->mending.sweep == PASS_ALL)
			rounds->catch_ups = MIN(rounds->catch_ups, MAX_CATCH_UPS - 1);
	}
	if (rounds->scan.stop)
		unmoved_drop_uncompared(snapshot);
	TRY(rounds->scan.stop);
	TRY(check_room(rounds, all));
	snapshot->young_mode = rounds->young.mode;
	snapshot->heap.is_unchecked = snapshot->young_mode == YOUNG_LEFT_OUT;
	if (snapshot->sink && !keeps_cut)
		snapshot->sink->relist(snapshot->sink, listing, hooks->holes);
	if (keeps_cut)
		ret = copy_later_objects(rounds, listing);
	else
		ret = rounds->sink_is_full ? 0 : copy_all(rounds, listing, began_ns);
	snapshot->heap.is_unchecked = false;
	rounds->sink_is_full |= ret == -ENOSPC;
	if (ret == -EBUSY || ret == -EBADMSG)
		ret = scan_check(&rounds->scan) ?: -E_NEXT_ROUND;
	/* The census that then stands in for the graph needs its young objects. */
	if (ret == -ENOSPC)
		ret = hooks->skips_young ? -E_NEXT_ROUND : 0;
	if (ret == -E_NEXT_ROUND && snapshot->sink && !rounds->keeps_cut)
		plan_next_round(rounds, listing);
	return ret;
}

/*
 * A JVM that stands still within an allocation has a few bytes that are no objects yet, and no
 * later look can do better. The capture stays marked, but has its owners.
 */
static bool is_all_there_is(const struct rounds *rounds, const struct capture *capture)
{
	vec_for_each(note, &capture->quality.notes)
		if (note_tells_of_gap(note->code) && note->code != NOTE_UNPARSED)
			return false;
	return rounds->snapshot->sink && scan_is_frozen(&rounds->scan) &&
	       capture->quality.bytes_skipped < capture->heap.used / MOST_UNPARSED_PARTS;
}

static void add_notes(const struct rounds *rounds, struct capture *capture)
{
	uint64_t oversized = 0, unreadable = 0, copied_bytes = 0;

	vec_for_each(spooled, &rounds->snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks) {
			oversized += chunk->oversized;
			unreadable += chunk->unreadable;
			copied_bytes += chunk->due ? 0 : chunk->end - chunk->from.at;
		}
	if (!capture->quality.complete && !is_all_there_is(rounds, capture))
		capture_note(capture, NOTE_PROGRESS, "%s %s of the %s in use.",
			     rounds->snapshot->sink ? "lull had read the references of" :
						      "The dump holds",
			     show_size(copied_bytes).text, show_size(capture->heap.used).text);
	if (rounds->timed_out && capture->quality.collections_during)
		capture_note(capture, NOTE_PROGRESS,
			     "What a collection moves, and what points to it, must be copied "
			     "between two.");
	if (unreadable)
		capture_note(
			capture, NOTE_FIELDS_UNREADABLE,
			"The fields of a class could not be read, so its objects and what they "
			"hold are missing.");
	if (!roots_vm_are_known(rounds->scan.gc->vm, &rounds->snapshot->heap.layouts.roots))
		capture_note(capture, NOTE_NO_VM_HANDLES,
			     "The JVM's own handles were not found, so what only they hold is not "
			     "reached.");
	if (oversized)
		capture_note(capture, NOTE_OVERSIZED_OBJECTS,
			     "%s objects with more than %s of fields are left out.",
			     show_count(oversized).text, show_size(CHUNK_BYTES).text);
}

/* Running out of time or memory only makes the capture incomplete. */
static int read_threads(struct rounds *rounds, struct capture *capture, struct error *err)
{
	struct snapshot *snapshot = rounds->snapshot;
	int ret = thread_facts_of_roots(&snapshot->heap, &rounds->scan, &snapshot->roots,
					&capture->threads, err);

	if (ret != -ETIMEDOUT && ret != -ENOMEM)
		return ret ? scan_failed(&rounds->scan, ret, err) : 0;
	summary_of_ending(&rounds->scan, ret, capture);
	thread_list_free(&capture->threads);
	snapshot->is_whole = false;
	return 0;
}

static int finish_spool(struct rounds *rounds, struct capture *capture, struct error *err)
{
	struct snapshot *snapshot = rounds->snapshot;
	int ret = moved_find(snapshot, rounds->scan.limits->interrupted);
	bool is_notable = snapshot_is_notable(snapshot->unreached_bytes, snapshot->reached_bytes);

	if (ret < 0)
		return fail(err, -ret, "%s", ret == -ENOMEM ? "out of memory" : "interrupted");
	if (snapshot->young_mode == YOUNG_LEFT_OUT)
		snapshot_note_young_left_out(snapshot->reached_bytes, capture);
	if (snapshot->whole_sweeps < SWEEPS)
		snapshot_note_unreached(snapshot->unreached_bytes, snapshot->reached_bytes,
					capture);
	if (!snapshot->is_mending_given_up)
		snapshot_note_changes(snapshot,
				      snapshot->reached_objects ?: capture_total(capture).instances,
				      capture);
	snapshot_note_last_sweep(snapshot->last_sweep_bytes, snapshot->reached_bytes, capture);
	/* A thread that happened to be running as a collection cut the mending short is no news. */
	if (snapshot->whole_sweeps)
		snapshot_note_unseen(snapshot, is_notable ? NOTE_NOT_MENDED : NOTE_THREADS_UNSEEN,
				     capture);
	return 0;
}

/* All that needs the JVM, once the classes are read. */
static int take_rounds(struct rounds *rounds, struct capture *capture, struct error *err)
{
	struct snapshot *snapshot = rounds->snapshot;
	int ret = census_take(&rounds->scan, &(struct census_options){ .hooks = &rounds->hooks },
			      capture, err);

	raw_copy_free(&snapshot->raw);
	unmoved_free(snapshot);
	if (rounds->refused)
		*err = rounds->refusal;
	TRY(ret);
	add_notes(rounds, capture);
	snapshot->time_ns = capture->time_ns == UNKNOWN ? 0 : capture->time_ns;
	capture->quality.bytes_read += snapshot->segments->bytes_read;
	snapshot->is_swept = rounds->mending.has_swept;
	snapshot->changed_references = mending_most_changes(&rounds->mending, snapshot);
	snapshot->is_whole = (capture->quality.complete || is_all_there_is(rounds, capture)) &&
			     !rounds->sink_is_full;
	return snapshot->sink && snapshot->is_whole ? read_threads(rounds, capture, err) : 0;
}

int snapshot_take(struct gc *gc, const struct snapshot_options *options, struct snapshot *snapshot,
		  struct capture *capture, struct error *err)
{
	struct rounds rounds = { { on_segment, on_round, on_listing, carry_over },
				 snapshot,
				 options,
				 .meter = { options->progress, "copying" },
				 .markings = { options->process, options->sink } };
	int ret;

	spool_init(&snapshot->spool, options->spool);
	snapshot->segments = xcalloc(1, sizeof(*snapshot->segments));
	pthread_mutex_init(&snapshot->segments->lock, NULL);
	pthread_mutex_init(&snapshot->segments->unmoved.lock, NULL);
	pthread_mutex_init(&snapshot->writes.lock, NULL);
	snapshot->sink = options->sink;
	snapshot->redacts = options->redacts;
	TRY(heap_open(&snapshot->heap, gc, err));
	TRY(scan_begin(&rounds.scan, gc, &options->limits, err));
	ret = layouts_read_loaded(&snapshot->heap.layouts, options->limits.threads,
				  rounds.scan.began_ns +
					  options->limits.timeout_ns / CLASSES_SHARE);
	if (ret < 0)
		return scan_failed(&rounds.scan, ret, err);
	ret = take_rounds(&rounds, capture, err);
	marking_plan_end(&rounds.markings, gc);
	TRY(ret);
	snapshot->is_outrun = rounds.markings.has_given_up;
	snapshot->lacking_copy_bytes = rounds.markings.lacking_bytes;
	roots_sort(&snapshot->roots);
	TRY(snapshot_finish(snapshot, err));
	TRY(!snapshot->sink && snapshot->is_whole ? finish_spool(&rounds, capture, err) : 0);
	snapshot->is_approximate = capture->quality.approximate;
	return 0;
}

int snapshot_read(struct snapshot *snapshot, const struct chunk *chunk, uint8_t *bytes)
{
	return snapshot_read_part(snapshot, chunk, 0, chunk_spooled_bytes(chunk), bytes);
}

int snapshot_read_part(struct snapshot *snapshot, const struct chunk *chunk, size_t from, size_t to,
		       uint8_t *bytes)
{
	const struct object_layout *layout = &snapshot->heap.layouts.objects;

	/* In an incomplete snapshot, a slice of an array whose other slices are there. */
	if (chunk->due) {
		memset(bytes + from, 0, to - from);
		return 0;
	}
	TRY(spool_read(&snapshot->spool, chunk, from, to, bytes));
	vec_for_each(fixup, &chunk->fixups) {
		uint64_t word = fixup->stale ? NOWHERE : fixup->target;

		if (layout->compressed_oops && word != NOWHERE)
			word = reference_narrow(layout->oops, word);
		if (fixup->role == FIXUP_FIELD)
			memcpy(bytes + (fixup->slot - chunk->from.at), &word,
			       object_reference_bytes(layout));
	}
	return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	snapshot_free_results(snapshot);
	segments_free(snapshot);
	writes_free(&snapshot->writes);
	vec_free(&snapshot->moved);
	roots_free(&snapshot->roots);
	spool_free(&snapshot->spool);
	heap_close(&snapshot->heap);
}
