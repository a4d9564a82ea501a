#include "owners/prune.h"

#include "base/text.h"
#include "base/threads.h"
#include "model/names.h"

/* A branch with this share of the heap below it always stays, and takes in what is cut below it. */
#define HEAVY_SHARE 1e-3
/* A leaf stays if it has this share of the heap, or a tenth of its class, while there is room. */
#define LEAF_SHARE 1e-5
#define MAX_FRAMES_FOR_LEAVES 30000
#define MAX_FRAMES 50000

/* The objects of one class on one branch. */
struct leaf {
	uint32_t branch, class; /* the second is an index into capture.classes */
	struct amount amount;
	uint64_t buffer_bytes[NR_BUFFER_KINDS];
	double rank;
	uint64_t hash;
};

typedef VEC(struct leaf) leaf_list;

struct pruner {
	const struct sites *sites; /* NULL for the paths */
	const struct tree *tree;
	const struct capture *capture;
	path_tree *out;
	char **class_names; /* by their index in the capture, once they are needed */
	uint64_t *weights; /* by branch, with all below it */
	uint32_t *placed; /* by branch: its index in `out` + 1, or 0 */
	struct map added; /* a parent and a class -> the same, of a leaf or an ellipsis */
};

/* What its objects own outside the heap earns a path its place too. */
static uint64_t weight_of(const struct leaf *leaf)
{
	return leaf->amount.bytes + leaf->buffer_bytes[BUFFER_DIRECT] +
	       leaf->buffer_bytes[BUFFER_MAPPED];
}

static void add_to_leaf(struct leaf *leaf, struct amount amount, const uint64_t *buffer_bytes)
{
	leaf->amount.instances += amount.instances;
	leaf->amount.bytes += amount.bytes;
	for (enum buffer_kind kind = 0; kind < NR_BUFFER_KINDS; kind++)
		leaf->buffer_bytes[kind] += buffer_bytes[kind];
}

