#include "unit.h"

#include "base/text.h"
#include "owners/tallies.h"
#include "reference_checks.h"

/* A node with one way to it gets the nearest dominator that is a node. The rest get the nearest. */
void check_nodes(const struct subject *s, const struct nodes *nodes)
{
	const struct reference_vertex *vertices = s->reference.vertices;
	autofree uint32_t *first = xcalloc(nodes->graph->blocks.len + 1, sizeof(*first));
	autofree uint32_t *node_after = xcalloc(s->reference.count, sizeof(*node_after));

	for (size_t i = 0; i < nodes->graph->blocks.len; i++)
		first[i + 1] = first[i] + nodes->graph->blocks.items[i].count;
	for (uint32_t i = 0; i < nodes->all.len; i++) {
		object_ref object = nodes->all.items[i].object;
		uint32_t vertex = first[object >> 16] + object_index(object);

		check(s, !node_after[vertex], vertex);
		node_after[vertex] = i + 1;
	}
	for (uint32_t i = 0; i < s->reference.count; i++) {
		uint32_t node = node_after[i] - 1, above = vertices[i].dominator;

		if (node == NO_NODE) {
			check(s, vertices[i].tier == TIER_NEVER || vertices[i].ways == 1, i);
			continue;
		}
		check(s, nodes->all.items[node].tier == vertices[i].tier, i);
		check(s, nodes->all.items[node].bytes == vertices[i].retained_bytes, i);
		if (i == s->reference.root)
			continue;
		check(s, nodes->dominators.of[node].has_one_way == (vertices[i].ways == 1), i);
		while (vertices[i].ways == 1 && !node_after[above])
			above = vertices[above].dominator;
		check(s, nodes->dominators.of[node].dominator == node_after[above] - 1, i);
	}
}

static void check_tree_totals(const struct subject *s, const path_tree *tree,
			      const struct amount *expected)
{
	autofree struct amount *sums = xcalloc(s->heap.classes.len, sizeof(*sums));

	vec_for_each(node, tree) {
		if (node->class == NO_INDEX) {
			check(s, !node->instances && !node->bytes, node - tree->items);
			continue;
		}
		sums[node->class].instances += node->instances;
		sums[node->class].bytes += node->bytes;
	}
	for (size_t i = 0; i < s->heap.classes.len; i++)
		check(s, !memcmp(&sums[i], &expected[i], sizeof(*sums)), i);
}

void check_counted_once(const struct subject *s, const struct capture *capture)
{
	autofree struct amount *expected = xcalloc(s->heap.classes.len, sizeof(*expected));

	for (uint32_t i = 0; i < s->heap.objects.len; i++) {
		const struct model_object *object = &s->heap.objects.items[i];

		if (s->reference.vertices[i].tier == TIER_NEVER)
			continue;
		expected[object->class].instances++;
		expected[object->class].bytes += 8ULL * object->words;
	}
	for (size_t i = 0; i < s->heap.classes.len; i++) {
		check(s, capture->classes.items[i].instances == expected[i].instances, i);
		check(s, capture->classes.items[i].bytes == expected[i].bytes, i);
	}
	check_tree_totals(s, &capture->paths, expected);
	check_tree_totals(s, &capture->retained, expected);
}

/* A leaf has one owner at most, so if the owners have just their leaves, no byte has two. */
void check_owners(const struct subject *s, const struct capture *capture)
{
	autofree uint32_t *owners = path_tree_owners(&capture->retained);
	autofree uint64_t *sums = xcalloc(capture->owners.len + 1, sizeof(*sums));

	for (size_t i = 0; i < capture->retained.len; i++)
		if (owners[i] != NO_INDEX)
			sums[owners[i]] += capture->retained.items[i].bytes;
	for (size_t i = 0; i < capture->owners.len; i++)
		check(s, sums[i] && capture->owners.items[i].retained_bytes == sums[i], i);
}

/* The object that a frame of a rolled heap names, or NO_INDEX. An array's frame gives no slot. */
static uint32_t holder_of_frame(const struct subject *s, const char *frame, uint32_t *slot)
{
	uint32_t holder;
	char *rest;

	*slot = NO_INDEX;
	frame += text_starts_with(frame, FRAME_STATIC) ? strlen(FRAME_STATIC) : 0;
	if (!text_starts_with(frame, "app.C"))
		return NO_INDEX;
	holder = strtoul(frame + strlen("app.C"), &rest, 10);
	if (text_starts_with(rest, ".f"))
		*slot = s->heap.objects.items[holder].first_slot + strtoul(rest + 2, NULL, 10);
	return holder;
}

