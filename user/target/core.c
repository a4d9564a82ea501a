#include "target/core.h"

#include <signal.h>

#include "base/text.h"
#include "base/text_map.h"
#include "base/units.h"
#include "target/arch.h"
#include "target/core_files.h"
#include "target/core_notes.h"
#include "target/notes.h"

#define MAX_SEGMENTS 4000000
#define MAX_NOTE_SEGMENTS 4
#define MAX_TRIED_FILES 5000
#define MAX_STACK_BYTES (16 * MIB)
#define MAX_DYNAMIC_ENTRIES 256

struct segment {
	struct address_range range;
	uint64_t offset, stored_bytes;
	bool is_readable;
};

struct core {
	struct source source;
	int fd;
	const char *jdk_folder;
	uint64_t file_bytes, whole_bytes;
	struct core_notes notes;
	VEC(struct segment) segments; /* by address */
	struct text_map opened; /* a mapped file's path -> its descriptor + 1, or 0 */
};

static struct core *core_of(const struct source *source)
{
	return container_of(source, struct core, source);
}

#define find_range(vec, address)                                                           \
	((vec)->len ? bsearch(&(address), (vec)->items, (vec)->len, sizeof(*(vec)->items), \
			      address_against_range) :                                     \
		      NULL)

static int descriptor_of(const struct core *core, const struct mapped_file *file)
{
	const uint64_t *after = text_map_find(&core->opened, file->path);

	return after ? (int)*after - 1 : -1;
}

static bool is_stored(const struct core *core, vaddr_t address)
{
	const struct segment *segment = find_range(&core->segments, address);

	return segment && address - segment->range.start < segment->stored_bytes &&
	       segment->offset + (address - segment->range.start) < core->file_bytes;
}

/* Returns how many of the bytes it has read, which is 0 if the first is missing. */
static size_t read_some(const struct core *core, vaddr_t at, void *bytes, size_t len)
{
	const struct segment *segment = find_range(&core->segments, at);
	uint64_t inside = segment ? at - segment->range.start : 0;
	const struct mapped_file *file;
	ssize_t got;

	if (segment && inside < segment->stored_bytes) {
		got = pread(core->fd, bytes, MIN(len, segment->stored_bytes - inside),
			    (off_t)(segment->offset + inside));
		return MAX(got, 0);
	}
	file = find_range(&core->notes.files, at);
	if (file) {
		got = pread(descriptor_of(core, file), bytes, MIN(len, file->range.end - at),
			    (off_t)(file->offset + (at - file->range.start)));
		return MAX(got, 0);
	}
	/* The kernel leaves out a mapping that was never written to. */
	len = segment && segment->is_readable ? MIN(len, segment->range.end - at) : 0;
	memset(bytes, 0, len);
	return len;
}

static long core_read(struct mem *mem, const struct mem_span *spans, size_t count)
{
	const struct core *core = container_of(mem, struct core, source.mem);

	for (size_t i = 0; i < count; i++) {
		for (size_t done = 0, got; done < spans[i].len; done += got) {
			got = read_some(core, spans[i].src + done, (char *)spans[i].dst + done,
					spans[i].len - done);
			if (!got)
				return (long)i;
		}
	}
	return (long)count;
}

static enum source_state core_state(const struct source *source)
{
	(void)source;
	return SOURCE_STOPPED;
}

static uint64_t core_cpu_ns(const struct source *source)
{
	(void)source;
	return 0;
}

/* Only those of files. */
static int core_mappings(const struct source *source, mapping_visitor *visit, void *context)
{
	int ret = 0;

	vec_for_each(file, &core_of(source)->notes.files)
		ret = ret   ?:
			      visit(&(struct mapping){ file->range.start, file->range.end,
						       file->offset, .is_readable = true,
						       .path = file->path },
				    context);
	return ret;
}

static int core_open_path(const struct source *source, const char *path)
{
	return core_file_open(core_of(source)->jdk_folder, path);
}

static int core_open_mapped(const struct source *source, const struct mapping *mapping)
{
	return core_file_open_of_jdk(core_of(source)->jdk_folder, mapping->path);
}

static bool core_is_resident(struct source *source, vaddr_t address)
{
	return is_stored(core_of(source), address);
}

/* By their stacks, since gcore gives a container's threads the ids that they have on the host. */
static void core_sample_threads(struct source *source, const struct sample_request *request)
{
	for (struct thread_sample *sample = request->samples;
	     sample < request->samples + request->count; sample++) {
		vec_for_each(thread, &core_of(source)->notes.threads) {
			struct address_range stack = sample->whole_stack;
			size_t len = MIN(stack.end - thread->sp, MAX_STACK_BYTES);

			if (sample->is_taken || !range_holds(stack, thread->sp))
				continue;
			*sample = *thread;
			sample->stack.items = xrealloc(NULL, len, 1);
			sample->stack.cap = len;
			sample->stack.len =
				mem_read(&source->mem, thread->sp, sample->stack.items, len) ? 0 :
											       len;
		}
	}
}

