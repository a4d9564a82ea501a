#include "alloc/alloc.h"

#include <math.h>

#include "alloc/survivors.h"
#include "base/units.h"
#include "gc/follow.h"

/* If the hits weigh less than this share of the JVM's count, the rest is shown as not sampled. */
#define LEAST_COVERED_SHARE 0.9
#define NOTABLE_UNSEEN_SHARE 0.01
#define NOTABLE_WINDOW_ERROR 0.05
/* What would have so many samples on average has none in one run of twenty. */
#define UNSEEN_SAMPLES 3
#define FEW_SAMPLES 100
#define MANY_LOST_SHARE 0.05

static bool is_bypassed(const struct sampler *sampler)
{
	return (double)sampler->shared->unseen_bytes >
	       NOTABLE_UNSEEN_SHARE * (double)sampler->shared->weighed_bytes;
}

/* The share of the allocated bytes that the samples stand for. */
static double covered_share(const struct sampler *sampler)
{
	const struct allocated_totals *totals = &sampler->allocated;

	if (!sampler->profile.bytes)
		return 0;
	if (totals->weighed_in_windows <
	    (is_bypassed(sampler) ? 1 : LEAST_COVERED_SHARE) * totals->counted_in_windows)
		return totals->weighed_in_windows / totals->counted_in_windows;
	return 1;
}

static void add_unsampled(const struct sampler *sampler, uint64_t total, struct capture *capture)
{
	uint64_t bytes = (uint64_t)((double)total * (1 - covered_share(sampler)));

	/* It takes two hits of a thread to see that, and such code may leave none. */
	if (is_bypassed(sampler) || (bytes && vm_flag_is_on(sampler->gc->vm, "FastTLABRefill")))
		capture_note(capture, NOTE_UNSAMPLED,
			     "Code that only C1 has compiled allocates without passing the probes "
			     "on this JVM. %s; start the JVM with -XX:-FastTLABRefill.",
			     is_bypassed(sampler) ?
				     "Its sites are missing, and the others have too much" :
				     "If there is any, its sites are missing");
	if (!bytes)
		return;
	vec_push(&capture->allocations.stacks,
		 (struct allocation_stack){ .class_name = xstrdup(NOT_SAMPLED),
					    .thread = xstrdup(NOT_SAMPLED),
					    .all.bytes = bytes });
	if (!is_bypassed(sampler))
		capture_note(
			capture, NOTE_UNSAMPLED,
			"%s of the bytes are in no sample. A thread is sampled only when it has "
			"filled its allocation buffer, which one that is slow or short-lived may "
			"never do.",
			show_share(bytes, total).text);
}

/* One standard error of the windows' estimate of the total, as a share of that. */
static double window_error(const struct sampler *sampler)
{
	return sqrt(sampler->allocated.squared_window_errors) / MAX(sampler->allocated.bytes, 1);
}

