/*
 * A heap of objects that refer to one another, with roots, in the mock JVM of this process. The
 * graph is the truth; the mock's memory is written from it, wherever its objects have been placed.
 */
#pragma once

#include "base/alloc.h"
#include "tests/mock/dice.h"
#include "tests/mock/jvm.h"

/* An instance of this class or a later one has an `id`, and one more reference than the last. */
#define MOCK_FIRST_LINKED 13
#define MOCK_STATICS 2 /* references, in each such class */
#define MOCK_LOCALS 6 /* on each thread's stack */
#define NO_NODE UINT32_MAX

/* An object. Node N is the mirror of class N, for each class. */
struct node {
	enum mock_class class;
	uint32_t length; /* as mock_object() takes it */
	VEC(uint32_t) targets; /* of its fields, elements or statics: a node's index, or NO_NODE */
	vaddr_t address;
};

struct graph {
	struct mock_jvm *jvm;
	VEC(struct node) nodes;
	uint32_t jni_global;
	struct {
		uint32_t object, locals[MOCK_LOCALS];
	} threads[MOCK_THREADS];
};

/* Replaces the mock JVM, and makes up about `bytes` of objects. They have no addresses yet. */
void graph_roll(struct graph *graph, struct dice *dice, uint64_t bytes);
void mock_graph_free(struct graph *graph);

/* Writes every object at its address, and the roots. */
void graph_write(const struct graph *graph);

/* What the `id` of an instance holds, and each element of a long[]. */
static inline uint64_t node_value(uint32_t node, uint32_t element)
{
	return (uint64_t)(node + 1) << 40 | element;
}

/* For each node, whether a chain of references leads to it from a root. The caller frees it. */
bool *graph_reachable(const struct graph *graph);
