/* Goes through the records of a dump, and through those within its heap records. */
#pragma once

#include "heap/layouts.h"
#include "hprof/format.h"
#include "hprof/read/cursor.h"

/* Added to the tag of a record that is not within a heap record. */
#define TOP_LEVEL 0x100

/* Between two records. */
struct position {
	uint64_t at;
	uint64_t heap_end; /* of the heap record that it is in, if this is beyond `at` */
};

struct dump_record {
	unsigned tag;
	uint64_t body,
		end; /* an object's body is its fields or elements; any other's follows its tag */
	/* The rest only of instances and arrays. */
	uint64_t id;
	uint64_t class_id; /* of a primitive array, its enum basic_type */
	uint32_t length; /* of an array */
};

static inline bool record_is_object(const struct dump_record *record)
{
	return record->tag >= INSTANCE_DUMP && record->tag <= PRIMITIVE_ARRAY_DUMP;
}

/* In the file. 0 if that is no type. */
static inline unsigned stored_value_bytes(unsigned type, unsigned id_bytes)
{
	if (type == REFERENCE_TYPE)
		return id_bytes;
	return type >= T_BOOLEAN && type <= T_LONG ? primitive_bytes(type) : 0;
}

/* The parts of a CLASS_DUMP that come before its fields. */
struct class_head {
	uint64_t id, super, loader, signers, protection_domain;
};

/* An instance field has no value. */
typedef void field_handler(void *context, bool is_static, uint64_t name, unsigned type,
			   uint64_t value);

/* Reads from c->at to the record's end. `handle` may be NULL. Fails as records_next(). */
int records_read_class(struct cursor *c, struct class_head *head, field_handler *handle,
		       void *context) must_check;

int records_next_other(struct cursor *c, struct position *position,
		       struct dump_record *record) must_check;

/*
 * Reads the head of a record, which is then known to be whole, and moves past it; but into a heap
 * record. -ENODATA at the file's end, -EBADMSG if that is no record, or the error of a read.
 */
must_check hot int records_next(struct cursor *c, struct position *position,
				struct dump_record *record)
{
	const unsigned id = c->id_bytes, head = 1 + id + 4 + id + 4;
	uint64_t at = position->at, limit = MIN(position->heap_end, c->file_bytes);
	const uint8_t *bytes = likely(at + head <= limit) ? cursor_view(c, at, head) : NULL;

	if (unlikely(!bytes || *bytes != INSTANCE_DUMP))
		return records_next_other(c, position, record);
	*record = (struct dump_record){ INSTANCE_DUMP, at + head,
					at + head + load_big(bytes + head - 4, 4),
					load_big(bytes + 1, id), load_big(bytes + 1 + id + 4, id) };
	if (unlikely(record->end > limit))
		return record->end > position->heap_end ? -EBADMSG : -ENODATA;
	position->at = record->end;
	return 0;
}
