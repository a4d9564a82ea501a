/* A pprof heap profile. Only one of allocations has a duration, which Parca takes to mean a delta.
 */
#include "export/pprof.h"

#include <user/export/pprof.pb-c.h>

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "export/flame.h"
#include "export/format.h"
#include "model/names.h"

/* What Pyroscope accepts by default. */
#define MAX_SAMPLES 16000
#define MAX_BYTES (4 * MIB)
#define MAX_COMMENTS 16
#define ADDRESS_LIMIT (1ULL << 47)

struct pprof_sample {
	Pprof__Sample message;
	int64_t values[4];
};

/* Frame N is location N + 1 and function N + 1, and its name is string N + 1. */
struct frame {
	Pprof__Location location;
	Pprof__Function function;
	Pprof__Line line, *lines;
};

struct pprof_profile {
	const struct capture *capture;
	const struct diff *diff; /* or NULL */
	bool is_served;
	bool has_allocated,
		has_in_use; /* with both, the rows have the first as their earlier side */
	struct frames frames;
	struct map addresses; /* keys only */
	VEC(struct pprof_sample) samples;
	VEC(char *) strings;
	Pprof__Label base, *labels;
};

static void add_sample(struct pprof_profile *profile, const struct stack *stack, int64_t instances,
		       int64_t bytes)
{
	struct pprof_sample sample = { PPROF__SAMPLE__INIT, { instances, bytes } };

	sample.message.location_ids = frames_of_stack(&profile->frames, stack);
	sample.message.n_location_ids = stack->depth;
	for (size_t i = 0; i < stack->depth; i++)
		sample.message.location_ids[i]++;
	/* As `pprof -diff_base` marks them, so that its percentages are of the heap before. */
	sample.message.n_labels = bytes < 0;
	sample.message.labels = &profile->labels;
	vec_push(&profile->samples, sample);
}

static void add_samples(const struct stack *stack, void *context)
{
	struct pprof_profile *profile = context;
	const struct row *own = &stack->own;

	if (profile->has_allocated && profile->has_in_use) {
		if (!own->bytes && !own->before_bytes)
			return;
		add_sample(profile, stack, (int64_t)own->before_instances,
			   (int64_t)own->before_bytes);
		vec_last(&profile->samples)->values[2] = (int64_t)own->instances;
		vec_last(&profile->samples)->values[3] = (int64_t)own->bytes;
		return;
	}
	if (own->bytes)
		add_sample(profile, stack, (int64_t)own->instances, (int64_t)own->bytes);
	if (own->before_bytes)
		add_sample(profile, stack, -(int64_t)own->before_instances,
			   -(int64_t)own->before_bytes);
}

static int64_t add_string(struct pprof_profile *profile, const char *raw)
{
	vec_push(&profile->strings, text_printable(raw));
	return (int64_t)profile->strings.len - 1;
}

static Pprof__ValueType value_type(struct pprof_profile *profile, const char *type,
				   const char *unit)
{
	Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;

	message.type = add_string(profile, type);
	message.unit = add_string(profile, unit);
	return message;
}

/*
 * Grafana Alloy tells samples apart by their addresses alone, also from one profile to the next. So
 * a frame's is made from its name.
 */
static uint64_t new_address(struct pprof_profile *profile, const char *name)
{
	uint64_t address = hash_text(name) % (ADDRESS_LIMIT / 2) + 1;

	while ((*map_at(&profile->addresses, address))++)
		address++;
	return address;
}

static void add_frame(struct pprof_profile *profile, struct frame *frame, const char *name)
{
	*frame = (struct frame){ PPROF__LOCATION__INIT, PPROF__FUNCTION__INIT, PPROF__LINE__INIT,
				 &frame->line };
	frame->function.name = add_string(profile, name);
	frame->location.id = frame->function.id = frame->line.function_id = frame->function.name;
	frame->location.mapping_id = 1;
	frame->location.address = new_address(profile, name);
	frame->location.n_lines = 1;
	frame->location.lines = &frame->lines;
}

