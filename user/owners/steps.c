#include "owners/steps.h"

#include "base/text.h"
#include "graph/classes.h"
#include "model/names.h"

/* What a step costs a reader. The cheapest path goes by the application's own fields. */
enum {
	COST_INTERNAL = 1,
	COST_BACK_LINK = 8,
	COST_STATIC = 8,
	COST_FIELD = 12,
	COST_SYNTHETIC = 24,
	COST_THREAD = 48,
	COST_OTHER_ROOT = 160,
	COST_SIDE_EFFECT = 400,
};

static enum element_kind element_kind_of(const struct graph_field *field)
{
	static const char *const values[] = { "value", "val", "item", "element", "referent" };

	if (field->kind == FIELD_ELEMENT)
		return ELEMENT_OF_ARRAY;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (!strcmp(field->name, values[i]))
			return ELEMENT_VALUE;
	return strcmp(field->name, "key") ? ELEMENT_NONE : ELEMENT_KEY;
}

static uint16_t describe_declared(const struct steps *steps, const struct graph_field *field,
				  struct field_facts *facts)
{
	const struct class_facts *class = &steps->classes[field->class];
	bool is_static = field->kind == FIELD_STATIC;

	facts->traits = library_field_traits(class->name, class->role, field->name);
	facts->kind = is_static ? STEP_STATIC : STEP_FIELD;
	if (!is_static &&
	    (role_is_internal(class->role) || facts->traits & (TRAIT_INTERNAL | TRAIT_SYNTHETIC))) {
		facts->kind = STEP_INTERNAL;
		facts->element_kind = element_kind_of(field);
	}
	if (facts->traits & TRAIT_SIDE_EFFECT)
		return COST_SIDE_EFFECT;
	if (is_static)
		return class->role == ROLE_APPLICATION ? COST_STATIC : COST_OTHER_ROOT;
	if (facts->traits & (TRAIT_BACK_LINK | TRAIT_SYNTHETIC))
		return facts->traits & TRAIT_BACK_LINK ? COST_BACK_LINK : COST_SYNTHETIC;
	return facts->kind == STEP_INTERNAL ? COST_INTERNAL : COST_FIELD;
}

/* Returns its cost. */
static uint16_t describe(const struct steps *steps, uint32_t index, struct field_facts *facts)
{
	const struct graph_field *field = &steps->graph->fields.items[index];

	if (index == CONSTANTS_FIELD || field->kind == FIELD_CLASS) {
		*facts = (struct field_facts){
			0, index == CONSTANTS_FIELD ? STEP_INTERNAL : STEP_CLASS, TRAIT_SIDE_EFFECT
		};
		return COST_SIDE_EFFECT;
	}
	switch (field->kind) {
	case FIELD_INSTANCE:
	case FIELD_STATIC:
		return describe_declared(steps, field, facts);
	case FIELD_ELEMENT:
		*facts = (struct field_facts){ 0, STEP_INTERNAL, 0, ELEMENT_OF_ARRAY };
		return COST_INTERNAL;
	case FIELD_THREAD:
		return COST_THREAD;
	case FIELD_UNNAMED:
		return 0;
	default:
		return index == LASTING_CLASS_FIELD ? 0 : COST_OTHER_ROOT;
	}
}

/* The fields that a subclass adds to a Reference serve to clean up after its referent. */
static void discourage_references(struct steps *steps, struct graph *graph)
{
	vec_for_each(class, &graph->classes) {
		if (class->kind != CLASS_INSTANCE ||
		    !graph_class_is(graph, class, "java.lang.ref.Reference"))
			continue;
		for (uint32_t i = class->first_field; i < class->first_field + class->field_count;
		     i++)
			if (steps->fields[i].kind == STEP_FIELD)
				graph->fields.items[i].cost = COST_SIDE_EFFECT;
	}
}

