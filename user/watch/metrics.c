#include "watch/metrics.h"

#include "base/text.h"
#include "base/time.h"
#include "model/names.h"
#include "watch/watched_jvm.h"

#define TOP_CLASSES 20
#define TOP_OWNERS 10
#define MAX_LABEL_COLUMNS 400

/* The samples of a family must stand together, so each collects its own. */
struct family {
	const char *name, *type, *help;
	FILE *samples;
	char *text;
	size_t size;
};

struct metrics_page {
	struct family families[80];
	size_t count;
	struct family *family; /* that samples go to */
	char *jvm; /* the labels of the JVM at hand, or NULL */
};

static void family(struct metrics_page *sheet, const char *type, const char *name, const char *help)
{
	struct family *at = sheet->families;

	while (at < sheet->families + sheet->count && strcmp(at->name, name) != 0)
		at++;
	if (at == sheet->families + ARRAY_SIZE(sheet->families))
		abort();
	if (at == sheet->families + sheet->count) {
		*at = (struct family){ name, type, help };
		at->samples = open_memstream(&at->text, &at->size);
		sheet->count++;
	}
	sheet->family = at;
}

/* Appends ,key="value". Once printable, a value needs only these two escapes. */
static void put_label(FILE *out, const char *key, const char *value)
{
	autofree char *printable = text_printable(value);
	autofree char *brief = text_shorten(printable, MAX_LABEL_COLUMNS);

	fprintf(out, ",%s=\"", key);
	for (const char *at = brief; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

/* `labels` are keys and values by turns, up to a NULL. */
static void put_sample(struct metrics_page *sheet, const char *suffix, uint64_t value,
		       uint64_t unit, const char *const *labels)
{
	FILE *out = sheet->family->samples;

	if (value == UNKNOWN || !out)
		return;
	fprintf(out, "lull_%s%s", sheet->family->name, suffix);
	if (sheet->jvm) {
		fprintf(out, "{%s", sheet->jvm);
		for (; *labels; labels += 2)
			put_label(out, labels[0], labels[1]);
		fputc('}', out);
	}
	if (unit == 1)
		fprintf(out, " %" PRIu64 "\n", value);
	else
		fprintf(out, " %.6f\n", (double)value / (double)unit);
}

#define LABELS(...) ((const char *[8]){ __VA_ARGS__ })
#define SAMPLE(type, unit, name, help, value, ...) \
	(family(sheet, type, name, help), put_sample(sheet, "", value, unit, LABELS(__VA_ARGS__)))
#define GAUGE(...) SAMPLE("gauge", 1, __VA_ARGS__)
#define COUNTER(...) SAMPLE("counter", 1, __VA_ARGS__)
#define SECONDS(type, ...) SAMPLE(type, NS_PER_S, __VA_ARGS__)

static void put_heap(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	const struct heap_usage *heap = &watched->monitor.heap;

	if (!heap->generation_count)
		return;
	GAUGE("heap_used_bytes", "Heap in use at the last look.", heap->used);
	GAUGE("heap_after_gc_bytes", "Heap in use after a recent collection.", watched->survived);
	GAUGE("heap_committed_bytes", "Heap that is committed.", heap->capacity);
	GAUGE("heap_max_bytes", "The most that the heap can take.", heap->max_capacity);
	for (size_t i = 0; i < heap->generation_count; i++) {
		const struct space *whole = &heap->generations[i].whole;

		GAUGE("generation_used_bytes", "In use in a generation.", whole->used, "generation",
		      whole->name);
		GAUGE("generation_committed_bytes", "Committed for a generation.", whole->capacity,
		      "generation", whole->name);
	}
	COUNTER("gc_collections_total", "Collections, by the JVM's own count.", heap->collections);
}

static void put_manager(struct metrics_page *sheet, const struct manager_tally *tally)
{
	uint64_t within = 0;

	if (tally->is_cycle)
		family(sheet, "summary", "gc_cycle_seconds", "Concurrent cycles while watched.");
	else
		family(sheet, "histogram", "gc_pause_seconds", "Pauses while watched.");
	for (size_t i = 0; i < PAUSE_BUCKETS && !tally->is_cycle; i++) {
		char bound[16] = "+Inf";

		if (i < ARRAY_SIZE(pause_bounds_ns))
			snprintf(bound, sizeof(bound), "%g", (double)pause_bounds_ns[i] / NS_PER_S);
		within += tally->buckets[i];
		put_sample(sheet, "_bucket", within, 1, LABELS("gc", tally->name, "le", bound));
	}
	put_sample(sheet, "_sum", tally->total_ns, NS_PER_S, LABELS("gc", tally->name));
	put_sample(sheet, "_count", tally->count, 1, LABELS("gc", tally->name));
}

static void put_memory(struct metrics_page *sheet, const struct capture_memory *memory)
{
	GAUGE("process_resident_bytes", "The JVM's resident memory.", memory->rss);
	for (size_t i = 0; i < NR_MEMORY_PARTS; i++) {
		GAUGE("memory_resident_bytes", "A part of the JVM's resident memory.",
		      memory->parts[i].resident, "part", memory_part_names[i].key);
		GAUGE("memory_used_bytes", "In use in a part of the JVM's memory.",
		      memory->parts[i].used, "part", memory_part_names[i].key);
	}
}

static void put_digest(struct metrics_page *sheet, const struct digest *digest)
{
	bool live = digest->track == TRACK_REACHABLE;
	size_t classes = 0;

	SECONDS("gauge", "capture_timestamp_seconds", "When the last complete capture was taken.",
		digest->point.time_ns, "scope", track_names[digest->track]);
	for (const struct digest_item *item = digest->items; item < digest->items + digest->count;
	     item++) {
		if (item->kind == SERIES_HEAP && live)
			GAUGE("heap_live_bytes", "What the last trace reached.", item->bytes);
		if (item->kind != SERIES_CLASS || classes++ >= TOP_CLASSES)
			continue;
		if (live) {
			GAUGE("class_live_bytes", "The largest classes in the last trace.",
			      item->bytes, "class", item->name);
			continue;
		}
		GAUGE("class_bytes", "The largest classes, with their garbage.", item->bytes,
		      "class", item->name);
		GAUGE("class_instances", "The objects of the largest classes.", item->instances,
		      "class", item->name);
	}
}

/* A thread's name is text from the heap, so several things can have one label. */
struct labelled {
	const char *kind;
	char *name;
	struct suspect sums;
};

typedef VEC(struct labelled) labelled_list;

static uint64_t sum_of(uint64_t one, uint64_t other)
{
	return one == UNKNOWN ? other : other == UNKNOWN ? one : one + other;
}

static void add_labelled(labelled_list *list, struct suspect figures)
{
	const char *kind = series_kind_names[figures.series->kind], *raw = figures.series->name;
	const char *thread = name_find_thread(raw);
	char *name = thread ? xasprintf("%.*s" FRAME_ANY_THREAD, (int)(thread - raw), raw) :
			      xstrdup(raw);

	vec_for_each(each, list) {
		if (each->kind != kind || strcmp(each->name, name) != 0)
			continue;
		each->sums.bytes = sum_of(each->sums.bytes, figures.bytes);
		each->sums.bytes_per_hour =
			sum_of(each->sums.bytes_per_hour, figures.bytes_per_hour);
		each->sums.count = sum_of(each->sums.count, figures.count);
		each->sums.count_per_hour =
			sum_of(each->sums.count_per_hour, figures.count_per_hour);
		return free(name);
	}
	vec_push(list, (struct labelled){ kind, name, figures });
}

static void put_owners(struct metrics_page *sheet, const struct track *traces)
{
	const struct series *owners[TOP_OWNERS];
	size_t count = track_largest(traces, series_is_owner, owners, TOP_OWNERS);
	autovec labelled_list list = { 0 };

	for (size_t i = 0; i < count; i++)
		add_labelled(&list,
			     (struct suspect){ owners[i], .bytes = series_last(traces, owners[i]),
					       .count = owners[i]->counts[traces->len - 1] });
	vec_for_each(each, &list) {
		GAUGE("owner_bytes", "The largest owners in the last trace.", each->sums.bytes,
		      "kind", each->kind, "name", each->name);
		GAUGE("owner_entries", "The entries of the largest owners.", each->sums.count,
		      "kind", each->kind, "name", each->name);
		free(each->name);
	}
}

static void put_suspects(struct metrics_page *sheet, const struct verdict *verdict)
{
	autovec labelled_list list = { 0 };

	GAUGE("suspects", "Leak suspects; absent while there are too few captures to tell.",
	      verdict_is_reached(verdict) ? verdict->suspects.count : UNKNOWN);
	for (size_t i = 0; i < verdict->suspects.count; i++)
		add_labelled(&list, verdict->suspects.all[i]);
	vec_for_each(each, &list) {
		const char *kind = each->kind;
		autofree char *name = each->name;

		GAUGE("suspect_bytes", "The size of a leak suspect.", each->sums.bytes, "kind",
		      kind, "name", name);
		SAMPLE("gauge", 3600, "suspect_growth_bytes_per_second", "How fast it grows.",
		       each->sums.bytes_per_hour, "kind", kind, "name", name);
		SAMPLE("gauge", 3600, "suspect_growth_entries_per_second",
		       "How fast its entries or threads grow.", each->sums.count_per_hour, "kind",
		       kind, "name", name);
		SECONDS("gauge", "suspect_heap_full_seconds", "Time left until the heap is full.",
			each->sums.full_in_ns, "kind", kind, "name", name);
		SECONDS("gauge", "suspect_cgroup_full_seconds",
			"Time left until the cgroup's limit.", each->sums.limit_in_ns, "kind", kind,
			"name", name);
	}
}

static void put_verdict(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	const struct verdict *verdict = &watched->verdict;

	for (enum health health = 0; health < NR_HEALTHS; health++)
		GAUGE("verdict", "1 for the JVM's verdict, and 0 for the others.",
		      verdict->health == health, "verdict", health_keys[health]);
	SECONDS("gauge", "verdict_timestamp_seconds", "When the last capture behind it was taken.",
		verdict->time_ns ?: UNKNOWN);
	for (size_t i = 0; i < NR_CAPTURE_TRACKS && watched->running; i++) {
		const struct failures *failures = &watched->history.failures[i];

		GAUGE("captures_failing", "Captures that have failed in a row.",
		      failures->count ?: UNKNOWN, "scope", track_names[i], "reason",
		      failure_names[failures->cause]);
	}
}

static void put_work(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	for (size_t i = 0; i < (watched->budget.samples_allocations ? NR_SCAN_KINDS : SCAN_ALLOC);
	     i++)
		COUNTER("captures_total", "Captures taken.", watched->scans[i], "kind",
			scan_kind_names[i]);
	for (size_t i = TRIGGER_FILLING; i < NR_TRIGGER_KINDS; i++)
		COUNTER("triggers_total", "Triggers that fired.", watched->triggers[i].count,
			"trigger", trigger_names[i]);
	COUNTER("captures_failed_total", "Captures that gave nothing.", watched->failures);
	COUNTER("captures_incomplete_total", "Captures that missed part of the heap.",
		watched->incomplete);
	COUNTER("skipped_bytes_total", "Heap that captures left unread.", watched->bytes_skipped);
	COUNTER("out_of_memory_errors_total", "OutOfMemoryErrors while watched.",
		watched->history.out_of_memory_errors);
}

static void put_running(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	const struct digest *present = watched->latest[TRACK_PRESENT];
	const struct jvm_info *jvm = &watched->history.jvm;

	GAUGE("jvm_info", "A JVM that is watched.", 1, "version", jvm->version ?: "", "collector",
	      jvm->collector, "clock", clock_source_name(watched->monitor.clock.source));
	put_heap(sheet, watched);
	for (size_t i = 0; i < watched->monitor.manager_count; i++)
		put_manager(sheet, &watched->monitor.managers[i]);
	GAUGE("cgroup_working_set_bytes", "Its cgroup's memory, without idle page cache.",
	      watched->cgroup_now.usage);
	GAUGE("cgroup_limit_bytes", "Its cgroup's memory limit.", watched->cgroup_now.limit);
	if (present && present->memory.present)
		put_memory(sheet, &present->memory);
	for (size_t i = 0; i < NR_CAPTURE_TRACKS; i++)
		if (watched->latest[i])
			put_digest(sheet, watched->latest[i]);
	put_owners(sheet, &watched->history.tracks[TRACK_REACHABLE]);
	put_suspects(sheet, &watched->verdict);
	COUNTER("events_lost_total", "Events that did not fit in the ring buffer.",
		clock_events_lost(&watched->monitor.clock));
}

static void put_jvm(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	const struct jvm_info *jvm = &watched->history.jvm;
	size_t size;
	FILE *labels = open_memstream(&sheet->jvm, &size);

	if (!labels)
		return;
	fprintf(labels, "pid=\"%d\"", jvm->pid);
	put_label(labels, "main", jvm->main ?: "");
	put_label(labels, "container", jvm->container ?: "");
	fclose(labels);
	if (watched->running)
		put_running(sheet, watched);
	else
		SECONDS("gauge", "jvm_end_timestamp_seconds", "When and how a JVM ended.",
			watched->history.ending.time_ns, "cause",
			ending_names[watched->history.ending.cause]);
	put_verdict(sheet, watched);
	put_work(sheet, watched);
	free(sheet->jvm);
	sheet->jvm = NULL;
}

void metrics_write(const struct watch *watch, FILE *out)
{
	struct metrics_page *sheet = &(struct metrics_page){ 0 };

	GAUGE("watch_jvms", "JVMs that are watched.", watch->running);
	SECONDS("counter", "watch_cpu_seconds_total", "CPU time of all of lull's processes.",
		watch->cpu_ns);
	GAUGE("watch_resident_bytes", "lull's memory between captures.", watch->resident_bytes);
	GAUGE("store_bytes", "The size of the store.", watch->store.bytes);
	COUNTER("store_failures_total", "Files that could not be stored.", watch->store_failures);
	vec_for_each(watched, &watch->jvms)
		if (!(*watched)->is_recalled && !watched_jvm_is_superseded(watch, *watched))
			put_jvm(sheet, *watched);
	for (struct family *each = sheet->families; each < sheet->families + sheet->count; each++) {
		if (each->samples && !fclose(each->samples) && each->size)
			fprintf(out, "# HELP lull_%1$s %2$s\n# TYPE lull_%1$s %3$s\n%4$s",
				each->name, each->help, each->type, each->text);
		free(each->text);
	}
}
