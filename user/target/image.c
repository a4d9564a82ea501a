#include "target/image.h"

#include <ctype.h>
#include <gelf.h>

#include "base/alloc.h"
#include "base/map.h"
#include "target/arch.h"

#define MAX_NAME 256
#define MAX_SYMBOL_BYTES (16 * MIB)
#define MAX_STRING_BYTES (64 * MIB)
#define COMPARED_CODE_BYTES 64
#define NOP 0x90
#define BUCKET_BITS 16

struct image {
	struct source *source;
	char *path;
	int fd;
	Elf *elf;
	struct debug_file debug;
	vaddr_t bias, start, end;
	VEC(GElf_Phdr) segments;
	Elf_Data *symbols;
	const Elf_Data *strings;
	/* The symbols are chained by the hash of their names. A link is an index + 1. */
	uint32_t last_in_bucket[1 << BUCKET_BITS], *earlier;
	bool has_symtab;
};

/* Writes a symbol's name as image.h spells it. False for one that cannot be asked for. */
static bool demangle(const char *mangled, char name[MAX_NAME])
{
	const char *at = mangled + 2;
	size_t used = 0;
	bool nested;

	if (strchr(mangled, '.'))
		return false;
	if (strncmp(mangled, "_Z", 2) != 0)
		return memccpy(name, mangled, 0, MAX_NAME);
	if (!strncmp(at, "TV", 2)) {
		used = stpcpy(name, "vtable for ") - name;
		at += 2;
	}
	nested = *at == 'N';
	at += strspn(at, "NKL");
	while (isdigit((unsigned char)*at)) {
		const char *word = at;
		size_t len = 0;

		while (isdigit((unsigned char)*word) && len < MAX_NAME)
			len = 10 * len + (*word++ - '0');
		if (used + len + 2 >= MAX_NAME || strnlen(word, len) < len)
			return false;
		memcpy(mempcpy(name + used, word, len), "::", 2);
		at = word + len;
		used += len;
		if (!nested || *at == 'E') {
			name[used] = 0;
			return true;
		}
		used += 2;
	}
	return false;
}

/* Every command hashes some 60,000 names at its start, so this takes a word at a time. */
static size_t bucket_of(const char *name)
{
	size_t len = strlen(name), at = 0;
	uint64_t hash = HASH_SEED;

	for (; at + 8 <= len; at += 8)
		hash = hash_mix(hash, load_u64(name, at));
	return hash_word(hash_bytes(hash, name + at, len - at)) >> (64 - BUCKET_BITS);
}

/* False unless it is a function or a variable of the library, and can be asked for. */
static bool read_symbol(const struct image *image, uint32_t index, struct symbol *symbol,
			char name[MAX_NAME])
{
	GElf_Sym sym;

	if (!gelf_getsym(image->symbols, (int)index, &sym) || sym.st_shndx == SHN_UNDEF ||
	    (GELF_ST_TYPE(sym.st_info) != STT_FUNC && GELF_ST_TYPE(sym.st_info) != STT_OBJECT))
		return false;
	*symbol = (struct symbol){ image->bias + sym.st_value,
				   elf_string(image->strings, sym.st_name) };
	return symbol->mangled && demangle(symbol->mangled, name);
}

static void add_symbols(struct image *image, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	size_t count;

	image->strings = elf_string_table(elf, header->sh_link, MAX_STRING_BYTES);
	image->symbols = header->sh_size > MAX_SYMBOL_BYTES ? NULL : elf_getdata(section, NULL);
	count = image->symbols ? image->symbols->d_size / sizeof(GElf_Sym) : 0;
	image->earlier = xcalloc(count, sizeof(*image->earlier));
	for (uint32_t i = 0; i < count; i++) {
		struct symbol symbol;
		char name[MAX_NAME];
		uint32_t *last;

		if (!read_symbol(image, i, &symbol, name))
			continue;
		last = &image->last_in_bucket[bucket_of(name)];
		image->earlier[i] = *last;
		*last = i + 1;
	}
}

static bool load_symbols(struct image *image, Elf *elf, uint32_t table_type)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == table_type) {
			add_symbols(image, elf, section, &header);
			return true;
		}
	}
	return false;
}

static bool load_segments(struct image *image)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!image->segments.len)
			image->bias = image->start - (segment.p_vaddr - segment.p_offset);
		image->end = image->bias + segment.p_vaddr + segment.p_memsz;
		vec_push(&image->segments, segment);
	}
	return image->segments.len;
}

struct search {
	struct image *image;
	const char *file_name;
};

static int open_if_named(const struct mapping *mapping, void *context)
{
	const struct search *search = context;
	struct image *image = search->image;

	if (mapping->offset || strcmp(basename(mapping->path), search->file_name) != 0)
		return 0;
	image->path = xstrdup(mapping->path);
	image->start = mapping->start;
	image->fd = source_open_mapped(image->source, mapping);
	return 1;
}

