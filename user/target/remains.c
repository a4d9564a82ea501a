#include "target/remains.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target/exit.h"
#include "target/resident.h"

#define BLOCKED_WITHIN_MS 2000

struct endless_read {
	int mem;
	void *page;
	vaddr_t address;
};

static void *read_forever(void *context)
{
	const struct endless_read *read = context;

	_exit(pread(read->mem, read->page, 1, (off_t)read->address) < 0);
}

/* Tells `ready` once the read waits. Any return ends the holder. */
static void hold(struct endless_read read, int exit_fd, int ready)
{
	int faults = (int)syscall(SYS_userfaultfd, O_NONBLOCK);
	struct uffdio_register range = { { (uintptr_t)read.page, MEM_PAGE },
					 UFFDIO_REGISTER_MODE_MISSING };
	pthread_t thread;

	if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) < 0 ||
	    ioctl(faults, UFFDIO_REGISTER, &range) < 0 ||
	    pthread_create(&thread, NULL, read_forever, &read) != 0 ||
	    poll(&(struct pollfd){ faults, POLLIN }, 1, BLOCKED_WITHIN_MS) != 1 ||
	    write(ready, "", 1) != 1)
		return;
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ exit_fd, POLLIN }, 1, -1));
	time_sleep_ns(REMAINS_KEPT_NS);
}

/* It keeps no other descriptor, such as the probes of other JVMs. */
static _Noreturn void become_holder(int mem, int exit_fd, int ready, vaddr_t address)
{
	const int kept[] = { fcntl(mem, F_DUPFD, 3), fcntl(exit_fd, F_DUPFD, 3),
			     fcntl(ready, F_DUPFD, 3) };
	void *page =
		mmap(NULL, MEM_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "lull-hold");
	for (int i = 0; i < 3; i++)
		dup2(kept[i], i);
	closefrom(3);
	hold((struct endless_read){ 0, page, address }, 1, 2);
	_exit(0);
}

static struct remains *remains_of(const struct source *source)
{
	return container_of(source, struct remains, source);
}

static long read_remains(struct mem *mem, const struct mem_span *spans, size_t count)
{
	const struct remains *remains = container_of(mem, struct remains, source.mem);

	for (size_t i = 0; i < count; i++) {
		ssize_t got = pread(remains->mem, spans[i].dst, spans[i].len, (off_t)spans[i].src);

		/* Once the address space is gone, a read ends at once. */
		if (got != (ssize_t)spans[i].len)
			return got ? (long)i : -ESRCH;
	}
	return (long)count;
}

static enum source_state state_of(const struct source *source)
{
	(void)source;
	return SOURCE_STOPPED;
}

static uint64_t cpu_ns_of(const struct source *source)
{
	(void)source;
	return 0;
}

static int visit_mappings(const struct source *source, mapping_visitor *visit, void *context)
{
	int ret = 0;

	vec_for_each(mapping, &remains_of(source)->mappings)
		ret = ret ?: visit(mapping, context);
	return ret;
}

static bool is_resident(struct source *source, vaddr_t address)
{
	return resident_at(remains_of(source)->pagemap, address);
}

static void sample_no_thread(struct source *source, const struct sample_request *request)
{
	(void)source, (void)request;
}

static void add_no_pointer(const struct source *source, address_list *pointers)
{
	(void)source, (void)pointers;
}

static int keep_mapping(const struct mapping *mapping, void *context)
{
	struct remains *remains = context;

	vec_push(&remains->mappings, *mapping);
	vec_last(&remains->mappings)->path = xstrdup(mapping->path);
	return 0;
}

struct remains *remains_hold(const struct process *process, vaddr_t address)
{
	/* A JVM that is open needs no file any more. */
	static const struct source_ops ops = { state_of,
					       cpu_ns_of,
					       visit_mappings,
					       .is_resident = is_resident,
					       .sample_threads = sample_no_thread,
					       .stack_pointers = add_no_pointer };
	struct remains *remains = xcalloc(1, sizeof(*remains));
	autoclose int exit_fd = process_open_exit(process);
	int ready[2] = { -1, -1 };
	bool is_held;

	*remains = (struct remains){ { { read_remains }, &ops, process->source.pid },
				     .mem = fcntl(process->shared.mem, F_DUPFD_CLOEXEC, 0),
				     fcntl(process->shared.pagemap, F_DUPFD_CLOEXEC, 0) };
	if (remains->mem >= 0 && exit_fd >= 0 && pipe2(ready, O_CLOEXEC) == 0 &&
	    (remains->holder = fork()) == 0)
		become_holder(remains->mem, exit_fd, ready[1], address);
	close_if_open(&ready[1]);
	is_held = TEMP_FAILURE_RETRY(read(ready[0], &(char){ 0 }, 1)) == 1;
	close_if_open(&ready[0]);
	if (is_held && source_mappings(&process->source, keep_mapping, remains) == 0)
		return remains;
	remains_release(remains);
	return NULL;
}

static void end_child(int pid)
{
	if (pid > 0 && kill(pid, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

void remains_release(struct remains *remains)
{
	if (!remains)
		return;
	end_child(remains->holder);
	close_if_open(&remains->mem);
	close_if_open(&remains->pagemap);
	vec_for_each(mapping, &remains->mappings)
		free((char *)mapping->path);
	vec_free(&remains->mappings);
	free(remains);
}

int remains_self_test(struct error *err)
{
	static const uint64_t word = 0x6c756c6c;
	struct process *process = NULL;
	struct remains *remains = NULL;
	uint64_t found = 0;
	int pid = fork();

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	if (process_open(pid, &process, err) == 0)
		remains = remains_hold(process, (uintptr_t)&word);
	end_child(pid);
	process_close(process);
	if (!remains)
		return fail(
			err, EPERM,
			"lull may not use userfaultfd; run it as root, and allow that system call");
	if (mem_u64(&remains->source.mem, (uintptr_t)&word, &found) < 0)
		found = 0;
	remains_release(remains);
	return found == word ? 0 :
			       fail(err, ENOTSUP,
				    "this kernel frees a process's memory at its end in any case");
}
