/* The first screen of `--live`: the owners, with as much about each as there are lines for. */
#include "base/text.h"
#include "export/outside.h"
#include "export/owner_words.h"
#include "export/steps.h"
#include "export/table.h"
#include "export/text.h"
#include "export/value_words.h"

#define MAX_OWNERS 5
#define MAX_DEAD_LOADERS 3
#define MAX_FINDINGS 3
/* Of the bytes shown: a major owner is always listed, and a notable one if only by its name. */
#define MAJOR_PERCENT 10
#define NOTABLE_PERCENT 5
#define LEAST_PERCENT 1
/* Of a size and a share, with their gaps; and of the indent of what is said about an owner. */
#define FIGURE_COLUMNS 19
#define DETAIL "  "

/* How much is said. Each includes those before it. */
enum detail { HIDDEN, HEADLINE, SHORT_PATH, FACTS, LONG_PATH };

struct screen {
	const struct capture *capture;
	size_t width, lines;
	uint64_t bytes, whole_bytes; /* of the classes in focus, and of all */
	uint64_t *objects; /* by owner */
	findings outside;
	bool has_whole_values;
	/* For each owner, then for each group of dead loaders, then for each finding. */
	enum detail *details;
};

static void add_detail(struct table *table, char *text)
{
	autofree char *line = xasprintf(DETAIL "%s", text);

	if (*text)
		table_add(table, NULL, NULL, line);
	free(text);
}

/* Of what is said about an owner. A second line is indented, and the first seldom is full. */
static size_t columns_for(const struct screen *screen, enum detail detail)
{
	size_t room = screen->width - MIN(screen->width, FIGURE_COLUMNS + strlen(DETAIL));

	return detail == LONG_PATH ? room + room * 3 / 4 : room;
}

static void add_bytes(const struct screen *screen, struct table *table, uint64_t bytes,
		      const char *text)
{
	table_add(table, show_size(bytes).text, show_share(bytes, screen->whole_bytes).text, text);
}

static void add_owner(const struct screen *screen, struct table *table, size_t index)
{
	const struct capture_owner *owner = &screen->capture->owners.items[index];
	enum detail detail = screen->details[index];
	autofree char *headline = owner_words_headline(
		owner, screen->objects[index], columns_for(screen, detail) + strlen(DETAIL));
	autotexts text_list values = { 0 };

	if (owner_is_native(owner))
		table_add(table, show_size(owner->native_bytes).text, "native", headline);
	else
		add_bytes(screen, table, owner->retained_bytes, headline);
	if (detail < SHORT_PATH)
		return;
	add_detail(table, value_words_stack(owner));
	value_words_of_owner(
		owner, screen->has_whole_values ? WHOLE_VALUES : columns_for(screen, SHORT_PATH),
		&values);
	vec_for_each(line, &values)
		add_detail(table, xstrdup(*line));
	add_detail(table, detail < FACTS ? owner_words_cautions(owner) : owner_words_facts(owner));
	add_detail(table, owner_words_path(owner, columns_for(screen, SHORT_PATH),
					   columns_for(screen, detail)));
}

static void add_owners(const struct screen *screen, struct table *table)
{
	const struct capture *capture = screen->capture;
	uint64_t rest = screen->bytes;
	size_t hidden = 0;
	autofree char *more = NULL;

	for (size_t i = 0; i < capture->owners.len; i++) {
		hidden += !screen->details[i];
		if (!screen->details[i])
			continue;
		add_owner(screen, table, i);
		rest -= MIN(rest, capture->owners.items[i].retained_bytes);
	}
	more = xasprintf("the rest, with %s more owner%s" BREAK "(--top all shows them)",
			 show_count(hidden).text, hidden == 1 ? "" : "s");
	if (rest || hidden)
		add_bytes(screen, table, rest, hidden ? more : "the rest, in small parts");
}

static void add_total(const struct screen *screen, struct table *table)
{
	const struct capture *capture = screen->capture;
	const char *total = capture->focus.pattern ? "total in focus" : "total";
	autofree char *text = xasprintf("%s;" BREAK "%s more not reached," BREAK "%s", total,
					show_size(capture->heap.unreached_bytes).text,
					text_of_unreached(capture));

	add_bytes(screen, table, screen->bytes,
		  capture->focus.pattern || capture->heap.unreached_bytes == UNKNOWN ? total :
										       text);
}

