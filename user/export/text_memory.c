/* The process's memory and its class loaders, as text. */
#include "base/text.h"
#include "base/units.h"
#include "export/outside.h"
#include "export/owner_words.h"
#include "export/table.h"
#include "export/text.h"
#include "export/wrap.h"
#include "model/names.h"

#define REPEATS_SHOWN 3
#define NOTABLE_UNEXPLAINED_BYTES (128 * MIB)
/* What the figures of loaders take at most. */
#define FIGURE_COLUMNS 51

/* Nine columns fit a screen only with one unit for all. */
static struct figure show_mib(const char *sign, uint64_t bytes)
{
	struct figure figure = { "-" };

	if (bytes != UNKNOWN)
		snprintf(figure.text, sizeof(figure.text), "%s%.*f", sign, bytes < 100 * MIB,
			 (double)bytes / MIB);
	return figure;
}

static struct figure show_growth(uint64_t before, uint64_t after)
{
	const char *sign = after > before ? "+" : after < before ? "-" : "";

	return show_mib(sign, MAX(before, after) == UNKNOWN ?
				      UNKNOWN :
				      MAX(before, after) - MIN(before, after));
}

static struct table memory_table(const char *corner)
{
	struct table table = table_new("lrrrrrrrr");
	const char *cells[TABLE_MAX_COLUMNS] = { corner, "RSS" };

	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++)
		cells[2 + i] = memory_part_names[i].heading;
	table_add_row(&table, cells);
	return table;
}

static void add_figures(struct table *table, const char *label, const char *whole,
			const struct figure *parts)
{
	const char *cells[TABLE_MAX_COLUMNS] = { label, whole };

	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++)
		cells[2 + i] = parts[i].text;
	table_add_row(table, cells);
}

/* A table leaves out a column of "-", but an unknown part must be seen to be one. */
static struct figure or_unknown(struct figure figure)
{
	return strcmp(figure.text, "-") ? figure : (struct figure){ "?" };
}

bool text_write_cgroup(const char *label, const struct capture_memory *memory, FILE *out)
{
	if (memory->cgroup_usage == UNKNOWN || memory->cgroup_limit == UNKNOWN)
		return false;
	fprintf(out, "%s%s used, %s limit", label, show_size(memory->cgroup_usage).text,
		show_size(memory->cgroup_limit).text);
	return true;
}

void text_write_memory(const struct capture_memory *memory, FILE *out)
{
	struct figure resident[NR_MEMORY_PARTS], committed[NR_MEMORY_PARTS] = { 0 };
	autotable struct table table = memory_table("MiB");

	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++) {
		resident[i] = or_unknown(show_mib("", memory->parts[i].resident));
		if (i < MEMORY_MAPPED_FILES)
			committed[i] = or_unknown(show_mib("", memory->parts[i].committed));
	}
	add_figures(&table, "resident", or_unknown(show_mib("", memory->rss)).text, resident);
	add_figures(&table, "committed", NULL, committed);
	table_print(&table, 0, out);
}

void text_write_unexplained(const struct capture_memory *memory, FILE *out)
{
	uint64_t bytes = memory->parts[MEMORY_UNEXPLAINED].resident;

	if (bytes == UNKNOWN || bytes < NOTABLE_UNEXPLAINED_BYTES ||
	    memory->unexplained[UNEXPLAINED_OTHER] == UNKNOWN)
		return;
	fputs("Unexplained:", out);
	for (enum unexplained_part i = 0; i < NR_UNEXPLAINED_PARTS; i++)
		fprintf(out, " %s %s%s", unexplained_part_names[i].heading,
			or_unknown(show_mib("", memory->unexplained[i])).text,
			i + 1 < NR_UNEXPLAINED_PARTS ? "," : "\n");
}

void text_write_memory_diff(const struct capture_memory *before, const struct capture_memory *after,
			    FILE *out)
{
	struct figure figures[NR_MEMORY_PARTS], growth[NR_MEMORY_PARTS];
	autotable struct table table = memory_table("MiB");
	bool had_limit;

	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++) {
		figures[i] = or_unknown(show_mib("", after->parts[i].resident));
		growth[i] = or_unknown(
			show_growth(before->parts[i].resident, after->parts[i].resident));
	}
	add_figures(&table, "resident", or_unknown(show_mib("", after->rss)).text, figures);
	add_figures(&table, "growth", or_unknown(show_growth(before->rss, after->rss)).text,
		    growth);
	had_limit = text_write_cgroup("Cgroup before: ", before, out);
	if (text_write_cgroup(had_limit ? "; after: " : "Cgroup after: ", after, out) || had_limit)
		fputc('\n', out);
	table_print(&table, 0, out);
}

