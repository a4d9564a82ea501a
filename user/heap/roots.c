#include "heap/roots.h"

#include "base/time.h"
#include "heap/stack_words.h"
#include "hotspot/running.h"

#define PIECE_BYTES (64 * KIB)
#define SAMPLE_PATIENCE_NS (100 * NS_PER_MS)

struct lister {
	struct heap *heap;
	struct root_list *list;
	struct decoder decoder;
	struct map numbers; /* the slot of a thread's object -> its number */
	uint32_t thread, frame; /* in hand, as a root has them */
	const address_list *threads;
	const struct stack_colours *colours; /* of the thread in hand */
	uint32_t unseen;
	bool lacks_sp;
};

/* A handle's block can be freed, and a thread can end. */
static int add_slot(struct lister *lister, struct mem *mem, vaddr_t slot, struct root root)
{
	vaddr_t found[2];
	uint64_t word;
	int ret = mem_u64(mem, slot, &word);
	int count = ret ? 0 : decode_word(&lister->decoder, word, found);

	for (int i = 0; i < count; i++) {
		root.target = found[i];
		if (root.target % 8 == 0 && heap_holds(lister->heap, root.target))
			vec_push(&lister->list->roots, root);
	}
	return ret == -EFAULT ? 0 : ret;
}

/*
 * A running thread's stack has all that its deepest calls left there. An address that was nowhere
 * on it when lull first read it so is fresh, unless it is a region's bound: the JVM's own code
 * leaves those behind whenever it gives the thread a new TLAB. A new place on the stack proves
 * nothing, since that code also copies structures of which it has filled only a part.
 */
static bool may_be_stale(struct lister *lister, vaddr_t target)
{
	const struct region_index *index = &lister->heap->regions;
	struct root_list *list = lister->list;
	uint64_t key = (hash_word(lister->thread) ^ target) | 1;

	if (!lister->lacks_sp)
		return false;
	if (list->threads.items[lister->thread - 1].unseen_in > list->readings)
		*map_at(&list->first_words, key) = true;
	return map_find(&list->first_words, key) ||
	       index->regions.items[region_index_find(index, target)].start == target;
}

static void add_guess(const struct guess *guess, void *context)
{
	struct lister *lister = context;

	for (int i = 0; i < guess->count; i++) {
		bool is_suspect = may_be_stale(lister, guess->targets[i]);

		vec_push(&lister->list->roots,
			 (struct root){ guess->targets[i], lister->thread, ROOT_FRAME,
					lister->frame, is_suspect ? guess->slot : 0 });
	}
}

/* Sets lister->thread, to 0 if it has no object. */
static int number_thread(struct lister *lister, vaddr_t thread)
{
	const struct vm *vm = lister->heap->gc->vm;
	vaddr_t slot = roots_thread_slot(vm, &lister->heap->layouts.roots, thread);
	struct root_list *list = lister->list;
	size_t before = list->roots.len;
	uint64_t *number = map_at(&lister->numbers, slot | 1);

	if (!*number)
		TRY(add_slot(lister, vm->mem, slot,
			     (struct root){ 0, list->threads.len + 1, ROOT_THREAD }));
	if (list->roots.len > before) {
		vec_push(&list->threads,
			 (struct thread_root){ thread, slot,
					       .end = list->lacks_frames ? FRAMES_UNREADABLE :
									   FRAMES_RUNNING });
		*number = list->threads.len;
	}
	lister->thread = *number;
	return 0;
}

size_t thread_root_common_frames(const struct thread_root *root, const struct thread_stack *stack)
{
	size_t most = MIN(root->frames.len, stack->java.frames.len), common = 0;

	if (root->end != FRAMES_WHOLE || stack_ending(stack) != FRAMES_WHOLE)
		return 0;
	for (bool is_same_call = true; is_same_call && common < most; common++) {
		const struct scope *a = vec_last(&root->frames) - common,
				   *b = vec_last(&stack->java.frames) - common;

		if (a->method != b->method)
			break;
		is_same_call = a->bci == b->bci;
	}
	return common;
}

