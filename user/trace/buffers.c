/*
 * The memory that ByteBuffers own outside the heap. An owner has a Cleaner, whose task knows the
 * size; slices and duplicates have none. The JDK lists every Cleaner until it has run, so the trace
 * reaches them all, and what they have beyond the reached buffers is not yet freed.
 */
#include "trace/tracer.h"

#define MAX_HELPER_BYTES 128
#define MAX_BUFFER_BYTES (1ULL << 47)

struct helper {
	vaddr_t address;
	const struct shape *shape;
	uint8_t copy[OBJECT_HEAD_BYTES];
};

/* A buffer, its Cleaner and that one's task are made together, and mostly stay so. */
static int copy_bytes(struct tracer *t, vaddr_t address, uint8_t *into, size_t len)
{
	const struct window *window = &t->window;

	if (window->copied_twice || address < window->start || address + len > window->end)
		return heap_read(&t->heap, address, into, len);
	memcpy(into, window->bytes + (address - window->start), len);
	return 0;
}

/* Returns 0 for null. */
static int target_of(struct tracer *t, const uint8_t *field, vaddr_t *target)
{
	bool narrow = t->layout.compressed_oops;
	vaddr_t found[2] = { 0 };
	int count =
		gc_decode(t->gc, narrow ? load_u32(field, 0) : load_u64(field, 0), narrow, found);

	*target = count > 0 ? found[0] : 0;
	return count;
}

/* Returns 0 for null, and for what is no instance. */
static int load_helper(struct tracer *t, const uint8_t *field, struct helper *helper)
{
	const struct klass *klass;
	uint64_t bytes;
	int ret = target_of(t, field, &helper->address);

	if (ret <= 0)
		return ret;
	TRY(copy_bytes(t, helper->address, helper->copy, 16));
	klass = tracer_class(t, helper->copy, &bytes);
	helper->shape = klass && klass->shape == KLASS_INSTANCE && bytes <= MAX_HELPER_BYTES ?
				shapes_find(&t->paths.shapes, klass) :
				NULL;
	return helper->shape ? copy_bytes(t, helper->address, helper->copy, bytes) ?: 1 : 0;
}

static void add(struct tracer *t, struct block *block, struct buffer_booking booking)
{
	t->paths.sites.items[booking.site].buffer_bytes[booking.kind] += booking.bytes;
	vec_for_each(earlier, &block->buffers) {
		if (earlier->site == booking.site && earlier->kind == booking.kind) {
			earlier->bytes += booking.bytes;
			return;
		}
	}
	vec_push(&block->buffers, booking);
}

static int book(struct tracer *t, struct block *block, uint32_t site, vaddr_t address,
		const uint8_t *copy)
{
	const struct shape *shape = t->paths.sites.items[site].shape;
	struct helper cleaner = { 0 }, task = { 0 };
	vaddr_t next;
	int ret;

	if (shape->buffer.cleaner) {
		ret = load_helper(t, copy + shape->buffer.cleaner, &cleaner);
		if (ret <= 0)
			return ret;
		address = cleaner.address;
		shape = cleaner.shape;
		copy = cleaner.copy;
	}
	if (!shape->buffer.task || !shape->buffer.next) {
		t->buffers_unknown = true;
		return 0;
	}
	/* One that has run is linked to itself. */
	TRY(target_of(t, copy + shape->buffer.next, &next));
	ret = next == address ? 0 : load_helper(t, copy + shape->buffer.task, &task);
	if (ret <= 0)
		return ret;
	if (task.shape->buffer.size)
		add(t, block,
		    (struct buffer_booking){
			    site, task.shape->buffer.is_mapped ? BUFFER_MAPPED : BUFFER_DIRECT,
			    load_u64(task.copy, task.shape->buffer.size) % MAX_BUFFER_BYTES });
	return 0;
}

int buffers_book(struct tracer *t, struct block *block, uint32_t site, vaddr_t address,
		 const uint8_t *copy)
{
	int ret = book(t, block, site, address, copy);

	t->unreadable += ret == -EFAULT;
	return ret == -EFAULT ? 0 : ret;
}

void buffers_drop(struct tracer *t, struct block *block)
{
	vec_for_each(booking, &block->buffers)
		t->paths.sites.items[booking->site].buffer_bytes[booking->kind] -= booking->bytes;
	vec_free(&block->buffers);
}

void buffers_describe(const struct tracer *t, struct capture *capture)
{
	for (enum buffer_kind kind = 0; kind < NR_BUFFER_KINDS && !t->buffers_unknown; kind++) {
		uint64_t owned = 0, listed = 0;

		vec_for_each(site, &t->paths.sites)
			*(site_owns_buffers(site) ? &owned : &listed) +=
				site->best_buffer_bytes[kind];
		capture->memory.unreached_buffers[kind] = listed - MIN(owned, listed);
	}
}
