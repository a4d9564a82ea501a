/* Pages that are plain HTML, in the style of a capture's. */
#pragma once

#include <stdio.h>

#include "base/base.h"

/* The title is taken as markup_text() takes its text. */
void markup_begin(FILE *out, const char *title);
void markup_end(FILE *out);

/* Text from the target, for an element or a quoted attribute. */
void markup_text(FILE *out, const char *format, ...) printf_like(2);
