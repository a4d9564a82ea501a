#include "export/flame.h"

#include "base/text.h"

#define OTHER "(other)"

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void walk(const struct row *parent, const struct stack *caller, stack_visitor *visit,
		 void *context)
{
	vec_for_each(row, &parent->children) {
		struct stack stack = { row, caller, caller ? caller->depth + 1 : 1, row_own(row) };

		visit(&stack, context);
		walk(row, &stack, visit, context);
	}
}

void flame_walk(const struct row *root, stack_visitor *visit, void *context)
{
	walk(root, NULL, visit, context);
}

size_t frames_number(struct frames *frames, const char *name)
{
	uint64_t *after = text_map_at(&frames->numbers, name);

	if (!*after) {
		vec_push(&frames->names, name);
		*after = frames->names.len;
	}
	return *after - 1;
}

void frames_free(struct frames *frames)
{
	text_map_free(&frames->numbers);
	vec_free(&frames->names);
}

uint64_t *frames_of_stack(struct frames *frames, const struct stack *stack)
{
	uint64_t *numbers = xcalloc(stack->depth, sizeof(*numbers));

	for (size_t i = 0; stack; stack = stack->caller)
		numbers[i++] = frames_number(frames, stack->row->name);
	return numbers;
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void drop_small(struct row *row, uint64_t min_bytes)
{
	size_t kept = 0;

	vec_for_each(child, &row->children) {
		if (MAX(child->bytes, child->before_bytes) < min_bytes ||
		    (!row->name && !strcmp(child->name, OTHER))) {
			row_free(child);
			continue;
		}
		drop_small(child, min_bytes);
		row->children.items[kept++] = *child;
	}
	row->children.len = kept;
}

void flame_prune(struct row *root, uint64_t min_bytes)
{
	struct row other;

	drop_small(root, min_bytes);
	other = row_own(root);
	if (other.bytes || other.before_bytes) {
		other.name = xstrdup(OTHER);
		vec_push(&root->children, other);
	}
}

char *flame_title(const struct capture *capture, const struct view *view)
{
	const char *clock = capture->quality.clock;
	autofree char *raw = xasprintf("%s by %s%s%s%s", capture->jvm.main ?: "Heap", view->name,
				       clock ? " (" : "", clock ?: "", clock ? " clock)" : "");

	return text_printable(raw);
}

bool flame_can_show(const struct view *view)
{
	return view->build;
}
