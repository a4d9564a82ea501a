/* What text, pages and the log say of a verdict. Each result is the caller's to free. */
#pragma once

#include "model/verdict.h"

/* The verdict in a sentence or two. Of a JVM that has ended, how it did. */
char *verdict_words_headline(const struct history *history,
			     const struct verdict *verdict) never_null;

/* What the suspects rest on, and what it covers; or NULL if that is of no use. */
char *verdict_words_basis(const struct verdict *verdict);

/* Why it may be old; or NULL. */
char *verdict_words_failures(const struct verdict *verdict);

/* When it started, and the errors that it threw. */
char *verdict_words_life(const struct history *history) never_null;

/* What the last capture found, as the heading of the last owners; or NULL. */
char *verdict_words_last_trace(const struct history *history);
char *verdict_words_last_census(const struct history *history);

/* "ManagerBase.sessions: 15,000 StandardSession" */
char *verdict_words_series(const struct series *series, uint64_t count) never_null;

/* "4.1 MiB, growing by 706 MiB and 36,000 entries an hour; the heap is full in 8 min" */
char *verdict_words_growth(const struct suspect *suspect) never_null;

/* The lines beneath a suspect: its classes, its path, and where it was made. */
text_list verdict_words_details(const struct suspect *suspect);
