#include "snapshot/finish.h"

#include "snapshot/segments.h"

void snapshot_fill_objects(struct snapshot *snapshot)
{
	vec_for_each(each, &snapshot->chunks) {
		const struct chunk *chunk = *each;
		uint64_t *words = object_set_word(snapshot->objects, chunk->from.at);

		if (chunk->array.address == chunk->from.at)
			object_set_add(snapshot->objects, chunk->from.at);
		for (size_t i = 0; chunk->starts && i < chunk_start_words(chunk); i++)
			words[i] |= chunk->starts[i];
	}
}

/* One chunk can lie within another, where objects were put into a gap after that one was read. */
size_t snapshot_chunk_of(const struct snapshot *snapshot, vaddr_t object)
{
	size_t low = 0, high = snapshot->chunks.len;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(snapshot->chunks.items[middle]->from.at <= object ? &low : &high) = middle;
	}
	while (low && !chunk_has_start(snapshot->chunks.items[low], object))
		low--;
	return low;
}

static void add_chunk(struct snapshot *snapshot, const struct chunk *chunk)
{
	snapshot->bytes += chunk->end - chunk->from.at;
	vec_for_each(address, &chunk->left_out)
		*map_at(&snapshot->left_out, *address) = true;
	vec_for_each(mirror, &chunk->mirrors)
		snapshot->classes.items[mirror->class->index].mirror = mirror->address;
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

		if (class->mirror || !layout->super || layout->klass.shape == KLASS_MIRROR ||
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
	snapshot_list_chunks(snapshot);
	if (snapshot->sink)
		return 0;
	snapshot->objects =
		object_set_new(snapshot->heap.regions.start, snapshot->heap.regions.span);
	if (!snapshot->objects.bits)
		return fail(err, ENOMEM, "out of memory");
	snapshot_fill_objects(snapshot);
	vec_for_each(layout, &snapshot->heap.layouts.all)
		vec_push(&snapshot->classes, (struct snapshot_class){ *layout });
	vec_for_each(chunk, &snapshot->chunks)
		add_chunk(snapshot, *chunk);
	choose_classes(snapshot);
	return 0;
}

void snapshot_free_results(struct snapshot *snapshot)
{
	object_set_free(&snapshot->objects);
	vec_free(&snapshot->chunks);
	map_free(&snapshot->left_out);
	vec_free(&snapshot->classes);
}
