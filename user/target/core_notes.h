/* What the notes of a core file tell: its process, its threads and its mapped files. */
#pragma once

#include <gelf.h>

#include "base/range.h"
#include "target/thread_sample.h"

struct mapped_file {
	struct address_range range;
	uint64_t offset;
	char *path; /* without " (deleted)" */
};

struct core_notes {
	int pid;
	int signal; /* that the first thread got */
	VEC(struct thread_sample) threads; /* without their stacks */
	VEC(struct mapped_file) files; /* by address */
};

/* Adds the notes of one PT_NOTE segment, as far as they can be read. */
void core_notes_add(struct core_notes *notes, Elf *elf, const GElf_Phdr *segment);
void core_notes_free(struct core_notes *notes);
