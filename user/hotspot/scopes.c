#include "hotspot/scopes.h"

#include "hotspot/numbers.h"

#define MAX_TABLE_BYTES (16 * MIB)
#define MAX_SCOPES 256
#define MAX_OBJECTS 4096
#define MAX_MAP_BYTES (16 * KIB)
/* HotSpot numbers the halves of registers. This is x86-64's rbp. */
#define FRAME_POINTER_REGISTER 10
#define FIRST_JDK_WITH_WIDE_STACK_ALIGNMENT 11

enum {
	VALUE_LOCATION,
	VALUE_INT,
	VALUE_OOP,
	VALUE_LONG,
	VALUE_DOUBLE,
	VALUE_OBJECT_ID = 6,
	VALUE_MARKER = 8
};
enum { LOCATION_TYPE_MASK = 0xf, LOCATION_IN_REGISTER = 0x10, LOCATION_SHIFT = 5 };

#define NEED(member, ...) VM_NEED(struct scope_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct scope_layout, member, __VA_ARGS__)

static const struct vm_need scope_needs[] = {
	NEED(desc_size, "sizeof PcDesc"),
	NEED(desc_pc, "PcDesc::_pc_offset"),
	NEED(desc_scope, "PcDesc::_scope_decode_offset"),
	NEED(oop, "Location::oop"),
	NEED(narrow_oop, "Location::narrowoop"),
	WANT(registers, "ConcreteRegisterImpl::number_of_registers"),
	WANT(map_count, "ImmutableOopMapSet::_count", "OopMapSet::_om_count"),
	WANT(map_set_size, "sizeof ImmutableOopMapSet"),
	WANT(map_size, "sizeof ImmutableOopMap"),
	WANT(old_maps, "OopMapSet::_om_data"),
	WANT(old_map_count, "OopMap::_omv_count"),
	WANT(old_map_bytes, "OopMap::_omv_data"),
	WANT(type_mask, "OopMapValue::type_mask"),
	WANT(register_shift, "OopMapValue::register_shift"),
	WANT(oop_type, "OopMapValue::oop_value"),
	WANT(narrow_type, "OopMapValue::narrowoop_value"),
	WANT(saved_type, "OopMapValue::callee_saved_value"),
	WANT(derived_type, "OopMapValue::derived_oop_value"),
};

int scope_layout_read(const struct vm *vm, struct scope_layout *at, struct error *err)
{
	TRY(vm_resolve(vm, scope_needs, at, err));
	if (at->desc_size > 64 || at->desc_size < 8 ||
	    MAX(at->desc_pc, at->desc_scope) > at->desc_size - 4)
		return vm_unknown_layout(vm, "PcDesc", err);
	return 0;
}

void scopes_free(struct scopes *scopes)
{
	vec_free(&scopes->all);
	vec_free(&scopes->objects);
}

typedef VEC(uint8_t) table;

struct scope_reader {
	const struct scope_layout *at;
	const struct vm *vm;
	struct methods *methods;
	const struct blob *blob;
	table descs, data;
	bool lost_objects;
};

static void reader_free(struct scope_reader *r)
{
	vec_free(&r->descs);
	vec_free(&r->data);
}

static int read_table(const struct vm *vm, struct address_range range, table *bytes)
{
	if (range.end - range.start > MAX_TABLE_BYTES)
		return -EBADMSG;
	bytes->len = range.end - range.start;
	bytes->items = xrealloc(bytes->items, bytes->len + 1, 1);
	return mem_read(vm->mem, range.start, bytes->items, bytes->len);
}

/* Returns false if the place is none that a frame keeps across a call. */
static bool place_of(const struct scope_reader *r, uint32_t location, struct frame_object *object)
{
	uint32_t type = location & LOCATION_TYPE_MASK, number = location >> LOCATION_SHIFT;

	object->is_narrow = type == r->at->narrow_oop;
	object->place = location & LOCATION_IN_REGISTER ? IN_FRAME_POINTER : IN_FRAME;
	object->at = object->place == IN_FRAME ? 4ULL * number : 0;
	return (type == r->at->oop || object->is_narrow) &&
	       (object->place == IN_FRAME || number == FRAME_POINTER_REGISTER);
}

/* Returns whether it is a reference that can be read. An object that the compiler took apart is
 * only a number here. */
static bool read_value(const struct scope_reader *r, struct numbers *numbers,
		       struct frame_object *object)
{
	uint32_t code = numbers_next(numbers),
		 first = code == VALUE_MARKER ? 0 : numbers_next(numbers);

	switch (code) {
	case VALUE_LOCATION:
		return place_of(r, first, object);
	case VALUE_OOP:
		object->place = IN_CODE;
		object->at = r->blob->oops + 8 * (first - 1ULL);
		return first && object->is_locked;
	case VALUE_LONG:
	case VALUE_DOUBLE:
		numbers_next(numbers);
		return false;
	default:
		numbers->is_broken |=
			code != VALUE_INT && code != VALUE_OBJECT_ID && code != VALUE_MARKER;
		return false;
	}
}

