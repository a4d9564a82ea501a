#include "watch/upkeep.h"

#include "base/units.h"
#include "watch/log.h"
#include "watch/results.h"
#include "watch/token.h"

#define LEAST_STEP_NS NS_PER_S

void upkeep_recall_ended(struct watch *watch)
{
	stored_files files = store_list(watch->store.fd);
	autovec stored_runs runs = store_runs_of(&files);
	autovec VEC(struct watched_jvm *) ended = { 0 };

	for (size_t i = 0; i < runs.len && ended.len < ENDED_KEPT; i++) {
		struct watched_jvm *watched = watched_jvm_recall(watch, runs.items[i].folder);

		if (watched)
			vec_push(&ended, watched);
	}
	while (ended.len)
		vec_push(&watch->jvms, ended.items[--ended.len]);
	stored_files_free(&files);
}

void upkeep_check_store(struct watch *watch)
{
	struct error problem;
	int ret;

	if (!store_is_gone(&watch->store))
		return;
	ret = store_reopen(&watch->store, &problem);
	if (ret == 0 && *watch->token)
		ret = token_put(&watch->store, watch->token, &problem);
	if (ret < 0)
		return results_note_stored(watch, &problem);
	watch_log(NULL, "%s was removed, and is made anew; the histories are kept",
		  watch->store.path);
	vec_for_each(watched, &watch->jvms)
		if ((*watched)->running)
			results_store_history(watch, *watched);
}

void upkeep_check_clock(struct watch *watch)
{
	uint64_t now_ns = time_read_ns(CLOCK_REALTIME),
		 boot_ns = now_ns - time_read_ns(CLOCK_BOOTTIME);
	int64_t step_ns = (int64_t)(boot_ns - (watch->boot_ns ?: boot_ns));

	/* A process that was preempted between the two readings sees a step too. */
	if (time_read_ns(CLOCK_REALTIME) - now_ns > LEAST_STEP_NS / 4)
		return;
	watch->boot_ns = boot_ns;
	store_keep_order(&watch->store, now_ns);
	if ((uint64_t)llabs(step_ns) < LEAST_STEP_NS)
		return;
	watch_log(NULL, "the clock was set %s by %s", step_ns < 0 ? "back" : "forward",
		  show_duration(llabs(step_ns)).text);
	vec_for_each(watched, &watch->jvms) {
		if (!(*watched)->running)
			continue;
		history_shift(&(*watched)->history, step_ns);
		results_judge(watch, *watched);
	}
}
