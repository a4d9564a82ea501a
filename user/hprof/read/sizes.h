/*
 * A dump has no sizes. But its ids are addresses, and most objects lie right behind another. So
 * lull takes the layout under which most of them end exactly where the next begins.
 */
#pragma once

#include "hprof/read/classes.h"

/*
 * Gives the classes their sizes, and sets layouts.objects. Returns false if no layout fits the ids,
 * so that the most usual one was taken.
 */
bool sizes_infer(const struct survey *survey, struct dump_classes *classes);

/* Of any object but a stack chunk. `length` is 0 for an instance. */
hot uint64_t dumped_object_bytes(const struct dump_classes *classes, const struct klass *klass,
				 uint32_t length)
{
	return align_up(klass->base_bytes + ((uint64_t)length << klass->element_shift),
			classes->layouts.objects.alignment);
}
