/* The screens of `lull alloc`: who allocates, what survives, and which field keeps that. */
#include "base/text.h"
#include "export/allocation_groups.h"
#include "export/owner_words.h"
#include "export/table.h"
#include "export/text.h"
#include "export/wrap.h"
#include "model/names.h"

#define SUMMARY_ROWS 3
#define MAX_OWNERS 5
#define SITES_PER_OWNER 2
#define FEW_FRAMES 6
/* Of the figures before a name, with their gaps; and of the indent of what is said about one. */
#define FIGURE_COLUMNS 26
#define DETAIL "  "

struct sheet {
	const struct report *report;
	const struct allocations *allocations;
	uint64_t whole_bytes;
	size_t width;
	allocation_groups sites, classes, threads;
};

static size_t detail_columns(const struct sheet *sheet)
{
	return sheet->width - MIN(sheet->width, FIGURE_COLUMNS + strlen(DETAIL));
}

static void add_heading(const struct sheet *sheet, struct table *table, const char *title)
{
	if (sheet->allocations->is_live)
		table_add(table, "Alive", "Share", "Age", title);
	else
		table_add(table, "Rate", "Share", title);
}

static void add_line(const struct sheet *sheet, struct table *table, uint64_t bytes,
		     double byte_ages_ns, const char *text)
{
	struct figure share = show_share(bytes, sheet->whole_bytes);
	autofree char *rate =
		xasprintf("%s/s", show_size(allocation_rate(sheet->allocations, bytes)).text);

	if (sheet->allocations->is_live)
		table_add(table, show_size(bytes).text, share.text,
			  show_duration((uint64_t)MIN(byte_ages_ns / (double)MAX(bytes, 1), 0x1p62))
				  .text,
			  text);
	else
		table_add(table, rate, share.text, text);
}

/* Takes the text, and leaves it out if it is empty. */
static void add_detail(struct table *table, char *text)
{
	autofree char *line = xasprintf(DETAIL "%s", text);
	const char *cells[TABLE_MAX_COLUMNS] = { 0 };

	cells[table->columns - 1] = line;
	if (*text)
		table_add_row(table, cells);
	free(text);
}

/* A figure from so few samples may be far off, and the reader must know. */
static char *with_caution(const char *words, uint64_t samples)
{
	if (!samples || samples >= 10)
		return xstrdup(words);
	return xasprintf("%s" BREAK "(%" PRIu64 " sample%s)", words, samples,
			 samples == 1 ? "" : "s");
}

static void add_rest(const struct sheet *sheet, struct table *table,
		     const allocation_groups *groups, size_t shown)
{
	autofree char *text = xasprintf("(%s more)", show_count(groups->len - shown).text);
	double byte_ages_ns = 0;
	uint64_t bytes = 0;

	for (size_t i = shown; i < groups->len; i++) {
		bytes += groups->items[i].sum.bytes;
		byte_ages_ns += groups->items[i].byte_ages_ns;
	}
	if (shown < groups->len)
		add_line(sheet, table, bytes, byte_ages_ns, text);
}

static void add_plain(const struct sheet *sheet, struct table *table, const char *title,
		      const allocation_groups *groups, size_t count)
{
	add_heading(sheet, table, title);
	for (size_t i = 0; i < MIN(count, groups->len); i++)
		add_line(sheet, table, groups->items[i].sum.bytes, groups->items[i].byte_ages_ns,
			 groups->items[i].name);
}

/* The heaviest sites have their callers too: a small helper is seldom the one to blame. */
static void add_sites(const struct sheet *sheet, struct table *table, size_t count)
{
	size_t summary = sheet->report->top ?: SUMMARY_ROWS;

	count = MIN(count, sheet->sites.len);
	add_heading(sheet, table, "Site");
	for (size_t i = 0; i < count; i++) {
		const struct allocation_group *site = &sheet->sites.items[i];
		autofree char *words = allocation_site_words(sheet->allocations, site);
		autofree char *text = with_caution(words, site->sum.samples);

		add_line(sheet, table, site->sum.bytes, site->byte_ages_ns, text);
		if (sheet->report->top || site->sum.bytes >= sheet->whole_bytes / 5)
			add_detail(table, allocation_caller_words(sheet->allocations, site,
								  detail_columns(sheet)));
	}
	add_rest(sheet, table, &sheet->sites, count);
	add_plain(sheet, table, "Class", &sheet->classes, summary);
	add_plain(sheet, table, "Threads", &sheet->threads, sheet->report->top ?: SUMMARY_ROWS - 1);
}

