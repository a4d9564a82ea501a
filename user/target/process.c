#include "target/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/time.h"
#include "target/resident.h"

/* A call holds the target's mmap lock in turns; few spans a call keep the stack small. */
#define SPANS_PER_CALL 256
#define PF_EXITING 0x4
#define TURN_NS NS_PER_MS

static struct process *process_of(const struct source *source)
{
	return container_of(source, struct process, source);
}

static void yield_if_due(const struct process *process, uint64_t now_ns)
{
	static _Thread_local uint64_t turn_began_ns;

	if (now_ns < process->yield_until_ns && now_ns - turn_began_ns > TURN_NS) {
		sched_yield();
		turn_began_ns = time_now_ns();
	}
}

/* Takes from one to SPANS_PER_CALL spans. This and the next return what mem.read() does. */
static long read_pinning(const struct process *process, const struct mem_span *spans, size_t count)
{
	struct iovec local[SPANS_PER_CALL], remote[SPANS_PER_CALL];
	ssize_t copied;
	size_t done = 0;

	for (size_t i = 0; i < MAX(count, 1); i++) {
		local[i] = (struct iovec){ spans[i].dst, spans[i].len };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced here */
		remote[i] = (struct iovec){ (void *)spans[i].src, spans[i].len };
	}
	copied = process_vm_readv(process->source.pid, local, count, remote, count, 0);
	if (copied < 0)
		return errno == EFAULT ? 0 : -errno;
	for (; done < count && (size_t)copied >= spans[done].len; done++)
		copied -= (ssize_t)spans[done].len;
	return (long)done;
}

static long read_partly_shared(const struct process *process, struct mem_span span)
{
	while (span.len) {
		struct mem_span part = span;
		/* If that fails, the other way tells why. */
		bool is_read = shared_pages_cut(&process->shared, &part) &&
			       shared_pages_read(&process->shared, part);
		long filled = is_read ? 1 : read_pinning(process, &part, 1);

		if (filled <= 0)
			return filled;
		span = (struct mem_span){ span.src + part.len, (char *)span.dst + part.len,
					  span.len - part.len };
	}
	return 1;
}

static long read_running(struct mem *mem, const struct mem_span *spans, size_t count)
{
	const struct process *process = container_of(mem, struct process, source.mem);
	uint64_t now_ns = time_now_ns();
	size_t done = 0;

	yield_if_due(process, now_ns);
	while (done < count) {
		size_t batch = 0;
		long filled;

		while (batch < MIN(count - done, SPANS_PER_CALL) &&
		       !shared_pages_near(&process->shared, spans[done + batch], now_ns))
			batch++;
		filled = batch ? read_pinning(process, spans + done, batch) :
				 read_partly_shared(process, spans[done]);
		if (filled < 0)
			return filled;
		done += filled;
		if ((size_t)filled < MAX(batch, 1))
			break;
	}
	return (long)done;
}

static long process_read(struct mem *mem, const struct mem_span *spans, size_t count)
{
	struct still_image *still = container_of(mem, struct process, source.mem)->still;

	return still && still->stage != STILL_UNUSED ? still_image_read(still, spans, count) :
						       read_running(mem, spans, count);
}

struct still_image *process_add_still_image(struct process *process)
{
	process->still = xcalloc(1, sizeof(*process->still));
	*process->still = (struct still_image){ .process = { read_running }, &process->source.mem };
	return process->still;
}

void process_drop_still_image(struct process *process)
{
	if (process->still)
		still_image_close(process->still);
	free(process->still);
	process->still = NULL;
}

static bool stands_still(const struct source *source)
{
	return process_of(source)->still && process_of(source)->still->stage != STILL_UNUSED;
}

