/*
 * Where the JVM holds objects outside the heap. A slot is the address of a word that holds a full
 * reference. The JVM may free or reuse one at any time, so what is read from it needs checking.
 */
#pragma once

#include "hotspot/threads.h"

struct root_layout {
	uint64_t object_klass, first_super, subklass, sibling, mirror, loader_data, init_state;
	uint64_t own_loader_data, constants, cache, cached_references, pool_references;
	uint64_t thread_object, anchor, stack_base, stack_size, local_handles;
	uint64_t jni_globals, block_top, block_next, storages, mirror_klass, mirror_statics;
	bool handles; /* from JDK 9 on, metadata holds handles where it held references */
};

/* Gives mirror_klass and mirror_statics as offsets in a class's mirror. */
int root_layout_read(const struct vm *vm, struct root_layout *at, struct error *err) must_check;

/* The address of every Klass, but for those of arrays of objects. */
int roots_classes(const struct vm *vm, const struct root_layout *at,
		  address_list *classes) must_check;

/* Each is 0 if there is none. The second is of the array of its strings and method handles. */
vaddr_t roots_mirror_slot(const struct vm *vm, const struct root_layout *at, vaddr_t klass);
vaddr_t roots_constants_slot(const struct vm *vm, const struct root_layout *at, vaddr_t klass);

/* Whether a class that is no array can be unloaded while its loader lives on. */
bool roots_class_is_hidden(const struct vm *vm, const struct root_layout *at, vaddr_t klass);

/* False for the spare copy that is left when an agent changes a class that is no array. */
bool roots_class_is_loaded(const struct vm *vm, const struct root_layout *at, vaddr_t klass);

/* Of its java.lang.Thread; may be 0. */
vaddr_t roots_thread_slot(const struct vm *vm, const struct root_layout *at, vaddr_t thread);

/*
 * The part of a stack that may have Java frames, up from `from`. If that is 0, it is from the
 * thread's anchor; and for a thread that has none since it is running, from as deep as it has ever
 * been. Returns 1 in that last case.
 */
int roots_stack_of_thread(const struct vm *vm, const struct root_layout *at, vaddr_t thread,
			  vaddr_t from, struct address_range *stack) must_check;

/* False where roots_vm() misses the JVM's own handles, which takes a library with no symbols and an
 * unknown layout. */
bool roots_vm_are_known(const struct vm *vm, const struct root_layout *at);

/* Each adds slots to the list. */
void roots_jni(const struct vm *vm, const struct root_layout *at, address_list *slots);
void roots_jni_locals(const struct vm *vm, const struct root_layout *at, vaddr_t thread,
		      address_list *slots);
void roots_vm(const struct vm *vm, const struct root_layout *at, address_list *slots);
