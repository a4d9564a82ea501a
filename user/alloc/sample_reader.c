#include "alloc/sample_reader.h"

#include "base/time.h"

/* A chunk whose sample was lost waits no longer than for so many others. */
#define MAX_WAITING_CHUNKS 256

int sample_reader_open(struct sample_reader *reader, const struct vm *vm, struct error *err)
{
	*reader = (struct sample_reader){ vm };
	TRY(classes_open(vm, &reader->classes, err));
	TRY(unwinder_open(&reader->unwinder, vm, reader->classes, err));
	reader->unwinder.ignores_slots = true;
	return 0;
}

static void drop_chunks(struct sample_reader *reader, bool all, vaddr_t thread)
{
	size_t kept = 0;

	vec_for_each(chunk, &reader->chunks) {
		if (all || chunk->head.thread == thread)
			free(chunk->bytes);
		else
			reader->chunks.items[kept++] = *chunk;
	}
	reader->chunks.len = kept;
}

void sample_reader_close(struct sample_reader *reader)
{
	drop_chunks(reader, true, 0);
	vec_free(&reader->chunks);
	java_stack_free(&reader->stack);
	unwinder_close(&reader->unwinder);
	classes_close(reader->classes);
}

void sample_reader_keep_chunk(struct sample_reader *reader, const struct lull_sample *chunk,
			      const uint8_t *bytes)
{
	if (reader->chunks.len == MAX_WAITING_CHUNKS)
		drop_chunks(reader, true, 0);
	vec_push(&reader->chunks,
		 (struct chunk_copy){ *chunk, memcpy(xrealloc(NULL, chunk->stack_bytes, 1), bytes,
						     chunk->stack_bytes) });
}

/* Once the JVM has gone, what was read last is all that there is. */
static void forget_classes(struct sample_reader *reader)
{
	struct classes *fresh = NULL;
	struct error unused;

	unwinder_forget(&reader->unwinder);
	if (classes_open(reader->vm, &fresh, &unused) < 0) {
		classes_close(fresh);
		return;
	}
	classes_close(reader->classes);
	reader->unwinder.methods.classes = reader->classes = fresh;
}

static struct stack_copy copy_of(const struct lull_sample *sample, const uint8_t *bytes)
{
	return (struct stack_copy){
		{ sample->stack_start, sample->stack_start + sample->stack_bytes },
		bytes,
		sample->pc,
		sample->sp,
		sample->fp,
		sample->kind == SAMPLE_OF_CHUNK ? COPY_OF_CHUNK : COPY_AT_CALL
	};
}

static void walk(struct sample_reader *reader, const struct lull_sample *sample,
		 const uint8_t *bytes)
{
	struct stack_copy copy = copy_of(sample, bytes);

	if (unwinder_walk(&reader->unwinder, &copy, &reader->stack) < 0)
		reader->stack.end = STACK_UNREADABLE;
}

/* A virtual thread's stack ends where it was entered. Its carrier's frames say nothing about it. */
static void walk_all(struct sample_reader *reader, const struct lull_sample *sample,
		     const uint8_t *bytes)
{
	struct java_stack *stack = &reader->stack;

	walk(reader, sample, bytes);
	reader->is_virtual = stack->end == STACK_IN_CHUNKS;
	if (reader->is_virtual) {
		stack->end = STACK_WHOLE;
		vec_for_each(chunk, &reader->chunks)
			if (chunk->head.thread == sample->thread &&
			    chunk->head.time_ns == sample->time_ns && stack->end == STACK_WHOLE)
				walk(reader, &chunk->head, chunk->bytes);
		stack->end = STACK_UNREADABLE;
	}
	for (size_t i = 0; i < stack->frames.len; i++) {
		if (scope_enters_continuation(&stack->frames.items[i])) {
			stack->frames.len = i + 1;
			stack->end = STACK_WHOLE;
			reader->is_virtual = true;
		}
	}
}

static size_t count_known(const struct sample_reader *reader)
{
	return reader->unwinder.methods.by_address.len + classes_count(reader->classes);
}

/*
 * A sample's classes are alive when it is taken, so only a later purge can give their memory to
 * others. After one, the sample is believed only if it needed nothing that was not read before.
 */
void sample_reader_read(struct sample_reader *reader, const struct lull_sample *sample,
			const uint8_t *bytes)
{
	struct java_stack *stack = &reader->stack;
	size_t known;

	if (sample->purges != reader->purges)
		forget_classes(reader);
	reader->purges = sample->purges;
	if (sample->time_ns > reader->checked_ns) {
		reader->checked_ns = time_now_ns();
		unwinder_expire_code(&reader->unwinder);
	}
	known = count_known(reader);
	reader->unwinder.compilations = sample->compilations;
	reader->klass = classes_find(reader->classes, sample->klass);
	reader->is_virtual = false;
	java_stack_clear(stack);
	stack->end = STACK_WHOLE;
	if (sample->sp)
		walk_all(reader, sample, bytes);
	drop_chunks(reader, false, sample->thread);
	if (reader->sampling->purges != sample->purges && count_known(reader) != known) {
		forget_classes(reader);
		reader->klass = NULL;
		stack->frames.len = 0;
		stack->end = STACK_UNREADABLE;
	}
	reader->end = stack->end == STACK_WHOLE ? FRAMES_WHOLE :
		      stack->end == STACK_CUT	? FRAMES_CUT :
						  FRAMES_UNREADABLE;
}
