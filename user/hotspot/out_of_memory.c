#include "hotspot/out_of_memory.h"

#include "hotspot/areas.h"

#define MESSAGE "OutOfMemory encountered: "
#define MAX_SEARCHED_BYTES (16 * MIB)

static bool has_message(const struct vm *vm, vaddr_t start, vaddr_t end)
{
	size_t len = MIN(end - start, MAX_SEARCHED_BYTES);
	autofree uint8_t *bytes = xcalloc(len + 1, 1);

	return mem_read(vm->mem, start, bytes, len) == 0 &&
	       memmem(bytes, len, MESSAGE, strlen(MESSAGE));
}

/* JDK 8 has the text of its fatal error on that thread's stack, and later ones in a global. */
vaddr_t out_of_memory_thread(const struct vm *vm)
{
	vaddr_t sp = vm->source->aborted_sp, start, end;
	autovec area_list stacks = { 0 };

	if (!sp || areas_of_stacks(vm, &stacks) < 0)
		return 0;
	image_bss(vm->libjvm, &start, &end);
	vec_for_each(stack, &stacks)
		if (sp >= stack->start && sp < stack->end)
			return has_message(vm, sp, stack->end) || has_message(vm, start, end) ?
				       stack->thread :
				       0;
	return 0;
}
