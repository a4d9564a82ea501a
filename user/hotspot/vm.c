#include "hotspot/vm.h"

#include <stdio.h>

#include "base/alloc.h"
#include "hotspot/vmstructs.h"

#define MAX_FLAGS 10000
#define OLDEST_JDK 8
#define NEWEST_TESTED_JDK 25

uint64_t vm_find(const struct vm *vm, const char *name)
{
	const uint64_t *value = text_map_find(&vm->names, name);

	if (value)
		return *value;
	return vm->libjvm ? image_address(vm->libjvm, name) : UNKNOWN;
}

bool vm_is_newer_than_tested(const struct vm *vm)
{
	return vm->jdk > NEWEST_TESTED_JDK;
}

int vm_unknown_layout(const struct vm *vm, const char *what, struct error *err)
{
	return fail(err, ENOTSUP,
		    "unknown layout in JDK %s (%s); use a JDK from lull's support table",
		    vm->version[0] ? vm->version : "of unknown version", what);
}

int vm_resolve_needs(const struct vm *vm, const struct vm_need *needs, size_t count, void *answers,
		     struct error *err)
{
	for (const struct vm_need *need = needs; need < needs + count; need++) {
		uint64_t value = UNKNOWN;

		for (size_t i = 0; i < ARRAY_SIZE(need->names) && need->names[i]; i++)
			if (value == UNKNOWN)
				value = vm_find(vm, need->names[i]);
		if (value == UNKNOWN && !need->optional) {
			autofree char *what = xasprintf("no %s", need->names[0]);

			return vm_unknown_layout(vm, what, err);
		}
		memcpy((char *)answers + need->member, &value, sizeof(value));
	}
	return 0;
}

uint64_t vm_flag(const struct vm *vm, const char *name, enum vm_flag_type type)
{
	const uint64_t *address = text_map_find(&vm->flags, name);
	uint64_t value = 0;

	return address && mem_read(vm->mem, *address, &value, type) == 0 ? value : UNKNOWN;
}

struct basics {
	uint64_t release, heap, thread_count;
	uint64_t flags, flag_count, flag_size, flag_name, flag_address;
};

static const struct vm_need basic_needs[] = {
	VM_NEED(struct basics, release, "Abstract_VM_Version::_s_vm_release"),
	VM_NEED(struct basics, heap, "Universe::_collectedHeap"),
	VM_NEED(struct basics, thread_count, "Threads::_number_of_threads"),
	VM_NEED(struct basics, flags, "JVMFlag::flags", "Flag::flags"),
	VM_NEED(struct basics, flag_count, "JVMFlag::numFlags", "Flag::numFlags"),
	VM_NEED(struct basics, flag_size, "sizeof JVMFlag", "sizeof Flag"),
	VM_NEED(struct basics, flag_name, "JVMFlag::_name", "Flag::_name"),
	VM_NEED(struct basics, flag_address, "JVMFlag::_addr", "Flag::_addr"),
};

static int read_flags(struct vm *vm, struct mem *mem, const struct basics *at)
{
	uint64_t flag, count;

	TRY(mem_u64(mem, at->flags, &flag));
	TRY(mem_u64(mem, at->flag_count, &count));
	if (count > MAX_FLAGS)
		return -E2BIG;
	for (; count--; flag += at->flag_size) {
		vaddr_t name_address;
		char name[96];

		TRY(mem_u64(mem, flag + at->flag_name, &name_address));
		if (!name_address)
			break;
		TRY(mem_string(mem, name_address, name, sizeof(name)));
		TRY(mem_u64(mem, flag + at->flag_address, text_map_at(&vm->flags, name)));
	}
	return 0;
}

