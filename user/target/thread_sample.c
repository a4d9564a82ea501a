#include "target/thread_sample.h"

#include <asm/perf_regs.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/map.h"
#include "base/time.h"
#include "target/identity.h"

#define PERIOD_NS (50 * NS_PER_US)
#define LOOK_EVERY_NS (200 * NS_PER_US)
/* Each takes a descriptor, and memory that counts as locked. */
#define AT_ONCE 32

#if defined(__x86_64__)
/* The general registers and the pc. Their values come in the order of their bits. */
#define REGISTERS (0xffULL << PERF_REG_X86_R8 | ((2ULL << PERF_REG_X86_IP) - 1))
enum { FP = PERF_REG_X86_BP, SP = PERF_REG_X86_SP, PC = PERF_REG_X86_IP };
#else
#define REGISTERS ((2ULL << PERF_REG_ARM64_PC) - 1)
enum { FP = PERF_REG_ARM64_X29, SP = PERF_REG_ARM64_SP, PC = PERF_REG_ARM64_PC };
#endif

struct sampler {
	int fd;
	struct perf_event_mmap_page *ring; /* NULL unless it is waiting */
	size_t ring_bytes;
};

/* Inner id -> ours. It stays empty if the process is in lull's PID namespace. */
static void map_thread_ids(int dir_fd, int pid, struct map *ids)
{
	struct process process = process_in(dir_fd, pid);
	int tasks_fd = process_inner_pid(&process) == (uint64_t)pid ?
			       -1 :
			       openat(dir_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *tasks = tasks_fd < 0 ? NULL : fdopendir(tasks_fd);

	for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
		autoclose int fd = openat(dirfd(tasks), entry->d_name, O_PATH | O_CLOEXEC);
		struct process thread = process_in(fd, (int)strtol(entry->d_name, NULL, 10));

		if (thread.source.pid > 0)
			*map_at(ids, process_inner_pid(&thread)) = thread.source.pid;
	}
	if (tasks)
		closedir(tasks);
}

/* The id comes from the target's memory, so it may be that of any process. 0 unless it is its own.
 */
static int own_thread(int dir_fd, const struct map *ids, int inner)
{
	const uint64_t *outer = inner > 0 ? map_find(ids, inner) : NULL;
	int tid = ids->len ? (outer ? (int)*outer : 0) : inner;
	autofree char *path = xasprintf("task/%d", tid);

	return faccessat(dir_fd, path, F_OK, AT_EACCESS) == 0 ? tid : 0;
}

static struct sampler start(int tid, size_t stack_bytes)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = PERIOD_NS,
					.sample_type =
						PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					.sample_regs_user = REGISTERS,
					.sample_stack_user = stack_bytes,
					.disabled = 1,
					.exclude_kernel = 1,
					.exclude_hv = 1 };
	struct sampler sampler = { -1,
				   .ring_bytes = MEM_PAGE + (stack_bytes ? 64 * KIB : MEM_PAGE) };
	void *ring = MAP_FAILED;

	if (tid)
		sampler.fd =
			(int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (sampler.fd >= 0)
		ring = mmap(NULL, sampler.ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
			    sampler.fd, 0);
	if (ring != MAP_FAILED) {
		sampler.ring = ring;
		/* The timer switches itself off after one sample. */
		ioctl(sampler.fd, PERF_EVENT_IOC_REFRESH, 1);
	}
	return sampler;
}

static void stop(struct sampler *sampler)
{
	if (sampler->ring)
		munmap(sampler->ring, sampler->ring_bytes);
	close_if_open(&sampler->fd);
	*sampler = (struct sampler){ -1 };
}

/* After its head a record has the ABI, the registers, and the stack between its two lengths. */
static void take(const struct perf_event_header *record, struct thread_sample *sample)
{
	const uint64_t *words = (const uint64_t *)(record + 1),
		       *stack = words + 1 + count_bits(REGISTERS);

	if (record->type != PERF_RECORD_SAMPLE || words[0] != PERF_SAMPLE_REGS_ABI_64)
		return;
	memcpy(sample->registers, words + 1, sizeof(*words) * count_bits(REGISTERS));
	sample->pc = sample->registers[PC];
	sample->sp = sample->registers[SP];
	sample->fp = sample->registers[FP];
	sample->stack.len = sample->stack.cap = stack[0] ? stack[1 + stack[0] / 8] : 0;
	sample->stack.items =
		memcpy(xcalloc(sample->stack.len + 1, 1), stack + 1, sample->stack.len);
	sample->is_taken = true;
}

static void wait_for(const struct sample_request *request, size_t first, struct sampler *samplers,
		     size_t count)
{
	uint64_t end_ns = time_now_ns() + request->patience_ns;

	for (bool waits = true; waits;) {
		bool is_late = time_now_ns() > end_ns;

		time_sleep_ns(LOOK_EVERY_NS);
		waits = false;
		for (size_t i = 0; i < count; i++) {
			const struct perf_event_mmap_page *ring = samplers[i].ring;

			if (ring && __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE))
				take((const void *)((const char *)ring + MEM_PAGE),
				     &request->samples[first + i]);
			if (!ring || request->samples[first + i].is_taken || is_late ||
			    !request->is_wanted(request->context, first + i))
				stop(&samplers[i]);
			waits |= samplers[i].ring != NULL;
		}
	}
}

void thread_samples_take(int dir_fd, int pid, const struct sample_request *request)
{
	automap struct map ids = { 0 };
	struct sampler samplers[AT_ONCE];

	if (request->count)
		map_thread_ids(dir_fd, pid, &ids);
	for (size_t first = 0; first < request->count; first += AT_ONCE) {
		size_t count = MIN(request->count - first, AT_ONCE);

		for (size_t i = 0; i < count; i++)
			samplers[i] =
				start(own_thread(dir_fd, &ids, request->samples[first + i].tid),
				      request->stack_bytes);
		wait_for(request, first, samplers, count);
	}
}
