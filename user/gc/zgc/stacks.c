/*
 * With two generations a stack holds plain addresses, and is brought up to date lazily, from its
 * innermost frame out. Each thread's watermark tells how far that has got, and for which colour.
 */
#include "gc/zgc/zgc.h"

/* A JavaThread points to its watermark from somewhere in here. */
#define THREAD_WORDS 256
#define REMAPPED_SHIFT 12
/* In the watermark's iterator: the stack pointer of the first frame that it has not done. */
#define NEXT_SP_OFFSET 24

/* StackWatermark, which no JVM exports. */
struct watermark {
	uint64_t vtable;
	uint32_t is_done : 1, colours : 31;
	vaddr_t level, next, thread, iterator;
};

static bool read_watermark(struct mem *mem, vaddr_t thread, vaddr_t at, struct watermark *mark)
{
	return at && at % 8 == 0 && !mem_read(mem, at, mark, sizeof(*mark)) &&
	       mark->thread == thread && !mark->next &&
	       __builtin_popcount(mark->colours >> REMAPPED_SHIFT) == 1 &&
	       mark->colours >> REMAPPED_SHIFT < 16;
}

static uint64_t find_watermark_offset(struct mem *mem, vaddr_t thread)
{
	struct watermark mark;
	vaddr_t at;

	for (uint64_t i = 0; i < THREAD_WORDS && !mem_u64(mem, thread + 8 * i, &at); i++)
		if (read_watermark(mem, thread, at, &mark))
			return 8 * i;
	return 0;
}

/* Returns the thread's colours, with the bits of the markings; or 0. */
static uint32_t read_progress(struct zgc *z, vaddr_t thread, vaddr_t *end)
{
	struct mem *mem = z->gc.vm->mem;
	struct watermark mark;
	vaddr_t at;

	*end = UINT64_MAX;
	if (!z->watermark_offset || mem_u64(mem, thread + z->watermark_offset, &at) < 0 ||
	    !read_watermark(mem, thread, at, &mark) ||
	    (!mark.is_done && mem_u64(mem, mark.iterator + NEXT_SP_OFFSET, end) < 0))
		return 0;
	return mark.colours;
}

static struct colour colour_of(uint32_t colours)
{
	uint32_t bits = colours >> REMAPPED_SHIFT << REMAPPED_SHIFT;

	return (struct colour){ bits, REMAPPED_SHIFT + 1 + z_colour_number(bits) };
}

/*
 * Every stack is finished before a relocation starts. So the frames that a thread has not got to
 * have the colour of those threads that have slept ever since, if no marking has begun.
 */
void z_stack_colours(struct gc *gc, const address_list *threads, struct stack_colours *found)
{
	struct zgc *z = zgc_of(gc);
	autofree uint32_t *all = xcalloc(threads->len + 1, sizeof(*all));
	uint32_t earlier = 0;

	if (z->variant == Z_GENERATIONAL && !z->watermark_offset && threads->len)
		z->watermark_offset = find_watermark_offset(gc->vm->mem, threads->items[0]);
	for (size_t i = 0; i < threads->len; i++) {
		all[i] = read_progress(z, threads->items[i], &found[i].inner_end);
		if (found[i].inner_end == UINT64_MAX && colour_of(all[i]).bits & gc->stale_colours)
			earlier = all[i];
	}
	for (size_t i = 0; i < threads->len; i++) {
		found[i].inner = colour_of(all[i]);
		if (all[i] && !(all[i] & gc->stale_colours) &&
		    (all[i] ^ earlier) % (1 << REMAPPED_SHIFT) == 0)
			found[i].outer = colour_of(earlier);
	}
}
