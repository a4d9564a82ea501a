/* The records of the threads' stack traces. */
#include "hprof/records.h"

/* The class's number among the LOAD_CLASS records, or 0 if it has none. */
static uint32_t serial_of(const struct encoder *e, const struct java_method *method)
{
	const struct class_layout *layout =
		layouts_known(&e->snapshot->heap.layouts, method->klass);

	return layout && layout->index < e->classes->len ? e->serials.items[layout->index] : 0;
}

static void put_frame(struct encoder *e, const struct scope *frame, uint64_t id)
{
	const struct java_method *method = frame->method;
	const char *texts[] = { method->name, method->signature, method->file };
	uint32_t line = frame->bci == NO_BCI ? 0 : method_line(method, frame->bci);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i])
			put_name(e, texts[i]);
	put_head(e, STACK_FRAME, 40);
	put(e, id, 8);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (texts[i])
			put_name_id(e, texts[i]);
		else
			put(e, 0, 8);
	}
	put(e, serial_of(e, method), 4);
	put(e, line ?: (uint32_t)(method->is_native ? NATIVE_METHOD : UNKNOWN_LINE), 4);
}

static void put_trace(struct encoder *e, uint32_t thread, uint64_t first_id, size_t count)
{
	put_head(e, STACK_TRACE, 12 + 8 * count);
	put(e, NO_TRACE + thread, 4);
	put(e, thread, 4);
	put(e, count, 4);
	for (size_t i = 0; i < count; i++)
		put(e, first_id + i, 8);
}

size_t hprof_frame_count(const struct encoder *e, const struct thread_root *thread)
{
	size_t count = 0;

	while (count < thread->frames.len && serial_of(e, thread->frames.items[count].method))
		count++;
	return count;
}

void hprof_stacks(struct encoder *e)
{
	uint64_t next_id = 1;
	uint32_t number = 0;

	put_trace(e, number, 0, 0);
	vec_for_each(thread, &e->snapshot->roots.threads) {
		size_t count = hprof_frame_count(e, thread);

		for (size_t i = 0; i < count; i++)
			put_frame(e, &thread->frames.items[i], next_id + i);
		put_trace(e, ++number, next_id, count);
		next_id += count;
	}
}
