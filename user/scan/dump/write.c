/* Writes the spool out. Threads encode and compress chunks side by side, and write them in turn. */
#include <fcntl.h>
#include <sys/mman.h>
#include <zlib.h>

#include "scan/dump/hprof.h"

#define GZIP_WINDOW_BITS (15 + 16)
#define ALLOCATE_BYTES (16 * MIB)

struct writing {
	struct dump *dump;
	int fd;
	struct map left_out;
	VEC(const struct chunk *) chunks;
	atomic_size_t next;
	pthread_mutex_t lock;
	pthread_cond_t turned;
	size_t turn;
	int failure, write_errno;
	uint64_t done_bytes, written_bytes, allocated_bytes;
};

struct writer {
	struct writing *writing;
	pthread_t thread;
	VEC(uint8_t) packed;
	struct encoder encoder;
};

/* Members of a gzip file can follow one another, so each piece is one. */
static void pack(struct writer *w)
{
	struct encoder *e = &w->encoder;
	z_stream stream = { .next_in = e->out.items, .avail_in = e->out.len };

	w->packed.len = 0;
	if (!e->dump->options->gzip || !e->out.len)
		return;
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return;
	w->packed.cap = MAX(w->packed.cap, deflateBound(&stream, e->out.len));
	stream.next_out = w->packed.items = xrealloc(w->packed.items, w->packed.cap, 1);
	stream.avail_out = w->packed.cap;
	if (deflate(&stream, Z_FINISH) == Z_STREAM_END)
		w->packed.len = stream.total_out;
	deflateEnd(&stream);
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

static int emit(struct writer *w)
{
	struct encoder *e = &w->encoder;
	const struct dump_options *options = e->dump->options;
	size_t len = options->gzip ? w->packed.len : e->out.len;

	if (!len && e->out.len)
		return -ENOMEM;
	e->out.len = 0;
	TRY(put_out(w->writing, options->gzip ? w->packed.items : e->out.items, len));
	return options->limits.interrupted && *options->limits.interrupted ? -EINTR : 0;
}

static int flush(struct writer *w)
{
	pack(w);
	return emit(w);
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

static void *work(void *state)
{
	struct writer *w = state;
	struct writing *writing = w->writing;
	size_t batch = writing->chunks.len / SPOOL_PARTS + 1;
	int ret = 0;

	for (size_t i; !ret && (i = writing->next++) < writing->chunks.len;) {
		const struct chunk *chunk = writing->chunks.items[i];

		ret = encode(&w->encoder, chunk);
		pack(w);
		pthread_mutex_lock(&writing->lock);
		while (writing->turn != i && !writing->failure)
			pthread_cond_wait(&writing->turned, &writing->lock);
		ret = writing->failure ?: ret;
		ret = writing->failure = ret ?: emit(w);
		writing->turn++;
		writing->done_bytes += chunk->end - chunk->from.at;
		dump_show_progress(writing->dump, "writing", writing->done_bytes);
		pthread_cond_broadcast(&writing->turned);
		pthread_mutex_unlock(&writing->lock);
		if ((i + 1) % batch == 0)
			spool_release(writing->dump, &writing->chunks.items[i + 1 - batch], batch);
	}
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
	vec_for_each(each, &dump->lots) {
		const struct lot *lot = *each;

		vec_for_each(chunk, &lot->chunks) {
			uint64_t *word = &objects[(chunk->from.at - dump->atlas.start) / 512];

			if (chunk->array.type ? chunk->array.end > lot->cursor.at : chunk->due)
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
	pack(w);
	w->packed.len /= 2;
	emit(w);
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
	vec_free(&writing.chunks);
	map_free(&writing.left_out);
	munmap(objects, map_bytes);
	return ret;
}
