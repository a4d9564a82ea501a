/*
 * Where the JVM holds objects outside the heap. A slot is the address of a word that holds a full
 * reference. The JVM may free or reuse one at any time, so what is read from it needs checking.
 */
#pragma once

#include "hotspot/threads.h"

struct root_layout {
	uint64_t object_klass, first_super, layout_helper, subklass, sibling, mirror, loader_data,
		loader;
	uint64_t own_loader_data, array_klass, higher_dimension, constants, cache,
		cached_references, pool_references;
	uint64_t thread_object, anchor, stack_base, stack_size;
	uint64_t jni_globals, block_top, block_next, storages, mirror_klass, mirror_statics;
	bool handles; /* from JDK 9 on, metadata holds handles where it held references */
};

/* Gives mirror_klass and mirror_statics as offsets in a class's mirror. */
int root_layout_read(const struct vm *vm, struct root_layout *at, struct error *err) must_check;

struct loaded_class {
	vaddr_t klass, mirror_slot;
	vaddr_t loader_slot; /* 0 for the boot loader */
};

typedef VEC(struct loaded_class) loaded_classes;

/* Those that live as long as their loader: no hidden ones, and no arrays of objects. */
int roots_classes(const struct vm *vm, const struct root_layout *at,
		  loaded_classes *classes) must_check;

/* Each is 0 if there is none. */
vaddr_t roots_mirror_slot(const struct vm *vm, const struct root_layout *at, vaddr_t klass);

struct class_slots {
	vaddr_t constants; /* the array of its strings, call sites and method handles */
	vaddr_t array_mirror;
};

struct class_slots roots_of_class(const struct vm *vm, const struct root_layout *at, vaddr_t klass);

struct thread_roots {
	vaddr_t object_slot; /* of its java.lang.Thread; may be 0 */
	vaddr_t stack_start, stack_end;
};

/* A thread that is running Java code does not say where its stack ends, so that is a guess. */
int roots_of_thread(const struct vm *vm, const struct root_layout *at, vaddr_t thread,
		    struct thread_roots *roots) must_check;

/* False where roots_vm() misses the JVM's own handles, because the library has no symbols. */
bool roots_vm_are_known(const struct vm *vm, const struct root_layout *at);

/* Each adds slots to the list. */
void roots_jni(const struct vm *vm, const struct root_layout *at, address_list *slots);
void roots_vm(const struct vm *vm, const struct root_layout *at, address_list *slots);
