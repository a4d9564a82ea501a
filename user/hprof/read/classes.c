#include "hprof/read/classes.h"

#include "base/units.h"

#define MAX_DEPTH 256
/* An object's slots must fit into one block. */
#define MAX_CLASS_FIELDS 30000
/* With the inherited ones, and those of the mirrors. */
#define MAX_ALL_FIELDS 30000000
#define UNKNOWN_CLASS "(unknown class)"

struct class_reader {
	struct survey *survey;
	struct dump_classes *classes;
	struct cursor cursor; /* the survey's own reads the names meanwhile */
	struct map bodies; /* of the classes that are still to be read, by id */
	uint64_t fields;
};

static void add_reference(struct dumped_class *class, const char *name, size_t len, uint64_t target)
{
	if (target)
		vec_push(&class->references,
			 (struct mirror_reference){ xasprintf("%.*s", (int)len, name), target });
}

/* A static field named "<this>" is none that the class declares. */
static void add_field(void *context, bool is_static, uint64_t name_id, unsigned type,
		      uint64_t value)
{
	struct class_reader *r = context;
	struct dumped_class *class = vec_last(&r->classes->all);
	struct class_field field = { survey_text(r->survey, name_id) ?: xstrdup("(unnamed)"),
				     is_static ? class->static_values.len : 0,
				     type == REFERENCE_TYPE ? T_OBJECT : type };

	if (is_static && field.name[0] == '<') {
		add_reference(class, field.name + 1, strcspn(field.name + 1, ">"),
			      field.type == T_OBJECT ? value : 0);
		free(field.name);
		return;
	}
	if (is_static)
		vec_push(&class->static_values, value);
	vec_push(is_static ? &class->layout->statics : &class->layout->fields, field);
	class->layout->own_fields = class->layout->fields.len;
}

/* Takes the name. */
static struct dumped_class *begin_class(struct dump_classes *classes, char *name,
					const struct class_layout *super)
{
	struct class_layout *layout = xcalloc(1, sizeof(*layout));
	uint32_t index = classes->all.len;

	*layout = (struct class_layout){ { .id = index, name }, .index = index, super };
	layout->element = name[0] == '[' ? basic_type_of(name[1]) : T_OBJECT;
	if (name[0] == '[')
		layout->klass.shape =
			layout->element == T_OBJECT ? KLASS_OBJECT_ARRAY : KLASS_PRIMITIVE_ARRAY;
	else if (!strcmp(name, "java.lang.Class") && !classes->mirror)
		layout->klass.shape = KLASS_MIRROR;
	else if (!strcmp(name, "jdk.internal.vm.StackChunk"))
		layout->klass.shape = KLASS_STACK_CHUNK;
	if (layout->klass.shape == KLASS_MIRROR)
		classes->mirror = index;
	if (layout->klass.shape == KLASS_PRIMITIVE_ARRAY)
		classes->primitive_arrays[layout->element] = index;
	if (!strcmp(name, "[Ljava.lang.Object;"))
		classes->object_array = index;
	classes->says_incomplete |= !strcmp(name, OWN_PACKAGE "." INCOMPLETE_CLASS);
	classes->says_approximate |= !strcmp(name, OWN_PACKAGE "." APPROXIMATE_CLASS);
	vec_push(&classes->layouts.all, layout);
	vec_push(&classes->all, (struct dumped_class){ .layout = layout });
	return vec_last(&classes->all);
}

static int end_class(struct class_reader *r, struct dumped_class *class)
{
	struct class_layout *layout = class->layout;

	if (layout->super)
		class->record_bytes = r->classes->all.items[layout->super->index].record_bytes;
	for (size_t i = layout->own_fields; i--;) {
		struct class_field *field = &layout->fields.items[i];

		class->record_bytes +=
			field->type == T_OBJECT ? r->cursor.id_bytes : primitive_bytes(field->type);
		field->offset = class->record_bytes;
	}
	/* Before JDK 8 a class's loader is no field of its mirror. */
	if (layout->klass.shape == KLASS_MIRROR && !fields_find(&layout->fields, "classLoader")) {
		vec_push(&layout->fields, (struct class_field){ xstrdup("classLoader"), 0, T_OBJECT,
								.is_injected = true });
		layout->own_fields++;
	}
	layout_inherit(layout);
	r->fields += layout->fields.len + layout->statics.len;
	if (klass_is_array(&layout->klass) && layout->fields.len)
		return -EBADMSG;
	return MAX(layout->fields.len, layout->statics.len) > MAX_CLASS_FIELDS ||
			       r->fields > MAX_ALL_FIELDS ?
		       -E2BIG :
		       0;
}

static int make_up(struct class_reader *r, const char *name)
{
	const struct dump_classes *classes = r->classes;

	return end_class(r, begin_class(r->classes, xstrdup(name),
					classes->all.len ? classes->all.items->layout : NULL));
}

