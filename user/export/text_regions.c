/* Regions summed up by kind, then one by one. */
#include "base/text.h"
#include "base/units.h"
#include "export/table.h"
#include "export/text.h"

/* Two headings, a total, and the gap between the tables. */
#define FRAME_LINES 4

struct kind {
	char *name;
	uint64_t regions, size, used, live, ranges;
};

typedef VEC(struct kind) kinds;

static uint64_t sum(uint64_t a, uint64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

static uint64_t used_bytes(const struct capture_region *region)
{
	return region->top == UNKNOWN ? UNKNOWN : region->top - region->start;
}

static void count_region(struct kind *kind, const struct capture_region *region)
{
	kind->regions++;
	kind->size += region->end - region->start;
	kind->used = sum(kind->used, used_bytes(region));
	kind->live = sum(kind->live, region->live_bytes);
	kind->ranges += region->ranges.len;
}

/* Takes the name. */
static struct kind *find_kind(kinds *all, char *name)
{
	vec_for_each(kind, all) {
		if (!strcmp(kind->name, name)) {
			free(name);
			return kind;
		}
	}
	vec_push(all, (struct kind){ .name = name });
	return vec_last(all);
}

static int most_live_first(const void *left, const void *right)
{
	const struct kind *a = left, *b = right;

	return COMPARE(b->live, a->live) ?: strcmp(a->name, b->name);
}

static void add_kind(struct table *table, const char *name, const struct kind *kind,
		     bool has_ranges)
{
	table_add(table, name, show_count(kind->regions).text, show_size(kind->size).text,
		  show_size(kind->used).text, show_size(kind->live).text,
		  show_share(kind->live, kind->size).text,
		  has_ranges ? show_count(kind->ranges).text : NULL);
}

/* Returns the number of kinds. */
static size_t write_kinds(const struct capture *capture, FILE *out)
{
	autotable struct table table = table_new("lrrrrrr");
	autovec kinds all = { 0 };
	struct kind total = { 0 };

	vec_for_each(region, &capture->regions) {
		count_region(find_kind(&all, region_kind_name(capture, region)), region);
		count_region(&total, region);
	}
	vec_sort(&all, most_live_first);
	table_add(&table, "Kind", "Regions", "Size", "Used", "Occupied", "Full", "Ranges");
	vec_for_each(kind, &all) {
		add_kind(&table, kind->name, kind, capture->has_ranges);
		free(kind->name);
	}
	add_kind(&table, "total", &total, capture->has_ranges);
	table_print(&table, 0, out);
	return all.len;
}

static void add_region(struct table *table, const struct capture *capture,
		       const struct capture_region *region)
{
	bool is_page = region->state;
	autofree char *kind = region_kind_name(capture, region);
	autofree char *state = text_printable(region->state ?: "");
	autofree char *refcount = xasprintf("%" PRId64, region->refcount);

	/* A page's own columns take the place of Used and Ranges, to keep within 80. */
	table_add(table, show_address(region->start).text, kind,
		  show_size(region->end - region->start).text,
		  is_page ? NULL : show_size(used_bytes(region)).text,
		  show_size(region->live_bytes).text,
		  capture->has_ranges && !is_page ? show_count(region->ranges.len).text : NULL,
		  state, is_page ? show_count(region->seqnum).text : NULL,
		  is_page && region->has_refcount ? refcount : "-");
}

void text_write_regions(const struct report *report, size_t lines, FILE *out)
{
	const struct capture *capture = report->capture;
	size_t taken = FRAME_LINES + write_kinds(capture, out), count = capture->regions.len;
	size_t shown = text_rows_to_show(report, count, MAX(lines, taken) - taken);
	autotable struct table table = table_new("llrrrrlrr");

	if (!count)
		return;
	table_add(&table, "Start", "Kind", "Size", "Used", "Occupied", "Ranges", "State", "Seqnum",
		  "Refs");
	for (size_t i = 0; i < shown; i++)
		add_region(&table, capture, &capture->regions.items[i]);
	fputc('\n', out);
	table_print(&table, 0, out);
	if (shown < count)
		fprintf(out, "(%s more; --top all lists every region)\n",
			show_count(count - shown).text);
}
