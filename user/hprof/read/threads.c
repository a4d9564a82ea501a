#include "hprof/read/threads.h"

#include "heap/frame_values.h"
#include "heap/thread_facts.h"

/* Of all threads together. */
#define MAX_ALL_FRAMES 2000000
#define MAX_VALUED_THREADS 2000
/* With void. */
#define PRIMITIVE_TYPES 9
/* The JVM puts this on top of the thread that made it write the dump. */
#define OUT_OF_MEMORY_FRAME "java.lang.OutOfMemoryError.<init>"

struct thread_reader {
	struct dump *dump;
	struct graph *graph;
	thread_list *threads;
	struct map index_of, parked; /* a thread's serial number + 1 -> its index; its address */
	uint64_t frames;
};

static struct thread_frame read_frame(struct survey *survey, uint64_t id)
{
	const uint64_t *body = id ? map_find(&survey->frames, id) : NULL;
	struct cursor *c = &survey->cursor;
	autofree char *class = NULL, *method = NULL;
	uint64_t method_id = 0, file_id = 0, serial = 0;
	int32_t line = 0;

	if (body) {
		c->at = *body + c->id_bytes;
		method_id = cursor_take_id(c);
		c->at += c->id_bytes;
		file_id = cursor_take_id(c);
		serial = cursor_take(c, 4);
		line = (int32_t)cursor_take(c, 4);
	}
	class = survey_class_name(survey, map_find(&survey->loads_by_serial, serial + 1));
	method = survey_text(survey, method_id);
	return (struct thread_frame){ xasprintf("%s.%s", class, method ?: "(unnamed)"),
				      survey_text(survey, file_id), MAX(line, 0),
				      line == NATIVE_METHOD };
}

static void read_stack(struct thread_reader *r, uint32_t serial, struct java_thread *thread)
{
	struct survey *survey = &r->dump->survey;
	const uint64_t *body = map_find(&survey->traces, serial + 1ULL);
	struct cursor *c = &survey->cursor;
	uint64_t length, count;

	if (!body) {
		thread->end = FRAMES_UNREADABLE;
		return;
	}
	c->at = *body - 4;
	length = cursor_take(c, 4);
	count = (MAX(length, 12) - 12) / c->id_bytes;
	for (uint64_t i = 0; i < count && r->frames++ < MAX_ALL_FRAMES; i++) {
		c->at = *body + 12 + i * c->id_bytes;
		vec_push(&thread->frames, read_frame(survey, cursor_take_id(c)));
	}
	thread->end = thread->frames.len < count ? FRAMES_CUT : FRAMES_WHOLE;
	thread->threw_out_of_memory =
		thread->frames.len && !strcmp(thread->frames.items->method, OUT_OF_MEMORY_FRAME);
	if (!thread->threw_out_of_memory)
		return;
	thread_frame_free(thread->frames.items);
	memmove(thread->frames.items, thread->frames.items + 1,
		--thread->frames.len * sizeof(*thread->frames.items));
}

/* The index of a local's frame among those that were kept, or NO_INDEX. */
static uint32_t frame_of(const struct java_thread *thread, const struct dumped_root *root)
{
	uint32_t frame = root->frame - thread->threw_out_of_memory;

	return frame < thread->frames.len ? frame : NO_INDEX;
}

/* A JVM's own reading finds what such a thread holds in the heap, and so counts it as no thread. */
static bool is_parked_virtual(struct object_reader *reader, struct heap_object object)
{
	return heap_cast(&object, "java.lang.VirtualThread") == 0 &&
	       heap_follow_field(reader, object, "carrierThread", &object) == 0;
}

static bool has_stack_chunks(const struct dump *dump)
{
	vec_for_each(sample, &dump->survey.samples)
		if (dump_class_of(&dump->classes, sample)->layout->klass.shape == KLASS_STACK_CHUNK)
			return true;
	return false;
}

/* JDK 21 writes no virtual thread as a root. Only lull writes unknown roots, and it has them. */
bool dump_lacks_virtual_frames(struct dump *dump)
{
	if (!has_stack_chunks(dump))
		return false;
	vec_for_each(root, &dump->survey.roots) {
		struct heap_object object;

		if (root->tag == UNKNOWN_ROOT ||
		    (root->tag == THREAD_OBJECT &&
		     heap_object_at(&dump->reader, root->id, &object) == 0 &&
		     heap_cast(&object, "java.lang.VirtualThread") == 0))
			return false;
	}
	return true;
}

static int add_thread(struct thread_reader *r, const struct dumped_root *root)
{
	struct object_reader *reader = &r->dump->reader;
	vaddr_t address = dump_address_of(r->dump, root->id);
	struct java_thread *thread;
	struct heap_object object;
	int ret = heap_object_at(reader, root->id, &object);

	if (!ret && is_parked_virtual(reader, object)) {
		*map_at(&r->parked, root->thread + 1ULL) = address;
		return 0;
	}
	*map_at(&r->index_of, root->thread + 1ULL) = r->threads->len;
	vec_push(&r->graph->roots, (struct graph_root){ address, r->threads->len, GRAPH_THREAD });
	vec_push(r->threads, (struct java_thread){ 0 });
	thread = vec_last(r->threads);
	ret = ret ?: heap_cast(&object, "java.lang.Thread");
	if (!ret && !r->dump->is_redacted)
		ret = thread_facts_of_object(reader, object, thread);
	thread->name = thread->name ?: xstrdup("(unnamed)");
	vec_push(&r->graph->thread_names, xstrdup(thread->name));
	read_stack(r, root->frame, thread);
	return unless_missing(ret);
}

