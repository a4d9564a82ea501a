/* The reverse of json_events.c. */
#include "model/json.h"
#include "model/json_reader.h"
#include "model/load.h"

/* A stream of nothing but blank lines would never meet another limit. */
#define MAX_BLANK_LINES 1000

/* NULL at the end, or after a fault. A last line that was cut short counts as the end. */
static json_t *next_object(struct input *input, struct json_reader *reader)
{
	for (int blanks = 0; blanks < MAX_BLANK_LINES; blanks++) {
		char *line;
		int ret = input_line(input, &line, reader->err);
		json_t *object;

		if (ret <= 0) {
			reader->ret = ret;
			return NULL;
		}
		if (!line[strspn(line, " \t")])
			continue;
		object = read_json(reader, line);
		if (!object && input->cut_short && input->at == input->len)
			reader->ret = 0;
		return object;
	}
	read_fault(reader, "event", "is missing");
	return NULL;
}

int load_recording_header(struct input *input, struct recording_header *header, struct error *err)
{
	struct json_reader reader = { input, err };
	json_auto_t *object = next_object(input, &reader);

	if (reader.ret == -ENODATA || (!object && !reader.ret))
		return fail(err, ENODATA,
			    "%s is cut short in its first line; a trace has one whole object a "
			    "line, as 'jq -c' writes them",
			    input->name);
	TRY(reader.ret);
	TRY(read_format(&reader, object, "lull-events", EVENTS_FORMAT_VERSION));
	header->time_ns = read_count(&reader, object, "time_ns");
	header->wall_time_ns = read_time(&reader, object, "time");
	header->clock = read_text(&reader, object, "clock");
	header->has_all_pauses =
		read_flag(&reader, object, "all_pauses", strcmp(header->clock ?: "", "usdt") != 0);
	read_jvm(&reader, object, &header->jvm);
	return reader.ret;
}

static void deliver(struct json_reader *reader, const json_t *object, struct event *event,
		    void (*handle)(void *context, const struct event *event), void *context)
{
	autofree char *name = read_text(reader, object, "name");
	autofree char *cause = read_text(reader, object, "cause");
	autofree char *generation = read_text(reader, object, "generation");

	event->name = name;
	event->cause = cause;
	event->generation = generation;
	event->seqnum = read_figure(reader, object, "seqnum");
	event->start = read_address(reader, object, "start");
	event->size = read_figure(reader, object, "size");
	event->live_bytes = read_figure(reader, object, "live_bytes");
	event->has_refcount = read_signed(reader, object, "refcount", &event->refcount);
	event->heap_used = read_figure(reader, object, "heap_used");
	event->heap_capacity = read_figure(reader, object, "heap_capacity");
	event->has_heap = event->heap_used != UNKNOWN;
	event->has_allocation = json_object_get(object, "allocated_bytes");
	event->allocated_bytes = read_figure(reader, object, "allocated_bytes");
	event->allocation_rate = read_figure(reader, object, "allocation_rate");
	if (!reader->ret)
		handle(context, event);
}

int load_recording_events(struct input *input, const struct recording_header *header,
			  void (*handle)(void *context, const struct event *event), void *context,
			  struct recording_summary *summary, struct error *err)
{
	struct json_reader reader = { input, err };

	*summary = (struct recording_summary){ header->time_ns, 0, UNKNOWN };
	while (!reader.ret) {
		json_auto_t *object = next_object(input, &reader);
		autofree char *kind = object ? read_name(&reader, object, "event") : NULL;
		struct event event = { .time_ns = object ? read_count(&reader, object, "time_ns") :
							   0 };

		if (!object)
			break;
		summary->time_ns = MAX(summary->time_ns, event.time_ns);
		if (!strcmp(kind, "header")) {
			read_fault(&reader, "event", "starts a second trace");
		} else if (!strcmp(kind, "summary")) {
			summary->events_lost = read_count(&reader, object, "events_lost");
			summary->jvm_exited = read_flag(&reader, object, "jvm_exited", false);
		} else if (event_kind_named(kind, &event.kind)) {
			deliver(&reader, object, &event, handle, context);
			summary->events++;
		}
	}
	return reader.ret;
}
