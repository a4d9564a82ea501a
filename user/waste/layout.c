#include "waste/layout.h"

#define NUMEROUS_INSTANCES 1000
#define COMPACT_HEADER_BYTES 8
#define NARROW_BYTES 4
#define LENGTH_BYTES 4
/* Compressed references reach 32 GiB, and a heap needs room to spare. */
#define MOST_COMPRESSIBLE_BYTES (24 * GIB)

/* The JVM packs fields so that no gap is left that one of them would fill. */
struct fields {
	uint64_t primitive_bytes, references;
};

struct layout_survey layout_survey_new(const struct graph *graph)
{
	return (struct layout_survey){ graph, xcalloc(graph->fields.len, sizeof(struct field_use)),
				       xcalloc(graph->classes.len,
					       sizeof(struct instance_counts)) };
}

void layout_survey_free(struct layout_survey *survey)
{
	free(survey->fields);
	free(survey->classes);
}

static uint64_t instance_bytes(struct graph_layout layout, struct fields fields)
{
	return align_up(layout.header_bytes + fields.primitive_bytes +
				fields.references * layout.reference_bytes,
			layout.alignment);
}

/* The sizes are of one object: as it is, with each flag alone, and with both. */
static void add_savings(struct flag_savings *savings, uint64_t count, uint64_t now, uint64_t narrow,
			uint64_t before_compact, uint64_t compact)
{
	savings->references.objects += narrow < now ? count : 0;
	savings->references.bytes += count * (now - narrow);
	savings->headers.objects += compact < before_compact ? count : 0;
	savings->headers.bytes += count * (before_compact - compact);
}

static void add_instances(const struct graph *graph, struct flag_savings *savings, uint64_t count,
			  struct fields fields, bool is_alone)
{
	struct graph_layout narrow = graph->layout, before, compact;

	narrow.reference_bytes = NARROW_BYTES;
	before = compact = is_alone ? graph->layout : narrow;
	compact.header_bytes = COMPACT_HEADER_BYTES;
	add_savings(savings, count, instance_bytes(graph->layout, fields),
		    instance_bytes(narrow, fields), instance_bytes(before, fields),
		    instance_bytes(compact, fields));
}

static void add_array(const struct graph *graph, struct flag_savings *savings,
		      const struct graph_class *class, uint64_t length, bool is_alone)
{
	uint64_t narrow = class->field_count ? NARROW_BYTES : class->element_bytes;
	uint64_t width = is_alone ? class->element_bytes : narrow, unit = graph->layout.alignment;
	uint64_t compact_base =
		MIN(width == 8 ? 16 : COMPACT_HEADER_BYTES + LENGTH_BYTES, class->base_bytes);

	add_savings(savings, 1, layout_array_bytes(graph, class, length),
		    align_up(class->base_bytes + length * narrow, unit),
		    align_up(class->base_bytes + length * width, unit),
		    align_up(compact_base + length * width, unit));
}

void layout_add_array(struct layout_survey *survey, const struct graph_class *class,
		      uint64_t length, uint64_t left_length)
{
	add_array(survey->graph, &survey->alone, class, length, true);
	if (left_length != UNKNOWN)
		add_array(survey->graph, &survey->left, class, left_length, false);
}

/* A primitive may take more room in its object than the reference to its box did. */
static void unbox(struct layout_survey *survey, struct waste_findings *findings, uint32_t class,
		  struct fields *fields)
{
	const struct graph *graph = survey->graph;
	const struct graph_class *holder = &graph->classes.items[class];

	for (uint32_t i = 0; i < holder->field_count; i++) {
		const struct field_use *use = &survey->fields[holder->first_field + i];
		struct fields after = { fields->primitive_bytes + use->boxed_bytes,
					fields->references - 1 };
		struct waste_finding *boxes;
		int64_t bytes;

		if (!use->boxed_bytes)
			continue;
		boxes = &findings->all.items[use->finding - 1];
		bytes = (int64_t)(boxes->bytes + survey->classes[class].left *
							 (instance_bytes(graph->layout, *fields) -
							  instance_bytes(graph->layout, after)));
		boxes->bytes = MAX(bytes, 0);
		*fields = bytes > 0 ? after : *fields;
	}
}

/* Nobody can change the JDK's own fields. */
static void drop_null_fields(struct layout_survey *survey, struct waste_findings *findings,
			     uint32_t class, struct fields *fields)
{
	const struct graph *graph = survey->graph;
	const struct graph_class *holder = &graph->classes.items[class];
	struct steps *steps = findings->sites->tree->steps;
	uint64_t count = survey->classes[class].left,
		 before = instance_bytes(graph->layout, *fields);
	struct waste_finding finding = { WASTE_NULL_FIELDS, 0, class, .objects = count };

	for (uint32_t i = holder->first_field; i < holder->first_field + holder->field_count; i++) {
		const struct graph_field *field = &graph->fields.items[i];

		if (!survey->fields[i].is_filled && field->tier == TIER_STRONG &&
		    steps->classes[field->class].role == ROLE_APPLICATION)
			vec_push(&finding.more_blames, steps_of_field(steps, i));
	}
	fields->references -= finding.more_blames.len;
	finding.bytes = count * (before - instance_bytes(graph->layout, *fields));
	if (finding.more_blames.len)
		vec_push(&findings->all, finding);
}

void layout_add_findings(struct layout_survey *survey, struct waste_findings *findings)
{
	const struct graph *graph = survey->graph;
	uint64_t bytes = findings->sites->walk->places->nodes->all.items[ROOT_NODE].bytes;

	for (uint32_t i = 0; i < graph->classes.len; i++) {
		const struct graph_class *class = &graph->classes.items[i];
		struct fields fields = { class->primitive_bytes, class->field_count };

		if (class->kind != CLASS_INSTANCE || !survey->classes[i].all)
			continue;
		add_instances(graph, &survey->alone, survey->classes[i].all, fields, true);
		unbox(survey, findings, i, &fields);
		if (survey->classes[i].left >= NUMEROUS_INSTANCES)
			drop_null_fields(survey, findings, i, &fields);
		add_instances(graph, &survey->left, survey->classes[i].left, fields, false);
	}
	if (bytes - MIN(survey->alone.references.bytes, bytes) <= MOST_COMPRESSIBLE_BYTES)
		vec_push(&findings->all,
			 (struct waste_finding){ WASTE_WIDE_REFERENCES, 0, NO_INDEX,
						 .objects = survey->left.references.objects,
						 survey->left.references.bytes,
						 survey->alone.references.bytes });
	vec_push(&findings->all,
		 (struct waste_finding){ WASTE_OBJECT_HEADERS, 0, NO_INDEX,
					 .objects = survey->left.headers.objects,
					 survey->left.headers.bytes, survey->alone.headers.bytes });
}
