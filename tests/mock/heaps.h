/* Heaps made up from a string of bytes, in the mock JVM of this process, and walks over them. */
#pragma once

#include "gc/gc.h"
#include "heap/jvm.h"
#include "hotspot/tlabs.h"
#include "tests/mock/dice.h"
#include "tests/mock/jvm.h"

/* A read() of struct mem. */
long mock_read(struct mem *mem, const struct mem_span *spans, size_t count);

/* As jvm_open(), but nothing outside the mock can be read. */
int mock_open(struct jvm *opened, struct error *err) must_check;

struct mock_jvm *mock_jvm_roll(struct dice *dice);

struct mock_census {
	uint64_t instances[MOCK_CLASSES], bytes[MOCK_CLASSES];
};

/* Fills the heap until the dice run out or it has about `bytes`, and returns what it put there. */
struct mock_census heap_fill(struct mock_jvm *jvm, struct dice *dice, uint64_t bytes);

/* The class of that name, as lull spells it. */
enum mock_class mock_class_named(const struct mock_jvm *jvm, const char *name);

enum walk_kind {
	WALK_CAREFULLY,
	WALK_DECODING_MARKS,
	WALK_IN_STEP, /* the fast path, in one lane */
	WALK_IN_LANES, /* in all, from starts that a careful walk gives */
	WALK_MARKED, /* by a bitmap that a careful walk gives */
	NR_WALK_KINDS
};

/* The whole heap, around its threads' TLABs. */
int heap_walk(const struct jvm *opened, const struct mock_jvm *jvm, enum walk_kind kind,
	      struct mock_census *census) must_check;
