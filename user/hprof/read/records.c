#include "hprof/read/records.h"

static int take_value(struct cursor *c, unsigned *type, uint64_t *value)
{
	unsigned bytes;

	*type = cursor_take(c, 1);
	bytes = stored_value_bytes(*type, c->id_bytes);
	if (bytes && value)
		*value = cursor_take(c, bytes);
	return c->error ?: bytes ? 0 : -EBADMSG;
}

static int take_fields(struct cursor *c, bool is_static, field_handler *handle, void *context)
{
	for (unsigned left = cursor_take(c, 2); left; left--) {
		uint64_t name = cursor_take_id(c), value = 0;
		unsigned type;

		TRY(take_value(c, &type, is_static ? &value : NULL));
		if (handle)
			handle(context, is_static, name, type, value);
	}
	return c->error;
}

int records_read_class(struct cursor *c, struct class_head *head, field_handler *handle,
		       void *context)
{
	head->id = cursor_take_id(c);
	c->at += 4;
	head->super = cursor_take_id(c);
	head->loader = cursor_take_id(c);
	head->signers = cursor_take_id(c);
	head->protection_domain = cursor_take_id(c);
	/* Two ids are reserved. The size that follows is not the JVM's, but that of the record. */
	c->at += 2ULL * c->id_bytes + 4;
	for (unsigned constants = cursor_take(c, 2); constants; constants--) {
		c->at += 2;
		TRY(take_value(c, &(unsigned){ 0 }, &(uint64_t){ 0 }));
	}
	return take_fields(c, true, handle, context) ?: take_fields(c, false, handle, context);
}

static int skip_object(struct cursor *c, struct dump_record *record)
{
	unsigned width = c->id_bytes;

	record->id = cursor_take_id(c);
	c->at += 4;
	if (record->tag == INSTANCE_DUMP) {
		record->class_id = cursor_take_id(c);
		record->body = c->at + 4;
		c->at = record->body + cursor_take(c, 4);
		return 0;
	}
	record->length = cursor_take(c, 4);
	record->class_id = cursor_take(c, record->tag == OBJECT_ARRAY_DUMP ? c->id_bytes : 1);
	if (record->tag == PRIMITIVE_ARRAY_DUMP)
		width = stored_value_bytes(record->class_id, 0);
	record->body = c->at;
	c->at += (uint64_t)record->length * width;
	return width ? 0 : -EBADMSG;
}

static int skip_within_heap(struct cursor *c, struct dump_record *record)
{
	switch (record->tag) {
	case CLASS_DUMP:
		return records_read_class(c, &(struct class_head){ 0 }, NULL, NULL);
	case INSTANCE_DUMP:
	case OBJECT_ARRAY_DUMP:
	case PRIMITIVE_ARRAY_DUMP:
		return skip_object(c, record);
	case JNI_GLOBAL:
		c->at += 2ULL * c->id_bytes;
		return 0;
	case JNI_LOCAL:
	case JAVA_FRAME:
	case THREAD_OBJECT:
		c->at += c->id_bytes + 8;
		return 0;
	case NATIVE_STACK:
	case THREAD_BLOCK:
		c->at += c->id_bytes + 4;
		return 0;
	case STICKY_CLASS:
	case MONITOR_USED:
	case UNKNOWN_ROOT:
		c->at += c->id_bytes;
		return 0;
	default:
		return -EBADMSG;
	}
}

/* Older JVMs write a heap record's length last, so one that died has left it at 0. */
static uint64_t heap_end_of(struct cursor *c, uint64_t length)
{
	const uint8_t *first = !length && c->at < c->file_bytes ? cursor_view(c, c->at, 1) : NULL;

	return first && *first >= CLASS_DUMP && *first <= PRIMITIVE_ARRAY_DUMP ? UINT64_MAX :
										 c->at + length;
}

static int skip_top_level(struct cursor *c, struct position *position, struct dump_record *record)
{
	unsigned tag = record->tag;
	uint32_t length = cursor_take(c, 8); /* the upper half is a time */

	record->tag += TOP_LEVEL;
	record->body = c->at;
	if (tag == HEAP_DUMP || tag == HEAP_DUMP_SEGMENT) {
		position->heap_end = heap_end_of(c, length);
		return 0;
	}
	c->at += length;
	return (tag && tag <= LAST_AGENT_RECORD) || tag == DUMP_END ? 0 : -EBADMSG;
}

int records_next_other(struct cursor *c, struct position *position, struct dump_record *record)
{
	bool is_in_heap = position->at < position->heap_end;
	int ret;

	c->at = position->at;
	*record = (struct dump_record){ cursor_take(c, 1), position->at + 1 };
	ret = is_in_heap ? skip_within_heap(c, record) : skip_top_level(c, position, record);
	TRY(c->error ?: ret);
	if (is_in_heap && c->at > position->heap_end)
		return -EBADMSG;
	if (c->at > c->file_bytes)
		return -ENODATA;
	position->at = record->end = c->at;
	return 0;
}
