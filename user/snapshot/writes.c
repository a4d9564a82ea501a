#include "snapshot/writes.h"

#include "heap/references.h"
#include "heap/tlab_holes.h"
#include "snapshot/copier.h"

/* Beyond so many, what was moved keeps its size but not its holder. */
#define MAX_LATEST (1 << 18)

struct change {
	struct later_write write;
	bool may_be_restored;
};

struct comparison {
	struct writes *writes;
	const struct copier *copier;
	const uint8_t *spooled;
	bool adds, is_last_sweep, is_spare_sweep;
	VEC(struct change) changes;
};

void writes_free(struct writes *writes)
{
	for (size_t i = 0; i < ARRAY_SIZE(writes->alive); i++)
		map_free(&writes->alive[i]);
	vec_free(&writes->latest);
	map_free(&writes->by_slot);
	vec_free(&writes->at_cut);
}

void writes_cut(struct writes *writes, const struct heap_listing *listing,
		const address_ranges *holes)
{
	size_t next_hole = 0;

	writes_free(writes);
	vec_for_each(region, &listing->regions)
		tlab_holes_add_used_part(region, holes, &next_hole, &writes->at_cut);
}

bool writes_existed_at_cut(const struct writes *writes, vaddr_t object)
{
	return writes->at_cut.len && bsearch(&object, writes->at_cut.items, writes->at_cut.len,
					     sizeof(*writes->at_cut.items), address_against_range);
}

/* Returns whether that is news. */
static bool add_alive(struct comparison *x, vaddr_t object)
{
	uint64_t *word = object > NOWHERE ?
				 map_at(&x->writes->alive[x->is_last_sweep], object / 512 + 1) :
				 NULL;
	uint64_t bit = 1ULL << object / 8 % 64;

	if (!word || *word & bit)
		return false;
	*word |= bit;
	return true;
}

static void add_latest(struct writes *writes, struct later_write write)
{
	const uint64_t *known = map_find(&writes->by_slot, write.slot);

	if (known && writes->latest.items[*known - 1].target != write.target) {
		writes->latest.items[*known - 1] = write;
	} else if (!known && writes->latest.len < MAX_LATEST) {
		vec_push(&writes->latest, write);
		*map_at(&writes->by_slot, write.slot) = writes->latest.len;
	}
}

/* The collector itself writes to the references that are not strong. */
static void compare_object(struct comparison *x, vaddr_t holder, uint64_t at, bool is_array,
			   struct reference_iter iter)
{
	const struct copier *c = x->copier;

	for (struct reference reference; references_next(&iter, &reference);) {
		uint64_t offset = at + reference.offset;
		vaddr_t now = snapshot_target(c->layout.oops, c->bytes + offset,
					      c->layout.compressed_oops);
		vaddr_t first = snapshot_target(c->layout.oops, x->spooled + offset,
						c->layout.compressed_oops);

		if (likely(now == first) || reference.strength != STRENGTH_STRONG)
			continue;
		vec_push(&x->changes,
			 (struct change){ { holder, c->start + offset, now, x->is_last_sweep },
					  now > NOWHERE && (!is_array || !first) });
	}
}

static int finish_comparison(struct comparison *x)
{
	int news = x->adds ? 0 : (int)x->changes.len;

	pthread_mutex_lock(&x->writes->lock);
	for (size_t i = 0; x->adds && i < x->changes.len; i++) {
		const struct change *change = &x->changes.items[i];

		news += (int)add_alive(x, change->write.holder) |
			(int)add_alive(x, change->write.target);
		if (change->may_be_restored &&
		    (!x->is_spare_sweep || writes_existed_at_cut(x->writes, change->write.target)))
			add_latest(x->writes, change->write);
	}
	pthread_mutex_unlock(&x->writes->lock);
	vec_free(&x->changes);
	return news;
}

int writes_compare(struct snapshot *snapshot, struct copier *c, const struct chunk *chunk,
		   bool adds)
{
	autofree uint8_t *spooled = xrealloc(NULL, sizeof(c->bytes), 1);
	struct comparison x = {
		&snapshot->writes,	    c, spooled, adds, snapshot->is_in_last_sweep,
		snapshot->is_in_spare_sweep
	};

	TRY(snapshot_read(snapshot, chunk, spooled));
	if (chunk->array.class) {
		struct address_range elements = chunk_elements(chunk);

		compare_object(&x, chunk->array.address, 0, true,
			       references_between(elements.start - c->start,
						  elements.end - c->start,
						  object_reference_bytes(&c->layout)));
		return finish_comparison(&x);
	}
	for (size_t i = 0; i < chunk_start_words(chunk); i++) {
		for (uint64_t word = chunk->starts[i] & c->starts[i]; word; word &= word - 1) {
			uint64_t at = chunk_offset_of_start(chunk, i, word);
			const struct class_layout *class = copier_class_of(c, c->bytes + at);

			if (class)
				compare_object(&x, c->start + at, at, klass_is_array(&class->klass),
					       references_of(&c->heap->layouts, class,
							     c->bytes + at,
							     chunk_spooled_bytes(chunk) - at));
		}
	}
	return finish_comparison(&x);
}
