/* A class's fields, as a stream and as the older table, and the layout that they give it. */
#include "fuzz.h"

#include "heap/references.h"
#include "tests/mock/heaps.h"

#define MAX_BYTES (64 * KIB)

static struct jvm opened;
static struct mock_klass *klass;

static void set_up(void)
{
	static const char *const texts[] = { "next", "Lmock/Plain23;", "[B", "J", "", "\xff\n" };
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	struct error err;

	klass = jvm->classes[MOCK_CLASSES - 1];
	klass->fields = mock_allocate(sizeof(*klass->fields) + MAX_BYTES);
	/* Its last slot is empty. */
	klass->pool = mock_allocate(sizeof(*klass->pool) + sizeof(texts) + sizeof(void *));
	klass->pool->length = ARRAY_SIZE(texts) + 1;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		klass->pool->symbols[i] = mock_symbol(texts[i]);
	if (mock_open(&opened, &err) < 0)
		abort();
}

static int count_field(const struct field *field, void *count)
{
	assert(*field->name && *field->signature);
	++*(size_t *)count;
	return 0;
}

static void read_fields(bool as_table, size_t size)
{
	static const uint8_t object[OBJECT_HEAD_BYTES];
	const struct class_layout *class;
	struct class_layouts layouts;
	struct reference_iter iter;
	struct error err;
	size_t count = 0;
	int ret;

	if (layouts_open(&layouts, opened.vm, opened.gc->classes, &err) < 0)
		abort();
	if (as_table)
		layouts.fields.stream = UNKNOWN;
	klass->fields->length = as_table ? size / 2 : size;
	ret = fields_each(opened.vm, &layouts.fields, (vaddr_t)klass, count_field, &count);
	assert(count <= size / (as_table ? 12 : 5));
	class = layouts_read(&layouts, (vaddr_t)klass);
	if (class) {
		assert(ret == 0 && class->fields.len + class->statics.len == count);
		/* Scans read at these offsets, from a copy of just the object. */
		iter = references_of(&layouts, class, object, class->klass.base_bytes);
		for (struct reference reference; references_next(&iter, &reference);)
			assert(reference.offset + 4 <= class->klass.base_bytes);
	}
	layouts_close(&layouts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!klass)
		set_up();
	if (size > MAX_BYTES)
		return 0;
	memcpy(klass->fields->bytes, data, size);
	read_fields(false, size);
	read_fields(true, size);
	return 0;
}
