#include "snapshot/new_arrays.h"

#define CUTS_BEFORE_WAITING 8

static size_t region_of(const struct copy_pass *pass, vaddr_t address)
{
	return region_index_find(&pass->snapshot->heap.regions, address);
}

bool new_array_waits(const struct copy_pass *pass, struct spooled_segment *spooled)
{
	size_t region = region_of(pass, spooled->end - 1);

	return !pass->snapshot->sink && pass->snapshot->segments->cuts > CUTS_BEFORE_WAITING &&
	       !pass->listing->is_in_marking && spooled->short_lived && region != NO_REGION &&
	       pass->listing->regions.items[region].humongous &&
	       spooled_segment_advance(spooled, &spooled->cursor);
}

static void want(const struct copy_pass *pass, vaddr_t address, bool *is_wanted)
{
	size_t region = region_of(pass, address);

	if (region != NO_REGION)
		is_wanted[region] = true;
}

static void want_targets(const struct copy_pass *pass, const struct chunk *chunk, bool *is_wanted)
{
	const struct heap_listing *listing = pass->listing;
	bool lacks_fixups = chunk->points_to_movable || chunk->points_beyond_listing;

	vec_for_each(fixup, &chunk->fixups)
		want(pass, fixup->target, is_wanted);
	for (size_t i = 0; lacks_fixups && i < listing->regions.len; i++)
		is_wanted[i] |= chunk->points_beyond_listing ||
				(chunk->targets.len &&
				 bsearch(&listing->regions.items[i].start, chunk->targets.items,
					 chunk->targets.len, sizeof(*chunk->targets.items),
					 address_against_range));
}

void new_arrays_list_wanted(struct copy_pass *pass)
{
	struct snapshot *snapshot = pass->snapshot;
	autofree bool *is_wanted = xcalloc(pass->listing->regions.len + 1, sizeof(*is_wanted));
	size_t kept = 0;

	pass->work.len = 0;
	vec_for_each(spooled, &snapshot->segments->all)
		if (new_array_waits(pass, *spooled))
			vec_push(&pass->work, *spooled);
	if (!pass->work.len)
		return;
	vec_for_each(root, &snapshot->roots.roots)
		want(pass, root->target, is_wanted);
	vec_for_each(spooled, &snapshot->segments->all)
		vec_for_each(chunk, &(*spooled)->chunks)
			want_targets(pass, chunk, is_wanted);
	for (size_t i = 0; i < ARRAY_SIZE(snapshot->writes.alive); i++)
		for (size_t at = 0; at < snapshot->writes.alive[i].cap; at++)
			if (snapshot->writes.alive[i].entries[at].value)
				want(pass, 512 * (snapshot->writes.alive[i].entries[at].key - 1),
				     is_wanted);
	vec_for_each(spooled, &pass->work)
		if (is_wanted[region_of(pass, (*spooled)->end - 1)])
			pass->work.items[kept++] = *spooled;
	pass->work.len = kept;
}
