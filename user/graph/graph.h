/*
 * A heap's objects and references, whatever they were read from. A source fills in the first part,
 * and graph_link() makes it ready for graph/nodes.h. docs/live.md gives the method.
 */
#pragma once

#include "base/map.h"
#include "graph/block.h"
#include "graph/native_classes.h"
#include "model/owners.h"

/* A block's index and an object's index in it. */
typedef uint64_t object_ref;

#define NO_OBJECT UINT64_MAX

typedef VEC(object_ref) object_list;

/* An edge from a later tier to an object of an earlier one does not count. */
enum tier {
	TIER_STRONG, /* static fields, threads and JNI globals */
	TIER_STACK, /* and the JVM's own handles */
	TIER_SOFT,
	TIER_FINAL,
	TIER_NEVER,
};

enum field_kind {
	FIELD_INSTANCE,
	FIELD_STATIC,
	FIELD_ELEMENT, /* of an array */
	FIELD_CLASS, /* from an object to what keeps its class loaded */
	FIELD_UNNAMED, /* no step of a path, as from an array to a slice of it */
	FIELD_ROOT, /* begins a path of that name */
	FIELD_THREAD, /* to a thread of that name */
	FIELD_LOCALS, /* to what stands for the stack of a thread of that name */
};

/* What an edge is known by. */
struct graph_field {
	const char *name; /* borrowed */
	uint32_t class; /* that declares it; of the last two kinds, the thread's index */
	uint8_t kind, tier;
	bool is_link; /* its type is the class that declares it */
	bool is_untyped; /* its type is Object or Object[] */
	uint16_t cost; /* of a path through it: the cheapest path is the most readable */
};

/* These come first among the fields of every graph. */
enum {
	UNNAMED_FIELD,
	CLASS_FIELD,
	CONSTANTS_FIELD, /* from a mirror */
	VIRTUAL_STACK_FIELD, /* from the frames of a parked virtual thread */
	LASTING_CLASS_FIELD,
	JNI_FIELD,
	VM_FIELD,
	MISSING_HOLDER_FIELD, /* in a dump that lacks objects or frames */
};

enum class_kind {
	CLASS_INSTANCE,
	CLASS_ARRAY, /* its one field stands for every slot */
	CLASS_MIRROR, /* of one object: a java.lang.Class, with the static fields of `stands_for` */
	CLASS_ROOT,
};

struct graph_class {
	object_ref keeper; /* set by graph_link(): what its objects hold for their class's sake */
	uint32_t first_field, field_count; /* one for each slot of an object */
	uint8_t kind;
	bool is_hidden; /* it can be unloaded apart from its loader */
	const char *name; /* borrowed, as jcmd prints it */
	uint32_t super; /* or NO_INDEX */
	uint32_t counted_as; /* itself; or for a mirror, java.lang.Class */
	uint32_t stands_for;
	uint32_t primitive_bytes; /* of an instance: the sum of its fields that are no references */
	uint8_t base_bytes, element_bytes; /* of an array */

	/* Set by graph_link(). */
	object_ref mirror, loader; /* the second is NO_OBJECT for the bootstrap loader */
	bool is_loader, is_special;
	uint8_t native_role; /* enum native_role */

	uint64_t stand_in_bytes; /* set by stand_ins_count() */
};

enum graph_root_kind { GRAPH_THREAD, GRAPH_LOCAL, GRAPH_JNI, GRAPH_VM, GRAPH_VIRTUAL };

struct graph_root {
	vaddr_t target; /* may be no object */
	uint32_t thread; /* index into thread_names, for the first two kinds */
	uint8_t kind;
	uint32_t frame; /* of a local: its index among its thread's + 1, or 0 */
};

/* An object that a known frame refers to. */
struct graph_local {
	object_ref object;
	uint32_t thread, frame;
};

/* An edge that has no slot. */
struct extra_edge {
	uint64_t from, to; /* addresses; once the graph is linked, object_refs */
	uint32_t field;
	bool is_direct; /* it is exempt from the graph's redirects */
	bool is_of_last_sweep; /* only the last reading of a heap that kept changing found it */
};

typedef VEC(struct extra_edge) extra_edges;

