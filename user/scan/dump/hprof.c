#include "scan/dump/hprof.h"

#include <endian.h>

#include "base/time.h"

#define hot static inline __attribute__((always_inline))

enum record { UTF8 = 1, LOAD_CLASS = 2, STACK_TRACE = 5, SEGMENT = 0x1c, DUMP_END = 0x2c };
enum subrecord { CLASS_DUMP = 0x20, INSTANCE_DUMP, OBJECT_ARRAY_DUMP, PRIMITIVE_ARRAY_DUMP };

#define RECORD_HEAD_BYTES 9
#define LONGEST_HEAD 25
/* An empty stack trace, which every object and class names. Each thread's follows. */
#define NO_TRACE 1
/* The class that marks a dump as incomplete, and those with no mirror, get ids below any heap. */
#define INCOMPLETE_ID 8
#define INCOMPLETE_NAME "lull/IncompleteDump"
#define CONSTANTS_NAME "<resolved_references>"

/* Values are stored eight bytes at a time, so there is some slack. */
hot uint8_t *reserve(struct encoder *e, size_t len)
{
	if (unlikely(e->out.len + len + 8 > e->out.cap)) {
		e->out.cap = 2 * (e->out.len + len + 8);
		e->out.items = xrealloc(e->out.items, e->out.cap, 1);
	}
	return e->out.items + e->out.len;
}

hot uint8_t *store(uint8_t *to, uint64_t value, unsigned len)
{
	value = htobe64(value << (64 - 8 * len));
	memcpy(to, &value, sizeof(value));
	return to + len;
}

static void put(struct encoder *e, uint64_t value, unsigned len)
{
	store(reserve(e, len), value, len);
	e->out.len += len;
}

static void put_bytes(struct encoder *e, const void *bytes, size_t len)
{
	memcpy(reserve(e, len), bytes, len);
	e->out.len += len;
}

static void put_head(struct encoder *e, enum record record, uint64_t len)
{
	put(e, record, 1);
	put(e, len, 8); /* the upper half is its time, since the header's */
}

static size_t begin_segment(struct encoder *e)
{
	put_head(e, SEGMENT, 0);
	return e->out.len;
}

static void end_segment(struct encoder *e, size_t body)
{
	uint32_t len = htobe32(e->out.len - body);

	memcpy(e->out.items + body - sizeof(len), &len, sizeof(len));
	if (!len)
		e->out.len -= RECORD_HEAD_BYTES;
}

hot bool is_object(const struct encoder *e, vaddr_t address)
{
	uint64_t offset = address - e->dump->atlas.start;

	return offset < e->dump->atlas.span && offset % 8 == 0 &&
	       e->objects[offset / 512] >> offset / 8 % 64 & 1;
}

hot vaddr_t checked(struct encoder *e, vaddr_t target)
{
	if (likely(is_object(e, target)))
		return target;
	e->totals.unresolved++;
	return 0;
}

hot vaddr_t reference_at(struct encoder *e, const uint8_t *slot, bool narrow)
{
	uint64_t word = narrow ? load_u32(slot, 0) : load_u64(slot, 0);

	if (!word)
		return 0;
	return checked(e, narrow ? e->layout.oop_base + (word << e->layout.oop_shift) : word);
}

hot uint8_t *store_member(struct encoder *e, uint8_t *to, const uint8_t *object,
			  const struct member *member, bool narrow)
{
	if (member->basic == OBJECT)
		return store(to, reference_at(e, object + member->offset, narrow), 8);
	return store(to, load_u64(object, member->offset) & e->keep, 1U << (member->basic & 3));
}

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

