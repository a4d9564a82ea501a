/* Judges one object. Only for waste.c, which walks over them. */
#pragma once

#include "waste/collections.h"
#include "waste/duplicates.h"
#include "waste/layout.h"

struct class_rule {
	const struct collection *collection; /* or NULL */
	uint32_t inner_place; /* among its slots: a collection's `inner`, or a String's array */
	bool is_string;
	uint8_t boxed_bytes; /* of a box: those of its primitive; else 0 */
};

/* An object, and how the walk has come to it. */
struct visit {
	object_ref object;
	uint32_t field; /* that leads to it */
	uint32_t blame;
	uint32_t finding; /* + 1, that takes it away with all that it retains; or 0 */
	/* If its holder's rule has judged it, which is an array: its length afterwards + 1. */
	uint32_t judged_length;
};

struct judge {
	const struct nodes *nodes;
	struct graph *graph;
	struct steps *steps;
	struct class_rule *rules; /* by class */
	struct waste_findings findings;
	struct duplicates duplicates;
	struct layout_survey layout;
	uint32_t node; /* in hand */
	uint64_t unread_bytes;
};

struct class_rule *rules_of_classes(const struct graph *graph) never_null;

/* Whether an object that the one in hand points to has no other holder. */
bool judge_holds_alone(const struct judge *judge, object_ref object);

/*
 * Counts an object that has a size. Sets visit->finding if it is waste as a whole, and
 * *inner_length to the judged_length of what is in its inner_place.
 */
int judge_object(struct judge *judge, struct visit *visit, uint32_t *inner_length) must_check;
