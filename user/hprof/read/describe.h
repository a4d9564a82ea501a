/* What a capture says of a dump, apart from its owners. */
#pragma once

#include "hprof/read/dump.h"
#include "owners/analysis.h"

/* The JDK, the main class and the flags that the layout implies. */
/* As by `lull dump --redact`: its texts and numbers are zeroes. */
bool dump_is_redacted(struct dump *dump);
void dump_describe_jvm(struct dump *dump, struct jvm_info *jvm);

/* Adds the classes that are reached. Returns the indexes that analysis_write() needs, to be freed.
 */
uint32_t *dump_describe_classes(const struct analysis *analysis, struct capture *capture);

/* After analysis_write(). */
void dump_describe_loaders(struct dump *dump, const struct analysis *analysis,
			   const uint32_t *indexes, struct capture *capture);