/* It leads if it is more than all that was reached, and the reading is in doubt. */
static void add_unreached(const struct screen *screen, bool leading, struct table *table)
{
	const struct unreached *largest = owner_words_notable_unreached(screen->capture);
	autofree char *words = NULL, *text = NULL;

	if (!largest ||
	    leading != (screen->capture->quality.approximate && largest->bytes > screen->bytes))
		return;
	words = owner_words_unreached(largest);
	text = xasprintf("dead, or missed:" BREAK "%s", words);
	table_add(table, show_size(largest->bytes).text, NULL, text);
}

/* They come below the total, since their bytes are among those of the owners. */
static void add_dead_loaders(const struct screen *screen, struct table *table)
{
	const enum detail *detail = screen->details + screen->capture->owners.len;
	size_t hidden = 0;
	autofree char *more = NULL;

	vec_for_each(loaders, &screen->capture->dead_loaders) {
		autofree char *text = *detail ? owner_words_dead_loaders(loaders) : NULL;

		hidden += !*detail;
		if (*detail)
			add_bytes(screen, table, loaders->retained_bytes, text);
		if (*detail >= SHORT_PATH && loaders->path.len > 1)
			add_detail(table,
				   steps_text(&loaders->path, columns_for(screen, SHORT_PATH),
					      columns_for(screen, *detail)));
		detail++;
	}
	more = xasprintf("(dead loaders of %s more kind%s)", show_count(hidden).text,
			 hidden == 1 ? "" : "s");
	if (hidden)
		table_add(table, NULL, NULL, more);
}

static char *describe_finding(const struct finding *finding)
{
	struct figure count = show_count(finding->count);

	if (!strcmp(finding->where, "metaspace"))
		return xasprintf("metaspace of %s %s", count.text, finding->what);
	return finding->count == UNKNOWN ? xstrdup(finding->what) :
					   xasprintf("%s (%s)", finding->what, count.text);
}

/* Native memory comes first where it outweighs every owner. */
static bool leads(const struct screen *screen, const struct finding *finding)
{
	const struct capture_owner *first = screen->capture->owners.items;

	return !strcmp(finding->where, "native") && screen->capture->owners.len &&
	       finding->bytes > first->retained_bytes + first->native_bytes;
}

static void add_findings(const struct screen *screen, bool leading, struct table *table)
{
	const struct capture *capture = screen->capture;
	const enum detail *detail =
		screen->details + capture->owners.len + capture->dead_loaders.len;

	vec_for_each(finding, &screen->outside) {
		autofree char *holder = owner_words_name(finding->holder);
		autofree char *what = describe_finding(finding);
		autofree char *text = xasprintf("%s%s%s", holder, *holder ? ":" BREAK : "", what);

		if (*detail++ && leads(screen, finding) == leading)
			table_add(table, show_size(finding->bytes).text, "native", text);
	}
}

static struct table draw(const struct screen *screen)
{
	struct table table = table_new("rrl");

	table.wraps = true;
	table_add(&table, "Retained", "Share", "Owner");
	add_unreached(screen, true, &table);
	add_findings(screen, true, &table);
	add_owners(screen, &table);
	add_total(screen, &table);
	add_unreached(screen, false, &table);
	add_dead_loaders(screen, &table);
	add_findings(screen, false, &table);
	return table;
}

static bool fits(const struct screen *screen)
{
	autotable struct table table = draw(screen);

	return table_lines(&table, screen->width) <= screen->lines;
}

/*
 * Says that much about each of a run of owners, dead loaders or findings, where it fits. None is
 * shown without those before it. Returns the end of those that are shown.
 */
static size_t say_more(struct screen *screen, size_t first, size_t end, enum detail detail)
{
	for (size_t i = first; i < end; i++) {
		enum detail before = screen->details[i];

		screen->details[i] = MAX(before, detail);
		if (!fits(screen))
			screen->details[i] = before;
		if (!screen->details[i])
			return i;
	}
	return end;
}

/* What a share is taken of, to tell what matters. */
static uint64_t weight_of(const struct screen *screen)
{
	uint64_t weight = screen->bytes;

	vec_for_each(owner, &screen->capture->owners)
		weight += owner->native_bytes;
	return weight;
}

