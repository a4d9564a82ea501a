#include "trace/visit.h"

#include "heap/stack_words.h"

#define LONG_ARRAY_BYTES (4 * KIB)
#define MAX_OBJECT_COPY (64 * MIB)

static void follow_field(struct tracer *t, const struct object *object, uint32_t offset,
			 vaddr_t target, uint32_t node, uint32_t own_node)
{
	if (follow(t, object->block, object->address + offset, target, node) && node != own_node &&
	    unlikely(t->paths.nodes.items[node].anchors < ANCHORS_PER_NODE))
		anchors_add(t, slot_in(t, object->block, object->address + offset, node), target);
}

static int scan_fields(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];

	for (struct edge *edge = site->edges, *end = edge + site->edge_count; edge < end; edge++) {
		uint32_t node = edge->node;
		vaddr_t target;

		TRY(load_reference(t, object->copy + edge->offset, &target,
				   t->layout.compressed_oops));
		if (!target)
			continue;
		if (unlikely(!node)) {
			node = paths_beyond(&t->paths, object->site, edge - site->edges);
			if (!edge->node) {
				slots_add(t, slot_in(t, object->block,
						     object->address + edge->offset, node));
				continue;
			}
		}
		/* The JDK's queues mark a node that has left them by linking it to itself. */
		if (unlikely(target == object->address))
			t->chase.met_unlinked = true;
		follow_field(t, object, edge->offset, target, node, site->node);
		edge->is_bulk = t->paths.nodes.items[node].entered == THIN_OBJECTS &&
				(node == site->node ||
				 t->paths.nodes.items[node].anchors == ANCHORS_PER_NODE);
	}
	return 0;
}

/* Advances the array to `to`. The copy starts at its next element. */
static int scan_elements(struct tracer *t, struct block *holder, struct long_array *array,
			 vaddr_t to, const uint8_t *copy)
{
	const bool narrow = t->layout.compressed_oops;
	const vaddr_t from = array->at;
	const uint32_t node = array->node;
	uint64_t count = 0;
	int ret = 0;

	for (vaddr_t at = from, target; !ret && at < to; at += narrow ? 4 : 8) {
		ret = load_reference(t, copy + (at - from), &target, narrow);
		if (target) {
			follow_later(t, holder, at, target, node);
			count++;
		}
	}
	empty_outbox(t, holder);
	TRY(ret);
	array->filled += count;
	array->at = to;
	return 0;
}

static int scan_array(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	vaddr_t from = object->address + site->klass->base_bytes;
	struct long_array array = { object->address, from,
				    from + (uint64_t)load_u32(object->copy,
							      t->layout.length_offset) *
						    reference_bytes(t),
				    site->edges->node ?: paths_beyond(&t->paths, object->site, 0) };

	if (likely(object->bytes <= LONG_ARRAY_BYTES))
		return scan_elements(t, object->block, &array, array.end,
				     object->copy + site->klass->base_bytes);
	vec_push(&t->frontiers[object->block->young].arrays, array);
	return 0;
}

/* A class that is never unloaded is a root, however its mirror was reached. */
static int scan_statics(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	vaddr_t klass = load_u64(object->copy, t->heap.layouts.roots.mirror_klass);
	uint64_t offset = site->klass->base_bytes, width = reference_bytes(t);
	uint64_t end =
		MIN(offset + width * load_u32(object->copy, t->heap.layouts.roots.mirror_statics),
		    object->bytes);
	uint32_t parent = klass && map_find(&t->lasting_classes, klass) ? 0 : site->node;

	if (klass)
		seeds_of_mirror(t, klass, site->node);
	for (vaddr_t target; klass && offset + width <= end; offset += width) {
		TRY(load_reference(t, object->copy + offset, &target, t->layout.compressed_oops));
		if (target)
			follow_field(t, object, offset, target,
				     paths_child(&t->paths, parent,
						 paths_static_step(&t->paths, klass, offset)),
				     0);
	}
	return 0;
}

static int scan_chunk(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	struct address_range range =
		stack_chunk_frames(site->shape->class, object->address, object->copy);
	struct window frames = { range.start, range.end,
				 (uint8_t *)object->copy + (range.start - object->address) };
	uint32_t root = paths_root(&t->paths, TIER_STACKS, "virtual threads");

	return slots_add_guesses(
		t, &frames,
		(struct slot){ 0, object->block->number,
			       paths_child(&t->paths, root,
					   paths_step(&t->paths, TIER_STACKS, "(local variable)")),
			       t->epoch });
}

int object_scan(struct tracer *t, const struct object *object)
{
	enum klass_shape kind = t->paths.sites.items[object->site].kind;

	if (kind == KLASS_OBJECT_ARRAY)
		return scan_array(t, object);
	if (unlikely(kind >= KLASS_MIRROR))
		TRY(kind == KLASS_MIRROR ? scan_statics(t, object) : scan_chunk(t, object));
	return scan_fields(t, object);
}

/* Copies `span` bytes around the address, and at least `need` from it on. */
static int copy_around(struct tracer *t, struct window *window, const struct block *block,
		       vaddr_t address, uint64_t span, uint64_t need)
{
	const struct region *region = tracer_region(t, address);
	vaddr_t start = address & -span,
		end = MAX(start + span + OBJECT_HEAD_BYTES, address + need);

	if (!region || need > MAX_OBJECT_COPY)
		return -EFAULT;
	end = MIN(end, region->allocating ? region->end : region->top);
	if (end <= address)
		return -EFAULT;
	return window_fill(t, window, MAX(start, region->start), end,
			   span > 1 && region->allocating && (block->young || end > region->top));
}

