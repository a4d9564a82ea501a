#include "heap/stack_words.h"

/* Linux maps a program, its libraries and its stacks above this. */
#define LOWEST_NATIVE_ADDRESS (1ULL << 46)

/* By chance, half of such a pointer can look like a compressed reference. */
static bool is_native_pointer(struct heap *heap, uint64_t word)
{
	uint64_t *known;
	bool resident;

	if (word / LOWEST_NATIVE_ADDRESS != 1 || heap_holds(heap, word))
		return false;
	pthread_mutex_lock(&heap->lock);
	known = map_at(&heap->native_pages, word / MEM_PAGE);
	*known = *known ?: 1U + source_is_resident(heap->gc->vm->source, word);
	resident = *known > 1;
	pthread_mutex_unlock(&heap->lock);
	return resident;
}

static void add_target(const struct heap *heap, struct guess *guess, vaddr_t target)
{
	if (!(target & (heap->layouts.objects.alignment - 1)) && heap_holds(heap, target))
		guess->targets[guess->count++] = target;
}

void stack_slot_visit(struct heap *heap, struct decoder *decoder, vaddr_t slot, const uint8_t *copy,
		      bool is_narrow, guess_visitor *visit, void *context)
{
	struct guess guess = { slot, is_narrow };
	vaddr_t found[2] = { is_narrow ? decode_field(decoder, load_u32(copy, 0), true) : 0 };
	int count = is_narrow ? 1 : decode_word(decoder, load_u64(copy, 0), found);

	for (int i = 0; i < count; i++)
		add_target(heap, &guess, found[i]);
	if (guess.count)
		visit(&guess, context);
}

void stack_words_each(struct heap *heap, struct decoder *decoder, struct address_range stack,
		      const uint8_t *copy, guess_visitor *visit, void *context)
{
	for (size_t at = 0; stack.start + at + 8 <= stack.end; at += 8) {
		uint64_t word = load_u64(copy, at);

		stack_slot_visit(heap, decoder, stack.start + at, copy + at, false, visit, context);
		/* Compiled frames hold compressed references too. */
		for (size_t half = 0; heap->layouts.objects.compressed_oops && half < 8;
		     half += 4) {
			struct guess guess = { stack.start + at + half, true };

			add_target(heap, &guess,
				   decode_field(decoder, load_u32(copy, at + half), true));
			if (guess.count && !is_native_pointer(heap, word))
				visit(&guess, context);
		}
	}
}

/* The stack follows the fields. Its frames lie from the word `sp` to its end. */
struct address_range stack_chunk_frames(const struct class_layout *class, vaddr_t address,
					const uint8_t *copy)
{
	uint64_t words = class->frames_size_offset ? load_u32(copy, class->frames_size_offset) : 0;
	uint64_t sp = class->frames_sp_offset ? load_u32(copy, class->frames_sp_offset) : 0;
	vaddr_t stack = address + class->klass.base_bytes;

	return (struct address_range){ stack + 8 * MIN(sp, words), stack + 8 * words };
}
