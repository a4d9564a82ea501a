#include "heap/objects.h"

#include <uchar.h>

int heap_cast(struct heap_object *object, const char *class_name)
{
	for (const struct class_layout *class = object->class; class; class = class->super) {
		if (!strcmp(class->klass.name, class_name)) {
			object->class = class;
			return 0;
		}
	}
	return -EBADMSG;
}

static int follow(struct heap *heap, vaddr_t slot, bool narrow, struct heap_object *target)
{
	uint64_t word = 0;
	vaddr_t found[2];
	int count;

	TRY(heap_read(heap, slot, &word, narrow ? 4 : 8));
	count = gc_decode(heap->gc, word, narrow, found);
	return count <= 0 ? count : heap_object_at(&heap->reader, found[0], target) ?: 1;
}

int heap_follow_handle(struct heap *heap, vaddr_t slot, struct heap_object *target)
{
	return follow(heap, slot, false, target);
}

int heap_follow_slot(struct heap *heap, vaddr_t slot, struct heap_object *target)
{
	return follow(heap, slot, heap->layouts.objects.compressed_oops, target);
}

static int check_type(const struct class_field *field, enum basic_type type)
{
	if (!field)
		return -ENOENT;
	return field->type == type ? 0 : -EBADMSG;
}

static int follow_field(struct object_reader *reader, vaddr_t object,
			const struct class_field *field, struct heap_object *target)
{
	vaddr_t address;

	TRY(check_type(field, T_OBJECT));
	TRY(reader->read_fields(reader, object, field, 1, &address));
	return address ? heap_object_at(reader, address, target) ?: 1 : 0;
}

int heap_follow_field(struct object_reader *reader, struct heap_object object, const char *name,
		      struct heap_object *target)
{
	return follow_field(reader, object.address, fields_find(&object.class->fields, name),
			    target);
}

int heap_follow_static(struct heap *heap, const struct class_layout *class, const char *name,
		       struct heap_object *target)
{
	const struct class_field *field = fields_find(&class->statics, name);
	struct heap_object mirror;
	int ret;

	TRY(check_type(field, T_OBJECT));
	ret = class->mirror_slot ? heap_follow_handle(heap, class->mirror_slot, &mirror) : 0;
	return ret <= 0 ? ret : follow_field(&heap->reader, mirror.address, field, target);
}

int heap_read_field(struct object_reader *reader, struct heap_object object, const char *name,
		    enum basic_type type, uint64_t *value)
{
	const struct class_field *field = fields_find(&object.class->fields, name);

	TRY(check_type(field, type));
	return reader->read_fields(reader, object.address, field, 1, value);
}

static char *encode(const char16_t *chars, size_t count)
{
	char *text = xcalloc(3 * count + 1, 1), *to = text;

	for (size_t i = 0; i < count; i++) {
		unsigned c = chars[i];

		if (c >= 0x800)
			*to++ = (char)(0xe0 | c >> 12);
		if (c >= 0x80 || !c)
			*to++ = (char)(c >= 0x800 ? 0x80 | (c >> 6 & 0x3f) : 0xc0 | c >> 6);
		*to++ = (char)(c >= 0x80 || !c ? 0x80 | (c & 0x3f) : c);
	}
	return text;
}

/* From JDK 9 on a String has a byte[], which holds Latin-1 if its coder is 0, and else UTF-16. */
static int find_characters(struct object_reader *reader, struct heap_object string,
			   struct heap_object *array, bool *is_wide)
{
	uint64_t coder = 1;
	int ret = 1;

	*array = string;
	if (!strcmp(string.class->klass.name, "java.lang.String"))
		ret = heap_follow_field(reader, string, "value", array);
	TRY(ret);
	if (!ret || array->class->klass.shape != KLASS_PRIMITIVE_ARRAY)
		return -EBADMSG;
	if (array->class->element != T_CHAR)
		TRY(heap_read_field(reader, string, "coder", T_BYTE, &coder));
	*is_wide = coder;
	return 0;
}

int heap_read_string(struct object_reader *reader, struct heap_object string, size_t max_chars,
		     char **text)
{
	autofree char16_t *chars = xcalloc(max_chars + 1, sizeof(*chars));
	struct heap_object array;
	size_t count;
	bool is_wide;
	int bytes;

	*text = NULL;
	TRY(find_characters(reader, string, &array, &is_wide));
	bytes = reader->read_elements(reader, array, chars, max_chars << is_wide);
	TRY(bytes);
	count = bytes >> is_wide;
	for (size_t i = is_wide ? 0 : count; i--;)
		chars[i] = ((const uint8_t *)chars)[i];
	*text = encode(chars, count);
	return 0;
}
