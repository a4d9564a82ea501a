#include "snapshot/copy.h"

#include "heap/scan_wait.h"
#include "snapshot/copier.h"
#include "snapshot/redact.h"
#include "snapshot/unmoved.h"
#include "target/resident.h"

#define FIXUP_BATCH 256
/* What is moved to and fro is often found where it was. */
#define HOT_FOR_CUTS 4

struct copy_thread {
	struct copy_pass *pass;
	unsigned number;
	struct copier copier;
};

static bool needs_seal(const struct copy_pass *pass, const struct chunk *chunk)
{
	return pass->kind == PASS_SEAL && chunk_lacks_seal(chunk);
}

static int seal(struct snapshot_sink *sink, struct chunk *chunk)
{
	TRY(sink->seal(sink, chunk));
	vec_free(&chunk->fixups);
	chunk->points_to_movable = chunk->points_beyond_listing = false;
	chunk->is_sealed = true;
	return 0;
}

/* Gives the copy in hand to the sink or the spool. */
static int keep(struct copy_thread *thread, struct chunk *chunk)
{
	struct snapshot *snapshot = thread->pass->snapshot;

	if (snapshot->sink)
		return snapshot->sink->take(snapshot->sink, thread->number, &thread->copier, chunk);
	if (snapshot->redacts)
		copier_redact(&thread->copier);
	return spool_write(&snapshot->spool, chunk, thread->copier.bytes);
}

static bool is_in_raw_copy(const struct snapshot *snapshot, const struct chunk *chunk)
{
	return raw_copy_get(&snapshot->raw,
			    (struct address_range){ chunk->from.at,
						    chunk->from.at + chunk_spooled_bytes(chunk) },
			    NULL);
}

static void set_read(const struct snapshot *snapshot, struct chunk *chunk, bool is_first)
{
	if (is_first)
		chunk->is_from_raw_copy = is_in_raw_copy(snapshot, chunk);
	chunk->read_in = snapshot->segments->cuts;
	chunk->read_ns = time_now_ns();
}

static int fill(struct copy_thread *thread, const struct spooled_segment *spooled,
		struct chunk *chunk, vaddr_t limit, struct cursor *cursor)
{
	struct snapshot *snapshot = thread->pass->snapshot;
	struct snapshot_sink *sink = snapshot->sink;

	TRY(copier_fill(&thread->copier, spooled, chunk, limit, cursor));
	unmoved_prepare(&thread->copier, spooled, chunk);
	TRY(keep(thread, chunk));
	TRY(sink && needs_seal(thread->pass, chunk) ? seal(sink, chunk) : 0);
	set_read(snapshot, chunk, true);
	chunk->due = false;
	return 0;
}

static int copy_again(struct copy_thread *thread, const struct spooled_segment *spooled,
		      struct chunk *chunk)
{
	vaddr_t end = chunk->end;
	struct cursor cursor;
	int ret = fill(thread, spooled, chunk, end, &cursor);

	if (!ret && chunk->end != end)
		ret = -EBADMSG;
	chunk->end = end;
	if (ret < 0)
		chunk_clear(chunk);
	return ret;
}

static int copy_next(struct copy_thread *thread, struct spooled_segment *spooled)
{
	struct copy_pass *pass = thread->pass;
	struct snapshot *snapshot = pass->snapshot;
	struct chunk chunk = { spooled->cursor, .extent = spool_claim(&snapshot->spool) };
	struct cursor cursor;
	int ret;

	if (spooled->cursor.at < spooled->array.end)
		chunk.array = spooled->array;
	if (snapshot->has_later_objects)
		chunk.newer_than = snapshot->segments->cuts;
	ret = fill(thread, spooled, &chunk, spooled->end, &cursor);
	if (ret < 0) {
		chunk_clear(&chunk);
		spool_unclaim(&snapshot->spool, chunk.extent);
		return ret;
	}
	spooled->cursor = cursor;
	spooled->array = chunk.array;
	vec_push(&spooled->chunks, chunk);
	snapshot->segments->spooled_bytes += chunk.end - chunk.from.at;
	meter_report(pass->meter, snapshot->segments->spooled_bytes, pass->listing->used);
	return 0;
}

