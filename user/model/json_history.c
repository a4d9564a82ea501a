#include <sys/stat.h>

#include "model/history.h"
#include "model/json_reader.h"
#include "model/json_value.h"

/* Several times what the fullest history takes. */
#define MAX_FILE_BYTES (4 * MIB)

static json_t *json_of_track(const struct track *track)
{
	json_t *points = json_array(), *all = json_array();

	for (size_t i = 0; i < track->len; i++)
		json_array_append_new(
			points, json_pack("{so so}", "time", json_of_time(track->points[i].time_ns),
					  "old_cycle", json_of_figure(track->points[i].old_cycle)));
	vec_for_each(series, &track->series) {
		json_t *bytes = json_array();

		for (size_t i = 0; i < track->len; i++)
			json_array_append_new(bytes, json_of_figure(series->bytes[i]));
		json_array_append_new(all, json_pack("{ss so so}", "kind",
						     series_kind_names[series->kind], "name",
						     json_of_text(series->name), "bytes", bytes));
	}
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

	for (size_t i = 0; i < NR_TRACKS; i++)
		json_object_set_new(document, track_names[i], json_of_track(&history->tracks[i]));
	return document;
}

static void read_series(struct json_reader *reader, const json_t *object, struct track *track)
{
	struct series series = { read_choice(reader, object, "kind", series_kind_names,
					     NR_SERIES_KINDS) };
	const json_t *bytes = read_member(reader, object, "bytes", JSON_ARRAY);

	if (series.kind == NR_SERIES_KINDS || track->series.len == HISTORY_MAX_SERIES)
		return;
	if (json_array_size(bytes) != track->len)
		return read_fault(reader, "bytes", "does not have a figure for each point");
	for (size_t i = 0; i < track->len; i++) {
		const json_t *value = json_array_get(bytes, i);

		series.bytes[i] = json_is_integer(value) && json_integer_value(value) >= 0 ?
					  (uint64_t)json_integer_value(value) :
					  UNKNOWN;
	}
	series.name = read_name(reader, object, "name");
	vec_push(&track->series, series);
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
	ending = read_member(&reader, document, "ending", JSON_OBJECT);
	if (ending)
		read_ending(&reader, ending, &history->ending);
	for (size_t i = 0; i < NR_TRACKS; i++)
		read_track(&reader, read_member(&reader, document, track_names[i], JSON_OBJECT),
			   &history->tracks[i]);
	return reader.ret;
}
