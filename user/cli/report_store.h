/* `lull report DIR`: the histories in a store of `lull watch`, or in one of its folders. */
#pragma once

#include "cli/command.h"
#include "cli/present.h"

enum status report_store(const struct options *options, const struct presentation *presentation,
			 struct output *output, struct error *err);
