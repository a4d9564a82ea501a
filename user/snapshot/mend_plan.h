/*
 * Decides how much each attempt at the mending reads. Collections cut attempts short, so the later
 * ones make do with less. See snapshot/mend.h.
 */
#pragma once

#include "snapshot/copy.h"

/* All zeroes at first. It lasts from round to round. */
struct mending {
	uint64_t objects; /* in the first census, garbage included */
	uint64_t began_ns, random;
	unsigned attempts, hot_attempts;
	size_t fewest_unswept; /* chunks, at any of those attempts */
	uint64_t advanced_ns; /* when that last fell */
	bool has_swept; /* every chunk was read a second time, if not since one cut */
	uint64_t most_changed_references; /* in any attempt */
	bool came_close; /* an attempt got through a sweep of every chunk */
	bool is_busy; /* so much changes that each cut is followed by a raw copy */
	bool waits_for_gap; /* between collections, that is long enough for whole sweeps */

	/* Since the cut. */
	enum pass_kind sweep;
	uint64_t sweep_ns; /* of the last one */
	unsigned sweeps, planned_sweeps, listings;
	bool saw_changes, is_mostly_hot;
	bool is_enough; /* the snapshot will do, should a collection come now */
};

/* For a new attempt. Also sets planned_sweeps, and the snapshot's is_mending_given_up. */
enum pass_kind mending_choose_sweep(struct mending *mending, const struct copy_pass *model);

/* After a first sweep. True once: the attempt is to be dropped for one with a raw copy. */
bool mending_turns_busy(struct mending *mending, const struct copy_pass *model);

/*
 * The most references that were seen to change after any one cut. The last attempt alone would not
 * tell, since it may have read the busiest chunks only once.
 */
uint64_t mending_most_changes(const struct mending *mending, const struct snapshot *snapshot);

/* Whether the next cut is followed by a raw copy. The young regions must then be copied. */
bool mending_takes_raw_copies(const struct mending *mending, const struct scan_ctx *scan);

/* For a listing that is to be the next cut, as soon as it is taken. */
void mending_before_cut(struct mending *mending, const struct copy_pass *model);

/* For each new cut. */
void mending_restart(struct mending *mending, struct snapshot *snapshot);
