#include "watch/watch.h"

#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/text_map.h"
#include "base/time.h"
#include "export/history.h"
#include "heap/scan.h"
#include "target/resident.h"
#include "watch/answers.h"
#include "watch/ending.h"
#include "watch/finder.h"
#include "watch/log.h"
#include "watch/pages.h"
#include "watch/results.h"
#include "watch/rights.h"
#include "watch/schedule.h"
#include "watch/token.h"
#include "watch/upkeep.h"

#define MAX_SHOWN_REFUSALS 50
#define MAX_REFUSALS 1000
#define CHORES_NS (500 * NS_PER_MS)
#define PAGES_NS (2 * NS_PER_S)
#define PRUNE_NS (600 * NS_PER_S)
#define STARTING_NS (10 * NS_PER_S)
/* Of the budget: for finding JVMs, and again for the pages that follow no capture. */
#define CHORE_SHARE 0.1
#define LONGEST_CHORE_GAP_NS (20 * NS_PER_S)

/* A JVM's places in the array that is polled. */
enum { SLOT_MONITOR, SLOT_EXIT, SLOT_WORKERS, NR_SLOTS = SLOT_WORKERS + NR_WORKERS };

struct loop {
	struct watch watch;
	struct finder finder;
	struct text_map refused; /* the problems that the log has had */
	bool searches;
	uint64_t searches_passed, settled_ns, own_cpu_ns;
	uint64_t find_ns, pages_ns, prune_ns; /* when each is next due */
};

/*
 * A dead JVM keeps its pid until its workers are done, or their pages would pass for the next
 * one's.
 */
static bool is_watched(const struct watch *watch, int pid)
{
	vec_for_each(watched, &watch->jvms)
		if (((*watched)->running || watched_jvm_is_busy(*watched)) &&
		    (*watched)->history.jvm.pid == pid)
			return true;
	return false;
}

static int adopt(struct watch *watch, int pid, struct error *err)
{
	struct watched_jvm *watched;

	if (is_watched(watch, pid))
		return 0;
	TRY(watched_jvm_open(watch, pid, &watched, err));
	vec_push(&watch->jvms, watched);
	watch->running++;
	results_judge(watch, watched);
	return 0;
}

static int adopt_named(struct loop *loop, const volatile sig_atomic_t *stop, struct error *err)
{
	uint64_t deadline_ns = time_now_ns() + STARTING_NS;

	vec_for_each(filter, &loop->watch.settings->filters) {
		int ret = 0;

		loop->searches |= !filter->pid;
		while (filter->pid &&
		       (ret = adopt(&loop->watch, filter->pid, err)) == -E_STARTING &&
		       time_now_ns() < deadline_ns && !*stop)
			time_sleep_ns(50 * NS_PER_MS);
		TRY(ret);
	}
	return 0;
}

/* With NULL, it only forgets that pid, and those that are gone. */
static void note_refusal(struct watch *watch, int pid, const struct error *why)
{
	for (size_t i = watch->refusals.len; i--;) {
		struct refusal *refusal = &watch->refusals.items[i];
		autofree char *folder = xasprintf("/proc/%d", refusal->pid);

		if (refusal->pid == pid || access(folder, F_OK) < 0)
			*refusal = watch->refusals.items[--watch->refusals.len];
	}
	if (why && watch->refusals.len < MAX_SHOWN_REFUSALS)
		vec_push(&watch->refusals, (struct refusal){ pid, *why });
}

static void find(struct loop *loop)
{
	bool admits = budget_admits(&loop->watch.budget);
	autovec pid_list pids = { 0 };
	struct error problem;

	loop->searches_passed += !admits;
	if (admits)
		pids = finder_round(&loop->finder);
	else if (powerof2(loop->searches_passed))
		watch_log(NULL, "JVMs start faster than the budget pays for, so some are found "
				"late; raise --budget, or name those to watch");
	if (loop->refused.entries.len > MAX_REFUSALS)
		text_map_free(&loop->refused);
	vec_for_each(pid, &pids) {
		int ret = adopt(&loop->watch, *pid, &problem);
		bool is_refused = ret < 0 && ret != -ENOENT && ret != -ESRCH && ret != -E_STARTING;

		note_refusal(&loop->watch, *pid, is_refused ? &problem : NULL);
		if (is_refused && !(*text_map_at(&loop->refused, problem.message))++)
			watch_log(NULL, "passing over pid %d: %s", *pid, problem.message);
	}
	note_refusal(&loop->watch, 0, NULL);
}

static void forget_ended(struct watch *watch)
{
	for (size_t i = 0; i < watch->jvms.len && watch->jvms.len > watch->running + ENDED_KEPT;) {
		struct watched_jvm **watched = &watch->jvms.items[i];

		if ((*watched)->running || watched_jvm_is_busy(*watched)) {
			i++;
			continue;
		}
		pages_withdraw(watch, *watched);
		watched_jvm_close(*watched);
		memmove(watched, watched + 1,
			(--watch->jvms.len - i) * sizeof(struct watched_jvm *));
	}
}

