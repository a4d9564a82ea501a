/*
 * Follows sampled objects through collections. A pass runs on a thread of the collector, at a
 * moment when that knows which objects are alive or where they go.
 *
 * A look at one object gives its address from now on, FOLLOWED_DEAD or FOLLOWED_LOST; or 0 if this
 * collection says nothing about it.
 */
#include "bpf/alloc/pages.bpf.h"
#include "bpf/alloc/summary.bpf.h"

/* A pass over fewer objects says little about what one look costs. */
#define MANY_LOOKS 256
/* For placed_in. */
#define FAILED_TO_MOVE (~0U)

const volatile struct lull_pass passes[LULL_MAX_PASSES];
const volatile struct lull_follow_layout heap;
struct lull_following following;

struct run {
	__u64 bits; /* the bitmap that is in use */
	__u64 looks;
	__u8 kind, flags, generation;
};

static __always_inline __u64 region_of(__u64 address)
{
	return (address - heap.heap_start) >> heap.region_shift;
}

static __always_inline __u64 evacuated(__u64 address)
{
	__u64 header;
	signed char type;

	if (heap.young.types) {
		if (!read_user(type,
			       heap.young.types + heap.young.type_stride * region_of(address)))
			return FOLLOWED_LOST;
		if (type < heap.young.least_type)
			return 0;
	} else if (address < heap.young.start || address >= heap.young.end) {
		return 0;
	}
	if (!read_user(header, address))
		return FOLLOWED_LOST;
	if (header & heap.self_forwarded)
		return address;
	return (header & HEADER_TAG) == HEADER_TAG ? header & ~HEADER_TAG : FOLLOWED_DEAD;
}

static __always_inline __u64 marked_in_header(__u64 address)
{
	__u64 header;

	if (!read_user(header, address))
		return FOLLOWED_LOST;
	return (header & HEADER_TAG) == HEADER_TAG ? address : FOLLOWED_DEAD;
}

static __always_inline __u64 marked_in_bitmap(const struct run *run,
					      const struct lull_followed *slot, __u64 address)
{
	__u64 bit = (address - heap.bitmap.start) >> heap.bitmap.shift, top;
	int may_be_skipped = 0;
	__u8 byte;

	if (address < heap.bitmap.start || address >= heap.bitmap.end)
		return 0;
	if (run->flags & PASS_ONLY_OLDER) {
		may_be_skipped = slot->placed_in == FAILED_TO_MOVE;
		if (!may_be_skipped && slot->placed_in >= following.markings)
			return 0;
	}
	if (run->generation) {
		if (!read_user(byte, heap.bitmap.affiliations + region_of(address)))
			return FOLLOWED_LOST;
		if (byte != run->generation)
			return 0;
	}
	if (heap.bitmap.tops) {
		if (!read_user(top, heap.bitmap.tops + 8 * region_of(address)))
			return FOLLOWED_LOST;
		if (address >= top)
			return 0;
	}
	if (!read_user(byte, run->bits + bit / 8))
		return FOLLOWED_LOST;
	if (byte >> bit % 8 & heap.bitmap.alive)
		return address;
	return may_be_skipped ? FOLLOWED_LOST : FOLLOWED_DEAD;
}

static __always_inline __u64 forwarded_in_header(const struct run *run, __u64 address)
{
	__u64 header;

	if (!read_user(header, address))
		return FOLLOWED_LOST;
	if ((header & HEADER_TAG) != HEADER_TAG)
		return address;
	if (run->flags & PASS_ENCODED && heap.encoded_mask)
		return heap.encoded_base + 8 * ((header & heap.encoded_mask) >> 2);
	return header & ~HEADER_TAG;
}

static __always_inline __u64 still_in_regions(__u64 address)
{
	__u64 region;
	__u32 tag;

	if (!read_user(region, heap.large.regions + 8 * region_of(address)) ||
	    !read_user(tag, region + heap.large.tag))
		return FOLLOWED_LOST;
	return tag == heap.large.starts_tag ? address : FOLLOWED_DEAD;
}

static __always_inline int has_class(__u64 address, __u64 klass)
{
	__u64 key;

	return read_user(key, address + heap.key_offset) &&
	       heap.klass_base + ((key & heap.key_mask) >> heap.key_shift << heap.klass_shift) ==
		       klass;
}

static __always_inline int is_move(__u8 kind)
{
	return kind == PASS_FORWARDED_IN_HEADER || kind == PASS_FORWARDED_IN_SUMMARY ||
	       kind == PASS_FORWARDED_IN_TABLE;
}

