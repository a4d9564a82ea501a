/* The records of names and classes. */
#include "hprof/records.h"

#define CONSTANTS_NAME "<resolved_references>"
#define MOVED_FIELD "objects"

/* The classes by which a dump tells about itself. */
static const struct {
	vaddr_t id;
	const char *name;
} own_classes[] = { { INCOMPLETE_ID, OWN_PACKAGE "/" INCOMPLETE_CLASS },
		    { APPROXIMATE_ID, OWN_PACKAGE "/" APPROXIMATE_CLASS },
		    { REPLACEMENTS_ID, OWN_PACKAGE "/DumpWithReplacedObjects" },
		    { MOVED_ID, "lull/Moved" } };

static bool has_own_class(const struct snapshot *snapshot, vaddr_t id)
{
	if (id == MOVED_ID)
		return snapshot->moved.len;
	if (id == REPLACEMENTS_ID)
		return snapshot->has_replacements;
	return id == INCOMPLETE_ID ? !snapshot->is_whole : snapshot->is_approximate;
}

/* Odd, so that no name has the id of an object. */
void put_name(struct encoder *e, const char *name)
{
	uint64_t *id = text_map_at(&e->names, name);

	if (*id)
		return;
	*id = 2 * e->names.entries.len + 1;
	put_head(e, UTF8, 8 + strlen(name));
	put(e, *id, 8);
	put_bytes(e, name, strlen(name));
}

void put_name_id(struct encoder *e, const char *name)
{
	put(e, *text_map_at(&e->names, name), 8);
}

/* What a mirror holds for itself is written among its class's statics, as the JVM does. */
static char *pseudo_name(const struct class_field *field)
{
	return xasprintf("<%s>", field->name);
}

static void put_names(struct encoder *e, const struct class_layout *class)
{
	put_name(e, class->stored_name);
	vec_for_each(field, &class->statics)
		put_name(e, field->name);
	for (size_t i = 0; i < class->own_fields; i++) {
		const struct class_field *field = &class->fields.items[i];

		if (!field->is_injected)
			put_name(e, field->name);
	}
	for (size_t i = 0; class->klass.shape == KLASS_MIRROR && i < class->fields.len; i++) {
		autofree char *pseudo = pseudo_name(&class->fields.items[i]);

		put_name(e, pseudo);
	}
}

static void put_load_class(struct encoder *e, vaddr_t id, const char *name)
{
	put_head(e, LOAD_CLASS, 24);
	put(e, ++e->totals.classes, 4);
	put(e, id, 8);
	put(e, NO_TRACE, 4);
	put_name_id(e, name);
}

void hprof_preamble(struct encoder *e)
{
	static const char magic[] = HPROF_MAGIC "2";

	put_bytes(e, magic, sizeof(magic));
	put(e, 8, 4);
	put(e, e->snapshot->time_ns / NS_PER_MS, 8);
	put_name(e, CONSTANTS_NAME);
	put_name(e, MOVED_FIELD);
	vec_for_each(class, e->classes)
		if (class->id)
			put_names(e, class->layout);
	for (size_t i = 0; i < ARRAY_SIZE(own_classes); i++) {
		if (!has_own_class(e->snapshot, own_classes[i].id))
			continue;
		put_name(e, own_classes[i].name);
		put_load_class(e, own_classes[i].id, own_classes[i].name);
	}
	vec_for_each(class, e->classes) {
		if (class->id)
			put_load_class(e, class->id, class->layout->stored_name);
		vec_push(&e->serials, class->id ? e->totals.classes : 0);
	}
	hprof_stacks(e);
}

static void put_static(struct encoder *e, const char *name, enum basic_type type, uint64_t value)
{
	put_name_id(e, name);
	put(e, hprof_type(type), 1);
	put(e, value, hprof_value_bytes(type));
}

