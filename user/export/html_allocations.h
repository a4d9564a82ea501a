/* The lines of a page that tell of allocations. page/allocations.js draws them. */
#pragma once

#include <stdio.h>

#include "model/capture.h"

void html_put_allocations(const struct capture *capture, FILE *data);

/* Adds a line for each of the sites that made most of what is new in the owner. */
void html_words_of_origins(const struct capture *capture, const struct capture_owner *owner,
			   text_list *lines);
