/* The notes on a snapshot's mending that a graph and a dump have in common. */
#pragma once

#include "snapshot/snapshot.h"

/* Whether so much that is not reached would matter, should it be alive. */
bool snapshot_is_notable(uint64_t unreached_bytes, uint64_t reached_bytes);

/*
 * For a mending that did not finish. The copy has all that was alive at the cut, so a structure
 * that has lost its holder is among the unreached ones. If those are small, nothing is in doubt.
 */
void snapshot_note_unreached(uint64_t unreached_bytes, uint64_t reached_bytes,
			     struct capture *capture);

/* For YOUNG_LEFT_OUT. */
void snapshot_note_young_left_out(uint64_t reached_bytes, struct capture *capture);

/* Whether fewer whole sweeps had to do, although the application changed much. */
bool snapshot_lacks_last_sweep(const struct snapshot *snapshot, uint64_t reached_objects);

/* Whether the application changed much between the cut and the first reading of its chunks. */
bool snapshot_was_read_late(const struct snapshot *snapshot, uint64_t reached_objects);

/* If the mending was cut short, and the application changed much. */
void snapshot_note_changes(const struct snapshot *snapshot, uint64_t reached_objects,
			   struct capture *capture);

/* If the last sweep still found much, another would have found about as much again. */
void snapshot_note_last_sweep(uint64_t found_bytes, uint64_t reached_bytes,
			      struct capture *capture);

/* If any threads ran with registers that lull did not see. */
void snapshot_note_unseen(const struct snapshot *snapshot, enum note_code code,
			  struct capture *capture);
