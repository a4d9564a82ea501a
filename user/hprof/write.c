/*
 * Writes the spool out. Threads encode and compress chunks side by side. One at a time can write,
 * and that takes longest, so it goes on for as long as the next piece is ready.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#include "hprof/encoder.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define ALLOCATE_BYTES (16 * MIB)

/* What a chunk has become, while it waits for its turn. */
struct piece {
	byte_list bytes;
	bool ready;
};

struct writing {
	struct dump *dump;
	int fd;
	struct map left_out;
	VEC(const struct chunk *) chunks;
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
	pthread_t thread;
	byte_list packed;
	struct encoder encoder;
};

static void swap_lists(byte_list *a, byte_list *b)
{
	byte_list first = *a;

	*a = *b;
	*b = first;
}

/* Leaves what is to be written in `packed`. Gzip members can follow one another, so each is one. */
static int pack(struct writer *w)
{
	struct encoder *e = &w->encoder;
	z_stream stream = { .next_in = e->out.items, .avail_in = e->out.len };

	w->packed.len = 0;
	if (!e->dump->options->gzip || !e->out.len) {
		swap_lists(&e->out, &w->packed);
		return 0;
	}
	e->out.len = 0;
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	w->packed.cap = MAX(w->packed.cap, deflateBound(&stream, stream.avail_in));
	stream.next_out = w->packed.items = xrealloc(w->packed.items, w->packed.cap, 1);
	stream.avail_out = w->packed.cap;
	if (deflate(&stream, Z_FINISH) == Z_STREAM_END)
		w->packed.len = stream.total_out;
	deflateEnd(&stream);
	return w->packed.len ? 0 : -ENOMEM;
}

