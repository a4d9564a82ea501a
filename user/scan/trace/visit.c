/*
 * Counts marked objects and follows their references.
 *
 * The first few objects of each node are taken level by level, ahead of all else, so that the
 * shortest path claims a structure. The bulk waits in the queues of its blocks, and each block is
 * drained from one copy.
 */
#include "scan/trace/tracer.h"

#define THIN_OBJECTS 16
#define SMALLEST_WINDOW 256
#define WORTH_WHOLE_BLOCK 12
#define LONG_ARRAY_BYTES (4 * KIB)
#define MAX_OBJECT_COPY (64 * MIB)
/* Large arrays wait while the queues hold one entry for this many bytes of heap. */
#define HEAP_BYTES_PER_ENTRY 160

#define hot static inline __attribute__((always_inline))
#define cold static __attribute__((noinline))

cold void grow_queue(struct tracer *t, struct block *block)
{
	if (!block->queued)
		blocks_set_pending(t, block, true);
	t->queue_room += block->queue_cap / 2 + 14;
	block->queue_cap += block->queue_cap / 2 + 14;
	block->queue = xrealloc(block->queue, block->queue_cap, sizeof(*block->queue));
}

cold void push_thin(struct tracer *t, const struct block *block, vaddr_t address, uint32_t node)
{
	t->paths.nodes.items[node].entered++;
	vec_push(&t->frontiers[block->young].thin, (struct target){ address, node });
}

/* Returns whether it was unmarked. */
hot bool mark(struct block *block, uint32_t place)
{
	if (block->marks[place / 64] >> place % 64 & 1)
		return false;
	block->marks[place / 64] |= 1ULL << place % 64;
	return true;
}

hot void enqueue(struct tracer *t, struct block *block, uint32_t place, uint32_t node)
{
	if (unlikely(block->queued == block->queue_cap))
		grow_queue(t, block);
	block->queue[block->queued++] = node << PLACE_BITS | place;
}

hot bool mark_and_queue(struct tracer *t, struct block *block, vaddr_t address, uint32_t node)
{
	if (!mark(block, place_of(address)))
		return false;
	if (unlikely(t->paths.nodes.items[node].entered < THIN_OBJECTS))
		push_thin(t, block, address, node);
	else
		enqueue(t, block, place_of(address), node);
	t->marked++;
	return true;
}

struct block *tracer_push(struct tracer *t, vaddr_t address, uint32_t node)
{
	struct block *block = blocks_add(t, address);

	if (block)
		mark_and_queue(t, block, address, node);
	else
		vec_push(&t->strays, (struct target){ address, node });
	return block;
}

static struct slot slot_in(const struct tracer *t, const struct block *holder, vaddr_t address,
			   uint32_t node)
{
	return (struct slot){ address, holder->number, node, t->epoch,
			      t->layout.compressed_oops ? SLOT_NARROW : 0 };
}

/* Returns whether it marked the target. */
cold bool follow_carefully(struct tracer *t, struct block *holder, vaddr_t address, vaddr_t target,
			   uint32_t node)
{
	struct slot slot = slot_in(t, holder, address, node);
	struct block *block = blocks_add(t, target);
	bool young = !block || block->young, was_marked = is_marked(t, target);
	/* After a collection, stronger roots have yet to claim their young objects again. */
	bool waits = young && !holder->young &&
		     (t->committing || t->paths.nodes.items[node].tier > t->tier);

	if (waits || slot_leads_to(t, &slot, target))
		slots_add(t, slot);
	if (!waits)
		tracer_push(t, target, node);
	return !was_marked;
}

