/* Folded stacks, as flamegraph.pl, inferno and speedscope read them. The weight is bytes. */
#include "export/collapsed.h"

#include "base/text.h"
#include "export/flame.h"

/*
 * The format has no escapes. Readers split at ";", skip a line that starts with "#", and take a
 * number at the end of the last frame for a second weight.
 */
void collapsed_write_frame(const char *name, bool ends_a_line, FILE *out)
{
	const char *space = strrchr(name, ' ');
	bool ends_in_number = ends_a_line && space && !space[strspn(space, " 0123456789.")];
	autofree char *frame = text_escape(name, ends_in_number ? ";# " : ";#");

	fputs(frame, out);
	fputc(ends_a_line ? ' ' : ';', out);
}

/* NOLINTNEXTLINE(misc-no-recursion): views bound the depth */
static void write_frames(const struct stack *stack, bool ends_a_line, FILE *out)
{
	if (stack->caller)
		write_frames(stack->caller, false, out);
	collapsed_write_frame(stack->row->name, ends_a_line, out);
}

static void write_stack(const struct stack *stack, void *out)
{
	if (!stack->own.bytes)
		return;
	write_frames(stack, true, out);
	fprintf(out, "%" PRIu64 "\n", stack->own.bytes);
}

static void write_collapsed(const struct report *report, FILE *out)
{
	autorow struct row root = { 0 };

	view_flame(report->view, report->capture, &root);
	flame_walk(&root, write_stack, out);
}

static void write_both_weights(const struct stack *stack, void *out)
{
	if (!stack->own.before_bytes && !stack->own.bytes)
		return;
	write_frames(stack, true, out);
	fprintf(out, "%" PRIu64 " %" PRIu64 "\n", stack->own.before_bytes, stack->own.bytes);
}

static void write_diff(const struct report *report, const struct diff *diff, FILE *out)
{
	autorow struct row root = { 0 };

	view_compare(report->view->build_flame ?: report->view->build, diff, &root);
	flame_walk(&root, write_both_weights, out);
}

const struct format format_collapsed = {
	.name = "collapsed",
	.suffixes = { ".collapsed", ".folded" },
	.default_view = VIEW_PACKAGE,
	.can_show = flame_can_show,
	.write = write_collapsed,
	.write_diff = write_diff,
	.recording = &collapsed_recording_writer,
};
