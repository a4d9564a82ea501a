#include "hotspot/methods.h"

#include "hotspot/bytecodes.h"
#include "hotspot/numbers.h"

#define ACC_STATIC 0x8
#define ACC_NATIVE 0x100
#define MAX_HEAD_BYTES 128
#define MAX_LINE_BYTES (256 * KIB)
#define MAX_METHODS (1 << 20)
#define LONG_LINE_ENTRY 0xff

#define MAX_TYPED_PLACES (1 << 18)
/* It added an opcode in the middle of HotSpot's own. */
#define FIRST_JDK_8_WITH_TODAYS_OPCODES "1.8.0_92"

enum {
	HAS_LINES = 0x1,
	HAS_THROWS = 0x2,
	HAS_HANDLERS = 0x8,
	HAS_GENERIC_SIGNATURE = 0x10,
	HAS_PARAMETERS = 0x20,
	HAS_ANNOTATIONS = 0x780, /* a bit for each of four kinds */
};

#define NEED(member, ...) VM_NEED(struct method_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct method_layout, member, __VA_ARGS__)

static const struct vm_need method_needs[] = {
	NEED(constant, "Method::_constMethod"),
	NEED(access, "Method::_access_flags"),
	NEED(pool, "ConstMethod::_constants"),
	NEED(size, "ConstMethod::_constMethod_size"),
	NEED(flags, "ConstMethod::_flags", "ConstMethod::_flags._flags"),
	NEED(code_bytes, "ConstMethod::_code_size"),
	NEED(name, "ConstMethod::_name_index"),
	NEED(signature, "ConstMethod::_signature_index"),
	NEED(locals, "ConstMethod::_max_locals"),
	NEED(arguments, "ConstMethod::_size_of_parameters"),
	NEED(code, "sizeof ConstMethod"),
	NEED(pool_size, "sizeof ConstantPool"),
	NEED(pool_length, "ConstantPool::_length"),
	NEED(holder, "ConstantPool::_pool_holder"),
	NEED(holder_pool, "InstanceKlass::_constants"),
	WANT(pool_file, "ConstantPool::_source_file_name_index"),
	WANT(holder_file, "InstanceKlass::_source_file_name_index"),
};

int methods_open(struct methods *methods, const struct vm *vm, struct classes *classes,
		 struct error *err)
{
	const struct method_layout *at = &methods->at;

	*methods = (struct methods){ vm, classes };
	methods->knows_opcodes = !vm_is_newer_than_tested(vm) &&
				 strverscmp(vm->version, FIRST_JDK_8_WITH_TODAYS_OPCODES) >= 0;
	TRY(name_layout_read(vm, &methods->at.names, err));
	TRY(vm_resolve(vm, method_needs, &methods->at, err));
	if (at->code > MAX_HEAD_BYTES ||
	    (at->pool | at->size | at->flags | at->code_bytes | at->name | at->signature |
	     at->locals | at->arguments) >= MAX_HEAD_BYTES)
		return vm_unknown_layout(vm, "ConstMethod", err);
	return 0;
}

static void method_free(struct java_method *method)
{
	free(method->class_name);
	free(method->name);
	free(method->signature);
	free(method->file);
	vec_free(&method->lines);
	free(method);
}

void methods_close(struct methods *methods)
{
	vec_for_each(method, &methods->all)
		method_free(*method);
	vec_free(&methods->all);
	map_free(&methods->by_address);
	map_free(&methods->by_code);
	map_free(&methods->reference_locals);
}

void methods_expire(struct methods *methods)
{
	map_free(&methods->by_address);
}

static char *read_text(const struct methods *methods, vaddr_t pool, uint16_t index)
{
	const struct vm *vm = methods->vm;
	uint32_t length;
	vaddr_t symbol;

	if (mem_gather(vm->mem,
		       (struct mem_span[]){
			       MEM_SPAN(pool + methods->at.pool_length, length),
			       MEM_SPAN(pool + methods->at.pool_size + 8ULL * index, symbol) },
		       2) < 0 ||
	    !index || index >= length)
		return NULL;
	/* Up to 8 a slot's low bit is a tag. */
	return symbol_read(vm, &methods->at.names, symbol & ~1ULL);
}

static char *read_file(const struct methods *methods, vaddr_t klass)
{
	const struct method_layout *at = &methods->at;
	vaddr_t pool = vm_follow(methods->vm, klass, at->holder_pool);
	uint16_t index = at->pool_file != UNKNOWN ? vm_follow(methods->vm, pool, at->pool_file) :
						    vm_follow(methods->vm, klass, at->holder_file);

	return read_text(methods, pool, index);
}

/* Each entry is a step from the one before: five bits of bytecodes and three of lines, or two
 * numbers. */
static int read_lines(const struct vm *vm, struct java_method *method)
{
	vaddr_t start = method->code + method->code_bytes, end = method->end;
	size_t len = MIN(end - MIN(start, end), MAX_LINE_BYTES);
	autofree uint8_t *bytes = xcalloc(len + 1, 1);
	struct numbers numbers = numbers_at(vm, bytes, len, 0);
	struct line_start entry = { 0 };

	TRY(mem_read(vm->mem, start, bytes, len));
	for (uint8_t step; (step = numbers_next_byte(&numbers));) {
		entry.bci += step == LONG_LINE_ENTRY ? numbers_next_signed(&numbers) : step >> 3U;
		entry.line += step == LONG_LINE_ENTRY ? numbers_next_signed(&numbers) : step & 7U;
		vec_push(&method->lines, entry);
	}
	return numbers.is_broken ? -EBADMSG : 0;
}

static uint16_t short_at(const uint8_t *head, uint64_t offset)
{
	return (uint16_t)load_u32(head, offset);
}

