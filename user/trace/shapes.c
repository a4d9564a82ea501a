#include "trace/shapes.h"

void shapes_close(struct shapes *shapes)
{
	vec_for_each(each, &shapes->by_index) {
		struct shape *shape = *each;

		for (size_t i = shape ? shape->inherited : 0; shape && i < shape->fields.len; i++)
			free(shape->fields.items[i]);
		if (shape)
			vec_free(&shape->fields);
		free(shape);
	}
	vec_free(&shapes->by_index);
}

/* Sets *offset if this is the class of that name, and it has the field. */
static void note_offset(const struct class_layout *class, const char *owner, const char *name,
			uint32_t *offset)
{
	const struct class_field *field =
		strcmp(class->klass.name, owner) ? NULL : fields_find(&class->fields, name);

	/* Those that are no references are read as 8 bytes. */
	if (field && (field->type == T_OBJECT || field->type == T_LONG))
		*offset = field->offset;
}

static void note_special_fields(const struct class_layout *class, struct shape *shape)
{
	static const char *const cleaners[] = { "sun.misc.Cleaner", "jdk.internal.ref.Cleaner" };

	note_offset(class, "java.lang.Thread", "eetop", &shape->java_thread_offset);
	note_offset(class, "java.nio.DirectByteBuffer", "cleaner", &shape->buffer.cleaner);
	for (size_t i = 0; i < ARRAY_SIZE(cleaners); i++) {
		note_offset(class, cleaners[i], "next", &shape->buffer.next);
		note_offset(class, cleaners[i], "thunk", &shape->buffer.task);
	}
	if (shape->buffer.size)
		return;
	note_offset(class, "sun.nio.ch.FileChannelImpl$Unmapper", "size", &shape->buffer.size);
	shape->buffer.is_mapped = shape->buffer.size;
	note_offset(class, "java.nio.DirectByteBuffer$Deallocator", "size", &shape->buffer.size);
}

/* A referent goes by the name of the class that gives it its strength. */
static void add_own_fields(const struct class_layout *class, struct shape *shape)
{
	for (size_t i = 0; i < class->fields.len; i++) {
		const struct class_field *field = &class->fields.items[i];
		struct followed_field *followed;

		if (field->type != T_OBJECT || field->strength == STRENGTH_WEAK ||
		    field->strength > STRENGTH_FINAL ||
		    (class->super && i >= class->own_fields &&
		     field->strength == class->super->fields.items[i - class->own_fields].strength))
			continue;
		followed = xcalloc(1, sizeof(*followed));
		*followed = (struct followed_field){ &class->klass, field->name, field->offset,
						     field->strength, field->is_link };
		vec_push(&shape->fields, followed);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): layouts bound the depth */
static const struct shape *shape_of(struct shapes *shapes, const struct class_layout *class)
{
	const struct shape *inherited = &(struct shape){ 0 };
	struct shape *shape;

	if (class->index < shapes->by_index.len && shapes->by_index.items[class->index])
		return shapes->by_index.items[class->index];
	if (class->super)
		inherited = shape_of(shapes, class->super);
	shape = xcalloc(1, sizeof(*shape));
	*shape = (struct shape){ class, .java_thread_offset = inherited->java_thread_offset,
				 .buffer = inherited->buffer, .inherited = inherited->fields.len };
	vec_for_each(field, &inherited->fields)
		vec_push(&shape->fields, *field);
	add_own_fields(class, shape);
	note_special_fields(class, shape);
	while (shapes->by_index.len <= class->index)
		vec_push(&shapes->by_index, NULL);
	return shapes->by_index.items[class->index] = shape;
}

const struct shape *shapes_find(struct shapes *shapes, const struct klass *klass)
{
	const struct class_layout *class = layouts_read(shapes->layouts, klass->address);

	return class && class->klass.id == klass->id ? shape_of(shapes, class) : NULL;
}

const char *shapes_static_name(const struct shapes *shapes, vaddr_t klass, uint32_t offset)
{
	const struct class_layout *class = layouts_read(shapes->layouts, klass);

	for (size_t i = 0; class && i < class->statics.len; i++)
		if (class->statics.items[i].offset == offset)
			return class->statics.items[i].name;
	return NULL;
}
