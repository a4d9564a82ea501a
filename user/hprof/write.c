/*
 * Writes the spool out. Threads encode and compress chunks side by side. One at a time can write,
 * and that takes longest, so it goes on for as long as the next piece is ready.
 */
#include <fcntl.h>

#include "base/threads.h"
#include "hprof/encoder.h"

/* Eclipse MAT seeks by gzip members. As with HotSpot, the first says how much any can hold. */
#define MEMBER_BYTES MIB
#define FIRST_COMMENT "HPROF BLOCKSIZE=1048576"
#define ALLOCATE_BYTES (16 * MIB)
/* How far a thread may encode ahead of the file. */
#define PIECES_PER_WRITER 3
/* The most that a thread needs for that, and to compress. */
#define WRITER_BYTES ((10 + 3 * PIECES_PER_WRITER) * CHUNK_BYTES)
/* An instance's record takes this much more than its header. Its references grow too. */
#define RECORD_BYTES_MORE 13

/* What a chunk has become, while it waits for its turn. */
struct piece {
	byte_list bytes;
	bool ready;
};

struct writing {
	struct snapshot *snapshot;
	const struct hprof_options *options;
	int fd;
	struct meter meter;
	struct piece *pieces; /* a ring */
	size_t piece_count;
	pthread_mutex_t lock;
	pthread_cond_t turned;
	size_t next, turn; /* the chunks to encode and to write next */
	bool busy; /* a thread is writing */
	int failure, write_errno;
	uint64_t done_bytes, written_bytes, allocated_bytes;
};

struct writer {
	struct writing *writing;
	byte_list packed;
	struct encoder encoder;
};

static void swap_lists(byte_list *a, byte_list *b)
{
	byte_list first = *a;

	*a = *b;
	*b = first;
}

/* Leaves what is to be written in `packed`. */
static int pack(struct writer *w, bool is_first)
{
	byte_list *out = &w->encoder.out;

	w->packed.len = 0;
	if (!w->writing->options->gzip) {
		swap_lists(out, &w->packed);
		return 0;
	}
	for (size_t at = 0; at < out->len; at += MEMBER_BYTES)
		TRY(gzip_append(&w->packed, out->items + at, MIN(out->len - at, MEMBER_BYTES),
				is_first && !at ? FIRST_COMMENT : NULL));
	out->len = 0;
	return 0;
}

static int put_out(struct writing *writing, const uint8_t *bytes, size_t len)
{
	/* ext4 takes half the time over blocks that it has allocated. Failing here does no harm. */
	writing->written_bytes += len;
	if (writing->options->own_file && writing->written_bytes > writing->allocated_bytes) {
		fallocate(writing->fd, FALLOC_FL_KEEP_SIZE, (off_t)writing->allocated_bytes,
			  ALLOCATE_BYTES);
		writing->allocated_bytes += ALLOCATE_BYTES;
	}
	for (ssize_t done; len; bytes += done, len -= done) {
		done = write(writing->fd, bytes, len);
		if (done < 0) {
			writing->write_errno = writing->write_errno ?: errno;
			return -EPIPE;
		}
	}
	return 0;
}

static int emit(struct writing *writing, const byte_list *bytes)
{
	const volatile sig_atomic_t *interrupted = writing->options->interrupted;

	TRY(put_out(writing, bytes->items, bytes->len));
	return interrupted && *interrupted ? -EINTR : 0;
}

/* Only while no other thread is at work. */
static int flush(struct encoder *e)
{
	struct writer *w = container_of(e, struct writer, encoder);

	return pack(w, !w->writing->written_bytes) ?: emit(w->writing, &w->packed);
}

static int encode(struct writer *w, const struct chunk *chunk)
{
	TRY(snapshot_read(w->writing->snapshot, chunk, w->encoder.bytes));
	hprof_objects(&w->encoder, chunk);
	return 0;
}

static struct piece *piece_of(const struct writing *writing, size_t chunk)
{
	return &writing->pieces[chunk % writing->piece_count];
}

/* This and the next are called with the lock, and give it up while they work. */
static int encode_next(struct writer *w)
{
	struct writing *writing = w->writing;
	size_t i = writing->next++, batch = writing->snapshot->chunks.len / SPOOL_PARTS + 1;
	/* So many have been written, or this one would have no place in the ring. */
	size_t behind = i + 1 - MIN(i + 1, writing->piece_count);

	pthread_mutex_unlock(&writing->lock);
	int ret = encode(w, writing->snapshot->chunks.items[i]) ?: pack(w, false);

	pthread_mutex_lock(&writing->lock);
	TRY(ret);
	swap_lists(&w->packed, &piece_of(writing, i)->bytes);
	piece_of(writing, i)->ready = true;
	if (behind && behind % batch == 0) {
		pthread_cond_broadcast(&writing->turned);
		pthread_mutex_unlock(&writing->lock);
		spool_release(&writing->snapshot->spool,
			      &writing->snapshot->chunks.items[behind - batch], batch);
		pthread_mutex_lock(&writing->lock);
	}
	return 0;
}

