/*
 * A class's figure is what its blocks held, times the blocks in a cell, plus the objects that were
 * counted whole. The draws are independent, so half the squared differences between neighbouring
 * cells add up to its variance or more, however the class is clustered.
 */
#include "census/estimate.h"

#include <math.h>

#include "base/units.h"

#define Z_95 1.96
/* The JVM gives up a TLAB once a 64th of it is left. See stale_share(). */
#define LEAST_STALE_SHARE (1.0 / 64)
#define NOTABLE_STALE_SHARE 0.05 /* of the heap */

/* The instances or the bytes of one class, over the cells. */
struct cell_sums {
	double now, before; /* in the last cell that had any, and in its neighbour */
	double sum, guessed, largest, squares;
	uint64_t whole;
};

struct estimate {
	uint64_t cell;
	struct cell_sums instances, bytes;
	double overhang, overhang_squares; /* in guessed blocks: bytes begun, less bytes held */
	struct {
		double instances, bytes;
	} in[MAX_GENERATIONS];
};

static void close_cell(struct cell_sums *sums, bool next_is_neighbour)
{
	sums->squares += (sums->now - sums->before) * (sums->now - sums->before);
	if (!next_is_neighbour)
		sums->squares += sums->now * sums->now;
	sums->largest = MAX(sums->largest, sums->now);
	sums->before = next_is_neighbour ? sums->now : 0;
	sums->now = 0;
}

static void sums_add(struct cell_sums *sums, double value, bool guessed)
{
	sums->now += value;
	sums->sum += value;
	sums->guessed += guessed ? value : 0;
}

/* Segments come by address. */
static void add_segment(const struct segment *segment, const struct sample_plan *plan,
			uint8_t generation, struct estimate *all)
{
	class_counts_for_each(tally, &segment->tallies) {
		struct estimate *of = &all[tally->class];

		of->instances.whole += tally->instances;
		of->bytes.whole += tally->bytes;
		of->in[generation].instances += (double)tally->instances;
		of->in[generation].bytes += (double)tally->bytes;
	}
	vec_for_each(hit, &segment->hits) {
		uint64_t cell = hit->block / sample_plan_cell_bytes(plan);
		struct estimate *of = &all[hit->class];
		double overhang = hit->guessed ? (double)hit->begun_bytes - (double)hit->bytes : 0;

		if (cell != of->cell) {
			close_cell(&of->instances, cell == of->cell + 1);
			close_cell(&of->bytes, cell == of->cell + 1);
			of->cell = cell;
		}
		of->overhang += overhang;
		of->overhang_squares += overhang * overhang;
		sums_add(&of->instances, hit->instances, hit->guessed);
		sums_add(&of->bytes, (double)hit->bytes, hit->guessed);
		of->in[generation].instances += (double)plan->cell_blocks * hit->instances;
		of->in[generation].bytes += (double)(plan->cell_blocks * hit->bytes);
	}
}

/*
 * The variance says nothing of what no block met. So the upper end is the score bound of a Poisson
 * count in cells full of the class, `full` being a block's worth: at least 3.84 cells above the
 * estimate. The lower end allows as many cells that lack it.
 */
static struct interval interval_of(struct cell_sums *sums, const struct sample_plan *plan,
				   double full, double stale, uint64_t figure)
{
	double cell_blocks = (double)plan->cell_blocks, estimate = (double)figure, variance, down,
	       up;

	close_cell(sums, false);
	variance = cell_blocks * cell_blocks * sums->squares / 2;
	down = Z_95 * (cell_blocks - 1) * sums->largest;
	up = Z_95 * (cell_blocks - 1) * MAX(full, sums->largest) / 2;
	down = Z_95 * sqrt(variance + down * down) + stale * cell_blocks * sums->guessed;
	up = Z_95 * (up + sqrt(variance + up * up));
	return (struct interval){
		(uint64_t)MIN(
			MAX(estimate - down, (double)sums->whole + ceil(sums->sum - sums->guessed)),
			estimate),
		(uint64_t)ceil(estimate + up),
	};
}

