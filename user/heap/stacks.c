#include "heap/stacks.h"

#include "base/time.h"
#include "heap/objects.h"
#include "heap/stack_words.h"
#include "hotspot/running.h"

/* A sample can fall where a frame is half made, and a copy where the JVM is rebuilding one. */
#define MAX_ROUNDS 16
#define MAX_UNSAMPLED_ROUNDS 2
#define MAX_CHUNKS 1024

int stack_reader_open(struct stack_reader *reader, struct heap *heap, struct error *err)
{
	reader->heap = heap;
	TRY(unwinder_open(&reader->unwinder, heap->gc->vm, heap->gc->classes, err));
	return thread_layout_read(heap->gc->vm, &reader->at, err);
}

/* Its slots and locks are left out: they are the chunk's own references. */
static int walk_chunk(struct stack_reader *reader, struct heap_object chunk,
		      struct java_stack *stack)
{
	size_t slots = stack->slots.len, locks = stack->locks.len;
	vaddr_t start = chunk.address + chunk.class->klass.base_bytes;
	struct stack_copy copy = { .kind = COPY_OF_CHUNK };
	autofree uint8_t *bytes = NULL;
	uint64_t sp, bottom;

	TRY(heap_read_field(&reader->heap->reader, chunk, "sp", T_INT, &sp));
	TRY(heap_read_field(&reader->heap->reader, chunk, "bottom", T_INT, &bottom));
	stack->end = STACK_WHOLE;
	if (sp >= bottom)
		return 0;
	if (sp < 2 || 8 * (bottom - sp) > MAX_FRAME_BYTES)
		return -EBADMSG;
	copy.sp = start + 8 * sp;
	copy.range = (struct address_range){ copy.sp - 16, start + 8 * bottom };
	copy.bytes = bytes = xrealloc(NULL, copy.range.end - copy.range.start, 1);
	TRY(heap_read(reader->heap, copy.range.start, bytes, copy.range.end - copy.range.start));
	TRY(unwinder_walk(&reader->unwinder, &copy, stack));
	stack->slots.len = slots;
	stack->locks.len = locks;
	return stack->end == STACK_WHOLE ? 0 : -EBADMSG;
}

static int walk_chunks(struct stack_reader *reader, vaddr_t thread, struct java_stack *stack)
{
	struct heap *heap = reader->heap;
	vaddr_t slot = vm_follow(heap->gc->vm, thread, reader->at.virtual_thread);
	struct heap_object at = { 0 };
	int ret = heap_follow_handle(heap, slot, &at);

	ret = ret <= 0 ? ret ?: -EBADMSG : heap_follow_field(&heap->reader, at, "cont", &at);
	ret = ret <= 0 ? ret ?: -EBADMSG : heap_follow_field(&heap->reader, at, "tail", &at);
	for (unsigned count = 0; ret > 0; count++) {
		TRY(count < MAX_CHUNKS ? walk_chunk(reader, at, stack) : -EBADMSG);
		ret = heap_follow_field(&heap->reader, at, "parent", &at);
	}
	return ret;
}

/* The chunks were read later than the copy. They fit it if they end in the virtual thread's first
 * frame. */
static int walk_virtual(struct stack_reader *reader, vaddr_t thread, struct thread_stack *stack)
{
	struct java_stack *java = &stack->java;
	size_t thawed = java->frames.len;
	vaddr_t rest = java->rest;
	int ret = walk_chunks(reader, thread, java);

	if (ret == -EBADMSG || ret == -EFAULT || ret == -ENOENT ||
	    (!ret && !(java->frames.len && scope_enters_continuation(vec_last(&java->frames))))) {
		java->frames.len = thawed;
		java->end = STACK_UNREADABLE;
		java->rest = rest;
		return 0;
	}
	return ret ?: unwinder_walk_carrier(&reader->unwinder, &stack->copy->stack, rest, java);
}

static int walk(struct stack_reader *reader, vaddr_t thread, struct thread_stack *stack)
{
	struct java_stack *java = &stack->java;
	const struct stack_copy *copy = &stack->copy->stack;

	java_stack_clear(java);
	java->end = STACK_WHOLE;
	stack->virtual_frames = 0;
	if (copy->range.start == copy->range.end)
		return 0;
	TRY(unwinder_walk(&reader->unwinder, copy, java));
	if (java->end == STACK_IN_CHUNKS) {
		stack->virtual_frames = java->frames.len;
		TRY(walk_virtual(reader, thread, stack));
	}
	for (size_t i = 0; i < java->frames.len; i++)
		if (scope_enters_continuation(&java->frames.items[i]))
			stack->virtual_frames = i + 1;
	return 0;
}

struct pass {
	struct stack_reader *reader;
	const address_list *threads;
	stack_visitor *visit;
	void *context;
	struct stack_colours *colours; /* of each thread */
	struct thread_copy copy;
	struct thread_stack stack;
	bool is_last;
};

static void pass_free(struct pass *pass)
{
	free(pass->colours);
	vec_free(&pass->copy.buffer);
	java_stack_free(&pass->stack.java);
}

