/* Counts what lull's reader finds in a dump, reachable or not. For public_dumps.py. */
#include <stdio.h>

#include "capture/plain_file.h"
#include "hprof/read/classes.h"

static int count(const struct survey *survey, const struct dump_classes *classes)
{
	autocursor struct cursor cursor = cursor_like(&survey->cursor, MIB);
	uint64_t records[UINT8_MAX + 1] = { 0 }, roots = 0, strings = 0;
	struct position position = { strlen(HPROF_MAGIC) + 2 + 12 };
	struct dump_record record;

	while (position.at < survey->end) {
		TRY(records_next(&cursor, &position, &record));
		if (record.tag >= TOP_LEVEL)
			continue;
		records[record.tag]++;
		roots += record.tag != CLASS_DUMP && !record_is_object(&record);
		strings += record.tag == INSTANCE_DUMP &&
			   !strcmp(dump_class_of(classes, &record)->layout->klass.name,
				   "java.lang.String");
	}
	printf("%zu %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
	       survey->classes.len, records[INSTANCE_DUMP], records[OBJECT_ARRAY_DUMP],
	       records[PRIMITIVE_ARRAY_DUMP], roots, strings);
	return 0;
}

static int count_input(struct error *err)
{
	static struct graph graph = { { UNKNOWN }, .threads = 1 };
	static struct dump_classes classes;
	static struct survey survey;
	autoinput struct input input = { 0 };
	int fd;

	graph_init(&graph);
	TRY(input_open("-", &input, err));
	fd = plain_file_of(&input, NULL, NULL, NULL, err);
	TRY(fd);
	TRY(survey_take(fd, input.name, &graph, NULL, &survey, err));
	TRY(dump_classes_read(&survey, input.name, &classes, err));
	return count(&survey, &classes);
}

int main(void)
{
	struct error err = { "the dump cannot be read" };

	return count_input(&err) < 0 ? fprintf(stderr, "%s\n", err.message) > 0 : 0;
}
