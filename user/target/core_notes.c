#include "target/core_notes.h"

#include <sys/procfs.h>
#include <sys/user.h>

#include "target/source.h"

#define MAX_NOTE_BYTES (512 * MIB)

static void add_thread(struct core_notes *notes, const uint8_t *bytes, size_t len)
{
	struct user_regs_struct r;
	struct elf_prstatus status;

	if (len < sizeof(status))
		return;
	memcpy(&status, bytes, sizeof(status));
	memcpy(&r, &status.pr_reg, sizeof(r));
	if (!notes->threads.len)
		notes->signal = status.pr_cursig;
#ifdef __x86_64__
	vec_push(&notes->threads,
		 (struct thread_sample){ status.pr_pid,
					 true,
					 r.rip,
					 r.rsp,
					 r.rbp,
					 { r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp,
					   r.rip, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
					   r.r15 } });
#else
	vec_push(&notes->threads,
		 (struct thread_sample){ status.pr_pid, true, r.pc, r.sp, r.regs[29] });
	memcpy(vec_last(&notes->threads)->registers, r.regs, sizeof(r.regs));
#endif
}

/* A count and the size of a page; then a start, an end and a page for each; then their paths. */
static void add_files(struct core_notes *notes, const uint8_t *bytes, size_t len)
{
	uint64_t count = len >= 16 ? load_u64(bytes, 0) : UNKNOWN;
	size_t at = count <= (len - 16) / 24 && len >= 16 ? 16 + 24 * count : len;

	for (size_t i = 0; i < count && at < len && memchr(bytes + at, 0, len - at); i++) {
		const uint8_t *entry = bytes + 16 + 24 * i;
		struct mapped_file file = { { load_u64(entry, 0), load_u64(entry, 8) },
					    load_u64(entry, 16) * load_u64(bytes, 8),
					    xstrdup((const char *)bytes + at) };

		at += strlen(file.path) + 1;
		mapping_path_trim(file.path);
		if (file.range.start < file.range.end)
			vec_push(&notes->files, file);
		else
			free(file.path);
	}
	vec_sort(&notes->files, range_by_start);
}

void core_notes_add(struct core_notes *notes, Elf *elf, const GElf_Phdr *segment)
{
	Elf_Data *data = segment->p_filesz > MAX_NOTE_BYTES || segment->p_offset > INT64_MAX ?
				 NULL :
				 elf_getdata_rawchunk(elf, (int64_t)segment->p_offset,
						      segment->p_filesz, ELF_T_NHDR);
	size_t name, body;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &body));) {
		const uint8_t *bytes = (const uint8_t *)data->d_buf + body;

		if (note.n_namesz != sizeof("CORE") ||
		    memcmp((const char *)data->d_buf + name, "CORE", sizeof("CORE")) != 0)
			continue;
		if (note.n_type == NT_PRSTATUS)
			add_thread(notes, bytes, note.n_descsz);
		else if (note.n_type == NT_FILE)
			add_files(notes, bytes, note.n_descsz);
		else if (note.n_type == NT_PRPSINFO && note.n_descsz >= sizeof(struct elf_prpsinfo))
			notes->pid = (int)(load_u32(bytes, offsetof(struct elf_prpsinfo, pr_pid)) &
					   INT32_MAX);
	}
}

void core_notes_free(struct core_notes *notes)
{
	vec_for_each(file, &notes->files)
		free(file->path);
	vec_free(&notes->files);
	vec_free(&notes->threads);
}
