#include "hprof/read/dump.h"

static struct dump *dump_of(struct object_reader *reader)
{
	return container_of(reader, struct dump, reader);
}

/* Sets dump->last_read to the object that has the number, or of which it is a slice. */
static int seek_number(struct dump *dump, uint32_t number)
{
	const struct checkpoint *all = dump->survey.checkpoints.items;
	size_t low = 0, high = dump->survey.checkpoints.len;
	struct dump_record record;
	struct checkpoint at;

	if (number >= dump->survey.numbers)
		return -EBADMSG;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(all[middle].number <= number ? &low : &high) = middle;
	}
	at = all[low];
	do {
		TRY(survey_next_object(&dump->survey.cursor, &at.position, &record));
		at.number += record_numbers(&record);
	} while (at.number <= number);
	dump->last_read = record;
	return 0;
}

static int seek_id(struct dump *dump, uint64_t id)
{
	if (dump->last_read.tag && dump->last_read.id == id)
		return 0;
	return seek_number(dump, ids_find(&dump->survey.ids, &(struct id_memo){ 0 }, id));
}

static int object_at(struct object_reader *reader, vaddr_t id, struct heap_object *object)
{
	struct dump *dump = dump_of(reader);
	const struct dump_classes *classes = &dump->classes;

	*object = (struct heap_object){ id, classes->all.items[classes->mirror].layout };
	if (dump_class_with_id(classes, id))
		return 0;
	TRY(seek_id(dump, id));
	object->class = dump_class_of(classes, &dump->last_read)->layout;
	return 0;
}

static int read_fields(struct object_reader *reader, vaddr_t id, const struct class_field *fields,
		       size_t count, uint64_t *values)
{
	struct dump *dump = dump_of(reader);
	struct cursor *c = &dump->survey.cursor;

	TRY(seek_id(dump, id));
	for (size_t i = 0; i < count; i++) {
		c->at = dump->last_read.end - fields[i].offset;
		values[i] = fields[i].offset ?
				    cursor_take(c, fields[i].type == T_OBJECT ?
							   c->id_bytes :
							   primitive_bytes(fields[i].type)) :
				    0;
	}
	return c->error;
}

static int read_elements(struct object_reader *reader, struct heap_object array, void *elements,
			 size_t max_bytes)
{
	struct dump *dump = dump_of(reader);
	struct cursor *c = &dump->survey.cursor;
	unsigned width = primitive_bytes(array.class->element);
	size_t bytes;

	TRY(seek_id(dump, array.address));
	bytes = MIN(dump->last_read.end - dump->last_read.body, max_bytes / width * width);
	c->at = dump->last_read.body;
	for (size_t at = 0; at < bytes; at += width)
		memcpy((uint8_t *)elements + at, &(uint64_t){ cursor_take(c, width) }, width);
	return c->error ?: (int)bytes;
}

void dump_open_reader(struct dump *dump)
{
	dump->reader = (struct object_reader){ object_at, read_fields, read_elements };
}

static int find(const struct locator *locator, uint32_t node, object_ref object,
		struct heap_object *found)
{
	struct dump *dump = dump_of(locator->objects);
	vaddr_t first = graph_block(locator->nodes->graph, object)->start;
	int ret = first ? seek_number(dump, first / 8 - 1 + object_index(object)) : -EBADMSG;

	(void)node;
	return ret						      ? unless_missing(ret) :
	       object_at(locator->objects, dump->last_read.id, found) ?:
									1;
}

static int must_repeat(const struct locator *locator, int result)
{
	return result < 0 ? result : graph_should_stop(locator->nodes->graph);
}

struct locator dump_locator(struct dump *dump, const struct nodes *nodes)
{
	return (struct locator){ nodes, &dump->reader, find, must_repeat };
}
