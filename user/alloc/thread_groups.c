#include "alloc/thread_groups.h"

#include "base/time.h"
#include "heap/scan_listing.h"
#include "heap/thread_facts.h"
#include "model/names.h"

#define LISTING_PATIENCE_NS NS_PER_MS
#define LIST_EVERY_NS (20 * NS_PER_MS)
#define MAX_GROUPS 10000
#define MAX_KNOWN_THREADS (1 << 17)

int thread_groups_open(struct thread_groups *groups, struct gc *gc, struct error *err)
{
	*groups = (struct thread_groups){ 0 };
	return heap_open(&groups->heap, gc, err);
}

void thread_groups_close(struct thread_groups *groups)
{
	vec_for_each(group, &groups->all)
		free(group->name);
	vec_free(&groups->all);
	text_map_free(&groups->by_key);
	map_free(&groups->by_thread);
	heap_close(&groups->heap);
}

uint32_t thread_groups_of_name(struct thread_groups *groups, const char *name)
{
	autofree char *key = thread_group_key(name);
	uint64_t *after;

	if (groups->all.len >= MAX_GROUPS && !text_map_find(&groups->by_key, key))
		name = "(other threads)";
	free(key);
	key = thread_group_key(name);
	after = text_map_at(&groups->by_key, key);
	if (*after) {
		thread_group_widen(groups->all.items[*after - 1].name, name);
	} else {
		vec_push(&groups->all, (struct sampled_group){ xstrdup(name), NO_INDEX });
		*after = groups->all.len;
	}
	return *after - 1;
}

static bool list_heap(struct thread_groups *groups)
{
	const struct scan_limits limits = { .timeout_ns = LISTING_PATIENCE_NS,
					    .max_memory = UNKNOWN };
	struct scan_ctx scan = { groups->heap.gc, &limits, time_now_ns(),
				 .frozen_cpu_ns = UNKNOWN };
	struct error unused;

	if (scan.began_ns < groups->next_listing_ns)
		return false;
	groups->is_listed = scan_list_again(&scan, &groups->heap, &unused) == 0;
	groups->next_listing_ns = time_now_ns() + LIST_EVERY_NS;
	return groups->is_listed;
}

/* NULL if it cannot be read now. A new thread's object may be in a region that is newer still. */
static char *read_name(struct thread_groups *groups, vaddr_t address)
{
	struct heap *heap = &groups->heap;
	vaddr_t slot = roots_thread_slot(heap->gc->vm, &heap->layouts.roots, address);
	struct java_thread thread = { 0 };
	struct heap_object object;

	if (groups->is_listed && thread_facts_read(heap, slot, &thread, &object) > 0 && thread.name)
		return thread.name;
	return list_heap(groups) && thread_facts_read(heap, slot, &thread, &object) > 0 ?
		       thread.name :
		       NULL;
}

/* The kernel has the first 15 bytes of a name, from JDK 9 on. */
static uint32_t add_stand_in(struct thread_groups *groups, const struct lull_sample *sample)
{
	autofree char *name = xasprintf("%.*s", (int)sizeof(sample->comm), sample->comm);

	if (groups->all.len >= MAX_GROUPS / 2)
		return thread_groups_of_name(groups, name);
	vec_push(&groups->all, (struct sampled_group){ thread_group_key(name), NO_INDEX, true });
	return groups->all.len - 1;
}

uint32_t thread_groups_of_sample(struct thread_groups *groups, const struct lull_sample *sample)
{
	autofree char *name = NULL;
	uint64_t *after;
	uint32_t group;

	if (groups->by_thread.len == MAX_KNOWN_THREADS)
		map_free(&groups->by_thread);
	after = map_at(&groups->by_thread, hash_mix(hash_word(sample->thread), sample->tid) | 1);
	if (*after && !groups->all.items[*after - 1].is_stand_in)
		return *after - 1;
	name = read_name(groups, sample->thread);
	if (!name) {
		*after = *after ?: add_stand_in(groups, sample) + 1;
		return *after - 1;
	}
	group = thread_groups_of_name(groups, name);
	if (*after)
		groups->all.items[*after - 1].same_as = group;
	*after = group + 1;
	return group;
}

const char *thread_groups_name(const struct thread_groups *groups, uint32_t group)
{
	uint32_t real = groups->all.items[group].same_as;

	return groups->all.items[real == NO_INDEX ? group : real].name;
}
