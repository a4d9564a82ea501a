/* The reverse of json_capture.c. Keys that it does not know are a later lull's, and are skipped. */
#include "base/text_map.h"
#include "model/json.h"
#include "model/json_allocations.h"
#include "model/json_live.h"
#include "model/json_memory.h"
#include "model/json_waste.h"
#include "model/load.h"

struct loader {
	struct json_reader reader;
	struct capture *capture;
};

static enum capture_source read_source(struct json_reader *reader, const json_t *object)
{
	autofree char *key = read_text(reader, object, "source");

	for (enum capture_source source = SOURCE_HPROF; key && source < NR_CAPTURE_SOURCES;
	     source++)
		if (!strcmp(key, capture_source_keys[source]))
			return source;
	return SOURCE_JVM;
}

static void load_quality(struct json_reader *reader, const json_t *document,
			 struct capture_quality *quality)
{
	json_t *object = read_member(reader, document, "quality", JSON_OBJECT);

	quality->clock = read_text(reader, object, "clock");
	quality->scope = read_text(reader, object, "scope");
	quality->source = read_source(reader, object);
	quality->complete = read_flag(reader, object, "complete", true);
	quality->approximate = read_flag(reader, object, "approximate", false);
	quality->has_values = read_flag(reader, object, "has_values", false);
	for_each_element(reader, note, object, "notes")
		vec_push(&quality->notes,
			 (struct note){ NOTE_FROM_FILE, text_of_json(reader, note, "notes") });
	quality->bytes_read = read_figure(reader, object, "bytes_read");
	quality->bytes_skipped = read_figure(reader, object, "bytes_skipped");
	quality->collections_during = read_figure(reader, object, "collections_during");
	quality->events_lost = read_figure(reader, object, "events_lost");
	quality->duration_ns = read_figure(reader, object, "duration_ns");
	if (json_object_get(object, "collecting_percent"))
		quality->collecting_percent =
			read_index(reader, object, "collecting_percent", 101) % NO_INDEX;
	if (!json_object_get(object, "sample_percent"))
		return;
	quality->sample_percent = json_number_value(json_object_get(object, "sample_percent"));
	quality->sample_unseen_bytes = read_count(reader, object, "sample_unseen_bytes");
	if (quality->sample_percent <= 0 || quality->sample_percent > 100)
		read_fault(reader, "sample_percent", "is not above 0 and at most 100");
}

static void load_heap(struct json_reader *reader, const json_t *document, struct capture *capture)
{
	json_t *heap = read_member(reader, document, "heap", JSON_OBJECT);
	json_t *focus = read_member(reader, document, "focus", JSON_OBJECT);

	capture->heap.used = read_figure(reader, heap, "used");
	capture->heap.capacity = read_figure(reader, heap, "capacity");
	capture->heap.max_capacity = read_figure(reader, heap, "max_capacity");
	capture->heap.filler_bytes = read_figure(reader, heap, "filler_bytes");
	capture->heap.unreached_bytes = read_figure(reader, heap, "unreached_bytes");
	if (!focus)
		return;
	capture->focus.pattern = read_name(reader, focus, "pattern");
	capture->focus.excluded_instances = read_count(reader, focus, "excluded_instances");
	capture->focus.excluded_bytes = read_count(reader, focus, "excluded_bytes");
	capture->focus.is_of_field = read_flag(reader, focus, "field", false);
}

static struct interval read_interval(struct json_reader *reader, const json_t *object,
				     const char *key, uint64_t estimate)
{
	json_int_t low = -1, high = -1;

	if (json_unpack(json_object_get(object, key), "[II!]", &low, &high) < 0 || low < 0 ||
	    high < 0 || (uint64_t)low > estimate || (uint64_t)high < estimate)
		read_fault(reader, key, "is not [low, high] around its estimate");
	return (struct interval){ low, high };
}

static void load_classes(struct loader *loader, const json_t *document)
{
	struct json_reader *reader = &loader->reader;
	struct class_share left = { NO_INDEX, LOAD_MAX_TOTAL, LOAD_MAX_TOTAL };

	if (!read_member(reader, document, "classes", JSON_ARRAY))
		read_fault(reader, "classes", "is missing");
	for_each_element(reader, object, document, "classes") {
		char *name = read_name(reader, object, "name");
		struct class_share tally = take_tally(reader, object, &left);
		struct capture_class class = { name, tally.instances, tally.bytes };

		if (capture_has_intervals(loader->capture)) {
			class.instances_ci95 =
				read_interval(reader, object, "instances_ci95", class.instances);
			class.bytes_ci95 = read_interval(reader, object, "bytes_ci95", class.bytes);
		}
		vec_push(&loader->capture->classes, class);
	}
}