static bool is_local(const struct dumped_root *root)
{
	return root->tag == JNI_LOCAL || root->tag == JAVA_FRAME || root->tag == NATIVE_STACK ||
	       root->tag == THREAD_BLOCK;
}

static void add_root(struct thread_reader *r, const struct dumped_root *root, bool is_virtual)
{
	const uint64_t *index = is_local(root) ? map_find(&r->index_of, root->thread + 1ULL) : NULL;
	const uint64_t *parked = is_local(root) ? map_find(&r->parked, root->thread + 1ULL) : NULL;
	struct graph_root added = { dump_address_of(r->dump, root->id),
				    .kind = is_virtual		    ? GRAPH_VIRTUAL :
					    root->tag == JNI_GLOBAL ? GRAPH_JNI :
								      GRAPH_VM };

	if (index)
		added = (struct graph_root){ added.target, *index, GRAPH_LOCAL,
					     frame_of(&r->threads->items[*index], root) + 1 };
	if (parked)
		vec_push(&r->graph->extras,
			 (struct extra_edge){ *parked, added.target, VIRTUAL_STACK_FIELD });
	else
		vec_push(&r->graph->roots, added);
}

static int find_values(struct thread_reader *r, struct value_search *searches, size_t count)
{
	vec_for_each(root, &r->dump->survey.roots) {
		const uint64_t *index =
			is_local(root) ? map_find(&r->index_of, root->thread + 1ULL) : NULL;
		uint32_t frame = index && *index < count ?
					 frame_of(&r->threads->items[*index], root) :
					 NO_INDEX;

		if (frame != NO_INDEX && root->id)
			frame_values_start_at(&searches[*index], &r->threads->items[*index], frame,
					      root->id);
	}
	for (size_t i = 0; i < count; i++) {
		TRY(graph_should_stop(r->graph) ?:
			    values_find(&searches[i], FRAME_VALUES_MAX_OBJECTS));
		frame_values_keep(&searches[i], &r->threads->items[i]);
		value_search_free(&searches[i]);
	}
	return 0;
}

static int add_values(struct thread_reader *r, text_list *secrets)
{
	size_t count = MIN(r->threads->len, MAX_VALUED_THREADS);
	autofree struct value_search *searches = xcalloc(count + 1, sizeof(*searches));
	int ret;

	for (size_t i = 0; i < count; i++)
		searches[i] = (struct value_search){ &r->dump->reader, secrets };
	ret = find_values(r, searches, count);
	for (size_t i = 0; i < count; i++)
		value_search_free(&searches[i]);
	return ret;
}

static const struct class_layout *global_class(struct dump *dump, const struct dumped_root *root)
{
	struct heap_object object;

	return root->tag == JNI_GLOBAL && !dump_class_with_id(&dump->classes, root->id) &&
			       heap_object_at(&dump->reader, root->id, &object) == 0 ?
		       object.class :
		       NULL;
}

/*
 * The JVM writes its own handles as if they were JNI globals, after the real ones. They begin with
 * its arrays of archived objects, if it has any, and then the mirrors of the primitive types.
 */
static void retag_own_handles(struct dump *dump)
{
	struct dumped_root *roots = dump->survey.roots.items;
	size_t first = dump->survey.roots.len, mirrors = 0;

	for (; first; first--) {
		const struct class_layout *class = global_class(dump, &roots[first - 1]);

		if (class && class->index == dump->classes.mirror)
			mirrors++;
		else if (mirrors < PRIMITIVE_TYPES)
			mirrors = 0;
		else if (!class || class->index != dump->classes.object_array)
			break;
	}
	for (; mirrors >= PRIMITIVE_TYPES && first < dump->survey.roots.len; first++)
		roots[first].tag = roots[first].tag == JNI_GLOBAL ? UNKNOWN_ROOT : roots[first].tag;
}

static int add_all(struct thread_reader *r, text_list *secrets)
{
	bool is_virtual = true;

	retag_own_handles(r->dump);
	vec_for_each(root, &r->dump->survey.roots)
		if (root->tag == THREAD_OBJECT)
			TRY(add_thread(r, root));
	vec_for_each(root, &r->dump->survey.roots) {
		is_virtual &= root->tag == UNKNOWN_ROOT;
		if (root->tag != THREAD_OBJECT)
			add_root(r, root, is_virtual);
	}
	return secrets ? add_values(r, secrets) : 0;
}

int dump_threads_add(struct dump *dump, text_list *secrets, struct graph *graph,
		     thread_list *threads)
{
	struct thread_reader r = { dump, graph, threads };
	int ret = add_all(&r, secrets);

	map_free(&r.index_of);
	map_free(&r.parked);
	return ret;
}
