#include "hotspot/running.h"

bool thread_is_in_java(const struct vm *vm, vaddr_t thread)
{
	uint32_t state;

	return mem_u32(vm->mem, thread + vm_find(vm, "JavaThread::_thread_state"), &state) == 0 &&
	       state == vm_find(vm, "_thread_in_Java");
}

int thread_os_id(const struct vm *vm, vaddr_t thread)
{
	uint64_t member =
		MIN(vm_find(vm, "JavaThread::_osthread"), vm_find(vm, "Thread::_osthread"));
	uint64_t id_member = vm_find(vm, "OSThread::_thread_id");
	vaddr_t os_thread;
	uint32_t id;

	if (member == UNKNOWN || id_member == UNKNOWN ||
	    mem_u64(vm->mem, thread + member, &os_thread) < 0 ||
	    mem_u32(vm->mem, os_thread + id_member, &id) < 0)
		return 0;
	return (int)MIN(id, INT32_MAX);
}

int thread_stack_bounds(const struct vm *vm, vaddr_t thread, struct address_range *stack)
{
	uint64_t size;

	TRY(mem_gather(
		vm->mem,
		(struct mem_span[]){
			MEM_SPAN(thread + vm_find(vm, "JavaThread::_stack_base"), stack->end),
			MEM_SPAN(thread + vm_find(vm, "JavaThread::_stack_size"), size) },
		2));
	stack->start = stack->end - MIN(size, stack->end);
	return 0;
}

struct sampled {
	const struct vm *vm;
	const address_list *threads;
};

static bool is_wanted(void *context, size_t index)
{
	const struct sampled *sampled = context;

	return thread_is_in_java(sampled->vm, sampled->threads->items[index]);
}

void threads_sample(const struct vm *vm, const address_list *threads, size_t stack_bytes,
		    uint64_t patience_ns, thread_samples *samples)
{
	vec_for_each(thread, threads) {
		struct address_range stack;

		vec_push(samples, (struct thread_sample){ thread_os_id(vm, *thread) });
		if (thread_stack_bounds(vm, *thread, &stack) == 0)
			vec_last(samples)->whole_stack = stack;
	}
	source_sample_threads(vm->source,
			      &(struct sample_request){ samples->items, samples->len, stack_bytes,
							patience_ns, is_wanted,
							&(struct sampled){ vm, threads } });
}

void thread_samples_free(thread_samples *samples)
{
	vec_for_each(sample, samples)
		vec_free(&sample->stack);
	vec_free(samples);
}
