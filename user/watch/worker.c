#include "watch/worker.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/time.h"
#include "census/census.h"
#include "process/loaders.h"
#include "trace/trace.h"
#include "watch/pages.h"
#include "watch/watched_jvm.h"

/* What a sample reads. In haste it is the least that gives an estimate. */
#define SAMPLE_BYTES (16 * MIB)
#define HASTY_SAMPLE_BYTES MIB
#define TURN_NS NS_PER_MS
#define WRITING_S 120

static long (*plain_read)(struct mem *mem, const struct mem_span *spans, size_t count);
static uint64_t polite_until_ns;

/*
 * Offers the CPU to whoever waits for it, between reads. A low priority would do that too, but
 * could also park lull within a read, where it holds the JVM's mmap lock.
 */
static long read_politely(struct mem *mem, const struct mem_span *spans, size_t count)
{
	static _Thread_local uint64_t turn_began_ns;
	uint64_t now_ns = time_now_ns();

	if (now_ns - turn_began_ns > TURN_NS && now_ns < polite_until_ns) {
		sched_yield();
		turn_began_ns = time_now_ns();
	}
	return plain_read(mem, spans, count);
}

/*
 * A heap that is all but full is collected without rest, and a scan of it may read next to nothing.
 * That must not pass for the last word on the JVM, or push the useful captures out of the store.
 */
static int check_worth(const struct gc *gc, const struct capture *capture, bool timed_out,
		       struct error *err)
{
	uint64_t counted = 0;
	size_t reason = 0; /* the first note after the caveats */

	if (capture->quality.complete)
		return 0;
	for (enum caveat which = 0; which < NR_CAVEATS; which++) {
		autofree char *caveat = jvm_caveat(gc, which);

		reason += caveat != NULL;
	}
	/* A capture's own note advises an option that watch does not have. */
	error_set(err, "%s",
		  timed_out ? "the time ran out; the JVM collects without rest, or the host has no "
			      "CPU to spare" :
		  capture->quality.notes.len > reason ? capture->quality.notes.items[reason] :
							"no reason is known");
	vec_for_each(class, &capture->classes)
		counted += class->bytes;
	return counted > capture->heap.used / 2 ? 0 : -ENODATA;
}

static int scan(const struct watch *watch, struct jvm *jvm, const struct capture_job *job,
		enum scan_kind kind, struct capture *capture, struct error *err)
{
	const struct watch_settings *settings = watch->settings;
	/* Probes take longer to attach than a sample takes to read again. */
	struct census_options options = { { kind == SCAN_SAMPLE ? CLOCK_SOURCE_POLL :
								  settings->clock,
					    job->timeouts_ns[kind], settings->threads } };
	uint64_t wanted = job->trigger ? HASTY_SAMPLE_BYTES : SAMPLE_BYTES;
	uint64_t began_ns = time_now_ns();

	/* What it shares with its parent is resident too, and costs nothing. */
	options.limits.max_memory =
		MIN(settings->max_memory, settings->spare_memory()) + watch->resident_bytes;
	/* On a host with no idle core, a scan that always gives way might never end. */
	polite_until_ns = job->trigger ? 0 : began_ns + job->timeouts_ns[kind] / 4;
	if (kind == SCAN_SAMPLE)
		options.percent = 100.0 * (double)wanted / (double)MAX(job->heap_bytes, 4 * wanted);
	/* Afresh: a collector's state belongs to one clock. */
	jvm->gc = NULL;
	TRY(gc_open(jvm->vm, &jvm->gc, err));
	if (kind == SCAN_TRACE)
		TRY(trace_take(jvm, &(struct trace_options){ options.limits }, capture, err));
	else
		TRY(census_take(jvm, &options, capture, err));
	TRY(check_worth(jvm->gc, capture, time_now_ns() - began_ns >= job->timeouts_ns[kind], err));
	if (!job->trigger || kind != SCAN_SAMPLE)
		loaders_take(jvm->gc, &options.limits, capture);
	if (job->trigger)
		capture_note(capture, "Taken because %s.", trigger_reasons[job->trigger]);
	return 0;
}

