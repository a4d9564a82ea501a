#include "hotspot/loaders.h"

#include "base/loop.h"

#define MAX_LOADERS (1 << 20)
#define MAX_CLASSES_OF_LOADER (1 << 20)
#define MAX_HEAD 256

/* What vmStructs lacks lies at a fixed distance from what it has. */
#define METASPACE_AT 16
#define JDK8_ANONYMOUS_AT 34
#define JDK8_KLASSES_AT 40

struct loader_layout {
	uint64_t head, next, object, klasses, is_hidden;
	uint64_t object_klass, klass_loader, klass_next, klass_name, klass_helper;
};

static const struct vm_need needs[] = {
	VM_NEED(struct loader_layout, head, "ClassLoaderDataGraph::_head"),
	VM_NEED(struct loader_layout, next, "ClassLoaderData::_next"),
	VM_NEED(struct loader_layout, object, "ClassLoaderData::_class_loader"),
	VM_WANT(struct loader_layout, klasses, "ClassLoaderData::_klasses"),
	VM_WANT(struct loader_layout, is_hidden, "ClassLoaderData::_has_class_mirror_holder",
		"ClassLoaderData::_is_anonymous", "ClassLoaderData::_is_unsafe_anonymous"),
	VM_NEED(struct loader_layout, object_klass, WELL_KNOWN_KLASS("Object")),
	VM_NEED(struct loader_layout, klass_loader, "Klass::_class_loader_data",
		"InstanceKlass::_class_loader_data"),
	VM_WANT(struct loader_layout, klass_next, "Klass::_next_link"),
	VM_NEED(struct loader_layout, klass_name, "Klass::_name"),
	VM_NEED(struct loader_layout, klass_helper, "Klass::_layout_helper"),
};

static int read_layout(const struct vm *vm, struct loader_layout *at)
{
	struct error unused;

	TRY(vm_resolve(vm, needs, at, &unused));
	if (vm->jdk == 8) {
		at->klasses = JDK8_KLASSES_AT;
		at->is_hidden = JDK8_ANONYMOUS_AT;
		at->klass_next = at->klass_loader - 8;
	}
	if (at->next > MAX_HEAD - 8 ||
	    MAX(MAX(at->klasses, at->is_hidden), (uint64_t)METASPACE_AT) > at->next ||
	    at->klass_loader > MAX_HEAD - 8 ||
	    MAX(MAX(at->klass_next, at->klass_name), at->klass_helper) > at->klass_loader)
		return -ENOTSUP;
	return 0;
}

static int read_loader(const struct vm *vm, const struct loader_layout *at, vaddr_t address,
		       struct loader_data *loader, vaddr_t *next)
{
	uint8_t head[MAX_HEAD];

	TRY(mem_read(vm->mem, address, head, at->next + 8));
	*loader = (struct loader_data){ address, load_u64(head, METASPACE_AT),
					load_u64(head, at->klasses), head[at->is_hidden] };
	*next = load_u64(head, at->next);
	return 0;
}

int loader_of_bootstrap(const struct vm *vm, struct loader_data *loader)
{
	struct loader_layout at;
	vaddr_t address;

	TRY(read_layout(vm, &at));
	TRY(mem_u64(vm->mem, at.object_klass, &address));
	TRY(mem_u64(vm->mem, address + at.klass_loader, &address));
	return read_loader(vm, &at, address, loader, &address);
}

int loaders_list(const struct vm *vm, loader_list *loaders)
{
	struct loader_data loader = { 0 }, bootstrap;
	struct loop_guard guard = { 0 };
	struct loader_layout at;
	vaddr_t address;

	loaders->len = 0;
	TRY(read_layout(vm, &at));
	TRY(loader_of_bootstrap(vm, &bootstrap));
	TRY(mem_u64(vm->mem, at.head, &address));
	while (address && read_loader(vm, &at, address, &loader, &address) == 0) {
		if (loaders->len == MAX_LOADERS)
			return -E2BIG;
		if (loop_closes(&guard, loader.address))
			return -E_CHANGED;
		vec_push(loaders, loader);
	}
	/* A link out of a freed record leads anywhere but there. */
	return loader.address == bootstrap.address ? 0 : -E_CHANGED;
}

static int klass_of_object(const struct vm *vm, vaddr_t slot, vaddr_t *klass)
{
	vaddr_t object;
	uint8_t head[16];

	TRY(mem_u64(vm->mem, slot, &object));
	if (!object)
		return 0;
	TRY(mem_read(vm->mem, object, head, sizeof(head)));
	*klass = object_key_klass(&vm->layout, object_key(&vm->layout, head));
	return *klass ? 0 : -E_CHANGED;
}

bool loader_class_reads_heap(const struct vm *vm)
{
	return vm->jdk == 8;
}

int loader_class(const struct vm *vm, struct classes *classes, const struct loader_data *loader,
		 const struct klass **class)
{
	vaddr_t words[2] = { 0 };
	struct loader_layout at;

	TRY(read_layout(vm, &at));
	/* From 11 on it follows the link to the next loader, and from 21 on a second link. */
	if ((loader_class_reads_heap(vm) ?
		     klass_of_object(vm, loader->address + at.object, words) :
		     mem_read(vm->mem, loader->address + at.next + 8, words, sizeof(words))) < 0)
		return -E_CHANGED;
	*class = classes_find(classes, words[0]) ?: classes_find(classes, words[1]);
	return *class || !(words[0] | words[1]) ? 0 : -E_CHANGED;
}

int loader_classes(const struct vm *vm, const struct loader_data *loader, defined_classes *defined)
{
	struct loop_guard guard = { 0 };
	uint8_t head[MAX_HEAD];
	struct loader_layout at;

	defined->len = 0;
	TRY(read_layout(vm, &at));
	for (vaddr_t klass = loader->first_klass; klass; klass = load_u64(head, at.klass_next)) {
		if (defined->len == MAX_CLASSES_OF_LOADER)
			return -E2BIG;
		if (loop_closes(&guard, klass) ||
		    mem_read(vm->mem, klass, head, at.klass_loader + 8) < 0 ||
		    load_u64(head, at.klass_loader) != loader->address)
			return -E_CHANGED;
		vec_push(defined,
			 (struct defined_class){ klass, load_u64(head, at.klass_name),
						 (int32_t)load_u32(head, at.klass_helper) < 0 });
	}
	return 0;
}
