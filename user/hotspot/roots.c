#include "hotspot/roots.h"

#include "base/loop.h"
#include "hotspot/running.h"
#include "hotspot/storages.h"

#define MAX_CLASSES (4 << 20)
#define MAX_KLASS_HEAD 256
#define MAX_WALKS 8
#define MAX_BLOCKS (1 << 20)
#define MAX_LOCAL_BLOCKS (1 << 15)
#define MAX_BLOCK_BYTES KIB
#define MAX_STACK_BYTES (64 * MIB)
#define STACK_STEP_BYTES (32 * KIB)
#define ENTRY_ARGUMENTS 16
#define FIRST_JDK_WITH_STORAGE_SET 17

#define NEED(member, ...) VM_NEED(struct root_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct root_layout, member, __VA_ARGS__)

static const struct vm_need root_needs[] = {
	NEED(object_klass, WELL_KNOWN_KLASS("Object")),
	NEED(first_super, "Klass::_primary_supers[0]"),
	NEED(subklass, "Klass::_subklass"),
	NEED(sibling, "Klass::_next_sibling"),
	NEED(mirror, "Klass::_java_mirror"),
	NEED(loader_data, "Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
	WANT(own_loader_data, "ClassLoaderData::_has_class_mirror_holder",
	     "ClassLoaderData::_is_anonymous"),
	NEED(constants, "InstanceKlass::_constants"),
	NEED(cache, "ConstantPool::_cache"),
	WANT(cached_references, "ConstantPoolCache::_resolved_references"),
	WANT(pool_references, "ConstantPool::_resolved_references"),
	NEED(thread_object, "JavaThread::_threadObj"),
	NEED(anchor, "JavaThread::_anchor"),
	NEED(stack_base, "JavaThread::_stack_base"),
	NEED(stack_size, "JavaThread::_stack_size"),
	NEED(jni_globals, "JNIHandles::_global_handles"),
	NEED(block_top, "JNIHandleBlock::_top"),
	NEED(block_next, "JNIHandleBlock::_next"),
	WANT(local_handles, "JavaThread::_active_handles", "Thread::_active_handles"),
	WANT(init_state, "InstanceKlass::_init_state"),
	WANT(storages, "OopStorageSet::_storages"),
	NEED(mirror_klass, "java_lang_Class::_klass_offset"),
	NEED(mirror_statics, "java_lang_Class::_static_oop_field_count_offset"),
};

int root_layout_read(const struct vm *vm, struct root_layout *at, struct error *err)
{
	uint32_t klass, statics;
	int ret;

	TRY(vm_resolve(vm, root_needs, at, err));
	ret = mem_u32(vm->mem, at->mirror_klass, &klass) ?:
		      mem_u32(vm->mem, at->mirror_statics, &statics);
	if (ret < 0)
		return vm_read_failed(vm, ret, "java.lang.Class", err);
	at->mirror_klass = klass;
	at->mirror_statics = statics;
	at->handles = vm->jdk > 8;
	if (!roots_vm_are_known(vm, at))
		at->storages = storages_find(vm, vm_follow(vm, at->jni_globals, 0));
	if (MAX(klass, statics) > OBJECT_HEAD_BYTES - 8 ||
	    MAX(MAX(at->subklass, at->sibling), at->first_super) > MAX_KLASS_HEAD - 8)
		return vm_unknown_layout(vm, "the roots of a class", err);
	if (at->block_top < 8 || at->block_top > MAX_BLOCK_BYTES)
		return vm_unknown_layout(vm, "JNIHandleBlock", err);
	return 0;
}

static vaddr_t slot_in(const struct vm *vm, bool is_handle, vaddr_t base, uint64_t offset)
{
	return is_handle || !base ? vm_follow(vm, base, offset) : base + offset;
}

vaddr_t roots_mirror_slot(const struct vm *vm, const struct root_layout *at, vaddr_t klass)
{
	return slot_in(vm, at->handles, klass, at->mirror);
}

vaddr_t roots_constants_slot(const struct vm *vm, const struct root_layout *at, vaddr_t klass)
{
	vaddr_t pool = vm_follow(vm, klass, at->constants);

	return at->handles ? vm_follow(vm, vm_follow(vm, pool, at->cache), at->cached_references) :
			     vm_follow(vm, pool, at->pool_references);
}

bool roots_class_is_hidden(const struct vm *vm, const struct root_layout *at, vaddr_t klass)
{
	return vm_follow(vm, vm_follow(vm, klass, at->loader_data), at->own_loader_data) & 1;
}

bool roots_class_is_loaded(const struct vm *vm, const struct root_layout *at, vaddr_t klass)
{
	uint8_t state;

	return at->init_state == UNKNOWN || mem_u8(vm->mem, klass + at->init_state, &state) < 0 ||
	       state != vm_find(vm, "InstanceKlass::allocated");
}

static int walk_hierarchy(const struct vm *vm, const struct root_layout *at, address_list *classes)
{
	vaddr_t object = vm_follow(vm, at->object_klass, 0);
	autovec address_list ahead = { 0 };
	struct loop_guard guard = { 0 };
	uint8_t head[MAX_KLASS_HEAD];

	classes->len = 0;
	vec_push(&ahead, object);
	while (ahead.len) {
		vaddr_t klass = ahead.items[--ahead.len];

		TRY(mem_read(vm->mem, klass, head, sizeof(head)));
		if (loop_closes(&guard, klass) || guard.steps > MAX_CLASSES)
			return -E2BIG;
		if (load_u64(head, at->first_super) != object)
			return -EFAULT;
		if (load_u64(head, at->sibling))
			vec_push(&ahead, load_u64(head, at->sibling));
		if (load_u64(head, at->subklass))
			vec_push(&ahead, load_u64(head, at->subklass));
		vec_push(classes, klass);
	}
	return 0;
}

int roots_classes(const struct vm *vm, const struct root_layout *at, address_list *classes)
{
	int ret = -EFAULT;

	/* A class that is unloaded under the walk leads it astray. */
	for (int walks = 0; (ret == -EFAULT || ret == -E2BIG) && walks < MAX_WALKS; walks++)
		ret = walk_hierarchy(vm, at, classes);
	return ret;
}

/*
 * Goes down to the first stretch that has never held frames. Below the deepest frame the JVM writes
 * a word to each page, to meet an overflow early, so such a stretch is not quite empty.
 */
static vaddr_t deepest_frame(const struct vm *vm, vaddr_t base, uint64_t size)
{
	uint64_t words[STACK_STEP_BYTES / 8], used = ARRAY_SIZE(words);
	vaddr_t at = base & ~7ULL;

	while (used > ARRAY_SIZE(words) / 16 && base - at + sizeof(words) <= size &&
	       mem_read(vm->mem, at - sizeof(words), words, sizeof(words)) == 0) {
		at -= sizeof(words);
		used = 0;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			used += words[i] != 0;
	}
	return at;
}

/*
 * Above the first call into Java and its arguments lie the C library's guards and bounds, whose
 * random halves can look like compressed references.
 */
static vaddr_t end_of_java_frames(const struct vm *vm, vaddr_t start, vaddr_t base)
{
	vaddr_t entry = vm_follow(vm, vm_find(vm, "StubRoutines::_call_stub_return_address"), 0);
	uint64_t words[STACK_STEP_BYTES / 8], count = MIN((base - start) / 8, ARRAY_SIZE(words));
	vaddr_t at = base - 8 * count;

	if (!entry || !count || mem_read(vm->mem, at, words, 8 * count) < 0)
		return base;
	while (count && words[count - 1] != entry)
		count--;
	return count ? MIN(base, at + 8 * (count + ENTRY_ARGUMENTS)) : base;
}

vaddr_t roots_thread_slot(const struct vm *vm, const struct root_layout *at, vaddr_t thread)
{
	return slot_in(vm, vm_find(vm, "OopHandle::_obj") != UNKNOWN, thread, at->thread_object);
}

int roots_stack_of_thread(const struct vm *vm, const struct root_layout *at, vaddr_t thread,
			  vaddr_t from, struct address_range *stack)
{
	uint64_t size;
	vaddr_t sp;
	bool has_sp, lacks_sp;

	TRY(mem_gather(vm->mem,
		       (struct mem_span[]){ MEM_SPAN(thread + at->stack_base, stack->end),
					    MEM_SPAN(thread + at->stack_size, size),
					    MEM_SPAN(thread + at->anchor, sp) },
		       3));
	stack->start = stack->end;
	sp = from ?: sp;
	has_sp = sp && stack->end - sp <= MIN(size, MAX_STACK_BYTES);
	lacks_sp = !has_sp && thread_is_in_java(vm, thread);
	if (has_sp)
		stack->start = sp & ~7ULL;
	else if (lacks_sp)
		stack->start = deepest_frame(vm, stack->end, MIN(size, MAX_STACK_BYTES));
	stack->end = end_of_java_frames(vm, stack->start, stack->end);
	return lacks_sp;
}

/* In a chain of local handles, the blocks after one that is not full are spares. */
static void list_blocks(const struct vm *vm, const struct root_layout *at, vaddr_t block,
			bool are_local, address_list *slots)
{
	automap struct map seen = { 0 };

	/* Blocks do not overlap, so there are no more slots than the target has memory for. */
	while (block && seen.len < (are_local ? MAX_LOCAL_BLOCKS : MAX_BLOCKS) &&
	       !(*map_at(&seen, block / at->block_top + 1))++) {
		uint32_t used = vm_follow(vm, block, at->block_top);

		for (uint64_t i = 0; i < MIN(used, at->block_top / 8); i++)
			vec_push(slots, block + 8 * i);
		block = are_local && used < at->block_top / 8 ?
				0 :
				vm_follow(vm, block, at->block_next);
	}
}

void roots_jni(const struct vm *vm, const struct root_layout *at, address_list *slots)
{
	vaddr_t block = vm_follow(vm, at->jni_globals, 0);

	if (at->handles)
		storage_list_slots(vm, block, slots);
	else
		list_blocks(vm, at, block, false, slots);
}

void roots_jni_locals(const struct vm *vm, const struct root_layout *at, vaddr_t thread,
		      address_list *slots)
{
	list_blocks(vm, at, vm_follow(vm, thread, at->local_handles), true, slots);
}

bool roots_vm_are_known(const struct vm *vm, const struct root_layout *at)
{
	return at->storages != UNKNOWN || vm->jdk < FIRST_JDK_WITH_STORAGE_SET;
}

void roots_vm(const struct vm *vm, const struct root_layout *at, address_list *slots)
{
	static const char *const statics[] = {
		"Universe::_system_thread_group",
		"Universe::_main_thread_group",
		"Universe::_null_ptr_exception_instance",
		"Universe::_arithmetic_exception_instance",
		"Universe::_preallocated_out_of_memory_error_array",
		"SystemDictionary::_java_system_loader",
	};

	for (size_t i = 0; at->storages != UNKNOWN && i < STRONG_STORAGES; i++)
		storage_list_slots(vm, vm_follow(vm, at->storages, 8 * i), slots);
	/* Later these are handles in one of the storages. */
	for (size_t i = 0; vm->jdk <= 11 && i < ARRAY_SIZE(statics); i++)
		if (vm_find(vm, statics[i]) != UNKNOWN)
			vec_push(slots, vm_find(vm, statics[i]));
}
