#include "tests/mock/dumps.h"

#include <assert.h>
#include <sys/mman.h>

#include "base/map.h"
#include "base/time.h"
#include "hprof/hprof.h"

int mock_dump_take(struct collector *collector, unsigned threads, struct mock_dump *dump,
		   struct error *err)
{
	autoclose int spool = memfd_create("spool", 0), file = memfd_create("dump", 0);
	struct snapshot_options options = { { CLOCK_SOURCE_POLL, 60 * NS_PER_S, threads, UNKNOWN },
					    spool };
	autosnapshot struct snapshot snapshot = { 0 };
	autocapture struct capture capture = { 0 };
	struct hprof_totals totals = { 0 };
	struct jvm opened;
	int ret = collector_open(collector, &opened, err) ?:
			  snapshot_take(opened.gc, &options, &snapshot, &capture, err);

	jvm_close(&opened, false);
	ret = ret ?: hprof_write(&snapshot, &(struct hprof_options){ threads }, file, &totals);
	*dump = (struct mock_dump){ xcalloc(totals.bytes_written + 1, 1), totals.bytes_written,
				    capture.quality.complete && !capture.quality.approximate &&
					    !totals.unresolved,
				    capture.quality.collections_during };
	TRY(ret);
	return pread(file, dump->bytes, dump->len, 0) == (ssize_t)dump->len ? 0 : -EIO;
}

enum tag {
	JNI_GLOBAL = 1,
	FRAME = 3,
	STICKY_CLASS = 5,
	THREAD = 8,
	SEGMENT = 0x1c,
	CLASS = 0x20,
	INSTANCE,
	OBJECT_ARRAY,
	PRIMITIVE_ARRAY,
	END = 0x2c,
	UNKNOWN_ROOT = 0xff
};

/* Past its end it reads zeroes, and `at` is then beyond `end`. */
struct bytes {
	const uint8_t *all;
	size_t at, end;
};

static uint64_t next(struct bytes *in, size_t len)
{
	uint64_t value = 0;

	for (; len; len--, in->at++)
		value = value << 8 | (in->at < in->end ? in->all[in->at] : 0);
	return value;
}

static size_t value_bytes(uint64_t type)
{
	return type == 2 ? 8 : 1U << type % 4;
}

/* An object or a class, with `count` values of 8 bytes that lie `stride` apart; or a root. */
struct record {
	enum tag tag;
	vaddr_t id, class;
	size_t values_at, count, stride;
	uint32_t thread;
};

typedef VEC(struct record) records;

static void read_class(struct bytes *in, struct record *record)
{
	in->at += 4 + 6 * 8 + 4 + 2;
	record->count = next(in, 2);
	record->values_at = in->at + 9;
	record->stride = 17;
	for (size_t i = 0; i < record->count; i++) {
		in->at += 8;
		next(in, value_bytes(next(in, 1)));
	}
	for (size_t fields = next(in, 2); fields; fields--)
		in->at += 9;
}

static void read_object(struct bytes *in, struct record *record)
{
	size_t len;

	in->at += 4;
	record->class = record->tag == INSTANCE ? next(in, 8) : 0;
	len = next(in, 4);
	if (record->tag == OBJECT_ARRAY)
		record->class = next(in, 8);
	if (record->tag != INSTANCE)
		len *= record->tag == OBJECT_ARRAY ? 8 : value_bytes(next(in, 1));
	record->values_at = in->at;
	record->count = len / 8;
	in->at += len;
}

static bool read_segment(struct bytes in, records *all)
{
	while (in.at < in.end) {
		struct record record = { next(&in, 1), .stride = 8 };

		record.id = next(&in, 8);
		if (record.tag == CLASS)
			read_class(&in, &record);
		else if (record.tag >= INSTANCE && record.tag <= PRIMITIVE_ARRAY)
			read_object(&in, &record);
		else if (record.tag == JNI_GLOBAL || record.tag == FRAME || record.tag == THREAD)
			record.thread = next(&in, 8) >> 32;
		else if (record.tag != STICKY_CLASS && record.tag != UNKNOWN_ROOT)
			return false;
		vec_push(all, record);
	}
	return in.at == in.end;
}

static bool read_records(const struct mock_dump *dump, records *all)
{
	struct bytes in = { dump->bytes, sizeof("JAVA PROFILE 1.0.2") + 12, dump->len };
	enum tag tag = 0;

	while (in.at < in.end) {
		size_t len;

		tag = next(&in, 1);
		len = (uint32_t)next(&in, 8);
		if (in.at + len > in.end ||
		    (tag == SEGMENT &&
		     !read_segment((struct bytes){ in.all, in.at, in.at + len }, all)))
			return false;
		in.at += len;
	}
	return tag == END && in.at == in.end;
}