static void read_values(struct scope_reader *r, uint32_t offset, bool are_locks,
			struct scopes *scopes)
{
	struct numbers numbers = numbers_at(r->vm, r->data.items, r->data.len, offset);

	for (uint32_t left = offset ? numbers_next(&numbers) : 0; left && !numbers.is_broken;
	     left--) {
		struct frame_object object = { .is_locked = are_locks,
					       .scope = scopes->all.len - 1 };
		bool is_object;

		if (are_locks)
			numbers_next(&numbers);
		is_object = read_value(r, &numbers, &object);
		/* The compiler may have left out a lock that no other thread could meet. */
		is_object &= !are_locks || !numbers_next_byte(&numbers);
		numbers.is_broken |= scopes->objects.len == MAX_OBJECTS;
		if (is_object && !numbers.is_broken)
			vec_push(&scopes->objects, object);
	}
	r->lost_objects |= numbers.is_broken;
}

static int read_chain(struct scope_reader *r, uint32_t offset, struct scopes *scopes)
{
	vaddr_t address = 0;

	while (offset) {
		struct numbers numbers = numbers_at(r->vm, r->data.items, r->data.len, offset);
		uint32_t caller = numbers_next(&numbers), index = numbers_next(&numbers),
			 bci = numbers_next(&numbers);
		uint32_t locals = numbers_next(&numbers), stack = numbers_next(&numbers),
			 locks = numbers_next(&numbers);
		const struct java_method *method;

		if (numbers.is_broken || !index || scopes->all.len == MAX_SCOPES)
			return -EBADMSG;
		TRY(mem_u64(r->vm->mem, r->blob->metadata + 8 * (index - 1ULL), &address));
		method = methods_find(r->methods, address);
		if (!method || bci > MAX(method->code_bytes, 1))
			return -EBADMSG;
		/* It is stored plus one. Before the first bytecode lies the lock of a synchronized
		 * method. */
		vec_push(&scopes->all, (struct scope){ method, bci ? bci - 1 : 0 });
		read_values(r, locals, false, scopes);
		read_values(r, stack, false, scopes);
		read_values(r, locks, true, scopes);
		offset = caller;
	}
	return address && address == r->blob->method ? 0 : -EBADMSG;
}

/* Fills the bytes of the oop map for that offset in the code, and returns how many entries it has.
 */
static int read_oop_map(const struct scope_reader *r, uint32_t pc_offset, table *bytes)
{
	const struct scope_layout *at = r->at;
	const struct vm *vm = r->vm;
	vaddr_t set = r->blob->oop_maps, map = 0, start;
	uint64_t count = (uint32_t)vm_follow(vm, set, at->map_count);
	bool is_old = at->map_size == UNKNOWN;
	autovec table index = { 0 };

	start = is_old ? vm_follow(vm, set, at->old_maps) : set + at->map_set_size;
	TRY(read_table(vm, (struct address_range){ start, start + 8 * count }, &index));
	/* JDK 8 has pointers to maps that begin with their offset. Later there are pairs of
	 * offsets. */
	for (size_t low = 0, high = count; low < high && !map;) {
		size_t middle = (low + high) / 2;
		uint64_t entry = load_u64(index.items, 8 * middle);
		uint32_t offset = is_old ? vm_follow(vm, entry, 0) : entry;

		if (offset == pc_offset)
			map = is_old ? entry : start + 8 * count + (entry >> 32);
		else if (offset < pc_offset)
			low = middle + 1;
		else
			high = middle;
	}
	count = (uint32_t)vm_follow(vm, map, is_old ? at->old_map_count : 0);
	if (!map || count > MAX_OBJECTS)
		return -EBADMSG;
	start = is_old ? vm_follow(vm, map, at->old_map_bytes) : map + at->map_size;
	return read_table(vm, (struct address_range){ start, start + 6 * count }, bytes) ?:
											   (int)count;
}

static bool is_same_slot(const struct frame_object *a, const struct frame_object *b)
{
	return a->place == b->place && a->at == b->at;
}

/* What the debug information does not name, such as a temporary, goes to the innermost scope. */
static int list_mapped(const struct scope_reader *r, uint32_t pc_offset, struct scopes *mapped)
{
	const struct scope_layout *at = r->at;
	uint64_t first_slot =
		align_up(at->registers, r->vm->jdk < FIRST_JDK_WITH_WIDE_STACK_ALIGNMENT ? 2 : 8);
	autovec table bytes = { 0 };
	struct numbers numbers;
	int count;

	if (at->registers == UNKNOWN || at->register_shift > 16 || vm_is_newer_than_tested(r->vm))
		return -ENOTSUP;
	count = read_oop_map(r, pc_offset, &bytes);
	TRY(count);
	for (numbers = numbers_at(r->vm, bytes.items, bytes.len, 0); count--;) {
		uint32_t entry = numbers_next(&numbers), type = entry & at->type_mask,
			 number = entry >> at->register_shift;

		if (type == at->saved_type || type == at->derived_type)
			numbers_next(&numbers);
		if (type != at->oop_type && type != at->narrow_type)
			continue;
		if (number < first_slot && number != FRAME_POINTER_REGISTER)
			return -ENOTSUP;
		vec_push(&mapped->objects,
			 (struct frame_object){ number < first_slot ? 0 : 4 * (number - first_slot),
						number < first_slot ? IN_FRAME_POINTER : IN_FRAME,
						type == at->narrow_type });
	}
	return numbers.is_broken ? -EBADMSG : 0;
}

