/* What the flame formats share: a tree as stacks, and frames as numbers. */
#pragma once

#include "base/text_map.h"
#include "export/view.h"

/* A row under its ancestors. */
struct stack {
	const struct row *row;
	const struct stack *caller; /* NULL under the root */
	size_t depth; /* 1 under the root */
	struct row own; /* its figures without its children's */
};

typedef void stack_visitor(const struct stack *stack, void *context);

/* Visits each row under the root, parents first. */
void flame_walk(const struct row *root, stack_visitor *visit, void *context);

/* Numbers names from 0, in the order in which they come. They are borrowed. All zeroes is empty. */
struct frames {
	struct text_map numbers;
	VEC(const char *) names;
};

size_t frames_number(struct frames *frames, const char *name);
void frames_free(struct frames *frames);

#define autoframes __attribute__((cleanup(frames_free)))

/* The numbers of a stack's frames, leaf first. The caller frees them. */
uint64_t *frames_of_stack(struct frames *frames, const struct stack *stack) never_null;

/* Folds rows of under `min_bytes` into their parents, and those under the root into "(other)". */
void flame_prune(struct row *root, uint64_t min_bytes);

/* "com.example.Shop by path (uprobe clock)", as printable text. The caller frees it. */
char *flame_title(const struct capture *capture, const struct view *view) never_null;

/* For struct format. */
bool flame_can_show(const struct view *view);
