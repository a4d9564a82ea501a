/* The steps that every kind of walk is made of. They are inline, since each object takes some. */
#pragma once

#include "census/walk.h"

/* What the steps below seldom need. */
void walk_close_run(const struct walker *walker, struct walk *walk);
int walk_copy_more(struct walker *walker, struct walk *walk) must_check;
struct sized walker_size_of_uncached(struct walker *walker, const uint8_t *head);
void walk_count_mark(struct walker *walker, struct walk *walk, struct sized object, uint64_t word);

/* No object that starts at `at` reaches past this. */
static inline vaddr_t walk_limit(const struct walk *walk)
{
	return walk->hole < walk->holes_end ? MIN(walk->hole->start, walk->top) : walk->top;
}

static inline void walk_jump(const struct walker *walker, struct walk *walk, vaddr_t to)
{
	if (walker->keeps_ranges && to != walk->at) {
		walk_close_run(walker, walk);
		walk->run_start = to;
	}
	walk->at = to;
}

/* Steps over the holes that `at` is in, and tells whether an object is left to count. */
static inline bool walk_pass_holes(const struct walker *walker, struct walk *walk)
{
	for (; walk->at < walk->to && walk->hole < walk->holes_end && walk->hole->start <= walk->at;
	     walk->hole++) {
		walk_jump(walker, walk, MAX(walk->at, MIN(walk->hole->end, walk->top)));
		walk->segment.this_round_only = true;
	}
	return walk->at < walk->to;
}

static inline int walk_head(struct walker *walker, struct walk *walk, const uint8_t **head)
{
	if (unlikely(walk->at >= walk->copy_end))
		TRY(walk_copy_more(walker, walk));
	*head = walk->copy + (walk->at - walk->copy_start);
	return 0;
}

/* `head` has OBJECT_HEAD_BYTES. */
static inline struct sized walker_size_of(struct walker *walker, const uint8_t *head)
{
	const struct cached_class *entry =
		class_cache_find(&walker->cache, object_key(&walker->layout, head));

	if (unlikely(!entry))
		return walker_size_of_uncached(walker, head);
	return (struct sized){ entry->id, cached_size(entry, &walker->layout, head) };
}

/* A count has the instances in its low bits and their words above, so one addition does both. */
#define INSTANCE_BITS 28

hot void walk_add_to_count(struct walk *walk, uint64_t *count, struct sized object)
{
	if (unlikely(!*count))
		walk->met[walk->met_count++] = object.id;
	*count += (object.bytes << (INSTANCE_BITS - 3)) + 1;
}

static inline void walker_count(const struct walker *walker, struct walk *walk, struct sized object)
{
	walk_add_to_count(walk, &walker->counts[object.id][walk->lane], object);
}

static inline int walk_take_object(struct walker *walker, struct walk *walk, vaddr_t limit)
{
	const uint8_t *head;
	struct sized object;

	TRY(walk_head(walker, walk, &head));
	object = walker_size_of(walker, head);
	if (unlikely(!object.bytes || object.bytes > limit - walk->at))
		return -EBADMSG;
	walker_count(walker, walk, object);
	if (unlikely(walker->marks))
		walk_count_mark(walker, walk, object, load_u64(head, 0));
	walk->at += object.bytes;
	return 0;
}