static void settle(struct loop *loop, uint64_t now_ns)
{
	struct watch *watch = &loop->watch;
	uint64_t own_cpu_ns =
		time_read_ns(CLOCK_PROCESS_CPUTIME_ID) + http_server_cpu_ns(&watch->server);
	uint64_t upkeep_ns = own_cpu_ns - MIN(own_cpu_ns, loop->own_cpu_ns);
	double surplus_ns = budget_settle(&watch->budget, now_ns - loop->settled_ns, upkeep_ns);

	vec_for_each(watched, &watch->jvms)
		if ((*watched)->running)
			jvm_budget_earn(&(*watched)->budget, &watch->budget,
					surplus_ns / (double)watch->running);
	watch->cpu_ns += upkeep_ns;
	watch->resident_bytes = resident_own_bytes();
	loop->own_cpu_ns += upkeep_ns;
	loop->settled_ns = now_ns;
}

/* When a chore that began at this CPU time may be done again. */
static uint64_t next_time(const struct watch *watch, uint64_t began_cpu_ns, uint64_t least_ns)
{
	double cost_ns = (double)(time_read_ns(CLOCK_PROCESS_CPUTIME_ID) - began_cpu_ns);
	double gap_ns = MIN(cost_ns / (CHORE_SHARE * watch->budget.rate), LONGEST_CHORE_GAP_NS);

	return time_now_ns() + MAX((uint64_t)gap_ns, least_ns);
}

static void do_chores(struct loop *loop, uint64_t now_ns)
{
	struct watch *watch = &loop->watch;
	uint64_t cpu_ns;

	if (now_ns >= loop->settled_ns + CHORES_NS) {
		settle(loop, now_ns);
		upkeep_check_store(watch);
	}
	if (loop->searches && now_ns >= loop->find_ns) {
		size_t before = watch->jvms.len;

		cpu_ns = time_read_ns(CLOCK_PROCESS_CPUTIME_ID);
		find(loop);
		/* Taking a JVM on is no cost of searching. */
		loop->find_ns = watch->jvms.len > before ? now_ns + CHORES_NS :
							   next_time(watch, cpu_ns, CHORES_NS);
	}
	if (now_ns >= loop->prune_ns || watch->store.bytes > watch->store.max_bytes) {
		store_prune(&watch->store, false);
		/* What could not be deleted is not tried again at every turn. */
		watch->store.bytes = MIN(watch->store.bytes, watch->store.max_bytes);
		loop->prune_ns = now_ns + MIN(watch->store.max_age_ns / 8, PRUNE_NS);
	}
	if (watch->has_news) {
		forget_ended(watch);
		malloc_trim(0);
	}
	if (watch->has_news || now_ns >= loop->pages_ns) {
		cpu_ns = time_read_ns(CLOCK_PROCESS_CPUTIME_ID);
		pages_publish_status(watch);
		loop->pages_ns = next_time(watch, cpu_ns, PAGES_NS);
		watch->has_news = false;
	}
}

static void fill_slots(const struct watched_jvm *watched, struct pollfd *slots)
{
	slots[SLOT_MONITOR] = (struct pollfd){ gc_monitor_fd(&watched->monitor), POLLIN };
	slots[SLOT_EXIT] = (struct pollfd){ watched->exit_fd, POLLIN };
	for (size_t i = 0; i < NR_WORKERS; i++)
		slots[SLOT_WORKERS + i] =
			(struct pollfd){ watched->workers[i].pid ? watched->workers[i].fd : -1,
					 POLLIN };
}

static void serve_slots(struct watch *watch, struct watched_jvm *watched,
			const struct pollfd *slots)
{
	if (slots[SLOT_EXIT].revents)
		watched_jvm_on_exit(watch, watched);
	else if (slots[SLOT_MONITOR].revents)
		watched_jvm_poll(watched);
	for (size_t i = 0; i < NR_WORKERS; i++)
		if (slots[SLOT_WORKERS + i].revents)
			results_on_worker(watch, watched, &watched->workers[i]);
}

