#include "owners/threads.h"

#include "base/text.h"
#include "model/names.h"

#define MAX_NAMED_MEMBERS 100
#define LARGE_MEMBER_SHARE 1000

static void weigh(struct threads *threads)
{
	const struct nodes *nodes = threads->nodes;

	vec_for_each(edge, &nodes->graph->extras) {
		const struct graph_field *field = &nodes->graph->fields.items[edge->field];
		uint32_t node;

		if (field->kind != FIELD_THREAD && field->kind != FIELD_LOCALS)
			continue;
		node = nodes_of_object(nodes, edge->to);
		*map_at(&threads->by_node, node) = field->class;
		if (field->kind == FIELD_LOCALS)
			threads->all[field->class].stack = node;
		threads->all[field->class].bytes += node_weight(&nodes->all.items[node]);
	}
}

void threads_init(struct threads *threads, const struct nodes *nodes)
{
	const text_list *names = &nodes->graph->thread_names;

	*threads = (struct threads){ nodes, xcalloc(names->len + 1, sizeof(*threads->all)) };
	weigh(threads);
	for (size_t i = 0; i < names->len; i++) {
		autofree char *key = thread_group_key(names->items[i]);
		uint64_t *after = text_map_at(&threads->by_key, key);
		struct thread_group *group;

		if (!*after) {
			vec_push(&threads->groups,
				 (struct thread_group){ xstrdup(names->items[i]), .largest = i });
			*after = threads->groups.len;
		}
		threads->all[i].group = *after - 1;
		group = &threads->groups.items[*after - 1];
		thread_group_widen(group->name, names->items[i]);
		group->count++;
		if (threads->all[i].bytes > group->largest_bytes) {
			group->largest_bytes = threads->all[i].bytes;
			group->largest = i;
		}
	}
}

void threads_free(struct threads *threads)
{
	vec_for_each(group, &threads->groups)
		free(group->name);
	vec_free(&threads->groups);
	free(threads->all);
	map_free(&threads->by_node);
	text_map_free(&threads->by_key);
}

uint32_t threads_dominating(const struct threads *threads, uint32_t node)
{
	for (; node != ROOT_NODE; node = threads->nodes->dominators.of[node].dominator) {
		const uint64_t *thread = map_find(&threads->by_node, node);

		if (thread)
			return *thread;
	}
	return NO_INDEX;
}

uint32_t threads_group_step(const struct threads *threads, struct steps *steps, uint32_t thread)
{
	return steps_add(steps, STEP_THREAD, NO_INDEX, FRAME_THREAD "%s",
			 threads_group_of(threads, thread)->name);
}

void threads_name_group(const struct threads *threads, text_list *path)
{
	autofree char *key = NULL;
	const uint64_t *after;

	if (!path->len || !text_starts_with(path->items[0], FRAME_THREAD))
		return;
	key = thread_group_key(path->items[0] + strlen(FRAME_THREAD));
	after = text_map_find(&threads->by_key, key);
	if (!after)
		return;
	free(path->items[0]);
	path->items[0] = xasprintf(FRAME_THREAD "%s", threads->groups.items[*after - 1].name);
}

uint32_t threads_own_step(const struct threads *threads, struct steps *steps, uint32_t thread)
{
	const struct nodes *nodes = threads->nodes;

	if (threads_group_of(threads, thread)->count > MAX_NAMED_MEMBERS &&
	    threads->all[thread].bytes < nodes_total_weight(nodes) / LARGE_MEMBER_SHARE)
		return threads_group_step(threads, steps, thread);
	return steps_add(steps, STEP_THREAD, NO_INDEX, FRAME_THREAD "%s",
			 nodes->graph->thread_names.items[thread]);
}