/* Sets *target to 0 for null. */
hot int load_reference(struct tracer *t, const uint8_t *field, vaddr_t *target, bool narrow)
{
	const struct gc *gc = t->gc;
	uint64_t word = narrow ? load_u32(field, 0) : load_u64(field, 0);
	vaddr_t found[2];
	int count;

	if (narrow) {
		*target = word ? t->layout.oop_base + (word << t->layout.oop_shift) : 0;
		return 0;
	}
	/* A null can have a colour too. No heap starts this low. */
	*target = word < BLOCK_BYTES ?
			  0 :
			  (word >> gc->colour_bits & gc->address_mask) | gc->address_base;
	if (likely(!(word & gc->stale_colours) || !*target))
		return 0;
	count = tracer_decode(t, word, 0, found);
	*target = count > 0 ? found[0] : 0;
	return MIN(count, 0);
}

hot bool follow(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target, uint32_t node)
{
	struct block *block = block_numbered(t, target >> BLOCK_SHIFT);

	if (block != holder) {
		if (unlikely(!block || block->watched > holder->young))
			return follow_carefully(t, holder, slot, target, node);
		block_note_target(holder->points_to, target);
	}
	return mark_and_queue(t, block, target, node);
}

/* In a heap whose references lead far, each of these steps misses the caches. */
cold void empty_outbox(struct tracer *t, struct block *holder)
{
	struct block *blocks[ARRAY_SIZE(t->outbox)];
	size_t count = t->outgoing;

	for (size_t i = 0; i < count; i++) {
		blocks[i] = block_numbered(t, t->outbox[i].target >> BLOCK_SHIFT) ?: holder;
		__builtin_prefetch(blocks[i]);
		__builtin_prefetch(&blocks[i]->marks[place_of(t->outbox[i].target) / 64]);
	}
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(blocks[i]->queue + blocks[i]->queued);
	for (const struct outgoing *each = t->outbox; each < t->outbox + count; each++)
		follow(t, holder, each->slot, each->target, each->node);
	t->outgoing = 0;
}

hot void follow_later(struct tracer *t, struct block *holder, vaddr_t slot, vaddr_t target,
		      uint32_t node)
{
	t->outbox[t->outgoing++] = (struct outgoing){ slot, target, node };
	if (unlikely(t->outgoing == ARRAY_SIZE(t->outbox)))
		empty_outbox(t, holder);
}

/* One object that is being visited. */
struct object {
	struct block *block;
	vaddr_t address;
	const uint8_t *copy;
	uint64_t bytes;
	uint32_t site;
};

hot void follow_field(struct tracer *t, const struct object *object, uint32_t offset,
		      vaddr_t target, uint32_t node, uint32_t own_node)
{
	if (follow(t, object->block, object->address + offset, target, node) && node != own_node &&
	    unlikely(t->paths.nodes.items[node].anchors < ANCHORS_PER_NODE))
		anchors_add(t, slot_in(t, object->block, object->address + offset, node), target);
}

