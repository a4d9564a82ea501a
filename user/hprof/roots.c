/* The records of roots, and of the end of a dump. */
#include "hprof/records.h"
#include "snapshot/reach.h"

#define FLUSH_BYTES (64 * KIB)

struct root_writer {
	struct encoder *encoder;
	encoder_flusher *flush;
	size_t body; /* of the record in hand */
	address_list targets; /* of the JVM's roots */
};

/* `thread` is only for the two tags that have one, and `frame` for the first of those. */
static void put_root(struct encoder *e, enum root_tag tag, vaddr_t target, uint32_t thread,
		     uint32_t frame)
{
	put(e, tag, 1);
	put(e, target, 8);
	if (tag == JNI_GLOBAL)
		put(e, 0, 8);
	if (tag == JAVA_FRAME || tag == THREAD_OBJECT) {
		put(e, thread, 4);
		put(e, tag == THREAD_OBJECT ? NO_TRACE + thread : frame, 4);
	}
	e->totals.roots++;
}

static void add_root(struct root_writer *w, enum root_tag tag, vaddr_t target, uint32_t thread,
		     uint32_t frame)
{
	put_root(w->encoder, tag, target, thread, frame);
	vec_push(&w->targets, target);
}

static void add_listed_roots(struct root_writer *w)
{
	static const enum root_tag tags[] = { [ROOT_THREAD] = THREAD_OBJECT,
					      [ROOT_FRAME] = JAVA_FRAME,
					      [ROOT_JNI] = JNI_GLOBAL,
					      [ROOT_VM] = UNKNOWN_ROOT };
	const struct snapshot *snapshot = w->encoder->snapshot;
	uint32_t thread = 0;
	size_t frames = 0;

	vec_for_each(root, &snapshot->roots.roots) {
		/* A frame needs its thread, and a thread has one object. */
		if (!object_set_has(snapshot->objects, root->target) ||
		    (root->kind == ROOT_FRAME && root->thread != thread) ||
		    (root->kind == ROOT_THREAD && root->thread == thread))
			continue;
		thread = root->thread;
		if (root->kind == ROOT_THREAD)
			frames = hprof_frame_count(w->encoder,
						   &snapshot->roots.threads.items[thread - 1]);
		add_root(w, tags[root->kind], root->target, thread,
			 root->frame > frames ? NO_FRAME : root->frame - 1U);
	}
}

static void add_virtual_stacks(struct root_writer *w)
{
	const struct snapshot *snapshot = w->encoder->snapshot;

	vec_for_each(chunk, &snapshot->chunks)
		vec_for_each(fixup, &(*chunk)->fixups)
			if (fixup->role >= FIXUP_FRAME_WORD && !fixup->stale &&
			    object_set_has(snapshot->objects, fixup->target))
				add_root(w, UNKNOWN_ROOT, fixup->target, 0, 0);
}

static int put_unheld(vaddr_t object, void *context)
{
	struct root_writer *w = context;

	put_root(w->encoder, UNKNOWN_ROOT, object, 0, 0);
	if (w->encoder->out.len < FLUSH_BYTES)
		return 0;
	end_heap_record(w->encoder, w->body);
	TRY(w->flush(w->encoder));
	w->body = begin_heap_record(w->encoder);
	return 0;
}

/* Eclipse MAT drops what no root leads to, and the holders may be among what is missing. */
static int root_the_rest(struct root_writer *w, const struct hprof_options *options)
{
	autoreach struct reach *reach =
		reach_begin(w->encoder->snapshot, STRENGTH_STRONG, options->interrupted);

	if (!reach)
		return -ENOMEM;
	vec_for_each(target, &w->targets)
		reach_add(reach, *target);
	return reach_the_rest(reach, put_unheld, w);
}

int hprof_roots(struct encoder *e, const struct hprof_options *options, encoder_flusher *flush)
{
	struct root_writer w = { e, flush, begin_heap_record(e) };
	int ret;

	add_virtual_stacks(&w);
	vec_for_each(id, &e->boot_classes)
		add_root(&w, STICKY_CLASS, *id, 0, 0);
	add_listed_roots(&w);
	ret = e->snapshot->is_whole ? 0 : root_the_rest(&w, options);
	vec_free(&w.targets);
	TRY(ret);
	end_heap_record(e, w.body);
	return flush(e);
}

void hprof_ending(struct encoder *e)
{
	put_head(e, DUMP_END, 0);
}

void hprof_breakage(struct encoder *e)
{
	put_head(e, HEAP_DUMP_SEGMENT, UINT32_MAX);
}
