/* The data of a history's charts, which page/lines.js draws. */
#pragma once

#include <stdio.h>

#include "model/verdict.h"

/* `number` tells the runs on one page apart. */
void history_put_charts(const struct history *history, const struct verdict *verdict, size_t number,
			FILE *out);
