#include "export/verdict_words.h"

#include "base/units.h"
#include "model/names.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static char *words_of_ending(const struct ending *ending)
{
	autofree char *how = ending_describe(ending);
	bool adds_status = ending->cause == ENDING_OUT_OF_MEMORY && ending->status != UNKNOWN;

	if (ending->time_ns == UNKNOWN)
		return xstrdup("It ended while lull was not running.");
	return xasprintf("At %.19sZ it %s%s%s.", show_time(ending->time_ns).text, how,
			 adds_status ? ", with status " : "",
			 adds_status ? show_count(ending->status).text : "");
}

static char *words_of_shortage(const struct history *history)
{
	if (history->shortage == SHORT_OF_CGROUP)
		return xasprintf("Its cgroup is nearly full: it uses %s of %s.",
				 show_size(history->cgroup_usage).text,
				 show_size(history->cgroup_limit).text);
	return xasprintf("Its heap of %s is nearly full even after a collection.",
			 show_size(history->max_heap).text);
}

static const char *evidence_name(const struct verdict *verdict)
{
	return verdict->track == TRACK_REACHABLE ? "traces" : "collections of the old generation";
}

char *verdict_words_headline(const struct history *history, const struct verdict *verdict)
{
	size_t count = verdict->suspects.count;

	switch (verdict->health) {
	case HEALTH_ENDED:
		return words_of_ending(&history->ending);
	case HEALTH_NEARLY_FULL:
		return words_of_shortage(history);
	case HEALTH_LEAKING:
		return xasprintf("It has %zu leak suspect%s.", count, plural(count));
	case HEALTH_UNREADABLE:
		return xstrdup("lull cannot read its heap.");
	case HEALTH_TOO_EARLY:
		return xasprintf("Too early to tell whether it leaks: lull has %zu of %d %s.",
				 verdict->evidence, TREND_MIN_READINGS, evidence_name(verdict));
	default:
		return xstrdup("It has no leak suspect.");
	}
}

char *verdict_words_basis(const struct verdict *verdict)
{
	size_t slower = verdict->suspects.slower;
	autofree char *rest =
		xasprintf(" %zu more grow%s far more slowly.", slower, slower == 1 ? "s" : "");

	if (!verdict_is_reached(verdict))
		return NULL;
	return xasprintf("%s by %zu %s. That covers %s, metaspace, direct buffers and threads%s.%s",
			 verdict->suspects.count || verdict->health == HEALTH_HEALTHY ?
				 "Judged" :
				 "Nothing grew steadily, judged",
			 verdict->evidence, evidence_name(verdict),
			 verdict->covers_owners ? "the owners in the heap and outside it" :
						  "the heap by class",
			 verdict->covers_process ?
				 ", and malloc and the rest of the resident memory" :
				 ", but not yet malloc or the rest of the resident memory",
			 slower ? rest : "");
}

char *verdict_words_failures(const struct verdict *verdict)
{
	const struct failures *failures = verdict->failures;
	autofree char *age =
		xasprintf(" The verdict is as of %.19sZ.", show_time(verdict->time_ns).text);
	size_t length = failures ? strlen(failures->reason) : 0;

	if (!failures || verdict->health == HEALTH_ENDED)
		return NULL;
	return xasprintf("%s captures have failed since %.19sZ: %s%s%s",
			 show_count(failures->count).text, show_time(failures->since_ns).text,
			 failures->reason, length && failures->reason[length - 1] == '.' ? "" : ".",
			 verdict_is_reached(verdict) ? age : "");
}

char *verdict_words_life(const struct history *history)
{
	uint64_t errors =
		history->out_of_memory_errors == UNKNOWN ? 0 : history->out_of_memory_errors;
	autofree char *thrown =
		xasprintf(" It %s %s OutOfMemoryError%s.",
			  history->ending.cause == ENDING_OUT_OF_MEMORY ? "threw" : "survived",
			  show_count(errors).text, plural(errors));
	autofree char *seen =
		xasprintf(", and was running at %.19sZ",
			  show_time(history_last_ns(history) ?: history->jvm.start_time_ns).text);

	return xasprintf("It started at %.19sZ%s.%s", show_time(history->jvm.start_time_ns).text,
			 history->ending.cause == ENDING_NONE ? seen : "", errors ? thrown : "");
}

static char *words_of_time(const struct history *history, const struct track *track)
{
	uint64_t time_ns = track_last_ns(track), end_ns = history->ending.time_ns;

	if (history->ending.cause == ENDING_NONE || end_ns == UNKNOWN)
		return xasprintf("at %.19sZ", show_time(time_ns).text);
	return time_ns >= end_ns ?
		       xstrdup("after the end") :
		       xasprintf("%s before the end", show_duration(end_ns - time_ns).text);
}