static uint32_t look_up_site(struct tracer *t, uint32_t node, const struct klass *klass)
{
	size_t before = t->paths.sites.len;
	uint32_t site = paths_site(&t->paths, node, klass);

	t->met_shapeless |= site == NO_SITE && t->paths.nodes.items[node].tier != TIER_STACKS;
	if (t->paths.sites.len > before)
		seeds_of_instance(t, &t->paths.sites.items[site]);
	return site;
}

/* How much of an object a visit looks at. */
static uint64_t needed_bytes(const struct site *site, uint64_t bytes)
{
	bool head_will_do = site->kind == KLASS_PRIMITIVE_ARRAY ||
			    (site->kind == KLASS_OBJECT_ARRAY && bytes > LONG_ARRAY_BYTES);

	return head_will_do ? site->klass->base_bytes : bytes;
}

/*
 * Sizes up an object from a copy made for it alone. One that was born while its block was being
 * copied can have a reference to it in that copy, and in its place what lay there before.
 */
static int load_afresh(struct tracer *t, struct object *object, uint32_t node)
{
	struct window *own = &t->lone_window;
	const struct klass *klass;
	uint64_t need;

	TRY(copy_around(t, own, object->block, object->address, 1, 0));
	klass = tracer_class(t, own->bytes, &object->bytes);
	if (!klass && object->bytes)
		return -ENOENT;
	if (!klass || object->bytes > t->region->end - object->address)
		return -EFAULT;
	if (!class_cache_find(&t->cache, object_key(&t->layout, own->bytes)))
		class_cache_add(&t->cache, klass, &t->layout);
	object->site = look_up_site(t, node, klass);
	if (object->site == NO_SITE)
		return -EFAULT;
	need = needed_bytes(&t->paths.sites.items[object->site], object->bytes);
	if (!window_holds(own, object->address, need))
		TRY(copy_around(t, own, object->block, object->address, 1, need));
	object->copy = own->bytes;
	return window_holds(own, object->address, need) ? 0 : -EFAULT;
}

int object_load(struct tracer *t, struct object *object, uint32_t node, uint64_t *span)
{
	const struct window *window = &t->window;
	const struct node *path = &t->paths.nodes.items[node];
	const struct cached_class *class;
	uint64_t need;

	if (unlikely(!window_holds(window, object->address, 16))) {
		TRY(copy_around(t, &t->window, object->block, object->address, *span, 0));
		*span = MIN(*span * 8, BLOCK_BYTES);
	}
	object->copy = window->bytes + (object->address - window->start);
	class = class_cache_find(&t->cache, object_key(&t->layout, object->copy));
	if (unlikely(!class || (object->copy[0] & 3) == 3))
		return load_afresh(t, object, node);
	object->bytes = cached_size(class, &t->layout, object->copy);
	if (unlikely(object->bytes > BLOCK_BYTES))
		return load_afresh(t, object, node);
	object->site = likely(path->last_class == class->id + 1) ?
			       path->last_site :
			       look_up_site(t, node, classes_at(t->gc->classes, class->id));
	if (unlikely(object->site == NO_SITE))
		return -EFAULT;
	need = needed_bytes(&t->paths.sites.items[object->site], object->bytes);
	if (unlikely(!window_holds(window, object->address, need) ||
		     (window->copied_twice &&
		      memcmp(object->copy, window->again + (object->address - window->start),
			     need) != 0)))
		return load_afresh(t, object, node);
	return 0;
}

/* A thread that runs is a root of its own, whichever field leads to it. False leaves it to that. */
static bool move_to_thread_root(struct tracer *t, struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	vaddr_t thread = load_u64(object->copy, site->shape->java_thread_offset);
	const uint64_t *root = thread ? map_find(&t->threads, thread) : NULL;

	if (root && t->tier < TIER_THREADS) {
		object->block->marks[place_of(object->address) / 64] &=
			~(1ULL << place_of(object->address) % 64);
		return false;
	}
	if (root)
		object->site = look_up_site(t, *root, site->klass);
	return true;
}

static int visit_special(struct tracer *t, struct object *object)
{
	bool is_thread = t->paths.sites.items[object->site].shape->java_thread_offset;

	if (is_thread && !move_to_thread_root(t, object))
		return 0;
	TRY(object_scan(t, object));
	/* Last, since a visit that fails is made again. */
	if (!is_thread)
		TRY(buffers_book(t, object->block, object->site, object->address, object->copy));
	t->visited++;
	return 1;
}

int object_visit(struct tracer *t, struct object *object, uint32_t node, uint64_t *span)
{
	int ret = object_load(t, object, node, span);

	if (unlikely(ret == -EFAULT || ret == -ENOENT)) {
		t->unreadable += ret == -EFAULT && t->paths.nodes.items[node].tier != TIER_STACKS;
		return 0;
	}
	TRY(ret);
	if (unlikely(t->paths.sites.items[object->site].is_special))
		return visit_special(t, object);
	TRY(object_scan(t, object));
	t->visited++;
	return 1;
}

int long_array_scan(struct tracer *t, struct frontier *frontier)
{
	struct long_array *array = vec_last(&frontier->arrays);
	struct block *holder = block_numbered(t, array->array >> BLOCK_SHIFT);
	vaddr_t to = MIN(array->at + BLOCK_BYTES, array->end);

	TRY(window_fill(t, &t->window, array->at, to, false));
	TRY(scan_elements(t, holder, array, to, t->window.bytes));
	if (to == array->end) {
		*map_at(&t->filled, array->array) = array->filled;
		frontier->arrays.len--;
	}
	return 0;
}
