#include "owners/locals.h"

#include "graph/search.h"
#include "model/names.h"

#define MAX_THREADS 100
#define MAX_VALUED_THREADS 10
#define OWNERS_VALUES 3
/* A frame's objects are looked for this far below those of the frames further out. */
#define MAX_SEARCHED_OBJECTS 2000
#define LEAST_SEARCHED_BYTES (256 * KIB)

struct sharer {
	const struct nodes *nodes;
	const struct threads *threads;
	struct map frame_of; /* a node right below a stack -> a frame + 1 */
	struct map met; /* nodes that a search has entered */
	uint32_t stack, frame; /* of the search in hand */
};

static uint32_t dominator_of(const struct sharer *s, uint32_t node)
{
	return s->nodes->dominators.of[node].dominator;
}

/* The node right below a stack that dominates this one, or ROOT_NODE. */
static uint32_t local_above(const struct sharer *s, uint32_t node)
{
	for (; node != ROOT_NODE; node = dominator_of(s, node)) {
		const uint64_t *thread = dominator_of(s, node) ? map_find(&s->threads->by_node,
									  dominator_of(s, node)) :
								 NULL;

		if (thread)
			return s->threads->all[*thread].stack == dominator_of(s, node) ? node :
											 ROOT_NODE;
	}
	return ROOT_NODE;
}

static enum search_verdict claim(object_ref object, bool is_node, void *context)
{
	struct sharer *s = context;
	uint32_t node = is_node ? nodes_of_object(s->nodes, object) : NO_NODE;

	if (!is_node)
		return SEARCH_ENTER;
	if (node == NO_NODE || s->nodes->all.items[node].tier != TIER_STACK ||
	    (*map_at(&s->met, node))++)
		return SEARCH_PASS;
	if (dominator_of(s, node) == s->stack && !map_find(&s->frame_of, node))
		*map_at(&s->frame_of, node) = s->frame + 1ULL;
	return SEARCH_ENTER;
}

static int outermost_first(const void *left, const void *right)
{
	const struct graph_local *a = left, *b = right;

	return COMPARE(b->frame, a->frame)	     ?:
		       COMPARE(a->thread, b->thread) ?:
						       COMPARE(a->object, b->object);
}

static void claim_all(struct sharer *s)
{
	struct graph *graph = s->nodes->graph;
	autovec search_steps steps = { 0 };

	vec_sort(&graph->locals, outermost_first);
	vec_for_each(local, &graph->locals) {
		uint32_t node = nodes_of_object(s->nodes, local->object);

		s->stack = s->threads->all[local->thread].stack;
		s->frame = local->frame;
		if (node != NO_NODE && dominator_of(s, node) == s->stack &&
		    claim(local->object, true, s) == SEARCH_ENTER &&
		    s->nodes->all.items[s->stack].bytes >= LEAST_SEARCHED_BYTES)
			graph_search(graph, local->object, MAX_SEARCHED_OBJECTS, claim, s, &steps);
	}
}

/* What several locals share goes by the one on its cheapest path. NO_INDEX if it has no frame. */
static uint32_t frame_of(const struct sharer *s, uint32_t local)
{
	for (uint32_t at = local; at != ROOT_NODE && at != dominator_of(s, local);
	     at = s->nodes->dominators.of[at].previous) {
		const uint64_t *after = map_find(&s->frame_of, at);

		if (after)
			return *after - 1;
	}
	return NO_INDEX;
}

static void share_out(const struct sharer *s, thread_list *threads)
{
	const struct node *all = s->nodes->all.items;

	for (uint32_t node = 1; node < s->nodes->all.len; node++) {
		uint32_t above = dominator_of(s, node), frame;
		const uint64_t *index;
		struct java_thread *thread;

		if (above && s->nodes->graph->classes.items[all[above].class].kind != CLASS_ROOT)
			continue;
		index = map_find(&s->threads->by_node, above ?: node);
		if (!index)
			continue;
		thread = &threads->items[*index];
		frame = above ? frame_of(s, node) : NO_INDEX;
		thread->retained_bytes += above ? 0 : all[node].bytes;
		thread->local_bytes += above ? all[node].bytes : 0;
		if (frame < thread->frames.len)
			thread->frames.items[frame].local_bytes += all[node].bytes;
	}
}

/* A pool's own frames hold the task, but the task's code is where to look. */
static uint32_t telling_frame(const struct java_thread *thread, uint32_t holder)
{
	for (uint32_t frame = holder; frame != NO_INDEX; frame--)
		if (thread_frame_is_applications(&thread->frames.items[frame]))
			return frame;
	return holder;
}