static void note_sampling(const struct sampler *sampler, struct capture *capture)
{
	const struct allocations *result = &capture->allocations;
	uint64_t taken = sampler->shared->samples,
		 shown = allocations_total(result, result->is_live).samples;

	if (sampler->jvm_has_ended)
		capture_note(capture, NOTE_PROGRESS, "The JVM ended after %s.",
			     show_duration(result->duration_ns).text);
	if (result->samples_lost)
		capture_note(capture,
			     (double)result->samples_lost > MANY_LOST_SHARE * (double)taken ?
				     NOTE_SAMPLES_LOST :
				     NOTE_PROGRESS,
			     "%s of %s samples were lost, because lull could not keep up. The "
			     "others stand for them.",
			     show_count(result->samples_lost).text, show_count(taken).text);
	if (sampler->profile.unread_bytes > MANY_LOST_SHARE * sampler->profile.bytes)
		capture_note(
			capture, NOTE_SAMPLES_LOST,
			"%s of the bytes have no stack, and are missing from their sites. That "
			"happens "
			"if the JVM frees classes or compiled code before lull has read a sample.",
			show_share((uint64_t)sampler->profile.unread_bytes,
				   (uint64_t)sampler->profile.bytes)
				.text);
	if (shown && shown < FEW_SAMPLES)
		capture_note(capture, NOTE_WIDE_INTERVALS,
			     "The figures rest on %s sample%s, and are rough; sample for longer "
			     "with -d.",
			     show_count(shown).text, shown == 1 ? "" : "s");
	if (!shown && taken && result->is_live && capture->quality.complete)
		capture_note(
			capture, NOTE_WIDE_INTERVALS,
			"A leak of up to %s may be in no sample. To see a smaller one, sample for "
			"longer with -d, or raise --budget.",
			show_size(UNSEEN_SAMPLES * allocations_total(result, false).bytes / taken)
				.text);
	if (window_error(sampler) > NOTABLE_WINDOW_ERROR)
		capture_note(capture, NOTE_UNFAIR_SAMPLES,
			     "The JVM allocates in bursts, which the windows caught unevenly, so a "
			     "share may be off by %.0f points. Sample for longer with -d, or raise "
			     "--budget.",
			     MIN(200 * window_error(sampler), 100));
	fairness_judge(&sampler->fairness, capture);
	for (enum caveat which = CAVEAT_JDK; which < CAVEAT_CLOCK && !capture->quality.scope;
	     which++) {
		autofree char *caveat = jvm_caveat(sampler->gc, which);

		if (caveat)
			capture_note(capture, NOTE_CAVEAT, "%s", caveat);
	}
}

/* Of a capture that has no graph. */
static void describe(struct capture *capture)
{
	capture->time_ns = time_read_ns(CLOCK_REALTIME);
	capture->quality.clock = xstrdup(clock_source_name(CLOCK_SOURCE_UPROBE));
	capture->quality.bytes_read = capture->quality.bytes_skipped = UNKNOWN;
	capture->quality.collections_during = UNKNOWN;
	capture->quality.events_lost = capture->allocations.samples_lost;
	capture->quality.duration_ns = capture->allocations.duration_ns;
	capture_settle_allocations(capture);
}

static void finish(struct sampler *sampler, double scale, struct capture *capture)
{
	struct allocations *result = &capture->allocations;
	double bytes = MAX(sampler->allocated.bytes, 0);

	result->is_present = true;
	result->duration_ns = MAX((uint64_t)sampler->total.ns, 1);
	result->sampled_ns = (uint64_t)sampler->total.sampled_ns;
	result->cost_ns = (uint64_t)activity_cost_ns(&sampler->total);
	result->jvm_cpu_ns = (uint64_t)sampler->total.jvm_cpu_ns;
	result->samples_lost = sampler->shared->samples_lost;
	profile_finish(&sampler->profile, &sampler->groups, scale);
	add_unsampled(sampler, (uint64_t)bytes, capture);
	note_sampling(sampler, capture);
	if (!capture->quality.scope)
		describe(capture);
}

static int take(struct sampler *sampler, struct jvm *jvm, const struct alloc_options *options,
		struct capture *capture, struct error *err)
{
	/* Where nothing is ever collected, only a graph tells what is alive. */
	bool needs_graph = options->finds_owners || !gc_ever_collects(jvm->gc);
	double scale;

	TRY(sampler_open(sampler, jvm->gc, &options->sampling, &capture->allocations, err));
	jvm_describe(jvm, &capture->jvm);
	capture->quality.complete = true;
	TRY(sampler_run(sampler, err));
	scale = covered_share(sampler) * MAX(sampler->allocated.bytes, 0) /
		MAX(sampler->profile.bytes, 1);
	if (options->after_sampling)
		options->after_sampling();
	if (sampler->followed)
		TRY(survivors_take(sampler, needs_graph ? &options->graph : NULL, scale, capture,
				   err));
	finish(sampler, scale, capture);
	return 0;
}

int alloc_take(struct jvm *jvm, const struct alloc_options *options, struct capture *capture,
	       struct error *err)
{
	struct sampler sampler = { 0 };
	int ret = take(&sampler, jvm, options, capture, err);

	sampler_close(&sampler);
	return ret;
}