bool mock_dump_parses(const struct mock_dump *dump)
{
	autovec records all = { 0 };

	return read_records(dump, &all);
}

struct comparison {
	const struct mock_dump *dump;
	const struct graph *graph;
	const vaddr_t *addresses;
	struct map nodes; /* address -> index + 1, until its record is met */
	struct map roots; /* root_key() -> 1, likewise */
};

static uint64_t expected_value(const struct comparison *c, uint32_t index, size_t nth)
{
	const struct node *node = &c->graph->nodes.items[index];
	bool has_id = node->class >= MOCK_FIRST_LINKED;

	if (node->class == MOCK_LONGS || (has_id && !nth))
		return node_value(index, nth);
	index = node->targets.items[nth - has_id];
	return index == NO_NODE ? 0 : c->addresses[index];
}

static const char *object_fault(struct comparison *c, const struct record *record)
{
	uint64_t *after = map_find(&c->nodes, record->id);
	const struct node *node = after && *after ? &c->graph->nodes.items[*after - 1] : NULL;

	if (!node)
		return after ? "an object is there twice" : "an object is at no object's address";
	if ((record->tag == CLASS) != (node->class == MOCK_MIRROR) ||
	    (record->tag == PRIMITIVE_ARRAY) != (node->class == MOCK_LONGS) ||
	    (record->class && record->class != c->addresses[node->class]))
		return "an object has the wrong class";
	if (record->count != (node->class == MOCK_LONGS ?
				      node->length :
				      node->targets.len + (node->class >= MOCK_FIRST_LINKED)))
		return "an object has the wrong size";
	for (size_t i = 0; i < record->count; i++) {
		struct bytes in = { c->dump->bytes, record->values_at + i * record->stride,
				    c->dump->len };

		if (next(&in, 8) != expected_value(c, *after - 1, i))
			return "a field or an element is wrong";
	}
	*after = 0;
	return NULL;
}

static uint64_t root_key(enum tag tag, uint32_t thread, vaddr_t address)
{
	return address << 16 | thread << 8 | tag;
}

static const char *root_fault(struct comparison *c, const struct record *record)
{
	uint64_t *expected = map_find(&c->roots, root_key(record->tag, record->thread, record->id));

	if (expected && *expected) {
		*expected = 0;
		return NULL;
	}
	/* Array classes are not sticky, and the mock does not say which others should be. */
	return record->tag == STICKY_CLASS ? NULL : "a root is false, or is there twice";
}

static void expect(struct comparison *c)
{
	const struct graph *graph = c->graph;

	for (size_t i = 0; i < graph->nodes.len; i++)
		*map_at(&c->nodes, c->addresses[i]) = i + 1;
	*map_at(&c->roots, root_key(JNI_GLOBAL, 0, c->addresses[graph->jni_global])) = 1;
	for (uint32_t i = 0; i < MOCK_THREADS; i++) {
		/* JDK 8 links its threads newest first. */
		uint32_t serial = graph->jvm->options.is_jdk8 ? MOCK_THREADS - i : i + 1;

		*map_at(&c->roots,
			root_key(THREAD, serial, c->addresses[graph->threads[i].object])) = 1;
		for (size_t local = 0; local < MOCK_LOCALS; local++)
			*map_at(&c->roots,
				root_key(FRAME, serial,
					 c->addresses[graph->threads[i].locals[local]])) = 1;
	}
}

static bool any_left(const struct map *map)
{
	for (size_t i = 0; i < map->cap; i++)
		if (map->entries[i].value)
			return true;
	return false;
}

/* Sets *right to how many records agree before the first that does not. */
static const char *compare(struct comparison c, const records *all, size_t *right)
{
	const char *fault = NULL;

	expect(&c);
	for (*right = 0; *right < all->len && !fault; ++*right) {
		const struct record *record = &all->items[*right];

		fault = record->tag >= CLASS && record->tag <= PRIMITIVE_ARRAY ?
				object_fault(&c, record) :
				root_fault(&c, record);
	}
	if (!fault && any_left(&c.nodes))
		fault = "an object is missing";
	if (!fault && any_left(&c.roots))
		fault = "a root is missing";
	map_free(&c.nodes);
	map_free(&c.roots);
	return fault;
}

const char *mock_dump_fault(const struct mock_dump *dump, const struct collector *collector)
{
	const char *closest = "its records are broken";
	autovec records all = { 0 };
	size_t most_right = 0, right;

	if (!read_records(dump, &all))
		return closest;
	for (size_t i = 0; i <= collector->done; i++) {
		const char *fault = compare(
			(struct comparison){ dump, collector->graph, collector->addresses[i] },
			&all, &right);

		if (!fault)
			return NULL;
		closest = right >= most_right ? fault : closest;
		most_right = MAX(most_right, right);
	}
	return closest;
}
