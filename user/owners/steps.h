/* The frames that the two trees are made of, and which frame each field of a graph gives. */
#pragma once

#include "base/text_map.h"
#include "graph/graph.h"
#include "model/library.h"

enum step_kind {
	STEP_NONE,
	STEP_INTERNAL, /* an array, a collection's field, or one that the compiler made */
	STEP_CLASS, /* from an object to its class */
	STEP_FIELD,
	STEP_STATIC,
	STEP_THREAD_LOCAL,
	STEP_THREAD,
	STEP_LOCALS,
	STEP_ROOT,
	STEP_SOFT,
	STEP_SHARED,
	STEP_SHARED_CLASS, /* a loader, or a class that is unloaded by itself */
	STEP_DEAD_LOADER,
	STEP_ELLIPSIS,
};

struct step {
	const char *text;
	uint64_t hash;
	uint8_t kind;
	bool explains; /* see TRAIT_EXPLAINS */
	bool is_application; /* a field that one of the application's classes declares */
	uint32_t class; /* that declares it, or that it is named after; else NO_INDEX */
	bool is_soft_reference, is_link, is_untyped; /* the last two are of instance fields */
};

struct class_facts {
	char *name; /* its display name, without serial numbers */
	uint8_t role; /* enum class_role */
	bool is_thread_local_entry;
};

/* What the edges of a field count as, when they lead out of a collection. */
enum element_kind { ELEMENT_NONE, ELEMENT_KEY, ELEMENT_VALUE, ELEMENT_OF_ARRAY, NR_ELEMENT_KINDS };

struct field_facts {
	uint32_t step; /* 0 until it is needed */
	uint8_t kind; /* of that step */
	uint8_t traits;
	uint8_t element_kind;
};

/* Step 0 is none. For one thread at a time. */
struct steps {
	const struct graph *graph;
	struct class_facts *classes;
	struct field_facts *fields;
	VEC(struct step) all;
	struct text_map by_text;
};

/* Also sets the cost of each field of the graph. */
void steps_init(struct steps *steps, struct graph *graph);
void steps_free(struct steps *steps);

uint32_t steps_add(struct steps *steps, enum step_kind kind, uint32_t class, const char *format,
		   ...) printf_like(4);

/* Another step with the same text, which a tree keeps apart from it. */
uint32_t steps_copy(struct steps *steps, uint32_t step, uint64_t salt);

/* For an instance field, a static one or an array's. */
uint32_t steps_of_field(struct steps *steps, uint32_t field);