/* What each class has yet to give to the groups of one view. */
static struct class_share *whole_classes(const struct capture *capture)
{
	struct class_share *left = xcalloc(capture->classes.len, sizeof(*left));

	for (uint32_t i = 0; i < capture->classes.len; i++)
		left[i] = (struct class_share){ i, capture->classes.items[i].instances,
						capture->classes.items[i].bytes };
	return left;
}

static void load_shares(struct loader *loader, const json_t *parent, const char *key,
			struct class_share *left, class_shares *shares)
{
	struct json_reader *reader = &loader->reader;

	for_each_element(reader, object, parent, key) {
		uint32_t class = read_index(reader, object, "class", loader->capture->classes.len);

		if (class == NO_INDEX)
			return read_fault(reader, "class", "is missing");
		vec_push(shares, take_tally(reader, object, &left[class]));
		vec_last(shares)->class = class;
	}
}

static struct capture_space read_space(struct json_reader *reader, const json_t *object)
{
	return (struct capture_space){
		read_name(reader, object, "name"),	     read_address(reader, object, "start"),
		read_address(reader, object, "end"),	     read_figure(reader, object, "used"),
		read_figure(reader, object, "capacity"),     read_figure(reader, object, "free"),
		read_figure(reader, object, "largest_free"),
	};
}

static void load_spaces(struct json_reader *reader, const json_t *parent,
			struct capture_generation *generation)
{
	for_each_element(reader, object, parent, "spaces")
		vec_push(&generation->spaces, read_space(reader, object));
}

static void load_generations(struct loader *loader, const json_t *document)
{
	struct json_reader *reader = &loader->reader;
	struct capture *capture = loader->capture;
	autofree struct class_share *left = whole_classes(capture);

	for_each_element(reader, object, document, "generations") {
		if (i == LOAD_MAX_KINDS)
			read_fault(reader, "name", "is one more than a heap can have");
		vec_push(&capture->generations,
			 (struct capture_generation){ read_space(reader, object),
						      read_figure(reader, object, "collections") });
		load_spaces(reader, object, vec_last(&capture->generations));
		load_shares(loader, object, "classes", left,
			    &vec_last(&capture->generations)->classes);
	}
}

static void load_groups(struct loader *loader, const json_t *document, const char *key,
			capture_groups *groups)
{
	struct json_reader *reader = &loader->reader;
	autofree struct class_share *left = whole_classes(loader->capture);

	for_each_element(reader, object, document, key) {
		if (i == LOAD_MAX_KINDS)
			read_fault(reader, "name", "is one more than a heap can have");
		vec_push(groups, (struct capture_group){ read_name(reader, object, "name"),
							 read_count(reader, object, "instances"),
							 read_count(reader, object, "bytes") });
		load_shares(loader, object, "classes", left, &vec_last(groups)->classes);
	}
}

static void load_ranges(struct json_reader *reader, const json_t *region, address_ranges *ranges)
{
	for_each_element(reader, pair, region, "ranges")
		vec_push(ranges, (struct address_range){
					 address_of_json(reader, json_array_get(pair, 0), "start"),
					 address_of_json(reader, json_array_get(pair, 1), "end") });
}

static struct capture_region read_region(struct loader *loader, const json_t *object)
{
	struct json_reader *reader = &loader->reader;
	autofree char *generation = read_text(reader, object, "generation");
	struct capture_region region = {
		.start = address_of_json(reader, json_object_get(object, "start"), "start"),
		.end = address_of_json(reader, json_object_get(object, "end"), "end"),
		.top = read_address(reader, object, "top"),
		.kind = read_name(reader, object, "kind"),
		.generation = NO_INDEX,
		.live_bytes = read_figure(reader, object, "live_bytes"),
		.state = read_text(reader, object, "state"),
		.seqnum = read_figure(reader, object, "seqnum"),
	};

