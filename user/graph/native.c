#include "graph/native.h"

#include "graph/netty.h"

#define MAX_BUFFER_BYTES (1ULL << 47)
#define UNMAPPER "sun.nio.ch.FileChannelImpl$Unmapper"
/* What zlib allocates with the settings that the JDK gives it: its tables, and its own state. */
#define DEFLATER_BYTES (262 * KIB)
#define INFLATER_BYTES (39 * KIB)
/* An Inflater gets it with its first output. */
#define WINDOW_BYTES (32 * KIB)

struct amount {
	uint64_t count, bytes;
};

/*
 * The JDK lists each Cleaner until it has run, so all of those are reached. What they have beyond
 * the reached owners is not yet freed.
 */
struct survey {
	struct graph *graph;
	uint64_t owned[NR_BUFFER_KINDS], listed[NR_BUFFER_KINDS];
	bool has_unknown_buffers;
	struct map claimed; /* streams and resource lists that have a reached owner, + 1 */
	struct map
		resources; /* likewise those that were counted, since a torn list may be a ring */
	struct amount unclaimed[NR_NATIVE_KINDS];
};

/*
 * A Cleaner has a `next` of its own, beside that of Reference. It is the first of its slots so
 * named. A PhantomCleaner has a `node` until it has run.
 */
static bool has_run(const struct graph *graph, object_ref cleaner)
{
	const struct graph_class *class = graph_class_of(graph, cleaner);
	const struct block *block = graph_block(graph, cleaner);
	const uint16_t *slots = &block->slots[block_first_slot(block, object_index(cleaner))];

	if (!strcmp(class->name, PHANTOM_CLEANER))
		return graph_follow(graph, cleaner, "node") == NO_OBJECT;
	for (uint32_t i = 0; i < class->field_count; i++)
		if (!strcmp(graph->fields.items[class->first_field + i].name, "next"))
			return graph_slot_target(graph, block, slots[i]) == cleaner;
	return false;
}

/* A buffer that owns its memory has a Cleaner, whose task knows the size. A slice has none. */
static void add_buffer(struct survey *s, object_ref object, object_ref cleaner)
{
	struct graph *graph = s->graph;
	struct buffer buffer = { object };
	object_ref task;

	if (cleaner == NO_OBJECT)
		return;
	s->has_unknown_buffers |= graph_class_of(graph, cleaner)->native_role != IS_CLEANER;
	task = graph_follow(
		graph, cleaner,
		strcmp(graph_class_of(graph, cleaner)->name, PHANTOM_CLEANER) ? "thunk" : "action");
	if (task == NO_OBJECT || has_run(graph, cleaner))
		return;
	buffer.bytes = graph_value(graph, task) % MAX_BUFFER_BYTES;
	buffer.kind = graph_class_is(graph, graph_class_of(graph, task), UNMAPPER) ? BUFFER_MAPPED :
										     BUFFER_DIRECT;
	(object == cleaner ? s->listed : s->owned)[buffer.kind] += buffer.bytes;
	if (object != cleaner && buffer.bytes)
		vec_push(&graph->buffers, buffer);
}

/* A stream's address is 0 once it has been ended. */
static uint64_t stream_bytes(const struct graph *graph, object_ref stream, bool deflates)
{
	return !graph_value(graph, stream) ? 0 : deflates ? DEFLATER_BYTES : INFLATER_BYTES;
}

/* A confined list of later JDKs keeps its first resource apart, in `cache`. */
static uint64_t resource_bytes(struct survey *s, object_ref list)
{
	static const char *const heads[] = { "fst", "cache" };
	uint64_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++)
		for (object_ref at = graph_follow(s->graph, list, heads[i]);
		     at != NO_OBJECT && !(*map_at(&s->resources, at + 1))++;
		     at = graph_follow(s->graph, at, "next"))
			bytes += graph_value(s->graph, at) % MAX_BUFFER_BYTES;
	return bytes;
}

