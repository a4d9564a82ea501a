/* A shared library as one process has it loaded: its symbols, and the file behind them. */
#pragma once

#include "target/debug_file.h"
#include "target/notes.h"

struct image;

/* -ENOENT, with err untouched, if the process maps no file of that name. */
int image_open(struct source *source, const char *file_name, struct image **out,
	       struct error *err) must_check;
void image_close(struct image *image);

struct symbol {
	vaddr_t address; /* in the process */
	const char *mangled;
};

/*
 * Symbols go by whole names without parameters, as "GCMemoryManager::gc_begin" or
 * "_init_completed" or "vtable for G1NewTracer". Gives up to `max` overloads and returns how many.
 * A compiler's clones (.cold, .part) never match.
 */
size_t image_symbols(const struct image *image, const char *name, struct symbol *found, size_t max);

/* The address of the first such symbol, or UNKNOWN. */
vaddr_t image_address(const struct image *image, const char *name);

/* False for a stripped library without a debug file, which has only its dynamic symbols. */
bool image_has_symtab(const struct image *image);

/* The file that a stripped library's symbols came from, or NULL. */
const struct debug_file *image_debug_file(const struct image *image);

/* As notes_tracepoints(), but with addresses in the process. False too if one is not a nop. */
bool image_tracepoints(const struct image *image, const char *name, tracepoints *found) must_check;

bool image_contains(const struct image *image, vaddr_t address);

/* Where the globals that start as zero are. */
void image_bss(const struct image *image, vaddr_t *start, vaddr_t *end);

/* The mapped file, open for reading, and its path in the process's root. */
int image_fd(const struct image *image);
const char *image_path(const struct image *image);

/*
 * Where in the file the code at `address` is. Fails unless the file's bytes there are the ones that
 * the process runs: a breakpoint in the middle of an instruction would crash it.
 */
int image_code_offset(const struct image *image, vaddr_t address, uint64_t *offset) must_check;