char *verdict_words_last_trace(const struct history *history)
{
	const struct track *track = &history->tracks[TRACK_REACHABLE];
	autofree char *when = words_of_time(history, track);
	const struct series *largest;

	if (!track_largest(track, series_is_owner, &largest, 1))
		return NULL;
	return xasprintf("Its last owners, %s, with %s reachable in a heap of %s:", when,
			 show_size(series_last(track, track_find(track, SERIES_HEAP))).text,
			 show_size(history->max_heap).text);
}

/* A census may have come later than the last trace, and so nearer to what filled the heap. */
char *verdict_words_last_census(const struct history *history)
{
	const struct track *present = &history->tracks[TRACK_PRESENT];
	const struct track *traces = &history->tracks[TRACK_REACHABLE];
	const struct track *track =
		track_last_ns(present) > track_last_ns(traces) ? present : traces;
	autofree char *when = words_of_time(history, track);
	const struct series *largest;

	if ((track == traces && track_largest(track, series_is_owner, &largest, 1)) ||
	    !track_largest(track, series_is_class, &largest, 1))
		return NULL;
	return xasprintf("The last capture, %s, had %s %s. Its largest class is %s, with %s.", when,
			 show_size(series_last(track, track_find(track, SERIES_HEAP))).text,
			 track == present ? "with the garbage" : "reachable", largest->name,
			 show_size(series_last(track, largest)).text);
}

char *verdict_words_series(const struct series *series, uint64_t count)
{
	const char *entries = series->kind == SERIES_THREADS ? "threads" :
			      series->detail ? class_simple_name(series->detail->entry_class) :
					       "buffers";
	const char *kind = series->kind == SERIES_CLASS	 ? "class " :
			   series->kind == SERIES_LOADER ? "metaspace of " :
							   "";

	if (count == UNKNOWN || !*entries)
		return xasprintf("%s%s", kind, series->name);
	return xasprintf("%s: %s %s", series->name, show_count(count).text, entries);
}

char *verdict_words_growth(const struct suspect *suspect)
{
	enum series_kind kind = suspect->series->kind;
	bool counts = suspect->count_per_hour && suspect->count_per_hour != UNKNOWN;
	autofree char *entries = xasprintf("%s %s", show_count(suspect->count_per_hour).text,
					   kind == SERIES_THREADS ? "threads" : "entries");
	autotexts text_list parts = { 0 };

	if (suspect->bytes == UNKNOWN)
		return xasprintf("growing by %s an hour", entries);
	text_list_add(&parts, "%s%s, growing by %s%s%s an hour", show_size(suspect->bytes).text,
		      kind == SERIES_THREADS ? " of stacks" :
		      kind == SERIES_NATIVE  ? " outside the heap" :
					       "",
		      show_size(suspect->bytes_per_hour).text, counts ? " and " : "",
		      counts ? entries : "");
	if (suspect->full_in_ns != UNKNOWN)
		text_list_add(&parts, "the heap is full in %s",
			      show_duration(suspect->full_in_ns).text);
	if (suspect->limit_in_ns != UNKNOWN)
		text_list_add(&parts, "the cgroup's limit is reached in %s",
			      show_duration(suspect->limit_in_ns).text);
	return text_list_join(&parts, "; ");
}

static void add_list(text_list *lines, const char *heading, const text_list *items)
{
	autofree char *joined = text_list_join(items, ", ");

	if (items->len)
		text_list_add(lines, "%s %s", heading, joined);
}

text_list verdict_words_details(const struct suspect *suspect)
{
	const struct owner_detail *detail = suspect->series->detail;
	autotexts text_list within = { 0 }, beside = { 0 };
	text_list lines = { 0 };

	for (size_t i = 0; i < OWNER_DETAIL_CLASSES; i++) {
		if (suspect->classes[i])
			text_list_add(&beside, "%s", suspect->classes[i]->name);
		if (detail && *detail->classes[i].name)
			text_list_add(&within, "%s (%s)",
				      class_simple_name(detail->classes[i].name),
				      show_size(detail->classes[i].bytes).text);
	}
	add_list(&lines, "in the heap mostly", &within);
	add_list(&lines, "growing with it:", &beside);
	if (detail && suspect->metaspace_per_hour)
		text_list_add(&lines,
			      "it keeps class loaders (%s), whose metaspace grows by %s an hour",
			      class_simple_name(detail->loader),
			      show_size(suspect->metaspace_per_hour).text);
	if (detail && *detail->path)
		text_list_add(&lines, "held by %s", detail->path);
	if (detail && *detail->made_at)
		text_list_add(&lines, "made at %s", detail->made_at);
	return lines;
}
