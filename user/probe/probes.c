#include "probe/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#ifdef __clang_analyzer__
/* The analyser takes it that no system function frees, and so sees a leak in the skeleton. */
void free_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton free_skeleton
#endif
#include <lull.skel.h>

#include "base/time.h"

/* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 does not know. */
#define ATTACH_UPROBE_MULTI 48
#define MAX_OVERLOADS 4

enum program { PHASES, PAGES, NR_PROGRAMS };

/* The probes of one program. */
struct placement {
	uint64_t offsets[LULL_MAX_SITES], cookies[LULL_MAX_SITES];
	uint32_t count;
};

struct probes {
	struct lull_bpf *bpf;
	struct ring_buffer *ring;
	VEC(int) link_fds;
	VEC(struct bpf_link *) links;
	record_handler *handle;
	void *context;
};

static int place(const struct image *image, const struct probe_set *set,
		 struct placement placements[NR_PROGRAMS], struct error *err)
{
	vec_for_each(spec, &set->specs) {
		struct placement *to = &placements[spec->site.subject >= SUBJECT_REGION];
		struct symbol found[MAX_OVERLOADS] = { { spec->address } };
		size_t count = spec->address ? 1 :
					       image_symbols(image, spec->function, found,
							     ARRAY_SIZE(found));

		if (!count && !spec->optional)
			return fail(err, ENOENT, "%s has no function %s to probe; use --clock poll",
				    image_path(image), spec->function);
		for (size_t i = 0; i < count; i++, to->count++) {
			if (to->count == LULL_MAX_SITES ||
			    spec - set->specs.items >= LULL_MAX_SITES ||
			    image_code_offset(image, found[i].address, &to->offsets[to->count]) < 0)
				return fail(err, ESTALE,
					    "the code of %s in %s is not what the JVM runs; use "
					    "--clock poll",
					    spec->function, image_path(image));
			to->cookies[to->count] = spec - set->specs.items;
		}
	}
	return 0;
}

static struct bpf_program *program_of(const struct probes *probes, enum program program)
{
	return program == PHASES ? probes->bpf->progs.on_phase : probes->bpf->progs.on_page;
}

static int load(struct probes *probes, const struct probe_set *set,
		const struct placement placements[NR_PROGRAMS], int attach_type)
{
	int ret;

	if (!getenv("LULL_DEBUG_BPF"))
		libbpf_set_print(NULL);
	lull_bpf__destroy(probes->bpf);
	probes->bpf = lull_bpf__open();
	if (!probes->bpf)
		return -errno;
	for (size_t i = 0; i < set->specs.len && i < LULL_MAX_SITES; i++)
		probes->bpf->rodata->sites[i] = set->specs.items[i].site;
	probes->bpf->rodata->layout = set->layout;
	TRY(bpf_map__set_max_entries(probes->bpf->maps.records, set->ring_bytes));
	for (int i = 0; i < NR_PROGRAMS; i++) {
		TRY(bpf_program__set_autoload(program_of(probes, i), placements[i].count));
		TRY(bpf_program__set_expected_attach_type(program_of(probes, i), attach_type));
	}
	ret = lull_bpf__load(probes->bpf);
	/* Without rights it is EPERM. */
	return ret == -EACCES ? -ENOEXEC : ret;
}

static int create_multi_link(const struct bpf_program *program, const char *path,
			     const struct placement *at, int pid)
{
	struct {
		__u32 program_fd, target_fd, attach_type, flags;
		__u64 path, offsets, counter_offsets, cookies;
		__u32 count, probe_flags, pid, unused;
	} attr = { .program_fd = bpf_program__fd(program),
		   .attach_type = ATTACH_UPROBE_MULTI,
		   .path = (uintptr_t)path,
		   .offsets = (uintptr_t)at->offsets,
		   .cookies = (uintptr_t)at->cookies,
		   .count = at->count,
		   .pid = pid };
	long fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : (int)fd;
}

/*
 * The first kernels with multi links filtered them by thread, and would miss every GC thread. The
 * fix also made them refuse a pid of -1. A folder as the path keeps both trials from attaching.
 */
static bool multi_links_work(const struct bpf_program *program)
{
	const struct placement trial = { .count = 1 };

	return create_multi_link(program, "/", &trial, 0) == -EBADF &&
	       create_multi_link(program, "/", &trial, -1) == -EINVAL;
}

static bool uses_multi_links(const struct probes *probes)
{
	return !getenv("LULL_SINGLE_PROBES") && multi_links_work(program_of(probes, PHASES));
}

static int attach_multi(struct probes *probes, enum program program, const char *path,
			const struct placement *at, int pid)
{
	int fd = at->count ? create_multi_link(program_of(probes, program), path, at, pid) : 0;

	TRY(fd);
	if (at->count)
		vec_push(&probes->link_fds, fd);
	return 0;
}

static int attach_singly(struct probes *probes, enum program program, const char *path,
			 const struct placement *at, int pid)
{
	for (uint32_t i = 0; i < at->count; i++) {
		struct bpf_uprobe_opts options = { sizeof(options), .bpf_cookie = at->cookies[i] };
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			program_of(probes, program), pid, path, at->offsets[i], &options);

		if (!link)
			return -errno;
		vec_push(&probes->links, link);
	}
	return 0;
}

