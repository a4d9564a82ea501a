#include "model/owners.h"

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

void owner_list_free(owner_list *owners)
{
	vec_for_each(owner, owners) {
		free(owner->name);
		text_list_free(&owner->fields);
		free(owner->entry_class);
		free(owner->inner_field);
		free(owner->largest_thread);
		text_list_free(&owner->path);
	}
	vec_free(owners);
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
