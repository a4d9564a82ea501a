/* Pages that are plain HTML, in the style of a capture's. page/plain.js is their script. */
#pragma once

#include <stdio.h>

#include "base/base.h"

/*
 * The title is taken as markup_text() takes its text. A page that is served renews those children
 * of its <main> that have an id.
 */
void markup_begin(FILE *out, const char *title, bool is_served);
void markup_end(FILE *out);

/* Text from the target, for an element or a quoted attribute. */
void markup_text(FILE *out, const char *format, ...) printf_like(2);

/* Takes such text, and writes nothing for NULL. */
void markup_paragraph(FILE *out, const char *classes, char *text);

/* A time since 1970, which a page that is served shows as an age. */
void markup_age(FILE *out, uint64_t time_ns);
