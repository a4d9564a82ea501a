/* Opening an ELF file, and its notes, which survive stripping. */
#pragma once

#include <gelf.h>

#include "base/alloc.h"

/*
 * elf_begin() for a file that the target controls; NULL if it is none to read. It is not mapped: a
 * target that truncated it would then kill lull with SIGBUS.
 */
Elf *elf_begin_untrusted(int fd);

/*
 * The text at `offset` in a table of strings; NULL if it is not there, or is longer than any name.
 */
const char *elf_string(const Elf_Data *table, size_t offset);

/* The data of that section, if it is a table of strings of at most `max_bytes`; else NULL. */
const Elf_Data *elf_string_table(Elf *elf, size_t section, uint64_t max_bytes);

/* In hexadecimal, for the caller to free; NULL if it has none. */
char *notes_build_id(Elf *elf);

/* A USDT tracepoint: a nop, and where its first argument is when the nop is reached. */
struct tracepoint {
	uint64_t address; /* as linked */
	uint8_t reg; /* index into the kernel's struct pt_regs */
	bool indirect; /* in memory, at the register plus `displacement` */
	int16_t displacement;
};

typedef VEC(struct tracepoint) tracepoints;

/*
 * Adds each place that has the tracepoint "provider:name". False if there is none, or if one needs
 * a semaphore or has a first argument that is not a word in a register or relative to one.
 */
bool notes_tracepoints(Elf *elf, const char *name, tracepoints *found) must_check;
