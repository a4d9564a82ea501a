/*
 * The JVM's records of class loaders (ClassLoaderData). Any of them can be unloaded and freed while
 * it is read: -E_CHANGED says that this may have happened.
 */
#pragma once

#include "base/alloc.h"
#include "hotspot/classes.h"

struct loader_data {
	vaddr_t address;
	vaddr_t metaspace; /* 0 until it has defined a class */
	vaddr_t first_klass;
	bool is_hidden; /* the extra record of one hidden or anonymous class, not a loader's own */
};

typedef VEC(struct loader_data) loader_list;

/* Newest first, so the bootstrap loader comes last. */
int loaders_list(const struct vm *vm, loader_list *loaders) must_check;

int loader_of_bootstrap(const struct vm *vm, struct loader_data *loader) must_check;

/* If so, believe loader_class() only if no object moved meanwhile. */
bool loader_class_reads_heap(const struct vm *vm);

/* The class of the loader's object: NULL for the bootstrap loader. */
int loader_class(const struct vm *vm, struct classes *classes, const struct loader_data *loader,
		 const struct klass **class) must_check;

struct defined_class {
	vaddr_t klass, name; /* a Symbol */
	bool is_array;
};

typedef VEC(struct defined_class) defined_classes;

/* Replaces what `defined` held. */
int loader_classes(const struct vm *vm, const struct loader_data *loader,
		   defined_classes *defined) must_check;
