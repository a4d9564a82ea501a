/* A class's fields, as a stream and as the older table, and the shape that they give it. */
#include "fuzz.h"

#include "tests/mock/heaps.h"
#include "trace/shapes.h"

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
	/* Empty, in either form. */
	jvm->classes[MOCK_OBJECT]->fields->length = 2;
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
	const struct klass *class = classes_find(opened.gc->classes, (vaddr_t)klass);
	struct shapes shapes = { opened.vm, opened.gc->classes };
	const struct shape *shape;
	struct error err;
	size_t count = 0;
	int ret;

	if (shapes_open(&shapes, &err) < 0)
		abort();
	if (as_table)
		shapes.at.stream = UNKNOWN;
	klass->fields->length = as_table ? size / 2 : size;
	ret = fields_each(opened.vm, &shapes.at, class->address, count_field, &count);
	assert(count <= size / (as_table ? 12 : 5));
	shape = shapes_find(&shapes, class);
	assert(!shape || (ret == 0 && shape->fields.len <= count));
	/* A trace reads at these offsets, from a copy of just the object. */
	for (size_t i = 0; shape && i < shape->fields.len; i++)
		assert(shape->fields.items[i]->offset + 4ULL <= class->base_bytes);
	free(shapes_static_name(&shapes, class->address, MOCK_SIZE_OFFSET));
	shapes_close(&shapes);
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
