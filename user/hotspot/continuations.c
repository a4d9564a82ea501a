#include "hotspot/continuations.h"

bool continuation_layout_read(const struct vm *vm, struct continuation_layout *at)
{
	const struct mem_span spans[] = {
		MEM_SPAN(vm_find(vm, "java_lang_VirtualThread::_continuation_offset"),
			 at->continuation),
		MEM_SPAN(vm_find(vm, "jdk_internal_vm_Continuation::_tail_offset"), at->tail),
		MEM_SPAN(vm_find(vm, "jdk_internal_vm_StackChunk::_parent_offset"), at->parent),
		MEM_SPAN(vm_find(vm, "jdk_internal_vm_StackChunk::_sp_offset"), at->sp),
		MEM_SPAN(vm_find(vm, "jdk_internal_vm_StackChunk::_bottom_offset"), at->bottom),
		MEM_SPAN(vm_find(vm, "InstanceStackChunkKlass::_offset_of_stack"), at->frames),
	};

	return mem_gather(vm->mem, spans, ARRAY_SIZE(spans)) == 0;
}