static int write_next(struct writing *writing)
{
	const struct chunk *chunk = writing->snapshot->chunks.items[writing->turn];
	struct piece *piece = piece_of(writing, writing->turn);
	int ret;

	writing->busy = true;
	pthread_mutex_unlock(&writing->lock);
	ret = emit(writing, &piece->bytes);
	writing->done_bytes += chunk->end - chunk->from.at;
	meter_report(&writing->meter, writing->done_bytes, writing->snapshot->bytes);
	pthread_mutex_lock(&writing->lock);
	writing->busy = piece->ready = false;
	writing->turn++;
	pthread_cond_signal(&writing->turned);
	return ret;
}

static int work(void *writers, unsigned thread)
{
	struct writer *w = (struct writer *)writers + thread;
	struct writing *writing = w->writing;

	pthread_mutex_lock(&writing->lock);
	while (!writing->failure && writing->turn < writing->snapshot->chunks.len) {
		int ret = 0;

		if (!writing->busy && piece_of(writing, writing->turn)->ready)
			ret = write_next(writing);
		else if (writing->next <
			 MIN(writing->snapshot->chunks.len, writing->turn + writing->piece_count))
			ret = encode_next(w);
		else
			pthread_cond_wait(&writing->turned, &writing->lock);
		writing->failure = writing->failure ?: ret;
	}
	pthread_cond_broadcast(&writing->turned);
	pthread_mutex_unlock(&writing->lock);
	return 0;
}

/* Some readers need a class before its objects. */
static int write_classes(struct writer *w)
{
	struct encoder *e = &w->encoder;

	hprof_preamble(e);
	hprof_classes(e, NULL);
	TRY(flush(e));
	vec_for_each(chunk, &w->writing->snapshot->chunks) {
		if (!(*chunk)->mirrors.len)
			continue;
		TRY(snapshot_read(w->writing->snapshot, *chunk, e->bytes));
		hprof_classes(e, *chunk);
		TRY(flush(e));
	}
	return 0;
}

static int write_all(struct writing *writing, struct writer *writers, unsigned count)
{
	TRY(write_classes(writers));
	hprof_moved(&writers->encoder);
	TRY(hprof_roots(&writers->encoder, writing->options, flush));
	TRY(threads_run(count, work, writers) ?: writing->failure);
	hprof_ending(&writers->encoder);
	return flush(&writers->encoder);
}

static void break_off(struct writer *w)
{
	w->encoder.out.len = 0;
	hprof_breakage(&w->encoder);
	if (pack(w, false) < 0)
		return;
	w->packed.len /= w->writing->options->gzip ? 2 : 1;
	emit(w->writing, &w->packed);
}

/* Frees the writer, too. */
static void add_totals(struct writer *w, struct hprof_totals *totals)
{
	struct encoder *e = &w->encoder;

	totals->objects += e->totals.objects;
	totals->classes += e->totals.classes;
	totals->roots += e->totals.roots;
	totals->unresolved += e->totals.unresolved;
	totals->cut_arrays += e->totals.cut_arrays;
	vec_free(&e->out);
	text_map_free(&e->names);
	vec_free(&e->boot_classes);
	vec_free(&e->serials);
	vec_free(&w->packed);
}

int hprof_write(struct snapshot *snapshot, const struct hprof_options *options, int fd,
		struct hprof_totals *totals)
{
	struct writing writing = { snapshot,
				   options,
				   fd,
				   { options->progress, "writing" },
				   .piece_count = (size_t)PIECES_PER_WRITER * options->threads,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .turned = PTHREAD_COND_INITIALIZER };
	autofree struct writer *writers = xcalloc(options->threads, sizeof(*writers));
	class_table classes = class_table_of(snapshot);
	int ret;

	writing.pieces = xcalloc(writing.piece_count, sizeof(*writing.pieces));
	for (struct writer *w = writers; w < writers + options->threads; w++) {
		w->writing = &writing;
		w->encoder.snapshot = snapshot;
		w->encoder.classes = &classes;
		w->encoder.layout = snapshot->heap.layouts.objects;
	}
	ret = write_all(&writing, writers, options->threads);
	if (ret < 0)
		break_off(writers);
	else if (options->own_file && ftruncate(fd, (off_t)writing.written_bytes) < 0)
		writing.write_errno = errno;
	*totals = (struct hprof_totals){ .bytes_written = writing.written_bytes,
					 .write_errno = writing.write_errno };
	for (struct writer *w = writers; w < writers + options->threads; w++)
		add_totals(w, totals);
	for (size_t i = 0; i < writing.piece_count; i++)
		vec_free(&writing.pieces[i].bytes);
	free(writing.pieces);
	class_table_free(&classes);
	return ret;
}

/* Until a part of the spool is given back, the disk holds that part twice. */
uint64_t hprof_file_bytes(uint64_t objects, uint64_t bytes)
{
	return bytes + MAX(RECORD_BYTES_MORE * objects, bytes / SPOOL_PARTS);
}

uint64_t hprof_memory_bytes(unsigned threads)
{
	return threads * WRITER_BYTES;
}
