#include "heap/objects.h"

#include <uchar.h>

int heap_object_at(struct heap *heap, vaddr_t address, struct heap_object *object)
{
	const struct object_layout *objects = &heap->layouts.objects;
	uint8_t header[24] = { 0 };

	/* No more than the header: the smallest object may lie at the very end of a mapping. */
	TRY(heap_read(heap, address, header, objects->length_offset));
	*object = (struct heap_object){
		address,
		layouts_read(&heap->layouts, object_key_klass(objects, object_key(objects, header)))
	};
	return object->class ? 0 : -EBADMSG;
}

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
	return count <= 0 ? count : heap_object_at(heap, found[0], target) ?: 1;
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

int heap_follow_field(struct heap *heap, struct heap_object object, const char *name,
		      struct heap_object *target)
{
	const struct class_field *field = fields_find(&object.class->fields, name);

	TRY(check_type(field, T_OBJECT));
	return follow(heap, object.address + field->offset, heap->layouts.objects.compressed_oops,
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
	if (ret <= 0)
		return ret;
	return follow(heap, mirror.address + field->offset, heap->layouts.objects.compressed_oops,
		      target);
}

int heap_read_field(struct heap *heap, struct heap_object object, const char *name,
		    enum basic_type type, uint64_t *value)
{
	const struct class_field *field = fields_find(&object.class->fields, name);

	TRY(check_type(field, type));
	*value = 0;
	return heap_read(heap, object.address + field->offset, value, primitive_bytes(type));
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
static int find_characters(struct heap *heap, struct heap_object string, struct heap_object *array,
			   bool *is_wide)
{
	uint64_t coder = 1;
	int ret = 1;

	*array = string;
	if (!strcmp(string.class->klass.name, "java.lang.String"))
		ret = heap_follow_field(heap, string, "value", array);
	TRY(ret);
	if (!ret || array->class->klass.shape != KLASS_PRIMITIVE_ARRAY)
		return -EBADMSG;
	if (array->class->element != T_CHAR)
		TRY(heap_read_field(heap, string, "coder", T_BYTE, &coder));
	*is_wide = coder;
	return 0;
}

int heap_read_string(struct heap *heap, struct heap_object string, size_t max_chars, char **text)
{
	autofree char16_t *chars = NULL;
	struct heap_object array;
	uint32_t length;
	size_t count;
	bool is_wide;

	*text = NULL;
	TRY(find_characters(heap, string, &array, &is_wide));
	TRY(heap_read(heap, array.address + heap->layouts.objects.length_offset, &length,
		      sizeof(length)));
	count = MIN((uint64_t)length << array.class->klass.element_shift >> is_wide, max_chars);
	chars = xcalloc(count + 1, sizeof(*chars));
	TRY(heap_read(heap, array.address + array.class->klass.base_bytes, chars,
		      count << is_wide));
	for (size_t i = is_wide ? 0 : count; i--;)
		chars[i] = ((const uint8_t *)chars)[i];
	*text = encode(chars, count);
	return 0;
}