int image_open(struct source *source, const char *file_name, struct image **out, struct error *err)
{
	struct image *image = *out = xcalloc(1, sizeof(*image));
	GElf_Ehdr header;
	int found;

	image->source = source;
	image->fd = -1;
	found = source_mappings(source, open_if_named, &(struct search){ image, file_name });
	if (found < 0)
		return source_read_failed(source, found == -ENOENT ? -ESRCH : found, "the mappings",
					  err);
	if (!found)
		return -ENOENT;
	if (image->fd == -ENOENT || image->fd == -ESTALE)
		return fail(err, EACCES,
			    "%s was deleted or replaced since pid %d loaded it; run as root, who "
			    "can still reach the old file",
			    image->path, source->pid);
	if (image->fd < 0)
		return fail(err, EACCES, "cannot open %s as pid %d loaded it: %s; run as root",
			    image->path, source->pid, strerror(-image->fd));
	image->elf = elf_begin_untrusted(image->fd);
	if (!gelf_getehdr(image->elf, &header) || header.e_machine != ARCH_ELF_MACHINE ||
	    !load_segments(image))
		return fail(err, ENOEXEC,
			    "%s of pid %d is no " ARCH_NAME " library; lull reads only those",
			    image->path, source->pid);
	image->has_symtab = load_symbols(image, image->elf, SHT_SYMTAB);
	if (!image->has_symtab)
		image->debug = debug_file_find(source, image->elf, image->path);
	if (image->debug.elf)
		image->has_symtab = load_symbols(image, image->debug.elf, SHT_SYMTAB);
	if (!image->has_symtab)
		load_symbols(image, image->elf, SHT_DYNSYM);
	return 0;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	debug_file_close(&image->debug);
	elf_end(image->elf);
	close_if_open(&image->fd);
	vec_free(&image->segments);
	free(image->earlier);
	free(image->path);
	free(image);
}

size_t image_symbols(const struct image *image, const char *name, struct symbol *found, size_t max)
{
	size_t count = 0;

	for (uint32_t at = image->last_in_bucket[bucket_of(name)]; at && count < max;
	     at = image->earlier[at - 1]) {
		struct symbol symbol;
		char plain[MAX_NAME];

		if (read_symbol(image, at - 1, &symbol, plain) && !strcmp(plain, name))
			found[count++] = symbol;
	}
	return count;
}

vaddr_t image_address(const struct image *image, const char *name)
{
	struct symbol symbol;

	return image_symbols(image, name, &symbol, 1) ? symbol.address : UNKNOWN;
}

bool image_has_symtab(const struct image *image)
{
	return image->has_symtab;
}

const struct debug_file *image_debug_file(const struct image *image)
{
	return image->debug.elf ? &image->debug : NULL;
}

bool image_tracepoints(const struct image *image, const char *name, tracepoints *found)
{
	if (!notes_tracepoints(image->elf, name, found))
		return false;
	vec_for_each(point, found) {
		uint64_t offset;
		uint8_t code;

		point->address += image->bias;
		if (image_code_offset(image, point->address, &offset) < 0 ||
		    pread(image->fd, &code, 1, (off_t)offset) != 1 || code != NOP)
			return false;
	}
	return true;
}

void image_bss(const struct image *image, vaddr_t *start, vaddr_t *end)
{
	*start = *end = 0;
	/* Not always in the last segment: patchelf adds one. */
	vec_for_each(segment, &image->segments) {
		if (segment->p_memsz > segment->p_filesz + (*end - *start)) {
			*start = image->bias + segment->p_vaddr + segment->p_filesz;
			*end = image->bias + segment->p_vaddr + segment->p_memsz;
		}
	}
}

bool image_contains(const struct image *image, vaddr_t address)
{
	return address >= image->start && address < image->end;
}

int image_fd(const struct image *image)
{
	return image->fd;
}

const char *image_path(const struct image *image)
{
	return image->path;
}

static int compare_code(const struct image *image, vaddr_t address, uint64_t offset)
{
	uint8_t in_file[COMPARED_CODE_BYTES], in_memory[COMPARED_CODE_BYTES];

	if (pread(image->fd, in_file, sizeof(in_file), (off_t)offset) != sizeof(in_file))
		return -EIO;
	TRY(mem_read(&image->source->mem, address, in_memory, sizeof(in_memory)));
	/* 0xcc is a breakpoint: another lull's, or another tracer's. */
	for (size_t i = 0; i < sizeof(in_file); i++)
		if (in_memory[i] != in_file[i] && in_memory[i] != 0xcc)
			return -ESTALE;
	return 0;
}

int image_code_offset(const struct image *image, vaddr_t address, uint64_t *offset)
{
	vec_for_each(segment, &image->segments) {
		uint64_t inside = address - image->bias - segment->p_vaddr;

		if (segment->p_flags & PF_X && inside < segment->p_filesz) {
			*offset = segment->p_offset + inside;
			return compare_code(image, address, *offset);
		}
	}
	return -ERANGE;
}
