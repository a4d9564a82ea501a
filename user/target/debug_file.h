/* The separate file that holds the symbols of a stripped library. */
#pragma once

#include <gelf.h>

#include "target/source.h"

struct debug_file {
	Elf *elf; /* NULL if none was found */
	int fd;
	char *path;
	bool on_host; /* in lull's root, not the process's */
};

/*
 * Looks where gdb does, first in the process's root and then in lull's own /usr/lib/debug. A file
 * counts only if it has a symbol table and the library's build id or, where there is no id, the
 * checksum that the library's debug link gives: a probe at another build's address would crash the
 * process.
 */
struct debug_file debug_file_find(const struct source *source, Elf *library, const char *path);
void debug_file_close(struct debug_file *file);
