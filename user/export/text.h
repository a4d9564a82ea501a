/* The parts of the text format. */
#pragma once

#include "base/units.h"
#include "export/format.h"

/* One line that names the JVM. `columns` is as in struct report. */
void text_write_jvm(const struct jvm_info *jvm, uint64_t now_ns, size_t columns, FILE *out);

/* Breaks lines at spaces, and indents all but the first. */
void text_write_paragraph(const char *raw, size_t columns, FILE *out);

void text_write_diff(const struct report *report, const struct diff *diff, FILE *out);

/* Each keeps to `lines` if it can, unless the user has asked for a number of rows. */
void text_write_rows(const struct report *report, size_t lines, FILE *out);
void text_write_regions(const struct report *report, size_t lines, FILE *out);

void text_write_loaders(const struct report *report, size_t lines, FILE *out);

/* Groups of loaders by their metaspace, for a diff. */
extern const struct view text_view_metaspace;

/* The cgroup's figures, with no line end; the table of the parts; and both for a diff. */
void text_write_cgroup(const char *label, const struct capture_memory *memory, FILE *out);
void text_write_memory(const struct capture_memory *memory, FILE *out);
void text_write_memory_diff(const struct capture_memory *before, const struct capture_memory *after,
			    FILE *out);

struct path_line {
	char *text; /* indented; the caller frees it */
	const struct row *row;
};

typedef VEC(struct path_line) path_lines;

/* The heaviest `lines` of a tree of paths. Those wider than `columns` lose detail. */
void text_list_paths(const struct row *root, size_t lines, size_t columns, path_lines *out);

/* How many of `count` rows to show in `lines`, of which one goes to the rest if there is any. */
size_t text_rows_to_show(const struct report *report, size_t count, size_t lines);

extern const struct recording_writer text_recording_writer;

/* "+/-1.5 MiB": the longer of its two sides. */
struct figure text_show_margin(struct margin margin);