static FILE *open_proc_file(const struct process *process, const char *name)
{
	int fd = openat(process->dir_fd, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

/* The process that a thread belongs to; `top -H` and stack dumps show thread ids like pids. */
static int thread_group(const struct process *process)
{
	FILE *status = open_proc_file(process, "status");
	char line[256];
	long tgid = process->source.pid;

	while (status && fgets(line, sizeof(line), status))
		if (!strncmp(line, "Tgid:", 5))
			tgid = strtol(line + 5, NULL, 10);
	if (status)
		fclose(status);
	return (int)tgid;
}

struct stat_line {
	char state;
	unsigned long long flags, start_ticks;
};

static bool read_stat(const struct process *process, struct stat_line *stat)
{
	autoclose int fd = openat(process->dir_fd, "stat", O_RDONLY | O_CLOEXEC);
	char line[1024] = "", *at;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) <= 0)
		return false;
	/* Field 2, the name, may hold spaces and parentheses. */
	at = strrchr(line, ')');
	for (int field = 3; at && (at = strchr(at, ' ')); field++) {
		at++;
		if (field == 3)
			stat->state = *at;
		if (field == 9)
			stat->flags = strtoull(at, NULL, 10);
		if (field == 22) {
			stat->start_ticks = strtoull(at, NULL, 10);
			return true;
		}
	}
	return false;
}

static enum source_state process_state(const struct source *source)
{
	struct stat_line stat = { 0 };

	if (stands_still(source))
		return SOURCE_STOPPED;
	if (!read_stat(process_of(source), &stat) || stat.flags & PF_EXITING)
		return SOURCE_GONE;
	return stat.state == 'T' || stat.state == 't' ? SOURCE_STOPPED : SOURCE_RUNNING;
}

static uint64_t process_cpu_ns(const struct source *source)
{
	clockid_t clock;

	if (stands_still(source))
		return 0;
	return clock_getcpuclockid(source->pid, &clock) ? UNKNOWN : time_read_ns(clock);
}

uint64_t process_start_since_boot_ns(const struct process *process)
{
	struct stat_line stat = { 0 };

	return read_stat(process, &stat) ? stat.start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) :
					   UNKNOWN;
}

uint64_t process_start_time_ns(const struct process *process)
{
	uint64_t boot_ns = time_read_ns(CLOCK_REALTIME) - time_read_ns(CLOCK_BOOTTIME);
	uint64_t since_ns = process_start_since_boot_ns(process);

	return since_ns == UNKNOWN ? UNKNOWN : (boot_ns + since_ns) / NS_PER_MS * NS_PER_MS;
}

static void parse_mapping(char *line, struct mapping *mapping)
{
	char *at;

	mapping->start = strtoull(line, &at, 16);
	mapping->end = strtoull(at + 1, &at, 16);
	mapping->is_readable = at[1] == 'r';
	mapping->is_writable = at[2] == 'w';
	mapping->is_shared = at[4] == 's';
	mapping->offset = strtoull(strchrnul(at + 1, ' '), &at, 16);
	mapping->inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = 0;
	mapping_path_trim(at);
	mapping->path = at;
}

static int process_mappings(const struct source *source, mapping_visitor *visit, void *context)
{
	FILE *maps = open_proc_file(process_of(source), "maps");
	autofree char *line = NULL;
	struct mapping mapping;
	size_t size = 0;
	int ret = 0;

	if (!maps)
		return -errno;
	while (!ret && getline(&line, &size, maps) > 0) {
		parse_mapping(line, &mapping);
		ret = visit(&mapping, context);
	}
	fclose(maps);
	return ret;
}

/* Reading such a file as root can drain a log, or touch hardware. */
static bool is_of_kernel(int handle)
{
	struct statfs fs;

	return fstatfs(handle, &fs) < 0 || fs.f_type == PROC_SUPER_MAGIC ||
	       fs.f_type == SYSFS_MAGIC || fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC;
}

