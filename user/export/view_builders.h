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
/* Its figures are only those of the threads, and it has no classes. */
void view_build_threads(const struct capture *capture, struct row *root);
/* Its figures are only those of the waste. */
void view_build_waste(const struct capture *capture, struct row *root);
void view_build_retained(const struct capture *capture, struct row *root);
/* Each class, and below it the fields that hold its objects. */
void view_build_holders(const struct capture *capture, struct row *root);

/* Of a capture's allocations. The last has each owner, and below it the stacks that made its
 * objects. */
void view_build_sites(const struct capture *capture, struct row *root);
void view_build_stacks(const struct capture *capture, struct row *root);
void view_build_allocating_threads(const struct capture *capture, struct row *root);
void view_build_origins(const struct capture *capture, struct row *root);

/* The retained trees of both sides, each with the owners of the diff as its roots. */
void view_build_owner_sides(const struct diff *diff, struct row *before, struct row *after);

/* Gives one name to the children that are threads and differ only in numbers: they leak as one. */
void view_group_threads(struct row *parent);