/* Sleeps until something happens or is due. False if the HTTP process has ended. */
static bool take_turn(struct watch *watch, uint64_t due_ns)
{
	size_t count = watch->jvms.len * NR_SLOTS;
	autofree struct pollfd *slots = xcalloc(count + 2, sizeof(*slots));
	uint64_t wait_ns, now_ns = time_now_ns();

	for (size_t i = 0; i < watch->jvms.len; i++) {
		const struct watched_jvm *watched = watch->jvms.items[i];

		fill_slots(watched, &slots[i * NR_SLOTS]);
		due_ns = watched->running ? MIN(due_ns, watched->due_ns) : due_ns;
	}
	slots[count] = (struct pollfd){ watch->server.fd, watch->answer.fd < 0 ? POLLIN : 0 };
	slots[count + 1] = (struct pollfd){ watch->answer.fd, POLLIN };
	wait_ns = due_ns - MIN(due_ns, now_ns);
	ppoll(slots, count + 2,
	      &(struct timespec){ (time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S) }, NULL);
	upkeep_check_clock(watch);
	for (size_t i = 0; i < watch->jvms.len; i++)
		serve_slots(watch, watch->jvms.items[i], &slots[i * NR_SLOTS]);
	schedule_run(watch);
	if (slots[count + 1].revents) {
		uint64_t cpu_ns = answers_finish(watch);

		watch->budget.balance_ns -= (double)cpu_ns;
		watch->cpu_ns += cpu_ns;
	}
	return slots[count].revents == POLLIN ? answers_start(watch) : !slots[count].revents;
}

static bool has_work(const struct loop *loop)
{
	vec_for_each(watched, &loop->watch.jvms)
		if ((*watched)->running || watched_jvm_is_busy(*watched))
			return true;
	return loop->searches;
}

static void set_token(struct watch *watch)
{
	struct error problem;

	if (token_get(&watch->store, watch->token, &problem) < 0)
		watch_log(NULL, "%s", problem.message);
	snprintf(watch->link_query, sizeof(watch->link_query), "?token=%s", watch->token);
	pages_publish_token(watch, watch->token);
}

static void test_post_mortem(struct watch *watch)
{
	struct error problem;

	watch->holds_remains = remains_self_test(&problem) == 0;
	if (!watch->holds_remains)
		watch_log(NULL, "--post-mortem is off: %s", problem.message);
}

static void print_only_verdict(const struct watch *watch)
{
	const struct watched_jvm *only = NULL;

	vec_for_each(watched, &watch->jvms) {
		if (only && !(*watched)->is_recalled)
			return;
		only = (*watched)->is_recalled ? only : *watched;
	}
	if (only)
		history_write_text(&(struct run_report){ &only->history }, 1, 0, stdout);
	fflush(stdout);
}

static int run(struct loop *loop, const volatile sig_atomic_t *stop, struct error *err)
{
	struct watch *watch = &loop->watch;
	const struct watch_settings *settings = watch->settings;
	uint64_t end_ns = settings->duration_ns ? time_now_ns() + settings->duration_ns : UNKNOWN;

	/* First, so that the HTTP process starts with nothing of a JVM's in its memory. */
	if (settings->listen)
		TRY(http_server_open(&watch->server, settings->listen, settings->access, err));
	TRY(store_open(&watch->store, err));
	if (settings->listen && settings->access.needs_token)
		set_token(watch);
	TRY(rights_keep_needed(settings->clock, watch->store.fd, err));
	if (settings->reads_after_end)
		test_post_mortem(watch);
	upkeep_recall_ended(watch);
	TRY(adopt_named(loop, stop, err));
	settle(loop, loop->settled_ns);
	pages_publish_status(watch);
	if (settings->listen)
		watch_log(NULL, "serving http://%s/%s", watch->server.address, watch->link_query);
	if (loop->searches)
		watch_log(NULL, "looking for JVMs");
	for (uint64_t now_ns; !*stop && (now_ns = time_now_ns()) < end_ns && has_work(loop);) {
		do_chores(loop, now_ns);
		if (!take_turn(watch, MIN(loop->settled_ns + CHORES_NS, end_ns)))
			return fail(err, EPIPE,
				    "the HTTP process has ended; start `lull watch` again");
	}
	print_only_verdict(watch);
	return 0;
}

int watch_run(const struct watch_settings *settings, const volatile sig_atomic_t *stop,
	      struct error *err)
{
	struct loop loop = { { settings,
			       { settings->dir, -1, -1, settings->max_age_ns, settings->max_bytes },
			       { .fd = -1 },
			       budget_new(settings->budget),
			       .answer.fd = -1 },
			     .settled_ns = time_now_ns() };
	struct rlimit files;
	int ret;

	/* Each JVM takes about twenty. */
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	/*
	 * A batch process takes the CPU from no other on waking, and lull is woken within a pause.
	 */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	ret = run(&loop, stop, err);
	/* Removing the probes of many JVMs can outlast the grace that a signal gives. */
	alarm(0);
	vec_for_each(watched, &loop.watch.jvms)
		watched_jvm_close(*watched);
	if (ret == 0)
		store_prune(&loop.watch.store, true);
	vec_free(&loop.watch.jvms);
	vec_free(&loop.watch.refusals);
	text_list_free(&loop.watch.continued);
	map_free(&loop.finder.found_jvms);
	text_map_free(&loop.refused);
	http_server_close(&loop.watch.server);
	store_close(&loop.watch.store);
	return ret;
}
