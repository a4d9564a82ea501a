#include "target/notes.h"

#include <stdio.h>

#define MAX_NOTE_BYTES (4 * MIB)
#define MAX_BUILD_ID_BYTES 64
#define MAX_SEGMENTS 64
#define MAX_NAME_BYTES 512
#define NT_STAPSDT 3

Elf *elf_begin_untrusted(int fd)
{
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return NULL;
	/*
	 * libelf allocates for all sections or segments at once, and an extended count can be
	 * billions.
	 */
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || (header.e_shoff && !header.e_shnum) ||
	    header.e_phnum > MAX_SEGMENTS)
		return NULL;
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

const Elf_Data *elf_string_table(Elf *elf, size_t section, uint64_t max_bytes)
{
	Elf_Scn *table = elf_getscn(elf, section);
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) || header.sh_type != SHT_STRTAB ||
	    header.sh_size > max_bytes)
		return NULL;
	return elf_getdata(table, NULL);
}

/* elf_strptr() searches the whole table each time, if that has no end. */
const char *elf_string(const Elf_Data *table, size_t offset)
{
	const char *text;

	if (!table || offset >= table->d_size)
		return NULL;
	text = (const char *)table->d_buf + offset;
	return memchr(text, 0, MIN(table->d_size - offset, MAX_NAME_BYTES)) ? text : NULL;
}

/* Walks the notes of all sections. */
struct note_reader {
	Elf *elf;
	Elf_Scn *section;
	Elf_Data *data;
	size_t offset, bytes_loaded;
};

static bool next_section(struct note_reader *at)
{
	GElf_Shdr header;

	while ((at->section = elf_nextscn(at->elf, at->section))) {
		if (!gelf_getshdr(at->section, &header) || header.sh_type != SHT_NOTE ||
		    header.sh_size > MAX_NOTE_BYTES - at->bytes_loaded)
			continue;
		at->bytes_loaded += header.sh_size;
		at->data = elf_getdata(at->section, NULL);
		at->offset = 0;
		return true;
	}
	return false;
}

/* The body of the next note of that owner and type, or NULL. */
static const char *next_note(struct note_reader *at, const char *owner, uint32_t type, size_t *size)
{
	size_t name, body;
	GElf_Nhdr note;

	do {
		while (at->data &&
		       (at->offset = gelf_getnote(at->data, at->offset, &note, &name, &body))) {
			const char *bytes = at->data->d_buf;

			*size = note.n_descsz;
			if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
			    !memcmp(bytes + name, owner, note.n_namesz))
				return bytes + body;
		}
	} while (next_section(at));
	return NULL;
}

char *notes_build_id(Elf *elf)
{
	size_t size = 0;
	const char *id = next_note(&(struct note_reader){ elf }, "GNU", NT_GNU_BUILD_ID, &size);
	char *text;

	if (!id || size < 2 || size > MAX_BUILD_ID_BYTES)
		return NULL;
	text = xcalloc(size + 1, 2);
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", (uint8_t)id[i]);
	return text;
}

/* "8@%r14" or "8@-88(%rbp)", and then the other arguments. */
static bool parse_argument(const char *text, struct tracepoint *point)
{
	static const char *const registers[] = { "r15", "r14", "r13", "r12", "rbp", "rbx", "r11",
						 "r10", "r9",  "r8",  "rax", "rcx", "rdx", "rsi",
						 "rdi", "",    "",    "",    "",    "rsp" };
	long displacement;
	size_t len;
	char *at;

	if (strncmp(text, "8@", 2) != 0)
		return false;
	displacement = strtol(text + 2, &at, 10);
	point->displacement = (int16_t)displacement;
	point->indirect = *at == '(';
	at += point->indirect;
	if (*at++ != '%' || displacement != point->displacement)
		return false;
	len = strcspn(at, ") ");
	for (point->reg = 0; len && point->reg < ARRAY_SIZE(registers); point->reg++)
		if (strlen(registers[point->reg]) == len && !memcmp(registers[point->reg], at, len))
			return true;
	return false;
}

bool notes_tracepoints(Elf *elf, const char *name, tracepoints *found)
{
	/* Three addresses (the nop, a base, a semaphore), then provider, name and arguments. */
	const size_t strings = 3 * sizeof(uint64_t), name_size = strlen(name) + 1;
	autofree char *wanted = xstrdup(name);
	struct note_reader at = { elf };
	const char *note;
	size_t size;

	*strchrnul(wanted, ':') = 0;
	while ((note = next_note(&at, "stapsdt", NT_STAPSDT, &size))) {
		struct tracepoint point = { 0 };

		if (size <= strings + name_size || note[size - 1] ||
		    memcmp(note + strings, wanted, name_size) != 0)
			continue;
		point.address = load_u64(note, 0);
		if (load_u64(note, 16) || !parse_argument(note + strings + name_size, &point))
			return false;
		vec_push(found, point);
	}
	return found->len;
}