/* Opening a device or a FIFO can block or act, so look at what an O_PATH handle is first. */
static int reopen_regular(int handle)
{
	autofree char *path = xasprintf("/proc/self/fd/%d", handle);
	struct stat st;
	int fd;

	if (fstat(handle, &st) < 0 || !S_ISREG(st.st_mode) || is_of_kernel(handle))
		return -EINVAL;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int open_regular_below(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	autoclose int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));

	return handle < 0 ? -errno : reopen_regular(handle);
}

static int process_open_path(const struct source *source, const char *path)
{
	autoclose int root = openat(process_of(source)->dir_fd, "root", O_PATH | O_CLOEXEC);

	return root < 0 ? -errno : open_regular_below(root, path);
}

static int process_open_mapped(const struct source *source, const struct mapping *mapping)
{
	autofree char *link =
		xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	autoclose int handle = openat(process_of(source)->dir_fd, link, O_PATH | O_CLOEXEC);
	struct stat st;
	int fd;

	if (handle >= 0)
		return reopen_regular(handle);
	/* map_files is for root. A user gets the path, if it still names the same file. */
	fd = process_open_path(source, mapping->path);
	if (fd >= 0 && (fstat(fd, &st) < 0 || st.st_ino != mapping->inode)) {
		close(fd);
		return -ESTALE;
	}
	return fd;
}

static bool process_is_resident(struct source *source, vaddr_t address)
{
	return resident_at(process_of(source)->shared.pagemap, address);
}

static void process_sample_threads(struct source *source, const struct sample_request *request)
{
	if (!stands_still(source))
		thread_samples_take(process_of(source)->dir_fd, source->pid, request);
}

/* The line ends with the stack pointer and the pc, whether or not the thread is in a system call.
 */
static vaddr_t stack_pointer_of(int tasks_fd, const char *tid)
{
	autofree char *path = xasprintf("%s/syscall", tid);
	autoclose int fd = openat(tasks_fd, path, O_RDONLY | O_CLOEXEC);
	char line[256] = "", *space;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) <= 0 || !(space = strrchr(line, ' ')))
		return 0;
	*space = '\0';
	return strtoull(strrchr(line, ' ') ?: "", NULL, 16);
}

static void process_stack_pointers(const struct source *source, address_list *pointers)
{
	int fd = openat(process_of(source)->dir_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *tasks = fd < 0 ? NULL : fdopendir(fd);

	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		vaddr_t sp = entry->d_name[0] == '.' ? 0 : stack_pointer_of(fd, entry->d_name);

		if (sp)
			vec_push(pointers, sp);
	}
	if (tasks)
		closedir(tasks);
}

static void close_source(struct source *source)
{
	process_close(process_of(source));
}

struct process process_in(int dir_fd, int pid)
{
	static const struct source_ops ops = {
		.state = process_state,
		.cpu_ns = process_cpu_ns,
		.mappings = process_mappings,
		.open_path = process_open_path,
		.open_mapped = process_open_mapped,
		.is_resident = process_is_resident,
		.close = close_source,
		.sample_threads = process_sample_threads,
		.stack_pointers = process_stack_pointers,
	};

	return (struct process){ { { process_read }, &ops, pid }, dir_fd, SHARED_PAGES_NONE };
}

int process_open(int pid, struct process **out, struct error *err)
{
	autofree char *path = xasprintf("/proc/%d", pid);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int tgid;

	if (fd < 0 && errno == ENOENT)
		return fail(err, ESRCH, "no process has pid %d; `lull ps` lists the JVMs", pid);
	if (fd < 0)
		return fail(err, errno, "cannot open %s: %m; run as root", path);
	*out = xcalloc(1, sizeof(**out));
	**out = process_in(fd, pid);
	(*out)->shared = shared_pages_open(fd);
	tgid = thread_group(*out);
	if (tgid != pid)
		return fail(err, ESRCH, "%d is a thread, not a process; name pid %d", pid, tgid);
	return 0;
}

void process_close(struct process *process)
{
	if (!process)
		return;
	close(process->dir_fd);
	shared_pages_close(&process->shared);
	free(process);
}
