/* OopStorages, in which the JVM keeps handles from JDK 11 on. No table exports their layout. */
#pragma once

#include "base/range.h"
#include "hotspot/vm.h"

/* The first of all storages, which are those that keep their objects alive. */
#define STRONG_STORAGES 5

/* Adds the slots that are in use. */
void storage_list_slots(const struct vm *vm, vaddr_t storage, address_list *slots);

/* Finds the array of all storages among the globals, given a strong one. UNKNOWN if it cannot. */
vaddr_t storages_find(const struct vm *vm, vaddr_t strong_storage);
