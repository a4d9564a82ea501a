/*
 * Copies of live maps. A marking overwrites them, and when cycles run back to back the time between
 * two is too short to read the pages. It is enough to copy their maps, which are 32 times smaller.
 */
#include "gc/zgc/zgc.h"

#define SEGMENTS 64
#define EVEN_BITS 0x5555555555555555ULL
#define MAX_SAVED_BYTES (16 * MIB)

/* Two bits for each unit of alignment, of which the even one says live. */
int z_live_map_copy(const struct zgc *z, const struct z_page *page, struct object_map *map)
{
	const struct z_live_map *live = &page->live;
	uint64_t *words = object_map_clear(map, page->start, page->end, z_shift_of(z, page) - 1);
	size_t segment_words = map->bits.len / SEGMENTS;
	uint64_t objects = 0;
	struct z_page again;

	if (!segment_words || live->bit_count != 64 * map->bits.len)
		return -EBADMSG;
	TRY(mem_read(z->gc.vm->mem, live->bits, words, map->bits.len * sizeof(*words)));
	for (size_t i = 0; i < map->bits.len; i++) {
		/* A segment is cleared only when its first object is marked. */
		words[i] &= live->live_segments >> (i / segment_words) & 1 ? EVEN_BITS : 0;
		objects += __builtin_popcountll(words[i]);
	}
	/* The next marking changes the map's seqnum before anything else in it. */
	TRY(z_page_read(z, page->object, &again));
	if (again.live.seqnum != live->seqnum)
		return -EBUSY;
	map->marked_end = map->top;
	return objects == live->objects ? 0 : -EBADMSG;
}

int z_live_map_use(const struct zgc *z, const struct z_page *page, struct object_map *map)
{
	/* A large page holds one object. In a page that is all alive, the walk needs no help. */
	if (page->type != Z_LARGE && page->live.bytes != page->top - page->start)
		return z_live_map_copy(z, page, map);
	map->marked_end = page->start;
	return 0;
}

static void drop(struct z_saved_maps *saved, struct z_saved_map *entry)
{
	saved->bytes -= entry->map.bits.cap * sizeof(uint64_t);
	vec_free(&entry->map.bits);
	entry->marking = 0;
}

int z_live_map_claim(struct zgc *z, const struct z_page *page, uint32_t marking,
		     struct object_map *map)
{
	struct z_saved_maps *saved = &z->saved;
	struct z_saved_map *entry;
	uint64_t *index;
	int ret = -E_DEFERRED;

	pthread_mutex_lock(&z->lock);
	index = map_at(&saved->by_start, page->start);
	if (!*index) {
		vec_push(&saved->entries, (struct z_saved_map){ 0 });
		*index = saved->entries.len;
	}
	entry = &saved->entries.items[*index - 1];
	if (entry->stamp == z_page_stamp(page) && entry->marking == marking) {
		if (entry->map.bits.len)
			memcpy(object_map_clear(map, page->start, page->end, entry->map.shift),
			       entry->map.bits.items, entry->map.bits.len * sizeof(uint64_t));
		map->marked_end = entry->map.bits.len ? map->top : page->start;
		ret = 0;
	}
	drop(saved, entry);
	entry->stamp = z_page_stamp(page);
	entry->generation = page->generation;
	entry->wanted = ret ? page->object : 0;
	pthread_mutex_unlock(&z->lock);
	return ret;
}

static void save(struct zgc *z, struct z_saved_map *entry, const struct z_state *state)
{
	struct z_page page;

	if (z_page_read(z, entry->wanted, &page) < 0 || z_page_stamp(&page) != entry->stamp) {
		entry->wanted = 0;
		return;
	}
	if (page.live.seqnum != z_last_marked(state->of[page.generation]))
		return;
	entry->wanted = 0;
	entry->marking = z_live_map_use(z, &page, &entry->map) ? 0 : page.live.seqnum;
	z->saved.bytes += entry->map.bits.cap * sizeof(uint64_t);
}

void z_live_maps_save(struct gc *gc)
{
	struct zgc *z = zgc_of(gc);
	struct z_saved_maps *saved = &z->saved;
	struct z_state state;

	pthread_mutex_lock(&z->lock);
	if (saved->entries.len && !z_state_read(z, &state)) {
		for (size_t i = 0; i < z->generation_count; i++) {
			uint32_t marking = z_last_marked(state.of[i]);

			vec_for_each(entry, &saved->entries) {
				if (saved->markings[i] == marking)
					break;
				if (entry->generation != i)
					continue;
				drop(saved, entry);
				if (entry->wanted && saved->bytes < MAX_SAVED_BYTES)
					save(z, entry, &state);
			}
			saved->markings[i] = marking;
		}
	}
	pthread_mutex_unlock(&z->lock);
}

void z_live_maps_free(struct z_saved_maps *saved)
{
	vec_for_each(entry, &saved->entries)
		drop(saved, entry);
	vec_free(&saved->entries);
	map_free(&saved->by_start);
}
