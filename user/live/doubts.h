/* Why a graph may not be the heap as it was at the snapshot's cut. */
#pragma once

#include "graph/nodes.h"
#include "snapshot/snapshot.h"

/* For a capture that has its owners. `lacks_new_objects`: there were too many to fetch. */
void doubts_note(const struct snapshot *snapshot, const struct nodes *nodes, bool lacks_new_objects,
		 struct capture *capture);
