#include "hprof/read/sizes.h"

#include "base/range.h"
#include "base/text.h"

#define MAX_ALIGNMENT 256
#define MAX_HIDDEN_BYTES 512
/* An object that ends beyond the start of the next counts against a layout like so many that fit.
 */
#define OVERLAP_WEIGHT 8
#define LEAST_FITTING_PARTS 4

struct guess {
	uint32_t header, reference, array_header;
	uint32_t alignment;
	bool packs; /* from JDK 15 on, a class puts its fields into the gaps of its superclass */
};

/* The most usual first. The last is the only one for a 32-bit JVM. */
static const struct guess layouts[] = {
	{ 12, 4, 16 }, { 12, 8, 16 }, { 16, 8, 24 }, { 16, 4, 24 },
	{ 16, 8, 20 }, { 16, 4, 20 }, { 8, 8, 12 },  { 8, 4, 12 },
};

/* An object, and how far it is to the next. */
struct gap {
	uint32_t class, length;
	uint64_t bytes;
};

struct inference {
	const struct survey *survey;
	struct dump_classes *classes;
	address_list mirrors; /* in order */
	VEC(struct gap) gaps;
};

static uint64_t gap_after(const struct inference *in, uint64_t id)
{
	size_t low = 0, high = in->mirrors.len;
	uint64_t gap = ids_gap_after(&in->survey->ids, id);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (in->mirrors.items[middle] <= id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < in->mirrors.len ? MIN(gap, in->mirrors.items[low] - id) : gap;
}

static void measure_gaps(struct inference *in)
{
	vec_for_each(class, &in->classes->all)
		vec_push(&in->mirrors, class->head.id);
	vec_sort(&in->mirrors, compare_u64);
	vec_for_each(sample, &in->survey->samples) {
		const struct class_layout *layout = dump_class_of(in->classes, sample)->layout;
		uint64_t bytes = gap_after(in, sample->id);

		if (bytes != UNKNOWN && layout->index != in->classes->unknown)
			vec_push(&in->gaps, (struct gap){ layout->index, sample->length, bytes });
	}
}

static uint32_t bytes_of(const struct guess *guess, enum basic_type type)
{
	return type == T_OBJECT ? guess->reference : primitive_bytes(type);
}

/* Where the fields of an instance end, or the elements of an array begin. */
static uint32_t end_of(const struct guess *guess, const struct class_layout *class)
{
	uint32_t start = class->super && !klass_is_array(&class->super->klass) ?
				 class->super->klass.base_bytes :
				 guess->header;
	uint32_t wide = 0, narrow = 0;

	if (klass_is_array(&class->klass))
		return align_up(guess->array_header, bytes_of(guess, class->element));
	for (size_t i = 0; i < class->own_fields; i++) {
		uint32_t bytes = bytes_of(guess, class->fields.items[i].type);

		*(bytes == 8 ? &wide : &narrow) += bytes;
	}
	if (guess->packs)
		return start + wide + narrow;
	return align_up(start + wide + MAX(narrow, wide ? start % 8 : 0), guess->reference);
}

static void apply(const struct guess *guess, struct dump_classes *classes)
{
	classes->layouts.objects =
		(struct object_layout){ .length_offset = guess->header,
					.alignment = guess->alignment,
					.compressed_oops = guess->reference == 4 };
	vec_for_each(class, &classes->all) {
		struct class_layout *layout = class->layout;

		layout->klass.base_bytes = end_of(guess, layout);
		if (klass_is_array(&layout->klass))
			layout->klass.element_shift =
				__builtin_ctz(bytes_of(guess, layout->element));
	}
}

static int64_t score(const struct inference *in)
{
	int64_t sum = 0;

	vec_for_each(gap, &in->gaps) {
		uint64_t bytes = dumped_object_bytes(
			in->classes, &in->classes->all.items[gap->class].layout->klass,
			gap->length);

		sum += (bytes == gap->bytes) - OVERLAP_WEIGHT * (bytes > gap->bytes);
	}
	return sum;
}

static bool choose_layout(const struct inference *in)
{
	size_t first = in->survey->cursor.id_bytes == 4 ? ARRAY_SIZE(layouts) - 1 : 0;
	int64_t most = (int64_t)in->gaps.len / LEAST_FITTING_PARTS, least = most;
	struct guess best = layouts[first];

	best.alignment = 8;
	best.packs = true;
	for (size_t i = 2 * first; i < 2 * ARRAY_SIZE(layouts); i++) {
		struct guess guess = layouts[i / 2];

		guess.packs = i % 2 == 0;
		apply(&guess, in->classes);
		for (guess.alignment = 8; guess.alignment <= MAX_ALIGNMENT; guess.alignment *= 2) {
			int64_t fit;

			in->classes->layouts.objects.alignment = guess.alignment;
			fit = score(in);
			best = fit > most ? guess : best;
			most = MAX(most, fit);
		}
	}
	apply(&best, in->classes);
	return most > least;
}

/* The JVM adds fields of its own to these, or pads them against false sharing. */
static bool may_hide_bytes(const struct class_layout *class)
{
	static const char *const names[] = {
		"java.lang.Class",
		"java.lang.ClassLoader",
		"java.lang.InternalError",
		"java.lang.Module",
		"java.lang.StackFrameInfo",
		"java.lang.Thread",
		"java.lang.invoke.CallSite",
		"java.lang.invoke.MemberName",
		"java.lang.invoke.MethodHandleNatives$CallSiteContext",
		"java.lang.invoke.ResolvedMethodName",
		"java.util.concurrent.ConcurrentHashMap$CounterCell",
		"java.util.concurrent.Exchanger$Node",
		"java.util.concurrent.ForkJoinPool",
		"java.util.concurrent.ForkJoinPool$WorkQueue",
		"java.util.concurrent.SubmissionPublisher$BufferedSubscription",
		"java.util.concurrent.atomic.Striped64$Cell",
	};

	for (; class; class = class->super)
		for (size_t i = 0;
		     text_starts_with(class->klass.name, "java.") && i < ARRAY_SIZE(names); i++)
			if (!strcmp(class->klass.name, names[i]))
				return true;
	return false;
}

/* For those classes, the least gap is the size. For any other it might take in a dead object. */
static void correct_instances(const struct inference *in)
{
	struct dump_classes *classes = in->classes;
	autofree uint64_t *least = xcalloc(classes->all.len, sizeof(*least));

	vec_for_each(gap, &in->gaps)
		least[gap->class] = MIN(least[gap->class] ?: UNKNOWN, gap->bytes);
	vec_for_each(class, &classes->all)
		if (class->head.id && !class->layout->statics.len)
			least[classes->mirror] = MIN(least[classes->mirror] ?: UNKNOWN,
						     gap_after(in, class->head.id));
	vec_for_each(class, &classes->all) {
		struct klass *klass = &class->layout->klass;
		uint64_t excess = least[klass->id] - dumped_object_bytes(classes, klass, 0);

		if (!klass_is_array(klass) && klass->shape != KLASS_STACK_CHUNK && excess &&
		    excess <= MAX_HIDDEN_BYTES && may_hide_bytes(class->layout))
			klass->base_bytes = least[klass->id];
	}
}

static void size_mirrors(struct dump_classes *classes)
{
	const struct object_layout *objects = &classes->layouts.objects;
	uint64_t base =
		dumped_object_bytes(classes, &classes->all.items[classes->mirror].layout->klass, 0);

	vec_for_each(class, &classes->all) {
		uint64_t bytes = base;

		vec_for_each(field, &class->layout->statics)
			bytes += field_bytes(objects, field->type);
		class->mirror_bytes = class->head.id ? align_up(bytes, objects->alignment) : 0;
	}
}

bool sizes_infer(const struct survey *survey, struct dump_classes *classes)
{
	struct inference in = { survey, classes };
	bool fits;

	measure_gaps(&in);
	fits = choose_layout(&in);
	if (fits)
		correct_instances(&in);
	size_mirrors(classes);
	vec_free(&in.mirrors);
	vec_free(&in.gaps);
	return fits;
}