/* Returns how many frames the two have in common. */
static size_t adopt_frames(struct thread_root *root, const struct thread_stack *stack)
{
	if (root->frames.len)
		return thread_root_common_frames(root, stack);
	vec_for_each(frame, &stack->java.frames)
		vec_push(&root->frames, *frame);
	root->end = stack_ending(stack);
	root->is_sampled = stack->sample;
	root->virtual_frames = stack->virtual_frames;
	return root->frames.len;
}

static void add_slots(struct lister *lister, const struct stack_copy *copy,
		      const struct stack_slots *slots)
{
	const uint8_t *bytes = copy->bytes + (slots->at - copy->range.start);

	if (slots->is_exact)
		stack_slot_visit(lister->heap, &lister->decoder, slots->at, bytes,
				 slots->bytes == 4, add_guess, lister);
	else
		stack_words_each(lister->heap, &lister->decoder,
				 (struct address_range){ slots->at, slots->at + slots->bytes },
				 bytes, add_guess, lister);
}

/*
 * Takes every word, from the copy as far as there is one. `from` is as for roots_stack_of_thread().
 * The thread may have begun or ceased to run since it was copied, so only that call can tell
 * whether its stack pointer is known.
 */
static int add_unwalked(struct lister *lister, vaddr_t thread, vaddr_t from,
			const struct stack_copy *copy)
{
	const struct vm *vm = lister->heap->gc->vm;
	struct thread_root *root = &lister->list->threads.items[lister->thread - 1];
	struct address_range stack;
	uint8_t bytes[PIECE_BYTES];
	int ret = roots_stack_of_thread(vm, &lister->heap->layouts.roots, thread, from, &stack);

	TRY(ret);
	lister->lacks_sp = ret;
	if (lister->lacks_sp && !root->unseen_in)
		root->unseen_in = lister->list->readings + 1;
	lister->frame = 0;
	decoder_enter_stack(&lister->decoder, lister->colours);
	if (copy && range_holds(copy->range, stack.start) && stack.start < stack.end) {
		add_slots(lister, copy,
			  &(struct stack_slots){ stack.start,
						 MIN(stack.end, copy->range.end) - stack.start });
		stack.start = copy->range.end & ~7ULL;
	}
	for (vaddr_t at = stack.start; at < stack.end; at += PIECE_BYTES) {
		struct address_range piece = { at, MIN(at + PIECE_BYTES, stack.end) };

		TRY(mem_read(vm->mem, at, bytes, piece.end - at));
		stack_words_each(lister->heap, &lister->decoder, piece, bytes, add_guess, lister);
	}
	return 0;
}

static int add_walked(struct lister *lister, vaddr_t thread, const struct thread_stack *stack)
{
	struct thread_root *root = &lister->list->threads.items[lister->thread - 1];
	struct address_range copied = stack->copy->stack.range;
	uint64_t *least_sp = map_at(&lister->list->least_sps, thread);
	size_t common = adopt_frames(root, stack);

	if (root->unseen_in && !root->seen_again_in)
		root->seen_again_in = lister->list->readings + 1;
	if (copied.start < copied.end)
		*least_sp = MIN(*least_sp ?: UINT64_MAX, copied.start);
	vec_for_each(slots, &stack->java.slots) {
		lister->frame = thread_root_frame(root, stack, common, slots->frame) + 1;
		decoder_enter_frame(&lister->decoder, lister->colours, slots->sp);
		add_slots(lister, &stack->copy->stack, slots);
	}
	lister->frame = thread_root_frame(root, stack, common, 0) + 1;
	decoder_enter_frame(&lister->decoder, lister->colours, 0);
	if (stack->sample)
		stack_words_each(lister->heap, &lister->decoder,
				 (struct address_range){ 0, sizeof(stack->sample->registers) },
				 (const uint8_t *)stack->sample->registers, add_guess, lister);
	return stack->java.end == STACK_WHOLE ?
		       0 :
		       add_unwalked(lister, thread, stack->java.rest, &stack->copy->stack);
}

