#include "model/focus_owners.h"

#include "base/text_map.h"
#include "model/names.h"

/* A new owner has at least this part of the bytes in focus. */
#define LEAST_PARTS 100

static char *name_of(const text_list *fields)
{
	autotexts text_list names = { 0 };
	autofree char *last = frame_short_name(*vec_last(fields)), *others = NULL;

	if (frame_is_shared(last))
		return xasprintf("%s (many holders)", last + strlen(FRAME_SHARED));
	for (size_t i = 0; i + 1 < fields->len; i++)
		vec_push(&names, frame_short_name(fields->items[i]));
	others = text_list_join(&names, ", ");
	return xasprintf("%s%s%s", others, names.len ? " and " : "", last);
}

static enum owner_kind kind_of(const char *frame)
{
	if (frame_is_shared(frame))
		return OWNER_SHARED;
	if (frame_is_thread(frame))
		return OWNER_THREAD;
	return strchr(frame, '.') ? OWNER_FIELD : OWNER_ROOT;
}

/* Borrowed. */
static text_list fields_of(struct capture_path *node)
{
	return node->holders.len ? node->holders : (text_list){ &node->frame, 1 };
}

/* It has no path: the frames above it are dominators, which are no chain of references. */
static struct capture_owner owner_at(struct capture_path *node)
{
	text_list fields = fields_of(node);
	struct capture_owner owner = { kind_of(node->frame), name_of(&fields), .is_partial = true };

	vec_for_each(field, &fields)
		vec_push(&owner.fields, xstrdup(*field));
	owner.shared_bytes = owner.kind == OWNER_SHARED ? UNKNOWN : 0;
	return owner;
}

static char *key_of(const text_list *fields)
{
	return text_list_join(fields, "\n");
}

static void add_stand_ins(struct capture *capture, const uint32_t *stand_ins)
{
	path_tree *tree = &capture->retained;
	autofree uint32_t *owner_of = path_tree_owners(tree);
	autofree uint64_t *bytes = xcalloc(tree->len, sizeof(*bytes));
	autotextmap struct text_map sizes = { 0 }, numbers = { 0 };
	autofree char **keys = xcalloc(tree->len, sizeof(*keys));
	uint64_t least = capture_total(capture).bytes / LEAST_PARTS;

	for (size_t i = 0; i < tree->len; i++)
		if (owner_of[i] == NO_INDEX && stand_ins[i] != NO_INDEX)
			bytes[stand_ins[i]] += tree->items[i].bytes;
	for (size_t i = 0; i < tree->len; i++) {
		text_list fields = fields_of(&tree->items[i]);

		keys[i] = bytes[i] ? key_of(&fields) : NULL;
		if (keys[i])
			*text_map_at(&sizes, keys[i]) += bytes[i];
	}
	for (size_t i = 0; i < capture->owners.len; i++) {
		autofree char *key = key_of(&capture->owners.items[i].fields);

		*text_map_at(&numbers, key) = i + 1;
	}
	for (size_t i = 0; i < tree->len; i++) {
		autofree char *key = keys[i];
		uint64_t *number;

		if (!key || *text_map_at(&sizes, key) < least)
			continue;
		number = text_map_at(&numbers, key);
		if (!*number) {
			vec_push(&capture->owners, owner_at(&tree->items[i]));
			*number = capture->owners.len;
		}
		tree->items[i].owner = *number;
	}
}

struct measure {
	uint64_t bytes, native_bytes, shared_bytes, soft_bytes;
};

/* By owner, for the caller to free. */
static struct measure *measure_owners(const struct capture *capture)
{
	const path_tree *tree = &capture->retained;
	struct measure *measures = xcalloc(capture->owners.len, sizeof(*measures));
	autofree uint32_t *owner_of = path_tree_owners(tree);
	autofree struct {
		bool is_shared, is_soft;
	} *states = xcalloc(tree->len, sizeof(*states));

	for (size_t i = 0; i < tree->len; i++) {
		const struct capture_path *node = &tree->items[i];
		struct measure *measure;

		if (node->parent != NO_INDEX)
			states[i] = states[node->parent];
		if (node->owner)
			states[i].is_shared = frame_is_shared(node->frame);
		states[i].is_soft |= !strcmp(node->frame, FRAME_SOFT);
		if (owner_of[i] == NO_INDEX)
			continue;
		measure = &measures[owner_of[i]];
		measure->bytes += node->bytes;
		measure->native_bytes += node->buffer_bytes[BUFFER_DIRECT];
		measure->shared_bytes += states[i].is_shared ? node->bytes : 0;
		measure->soft_bytes += states[i].is_soft ? node->bytes : 0;
	}
	return measures;
}

static void resize(struct capture_owner *owner, const struct measure *measure)
{
	if (!owner->is_partial && measure->bytes == owner->retained_bytes)
		return;
	owner_free_details(owner);
	*owner = (struct capture_owner){ owner->kind,
					 owner->name,
					 owner->fields,
					 .retained_bytes = measure->bytes,
					 .shared_bytes =
						 MIN(owner->shared_bytes, measure->shared_bytes),
					 .soft_bytes = measure->soft_bytes,
					 .native_bytes = measure->native_bytes,
					 .path = owner->path,
					 .is_partial = true,
					 .origins = owner->origins };
}

struct ranked {
	uint64_t bytes;
	uint32_t index;
};

static int largest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: COMPARE(a->index, b->index);
}

void focus_narrow_owners(struct capture *capture, const uint32_t *stand_ins)
{
	autofree struct measure *measures = NULL;
	autofree uint32_t *new_mark = NULL;
	autovec VEC(struct ranked) order = { 0 };
	owner_list kept = { 0 }, dropped = { 0 };

	add_stand_ins(capture, stand_ins);
	measures = measure_owners(capture);
	new_mark = xcalloc(capture->owners.len + 1, sizeof(*new_mark));
	for (uint32_t i = 0; i < capture->owners.len; i++) {
		resize(&capture->owners.items[i], &measures[i]);
		vec_push(&order,
			 (struct ranked){ measures[i].bytes + measures[i].native_bytes, i });
	}
	vec_sort(&order, largest_first);
	vec_for_each(ranked, &order) {
		owner_list *list = ranked->bytes ? &kept : &dropped;

		vec_push(list, capture->owners.items[ranked->index]);
		new_mark[ranked->index + 1] = ranked->bytes ? kept.len : 0;
	}
	vec_for_each(node, &capture->retained)
		node->owner = new_mark[node->owner];
	owner_list_free(&dropped);
	vec_free(&capture->owners);
	capture->owners = kept;
}

void focus_keep_stacks(struct capture *capture, const bool *is_kept)
{
	__auto_type stacks = &capture->allocations.stacks;
	autofree uint32_t *new_index = xcalloc(stacks->len, sizeof(*new_index));
	size_t kept = 0;

	for (size_t i = 0; i < stacks->len; i++) {
		new_index[i] = kept;
		if (is_kept[i])
			stacks->items[kept++] = stacks->items[i];
		else
			allocation_stack_free(&stacks->items[i]);
	}
	stacks->len = kept;
	vec_for_each(owner, &capture->owners) {
		kept = 0;
		vec_for_each(origin, &owner->origins)
			if (is_kept[origin->stack])
				owner->origins.items[kept++] =
					(struct owner_origin){ new_index[origin->stack],
							       origin->made };
		owner->origins.len = kept;
	}
}