static void add_threads(const struct sheet *sheet, struct table *table, size_t count)
{
	add_plain(sheet, table, "Threads", &sheet->threads, count);
	add_rest(sheet, table, &sheet->threads, MIN(count, sheet->threads.len));
}

static int heaviest_first(const void *left, const void *right)
{
	return COMPARE(((const struct owner_origin *)right)->made.bytes, ((const struct owner_origin *)left)->made.bytes) ?: COMPARE(((const struct owner_origin *)left)->stack, ((const struct owner_origin *)right)->stack);
}

static void add_stack(const struct sheet *sheet, struct table *table,
		      const struct owner_origin *part)
{
	const struct allocation_stack *stack = &sheet->allocations->stacks.items[part->stack];
	autofree char *class = class_display_name(stack->class_name),
		      *thread = text_printable(stack->thread);
	autofree char *words = xasprintf("%s," BREAK "on %s", class, thread),
		      *text = with_caution(words, part->made.samples);
	size_t own =
		allocations_own_frame(sheet->allocations, stack, 0) % MAX(stack->frames.len, 1);
	size_t shown =
		MIN(stack->frames.len, sheet->report->top ? SIZE_MAX : MAX(own + 2, FEW_FRAMES));

	add_line(sheet, table, part->made.bytes, (double)part->made.bytes * (double)stack->age_ns,
		 text);
	for (size_t i = 0; i < shown; i++)
		add_detail(table,
			   allocation_frame_words(
				   &sheet->allocations->frames.items[stack->frames.items[i]]));
	if (shown < stack->frames.len)
		add_detail(table, xasprintf("(%zu more; --top shows whole stacks)",
					    stack->frames.len - shown));
	else if (stack->end != FRAMES_WHOLE)
		add_detail(table, xstrdup(allocation_stack_label(stack)));
}

static void add_stacks(const struct sheet *sheet, struct table *table, size_t count)
{
	autovec VEC(struct owner_origin) parts = { 0 };

	vec_for_each(site, &sheet->sites)
		vec_for_each(part, &site->parts)
			vec_push(&parts, *part);
	vec_sort(&parts, heaviest_first);
	add_heading(sheet, table, "Class, threads and stack");
	for (size_t i = 0; i < MIN(count, parts.len); i++)
		add_stack(sheet, table, &parts.items[i]);
}

static void add_owner(const struct sheet *sheet, struct table *table,
		      const struct capture_owner *owner, uint64_t bytes)
{
	autogroups allocation_groups sites =
		allocation_groups_of(sheet->allocations, owner, BY_SITE);
	autofree char *headline = owner_words_headline(owner, 0, detail_columns(sheet));

	table_add(table, show_size(bytes).text, show_share(bytes, sheet->whole_bytes).text,
		  show_size(owner->retained_bytes).text, headline);
	for (size_t i = 0; i < MIN(sites.len, sheet->report->top ?: SITES_PER_OWNER); i++) {
		const struct allocation_group *site = &sites.items[i];
		autofree char *words = allocation_site_words(sheet->allocations, site);
		autofree char *text = with_caution(words, site->sum.samples);

		if (i && !sheet->report->top && site->sum.bytes < bytes / 10)
			break;
		add_detail(table, xasprintf("%s made at" BREAK "%s",
					    show_share(site->sum.bytes, bytes).text, text));
		if (!i || sheet->report->top)
			add_detail(table, allocation_caller_words(sheet->allocations, site,
								  detail_columns(sheet)));
	}
	add_detail(table, owner_words_path(owner, detail_columns(sheet), detail_columns(sheet)));
}

