/* The objects of the chunk in hand and the places of their references, as a sink gets them. */
#pragma once

#include "snapshot/chunk.h"

#define MAX_CHUNK_OBJECTS (CHUNK_BYTES / 8)
#define MAX_CHUNK_SLOTS (CHUNK_BYTES / 4)

/* Offsets are from the start of the copy. */
struct table_object {
	uint32_t offset, words;
	uint32_t class; /* the index of its layout, or of the class that a mirror stands for */
	uint16_t first_slot;
	bool is_mirror;
};

/* An object's slots are in the order of layout_slot_offsets(). */
struct object_table {
	uint32_t count, slot_count;
	struct table_object objects[MAX_CHUNK_OBJECTS + 1];
	uint32_t slots[MAX_CHUNK_SLOTS + 2 * FEW_REFERENCES];
};
