/* Weighs each allocation that misses its thread's TLAB, and sends a sample of them with stacks. */
#include "bpf/alloc/common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct lull_sample_layout at;
const volatile struct lull_reference_layout references;
struct lull_sampling sampling;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* user space sets the real size */
} samples SEC(".maps");

/* By the address of the JavaThread. Threads that have ended fall out by themselves. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, struct lull_thread);
} threads SEC(".maps");

struct hit {
	__u64 object, new_tlab_bytes; /* the second is 0 outside a TLAB */
	struct lull_sample sample;
};

static __always_inline __u64 lesser(__u64 one, __u64 other)
{
	return one < other ? one : other;
}

/* A count that has gone down is that of a new thread at the address of an old one. */
static __always_inline struct lull_thread *thread_at(__u64 address, __u64 counted, __u64 position)
{
	struct lull_thread *known = bpf_map_lookup_elem(&threads, &address);
	struct lull_thread fresh = { .position = position, .counted = position };

	if (known && known->counted <= counted)
		return known;
	bpf_map_update_elem(&threads, &address, &fresh, BPF_ANY);
	return bpf_map_lookup_elem(&threads, &address);
}

/* The JVM has counted the TLAB that it gave up. Unless that was nearly full, a collection took it.
 */
static __always_inline void note_refill(struct hit *hit, struct lull_thread *thread, __u64 counted)
{
	__u64 nearly_all = thread->tlab_bytes - thread->tlab_bytes / 8;

	if (counted - thread->counted >= nearly_all) {
		hit->sample.filled_start = thread->tlab;
		hit->sample.filled_bytes = nearly_all;
	}
	thread->tlab = hit->object;
	thread->tlab_bytes = hit->new_tlab_bytes;
	thread->has_missed = 0;
}

/*
 * On JDK 8, code from C1 can refill a TLAB or allocate beside it without calling the JVM. Those
 * bytes must not go to the next hit. `kept_tlab` is the one that the thread still has, or 0.
 */
static __always_inline void skip_unseen(struct lull_thread *thread, __u64 before, __u64 kept_tlab)
{
	__u64 known = thread->counted + (kept_tlab == thread->tlab ? 0 : thread->tlab_bytes);

	if (before <= known || thread->awaits_hit)
		return;
	thread->position += before - known;
	__sync_fetch_and_add(&sampling.unseen_bytes, before - known);
}

/* Only the first object that misses a TLAB is a fair sample, so it stands for that whole TLAB. */
static __always_inline __u64 weigh(struct hit *hit)
{
	__u64 address = hit->sample.thread, bytes = hit->sample.bytes, weight = 0;
	__u64 counted, start = 0, top = 0, end = 0, before, room;
	struct lull_thread *thread;

	if (!read_user(counted, address + at.allocated_bytes) ||
	    (!hit->new_tlab_bytes &&
	     !(read_user(start, address + at.tlab_start) && read_user(top, address + at.tlab_top) &&
	       read_user(end, address + at.tlab_end))))
		return 0;
	/* An object outside a TLAB is in the count already. */
	before = hit->new_tlab_bytes ? counted : counted - bytes;
	room = hit->new_tlab_bytes ? hit->new_tlab_bytes - bytes : end - start;
	thread = thread_at(address, counted, before);
	if (!thread)
		return 0;
	skip_unseen(thread, before, start);
	thread->awaits_hit = 0;
	if (bytes >= room) {
		weight = bytes;
		thread->position += bytes;
	} else if (!thread->has_missed) {
		__u64 position = before + end - start;

		weight = position - lesser(position, thread->position);
		thread->position += weight;
		/* Hits may have gone unseen since user space looked at the thread. */
		weight = thread->awaits_miss ? lesser(weight, thread->tlab_bytes) : weight;
		thread->has_missed = 1;
		thread->awaits_miss = 0;
	}
	hit->sample.filled_start = start;
	hit->sample.filled_bytes = top - start;
	if (hit->new_tlab_bytes) {
		note_refill(hit, thread, counted);
	} else {
		thread->tlab = start;
		thread->tlab_bytes = end - start;
	}
	thread->counted = counted;
	return weight;
}