static int reread_fixups(struct copier *c, struct fixup **fixups, size_t count)
{
	struct mem *mem = c->heap->gc->vm->mem;
	struct mem_span spans[FIXUP_BATCH];
	uint64_t words[FIXUP_BATCH] = { 0 };

	for (size_t i = 0; i < count; i++)
		spans[i] = (struct mem_span){ fixups[i]->slot, &words[i],
					      fixups[i]->slot % 8 ? 4 : 8 };
	TRY(heap_confirm(c->heap, mem_gather(mem, spans, count)));
	for (size_t i = 0; i < count; i++)
		words[i] = copier_decode(c, fixups[i]->role, words[i]);
	TRY(decoder_finish(&c->decoder, 0));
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

static int why_stop(const struct copy_pass *pass)
{
	return pass->failure ?: pass->scan->stop;
}

/* The copy ends in time for two sets of objects, and the caller's work, to fit in the cap too. */
static int check_memory(struct copy_pass *pass)
{
	uint64_t set_bytes =
		pass->snapshot->sink ? 0 : pass->snapshot->spool.extent_count * CHUNK_BYTES / 32;
	uint64_t cap = pass->scan->limits->max_memory;

	if (cap == UNKNOWN || resident_own_bytes() + set_bytes + pass->reserved_bytes <= cap)
		return 0;
	pass->scan->stop = -ENOMEM;
	return -ENOMEM;
}

static int copy_segment(struct copy_thread *thread, struct spooled_segment *spooled)
{
	uint32_t cut = thread->pass->snapshot->segments->cuts;

	vec_for_each(chunk, &spooled->chunks) {
		TRY(why_stop(thread->pass));
		if (needs_seal(thread->pass, chunk))
			chunk_clear(chunk);
		/* Its first sweep would only find that it has changed, and then take it anew. */
		if (chunk->heat && chunk->read_in != cut &&
		    is_in_raw_copy(thread->pass->snapshot, chunk)) {
			chunk_clear(chunk);
			chunk->heat = HOT_FOR_CUTS;
			chunk->is_swept = true;
		}
		if (chunk->due)
			TRY(copy_again(thread, spooled, chunk));
		else if (chunk->has_stale_fixups)
			TRY(refresh(&thread->copier, chunk));
	}
	while (spooled_segment_advance(spooled, &spooled->cursor))
		TRY(why_stop(thread->pass)	       ?:
			    check_memory(thread->pass) ?:
							 copy_next(thread, spooled));
	return 0;
}

/* Of those since the chunk's last read, the share that came after the cut. */
static void count_changes(struct snapshot *snapshot, const struct chunk *chunk, uint64_t count)
{
	uint64_t now_ns = time_now_ns(), from_ns = MAX(chunk->read_ns, snapshot->segments->cut_ns);

	count = count * (now_ns - from_ns) / MAX(now_ns - chunk->read_ns, 1);
	snapshot->changed_references += count;
	if (chunk->read_in != snapshot->segments->cuts && !is_in_raw_copy(snapshot, chunk))
		snapshot->changed_before_reading += count;
}

/*
 * A copy from before the cut gives way to the new one, and one from after it is added to.
 * Returns 1 if a reference has changed.
 */
static int take_changes(struct copy_thread *thread, const struct spooled_segment *spooled,
			struct chunk *chunk, uint64_t hash)
{
	struct snapshot *snapshot = thread->pass->snapshot;
	struct snapshot_sink *sink = snapshot->sink;
	struct chunk later = { chunk->from,  0,
			       chunk->array, chunk->extent,
			       .hash = hash, .hashed_bytes = chunk->hashed_bytes };
	bool adds = chunk->read_in == snapshot->segments->cuts;
	struct cursor cursor;
	int ret = copier_parse(&thread->copier, spooled, &later, chunk->end, &cursor);

	if (!ret && later.end == chunk->end)
		ret = sink ? sink->compare(sink, thread->number, &thread->copier, chunk, adds) :
			     writes_compare(snapshot, &thread->copier, chunk, adds);
	if (ret > 0)
		count_changes(snapshot, chunk, ret);
	if (ret > 0 && !adds)
		ret = keep(thread, &later) ?: 1;
	chunk_clear(ret > 0 && !adds ? chunk : &later);
	if (ret > 0 && !adds)
		*chunk = later;
	else if (!ret && !adds)
		chunk->hash = hash;
	/* The collector has put fillers over dead objects. The earlier copy is as good. */
	return ret == -EBADMSG ? 0 : MIN(ret, 1);
}

/* New objects are the likeliest to be written to. */
static bool is_in_pass(const struct copy_pass *pass, const struct spooled_segment *spooled,
		       const struct chunk *chunk)
{
	bool is_read = chunk->read_in == pass->snapshot->segments->cuts;

	if (pass->kind == PASS_ARRAYS)
		return chunk->hashed_bytes && chunk->array.class && !is_read;
	if (pass->kind == PASS_UNREAD)
		return chunk->hashed_bytes && !is_read;
	if (!chunk->hashed_bytes || chunk->heat || pass->kind == PASS_ALL)
		return chunk->hashed_bytes;
	if (pass->kind == PASS_UNSETTLED)
		return !chunk->is_swept || is_read || spooled->short_lived;
	return !is_read && (spooled->short_lived || !chunk->is_swept);
}

static int read_segment_again(struct copy_thread *thread, struct spooled_segment *spooled)
{
	struct copy_pass *pass = thread->pass;
	uint32_t cut = pass->snapshot->segments->cuts;

	vec_for_each(chunk, &spooled->chunks) {
		int changed = 0;
		uint64_t hash = 0;

		if (!is_in_pass(pass, spooled, chunk))
			continue;
		TRY(why_stop(pass) ?: copier_read_again(&thread->copier, chunk, &hash));
		if (hash != (chunk->read_in == cut ? chunk->latest_hash : chunk->hash))
			changed = take_changes(thread, spooled, chunk, hash);
		TRY(changed);
		chunk->heat = changed ? HOT_FOR_CUTS :
					chunk->heat - (chunk->heat && chunk->read_in != cut);
		chunk->latest_hash = hash;
		set_read(pass->snapshot, chunk, chunk->read_in != cut);
		chunk->is_swept = true;
		pass->changed_bytes += changed ? chunk->hashed_bytes : 0;
		pass->read_bytes += chunk->hashed_bytes;
	}
	return 0;
}

static int take_segment(struct copy_thread *thread, struct spooled_segment *spooled)
{
	if (thread->pass->kind == PASS_COMPARE)
		return unmoved_compare(&thread->copier, spooled);
	return thread->pass->kind <= PASS_SEAL ? copy_segment(thread, spooled) :
						 read_segment_again(thread, spooled);
}

static void *work(void *state)
{
	struct copy_thread *thread = state;
	struct copy_pass *pass = thread->pass;

	for (size_t i; !why_stop(pass) && (i = pass->next++) < pass->work.len;) {
		struct spooled_segment *spooled = pass->work.items[i];
		int ret, none = 0;

		if (snapshot_skips(pass->snapshot, spooled))
			continue;
		ret = take_segment(thread, spooled);
		if (ret == -EBADMSG || ret == -EFAULT)
			spooled->broken = true;
		else if (ret < 0)
			atomic_compare_exchange_strong(&pass->failure, &none, ret);
	}
	return NULL;
}

int copy_pass_run(struct copy_pass *pass)
{
	unsigned count = MIN(pass->scan->limits->threads, pass->work.len);
	autofree struct copy_thread *threads = xcalloc(count + 1, sizeof(*threads));
	int ret = 0;

	for (unsigned i = 0; i < count; i++) {
		threads[i].pass = pass;
		threads[i].number = i;
		copier_init(&threads[i].copier, pass->snapshot, i);
	}
	if (count)
		scan_run_threads(pass->scan, work, threads, sizeof(*threads), count);
	for (unsigned i = 0; i < count; i++) {
		pass->snapshot->segments->bytes_read += threads[i].copier.bytes_read;
		copier_free(&threads[i].copier);
	}
	vec_for_each(spooled, &pass->work)
		if ((*spooled)->broken) {
			if ((*spooled)->segment)
				(*spooled)->segment->this_round_only = true;
			ret = -EBADMSG;
		}
	return why_stop(pass) ?: ret;
}
