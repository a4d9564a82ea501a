/* The threads that copy chunks to the spool, and keep their references up to date. */
#include "snapshot/copier.h"

#define MAX_TARGETS 64
#define FIXUP_BATCH 256

int dump_confirm(const struct dump *dump, int result)
{
	uint64_t move_seq;

	TRY(dump->gc->backend->move_seq(dump->gc, &move_seq));
	return move_seq == dump->move_seq ? result : -EBUSY;
}

int dump_resolve(struct dump *dump, uint64_t word, vaddr_t found[2])
{
	found[0] = word;
	return dump->gc->backend->resolve ? dump->gc->backend->resolve(dump->gc, word, found) :
					    word != 0;
}

/* Joins places across ever wider gaps, until few ranges cover them all. */
static void list_targets(struct copier *c)
{
	const struct atlas *atlas = &c->dump->atlas;
	address_ranges *ranges = &c->chunk->targets;

	for (uint64_t gap = 0; !gap || ranges->len > MAX_TARGETS; gap = 4 * gap + MIB) {
		ranges->len = 0;
		for (size_t i = 0; i < howmany(atlas->places.len, 64); i++) {
			for (uint64_t word = c->targets[i]; word && ranges->len <= MAX_TARGETS;
			     word &= word - 1) {
				const struct place *place =
					&atlas->places.items[64 * i + __builtin_ctzll(word)];

				if (ranges->len && place->start - vec_last(ranges)->end <= gap)
					vec_last(ranges)->end = place->end;
				else
					vec_push(ranges, (struct address_range){ place->start,
										 place->end });
			}
		}
	}
}

/* Copies from the chunk's start towards `limit`, and leaves the cursor where the chunk ends. */
static int fill(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk,
		vaddr_t limit, struct cursor *cursor)
{
	struct dump *dump = c->dump;
	const struct place *home = atlas_find(&dump->atlas, chunk->from.at);

	*cursor = chunk->from;
	c->chunk = chunk;
	c->start = cursor->at;
	c->end = MIN(c->start + CHUNK_BYTES, chunk->array.type ? chunk->array.end : limit);
	c->home = c->noted = (struct address_range){ home->start, home->end };
	memset(c->starts, 0, sizeof(c->starts));
	memset(c->targets, 0, howmany(dump->atlas.places.len, 64) * sizeof(*c->targets));
	TRY(dump_confirm(dump, mem_read(dump->gc->vm->mem, c->start, c->bytes, c->end - c->start)));
	TRY(dump_confirm(dump, copier_scan(c, spooled, cursor, limit)));
	TRY(spool_write(dump, chunk, c->bytes));
	list_targets(c);
	if (!chunk->array.type)
		chunk->starts = memcpy(xrealloc(NULL, chunk_start_words(chunk), 8), c->starts,
				       8 * chunk_start_words(chunk));
	chunk->due = false;
	return 0;
}

static int copy_again(struct copier *c, const struct spooled_segment *spooled, struct chunk *chunk)
{
	vaddr_t end = chunk->end;
	struct cursor cursor;
	int ret = fill(c, spooled, chunk, end, &cursor);

	if (!ret && chunk->end != end)
		ret = -EBADMSG;
	chunk->end = end;
	if (ret < 0)
		chunk_clear(chunk);
	return ret;
}

static int copy_next(struct copier *c, struct spooled_segment *spooled)
{
	struct dump *dump = c->dump;
	struct chunk chunk = { spooled->cursor, .extent = spool_claim(dump) };
	struct cursor cursor;
	int ret;

	if (spooled->cursor.at < spooled->array.end)
		chunk.array = spooled->array;
	ret = fill(c, spooled, &chunk, spooled->end, &cursor);
	if (ret < 0) {
		chunk_clear(&chunk);
		pthread_mutex_lock(&dump->lock);
		vec_push(&dump->free_extents, chunk.extent);
		pthread_mutex_unlock(&dump->lock);
		return ret;
	}
	spooled->cursor = cursor;
	spooled->array = chunk.array;
	vec_push(&spooled->chunks, chunk);
	dump->spooled_bytes += chunk.end - chunk.from.at;
	dump_show_progress(dump, "copying", dump->spooled_bytes);
	return 0;
}