/* 0 if it is null, or if it may lead to a copy that is out of date. */
static __always_inline __u64 object_in(__u64 slot, int is_narrow)
{
	__u64 object = 0, good, header;
	__u32 narrow;

	if (is_narrow)
		object = read_user(narrow, slot) && narrow ?
				 references.narrow_base +
					 ((__u64)narrow << references.narrow_shift) :
				 0;
	else if (!read_user(object, slot))
		return 0;
	if (references.good_colours) {
		if (!read_user(good, references.good_colours) || !(object & good))
			return 0;
		/* One of four bits is the good one, and the address begins just above it. */
		if (references.has_low_colours)
			object /= 2 * good;
	}
	if (!object || !read_user(header, object))
		return 0;
	return (header & HEADER_TAG) == HEADER_TAG ? header & ~HEADER_TAG : object;
}

/* The size of a reservation must be a constant. */
static __always_inline int send_chunk_in(struct lull_sample *head, const __u32 room)
{
	struct lull_sample *record = bpf_ringbuf_reserve(&samples, sizeof(*record) + room, 0);
	volatile __u64 wanted = head->stack_bytes;
	__u64 bytes = wanted;

	if (!record)
		return 0;
	*record = *head;
	if (bytes > room ||
	    bpf_probe_read_user(record + 1, bytes, (const void *)head->stack_start)) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		return 0;
	}
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 1;
}

/* Returns the next chunk, or 0. Not static, so that the verifier checks it only once. */
__noinline __u64 send_chunk(__u64 chunk, __u64 thread, __u64 time_ns)
{
	struct lull_sample head = { .kind = SAMPLE_OF_CHUNK, .thread = thread, .time_ns = time_ns };
	__u32 sp, bottom;

	if (!read_user(sp, chunk + at.chunk_sp) || !read_user(bottom, chunk + at.chunk_bottom))
		return 0;
	if (sp < bottom) {
		/* Its first frame's return address and frame pointer lie below sp. */
		head.sp = chunk + at.chunk_frames + 8ULL * sp;
		head.stack_start = head.sp - 16;
		head.stack_bytes = lesser(8ULL * (bottom - sp) + 16, LULL_MAX_CHUNK_BYTES + 1);
		if (!(head.stack_bytes <= LULL_MAX_CHUNK_BYTES / 8 ?
			      send_chunk_in(&head, LULL_MAX_CHUNK_BYTES / 8) :
			      send_chunk_in(&head, LULL_MAX_CHUNK_BYTES)))
			return 0;
	}
	return object_in(chunk + at.chunk_parent, references.is_narrow);
}

/* Once a virtual thread has yielded, all but its innermost frames stay in the heap. */
static __always_inline void send_chunks(struct lull_sample *sample)
{
	__u64 handle, own, mounted, object;

	if (!read_user(handle, sample->thread + at.own_object) || !read_user(own, handle) ||
	    !read_user(handle, sample->thread + at.mounted) || !read_user(mounted, handle) ||
	    mounted == own)
		return;
	object = object_in(handle, 0);
	/* A collector may have brought only one of the two handles up to date. */
	if (!object || !read_user(handle, sample->thread + at.own_object) ||
	    object == object_in(handle, 0))
		return;
	object = object_in(object + at.continuation, references.is_narrow);
	object = object ? object_in(object + at.tail, references.is_narrow) : 0;
	for (int i = 0; i < LULL_MAX_CHUNKS && object; i++)
		object = send_chunk(object, sample->thread, sample->time_ns);
}

/* The address goes in here, since a collection can come before user space does. */
static __always_inline __u32 follow(const struct hit *hit)
{
	struct lull_followed *slot;
	__u32 index;

	if (!following.is_on || bpf_map_pop_elem(&free_slots, &index) || index >= LULL_MAX_FOLLOWED)
		return LULL_NO_SLOT;
	slot = &following.slots[index];
	*slot = (struct lull_followed){
		.klass = hit->sample.klass,
		.placed_in = following.markings,
		.is_large = heap.large.least_bytes && hit->sample.bytes >= heap.large.least_bytes,
	};
	__sync_lock_test_and_set(&slot->address,
				 (hit->object & heap.address_mask) | heap.address_base);
	return index;
}