static size_t add_comments(struct pprof_profile *profile, int64_t *comments)
{
	const struct capture *capture = profile->capture;
	const note_list *notes = profile->diff ? &profile->diff->warnings : &capture->quality.notes;
	autofree char *quality = xasprintf("scope: %s%s%s", capture->quality.scope ?: "unknown",
					   capture->quality.complete ? "" : ", incomplete",
					   capture->quality.approximate ? ", approximate" : "");
	autofree char *time = xasprintf("captured: %s", show_time(capture->time_ns).text);
	autofree char *clock = xasprintf("clock: %s", capture->quality.clock ?: "");
	size_t count = 0;

	comments[count++] = add_string(profile, quality);
	if (capture->quality.clock)
		comments[count++] = add_string(profile, clock);
	if (profile->is_served)
		comments[count++] = add_string(profile, time);
	for (size_t i = 0; i < notes->len && count < MAX_COMMENTS; i++)
		comments[count++] = add_string(profile, notes->items[i].text);
	return count;
}

static size_t add_types(struct pprof_profile *profile, Pprof__ValueType *types)
{
	size_t count = 0;

	if (profile->has_allocated) {
		types[count++] = value_type(profile, "alloc_objects", "count");
		types[count++] = value_type(profile, "alloc_space", "bytes");
	}
	if (profile->has_in_use || !count) {
		types[count++] = value_type(profile, "inuse_objects", "count");
		types[count++] = value_type(profile, "inuse_space", "bytes");
	}
	return count;
}

/* Adds what is neither a sample nor a frame. Writes nothing if it comes to more than max_bytes. */
static bool pack(struct pprof_profile *profile, Pprof__Profile message, size_t max_bytes, FILE *out)
{
	Pprof__ValueType all[4], *types[ARRAY_SIZE(all)] = { &all[0], &all[1], &all[2], &all[3] };
	size_t count = add_types(profile, all);
	Pprof__ValueType period = value_type(profile, "space", "bytes");
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
	int64_t comments[MAX_COMMENTS];
	autofree uint8_t *bytes = NULL;
	size_t size;

	mapping.id = 1;
	mapping.file_name = add_string(profile, profile->capture->jvm.main ?: "java");
	mapping.memory_limit = ADDRESS_LIMIT;
	mapping.has_functions = true;
	if (profile->diff) {
		profile->base.key = add_string(profile, "pprof::base");
		profile->base.text = add_string(profile, "true");
	}
	message.n_mappings = 1;
	message.mappings = &mappings;
	message.n_sample_types = count;
	message.sample_types = types;
	message.default_sample_type = all[count - 1].type;
	message.period_type = &period;
	message.period = 1;
	if (!profile->is_served && profile->capture->time_ns <= INT64_MAX)
		message.time_nanos = (int64_t)profile->capture->time_ns;
	if (profile->has_allocated && !profile->diff)
		message.duration_nanos = (int64_t)profile->capture->allocations.duration_ns;
	message.n_comments = add_comments(profile, comments);
	message.comments = comments;
	message.n_strings = profile->strings.len;
	message.strings = profile->strings.items;
	size = pprof__profile__get_packed_size(&message);
	if (size > max_bytes)
		return false;
	bytes = xcalloc(size, 1);
	fwrite(bytes, 1, pprof__profile__pack(&message, bytes), out);
	return true;
}

static bool write_samples(struct pprof_profile *profile, size_t max_bytes, FILE *out)
{
	size_t count = profile->frames.names.len;
	autofree struct frame *frames = xcalloc(count, sizeof(*frames));
	autofree Pprof__Location **locations = xcalloc(count, sizeof(*locations));
	autofree Pprof__Function **functions = xcalloc(count, sizeof(*functions));
	autofree Pprof__Sample **samples = xcalloc(profile->samples.len, sizeof(*samples));
	Pprof__Profile message = PPROF__PROFILE__INIT;

	add_string(profile, "");
	for (size_t i = 0; i < count; i++) {
		add_frame(profile, &frames[i], profile->frames.names.items[i]);
		locations[i] = &frames[i].location;
		functions[i] = &frames[i].function;
	}
	vec_for_each(sample, &profile->samples) {
		sample->message.n_values = profile->has_allocated && profile->has_in_use ? 4 : 2;
		sample->message.values = sample->values;
		samples[message.n_samples++] = &sample->message;
	}
	message.samples = samples;
	message.locations = locations;
	message.functions = functions;
	message.n_locations = message.n_functions = count;
	return pack(profile, message, max_bytes, out);
}