/* Most fields are copies of inherited ones, which share their names. */
static void describe_fields(struct steps *steps, struct graph *graph)
{
	struct graph_field *fields = graph->fields.items;
	automap struct map by_name = { 0 }; /* the address of a name -> its first field + 1 */

	for (size_t i = 0; i < graph->fields.len; i++) {
		uint64_t *after = fields[i].kind == FIELD_INSTANCE ?
					  map_at(&by_name, (uintptr_t)fields[i].name) :
					  NULL;

		if (after && *after && fields[*after - 1].class == fields[i].class) {
			steps->fields[i] = steps->fields[*after - 1];
			fields[i].cost = fields[*after - 1].cost;
			continue;
		}
		fields[i].cost = describe(steps, i, &steps->fields[i]);
		if (after)
			*after = i + 1;
	}
}

void steps_init(struct steps *steps, struct graph *graph)
{
	*steps = (struct steps){ graph, xcalloc(graph->classes.len, sizeof(*steps->classes)),
				 xcalloc(graph->fields.len, sizeof(*steps->fields)) };
	vec_push(&steps->all, (struct step){ "", .class = NO_INDEX });
	for (size_t i = 0; i < graph->classes.len; i++) {
		const struct graph_class *class = &graph->classes.items[i];
		struct class_facts *facts = &steps->classes[i];

		if (class->kind == CLASS_MIRROR) {
			facts->role = ROLE_JDK;
			continue;
		}
		facts->name = class_display_name(class->name);
		if (strchr(facts->name, '$') || strstr(facts->name, "Accessor"))
			name_drop_serials(facts->name);
		facts->role = class_is_primitive_array(class->name) ?
				      ROLE_JDK :
				      library_class_role(facts->name);
		facts->is_thread_local_entry = class_is_thread_local_entry(class);
	}
	describe_fields(steps, graph);
	discourage_references(steps, graph);
}

void steps_free(struct steps *steps)
{
	for (size_t i = 0; steps->classes && i < steps->graph->classes.len; i++)
		free(steps->classes[i].name);
	free(steps->classes);
	free(steps->fields);
	vec_free(&steps->all);
	text_map_free(&steps->by_text);
}

uint32_t steps_add(struct steps *steps, enum step_kind kind, uint32_t class, const char *format,
		   ...)
{
	autofree char *text = NULL;
	va_list arguments;
	uint64_t *index;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	index = text_map_at(&steps->by_text, text);
	if (!*index) {
		*index = steps->all.len;
		vec_push(&steps->all,
			 (struct step){ vec_last(&steps->by_text.entries)->key, hash_text(text),
					kind, kind == STEP_THREAD_LOCAL || kind == STEP_SOFT,
					class != NO_INDEX &&
						steps->classes[class].role == ROLE_APPLICATION,
					class });
	}
	return *index;
}

uint32_t steps_copy(struct steps *steps, uint32_t step, uint64_t salt)
{
	struct step copy = steps->all.items[step];

	copy.hash = hash_mix(copy.hash, salt);
	vec_push(&steps->all, copy);
	return steps->all.len - 1;
}

uint32_t steps_of_field(struct steps *steps, uint32_t field)
{
	const struct graph_field *named = &steps->graph->fields.items[field];
	struct field_facts *facts = &steps->fields[field];
	struct step *step;

	if (facts->step)
		return facts->step;
	if (named->class == NO_INDEX)
		facts->step = steps_add(steps, facts->kind, NO_INDEX, "%s", named->name);
	else
		facts->step = steps_add(steps, facts->kind, named->class, "%s%s%s%s",
					named->kind == FIELD_STATIC ? FRAME_STATIC : "",
					steps->classes[named->class].name,
					named->kind == FIELD_ELEMENT ? "" : ".", named->name);
	step = &steps->all.items[facts->step];
	step->explains |= !!(facts->traits & TRAIT_EXPLAINS);
	step->is_soft_reference = named->tier == TIER_SOFT;
	step->is_link = named->is_link;
	step->is_untyped = named->is_untyped && facts->kind == STEP_FIELD;
	return facts->step;
}
