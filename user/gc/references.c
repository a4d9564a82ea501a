#include "gc/references.h"

int decode_word(struct decoder *decoder, uint64_t word, vaddr_t found[2])
{
	struct gc *gc = decoder->gc;
	int count;

	found[0] = word;
	if (!gc->backend->resolve || !word)
		return word != 0;
	if (decoder->colour.bits && word == gc_plain_address(gc, word))
		word = word << decoder->colour.shift | decoder->colour.bits;
	if (!decoder->locked)
		pthread_mutex_lock(&gc->resolve_lock);
	decoder->locked = true;
	count = decoder->failure ?: gc->backend->resolve(gc, word, found);
	decoder->failure = MIN(count, 0);
	return MAX(count, 0);
}

vaddr_t decode_word_to_latest(struct decoder *decoder, uint64_t word)
{
	vaddr_t found[2];
	int count = decode_word(decoder, word, found);

	if (count)
		return found[count - 1];
	return word ? NOWHERE : 0;
}

int decoder_finish(struct decoder *decoder, int result)
{
	if (decoder->locked)
		pthread_mutex_unlock(&decoder->gc->resolve_lock);
	result = decoder->failure ?: result;
	decoder->locked = false;
	decoder->failure = 0;
	return result;
}
