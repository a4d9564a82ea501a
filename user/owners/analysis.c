#include "owners/analysis.h"

#include "graph/link.h"
#include "graph/stand_ins.h"
#include "owners/findings.h"
#include "owners/holders.h"
#include "owners/levels.h"
#include "owners/locals.h"
#include "owners/prune.h"

static void sum_classes(struct analysis *analysis)
{
	const struct graph *graph = analysis->nodes.graph;

	for (size_t i = 0; i < GENERATIONS; i++)
		analysis->totals[i] = xcalloc(graph->classes.len, sizeof(struct amount));
	walk_for_each_tallies(tallies, &analysis->walk) {
		vec_for_each(tally, &tallies->all) {
			uint32_t class = graph->classes.items[(*tally)->class].counted_as;

			for (size_t i = 0; i < GENERATIONS; i++) {
				analysis->totals[i][class].instances +=
					(*tally)->amounts[i].instances;
				analysis->totals[i][class].bytes += (*tally)->amounts[i].bytes;
			}
		}
	}
}

int analysis_run(struct graph *graph, struct analysis *analysis)
{
	TRY(graph_link(graph));
	steps_init(&analysis->steps, graph);
	TRY(nodes_find(graph, &analysis->nodes));
	TRY(stand_ins_measure_lacking(graph, &analysis->dropped_bytes));
	TRY(unreached_find(graph, &analysis->unreached, &analysis->doubts));
	places_init(&analysis->places, &analysis->nodes, &analysis->steps);
	TRY(walk_run(&analysis->places, &analysis->walk));
	sum_classes(analysis);
	return sites_sum(&analysis->walk, &analysis->sites);
}

uint32_t analysis_owner_of(const struct analysis *analysis, uint32_t node)
{
	const struct sites *sites = &analysis->sites;
	uint32_t site = analysis->walk.node_places[node].site;

	while (site && !sites->all[site].owner)
		site = site_parent(sites, site);
	return sites->all[site].owner ? sites->all[site].owner - 1 : NO_INDEX;
}

static void write_native(struct analysis *analysis, struct capture *capture)
{
	struct graph *graph = analysis->nodes.graph;
	autofree uint64_t(*bytes)[NR_NATIVE_KINDS] =
		xcalloc(capture->owners.len + 1, sizeof(*bytes));

	vec_for_each(buffer, &graph->buffers) {
		uint32_t at = analysis_owner_of(analysis,
						nodes_of_object(&analysis->nodes, buffer->object));

		if (at == NO_INDEX || buffer->kind != BUFFER_DIRECT)
			continue;
		bytes[at][buffer->native_kind] += buffer->bytes;
		if (bytes[at][buffer->native_kind] >
		    bytes[at][capture->owners.items[at].native_kind])
			capture->owners.items[at].native_kind = buffer->native_kind;
	}
	memcpy(capture->memory.unreached_buffers, graph->unreached_buffers,
	       sizeof(graph->unreached_buffers));
	vec_for_each(unowned, &graph->unowned)
		vec_push(&capture->unowned_native, *unowned);
	vec_free(&graph->unowned);
}

/* The loaders of one site are listed together, so it does not matter which of them gets it. */
static void share_out_to_dead_loaders(struct analysis *analysis)
{
	vec_for_each(loader, &analysis->places.loaders.all) {
		struct site *site =
			&analysis->sites.all[analysis->walk.node_places[loader->node].site];

		loader->shared_bytes = site->shared_bytes;
		site->shared_bytes = 0;
	}
}

void analysis_write(struct analysis *analysis, const uint32_t *class_indexes,
		    struct capture *capture)
{
	const struct places *places = &analysis->places;

	levels_set(&analysis->sites);
	holders_find(&analysis->sites);
	findings_list(&analysis->sites, &capture->owners);
	locals_write(&analysis->sites, capture);
	prune_trees(&analysis->sites, class_indexes, capture);
	share_out_to_dead_loaders(analysis);
	loaders_list_dead(&places->loaders, &places->paths, &capture->dead_loaders);
	vec_for_each(dead, &capture->dead_loaders)
		if (dead->count > 1)
			threads_name_group(&places->threads, &dead->path);
	capture->unreached = analysis->unreached;
	analysis->unreached = (unreached_list){ 0 };
	write_native(analysis, capture);
	if (places->paths.is_crowded || places->sites.is_crowded)
		capture_note(capture, NOTE_PATHS_MERGED,
			     "There were more paths than lull keeps apart; the smallest end in "
			     "\"...\".");
}

void analysis_free(struct analysis *analysis)
{
	for (size_t i = 0; i < GENERATIONS; i++)
		free(analysis->totals[i]);
	unreached_list_free(&analysis->unreached);
	sites_free(&analysis->sites);
	walk_free(&analysis->walk);
	places_free(&analysis->places);
	nodes_free(&analysis->nodes);
	steps_free(&analysis->steps);
}