static int add_thread(struct lister *lister, const struct thread_stack *stack)
{
	const struct vm *vm = lister->heap->gc->vm;
	vaddr_t thread = lister->threads->items[stack->index];
	autovec address_list handles = { 0 };

	TRY(number_thread(lister, thread));
	if (!lister->thread)
		return 0;
	lister->colours = stack->colours;
	lister->lacks_sp = false;
	TRY(stack->copy ? add_walked(lister, thread, stack) :
			  add_unwalked(lister, thread, 0, NULL));
	lister->unseen += !stack->copy && lister->lacks_sp;
	roots_jni_locals(vm, &lister->heap->layouts.roots, thread, &handles);
	decoder_enter_frame(&lister->decoder, lister->colours, 0);
	vec_for_each(slot, &handles)
		TRY(add_slot(lister, vm->mem, *slot,
			     (struct root){ 0, lister->thread, ROOT_FRAME, lister->frame }));
	return 0;
}

/* The stack reader decodes references too, so the decoder must not keep its lock. */
static int on_stack(const struct thread_stack *stack, void *context)
{
	struct lister *lister = context;
	int ret = decoder_finish(&lister->decoder, add_thread(lister, stack));

	lister->decoder.colour = (struct colour){ 0 };
	return ret == -EFAULT ? 0 : ret;
}

/* Without frames every word of a stack is a guess. */
static void open_stacks(struct heap *heap, struct root_list *list)
{
	struct error unused;

	if (list->stacks)
		return;
	list->stacks = xcalloc(1, sizeof(*list->stacks));
	list->lacks_frames = stack_reader_open(list->stacks, heap, &unused) < 0;
}

static int add_stacks_unwalked(struct lister *lister)
{
	autofree struct stack_colours *colours =
		gc_stack_colours(lister->heap->gc, lister->threads);

	for (size_t i = 0; i < lister->threads->len; i++)
		TRY(on_stack(&(struct thread_stack){ i, &colours[i] }, lister));
	return 0;
}

static int add_threads(struct lister *lister, bool with_registers)
{
	struct root_list *list = lister->list;
	autovec address_list threads = { 0 };

	open_stacks(lister->heap, list);
	TRY(threads_list_patiently(lister->heap->gc->vm, &threads));
	lister->threads = &threads;
	TRY(list->lacks_frames ?
		    add_stacks_unwalked(lister) :
		    stacks_read(list->stacks, &threads, with_registers ? SAMPLE_PATIENCE_NS : 0,
				on_stack, lister));
	lister->threads = NULL;
	lister->colours = NULL;
	TRY(heap_confirm(lister->heap, 0));
	list->unseen_threads = MIN(list->unseen_threads, lister->unseen);
	list->readings++;
	return 0;
}

static int add_handles(struct lister *lister, enum root_kind kind)
{
	autocache struct mem *cache = mem_cache_new(lister->heap->gc->vm->mem);
	autovec address_list slots = { 0 };
	struct vm vm = *lister->heap->gc->vm;

	vm.mem = cache;
	(kind == ROOT_JNI ? roots_jni : roots_vm)(&vm, &lister->heap->layouts.roots, &slots);
	vec_for_each(slot, &slots)
		TRY(add_slot(lister, cache, *slot, (struct root){ .kind = kind }));
	return 0;
}

static int add_objects_of(struct heap *heap, const struct region *region, address_list *objects)
{
	uint8_t copy[PIECE_BYTES + OBJECT_HEAD_BYTES] = { 0 };
	uint64_t bytes;

	for (vaddr_t start = region->start, at = start; at < region->top; start = at) {
		TRY(heap_read(heap, start, copy, MIN(sizeof(copy), region->top - start)));
		for (; at < MIN(start + PIECE_BYTES, region->top); at += bytes) {
			const struct klass *klass =
				heap_class_of(heap, copy + (at - start), &bytes);

			if (!klass || klass->is_filler)
				return 0;
			vec_push(objects, at);
		}
	}
	return 0;
}