static void add_remark(struct table *table, char *remark)
{
	table_add(table, NULL, NULL, NULL, NULL, NULL, remark);
	free(remark);
}

/* `taken` is what else is on its line. */
static char *class_to_fit(const struct report *report, const char *jcmd_name, size_t taken)
{
	autofree char *name = class_display_name(jcmd_name);

	return text_row_name(report, &(struct row){ name },
			     report->columns - MIN(report->columns, FIGURE_COLUMNS + taken));
}

static void add_group(struct table *table, const struct report *report,
		      const struct loader_group *group)
{
	autofree char *holder = outside_loader_holder(report->capture, group);
	autofree char *name = class_to_fit(report, group->name, 0);
	autofree char *holders = owner_words_name(holder ?: "");

	table_add(table, show_count(group->loaders).text, show_count(group->defined).text,
		  show_size(group->metaspace).text,
		  show_size(class_shares_sum(&group->classes).bytes).text,
		  show_size(group->retained_bytes).text, name);
	if (holder && group->loaders > 1)
		add_remark(table, xasprintf("  held by" BREAK "%s", holders));
	for (size_t i = 0; i < MIN(group->repeated.len, report->top ?: REPEATS_SHOWN); i++) {
		autofree char *class = class_to_fit(report, group->repeated.items[i].name,
						    strlen("  10 copies of "));

		add_remark(table,
			   xasprintf("  %s copies of" BREAK "%s",
				     show_count(group->repeated.items[i].copies).text, class));
	}
}

void text_write_loaders(const struct report *report, size_t lines, FILE *out)
{
	const struct capture *capture = report->capture;
	autotable struct table table = table_new("rrrrrl");
	uint64_t loaders = 0, defined = 0, bytes = 0, metaspace = 0;
	size_t shown = 0;

	table.wraps = true;
	table_add(&table, "Loaders", "Classes", "Metaspace",
		  capture->focus.pattern ? "In focus" : "Heap", "Retained", "Class of loader");
	vec_for_each(group, &capture->loaders) {
		size_t before = table.cells.len;

		if (shown == (size_t)(group - capture->loaders.items) &&
		    shown < (report->top ?: SIZE_MAX)) {
			add_group(&table, report, group);
			/* The rest, the total and the line below it are still to come. */
			if (report->top || !shown ||
			    table_lines(&table, report->columns) + 3 <= lines)
				shown++;
			else
				while (table.cells.len > before)
					free(table.cells.items[--table.cells.len]);
		}
		loaders += group->loaders;
		defined += group->defined;
		metaspace = group->metaspace == UNKNOWN ? UNKNOWN : metaspace + group->metaspace;
		bytes += class_shares_sum(&group->classes).bytes;
	}
	if (shown < capture->loaders.len)
		add_remark(&table,
			   xasprintf("(%s more)", show_count(capture->loaders.len - shown).text));
	table_add(&table, show_count(loaders).text, show_count(defined).text,
		  show_size(metaspace).text, show_size(bytes).text, NULL, "total");
	table_print(&table, report->columns, out);
	if (capture->memory.present && metaspace != UNKNOWN)
		fprintf(out, "Of that metaspace %s is used, %s of it in class space.\n",
			show_size(capture->memory.parts[MEMORY_METASPACE].used).text,
			show_size(capture->memory.class_space.used).text);
}

/* The loaders as rows, which weigh their metaspace. */
static void build_metaspace(const struct capture *capture, struct row *root)
{
	vec_for_each(group, &capture->loaders) {
		if (group->metaspace == UNKNOWN)
			continue;
		vec_push(&root->children,
			 (struct row){ class_display_name(group->name), .instances = group->loaders,
				       .bytes = group->metaspace });
		root->instances += group->loaders;
		root->bytes += group->metaspace;
	}
}

const struct view text_view_metaspace = { "loader", "Metaspace of", VIEW_LOADER,
					  .build = build_metaspace };
