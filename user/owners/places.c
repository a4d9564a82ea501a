#include "owners/places.h"

#define ALONE_SHARE 1000

void places_init(struct places *places, const struct nodes *nodes, struct steps *steps)
{
	*places = (struct places){ nodes, PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, steps };
	places->soft = steps_add(steps, STEP_SOFT, NO_INDEX, FRAME_SOFT);
	places->final = steps_add(steps, STEP_ROOT, NO_INDEX, FRAME_FINAL);
	places->locals = steps_add(steps, STEP_LOCALS, NO_INDEX, FRAME_LOCAL);
	places->lasting = steps_add(steps, STEP_ROOT, NO_INDEX, "%s",
				    nodes->graph->fields.items[LASTING_CLASS_FIELD].name);
	tree_init(&places->paths, steps);
	tree_init(&places->sites, steps);
	threads_init(&places->threads, nodes);
	loaders_init(&places->loaders, nodes);
}

void places_free(struct places *places)
{
	tree_free(&places->paths);
	tree_free(&places->sites);
	threads_free(&places->threads);
	loaders_free(&places->loaders);
}

/* The static fields of a lasting class are roots, and so is what two of them share. */
static uint32_t unless_lasting(const struct places *places, const struct tree *tree,
			       uint32_t branch)
{
	return tree->branches.items[branch].step == places->lasting ? 0 : branch;
}

/* The branch beyond an edge that begins anew at a root; else 0. */
static uint32_t root_beyond(struct places *places, struct tree *tree,
			    const struct graph_field *field)
{
	uint32_t root;

	if (field->tier == TIER_FINAL)
		return tree_child(tree, 0, places->final);
	if (field->kind == FIELD_ROOT)
		return tree_child(tree, 0,
				  steps_add(places->steps, STEP_ROOT, NO_INDEX, "%s", field->name));
	if (field->kind != FIELD_THREAD && field->kind != FIELD_LOCALS)
		return 0;
	root = tree_child(tree, 0,
			  (tree == &places->paths ? threads_own_step : threads_group_step)(
				  &places->threads, places->steps, field->class));
	return field->kind == FIELD_LOCALS ? tree_child(tree, root, places->locals) : root;
}

static uint32_t path_beyond(struct places *places, uint32_t path, uint32_t class, uint32_t index)
{
	const struct graph *graph = places->nodes->graph;
	const struct graph_field *field = &graph->fields.items[index];
	struct tree *tree = &places->paths;
	uint32_t root = root_beyond(places, tree, field);

	if (root || field->kind == FIELD_UNNAMED || field->is_link)
		return root ?: path;
	if (field->kind == FIELD_CLASS) {
		if (graph->classes.items[class].kind == CLASS_MIRROR)
			class = graph->classes.items[class].stands_for;
		return tree_child(tree, path,
				  steps_add(places->steps, STEP_CLASS, class, "%s.class",
					    places->steps->classes[class].name));
	}
	if (field->kind == FIELD_STATIC)
		path = unless_lasting(places, tree, path);
	if (field->tier == TIER_SOFT && !tree->branches.items[path].is_soft)
		path = tree_move_below(tree, path, places->soft);
	return tree_child(tree, path, steps_of_field(places->steps, index));
}

static uint32_t open_site(struct places *places, uint32_t site, uint32_t step,
			  enum site_change *change)
{
	uint32_t child = tree_child(&places->sites, site, step);
	const struct branch *branches = places->sites.branches.items;

	*change = branches[child].depth > branches[site].depth ? SITE_OPENS : SITE_REPEATS;
	return child;
}

static uint32_t site_beyond(struct places *places, uint32_t site, uint32_t index,
			    enum site_change *change)
{
	const struct graph_field *field = &places->nodes->graph->fields.items[index];
	enum step_kind kind = places->steps->fields[index].kind;
	struct tree *tree = &places->sites;
	uint32_t root = root_beyond(places, tree, field);

	*change = root ? SITE_OPENS : SITE_SAME;
	if (root)
		return root;
	if (field->tier == TIER_SOFT && !tree->branches.items[site].is_soft)
		return open_site(places, site, places->soft, change);
	if (kind != STEP_FIELD && kind != STEP_STATIC)
		return site;
	if (field->is_link && places->steps->classes[field->class].role != ROLE_APPLICATION)
		return site;
	return open_site(places, kind == STEP_STATIC ? unless_lasting(places, tree, site) : site,
			 steps_of_field(places->steps, index), change);
}

struct place places_beyond(struct places *places, struct place from, uint32_t class, uint32_t field,
			   enum site_change *change)
{
	struct place place;

	pthread_mutex_lock(&places->lock);
	place.site = site_beyond(places, from.site, field, change);
	place.in_element = from.in_element && *change == SITE_SAME;
	place.path = path_beyond(places, from.path, class, field);
	pthread_mutex_unlock(&places->lock);
	return place;
}

uint32_t places_site_beyond(struct places *places, uint32_t site, uint32_t field)
{
	enum site_change change;

	pthread_mutex_lock(&places->lock);
	site = site_beyond(places, site, field, &change);
	pthread_mutex_unlock(&places->lock);
	return site;
}

