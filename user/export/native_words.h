/* What text says of each kind of memory outside the heap. */
#pragma once

#include "model/owners.h"

/* "direct buffers" */
const char *native_words_kind(enum native_kind kind);

/* What to do about an owner's, or "". */
const char *native_words_cure(const struct capture_owner *owner);

/* The rest is printable, and the caller's to free. */

/* "not reached", or the frame of a group of threads. */
char *native_words_holder(const struct unowned_native *unowned) never_null;

/* What it is, and what to do about it. It has BREAKs. */
char *native_words_unowned(const struct unowned_native *unowned) never_null;

/* Its root in a tree of paths. */
const char *native_words_root(const struct unowned_native *unowned);
