/*
 * What smaller objects would save: without boxes and unused fields, then with compressed
 * references, then with compact headers. Each counts only what those before it have left.
 */
#pragma once

#include "waste/findings.h"

/* What the two flags would save on some objects. */
struct flag_savings {
	struct {
		uint64_t objects, bytes;
	} references, headers;
};

struct field_use {
	bool is_filled; /* in some object */
	uint8_t boxed_bytes; /* of the primitive whose boxes it holds, or 0 */
	uint32_t finding; /* of those boxes */
};

struct layout_survey {
	const struct graph *graph;
	struct field_use *fields;
	struct instance_counts {
		uint64_t all, left; /* the second are those that no other cure takes away */
	} * classes;
	struct flag_savings left, alone;
};

struct layout_survey layout_survey_new(const struct graph *graph);
void layout_survey_free(struct layout_survey *survey);

static inline uint64_t layout_array_bytes(const struct graph *graph,
					  const struct graph_class *class, uint64_t length)
{
	return align_up(class->base_bytes + length * class->element_bytes, graph->layout.alignment);
}

/* `left_length` is its length after the other cures, or UNKNOWN if they take it away. */
void layout_add_array(struct layout_survey *survey, const struct graph_class *class,
		      uint64_t length, uint64_t left_length);

/* Once every object has been counted. It also corrects the findings of boxes. */
void layout_add_findings(struct layout_survey *survey, struct waste_findings *findings);