hot const struct type *type_of(struct encoder *e, const uint8_t *object)
{
	uint64_t key = object_key(&e->layout, object);
	struct cached_type *cached = type_cache_place(&e->cache, key);

	if (unlikely(cached->key != key))
		*cached =
			(struct cached_type){ key, types_known(&e->dump->types,
							       object_key_klass(&e->layout, key)) };
	return cached->type;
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
	bool narrow = e->layout.compressed_oops;
	unsigned count = type->statics.len;

	vec_for_each(member, &type->statics)
		put_static(e, member->name, member->basic,
			   member->basic == OBJECT ?
				   reference_at(e, mirror + member->offset, narrow) :
				   load_u64(mirror, member->offset) & e->keep);
	vec_for_each(member, &type_of(e, mirror)->fields) {
		vaddr_t target = member->basic == OBJECT ?
					 reference_at(e, mirror + member->offset, narrow) :
					 0;
		autofree char *name = target ? pseudo_name(member) : NULL;
		size_t head = 0;

		while (head < ARRAY_SIZE(in_head) && strcmp(member->name, in_head[head]) != 0)
			head++;
		if (head < ARRAY_SIZE(in_head))
			heads[MIN(head, 2)] = target;
		else if (target && count < UINT16_MAX - 1 && ++count)
			put_static(e, name, OBJECT, target);
	}
	vec_for_each(tie, &chunk->ties) {
		if (tie->role == ROLE_CONSTANTS && tie->slot == type->constants_slot &&
		    tie->target) {
			put_static(e, CONSTANTS_NAME, OBJECT,
				   checked(e, tie->stale ? NOWHERE : tie->target));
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
	size_t body = begin_segment(e);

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
	end_segment(e, body);
}

hot uint8_t *store_array_head(uint8_t *to, vaddr_t address, const struct type *type,
			      uint32_t length)
{
	to = store(to, type->element == OBJECT ? OBJECT_ARRAY_DUMP : PRIMITIVE_ARRAY_DUMP, 1);
	to = store(store(to, address, 8), (uint64_t)NO_TRACE << 32 | length, 8);
	return type->element == OBJECT ? store(to, type->id, 8) : store(to, type->element, 1);
}

hot uint8_t *store_elements(struct encoder *e, uint8_t *to, const uint8_t *from, size_t count,
			    enum basic basic, bool narrow)
{
	size_t width = basic_bytes(basic), len = count * width;

	if (basic == OBJECT)
		for (size_t i = 0; i < count; i++)
			store(to + 8 * i, reference_at(e, from + i * (narrow ? 4 : 8), narrow), 8);
	else if (!e->keep)
		memset(to, 0, len);
	else if (width == 1)
		memcpy(to, from, len);
	else
		for (size_t at = 0; at < len; at += width)
			store(to + at, load_u64(from, at), width);
	return to + len;
}

hot void put_object(struct encoder *e, vaddr_t address, const uint8_t *object, size_t room,
		    bool narrow)
{
	const struct type *type = type_of(e, object);
	uint64_t length =
		klass_is_array(&type->klass) ? load_u32(object, e->layout.length_offset) : 0;
	uint8_t *to;

	/* The first was checked under the class that had this address when it was copied. */
	if (unlikely(type->klass.base_bytes + (length << type->klass.element_shift) > room ||
		     (type->klass.shape == KLASS_MIRROR &&
		      load_u64(object, e->dump->types.roots.mirror_klass))))
		return;
	to = reserve(e, LONGEST_HEAD + type->field_bytes + 8 * length);
	if (klass_is_array(&type->klass)) {
		to = store_elements(e, store_array_head(to, address, type, length),
				    object + type->klass.base_bytes, length, type->element, narrow);
	} else {
		to = store(store(store(to, INSTANCE_DUMP, 1), address, 8), NO_TRACE, 4);
		to = store(store(to, type->id, 8), type->field_bytes, 4);
		vec_for_each(field, &type->fields)
			if (likely(!field->is_injected))
				to = store_member(e, to, object, field, narrow);
	}
	e->out.len = to - e->out.items;
	e->totals.objects++;
}

hot void put_objects_as(struct encoder *e, const struct chunk *chunk, bool narrow)
{
	vaddr_t start = chunk->from.at;
	size_t len = chunk_spooled_bytes(chunk), words = chunk_start_words(chunk);

	for (size_t i = 0; i < words; i++) {
		for (uint64_t word = chunk->starts[i]; word; word &= word - 1) {
			size_t offset = 512 * i + 8ULL * __builtin_ctzll(word) - start % 512;

			put_object(e, start + offset, e->bytes + offset, len - offset, narrow);
		}
	}
}

/* A large array has a segment to itself, whose length must fit in 32 bits. */
static void put_slice(struct encoder *e, const struct chunk *chunk)
{
	const struct large_array *array = &chunk->array;
	const struct klass *klass = &array->type->klass;
	struct address_range elements = chunk_elements(chunk);
	uint64_t width = basic_bytes(array->type->element);
	uint64_t length = MIN(array->length, (UINT32_MAX - LONGEST_HEAD) / width);
	uint64_t before =
		(elements.start - array->address - klass->base_bytes) >> klass->element_shift;
	uint64_t count = MIN((elements.end - elements.start) >> klass->element_shift,
			     length - MIN(before, length));
	uint8_t *to = reserve(e, RECORD_HEAD_BYTES + LONGEST_HEAD + count * width);

	if (chunk->from.at == array->address) {
		put_head(e, SEGMENT, (array->type->element == OBJECT ? 25 : 18) + length * width);
		to = store_array_head(to + RECORD_HEAD_BYTES, array->address, array->type, length);
		e->totals.objects++;
		e->totals.cut_arrays += length < array->length;
	}
	to = store_elements(e, to, e->bytes + (elements.start - chunk->from.at), count,
			    array->type->element, e->layout.compressed_oops);
	e->out.len = to - e->out.items;
}

static void put_root(struct encoder *e, struct root root)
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

void hprof_objects(struct encoder *e, const struct chunk *chunk)
{
	size_t body;

	if (chunk->array.type) {
		put_slice(e, chunk);
		return;
	}
	body = begin_segment(e);
	if (e->layout.compressed_oops)
		put_objects_as(e, chunk, true);
	else
		put_objects_as(e, chunk, false);
	vec_for_each(tie, &chunk->ties)
		if (tie->role >= ROLE_FRAME_WORD && !tie->stale && is_object(e, tie->target))
			put_root(e, (struct root){ tie->target, .kind = ROOT_VM });
	end_segment(e, body);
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
	size_t body = begin_segment(e);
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
	end_segment(e, body);
	put_head(e, DUMP_END, 0);
}

void hprof_breakage(struct encoder *e)
{
	put_head(e, SEGMENT, UINT32_MAX);
}
