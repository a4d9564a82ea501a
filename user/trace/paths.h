/*
 * The tree of retention paths that a trace grows. A node is a root or a step from its parent; a
 * site is the objects of one class that were reached through one node. Both are known by their
 * indexes.
 */
#pragma once

#include "gc/gc.h"
#include "heap/class_cache.h"
#include "model/memory.h"
#include "trace/shapes.h"

/* The order in which roots may claim objects. */
enum tier {
	TIER_STATICS,
	TIER_THREADS,
	TIER_JNI,
	TIER_STACKS,
	TIER_VM,
	TIER_SOFT,
	TIER_FINAL,
	NR_TIERS
};

/* A node's index and a place in a block fit in 32 bits together. Node 0 is above the roots. */
#define NODE_BITS 19

struct step {
	char *name; /* NULL for a static field, until paths_frame() has looked it up */
	vaddr_t klass;
	uint32_t offset;
	bool is_plumbing; /* of a collection or the JDK, and so says little about who holds what */
	enum tier tier; /* the least of what lies beyond it */
};

struct node {
	uint32_t last_class,
		last_site; /* the class's id + 1, of the site that was last asked for */
	uint32_t routine_site; /* 1 + a plain site with objects in the block being drained; or 0 */
	uint8_t entered, anchors; /* see follow.c and anchors.c */
	uint8_t tier, depth;
	uint32_t parent, step;
};

struct amount {
	int64_t instances, bytes;
};

struct edge {
	uint32_t offset : 31;
	uint32_t is_bulk : 1; /* its node has all the thin objects and anchors that it takes */
	uint32_t node; /* 0 until a reference was found there, and for good if it is not strong */
};

struct site {
	struct amount pending; /* not yet booked to a block */
	struct cached_class class;
	struct edge *edges; /* one for each field of its shape; or one for an array's elements */
	uint32_t edge_count;
	enum klass_shape kind;
	bool is_special; /* a Thread, a buffer or a Cleaner */
	uint32_t node;
	const struct klass *klass;
	const struct shape *shape;
	struct amount totals[MAX_GENERATIONS], best[MAX_GENERATIONS]; /* see paths_keep_if_best() */
	uint64_t buffer_bytes[NR_BUFFER_KINDS], best_buffer_bytes[NR_BUFFER_KINDS]; /* buffers.c */
};

/* Else its buffer_bytes are those of Cleaners. */
static inline bool site_owns_buffers(const struct site *site)
{
	return site->shape && site->shape->buffer.cleaner;
}

struct paths {
	struct shapes shapes;
	VEC(struct step) steps;
	VEC(struct node) nodes;
	VEC(struct site) sites;
	struct map named_steps, static_steps, children, sites_by_key;
	uint32_t ellipsis, soft_root, final_root, overflow_root;
	uint64_t bytes, best_bytes;
	bool crowded; /* some paths had no room */
};

void paths_open(struct paths *paths, struct class_layouts *layouts);
void paths_close(struct paths *paths);

uint32_t paths_step(struct paths *paths, enum tier tier, const char *name);
uint32_t paths_static_step(struct paths *paths, vaddr_t klass, uint32_t offset);
/* A step named after a class, such as "Shop.class". */
uint32_t paths_class_step(struct paths *paths, const struct klass *klass, const char *suffix);

/* The node beyond a step, which is an earlier one where the path would repeat itself. */
uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t step);

static inline uint32_t paths_root(struct paths *paths, enum tier tier, const char *name)
{
	return paths_child(paths, 0, paths_step(paths, tier, name));
}

/* The node beyond one of a site's edges. */
uint32_t paths_beyond(struct paths *paths, uint32_t index, uint32_t edge);

/* NO_SITE if the class's fields cannot be read. */
#define NO_SITE UINT32_MAX
uint32_t paths_site(struct paths *paths, uint32_t node, const struct klass *klass);

void paths_book(struct paths *paths, uint32_t site, unsigned generation, struct amount amount);

/* Copies the totals to `best` unless those are larger, for when time runs out after a setback. */
void paths_keep_if_best(struct paths *paths);

const char *paths_frame(struct paths *paths, uint32_t node);
