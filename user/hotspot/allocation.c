#include "hotspot/allocation.h"

#include "base/time.h"
#include "hotspot/perf_data.h"
#include "hotspot/threads.h"

/* Between two looks. */
#define MAX_BYTES (1ULL << 50)
/* So much may be missed at one look, or no look would do while threads keep ending. */
#define MAX_MISSED_BYTES MIB
#define RETRY_NS (200 * NS_PER_US)

void allocation_meter_start(struct allocation_meter *meter, const struct vm *vm)
{
	struct error unused;

	*meter = (struct allocation_meter){
		vm,
		.exited_bytes = vm_find(vm, "ThreadService::_exited_allocated_bytes"),
		.started_threads = perf_data_find(vm, "java.threads.started"),
		.live_threads = perf_data_find(vm, "java.threads.live"),
		.threads_lock = vm_follow(vm, vm_find(vm, "Threads_lock"), 0),
		.vm_thread = vm_follow(vm, vm_find(vm, "VMThread::_vm_thread"), 0),
		.bytes = UNKNOWN,
	};
	if (tlab_layout_read(vm, &meter->tlabs, &unused) < 0)
		meter->vm = NULL;
	allocation_meter_look(meter, METER_PATIENCE_NS);
}

/* A count that changes whenever a thread ends. */
static uint64_t ended_threads(const struct allocation_meter *meter, uint64_t *exited_bytes)
{
	struct mem *mem = meter->vm->mem;
	uint64_t started, live;

	*exited_bytes = 0;
	if (meter->exited_bytes != UNKNOWN)
		return mem_u64(mem, meter->exited_bytes, exited_bytes) < 0 ? UNKNOWN : 0;
	if (!meter->started_threads || !meter->live_threads ||
	    mem_u64(mem, meter->started_threads, &started) < 0 ||
	    mem_u64(mem, meter->live_threads, &live) < 0)
		return UNKNOWN;
	return started - live;
}

/*
 * A thread that ends leaves the list, and only then hands in its count. It holds the lock
 * meanwhile. Up to 11 its owner is a lock's second word, and later its first.
 */
static bool may_have_leaving_thread(const struct allocation_meter *meter)
{
	autovec address_list threads = { 0 };
	vaddr_t owner;

	if (!meter->threads_lock ||
	    mem_u64(meter->vm->mem, meter->threads_lock + 8ULL * (meter->vm->jdk <= 11), &owner) <
		    0)
		return false;
	if (!owner || owner == meter->vm_thread)
		return false;
	if (threads_list(meter->vm, &threads) < 0)
		return true;
	vec_for_each(thread, &threads)
		if (*thread == owner)
			return false;
	return true;
}

/* -E_CHANGED if a thread's whole count may be missing. */
static int read_counts(struct allocation_meter *meter)
{
	uint64_t exited_bytes, exited_after;

	meter->ended_threads = ended_threads(meter, &exited_bytes);
	meter->time_ns = time_now_ns();
	if (meter->ended_threads == UNKNOWN)
		return -ENOTSUP;
	TRY(tlabs_allocated_bytes(meter->vm, &meter->tlabs, &meter->bytes));
	meter->bytes += exited_bytes;
	if (may_have_leaving_thread(meter) ||
	    ended_threads(meter, &exited_after) != meter->ended_threads ||
	    exited_after - exited_bytes > MAX_MISSED_BYTES)
		return -E_CHANGED;
	return 0;
}

uint64_t allocation_meter_look(struct allocation_meter *meter, uint64_t patience_ns)
{
	const struct allocation_meter before = *meter;
	uint64_t end_ns = time_now_ns() + patience_ns;
	int ret;

	if (!meter->vm)
		return UNKNOWN;
	while ((ret = read_counts(meter)) == -E_CHANGED && time_now_ns() < end_ns)
		time_sleep_ns(RETRY_NS);
	if (ret < 0)
		return meter->bytes = UNKNOWN;
	if (before.bytes > meter->bytes || before.ended_threads != meter->ended_threads)
		return UNKNOWN;
	return meter->bytes - before.bytes > MAX_BYTES ? UNKNOWN : meter->bytes - before.bytes;
}
