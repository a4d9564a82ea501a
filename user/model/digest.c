/* Picks from a capture what its history keeps. */
#include <stdio.h>

#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "model/history.h"
#include "model/names.h"

#define MAX_CLASSES 100
#define MAX_PATHS 48
#define MAX_LOADERS 10
#define NAME_COLUMNS 380
/* Smaller paths are too many to spell out, and too small to matter. */
#define LEAST_PATH_BYTES (8 * KIB)

_Static_assert(2 + MAX_CLASSES + MAX_PATHS + MAX_LOADERS <= DIGEST_MAX_ITEMS, "a digest overflows");

struct entry {
	char *name;
	uint64_t bytes, instances;
};

/* Adds up what has one name. */
struct named_totals {
	VEC(struct entry) entries;
	struct text_map places;
};

/* Takes the name. */
static void count(struct named_totals *totals, char *name, uint64_t bytes, uint64_t instances)
{
	uint64_t *place;

	name_drop_serials(name);
	place = text_map_at(&totals->places, name);
	if (*place) {
		free(name);
	} else {
		vec_push(&totals->entries, (struct entry){ name });
		*place = totals->entries.len;
	}
	totals->entries.items[*place - 1].bytes += bytes;
	totals->entries.items[*place - 1].instances += instances;
}

static int by_bytes(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)b)->bytes, ((const struct entry *)a)->bytes);
}

static void put(struct digest *digest, enum series_kind kind, const struct entry *entry)
{
	autofree char *brief = text_shorten(entry->name, NAME_COLUMNS);
	struct digest_item *item = &digest->items[digest->count];

	/* A character takes up to four bytes, and some take no column. */
	if (strlen(brief) >= sizeof(item->name)) {
		free(brief);
		brief = text_shorten(entry->name, NAME_COLUMNS / 4);
	}
	if (entry->bytes == UNKNOWN || strlen(brief) >= sizeof(item->name))
		return;
	for (size_t i = 0; i < digest->count; i++)
		if (digest->items[i].kind == kind && !strcmp(digest->items[i].name, brief))
			return;
	*item = (struct digest_item){ kind, entry->bytes, entry->instances };
	snprintf(item->name, sizeof(item->name), "%s", brief);
	digest->count++;
}

/* Empties the tally. */
static void put_largest(struct digest *digest, enum series_kind kind, struct named_totals *totals,
			size_t most)
{
	vec_sort(&totals->entries, by_bytes);
	for (size_t i = 0; i < totals->entries.len; i++) {
		if (i < most)
			put(digest, kind, &totals->entries.items[i]);
		free(totals->entries.items[i].name);
	}
	vec_free(&totals->entries);
	text_map_free(&totals->places);
}

/* Only the root keeps its package, so that more of a long path fits in a name. */
static char *spell_step(const struct capture_path *path)
{
	return text_printable(path->parent == NO_INDEX ? path->frame :
							 frame_without_package(path->frame));
}

static char *spell_path(const struct capture *capture, const struct capture_path *path)
{
	char *text = spell_step(path);

	while (path->parent != NO_INDEX) {
		autofree char *rest = text, *frame = NULL;

		path = &capture->paths.items[path->parent];
		frame = spell_step(path);
		text = xasprintf("%s" PATH_STEP "%s", frame, rest);
	}
	return text;
}

/* Dead loaders keep their metaspace until they are unloaded; a trace tells how many live. */
static uint64_t loader_bytes(const struct capture *capture, const struct loader_group *group)
{
	uint64_t reached = 0;

	if (!capture_has_scope(capture, "reachable") || !strcmp(group->name, BOOTSTRAP_LOADER))
		return group->metaspace;
	vec_for_each(class, &capture->classes)
		reached += strcmp(class->name, group->name) ? 0 : class->instances;
	return reached < group->loaders ? group->metaspace / group->loaders * reached :
					  group->metaspace;
}

static uint64_t direct_bytes(const struct capture_memory *memory)
{
	uint64_t used = memory->present ? memory->parts[MEMORY_DIRECT].used : UNKNOWN;
	uint64_t dead = memory->unreached_buffers[BUFFER_DIRECT];

	return used == UNKNOWN || dead == UNKNOWN ? used : used - MIN(used, dead);
}

void digest_of(const struct capture *capture, uint64_t old_cycle, struct digest *digest)
{
	struct entry heap = { "all objects" };
	struct named_totals totals = { 0 };

	*digest = (struct digest){ capture_has_scope(capture, "reachable") ? TRACK_REACHABLE :
									     TRACK_PRESENT,
				   /* Saved times are whole milliseconds, and must stay apart. */
				   { capture->time_ns - capture->time_ns % NS_PER_MS, old_cycle },
				   capture->heap.max_capacity,
				   capture->memory };
	vec_for_each(class, &capture->classes) {
		count(&totals, class_display_name(class->name), class->bytes, class->instances);
		heap.bytes += class->bytes;
		heap.instances += class->instances;
	}
	put(digest, SERIES_HEAP, &heap);
	put_largest(digest, SERIES_CLASS, &totals, MAX_CLASSES);
	vec_for_each(path, &capture->paths)
		if (path->bytes >= LEAST_PATH_BYTES)
			count(&totals, spell_path(capture, path), path->bytes, path->instances);
	put_largest(digest, SERIES_PATH, &totals, MAX_PATHS);
	vec_for_each(group, &capture->loaders)
		if (group->metaspace != UNKNOWN)
			count(&totals, class_display_name(group->name),
			      loader_bytes(capture, group), group->loaders);
	put_largest(digest, SERIES_LOADER, &totals, MAX_LOADERS);
	put(digest, SERIES_DIRECT,
	    &(struct entry){ "direct buffers", direct_bytes(&capture->memory), UNKNOWN });
}
