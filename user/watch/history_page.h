/* The page of one run: its verdict, its charts, and its stored captures. */
#pragma once

#include "watch/watched_jvm.h"

/* Without `has_all`, it lists only the latest captures. */
void history_page_write(const struct watch *watch, const struct watched_jvm *watched, bool has_all,
			FILE *out);
