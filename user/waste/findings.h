/* Sums the waste by its kind, its class and what is to blame, and lists the largest. */
#pragma once

#include "model/waste.h"
#include "owners/sites.h"

/*
 * A blame is a step of the retained tree, or this bit and a shared site. 0 is for what the JVM
 * holds, about which nobody can do anything.
 */
#define BLAME_SHARED (1U << 31)

/* A String of which the heap has many copies. */
struct waste_example {
	object_ref object;
	uint32_t node; /* as for locator_find() */
	uint32_t copies; /* 0 if there is no example */
};

typedef VEC(struct waste_example) waste_examples;

struct waste_finding {
	enum waste_kind kind;
	uint32_t blame, class; /* the second may be NO_INDEX */
	VEC(uint32_t) more_blames; /* steps */
	uint64_t objects, bytes, bytes_alone;
	/* Of duplicates: a field that has the originals of so many of them. */
	uint32_t copied_blame;
	uint64_t copied_objects;
	struct waste_example example;
};

/* All zeroes, but for the sites, is an empty one. */
struct waste_findings {
	const struct sites *sites;
	VEC(struct waste_finding) all;
	struct map by_key; /* -> an index + 1 */
};

uint32_t findings_blame_of_site(const struct sites *sites, uint32_t site);

/* Returns its index + 1, and adds it if need be. */
uint32_t waste_findings_at(struct waste_findings *findings, enum waste_kind kind, uint32_t blame,
			   uint32_t class);

/* Fills both lists, whose entries belong together. */
void waste_findings_list(const struct waste_findings *findings, struct waste_list *list,
			 waste_examples *examples);

void waste_findings_free(struct waste_findings *findings);