hot int scan_fields(struct tracer *t, const struct object *object, bool narrow)
{
	const struct site *site = &t->paths.sites.items[object->site];

	for (struct edge *edge = site->edges, *end = edge + site->edge_count; edge < end; edge++) {
		uint32_t node = edge->node;
		vaddr_t target;

		TRY(load_reference(t, object->copy + edge->offset, &target, narrow));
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

/* Adds to *filled how many are not null. */
hot int scan_elements(struct tracer *t, struct block *holder, vaddr_t from, vaddr_t to,
		      uint32_t node, uint64_t *filled, bool narrow)
{
	const uint8_t *copy = t->window.bytes + (from - t->window.start);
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
	*filled += ret ? 0 : count;
	return ret;
}

hot int scan_array(struct tracer *t, const struct object *object, bool narrow)
{
	const struct site *site = &t->paths.sites.items[object->site];
	vaddr_t from = object->address + site->klass->base_bytes;
	struct long_array array = {
		object->address, from,
		from + (uint64_t)load_u32(object->copy, t->layout.length_offset) * (narrow ? 4 : 8),
		site->edges->node ?: paths_beyond(&t->paths, object->site, 0)
	};

	if (likely(object->bytes <= LONG_ARRAY_BYTES))
		return scan_elements(t, object->block, from, array.end, array.node, &array.filled,
				     narrow);
	vec_push(&t->frontiers[object->block->young].arrays, array);
	return 0;
}

/* A class that is never unloaded is a root, however its mirror was reached. */
cold int scan_statics(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	vaddr_t klass = load_u64(object->copy, t->roots.mirror_klass);
	uint64_t offset = site->klass->base_bytes, width = reference_bytes(t);
	uint64_t end = MIN(offset + width * load_u32(object->copy, t->roots.mirror_statics),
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

/* The frames of a parked virtual thread lie from its sp to the end of its stack. */
cold int scan_chunk(struct tracer *t, const struct object *object)
{
	const struct site *site = &t->paths.sites.items[object->site];
	uint64_t words = load_u32(object->copy, site->shape->chunk_size_offset);
	uint64_t from = site->klass->base_bytes +
			8 * MIN(load_u32(object->copy, site->shape->chunk_sp_offset), words);
	struct window frames = { object->address + from,
				 object->address + site->klass->base_bytes + 8 * words,
				 (uint8_t *)object->copy + from };
	uint32_t root = paths_root(&t->paths, TIER_STACKS, "virtual threads");

	return slots_add_guesses(
		t, &frames,
		(struct slot){ 0, object->block->number,
			       paths_child(&t->paths, root,
					   paths_step(&t->paths, TIER_STACKS, "(local variable)")),
			       t->epoch });
}

hot int scan(struct tracer *t, const struct object *object, bool narrow)
{
	enum klass_shape kind = t->paths.sites.items[object->site].kind;

	if (kind == KLASS_OBJECT_ARRAY)
		return scan_array(t, object, narrow);
	if (unlikely(kind >= KLASS_MIRROR))
		TRY(kind == KLASS_MIRROR ? scan_statics(t, object) : scan_chunk(t, object));
	return scan_fields(t, object, narrow);
}

/* Copies `span` bytes around the address, and at least `need` from it on. -EFAULT: it is no object.
 */
cold int copy_around(struct tracer *t, const struct block *block, vaddr_t address, uint64_t span,
		     uint64_t need)
{
	const struct region *region = tracer_region(t, address);
	vaddr_t start = address & -span,
		end = MAX(start + span + OBJECT_HEAD_BYTES, address + need);

	if (!region || need > MAX_OBJECT_COPY)
		return -EFAULT;
	end = MIN(end, region->allocating ? region->end : region->top);
	if (end <= address)
		return -EFAULT;
	return window_fill(t, &t->window, MAX(start, region->start), end,
			   span > 1 && region->allocating && (block->young || end > region->top));
}

hot bool holds(const struct window *window, vaddr_t address, uint64_t bytes)
{
	return address >= window->start && address + bytes <= window->end;
}

cold uint32_t look_up_site(struct tracer *t, uint32_t node, const struct klass *klass)
{
	size_t before = t->paths.sites.len;
	uint32_t site = paths_site(&t->paths, node, klass);

	if (t->paths.sites.len > before)
		seeds_of_instance(t, &t->paths.sites.items[site]);
	return site;
}

/* How much of an object a visit looks at. */
hot uint64_t needed_bytes(const struct site *site, uint64_t bytes)
{
	bool head_will_do = site->kind == KLASS_PRIMITIVE_ARRAY ||
			    (site->kind == KLASS_OBJECT_ARRAY && bytes > LONG_ARRAY_BYTES);

	return head_will_do ? site->klass->base_bytes : bytes;
}

/*
 * Sizes up an object from a copy made for it alone. One that was born while its block was being
 * copied can have a reference to it in that copy, and in its place what lay there before.
 */
cold int load_afresh(struct tracer *t, struct object *object, uint32_t node)
{
	const struct klass *klass;

	TRY(copy_around(t, object->block, object->address, 1, 0));
	klass = tracer_class(t, t->window.bytes, &object->bytes);
	if (!klass || object->bytes > t->region->end - object->address)
		return -EFAULT;
	if (!class_cache_find(&t->cache, object_key(&t->layout, t->window.bytes)))
		class_cache_add(&t->cache, klass, &t->layout);
	object->site = look_up_site(t, node, klass);
	if (object->site == NO_SITE)
		return -EFAULT;
	if (!holds(&t->window, object->address,
		   needed_bytes(&t->paths.sites.items[object->site], object->bytes)))
		TRY(copy_around(t, object->block, object->address, 1, object->bytes));
	object->copy = t->window.bytes;
	return holds(&t->window, object->address,
		     needed_bytes(&t->paths.sites.items[object->site], object->bytes)) ?
		       0 :
		       -EFAULT;
}

/* Fills in all but the block and the address. *span is how much to copy if need be, and grows. */
hot int load(struct tracer *t, struct object *object, uint32_t node, uint64_t *span)
{
	const struct window *window = &t->window;
	const struct node *path = &t->paths.nodes.items[node];
	const struct cached_class *class;
	uint64_t need;

	if (unlikely(!holds(window, object->address, 16))) {
		TRY(copy_around(t, object->block, object->address, *span, 0));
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
	if (unlikely(!holds(window, object->address, need) ||
		     (window->copied_twice &&
		      memcmp(object->copy, window->again + (object->address - window->start),
			     need) != 0)))
		return load_afresh(t, object, node);
	return 0;
}

/* A thread that runs is a root of its own, whichever field leads to it. Returns 0 to leave it to
 * that. */
cold bool move_to_thread_root(struct tracer *t, struct object *object)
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

cold int visit_special(struct tracer *t, struct object *object)
{
	bool is_thread = t->paths.sites.items[object->site].shape->java_thread_offset;

	if (is_thread && !move_to_thread_root(t, object))
		return 0;
	TRY(scan(t, object, t->layout.compressed_oops));
	/* Last, since a visit that fails is made again. */
	if (!is_thread)
		TRY(buffers_book(t, object->block, object->site, object->address, object->copy));
	t->visited++;
	return 1;
}

/* Returns 1 if the object is to be counted. */
hot int visit(struct tracer *t, struct object *object, uint32_t node, uint64_t *span, bool narrow)
{
	int ret = load(t, object, node, span);

	if (unlikely(ret == -EFAULT)) {
		t->unreadable += t->paths.nodes.items[node].tier != TIER_STACKS;
		return 0;
	}
	TRY(ret);
	if (unlikely(t->paths.sites.items[object->site].is_special))
		return visit_special(t, object);
	TRY(scan(t, object, narrow));
	t->visited++;
	return 1;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct target *)a)->address, ((const struct target *)b)->address);
}

static int visit_level(struct tracer *t, struct frontier *frontier)
{
	autovec targets level = frontier->thin;
	int ret = 0;

	frontier->thin = (targets){ 0 };
	vec_sort(&level, by_address);
	t->window.end = 0;
	vec_for_each(target, &level) {
		struct object object = { block_numbered(t, target->address >> BLOCK_SHIFT),
					 target->address };
		const struct target *ahead = MIN(target + 3, vec_last(&level));
		uint64_t span = ahead > target && ahead->address - target->address < MEM_PAGE ?
					MEM_PAGE :
					OBJECT_HEAD_BYTES;

		ret = ret < 0 ? ret :
				visit(t, &object, target->node, &span, t->layout.compressed_oops);
		if (ret > 0)
			blocks_book(t, object.block,
				    (struct booking){ object.site, place_of(object.address), 1,
						      (int64_t)object.bytes });
		if (ret < 0)
			vec_push(&frontier->thin, *target);
	}
	return MIN(ret, 0);
}

hot void add_pending(struct tracer *t, uint32_t site, uint64_t bytes)
{
	struct amount *pending = &t->paths.sites.items[site].pending;

	if (unlikely(!pending->instances++))
		vec_push(&t->touched_sites, site);
	pending->bytes += (int64_t)bytes;
}

/* False if a field needs more than this. Following the others again does no harm. */
hot bool scan_routinely(struct tracer *t, struct block *block, const struct site *site,
			const uint8_t *copy, vaddr_t address, bool narrow)
{
	for (const struct edge *edge = site->edges, *end = edge + site->edge_count; edge < end;
	     edge++) {
		vaddr_t target;

		if (unlikely(load_reference(t, copy + edge->offset, &target, narrow) < 0))
			return false;
		if (!target)
			continue;
		if (unlikely(target == address ||
			     (!edge->is_bulk && (!edge->node || !is_marked(t, target)))))
			return false;
		if (target >> BLOCK_SHIFT != address >> BLOCK_SHIFT)
			follow_later(t, block, address + edge->offset, target, edge->node);
		else if (mark(block, place_of(target)))
			enqueue(t, block, place_of(target), edge->node);
	}
	return true;
}

/*
 * The trace spends its time here. Visits plain objects that lie in the window and are of the class
 * that their node last had, and returns the index of the first in the queue that is not.
 */
hot uint32_t visit_routinely(struct tracer *t, struct block *block, uint32_t first, bool narrow)
{
	const struct object_layout layout = t->layout;
	const struct window window = t->window;
	const struct node *nodes = t->paths.nodes.items;
	const struct site *sites = t->paths.sites.items;
	vaddr_t start = (vaddr_t)block->number << BLOCK_SHIFT;
	uint32_t i;

	for (i = first; i < block->queued; i++) {
		vaddr_t address = start + 8ULL * (block->queue[i] % BLOCK_WORDS);
		uint32_t index = nodes[block->queue[i] >> PLACE_BITS].last_site;
		const struct site *site = &sites[index];
		const uint8_t *copy = window.bytes + (address - window.start);
		uint64_t bytes;

		if (unlikely(!holds(&window, address, site->routine_bytes) ||
			     object_key(&layout, copy) != site->class.key || (copy[0] & 3) == 3 ||
			     !nodes[block->queue[i] >> PLACE_BITS].last_class))
			break;
		bytes = cached_size(&site->class, &layout, copy);
		if (unlikely(bytes > BLOCK_BYTES ||
			     (window.copied_twice &&
			      memcmp(copy, window.again + (address - window.start),
				     site->routine_bytes) != 0) ||
			     !scan_routinely(t, block, site, copy, address, narrow)))
			break;
		add_pending(t, index, bytes);
	}
	t->visited += i - first;
	return i;
}

hot int drain_as(struct tracer *t, struct block *block, uint32_t *done, bool narrow)
{
	uint64_t span = block->queued >= WORTH_WHOLE_BLOCK ? BLOCK_BYTES : SMALLEST_WINDOW;
	vaddr_t start = (vaddr_t)block->number << BLOCK_SHIFT;

	for (*done = 0; *done < block->queued;) {
		struct object object = { block,
					 start + 8ULL * (block->queue[*done] % BLOCK_WORDS) };
		int ret = visit(t, &object, block->queue[*done] >> PLACE_BITS, &span, narrow);

		TRY(ret);
		if (ret)
			add_pending(t, object.site, object.bytes);
		*done = ret ? visit_routinely(t, block, *done + 1, narrow) : *done + 1;
		empty_outbox(t, block);
	}
	return 0;
}

static int drain(struct tracer *t, struct block *block)
{
	uint32_t done;
	int ret;

	t->window.end = 0;
	ret = t->layout.compressed_oops ? drain_as(t, block, &done, true) :
					  drain_as(t, block, &done, false);
	vec_for_each(site, &t->touched_sites) {
		struct amount *pending = &t->paths.sites.items[*site].pending;

		blocks_book(t, block,
			    (struct booking){ *site, MANY, (int16_t)pending->instances,
					      pending->bytes });
		*pending = (struct amount){ 0 };
	}
	t->touched_sites.len = 0;
	block->queued -= done;
	if (block->queued) {
		memmove(block->queue, block->queue + done, block->queued * sizeof(*block->queue));
		return ret;
	}
	free(block->queue);
	block->queue = NULL;
	t->queue_room -= block->queue_cap;
	block->queue_cap = 0;
	blocks_set_pending(t, block, block->needs_rescan);
	return ret;
}

/* No node is kept for each object, but a block's bookings mostly leave only one for its class. */
static uint32_t site_booked_for(const struct tracer *t, const struct block *block, uint32_t place,
				const struct klass *klass, bool *is_guess)
{
	const struct booking *best = NULL;

	*is_guess = false;
	vec_for_each(booking, &block->bookings) {
		if (booking->place == place && booking->instances > 0) {
			*is_guess = false;
			return booking->site;
		}
		if (booking->place != MANY || t->paths.sites.items[booking->site].klass != klass)
			continue;
		*is_guess |= best && best->site != booking->site;
		if (!best || booking->instances > best->instances)
			best = booking;
	}
	return best ? best->site : NO_SITE;
}

static int rescan_object(struct tracer *t, struct block *block, vaddr_t address)
{
	uint64_t span = BLOCK_BYTES, marked = t->marked;
	struct object object = { block, address };
	bool is_guess;
	int ret = load(t, &object, t->paths.overflow_root, &span);

	if (ret < 0)
		return ret == -EFAULT ? 0 : ret;
	object.site = site_booked_for(t, block, place_of(address),
				      t->paths.sites.items[object.site].klass, &is_guess);
	if (object.site == NO_SITE)
		return 0;
	t->rescanning = true;
	ret = scan(t, &object, t->layout.compressed_oops);
	t->rescanning = false;
	t->guessed_paths |= is_guess && t->marked > marked;
	return ret;
}

static int rescan(struct tracer *t, struct block *block)
{
	uint64_t marks[ARRAY_SIZE(block->marks)];

	/* What the rescan itself marks here is yet to be visited. */
	memcpy(marks, block->marks, sizeof(marks));
	t->window.end = 0;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		for (uint64_t word = marks[i]; word; word &= word - 1)
			TRY(rescan_object(t, block,
					  ((vaddr_t)block->number << BLOCK_SHIFT) +
						  8 * (64 * i + __builtin_ctzll(word))));
	block->needs_rescan = false;
	blocks_set_pending(t, block, block->queued);
	return 0;
}

static int scan_long_array(struct tracer *t, struct frontier *frontier)
{
	struct long_array *array = vec_last(&frontier->arrays);
	struct block *holder = block_numbered(t, array->array >> BLOCK_SHIFT);
	vaddr_t to = MIN(array->at + BLOCK_BYTES, array->end);

	TRY(window_fill(t, &t->window, array->at, to, false));
	TRY(t->layout.compressed_oops ?
		    scan_elements(t, holder, array->at, to, array->node, &array->filled, true) :
		    scan_elements(t, holder, array->at, to, array->node, &array->filled, false));
	array->at = to;
	if (to == array->end) {
		*map_at(&t->filled, array->array) = array->filled;
		frontier->arrays.len--;
	}
	return 0;
}

int visit_some(struct tracer *t, struct frontier *frontier)
{
	struct block *block;

	if (frontier->thin.len)
		return visit_level(t, frontier) ?: 1;
	if (frontier->arrays.len &&
	    (!frontier->pending_count || t->queue_room < t->view.used / HEAP_BYTES_PER_ENTRY))
		return scan_long_array(t, frontier) ?: 1;
	block = blocks_next_pending(t, frontier);
	if (!block)
		return 0;
	return (block->queued ? drain(t, block) : rescan(t, block)) ?: 1;
}