/* What is shared within a collection is simply that collection's, whatever its internal links. */
bool places_is_shared(const struct places *places, uint32_t node)
{
	const struct nodes *nodes = places->nodes;
	const struct node_place *place = &nodes->dominators.of[node];
	const struct node *above = &nodes->all.items[place->dominator];

	return !place->has_one_way &&
	       (nodes->all.items[node].tier != above->tier ||
		!(role_is_internal(places->steps->classes[above->class].role) ||
		  nodes->graph->classes.items[above->class].kind == CLASS_ARRAY));
}

bool places_is_alone(const struct places *places, uint32_t node)
{
	const struct nodes *nodes = places->nodes;
	const struct node *shared = &nodes->all.items[node];

	return node_weight(shared) > nodes_total_weight(nodes) / ALONE_SHARE &&
	       (role_is_internal(places->steps->classes[shared->class].role) ||
		nodes->graph->classes.items[shared->class].kind == CLASS_ARRAY);
}

uint32_t places_shared_site(struct places *places, uint32_t site, uint32_t node,
			    enum site_change *change)
{
	const struct nodes *nodes = places->nodes;
	const struct graph *graph = nodes->graph;
	const struct node *shared = &nodes->all.items[node];
	const struct graph_class *class = &graph->classes.items[shared->class];
	uint32_t above = nodes->dominators.of[node].dominator, step;
	struct tree *tree = &places->sites;
	bool is_weaker = shared->tier != nodes->all.items[above].tier;

	pthread_mutex_lock(&places->lock);
	site = unless_lasting(places, tree, site);
	if (is_weaker && shared->tier == TIER_FINAL)
		site = tree_child(tree, 0, places->final);
	else if (is_weaker && shared->tier == TIER_STACK && above != ROOT_NODE)
		site = root_beyond(places, tree, &graph->fields.items[VIRTUAL_STACK_FIELD]);
	else if (is_weaker && shared->tier == TIER_SOFT && site)
		site = tree_child(tree, site, places->soft);
	step = steps_add(places->steps,
			 class->is_loader || class->kind == CLASS_MIRROR ? STEP_SHARED_CLASS :
									   STEP_SHARED,
			 class->counted_as, FRAME_SHARED "%s",
			 places->steps->classes[class->counted_as].name);
	if (places_is_alone(places, node))
		step = steps_copy(places->steps, step, node);
	site = open_site(places, site, step, change);
	if (shared->tier == TIER_SOFT && !tree->branches.items[site].is_soft)
		site = tree_child(tree, site, places->soft);
	pthread_mutex_unlock(&places->lock);
	return site;
}

/* An entry's key is a ThreadLocal, which goes by the field that has it. */
static uint32_t thread_local_step(struct places *places, const struct node *entry)
{
	const struct graph *graph = places->nodes->graph;
	const extra_edges *extras = &graph->extras;
	uint32_t named_by = UNNAMED_FIELD;
	const struct graph_field *field;

	for (size_t i = entry->first_extra;
	     i < extras->len && extras->items[i].from == entry->object; i++) {
		uint32_t key = nodes_of_object(places->nodes, extras->items[i].to);

		if (graph->fields.items[extras->items[i].field].tier == TIER_NEVER &&
		    key != NO_NODE)
			named_by = places->nodes->all.items[key].named_by;
	}
	field = &graph->fields.items[named_by];
	if (field->class == NO_INDEX)
		return steps_add(places->steps, STEP_THREAD_LOCAL, NO_INDEX,
				 FRAME_THREAD_LOCAL "(no field has its key)");
	return steps_add(places->steps, STEP_THREAD_LOCAL, NO_INDEX, FRAME_THREAD_LOCAL "%s.%s",
			 places->steps->classes[field->class].name, field->name);
}

static bool set_apart(struct places *places, uint32_t index, uint32_t field, bool is_redirected,
		      struct place *place)
{
	const struct node *node = &places->nodes->all.items[index];
	const struct class_facts *class = &places->steps->classes[node->class];
	uint32_t step, site = place->site;

	if (is_redirected)
		place->path = tree_child(&places->paths, place->path,
					 steps_add(places->steps, STEP_CLASS, NO_INDEX,
						   "java.lang.Class.classLoader"));
	if (class->is_thread_local_entry) {
		step = thread_local_step(places, node);
		place->path = tree_child(&places->paths, place->path, step);
	} else if (loaders_judge(&places->loaders, index, &places->paths, place->path,
				 is_redirected ||
					 places->steps->fields[field].traits & TRAIT_SIDE_EFFECT)) {
		step = steps_add(places->steps, STEP_DEAD_LOADER, node->class,
				 FRAME_DEAD_LOADER "%s", class->name);
		/* It takes the place of the shared site. */
		if (tree_step(&places->sites, site)->kind == STEP_SHARED_CLASS &&
		    places_is_shared(places, index))
			site = places->sites.branches.items[site].parent;
	} else {
		return false;
	}
	place->site = tree_child(&places->sites, site, step);
	place->in_element = false;
	return true;
}

bool places_set_apart(struct places *places, uint32_t node, uint32_t field, bool is_redirected,
		      struct place *place)
{
	uint32_t class = places->nodes->all.items[node].class;
	bool is_apart;

	if (!places->steps->classes[class].is_thread_local_entry &&
	    !places->nodes->graph->classes.items[class].is_loader)
		return false;
	pthread_mutex_lock(&places->lock);
	is_apart = set_apart(places, node, field, is_redirected, place);
	pthread_mutex_unlock(&places->lock);
	return is_apart;
}