uint64_t worker_horizon_ns(const struct watch *watch, const struct digest *digest)
{
	return digest->point.time_ns - MIN(digest->point.time_ns, watch->settings->max_age_ns);
}

/* The history that it adds to is this process's copy. The parent does the same to its own. */
static void keep(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 const struct capture *capture, struct outcome *outcome)
{
	autofree char *path = NULL;
	uint64_t before = watch->store.bytes;
	int ret = store_put_capture(&watch->store, watched->run, capture, &path,
				    &outcome->store_problem);

	snprintf(outcome->path, sizeof(outcome->path), "%s", path);
	outcome->complete = capture->quality.complete;
	outcome->bytes_skipped = capture->quality.bytes_skipped;
	if (outcome->complete) {
		digest_of(capture, job->old_cycle, &outcome->digest);
		history_add(&watched->history, &outcome->digest,
			    worker_horizon_ns(watch, &outcome->digest));
		pages_publish_capture(watch, watched, capture);
	}
	if (ret == 0)
		ret = store_put_history(&watch->store, watched->run, &watched->history,
					&outcome->store_problem);
	outcome->store_growth = (int64_t)(watch->store.bytes - before);
	outcome->store_status = ret;
}

static void work(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 int fd)
{
	struct jvm *jvm = &watched->jvm;
	struct outcome *outcome = xcalloc(1, sizeof(*outcome));
	uint64_t spent_ns = 0;

	plain_read = jvm->process->mem.read;
	jvm->process->mem.read = read_politely;
	for (enum scan_kind kind = 0; kind < NR_SCAN_KINDS && outcome->status != -ESRCH; kind++) {
		autocapture struct capture capture = { 0 };

		if (!job->scans[kind])
			continue;
		alarm(job->timeouts_ns[kind] / NS_PER_S + WRITING_S);
		memset(outcome, 0, sizeof(*outcome));
		outcome->kind = kind;
		outcome->status = scan(watch, jvm, job, kind, &capture, &outcome->problem);
		if (outcome->status < 0 && process_state(jvm->process) == PROCESS_GONE)
			outcome->status = -ESRCH;
		gc_close(jvm->gc, false);
		if (outcome->status == 0)
			keep(watch, watched, job, &capture, outcome);
		outcome->cpu_ns = time_read_ns(CLOCK_PROCESS_CPUTIME_ID) - spent_ns;
		spent_ns += outcome->cpu_ns;
		send(fd, outcome, sizeof(*outcome), 0);
	}
	free(outcome);
}

int worker_start(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 struct worker *worker)
{
	int ends[2], parent = getpid(), pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	pid = fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(watch->store.lock_fd);
		signal(SIGALRM, SIG_DFL);
		if (job->trigger)
			sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
		if (getppid() == parent)
			work(watch, watched, job, ends[1]);
		_exit(0);
	}
	pid = pid < 0 ? -errno : pid;
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*worker = (struct worker){ pid, ends[0], *job };
	return MIN(pid, 0);
}

bool worker_receive(struct worker *worker, struct outcome *outcome)
{
	if (TEMP_FAILURE_RETRY(recv(worker->fd, outcome, sizeof(*outcome), 0)) != sizeof(*outcome))
		return false;
	worker->reported_ns += outcome->cpu_ns;
	return true;
}

void worker_cancel(struct worker *worker)
{
	if (worker->pid)
		worker->cancelled = kill(worker->pid, SIGKILL) == 0;
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

uint64_t worker_reap(struct worker *worker, int *status)
{
	struct rusage usage = { 0 };
	uint64_t cpu_ns;

	close(worker->fd);
	TEMP_FAILURE_RETRY(wait4(worker->pid, status, 0, &usage));
	cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
	worker->pid = 0;
	return cpu_ns - MIN(cpu_ns, worker->reported_ns);
}
