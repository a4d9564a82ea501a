/*
 * As a tree of Jansson values a capture would take many times its own size, so only the small
 * objects are built. The long lists around them are streamed, an element to a line.
 */
#include "model/json.h"
#include "model/json_allocations.h"
#include "model/json_live.h"
#include "model/json_memory.h"
#include "model/json_threads.h"
#include "model/json_value.h"
#include "model/json_waste.h"

struct json_writer {
	FILE *out;
	const struct capture *capture;
	int depth;
	bool list_is_empty;
};

/* A list is never an object's first member. */
static void list_open(struct json_writer *writer, const char *key)
{
	writer->depth++;
	fprintf(writer->out, ",\n%*s\"%s\": [", 2 * writer->depth++, "", key);
	writer->list_is_empty = true;
}

static void list_close(struct json_writer *writer)
{
	fputc(']', writer->out);
	writer->depth -= 2;
	writer->list_is_empty = false;
}

/* Starts a list's next object, and leaves it open for lists of its own. */
static void element_open(struct json_writer *writer, json_t *members)
{
	fprintf(writer->out, "%s\n%*s{", writer->list_is_empty ? "" : ",", 2 * writer->depth, "");
	json_put_members(members, writer->out);
	writer->list_is_empty = false;
}

static void element_close(struct json_writer *writer)
{
	fputc('}', writer->out);
}

static void element(struct json_writer *writer, json_t *members)
{
	element_open(writer, members);
	element_close(writer);
}

static void top_member(struct json_writer *writer, const char *key, json_t *value)
{
	fprintf(writer->out, ",\n  \"%s\": ", key);
	json_put(value, writer->out);
}

static json_t *json_of_tally(const char *name, uint64_t instances, uint64_t bytes)
{
	json_t *object = json_pack("{so}", "name", json_of_text(name));

	json_set_figure(object, "instances", instances);
	json_set_figure(object, "bytes", bytes);
	return object;
}

static json_t *json_of_space(const struct capture_space *space)
{
	json_t *object = json_pack("{so}", "name", json_of_text(space->name));

	json_object_set_new(object, "start", json_of_address(space->start));
	json_object_set_new(object, "end", json_of_address(space->end));
	json_set_figure(object, "used", space->used);
	json_set_figure(object, "capacity", space->capacity);
	json_set_figure(object, "free", space->free);
	json_set_figure(object, "largest_free", space->largest_free);
	return object;
}

static json_t *json_of_region(const struct capture *capture, const struct capture_region *region)
{
	json_t *object = json_object();

	json_object_set_new(object, "start", json_of_address(region->start));
	json_object_set_new(object, "end", json_of_address(region->end));
	json_object_set_new(object, "top", json_of_address(region->top));
	json_object_set_new(object, "kind", json_of_text(region->kind));
	json_object_set_new(object, "generation", json_of_text(region_generation(capture, region)));
	json_set_figure(object, "live_bytes", region->live_bytes);
	if (region->state) {
		json_object_set_new(object, "state", json_of_text(region->state));
		json_set_figure(object, "seqnum", region->seqnum);
		json_object_set_new(object, "refcount",
				    region->has_refcount ? json_integer(region->refcount) :
							   json_null());
	}
	return object;
}

static void write_shares(struct json_writer *writer, const char *key, const class_shares *shares)
{
	list_open(writer, key);
	vec_for_each(share, shares) {
		const char *name = writer->capture->classes.items[share->class].name;
		json_t *object = json_of_tally(name, share->instances, share->bytes);

		json_set_figure(object, "class", share->class);
		element(writer, object);
	}
	list_close(writer);
}

static void write_generations(struct json_writer *writer)
{
	list_open(writer, "generations");
	vec_for_each(generation, &writer->capture->generations) {
		json_t *object = json_of_space(&generation->whole);

		json_set_figure(object, "collections", generation->collections);
		element_open(writer, object);
		list_open(writer, "spaces");
		vec_for_each(space, &generation->spaces)
			element(writer, json_of_space(space));
		list_close(writer);
		write_shares(writer, "classes", &generation->classes);
		element_close(writer);
	}
	list_close(writer);
}

static void write_ranges(const address_ranges *ranges, FILE *out)
{
	fputs(", \"ranges\": [", out);
	vec_for_each(range, ranges)
		fprintf(out, "%s[\"0x%" PRIx64 "\", \"0x%" PRIx64 "\"]",
			range == ranges->items ? "" : ", ", range->start, range->end);
	fputc(']', out);
}

static void write_regions(struct json_writer *writer)
{
	list_open(writer, "regions");
	vec_for_each(region, &writer->capture->regions) {
		element_open(writer, json_of_region(writer->capture, region));
		if (writer->capture->has_ranges)
			write_ranges(&region->ranges, writer->out);
		element_close(writer);
	}
	list_close(writer);
}

static json_t *json_of_class(const struct capture *capture, const struct capture_class *class)
{
	json_t *object = json_of_tally(class->name, class->instances, class->bytes);

	if (capture_has_intervals(capture)) {
		json_set_interval(object, "instances_ci95", class->instances_ci95);
		json_set_interval(object, "bytes_ci95", class->bytes_ci95);
	}
	return object;
}

