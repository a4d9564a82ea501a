/*
 * Metaspace, loader by loader. None of it is in vmStructs, and its counters need symbols, so this
 * follows each loader's chunks, and checks that every one lies in the reservation that it names.
 */
#pragma once

#include "hotspot/areas.h"
#include "hotspot/loaders.h"

/* Begins as { vm }. */
struct metaspace {
	const struct vm *vm;
	uint64_t used,
		class_used; /* as the memory pools give them: the first includes the second */
	uint64_t in_chunks; /* committed for the loaders, used or not */
	area_list areas;
	struct map area_of_node; /* -> index + 1 */
	size_t chunks;
};

/* Adds what a loader has. -E_CHANGED: it was unloaded meanwhile, or the layout is another. */
int metaspace_add(struct metaspace *metaspace, const struct loader_data *loader) must_check;

void metaspace_free(struct metaspace *metaspace);

#define autometaspace __attribute__((cleanup(metaspace_free)))