static int read_method(struct methods *methods, vaddr_t address, struct java_method *method)
{
	const struct method_layout *at = &methods->at;
	const struct vm *vm = methods->vm;
	uint8_t head[MAX_HEAD_BYTES + 8] = { 0 };
	const struct klass *klass;
	vaddr_t constant, pool;
	uint16_t access;

	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ MEM_SPAN(address + at->constant, constant),
					    MEM_SPAN(address + at->access, access) },
		       2));
	TRY(mem_read(vm->mem, constant, head, at->code));
	pool = load_u64(head, at->pool);
	method->klass = vm_follow(vm, pool, at->holder);
	klass = method->klass ? classes_find(methods->classes, method->klass) : NULL;
	if (!klass || klass_is_array(klass))
		return -EBADMSG;
	method->class_name = xstrdup(klass->name);
	method->name = read_text(methods, pool, short_at(head, at->name));
	method->signature = read_text(methods, pool, short_at(head, at->signature));
	if (!method->name || !method->signature || method->signature[0] != '(')
		return -EBADMSG;
	method->file = read_file(methods, method->klass);
	method->is_native = access & ACC_NATIVE;
	method->is_static = access & ACC_STATIC;
	method->locals = short_at(head, method->is_native ? at->arguments : at->locals);
	method->code = constant + at->code;
	method->code_bytes = short_at(head, at->code_bytes);
	method->flags = short_at(head, at->flags);
	method->end = constant + 8ULL * load_u32(head, at->size);
	return method->flags & HAS_LINES ? read_lines(vm, method) : 0;
}

const struct java_method *methods_find(struct methods *methods, vaddr_t address)
{
	const uint64_t *known = address ? map_find(&methods->by_address, address) : NULL;
	struct java_method *method;
	uint64_t *same;

	if (known)
		return methods->all.items[*known - 1];
	if (!address || address % 8 || methods->all.len == MAX_METHODS)
		return NULL;
	method = xcalloc(1, sizeof(*method));
	if (read_method(methods, address, method) < 0) {
		method_free(method);
		return NULL;
	}
	same = map_at(&methods->by_code, hash_mix(hash_mix(hash_mix(hash_text(method->class_name),
								    hash_text(method->name)),
							   hash_text(method->signature)),
						  method->code) |
						 1);
	if (*same) {
		method_free(method);
	} else {
		method->index = methods->all.len;
		vec_push(&methods->all, method);
		*same = methods->all.len;
	}
	*map_at(&methods->by_address, address) = *same;
	return methods->all.items[*same - 1];
}

/* The tables at the end of a ConstMethod are read backwards, and each ends with its length. */
static int skip_table(const struct vm *vm, bool is_present, size_t entry_bytes, vaddr_t *at,
		      uint16_t *count)
{
	*count = 0;
	if (!is_present)
		return 0;
	TRY(mem_read(vm->mem, *at - 2, count, 2));
	*at -= 2 + *count * entry_bytes;
	return 0;
}

static int find_handlers(const struct vm *vm, const struct java_method *method, vaddr_t *at,
			 uint16_t *count)
{
	uint16_t flags = method->flags;

	*at = method->end - 8ULL * __builtin_popcount(flags & HAS_ANNOTATIONS);
	TRY(skip_table(vm, flags & HAS_GENERIC_SIGNATURE, 0, at, count));
	TRY(skip_table(vm, flags & HAS_PARAMETERS, 4, at, count));
	TRY(skip_table(vm, flags & HAS_THROWS, 2, at, count));
	TRY(skip_table(vm, flags & HAS_HANDLERS, sizeof(struct exception_handler), at, count));
	return *at < method->code + method->code_bytes ? -EBADMSG : 0;
}

static bool read_reference_locals(const struct vm *vm, const struct java_method *method,
				  uint32_t bci, uint64_t *locals)
{
	autofree uint8_t *bytes = xcalloc(method->code_bytes + 1, 1);
	autofree struct exception_handler *handlers = NULL;
	uint16_t count;
	vaddr_t at;

	if (find_handlers(vm, method, &at, &count) < 0)
		return false;
	handlers = xcalloc(count + 1, sizeof(*handlers));
	return mem_read(vm->mem, method->code, bytes, method->code_bytes) == 0 &&
	       mem_read(vm->mem, at, handlers, count * sizeof(*handlers)) == 0 &&
	       bytecodes_reference_locals(&(struct bytecodes){ bytes, method->code_bytes, handlers,
							       count, method->signature,
							       method->is_static },
					  bci, locals);
}

bool methods_reference_locals(struct methods *methods, const struct java_method *method,
			      uint32_t bci, uint64_t *locals)
{
	uint64_t key = (method->index + 1ULL) << 32 | bci;
	const uint64_t *known = map_find(&methods->reference_locals, key);

	if (known)
		*locals = *known;
	else if (!methods->knows_opcodes || methods->reference_locals.len == MAX_TYPED_PLACES ||
		 !read_reference_locals(methods->vm, method, bci, locals))
		return false;
	*map_at(&methods->reference_locals, key) = *locals;
	return true;
}

/* The entries need not be in order. The first for that very bytecode counts, else the last of the
 * nearest before it. */
uint32_t method_line(const struct java_method *method, uint32_t bci)
{
	struct line_start best = { 0 };

	vec_for_each(entry, &method->lines) {
		if (entry->bci == bci)
			return entry->line;
		if (entry->bci < bci && entry->bci >= best.bci)
			best = *entry;
	}
	return best.line;
}

bool method_is(const struct java_method *method, const char *class_name, const char *name)
{
	return !strcmp(method->name, name) && !strcmp(method->class_name, class_name);
}
