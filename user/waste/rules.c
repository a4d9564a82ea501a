#include "waste/rules.h"

#include "waste/digest.h"

/* A tail counts if it has half of its array, and so many bytes. */
#define LEAST_TAIL_BYTES 64

struct slot_counts {
	uint64_t all, filled, used; /* the last is up to the last that is filled */
};

static uint32_t place_of(const struct graph *graph, const struct graph_class *class,
			 const char *name)
{
	for (uint32_t i = 0; name && i < class->field_count; i++)
		if (!strcmp(graph->fields.items[class->first_field + i].name, name))
			return i;
	return NO_INDEX;
}

struct class_rule *rules_of_classes(const struct graph *graph)
{
	static const char *const boxes[] = { "java.lang.Byte",	    "java.lang.Short",
					     "java.lang.Character", "java.lang.Integer",
					     "java.lang.Float",	    "java.lang.Long",
					     "java.lang.Double" };
	struct class_rule *rules = xcalloc(graph->classes.len, sizeof(*rules));

	for (size_t i = 0; i < graph->classes.len; i++) {
		const struct graph_class *class = &graph->classes.items[i];
		struct class_rule *rule = &rules[i];

		rule->inner_place = NO_INDEX;
		if (class->kind != CLASS_INSTANCE)
			continue;
		rule->collection = collection_named(class->name);
		rule->is_string = !strcmp(class->name, "java.lang.String");
		if (rule->collection || rule->is_string)
			rule->inner_place = place_of(
				graph, class, rule->is_string ? "value" : rule->collection->inner);
		for (size_t box = 0; box < ARRAY_SIZE(boxes); box++)
			if (!strcmp(class->name, boxes[box]))
				rule->boxed_bytes = class->primitive_bytes;
	}
	return rules;
}

bool judge_holds_alone(const struct judge *judge, object_ref object)
{
	const struct node_place *place;
	uint32_t node;

	if (!block_has_node(graph_block(judge->graph, object), object_index(object)))
		return true;
	node = nodes_of_object(judge->nodes, object);
	place = node == NO_NODE ? NULL : &judge->nodes->dominators.of[node];
	return place && place->has_one_way && place->dominator == judge->node;
}

static const struct class_rule *rule_of(const struct judge *judge, object_ref object)
{
	return &judge->rules[graph_shape(judge->graph, object)->class];
}

static object_ref inner_of(const struct judge *judge, object_ref object)
{
	const struct block *block = graph_block(judge->graph, object);
	uint32_t place = rule_of(judge, object)->inner_place;

	return place >= graph_shape(judge->graph, object)->slots ?
		       NO_OBJECT :
		       graph_slot_target(
			       judge->graph, block,
			       block->slots[block_first_slot(block, object_index(object)) + place]);
}

static void count_slice(const struct graph *graph, object_ref slice, struct slot_counts *counts)
{
	const struct block *block = graph_block(graph, slice);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(slice))];
	uint32_t count = graph_shape(graph, slice)->slots, used = count;

	while (used && slots[used - 1] == NULL_SLOT)
		used--;
	for (uint32_t i = 0; i < used; i++)
		counts->filled += slots[i] != NULL_SLOT;
	counts->used = used ? counts->all + used : counts->used;
	counts->all += count;
}

/* The further slices of a large array are its first extra edges, in order. NULL after the last. */
static const struct extra_edge *slice_at(const struct graph *graph, object_ref array, size_t index)
{
	const struct extra_edge *edge =
		index < graph->extras.len ? &graph->extras.items[index] : NULL;

	return edge && edge->from == array && edge->field == UNNAMED_FIELD ? edge : NULL;
}

#define for_each_slice(edge, graph, array)                                    \
	for (const struct extra_edge *edge =                                  \
		     slice_at(graph, array, graph_first_extra(graph, array)); \
	     edge; edge = slice_at(graph, array, edge - (graph)->extras.items + 1))

