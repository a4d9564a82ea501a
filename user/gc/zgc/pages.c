/* ZGC's page table: a pointer to a ZPage for each 2 MB granule. */
#include "gc/zgc/zgc.h"

#define GRANULES_AT_ONCE 8192
#define MAX_ATTEMPTS 100

/* On 11 the low bit says that the page is in the relocation set. */
static vaddr_t page_in(uint64_t entry)
{
	return entry & ~1ULL;
}

static bool decode_page(const struct zgc *z, vaddr_t object, const uint8_t *record,
			struct z_page *page)
{
	const struct z_layout *at = &z->at;
	uint64_t start = load_u64(record, at->page_virtual),
		 extent = load_u64(record, at->page_virtual + 8);

	*page = (struct z_page){
		.object = object,
		.start = z->base + start,
		.end = z->base + extent + (at->range_size == UNKNOWN ? 0 : start),
		.top = z->base + load_u64(record, at->page_top),
		.type = record[at->page_type],
		.seqnum = load_u32(record, at->page_seqnum),
	};
	memcpy(&page->live, record + at->page_live_map, sizeof(page->live));
	if (z->variant == Z_GENERATIONAL) {
		page->generation = record[at->page_type + 1];
		page->age = record[at->page_type + 2];
		page->other_seqnum = load_u32(record, at->page_seqnum + 4);
	} else if (z->variant == Z_11) {
		page->pinned = record[at->page_type + 1];
		page->refcount = (int32_t)load_u32(record, at->page_refcount);
		page->entries = load_u64(record, at->page_forwarding);
		page->entry_count = load_u64(record, at->page_forwarding + 8);
	}
	return page->type <= Z_LARGE && page->generation < z->generation_count &&
	       page->age <= Z_AGE_OLD && start % Z_GRANULE == 0 && page->start <= page->top &&
	       page->top <= page->end && page->start < page->end &&
	       z_granule_of(z, page->end) <= z->granule_count &&
	       (page->type == Z_LARGE || page->end - page->start <= 32 * MIB);
}

int z_page_read(const struct zgc *z, vaddr_t object, struct z_page *page)
{
	uint8_t record[Z_MAX_RECORD] = { 0 };

	TRY(mem_read(z->gc.vm->mem, object, record, z->at.page_size));
	return decode_page(z, object, record, page) ? 0 : -EFAULT;
}

static bool is_in_use(const struct zgc *z, const struct z_page *page)
{
	/* On 11 a freed page stays in the table. */
	return z->variant != Z_11 || page->refcount > 0;
}

/*
 * Empty pages are freed, and their objects deleted, outside pauses: read the entries on both sides.
 */
static int list_granules(const struct zgc *z, size_t first, size_t count, vaddr_t *previous,
			 bool with_freed, z_pages *pages)
{
	struct mem *mem = z->gc.vm->mem;
	autofree uint64_t *entries = xrealloc(NULL, 2 * count, sizeof(*entries));
	autovec address_list objects = { 0 }, granules = { 0 };
	autofree uint8_t *records = NULL;
	int ret;

	TRY(mem_read(mem, z->page_table + 8 * first, entries, 8 * count));
	for (size_t i = 0; i < count; *previous = page_in(entries[i++])) {
		if (page_in(entries[i]) && page_in(entries[i]) != *previous) {
			vec_push(&objects, page_in(entries[i]));
			vec_push(&granules, i);
		}
	}
	if (!objects.len)
		return 0;
	records = xcalloc(objects.len * z->at.page_size + Z_MAX_RECORD, 1);
	ret = mem_records(mem, objects.items, objects.len, 0, records, z->at.page_size);
	TRY(ret == -EFAULT ? -EBUSY : ret);
	TRY(mem_read(mem, z->page_table + 8 * first, entries + count, 8 * count));
	for (size_t i = 0; i < objects.len; i++) {
		struct z_page page;
		bool sane = decode_page(z, objects.items[i], records + i * z->at.page_size, &page);

		if (page_in(entries[count + granules.items[i]]) != page.object)
			return -EBUSY;
		if (!is_in_use(z, &page) && !(with_freed && sane))
			continue;
		if (!sane)
			return -EBADMSG;
		/*
		 * Not at its first granule: it is being entered or removed, and holds nothing
		 * alive.
		 */
		if (z_granule_of(z, page.start) != first + granules.items[i])
			continue;
		/* The page before it was freed as the copy passed. */
		if (pages->len && vec_last(pages)->end > page.start)
			return -EBUSY;
		vec_push(pages, page);
	}
	return 0;
}

static int list(const struct zgc *z, bool with_freed, z_pages *pages)
{
	int ret = -EBADMSG;

	/* A page caught in the middle of a reset looks wrong once; an unknown layout, always. */
	for (int attempt = 0; ret == -EBADMSG && attempt < MAX_ATTEMPTS; attempt++) {
		vaddr_t previous = 0;

		pages->len = 0;
		ret = 0;
		for (size_t first = 0; !ret && first < z->granule_count; first += GRANULES_AT_ONCE)
			ret = list_granules(z, first,
					    MIN(GRANULES_AT_ONCE, z->granule_count - first),
					    &previous, with_freed, pages);
	}
	return ret;
}

int z_pages_list(const struct zgc *z, z_pages *pages)
{
	return list(z, false, pages);
}

int z_pages_list_with_freed(const struct zgc *z, z_pages *pages)
{
	return list(z, true, pages);
}

/*
 * A page is freed only once it is older than its generation's cycle, and one that takes its place
 * has the current seqnum. Relocation in place and ageing in place renew the seqnum too.
 */
uint64_t z_page_stamp(const struct z_page *page)
{
	uint64_t identity = (uint64_t)page->seqnum << 32 | page->generation << 16 | page->age << 8 |
			    page->pinned;

	return hash_mix(hash_mix(identity, page->end), page->object);
}

int z_page_reread(const struct zgc *z, const struct region *region, struct z_page *page)
{
	uint8_t record[Z_MAX_RECORD] = { 0 };
	uint64_t entry;
	int ret = mem_gather(
		z->gc.vm->mem,
		(struct mem_span[]){
			{ region->handle, record, z->at.page_size },
			MEM_SPAN(z->page_table + 8 * z_granule_of(z, region->start), entry) },
		2);

	if (ret < 0)
		return ret == -EFAULT ? -ESTALE : ret;
	if (page_in(entry) != region->handle || !decode_page(z, region->handle, record, page) ||
	    !is_in_use(z, page) || page->start != region->start ||
	    page->seqnum != region->page.seqnum || page->generation != region->generation)
		return -ESTALE;
	return 0;
}
