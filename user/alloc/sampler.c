#include "alloc/sampler.h"

#include <math.h>

#include "alloc/plan.h"
#include "base/random.h"
#include "gc/follow.h"
#include "heap/scan_listing.h"

#define TICK_NS (10 * NS_PER_MS)
/* Reading samples can take this long, and a window must end on time. */
#define DRAIN_NS (20 * NS_PER_MS)
#define RING_BYTES_PER_PERCENT (8 * MIB)
#define MAX_RING_BYTES (64 * MIB)
#define VERIFY_EVERY_NS (250 * NS_PER_MS)
#define LISTING_PATIENCE_NS (20 * NS_PER_S)

static int plan_following(const struct sampler *s, struct follow_plan *plan, struct error *err)
{
	const struct scan_limits limits = { .timeout_ns = LISTING_PATIENCE_NS,
					    .max_memory = UNKNOWN,
					    .interrupted = s->options->interrupted };
	struct scan_ctx scan = { s->gc, &limits, time_now_ns(), .frozen_cpu_ns = UNKNOWN };
	struct heap_listing listing = { 0 };
	int ret = scan_list_heap(&scan, &listing, err);

	if (ret == -ETIMEDOUT)
		return fail(err, ETIMEDOUT,
			    "pid %d had no moment without a collection; use 'lull capture --live'",
			    s->gc->vm->source->pid);
	ret = ret < 0 ? scan_failed(&scan, ret, err) : gc_follow_plan(s->gc, &listing, plan, err);
	vec_free(&listing.regions);
	return ret;
}

/* Loading the programs takes long enough to see how busy the JVM is. */
static struct activity activity_so_far(struct sampler *s, uint64_t began_ns, uint64_t cpu_ns)
{
	uint64_t bytes = allocation_meter_look(&s->meter, METER_PATIENCE_NS);
	struct activity before;

	s->began_ns = s->looked_ns = time_now_ns();
	s->first_cpu_ns = source_cpu_ns(s->gc->vm->source);
	before = (struct activity){ (double)(s->began_ns - began_ns),
				    s->first_cpu_ns == UNKNOWN ?
					    0 :
					    (double)(s->first_cpu_ns - cpu_ns) };
	before.weighed_bytes = bytes == UNKNOWN ? before.jvm_cpu_ns : (double)bytes;
	return before;
}

/* A larger budget takes more samples, and the ring must hold those of about half a second. */
static uint32_t ring_bytes_for(double budget_percent)
{
	uint32_t bytes = RING_BYTES_PER_PERCENT;

	while (bytes < MIN(budget_percent * RING_BYTES_PER_PERCENT, MAX_RING_BYTES))
		bytes *= 2;
	return bytes;
}

int sampler_open(struct sampler *s, struct gc *gc, const struct sampling_options *options,
		 struct allocations *result, struct error *err)
{
	uint64_t began_ns = time_now_ns(), cpu_ns = source_cpu_ns(gc->vm->source);
	struct follow_plan follow = { 0 };

	*s = (struct sampler){ gc, options, .profile.result = result, .factor = 1,
			       .random = random_seed() };
	allocation_meter_start(&s->meter, gc->vm);
	TRY(sample_reader_open(&s->reader, gc->vm, err));
	TRY(sampling_plan_read(gc, &s->plan, err));
	s->plan.ring_bytes = ring_bytes_for(options->budget_percent);
	TRY(thread_groups_open(&s->groups, gc, err));
	TRY(options->follows ? plan_following(s, &follow, err) : 0);
	TRY(alloc_probes_open(gc->vm->libjvm, gc->vm->source->pid, &s->plan,
			      options->follows ? &follow : NULL, &s->probes, err));
	s->reader.sampling = s->shared = alloc_probes_sampling(s->probes);
	/* The classes that it has unloaded so far can be in no sample. */
	s->shared->unloaded_classes = vm_follow(gc->vm, s->plan.layout.unloaded_classes, 0);
	if (options->follows)
		s->followed = followed_start(gc, s->probes, &follow);
	s->pacer = pacer_new(options->budget_percent / 100, activity_so_far(s, began_ns, cpu_ns));
	return 0;
}

void sampler_close(struct sampler *s)
{
	alloc_probes_close(s->probes);
	free(s->followed);
	fairness_free(&s->fairness);
	profile_free(&s->profile);
	thread_groups_close(&s->groups);
	sample_reader_close(&s->reader);
}