static void core_stack_pointers(const struct source *source, address_list *pointers)
{
	vec_for_each(thread, &core_of(source)->notes.threads)
		vec_push(pointers, thread->sp);
}

static void core_close(struct source *source)
{
	struct core *core = core_of(source);

	vec_for_each(entry, &core->opened.entries)
		close_if_open(&(int){ (int)entry->value - 1 });
	text_map_free(&core->opened);
	core_notes_free(&core->notes);
	vec_free(&core->segments);
	close(core->fd);
	free(core);
}

static void add_segments(struct core *core, Elf *elf, size_t count)
{
	unsigned note_segments = 0;
	GElf_Phdr header;

	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
		if (header.p_offset > INT64_MAX / 2 || header.p_filesz > INT64_MAX / 2)
			continue;
		if (header.p_filesz)
			core->whole_bytes =
				MAX(core->whole_bytes, header.p_offset + header.p_filesz);
		if (header.p_type == PT_NOTE && note_segments++ < MAX_NOTE_SEGMENTS)
			core_notes_add(&core->notes, elf, &header);
		if (header.p_type == PT_LOAD && header.p_vaddr < header.p_vaddr + header.p_memsz)
			vec_push(&core->segments,
				 (struct segment){
					 { header.p_vaddr, header.p_vaddr + header.p_memsz },
					 header.p_offset,
					 MIN(header.p_filesz, header.p_memsz),
					 header.p_flags & PF_R });
	}
	vec_sort(&core->segments, range_by_start);
}

/* libelf allocates for all sections and segments at once, so their counts are checked first. */
static int read_headers(struct core *core, struct error *err)
{
	const char *name = core->source.file_name;
	Elf64_Ehdr header = { 0 };
	size_t count = 0;
	Elf *elf = NULL;

	if (pread(core->fd, &header, sizeof(header), 0) == sizeof(header) &&
	    (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE))
		return fail(err, ENOEXEC,
			    "%s is not the core of an " ARCH_NAME " process; read it with a lull "
			    "for its own processor",
			    name);
	core->whole_bytes = header.e_phoff + (uint64_t)header.e_phnum * sizeof(Elf64_Phdr);
	elf_version(EV_CURRENT);
	if (header.e_type == ET_CORE && (header.e_shnum || !header.e_shoff))
		elf = elf_begin(core->fd, ELF_C_READ, NULL);
	if (elf && elf_getphdrnum(elf, &count) == 0 && count <= MAX_SEGMENTS)
		add_segments(core, elf, count);
	elf_end(elf);
	if (core->notes.threads.len && core->notes.files.len)
		return 0;
	if (core_is_cut_short(&core->source))
		return core_lacks(&core->source, 0, "its list of threads and files", err);
	return fail(err, EBADMSG,
		    "%s is damaged: it lists no threads or files; copy it again, in binary mode",
		    name);
}

/* The loader has added the library's address to some of the values. */
static bool has_dynamic_section_of(struct core *core, vaddr_t start, int fd,
				   const Elf64_Phdr *segment)
{
	size_t count = MIN(segment->p_filesz / sizeof(Elf64_Dyn), MAX_DYNAMIC_ENTRIES);
	Elf64_Dyn own[MAX_DYNAMIC_ENTRIES], other[MAX_DYNAMIC_ENTRIES];
	bool is_same =
		is_stored(core, start + segment->p_vaddr) &&
		!mem_read(&core->source.mem, start + segment->p_vaddr, own, count * sizeof(*own)) &&
		pread(fd, other, count * sizeof(*own), (off_t)segment->p_offset) ==
			(ssize_t)(count * sizeof(*own));

	for (size_t i = 0; is_same && i < count; i++)
		is_same = own[i].d_tag == other[i].d_tag &&
			  (own[i].d_un.d_val == other[i].d_un.d_val ||
			   own[i].d_un.d_val == other[i].d_un.d_val + start);
	return is_same;
}

/* The first page has the build id and the size of each segment. Not every core has that page. */
static bool is_same_build(struct core *core, vaddr_t start, int fd)
{
	uint8_t own[MEM_PAGE], other[MEM_PAGE];
	Elf *elf;
	GElf_Phdr segment;
	bool is_same = false;

	if (is_stored(core, start))
		return !mem_read(&core->source.mem, start, own, MEM_PAGE) &&
		       pread(fd, other, MEM_PAGE, 0) == MEM_PAGE && !memcmp(own, other, MEM_PAGE);
	elf = elf_begin_untrusted(fd);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC)
			is_same = has_dynamic_section_of(core, start, fd, &segment);
	elf_end(elf);
	return is_same;
}