static int put_out(struct writing *writing, const uint8_t *bytes, size_t len)
{
	/* ext4 takes half the time over blocks that it has allocated. Failing here does no harm. */
	writing->written_bytes += len;
	if (writing->dump->options->own_file && writing->written_bytes > writing->allocated_bytes) {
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
	const struct scan_limits *limits = &writing->dump->options->limits;

	TRY(put_out(writing, bytes->items, bytes->len));
	return limits->interrupted && *limits->interrupted ? -EINTR : 0;
}

static int flush(struct writer *w)
{
	return pack(w) ?: emit(w->writing, &w->packed);
}

static int encode(struct encoder *e, const struct chunk *chunk)
{
	/* In an incomplete dump, a slice of an array whose other slices are there. */
	if (chunk->due)
		memset(e->bytes, 0, CHUNK_BYTES);
	else
		TRY(spool_read(e->dump, chunk, e->bytes));
	hprof_objects(e, chunk);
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
	size_t i = writing->next++, batch = writing->chunks.len / SPOOL_PARTS + 1;
	/* So many have been written, or this one would have no place in the ring. */
	size_t behind = i + 1 - MIN(i + 1, writing->piece_count);

	pthread_mutex_unlock(&writing->lock);
	int ret = encode(&w->encoder, writing->chunks.items[i]) ?: pack(w);

	pthread_mutex_lock(&writing->lock);
	TRY(ret);
	swap_lists(&w->packed, &piece_of(writing, i)->bytes);
	piece_of(writing, i)->ready = true;
	if (behind && behind % batch == 0) {
		pthread_cond_broadcast(&writing->turned);
		pthread_mutex_unlock(&writing->lock);
		spool_release(writing->dump, &writing->chunks.items[behind - batch], batch);
		pthread_mutex_lock(&writing->lock);
	}
	return 0;
}

static int write_next(struct writing *writing)
{
	const struct chunk *chunk = writing->chunks.items[writing->turn];
	struct piece *piece = piece_of(writing, writing->turn);
	int ret;

	writing->busy = true;
	pthread_mutex_unlock(&writing->lock);
	ret = emit(writing, &piece->bytes);
	writing->done_bytes += chunk->end - chunk->from.at;
	dump_show_progress(writing->dump, "writing", writing->done_bytes);
	pthread_mutex_lock(&writing->lock);
	writing->busy = piece->ready = false;
	writing->turn++;
	pthread_cond_signal(&writing->turned);
	return ret;
}

static void *work(void *state)
{
	struct writer *w = state;
	struct writing *writing = w->writing;

	pthread_mutex_lock(&writing->lock);
	while (!writing->failure && writing->turn < writing->chunks.len) {
		int ret = 0;

		if (!writing->busy && piece_of(writing, writing->turn)->ready)
			ret = write_next(writing);
		else if (writing->next <
			 MIN(writing->chunks.len, writing->turn + writing->piece_count))
			ret = encode_next(w);
		else
			pthread_cond_wait(&writing->turned, &writing->lock);
		writing->failure = writing->failure ?: ret;
	}
	pthread_cond_broadcast(&writing->turned);
	pthread_mutex_unlock(&writing->lock);
	return NULL;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE((*(const struct chunk *const *)a)->from.at,
		       (*(const struct chunk *const *)b)->from.at);
}

/* Lists the chunks to write, and sets the bits of their objects. */
static void seal(struct writing *writing, uint64_t *objects)
{
	struct dump *dump = writing->dump;

	dump->object_bytes = 0;
	vec_for_each(each, &dump->segments) {
		const struct spooled_segment *spooled = *each;

		vec_for_each(chunk, &spooled->chunks) {
			uint64_t *word = &objects[(chunk->from.at - dump->atlas.start) / 512];

			if (chunk->array.type ? chunk->array.end > spooled->cursor.at : chunk->due)
				continue;
			vec_push(&writing->chunks, chunk);
			dump->object_bytes += chunk->end - chunk->from.at;
			vec_for_each(address, &chunk->left_out)
				*map_at(&writing->left_out, *address) = true;
			if (chunk->array.address == chunk->from.at)
				*word |= 1ULL << chunk->from.at / 8 % 64;
			for (size_t i = 0; chunk->starts && i < chunk_start_words(chunk); i++)
				word[i] |= chunk->starts[i];
		}
	}
	vec_sort(&writing->chunks, by_address);
}

/* Some readers need a class before its objects. */
static int write_classes(struct writer *w)
{
	struct encoder *e = &w->encoder;

	hprof_preamble(e);
	hprof_classes(e, NULL);
	TRY(flush(w));
	vec_for_each(chunk, &w->writing->chunks) {
		if (!(*chunk)->mirrors.len)
			continue;
		TRY(spool_read(e->dump, *chunk, e->bytes));
		hprof_classes(e, *chunk);
		TRY(flush(w));
	}
	return 0;
}

static int write_all(struct writing *writing, struct writer *writers, unsigned count)
{
	unsigned started = 1;

	TRY(write_classes(writers));
	/* Under a limit on threads, fewer do the same work. */
	while (started < count &&
	       !pthread_create(&writers[started].thread, NULL, work, &writers[started]))
		started++;
	work(writers);
	for (unsigned i = 1; i < started; i++)
		pthread_join(writers[i].thread, NULL);
	TRY(writing->failure);
	hprof_ending(&writers->encoder);
	return flush(writers);
}

static void break_off(struct writer *w)
{
	w->encoder.out.len = 0;
	hprof_breakage(&w->encoder);
	if (pack(w) < 0)
		return;
	w->packed.len /= w->writing->dump->options->gzip ? 2 : 1;
	emit(w->writing, &w->packed);
}

int dump_write(struct dump *dump, int fd, struct dump_totals *totals)
{
	const struct dump_options *options = dump->options;
	struct writing writing = { dump, fd, .lock = PTHREAD_MUTEX_INITIALIZER,
				   .turned = PTHREAD_COND_INITIALIZER };
	autofree struct writer *writers = xcalloc(options->limits.threads, sizeof(*writers));
	/* ZGC spreads its pages over many times the heap's size. Only what is touched costs. */
	size_t map_bytes = dump->atlas.span / 64 + MEM_PAGE;
	uint64_t *objects = mmap(NULL, map_bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int ret;

	if (objects == MAP_FAILED)
		return -ENOMEM;
	seal(&writing, objects);
	writing.piece_count = (size_t)PIECES_PER_WRITER * options->limits.threads;
	writing.pieces = xcalloc(writing.piece_count, sizeof(*writing.pieces));
	for (struct writer *w = writers; w < writers + options->limits.threads; w++) {
		w->writing = &writing;
		w->encoder.dump = dump;
		w->encoder.layout = dump->types.layout;
		w->encoder.objects = objects;
		w->encoder.left_out = &writing.left_out;
		w->encoder.keep = options->redact ? 0 : UINT64_MAX;
	}
	ret = write_all(&writing, writers, options->limits.threads);
	if (ret < 0)
		break_off(writers);
	else if (options->own_file && ftruncate(fd, (off_t)writing.written_bytes) < 0)
		writing.write_errno = errno;
	*totals = (struct dump_totals){ .classes = writers->encoder.totals.classes,
					.bytes_written = writing.written_bytes,
					.write_errno = writing.write_errno };
	for (struct writer *w = writers; w < writers + options->limits.threads; w++) {
		totals->objects += w->encoder.totals.objects;
		totals->roots += w->encoder.totals.roots;
		totals->unresolved += w->encoder.totals.unresolved;
		totals->cut_arrays += w->encoder.totals.cut_arrays;
		vec_free(&w->encoder.out);
		vec_free(&w->packed);
	}
	for (size_t i = 0; i < writing.piece_count; i++)
		vec_free(&writing.pieces[i].bytes);
	free(writing.pieces);
	vec_free(&writing.chunks);
	map_free(&writing.left_out);
	munmap(objects, map_bytes);
	return ret;
}
