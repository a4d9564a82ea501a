/* The first page: every JVM with its verdict, the urgent first. */
#pragma once

#include "watch/watch.h"

void index_page_write(const struct watch *watch, FILE *out);
