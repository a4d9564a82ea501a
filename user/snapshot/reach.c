#include "snapshot/reach.h"

#include "heap/references.h"
#include "model/library.h"
#include "model/names.h"
#include "snapshot/finish.h"
#include "snapshot/segments.h"

/* A list that hops from chunk to chunk needs only this much of each. */
#define PIECE_BYTES (4 * KIB)
/* After so many pieces, one read of the whole chunk is quicker. */
#define MAX_PIECES 4

struct reach {
	struct snapshot *snapshot;
	const volatile sig_atomic_t *interrupted;
	enum strength weakest;
	uint64_t reached_objects, reached_bytes, newer_bytes;
	address_list *found; /* NULL unless it is going through new objects */
	bool *is_silent; /* NULL; or by class, whether its objects' references are ignored */
	struct object_set pending; /* reached, and yet to be followed */
	size_t *queue, head, queued; /* a ring of the chunks that have such objects */
	bool *is_queued;
	struct {
		uint64_t key;
		const struct class_layout *class;
	} classes[1 << 12];

	/* The chunk in hand. */
	const struct chunk *chunk;
	uint64_t has_piece; /* a bit for each */
	address_list stack; /* its own objects that are yet to be followed */
	bool only_notes; /* a reference sets its target's bit in `pending`, and leads no further */
	uint8_t bytes[CHUNK_BYTES + OBJECT_HEAD_BYTES];
};

struct reach *reach_begin(struct snapshot *snapshot, enum strength weakest,
			  const volatile sig_atomic_t *interrupted)
{
	struct object_set pending = object_set_new(snapshot->objects.start, snapshot->objects.span);
	struct reach *reach = pending.bits ? xcalloc(1, sizeof(*reach)) : NULL;

	if (!reach)
		return NULL;
	reach->snapshot = snapshot;
	reach->interrupted = interrupted;
	reach->weakest = weakest;
	reach->pending = pending;
	reach->queue = xcalloc(snapshot->chunks.len, sizeof(*reach->queue));
	reach->is_queued = xcalloc(snapshot->chunks.len, sizeof(*reach->is_queued));
	return reach;
}

void reach_end(struct reach **reach)
{
	struct reach *r = *reach;

	if (!r)
		return;
	snapshot_fill_objects(r->snapshot);
	object_set_free(&r->pending);
	vec_free(&r->stack);
	free(r->queue);
	free(r->is_queued);
	free(r);
}

static void enqueue(struct reach *r, size_t chunk)
{
	if (r->is_queued[chunk])
		return;
	r->is_queued[chunk] = true;
	r->queue[(r->head + r->queued++) % r->snapshot->chunks.len] = chunk;
}

void reach_add(struct reach *r, vaddr_t object)
{
	if (!object_set_has(r->snapshot->objects, object))
		return;
	object_set_remove(r->snapshot->objects, object);
	object_set_add(r->pending, object);
	enqueue(r, snapshot_chunk_of(r->snapshot, object));
}

hot void meet(struct reach *r, vaddr_t target)
{
	if (!object_set_has(r->snapshot->objects, target))
		return;
	if (r->only_notes) {
		object_set_add(r->pending, target);
	} else if (r->found && writes_existed_at_cut(&r->snapshot->writes, target)) {
		vec_push(r->found, target);
	} else if (chunk_has_start(r->chunk, target) && !r->chunk->array.class) {
		object_set_remove(r->snapshot->objects, target);
		vec_push(&r->stack, target);
	} else {
		reach_add(r, target);
	}
}

static int take_in_hand(struct reach *r, const struct chunk *chunk)
{
	r->has_piece = chunk == r->chunk ? r->has_piece : 0;
	r->chunk = chunk;
	return r->interrupted && *r->interrupted ? -EINTR : 0;
}

/* Makes sure of the bytes between two offsets of the chunk in hand. */
hot int need(struct reach *r, uint64_t from, uint64_t to)
{
	size_t len = chunk_spooled_bytes(r->chunk);

	for (size_t piece = from / PIECE_BYTES;
	     unlikely(r->has_piece != UINT64_MAX) && piece * PIECE_BYTES < MIN(to, len); piece++) {
		bool takes_all = count_bits(r->has_piece) == MAX_PIECES;
		size_t start = takes_all ? 0 : piece * PIECE_BYTES;

		if (r->has_piece >> piece & 1)
			continue;
		TRY(snapshot_read_part(r->snapshot, r->chunk, start,
				       takes_all ? len : MIN(start + PIECE_BYTES, len), r->bytes));
		r->has_piece |= takes_all ? UINT64_MAX : 1ULL << piece;
	}
	return 0;
}

