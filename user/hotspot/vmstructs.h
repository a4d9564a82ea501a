/* The tables in which HotSpot describes its own C++ types. */
#pragma once

#include "base/text_map.h"
#include "target/image.h"

/*
 * Reads them into one map, with these keys:
 *   "Type::_field"   a field's offset, or a static field's address
 *   "sizeof Type"    a type's size
 *   "NAME"           a constant
 * Returns -ENOENT if the library has no such tables, -E_STARTING if they are not filled in yet, and
 * -E2BIG if they do not end.
 */
int vmstructs_read(struct mem *mem, const struct image *image, struct text_map *names) must_check;