static __always_inline __u64 look_for_move(const struct run *run, struct lull_followed *slot,
					   __u64 address)
{
	if (slot->is_moving != run->generation + 1 && !(run->flags & PASS_ANY_OBJECT))
		return 0;
	if (run->kind == PASS_FORWARDED_IN_HEADER)
		return forwarded_in_header(run, address);
	if (run->kind == PASS_FORWARDED_IN_SUMMARY)
		return forwarded_in_summary(address);
	return forwarded_in_table(address, run->generation);
}

static __always_inline __u64 look_for_life(const struct run *run, struct lull_followed *slot,
					   __u64 address)
{
	/* The cycles of two generations overlap. Within one, a move was missed. */
	if (slot->is_moving && run->flags & PASS_CONCURRENT)
		return slot->is_moving == run->generation + 1 ? FOLLOWED_LOST : 0;
	/* A full collection that finds nothing to compact leaves that phase out. */
	if (slot->is_moving && !has_class(address, slot->klass))
		return FOLLOWED_LOST;
	slot->is_moving = 0;
	switch (run->kind) {
	case PASS_EVACUATED:
		return evacuated(address);
	case PASS_MARKED_IN_HEADER:
		return marked_in_header(address);
	case PASS_MARKED_IN_BITMAP:
		return marked_in_bitmap(run, slot, address);
	case PASS_MARKED_IN_PAGE:
		return marked_in_page(address, run->generation);
	default:
		return slot->is_large && following.was_young ? still_in_regions(address) : 0;
	}
}

static long visit(__u32 index, struct run *run)
{
	struct lull_followed *slot = &following.slots[index % LULL_MAX_FOLLOWED];
	__u64 address = slot->address, next;

	if (address <= FOLLOWED_LOST)
		return 0;
	next = is_move(run->kind) ? look_for_move(run, slot, address) :
				    look_for_life(run, slot, address);
	if (!next)
		return 0;
	run->looks++;
	/* User space may have freed the slot meanwhile. */
	if (__sync_val_compare_and_swap(&slot->address, address, next) != address)
		return 0;
	if (is_move(run->kind))
		slot->is_moving = 0;
	else if (run->kind == PASS_PAUSE_ENDS)
		slot->outlasted++;
	else
		slot->survived++;
	if (run->flags & PASS_THEN_MOVES)
		slot->is_moving = run->generation + 1;
	if (run->kind == PASS_EVACUATED && next == address && heap.young.failed_are_unmarked)
		slot->placed_in = FAILED_TO_MOVE;
	else if (run->kind == PASS_EVACUATED || is_move(run->kind))
		slot->placed_in = following.markings;
	return 0;
}

static __always_inline int is_meant(const volatile struct lull_pass *pass, __u64 this)
{
	__u64 vtable;

	if (pass->vtable)
		return read_user(vtable, this) && vtable == pass->vtable;
	return !pass->this_end || (this >= pass->this_start && this < pass->this_end);
}

static __always_inline __u64 bitmap_in_use(void)
{
	__u64 finished;

	if (!heap.bitmap.finished)
		return heap.bitmap.bits[0];
	if (!read_user(finished, heap.bitmap.finished))
		return 0;
	return finished == heap.bitmap.first_object ? heap.bitmap.bits[1] : heap.bitmap.bits[0];
}

static __always_inline void count_time(const struct run *run, __u64 ns)
{
	__sync_fetch_and_add(&following.pass_ns, ns);
	if (run->flags & PASS_CONCURRENT)
		return;
	if (run->looks >= MANY_LOOKS) {
		following.long_pass_ns += ns;
		following.long_pass_looks += run->looks;
	}
	following.pause_ns = ns + (run->flags & PASS_SAME_PAUSE ? following.pause_ns : 0);
	if (following.pause_ns > following.longest_pause_ns)
		following.longest_pause_ns = following.pause_ns;
}

SEC("uprobe")
int on_collector(struct pt_regs *regs)
{
	const volatile struct lull_pass *pass =
		&passes[bpf_get_attach_cookie(regs) % LULL_MAX_PASSES];
	struct run run = { .kind = pass->kind,
			   .flags = pass->flags,
			   .generation = pass->generation };
	__u64 began_ns;

	if (!is_meant(pass, ARG1(regs)))
		return 0;
	if (run.kind == PASS_MARKING_BEGINS) {
		following.markings++;
		return 0;
	}
	began_ns = bpf_ktime_get_ns();
	run.bits = bitmap_in_use();
	bpf_loop(LULL_MAX_FOLLOWED, visit, &run, 0);
	if (!is_move(run.kind) && run.kind != PASS_PAUSE_ENDS) {
		__sync_fetch_and_add(&following.collections, 1);
		following.collected_ns = began_ns;
	}
	following.was_young = run.kind == PASS_EVACUATED;
	count_time(&run, bpf_ktime_get_ns() - began_ns);
	return 0;
}
