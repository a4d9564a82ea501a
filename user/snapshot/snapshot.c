/* The order of a dump's work, in each round of its census. */
#include <fcntl.h>

#include "base/time.h"
#include "base/units.h"
#include "census/census.h"
#include "snapshot/state.h"

/*
 * What a copy points to may be newer than the listing. A round that took longer than this is
 * followed by another, which has only those newer objects to copy.
 */
#define SHORT_ROUND_NS (50 * NS_PER_MS)
#define MAX_CATCH_UPS 3
/* An instance's record takes this much more than its header. Its references grow too. */
#define RECORD_BYTES_MORE 13

void dump_show_progress(struct dump *dump, const char *doing, uint64_t done_bytes)
{
	uint64_t due_ns = dump->next_progress_ns, now_ns = time_now_ns();

	if (now_ns >= due_ns && atomic_compare_exchange_strong(&dump->next_progress_ns, &due_ns,
							       now_ns + PROGRESS_EVERY_NS))
		dump->options->progress(doing, done_bytes, dump->object_bytes);
}

static int check_room(struct dump *dump, const heap_counts *all)
{
	uint64_t bytes = 0, instances = 0;

	if (dump->checked_room)
		return 0;
	vec_for_each(counts, all)
		vec_for_each(segment, &counts->segments)
			vec_for_each(tally, &segment->tallies) {
				bytes += tally->bytes;
				instances += tally->instances;
			}
	dump->checked_room = true;
	dump->refused = dump->options->has_room(
				dump->options->context, bytes,
				bytes + MAX(RECORD_BYTES_MORE * instances, bytes / SPOOL_PARTS),
				dump->err) < 0;
	return dump->refused ? -ENOSPC : 0;
}

static bool has_copying_left(struct spooled_segment *spooled)
{
	vec_for_each(chunk, &spooled->chunks)
		if (chunk->due)
			return true;
	return spooled_segment_advance(spooled, &spooled->cursor);
}

/* What outlasts a young collection is copied first, since the rest may well be in vain. */
static int copy(struct dump *dump, bool lasting)
{
	dump->work.len = 0;
	vec_for_each(spooled, &dump->segments)
		if (!lasting || (!(*spooled)->short_lived && has_copying_left(*spooled)))
			vec_push(&dump->work, *spooled);
	return dump_copy(dump);
}

static int catch_up(struct dump *dump, uint64_t began_ns)
{
	if (time_now_ns() - began_ns < SHORT_ROUND_NS || dump->catch_ups == MAX_CATCH_UPS ||
	    scan_urgency(dump->scan) != PATIENT)
		return 0;
	dump->catch_ups++;
	return -EAGAIN;
}

static int follow(struct census_hooks *hooks, struct scan_ctx *scan,
		  const struct heap_listing *listing, uint64_t move_seq, heap_counts *all)
{
	struct dump *dump = container_of(hooks, struct dump, hooks);
	uint64_t began_ns = time_now_ns();
	int ret;

	dump->scan = scan;
	dump->timed_out = scan->stop == -ETIMEDOUT;
	dump->object_bytes = listing->used;
	dump->time_ns = time_read_ns(CLOCK_REALTIME);
	segments_sync(dump, listing, move_seq, all);
	TRY(scan->stop ?: check_room(dump, all));
	ret = dump_confirm(dump, 0) ?: copy(dump, true);
	ret = ret ?: catch_up(dump, began_ns);
	ret = ret ?: dump_list_roots(dump);
	ret = ret ?: copy(dump, false);
	ret = ret ?: catch_up(dump, began_ns);
	return ret == -EBUSY || ret == -EBADMSG ? scan_check(scan) ?: -EAGAIN : ret;
}

/* A class that is still loaded may have objects in the dump, even if its mirror is missing. */
static void choose_classes(struct dump *dump)
{
	vec_for_each(spooled, &dump->segments)
		vec_for_each(chunk, &(*spooled)->chunks)
			vec_for_each(mirror, &chunk->mirrors)
				mirror->type->id = mirror->address;
	vec_for_each(each, &dump->types.all) {
		struct type *type = *each;

		if (type->id || !type->super ||
		    (type->has_objects && !classes_at(dump->gc->classes, type->klass.id)->unloaded))
			for (; type; type = type->super)
				type->is_used = true;
	}
}

static void add_notes(struct dump *dump, struct capture *capture)
{
	uint64_t oversized = 0, copied_bytes = 0;

	vec_for_each(spooled, &dump->segments)
		vec_for_each(chunk, &(*spooled)->chunks) {
			oversized += chunk->oversized;
			copied_bytes += chunk->due ? 0 : chunk->end - chunk->from.at;
		}
	if (!capture->quality.complete)
		capture_note(capture, "The dump holds %s of the %s in use.",
			     show_size(copied_bytes).text, show_size(capture->heap.used).text);
	if (dump->timed_out && capture->quality.collections_during)
		capture_note(capture, "What a collection moves, and what points to it, must be "
				      "copied between two.");
	if (oversized)
		capture_note(capture, "%s objects with more than %s of fields are left out.",
			     show_count(oversized).text, show_size(CHUNK_BYTES).text);
	dump->whole = capture->quality.complete &= !oversized;
}

int dump_take(struct jvm *jvm, const struct dump_options *options, struct dump **out,
	      struct capture *capture, struct error *err)
{
	struct dump *dump = *out = xcalloc(1, sizeof(*dump));
	struct error refusal;
	int ret;

	*dump = (struct dump){ { segments_add, follow },
			       options,
			       &refusal,
			       jvm->gc,
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	/* Reading ahead would fill the page cache with the holes of the spool. */
	posix_fadvise(options->spool, 0, 0, POSIX_FADV_RANDOM);
	TRY(types_open(&dump->types, jvm->vm, jvm->gc->classes, err));
	ret = census_take(jvm, &(struct census_options){ options->limits, .hooks = &dump->hooks },
			  capture, err);
	if (dump->refused)
		*err = refusal;
	dump->err = NULL;
	TRY(ret);
	add_notes(dump, capture);
	choose_classes(dump);
	return 0;
}

int dump_spool_errno(const struct dump *dump)
{
	return dump->spool_errno;
}

void dump_free(struct dump *dump)
{
	if (!dump)
		return;
	segments_free(dump);
	types_close(&dump->types);
	vec_free(&dump->roots);
	vec_free(&dump->work);
	free(dump);
}
