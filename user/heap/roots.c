#include "heap/roots.h"

#include "heap/stack_words.h"

#define PIECE_BYTES (64 * KIB)

struct lister {
	struct heap *heap;
	struct root_list *list;
	struct decoder decoder;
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
	struct root_list *list = context;

	for (int i = 0; i < guess->count; i++)
		vec_push(&list->roots,
			 (struct root){ guess->targets[i], list->thread_slots.len, ROOT_FRAME });
}

static int add_thread(struct lister *lister, vaddr_t thread)
{
	const struct vm *vm = lister->heap->gc->vm;
	struct root_list *list = lister->list;
	size_t before = list->roots.len;
	uint8_t copy[PIECE_BYTES];
	struct thread_roots roots;

	TRY(roots_of_thread(vm, &lister->heap->layouts.roots, thread, &roots));
	TRY(add_slot(lister, vm->mem, roots.object_slot,
		     (struct root){ 0, list->thread_slots.len + 1, ROOT_THREAD }));
	if (list->roots.len == before)
		return 0;
	vec_push(&list->thread_slots, roots.object_slot);
	for (vaddr_t at = roots.stack_start; at < roots.stack_end; at += PIECE_BYTES) {
		struct address_range piece = { at, MIN(at + PIECE_BYTES, roots.stack_end) };

		TRY(mem_read(vm->mem, at, copy, piece.end - at));
		stack_words_each(lister->heap, &lister->decoder, piece, copy, add_guess, list);
	}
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
	autovec address_list threads = { 0 }, immortal = { 0 };

	TRY(threads_list_patiently(lister->heap->gc->vm, &threads));
	vec_for_each(thread, &threads) {
		int ret = add_thread(lister, *thread);

		TRY(ret == -EFAULT ? 0 : ret);
	}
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
	ret = heap_confirm(heap, decoder_finish(&lister.decoder, add_all(&lister, listing)));
	if (ret < 0)
		roots_clear(list);
	return ret;
}