hot void meet_references(struct reach *r, const uint8_t *object, struct reference_iter iter)
{
	const struct object_layout *layout = &r->snapshot->heap.layouts.objects;

	for (struct reference reference; references_next(&iter, &reference);)
		if (reference.strength <= r->weakest)
			meet(r, snapshot_target(layout->oops, object + reference.offset,
						layout->compressed_oops));
}

hot const struct class_layout *class_of(struct reach *r, const uint8_t *object)
{
	const struct class_layouts *layouts = &r->snapshot->heap.layouts;
	uint64_t key = object_key(&layouts->objects, object);
	__auto_type cached = &r->classes[(hash_word(key) >> 40) % ARRAY_SIZE(r->classes)];

	if (unlikely(cached->key != key)) {
		cached->key = key;
		cached->class = layouts_known(layouts, object_key_klass(&layouts->objects, key));
	}
	return cached->class;
}

static void meet_constants(struct reach *r, const uint8_t *mirror)
{
	const struct class_layouts *layouts = &r->snapshot->heap.layouts;
	const struct class_layout *class =
		layouts_known(layouts, load_u64(mirror, layouts->roots.mirror_klass));

	vec_for_each(fixup, &r->chunk->fixups)
		if (class && fixup->role == FIXUP_CONSTANTS && !fixup->stale &&
		    fixup->slot == class->constants_slot)
			meet(r, fixup->target);
}

hot void count_bytes(struct reach *r, const struct chunk *chunk, uint64_t bytes)
{
	r->reached_bytes += bytes;
	if (!r->found && snapshot_is_newer_than_cut(r->snapshot, chunk))
		r->newer_bytes += bytes;
}

hot int follow_object(struct reach *r, vaddr_t address)
{
	uint64_t at = address - r->chunk->from.at, room = chunk_spooled_bytes(r->chunk) - at, bytes;
	const struct class_layout *class;
	struct reference_iter iter;

	TRY(need(r, at, at + OBJECT_HEAD_BYTES));
	class = class_of(r, r->bytes + at);
	if (!class || class->klass.base_bytes > room ||
	    unlikely(r->is_silent && r->is_silent[class->index]))
		return 0;
	iter = references_of(&r->snapshot->heap.layouts, class, r->bytes + at, room);
	TRY(need(r, at, at + iter.end));
	r->reached_objects += !r->found;
	bytes = class->klass.base_bytes;
	if (klass_is_array(&class->klass))
		bytes += (uint64_t)load_u32(r->bytes,
					    at + r->snapshot->heap.layouts.objects.length_offset)
			 << class->klass.element_shift;
	count_bytes(r, r->chunk, bytes);
	meet(r, r->snapshot->classes.items[class->index].mirror);
	meet_references(r, r->bytes + at, iter);
	if (unlikely(class->klass.shape == KLASS_MIRROR))
		meet_constants(r, r->bytes + at);
	return 0;
}

/* `first` is the chunk with its first slice. */
static int follow_large_array(struct reach *r, size_t first)
{
	const struct chunk *const *chunks = r->snapshot->chunks.items;
	const struct large_array *array = &chunks[first]->array;
	uint32_t width = object_reference_bytes(&r->snapshot->heap.layouts.objects);

	count_bytes(r, chunks[first], array->end - array->address);
	meet(r, r->snapshot->classes.items[array->class->index].mirror);
	for (size_t i = first; array->class->element == T_OBJECT && i < r->snapshot->chunks.len &&
			       chunks[i]->array.address == array->address;
	     i++) {
		struct address_range elements = chunk_elements(chunks[i]);
		vaddr_t start = chunks[i]->from.at;

		TRY(take_in_hand(r, chunks[i]) ?: need(r, 0, CHUNK_BYTES));
		meet_references(
			r, r->bytes,
			references_between(elements.start - start, elements.end - start, width));
	}
	return 0;
}

/* Puts the objects of the chunk in hand that are in the set on the stack. */
static void stack_members(struct reach *r, struct object_set set)
{
	const struct chunk *chunk = r->chunk;
	const uint64_t *words = object_set_word(set, chunk->from.at);

	if (chunk->array.address == chunk->from.at && object_set_has(set, chunk->from.at))
		vec_push(&r->stack, chunk->from.at);
	for (size_t i = 0; !chunk->array.class && i < chunk_start_words(chunk); i++)
		for (uint64_t word = chunk->starts[i] & words[i]; word; word &= word - 1)
			vec_push(&r->stack, chunk->from.at + chunk_offset_of_start(chunk, i, word));
}

