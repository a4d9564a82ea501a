/* An ELF core file, from the kernel or from gcore, as a source. It is as untrusted as the target.
 */
#pragma once

#include "target/source.h"

/*
 * Takes the descriptor over, and borrows the name. What the core leaves out of libjvm.so and of the
 * class data archive comes from those files: at their own paths, or if `jdk` is not NULL, in that
 * JDK or below that root. On failure too, *out is for source_close().
 */
int core_open(int fd, const char *name, const char *jdk, struct source **out,
	      struct error *err) must_check;

/* Words why the core lacks the memory at that address, which is `what`. Returns -ENODATA. */
int core_lacks(const struct source *source, vaddr_t address, const char *what, struct error *err);

/* Whether the file ends before its last segment does. */
bool core_is_cut_short(const struct source *source);

/* The path of a class data archive that is not wholly in the core, and was not found; or NULL. */
const char *core_missing_archive(const struct source *source);
