#include "live/fetched_blocks.h"

/* Of one object, and of a block. A longer array is cut into slices. */
#define MAX_SLOTS MAX_BLOCK_OBJECTS
#define MAX_OBJECTS (MAX_BLOCK_OBJECTS / 2)

struct packer {
	struct graph *graph;
	struct block_builder builder;
	uint64_t starts[MAX_OBJECTS / 64 + 1];
	bool is_uncounted[MAX_OBJECTS];
};

static int uncount(struct packer *p, struct block *block)
{
	if (!memchr(p->is_uncounted, true, block->count))
		return 0;
	TRY(block_uncount(&p->graph->arena, block));
	for (uint32_t i = 0; i < block->count; i++)
		if (!p->is_uncounted[i])
			block_count(block, i);
	return 0;
}

static int flush(struct packer *p)
{
	struct block_builder *b = &p->builder;

	for (uint32_t i = 0; i < b->far_count; i++)
		b->slots[i] = b->count + i;
	b->end = b->start + 8ULL * b->count;
	vec_push(&p->graph->blocks, (struct block){ 0 });
	TRY(block_build(&p->graph->arena, b, vec_last(&p->graph->blocks)));
	TRY(uncount(p, vec_last(&p->graph->blocks)));
	b->start = b->end;
	b->count = b->far_count = b->shape_count = b->value_count = 0;
	memset(p->starts, 0, sizeof(p->starts));
	return 0;
}

/* An array that is to be digested later gets a block to itself. */
static int pack(struct packer *p, const struct fetched_object *object, const vaddr_t *targets)
{
	struct block_builder *b = &p->builder;
	uint64_t bit;

	if (b->count == MAX_OBJECTS || b->far_count + object->target_count > MAX_SLOTS ||
	    (b->count && object->lacks_digest))
		TRY(flush(p));
	bit = b->start % 512 / 8 + b->count;
	p->starts[bit / 64] |= 1ULL << bit % 64;
	if (object->has_value)
		b->values[b->value_count++] = (struct object_value){ b->count, object->value };
	p->is_uncounted[b->count] = object->is_read && !object->is_counted;
	b->shapes[b->shape_count] = object->shape;
	b->shapes[b->shape_count].slots = object->target_count;
	b->shape_of[b->count] = b->shape_count++;
	for (uint32_t i = 0; i < object->target_count; i++)
		b->far[b->far_count++] = targets[object->first_target + i];
	b->first_slot[++b->count] = b->far_count;
	return object->lacks_digest ? flush(p) : 0;
}

static int cut_long_arrays(struct fetcher *f, struct graph *graph)
{
	for (size_t i = 0, end = f->objects.len; i < end; i++) {
		const struct fetched_object array = f->objects.items[i];

		f->objects.items[i].target_count = MIN(array.target_count, MAX_SLOTS);
		for (uint32_t at = MAX_SLOTS; at < array.target_count; at += MAX_SLOTS) {
			struct fetched_object slice = { .shape = { array.shape.class },
							array.first_target + at,
							MIN(array.target_count - at, MAX_SLOTS) };

			vec_push(&graph->extras,
				 (struct extra_edge){ fetched_address(i),
						      fetched_address(f->objects.len),
						      UNNAMED_FIELD });
			arena_push(f->arena, &f->objects, slice);
		}
	}
	return 0;
}

/* The last listing has every mirror, with all beyond it. An earlier copy may have been cut short.
 */
static void drop_earlier_mirrors(struct fetcher *f, const struct graph *graph)
{
	for (size_t i = 0; i < f->first_of_listing; i++)
		if (graph->classes.items[f->objects.items[i].shape.class].kind == CLASS_MIRROR)
			f->objects.items[i] = (struct fetched_object){ 0 };
}

void fetched_edge_add(const struct fetcher *f, struct fetched_edge edge, vaddr_t from,
		      struct graph *graph)
{
	const struct graph_class *class =
		&graph->classes.items[f->objects.items[edge.from].shape.class];
	bool is_of_slot = edge.field == NO_INDEX;
	uint32_t field = is_of_slot ? class_field_at(class, edge.place) : edge.field;

	if (!is_of_slot || graph->fields.items[field].tier < TIER_NEVER)
		vec_push(&graph->extras, (struct extra_edge){ from, edge.to, field });
}

int fetched_blocks_add(struct fetcher *f, struct graph *graph)
{
	autofree struct packer *p = xcalloc(1, sizeof(*p));

	p->graph = graph;
	p->builder.start = FIRST_FETCHED_ADDRESS;
	p->builder.starts = p->starts;
	vec_for_each(edge, &f->edges)
		fetched_edge_add(f, *edge, fetched_address(edge->from), graph);
	drop_earlier_mirrors(f, graph);
	TRY(cut_long_arrays(f, graph));
	vec_for_each(object, &f->objects)
		TRY(pack(p, object, f->targets.items));
	graph->aliases = f->by_address;
	f->by_address = (struct map){ 0 };
	return p->builder.count ? flush(p) : 0;
}
