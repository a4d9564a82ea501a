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
	uint32_t thread; /* the number of the one in hand */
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

static void add_guess(const struct guess *guess, void *context)
{
	struct lister *lister = context;

	for (int i = 0; i < guess->count; i++)
		vec_push(&lister->list->roots,
			 (struct root){ guess->targets[i], lister->thread, ROOT_FRAME });
}

/* Sets lister->thread, to 0 if it has no object. */
static int number_thread(struct lister *lister, vaddr_t object_slot)
{
	struct root_list *list = lister->list;
	size_t before = list->roots.len;
	uint64_t *number = map_at(&lister->numbers, object_slot | 1);

	if (!*number)
		TRY(add_slot(lister, lister->heap->gc->vm->mem, object_slot,
			     (struct root){ 0, list->thread_slots.len + 1, ROOT_THREAD }));
	if (list->roots.len > before) {
		vec_push(&list->thread_slots, object_slot);
		*number = list->thread_slots.len;
	}
	lister->thread = *number;
	return 0;
}

/* `sample` may be NULL. */
static int add_thread(struct lister *lister, vaddr_t thread, const struct thread_sample *sample)
{
	const struct vm *vm = lister->heap->gc->vm;
	autovec address_list handles = { 0 };
	uint8_t copy[PIECE_BYTES];
	struct thread_roots roots;

	TRY(roots_of_thread(vm, &lister->heap->layouts.roots, thread, sample ? sample->sp : 0,
			    &roots));
	TRY(number_thread(lister, roots.object_slot));
	if (!lister->thread)
		return 0;
	roots_jni_locals(vm, &lister->heap->layouts.roots, thread, &handles);
	vec_for_each(slot, &handles)
		TRY(add_slot(lister, vm->mem, *slot,
			     (struct root){ 0, lister->thread, ROOT_FRAME }));
	if (sample)
		stack_words_each(lister->heap, &lister->decoder,
				 (struct address_range){ 0, sizeof(sample->registers) },
				 (const uint8_t *)sample->registers, add_guess, lister);
	for (vaddr_t at = roots.stack_start; at < roots.stack_end; at += PIECE_BYTES) {
		struct address_range piece = { at, MIN(at + PIECE_BYTES, roots.stack_end) };

		TRY(mem_read(vm->mem, at, copy, piece.end - at));
		stack_words_each(lister->heap, &lister->decoder, piece, copy, add_guess, lister);
	}
	return 0;
}

/* A thread that has left Java code since has put its registers on its stack. */
static int add_threads(struct lister *lister, bool with_registers)
{
	const struct vm *vm = lister->heap->gc->vm;
	autovec address_list threads = { 0 }, running = { 0 };
	autosamples thread_samples samples = { 0 };
	uint32_t unseen = 0;
	size_t next = 0;

	TRY(threads_list_patiently(vm, &threads));
	vec_for_each(thread, &threads)
		if (thread_is_in_java(vm, *thread))
			vec_push(&running, *thread);
	if (with_registers)
		threads_sample(vm, &running, 0, SAMPLE_PATIENCE_NS, &samples);
	vec_for_each(thread, &threads) {
		bool was_running = next < running.len && running.items[next] == *thread;
		const struct thread_sample *sample =
			was_running && next < samples.len && samples.items[next].is_taken ?
				&samples.items[next] :
				NULL;
		int ret;

		next += was_running;
		unseen += was_running && !sample && thread_is_in_java(vm, *thread);
		ret = add_thread(lister, *thread, sample);
		TRY(ret == -EFAULT ? 0 : ret);
	}
	TRY(heap_confirm(lister->heap, 0));
	lister->list->unseen_threads = MIN(lister->list->unseen_threads, unseen);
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

	return COMPARE(a->thread, b->thread)	 ?:
		       COMPARE(a->kind, b->kind) ?:
						   COMPARE(a->target, b->target);
}

void roots_sort(struct root_list *list)
{
	size_t kept = 0;

	vec_sort(&list->roots, by_thread);
	vec_for_each(root, &list->roots)
		if (!kept || by_thread(root, &list->roots.items[kept - 1]))
			list->roots.items[kept++] = *root;
	list->roots.len = kept;
}

int roots_add_stacks(struct heap *heap, bool with_registers, struct root_list *list)
{
	struct lister lister = { heap, list, decoder_of(heap->gc) };
	size_t roots = list->roots.len, threads = list->thread_slots.len;
	int ret;

	for (size_t i = 0; i < threads; i++)
		*map_at(&lister.numbers, list->thread_slots.items[i] | 1) = i + 1;
	ret = heap_confirm(heap,
			   decoder_finish(&lister.decoder, add_threads(&lister, with_registers)));
	if (ret < 0) {
		list->roots.len = roots;
		list->thread_slots.len = threads;
	}
	map_free(&lister.numbers);
	return ret;
}
