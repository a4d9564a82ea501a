/* The rows of a page's table of owners, in the words that text has. page/owners.js shows them. */
#pragma once

#include <stdio.h>

#include "model/diff.h"

/* The lines "owner" and "dead_loaders". */
void html_put_owners(const struct capture *capture, FILE *data);

/* The line "least_change", and a line "change" for each owner that changed by that much. */
void html_put_owner_changes(const struct diff *diff, FILE *data);

/* NULL if no structure is worth naming. The caller frees it. */
char *html_words_of_unreached(const struct capture *capture);
