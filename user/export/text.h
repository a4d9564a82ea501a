/* The parts of the text format. */
#pragma once

#include "base/units.h"
#include "export/format.h"

/* Sentences, and the list of owners, keep to this width in a file or a pipe too. */
#define PROSE_COLUMNS 80

/* One line that names the JVM. `columns` is as in struct report. */
void text_write_jvm(const struct jvm_info *jvm, uint64_t now_ns, size_t columns, FILE *out);

/* Breaks lines at spaces, and indents all but the first. */
void text_write_paragraph(const char *raw, size_t columns, FILE *out);

void text_write_diff(const struct report *report, const struct diff *diff, FILE *out);

/* Each keeps to `lines` if it can, unless the user has asked for a number of rows. */
void text_write_rows(const struct report *report, size_t lines, FILE *out);
void text_write_regions(const struct report *report, size_t lines, FILE *out);

void text_write_owners(const struct report *report, size_t lines, FILE *out);
void text_write_threads(const struct report *report, size_t lines, FILE *out);
void text_write_waste(const struct report *report, size_t lines, FILE *out);
void text_write_loaders(const struct report *report, size_t lines, FILE *out);

/* For the views that show allocations. The foot lacks the notes. */
void text_write_allocation_head(const struct report *report, FILE *out);
void text_write_allocations(const struct report *report, size_t lines, FILE *out);
void text_write_allocation_foot(const struct report *report, FILE *out);

/* Groups of loaders by their metaspace, for a diff. */
extern const struct view text_view_metaspace;

/* Only if it has a limit, since its usage may otherwise be the whole host's. Says if it wrote. */
bool text_write_cgroup(const char *label, const struct capture_memory *memory, FILE *out);
void text_write_memory(const struct capture_memory *memory, FILE *out);
/* One line, and only if they are many more than any JVM has. */
void text_write_unexplained(const struct capture_memory *memory, FILE *out);
void text_write_memory_diff(const struct capture_memory *before, const struct capture_memory *after,
			    FILE *out);

struct path_line {
	char *text; /* indented, with BREAKs; the caller frees it */
	const struct row *row;
};

typedef VEC(struct path_line) path_lines;

/* Takes the steps within collections out of a tree of paths, unless the user has asked for all. */
void text_simplify_paths(const struct report *report, struct row *root);

/* With its count of threads; on a terminal, without a package past `columns`. To be freed. */
char *text_row_name(const struct report *report, const struct row *row, size_t columns) never_null;

/* The heaviest `lines` of a tree of paths. Those wider than `columns` lose detail. */
void text_list_paths(const struct report *report, const struct row *root, size_t lines,
		     size_t columns, path_lines *out);

/* What the bytes that were not reached are, as far as the capture can tell. */
static inline const char *text_of_unreached(const struct capture *capture)
{
	return capture->quality.complete && !capture->quality.approximate ? "probably garbage" :
									    "perhaps in use";
}

/* How many of `count` rows to show in `lines`, of which one goes to the rest if there is any. */
size_t text_rows_to_show(const struct report *report, size_t count, size_t lines);

extern const struct recording_writer text_recording_writer;

/* "+1.5 MiB", "-20", "0 B" */
struct change {
	char text[1 + sizeof(struct figure)];
};

struct change text_show_change(uint64_t before, uint64_t after, struct figure (*show)(uint64_t));

void text_write_owner_changes(const struct report *report, const struct diff *diff, size_t lines,
			      FILE *out);

/* "+/-1.5 MiB": the longer of its two sides. */
struct figure text_show_margin(struct margin margin);
