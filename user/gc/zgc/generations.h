/* Where a ZGeneration keeps what lull reads. Nothing of it is exported. */
#pragma once

#include "base/base.h"

/* Offsets from the start of the generation. Its seqnum follows its phase. */
struct z_generation_places {
	size_t promoted_pages, phase;
};

/* The seqnums that the JVM's own count of collections allows. */
struct z_seqnum_range {
	uint32_t least, most;
};

/* Looks in a copy of the generation at `object`, and of what follows it. False if none fits. */
bool z_generation_place(const uint8_t *copy, size_t size, vaddr_t object,
			struct z_seqnum_range seqnums, struct z_generation_places *places);
