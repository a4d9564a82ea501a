#include "hprof/read/survey.h"

#include "base/threads.h"
#include "base/units.h"
#include "hotspot/class_name.h"
#include "model/names.h"

#define BULK_READ_BYTES (256 * KIB)
#define SHORT_READ_BYTES (2 * KIB)
#define MAX_TEXT_BYTES 1000
#define MAX_NUMBERS 4000000000U
#define MAX_SAMPLES 200000
#define SAMPLES_PER_CLASS 8
#define SAMPLES_PER_PRIMITIVE 64
#define CHECKPOINTS_PER_PIECE 128
#define RECORDS_BETWEEN_LOOKS 65536
/* The year 2200. */
#define LATEST_MS 7258118400000ULL

struct surveyor {
	struct survey *survey;
	struct graph *graph;
	struct cursor cursor;
	struct position position;
	struct id_memo memo;
	struct map sampled; /* a class's id -> how many samples it has */
	uint64_t objects;
	bool is_one_record; /* so that no DUMP_END follows the heap */
	atomic_size_t pieces;
};

static int read_header(struct surveyor *s, const char *name, struct error *err)
{
	const size_t magic_bytes = strlen(HPROF_MAGIC) + 2;
	struct cursor *c = &s->cursor;
	const uint8_t *magic = cursor_view(c, 0, magic_bytes + 12);
	uint64_t time_ms;

	if (!magic)
		return fail(err, ENODATA, "%s is cut short within its header; copy it again", name);
	magic += strlen(HPROF_MAGIC);
	if (magic[0] == '3')
		return fail(err, ENOTSUP,
			    "%s is an Android heap dump, and lull reads only HotSpot's; open it in "
			    "Android Studio",
			    name);
	c->at = magic_bytes;
	c->id_bytes = cursor_take(c, 4);
	if ((magic[0] != '1' && magic[0] != '2') || magic[1] ||
	    (c->id_bytes != 4 && c->id_bytes != 8))
		return fail(
			err, ENOTSUP,
			"%s is damaged, or is not HPROF 1.0.1 or 1.0.2 with ids of 4 or 8 bytes; "
			"copy it again, in binary mode",
			name);
	time_ms = cursor_take(c, 8);
	s->survey->time_ns = time_ms && time_ms < LATEST_MS ? time_ms * NS_PER_MS : UNKNOWN;
	s->position.at = c->at;
	return 0;
}

hot int add_object(struct surveyor *s, struct position before, const struct dump_record *record)
{
	struct survey *survey = s->survey;
	uint64_t most =
		record->tag == PRIMITIVE_ARRAY_DUMP ? SAMPLES_PER_PRIMITIVE : SAMPLES_PER_CLASS;

	if (unlikely(survey->numbers > MAX_NUMBERS))
		return -E2BIG;
	if (s->objects++ % OBJECTS_PER_CHECKPOINT == 0)
		vec_push(&survey->checkpoints, (struct checkpoint){ before, survey->numbers });
	if (survey->samples.len < MAX_SAMPLES && record->class_id &&
	    (*map_at(&s->sampled, record->class_id))++ < most)
		vec_push(&survey->samples, *record);
	TRY(ids_add(&survey->ids, &s->memo, record->id, survey->numbers));
	survey->numbers += record_numbers(record);
	return 0;
}

static void add_root(struct surveyor *s, const struct dump_record *record)
{
	struct cursor *c = &s->cursor;
	struct dumped_root root = { cursor_take_id(c), .frame = NO_INDEX, .tag = record->tag };

	if (record->tag != JNI_GLOBAL && c->at < record->end)
		root.thread = cursor_take(c, 4);
	if (record->tag != JNI_GLOBAL && c->at < record->end)
		root.frame = cursor_take(c, 4);
	vec_push(&s->survey->roots, root);
}

static void note_body(struct map *bodies, uint64_t key, const struct dump_record *record)
{
	if (key)
		*map_at(bodies, key) = record->body;
}

static int add_other(struct surveyor *s, const struct dump_record *record)
{
	struct survey *survey = s->survey;
	struct cursor *c = &s->cursor;

	c->at = record->body;
	switch (record->tag) {
	case TOP_LEVEL + UTF8:
		if (record->end - record->body < c->id_bytes)
			return -EBADMSG;
		note_body(&survey->texts, cursor_take_id(c), record);
		break;
	case TOP_LEVEL + LOAD_CLASS:
		note_body(&survey->loads_by_serial, cursor_take(c, 4) + 1, record);
		note_body(&survey->loads_by_id, cursor_take_id(c), record);
		break;
	case TOP_LEVEL + STACK_FRAME:
		note_body(&survey->frames, cursor_take_id(c), record);
		break;
	case TOP_LEVEL + STACK_TRACE:
		note_body(&survey->traces, cursor_take(c, 4) + 1, record);
		break;
	case TOP_LEVEL + HEAP_DUMP:
		s->is_one_record = true;
		break;
	case CLASS_DUMP:
		vec_push(&survey->classes, record->body);
		return survey->classes.len > MAX_DUMPED_CLASSES ? -E2BIG : 0;
	default:
		if (record->tag < TOP_LEVEL && record->tag != STICKY_CLASS)
			add_root(s, record);
	}
	return c->error;
}