/* The oop map is believed only if it has every slot that the scopes name. */
static void use_oop_map(const struct scope_reader *r, uint32_t pc_offset, struct scopes *scopes)
{
	__attribute__((cleanup(scopes_free))) struct scopes mapped = { 0 };
	size_t slots;

	if (r->lost_objects || list_mapped(r, pc_offset, &mapped) < 0)
		return;
	slots = mapped.objects.len;
	vec_for_each(object, &scopes->objects) {
		size_t i = 0;

		while (i < slots && !is_same_slot(&mapped.objects.items[i], object))
			i++;
		if (i < slots)
			mapped.objects.items[i].scope = object->scope;
		else if (object->place != IN_CODE)
			return;
		if (object->is_locked)
			vec_push(&mapped.objects, *object);
	}
	scopes->objects.len = 0;
	vec_for_each(object, &mapped.objects)
		vec_push(&scopes->objects, *object);
	scopes->has_all_objects = true;
}

struct desc {
	int32_t pc;
	uint32_t scope; /* 0 if there is none */
};

/* Finds the last record with a scope before that offset, and the first at or after it. */
static int find_descs(struct scope_reader *r, int64_t offset, struct desc found[2])
{
	const struct scope_layout *at = r->at;

	TRY(read_table(r->vm, r->blob->descs, &r->descs));
	TRY(read_table(r->vm, r->blob->scopes, &r->data));
	for (size_t i = 0; i + at->desc_size <= r->descs.len && !found[1].scope;
	     i += at->desc_size) {
		struct desc desc = { (int32_t)load_u32(r->descs.items, i + at->desc_pc),
				     load_u32(r->descs.items, i + at->desc_scope) };

		if (desc.scope)
			found[desc.pc >= offset] = desc;
	}
	return 0;
}

int scopes_read(const struct scope_layout *at, struct methods *methods, const struct blob *blob,
		vaddr_t pc, struct scopes *scopes)
{
	__attribute__((cleanup(reader_free))) struct scope_reader r = { at, methods->vm, methods,
									blob };
	struct desc found[2] = { 0 };

	TRY(find_descs(&r, (int64_t)(pc - blob->code), found));
	if (!found[1].scope || (uint64_t)found[1].pc != pc - blob->code)
		return -EBADMSG;
	TRY(read_chain(&r, found[1].scope, scopes));
	use_oop_map(&r, found[1].pc, scopes);
	return 0;
}

int scopes_read_native(const struct scope_layout *at, struct methods *methods,
		       const struct blob *blob, vaddr_t pc, struct scopes *scopes)
{
	const struct scope_reader r = { at, methods->vm, methods, blob };
	struct scope scope = { methods_find(methods, blob->method), NO_BCI };

	if (!scope.method)
		return -EBADMSG;
	vec_push(&scopes->all, scope);
	/* The frame that enters a continuation has references that no map lists. */
	if (strcmp(scope.method->class_name, "jdk.internal.vm.Continuation") != 0)
		use_oop_map(&r, pc - blob->code, scopes);
	return 0;
}

int scopes_read_around(const struct scope_layout *at, struct methods *methods,
		       const struct blob *blob, vaddr_t pc, struct scopes *scopes)
{
	__attribute__((cleanup(reader_free))) struct scope_reader r = { at, methods->vm, methods,
									blob };
	__attribute__((cleanup(scopes_free))) struct scopes before = { 0 }, after = { 0 };
	const struct java_method *outermost = methods_find(methods, blob->method);
	struct desc found[2] = { 0 };
	size_t common = 0;

	if (!outermost)
		return -EBADMSG;
	TRY(find_descs(&r, (int64_t)(pc - blob->code), found));
	if (found[0].scope && found[1].scope)
		TRY(read_chain(&r, found[0].scope, &before) ?:
							      read_chain(&r, found[1].scope, &after));
	for (bool agree = true; agree && common < MIN(before.all.len, after.all.len); common++) {
		struct scope *a = vec_last(&before.all) - common,
			     *b = vec_last(&after.all) - common;

		if (a->method != b->method)
			break;
		agree = a->bci == b->bci;
		if (method_line(a->method, a->bci) != method_line(b->method, b->bci))
			a->bci = NO_BCI;
	}
	for (size_t i = before.all.len - common; i < before.all.len; i++)
		vec_push(&scopes->all, before.all.items[i]);
	if (!common)
		vec_push(&scopes->all, (struct scope){ outermost, NO_BCI });
	return 0;
}
