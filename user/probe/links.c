#include "probe/links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/time.h"

#define MAX_OVERLOADS 4

int placement_add(struct placement *placement, const struct image *image, const char *function,
		  vaddr_t address, uint64_t cookie)
{
	struct symbol found[MAX_OVERLOADS] = { { address } };
	size_t count = address ? 1 : image_symbols(image, function, found, ARRAY_SIZE(found));

	for (size_t i = 0; i < count; i++) {
		if (placement->count == MAX_PLACES ||
		    image_code_offset(image, found[i].address,
				      &placement->offsets[placement->count]) < 0)
			return -ESTALE;
		placement->cookies[placement->count++] = cookie;
	}
	return (int)count;
}

void links_quiet_libbpf(void)
{
	if (!getenv("LULL_DEBUG_BPF"))
		libbpf_set_print(NULL);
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
bool links_can_share(const struct bpf_program *program)
{
	const struct placement trial = { .count = 1 };

	return !getenv("LULL_SINGLE_PROBES") &&
	       create_multi_link(program, "/", &trial, 0) == -EBADF &&
	       create_multi_link(program, "/", &trial, -1) == -EINVAL;
}

int links_attach(struct links *links, const struct bpf_program *program, bool shares,
		 const struct image *image, int pid, const struct placement *at)
{
	/* The file whose bytes were compared, whatever its path names by now. */
	autofree char *path = xasprintf("/proc/self/fd/%d", image_fd(image));

	if (shares && at->count) {
		int fd = create_multi_link(program, path, at, pid);

		TRY(fd);
		vec_push(&links->fds, fd);
	}
	for (uint32_t i = 0; !shares && i < at->count; i++) {
		struct bpf_uprobe_opts options = { sizeof(options), .bpf_cookie = at->cookies[i] };
		struct bpf_link *link = bpf_program__attach_uprobe_opts(program, pid, path,
									at->offsets[i], &options);

		if (!link)
			return -errno;
		vec_push(&links->singles, link);
	}
	return 0;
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

void links_close(struct links *links, bool exiting)
{
	if (!links->fds.len && !links->singles.len)
		return;
	if (!exiting || !leave_links_to_child()) {
		vec_for_each(fd, &links->fds)
			close(*fd);
	} else {
		vec_for_each(link, &links->singles)
			bpf_link__disconnect(*link);
	}
	vec_for_each(link, &links->singles)
		bpf_link__destroy(*link);
	vec_free(&links->fds);
	vec_free(&links->singles);
}

int links_failed(int code, const char *linux_version, const char *cure, struct error *err)
{
	if (code == -EPERM || code == -EACCES)
		return fail(err, EPERM, "no rights to use BPF; run as root, or with CAP_SYS_ADMIN");
	if (code == -ENOEXEC)
		return fail(err, ENOEXEC,
			    "the kernel refused lull's BPF programs; %s, or set LULL_DEBUG_BPF=1 "
			    "to see why",
			    cure);
	if (code == -ENOMEM)
		return fail(err, ENOMEM,
			    "the kernel is out of memory for BPF probes; raise the limit of lull's "
			    "cgroup");
	return fail(err, -code, "cannot attach BPF probes: %s; they need Linux %s with uprobes",
		    strerror(-code), linux_version);
}