/* Adds each object that counts as reachable, whatever points to it. */
static int list_immortal(struct heap *heap, const struct heap_listing *listing,
			 address_list *objects)
{
	vec_for_each(region, &listing->regions)
		if (region->immortal)
			TRY(add_objects_of(heap, region, objects));
	return 0;
}

static int add_all(struct lister *lister, const struct heap_listing *listing)
{
	autovec address_list immortal = { 0 };

	TRY(add_threads(lister, false));
	TRY(list_immortal(lister->heap, listing, &immortal));
	vec_for_each(object, &immortal)
		vec_push(&lister->list->roots, (struct root){ *object, .kind = ROOT_VM });
	return add_handles(lister, ROOT_JNI) ?: add_handles(lister, ROOT_VM);
}

static void drop_threads_from(struct root_list *list, size_t count)
{
	while (list->threads.len > count) {
		vec_free(&vec_last(&list->threads)->frames);
		list->threads.len--;
	}
}

void roots_clear(struct root_list *list)
{
	drop_threads_from(list, 0);
	list->roots.len = list->unseen_threads = 0;
	map_free(&list->first_words);
}

void roots_free(struct root_list *list)
{
	roots_clear(list);
	vec_free(&list->roots);
	vec_free(&list->threads);
	map_free(&list->least_sps);
	if (list->stacks)
		stack_reader_close(list->stacks);
	free(list->stacks);
	list->stacks = NULL;
}

int roots_list(struct heap *heap, const struct heap_listing *listing, struct root_list *list)
{
	struct lister lister = { heap, list, decoder_of(heap->gc) };
	int ret;

	roots_clear(list);
	list->unseen_threads = UINT32_MAX;
	ret = heap_confirm(heap, decoder_finish(&lister.decoder, add_all(&lister, listing)));
	if (ret < 0)
		roots_clear(list);
	map_free(&lister.numbers);
	return ret;
}

static int by_thread(const void *left, const void *right)
{
	const struct root *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	   ?:
		       COMPARE(a->kind, b->kind)   ?:
		       COMPARE(a->frame, b->frame) ?:
						     COMPARE(a->target, b->target);
}

/*
 * If a frame still has such a word, a later reading that knew the frames has found it too. Without
 * one, it counts if the thread was ever seen to reach down to it.
 */
static bool is_stale(const struct root_list *list, const struct root *root)
{
	const struct thread_root *thread;
	const uint64_t *least_sp;

	if (!root->stale_slot)
		return false;
	thread = &list->threads.items[root->thread - 1];
	least_sp = map_find(&list->least_sps, thread->address);
	return (thread->seen_again_in && thread->seen_again_in <= list->readings) ||
	       (least_sp && root->stale_slot < *least_sp);
}

void roots_sort(struct root_list *list)
{
	size_t kept = 0;

	vec_sort(&list->roots, by_thread);
	vec_for_each(root, &list->roots)
		if (!is_stale(list, root) &&
		    (!kept || by_thread(root, &list->roots.items[kept - 1])))
			list->roots.items[kept++] = *root;
	list->roots.len = kept;
}

int roots_add_stacks(struct heap *heap, bool with_registers, struct root_list *list)
{
	struct lister lister = { heap, list, decoder_of(heap->gc) };
	size_t roots = list->roots.len, threads = list->threads.len;
	int ret;

	for (size_t i = 0; i < threads; i++)
		*map_at(&lister.numbers, list->threads.items[i].object_slot | 1) = i + 1;
	ret = heap_confirm(heap,
			   decoder_finish(&lister.decoder, add_threads(&lister, with_registers)));
	if (ret < 0) {
		list->roots.len = roots;
		drop_threads_from(list, threads);
	}
	map_free(&lister.numbers);
	return ret;
}