/* It copies page by page, since one that is not in memory fails the whole of a read. */
static __always_inline void send_sample_in(struct hit *hit, __u64 stack_end, const __u32 pages)
{
	struct lull_sample *record =
		bpf_ringbuf_reserve(&samples, sizeof(*record) + pages * LULL_STACK_PAGE, 0);
	__u64 start = hit->sample.stack_start;
	__u32 bytes = 0;

	if (!record) {
		__sync_fetch_and_add(&sampling.samples_lost, 1);
		return;
	}
	for (; bytes < pages * LULL_STACK_PAGE && start + bytes < stack_end;
	     bytes += LULL_STACK_PAGE)
		if (bpf_probe_read_user((char *)(record + 1) + bytes, LULL_STACK_PAGE,
					(const void *)(start + bytes)))
			break;
	*record = hit->sample;
	record->stack_bytes = bytes;
	record->slot = follow(hit);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __always_inline void send_sample(struct hit *hit)
{
	struct lull_sample *sample = &hit->sample;
	__u64 stack_end = 0, pages;

	sample->purges = sampling.purges;
	sample->tid = bpf_get_current_pid_tgid();
	bpf_get_current_comm(sample->comm, sizeof(sample->comm));
	if (!at.compilations || !read_user(sample->compilations, at.compilations))
		sample->compilations = ~0U;
	if (read_user(sample->sp, sample->thread + at.last_sp) && sample->sp &&
	    read_user(sample->pc, sample->thread + at.last_pc) &&
	    read_user(sample->fp, sample->thread + at.last_fp) &&
	    read_user(stack_end, sample->thread + at.stack_base))
		sample->stack_start = (sample->sp - 8) & -(__u64)LULL_STACK_PAGE;
	if (at.mounted)
		send_chunks(sample);
	pages = (stack_end - sample->stack_start + LULL_STACK_PAGE - 1) / LULL_STACK_PAGE;
	if (pages <= LULL_MAX_STACK_PAGES / 4)
		send_sample_in(hit, stack_end, LULL_MAX_STACK_PAGES / 4);
	else
		send_sample_in(hit, stack_end, LULL_MAX_STACK_PAGES);
}

SEC("uprobe")
int on_allocation(struct pt_regs *regs)
{
	/* Loaded first: the verifier allows no computed offset into the registers. */
	volatile __u64 third = ARG3(regs), fourth = ARG4(regs), fifth = ARG5(regs);
	int is_refill = bpf_get_attach_cookie(regs) == ALLOCATED_IN_NEW_TLAB;
	struct hit hit = { .object = ARG2(regs), .sample.klass = ARG1(regs) };
	__u64 weight, interval = sampling.interval;

	__sync_fetch_and_add(&sampling.hits, 1);
	if (!sampling.is_on)
		return 0;
	hit.new_tlab_bytes = is_refill ? third : 0;
	hit.sample.bytes = is_refill ? fourth : third;
	hit.sample.thread = is_refill ? fifth : fourth;
	weight = weigh(&hit);
	__sync_fetch_and_add(&sampling.weighed_bytes, weight);
	/* User space keeps the interval below 2^32. */
	if (weight <= interval * bpf_get_prandom_u32() >> 32)
		return 0;
	hit.sample.weight = weight > interval ? weight : interval;
	hit.sample.time_ns = bpf_ktime_get_ns();
	send_sample(&hit);
	__sync_fetch_and_add(&sampling.samples, 1);
	__sync_fetch_and_add(&sampling.sample_ns, bpf_ktime_get_ns() - hit.sample.time_ns);
	return 0;
}

/* The JVM counts a class as unloaded before it frees it. */
static __always_inline int has_unloaded_more(void)
{
	__u64 before = sampling.unloaded_classes;

	return !read_user(sampling.unloaded_classes, at.unloaded_classes) ||
	       sampling.unloaded_classes != before;
}

static __always_inline int may_have_redefined(void)
{
	__u8 has_redefined;

	return !read_user(has_redefined, at.has_redefined) || has_redefined;
}

/* Every cycle of a concurrent collector purges, mostly with nothing to free. */
SEC("uprobe")
int on_purge(struct pt_regs *regs)
{
	__u64 frees = bpf_get_attach_cookie(regs);

	if (((frees & FREES_UNLOADED) && has_unloaded_more()) ||
	    ((frees & FREES_REDEFINED) && may_have_redefined()))
		__sync_fetch_and_add(&sampling.purges, 1);
	return 0;
}
