/* The build() functions in the table of views. */
#pragma once

#include "export/view.h"

void view_build_classes(const struct capture *capture, struct row *root);
void view_build_packages(const struct capture *capture, struct row *root);
void view_build_nested_packages(const struct capture *capture, struct row *root);
void view_build_generations(const struct capture *capture, struct row *root);
void view_build_ages(const struct capture *capture, struct row *root);
void view_build_lock_states(const struct capture *capture, struct row *root);
void view_build_loaders(const struct capture *capture, struct row *root);
void view_build_paths(const struct capture *capture, struct row *root);
void view_build_retained(const struct capture *capture, struct row *root);
/* Each class, and below it the fields that hold its objects. */
void view_build_holders(const struct capture *capture, struct row *root);

/* Gives one name to `least` or more threads that differ only in a number: a pool leaks as one. */
void view_name_pools(struct row *root, uint64_t least);
