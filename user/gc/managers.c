#include "gc/managers.h"

#include <ctype.h>

#define GC_NAME_SIZE 64
#define MAX_NAMES 256

static const char *read_literal(const struct vm *vm, vaddr_t address, char text[GC_NAME_SIZE])
{
	if (!image_contains(vm->libjvm, address) ||
	    mem_string(vm->mem, address, text, GC_NAME_SIZE) < 0)
		return NULL;
	for (const char *at = text; *at; at++)
		if (!isprint((unsigned char)*at))
			return NULL;
	return text[0] ? text : NULL;
}

static const char *read_manager(const struct gc *gc, vaddr_t manager, char text[GC_NAME_SIZE])
{
	const struct vm *vm = gc->vm;
	vaddr_t words[16], young;

	if (!manager)
		return gc->backend->pause_name;
	/* A tracepoint gives the name itself. */
	if (image_contains(vm->libjvm, manager))
		return read_literal(vm, manager, text);
	if (vm->jdk == 8)
		return mem_u64(vm->mem, vm_find(vm, "MemoryService::_minor_gc_manager"), &young) <
				       0 ?
			       NULL :
			       gc->backend->jdk8_managers[manager != young];
	if (mem_read(vm->mem, manager, words, sizeof(words)) < 0)
		return NULL;
	/* The field is not exported. After the vtable, it is the one pointer into the library. */
	for (size_t i = 1; i < ARRAY_SIZE(words); i++)
		if (read_literal(vm, words[i], text))
			return text;
	return NULL;
}

/* The target of the first `lea register, [rip + distance]` in the code at `address`, or 0. */
static vaddr_t first_lea(const uint8_t *code, size_t len, vaddr_t address)
{
	for (size_t i = 0; i + 7 <= len; i++)
		if (code[i] == 0x48 && code[i + 1] == 0x8d && (code[i + 2] & 0xc7) == 0x05)
			return address + i + 7 + (int32_t)load_u32(code, i + 3);
	return 0;
}

/*
 * The numbers of causes are not exported, and differ from build to build. GCCause::to_string is a
 * switch that compiles to a bounds check and a jump table, and each case loads a literal; reading
 * that table gives this build's own words. Code of any other shape gives no cause.
 */
static const char *read_cause(const struct gc *gc, uint64_t cause, char text[GC_NAME_SIZE])
{
	const struct vm *vm = gc->vm;
	vaddr_t function = vm_find(vm, "GCCause::to_string"), table, branch;
	uint8_t code[32];
	const uint8_t *bound;
	uint32_t distance;

	if (mem_read(vm->mem, function, code, sizeof(code)) < 0)
		return NULL;
	bound = memmem(code, 16, "\x83\xff", 2); /* cmp edi, last */
	table = first_lea(code, sizeof(code), function);
	if (!bound || cause > bound[2] || mem_u32(vm->mem, table + 4ULL * cause, &distance) < 0)
		return NULL;
	branch = table + (int32_t)distance;
	if (branch - function > 4 * KIB || mem_read(vm->mem, branch, code, 8) < 0)
		return NULL;
	return read_literal(vm, first_lea(code, 8, branch), text);
}

static const char *remembered(struct gc *gc, uint64_t key, uint64_t argument,
			      const char *(*read)(const struct gc *gc, uint64_t argument,
						  char *text))
{
	const uint64_t *known = map_find(&gc->words, key);
	char text[GC_NAME_SIZE];
	const char *name;

	if (known)
		return (const char *)*known;
	name = gc->words.len < MAX_NAMES ? read(gc, argument, text) : NULL;
	return name ? (const char *)(*map_at(&gc->words, key) = (uintptr_t)xstrdup(name)) : NULL;
}

const char *gc_manager_name(struct gc *gc, const struct lull_record *record)
{
	if (record->known & KNOWN_UNTIMED && gc->backend->untimed_name)
		return gc->backend->untimed_name;
	return remembered(gc, record->manager << 2 | 1, record->manager, read_manager);
}

const char *gc_cause_name(struct gc *gc, uint32_t cause)
{
	return remembered(gc, (uint64_t)cause << 2 | 2, cause, read_cause);
}

void gc_forget_names(struct gc *gc)
{
	for (size_t i = 0; i < gc->words.cap; i++)
		free((char *)gc->words.entries[i].value);
	map_free(&gc->words);
}