static struct slot_counts count_slots(const struct graph *graph, object_ref array)
{
	struct slot_counts counts = { 0 };

	if (array == NO_OBJECT)
		return counts;
	count_slice(graph, array, &counts);
	for_each_slice(edge, graph, array)
		count_slice(graph, edge->to, &counts);
	return counts;
}

/* Returns its index + 1. */
static uint32_t add_finding(struct judge *judge, enum waste_kind kind, const struct visit *visit,
			    int64_t bytes)
{
	uint32_t after = waste_findings_at(&judge->findings, kind, visit->blame,
					   graph_shape(judge->graph, visit->object)->class);

	judge->findings.all.items[after - 1].objects++;
	judge->findings.all.items[after - 1].bytes += bytes;
	return after;
}

static bool is_held_by_field(const struct judge *judge, const struct visit *visit)
{
	enum step_kind kind = judge->steps->fields[visit->field].kind;

	return !(visit->blame & BLAME_SHARED) && (kind == STEP_FIELD || kind == STEP_STATIC);
}

/*
 * The first that is met is the original. Only a String in a named field becomes an example, since
 * only there can its name tell whether it is a secret.
 */
static int judge_contents(struct judge *judge, struct visit *visit, object_ref array,
			  uint64_t digest, bool is_of_string)
{
	struct waste_finding *finding;
	struct contents *contents;

	if (!(digest & DIGEST_MAY_REPEAT))
		return 0;
	contents = duplicates_find(&judge->duplicates, graph_shape(judge->graph, array), digest,
				   is_of_string);
	if (!contents)
		return -ENOSPC;
	contents->copies += contents->copies < UINT32_MAX;
	if (contents->copies == 1)
		contents->first_blame = visit->blame;
	if (contents->copies == 1 || !visit->blame)
		return 0;
	visit->finding = add_finding(
		judge, is_of_string ? WASTE_DUPLICATE_STRINGS : WASTE_DUPLICATE_ARRAYS, visit, 0);
	finding = &judge->findings.all.items[visit->finding - 1];
	/* The vote of a majority, which takes one counter. */
	if (contents->copies == 2 && contents->first_blame) {
		finding->copied_blame =
			finding->copied_objects ? finding->copied_blame : contents->first_blame;
		finding->copied_objects += finding->copied_blame == contents->first_blame ? 1 : -1;
	}
	if (is_of_string && contents->copies > MAX(finding->example.copies, 2) &&
	    is_held_by_field(judge, visit))
		finding->example =
			(struct waste_example){ visit->object, judge->node, contents->copies };
	return 0;
}

/* Strings that share their array are no duplicates. That array still counts as an original. */
static int judge_string(struct judge *judge, struct visit *visit)
{
	object_ref array = inner_of(judge, visit->object);

	if (array == NO_OBJECT || !judge_holds_alone(judge, array))
		return 0;
	return judge_contents(judge, visit, array, graph_value(judge->graph, array), true);
}

/* A bin of a hash table is a list of its entries. */
static uint64_t count_in_bins(const struct graph *graph, object_ref slice, uint64_t most)
{
	const struct block *block = graph_block(graph, slice);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(slice))];
	uint64_t count = 0;

	for (uint32_t i = 0; i < graph_shape(graph, slice)->slots; i++)
		for (object_ref at = graph_slot_target(graph, block, slots[i]);
		     at != NO_OBJECT && count < most; at = graph_follow(graph, at, "next"))
			count++;
	return count;
}

/* It stops at `most`, which also ends a ring that a torn reading has made. */
static uint64_t count_entries(const struct graph *graph, object_ref table, uint64_t most)
{
	uint64_t count = count_in_bins(graph, table, most);

	for_each_slice(edge, graph, table)
		count += count_in_bins(graph, edge->to, most - count);
	return count;
}

