#include <sys/stat.h>

#include "model/history.h"
#include "model/json_reader.h"
#include "model/json_value.h"
#include "model/owner_detail.h"

/* Several times what the fullest history takes. */
#define MAX_FILE_BYTES (4 * MIB)

static json_t *json_of_figures(const uint64_t *figures, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_of_figure(figures[i]));
	return list;
}

static json_t *json_of_field(const char *text)
{
	return json_of_text(*text ? text : NULL);
}

json_t *json_of_owner_detail(const struct owner_detail *detail)
{
	json_t *classes = json_array();

	for (size_t i = 0; i < OWNER_DETAIL_CLASSES && *detail->classes[i].name; i++)
		json_array_append_new(
			classes, json_pack("{so so}", "name", json_of_text(detail->classes[i].name),
					   "bytes", json_of_figure(detail->classes[i].bytes)));
	return json_pack("{so so so so so so}", "heap_bytes", json_of_figure(detail->heap_bytes),
			 "entry_class", json_of_field(detail->entry_class), "loader",
			 json_of_field(detail->loader), "path", json_of_field(detail->path),
			 "made_at", json_of_field(detail->made_at), "classes", classes);
}

static json_t *json_of_series(const struct series *series, size_t len)
{
	return json_pack(
		"{ss so so so* so*}", "kind", series_kind_names[series->kind], "name",
		json_of_text(series->name), "bytes", json_of_figures(series->bytes, len), "counts",
		series_is_owner(series->kind) ? json_of_figures(series->counts, len) : NULL,
		"detail", series->detail ? json_of_owner_detail(series->detail) : NULL);
}

static json_t *json_of_failures(const struct failures *failures)
{
	if (!failures->count)
		return json_null();
	return json_pack("{so so ss so}", "count", json_of_figure(failures->count), "since",
			 json_of_time(failures->since_ns), "cause", failure_names[failures->cause],
			 "reason", json_of_text(failures->reason));
}

static json_t *json_of_state(const struct history *history)
{
	json_t *failures = json_object();

	for (size_t i = 0; i < NR_CAPTURE_TRACKS; i++)
		json_object_set_new(failures, track_names[i],
				    json_of_failures(&history->failures[i]));
	return json_pack("{so ss? so so so}", "birth", json_of_text(history->birth), "nearly_full",
			 history->shortage ? shortage_names[history->shortage] : NULL,
			 "cgroup_usage", json_of_figure(history->cgroup_usage ?: UNKNOWN),
			 "cgroup_limit", json_of_figure(history->cgroup_limit ?: UNKNOWN),
			 "failures", failures);
}

static json_t *json_of_track(const struct track *track)
{
	json_t *points = json_array(), *all = json_array();

	for (size_t i = 0; i < track->len; i++)
		json_array_append_new(
			points, json_pack("{so so}", "time", json_of_time(track->points[i].time_ns),
					  "old_cycle", json_of_figure(track->points[i].old_cycle)));
	vec_for_each(series, &track->series)
		json_array_append_new(all, json_of_series(series, track->len));
	return json_pack("{so so}", "points", points, "series", all);
}

static json_t *json_of_ending(const struct ending *ending)
{
	if (ending->cause == ENDING_NONE)
		return json_null();
	return json_pack("{ss so so so}", "cause", ending_names[ending->cause], "time",
			 json_of_time(ending->time_ns), "status", json_of_figure(ending->status),
			 "signal", json_of_figure(ending->signal));
}

json_t *json_of_history(const struct history *history)
{
	json_t *document = json_pack(
		"{ss si so so so so}", "format", "lull-history", "version", HISTORY_FORMAT_VERSION,
		"jvm", json_of_jvm(&history->jvm), "max_heap", json_of_figure(history->max_heap),
		"out_of_memory_errors", json_of_figure(history->out_of_memory_errors), "ending",
		json_of_ending(&history->ending));

	json_object_update_new(document, json_of_state(history));
	for (size_t i = 0; i < NR_TRACKS; i++)
		json_object_set_new(document, track_names[i], json_of_track(&history->tracks[i]));
	return document;
}

static void read_figures(struct json_reader *reader, const json_t *object, const char *key,
			 uint64_t *figures, size_t count)
{
	const json_t *list = read_member(reader, object, key, JSON_ARRAY);

	if (json_array_size(list) != count)
		return read_fault(reader, key, "does not have a figure for each point");
	for (size_t i = 0; i < count; i++) {
		const json_t *value = json_array_get(list, i);

		if (json_is_integer(value) && json_integer_value(value) >= 0)
			figures[i] = json_integer_value(value);
	}
}

static void read_field(struct json_reader *reader, const json_t *object, const char *key,
		       char *field, size_t size)
{
	autofree char *text = read_text(reader, object, key);

	detail_set(field, size, text);
}

