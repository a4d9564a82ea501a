#include "trace/prune.h"

#include "census/summary.h"
#include "model/names.h"

/* A node with this share of the heap below it always stays, and takes in what is cut below it. */
#define HEAVY_SHARE 1e-3
/* A site stays if it has this share of the heap, or a tenth of its class, while there is room. */
#define SITE_SHARE 1e-5
#define MAX_FRAMES_FOR_SITES 30000
#define MAX_FRAMES 50000

struct ranked {
	double rank;
	uint32_t site;
};

struct pruner {
	struct paths *paths;
	struct capture *capture;
	uint32_t *class_indexes;
	uint64_t *below; /* bytes, by node */
	uint32_t *placed; /* by node: its index in the capture + 1, or 0 */
	struct map frames;
};

static struct amount amount_of(const struct site *site)
{
	return (struct amount){ site->best[0].instances + site->best[1].instances,
				site->best[0].bytes + site->best[1].bytes };
}

static uint64_t buffer_bytes_of(const struct site *site, enum buffer_kind kind)
{
	return site_owns_buffers(site) ? site->best_buffer_bytes[kind] : 0;
}

/* What its objects own outside the heap earns a path its place too. */
static uint64_t weight_of(const struct site *site)
{
	return amount_of(site).bytes + buffer_bytes_of(site, BUFFER_DIRECT) +
	       buffer_bytes_of(site, BUFFER_MAPPED);
}

/* Threads, and classes of two loaders, can have one name. They are then one frame. */
static uint32_t frame_at(struct pruner *pruner, uint32_t parent, uint32_t class, const char *frame)
{
	uint64_t *index = map_at(&pruner->frames,
				 hash_mix(hash_text(frame), (uint64_t)parent << 32 | class) ?: 1);

	if (!*index) {
		vec_push(&pruner->capture->paths,
			 (struct capture_path){ parent, class, xstrdup(frame) });
		*index = pruner->capture->paths.len;
	}
	return *index - 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a path */
static uint32_t place(struct pruner *pruner, uint32_t node)
{
	if (node && !pruner->placed[node])
		pruner->placed[node] =
			1 + frame_at(pruner, place(pruner, pruner->paths->nodes.items[node].parent),
				     NO_INDEX, paths_frame(pruner->paths, node));
	return pruner->placed[node] - 1;
}

static uint32_t place_cut(struct pruner *pruner, uint32_t node)
{
	const struct paths *paths = pruner->paths;
	uint64_t heavy = pruner->capture->paths.len < MAX_FRAMES ?
				 (uint64_t)(HEAVY_SHARE * (double)paths->best_bytes) :
				 UINT64_MAX;
	uint32_t kept = node;

	while (kept && pruner->below[kept] <= heavy && kept != paths->soft_root &&
	       kept != paths->final_root)
		kept = paths->nodes.items[kept].parent;
	if (!kept)
		return place(pruner, paths->overflow_root);
	if (kept == node)
		return place(pruner, kept);
	return frame_at(pruner, place(pruner, kept), NO_INDEX, "...");
}

static int by_rank(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a->site, b->site);
}

static void add_sites(struct pruner *pruner)
{
	const struct paths *paths = pruner->paths;
	struct capture *capture = pruner->capture;
	autovec VEC(struct ranked) order = { 0 };

	vec_for_each(site, &paths->sites) {
		double bytes = (double)amount_of(site).bytes;
		uint32_t class = pruner->class_indexes[site->klass->id];

		if (bytes > 0 && class != NO_INDEX)
			vec_push(&order,
				 (struct ranked){
					 MAX((double)weight_of(site) / (double)paths->best_bytes,
					     10 * SITE_SHARE * bytes /
						     (double)capture->classes.items[class].bytes),
					 site - paths->sites.items });
	}
	vec_sort(&order, by_rank);
	vec_for_each(each, &order) {
		const struct site *site = &paths->sites.items[each->site];
		bool stays = each->rank >= SITE_SHARE && capture->paths.len < MAX_FRAMES_FOR_SITES;
		autofree char *name = class_display_name(site->klass->name);
		uint32_t leaf = frame_at(
			pruner, stays ? place(pruner, site->node) : place_cut(pruner, site->node),
			pruner->class_indexes[site->klass->id], name);

		capture->paths.items[leaf].instances += amount_of(site).instances;
		capture->paths.items[leaf].bytes += amount_of(site).bytes;
		for (enum buffer_kind kind = 0; kind < NR_BUFFER_KINDS; kind++)
			capture->paths.items[leaf].buffer_bytes[kind] +=
				buffer_bytes_of(site, kind);
	}
}

void paths_to_capture(struct paths *paths, struct capture *capture)
{
	class_totals totals[MAX_GENERATIONS] = { 0 };
	struct pruner pruner = { paths, capture,
				 .below = xcalloc(paths->nodes.len, sizeof(uint64_t)),
				 .placed = xcalloc(paths->nodes.len, sizeof(uint32_t)) };

	vec_for_each(site, &paths->sites) {
		for (size_t i = 0; i < MAX_GENERATIONS; i++)
			class_totals_add(&totals[i], site->klass->id, site->best[i].instances,
					 site->best[i].bytes);
		pruner.below[site->node] += weight_of(site);
	}
	for (size_t node = paths->nodes.len - 1; node; node--)
		pruner.below[paths->nodes.items[node].parent] += pruner.below[node];
	pruner.class_indexes = summary_of_classes(paths->shapes.layouts->classes, totals, capture);
	add_sites(&pruner);
	for (size_t i = 0; i < MAX_GENERATIONS; i++)
		vec_free(&totals[i]);
	free(pruner.class_indexes);
	free(pruner.below);
	free(pruner.placed);
	map_free(&pruner.frames);
}