static int read_records(struct surveyor *s, struct meter *meter)
{
	for (uint64_t count = 1;; count++) {
		struct position before = s->position;
		struct dump_record record;

		s->survey->end = before.at;
		if (unlikely(s->is_one_record && before.at == before.heap_end))
			return 0;
		TRY(records_next(&s->cursor, &s->position, &record));
		if (record.tag == TOP_LEVEL + DUMP_END)
			return 0;
		TRY(record_is_object(&record) ? add_object(s, before, &record) :
						add_other(s, &record));
		if (count % RECORDS_BETWEEN_LOOKS && record.end - record.body < BULK_READ_BYTES)
			continue;
		meter_report(meter, record.end, s->cursor.file_bytes);
		TRY(graph_should_stop(s->graph));
	}
}

bool survey_next_piece(const struct survey *survey, atomic_size_t *taken, struct piece *piece)
{
	size_t first = CHECKPOINTS_PER_PIECE * (*taken)++, end = first + CHECKPOINTS_PER_PIECE;

	if (first >= survey->checkpoints.len)
		return false;
	*piece = (struct piece){ survey->checkpoints.items[first],
				 end < survey->checkpoints.len ?
					 survey->checkpoints.items[end].number :
					 survey->numbers };
	return true;
}

static int place_objects(void *context, unsigned thread)
{
	struct surveyor *s = context;
	autocursor struct cursor cursor = cursor_like(&s->cursor, BULK_READ_BYTES);
	struct id_memo memo = { 0 };
	struct dump_record record;

	(void)thread;
	for (struct piece piece; survey_next_piece(s->survey, &s->pieces, &piece);) {
		TRY(graph_should_stop(s->graph));
		for (; piece.from.number < piece.end_number;
		     piece.from.number += record_numbers(&record)) {
			TRY(survey_next_object(&cursor, &piece.from.position, &record));
			ids_place(&s->survey->ids, &memo, record.id, piece.from.number);
		}
	}
	return 0;
}

static int refuse_empty(const struct survey *survey, const char *name, struct error *err)
{
	if (survey->ending == -EBADMSG)
		return fail(err, EBADMSG,
			    "%s is damaged at byte %s, before its first object; copy it again, in "
			    "binary "
			    "mode and without the -t of ssh or kubectl",
			    name, show_count(survey->end).text);
	return fail(err, ENODATA, "%s %s its first object; take another dump, or copy it again",
		    name, survey->ending ? "is cut short before" : "ends before");
}

static int take(struct surveyor *s, const char *name, progress_handler *progress, struct error *err)
{
	struct survey *survey = s->survey;
	int ret;

	TRY(read_header(s, name, err));
	survey->cursor = cursor_like(&s->cursor, SHORT_READ_BYTES);
	ret = read_records(s, &(struct meter){ progress, "indexing" });
	if (ret == -E2BIG)
		return fail(err, E2BIG,
			    "%s is past the limit of 4 billion objects or %s classes; dump a "
			    "smaller heap",
			    name, show_count(MAX_DUMPED_CLASSES).text);
	if (ret != -ENODATA && ret != -EBADMSG)
		TRY(ret);
	survey->ending = ret;
	if (!survey->numbers)
		return refuse_empty(survey, name, err);
	TRY(ids_finish(&survey->ids));
	return survey->ids.has_unordered ? threads_run(s->graph->threads, place_objects, s) : 0;
}

int survey_take(int fd, const char *name, struct graph *graph, progress_handler *progress,
		struct survey *survey, struct error *err)
{
	struct surveyor s = { survey, graph, { fd, lseek(fd, 0, SEEK_END), 0, BULK_READ_BYTES } };
	int ret;

	survey->ids.arena = &graph->arena;
	ret = take(&s, name, progress, err);
	cursor_free(&s.cursor);
	map_free(&s.sampled);
	return ret;
}

void survey_free(struct survey *survey)
{
	cursor_free(&survey->cursor);
	map_free(&survey->texts);
	map_free(&survey->loads_by_id);
	map_free(&survey->loads_by_serial);
	map_free(&survey->frames);
	map_free(&survey->traces);
	vec_free(&survey->classes);
	vec_free(&survey->roots);
	vec_free(&survey->samples);
	vec_free(&survey->checkpoints);
	ids_free(&survey->ids);
}

char *survey_text(struct survey *survey, uint64_t id)
{
	const uint64_t *body = id ? map_find(&survey->texts, id) : NULL;
	struct cursor *c = &survey->cursor;
	const uint8_t *bytes;
	uint32_t length;
	int len;

	if (!body)
		return NULL;
	c->at = *body - 4;
	length = cursor_take(c, 4);
	len = (int)MIN(MAX_TEXT_BYTES + c->id_bytes, length);
	bytes = cursor_view(c, *body, len);
	return bytes && len > (int)c->id_bytes && bytes[c->id_bytes] ?
		       xasprintf("%.*s", len - (int)c->id_bytes, bytes + c->id_bytes) :
		       NULL;
}

char *survey_class_name(struct survey *survey, const uint64_t *body)
{
	struct cursor *c = &survey->cursor;
	autofree char *name = NULL;

	if (body) {
		c->at = *body + 4 + c->id_bytes + 4;
		name = survey_text(survey, cursor_take_id(c));
	}
	if (!name)
		return xstrdup("(unnamed class)");
	class_name_show(name);
	return class_jcmd_name(name);
}
