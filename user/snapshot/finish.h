/* After the last round: works out which chunks, objects and classes a snapshot has. */
#pragma once

#include "snapshot/snapshot.h"

int snapshot_finish(struct snapshot *snapshot, struct error *err) must_check;

/* Frees what that has added, if anything. */
void snapshot_free_results(struct snapshot *snapshot);

/* Puts all the objects of the chunks into snapshot->objects. */
void snapshot_fill_objects(struct snapshot *snapshot);
