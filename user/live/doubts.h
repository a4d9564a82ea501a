/* Why a graph may not be the heap as it was at the snapshot's cut. */
#pragma once

#include "live/fetch.h"
#include "owners/analysis.h"
#include "snapshot/snapshot.h"

/* For a capture that has its owners. */
void doubts_note(const struct snapshot *snapshot, const struct analysis *analysis,
		 const struct fetcher *fetcher, struct capture *capture);