static void on_sample(const struct lull_sample *sample, const uint8_t *stack, void *context)
{
	struct sampler *s = context;
	struct followed_object object = { (double)sample->weight * s->factor,
					  .bytes = MAX(sample->bytes, 1),
					  .born_ns = sample->time_ns };
	uint32_t group;

	if (sample->kind == SAMPLE_OF_CHUNK)
		return sample_reader_keep_chunk(&s->reader, sample, stack);
	sample_reader_read(&s->reader, sample, stack);
	group = s->reader.is_virtual ? thread_groups_of_name(&s->groups, "(virtual threads)") :
				       thread_groups_of_sample(&s->groups, sample);
	object.stack = profile_add(&s->profile, &s->reader, group, object.weight, object.bytes);
	if (s->reader.klass) {
		object.klass = *s->reader.klass;
		object.klass.name = NULL;
	}
	if (s->followed)
		followed_add(s->followed, sample->slot, object);
	fairness_check(&s->fairness, s->gc, sample);
}

/* Tells the pacer what has happened since the last call. */
static void account(struct sampler *s)
{
	uint64_t now_ns = time_now_ns(), cpu_ns = source_cpu_ns(s->gc->vm->source);
	const struct activity before = s->total;
	struct activity *total = &s->total;

	s->jvm_has_ended |= cpu_ns == UNKNOWN || source_state(s->gc->vm->source) == SOURCE_GONE;
	total->ns = (double)(now_ns - s->began_ns);
	total->jvm_cpu_ns =
		s->jvm_has_ended ? total->jvm_cpu_ns : (double)(cpu_ns - s->first_cpu_ns);
	total->sampled_ns += s->shared->is_on ? (double)(now_ns - s->looked_ns) : 0;
	total->hits = (double)s->shared->hits;
	total->weighed_bytes = (double)s->shared->weighed_bytes;
	total->samples = (double)s->shared->samples;
	total->sample_ns = (double)s->shared->sample_ns;
	total->pass_ns = (double)alloc_probes_following(s->probes)->pass_ns;
	s->looked_ns = now_ns;
	pacer_add(&s->pacer,
		  &(struct activity){
			  total->ns - before.ns, total->jvm_cpu_ns - before.jvm_cpu_ns,
			  total->sampled_ns - before.sampled_ns, total->hits - before.hits,
			  total->weighed_bytes - before.weighed_bytes,
			  total->samples - before.samples, total->sample_ns - before.sample_ns,
			  total->pass_ns - before.pass_ns });
}

static void read_samples(struct sampler *s)
{
	alloc_probes_drain(s->probes, on_sample, s);
	if (s->followed)
		followed_tend(s->followed);
	if (s->followed && time_now_ns() >= s->next_verify_ns) {
		followed_verify(s->followed);
		s->next_verify_ns = time_now_ns() + VERIFY_EVERY_NS;
	}
	if (s->options->progress)
		s->options->progress(s->looked_ns - s->began_ns, (uint64_t)s->profile.bytes,
				     s->shared->samples);
}

static bool is_over(const struct sampler *s)
{
	return *s->options->interrupted || s->jvm_has_ended ||
	       s->looked_ns - s->began_ns >= s->options->duration_ns;
}

/* With `while_affordable` it ends as soon as the probes may no longer be on all the time. */
static void pass_time(struct sampler *s, uint64_t ns, bool while_affordable)
{
	uint64_t end_ns = MIN(time_now_ns() + ns, s->began_ns + s->options->duration_ns);

	for (uint64_t now_ns; !is_over(s) && (now_ns = time_now_ns()) < end_ns;) {
		/* The first look comes soon, since nothing is known of the cost yet. */
		time_sleep_ns(MIN(end_ns - now_ns,
				  s->total.sampled_ns < TICK_NS ? TICK_NS / 5 : TICK_NS));
		account(s);
		if (while_affordable) {
			struct pace pace = pacer_pace(&s->pacer);

			if (pace.window_ns < pace.period_ns)
				break;
			s->shared->interval = pace.interval;
		}
		if (while_affordable || !s->is_attached || s->looked_ns + DRAIN_NS < end_ns)
			read_samples(s);
	}
	account(s);
}

