/* Finds the old regions that last no longer than young ones, from one listing to the next. */
#pragma once

#include "gc/gc.h"

/* All zeroes at first. */
struct region_history {
	struct map first_humongous; /* hashes of those in the first listing */
	struct map stamps; /* an old region's start -> its last stamp there, and how often it
			      changed */
};

/*
 * Large arrays that are made all the time, as by a copy-on-write list, are mostly garbage, and
 * copying each would never end. As short-lived ones, they can be left to whoever refers to them.
 */
void short_lived_mark_humongous(struct region_history *history, struct heap_listing *listing);

/*
 * G1 calls a young region old if there is no room to evacuate it. From JDK 22 on the next
 * collection tries again, so on a full heap a few old regions are new in every listing.
 */
void short_lived_mark_replaced(struct region_history *history, struct heap_listing *listing);

uint64_t short_lived_bytes(const struct heap_listing *listing);

/*
 * Whether the short-lived regions are a small part of the heap, and so many collections have come
 * in that time that a gap which is long enough for them is unlikely to come soon.
 */
bool short_lived_fit_no_gap(const struct heap_listing *listing, uint64_t ns, uint64_t collections);

void region_history_free(struct region_history *history);
