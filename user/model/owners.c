#include "model/owners.h"

char *text_list_join(const text_list *list, const char *separator)
{
	size_t size = 1;
	char *joined, *end;

	vec_for_each(text, list)
		size += strlen(*text) + strlen(separator);
	joined = end = xcalloc(size, 1);
	vec_for_each(text, list)
		end = stpcpy(stpcpy(end, text == list->items ? "" : separator), *text);
	return joined;
}

uint32_t *path_tree_owners(const path_tree *tree)
{
	uint32_t *owners = xcalloc(tree->len, sizeof(*owners));

	for (size_t i = 0; i < tree->len; i++) {
		const struct capture_path *node = &tree->items[i];

		if (node->owner)
			owners[i] = node->owner - 1;
		else
			owners[i] = node->parent == NO_INDEX ? NO_INDEX : owners[node->parent];
	}
	return owners;
}

void text_list_free(text_list *list)
{
	vec_for_each(text, list)
		free(*text);
	vec_free(list);
}

void path_tree_free(path_tree *tree)
{
	vec_for_each(node, tree) {
		free(node->frame);
		text_list_free(&node->holders);
	}
	vec_free(tree);
}

void owner_free_details(struct capture_owner *owner)
{
	free(owner->entry_class);
	free(owner->inner_field);
	free(owner->largest_thread);
	free(owner->stack.thread);
	thread_frame_free(&owner->stack.frame);
	vec_for_each(example, &owner->examples) {
		free(example->class_name);
		value_list_free(&example->values);
	}
	vec_free(&owner->examples);
}

void owner_list_free(owner_list *owners)
{
	vec_for_each(owner, owners) {
		free(owner->name);
		text_list_free(&owner->fields);
		owner_free_details(owner);
		text_list_free(&owner->path);
		vec_free(&owner->origins);
	}
	vec_free(owners);
}

void unreached_free(struct unreached *structure)
{
	free(structure->name);
	free(structure->main_class);
}

void unreached_list_free(unreached_list *list)
{
	vec_for_each(structure, list)
		unreached_free(structure);
	vec_free(list);
}

void dead_loaders_list_free(dead_loaders_list *list)
{
	vec_for_each(loaders, list) {
		free(loaders->name);
		free(loaders->kept_by);
		text_list_free(&loaders->path);
	}
	vec_free(list);
}