static void claim(struct survey *s, object_ref owner, enum native_role role)
{
	bool is_session = role == IS_SESSION;
	object_ref held = graph_follow(s->graph, owner, is_session ? "resourceList" : "zsRef");
	uint64_t bytes;

	/* A session's state is negative once it is closed. */
	if (held == NO_OBJECT || (*map_at(&s->claimed, held + 1))++ ||
	    (is_session && (int32_t)graph_value(s->graph, owner) < 0))
		return;
	bytes = is_session ? resource_bytes(s, held) :
			     stream_bytes(s->graph, held, role == IS_DEFLATER);
	if (bytes && role == IS_INFLATER && !graph_value(s->graph, owner))
		bytes -= WINDOW_BYTES;
	if (bytes)
		vec_push(&s->graph->buffers,
			 (struct buffer){ owner, bytes, BUFFER_DIRECT,
					  is_session ? NATIVE_SEGMENTS : NATIVE_ZLIB });
}

static void add_owner(struct survey *s, object_ref object)
{
	enum native_role role = graph_class_of(s->graph, object)->native_role;

	if (role == IS_DIRECT_BUFFER)
		add_buffer(s, object, graph_follow(s->graph, object, "cleaner"));
	else if (role == IS_CLEANER)
		add_buffer(s, object, object);
	else if (role == IS_DEFLATER || role == IS_INFLATER || role == IS_SESSION)
		claim(s, object, role);
}

static void add_unclaimed(struct survey *s, object_ref object)
{
	enum native_role role = graph_class_of(s->graph, object)->native_role;
	bool is_list = role == IS_RESOURCE_LIST;
	struct amount *amount = &s->unclaimed[is_list ? NATIVE_SEGMENTS : NATIVE_ZLIB];
	uint64_t bytes;

	if ((!is_list && role != IS_DEFLATER_STREAM && role != IS_INFLATER_STREAM) ||
	    map_find(&s->claimed, object + 1))
		return;
	bytes = is_list ? resource_bytes(s, object) :
			  stream_bytes(s->graph, object, role == IS_DEFLATER_STREAM);
	amount->count += bytes != 0;
	amount->bytes += bytes;
}

static void keep_reached(const struct nodes *nodes, object_list *objects)
{
	size_t kept = 0;

	vec_for_each(object, objects)
		if (nodes_of_object(nodes, *object) != NO_NODE &&
		    graph_shape(nodes->graph, *object)->words)
			objects->items[kept++] = *object;
	objects->len = kept;
}

void native_settle(struct nodes *nodes)
{
	struct graph *graph = nodes->graph;
	struct survey s = { graph };

	keep_reached(nodes, &graph->native_objects);
	vec_for_each(object, &graph->native_objects)
		add_owner(&s, *object);
	vec_for_each(object, &graph->native_objects)
		add_unclaimed(&s, *object);
	for (size_t i = 0; i < NR_BUFFER_KINDS; i++)
		graph->unreached_buffers[i] = s.has_unknown_buffers ?
						      UNKNOWN :
						      s.listed[i] - MIN(s.owned[i], s.listed[i]);
	for (enum native_kind kind = 0; kind < NR_NATIVE_KINDS; kind++)
		if (s.unclaimed[kind].bytes)
			vec_push(&graph->unowned,
				 (struct unowned_native){ kind, NULL, s.unclaimed[kind].count,
							  s.unclaimed[kind].bytes });
	netty_settle(graph);
	vec_for_each(buffer, &graph->buffers)
		if (buffer->kind == BUFFER_DIRECT)
			nodes->all.items[nodes_of_object(nodes, buffer->object)].direct_bytes =
				buffer->bytes;
	vec_free(&graph->native_objects);
	map_free(&s.claimed);
	map_free(&s.resources);
}

const struct buffer *native_find(const struct graph *graph, object_ref object)
{
	return graph->buffers.len && graph_class_of(graph, object)->native_role ?
		       bsearch(&object, graph->buffers.items, graph->buffers.len,
			       sizeof(struct buffer), compare_u64) :
		       NULL;
}
