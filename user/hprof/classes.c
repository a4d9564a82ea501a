/* The records of names, classes and roots. */
#include "base/time.h"
#include "hprof/records.h"

/* The class that marks a dump as incomplete, and those with no mirror, get ids below any heap. */
#define INCOMPLETE_ID 8
#define INCOMPLETE_NAME "lull/IncompleteDump"
#define CONSTANTS_NAME "<resolved_references>"

static uint64_t name_id(const char *name)
{
	return hash_text(name) >> 1 | 1;
}

static void put_name(struct encoder *e, struct map *written, const char *name)
{
	if ((*map_at(written, name_id(name)))++)
		return;
	put_head(e, UTF8, 8 + strlen(name));
	put(e, name_id(name), 8);
	put_bytes(e, name, strlen(name));
}

/* What a mirror holds for itself is written among its class's statics, as the JVM does. */
static char *pseudo_name(const struct member *member)
{
	return xasprintf("<%s>", member->name);
}

static void put_names(struct encoder *e, struct map *written, const struct type *type)
{
	put_name(e, written, type->klass.name);
	vec_for_each(member, &type->statics)
		put_name(e, written, member->name);
	vec_for_each(member, &type->fields) {
		autofree char *pseudo =
			type->klass.shape == KLASS_MIRROR ? pseudo_name(member) : NULL;

		put_name(e, written, member->name);
		put_name(e, written, pseudo ?: member->name);
	}
}

static void put_load_class(struct encoder *e, vaddr_t id, const char *name)
{
	put_head(e, LOAD_CLASS, 24);
	put(e, ++e->totals.classes, 4);
	put(e, id, 8);
	put(e, NO_TRACE, 4);
	put(e, name_id(name), 8);
}

void hprof_preamble(struct encoder *e)
{
	static const char magic[] = "JAVA PROFILE 1.0.2";
	automap struct map names = { 0 };
	vaddr_t spare_id = INCOMPLETE_ID;

	put_bytes(e, magic, sizeof(magic));
	put(e, 8, 4);
	put(e, e->dump->time_ns / NS_PER_MS, 8);
	put_name(e, &names, CONSTANTS_NAME);
	if (!e->dump->whole)
		put_name(e, &names, INCOMPLETE_NAME);
	vec_for_each(type, &e->dump->types.all)
		if ((*type)->is_used)
			put_names(e, &names, *type);
	if (!e->dump->whole)
		put_load_class(e, INCOMPLETE_ID, INCOMPLETE_NAME);
	vec_for_each(each, &e->dump->types.all) {
		struct type *type = *each;

		if (!type->is_used)
			continue;
		type->lacks_mirror = !type->id;
		type->id = type->id ?: (spare_id += 8);
		put_load_class(e, type->id, type->klass.name);
	}
	for (uint32_t thread = 0; thread <= e->dump->thread_count; thread++) {
		put_head(e, STACK_TRACE, 12);
		put(e, NO_TRACE + thread, 4);
		put(e, thread, 4);
		put(e, 0, 4);
	}
}

static void put_static(struct encoder *e, const char *name, enum basic basic, uint64_t value)
{
	put(e, name_id(name), 8);
	put(e, basic, 1);
	put(e, value, basic_bytes(basic));
}

/* Returns how many. */
static unsigned put_statics(struct encoder *e, const struct chunk *chunk, const struct type *type,
			    const uint8_t *mirror, vaddr_t heads[3])
{
	static const char *const in_head[] = { "classLoader", "signers", "protection_domain",
					       "protectionDomain" };
	unsigned count = type->statics.len;

	vec_for_each(member, &type->statics)
		put_static(e, member->name, member->basic,
			   member->basic == OBJECT ? reference_at(e, mirror + member->offset) :
						     load_u64(mirror, member->offset) & e->keep);
	vec_for_each(member, &type_of(e, mirror)->fields) {
		vaddr_t target =
			member->basic == OBJECT ? reference_at(e, mirror + member->offset) : 0;
		autofree char *name = target ? pseudo_name(member) : NULL;
		size_t head = 0;

		while (head < ARRAY_SIZE(in_head) && strcmp(member->name, in_head[head]) != 0)
			head++;
		if (head < ARRAY_SIZE(in_head))
			heads[MIN(head, 2)] = target;
		else if (target && count < UINT16_MAX - 1 && ++count)
			put_static(e, name, OBJECT, target);
	}
	vec_for_each(fixup, &chunk->fixups) {
		if (fixup->role == ROLE_CONSTANTS && fixup->slot == type->constants_slot &&
		    fixup->target) {
			put_static(e, CONSTANTS_NAME, OBJECT,
				   !fixup->stale && is_object(e, fixup->target) ?
					   fixup->target :
					   unresolved(e, fixup->target));
			return count + 1;
		}
	}
	return count;
}

