#include "watch/metrics.h"

#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "model/suspects.h"
#include "watch/watched_jvm.h"

#define TOP_CLASSES 20
#define MAX_LABEL_COLUMNS 400

/* The samples of a family must stand together, so each collects its own. */
struct family {
	const char *name, *type, *help;
	FILE *samples;
	char *text;
	size_t size;
};

struct metrics_page {
	struct family families[64];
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

/*
 * A thread's name is text from the heap. It may itself hold what parts two steps, so only the last
 * step after it is sure to be none of it.
 */
static char *label_of(const struct series *series)
{
	const char *thread =
		series->kind == SERIES_PATH ? strstr(series->name, FRAME_THREAD) : NULL;
	const char *last_step = NULL;

	if (!thread)
		return xstrdup(series->name);
	for (const char *step = thread; (step = strstr(step, PATH_STEP)); step++)
		last_step = step;
	return xasprintf("%.*s" FRAME_ANY_THREAD "%s%s", (int)(thread - series->name), series->name,
			 last_step ? PATH_STEP FRAME_ELLIPSIS : "", last_step ?: "");
}

/* Those that have one label are added up. */
static void put_suspects(struct metrics_page *sheet, const struct verdict *verdict)
{
	autotextmap struct text_map places = { 0 };
	struct suspect sums[MAX_SUSPECTS];
	size_t count = 0;

	GAUGE("suspects", "Leak suspects; absent while there are too few captures to tell.",
	      verdict->evidence < SUSPECT_MIN_POINTS ? UNKNOWN : verdict->count);
	for (const struct suspect *each = verdict->suspects;
	     each < verdict->suspects + verdict->count; each++) {
		autofree char *label = label_of(each->series);
		autofree char *key = xasprintf("%d %s", each->series->kind, label);
		uint64_t *after = text_map_at(&places, key);

		if (*after) {
			sums[*after - 1].bytes += each->bytes;
			sums[*after - 1].bytes_per_hour += each->bytes_per_hour;
		} else {
			sums[count++] = *each;
			*after = count;
		}
	}
	for (const struct suspect *each = sums; each < sums + count; each++) {
		const char *kind = series_kind_names[each->series->kind];
		autofree char *name = label_of(each->series);

		GAUGE("suspect_bytes", "The size of a leak suspect.", each->bytes, "kind", kind,
		      "name", name);
		SAMPLE("gauge", 3600, "suspect_growth_bytes_per_second", "How fast it grows.",
		       each->bytes_per_hour, "kind", kind, "name", name);
		SECONDS("gauge", "suspect_heap_full_seconds", "Time left until the heap is full.",
			each->full_in_ns, "kind", kind, "name", name);
	}
}

static void put_work(struct metrics_page *sheet, const struct watched_jvm *watched)
{
	for (size_t i = 0; i < NR_SCAN_KINDS; i++)
		COUNTER("captures_total", "Captures taken.", watched->scans[i], "kind",
			scan_kind_names[i]);
	for (size_t i = TRIGGER_HEAP; i < NR_TRIGGER_KINDS; i++)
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
	for (size_t i = 0; i < NR_TRACKS; i++)
		if (watched->latest[i])
			put_digest(sheet, watched->latest[i]);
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
		if (!watched_jvm_is_superseded(watch, *watched))
			put_jvm(sheet, *watched);
	for (struct family *each = sheet->families; each < sheet->families + sheet->count; each++) {
		if (each->samples && !fclose(each->samples) && each->size)
			fprintf(out, "# HELP lull_%1$s %2$s\n# TYPE lull_%1$s %3$s\n%4$s",
				each->name, each->help, each->type, each->text);
		free(each->text);
	}
}
