#include "hotspot/native_stack.h"

#include "target/arch.h"

#define MAX_STACK_BYTES (128 * KIB)
/* The collector's threads have more frames than this, and a chain that is no stack has fewer. */
#define LEAST_FRAMES 6
#define CALL_OPCODE 0xe8

struct stack {
	const struct vm *vm;
	vaddr_t start;
	size_t len;
	uint8_t bytes[MAX_STACK_BYTES];
};

/* A frame begins with the place of its caller's frame, and then the address to return to. */
static bool is_frame(const struct stack *s, uint64_t at)
{
	return at % 8 == 0 && at < s->len && at + 16 <= s->len &&
	       load_u64(s->bytes, at) > s->start + at &&
	       image_contains(s->vm->libjvm, load_u64(s->bytes, at + 8));
}

static uint64_t caller_of(const struct stack *s, uint64_t at)
{
	return load_u64(s->bytes, at) - s->start;
}

static bool begins_chain(const struct stack *s, uint64_t at)
{
	unsigned frames = 0;

	for (; frames < LEAST_FRAMES && is_frame(s, at); at = caller_of(s, at))
		frames++;
	return frames == LEAST_FRAMES;
}

/*
 * The C library may have no frame pointers, so the chain begins at the first place that looks like
 * a frame. That may be left over from a call that has returned. But a frame goes by the call before
 * its return address, and the caller's next call has overwritten that.
 */
void native_stack_functions(const struct vm *vm, vaddr_t sp, address_list *functions)
{
	autofree struct stack *s = xcalloc(1, sizeof(*s));
	uint64_t at = 0;

	s->vm = vm;
	s->start = sp / 8 * 8;
	for (size_t len = MEM_PAGE - s->start % MEM_PAGE;
	     ARCH_IS_X86 && s->len + len <= MAX_STACK_BYTES &&
	     mem_read(vm->mem, s->start + s->len, s->bytes + s->len, len) == 0;
	     len = MEM_PAGE)
		s->len += len;
	while (at < s->len && !begins_chain(s, at))
		at += 8;
	for (; is_frame(s, at); at = caller_of(s, at)) {
		vaddr_t after = load_u64(s->bytes, at + 8);
		uint8_t call[5];

		if (mem_read(vm->mem, after - sizeof(call), call, sizeof(call)) == 0 &&
		    call[0] == CALL_OPCODE)
			vec_push(functions, after + (int32_t)load_u32(call, 1));
	}
}
