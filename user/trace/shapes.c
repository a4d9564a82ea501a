#include "trace/shapes.h"

#define MAX_DEPTH 256
#define MAX_SHAPE_BYTES (8 * MIB)

int shapes_open(struct shapes *shapes, struct error *err)
{
	return field_layout_read(shapes->vm, &shapes->at, err);
}

static void shape_free(struct shape *shape)
{
	for (size_t i = shape ? shape->inherited : 0; shape && i < shape->fields.len; i++) {
		free(shape->fields.items[i]->name);
		free(shape->fields.items[i]);
	}
	if (shape)
		vec_free(&shape->fields);
	free(shape);
}

void shapes_close(struct shapes *shapes)
{
	vec_for_each(shape, &shapes->by_id)
		shape_free(*shape);
	vec_free(&shapes->by_id);
}

/* A class's names lie on a few pages. The cache is not kept, since those pages fill up later. */
static int each_field(const struct shapes *shapes, vaddr_t klass, field_visitor *visit,
		      void *context)
{
	autocache struct mem *cache = mem_cache_new(shapes->vm->mem);
	struct vm vm = *shapes->vm;

	vm.mem = cache;
	return fields_each(&vm, &shapes->at, klass, visit, context);
}

struct builder {
	const struct klass *klass;
	struct shape *shape;
	uint32_t reference_bytes;
	bool has_sun_cleaner;
};

static bool names_class(const char *signature, const char *name)
{
	for (signature++; *name; signature++, name++)
		if (*signature != (*name == '.' ? '/' : *name))
			return false;
	return *signature == ';';
}

static bool is(const struct builder *builder, const struct field *field, const char *class,
	       const char *name)
{
	return !strcmp(field->name, name) && !strcmp(builder->klass->name, class);
}

static void add_reference(const struct builder *builder, struct reference_field field)
{
	builder->shape->bytes += sizeof(field) + strlen(field.name);
	vec_push(&builder->shape->fields, memcpy(xcalloc(1, sizeof(field)), &field, sizeof(field)));
}

static void note_buffer_field(const struct builder *builder, const struct field *field)
{
	const char *cleaner =
		builder->has_sun_cleaner ? "sun.misc.Cleaner" : "jdk.internal.ref.Cleaner";
	bool is_mapped = is(builder, field, "sun.nio.ch.FileChannelImpl$Unmapper", "size");
	struct shape *shape = builder->shape;

	if (is(builder, field, "java.nio.DirectByteBuffer", "cleaner"))
		shape->buffer.cleaner = field->offset;
	if (is(builder, field, cleaner, "next"))
		shape->buffer.next = field->offset;
	if (is(builder, field, cleaner, "thunk"))
		shape->buffer.task = field->offset;
	if (is_mapped || is(builder, field, "java.nio.DirectByteBuffer$Deallocator", "size")) {
		shape->buffer.size = field->offset;
		shape->buffer.is_mapped = is_mapped;
	}
}

static int add_field(const struct field *field, void *context)
{
	struct builder *builder = context;
	struct shape *shape = builder->shape;
	bool is_reference = field->signature[0] == 'L' || field->signature[0] == '[';

	if (field->is_static)
		return 0;
	if (field->offset + (is_reference ? builder->reference_bytes : 1ULL) >
	    builder->klass->base_bytes)
		return -EBADMSG;
	note_buffer_field(builder, field);
	if (is(builder, field, "java.lang.Thread", "eetop"))
		shape->java_thread_offset = field->offset;
	if (is(builder, field, "java.lang.Thread", "name"))
		shape->name_offset = field->offset;
	if (is(builder, field, "jdk.internal.vm.StackChunk", "sp"))
		shape->chunk_sp_offset = field->offset;
	if (is(builder, field, "jdk.internal.vm.StackChunk", "size"))
		shape->chunk_size_offset = field->offset;
	if (is(builder, field, "java.lang.String", "coder"))
		shape->coder_offset = field->offset;
	if (is(builder, field, "java.lang.ref.Reference", "referent"))
		shape->referent_offset = field->offset;
	else if (is_reference && !is(builder, field, "java.lang.ref.Reference", "discovered"))
		add_reference(builder, (struct reference_field){
					       builder->klass, xstrdup(field->name), field->offset,
					       .is_link = names_class(field->signature,
								      builder->klass->name) });
	return shape->bytes > MAX_SHAPE_BYTES ? -E2BIG : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static const struct shape *find(struct shapes *shapes, const struct klass *klass, int depth)
{
	const struct vm *vm = shapes->vm;
	struct builder builder = { klass, .reference_bytes = vm->layout.compressed_oops ? 4 : 8,
				   .has_sun_cleaner = vm->jdk == 8 };
	const struct shape *inherited = &(struct shape){ 0 };
	bool soft;
	vaddr_t super;

	if (!klass || depth > MAX_DEPTH)
		return NULL;
	if (klass->id < shapes->by_id.len && shapes->by_id.items[klass->id])
		return shapes->by_id.items[klass->id];
	if (mem_u64(vm->mem, klass->address + vm_find(vm, "Klass::_super"), &super) < 0 ||
	    (super && !(inherited = find(shapes, classes_find(shapes->classes, super), depth + 1))))
		return NULL;
	builder.shape = memcpy(xcalloc(1, sizeof(*inherited)), inherited, sizeof(*inherited));
	memset(&builder.shape->fields, 0, sizeof(builder.shape->fields));
	builder.shape->inherited = inherited->fields.len;
	vec_for_each(field, &inherited->fields)
		vec_push(&builder.shape->fields, *field);
	if ((inherited->fields.len &&
	     (*vec_last(&inherited->fields))->owner->base_bytes > klass->base_bytes) ||
	    each_field(shapes, klass->address, add_field, &builder) < 0) {
		shape_free(builder.shape);
		return NULL;
	}
	soft = !strcmp(klass->name, "java.lang.ref.SoftReference");
	if (soft || !strcmp(klass->name, "java.lang.ref.FinalReference"))
		add_reference(&builder, (struct reference_field){ klass, xstrdup("referent"),
								  inherited->referent_offset,
								  soft ? SOFT : FINAL });
	while (shapes->by_id.len <= klass->id)
		vec_push(&shapes->by_id, NULL);
	return shapes->by_id.items[klass->id] = builder.shape;
}

const struct shape *shapes_find(struct shapes *shapes, const struct klass *klass)
{
	return find(shapes, klass, 0);
}

struct wanted_static {
	uint32_t offset;
	char *name;
};

static int match_static(const struct field *field, void *context)
{
	struct wanted_static *wanted = context;

	if (!field->is_static || field->offset != wanted->offset)
		return 0;
	wanted->name = xstrdup(field->name);
	return -EEXIST;
}

char *shapes_static_name(const struct shapes *shapes, vaddr_t klass, uint32_t offset)
{
	struct wanted_static wanted = { offset };

	return each_field(shapes, klass, match_static, &wanted) == -EEXIST ? wanted.name : NULL;
}