#define READ_FIELD(object, into, key) \
	read_field(reader, object, #key, (into)->key, sizeof((into)->key))

static struct owner_detail *read_detail(struct json_reader *reader, const json_t *object)
{
	struct owner_detail *detail = xcalloc(1, sizeof(*detail));
	const json_t *classes = read_member(reader, object, "classes", JSON_ARRAY);

	detail->heap_bytes = read_count(reader, object, "heap_bytes");
	READ_FIELD(object, detail, entry_class);
	READ_FIELD(object, detail, loader);
	READ_FIELD(object, detail, path);
	READ_FIELD(object, detail, made_at);
	for (size_t i = 0; i < MIN(json_array_size(classes), OWNER_DETAIL_CLASSES); i++) {
		READ_FIELD(json_array_get(classes, i), &detail->classes[i], name);
		detail->classes[i].bytes = read_count(reader, json_array_get(classes, i), "bytes");
	}
	return detail;
}

static void read_series(struct json_reader *reader, const json_t *object, struct track *track)
{
	enum series_kind kind =
		read_choice(reader, object, "kind", series_kind_names, NR_SERIES_KINDS);
	const json_t *detail = read_member(reader, object, "detail", JSON_OBJECT);
	struct series *series;

	if (kind == NR_SERIES_KINDS || track->series.len == HISTORY_MAX_SERIES)
		return;
	vec_push(&track->series, series_new(kind, read_name(reader, object, "name")));
	series = vec_last(&track->series);
	read_figures(reader, object, "bytes", series->bytes, track->len);
	if (series_is_owner(kind))
		read_figures(reader, object, "counts", series->counts, track->len);
	series->detail = detail ? read_detail(reader, detail) : NULL;
}

static void read_state(struct json_reader *reader, const json_t *document, struct history *history)
{
	const json_t *all = read_member(reader, document, "failures", JSON_OBJECT);

	if (read_member(reader, document, "nearly_full", JSON_STRING))
		history->shortage =
			read_choice(reader, document, "nearly_full", shortage_names, NR_SHORTAGES) %
			NR_SHORTAGES;
	history->birth = read_text(reader, document, "birth");
	history->cgroup_usage = read_figure(reader, document, "cgroup_usage");
	history->cgroup_limit = read_figure(reader, document, "cgroup_limit");
	for (size_t i = 0; i < NR_CAPTURE_TRACKS; i++) {
		const json_t *object = read_member(reader, all, track_names[i], JSON_OBJECT);
		struct failures *failures = &history->failures[i];

		if (!object)
			continue;
		failures->count = read_count(reader, object, "count");
		failures->since_ns = read_time(reader, object, "since");
		failures->cause =
			read_choice(reader, object, "cause", failure_names, NR_FAILURE_CAUSES) %
			NR_FAILURE_CAUSES;
		READ_FIELD(object, failures, reason);
	}
}

static void read_track(struct json_reader *reader, const json_t *object, struct track *track)
{
	const json_t *points = read_member(reader, object, "points", JSON_ARRAY);
	const json_t *all = read_member(reader, object, "series", JSON_ARRAY);
	json_t *value;

	if (json_array_size(points) > HISTORY_MAX_POINTS)
		return read_fault(reader, "points", "is too long");
	reader->list = "points";
	json_array_foreach(points, reader->index, value) {
		struct point point = { read_time(reader, value, "time"),
				       read_count(reader, value, "old_cycle") };

		if (point.time_ns == UNKNOWN ||
		    (track->len && point.time_ns <= track->points[track->len - 1].time_ns))
			return read_fault(reader, "time", "is missing or out of order");
		track->points[track->len++] = point;
	}
	reader->list = "series";
	json_array_foreach(all, reader->index, value)
		read_series(reader, value, track);
	reader->list = NULL;
}

static void read_ending(struct json_reader *reader, const json_t *object, struct ending *ending)
{
	size_t cause = read_choice(reader, object, "cause", ending_names, NR_ENDINGS);

	*ending = (struct ending){ cause < NR_ENDINGS ? cause : ENDING_UNKNOWN,
				   read_time(reader, object, "time"),
				   read_figure(reader, object, "status"),
				   read_figure(reader, object, "signal") };
}

int history_load(int fd, const char *name, struct history *history, struct error *err)
{
	struct json_reader reader = { &(struct input){ name }, err };
	json_auto_t *document = NULL;
	autofree char *text = NULL;
	const json_t *ending;
	struct stat st;

	if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || (uint64_t)st.st_size > MAX_FILE_BYTES)
		return fail(err, EINVAL, "%s is not a history that lull wrote; remove it", name);
	text = xcalloc(st.st_size + 1, 1);
	if (read(fd, text, st.st_size) < 0)
		return fail(err, errno, "cannot read %s: %m", name);
	document = json_loads(text, JSON_ALLOW_NUL, NULL);
	if (!document)
		return fail(err, EINVAL, "%s is not a history that lull wrote; remove it", name);
	TRY(read_format(&reader, document, "lull-history", HISTORY_FORMAT_VERSION));
	read_jvm(&reader, document, &history->jvm);
	history->max_heap = read_figure(&reader, document, "max_heap");
	history->out_of_memory_errors = read_figure(&reader, document, "out_of_memory_errors");
	read_state(&reader, document, history);
	ending = read_member(&reader, document, "ending", JSON_OBJECT);
	if (ending)
		read_ending(&reader, ending, &history->ending);
	for (size_t i = 0; i < NR_TRACKS; i++)
		read_track(&reader, read_member(&reader, document, track_names[i], JSON_OBJECT),
			   &history->tracks[i]);
	return reader.ret;
}
