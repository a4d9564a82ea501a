/* Objects that the caller knows by their addresses, and for which it wants the owners. */
#pragma once

#include "base/base.h"

struct analysis;
struct graph;

enum sought_fate {
	SOUGHT_UNKNOWN,
	SOUGHT_REACHED,
	SOUGHT_DEAD,
	SOUGHT_OTHER, /* its address has an object of another class */
};

struct sought_object {
	/* From the caller. */
	const char *class_name; /* as jcmd prints it */
	vaddr_t address; /* or 0 */
	bool may_have_moved; /* so that it is not dead for being absent */

	enum sought_fate fate;
	uint32_t owner; /* of one that is reached: an index into the capture's, or NO_INDEX */
};

struct sought_objects {
	struct sought_object *all;
	size_t count;
	/* Sets the addresses. It is called for each listing of the heap, right after it. */
	void (*locate)(struct sought_objects *sought);
};

/* Before the graph is linked. */
void sought_add_to_graph(const struct sought_objects *sought, struct graph *graph);

/* After analysis_write(). With `lacks_some` the graph has some objects at other addresses. */
void sought_settle(struct sought_objects *sought, const struct analysis *analysis, bool lacks_some);