/* Without a chunk the class has no statics, and counts as the boot loader's. */
static void put_class(struct encoder *e, const struct chunk *chunk, const struct type *type)
{
	vaddr_t heads[3] = { 0 }; /* loader, signers, protection domain */
	unsigned statics = 0, fields = 0;
	uint8_t head[80], *to = head;
	size_t start = e->out.len;
	const size_t head_bytes = 1 + 8 + 4 + 6 * 8 + 4 + 2 + 2;

	reserve(e, head_bytes);
	e->out.len += head_bytes;
	if (chunk)
		statics =
			put_statics(e, chunk, type, e->bytes + (type->id - chunk->from.at), heads);
	to = store(store(store(to, CLASS_DUMP, 1), type->id, 8), NO_TRACE, 4);
	to = store(to, type->super ? type->super->id : 0, 8);
	for (size_t i = 0; i < 5; i++)
		to = store(to, i < ARRAY_SIZE(heads) ? heads[i] : 0, 8);
	store(store(store(to, type->field_bytes, 4), 0, 2), statics, 2);
	memcpy(e->out.items + start, head, head_bytes);
	for (size_t i = 0; i < type->own_fields; i++)
		fields += !type->fields.items[i].is_injected;
	put(e, fields, 2);
	for (size_t i = 0; i < type->own_fields; i++) {
		if (type->fields.items[i].is_injected)
			continue;
		put(e, name_id(type->fields.items[i].name), 8);
		put(e, type->fields.items[i].basic, 1);
	}
	if (!heads[0] && !klass_is_array(&type->klass))
		vec_push(&e->dump->roots, (struct root){ type->id, .kind = ROOT_CLASS });
}

void hprof_classes(struct encoder *e, const struct chunk *chunk)
{
	size_t body = begin_heap_record(e);

	for (size_t i = 0; chunk && i < chunk->mirrors.len; i++)
		if (chunk->mirrors.items[i].type->id == chunk->mirrors.items[i].address)
			put_class(e, chunk, chunk->mirrors.items[i].type);
	for (size_t i = 0; !chunk && i < e->dump->types.all.len; i++)
		if (e->dump->types.all.items[i]->lacks_mirror)
			put_class(e, NULL, e->dump->types.all.items[i]);
	if (!chunk && !e->dump->whole)
		put_class(e, NULL,
			  &(struct type){ .super = e->dump->types.all.items[0],
					  .id = INCOMPLETE_ID });
	end_heap_record(e, body);
}

void put_root(struct encoder *e, struct root root)
{
	put(e, root.kind, 1);
	put(e, root.target, 8);
	if (root.kind == ROOT_JNI)
		put(e, 0, 8);
	if (root.kind == ROOT_FRAME || root.kind == ROOT_THREAD) {
		put(e, root.thread, 4);
		put(e, root.kind == ROOT_THREAD ? NO_TRACE + root.thread : UINT32_MAX, 4);
	}
	e->totals.roots++;
}

static int by_thread(const void *left, const void *right)
{
	const struct root *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	 ?:
		       COMPARE(b->kind, a->kind) ?:
						   COMPARE(a->target, b->target);
}

void hprof_ending(struct encoder *e)
{
	size_t body = begin_heap_record(e);
	uint32_t thread = 0;

	vec_sort(&e->dump->roots, by_thread);
	vec_for_each(root, &e->dump->roots) {
		/* A frame needs its thread, and a thread has one object. */
		if ((root->kind != ROOT_CLASS && !is_object(e, root->target)) ||
		    (root->kind == ROOT_FRAME && root->thread != thread) ||
		    (root->kind == ROOT_THREAD && root->thread == thread) ||
		    (root > e->dump->roots.items && !by_thread(root, root - 1)))
			continue;
		thread = root->thread;
		put_root(e, *root);
	}
	end_heap_record(e, body);
	put_head(e, DUMP_END, 0);
}

void hprof_breakage(struct encoder *e)
{
	put_head(e, HEAP_DUMP_SEGMENT, UINT32_MAX);
}
