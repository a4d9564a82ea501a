#include "alloc/fairness.h"

#include <math.h>

#include "base/time.h"
#include "gc/references.h"
#include "model/names.h"

#define CHECK_EVERY_NS (10 * NS_PER_MS)
/* By then a collection may well have emptied the TLAB. */
#define MAX_AGE_NS (100 * NS_PER_MS)
#define MAX_WALKED_BYTES (128 * KIB)
/* Larger objects than this part of a walk are too few in it, and are left out on both sides. */
#define LARGEST_PART 16
#define MAX_KINDS 100000
#define LEAST_DIFFERENCE 0.05
#define STANDARD_ERRORS 4

struct met_object {
	const struct klass *klass;
	uint64_t bytes;
};

typedef VEC(struct met_object) met_objects;

/* False if that is no run of objects any more. The first missed the TLAB before, so is left out. */
static bool walk(const struct vm *vm, struct classes *classes, vaddr_t start, uint64_t length,
		 met_objects *met)
{
	autofree uint8_t *copy = xcalloc(length + OBJECT_HEAD_BYTES, 1);

	if (mem_read(vm->mem, start, copy, length) < 0)
		return false;
	for (uint64_t at = 0, bytes; at + OBJECT_HEAD_BYTES <= length; at += bytes) {
		const struct klass *klass = classes_find(
			classes, object_key_klass(&vm->layout, object_key(&vm->layout, copy + at)));

		bytes = klass ? classes_object_size(classes, klass, copy + at) : 0;
		if (!bytes)
			return false;
		if (at && bytes <= length / LARGEST_PART)
			vec_push(met, (struct met_object){ klass, bytes });
	}
	return met->len;
}

static size_t kind_of(struct fairness *fairness, struct met_object object)
{
	uint64_t *after = map_at(&fairness->by_key,
				 hash_mix(hash_word(object.klass->address), object.bytes) | 1);

	if (!*after) {
		vec_push(&fairness->kinds,
			 (struct object_kind){ xstrdup(object.klass->name), object.bytes });
		*after = fairness->kinds.len;
	}
	return *after - 1;
}

static void compare(struct fairness *fairness, struct met_object sampled, const met_objects *met)
{
	size_t own = kind_of(fairness, sampled);
	autovec VEC(size_t) kinds = { 0 };
	uint64_t total = 0;

	vec_push(&kinds, own);
	vec_for_each(object, met)
		total += object->bytes;
	vec_for_each(object, met) {
		size_t index = kind_of(fairness, *object);

		if (index != own && !fairness->kinds.items[index].share)
			vec_push(&kinds, index);
		fairness->kinds.items[index].share += (double)object->bytes / (double)total;
	}
	vec_for_each(index, &kinds) {
		struct object_kind *kind = &fairness->kinds.items[*index];

		kind->sampled += *index == own;
		kind->filled += kind->share;
		kind->squares += pow((*index == own) - kind->share, 2);
		kind->share = 0;
	}
	fairness->comparisons++;
}

void fairness_check(struct fairness *fairness, const struct gc *gc,
		    const struct lull_sample *sample)
{
	uint64_t length = MIN(sample->filled_bytes, MAX_WALKED_BYTES);
	struct met_object sampled = { classes_find(gc->classes, sample->klass), sample->bytes };
	autovec met_objects met = { 0 };

	if (sample->time_ns < fairness->next_ns || time_now_ns() - sample->time_ns > MAX_AGE_NS ||
	    !sampled.klass || sampled.bytes > length / LARGEST_PART ||
	    fairness->kinds.len > MAX_KINDS)
		return;
	fairness->next_ns = sample->time_ns + CHECK_EVERY_NS;
	if (walk(gc->vm, gc->classes, gc_plain_address(gc, sample->filled_start), length, &met))
		compare(fairness, sampled, &met);
}

void fairness_judge(const struct fairness *fairness, struct capture *capture)
{
	double count = (double)fairness->comparisons, largest = 0;
	const struct object_kind *worst = NULL;
	autofree char *name = NULL;

	vec_for_each(kind, &fairness->kinds) {
		double difference = (kind->sampled - kind->filled) / count;
		/* The added one keeps a few comparisons that agree from looking certain. */
		double error =
			sqrt(MAX(kind->squares + 1 - count * difference * difference, 1)) / count;

		if (fabs(difference) > LEAST_DIFFERENCE + STANDARD_ERRORS * error &&
		    fabs(difference) > largest) {
			largest = fabs(difference);
			worst = kind;
		}
	}
	if (!worst)
		return;
	name = class_display_name(worst->class_name);
	capture_note(capture, NOTE_UNFAIR_SAMPLES,
		     "The shares may be far off: %s of %" PRIu64
		     " bytes has %.0f%% of the samples that were checked, but %.0f%% of the new "
		     "bytes around them. "
		     "A loop that always allocates in the same order does that. The total is not "
		     "affected.",
		     name, worst->bytes, 100 * worst->sampled / count, 100 * worst->filled / count);
}

void fairness_free(struct fairness *fairness)
{
	vec_for_each(kind, &fairness->kinds)
		free(kind->class_name);
	vec_free(&fairness->kinds);
	map_free(&fairness->by_key);
}
