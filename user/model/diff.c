#include "model/diff.h"

#include <stdio.h>

#include "base/time.h"
#include "base/units.h"

/* Uptimes differ if one is twice the other, and longer by at least this. */
#define UPTIME_SLACK_NS (10 * NS_PER_S)
#define SAME_DURATION 0.95
#define MAX_FLAGS_NAMED 4
/* A capture has a few dozen. */
#define MAX_FLAGS_COMPARED 256

#define warn(diff, ...) \
	vec_push(&(diff)->warnings, (struct note){ NOTE_COMPARISON, xasprintf(__VA_ARGS__) })

static void assess_side(struct diff *diff, struct diff_side *side)
{
	vec_for_each(class, &side->capture->classes) {
		side->instances += class->instances;
		side->bytes += class->bytes;
	}
	if (!side->capture->quality.complete)
		warn(diff, "%s is incomplete, so what it lacks looks like a change.", side->name);
	if (side->capture->quality.approximate)
		warn(diff, "%s is approximate.", side->name);
	if (capture_has_scope(side->capture, "sampled"))
		warn(diff, "%s is sampled, so a small change may be chance.", side->name);
}

static const char *describe_scope(const struct capture *capture)
{
	if (!capture->quality.scope)
		return "does not say whether it counts garbage";
	return capture_has_scope(capture, "reachable") ? "counts only reachable objects" :
							 "counts garbage too";
}

static void compare_scopes(struct diff *diff)
{
	const char *before = describe_scope(diff->before.capture),
		   *after = describe_scope(diff->after.capture);

	if (before != after)
		warn(diff, "The scopes differ: %s %s, and %s %s.", diff->before.name, before,
		     diff->after.name, after);
	else if (capture_is_of_allocations(diff->after.capture))
		warn(diff, "Both are sampled, so a small change may be chance.");
	else if (diff->after.capture->quality.scope &&
		 !capture_has_scope(diff->after.capture, "reachable"))
		warn(diff, "Both count garbage, which comes and goes; capture with --live to leave "
			   "it out.");
}

static void compare_texts(struct diff *diff, const char *what, const char *before,
			  const char *after)
{
	if (before && after && strcmp(before, after) != 0)
		warn(diff, "The %s differ: %s, then %s.", what, before, after);
}

static struct figure show_flag(const struct jvm_flag *flag)
{
	struct figure figure;

	if (flag->is_boolean)
		snprintf(figure.text, sizeof(figure.text), "%s", flag->value ? "on" : "off");
	else
		snprintf(figure.text, sizeof(figure.text), "%" PRId64, flag->value);
	return figure;
}

/* A flag that only one has comes of another JDK or collector, which have their own warnings. */
static void compare_flags(struct diff *diff, const struct jvm_info *before,
			  const struct jvm_info *after)
{
	autofree char *list = xstrdup("");
	size_t count = 0;

	for (size_t i = 0; i < MIN(before->flags.len, MAX_FLAGS_COMPARED); i++) {
		const struct jvm_flag *old = &before->flags.items[i];

		vec_for_each(new, &after->flags) {
			autofree char *shorter = NULL;

			if (strcmp(old->name, new->name) != 0 || old->value == new->value ||
			    ++count > MAX_FLAGS_NAMED)
				continue;
			shorter = list;
			list = xasprintf("%s%s%s %s, then %s", shorter, *shorter ? "; " : "",
					 old->name, show_flag(old).text, show_flag(new).text);
		}
	}
	if (count)
		warn(diff, "The flags differ: %s%s.", list,
		     count > MAX_FLAGS_NAMED ? "; and more" : "");
}

static uint64_t uptime_of(const struct capture *capture)
{
	bool is_known =
		capture->time_ns != UNKNOWN && capture->jvm.start_time_ns <= capture->time_ns;

	return is_known ? capture->time_ns - capture->jvm.start_time_ns : UNKNOWN;
}