static char *name_of(struct class_reader *r, uint64_t id)
{
	return survey_class_name(r->survey, id ? map_find(&r->survey->loads_by_id, id) : NULL);
}

/* After its superclass. One that a dump lacks counts as none. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static int read_class(struct class_reader *r, uint64_t id, unsigned depth)
{
	uint64_t *pending = id ? map_find(&r->bodies, id) : NULL, body = pending ? *pending : 0;
	const struct dumped_class *super;
	struct dumped_class *class;
	struct class_head head;

	if (!body)
		return 0;
	*pending = 0;
	r->cursor.at = body;
	TRY(records_read_class(&r->cursor, &head, NULL, NULL));
	if (depth > MAX_DEPTH)
		return -ELOOP;
	TRY(read_class(r, head.super, depth + 1));
	super = dump_class_with_id(r->classes, head.super);
	*map_at(&r->classes->by_id, id) = r->classes->all.len;
	class = begin_class(r->classes, name_of(r, id), super ? super->layout : NULL);
	depth = 0;
	for (const struct class_layout *above = class->layout; above; above = above->super)
		if (depth++ > MAX_DEPTH)
			return -ELOOP;
	r->cursor.at = body;
	TRY(records_read_class(&r->cursor, &class->head, add_field, r));
	add_reference(class, "classLoader", INT_MAX, head.loader);
	add_reference(class, "signers", INT_MAX, head.signers);
	add_reference(class, "protectionDomain", INT_MAX, head.protection_domain);
	return end_class(r, class);
}

/* Index 0 is that of Object, so it can stand for "not yet" in the other indexes. */
static int read_object_class(struct class_reader *r)
{
	vec_for_each(body, &r->survey->classes) {
		autofree char *name = NULL;
		uint64_t id;

		r->cursor.at = *body;
		id = cursor_take_id(&r->cursor);
		if (!id || map_find(&r->bodies, id))
			continue;
		*map_at(&r->bodies, id) = *body;
		r->cursor.at += 4;
		if (r->classes->all.len || cursor_take_id(&r->cursor))
			continue;
		name = name_of(r, id);
		TRY(strcmp(name, "java.lang.Object") ? 0 : read_class(r, id, 0));
	}
	TRY(r->classes->all.len ? 0 : make_up(r, "java.lang.Object"));
	return r->classes->all.items->layout->fields.len ? -EBADMSG : r->cursor.error;
}

static int read_all(struct class_reader *r)
{
	struct dump_classes *classes = r->classes;

	TRY(read_object_class(r));
	vec_for_each(body, &r->survey->classes) {
		r->cursor.at = *body;
		TRY(read_class(r, cursor_take_id(&r->cursor), 0));
	}
	for (enum basic_type type = T_BOOLEAN; type <= T_LONG; type++)
		if (!classes->primitive_arrays[type])
			TRY(make_up(r, (char[]){ '[', PRIMITIVE_LETTERS[type - T_BOOLEAN], 0 }));
	TRY(classes->object_array ? 0 : make_up(r, "[Ljava.lang.Object;"));
	TRY(classes->mirror ? 0 : make_up(r, "java.lang.Class"));
	classes->unknown = classes->all.len;
	TRY(make_up(r, UNKNOWN_CLASS));
	r->fields += classes->all.len * classes->all.items[classes->mirror].layout->references.len;
	return r->fields > MAX_ALL_FIELDS ? -E2BIG : 0;
}

int dump_classes_read(struct survey *survey, const char *name, struct dump_classes *classes,
		      struct error *err)
{
	struct class_reader r = { survey, classes, cursor_like(&survey->cursor, 16 * KIB) };
	int ret = read_all(&r);

	cursor_free(&r.cursor);
	map_free(&r.bodies);
	if (ret == -E2BIG || ret == -ELOOP)
		return fail(
			err, E2BIG,
			"%s is past the limit of %s fields or %d superclasses in a class, or %s "
			"fields in all; check that it is a JVM's dump",
			name, show_count(MAX_CLASS_FIELDS).text, MAX_DEPTH,
			show_count(MAX_ALL_FIELDS).text);
	if (ret == -EBADMSG)
		return fail(err, EBADMSG,
			    "%s is damaged: Object or an array has fields; copy it again, in "
			    "binary mode",
			    name);
	return ret;
}

void dump_classes_free(struct dump_classes *classes)
{
	vec_for_each(class, &classes->all) {
		vec_for_each(reference, &class->references)
			free(reference->name);
		vec_free(&class->references);
		vec_free(&class->static_values);
	}
	vec_free(&classes->all);
	map_free(&classes->by_id);
	layouts_close(&classes->layouts);
}
