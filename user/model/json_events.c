#include "model/json.h"
#include "model/json_value.h"

static json_t *new_line(const char *event, uint64_t time_ns)
{
	return json_pack("{ss so}", "event", event, "time_ns", json_of_figure(time_ns));
}

static void put_line(json_t *line, FILE *out)
{
	json_put(line, out);
	fputc('\n', out);
}

void recording_header_write_json(const struct recording_header *header, FILE *out)
{
	json_t *line = new_line("header", header->time_ns);

	json_object_set_new(line, "format", json_string("lull-events"));
	json_object_set_new(line, "version", json_integer(EVENTS_FORMAT_VERSION));
	json_object_set_new(line, "time", json_of_time(header->wall_time_ns));
	json_object_set_new(line, "jvm", json_of_jvm(&header->jvm));
	json_object_set_new(line, "clock", json_of_text(header->clock));
	json_object_set_new(line, "all_pauses", json_boolean(header->has_all_pauses));
	put_line(line, out);
}

void event_write_json(const struct event *event, FILE *out)
{
	json_t *line = new_line(event_kind_name(event->kind), event->time_ns);

	if (event_is_collection(event)) {
		json_object_set_new(line, "name", json_of_text(event->name));
		if (event->cause)
			json_object_set_new(line, "cause", json_of_text(event->cause));
		if (event->has_heap) {
			json_object_set_new(line, "heap_used", json_of_figure(event->heap_used));
			json_object_set_new(line, "heap_capacity",
					    json_of_figure(event->heap_capacity));
		}
		if (event->has_allocation) {
			json_object_set_new(line, "allocated_bytes",
					    json_of_figure(event->allocated_bytes));
			json_object_set_new(line, "allocation_rate",
					    json_of_figure(event->allocation_rate));
		}
	} else if (event_is_page(event)) {
		json_object_set_new(line, "start", json_of_address(event->start));
		json_object_set_new(line, "size", json_of_figure(event->size));
		json_object_set_new(line, "seqnum", json_of_figure(event->seqnum));
		json_object_set_new(line, "refcount",
				    event->has_refcount ? json_integer(event->refcount) :
							  json_null());
		if (event->live_bytes != UNKNOWN)
			json_object_set_new(line, "live_bytes", json_of_figure(event->live_bytes));
	} else {
		json_object_set_new(line, "generation", json_of_text(event->generation));
		json_object_set_new(line, "seqnum", json_of_figure(event->seqnum));
	}
	put_line(line, out);
}

void recording_summary_write_json(const struct recording_summary *summary, FILE *out)
{
	json_t *line;

	if (summary->events_lost == UNKNOWN)
		return;
	line = new_line("summary", summary->time_ns);
	json_object_set_new(line, "events", json_of_figure(summary->events));
	json_object_set_new(line, "events_lost", json_of_figure(summary->events_lost));
	json_object_set_new(line, "jvm_exited", json_boolean(summary->jvm_exited));
	put_line(line, out);
}
