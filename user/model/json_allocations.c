#include "model/json_allocations.h"

#include "model/json_threads.h"
#include "model/json_value.h"
#include "model/load.h"

static json_t *json_of_allocated(struct sampled_amount allocated)
{
	return json_pack("{so so so}", "samples", json_of_figure(allocated.samples), "instances",
			 json_of_figure(allocated.instances), "bytes",
			 json_of_figure(allocated.bytes));
}

json_t *json_of_allocations(const struct allocations *allocations)
{
	json_t *object = json_of_allocated(allocations_total(allocations, false)), *live;

	json_set_figure(object, "duration_ns", allocations->duration_ns);
	json_set_figure(object, "sampled_ns", allocations->sampled_ns);
	json_set_figure(object, "cost_ns", allocations->cost_ns);
	json_set_figure(object, "jvm_cpu_ns", allocations->jvm_cpu_ns);
	json_set_figure(object, "samples_lost", allocations->samples_lost);
	if (!allocations->is_live)
		return object;
	live = json_of_allocated(allocations_total(allocations, true));
	json_set_figure(live, "collections", allocations->collections);
	json_set_figure(live, "longest_pause_added_ns", allocations->longest_pause_ns);
	json_set_figure(live, "untried_bytes", allocations->untried_bytes);
	json_set_figure(live, "lost_samples", allocations->lost.samples);
	json_set_figure(live, "lost_bytes", allocations->lost.bytes);
	json_object_set_new(object, "live", live);
	return object;
}

json_t *json_of_allocation_stack(const struct allocations *allocations,
				 const struct allocation_stack *stack)
{
	size_t site = allocations_own_frame(allocations, stack, 0);
	json_t *object = json_pack("{so so}", "class", json_of_text(stack->class_name), "thread",
				   json_of_text(stack->thread));
	json_t *frames = json_array();

	json_object_update_new(object, json_of_allocated(stack->all));
	if (stack->live.samples) {
		json_t *live = json_of_allocated(stack->live);

		json_set_figure(live, "age_ns", stack->age_ns);
		json_object_set_new(object, "live", live);
	}
	vec_for_each(frame, &stack->frames)
		json_array_append_new(frames, json_integer(*frame));
	json_set_figure(object, "site",
			stack->frames.len ? stack->frames.items[site % stack->frames.len] :
					    UNKNOWN);
	json_object_set_new(object, "ending", json_of_text(frames_end_names[stack->end]));
	json_object_set_new(object, "frames", frames);
	return object;
}

json_t *json_of_origins(const struct capture_owner *owner)
{
	json_t *list = json_array();

	vec_for_each(origin, &owner->origins) {
		json_t *object = json_pack("{so}", "stack", json_of_figure(origin->stack));

		json_object_update_new(object, json_of_allocated(origin->made));
		json_array_append_new(list, object);
	}
	return list;
}

static const struct sampled_amount most = { LOAD_MAX_TOTAL, LOAD_MAX_TOTAL, LOAD_MAX_TOTAL };

static struct sampled_amount take_allocated(struct json_reader *reader, const json_t *object,
					    struct sampled_amount *left)
{
	return (struct sampled_amount){ take_size(reader, object, "samples", 0, &left->samples),
					take_size(reader, object, "instances", 0, &left->instances),
					take_size(reader, object, "bytes", 0, &left->bytes) };
}

static void read_frame_numbers(struct json_reader *reader, const json_t *object, size_t count,
			       struct allocation_stack *stack)
{
	const json_t *list = read_member(reader, object, "frames", JSON_ARRAY);

	if (json_array_size(list) > MAX_ALLOCATION_FRAMES)
		return read_fault(reader, "frames", "has more than a stack can have");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *number = json_array_get(list, i);

		if (!json_is_integer(number) || (uint64_t)json_integer_value(number) >= count)
			return read_fault(reader, "frames",
					  "has something that is no index of a frame");
		vec_push(&stack->frames, json_integer_value(number));
	}
}

static void read_stacks(struct json_reader *reader, const json_t *parent,
			struct allocations *allocations)
{
	struct sampled_amount all = most, alive = most;

	for_each_element(reader, object, parent, "stacks") {
		const json_t *live = read_member(reader, object, "live", JSON_OBJECT);
		struct allocation_stack stack = {
			.end = read_ending(reader, object),
			.class_name = read_name(reader, object, "class"),
			.thread = read_text(reader, object, "thread") ?: xstrdup(""),
			.all = take_allocated(reader, object, &all),
			.live = take_allocated(reader, live, &alive),
			.age_ns = live ? read_count(reader, live, "age_ns") : 0,
		};

		read_frame_numbers(reader, object, allocations->frames.len, &stack);
		vec_push(&allocations->stacks, stack);
	}
}

static void read_origins(struct json_reader *reader, const json_t *document,
			 struct capture *capture)
{
	const json_t *owners = json_object_get(document, "owners");
	struct sampled_amount left = most;

	vec_for_each(owner, &capture->owners) {
		for_each_element(reader, object,
				 json_array_get(owners, owner - capture->owners.items), "origins") {
			uint32_t stack = read_index(reader, object, "stack",
						    capture->allocations.stacks.len);

			if (stack == NO_INDEX)
				return read_fault(reader, "stack", "is missing");
			vec_push(&owner->origins,
				 (struct owner_origin){ stack,
							take_allocated(reader, object, &left) });
		}
	}
}

void read_allocations(struct json_reader *reader, const json_t *document, struct capture *capture)
{
	const json_t *object = read_member(reader, document, "allocations", JSON_OBJECT);
	const json_t *live = read_member(reader, object, "live", JSON_OBJECT);
	struct allocations *allocations = &capture->allocations;

	if (!object)
		return;
	allocations->is_present = true;
	allocations->duration_ns = read_count(reader, object, "duration_ns");
	allocations->sampled_ns = read_count(reader, object, "sampled_ns");
	allocations->cost_ns = read_count(reader, object, "cost_ns");
	allocations->jvm_cpu_ns = read_count(reader, object, "jvm_cpu_ns");
	allocations->samples_lost = read_count(reader, object, "samples_lost");
	if (!allocations->duration_ns)
		read_fault(reader, "duration_ns", "is 0");
	if (live) {
		allocations->is_live = true;
		allocations->collections = read_count(reader, live, "collections");
		allocations->longest_pause_ns = read_count(reader, live, "longest_pause_added_ns");
		allocations->untried_bytes = read_count(reader, live, "untried_bytes");
		allocations->lost.samples = read_count(reader, live, "lost_samples");
		allocations->lost.bytes = read_count(reader, live, "lost_bytes");
	}
	for_each_element(reader, frame, object, "frames")
		vec_push(&allocations->frames, read_frame(reader, frame));
	read_stacks(reader, object, allocations);
	read_origins(reader, document, capture);
}