/* The owners come by what they have gained, since the largest need not be the one that grows. */
static void add_owners(const struct sheet *sheet, struct table *table, size_t count)
{
	const owner_list *owners = &sheet->report->capture->owners;
	uint64_t rest = allocations_total(sheet->allocations, true).bytes;
	autovec VEC(struct owner_origin) gains = { 0 };

	for (uint32_t i = 0; i < owners->len; i++) {
		struct owner_origin gain = { i };

		vec_for_each(origin, &owners->items[i].origins)
			sampled_amount_add(&gain.made, origin->made);
		if (gain.made.bytes)
			vec_push(&gains, gain);
	}
	vec_sort(&gains, heaviest_first);
	table_add(table, "New", "Share", "Retained", "Owner");
	for (size_t i = 0; i < MIN(MIN(count, gains.len), sheet->report->top ?: MAX_OWNERS); i++) {
		add_owner(sheet, table, &owners->items[gains.items[i].stack],
			  gains.items[i].made.bytes);
		rest -= MIN(rest, gains.items[i].made.bytes);
	}
	if (rest > sheet->whole_bytes / 1000)
		table_add(table, show_size(rest).text, show_share(rest, sheet->whole_bytes).text,
			  NULL, "the rest, in small parts");
}

/* Names may wrap, so it takes rows away until the table fits. */
static void write_fitted(const struct sheet *sheet,
			 void (*add)(const struct sheet *sheet, struct table *table, size_t count),
			 size_t lines, FILE *out)
{
	for (size_t count = lines;; count--) {
		autotable struct table table =
			table_new(sheet->allocations->is_live ? "rrrl" : "rrl");

		table.wraps = true;
		add(sheet, &table, sheet->report->top ?: count);
		if (sheet->report->top || count <= 1 || table_lines(&table, sheet->width) <= lines)
			return table_print(&table, sheet->width, out);
	}
}

void text_write_allocations(const struct report *report, size_t lines, FILE *out)
{
	const struct capture *capture = report->capture;
	const struct allocations *allocations = &capture->allocations;
	enum view_id view = report->view->id;
	struct sheet sheet = {
		report,
		allocations,
		allocations_total(allocations, allocations->is_live).bytes +
			(capture_is_of_allocations(capture) ? capture->focus.excluded_bytes : 0),
		report->columns ?: PROSE_COLUMNS,
		allocation_groups_of(allocations, NULL, BY_SITE),
		allocation_groups_of(allocations, NULL, BY_CLASS),
		allocation_groups_of(allocations, NULL, BY_THREAD)
	};

	if (!sheet.sites.len && view == VIEW_OWNER && !capture->focus.pattern)
		text_write_owners(report, lines, out);
	else if (!sheet.sites.len)
		fputs(allocations->is_live ? "No sampled object is known to be alive.\n" :
					     "No allocation was sampled.\n",
		      out);
	else
		write_fitted(&sheet,
			     view == VIEW_OWNER	 ? add_owners :
			     view == VIEW_STACK	 ? add_stacks :
			     view == VIEW_THREAD ? add_threads :
						   add_sites,
			     lines, out);
	allocation_groups_free(&sheet.sites);
	allocation_groups_free(&sheet.classes);
	allocation_groups_free(&sheet.threads);
}

void text_write_allocation_head(const struct report *report, FILE *out)
{
	autofree char *rate = allocation_rate_words(report->capture);

	text_write_paragraph(rate, report->columns, out);
	text_write_jvm(&report->capture->jvm, report->capture->time_ns, report->columns, out);
	fputc('\n', out);
}

void text_write_allocation_foot(const struct report *report, FILE *out)
{
	const struct capture *capture = report->capture;
	autofree char *method = allocation_method_words(capture);
	autofree char *line =
		xasprintf("%s%s%s", capture->quality.complete ? "" : "INCOMPLETE. ",
			  capture->quality.approximate ? "Approximate. " : "", method);

	if (capture->allocations.is_live && capture->allocations.collections &&
	    capture_is_of_allocations(capture))
		text_write_paragraph(
			"Some may have died since a collection last looked at them. With --by "
			"owner lull checks that, and names the fields that keep them.",
			report->columns, out);
	text_write_paragraph(line, report->columns, out);
}
