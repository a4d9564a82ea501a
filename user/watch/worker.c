#include "watch/worker.h"

#include <sched.h>
#include <sys/socket.h>

#include "alloc/alloc.h"
#include "base/time.h"
#include "watch/child.h"
#include "watch/pages.h"
#include "watch/watched_jvm.h"

/* What a sample reads. In haste it is the least that gives an estimate. */
#define SAMPLE_BYTES (16 * MIB)
#define HASTY_SAMPLE_BYTES MIB
#define HASTY_ATTEMPTS 2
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

static enum failure_cause cause_of(int status, const struct capture *capture)
{
	const struct note *note = capture_why_incomplete(capture);

	if (status == -ETIMEDOUT || (note && note->code == NOTE_TIMED_OUT))
		return FAILURE_TIME;
	return status == -ENOMEM || (note && note->code == NOTE_OUT_OF_MEMORY) ? FAILURE_MEMORY :
										 FAILURE_OTHER;
}

/* Afresh for each capture: a collector's state belongs to one clock. */
static int open_gc(struct jvm *jvm, struct error *err)
{
	jvm->gc = NULL;
	return gc_open(jvm->vm, &jvm->gc, err);
}

/* A failure leaves all as it was. */
static int take_in_haste(struct jvm *jvm, struct capture_options options, struct capture *capture,
			 struct error *err)
{
	int ret;

	options.is_hasty = true;
	options.limits.clock = CLOCK_SOURCE_POLL;
	ret = open_gc(jvm, err) ?: capture_take(jvm, &options, capture, err);
	if (ret < 0) {
		gc_close(jvm->gc, false);
		capture_free(capture);
		*capture = (struct capture){ 0 };
	}
	return ret;
}

static int take_allocations(const struct watch *watch, struct jvm *jvm,
			    const struct capture_job *job, const struct capture_options *graph,
			    struct capture *capture, struct error *err)
{
	struct alloc_options options = { { job->sampling_ns, 100 * watch->settings->budget,
					   job->follows },
					 job->follows,
					 *graph };

	options.sampling.interrupted = &(const volatile sig_atomic_t){ 0 };
	options.graph.limits.timeout_ns = job->timeouts_ns[SCAN_TRACE];
	return alloc_take(jvm, &options, capture, err);
}

/* With an incomplete capture, err says why that is. */
static int take_capture(const struct watch *watch, struct jvm *jvm, const struct capture_job *job,
			enum scan_kind kind, struct capture *capture, struct error *err)
{
	const struct watch_settings *settings = watch->settings;
	uint64_t wanted = job->trigger ? HASTY_SAMPLE_BYTES : SAMPLE_BYTES;
	struct capture_options options = {
		.limits = { settings->clock, job->timeouts_ns[kind],
			    trigger_is_of_full_heap(job->trigger) ? settings->full_heap_threads :
								    settings->threads },
		.live = kind >= SCAN_TRACE,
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
	/* Another estimate would add little to the sample that was just stored. */
	if (kind == SCAN_CENSUS && job->scans[SCAN_SAMPLE])
		options.insisting_ns = job->timeouts_ns[kind] / 4;
	/* On a host with no idle core, a scan that always gives way might never end. */
	if (jvm->process)
		jvm->process->yield_until_ns =
			job->trigger ? 0 : time_now_ns() + job->timeouts_ns[kind] / 4;
	else
		options.limits.clock = CLOCK_SOURCE_POLL;
	for (int i = 0; kind == SCAN_TRACE && job->traces_first && i < HASTY_ATTEMPTS; i++)
		if (take_in_haste(jvm, options, capture, err) == 0)
			return 0;
	TRY(open_gc(jvm, err));
	ret = kind == SCAN_ALLOC ? take_allocations(watch, jvm, job, &options, capture, err) :
				   capture_take(jvm, &options, capture, err);
	if (ret == -ENODATA || (ret == 0 && !capture->quality.complete))
		error_set(err, "%s", why_incomplete(capture));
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
	outcome->has_digest = outcome->complete;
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

static void scan(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 struct outcome *outcome)
{
	autocapture struct capture capture = { 0 };
	struct jvm *jvm = &watched->jvm;

	alarm((job->timeouts_ns[outcome->kind] + job->sampling_ns) / NS_PER_S + WRITING_S);
	outcome->status = take_capture(watch, jvm, job, outcome->kind, &capture, &outcome->problem);
	if (outcome->status < 0 && source_state(jvm->source) == SOURCE_GONE)
		outcome->status = -ESRCH;
	outcome->cause = cause_of(outcome->status, &capture);
	gc_close(jvm->gc, false);
	if (outcome->status < 0)
		return;
	if (job->trigger)
		capture_note(&capture, NOTE_TRIGGER, "Taken because %s.",
			     trigger_reasons[job->trigger]);
	outcome->complete = capture.quality.complete;
	outcome->jvm_cost_ns = capture.allocations.cost_ns;
	/* /proc no longer has these. */
	if (!jvm->process) {
		capture.jvm.start_time_ns = watched->history.jvm.start_time_ns;
		capture.jvm.container = watched->history.jvm.container ?
						xstrdup(watched->history.jvm.container) :
						NULL;
	}
	if (capture.allocations.is_present)
		pages_publish_allocations(watch, watched, &capture);
	if (!capture_is_of_allocations(&capture))
		keep(watch, watched, job, &capture, outcome);
}

static void work(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 int fd)
{
	autofree struct outcome *outcome = xcalloc(1, sizeof(*outcome));
	uint64_t spent_ns = 0;

	if (job->trigger == TRIGGER_END)
		jvm_use_remains(&watched->jvm, watched->remains);
	for (size_t i = 0; i < NR_SCAN_KINDS && outcome->status != -ESRCH; i++) {
		enum scan_kind kind = (i + (job->traces_first ? SCAN_TRACE : 0)) % NR_SCAN_KINDS;

		if (!job->scans[kind])
			continue;
		memset(outcome, 0, sizeof(*outcome));
		outcome->kind = kind;
		scan(watch, watched, job, outcome);
		outcome->cpu_ns = time_read_ns(CLOCK_PROCESS_CPUTIME_ID) - spent_ns;
		spent_ns += outcome->cpu_ns;
		send(fd, outcome, sizeof(*outcome), 0);
	}
}

int worker_start(struct watch *watch, struct watched_jvm *watched, const struct capture_job *job,
		 struct worker *worker)
{
	int ends[2], pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	pid = child_start();
	if (pid == 0) {
		close(watch->store.lock_fd);
		if (job->trigger)
			sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
		work(watch, watched, job, ends[1]);
		_exit(0);
	}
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

uint64_t worker_reap(struct worker *worker, int *status)
{
	uint64_t cpu_ns;

	close(worker->fd);
	cpu_ns = child_reap(worker->pid, status);
	worker->pid = 0;
	return cpu_ns - MIN(cpu_ns, worker->reported_ns);
}
