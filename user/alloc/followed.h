/* The sampled objects that the probes follow through collections, and what each stands for. */
#pragma once

#include "gc/gc.h"

struct followed_object {
	double weight; /* 0 if its slot is free, or its sample has not been read yet */
	uint32_t stack;
	uint64_t bytes, born_ns;
	vaddr_t prepared_at, verified_at; /* its address at those times, or 0 */
	struct klass klass; /* a copy without the name; all zeroes if it is not known */
};

struct followed {
	struct gc *gc;
	struct alloc_probes *probes;
	volatile struct lull_following *table;
	struct lull_follow_layout layout;
	struct followed_object objects[LULL_MAX_FOLLOWED]; /* by slot */
	uint64_t random;
	uint64_t lost_samples;
	double lost_bytes;
	/* The part of those that was made after the collection at that time. */
	double lost_new_bytes;
	uint64_t lost_new_since_ns;
};

/* From then on, each sample is followed. The caller frees the result. */
struct followed *followed_start(struct gc *gc, struct alloc_probes *probes,
				const struct follow_plan *plan) never_null;

/* Takes a sample with no slot too, as lost. */
void followed_add(struct followed *followed, uint32_t slot, struct followed_object object);

/* The part of lost_bytes that is newer than the last collection. */
double followed_lost_new_bytes(const struct followed *followed);

/* Frees the slots of the dead, and keeps the rest few enough. Call it often. */
void followed_tend(struct followed *followed);

/* Whether the slot has an object that has survived a collection and was not found dead since. */
bool followed_has_survivor(const struct followed *followed, uint32_t slot);

/*
 * Looks whether each survivor's address has an object of its class and size, and takes it for lost
 * if not. Returns how many could not be looked at, since objects were moving.
 */
size_t followed_verify(struct followed *followed);

void followed_lose(struct followed *followed, uint32_t slot);