static void write_classes(struct json_writer *writer)
{
	list_open(writer, "classes");
	vec_for_each(class, &writer->capture->classes)
		element(writer, json_of_class(writer->capture, class));
	list_close(writer);
}

static void write_tree(struct json_writer *writer, const char *key, const path_tree *tree)
{
	list_open(writer, key);
	vec_for_each(node, tree)
		element(writer, json_of_node(node));
	list_close(writer);
}

static void write_owners(struct json_writer *writer)
{
	list_open(writer, "owners");
	vec_for_each(owner, &writer->capture->owners)
		element(writer, json_of_owner(owner));
	list_close(writer);
	list_open(writer, "dead_loaders");
	vec_for_each(loaders, &writer->capture->dead_loaders)
		element(writer, json_of_dead_loaders(loaders));
	list_close(writer);
	list_open(writer, "threads");
	vec_for_each(thread, &writer->capture->threads)
		element(writer, json_of_retaining_thread(thread));
	list_close(writer);
	list_open(writer, "unreached");
	vec_for_each(structure, &writer->capture->unreached)
		element(writer, json_of_unreached(structure));
	list_close(writer);
	list_open(writer, "unowned_native");
	vec_for_each(unowned, &writer->capture->unowned_native)
		element(writer, json_of_unowned(unowned));
	list_close(writer);
}

static void write_waste(struct json_writer *writer)
{
	list_open(writer, "waste");
	vec_for_each(waste, &writer->capture->waste.all)
		element(writer, json_of_waste(waste));
	list_close(writer);
}

static void write_groups(struct json_writer *writer, const char *key, const capture_groups *groups)
{
	list_open(writer, key);
	vec_for_each(group, groups) {
		element_open(writer, json_of_tally(group->name, group->instances, group->bytes));
		write_shares(writer, "classes", &group->classes);
		element_close(writer);
	}
	list_close(writer);
}

static void write_loaders(struct json_writer *writer)
{
	list_open(writer, "loaders");
	vec_for_each(group, &writer->capture->loaders) {
		struct class_share heap = class_shares_sum(&group->classes);
		json_t *object = json_of_tally(group->name, heap.instances, heap.bytes);

		json_set_figure(object, "loaders", group->loaders);
		json_set_figure(object, "defined_classes", group->defined);
		json_set_figure(object, "metaspace", group->metaspace_used);
		json_set_figure(object, "metaspace_committed", group->metaspace);
		json_set_figure(object, "retained_bytes", group->retained_bytes);
		element_open(writer, object);
		list_open(writer, "repeated");
		vec_for_each(class, &group->repeated)
			element(writer, json_pack("{so so}", "name", json_of_text(class->name),
						  "copies", json_of_figure(class->copies)));
		list_close(writer);
		write_shares(writer, "classes", &group->classes);
		element_close(writer);
	}
	list_close(writer);
}

static void write_allocations(struct json_writer *writer)
{
	const struct allocations *allocations = &writer->capture->allocations;

	fputs(",\n  \"allocations\": {", writer->out);
	json_put_members(json_of_allocations(allocations), writer->out);
	list_open(writer, "frames");
	vec_for_each(frame, &allocations->frames)
		element(writer, json_of_frame(frame));
	list_close(writer);
	list_open(writer, "stacks");
	vec_for_each(stack, &allocations->stacks)
		element(writer, json_of_allocation_stack(allocations, stack));
	list_close(writer);
	fputc('}', writer->out);
}

void capture_write_json(const struct capture *capture, FILE *out)
{
	struct json_writer writer = { .out = out, .capture = capture };

	fprintf(out, "{\n  \"format\": \"lull-capture\", \"version\": %d", CAPTURE_FORMAT_VERSION);
	top_member(&writer, "time", json_of_time(capture->time_ns));
	top_member(&writer, "jvm", json_of_jvm(&capture->jvm));
	top_member(&writer, "quality", json_of_quality(&capture->quality));
	if (capture->focus.pattern)
		top_member(&writer, "focus", json_of_focus(capture));
	top_member(&writer, "heap", json_of_heap(capture));
	if (capture->memory.present)
		top_member(&writer, "memory", json_of_memory(&capture->memory));
	write_generations(&writer);
	write_regions(&writer);
	write_classes(&writer);
	if (capture->paths.len)
		write_tree(&writer, "paths", &capture->paths);
	if (capture->retained.len) {
		write_owners(&writer);
		write_tree(&writer, "retained", &capture->retained);
	}
	if (capture->waste.is_present)
		write_waste(&writer);
	if (capture->allocations.is_present)
		write_allocations(&writer);
	if (capture->loaders.len)
		write_loaders(&writer);
	if (capture->ages.len)
		write_groups(&writer, "ages", &capture->ages);
	if (capture->lock_states.len) {
		write_groups(&writer, "lock_states", &capture->lock_states);
		write_shares(&writer, "hashed", &capture->hashed);
	}
	fputs("\n}\n", out);
}
