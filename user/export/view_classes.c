/* The views that go by the names of classes. */
#include "export/view_builders.h"
#include "model/names.h"

/* Trees are walked by recursion, and the target chooses how many dots a name has. */
#define MAX_PACKAGE_DEPTH 16

void view_build_classes(const struct capture *capture, struct row *root)
{
	vec_for_each(class, &capture->classes) {
		row_add_class(root, class_display_name(class->name), class->instances,
			      class->bytes);
		if (capture_has_intervals(capture))
			margin_widen(&vec_last(&root->children)->margin,
				     (struct margin){ class->bytes - class->bytes_ci95.low,
						      class->bytes_ci95.high - class->bytes });
	}
	row_settle(root);
}

static char *package_of(const struct capture_class *class, const char *display_name)
{
	int length = (int)class_package_length(display_name);

	if (length)
		return xasprintf("%.*s", length, display_name);
	return xstrdup(class_is_primitive_array(class->name) ? "(primitive arrays)" :
							       "(default package)");
}

static void build_package_tree(const struct capture *capture, struct row *root, int max_depth)
{
	vec_for_each(class, &capture->classes) {
		char *name = class_display_name(class->name), *package = package_of(class, name);
		const char *dot = strchr(package + 1, '.');
		struct row *parent = root;

		for (int depth = 1; dot && depth < max_depth; depth++, dot = strchr(dot + 1, '.'))
			parent = row_add(parent, xasprintf("%.*s", (int)(dot - package), package));
		row_add_class(row_add(parent, package), name, class->instances, class->bytes);
	}
	row_settle(root);
}

void view_build_packages(const struct capture *capture, struct row *root)
{
	build_package_tree(capture, root, 1);
}

void view_build_nested_packages(const struct capture *capture, struct row *root)
{
	build_package_tree(capture, root, MAX_PACKAGE_DEPTH);
}