static size_t owners_above(const struct screen *screen, unsigned percent)
{
	const owner_list *owners = &screen->capture->owners;
	uint64_t least = weight_of(screen) / 100 * percent;
	size_t count = MIN(owners->len, 1);

	while (count < MIN(owners->len, MAX_OWNERS) &&
	       owners->items[count].retained_bytes + owners->items[count].native_bytes >= least)
		count++;
	return count;
}

static size_t findings_above(const struct screen *screen, unsigned percent)
{
	size_t count = 0;

	vec_for_each(finding, &screen->outside)
		count += finding->bytes >= weight_of(screen) / 100 * percent;
	return count;
}

static void set_details(struct screen *screen, size_t first, size_t count, enum detail detail)
{
	for (size_t i = first; i < first + count; i++)
		screen->details[i] = detail;
}

static void fill_lines(struct screen *screen)
{
	const struct capture *capture = screen->capture;
	size_t major = owners_above(screen, MAJOR_PERCENT),
	       shown = owners_above(screen, LEAST_PERCENT);
	size_t dead = capture->owners.len, outside = dead + capture->dead_loaders.len;
	size_t dead_end = MIN(outside, dead + MAX_DEAD_LOADERS);

	/* These are shown even where notes have left no room. */
	set_details(screen, 0, major, HEADLINE);
	set_details(screen, 0, MIN(major, 1), FACTS);
	set_details(screen, dead, MIN(dead_end - dead, 1), HEADLINE);
	set_details(screen, outside, MIN(findings_above(screen, MAJOR_PERCENT), 1), HEADLINE);

	say_more(screen, 0, major, SHORT_PATH);
	say_more(screen, dead, dead_end, HEADLINE);
	say_more(screen, outside, outside + findings_above(screen, NOTABLE_PERCENT), HEADLINE);
	say_more(screen, major, owners_above(screen, NOTABLE_PERCENT), HEADLINE);
	say_more(screen, outside, outside + findings_above(screen, LEAST_PERCENT), HEADLINE);
	say_more(screen, 0, major, FACTS);
	shown = say_more(screen, major, shown, SHORT_PATH);
	say_more(screen, dead, dead_end, SHORT_PATH);
	say_more(screen, major, shown, FACTS);
	say_more(screen, 0, shown, LONG_PATH);
	say_more(screen, dead, dead_end, LONG_PATH);
}

static void show_top(struct screen *screen, size_t top)
{
	size_t owners = screen->capture->owners.len, dead = screen->capture->dead_loaders.len;

	set_details(screen, 0, MIN(owners, top), LONG_PATH);
	set_details(screen, owners, MIN(dead, MAX(top, MAX_DEAD_LOADERS)), LONG_PATH);
	set_details(screen, owners + dead, screen->outside.len, HEADLINE);
}

static uint64_t *count_objects(const struct capture *capture)
{
	autofree uint32_t *owner_of = path_tree_owners(&capture->retained);
	uint64_t *objects = xcalloc(capture->owners.len, sizeof(*objects));

	for (size_t i = 0; i < capture->retained.len; i++)
		if (owner_of[i] != NO_INDEX)
			objects[owner_of[i]] += capture->retained.items[i].instances;
	return objects;
}

void text_write_owners(const struct report *report, size_t lines, FILE *out)
{
	const struct capture *capture = report->capture;
	autofree enum detail *details = xcalloc(
		capture->owners.len + capture->dead_loaders.len + MAX_FINDINGS, sizeof(*details));
	autofree uint64_t *objects = count_objects(capture);
	uint64_t bytes = capture_total(capture).bytes;
	struct screen screen = { .capture = capture,
				 .width = report->columns ?: PROSE_COLUMNS,
				 .lines = lines,
				 .has_whole_values = report->top,
				 .bytes = bytes,
				 .whole_bytes = bytes + capture->focus.excluded_bytes,
				 .objects = objects,
				 .outside = outside_findings_beside_owners(capture, MAX_FINDINGS),
				 .details = details };
	autotable struct table table = { 0 };

	if (report->top)
		show_top(&screen, report->top);
	else
		fill_lines(&screen);
	table = draw(&screen);
	table_print(&table, screen.width, out);
	findings_free(&screen.outside);
}
