#include "model/digest.h"

#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "model/names.h"
#include "model/owner_detail.h"

#define MAX_CLASSES 100
#define MAX_LOADERS 10
#define MAX_UNOWNED 10

_Static_assert(4 + MAX_CLASSES + DIGEST_MAX_OWNERS + MAX_LOADERS + MAX_UNOWNED <= DIGEST_MAX_ITEMS,
	       "a digest overflows");

const char *const series_kind_names[] = { "heap",  "class",  "path",	"loader", "direct",
					  "owner", "native", "threads", "malloc", "resident" };
const char *const track_names[] = { "present", "reachable", "gauges" };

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

/* NULL if it is not added. */
static struct digest_item *put(struct digest *digest, enum series_kind kind,
			       const struct entry *entry)
{
	struct digest_item *item = &digest->items[digest->count];

	*item = (struct digest_item){ kind, entry->bytes, entry->instances };
	DETAIL_SET(item->name, entry->name);
	for (const struct digest_item *other = digest->items; other < item; other++)
		if ((other->kind == kind ||
		     (other->detail && kind != SERIES_THREADS && series_is_owner(kind))) &&
		    !strcmp(other->name, item->name))
			return NULL;
	return entry->bytes == UNKNOWN ? NULL : &digest->items[digest->count++];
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

/* Without the numbers that differ from one capture to the next. The caller frees it. */
static char *stable_name(const char *name)
{
	const char *thread = name_find_thread(name) ?: "";
	autofree char *group = thread_group_key(thread);
	char *stable = xasprintf("%.*s%s", (int)(strlen(name) - strlen(thread)), name, group);

	name_drop_serials(stable);
	return stable;
}

static void put_owners(struct digest *digest, const struct capture *capture)
{
	size_t count = MIN(capture->owners.len, DIGEST_MAX_OWNERS);

	if (count)
		owner_details_of(capture, digest->details, count);
	for (size_t i = 0; i < count; i++) {
		const struct capture_owner *owner = &capture->owners.items[i];
		autofree char *name = stable_name(owner->name);
		struct digest_item *item =
			put(digest, owner_is_native(owner) ? SERIES_NATIVE : SERIES_OWNER,
			    &(struct entry){ name, owner->retained_bytes + owner->native_bytes,
					     owner->entry_class ? owner->entries : UNKNOWN });

		if (item)
			item->detail = i + 1;
	}
}

/* What waits for a Cleaner is garbage, and Netty's spare room is bounded. */
static void put_unowned(struct digest *digest, const struct capture *capture)
{
	size_t end = digest->count + MAX_UNOWNED;

	vec_for_each(unowned, &capture->unowned_native) {
		autofree char *group = thread_group_key(unowned->threads ?: "");
		autofree char *name = xasprintf(FRAME_THREAD "%s", group);

		if (digest->count == end)
			return;
		if (unowned->kind == NATIVE_STACKS)
			put(digest, SERIES_THREADS,
			    &(struct entry){ name, unowned->bytes, unowned->count });
		else if (unowned->kind == NATIVE_BYTE_BUFS)
			put(digest, SERIES_NATIVE,
			    &(struct entry){ "Netty buffers that were never released",
					     unowned->bytes, unowned->count });
	}
}

static void put_process(struct digest *digest, const struct capture_memory *memory)
{
	uint64_t rest = memory->parts[MEMORY_UNEXPLAINED].resident;
	uint64_t tables = memory->unexplained[UNEXPLAINED_GC_TABLES];

	put(digest, SERIES_MALLOC,
	    &(struct entry){ "memory from malloc",
			     memory->unexplained[UNEXPLAINED_MALLOC_IN_USE] });
	put(digest, SERIES_RESIDENT,
	    &(struct entry){ "resident memory that is no part of the JVM's",
			     rest == UNKNOWN || tables == UNKNOWN ? rest : rest - tables });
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
	put_owners(digest, capture);
	put_unowned(digest, capture);
	if (digest->track == TRACK_PRESENT && capture->memory.present)
		put_process(digest, &capture->memory);
	vec_for_each(group, &capture->loaders)
		if (group->metaspace != UNKNOWN)
			count(&totals, class_display_name(group->name),
			      loader_bytes(capture, group), group->loaders);
	put_largest(digest, SERIES_LOADER, &totals, MAX_LOADERS);
	put(digest, SERIES_DIRECT,
	    &(struct entry){ "direct buffers", direct_bytes(&capture->memory), UNKNOWN });
}
