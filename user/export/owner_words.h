/* What text says of an owner. Each result is printable, has BREAKs, and is the caller's to free. */
#pragma once

#include "model/owner_diff.h"

/* An owner's name, which may break between its fields. */
char *owner_words_name(const char *name) never_null;

/* "15,000 StandardSession"; NULL if it has no entries. */
char *owner_words_entries(const struct capture_owner *owner);

/* "15,000, then 30,000 StandardSession". May be "". */
char *owner_words_change(const struct owner_change *change) never_null;

/*
 * Its name and entries, with their average size if that fits in `columns`. `objects` is what a
 * focus has left of it, and matters only then.
 */
char *owner_words_headline(const struct capture_owner *owner, uint64_t objects,
			   size_t columns) never_null;

/* What one must know before acting: that its bytes are shared, soft or native. May be "". */
char *owner_words_cautions(const struct capture_owner *owner) never_null;

/* The same, then how its bytes lie among instances, threads and fields. May be "". */
char *owner_words_facts(const struct capture_owner *owner) never_null;

/* Its path, with the limits of steps_text(); "" if that would say no more than its name. */
char *owner_words_path(const struct capture_owner *owner, size_t columns,
		       size_t most_columns) never_null;

char *owner_words_dead_loaders(const struct dead_loaders *loaders) never_null;

/* "1 HashMap with 200,000 Item" */
char *owner_words_unreached(const struct unreached *structure) never_null;

/* The largest, if it would have been among the owners; else NULL. */
const struct unreached *owner_words_notable_unreached(const struct capture *capture);
