#include "target/debug_file.h"

#include <fcntl.h>
#include <zlib.h>

#include "target/notes.h"
#include "target/process.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_SUMMED_BYTES (2 * GIB)
#define SUM_BLOCK_BYTES (256 * KIB)
#define MAX_SECTION_NAME_BYTES MIB

/* What a library says of its debug file. */
struct wanted {
	char *build_id;
	const char *link;
	uint32_t checksum;
};

/* The section is a file name, padded to four bytes, and the CRC-32 of that file. */
static void read_link(Elf *elf, struct wanted *wanted)
{
	GElf_Shdr header;
	const Elf_Data *names;
	size_t index;

	if (elf_getshdrstrndx(elf, &index) < 0)
		return;
	names = elf_string_table(elf, index, MAX_SECTION_NAME_BYTES);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_size > NAME_MAX + 8 ||
		    strcmp(elf_string(names, header.sh_name) ?: "", ".gnu_debuglink") != 0)
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf && strnlen(data->d_buf, data->d_size) + 4 < data->d_size &&
		    !strchr(data->d_buf, '/')) {
			wanted->link = data->d_buf;
			wanted->checksum = load_u32(data->d_buf, data->d_size - 4);
		}
		return;
	}
}

static bool has_checksum(int fd, uint32_t checksum)
{
	autofree uint8_t *block = xcalloc(SUM_BLOCK_BYTES, 1);
	uint64_t done = 0, sum = 0;
	ssize_t len;

	if (lseek(fd, 0, SEEK_END) > (off_t)MAX_SUMMED_BYTES)
		return false;
	while ((len = pread(fd, block, SUM_BLOCK_BYTES, (off_t)done)) > 0 &&
	       (done += len) <= MAX_SUMMED_BYTES)
		sum = crc32(sum, block, len);
	return len == 0 && sum == checksum;
}

static bool matches(const struct debug_file *file, const struct wanted *wanted)
{
	autofree char *build_id = notes_build_id(file->elf);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			break;
	if (!section)
		return false;
	if (wanted->build_id)
		return build_id && !strcmp(build_id, wanted->build_id);
	return has_checksum(file->fd, wanted->checksum);
}

/* The target chooses the library's path, so on the host that leads only below DEBUG_ROOT. */
static struct debug_file find_in_root_of(const struct source *source, const char *library,
					 const struct wanted *wanted, bool on_host)
{
	const char *id = wanted->build_id, *link = wanted->link;
	int folder = (int)(basename(library) - library);
	char *paths[] = {
		id ? xasprintf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2) : NULL,
		link && !on_host ? xasprintf("%.*s%s", folder, library, link) : NULL,
		link && !on_host ? xasprintf("%.*s.debug/%s", folder, library, link) : NULL,
		link ? xasprintf(DEBUG_ROOT "%.*s%s", folder, library, link) : NULL,
	};
	struct debug_file file = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = paths[i] && !file.path ? source_open_path(source, paths[i]) : -1;

		if (fd < 0) {
			free(paths[i]);
			continue;
		}
		file = (struct debug_file){ elf_begin_untrusted(fd), fd, paths[i], on_host };
		if (!matches(&file, wanted))
			debug_file_close(&file);
	}
	return file;
}

struct debug_file debug_file_find(const struct source *source, Elf *library, const char *path)
{
	autoclose int self = open("/proc/self", O_PATH | O_CLOEXEC);
	autofree char *build_id = notes_build_id(library);
	struct wanted wanted = { build_id };
	struct process own = process_in(self, 0);
	struct debug_file file;

	read_link(library, &wanted);
	file = find_in_root_of(source, path, &wanted, false);
	if (file.elf)
		return file;
	return find_in_root_of(&own.source, path, &wanted, true);
}

void debug_file_close(struct debug_file *file)
{
	if (!file->path)
		return;
	elf_end(file->elf);
	close(file->fd);
	free(file->path);
	*file = (struct debug_file){ 0 };
}