static int read_version(struct vm *vm, struct mem *mem, const struct basics *at)
{
	char release[sizeof(vm->version)], *rest;
	vaddr_t text;

	TRY(mem_u64(mem, at->release, &text));
	TRY(mem_string(mem, text, release, sizeof(release)));
	vm->jdk = strtoul(release, &rest, 10);
	/* Up to 8 HotSpot had numbers of its own: 25.472-b08 is the VM of 1.8.0_472. */
	if (vm_find(vm, "Abstract_VM_Version::_vm_security_version") == UNKNOWN && *rest == '.') {
		vm->jdk = vm->jdk == 25 ? 8 : 7;
		snprintf(vm->version, sizeof(vm->version), "1.%u.0_%lu", vm->jdk,
			 strtoul(rest + 1, NULL, 10));
		return 0;
	}
	memcpy(vm->version, release, strspn(release, "0123456789."));
	return 0;
}

static int still_starting(const struct vm *vm, struct error *err)
{
	return fail(err, E_STARTING, "the JVM with pid %d is still starting; try again in a moment",
		    vm->source->pid);
}

static int not_hotspot(const struct vm *vm, struct error *err)
{
	return fail(err, ENOTSUP,
		    "pid %d is not a HotSpot JVM: its libjvm.so has no vmStructs; lull cannot read "
		    "OpenJ9 or other VMs, so use their own tools",
		    vm->source->pid);
}

static int read_basics(struct vm *vm, struct error *err)
{
	autocache struct mem *tables = mem_cache_new(vm->mem);
	int ret = vmstructs_read(tables, vm->libjvm, &vm->names);
	uint32_t threads = 0;
	struct basics at;

	if (ret == -ENOENT)
		return not_hotspot(vm, err);
	if (ret == -E_STARTING)
		return still_starting(vm, err);
	if (ret < 0)
		return vm_read_failed(vm, ret, "vmStructs", err);
	TRY(vm_resolve(vm, basic_needs, &at, err));
	ret = mem_u32(vm->mem, at.thread_count, &threads);
	/* The heap and the basic classes are set up before a second Java thread starts. */
	if (ret == 0 && threads < 2)
		return still_starting(vm, err);
	ret = ret ?: mem_u64(vm->mem, at.heap, &vm->heap);
	ret = ret ?: read_version(vm, tables, &at);
	ret = ret ?: read_flags(vm, tables, &at);
	return ret ? vm_read_failed(vm, ret, "the flags", err) : 0;
}

static int is_launcher(const struct mapping *mapping, void *unused)
{
	(void)unused;
	return !strcmp(basename(mapping->path), "libjli.so");
}

int vm_open(struct source *source, struct vm **out, struct error *err)
{
	struct vm *vm = *out = xcalloc(1, sizeof(*vm));
	int ret;

	vm->source = source;
	vm->mem = &source->mem;
	ret = image_open(source, "libjvm.so", &vm->libjvm, err);
	if (ret == -ENOENT && source_state(source) == SOURCE_GONE)
		return source_read_failed(source, -ESRCH, "", err);
	if (ret == -ENOENT && source_mappings(source, is_launcher, NULL) > 0)
		return still_starting(vm, err);
	if (ret == -ENOENT)
		return fail(
			err, ENOENT,
			"pid %d is not a JVM: it has no libjvm.so loaded; `lull ps` lists the JVMs",
			source->pid);
	TRY(ret);
	TRY(read_basics(vm, err));
	if (vm->jdk < OLDEST_JDK)
		return fail(err, ENOTSUP, "JDK %s is too old; lull reads JDK %d and later",
			    vm->version, OLDEST_JDK);
	return object_layout_read(vm, &vm->layout, err);
}

void vm_close(struct vm *vm)
{
	if (!vm)
		return;
	image_close(vm->libjvm);
	text_map_free(&vm->names);
	text_map_free(&vm->flags);
	free(vm);
}

char *vm_main(const struct vm *vm)
{
	char command[512];
	vaddr_t text;

	if (mem_u64(vm->mem, vm_find(vm, "Arguments::_java_command"), &text) < 0 ||
	    mem_string(vm->mem, text, command, sizeof(command)) < 0)
		return NULL;
	command[strcspn(command, " ")] = 0;
	return command[0] ? xstrdup(command) : NULL;
}
