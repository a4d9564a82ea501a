/* The functions that mark ZGC's phases and pages. Each is out of line in every build tried. */
#include "gc/zgc/zgc.h"

#define ON_11 (1 << Z_11)
#define ON_SINGLE (1 << Z_SINGLE)
#define ON_GENERATIONAL (1 << Z_GENERATIONAL)

struct z_probe {
	unsigned variants;
	const char *function, *x_function;
	struct lull_site site;
};

#define BOTH_NAMES(rest) "Z" rest, "X" rest

static const struct z_probe table[] = {
	{ ON_11 | ON_SINGLE, BOTH_NAMES("Heap::mark_start"), { RECORD_MARK_START } },
	{ ON_11 | ON_SINGLE, BOTH_NAMES("StatHeap::set_at_mark_end"), { RECORD_MARK_END } },
	{ ON_11 | ON_SINGLE, BOTH_NAMES("Heap::relocate_start"), { RECORD_RELOCATE_START } },
	{ ON_11 | ON_SINGLE, BOTH_NAMES("StatHeap::set_at_relocate_end"), { RECORD_RELOCATE_END } },

	{ ON_GENERATIONAL, "ZGenerationYoung::mark_start",
	  .site = { RECORD_MARK_START, SUBJECT_GENERATION } },
	{ ON_GENERATIONAL, "ZGenerationOld::mark_start",
	  .site = { RECORD_MARK_START, SUBJECT_GENERATION } },
	{ ON_GENERATIONAL, "ZStatHeap::at_mark_end",
	  .site = { RECORD_MARK_END, SUBJECT_GENERATION } },
	{ ON_GENERATIONAL, "VM_ZRelocateStartYoung::do_operation",
	  .site = { RECORD_RELOCATE_START, .generation = Z_YOUNG } },
	{ ON_GENERATIONAL, "VM_ZRelocateStartOld::do_operation",
	  .site = { RECORD_RELOCATE_START, .generation = Z_OLD } },
	{ ON_GENERATIONAL, "ZStatHeap::at_relocate_end",
	  .site = { RECORD_RELOCATE_END, SUBJECT_GENERATION } },

	{ ON_11, "ZHeap::release_page", .site = { RECORD_PAGE_RELOCATE, SUBJECT_PAGE, 1 } },
	{ ON_SINGLE | ON_GENERATIONAL,
	  BOTH_NAMES("Forwarding::detach_page"),
	  { RECORD_PAGE_RELOCATE, SUBJECT_FORWARDING } },
	/* With one generation, a page that is compacted in place is never detached. */
	{ ON_SINGLE,
	  BOTH_NAMES("Page::reset_for_in_place_relocation"),
	  { RECORD_PAGE_RELOCATE, SUBJECT_PAGE } },
	{ ON_11 | ON_SINGLE | ON_GENERATIONAL,
	  BOTH_NAMES("PageAllocator::free_page"),
	  { RECORD_PAGE_FREE, SUBJECT_PAGE, 1 } },
	{ ON_SINGLE | ON_GENERATIONAL,
	  BOTH_NAMES("PageAllocator::free_pages"),
	  { RECORD_PAGE_FREE, SUBJECT_PAGE_ARRAY, 1 } },
};

static struct lull_layout describe_layout(const struct zgc *z)
{
	struct lull_layout layout = {
		.heap_base = z->base,
		.granule_shift = Z_GRANULE_SHIFT,
		.page_start = z->at.page_virtual,
		.page_extent = z->at.page_virtual + 8,
		.extent_is_size = z->at.range_size != UNKNOWN,
		.page_seqnum = z->at.page_seqnum,
		.page_generation = z->variant == Z_GENERATIONAL ? z->at.page_type + 1 : LULL_ABSENT,
		.page_refcount = z->variant == Z_11 ? z->at.page_refcount : LULL_ABSENT,
		.page_live_map = z->at.page_live_map,
		.forwarding_page = z->at.forwarding_page,
		.forwarding_refcount = z->at.forwarding_refcount,
	};

	for (size_t i = 0; i < z->generation_count; i++) {
		layout.generations[i].object = z->generations[i].object;
		layout.generations[i].seqnum = z->generations[i].seqnum;
		layout.generations[i].forwardings = z->generations[i].forwardings;
	}
	return layout;
}

void z_probes(struct gc *gc, bool recording, struct probe_set *set)
{
	const struct zgc *z = zgc_of(gc);

	set->layout = describe_layout(z);
	for (const struct z_probe *probe = table; probe < table + ARRAY_SIZE(table); probe++) {
		const char *function = z->x_names ? probe->x_function : probe->function;
		struct lull_site site = probe->site;
		struct symbol symbol;

		/* A page's seqnum shows that it was freed, so a scan needs no probe for each. */
		if (!(probe->variants & 1 << z->variant) ||
		    (site.subject >= SUBJECT_REGION && !recording))
			continue;
		/* Newer releases pass the generation before the pages. */
		if (site.subject == SUBJECT_PAGE_ARRAY &&
		    image_symbols(gc->vm->libjvm, function, &symbol, 1) &&
		    strstr(symbol.mangled, "ZGenerationId"))
			site.argument++;
		probe_set_add(set, function, site);
	}
}