static int open_files(struct core *core, struct error *err)
{
	const char *name = core->source.file_name;
	const struct mapped_file *library = NULL;

	vec_for_each(file, &core->notes.files) {
		bool is_library =
			!library && !file->offset && !strcmp(basename(file->path), LIBJVM_NAME);
		int fd;

		if (text_starts_with(basename(file->path), "libj9vm"))
			return fail(err, ENOTSUP,
				    "%s is the core of an OpenJ9 VM, and lull reads only "
				    "HotSpot's; use jdmpview",
				    name);
		library = is_library ? file : library;
		if (text_map_find(&core->opened, file->path) ||
		    (!is_library && (core->opened.entries.len > MAX_TRIED_FILES ||
				     is_stored(core, file->range.end - 1))))
			continue;
		fd = core_file_open_of_jdk(core->jdk_folder, file->path);
		*text_map_at(&core->opened, file->path) = MAX(fd, -1) + 1;
	}
	if (!library)
		return fail(err, ENOENT,
			    "%s is not the core of a JVM: it has no libjvm.so loaded; give a JVM's",
			    name);
	if (descriptor_of(core, library) < 0)
		return fail(err, ENOENT,
			    "%s needs %s, which is not %s%s; name that JDK, or the root of its "
			    "container, with --jdk",
			    name, library->path, core->jdk_folder ? "in " : "here",
			    core->jdk_folder ?: "");
	if (!is_same_build(core, library->range.start, descriptor_of(core, library)))
		return core_is_cut_short(&core->source) && !is_stored(core, library->range.start) ?
			       core_lacks(&core->source, library->range.start, "the JVM's own data",
					  err) :
			       fail(err, ESTALE,
				    "%s is of a different build of %s than the one %s%s; name the "
				    "very JDK "
				    "that ran, with --jdk",
				    name, library->path, core->jdk_folder ? "in " : "here",
				    core->jdk_folder ?: "");
	return 0;
}

int core_open(int fd, const char *name, const char *jdk, struct source **out, struct error *err)
{
	static const struct source_ops ops = {
		.state = core_state,
		.cpu_ns = core_cpu_ns,
		.mappings = core_mappings,
		.open_path = core_open_path,
		.open_mapped = core_open_mapped,
		.is_resident = core_is_resident,
		.close = core_close,
		.sample_threads = core_sample_threads,
		.stack_pointers = core_stack_pointers,
	};
	struct core *core = xcalloc(1, sizeof(*core));
	vaddr_t sp;

	*core = (struct core){
		{ { core_read }, &ops, .file_name = name }, fd, jdk, lseek(fd, 0, SEEK_END)
	};
	*out = &core->source;
	TRY(read_headers(core, err));
	sp = core->notes.threads.items->sp;
	core->source.pid = core->notes.pid;
	core->source.aborted_sp = core->notes.signal == SIGABRT ? sp : 0;
	if (!core_is_cut_short(*out) && !is_stored(core, sp))
		return core_lacks(*out, sp, "its heap", err);
	return open_files(core, err);
}

bool core_is_cut_short(const struct source *source)
{
	return core_of(source)->file_bytes < core_of(source)->whole_bytes;
}

int core_lacks(const struct source *source, vaddr_t address, const char *what, struct error *err)
{
	const struct core *core = core_of(source);
	const struct mapped_file *file = find_range(&core->notes.files, address);
	bool is_huge = file && strstr(file->path, "huge");

	if (core_is_cut_short(source))
		return fail(err, ENODATA,
			    "%s is cut short after %s of %s, and lacks %s; copy it again, or raise "
			    "`ulimit -c` for the next",
			    source->file_name, show_size(core->file_bytes).text,
			    show_size(core->whole_bytes).text, what);
	return fail(err, ENODATA,
		    "%s lacks %s, which needed %s in the JVM's coredump_filter; for the next core, "
		    "write %s to /proc/PID/coredump_filter",
		    source->file_name, what,
		    is_huge ? "0x60 (huge pages)" :
		    file    ? "0x2 (shared memory)" :
			      "0x1 (private memory)",
		    is_huge ? "0x73" : "0x33");
}

const char *core_missing_archive(const struct source *source)
{
	const struct core *core = core_of(source);

	vec_for_each(entry, &core->opened.entries) {
		const char *suffix = strrchr(entry->key, '.') ?: "";

		if (!entry->value && (!strcmp(suffix, ".jsa") || !strcmp(suffix, ".aot")))
			return entry->key;
	}
	return NULL;
}
