#include "watch/worker.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/time.h"
#include "capture/take.h"
#include "watch/pages.h"
#include "watch/watched_jvm.h"

/* What a sample reads. In haste it is the least that gives an estimate. */
#define SAMPLE_BYTES (16 * MIB)
#define HASTY_SAMPLE_BYTES MIB
#define WRITING_S 120

static const char *why_incomplete(const struct capture *capture)
{
	const struct note *note = capture_why_incomplete(capture);

	/* That note advises an option that watch does not have. */
	if (note && note->code == NOTE_TIMED_OUT)
		return "the time ran out; the JVM collects without rest, or the host has no CPU to "
		       "spare";
	return note ? note->text : "no reason is known";
}

/* With an incomplete capture, err says why that is. */
static int take_capture(const struct watch *watch, struct jvm *jvm, const struct capture_job *job,
			enum scan_kind kind, struct capture *capture, struct error *err)
{
	const struct watch_settings *settings = watch->settings;
	uint64_t wanted = job->trigger ? HASTY_SAMPLE_BYTES : SAMPLE_BYTES;
	struct capture_options options = {
		.limits = { settings->clock, job->timeouts_ns[kind],
			    job->trigger == TRIGGER_HEAP ? settings->full_heap_threads :
							   settings->threads },
		.live = kind == SCAN_TRACE,
		.loaders = !job->trigger || kind != SCAN_SAMPLE,
		/*
		 * A heap that is all but full is collected without rest, and a scan of it may read
		 * next to nothing. That must not pass for the last word on the JVM, or push the
		 * useful captures out of the store.
		 */
		.needs_half = true,
		.preferred_directory = settings->dir,
	};
	int ret;

	/* What it shares with its parent is resident too, and costs nothing. */
	options.limits.max_memory =
		MIN(settings->max_memory, settings->spare_memory()) + watch->resident_bytes;
	if (kind == SCAN_SAMPLE) {
		/*
		 * Probes take longer to attach than a sample takes to read again. But a full heap
		 * may be readable only with them.
		 */
		if (job->trigger != TRIGGER_HEAP)
			options.limits.clock = CLOCK_SOURCE_POLL;
		options.sample_percent =
			100.0 * (double)wanted / (double)MAX(job->heap_bytes, 4 * wanted);
	}
	/* On a host with no idle core, a scan that always gives way might never end. */
	jvm->process->yield_until_ns =
		job->trigger ? 0 : time_now_ns() + job->timeouts_ns[kind] / 4;
	/* Afresh: a collector's state belongs to one clock. */
	jvm->gc = NULL;
	TRY(gc_open(jvm->vm, &jvm->gc, err));
	ret = capture_take(jvm, &options, capture, err);
	if (ret == -ENODATA || (ret == 0 && !capture->quality.complete))
		error_set(err, "%s", why_incomplete(capture));
	if (ret == 0 && job->trigger)
		capture_note(capture, NOTE_TRIGGER, "Taken because %s.",
			     trigger_reasons[job->trigger]);
	return ret;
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

	for (enum scan_kind kind = 0; kind < NR_SCAN_KINDS && outcome->status != -ESRCH; kind++) {
		autocapture struct capture capture = { 0 };

		if (!job->scans[kind])
			continue;
		alarm(job->timeouts_ns[kind] / NS_PER_S + WRITING_S);
		memset(outcome, 0, sizeof(*outcome));
		outcome->kind = kind;
		outcome->status = take_capture(watch, jvm, job, kind, &capture, &outcome->problem);
		if (outcome->status < 0 && source_state(jvm->source) == SOURCE_GONE)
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