static int on_record(void *context, void *record, size_t size)
{
	const struct probes *probes = context;

	if (probes->handle && size == sizeof(struct lull_record))
		probes->handle(record, probes->context);
	return 0;
}

static int load_and_attach(struct probes *probes, const struct image *image, int pid,
			   const struct probe_set *set,
			   const struct placement placements[NR_PROGRAMS])
{
	/* The file whose bytes were compared, whatever its path names by now. */
	autofree char *path = xasprintf("/proc/self/fd/%d", image_fd(image));
	bool multi;

	TRY(load(probes, set, placements, ATTACH_UPROBE_MULTI));
	if (set->rehearsal)
		return 0;
	multi = uses_multi_links(probes);
	if (!multi)
		TRY(load(probes, set, placements, 0));
	probes->ring =
		ring_buffer__new(bpf_map__fd(probes->bpf->maps.records), on_record, probes, NULL);
	if (!probes->ring)
		return -errno;
	/* Pages first, so that a phase that is reported has all its pages reported. */
	for (int i = PAGES; i >= PHASES; i--)
		TRY((multi ? attach_multi : attach_singly)(probes, i, path, &placements[i], pid));
	return 0;
}

static int bpf_failed(int code, struct error *err)
{
	if (code == -EPERM || code == -EACCES)
		return fail(err, EPERM, "no rights to use BPF; run as root, or with CAP_SYS_ADMIN");
	if (code == -ENOEXEC)
		return fail(err, ENOEXEC,
			    "the kernel refused lull's BPF programs; use --clock poll, or set "
			    "LULL_DEBUG_BPF=1 to see why");
	if (code == -ENOMEM)
		return fail(err, ENOMEM,
			    "the kernel is out of memory for BPF probes; raise the limit of lull's "
			    "cgroup");
	return fail(err, -code, "cannot attach BPF probes: %s; they need Linux 5.15 with uprobes",
		    strerror(-code));
}

int probes_attach(const struct image *image, int pid, const struct probe_set *set,
		  struct probes **out, struct error *err)
{
	struct placement placements[NR_PROGRAMS] = { 0 };
	struct probes *probes;
	int ret;

	TRY(place(image, set, placements, err));
	probes = xcalloc(1, sizeof(*probes));
	ret = load_and_attach(probes, image, pid, set, placements);
	if (ret == 0) {
		*out = probes;
		return 0;
	}
	probes_detach(probes, false);
	return bpf_failed(ret, err);
}

int probes_check_kernel(struct error *err)
{
	const struct placement all[NR_PROGRAMS] = { { .count = 1 }, { .count = 1 } };
	struct probes probes = { 0 };
	int ret = load(&probes, &(struct probe_set){ .ring_bytes = MEM_PAGE }, all, 0);

	lull_bpf__destroy(probes.bpf);
	return ret ? bpf_failed(ret, err) : 0;
}

bool probes_need_admin(void)
{
	const struct placement one[NR_PROGRAMS] = { { .count = 1 } };
	struct probes probes = { 0 };
	bool multi = load(&probes, &(struct probe_set){ .ring_bytes = MEM_PAGE }, one,
			  ATTACH_UPROBE_MULTI) == 0 &&
		     uses_multi_links(&probes);

	lull_bpf__destroy(probes.bpf);
	return !multi;
}

/* Whoever reads lull's output waits until all its writers are gone, duplicates included. */
static void close_streams_but(int kept)
{
	struct stat st;

	for (int fd = 0; fd < FD_SETSIZE; fd++)
		if (fd != kept && fstat(fd, &st) == 0 &&
		    (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode) || S_ISCHR(st.st_mode)))
			close(fd);
}

/*
 * The last close of a link blocks until no CPU can be in its probes. A child that outlives this
 * process is that last holder. Returns false if there is none.
 */
static bool leave_links_to_child(void)
{
	int ends[2];
	pid_t child;
	char unused;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	child = fork();
	if (child == 0) {
		close(ends[1]);
		close_streams_but(ends[0]);
		/* The pipe ends as the parent exits; its other descriptors go just after. */
		if (read(ends[0], &unused, 1) == 0)
			time_sleep_ns(10 * NS_PER_MS);
		_exit(0);
	}
	close(ends[0]);
	return child > 0;
}

void probes_detach(struct probes *probes, bool exiting)
{
	if (!probes)
		return;
	if (!exiting || !leave_links_to_child()) {
		vec_for_each(fd, &probes->link_fds)
			close(*fd);
	} else {
		vec_for_each(link, &probes->links)
			bpf_link__disconnect(*link);
	}
	vec_for_each(link, &probes->links)
		bpf_link__destroy(*link);
	vec_free(&probes->link_fds);
	vec_free(&probes->links);
	ring_buffer__free(probes->ring);
	lull_bpf__destroy(probes->bpf);
	free(probes);
}

const volatile struct lull_state *probes_state(const struct probes *probes)
{
	return &probes->bpf->bss->state;
}

int probes_fd(const struct probes *probes)
{
	return bpf_map__fd(probes->bpf->maps.records);
}

void probes_poll(struct probes *probes, int timeout_ms, record_handler *handle, void *context)
{
	probes->handle = handle;
	probes->context = context;
	/* Few records wake a reader. The rest are taken when the wait is over. */
	if (ring_buffer__poll(probes->ring, timeout_ms) <= 0)
		ring_buffer__consume(probes->ring);
}
