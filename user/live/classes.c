#include "live/classes.h"

static enum tier tier_of(enum strength strength)
{
	switch (strength) {
	case STRENGTH_STRONG:
		return TIER_STRONG;
	case STRENGTH_SOFT:
		return TIER_SOFT;
	case STRENGTH_FINAL:
		return TIER_FINAL;
	default:
		return TIER_NEVER;
	}
}

/* A referent goes by the name of the class that gives it its strength. */
static const struct class_layout *declaring_class(const struct class_layout *class, size_t field)
{
	while (class->super && field >= class->own_fields &&
	       class->fields.items[field].strength ==
		       class->super->fields.items[field - class->own_fields].strength) {
		field -= class->own_fields;
		class = class->super;
	}
	return class;
}

static void add_instance_fields(struct graph *graph, const struct class_layout *class)
{
	for (size_t i = 0; i < class->fields.len; i++) {
		const struct class_field *field = &class->fields.items[i];

		if (field->type == T_OBJECT)
			vec_push(&graph->fields,
				 (struct graph_field){ field->name,
						       instance_class_of(declaring_class(class, i)),
						       FIELD_INSTANCE, tier_of(field->strength),
						       field->is_link, field->is_untyped });
	}
}

static void add_class(struct graph *graph, struct graph_class class)
{
	class.field_count = graph->fields.len - class.first_field;
	vec_push(&graph->classes, class);
}

static void add_instance_class(struct graph *graph, const struct class_layout *layout)
{
	struct graph_class class = {
		.first_field = graph->fields.len,
		.kind = klass_is_array(&layout->klass) ? CLASS_ARRAY : CLASS_INSTANCE,
		.is_hidden = layout->is_hidden,
		.name = layout->klass.name,
		.super = layout->super ? instance_class_of(layout->super) : NO_INDEX,
		.counted_as = instance_class_of(layout),
	};

	vec_for_each(field, &layout->fields)
		class.primitive_bytes += field->type == T_OBJECT ? 0 : primitive_bytes(field->type);
	if (klass_is_array(&layout->klass) && !layout->klass.is_filler) {
		class.base_bytes = layout->klass.base_bytes;
		class.element_bytes = 1U << layout->klass.element_shift;
	}
	if (layout->klass.shape == KLASS_OBJECT_ARRAY)
		vec_push(&graph->fields,
			 (struct graph_field){ "", class.counted_as, FIELD_ELEMENT });
	add_instance_fields(graph, layout);
	add_class(graph, class);
}

static void add_mirror_class(struct graph *graph, const struct class_layout *layout,
			     const struct class_layout *of_mirrors)
{
	struct graph_class class = { .first_field = graph->fields.len,
				     .kind = CLASS_MIRROR,
				     .name = of_mirrors->klass.name,
				     .super = NO_INDEX,
				     .counted_as = instance_class_of(of_mirrors),
				     .stands_for = instance_class_of(layout) };

	vec_for_each(field, &layout->statics)
		if (field->type == T_OBJECT)
			vec_push(&graph->fields,
				 (struct graph_field){ field->name, class.stands_for,
						       FIELD_STATIC });
	add_instance_fields(graph, of_mirrors);
	add_class(graph, class);
}

void classes_describe(const struct class_layouts *layouts, struct graph *graph)
{
	const struct class_layout *of_mirrors = layouts->all.items[0];

	/* An array's length follows its header. */
	graph->layout = (struct graph_layout){ layouts->objects.length_offset,
					       object_reference_bytes(&layouts->objects),
					       layouts->objects.alignment };
	vec_for_each(layout, &layouts->all)
		if ((*layout)->klass.shape == KLASS_MIRROR)
			of_mirrors = *layout;
	vec_for_each(layout, &layouts->all) {
		add_instance_class(graph, *layout);
		add_mirror_class(graph, *layout, of_mirrors);
	}
}
