#include "hotspot/allocation.h"

#include "base/time.h"
#include "hotspot/perf_data.h"

/* Between two looks. */
#define MAX_BYTES (1ULL << 50)

void allocation_meter_start(struct allocation_meter *meter, const struct vm *vm)
{
	struct error unused;

	*meter = (struct allocation_meter){
		vm,
		.exited_bytes = vm_find(vm, "ThreadService::_exited_allocated_bytes"),
		.started_threads = perf_data_find(vm, "java.threads.started"),
		.live_threads = perf_data_find(vm, "java.threads.live"),
		.bytes = UNKNOWN,
	};
	if (tlab_layout_read(vm, &meter->tlabs, &unused) < 0)
		meter->vm = NULL;
	allocation_meter_look(meter);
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

uint64_t allocation_meter_look(struct allocation_meter *meter)
{
	const struct allocation_meter before = *meter;
	uint64_t exited_bytes;

	if (!meter->vm)
		return UNKNOWN;
	meter->ended_threads = ended_threads(meter, &exited_bytes);
	meter->time_ns = time_now_ns();
	if (meter->ended_threads == UNKNOWN ||
	    tlabs_allocated_bytes(meter->vm, &meter->tlabs, &meter->bytes) < 0)
		return meter->bytes = UNKNOWN;
	meter->bytes += exited_bytes;
	if (before.bytes > meter->bytes || before.ended_threads != meter->ended_threads)
		return UNKNOWN;
	return meter->bytes - before.bytes > MAX_BYTES ? UNKNOWN : meter->bytes - before.bytes;
}
