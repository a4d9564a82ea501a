/*
 * Makes what was alive at the cut reachable in a spooled snapshot. An object that changed hands can
 * be missing from the copies of both holders. Its later holder gets it back if that takes nothing
 * from it, and otherwise it is listed in snapshot->moved, for a root of its own.
 */
#pragma once

#include "snapshot/snapshot.h"

/* After snapshot_finish(). Fails with -ENOMEM, or as reach_follow() does. */
int moved_find(struct snapshot *snapshot, const volatile sig_atomic_t *interrupted) must_check;
