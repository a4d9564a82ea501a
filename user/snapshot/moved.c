#include "snapshot/moved.h"

#include "heap/references.h"
#include "snapshot/doubts.h"
#include "snapshot/reach.h"

/* A holder may be reached only once another has got its object back. */
#define MAX_RESTORING_PASSES 4
/* Of a node of a queue. */
#define MAX_NODE_BYTES 64
/* So few changed references, for the objects that are reached, cannot have replaced much. */
#define FEW_CHANGES_SHARE 1000

struct mover {
	struct snapshot *snapshot;
	struct reach *reach;
	uint8_t bytes[CHUNK_BYTES];
};

static bool is_unreached(const struct mover *m, vaddr_t object)
{
	return object_set_has(m->snapshot->objects, object);
}

/* One that has been reached. Its chunk may be a later slice than that of its start. */
static struct chunk *chunk_with_slot(const struct snapshot *snapshot, vaddr_t holder, vaddr_t slot)
{
	const struct chunk *const *chunks = snapshot->chunks.items;
	size_t index = snapshot_chunk_of(snapshot, holder);

	if (!chunk_has_start(chunks[index], holder))
		return NULL;
	while (chunks[index]->array.class && slot >= chunks[index]->end &&
	       index + 1 < snapshot->chunks.len)
		index++;
	return slot - chunks[index]->from.at < chunk_spooled_bytes(chunks[index]) ?
		       (struct chunk *)chunks[index] :
		       NULL;
}

/* Returns 1 if there is no such object, or if it links to itself, as a node that was dequeued. */
static int is_dead_end(struct mover *m, vaddr_t object)
{
	const struct class_layouts *layouts = &m->snapshot->heap.layouts;
	const struct chunk *chunk = chunk_with_slot(m->snapshot, object, object);
	const struct class_layout *class;
	size_t at, end;

	if (!chunk || chunk->array.class)
		return !chunk;
	at = object - chunk->from.at;
	end = MIN(at + MAX_NODE_BYTES, chunk_spooled_bytes(chunk));
	TRY(snapshot_read_part(m->snapshot, chunk, at, end, m->bytes));
	class = layouts_known(
		layouts,
		object_key_klass(&layouts->objects, object_key(&layouts->objects, m->bytes + at)));
	if (!class || class->klass.base_bytes > end - at)
		return 0;
	vec_for_each(field, &class->references)
		if (snapshot_target(layouts->objects.oops, m->bytes + at + field->offset,
				    layouts->objects.compressed_oops) == object)
			return 1;
	return 0;
}

/* Returns 1 if the field has got that value. */
static int restore(struct mover *m, const struct later_write *write)
{
	const struct object_layout *layout = &m->snapshot->heap.layouts.objects;
	struct chunk *chunk = is_unreached(m, write->target) && !is_unreached(m, write->holder) ?
				      chunk_with_slot(m->snapshot, write->holder, write->slot) :
				      NULL;
	size_t at = chunk ? write->slot - chunk->from.at : 0;
	vaddr_t first;
	int is_free;

	if (!chunk)
		return 0;
	TRY(snapshot_read_part(m->snapshot, chunk, at / 8 * 8, at / 8 * 8 + 8, m->bytes));
	first = snapshot_target(layout->oops, m->bytes + at, layout->compressed_oops);
	is_free = first <= NOWHERE || first == write->holder ? 1 : is_dead_end(m, first);
	if (is_free <= 0)
		return is_free;
	vec_push(&chunk->fixups, (struct fixup){ write->slot, write->target, FIXUP_FIELD });
	reach_add(m->reach, write->target);
	return reach_follow(m->reach) ?: 1;
}

static int restore_all(struct mover *m, bool with_last_sweep)
{
	bool any = true;

	for (unsigned pass = 0; any && pass < MAX_RESTORING_PASSES; pass++) {
		any = false;
		vec_for_each(write, &m->snapshot->writes.latest) {
			int restored =
				with_last_sweep || !write->is_of_last_sweep ? restore(m, write) : 0;

			TRY(restored);
			any |= restored;
		}
	}
	return 0;
}

/* What was made after the cut gets no root, since it may have replaced what has one. */
static int root_the_alive(struct mover *m, const struct map *alive)
{
	address_list *moved = &m->snapshot->moved;
	autovec address_list found = { 0 };

	for (size_t i = 0; i < alive->cap; i++)
		for (uint64_t word = alive->entries[i].value; word; word &= word - 1)
			TRY(reach_through_new(m->reach,
					      512 * (alive->entries[i].key - 1) +
						      8ULL * __builtin_ctzll(word),
					      &found));
	vec_sort(&found, compare_u64);
	vec_for_each(object, &found) {
		if (!is_unreached(m, *object))
			continue;
		vec_push(moved, *object);
		reach_add(m->reach, *object);
		TRY(reach_follow(m->reach));
	}
	return 0;
}

static int reach_from_roots(struct mover *m)
{
	vec_for_each(root, &m->snapshot->roots.roots)
		reach_add(m->reach, root->target);
	vec_for_each(chunk, &m->snapshot->chunks) {
		vec_for_each(mirror, &(*chunk)->mirrors)
			reach_add(m->reach, mirror->address);
		vec_for_each(fixup, &(*chunk)->fixups)
			if (fixup->role >= FIXUP_FRAME_WORD && !fixup->stale)
				reach_add(m->reach, fixup->target);
	}
	return reach_follow(m->reach);
}

/* Whether a structure that no root leads to may be alive all the same. */
static bool may_have_missed(const struct snapshot *snapshot)
{
	return snapshot->is_mending_given_up || !snapshot->whole_sweeps ||
	       snapshot->roots.unseen_threads || snapshot->young_mode == YOUNG_LEFT_OUT;
}

int moved_find(struct snapshot *snapshot, const volatile sig_atomic_t *interrupted)
{
	const struct writes *writes = &snapshot->writes;
	autoreach struct reach *reach = NULL;
	autofree struct mover *m = NULL;
	uint64_t before;

	if (!writes->alive[0].len && !writes->alive[1].len && !may_have_missed(snapshot))
		return 0;
	reach = reach_begin(snapshot, STRENGTH_PHANTOM, interrupted);
	if (!reach)
		return -ENOMEM;
	m = xcalloc(1, sizeof(*m));
	m->snapshot = snapshot;
	m->reach = reach;
	TRY(reach_from_roots(m));
	/* A field that was written again in the last sweep is no news, so it is restored first. */
	TRY(restore_all(m, true));
	TRY(root_the_alive(m, &writes->alive[0]));
	before = reach_bytes(reach);
	TRY(root_the_alive(m, &writes->alive[1]));
	snapshot->reached_objects = reach_objects(reach);
	snapshot->reached_bytes = reach_bytes(reach);
	snapshot->has_replacements =
		snapshot->has_later_objects &&
		(snapshot_is_notable(reach_newer_bytes(reach), snapshot->reached_bytes) ||
		 snapshot->changed_references > snapshot->reached_objects / FEW_CHANGES_SHARE);
	snapshot->last_sweep_bytes = snapshot->reached_bytes - before;
	if (!may_have_missed(snapshot) &&
	    !snapshot_lacks_last_sweep(snapshot, snapshot->reached_objects))
		return 0;
	return reach_structures(reach, !snapshot->is_mending_given_up, &snapshot->unreached_bytes);
}