/* Whether a profile of what survived can tell what was allocated too. */
static bool has_both_measures(const struct report *report)
{
	return report->capture->allocations.is_live && report->view->id != VIEW_OWNER &&
	       view_shows_allocations(report->view, report->capture);
}

static void add_allocated(const struct report *report, struct row *root)
{
	struct capture all = { .allocations = report->capture->allocations };
	struct row allocated = { 0 };

	all.allocations.is_live = false;
	capture_count_allocated_classes(&all);
	view_flame(report->view, &all, &allocated);
	row_join_sides(root, &allocated);
	row_settle_sides(root);
	all.allocations = (struct allocations){ 0 };
	capture_free(&all);
}

/* Writes nothing if the profile would be past the limits. */
static bool try_tree(const struct row *root, const struct report *report, const struct diff *diff,
		     bool limited, FILE *out)
{
	struct pprof_profile profile = { report->capture, diff, report->is_served,
					 .base = PPROF__LABEL__INIT, .labels = &profile.base };
	bool written;

	profile.has_in_use =
		!report->capture->allocations.is_present || report->capture->allocations.is_live;
	profile.has_allocated = !profile.has_in_use || (!diff && has_both_measures(report));
	flame_walk(root, add_samples, &profile);
	written = (!limited || profile.samples.len <= MAX_SAMPLES) &&
		  write_samples(&profile, limited ? MAX_BYTES : SIZE_MAX, out);
	vec_for_each(sample, &profile.samples)
		free(sample->message.location_ids);
	vec_for_each(string, &profile.strings)
		free(*string);
	vec_free(&profile.samples);
	vec_free(&profile.strings);
	frames_free(&profile.frames);
	map_free(&profile.addresses);
	return written;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a tree */
static void drop_thread_names(struct row *row)
{
	bool has_any = false;

	vec_for_each(child, &row->children) {
		if (!child->is_class && frame_is_thread(child->name)) {
			free(child->name);
			child->name = xstrdup(FRAME_ANY_THREAD);
			has_any = true;
		}
	}
	if (has_any)
		row_merge_children(row);
	vec_for_each(child, &row->children)
		drop_thread_names(child);
}

static void write_pprof(const struct report *report, FILE *out)
{
	autorow struct row root = { 0 };
	uint64_t min_bytes = 16;

	view_flame(report->view, report->capture, &root);
	if (has_both_measures(report))
		add_allocated(report, &root);
	if (report->is_served)
		drop_thread_names(&root);
	while (!try_tree(&root, report, NULL, min_bytes <= MAX(root.bytes, root.before_bytes), out))
		flame_prune(&root, min_bytes += min_bytes / 2);
}

static void write_diff(const struct report *report, const struct diff *diff, FILE *out)
{
	autorow struct row root = { 0 };

	view_compare(report->view->build_flame ?: report->view->build, diff, &root);
	try_tree(&root, report, diff, false, out);
}

/* Two messages in a row are read as one with the fields of both. */
int pprof_stamp(byte_list *packed)
{
	Pprof__Profile message = PPROF__PROFILE__INIT;
	uint8_t bytes[16];

	message.time_nanos = (int64_t)time_read_ns(CLOCK_REALTIME);
	return gzip_append(packed, bytes, pprof__profile__pack(&message, bytes), NULL);
}

const struct format format_pprof = {
	.name = "pprof",
	.suffixes = { ".pb", ".pprof" },
	.default_view = VIEW_PACKAGE,
	.is_binary = true,
	.can_show = flame_can_show,
	.write = write_pprof,
	.write_diff = write_diff,
};
