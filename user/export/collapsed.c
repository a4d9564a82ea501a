/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. The weight is bytes. */
#include "base/text.h"
#include "export/format.h"

struct stack {
	const struct stack *caller;
	const char *frame;
};

/*
 * The format has no escapes. Readers split at ";", skip a line that starts with "#", and take a
 * number at the end of the last frame for a second weight.
 */
static char *frame_of(const struct row *row, bool ends_a_line)
{
	const char *space = strrchr(row->name, ' ');
	bool ends_in_number = space && !space[strspn(space, " 0123456789.")];

	return text_escape(row->name, ends_a_line && ends_in_number ? ";# " : ";#");
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void write_stack(const struct stack *stack, FILE *out)
{
	if (stack->caller) {
		write_stack(stack->caller, out);
		fputc(';', out);
	}
	fputs(stack->frame, out);
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void write_row(const struct row *row, const struct stack *caller, FILE *out)
{
	uint64_t own_bytes = row_own_bytes(row);
	autofree char *frame = frame_of(row, own_bytes);
	struct stack stack = { caller, frame };

	if (own_bytes) {
		write_stack(&stack, out);
		fprintf(out, " %" PRIu64 "\n", own_bytes);
	}
	vec_for_each(child, &row->children)
		write_row(child, &stack, out);
}

static void write_collapsed(const struct report *report, FILE *out)
{
	autorow struct row root = { 0 };

	view_flame(report->view, report->capture, &root);
	vec_for_each(row, &root.children)
		write_row(row, NULL, out);
}

static bool can_show(const struct view *view)
{
	return view->build;
}

const struct format format_collapsed = {
	.name = "collapsed",
	.suffixes = { ".collapsed", ".folded" },
	.default_view = VIEW_PACKAGE,
	.can_show = can_show,
	.write = write_collapsed,
};
