/* The runs of JVMs that `lull watch` has seen: how they ended, and what grew in them. */
#pragma once

#include <stdio.h>

#include "model/suspects.h"

struct run_report {
	const struct history *history;
	const char *last_capture; /* its path, or NULL */
	size_t captures;
};

/* `columns` is as in struct report. */
void history_write_text(const struct run_report *runs, size_t count, size_t columns, FILE *out);
void history_write_json(const struct run_report *runs, size_t count, FILE *out);
void history_write_html(const struct run_report *runs, size_t count, FILE *out);

/* For text and HTML alike: a paragraph each, for the caller to free. */
char *run_describe(const struct run_report *run) never_null;
char *verdict_describe(const struct verdict *verdict) never_null;