	if (region.end < region.start || region.top < region.start)
		read_fault(reader, "start", "is past its end or its top");
	region.has_refcount = read_signed(reader, object, "refcount", &region.refcount);
	for (size_t i = 0; generation && i < loader->capture->generations.len; i++)
		if (!strcmp(loader->capture->generations.items[i].whole.name, generation))
			region.generation = i;
	loader->capture->has_ranges |= json_is_array(json_object_get(object, "ranges"));
	load_ranges(reader, object, &region.ranges);
	return region;
}

static void load_regions(struct loader *loader, const json_t *document)
{
	autotextmap struct text_map kinds = { 0 };

	for_each_element(&loader->reader, object, document, "regions") {
		vec_push(&loader->capture->regions, read_region(loader, object));
		text_map_at(&kinds, vec_last(&loader->capture->regions)->kind);
		if (kinds.entries.len > LOAD_MAX_KINDS)
			read_fault(&loader->reader, "kind", "is one more than a heap can have");
	}
}

static void load_repeated(struct json_reader *reader, const json_t *parent,
			  struct loader_group *group)
{
	for_each_element(reader, object, parent, "repeated")
		vec_push(&group->repeated,
			 (struct repeated_class){ read_name(reader, object, "name"),
						  read_count(reader, object, "copies") });
}

static void load_loaders(struct loader *loader, const json_t *document)
{
	struct json_reader *reader = &loader->reader;
	loader_groups *groups = &loader->capture->loaders;
	autofree struct class_share *left = whole_classes(loader->capture);
	uint64_t room = LOAD_MAX_TOTAL;

	for_each_element(reader, object, document, "loaders") {
		vec_push(groups,
			 (struct loader_group){
				 read_name(reader, object, "name"),
				 take_size(reader, object, "loaders", 0, &room),
				 take_size(reader, object, "defined_classes", 0, &room),
				 take_size(reader, object, "metaspace_committed", UNKNOWN, &room),
				 take_size(reader, object, "metaspace", UNKNOWN, &room),
				 take_size(reader, object, "retained_bytes", UNKNOWN, &room) });
		load_repeated(reader, object, vec_last(groups));
		load_shares(loader, object, "classes", left, &vec_last(groups)->classes);
	}
}

static int load_document(struct loader *loader, const json_t *document)
{
	struct json_reader *reader = &loader->reader;
	struct capture *capture = loader->capture;
	autofree struct class_share *left = NULL;

	TRY(read_format(reader, document, "lull-capture", CAPTURE_FORMAT_VERSION));
	capture->time_ns = read_time(reader, document, "time");
	read_jvm(reader, document, &capture->jvm);
	load_quality(reader, document, &capture->quality);
	load_heap(reader, document, capture);
	read_memory(reader, document, &capture->memory);
	load_classes(loader, document);
	load_generations(loader, document);
	load_regions(loader, document);
	read_live(reader, document, capture);
	read_waste(reader, document, &capture->waste);
	read_allocations(reader, document, capture);
	load_loaders(loader, document);
	load_groups(loader, document, "ages", &capture->ages);
	load_groups(loader, document, "lock_states", &capture->lock_states);
	left = whole_classes(capture);
	load_shares(loader, document, "hashed", left, &capture->hashed);
	return reader->ret;
}

int load_capture(struct input *input, struct capture *capture, struct error *err)
{
	struct loader loader = { { input, err }, capture };
	json_auto_t *document = NULL;
	char *text;

	if (input->kind == INPUT_RECORDING)
		return fail(err, EINVAL, "%s is a trace of events; give a capture or a histogram",
			    input->name);
	if (input_has_heap(input))
		return fail(err, EINVAL, "%s is a heap dump or a core; give a capture",
			    input->name);
	if (input->kind == INPUT_HISTOGRAM)
		return load_histogram(input, capture, err);
	if (input->histogram)
		return fail(err, EINVAL, "%s is a capture, and no log with several histograms; %s",
			    input->name, "leave out --histogram, and give diff two files");
	TRY(input_rest(input, &text, err));
	if (input->cut_short)
		return fail(err, ENODATA, "%s is cut short; copy it again, or save it anew",
			    input->name);
	document = read_json(&loader.reader, text);
	return document ? load_document(&loader, document) : loader.reader.ret;
}
