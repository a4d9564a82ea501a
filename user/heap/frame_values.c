#include "heap/frame_values.h"

#include "base/time.h"
#include "heap/scan_listing.h"
#include "model/library.h"
#include "model/secrets.h"

#define READING_NS NS_PER_S
#define SAMPLE_PATIENCE_NS (50 * NS_PER_MS)
#define VALUES_OF_THREAD 12
#define VALUES_OF_FRAME 3
/* A local has no name, and the JDK's frames have mostly those of pools and locks. */
enum { COST_LOCAL = 2, COST_JDK_LOCAL = 8 };

struct frame_reader {
	struct heap *heap;
	const struct thread_root *root;
	struct java_thread *thread;
	text_list *secrets;
};

void frame_values_start_at(struct value_search *search, const struct java_thread *thread,
			   uint32_t frame, vaddr_t object)
{
	autofree char *class = xstrdup(thread->frames.items[frame].method);
	char *dot = strrchr(class, '.');

	*dot = '\0';
	values_start_at(search, object, "",
			library_class_role(class) == ROLE_APPLICATION ? COST_LOCAL : COST_JDK_LOCAL,
			frame, name_is_secret(dot + 1));
}

void frame_values_keep(const struct value_search *search, struct java_thread *thread)
{
	uint32_t rank = 0;

	vec_for_each(found, &search->found) {
		value_list *values = &thread->frames.items[found->tag].values;

		if (rank == VALUES_OF_THREAD || values->len == VALUES_OF_FRAME)
			continue;
		vec_push(values, heap_value_copy(&found->value));
		vec_last(values)->rank = rank++;
	}
}

static int start_at_slots(const struct frame_reader *r, const struct thread_stack *stack,
			  const struct stack_slots *slots, uint32_t frame,
			  struct value_search *search)
{
	const struct stack_copy *copy = &stack->copy->stack;
	size_t width = slots->is_exact ? slots->bytes : 8;

	for (vaddr_t at = slots->at; at + width <= slots->at + slots->bytes; at += width) {
		const uint8_t *slot = copy->bytes + (at - copy->range.start);
		vaddr_t target;

		TRY(stack_decode(r->heap, stack, slots->sp,
				 width == 4 ? load_u32(slot, 0) : load_u64(slot, 0), width == 4,
				 &target));
		if (target % 8 == 0 && heap_holds(r->heap, target))
			frame_values_start_at(search, r->thread, frame, target);
	}
	return 0;
}

static int on_stack(const struct thread_stack *stack, void *context)
{
	const struct frame_reader *r = context;
	autovaluesearch struct value_search search = { &r->heap->reader, r->secrets };
	size_t common = thread_root_common_frames(r->root, stack);

	vec_for_each(slots, &stack->java.slots) {
		uint32_t frame = thread_root_frame(r->root, stack, common, slots->frame);

		TRY(frame == NO_FRAME ? 0 : start_at_slots(r, stack, slots, frame, &search));
	}
	TRY(heap_confirm(r->heap, values_find(&search, FRAME_VALUES_MAX_OBJECTS)));
	frame_values_keep(&search, r->thread);
	return 0;
}

static int deepest_first(const void *left, const void *right)
{
	const struct thread_root *const *a = left, *const *b = right;

	return COMPARE((*b)->frames.len, (*a)->frames.len) ?: COMPARE(*a, *b);
}

int frame_values_read(struct heap *heap, struct scan_ctx *scan, struct root_list *roots,
		      thread_list *threads, text_list *secrets, struct error *err)
{
	autovec VEC(const struct thread_root *) order = { 0 };
	uint64_t end_ns = time_now_ns() + READING_NS;

	vec_for_each(root, &roots->threads)
		if (root->frames.len)
			vec_push(&order, root);
	vec_sort(&order, deepest_first);
	for (size_t i = 0; i < order.len && time_now_ns() < end_ns; i++) {
		struct frame_reader reader = {
			heap, order.items[i],
			&threads->items[order.items[i] - roots->threads.items], secrets
		};
		vaddr_t address = reader.root->address;
		int ret;

		while ((ret = stacks_read(roots->stacks, &(address_list){ &address, 1 },
					  SAMPLE_PATIENCE_NS, on_stack, &reader)) == -EBUSY)
			TRY(scan_list_again(scan, heap, err));
		TRY(ret);
	}
	return 0;
}
