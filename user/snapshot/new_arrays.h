/*
 * The humongous objects that are newer than a spooled snapshot's start. An application that makes
 * them all the time, as with a copy-on-write list, leaves no time to copy each. So once several
 * attempts have failed, they come last, and only those to which something refers.
 */
#pragma once

#include "snapshot/copy.h"

/* Whether a segment has such an object, whose copying is put off. */
bool new_array_waits(const struct copy_pass *pass, struct spooled_segment *spooled);

/* Replaces the pass's work by the waiting segments that what was read so far refers to. */
void new_arrays_list_wanted(struct copy_pass *pass);
