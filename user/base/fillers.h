#pragma once

#include "base/base.h"

/* Whether the class, as jcmd prints it, is one of those with which a JVM plugs gaps in its heap. */
static inline bool class_is_filler(const char *name)
{
	static const char *const names[] = {
		"jdk.internal.vm.FillerObject",	  "[Ljdk.internal.vm.FillerElement;",
		"Ljdk.internal.vm.FillerArray;",  "[Ljdk.internal.vm.FillerArray;",
		"Ljava.internal.vm.FillerArray;",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}