/* Returns how many. */
static unsigned put_statics(struct encoder *e, const struct chunk *chunk,
			    const struct class_layout *class, const uint8_t *mirror,
			    vaddr_t heads[3])
{
	static const char *const in_head[] = { "classLoader", "signers", "protection_domain",
					       "protectionDomain" };
	unsigned count = class->statics.len;

	vec_for_each(field, &class->statics)
		put_static(e, field->name, field->type,
			   field->type == T_OBJECT ? reference_at(e, mirror + field->offset) :
						     load_u64(mirror, field->offset));
	vec_for_each(field, &class_of(e, mirror)->layout->fields) {
		vaddr_t target =
			field->type == T_OBJECT ? reference_at(e, mirror + field->offset) : 0;
		autofree char *name = target ? pseudo_name(field) : NULL;
		size_t head = 0;

		if (field->type != T_OBJECT)
			continue;
		while (head < ARRAY_SIZE(in_head) && strcmp(field->name, in_head[head]) != 0)
			head++;
		if (head < ARRAY_SIZE(in_head))
			heads[MIN(head, 2)] = target;
		/*
		 * Of the head's three, some readers follow only the loader. In an incomplete dump
		 * the class may be all that holds the other two.
		 */
		if ((head == ARRAY_SIZE(in_head) || (head && !e->snapshot->is_whole)) && target &&
		    count < UINT16_MAX - 1 && ++count)
			put_static(e, name, T_OBJECT, target);
	}
	vec_for_each(fixup, &chunk->fixups) {
		if (fixup->role == FIXUP_CONSTANTS && fixup->slot == class->constants_slot &&
		    fixup->target) {
			put_static(e, CONSTANTS_NAME, T_OBJECT,
				   !fixup->stale && object_set_has(e->snapshot->objects,
								   fixup->target) ?
					   fixup->target :
					   unresolved(e, fixup->target));
			return count + 1;
		}
	}
	return count;
}

/* Without a chunk the class has no statics, and counts as the boot loader's. */
static void put_class(struct encoder *e, const struct chunk *chunk, const struct hprof_class *class)
{
	const struct class_layout *layout = class->layout;
	vaddr_t heads[3] = { 0 }; /* loader, signers, protection domain */
	unsigned statics = 0, fields = 0;
	uint8_t head[80], *to = head;
	size_t start = e->out.len;
	const size_t head_bytes = 1 + 8 + 4 + 6 * 8 + 4 + 2 + 2;

	reserve(e, head_bytes);
	e->out.len += head_bytes;
	if (chunk)
		statics = put_statics(e, chunk, layout, e->bytes + (class->id - chunk->from.at),
				      heads);
	if (class->id == MOVED_ID && ++statics)
		put_static(e, MOVED_FIELD, T_OBJECT, MOVED_ARRAY_ID);
	to = store(store(store(to, CLASS_DUMP, 1), class->id, 8), NO_TRACE, 4);
	to = store(to, layout->super ? e->classes->items[layout->super->index].id : 0, 8);
	for (size_t i = 0; i < 5; i++)
		to = store(to, i < ARRAY_SIZE(heads) ? heads[i] : 0, 8);
	store(store(store(to, class->field_bytes, 4), 0, 2), statics, 2);
	memcpy(e->out.items + start, head, head_bytes);
	for (size_t i = 0; i < layout->own_fields; i++)
		fields += !layout->fields.items[i].is_injected;
	put(e, fields, 2);
	for (size_t i = 0; i < layout->own_fields; i++) {
		if (layout->fields.items[i].is_injected)
			continue;
		put_name_id(e, layout->fields.items[i].name);
		put(e, hprof_type(layout->fields.items[i].type), 1);
	}
	if (!heads[0] && !klass_is_array(&layout->klass))
		vec_push(&e->boot_classes, class->id);
}

void hprof_classes(struct encoder *e, const struct chunk *chunk)
{
	const struct hprof_class *all = e->classes->items;
	size_t body = begin_heap_record(e);

	for (size_t i = 0; chunk && i < chunk->mirrors.len; i++) {
		const struct mirror *mirror = &chunk->mirrors.items[i];

		if (all[mirror->class->index].id == mirror->address)
			put_class(e, chunk, &all[mirror->class->index]);
	}
	for (size_t i = 0; !chunk && i < e->classes->len; i++)
		if (all[i].lacks_mirror)
			put_class(e, NULL, &all[i]);
	for (size_t i = 0; !chunk && i < ARRAY_SIZE(own_classes); i++)
		if (has_own_class(e->snapshot, own_classes[i].id))
			put_class(e, NULL,
				  &(struct hprof_class){
					  &(struct class_layout){ .super = all->layout },
					  own_classes[i].id });
	end_heap_record(e, body);
}

void hprof_moved(struct encoder *e)
{
	const address_list *moved = &e->snapshot->moved;
	size_t body = begin_heap_record(e);
	vaddr_t class_id = 0;

	vec_for_each(class, e->classes)
		if (class->id && !strcmp(class->layout->klass.name, "[Ljava.lang.Object;"))
			class_id = class->id;
	if (moved->len) {
		put(e, OBJECT_ARRAY_DUMP, 1);
		put(e, MOVED_ARRAY_ID, 8);
		put(e, NO_TRACE, 4);
		put(e, moved->len, 4);
		put(e, class_id, 8);
	}
	vec_for_each(object, moved)
		put(e, *object, 8);
	end_heap_record(e, body);
}
