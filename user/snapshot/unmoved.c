#include "snapshot/unmoved.h"

#include "snapshot/copier.h"

/* The rest of a compact header is the class. */
#define COMPACT_MARK_MASK ((1ULL << 42) - 1)

static void drop(struct snapshot *snapshot, struct chunk *chunk)
{
	if (chunk->due)
		return;
	spool_unclaim(&snapshot->spool, chunk->extent);
	chunk_clear(chunk);
}

bool unmoved_put_aside(struct snapshot *snapshot, struct chunk *chunk)
{
	struct segments *segments = snapshot->segments;
	uint64_t *index;

	if (chunk->due || !chunk->unmarked_bytes)
		return false;
	index = map_at(&segments->aside_at, chunk->from.at);
	if (*index) {
		drop(snapshot, &segments->aside.items[*index - 1]);
		segments->aside.items[*index - 1] = *chunk;
	} else {
		vec_push(&segments->aside, *chunk);
		*index = segments->aside.len;
	}
	*chunk = (struct chunk){ .due = true };
	return true;
}

static uint64_t hash_without_marks(struct copier *c, const struct chunk *chunk)
{
	uint64_t kept_bits = c->layout.compact_headers ? ~COMPACT_MARK_MASK : 0;

	for (size_t i = 0; i < chunk_start_words(chunk); i++) {
		for (uint64_t word = chunk->starts[i]; word; word &= word - 1) {
			uint8_t *object = c->bytes + chunk_offset_of_start(chunk, i, word);
			uint64_t mark = load_u64(object, 0) & kept_bits;

			memcpy(object, &mark, sizeof(mark));
		}
	}
	return copier_hash(c, chunk->unmarked_bytes);
}

/* What a class or a stack chunk holds is not all in the heap's bytes, or in plain fields. */
static bool has_only_fields(const struct chunk *chunk)
{
	vec_for_each(fixup, &chunk->fixups)
		if (fixup->role != FIXUP_FIELD)
			return false;
	return !chunk->mirrors.len && !chunk->left_out.len && !chunk->array.class;
}

void unmoved_prepare(struct copier *c, struct chunk *chunk)
{
	if (!has_only_fields(chunk) || chunk->end > c->end)
		return;
	copier_keep_starts(c, chunk);
	chunk->unmarked_bytes = chunk->end - chunk->from.at;
	chunk->unmarked_hash = hash_without_marks(c, chunk);
}

int unmoved_take_back(struct snapshot *snapshot, struct copier *c,
		      const struct spooled_segment *spooled, struct chunk *chunk,
		      struct cursor *cursor)
{
	const uint64_t *index = map_find(&snapshot->segments->aside_at, chunk->from.at);
	struct chunk *earlier = index ? &snapshot->segments->aside.items[*index - 1] : NULL;

	if (!earlier || earlier->due || chunk->array.class || earlier->end > spooled->end)
		return 0;
	*cursor = chunk->from;
	while (cursor->end < earlier->end) {
		cursor->at = cursor->end;
		spooled_segment_advance(spooled, cursor);
	}
	cursor->at = MAX(cursor->at, earlier->end);
	TRY(copier_read(c, earlier->from.at, earlier->end));
	if (hash_without_marks(c, earlier) != earlier->unmarked_hash)
		return 0;
	TRY(heap_confirm(c->heap, 0));
	spool_unclaim(&snapshot->spool, chunk->extent);
	earlier->from = chunk->from;
	*chunk = *earlier;
	*earlier = (struct chunk){ .due = true };
	return 1;
}

void unmoved_free(struct snapshot *snapshot)
{
	vec_for_each(chunk, &snapshot->segments->aside)
		drop(snapshot, chunk);
	vec_free(&snapshot->segments->aside);
	map_free(&snapshot->segments->aside_at);
}
