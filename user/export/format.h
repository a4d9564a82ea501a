/*
 * The output formats. To add one, define a struct format in a file of its own and list it in
 * format.c. Writers only write: whoever owns the stream checks it for errors.
 */
#pragma once

#include <stdio.h>

#include "export/view.h"
#include "model/recording.h"

#define TOP_DEFAULT 0
#define TOP_ALL SIZE_MAX

/* A capture, and how the user wants to see it. */
struct report {
	const struct capture *capture;
	const struct view *view;
	size_t top;
	size_t columns; /* of the terminal, or 0 for a file or a pipe, where no name is shortened */
	size_t rows; /* of the terminal, or 0 */
	/* A page then links to others. A profile has no names of threads, and no time: see pprof.h.
	 */
	bool is_served;
	bool omits_warnings; /* of a diff, since its reader gets them on standard error */
};

/*
 * Writes a recording as it happens. begin() returns the state that the others get, and end() frees.
 */
struct recording_writer {
	void *(*begin)(const struct recording_header *header, FILE *out);
	void (*event)(void *state, const struct event *event);
	void (*end)(void *state, const struct recording_summary *summary);
};

struct format {
	const char *name;
	const char *suffixes[2];
	enum view_id default_view;
	bool has_rows; /* so that --top means something */
	bool is_binary; /* always gzipped, and not for a terminal */
	bool (*can_show)(const struct view *view); /* NULL if it can show all */
	void (*write)(const struct report *report, FILE *out); /* NULL if it is only for events */
	void (*write_diff)(const struct report *report, const struct diff *diff,
			   FILE *out); /* or NULL */
	const struct recording_writer *recording; /* NULL if it has no form for events */
};

extern const struct format format_text, format_json, format_histo, format_collapsed, format_pprof,
	format_speedscope, format_chrome, format_html;

/* Up to a NULL. */
extern const struct format *const formats[];

/* NULL if there is none of that name. */
const struct format *format_named(const char *name);

/* Sites or stacks for allocations. Else the owners, else the paths, if the capture has them and the
 * format can show them. */
const struct view *format_default_view(const struct format *format, const struct capture *capture);

/* The same for what both captures have. */
const struct view *format_default_diff_view(const struct format *format,
					    const struct capture *before,
					    const struct capture *after);

/* What the end of a file's name says about its contents. */
struct file_type {
	const struct format *format; /* NULL if it names none */
	bool gzip;
	const char *foreign_suffix; /* set if it promises something that lull does not write */
};

struct file_type file_type_of(const char *path);