/*
 * The unused tail of a retired allocation buffer is a filler over old objects, which a guessed
 * chain takes for real ones. But a block that holds the filler's header shows its whole length. So
 * what fillers are short of that, with its own margin, bounds the share of guesses that were stale.
 */
static double stale_share(const struct gc *gc, const struct estimate *all, double *guessed_bytes)
{
	double hidden = 0, squares = 0;

	*guessed_bytes = 0;
	for (uint32_t id = 0; id < classes_count(gc->classes); id++) {
		*guessed_bytes += all[id].bytes.guessed;
		if (classes_may_be_filler(gc->classes, classes_at(gc->classes, id))) {
			hidden += all[id].overhang;
			squares += all[id].overhang_squares;
		}
	}
	hidden = MAX(hidden + Z_95 * sqrt(squares), 0);
	return MIN(LEAST_STALE_SHARE + hidden / MAX(*guessed_bytes, 1), 1);
}

static void set_intervals(const struct gc *gc, const struct sample_plan *plan, struct estimate *all,
			  const uint32_t *indexes, struct capture *capture)
{
	double block = (double)plan->block_bytes, guessed_bytes;
	double stale = stale_share(gc, all, &guessed_bytes);
	double stale_bytes = (double)plan->cell_blocks * stale * guessed_bytes;

	if (stale_bytes > NOTABLE_STALE_SHARE * (double)capture->heap.used)
		capture_note(capture, NOTE_WIDE_INTERVALS,
			     "Up to %s of the new objects may be leftovers in buffers that threads "
			     "gave up. The intervals allow for that.",
			     show_size((uint64_t)stale_bytes).text);
	for (uint32_t id = 0; id < classes_count(gc->classes); id++) {
		const struct klass *klass = classes_at(gc->classes, id);
		struct capture_class *class;

		if (indexes[id] == NO_INDEX)
			continue;
		class = &capture->classes.items[indexes[id]];
		class->bytes_ci95 = interval_of(&all[id].bytes, plan, block, stale, class->bytes);
		/* The arrays that were missed may be far shorter than those that were met. */
		class->instances_ci95 =
			interval_of(&all[id].instances, plan, block / klass->base_bytes, stale,
				    class->instances);
		if (classes_may_be_filler(gc->classes, klass))
			class->bytes_ci95.high += (uint64_t)stale_bytes;
	}
}

static void fill_classes(const struct gc *gc, const struct sample_plan *plan, struct estimate *all,
			 struct capture *capture)
{
	class_totals totals[MAX_GENERATIONS] = { 0 };
	autofree uint32_t *indexes = NULL;

	for (uint32_t id = 0; id < classes_count(gc->classes); id++)
		for (size_t i = 0; i < MAX_GENERATIONS; i++)
			if (all[id].in[i].bytes > 0)
				class_totals_add(&totals[i], id,
						 MAX(llround(all[id].in[i].instances), 1),
						 llround(all[id].in[i].bytes));
	indexes = summary_of_classes(gc->classes, totals, capture);
	set_intervals(gc, plan, all, indexes, capture);
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		vec_free(&totals[i]);
}

void summary_of_sample(const struct summary *summary, heap_counts *all,
		       const struct sample_plan *plan, struct capture *capture)
{
	const struct gc *gc = summary->scan->gc;
	autofree struct estimate *by_class = xcalloc(classes_count(gc->classes), sizeof(*by_class));

	summary_of_coverage(summary, all, capture);
	for (size_t i = 0; i < all->len; i++) {
		capture->regions.items[i].live_bytes = UNKNOWN;
		vec_for_each(segment, &all->items[i].segments)
			add_segment(segment, plan, capture->regions.items[i].generation, by_class);
	}
	fill_classes(gc, plan, by_class, capture);
	capture->quality.sample_percent = 100 / (double)plan->cell_blocks;
	capture->quality.sample_unseen_bytes =
		(uint64_t)(Z_95 * Z_95 *
			   (double)(sample_plan_cell_bytes(plan) - plan->block_bytes));
}