/* A thread's first hit then stands for its whole TLAB, as any later one does. */
static void set_threads(struct sampler *s)
{
	const struct lull_sample_layout *at = &s->plan.layout;
	autovec address_list threads = { 0 };

	if (threads_list_patiently(s->gc->vm, &threads) < 0)
		return;
	vec_for_each(thread, &threads) {
		struct lull_thread state = { .awaits_hit = true, .awaits_miss = true };
		vaddr_t end;

		if (mem_gather(s->gc->vm->mem,
			       (struct mem_span[]){
				       MEM_SPAN(*thread + at->allocated_bytes, state.counted),
				       MEM_SPAN(*thread + at->tlab_start, state.tlab),
				       MEM_SPAN(*thread + at->tlab_end, end) },
			       3) < 0)
			continue;
		state.position = state.counted;
		state.tlab_bytes = end - MIN(state.tlab, end);
		alloc_probes_set_thread(s->probes, *thread, &state);
	}
}

static int turn_on(struct sampler *s, struct error *err)
{
	int ret;

	if (s->is_attached || is_over(s))
		return 0;
	set_threads(s);
	ret = alloc_probes_attach(s->probes, err);
	account(s);
	s->shared->is_on = s->is_attached = !ret;
	return s->jvm_has_ended ? 0 : ret;
}

static void turn_off(struct sampler *s)
{
	if (!s->is_attached)
		return;
	account(s);
	s->shared->is_on = s->is_attached = false;
	alloc_probes_detach(s->probes);
	read_samples(s);
}

/* The meter at the ends of a period and of its window, and the totals before it. */
struct period {
	struct allocation_meter start, window_start, window_end;
	struct activity before;
	double weighed_before;
	bool has_gaps;
};

/* NAN if that is not known. A look can be a little off, but the sum of the signed steps is right.
 */
static double bytes_between(const struct allocation_meter *first,
			    const struct allocation_meter *last)
{
	if (first->bytes == UNKNOWN || last->bytes == UNKNOWN ||
	    first->ended_threads != last->ended_threads)
		return NAN;
	return (double)(int64_t)(last->bytes - first->bytes);
}

/* It does not wait, since the window would grow meanwhile. */
static struct allocation_meter glance(const struct sampler *s)
{
	struct allocation_meter meter = s->meter;

	allocation_meter_look(&meter, 0);
	return meter;
}

static void add_period(struct sampler *s, const struct period *period)
{
	double weighed = (double)s->shared->weighed_bytes - period->weighed_before;
	double counted = bytes_between(&period->start, &s->meter);
	double in_window = bytes_between(&period->window_start, &period->window_end);
	double sampled_ns = s->total.sampled_ns - period->before.sampled_ns;

	s->allocated.bytes += isnan(counted) ? weighed * s->factor : counted;
	/* The last period can end before its window. */
	if (isnan(counted) || isnan(in_window) || sampled_ns <= 0)
		return;
	s->allocated.counted_in_windows += in_window;
	s->allocated.weighed_in_windows += weighed;
	if (period->has_gaps)
		s->allocated.squared_window_errors += pow(
			in_window * (s->total.ns - period->before.ns) / sampled_ns - counted, 2);
}

/* The window lies anywhere in its period, so that it cannot fall in step with the application. */
static int run_period(struct sampler *s, struct error *err)
{
	struct pace pace = pacer_pace(&s->pacer);
	uint64_t gaps_ns = pace.period_ns - pace.window_ns, end_ns = time_now_ns() + pace.period_ns;
	struct period period = { s->meter, s->meter, .before = s->total,
				 (double)s->shared->weighed_bytes, gaps_ns };

	if (gaps_ns) {
		turn_off(s);
		pass_time(s, (uint64_t)(random_share(&s->random) * (double)gaps_ns), false);
	}
	s->factor = (double)pace.period_ns / (double)pace.window_ns;
	s->shared->interval = pace.interval;
	if (!s->is_attached) {
		TRY(turn_on(s, err));
		period.window_start = glance(s);
	}
	pass_time(s, pace.window_ns, !gaps_ns);
	if (gaps_ns) {
		period.window_end = glance(s);
		turn_off(s);
		pass_time(s, end_ns - MIN(end_ns, time_now_ns()), false);
	}
	allocation_meter_look(&s->meter, METER_PATIENCE_NS);
	if (!gaps_ns)
		period.window_end = s->meter;
	add_period(s, &period);
	return 0;
}

int sampler_run(struct sampler *s, struct error *err)
{
	while (!is_over(s))
		TRY(run_period(s, err));
	turn_off(s);
	return 0;
}
