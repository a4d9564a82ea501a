/* The views of `lull alloc`. Each branch ends in the class that was allocated. */
#include "base/text.h"
#include "base/text_map.h"
#include "export/allocation_groups.h"
#include "export/view_builders.h"
#include "model/names.h"

/* Makes the rows of stacks, so that those that begin alike share theirs. */
struct stack_rows {
	const struct allocations *allocations;
	struct text_map names;
	uint32_t
		*name_of; /* by frame: an index into `names`. Frames of one method have one name. */
};

static struct stack_rows stack_rows_of(const struct allocations *allocations)
{
	struct stack_rows rows = { allocations,
				   .name_of = xcalloc(allocations->frames.len, sizeof(uint32_t)) };

	for (size_t i = 0; i < allocations->frames.len; i++) {
		autofree char *name = allocation_frame_name(&allocations->frames.items[i]);
		uint64_t *after = text_map_at(&rows.names, name);

		*after = *after ?: rows.names.entries.len;
		rows.name_of[i] = *after - 1;
	}
	return rows;
}

static void stack_rows_free(struct stack_rows *rows)
{
	text_map_free(&rows->names);
	free(rows->name_of);
}

static int outermost_frames_first(const void *left, const void *right, void *context)
{
	const struct stack_rows *rows = context;
	const struct allocation_stack *all = rows->allocations->stacks.items;
	const struct allocation_stack *a = &all[((const struct owner_origin *)left)->stack],
				      *b = &all[((const struct owner_origin *)right)->stack];
	int order = COMPARE(a->end, b->end);

	for (size_t i = 1; !order && i <= MIN(a->frames.len, b->frames.len); i++)
		order = COMPARE(rows->name_of[a->frames.items[a->frames.len - i]],
				rows->name_of[b->frames.items[b->frames.len - i]]);
	return order ?: COMPARE(a->frames.len, b->frames.len);
}

static struct row *enter(struct row *parent, const char *name)
{
	struct row *last = parent->children.len ? vec_last(&parent->children) : NULL;

	return last && !last->is_class && !strcmp(last->name, name) ?
		       last :
		       row_add(parent, xstrdup(name));
}

static void add_class(struct row *parent, const struct allocation_stack *stack,
		      struct sampled_amount made)
{
	row_add_class(parent, class_display_name(stack->class_name), made.instances, made.bytes);
}

/* It sorts the parts. */
static void add_stacks(struct stack_rows *rows, struct owner_origin *parts, size_t count,
		       struct row *root)
{
	if (count)
		qsort_r(parts, count, sizeof(*parts), outermost_frames_first, rows);
	for (size_t i = 0; i < count; i++) {
		const struct allocation_stack *stack =
			&rows->allocations->stacks.items[parts[i].stack];
		const char *label = allocation_stack_label(stack);
		struct row *row =
			label && strcmp(label, stack->class_name) != 0 ? enter(root, label) : root;

		for (size_t place = stack->frames.len; place--;)
			row = enter(row, rows->names.entries
						 .items[rows->name_of[stack->frames.items[place]]]
						 .key);
		add_class(row, stack, parts[i].made);
	}
}

void view_build_stacks(const struct capture *capture, struct row *root)
{
	const struct allocations *allocations = &capture->allocations;
	struct stack_rows rows = stack_rows_of(allocations);
	autovec VEC(struct owner_origin) parts = { 0 };

	for (uint32_t i = 0; i < allocations->stacks.len; i++)
		if (allocations_shown(allocations, &allocations->stacks.items[i]).bytes)
			vec_push(&parts,
				 (struct owner_origin){
					 i, allocations_shown(allocations,
							      &allocations->stacks.items[i]) });
	add_stacks(&rows, parts.items, parts.len, root);
	stack_rows_free(&rows);
	row_settle(root);
}

void view_build_sites(const struct capture *capture, struct row *root)
{
	autogroups allocation_groups sites =
		allocation_groups_of(&capture->allocations, NULL, BY_SITE);

	vec_for_each(site, &sites) {
		struct row *row = row_add(root, xstrdup(site->name));

		vec_for_each(part, &site->parts)
			add_class(row, &capture->allocations.stacks.items[part->stack], part->made);
	}
	row_settle(root);
}

void view_build_allocating_threads(const struct capture *capture, struct row *root)
{
	autogroups allocation_groups threads =
		allocation_groups_of(&capture->allocations, NULL, BY_THREAD);
	struct stack_rows rows = stack_rows_of(&capture->allocations);

	vec_for_each(thread, &threads)
		add_stacks(&rows, thread->parts.items, thread->parts.len,
			   row_add(root, xasprintf(FRAME_THREAD "%s", thread->name)));
	stack_rows_free(&rows);
	row_settle(root);
}

void view_build_origins(const struct capture *capture, struct row *root)
{
	const struct allocations *allocations = &capture->allocations;
	autofree struct owner_origin *left = xcalloc(allocations->stacks.len, sizeof(*left));
	struct stack_rows rows = stack_rows_of(allocations);
	size_t unowned = 0;

	for (uint32_t i = 0; i < allocations->stacks.len; i++)
		left[i] = (struct owner_origin){ i, allocations->stacks.items[i].live };
	vec_for_each(owner, &capture->owners) {
		autovec VEC(struct owner_origin) parts = { 0 };

		vec_for_each(origin, &owner->origins) {
			struct sampled_amount *rest = &left[origin->stack].made;

			vec_push(&parts, *origin);
			rest->samples -= MIN(rest->samples, origin->made.samples);
			rest->instances -= MIN(rest->instances, origin->made.instances);
			rest->bytes -= MIN(rest->bytes, origin->made.bytes);
		}
		if (parts.len)
			add_stacks(&rows, parts.items, parts.len,
				   row_add(root, text_printable(owner->name)));
	}
	for (size_t i = 0; i < allocations->stacks.len; i++)
		if (left[i].made.samples && left[i].made.bytes)
			left[unowned++] = left[i];
	if (unowned)
		add_stacks(&rows, left, unowned, row_add(root, xstrdup("(no owner)")));
	stack_rows_free(&rows);
	row_settle(root);
}
