#include "snapshot/finish.h"

#include <sys/mman.h>

#include "snapshot/segments.h"

static size_t set_bytes(struct object_set set)
{
	return set.span / 64 + MEM_PAGE;
}

static void add_chunk(struct snapshot *snapshot, const struct chunk *chunk)
{
	uint64_t *word = &snapshot->objects.bits[(chunk->from.at - snapshot->objects.start) / 512];

	snapshot->bytes += chunk->end - chunk->from.at;
	vec_for_each(address, &chunk->left_out)
		*map_at(&snapshot->left_out, *address) = true;
	vec_for_each(mirror, &chunk->mirrors)
		snapshot->classes.items[mirror->class->index].mirror = mirror->address;
	if (chunk->array.address == chunk->from.at)
		*word |= 1ULL << chunk->from.at / 8 % 64;
	for (size_t i = 0; chunk->starts && i < chunk_start_words(chunk); i++)
		word[i] |= chunk->starts[i];
}

static int by_address(const void *a, const void *b)
{
	return COMPARE((*(const struct chunk *const *)a)->from.at,
		       (*(const struct chunk *const *)b)->from.at);
}

/* A class that is still loaded may have objects in the snapshot, even if its mirror is missing. */
static void choose_classes(struct snapshot *snapshot)
{
	vec_for_each(class, &snapshot->classes) {
		const struct class_layout *layout = class->layout;

		if (class->mirror || !layout->super ||
		    (map_find(&snapshot->segments->classes_with_objects, layout->index + 1) &&
		     !classes_at(snapshot->heap.gc->classes, layout->klass.id)->unloaded))
			for (; layout; layout = layout->super)
				snapshot->classes.items[layout->index].is_used = true;
	}
}

void snapshot_list_chunks(struct snapshot *snapshot)
{
	snapshot->chunks.len = 0;
	vec_for_each(spooled, &snapshot->segments->all) {
		if (snapshot_skips(snapshot, *spooled))
			continue;
		/*
		 * An array is there if its last slice was reached, even if some slice is due again.
		 */
		vec_for_each(chunk, &(*spooled)->chunks)
			if (chunk->array.class ? chunk->array.end <= (*spooled)->cursor.at :
						 !chunk->due)
				vec_push(&snapshot->chunks, chunk);
	}
	vec_sort(&snapshot->chunks, by_address);
}

int snapshot_finish(struct snapshot *snapshot, struct error *err)
{
	struct object_set set = { NULL, snapshot->heap.regions.start, snapshot->heap.regions.span };

	snapshot_list_chunks(snapshot);
	if (snapshot->sink)
		return 0;
	/* ZGC spreads its pages over many times the heap's size. Only what is touched costs. */
	set.bits = mmap(NULL, set_bytes(set), PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (set.bits == MAP_FAILED)
		return fail(err, ENOMEM, "out of memory");
	snapshot->objects = set;
	vec_for_each(layout, &snapshot->heap.layouts.all)
		vec_push(&snapshot->classes, (struct snapshot_class){ *layout });
	vec_for_each(chunk, &snapshot->chunks)
		add_chunk(snapshot, *chunk);
	choose_classes(snapshot);
	return 0;
}

void snapshot_free_results(struct snapshot *snapshot)
{
	if (snapshot->objects.bits)
		munmap(snapshot->objects.bits, set_bytes(snapshot->objects));
	vec_free(&snapshot->chunks);
	map_free(&snapshot->left_out);
	vec_free(&snapshot->classes);
}