static uint64_t size_of(const struct judge *judge, object_ref object)
{
	const struct collection *collection = rule_of(judge, object)->collection;
	const uint64_t *size = graph_find_value(judge->graph, object);
	struct slot_counts counts;

	if (!collection || collection->shape == COLLECTION_SET)
		return UNKNOWN;
	if (collection->size)
		return size ? *size : UNKNOWN;
	counts = count_slots(judge->graph, inner_of(judge, object));
	if (collection->shape == COLLECTION_HASHED && counts.filled &&
	    2 * collection_needed_slots(collection, counts.filled) <= counts.all)
		return count_entries(judge->graph, inner_of(judge, object), counts.all);
	return collection->shape == COLLECTION_LINKED ? counts.all : counts.filled;
}

static void judge_collection(struct judge *judge, struct visit *visit, uint32_t *inner_length)
{
	const struct collection *collection = rule_of(judge, visit->object)->collection;
	const struct graph *graph = judge->graph;
	object_ref inner = inner_of(judge, visit->object);
	bool owns_inner = inner != NO_OBJECT && judge_holds_alone(judge, inner);
	bool is_set = collection->shape == COLLECTION_SET;
	uint64_t size =
		is_set && !owns_inner ? UNKNOWN : size_of(judge, is_set ? inner : visit->object);
	uint64_t needed, bytes;

	if (!size && !(visit->blame & BLAME_SHARED))
		visit->finding = add_finding(judge, WASTE_EMPTY_COLLECTIONS, visit, 0);
	if (visit->finding || size == UNKNOWN || is_set || !owns_inner ||
	    graph_class_of(graph, inner)->kind != CLASS_ARRAY)
		return;
	needed = collection_needed_slots(collection, size);
	bytes = layout_array_bytes(graph, graph_class_of(graph, inner), needed);
	if (bytes >= 8ULL * graph_shape(graph, inner)->words ||
	    2 * needed > count_slots(graph, inner).all)
		return;
	add_finding(judge, WASTE_SPARSE_COLLECTIONS, visit,
		    (int64_t)(8ULL * graph_shape(graph, inner)->words - bytes));
	*inner_length = needed + 1;
}

/* In a field of its own type the saving depends on the holder's class: see layout.c. */
static void judge_box(struct judge *judge, struct visit *visit, uint8_t primitive_bytes)
{
	const struct graph_field *field = &judge->graph->fields.items[visit->field];
	const struct field_facts *facts = &judge->steps->fields[visit->field];
	bool is_own = facts->kind == STEP_FIELD &&
		      judge->steps->classes[field->class].role == ROLE_APPLICATION;

	if (visit->blame & BLAME_SHARED || (!is_own && !facts->element_kind))
		return;
	if (!is_own || field->is_untyped) {
		visit->finding = add_finding(judge, WASTE_BOXED_NUMBERS, visit,
					     (int64_t)judge->graph->layout.reference_bytes -
						     primitive_bytes);
		return;
	}
	visit->finding = add_finding(judge, WASTE_BOXED_NUMBERS, visit, 0);
	judge->layout.fields[visit->field] =
		(struct field_use){ true, primitive_bytes, visit->finding };
}

/* Returns its length after the cure. */
static uint64_t judge_zeroes(struct judge *judge, struct visit *visit, uint64_t length,
			     uint64_t used)
{
	const struct graph_class *class = graph_class_of(judge->graph, visit->object);
	uint64_t saved = layout_array_bytes(judge->graph, class, length) -
			 layout_array_bytes(judge->graph, class, MIN(used, length));

	if (length && !used)
		visit->finding = add_finding(judge, WASTE_ZERO_ARRAYS, visit, 0);
	if (!used || 2 * used > length || saved < LEAST_TAIL_BYTES)
		return length;
	add_finding(judge, WASTE_ZERO_TAILS, visit, (int64_t)saved);
	return used;
}

