/* The dump's roots, as of its listing. Whether each is an object is checked when it is written. */
#include "snapshot/state.h"

#define STACK_PIECE (64 * KIB)
#define MAX_ATTEMPTS 1000

static void add(struct dump *dump, struct root root)
{
	if (root.target % 8 == 0 && atlas_find(&dump->atlas, root.target))
		vec_push(&dump->roots, root);
}

static int add_word(struct dump *dump, uint64_t word, struct root root)
{
	vaddr_t found[2];
	int count = dump_resolve(dump, word, found);

	for (int i = 0; i < count; i++) {
		root.target = found[i];
		add(dump, root);
	}
	return MIN(count, 0);
}

/* A handle's block can be freed, and a thread can end. */
static int add_slot(struct dump *dump, struct mem *mem, vaddr_t slot, struct root root)
{
	uint64_t word;
	int ret = mem_u64(mem, slot, &word) ?: add_word(dump, word, root);

	return ret == -EFAULT ? 0 : ret;
}

static int add_stack(struct dump *dump, const struct thread_roots *roots, struct root root)
{
	const struct object_layout *layout = &dump->types.layout;
	uint64_t words[STACK_PIECE / 8];

	for (vaddr_t at = roots->stack_start; at < roots->stack_end; at += STACK_PIECE) {
		size_t len = MIN(roots->stack_end - at, STACK_PIECE);

		TRY(mem_read(dump->gc->vm->mem, at, words, len));
		for (size_t i = 0; i < len / 8; i++)
			TRY(add_word(dump, words[i], root));
		/* Compiled frames hold compressed references too. */
		for (size_t i = 0; layout->compressed_oops && i + 4 <= len; i += 4) {
			root.target = layout->oop_base +
				      ((uint64_t)load_u32(words, i) << layout->oop_shift);
			add(dump, root);
		}
	}
	return 0;
}

static int add_thread(struct dump *dump, vaddr_t thread)
{
	const struct vm *vm = dump->gc->vm;
	size_t before = dump->roots.len;
	struct thread_roots roots;

	TRY(roots_of_thread(vm, &dump->types.roots, thread, &roots));
	TRY(add_slot(dump, vm->mem, roots.object_slot,
		     (struct root){ 0, dump->thread_count + 1, ROOT_THREAD }));
	if (dump->roots.len == before)
		return 0;
	return add_stack(dump, &roots, (struct root){ 0, ++dump->thread_count, ROOT_FRAME });
}

static int add_handles(struct dump *dump, enum root_kind kind)
{
	autocache struct mem *cache = mem_cache_new(dump->gc->vm->mem);
	autovec address_list slots = { 0 };
	struct vm vm = *dump->gc->vm;

	vm.mem = cache;
	(kind == ROOT_JNI ? roots_jni : roots_vm)(&vm, &dump->types.roots, &slots);
	vec_for_each(slot, &slots)
		TRY(add_slot(dump, cache, *slot, (struct root){ .kind = kind }));
	return 0;
}

static int list(struct dump *dump)
{
	autovec address_list threads = { 0 };
	int ret = -EAGAIN;

	for (int attempt = 0; ret == -EAGAIN && attempt < MAX_ATTEMPTS; attempt++)
		ret = threads_list(dump->gc->vm, &threads);
	TRY(ret);
	vec_for_each(thread, &threads) {
		ret = add_thread(dump, *thread);
		TRY(ret == -EFAULT ? 0 : ret);
	}
	return add_handles(dump, ROOT_JNI) ?: add_handles(dump, ROOT_VM);
}

int dump_list_roots(struct dump *dump)
{
	int ret;

	dump->roots.len = dump->thread_count = 0;
	ret = dump_confirm(dump, list(dump));
	if (ret < 0)
		dump->roots.len = dump->thread_count = 0;
	return ret;
}