/* Adds an object to the slots that dominate it. What awaits finalization has a root of its own. */
static void add_to_dominating_slots(const struct subject *s, uint32_t object, uint64_t *bytes)
{
	const struct reference *r = &s->reference;

	for (uint32_t at = object; at < r->root; at = r->vertices[at].dominator) {
		const struct reference_vertex *vertex = &r->vertices[at];
		const struct reference_edge *way = &r->edges.items[vertex->way];

		if (vertex->tier == TIER_FINAL &&
		    (r->vertices[vertex->dominator].tier != TIER_FINAL ||
		     (vertex->ways == 1 && way->tier == TIER_FINAL)))
			return;
		if (vertex->ways == 1 && way->slot != NO_INDEX)
			bytes[way->slot] += 8ULL * s->heap.objects.items[object].words;
	}
}

void check_fields(const struct subject *s, const path_tree *tree)
{
	const struct reference *r = &s->reference;
	autofree uint64_t *expected = xcalloc(s->heap.slots.len, sizeof(*expected));
	autofree uint64_t *found = xcalloc(s->heap.slots.len, sizeof(*found));

	vec_for_each(leaf, tree) {
		bool is_soft = false, is_final = false;
		enum tier tier;

		if (leaf->class == NO_INDEX)
			continue;
		add_to_dominating_slots(s, leaf->class, expected);
		for (uint32_t at = leaf->parent, slot; at != NO_INDEX;
		     at = tree->items[at].parent) {
			holder_of_frame(s, tree->items[at].frame, &slot);
			if (slot != NO_INDEX)
				found[slot] += leaf->bytes;
			is_soft |= !strcmp(tree->items[at].frame, FRAME_SOFT);
			is_final |= !strcmp(tree->items[at].frame, FRAME_FINAL);
		}
		tier = r->vertices[leaf->class].tier;
		check(s, is_final == (tier == TIER_FINAL), leaf->class);
		check(s, is_final || is_soft == (tier == TIER_SOFT), leaf->class);
	}
	/* Elements and referents have no frames of their own there. */
	for (uint32_t i = 0; i < s->heap.objects.len; i++) {
		const struct model_object *object = &s->heap.objects.items[i];
		enum model_kind kind = model_kind_of(&s->heap, i);

		for (uint32_t at = object->first_slot + (kind == MODEL_SOFT);
		     at < object->first_slot + object->slot_count; at++)
			check(s, found[at] == (kind == MODEL_ARRAY ? 0 : expected[at]), i);
	}
}

/* Whether an edge that counts leads from one vertex to the other: by that slot, if one is given. */
static bool has_edge(const struct reference *r, uint32_t from, uint32_t slot, uint32_t to)
{
	for (uint32_t i = r->first_edge[from]; i < r->first_edge[from + 1]; i++)
		if (r->edges.items[i].to == to && reference_counts(r, &r->edges.items[i]) &&
		    (slot == NO_INDEX || r->edges.items[i].slot == slot))
			return true;
	return false;
}

/* Whether the root that ends in this node of `paths` holds the object. */
static bool root_holds(const struct subject *s, const path_tree *tree, uint32_t at, uint32_t object)
{
	const struct reference *r = &s->reference;
	const char *frame = at == NO_INDEX ? FRAME_SOFT : tree->items[at].frame;
	bool is_local = !strcmp(frame, FRAME_LOCAL), holds = false;

	if (!strcmp(frame, FRAME_SOFT) || !strcmp(frame, "loaded classes"))
		return model_kind_of(&s->heap, object) == MODEL_STATICS;
	if (!strcmp(frame, "JNI global"))
		return has_edge(r, r->root + JNI_VERTEX, NO_INDEX, object);
	if (!strcmp(frame, "JVM internal"))
		return has_edge(r, r->root + VM_VERTEX, NO_INDEX, object);
	if (!strcmp(frame, FRAME_FINAL)) {
		vec_for_each(edge, &r->edges)
			holds |= edge->to == object && edge->tier == TIER_FINAL &&
				 reference_counts(r, edge);
		return holds;
	}
	frame = is_local ? tree->items[tree->items[at].parent].frame : frame;
	vec_for_each(root, &s->heap.roots)
		holds |= root->target == object && text_starts_with(frame, FRAME_THREAD) &&
			 root->kind == (is_local ? GRAPH_LOCAL : GRAPH_THREAD) &&
			 !strcmp(frame + strlen(FRAME_THREAD), model_thread_names[root->thread]);
	return holds && (!is_local || r->vertices[object].tier == TIER_STACK);
}

void check_paths(const struct subject *s, const path_tree *tree)
{
	vec_for_each(leaf, tree) {
		uint32_t object = leaf->class, at = leaf->parent, slot;

		if (object == NO_INDEX)
			continue;
		for (; at != NO_INDEX; at = tree->items[at].parent) {
			uint32_t holder = holder_of_frame(s, tree->items[at].frame, &slot);

			if (holder == NO_INDEX)
				break;
			check(s, has_edge(&s->reference, holder, slot, object), leaf->class);
			object = holder;
		}
		check(s, root_holds(s, tree, at, object), leaf->class);
	}
}
