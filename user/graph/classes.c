#include "graph/classes.h"

#include "graph/link.h"

void graph_mark_special_classes(struct graph *graph)
{
	vec_for_each(class, &graph->classes)
		class->native_role =
			class->kind == CLASS_INSTANCE ? native_role_of(class->name) : NATIVE_NONE;
	vec_for_each(class, &graph->classes) {
		for (uint32_t at = class->super; !class->native_role && at != NO_INDEX;
		     at = graph->classes.items[at].super)
			class->native_role = graph->classes.items[at].native_role;
		class->keeper = class->mirror = class->loader = NO_OBJECT;
		class->is_loader = class->kind == CLASS_INSTANCE &&
				   graph_class_is(graph, class, "java.lang.ClassLoader");
		class->is_special =
			class->kind == CLASS_MIRROR || class->is_loader || class->native_role;
		for (uint32_t i = 0; i < class->field_count; i++)
			class->is_special |= graph->fields.items[class->first_field + i].tier;
	}
}

static bool loader_lasts(const struct graph *graph, object_ref loader)
{
	static const char *const names[] = { "jdk.internal.loader.ClassLoaders$AppClassLoader",
					     "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
					     "sun.misc.Launcher$AppClassLoader",
					     "sun.misc.Launcher$ExtClassLoader" };

	for (size_t i = 0; loader != NO_OBJECT && i < ARRAY_SIZE(names); i++)
		if (!strcmp(graph_class_of(graph, loader)->name, names[i]))
			return true;
	return loader == NO_OBJECT;
}

static void link_class(struct graph *graph, struct graph_class *class, object_ref mirror)
{
	object_ref loader = graph_follow(graph, mirror, "classLoader");
	bool lasts = loader_lasts(graph, loader);

	class->mirror = mirror;
	class->loader = loader;
	if (class->is_hidden) {
		class->keeper = mirror;
		return;
	}
	class->keeper = lasts ? NO_OBJECT : loader;
	if (loader != NO_OBJECT)
		graph_make_node(graph, loader);
	vec_push(&graph->redirects, (struct redirect){ mirror, class->keeper });
	vec_push(&graph->extras,
		 (struct extra_edge){ lasts ? graph->root : loader, mirror,
				      lasts ? LASTING_CLASS_FIELD : UNNAMED_FIELD, true });
}

void graph_link_classes(struct graph *graph, const object_list *specials)
{
	vec_for_each(object, specials) {
		const struct graph_class *own = graph_class_of(graph, *object);

		if (own->kind == CLASS_MIRROR &&
		    graph->classes.items[own->stands_for].mirror == NO_OBJECT)
			link_class(graph, &graph->classes.items[own->stands_for], *object);
	}
	/* A class keeps its superclass loaded. */
	vec_for_each(class, &graph->classes) {
		object_ref keeper = class->mirror == NO_OBJECT || class->super == NO_INDEX ?
					    NO_OBJECT :
					    graph->classes.items[class->super].keeper;

		if (keeper != NO_OBJECT && keeper != class->keeper)
			vec_push(&graph->extras,
				 (struct extra_edge){ class->mirror, keeper, CLASS_FIELD });
	}
}
