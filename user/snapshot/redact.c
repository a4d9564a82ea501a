#include "snapshot/redact.h"

#include "heap/references.h"

static void keep(const struct copier *c, uint8_t *kept, uint64_t offset, size_t len)
{
	memcpy(kept + offset, c->bytes + offset, len);
}

static void keep_object(struct copier *c, uint8_t *kept, uint64_t at)
{
	const struct class_layouts *layouts = &c->heap->layouts;
	const struct class_layout *class = copier_class_of(c, c->bytes + at);
	struct reference_iter iter;

	keep(c, kept, at, c->layout.length_offset);
	/* It was unloaded just now, so the census drops this chunk. */
	if (!class)
		return;
	if (klass_is_array(&class->klass))
		keep(c, kept, at + c->layout.length_offset, sizeof(uint32_t));
	if (class->klass.shape == KLASS_MIRROR) {
		keep(c, kept, at + layouts->roots.mirror_klass, sizeof(vaddr_t));
		keep(c, kept, at + layouts->roots.mirror_statics, sizeof(uint32_t));
	}
	iter = references_of(layouts, class, c->bytes + at, c->end - c->start - at);
	for (struct reference reference; references_next(&iter, &reference);)
		keep(c, kept, at + reference.offset, iter.width);
}

void copier_redact(struct copier *c)
{
	const struct chunk *chunk = c->chunk;
	autofree uint8_t *kept = xcalloc(sizeof(c->bytes), 1);

	if (chunk->array.class && chunk->array.class->element == T_OBJECT) {
		struct address_range elements = chunk_elements(chunk);

		keep(c, kept, elements.start - c->start, elements.end - elements.start);
	}
	for (size_t i = 0; !chunk->array.class && i < chunk_start_words(chunk); i++)
		for (uint64_t word = chunk->starts[i]; word; word &= word - 1)
			keep_object(c, kept, chunk_offset_of_start(chunk, i, word));
	memcpy(c->bytes, kept, chunk_spooled_bytes(chunk));
}
