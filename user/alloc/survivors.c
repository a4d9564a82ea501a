#include "alloc/survivors.h"

#include "base/units.h"

#define VERIFY_PATIENCE_NS (2 * NS_PER_S)
#define MANY_LOST_SHARE 0.05

/* It has one object for each slot. */
struct search {
	struct sought_objects sought;
	struct sampler *sampler;
};

static void locate(struct sought_objects *sought)
{
	const struct followed *followed =
		container_of(sought, struct search, sought)->sampler->followed;

	for (uint32_t slot = 0; slot < sought->count; slot++) {
		vaddr_t address = followed->table->slots[slot].address;

		sought->all[slot].address =
			followed->objects[slot].weight && address > FOLLOWED_LOST ? address : 0;
		sought->all[slot].may_have_moved = followed->table->slots[slot].is_moving;
	}
}

/* The graph has a clock and tables of its own, so it opens the JVM anew. */
static int take_graph(struct search *search, struct capture_options options, struct capture *graph,
		      struct error *err)
{
	const struct sampler *sampler = search->sampler;
	struct jvm jvm = { 0 };
	int ret;

	for (uint32_t slot = 0; slot < search->sought.count; slot++)
		if (sampler->followed->objects[slot].weight)
			search->sought.all[slot].class_name =
				sampler->profile.result->stacks
					.items[sampler->followed->objects[slot].stack]
					.class_name;
	options.sought = &search->sought;
	if (sampler->jvm_has_ended)
		return fail(err, ESRCH, "the JVM has ended");
	ret = jvm_open(sampler->gc->vm->source->pid, &jvm, err) ?:
		      capture_take(&jvm, &options, graph, err);
	jvm_close(&jvm, false);
	if (!ret && !capture_has_scope(graph, "reachable"))
		return fail(err, ENODATA, "%s",
			    capture_why_incomplete(graph) ? capture_why_incomplete(graph)->text :
							    "");
	return ret;
}

static int find_owners(struct search *search, const struct capture_options *options,
		       struct capture *capture, struct error *err)
{
	autocapture struct capture graph = { 0 };
	struct error cause;
	int ret = take_graph(search, *options, &graph, &cause);

	if (ret == -EINTR)
		return fail(err, EINTR, "interrupted; nothing was written");
	if (ret < 0) {
		memset(search->sought.all, 0, search->sought.count * sizeof(*search->sought.all));
		capture_note(capture, NOTE_NO_GRAPH,
			     "There are no owners, since the heap could not be traced: %s%s",
			     cause.message, ret == -ENODATA ? "" : ".");
		return 0;
	}
	/* They change places, and the profile goes along. */
	graph.allocations = capture->allocations;
	capture->allocations = (struct allocations){ 0 };
	capture_free(capture);
	*capture = graph;
	graph = (struct capture){ 0 };
	return 0;
}

static void verify_all(struct sampler *sampler)
{
	uint64_t end_ns = time_now_ns() + VERIFY_PATIENCE_NS;

	while (followed_verify(sampler->followed) && time_now_ns() < end_ns &&
	       source_state(sampler->gc->vm->source) == SOURCE_RUNNING)
		time_sleep_ns(NS_PER_MS);
}

static void add_origin(struct capture_owner *owner, const struct followed_object *object,
		       double scale)
{
	struct estimate one = { 0 };
	struct owner_origin *origin = NULL;

	vec_for_each(each, &owner->origins)
		origin = each->stack == object->stack ? each : origin;
	if (!origin) {
		vec_push(&owner->origins, (struct owner_origin){ object->stack });
		origin = vec_last(&owner->origins);
	}
	estimate_add(&one, object->weight, object->bytes);
	sampled_amount_add(&origin->made, estimate_scaled(one, scale));
}

/* Where the graph does not tell, the collections do. */
static bool is_alive(struct followed *followed, uint32_t slot, enum sought_fate fate)
{
	if (!followed->objects[slot].weight || fate != SOUGHT_UNKNOWN)
		return followed->objects[slot].weight && fate == SOUGHT_REACHED;
	if (!followed_has_survivor(followed, slot))
		return false;
	if (!followed->objects[slot].verified_at)
		followed_lose(followed, slot);
	return followed->objects[slot].weight;
}

/* Returns their weight. */
static double add_survivors(const struct search *search, double scale, struct capture *capture)
{
	struct sampler *sampler = search->sampler;
	double bytes = 0;

	for (uint32_t slot = 0; slot < search->sought.count; slot++) {
		const struct followed_object *object = &sampler->followed->objects[slot];
		const struct sought_object *sought = &search->sought.all[slot];
		struct profile_entry *entry;

		if (sought->fate == SOUGHT_OTHER ||
		    (object->weight && sought->fate == SOUGHT_UNKNOWN &&
		     sampler->followed->table->slots[slot].address == FOLLOWED_LOST))
			followed_lose(sampler->followed, slot);
		if (object->weight && sought->fate == SOUGHT_UNKNOWN &&
		    !followed_has_survivor(sampler->followed, slot) &&
		    sampler->followed->table->slots[slot].address > FOLLOWED_LOST)
			capture->allocations.untried_bytes += (uint64_t)(object->weight * scale);
		if (!is_alive(sampler->followed, slot, sought->fate))
			continue;
		entry = &sampler->profile.entries.items[object->stack];
		estimate_add(&entry->live, object->weight, object->bytes);
		entry->byte_ages_ns +=
			object->weight *
			(double)(sampler->looked_ns - MIN(object->born_ns, sampler->looked_ns));
		bytes += object->weight;
		if (sought->fate == SOUGHT_REACHED && sought->owner != NO_INDEX)
			add_origin(&capture->owners.items[sought->owner], object, scale);
	}
	return bytes;
}

static void describe(const struct followed *followed, double live_bytes, double scale,
		     struct capture *capture)
{
	struct allocations *result = &capture->allocations;

	result->is_live = true;
	result->collections = followed->table->collections;
	result->untried_bytes += (uint64_t)(followed_lost_new_bytes(followed) * scale);
	result->longest_pause_ns = followed->table->longest_pause_ns;
	result->lost = (struct sampled_amount){ followed->lost_samples,
						.bytes = (uint64_t)(followed->lost_bytes * scale) };
	if (followed->lost_samples)
		capture_note(capture,
			     followed->lost_bytes > MANY_LOST_SHARE * live_bytes ?
				     NOTE_OBJECTS_LOST :
				     NOTE_PROGRESS,
			     "Objects that stand for %s could not be followed. They may be alive, "
			     "and are not shown.",
			     show_size(result->lost.bytes).text);
	if (!result->collections && !capture->retained.len)
		capture_note(capture, NOTE_NO_COLLECTION,
			     "The JVM did not collect meanwhile, so no object has had to survive. "
			     "Sample for longer with -d, or add --by owner.");
}

int survivors_take(struct sampler *sampler, const struct capture_options *graph, double scale,
		   struct capture *capture, struct error *err)
{
	autofree struct sought_object *objects = xcalloc(LULL_MAX_FOLLOWED, sizeof(*objects));
	struct search search = { { objects, LULL_MAX_FOLLOWED, locate }, sampler };

	followed_tend(sampler->followed);
	verify_all(sampler);
	if (graph) {
		TRY(find_owners(&search, graph, capture, err));
		verify_all(sampler);
	}
	describe(sampler->followed, add_survivors(&search, scale, capture), scale, capture);
	return 0;
}