/* A collection's own array has its rule, or if that is of another library, holes by design. */
static void judge_object_array(struct judge *judge, struct visit *visit)
{
	const struct field_facts *facts = &judge->steps->fields[visit->field];
	struct slot_counts counts = count_slots(judge->graph, visit->object);
	uint64_t left = visit->judged_length ? visit->judged_length - 1 : counts.all;

	if (!visit->finding && visit->blame &&
	    (facts->kind != STEP_INTERNAL || facts->element_kind))
		left = judge_zeroes(judge, visit, counts.all, counts.used);
	layout_add_array(&judge->layout, graph_class_of(judge->graph, visit->object), counts.all,
			 visit->finding ? UNKNOWN : left);
}

/* Not so the array inside a StringBuilder or a collection. */
static bool can_be_shared(const struct judge *judge, uint32_t field)
{
	const struct graph_field *named = &judge->graph->fields.items[field];
	enum class_role role = named->kind == FIELD_INSTANCE && named->class != NO_INDEX ?
				       judge->steps->classes[named->class].role :
				       ROLE_JDK;

	return role != ROLE_VALUE && role != ROLE_COLLECTION;
}

/* An array with an unused end is a buffer, so that rule comes before the one for duplicates. */
static int judge_primitive_array(struct judge *judge, struct visit *visit)
{
	const struct graph_class *class = graph_class_of(judge->graph, visit->object);
	uint32_t holder = judge->graph->fields.items[visit->field].class;
	bool is_of_string = judge->graph->fields.items[visit->field].kind == FIELD_INSTANCE &&
			    holder != NO_INDEX && judge->rules[holder].is_string;
	uint64_t bytes = 8ULL * graph_shape(judge->graph, visit->object)->words;
	uint64_t digest = graph_value(judge->graph, visit->object),
		 used = digest_used_bytes(digest, bytes);
	uint64_t length =
		digest_body_bytes(digest, class->base_bytes, bytes) / class->element_bytes;
	uint64_t left = length;

	judge->unread_bytes += digest == NO_DIGEST ? bytes : 0;
	if (is_of_string && visit->blame & BLAME_SHARED && !visit->judged_length) {
		TRY(judge_contents(judge, &(struct visit){ visit->object }, visit->object, digest,
				   true));
	} else if (!is_of_string && !visit->finding && digest != NO_DIGEST) {
		left = visit->blame ? judge_zeroes(judge, visit, length,
						   used ? howmany(used - class->base_bytes,
								  class->element_bytes) :
							  0) :
				      length;
		if (!visit->finding && left == length && can_be_shared(judge, visit->field))
			TRY(judge_contents(judge, visit, visit->object, digest, false));
	}
	layout_add_array(&judge->layout, class, length, visit->finding ? UNKNOWN : left);
	return 0;
}

static int judge_instance(struct judge *judge, struct visit *visit, const struct class_rule *rule,
			  uint32_t *inner_length)
{
	if (rule->is_string) {
		*inner_length = 1;
		return judge_string(judge, visit);
	}
	if (rule->collection && visit->blame)
		judge_collection(judge, visit, inner_length);
	else if (rule->boxed_bytes && visit->blame)
		judge_box(judge, visit, rule->boxed_bytes);
	return 0;
}

int judge_object(struct judge *judge, struct visit *visit, uint32_t *inner_length)
{
	const struct shape *shape = graph_shape(judge->graph, visit->object);
	const struct graph_class *class = &judge->graph->classes.items[shape->class];

	if (class->kind == CLASS_ARRAY && class->field_count) {
		judge_object_array(judge, visit);
	} else if (class->kind == CLASS_ARRAY) {
		TRY(class->element_bytes ? judge_primitive_array(judge, visit) : 0);
	} else {
		TRY(visit->finding ? 0 :
				     judge_instance(judge, visit, &judge->rules[shape->class],
						    inner_length));
		judge->layout.classes[shape->class].all++;
		judge->layout.classes[shape->class].left += !visit->finding;
	}
	if (visit->finding)
		judge->findings.all.items[visit->finding - 1].bytes += 8ULL * shape->words;
	return 0;
}
