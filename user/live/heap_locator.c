#include "live/heap_locator.h"

#include "graph/search.h"
#include "heap/scan_listing.h"
#include "live/classes.h"

#define MAX_SEARCHED_OBJECTS (2 << 20)
#define MAX_WAY 4096

static vaddr_t address_of(const struct graph *graph, object_ref object)
{
	return block_address(graph_block(graph, object), object_index(object));
}

/* Whether the object that the graph has at this address is still there. */
static bool is_unmoved(const struct heap_locator *l, vaddr_t address)
{
	size_t at = region_index_find(l->regions, address);
	const struct indexed_region *region =
		at == NO_REGION ? NULL : &l->regions->regions.items[at];

	return region && region_index_find_unmoved(&l->heap->regions, region->start,
						   region->stamp) != NO_REGION;
}

/* The handle that the JVM has for a class or a running thread; else 0. */
static vaddr_t handle_of(const struct heap_locator *l, object_ref object)
{
	const struct graph *graph = l->locator.nodes->graph;

	if (graph_class_of(graph, object)->kind == CLASS_MIRROR)
		return layout_of_class(&l->heap->layouts, graph_shape(graph, object)->class)
			->mirror_slot;
	for (size_t i = graph_first_extra(graph, graph->root);
	     i < graph->extras.len && graph->extras.items[i].from == graph->root; i++) {
		const struct graph_field *field =
			&graph->fields.items[graph->extras.items[i].field];

		if (graph->extras.items[i].to == object && field->kind == FIELD_THREAD)
			return l->roots->threads.items[field->class].object_slot;
	}
	return 0;
}

static bool is_anchored(const struct heap_locator *l, object_ref object)
{
	return graph_shape(l->locator.nodes->graph, object)->words &&
	       (is_unmoved(l, address_of(l->locator.nodes->graph, object)) || handle_of(l, object));
}

static enum search_verdict is_wanted(object_ref object, bool is_node, void *wanted)
{
	return object == *(object_ref *)wanted ? SEARCH_STOP : is_node ? SEARCH_PASS : SEARCH_ENTER;
}

/* Lists the objects from this one up to one that can be found, each with the place of its slot in
 * the next. */
static bool find_way(const struct heap_locator *l, uint32_t node, object_ref object,
		     search_steps *way)
{
	autovec search_steps steps = { 0 };

	while (!is_anchored(l, object) && way->len < MAX_WAY) {
		if (l->locator.nodes->all.items[node].object == object)
			node = l->locator.nodes->dominators.of[node].previous;
		if (graph_class_of(l->locator.nodes->graph,
				   l->locator.nodes->all.items[node].object)
				    ->kind == CLASS_ROOT ||
		    !graph_search(l->locator.nodes->graph, l->locator.nodes->all.items[node].object,
				  MAX_SEARCHED_OBJECTS, is_wanted, &object, &steps))
			return false;
		for (const struct search_step *step = vec_last(&steps);
		     step->from != NO_INDEX && !is_anchored(l, object);
		     step = &steps.items[step->from]) {
			vec_push(way, *step);
			object = steps.items[step->from].object;
		}
	}
	vec_push(way, (struct search_step){ object });
	return is_anchored(l, object);
}

static uint64_t offset_of(const struct heap_locator *l, object_ref holder, uint32_t place)
{
	const struct graph *graph = l->locator.nodes->graph;
	const struct shape *shape = graph_shape(graph, holder);
	const struct class_layouts *layouts = &l->heap->layouts;
	const struct class_layout *class =
		layout_of_class(layouts, graph->classes.items[shape->class].counted_as);
	const struct class_layout *mirrored = graph_class_of(graph, holder)->kind == CLASS_MIRROR ?
						      layout_of_class(layouts, shape->class) :
						      NULL;
	autofree uint32_t *offsets = NULL;

	/* A slice of an array begins with an element. */
	if (klass_is_array(&class->klass))
		return (graph_block(graph, holder)->is_slice ? 0 : class->klass.base_bytes) +
		       (uint64_t)place * object_reference_bytes(&layouts->objects);
	offsets = xcalloc(layout_most_slots(class, mirrored) + 1, sizeof(*offsets));
	return place < layout_slot_offsets(class, mirrored, offsets) ? offsets[place] : UNKNOWN;
}

/* The application may have written to a slot since, so each object must at least be of its class.
 */
static bool is_like(const struct heap_locator *l, object_ref object, struct heap_object found)
{
	return instance_class_of(found.class) ==
	       graph_class_of(l->locator.nodes->graph, object)->counted_as;
}

static int take_step(const struct heap_locator *l, object_ref holder,
		     const struct search_step *step, struct heap_object *at)
{
	const struct graph *graph = l->locator.nodes->graph;
	uint64_t offset;

	if (step->place != NO_INDEX) {
		offset = offset_of(l, holder, step->place);
		return offset == UNKNOWN ? 0 : heap_follow_slot(l->heap, at->address + offset, at);
	}
	offset = address_of(graph, step->object) - address_of(graph, holder);
	at->address += offset;
	return !graph_shape(graph, step->object)->words &&
	       offset < 8ULL * graph_shape(graph, holder)->words &&
	       region_index_find(l->regions, address_of(graph, holder)) != NO_REGION;
}

static int find(const struct locator *locator, uint32_t node, object_ref object,
		struct heap_object *found)
{
	const struct heap_locator *l = container_of(locator, struct heap_locator, locator);
	autovec search_steps way = { 0 };
	vaddr_t address;
	int ret;

	if (!find_way(l, node, object, &way))
		return 0;
	object = vec_last(&way)->object;
	address = address_of(l->locator.nodes->graph, object);
	ret = is_unmoved(l, address) ? heap_object_at(&l->heap->reader, address, found) ?: 1 :
				       heap_follow_handle(l->heap, handle_of(l, object), found);
	for (size_t i = way.len - 1; ret > 0 && is_like(l, way.items[i].object, *found); i--) {
		if (!i)
			return 1;
		ret = take_step(l, way.items[i].object, &way.items[i - 1], found);
	}
	return unless_missing(MIN(ret, 0));
}

static int must_repeat(const struct locator *locator, int result)
{
	const struct heap_locator *l = container_of(locator, struct heap_locator, locator);
	struct error unused;

	result = scan_check(l->scan) ?: heap_confirm(l->heap, MIN(result, 0));
	if (result != -EBUSY && result != -ERESTART)
		return result;
	return scan_list_again(l->scan, l->heap, &unused) ?: 1;
}

struct heap_locator heap_locator_of(const struct nodes *nodes, struct heap *heap,
				    struct scan_ctx *scan, const struct region_index *regions,
				    const struct root_list *roots)
{
	return (struct heap_locator){
		{ nodes, &heap->reader, find, must_repeat }, heap, scan, regions, roots
	};
}
