#include "process/direct.h"

#include "hotspot/fields.h"
#include "hotspot/loaders.h"
#include "hotspot/roots.h"

#define TRIES 20

/* From the mirror of java.nio.Bits, through a static field, to an AtomicLong. */
struct counter {
	struct field_layout fields;
	vaddr_t mirror_slot; /* 0 if the class is not loaded, as before the first buffer */
	uint32_t static_offset;
};

static int note_static(const struct field *field, void *offset)
{
	if (field->is_static && field->signature[0] == 'L' &&
	    (!strcmp(field->name, "RESERVED_MEMORY") || !strcmp(field->name, "reservedMemory")))
		*(uint32_t *)offset = field->offset;
	return 0;
}

static int note_value(const struct field *field, void *offset)
{
	if (!field->is_static && field->signature[0] == 'J' && !strcmp(field->name, "value"))
		*(uint32_t *)offset = field->offset;
	return 0;
}

static int find_counter(const struct vm *vm, struct counter *counter)
{
	autovec defined_classes defined = { 0 };
	struct loader_data bootstrap;
	struct root_layout roots;
	struct error unused;

	TRY(field_layout_read(vm, &counter->fields, &unused));
	TRY(root_layout_read(vm, &roots, &unused));
	TRY(loader_of_bootstrap(vm, &bootstrap));
	TRY(loader_classes(vm, &bootstrap, &defined));
	/* Oldest first: an agent that rewrites a class leaves a newer, unused one of that name. */
	while (defined.len--) {
		const struct defined_class *class = &defined.items[defined.len];
		autofree char *name = symbol_read(vm, &counter->fields.names, class->name);

		if (!name)
			return -EAGAIN;
		if (strcmp(name, "java/nio/Bits") != 0)
			continue;
		counter->mirror_slot = roots_mirror_slot(vm, &roots, class->klass);
		TRY(fields_each(vm, &counter->fields, class->klass, note_static,
				&counter->static_offset));
		return counter->static_offset ? 0 : -ENOTSUP;
	}
	return 0;
}

/* Returns 0 for null. */
static int follow(struct gc *gc, vaddr_t slot, bool narrow, vaddr_t *object)
{
	vaddr_t found[2] = { 0 };
	uint64_t word = 0;
	int count;

	TRY(mem_read(gc->vm->mem, slot, &word, narrow ? 4 : 8));
	count = gc_decode(gc, word, narrow, found);
	*object = found[0];
	return count;
}

static int read_counter(struct gc *gc, const struct counter *counter, uint64_t *bytes)
{
	const struct vm *vm = gc->vm;
	const struct klass *klass;
	uint32_t value_offset = 0;
	uint8_t head[16];
	vaddr_t object;
	int ret = follow(gc, counter->mirror_slot, false, &object);

	*bytes = 0;
	if (ret > 0)
		ret = follow(gc, object + counter->static_offset, vm->layout.compressed_oops,
			     &object);
	if (ret <= 0)
		return ret;
	TRY(mem_read(vm->mem, object, head, sizeof(head)));
	klass = classes_find(gc->classes,
			     object_key_klass(&vm->layout, object_key(&vm->layout, head)));
	if (!klass || strcmp(klass->name, "java.util.concurrent.atomic.AtomicLong") != 0)
		return -EBADMSG;
	TRY(fields_each(vm, &counter->fields, klass->address, note_value, &value_offset));
	return value_offset ? mem_u64(vm->mem, object + value_offset, bytes) : -ENOTSUP;
}

/* -EBUSY if objects may have moved meanwhile. */
static int read_between_moves(struct scan_ctx *scan, const struct counter *counter, uint64_t *bytes)
{
	struct gc *gc = scan->gc;
	struct heap_listing listing = { 0 };
	uint64_t move_seq = 0, after = 0;
	struct error unused;
	int quiet = gc->backend->move_seq(gc, &move_seq),
	    ret = gc_list_heap(gc, HURRIED, &listing, &unused);

	/* It is tried before any waiting, so that a scan which ran out of time has it too. */
	if (ret < 0)
		ret = scan_list_heap(scan, &listing, &unused);
	vec_free(&listing.regions);
	TRY(ret);
	ret = quiet ?: read_counter(gc, counter, bytes);
	TRY(gc->backend->move_seq(gc, &after));
	return move_seq == after ? ret : -EBUSY;
}

uint64_t direct_reserved_bytes(struct scan_ctx *scan)
{
	struct counter counter = { 0 };
	uint64_t bytes = 0;
	int ret = -EAGAIN;

	for (int i = 0; i < TRIES && (ret == -EAGAIN || ret == -EBUSY || ret == -ERESTART); i++) {
		ret = counter.mirror_slot ? 0 : find_counter(scan->gc->vm, &counter);
		if (!ret && counter.mirror_slot)
			ret = read_between_moves(scan, &counter, &bytes);
	}
	return ret < 0 || bytes >> 56 ? UNKNOWN : bytes;
}