/* `sample` may be NULL. Returns 1 if the thread is done with. */
static int try_thread(struct pass *pass, size_t index, const struct thread_sample *sample,
		      bool settles)
{
	struct stack_reader *reader = pass->reader;
	vaddr_t thread = pass->threads->items[index];
	struct thread_stack *stack = &pass->stack;
	int ret = sample ? thread_copy_of_sample(&reader->unwinder, thread, sample, &pass->copy) ?:
												   1 :
			   thread_copy_take(&reader->unwinder, &reader->at, thread, &pass->copy);

	if (ret < 0)
		return ret == -EFAULT ? !sample : ret;
	*stack = (struct thread_stack){ index, &pass->colours[index], ret ? &pass->copy : NULL,
					sample, stack->java };
	java_stack_clear(&stack->java);
	TRY(ret ? walk(reader, thread, stack) : 0);
	if (!settles && (!ret || stack->java.end == STACK_UNREADABLE))
		return 0;
	TRY(pass->visit(stack, pass->context));
	return 1;
}

/* The threads that are left, each with its latest sample. */
struct runners {
	VEC(size_t) indexes;
	thread_samples samples;
};

static void runners_free(struct runners *runners)
{
	vec_free(&runners->indexes);
	thread_samples_free(&runners->samples);
}

static void sample_again(const struct pass *pass, struct runners *left, uint64_t patience_ns)
{
	autovec address_list threads = { 0 };
	autosamples thread_samples fresh = { 0 };

	vec_for_each(index, &left->indexes)
		vec_push(&threads, pass->threads->items[*index]);
	threads_sample(pass->reader->heap->gc->vm, &threads, MAX_SAMPLED_STACK_BYTES, patience_ns,
		       &fresh);
	for (size_t i = 0; i < fresh.len; i++) {
		struct thread_sample earlier = left->samples.items[i];

		if (!fresh.items[i].is_taken)
			continue;
		left->samples.items[i] = fresh.items[i];
		fresh.items[i] = earlier;
	}
}

static int try_runners(struct pass *pass, struct runners *left, bool is_last)
{
	size_t kept = 0;

	for (size_t i = 0; i < left->indexes.len; i++) {
		struct thread_sample *sample = &left->samples.items[i], swapped;
		size_t index = left->indexes.items[i];
		int done = sample->is_taken ? try_thread(pass, index, sample, false) : 0;

		done = done ?: try_thread(pass, index, NULL, false);
		if (!done && is_last && sample->is_taken)
			done = try_thread(pass, index, sample, true);
		if (!done && is_last)
			done = try_thread(pass, index, NULL, true);
		TRY(done);
		if (done)
			continue;
		swapped = left->samples.items[kept];
		left->samples.items[kept] = *sample;
		*sample = swapped;
		left->indexes.items[kept++] = index;
	}
	for (; left->samples.len > kept; left->samples.len--)
		vec_free(&vec_last(&left->samples)->stack);
	left->indexes.len = kept;
	return 0;
}

int stacks_read(struct stack_reader *reader, const address_list *threads, uint64_t patience_ns,
		stack_visitor *visit, void *context)
{
	__attribute__((cleanup(pass_free))) struct pass pass = { reader, threads, visit, context };
	__attribute__((cleanup(runners_free))) struct runners left = { 0 };
	bool is_core = reader->heap->gc->vm->source->file_name;
	unsigned rounds = is_core ? 1 : patience_ns ? MAX_ROUNDS : MAX_UNSAMPLED_ROUNDS;
	uint64_t end_ns;

	unwinder_expire(&reader->unwinder);
	pass.colours = gc_stack_colours(reader->heap->gc, threads);
	for (size_t i = 0; i < threads->len; i++) {
		int done = try_thread(&pass, i, NULL, false);

		TRY(done);
		if (done)
			continue;
		vec_push(&left.indexes, i);
		vec_push(&left.samples, (struct thread_sample){ 0 });
	}
	end_ns = time_now_ns() + patience_ns;
	while (left.indexes.len) {
		if (patience_ns || is_core)
			sample_again(&pass, &left, end_ns - MIN(end_ns, time_now_ns()));
		TRY(try_runners(&pass, &left,
				!--rounds || (patience_ns && time_now_ns() >= end_ns)));
	}
	return 0;
}

int stack_decode(const struct heap *heap, const struct thread_stack *stack, vaddr_t sp,
		 uint64_t word, bool is_narrow, vaddr_t *target)
{
	struct decoder decoder = decoder_of(heap->gc);

	decoder_enter_frame(&decoder, stack->colours, sp);
	*target = is_narrow ? decode_field(&decoder, word, true) :
			      decode_word_to_latest(&decoder, word);
	return decoder_finish(&decoder, 0);
}

enum frames_end stack_ending(const struct thread_stack *stack)
{
	if (!stack->copy || (stack->sample && !stack->java.frames.len))
		return FRAMES_RUNNING;
	if (stack->java.end == STACK_WHOLE)
		return FRAMES_WHOLE;
	return stack->java.end == STACK_CUT ? FRAMES_CUT : FRAMES_UNREADABLE;
}

struct thread_frame stack_frame_of(const struct scope *scope)
{
	const struct java_method *method = scope->method;

	return (struct thread_frame){ xasprintf("%s.%s", method->class_name, method->name),
				      method->file ? xstrdup(method->file) : NULL,
				      scope->bci == NO_BCI ? 0 : method_line(method, scope->bci),
				      method->is_native };
}
