/* The records of roots, and of the end of a dump. */
#include "hprof/records.h"

void put_root(struct encoder *e, enum root_tag tag, vaddr_t target, uint32_t thread)
{
	put(e, tag, 1);
	put(e, target, 8);
	if (tag == JNI_GLOBAL)
		put(e, 0, 8);
	if (tag == JAVA_FRAME || tag == THREAD_OBJECT) {
		put(e, thread, 4);
		put(e, tag == THREAD_OBJECT ? NO_TRACE + thread : UINT32_MAX, 4);
	}
	e->totals.roots++;
}

static int by_thread(const void *left, const void *right)
{
	const struct root *a = left, *b = right;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->target, b->target);
}

void hprof_ending(struct encoder *e)
{
	static const enum root_tag tags[] = { [ROOT_THREAD] = THREAD_OBJECT,
					      [ROOT_FRAME] = JAVA_FRAME,
					      [ROOT_JNI] = JNI_GLOBAL,
					      [ROOT_VM] = UNKNOWN_ROOT };
	autovec VEC(struct root) roots = { 0 };
	size_t body = begin_heap_record(e);
	uint32_t thread = 0;

	vec_for_each(id, &e->boot_classes)
		put_root(e, STICKY_CLASS, *id, 0);
	vec_for_each(root, &e->snapshot->roots.roots)
		if (object_set_has(e->snapshot->objects, root->target))
			vec_push(&roots, *root);
	vec_sort(&roots, by_thread);
	vec_for_each(root, &roots) {
		/* A frame needs its thread, and a thread has one object. */
		if ((root->kind == ROOT_FRAME && root->thread != thread) ||
		    (root->kind == ROOT_THREAD && root->thread == thread) ||
		    (root > roots.items && !by_thread(root, root - 1)))
			continue;
		thread = root->thread;
		put_root(e, tags[root->kind], root->target, thread);
	}
	end_heap_record(e, body);
	put_head(e, DUMP_END, 0);
}

void hprof_breakage(struct encoder *e)
{
	put_head(e, HEAP_DUMP_SEGMENT, UINT32_MAX);
}
