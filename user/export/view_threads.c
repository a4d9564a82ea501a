/* What each thread retains, with its frames from the outermost in. */
#include "base/text.h"
#include "export/view_builders.h"

void view_build_threads(const struct capture *capture, struct row *root)
{
	uint64_t rest = capture_total(capture).bytes;

	if (capture_is_of_allocations(capture))
		return view_build_allocating_threads(capture, root);
	vec_for_each(thread, &capture->threads) {
		autofree char *name = xasprintf(FRAME_THREAD "%s", thread->name);
		uint64_t unplaced = thread->local_bytes;
		size_t innermost = 0, depth = 1;
		struct row *row;

		if (!thread->retained_bytes)
			continue;
		rest -= MIN(rest, thread->retained_bytes);
		row = row_add(root, text_printable(name));
		row_add(row, xstrdup("(its Thread and thread-locals)"))->bytes =
			thread->retained_bytes - thread->local_bytes;
		vec_for_each(frame, &thread->frames)
			unplaced -= frame->local_bytes;
		if (unplaced)
			row_add(row, xstrdup("(frames that are not known)"))->bytes = unplaced;
		while (innermost < thread->frames.len &&
		       !thread->frames.items[innermost].local_bytes)
			innermost++;
		/* Of a very deep stack, only the frames that hold something. */
		for (size_t i = thread->frames.len; i-- > innermost;) {
			const struct thread_frame *frame = &thread->frames.items[i];

			if (depth < MAX_TREE_DEPTH &&
			    (frame->local_bytes || i - innermost + depth < MAX_TREE_DEPTH)) {
				row = row_add(row, thread_frame_text(frame));
				depth++;
			}
			row->bytes += frame->local_bytes;
		}
	}
	if (rest)
		row_add(root, xstrdup("(not kept by one thread)"))->bytes = rest;
	row_settle(root);
}
