/* The runs of JVMs that `lull watch` has seen: how they ended, and what grew in them. */
#pragma once

#include <stdio.h>

#include "model/verdict.h"

#define LAST_OWNERS_SHOWN 5

struct run_report {
	const struct history *history;
	const char *last_capture; /* its path, or NULL */
	size_t captures;
};

/* `columns` is as in struct report. */
void history_write_text(const struct run_report *runs, size_t count, size_t columns, FILE *out);
void history_write_json(const struct run_report *runs, size_t count, FILE *out);
void history_write_html(const struct run_report *runs, size_t count, FILE *out);

/* For other pages: one run's sections, its verdict as a badge, and its suspects as a list. */
void history_put_sections(const struct history *history, size_t number, FILE *out);
void history_put_badge(const struct history *history, enum health health, FILE *out);
void history_put_suspects(const struct verdict *verdict, bool has_details, FILE *out);