static int reread_fixups(struct copier *c, struct fixup **fixups, size_t count)
{
	struct mem *mem = c->dump->gc->vm->mem;
	struct mem_span spans[FIXUP_BATCH];
	uint64_t words[FIXUP_BATCH] = { 0 };

	for (size_t i = 0; i < count; i++)
		spans[i] = (struct mem_span){ fixups[i]->slot, &words[i],
					      fixups[i]->slot % 8 ? 4 : 8 };
	TRY(dump_confirm(c->dump, mem_gather(mem, spans, count)));
	for (size_t i = 0; i < count; i++)
		words[i] = copier_decode(c, fixups[i]->role, words[i]);
	TRY(copier_unlock(c, 0));
	for (size_t i = 0; i < count; i++)
		*fixups[i] = (struct fixup){ fixups[i]->slot, words[i], fixups[i]->role };
	return 0;
}

static int refresh(struct copier *c, struct chunk *chunk)
{
	struct fixup *batch[FIXUP_BATCH];
	size_t count = 0;

	vec_for_each(fixup, &chunk->fixups) {
		if (fixup->stale)
			batch[count++] = fixup;
		if (count == FIXUP_BATCH) {
			TRY(reread_fixups(c, batch, count));
			count = 0;
		}
	}
	TRY(reread_fixups(c, batch, count));
	chunk->has_stale_fixups = false;
	return 0;
}

static int why_stop(const struct dump *dump)
{
	return dump->failure ?: dump->scan->stop;
}

/* The copy ends in time for the writing to stay within the cap too. */
static int check_memory(struct dump *dump)
{
	const struct scan_limits *limits = &dump->options->limits;

	if (limits->max_memory == UNKNOWN || own_resident_bytes() +
							     dump->extent_count * CHUNK_BYTES / 64 +
							     limits->threads * WRITER_BYTES <=
						     limits->max_memory)
		return 0;
	dump->scan->stop = -ENOMEM;
	return -ENOMEM;
}

static int copy_segment(struct copier *c, struct spooled_segment *spooled)
{
	vec_for_each(chunk, &spooled->chunks) {
		TRY(why_stop(c->dump));
		if (chunk->due)
			TRY(copy_again(c, spooled, chunk));
		else if (chunk->has_stale_fixups)
			TRY(refresh(c, chunk));
	}
	while (spooled_segment_advance(spooled, &spooled->cursor))
		TRY(why_stop(c->dump) ?: check_memory(c->dump) ?: copy_next(c, spooled));
	return 0;
}

static void *work(void *state)
{
	struct copier *c = state;
	struct dump *dump = c->dump;

	for (size_t i; !why_stop(dump) && (i = dump->next_work++) < dump->work.len;) {
		struct spooled_segment *spooled = dump->work.items[i];
		int ret = copy_segment(c, spooled), none = 0;

		if (ret == -EBADMSG || ret == -EFAULT)
			spooled->broken = true;
		else if (ret < 0)
			atomic_compare_exchange_strong(&dump->failure, &none, ret);
	}
	return NULL;
}

int dump_copy(struct dump *dump)
{
	unsigned count = MIN(dump->options->limits.threads, dump->work.len);
	autofree struct copier *copiers = xcalloc(count + 1, sizeof(*copiers));
	int ret = 0;

	dump->next_work = 0;
	dump->failure = 0;
	for (unsigned i = 0; i < MAX(count, 1); i++) {
		copiers[i].dump = dump;
		class_cache_clear(&copiers[i].cache);
		copiers[i].layout = dump->types.layout;
		copiers[i].targets = xcalloc(dump->atlas.places.len / 64 + 1, sizeof(uint64_t));
	}
	scan_run_threads(dump->scan, work, copiers, sizeof(*copiers), count);
	for (unsigned i = 0; i < MAX(count, 1); i++) {
		free(copiers[i].cache.entries);
		vec_free(&copiers[i].types);
		free(copiers[i].targets);
	}
	vec_for_each(spooled, &dump->work)
		if ((*spooled)->broken) {
			(*spooled)->segment->this_round_only = true;
			ret = -EBADMSG;
		}
	return why_stop(dump) ?: ret;
}
