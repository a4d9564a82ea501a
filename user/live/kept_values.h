/* What the graph keeps of an object beside its references: see graph_value(). */
#pragma once

#include "heap/layouts.h"

/* Where the objects of one class have it. An offset of 0 is no field. */
struct value_place {
	uint32_t high, low;
	bool is_long;
	/* Of a primitive array whose value is its digest: where its elements begin. Else 0. */
	uint8_t body, element_shift;
};

/* `finds_waste` asks for what waste/ needs too. */
struct value_place value_place_of(const struct class_layout *class, bool finds_waste);

static inline bool value_place_is_used(const struct value_place *place)
{
	return place->high | place->low | place->body;
}

static inline uint64_t value_from_fields(const struct value_place *place, const uint8_t *object)
{
	if (place->is_long)
		return load_u64(object, place->low);
	return (place->high ? (uint64_t)load_u32(object, place->high) << 32 : 0) |
	       (place->low ? load_u32(object, place->low) : 0);
}
