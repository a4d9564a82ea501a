/* The views that divide each class among groups: generations, ages, lock states and loaders. */
#include "base/text.h"
#include "export/view_builders.h"
#include "model/names.h"

/* Divides the classes among groups, and keeps count of what the groups have taken. */
struct partition {
	const struct capture *capture;
	struct row *root;
	struct class_share *taken; /* by class */
};

static struct partition partition_begin(const struct capture *capture, struct row *root)
{
	return (struct partition){ capture, root,
				   xcalloc(capture->classes.len, sizeof(struct class_share)) };
}

static void add_shares(const struct capture *capture, const class_shares *shares, struct row *row)
{
	vec_for_each(share, shares)
		row_add_class(row, class_display_name(capture->classes.items[share->class].name),
			      share->instances, share->bytes);
}

static void partition_add(struct partition *partition, const char *prefix, const char *name,
			  const class_shares *shares)
{
	autofree char *label = xasprintf("%s%s", prefix, name);

	if (shares->len)
		add_shares(partition->capture, shares,
			   row_add(partition->root, text_printable(label)));
	vec_for_each(share, shares) {
		partition->taken[share->class].instances += share->instances;
		partition->taken[share->class].bytes += share->bytes;
	}
}

/* What no group has taken is shown as that, so that every view has the same total. */
static void partition_end(struct partition *partition)
{
	autovec class_shares rest = { 0 };

	for (uint32_t i = 0; i < partition->capture->classes.len; i++) {
		const struct capture_class *class = &partition->capture->classes.items[i];
		const struct class_share *taken = &partition->taken[i];

		if (taken->bytes < class->bytes)
			vec_push(&rest,
				 (struct class_share){ i, class->instances - taken->instances,
						       class->bytes - taken->bytes });
	}
	partition_add(partition, "", "(unknown)", &rest);
	row_settle_in_order(partition->root);
	free(partition->taken);
}

void view_build_generations(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(generation, &capture->generations)
		partition_add(&partition, "", generation->whole.name, &generation->classes);
	partition_end(&partition);
}

void view_build_ages(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(age, &capture->ages)
		partition_add(&partition, strspn(age->name, "0123456789") ? "age " : "", age->name,
			      &age->classes);
	partition_end(&partition);
}

void view_build_lock_states(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(state, &capture->lock_states)
		partition_add(&partition, "", state->name, &state->classes);
	partition_end(&partition);
}

void view_build_loaders(const struct capture *capture, struct row *root)
{
	struct partition partition = partition_begin(capture, root);

	vec_for_each(group, &capture->loaders)
		partition_add(&partition, "", group->name, &group->classes);
	partition_end(&partition);
}

void view_hashed(const struct capture *capture, struct row *root)
{
	add_shares(capture, &capture->hashed, root);
	row_settle(root);
}