static uint32_t add_frame(struct pruner *p, uint32_t parent, uint32_t class, const char *frame)
{
	uint64_t *after = map_at(&p->added, ~((uint64_t)(parent + 1) << 32 | (class + 1)));

	if (!*after) {
		vec_push(p->out, (struct capture_path){ parent, class, xstrdup(frame) });
		*after = p->out->len;
	}
	return *after - 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a tree */
static uint32_t place(struct pruner *p, uint32_t branch)
{
	const struct site *site = p->sites ? &p->sites->all[branch] : NULL;
	struct capture_path node = { .class = NO_INDEX };

	if (!branch || p->placed[branch])
		return p->placed[branch] - 1;
	node.parent = place(p, p->tree->branches.items[branch].parent);
	node.frame = xstrdup(tree_step(p->tree, branch)->text);
	node.owner = site ? site->owner : 0;
	for (size_t i = 0; site && i < MAX_HOLDERS && site->holders[i]; i++)
		vec_push(&node.holders, xstrdup(site_step(p->sites, site->holders[i])->text));
	vec_sort(&node.holders, compare_texts);
	vec_push(p->out, node);
	p->placed[branch] = p->out->len;
	return p->out->len - 1;
}

static bool always_stays(const struct pruner *p, uint32_t branch)
{
	const struct branch *found = &p->tree->branches.items[branch];

	if (p->sites && p->sites->all[branch].owner)
		return true;
	/* How strongly something is held is never lost. */
	if (!found->parent && (found->is_soft || tree_step(p->tree, branch)->kind == STEP_ROOT))
		return true;
	return p->out->len < MAX_FRAMES &&
	       (double)p->weights[branch] > HEAVY_SHARE * (double)p->weights[0];
}

static uint32_t place_cut(struct pruner *p, uint32_t branch)
{
	uint32_t kept = branch;

	while (kept && !always_stays(p, kept))
		kept = p->tree->branches.items[kept].parent;
	if (!kept)
		return add_frame(p, NO_INDEX, NO_INDEX, FRAME_OTHERS);
	return kept == branch ? place(p, kept) :
				add_frame(p, place(p, kept), NO_INDEX, FRAME_ELLIPSIS);
}

static void add_leaf(struct pruner *p, const struct leaf *leaf, bool stays)
{
	char **name = &p->class_names[leaf->class];
	uint32_t parent =
		stays && leaf->branch ? place(p, leaf->branch) : place_cut(p, leaf->branch);
	struct capture_path *node;
	uint32_t index;

	*name = *name ?: class_display_name(p->capture->classes.items[leaf->class].name);
	index = add_frame(p, parent, leaf->class, *name);
	node = &p->out->items[index];
	node->instances += leaf->amount.instances;
	node->bytes += leaf->amount.bytes;
	for (enum buffer_kind kind = 0; kind < NR_BUFFER_KINDS; kind++)
		node->buffer_bytes[kind] += leaf->buffer_bytes[kind];
}

static void list_leaves(struct pruner *p, const struct walk *walk, const uint32_t *class_indexes,
			leaf_list *leaves)
{
	const struct graph *graph = walk->places->nodes->graph;
	automap struct map known = { 0 };

	walk_for_each_tallies(tallies, walk) {
		vec_for_each(each, &tallies->all) {
			const struct tally *tally = *each;
			uint32_t branch = p->sites ? tally->place.site : tally->place.path, class;
			uint64_t *after;

			if (!tally_amount(tally).bytes)
				continue;
			class = class_indexes[graph->classes.items[tally->class].counted_as];
			after = map_at(&known, (uint64_t)(class + 1) << 32 | branch);
			if (!*after || !leaves->len) {
				vec_push(leaves, (struct leaf){ branch, class });
				*after = leaves->len;
			}
			add_to_leaf(&leaves->items[*after - 1], tally_amount(tally),
				    tally->buffer_bytes);
		}
	}
	vec_for_each(leaf, leaves)
		p->weights[leaf->branch] += weight_of(leaf);
	for (size_t i = p->tree->branches.len - 1; i; i--)
		p->weights[p->tree->branches.items[i].parent] += p->weights[i];
}

static int by_rank(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	return COMPARE(b->rank, a->rank)	 ?:
		       COMPARE(a->hash, b->hash) ?:
						   COMPARE(a->class, b->class);
}

/* The order of the leaves is the same in every run, whichever thread came first. */
static void prune(struct pruner *p, const struct walk *walk, const uint32_t *class_indexes)
{
	size_t count = p->tree->branches.len;
	autofree uint64_t *weights = p->weights = xcalloc(count, sizeof(*weights));
	autofree uint32_t *placed = p->placed = xcalloc(count, sizeof(*placed));
	autofree char **names = p->class_names = xcalloc(p->capture->classes.len, sizeof(*names));
	autovec leaf_list leaves = { 0 };

	list_leaves(p, walk, class_indexes, &leaves);
	vec_for_each(leaf, &leaves) {
		leaf->rank = MAX((double)weight_of(leaf) / (double)weights[0],
				 10 * LEAF_SHARE * (double)leaf->amount.bytes /
					 (double)p->capture->classes.items[leaf->class].bytes);
		leaf->hash = p->tree->branches.items[leaf->branch].hash;
	}
	vec_sort(&leaves, by_rank);
	vec_for_each(leaf, &leaves)
		add_leaf(p, leaf, leaf->rank >= LEAF_SHARE && p->out->len < MAX_FRAMES_FOR_LEAVES);
	map_free(&p->added);
	for (size_t i = 0; i < p->capture->classes.len; i++)
		free(names[i]);
}

struct pruning {
	const struct walk *walk;
	const uint32_t *class_indexes;
	struct pruner pruners[2];
	atomic_size_t next;
};

static int prune_each(void *context, unsigned thread)
{
	struct pruning *all = context;

	(void)thread;
	for (size_t i; (i = all->next++) < ARRAY_SIZE(all->pruners);)
		prune(&all->pruners[i], all->walk, all->class_indexes);
	return 0;
}

void prune_trees(const struct sites *sites, const uint32_t *class_indexes, struct capture *capture)
{
	const struct places *places = sites->walk->places;
	struct pruning all = { sites->walk,
			       class_indexes,
			       { { NULL, &places->paths, capture, &capture->paths },
				 { sites, sites->tree, capture, &capture->retained } } };

	(void)!threads_run(MIN(places->nodes->graph->threads, ARRAY_SIZE(all.pruners)), prune_each,
			   &all);
}
