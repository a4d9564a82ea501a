/* Reads a page or a region at the moment that the collector relocates or frees it. */
#include "bpf/common.bpf.h"

/* ZGC frees empty pages 64 at a time. */
#define MAX_BULK 128

static __always_inline void on_region(__u64 region, __u8 kind)
{
	struct lull_record record = { .kind = kind, .size = 1ULL << layout.granule_shift };
	__u32 tag = 1;

	/* Regions that are free already are cleared too, when the heap grows. */
	if (layout.region_tag != LULL_ABSENT && read_user(tag, region + layout.region_tag) && !tag)
		return;
	if (read_user(record.start, region + layout.region_bottom)) {
		__u64 index = (record.start - layout.heap_base) >> layout.granule_shift;

		__sync_fetch_and_add(&state.frees[index % LULL_FREE_SLOTS], 1);
		record.known = KNOWN_RANGE;
	} else {
		/* Which region is not known, so all of them moved. */
		__sync_fetch_and_add(&state.epochs[EPOCH_OLD], 1);
	}
	if (kind != RECORD_NONE)
		send(&record);
}

/* A granule keeps its forwarding after the page is gone, so check whose it is. */
static __always_inline __u64 forwarding_of(__u64 page, __u64 offset, __u8 generation)
{
	__u64 table = layout.generations[generation & 1].forwardings, forwarding, owner;

	if (table && read_user(forwarding, table + 8 * (offset >> layout.granule_shift)) &&
	    forwarding && read_user(owner, forwarding + layout.forwarding_page) && owner == page)
		return forwarding;
	return 0;
}

/* Not static, so that the verifier checks it once and not for each turn of a loop. */
__noinline int report_page(__u64 page, __u64 forwarding, __u32 kind)
{
	struct lull_record record = { .kind = kind };
	struct {
		__u32 seqnum, objects;
		__u64 bytes;
	} map;
	__u64 offset = 0, refcount_at = 0;
	__u32 current = 0;

	if (read_user(offset, page + layout.page_start) &&
	    read_user(record.size, page + layout.page_extent)) {
		record.start = layout.heap_base + offset;
		record.size -= layout.extent_is_size ? 0 : offset;
		record.known |= KNOWN_RANGE;
	}
	if (read_user(record.seqnum, page + layout.page_seqnum))
		record.known |= KNOWN_SEQNUM;
	if (layout.page_generation != LULL_ABSENT &&
	    !read_user(record.generation, page + layout.page_generation))
		record.generation = 0;
	if (read_user(current, layout.generations[record.generation & 1].seqnum) &&
	    record.seqnum < current) {
		/* A page that the last marking did not touch has nothing alive. */
		if (read_user(map, page + layout.page_live_map)) {
			record.live_bytes = map.seqnum == current ? map.bytes : 0;
			record.known |= KNOWN_LIVE_BYTES;
		}
		forwarding = forwarding ?: forwarding_of(page, offset, record.generation);
	}
	if (layout.page_refcount != LULL_ABSENT)
		refcount_at = page + layout.page_refcount;
	else if (forwarding)
		refcount_at = forwarding + layout.forwarding_refcount;
	if (refcount_at && read_user(record.refcount, refcount_at))
		record.known |= KNOWN_REFCOUNT;
	send(&record);
	return 0;
}

static __always_inline void report_array(__u64 array, __u8 kind)
{
	struct {
		__u32 length, capacity;
		__u64 data;
	} pages;
	__u32 done = 0;
	__u64 page;

	if (read_user(pages, array))
		for (; done < pages.length && done < MAX_BULK &&
		       read_user(page, pages.data + 8ULL * done);
		     done++)
			report_page(page, 0, kind);
	else
		pages.length = 1;
	__sync_fetch_and_add(&state.events_lost, pages.length - done);
}

SEC("uprobe")
int on_page(struct pt_regs *regs)
{
	const volatile struct lull_site *site = site_of(regs);
	__u64 subject = subject_of(regs, site), page = 0;

	switch (site->subject) {
	case SUBJECT_REGION:
		on_region(subject, site->record);
		break;
	case SUBJECT_PAGE_ARRAY:
		report_array(subject, site->record);
		break;
	case SUBJECT_FORWARDING:
		if (!read_user(page, subject + layout.forwarding_page))
			page = 0;
		report_page(page, subject, site->record);
		break;
	default:
		report_page(subject, 0, site->record);
	}
	return 0;
}