static void set_stack(struct capture_owner *owner, enum owner_stack_role role,
		      const struct java_thread *thread, uint32_t frame)
{
	owner->stack = (struct owner_stack){ role, xstrdup(thread->name), thread->status,
					     thread_frame_copy(&thread->frames.items[frame]) };
	owner->stack.frame.local_bytes = 0;
	for (uint32_t rank = 0; role == STACK_HOLDS && rank < OWNERS_VALUES; rank++)
		vec_for_each(each, &thread->frames)
			vec_for_each(value, &each->values)
				if (value->rank == rank)
					vec_push(&owner->stack.frame.values,
						 heap_value_copy(value));
}

static uint32_t heaviest_frame(const struct java_thread *thread)
{
	uint32_t best = NO_INDEX;

	for (uint32_t i = 0; i < thread->frames.len; i++)
		if (2 * thread->frames.items[i].local_bytes > thread->retained_bytes)
			best = i;
	return best;
}

static void name_frame(const struct sharer *s, const struct sites *sites, uint32_t site,
		       const thread_list *threads, struct capture_owner *owner)
{
	uint32_t node = sites->all[site].openings.largest_node, local = local_above(s, node), frame;
	uint32_t index = threads_dominating(s->threads, node);

	if (index == NO_INDEX)
		return;
	if (local) {
		frame = frame_of(s, local);
	} else if (owner->kind == OWNER_THREAD || node == s->threads->all[index].stack) {
		struct thread_part part = sites_largest_thread(sites, site);

		/* Its heaviest frame may be that of another owner. */
		if (part.thread == NO_INDEX || !part.is_most_of_thread)
			return;
		index = part.thread;
		frame = heaviest_frame(&threads->items[index]);
	} else {
		return;
	}
	if (frame < threads->items[index].frames.len)
		set_stack(owner, STACK_HOLDS, &threads->items[index],
			  telling_frame(&threads->items[index], frame));
}

/* The outermost finalize() that the Finalizer thread is in, or NO_INDEX. */
static uint32_t finalizing_frame(const struct java_thread *thread)
{
	for (uint32_t i = thread->frames.len; !strcmp(thread->name, "Finalizer") && i--;)
		if (!strcmp(strrchr(thread->frames.items[i].method, '.') ?: "", ".finalize"))
			return i;
	return NO_INDEX;
}

static bool awaits_finalizer(const struct sites *sites, uint32_t site)
{
	while (site_parent(sites, site))
		site = site_parent(sites, site);
	return sites->tree->branches.items[site].step == sites->walk->places->final;
}

static void name_frames(const struct sharer *s, const struct sites *sites, struct capture *capture)
{
	autofree uint32_t *largest = xcalloc(capture->owners.len + 1, sizeof(*largest));
	const struct java_thread *finalizer = NULL;

	vec_for_each(thread, &capture->threads)
		finalizer = finalizing_frame(thread) == NO_INDEX ? finalizer : thread;
	for (uint32_t i = 1; i < sites->count; i++) {
		uint32_t *best = &largest[sites->all[i].owner];

		if (!*best || sites->all[i].weight > sites->all[*best].weight)
			*best = i;
	}
	for (size_t i = 0; i < capture->owners.len; i++) {
		if (finalizer && awaits_finalizer(sites, largest[i + 1]))
			set_stack(&capture->owners.items[i], STACK_FINALIZES, finalizer,
				  finalizing_frame(finalizer));
		else
			name_frame(s, sites, largest[i + 1], &capture->threads,
				   &capture->owners.items[i]);
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct java_thread *a = left, *b = right;

	return COMPARE(b->threw_out_of_memory, a->threw_out_of_memory)				 ?:
		       COMPARE(finalizing_frame(b) != NO_INDEX, finalizing_frame(a) != NO_INDEX) ?:
		       COMPARE(b->retained_bytes, a->retained_bytes)				 ?:
		       strcmp(a->name, b->name);
}

void locals_write(const struct sites *sites, struct capture *capture)
{
	struct sharer s = { sites->walk->places->nodes, &sites->walk->places->threads };
	thread_list *threads = &capture->threads;

	if (!threads->len)
		return;
	claim_all(&s);
	share_out(&s, threads);
	name_frames(&s, sites, capture);
	map_free(&s.frame_of);
	map_free(&s.met);
	vec_sort(threads, largest_first);
	while (threads->len > MAX_THREADS)
		java_thread_free(&threads->items[--threads->len]);
	for (size_t i = MAX_VALUED_THREADS; i < threads->len; i++)
		vec_for_each(frame, &threads->items[i].frames)
			value_list_free(&frame->values);
}
