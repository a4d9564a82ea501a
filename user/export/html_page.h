/*
 * One page that needs nothing else. Its data comes last, a JSON value to a line, so that the page
 * of a recording can be opened before the recording has ended. page/data.js reads those lines.
 */
#pragma once

#include "model/json_value.h"

/* Writes all but the data, and returns the stream for that. */
FILE *html_open(FILE *out);
void html_put_line(json_t *value, FILE *data);

/* Writes the line "end", without which the page says that it is cut short. */
void html_close(FILE *data, FILE *out);
