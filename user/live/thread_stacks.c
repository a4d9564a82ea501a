#include "live/thread_stacks.h"

#include "base/text_map.h"
#include "base/time.h"
#include "hotspot/areas.h"
#include "model/names.h"
#include "target/resident.h"

/* Any JVM has about so much in stacks. */
#define LEAST_BYTES (4 * MIB)
#define TIMEOUT_NS NS_PER_S

static int add_thread(int pagemap, uint64_t deadline_ns, const struct area *stack,
		      struct unowned_native *group)
{
	struct resident_bytes bytes = { 0 };

	TRY(resident_count(pagemap, &(struct mapping){ 0 }, stack->start, stack->end, NULL,
			   deadline_ns, &bytes));
	group->count++;
	group->bytes += bytes.anonymous;
	return 0;
}

static int add_groups(int pagemap, const struct vm *vm, const struct root_list *roots,
		      const thread_list *threads, unowned_list *groups)
{
	uint64_t deadline_ns = time_now_ns() + TIMEOUT_NS;
	autotextmap struct text_map by_key = { 0 };
	automap struct map by_thread = { 0 };
	autovec area_list stacks = { 0 };

	TRY(areas_of_stacks(vm, &stacks));
	vec_for_each(stack, &stacks)
		*map_at(&by_thread, stack->thread | 1) = stack - stacks.items;
	for (size_t i = 0; i < roots->threads.len; i++) {
		const uint64_t *stack = map_find(&by_thread, roots->threads.items[i].address | 1);
		const char *name = threads->items[i].name;
		autofree char *key = thread_group_key(name);
		uint64_t *after = text_map_at(&by_key, key);

		if (!*after || !groups->len) {
			vec_push(groups, (struct unowned_native){ NATIVE_STACKS, xstrdup(name) });
			*after = groups->len;
		}
		thread_group_widen(groups->items[*after - 1].threads, name);
		TRY(stack ? add_thread(pagemap, deadline_ns, &stacks.items[*stack],
				       &groups->items[*after - 1]) :
			    0);
	}
	return 0;
}

void thread_stacks_add(const struct process *process, const struct vm *vm,
		       const struct root_list *roots, struct capture *capture)
{
	autoclose int pagemap = resident_open(process);
	unowned_list groups = { 0 };

	if (pagemap >= 0 && add_groups(pagemap, vm, roots, &capture->threads, &groups) == 0) {
		vec_for_each(group, &groups) {
			if (group->bytes < LEAST_BYTES)
				continue;
			vec_push(&capture->unowned_native, *group);
			group->threads = NULL;
		}
	}
	unowned_list_free(&groups);
}