static int follow_stack(struct reach *r, size_t index)
{
	if (r->chunk->array.class && r->stack.len) {
		r->stack.len = 0;
		return follow_large_array(r, index);
	}
	while (r->stack.len)
		TRY(follow_object(r, r->stack.items[--r->stack.len]));
	return 0;
}

int reach_follow(struct reach *r)
{
	while (r->queued) {
		size_t index = r->queue[r->head];

		r->head = (r->head + 1) % r->snapshot->chunks.len;
		r->queued--;
		r->is_queued[index] = false;
		TRY(take_in_hand(r, r->snapshot->chunks.items[index]));
		stack_members(r, r->pending);
		vec_for_each(object, &r->stack)
			object_set_remove(r->pending, *object);
		TRY(follow_stack(r, index));
	}
	return 0;
}

int reach_through_new(struct reach *r, vaddr_t object, address_list *found)
{
	uint64_t reached_bytes = r->reached_bytes;
	int ret;

	if (!object_set_has(r->snapshot->objects, object))
		return 0;
	if (writes_existed_at_cut(&r->snapshot->writes, object)) {
		vec_push(found, object);
		return 0;
	}
	r->found = found;
	reach_add(r, object);
	ret = reach_follow(r);
	r->found = NULL;
	r->reached_bytes = reached_bytes;
	return ret;
}

uint64_t reach_objects(const struct reach *r)
{
	return r->reached_objects;
}

uint64_t reach_newer_bytes(const struct reach *r)
{
	return r->newer_bytes;
}

uint64_t reach_bytes(const struct reach *r)
{
	return r->reached_bytes;
}

/* Lists a chunk's objects that are not reached, by address. The caller frees the list. */
static address_list list_unreached(struct reach *r, size_t index)
{
	address_list objects;

	r->has_piece = 0;
	r->chunk = r->snapshot->chunks.items[index];
	stack_members(r, r->snapshot->objects);
	objects = r->stack;
	r->stack = (address_list){ 0 };
	return objects;
}

/* Sets the bits in `pending` of the unreached objects to which an unreached one refers. */
static int note_referred(struct reach *r)
{
	TRY(reach_follow(r));
	r->only_notes = true;
	for (size_t i = 0; i < r->snapshot->chunks.len; i++) {
		TRY(take_in_hand(r, r->snapshot->chunks.items[i]));
		stack_members(r, r->snapshot->objects);
		TRY(follow_stack(r, i));
	}
	r->only_notes = false;
	return 0;
}

static bool is_node_of_collection(const struct class_layout *class)
{
	autofree char *name = class_display_name(class->klass.name);

	return !klass_is_array(&class->klass) && library_class_role(name) == ROLE_PART;
}

int reach_structures(struct reach *r, bool only_movable, uint64_t *bytes)
{
	const struct class_layouts *layouts = &r->snapshot->heap.layouts;
	autofree bool *is_silent = xcalloc(layouts->all.len, sizeof(*is_silent));
	uint64_t before;
	int ret;

	/* What is pending must be followed while no class is silent. */
	TRY(reach_follow(r));
	for (size_t i = 0; only_movable && i < layouts->all.len; i++)
		is_silent[i] = is_node_of_collection(layouts->all.items[i]);
	r->is_silent = is_silent;
	ret = note_referred(r);
	r->is_silent = NULL;
	TRY(ret);
	before = r->reached_bytes;
	for (size_t i = 0; i < r->snapshot->chunks.len; i++) {
		autovec address_list objects = list_unreached(r, i);

		vec_for_each(object, &objects)
			if (object_set_has(r->pending, *object))
				reach_add(r, *object);
	}
	TRY(reach_follow(r));
	*bytes = r->reached_bytes - before;
	return 0;
}

/* Those to which nothing refers come first. What is left then hangs on cycles. */
int reach_the_rest(struct reach *r, root_visitor *visit, void *context)
{
	size_t count = r->snapshot->chunks.len;

	TRY(note_referred(r));
	for (size_t i = 0; i < count; i++) {
		autovec address_list objects = list_unreached(r, i);

		vec_for_each(object, &objects) {
			if (object_set_has(r->pending, *object)) {
				object_set_remove(r->pending, *object);
				continue;
			}
			TRY(visit(*object, context));
			reach_add(r, *object);
		}
	}
	TRY(reach_follow(r));
	for (size_t i = 0; i < count; i++) {
		autovec address_list objects = list_unreached(r, i);

		vec_for_each(object, &objects) {
			if (!object_set_has(r->snapshot->objects, *object))
				continue;
			TRY(visit(*object, context));
			reach_add(r, *object);
			TRY(reach_follow(r));
		}
	}
	return 0;
}