/* Edges to `object` lead to `to` instead, which may be NO_OBJECT. */
struct redirect {
	object_ref object, to;
};

/* Memory outside the heap that an object owns. */
struct buffer {
	object_ref object;
	uint64_t bytes;
	uint8_t kind; /* enum buffer_kind */
	uint8_t native_kind; /* enum native_kind, of a direct one */
};

struct graph_layout {
	uint32_t header_bytes, reference_bytes, alignment;
};

struct graph {
	struct arena arena;
	unsigned threads; /* of lull, at least 1 */
	/* Any thread asks it now and then. Work ends if it gives a negative errno. May be NULL. */
	int (*should_stop)(void *context);
	void *context;

	struct graph_layout layout;
	VEC(struct block) blocks; /* by address */
	VEC(struct graph_class) classes;
	VEC(struct graph_field) fields;
	VEC(struct graph_root) roots;
	text_list thread_names;
	extra_edges extras; /* once linked, by `from` */
	struct map aliases; /* an address at which no block has an object -> that of its object */
	VEC(uint64_t) sought; /* addresses; once it is linked, object_refs of nodes or NO_OBJECT */
	bool keeps_addresses; /* so that block_address() works once it is linked */

	/* Set by graph_link(). */
	object_ref root;
	VEC(struct graph_local) locals;
	VEC(struct redirect) redirects;
	object_list native_objects; /* those with a native_role, in order. Each is a node. */

	/* Set by nodes_find(). */
	VEC(struct buffer) buffers; /* of the reached objects, in order */
	uint64_t unreached_buffers[NR_BUFFER_KINDS]; /* of the JDK, and not yet freed; or UNKNOWN */
	unowned_list unowned;
};

/* Takes a zeroed one. */
void graph_init(struct graph *graph);
void graph_free(struct graph *graph);

static inline int graph_should_stop(const struct graph *graph)
{
	return graph->should_stop ? graph->should_stop(graph->context) : 0;
}

hot object_ref object_ref_of(size_t block, uint32_t index)
{
	return (uint64_t)block << 16 | index;
}

hot struct block *graph_block(const struct graph *graph, object_ref object)
{
	return &graph->blocks.items[object >> 16];
}

hot uint32_t object_index(object_ref object)
{
	return (uint16_t)object;
}

hot const struct shape *graph_shape(const struct graph *graph, object_ref object)
{
	return block_shape(graph_block(graph, object), object_index(object));
}

static inline const struct graph_class *graph_class_of(const struct graph *graph, object_ref object)
{
	return &graph->classes.items[graph_shape(graph, object)->class];
}

/*
 * What was kept of its fields, as graph/native_classes.h and waste/ ask; or NULL. Of an object that
 * was read several times it is the largest.
 */
static inline const uint64_t *graph_find_value(const struct graph *graph, object_ref object)
{
	return object == NO_OBJECT ? NULL :
				     block_value(graph_block(graph, object), object_index(object));
}

/* The same, or 0. */
static inline uint64_t graph_value(const struct graph *graph, object_ref object)
{
	const uint64_t *value = graph_find_value(graph, object);

	return value ? *value : 0;
}

/* Where a slot of a linked block leads, or NO_OBJECT. */
static inline object_ref graph_slot_target(const struct graph *graph, const struct block *block,
					   uint16_t slot)
{
	if (slot < block->count)
		return object_ref_of(block - graph->blocks.items, slot);
	return slot == NULL_SLOT ? NO_OBJECT : block->far[slot - block->count];
}

/* The field of a slot, given the slot's place among its object's. */
static inline uint32_t class_field_at(const struct graph_class *class, uint32_t place)
{
	return class->first_field + (class->kind == CLASS_ARRAY ? 0 : place);
}

/* The index in a linked graph's extras of the first from that object, or NO_INDEX. */
uint32_t graph_first_extra(const struct graph *graph, object_ref object);

/* What the instance field of that name leads to. NO_OBJECT for null, or if there is no such. */
object_ref graph_follow(const struct graph *graph, object_ref object, const char *name);

/* Whether the class has that name, or extends one that has. */
bool graph_class_is(const struct graph *graph, const struct graph_class *class, const char *name);
