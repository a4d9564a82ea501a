#include "heap/thread_facts.h"

#include "heap/scan_listing.h"
#include "heap/stacks.h"
#include "hotspot/out_of_memory.h"

#define MAX_NAME_CHARS 250

/* A thread that is starting or ending may lack any of them. */
static int read_figures(struct object_reader *reader, struct heap_object object,
			struct java_thread *thread)
{
	struct heap_object holder = object;
	uint64_t status = 0, is_daemon = 0;

	TRY(unless_missing(heap_read_field(reader, object, "tid", T_LONG, &thread->id)));
	/* From JDK 19 on the rest is in an object of its own, which a virtual thread lacks. */
	TRY(unless_missing(heap_follow_field(reader, object, "holder", &holder)));
	TRY(heap_read_field(reader, holder, "threadStatus", T_INT, &status));
	TRY(heap_read_field(reader, holder, "daemon", T_BOOLEAN, &is_daemon));
	thread->status = status;
	thread->is_daemon = is_daemon;
	return heap_read_field(reader, holder, "priority", T_INT, &thread->priority);
}

int thread_facts_of_object(struct object_reader *reader, struct heap_object object,
			   struct java_thread *thread)
{
	struct heap_object string = { 0 };
	autofree char *name = NULL;
	int ret = heap_follow_field(reader, object, "name", &string);

	TRY(unless_missing(ret > 0 ? heap_read_string(reader, string, MAX_NAME_CHARS, &name) :
				     ret));
	TRY(unless_missing(read_figures(reader, object, thread)));
	free(thread->name);
	thread->name = name && *name ? xstrdup(name) : NULL;
	return 0;
}

int thread_facts_read(struct heap *heap, vaddr_t slot, struct java_thread *thread,
		      struct heap_object *object)
{
	int ret = heap_follow_handle(heap, slot, object);

	if (ret <= 0 || heap_cast(object, "java.lang.Thread") < 0)
		return unless_missing(MIN(ret, 0));
	return thread_facts_of_object(&heap->reader, *object, thread) ?: 1;
}

int thread_facts_of_roots(struct heap *heap, struct scan_ctx *scan, const struct root_list *roots,
			  thread_list *threads, struct error *err)
{
	vaddr_t thrower = out_of_memory_thread(heap->gc->vm);

	vec_for_each(root, &roots->threads) {
		struct heap_object object;
		struct java_thread *thread;
		int ret;

		vec_push(threads,
			 (struct java_thread){ .end = root->end,
					       .is_sampled = root->is_sampled,
					       .virtual_frames = root->virtual_frames,
					       .threw_out_of_memory = root->address == thrower });
		thread = vec_last(threads);
		while ((ret = thread_facts_read(heap, root->object_slot, thread, &object)) ==
		       -EBUSY)
			TRY(scan_list_again(scan, heap, err));
		TRY(ret);
		thread->name = thread->name ?: xstrdup("(unnamed)");
		vec_for_each(frame, &root->frames)
			vec_push(&thread->frames, stack_frame_of(frame));
	}
	return 0;
}
