#include "model/recording.h"

static const char *const names[] = {
	[EVENT_GC_BEGIN] = "gc_begin",
	[EVENT_GC_END] = "gc_end",
	[EVENT_MARK_START] = "mark_start",
	[EVENT_MARK_END] = "mark_end",
	[EVENT_RELOCATE_START] = "relocate_start",
	[EVENT_RELOCATE_END] = "relocate_end",
	[EVENT_PAGE_RELOCATE] = "page_relocate",
	[EVENT_PAGE_FREE] = "page_free",
};

const char *event_kind_name(enum event_kind kind)
{
	return names[kind];
}

bool event_kind_named(const char *name, enum event_kind *kind)
{
	for (*kind = 0; *kind < ARRAY_SIZE(names); ++*kind)
		if (!strcmp(names[*kind], name))
			return true;
	return false;
}
