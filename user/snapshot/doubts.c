#include "snapshot/doubts.h"

#include "base/units.h"

#define NOTABLE_SHARE 50
#define LEAST_NOTABLE_BYTES MIB

bool snapshot_is_notable(uint64_t unreached_bytes, uint64_t reached_bytes)
{
	return unreached_bytes > MAX(reached_bytes / NOTABLE_SHARE, LEAST_NOTABLE_BYTES);
}

void snapshot_note_unreached(uint64_t unreached_bytes, uint64_t reached_bytes,
			     struct capture *capture)
{
	if (snapshot_is_notable(unreached_bytes, reached_bytes))
		capture_note(
			capture, NOTE_NOT_MENDED,
			"Collections left no time to read the whole heap again, so %s that was not "
			"reached may have changed hands meanwhile.",
			show_size(unreached_bytes).text);
}

void snapshot_note_young_left_out(uint64_t reached_bytes, struct capture *capture)
{
	uint64_t unreached_bytes = capture->heap.used - MIN(reached_bytes, capture->heap.used);

	capture_note(capture, NOTE_YOUNG_LEFT_OUT,
		     "Collections came too fast to read the young objects. Those, and what only "
		     "they hold, are among the %s that was not reached.",
		     show_size(unreached_bytes).text);
}

bool snapshot_lacks_last_sweep(const struct snapshot *snapshot, uint64_t reached_objects)
{
	return snapshot->whole_sweeps && snapshot->whole_sweeps < SWEEPS &&
	       snapshot->changed_references > reached_objects / NOTABLE_SHARE;
}

bool snapshot_was_read_late(const struct snapshot *snapshot, uint64_t reached_objects)
{
	return snapshot->whole_sweeps &&
	       snapshot->changed_before_reading > reached_objects / NOTABLE_SHARE;
}

void snapshot_note_changes(const struct snapshot *snapshot, uint64_t reached_objects,
			   struct capture *capture)
{
	if (!snapshot->whole_sweeps &&
	    snapshot->changed_references > reached_objects / NOTABLE_SHARE)
		capture_note(capture, NOTE_NOT_MENDED,
			     "The application changed %s references meanwhile, and collections "
			     "left no time to follow them all, so as many objects may be missing.",
			     show_count(snapshot->changed_references).text);
}

/*
 * A sweep sees an object once on average, however it moves. So it misses one that moves at random
 * at most one time in e, and 1 / (e - 1) as much is left as the last sweep has found.
 */
void snapshot_note_last_sweep(uint64_t found_bytes, uint64_t reached_bytes, struct capture *capture)
{
	uint64_t left_bytes = found_bytes * 3 / 5;

	if (left_bytes > reached_bytes / NOTABLE_SHARE)
		capture_note(
			capture, NOTE_NOT_MENDED,
			"The application kept moving objects from one holder to another. lull's "
			"last reading still found %s of them, so about %s more may be missing.",
			show_size(found_bytes).text, show_size(left_bytes).text);
}

void snapshot_note_unseen(const struct snapshot *snapshot, enum note_code code,
			  struct capture *capture)
{
	uint32_t count = snapshot->roots.unseen_threads;

	if (count)
		capture_note(
			capture, code,
			"lull could not see the registers of %s running thread%s, so what only "
			"those hold is not reached. Seeing them takes CAP_PERFMON.",
			show_count(count).text, count == 1 ? "" : "s");
}
