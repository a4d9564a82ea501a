#include "model/json_value.h"

#include "base/text.h"
#include "base/units.h"

json_t *json_of_text(const char *raw)
{
	size_t length = 0;
	autofree char *text = raw ? text_to_utf8(raw, &length) : NULL;

	return text ? json_stringn(text, length) : json_null();
}

json_t *json_of_texts(const text_list *texts)
{
	json_t *list = json_array();

	vec_for_each(text, texts)
		json_array_append_new(list, json_of_text(*text));
	return list;
}

json_t *json_of_figure(uint64_t figure)
{
	/* Nothing that is counted or measured reaches 2^63, where Jansson's integers end. */
	return figure > INT64_MAX ? json_null() : json_integer((json_int_t)figure);
}

json_t *json_of_address(vaddr_t address)
{
	return address == UNKNOWN ? json_null() : json_string(show_address(address).text);
}

json_t *json_of_time(uint64_t ns_since_1970)
{
	return ns_since_1970 == UNKNOWN ? json_null() : json_string(show_time(ns_since_1970).text);
}

json_t *json_of_jvm(const struct jvm_info *jvm)
{
	json_t *object = json_object(), *flags = json_object();

	vec_for_each(flag, &jvm->flags) {
		autofree char *name = text_printable(flag->name);
		json_t *value =
			flag->is_boolean ? json_boolean(flag->value) : json_integer(flag->value);

		json_object_set_new(flags, name, value);
	}
	json_object_set_new(object, "pid", jvm->pid ? json_integer(jvm->pid) : json_null());
	json_object_set_new(object, "version", json_of_text(jvm->version));
	json_object_set_new(object, "collector", json_of_text(jvm->collector));
	json_object_set_new(object, "main", json_of_text(jvm->main));
	json_object_set_new(object, "start_time", json_of_time(jvm->start_time_ns));
	json_object_set_new(object, "container", json_of_text(jvm->container));
	json_object_set_new(object, "flags", flags);
	return object;
}

json_t *json_of_notes(const note_list *all)
{
	json_t *list = json_array();

	vec_for_each(note, all)
		json_array_append_new(list, json_of_text(note->text));
	return list;
}

void json_set_figure(json_t *object, const char *key, uint64_t figure)
{
	json_object_set_new(object, key, json_of_figure(figure));
}

void json_set_interval(json_t *object, const char *key, struct interval interval)
{
	json_object_set_new(object, key,
			    json_pack("[II]", (json_int_t)interval.low, (json_int_t)interval.high));
}

json_t *json_of_quality(const struct capture_quality *quality)
{
	json_t *object = json_object();

	json_object_set_new(object, "clock", json_of_text(quality->clock));
	json_object_set_new(object, "scope", json_of_text(quality->scope));
	json_object_set_new(object, "complete", json_boolean(quality->complete));
	json_object_set_new(object, "approximate", json_boolean(quality->approximate));
	json_object_set_new(object, "notes", json_of_notes(&quality->notes));
	json_set_figure(object, "bytes_read", quality->bytes_read);
	json_set_figure(object, "bytes_skipped", quality->bytes_skipped);
	json_set_figure(object, "collections_during", quality->collections_during);
	json_set_figure(object, "events_lost", quality->events_lost);
	json_set_figure(object, "duration_ns", quality->duration_ns);
	if (quality->source)
		json_object_set_new(object, "source",
				    json_string(capture_source_keys[quality->source]));
	if (quality->has_values)
		json_object_set_new(object, "has_values", json_true());
	if (quality->collecting_percent)
		json_set_figure(object, "collecting_percent", quality->collecting_percent);
	if (quality->sample_percent > 0) {
		json_object_set_new(object, "sample_percent", json_real(quality->sample_percent));
		json_set_figure(object, "sample_unseen_bytes", quality->sample_unseen_bytes);
	}
	return object;
}

json_t *json_of_focus(const struct capture *capture)
{
	json_t *object;

	if (!capture->focus.pattern)
		return json_null();
	object = json_pack("{so}", "pattern", json_of_text(capture->focus.pattern));
	json_set_figure(object, "excluded_instances", capture->focus.excluded_instances);
	json_set_figure(object, "excluded_bytes", capture->focus.excluded_bytes);
	if (capture->focus.is_of_field)
		json_object_set_new(object, "field", json_true());
	return object;
}

json_t *json_of_heap(const struct capture *capture)
{
	json_t *object = json_object();

	json_set_figure(object, "used", capture->heap.used);
	json_set_figure(object, "capacity", capture->heap.capacity);
	json_set_figure(object, "max_capacity", capture->heap.max_capacity);
	json_set_figure(object, "filler_bytes", capture->heap.filler_bytes);
	if (capture_has_scope(capture, "reachable"))
		json_set_figure(object, "unreached_bytes", capture->heap.unreached_bytes);
	return object;
}

static void put(json_t *value, size_t flags, FILE *out)
{
	json_dumpf(value, out,
		   flags | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
	json_decref(value);
}

void json_put(json_t *value, FILE *out)
{
	put(value, 0, out);
}

void json_put_members(json_t *object, FILE *out)
{
	put(object, JSON_EMBED, out);
}