static void compare_times(struct diff *diff, const struct capture *before,
			  const struct capture *after)
{
	uint64_t shorter = MIN(uptime_of(before), uptime_of(after)),
		 longer = MAX(uptime_of(before), uptime_of(after));

	if (!capture_is_of_allocations(after) && longer != UNKNOWN &&
	    longer - shorter >= MAX(shorter, UPTIME_SLACK_NS))
		warn(diff, "The uptimes differ: %s, then %s. Caches that fill look like growth.",
		     show_duration(uptime_of(before)).text, show_duration(uptime_of(after)).text);
	if (before->time_ns != UNKNOWN && before->time_ns > after->time_ns &&
	    before->jvm.pid == after->jvm.pid)
		warn(diff, "%s was taken after %s, so what grew is shown as having shrunk.",
		     diff->before.name, diff->after.name);
}

static uint64_t scaled(uint64_t figure, double scale)
{
	return (uint64_t)((double)figure * scale);
}

/* It only ever scales down, so that no sum can overflow. */
static void shorten(struct diff *diff, const char *name, struct capture *capture,
		    uint64_t duration_ns)
{
	double scale = (double)duration_ns / (double)capture->allocations.duration_ns;

	if (scale < SAME_DURATION)
		warn(diff, "%s was sampled for %s. Its figures are scaled to the other's %s.", name,
		     show_duration(capture->allocations.duration_ns).text,
		     show_duration(duration_ns).text);
	vec_for_each(stack, &capture->allocations.stacks) {
		stack->all = (struct sampled_amount){ stack->all.samples,
						      scaled(stack->all.instances, scale),
						      scaled(stack->all.bytes, scale) };
		stack->live = (struct sampled_amount){ stack->live.samples,
						       scaled(stack->live.instances, scale),
						       scaled(stack->live.bytes, scale) };
	}
	capture->allocations.duration_ns = duration_ns;
	capture_count_allocated_classes(capture);
}

/* Keeps only what a profile without owners would have. */
static void reduce_to_allocations(struct capture *capture, bool is_live)
{
	struct capture kept = { capture->time_ns, capture->jvm, capture->quality,
				.allocations = capture->allocations };

	kept.focus = capture->focus;
	capture->jvm = (struct jvm_info){ 0 };
	capture->quality = (struct capture_quality){ 0 };
	capture->allocations = (struct allocations){ 0 };
	capture->focus.pattern = NULL;
	capture_free(capture);
	*capture = kept;
	capture->allocations.is_live = is_live;
	capture_settle_allocations(capture);
}

int diff_align(struct diff *diff, struct capture *before, struct capture *after,
	       bool shows_allocations, struct error *err)
{
	uint64_t before_ns = before->allocations.duration_ns,
		 after_ns = after->allocations.duration_ns;
	bool is_live = before->allocations.is_live && after->allocations.is_live;
	bool has_first = before->allocations.is_present;

	if (!capture_is_of_allocations(before) && !capture_is_of_allocations(after) &&
	    !(shows_allocations && has_first && after->allocations.is_present))
		return 0;
	if (has_first != after->allocations.is_present)
		return fail(err, EINVAL,
			    "%s is of allocations, and %s of a whole heap; compare two results of "
			    "'lull alloc', or two captures",
			    (has_first ? diff->before : diff->after).name,
			    (has_first ? diff->after : diff->before).name);
	if (before->allocations.is_live != after->allocations.is_live)
		warn(diff,
		     "Only one was taken with --live, so all that was allocated is compared.");
	reduce_to_allocations(before, is_live);
	reduce_to_allocations(after, is_live);
	if (before_ns > after_ns)
		shorten(diff, diff->before.name, before, after_ns);
	if (after_ns > before_ns)
		shorten(diff, diff->after.name, after, before_ns);
	return 0;
}

void diff_assess(struct diff *diff)
{
	const struct capture *before = diff->before.capture, *after = diff->after.capture;

	assess_side(diff, &diff->before);
	assess_side(diff, &diff->after);
	compare_scopes(diff);
	compare_texts(diff, "focuses", before->focus.pattern ?: "none",
		      after->focus.pattern ?: "none");
	compare_texts(diff, "programs", before->jvm.main, after->jvm.main);
	compare_texts(diff, "JDKs", before->jvm.version, after->jvm.version);
	compare_texts(diff, "collectors", before->jvm.collector, after->jvm.collector);
	compare_flags(diff, &before->jvm, &after->jvm);
	compare_times(diff, before, after);
}

void diff_free(struct diff *diff)
{
	notes_free(&diff->warnings);
}
