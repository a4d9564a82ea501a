#include "hotspot/threads.h"

#define MAX_THREADS (1 << 17)
#define TRIES 3
#define PATIENT_TRIES 1000

/* A ThreadsList never changes; it is replaced, and then freed. */
static int list_from_array(const struct vm *vm, vaddr_t current, address_list *threads)
{
	vaddr_t list, again, array = 0;
	uint32_t length = 0;
	int ret;

	TRY(mem_u64(vm->mem, current, &list));
	ret = mem_u32(vm->mem, list + vm_find(vm, "ThreadsList::_length"), &length);
	ret = ret ?: mem_u64(vm->mem, list + vm_find(vm, "ThreadsList::_threads"), &array);
	if (!ret && length > MAX_THREADS)
		ret = -E2BIG;
	if (!ret) {
		threads->items = xrealloc(threads->items, length, sizeof(vaddr_t));
		threads->len = threads->cap = length;
		ret = mem_read(vm->mem, array, threads->items, length * sizeof(vaddr_t));
	}
	TRY(mem_u64(vm->mem, current, &again));
	return again == list ? ret : -E_CHANGED;
}

/* Up to 11. A link that is followed out of a freed thread shows in the count. */
static int list_from_links(const struct vm *vm, address_list *threads)
{
	vaddr_t counter = vm_find(vm, "Threads::_number_of_threads"), thread;
	uint64_t next = vm_find(vm, "JavaThread::_next");
	uint32_t before, after;

	TRY(mem_u32(vm->mem, counter, &before));
	if (before > MAX_THREADS)
		return -E2BIG;
	TRY(mem_u64(vm->mem, vm_find(vm, "Threads::_thread_list"), &thread));
	while (thread) {
		if (threads->len == MAX_THREADS)
			return -E2BIG;
		vec_push(threads, thread);
		if (mem_u64(vm->mem, thread + next, &thread) < 0)
			break;
	}
	TRY(mem_u32(vm->mem, counter, &after));
	return !thread && threads->len == before && after == before ? 0 : -E_CHANGED;
}

int threads_list(const struct vm *vm, address_list *threads)
{
	vaddr_t array = vm_find(vm, "ThreadsSMRSupport::_java_thread_list");
	bool is_linked = vm_find(vm, "ThreadsList::_length") == UNKNOWN;
	int ret = -E2BIG;

	/* Freed memory can pass for an endless list, but not time after time. */
	for (int tries = 0; tries < TRIES && ret == -E2BIG; tries++) {
		threads->len = 0;
		ret = is_linked ? list_from_links(vm, threads) :
				  list_from_array(vm, array, threads);
	}
	return ret;
}

int threads_list_patiently(const struct vm *vm, address_list *threads)
{
	int ret = -E_CHANGED;

	for (int tries = 0; tries < PATIENT_TRIES && ret == -E_CHANGED; tries++)
		ret = threads_list(vm, threads);
	return ret;
}
