#include "graph/netty.h"

/*
 * A chunk and its ByteBufs are not read at one instant, and a page that is cut into small pieces
 * has an end that none of them covers. So a megabyte is taken for spare room, and
 * less than this part of the used bytes may be no leak.
 */
#define LEAST_LEAKED_BYTES MIB
#define LEAST_LEAKED_PARTS 5

struct chunk {
	object_ref object;
	uint64_t size, used;
	uint64_t held, spare; /* of `used`: by ByteBufs; and in caches or free within pages */
};

struct pool {
	struct graph *graph;
	VEC(struct chunk) chunks; /* by object */
	VEC(struct buffer) added;
};

/* A negative int is from a torn read, and counts as 0. */
static uint64_t int_in(uint64_t value, unsigned shift)
{
	return MAX((int32_t)(value >> shift), 0);
}

static bool is_direct(const struct graph *graph, object_ref buffer)
{
	return buffer != NO_OBJECT &&
	       graph_class_of(graph, buffer)->native_role == IS_DIRECT_BUFFER;
}

/* With an alignment `memory` is a slice, and `base` has the Cleaner. */
static void add_chunk(struct pool *pool, object_ref object)
{
	static const char *const fields[] = { "memory", "base" };
	struct graph *graph = pool->graph;
	uint64_t value = graph_value(graph, object), size = int_in(value, 0);

	if (!size || !is_direct(graph, graph_follow(graph, object, "memory")))
		return;
	vec_push(&pool->chunks,
		 (struct chunk){ object, size, size - MIN(int_in(value, 32), size) });
	for (size_t i = 0; i < ARRAY_SIZE(fields) && graph->buffers.len; i++) {
		object_ref memory = graph_follow(graph, object, fields[i]);
		struct buffer *own = bsearch(&memory, graph->buffers.items, graph->buffers.len,
					     sizeof(*own), compare_u64);

		if (own)
			own->bytes -= MIN(own->bytes, size);
	}
}

/*
 * Up to 4.1.51 an entry has only a handle. Its low half numbers a node in a binary tree of the
 * chunk's pages, and it has a high half if it is a piece of that page.
 */
static uint64_t cached_bytes(const struct graph *graph, const struct chunk *chunk, uint64_t value)
{
	uint32_t node = value, count;
	const struct block *block;
	object_ref pages;

	if (!node)
		return int_in(value, 32);
	if (value == node)
		return chunk->size >> (31 - __builtin_clz(node));
	pages = graph_follow(graph, chunk->object, "subpages");
	count = pages == NO_OBJECT ? 0 : graph_shape(graph, pages)->slots;
	if ((node ^ count) >= count)
		return 0;
	block = graph_block(graph, pages);
	return int_in(
		graph_value(graph,
			    graph_slot_target(
				    graph, block,
				    block->slots[block_first_slot(block, object_index(pages)) +
						 (node ^ count)])),
		0);
}

/* A ByteBuf or an entry that is back in its recycler has no chunk, and a full page no `next`. */
static void add_part(struct pool *pool, object_ref object, enum native_role role)
{
	const struct graph *graph = pool->graph;
	object_ref of = graph_follow(graph, object, "chunk");
	struct chunk *chunk = pool->chunks.len ? bsearch(&of, pool->chunks.items, pool->chunks.len,
							 sizeof(*chunk), compare_u64) :
						 NULL;
	uint64_t value = graph_value(graph, object);

	if (!chunk)
		return;
	if (role == IS_POOLED_BUF) {
		uint64_t bytes = MIN(int_in(value, 0), chunk->size - chunk->held);

		chunk->held += bytes;
		vec_push(&pool->added,
			 (struct buffer){ object, bytes, BUFFER_DIRECT, NATIVE_BYTE_BUFS });
	} else if (role == IS_CACHE_ENTRY) {
		chunk->spare += cached_bytes(graph, chunk, value);
	} else if (graph_follow(graph, object, "next") != NO_OBJECT) {
		chunk->spare += MIN(int_in(value, 32) * int_in(value, 0), chunk->size);
	}
}

/* Whoever has one piece of a chunk keeps it all from being freed, but is not to blame for the rest.
 */
static void add_rest_of_chunks(const struct pool *pool)
{
	uint64_t size = 0, used = 0, held = 0, spare = 0, lost;

	vec_for_each(chunk, &pool->chunks) {
		size += chunk->size;
		used += chunk->used;
		held += chunk->held;
		spare += chunk->spare;
	}
	lost = used >= held + spare + LEAST_LEAKED_BYTES ? used - held - spare : 0;
	if (lost)
		vec_push(&pool->graph->unowned,
			 (struct unowned_native){ NATIVE_BYTE_BUFS, NULL, UNKNOWN, lost,
						  lost < used / LEAST_LEAKED_PARTS });
	if (size > held + lost)
		vec_push(&pool->graph->unowned,
			 (struct unowned_native){ NATIVE_POOL, NULL, UNKNOWN, size - held - lost });
}

void netty_settle(struct graph *graph)
{
	struct pool pool = { graph };

	vec_for_each(object, &graph->native_objects)
		if (graph_class_of(graph, *object)->native_role == IS_POOL_CHUNK)
			add_chunk(&pool, *object);
	vec_for_each(object, &graph->native_objects) {
		enum native_role role = graph_class_of(graph, *object)->native_role;

		if (role == IS_POOL_PAGE || role == IS_CACHE_ENTRY || role == IS_POOLED_BUF)
			add_part(&pool, *object, role);
		else if (role == IS_UNPOOLED_BUF &&
			 is_direct(graph, graph_follow(graph, *object, "buffer")))
			vec_push(&pool.added,
				 (struct buffer){ *object, int_in(graph_value(graph, *object), 0),
						  BUFFER_DIRECT, NATIVE_BYTE_BUFS });
	}
	add_rest_of_chunks(&pool);
	vec_for_each(buffer, &pool.added)
		vec_push(&graph->buffers, *buffer);
	vec_sort(&graph->buffers, compare_u64);
	vec_free(&pool.chunks);
	vec_free(&pool.added);
}
