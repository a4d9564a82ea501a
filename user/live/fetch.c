#include "live/fetch.h"

#include "heap/references.h"
#include "heap/stack_words.h"
#include "live/classes.h"
#include "model/library.h"
#include "snapshot/chunk.h"

/* In one listing. Each is a round trip, so more would not fit between two collections anyway. */
#define MAX_OBJECTS (4 << 20)
#define MAX_TARGETS (1 << 28)
#define PIECE_BYTES (32 * KIB)
/* A smaller array is filled too quickly to be met half done. */
#define LEAST_REREAD_SLOTS 64
/* By then every holder was read after what it held at the cut, so no more can be cut off. */
#define EARLY_RUNS 2
/* An object is in a list if so many lead up to it. Of the others, a run's last are read again. */
#define LIST_DEPTH 32
#define LAST_OBJECTS 4096
/* More are quicker to copy, and would change too much while they are fetched. */
#define MAX_STRICT_OBJECTS 100000
/*
 * A few new objects stand in for those that they replaced, such as a buffer. Many are the entries
 * of a busy collection, whose predecessors are mostly reached too.
 */
#define MAX_COUNTED_NEW 2000
/* A guess counts if so many objects, or the end of the listed range, follow it. */
#define NEIGHBOURS_OF_GUESS 3

void fetcher_free(struct fetcher *f)
{
	arena_free(f->arena, f->objects.items);
	arena_free(f->arena, f->targets.items);
	arena_free(f->arena, f->edges.items);
	map_free(&f->by_address);
	map_free(&f->added_edges);
	vec_free(&f->listed);
	fetch_pages_free(&f->pages);
}

void fetcher_relist(struct fetcher *f, bool keeps)
{
	if (!keeps) {
		f->objects.len = f->targets.len = f->edges.len = 0;
		f->is_full = f->has_skipped = false;
	}
	f->next = f->first_of_listing = f->read_once_from = f->objects.len;
	f->rereadings = 0;
	f->reads_only_counted = false;
	f->reread_from = SIZE_MAX;
	f->countable = keeps ? SIZE_MAX : MAX_COUNTED_NEW;
	f->listed_at = ++f->pages.reads;
	map_free(&f->by_address);
	map_free(&f->added_edges);
}

static const struct address_range *listed_range(const struct fetcher *f, vaddr_t address)
{
	return f->listed.len ? bsearch(&address, f->listed.items, f->listed.len,
				       sizeof(*f->listed.items), address_against_range) :
			       NULL;
}

static void trust(struct fetcher *f, size_t index)
{
	struct fetched_object *object = &f->objects.items[index];

	if (object->is_guess && !object->is_read)
		f->reread_from = MIN(f->reread_from, index);
	object->is_guess = false;
}

/* As is_missing(), but 0 for what is skipped. It is enough to know that one such object was. */
static int needs_fetching(struct fetcher *f, vaddr_t address, bool is_counted)
{
	int is_missing;

	if (is_counted || !f->skips_later)
		return f->is_missing(f->context, address);
	if (f->has_skipped)
		return 0;
	is_missing = f->is_missing(f->context, address);
	f->has_skipped = is_missing > 0;
	return MIN(is_missing, 0);
}

/* Any page of this listing is new enough for a listed object. */
static int want(struct fetcher *f, vaddr_t *address, enum fetch_mode mode, uint64_t found_at)
{
	bool is_listed, is_counted = mode != FETCH_LATER && f->countable;
	uint64_t *known;

	if (*address <= NOWHERE || *address >= FIRST_FETCHED_ADDRESS || *address % 8)
		return 0;
	known = map_find(&f->by_address, *address);
	is_listed = !known && listed_range(f, *address);
	if (!known && !is_listed) {
		int is_needed = mode == FETCH_GUESS ? 0 : needs_fetching(f, *address, is_counted);

		if (is_needed <= 0)
			return is_needed;
		f->countable -= is_counted;
	}
	if (!known && f->objects.len - f->first_of_listing == MAX_OBJECTS) {
		f->is_full = true;
		return 0;
	}
	if (!known) {
		arena_push(f->arena, &f->objects,
			   (struct fetched_object){
				   *address, .found_at = is_listed ? f->listed_at : found_at,
				   .depth = f->depth, .is_counted = is_listed || is_counted,
				   .is_guess = mode >= FETCH_HANDLE });
		known = map_at(&f->by_address, *address);
		*known = fetched_address(f->objects.len - 1);
	}
	/* A real reference needs no checking, even if a guess has failed at the same address. */
	if (mode < FETCH_HANDLE)
		trust(f, fetched_index(*known));
	*address = *known;
	return 0;
}

/* The reference was read just now, after every page that is cached. */
int fetcher_want(struct fetcher *f, vaddr_t *address, enum fetch_mode mode)
{
	f->depth = 0;
	return want(f, address, mode, f->pages.reads + 1);
}

/* What it gives counts only once heap_confirm() has followed. */
static int decode_slots(struct fetcher *f, const uint8_t *bytes, const uint32_t *offsets,
			size_t count, vaddr_t *targets)
{
	const struct object_layout *layout = &f->heap->layouts.objects;
	struct decoder decoder = decoder_of(f->heap->gc);
	bool narrow = layout->compressed_oops;

	for (size_t i = 0; i < count; i++)
		targets[i] = decode_field(
			&decoder,
			reference_load(
				bytes + (offsets ? offsets[i] : i * object_reference_bytes(layout)),
				narrow),
			narrow);
	return decoder_finish(&decoder, 0);
}

static int read_elements(struct fetcher *f, vaddr_t first, size_t count, uint64_t found_at,
			 vaddr_t *targets)
{
	size_t width = object_reference_bytes(&f->heap->layouts.objects);
	uint8_t piece[PIECE_BYTES];

	for (size_t done = 0, part; done < count; done += part) {
		part = MIN(count - done, PIECE_BYTES / width);
		TRY(fetch_pages_read(&f->pages, first + done * width, piece, part * width,
				     found_at));
		TRY(decode_slots(f, piece, NULL, part, targets + done));
	}
	return 0;
}

static int reserve_targets(struct fetcher *f, size_t count)
{
	if (f->targets.len + count > MAX_TARGETS) {
		f->is_full = true;
		return -EBADMSG;
	}
	while (f->targets.cap - f->targets.len <= count)
		TRY(arena_grow(f->arena, &f->targets, sizeof(vaddr_t)));
	return 0;
}

static int add_constants(struct fetcher *f, uint32_t index, const struct class_layout *mirrored)
{
	struct decoder decoder = decoder_of(f->heap->gc);
	struct fetched_edge edge = { index, CONSTANTS_FIELD };

	if (!mirrored->constants_slot)
		return 0;
	TRY(heap_read(f->heap, mirrored->constants_slot, &edge.to, sizeof(edge.to)));
	edge.to = decode_word_to_latest(&decoder, edge.to);
	TRY(decoder_finish(&decoder, 0));
	TRY(fetcher_want(f, &edge.to, FETCH_COUNTED));
	arena_push(f->arena, &f->edges, edge);
	return 0;
}

static void add_guess(const struct guess *guess, void *targets)
{
	vec_push((address_list *)targets, guess->targets[guess->count - 1]);
}

static int add_frames(struct fetcher *f, uint32_t index, struct address_range frames,
		      uint64_t found_at)
{
	struct decoder decoder = decoder_of(f->heap->gc);
	autovec address_list targets = { 0 };
	autofree uint8_t *copy = NULL;

	frames.end = MIN(frames.end, frames.start + MAX_FRAME_BYTES);
	copy = xcalloc(frames.end - frames.start + 1, 1);
	TRY(fetch_pages_read(&f->pages, frames.start, copy, frames.end - frames.start, found_at));
	stack_words_each(f->heap, &decoder, frames, copy, add_guess, &targets);
	TRY(decoder_finish(&decoder, 0));
	vec_for_each(target, &targets) {
		TRY(fetcher_want(f, target, FETCH_GUESS));
		arena_push(f->arena, &f->edges,
			   (struct fetched_edge){ index, VIRTUAL_STACK_FIELD, 0, *target });
	}
	return 0;
}

static struct value_place place_of(struct fetcher *f, const struct class_layout *class)
{
	struct known_place *known = &f->places[class->index % FETCH_CLASSES];

	if (known->class != class)
		*known = (struct known_place){ class, value_place_of(class, f->key) };
	return known->place;
}

/* How much of an object must be read to have those slots. */
static size_t bytes_for_slots(const struct fetcher *f, const struct class_layout *class,
			      const uint32_t *offsets, size_t count)
{
	size_t len = class->klass.base_bytes;

	for (size_t i = 0; i < count; i++)
		len = MAX(len,
			  (size_t)offsets[i] + object_reference_bytes(&f->heap->layouts.objects));
	return len;
}

/* `head` has the fields of its class. */
static int read_fields(struct fetcher *f, uint32_t index, struct fetched_object *object,
		       const struct class_layout *class, const uint8_t *head)
{
	struct class_layouts *layouts = &f->heap->layouts;
	vaddr_t klass = class->klass.shape == KLASS_MIRROR ?
				load_u64(head, layouts->roots.mirror_klass) :
				0;
	const struct class_layout *named = klass ? layouts_read(layouts, klass) : NULL;
	const struct class_layout *mirrored = named && named->mirror_slot ? named : NULL;
	size_t most = layout_most_slots(class, mirrored), len;
	autofree uint32_t *offsets = xcalloc(most + 1, sizeof(*offsets));
	autofree uint8_t *bytes = NULL;
	struct value_place place = place_of(f, class);

	object->target_count = layout_slot_offsets(class, mirrored, offsets);
	len = bytes_for_slots(f, class, offsets, object->target_count);
	if (len > 8ULL * object->shape.words || object->target_count >= MAX_BLOCK_OBJECTS)
		return -EBADMSG;
	bytes = xcalloc(len, 1);
	TRY(reserve_targets(f, most));
	TRY(fetch_pages_read(&f->pages, object->address, bytes, len, object->found_at));
	TRY(decode_slots(f, bytes, offsets, object->target_count,
			 f->targets.items + f->targets.len));
	object->has_value = value_place_is_used(&place);
	object->value = value_from_fields(&place, bytes);
	if (class->klass.shape == KLASS_STACK_CHUNK)
		return add_frames(f, index, stack_chunk_frames(class, object->address, bytes),
				  object->found_at);
	if (!mirrored)
		return 0;
	object->shape.class = mirror_class_of(mirrored);
	return add_constants(f, index, mirrored);
}

static int read_digest(struct fetcher *f, struct fetched_object *object, const struct klass *klass,
		       uint32_t length)
{
	uint64_t body = (uint64_t)length << klass->element_shift;
	struct digester digester = { 0 };
	uint8_t piece[PIECE_BYTES];

	object->has_value = true;
	object->lacks_digest = body > CHUNK_BYTES;
	if (object->lacks_digest)
		return 0;
	while (digester.bytes < body) {
		size_t len = MIN(body - digester.bytes, PIECE_BYTES);

		TRY(fetch_pages_read(&f->pages,
				     object->address + klass->base_bytes + digester.bytes, piece,
				     len, object->found_at));
		digest_add(&digester, f->key, piece, len);
	}
	object->value = digest_finish(&digester, klass->base_bytes, 8ULL * object->shape.words);
	return 0;
}

/* -EBADMSG or -EFAULT if there is no object. */
static int read_head(struct fetcher *f, vaddr_t address, uint64_t found_at,
		     uint8_t head[OBJECT_HEAD_BYTES], const struct class_layout **class,
		     uint64_t *bytes)
{
	const struct object_layout *layout = &f->heap->layouts.objects;
	uint64_t key;

	TRY(fetch_pages_read(&f->pages, address, head, layout->length_offset, found_at));
	key = object_key(layout, head);
	*class = key ? layouts_read(&f->heap->layouts, object_key_klass(layout, key)) : NULL;
	if (!*class)
		return -EBADMSG;
	TRY(fetch_pages_read(&f->pages, address, head,
			     MIN((*class)->klass.base_bytes, OBJECT_HEAD_BYTES), found_at));
	*bytes = classes_object_size(f->heap->gc->classes, &(*class)->klass, head);
	return *bytes ? 0 : -EBADMSG;
}

/* A header alone proves nothing: under compact headers, two references in a row can read as one. */
static int check_guess(struct fetcher *f, const struct fetched_object *object)
{
	const struct address_range *range = listed_range(f, object->address);
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	const struct class_layout *class;
	vaddr_t at = object->address;
	uint64_t bytes;

	for (unsigned i = 0; range && at < range->end && i <= NEIGHBOURS_OF_GUESS; i++, at += bytes)
		TRY(read_head(f, at, object->found_at, head, &class, &bytes));
	return range && at > range->end ? -EBADMSG : 0;
}

/* Fails as read_head() does. Leaves its targets just beyond those in the list. */
static int read_object(struct fetcher *f, uint32_t index, struct fetched_object *object)
{
	const struct object_layout *layout = &f->heap->layouts.objects;
	uint8_t head[OBJECT_HEAD_BYTES] = { 0 };
	const struct class_layout *class;
	uint64_t bytes;

	TRY(object->is_guess ? check_guess(f, object) : 0);
	TRY(read_head(f, object->address, object->found_at, head, &class, &bytes));
	if (class->klass.is_filler)
		return -EBADMSG;
	object->shape = (struct shape){ instance_class_of(class), bytes / 8 };
	object->first_target = f->targets.len;
	if (!klass_is_array(&class->klass))
		return read_fields(f, index, object, class, head);
	if (class->element != T_OBJECT)
		return f->key ? read_digest(f, object, &class->klass,
					    load_u32(head, layout->length_offset)) :
				0;
	object->target_count = load_u32(head, layout->length_offset);
	TRY(reserve_targets(f, object->target_count));
	return read_elements(f, object->address + class->klass.base_bytes, object->target_count,
			     object->found_at, f->targets.items + f->targets.len);
}

/* It was dequeued after its holder was read, so the whole backlog behind it may be cut off. */
static bool is_dequeued(const struct fetcher *f, const struct fetched_object *object)
{
	for (size_t i = object->first_target; i < object->first_target + object->target_count; i++)
		if (f->targets.items[i] == object->address)
			return library_links_dequeued_to_itself(
				layout_of_class(&f->heap->layouts, object->shape.class)
					->klass.name);
	return false;
}

static int read_wanted(struct fetcher *f)
{
	for (; f->next < f->objects.len; f->next++) {
		struct fetched_object object = f->objects.items[f->next];
		uint64_t found_at;
		int ret;

		f->pages.newest_references_at = object.found_at;
		if (object.is_read || (f->reads_only_counted && !object.is_counted))
			continue;
		ret = read_object(f, f->next, &object);
		found_at = f->pages.newest_references_at;
		if (ret == -EBADMSG || ret == -EFAULT)
			continue;
		TRY(ret);
		if (f->is_strict &&
		    (f->objects.len > MAX_STRICT_OBJECTS || is_dequeued(f, &object)))
			return -EBUSY;
		f->targets.len += object.target_count;
		object.is_read = true;
		f->objects.items[f->next] = object;
		f->depth = MIN(object.depth + 1, LIST_DEPTH);
		for (size_t i = object.first_target; i < f->targets.len; i++)
			TRY(want(f, &f->targets.items[i],
				 object.is_counted ? FETCH_COUNTED : FETCH_LATER, found_at));
	}
	return 0;
}

int fetcher_run(struct fetcher *f)
{
	do {
		f->next = MIN(f->next, f->reread_from);
		f->reread_from = SIZE_MAX;
		TRY(read_wanted(f));
	} while (f->reread_from != SIZE_MAX);
	return heap_confirm(f->heap, 0);
}

/* Takes a later version of an object's references. Returns 1 if any is new. */
static int add_later_targets(struct fetcher *f, uint32_t index, vaddr_t *targets, uint64_t found_at)
{
	const struct fetched_object object = f->objects.items[index];
	int changed = 0;

	f->depth = object.depth;
	for (uint32_t i = 0; i < object.target_count; i++) {
		vaddr_t first = f->targets.items[object.first_target + i];

		if (fetcher_has(f, first) &&
		    targets[i] == f->objects.items[fetched_index(first)].address)
			continue;
		TRY(want(f, &targets[i], FETCH_LATER, found_at));
		if (targets[i] <= NOWHERE || targets[i] == first ||
		    (*map_at(&f->added_edges, hash_mix(hash_word(index), targets[i]) | 1))++)
			continue;
		arena_push(f->arena, &f->edges,
			   (struct fetched_edge){ index, NO_INDEX, i, targets[i] });
		changed = 1;
	}
	return changed;
}

static int read_fields_again(struct fetcher *f, const struct fetched_object *object,
			     const struct class_layout *class, uint64_t since, vaddr_t *targets)
{
	autofree uint32_t *offsets = xcalloc(layout_most_slots(class, NULL), sizeof(*offsets));
	size_t count = layout_slot_offsets(class, NULL, offsets);
	size_t len = bytes_for_slots(f, class, offsets, count);
	autofree uint8_t *bytes = xcalloc(len, 1);

	TRY(fetch_pages_read(&f->pages, object->address, bytes, len, since));
	return decode_slots(f, bytes, offsets, count, targets);
}

/* From pages that are no older than the read numbered `since`. */
static int read_object_again(struct fetcher *f, uint32_t index, const struct class_layout *class,
			     uint64_t since)
{
	const struct fetched_object *object = &f->objects.items[index];
	autofree vaddr_t *targets = xcalloc(object->target_count, sizeof(*targets));

	f->pages.newest_references_at = since;
	TRY(klass_is_array(&class->klass) ?
		    read_elements(f, object->address + class->klass.base_bytes,
				  object->target_count, since, targets) :
		    read_fields_again(f, object, class, since, targets));
	return add_later_targets(f, index, targets, f->pages.newest_references_at);
}

/* Whether it is deep in a list, and leads to no further object like itself. */
static bool ends_list(const struct fetcher *f, size_t index)
{
	const struct fetched_object *object = &f->objects.items[index];

	for (size_t i = 0; object->depth == LIST_DEPTH && i < object->target_count; i++) {
		vaddr_t next = f->targets.items[object->first_target + i];

		if (fetcher_has(f, next) && fetched_index(next) > index &&
		    f->objects.items[fetched_index(next)].shape.class == object->shape.class)
			return false;
	}
	return object->depth == LIST_DEPTH;
}

int fetcher_read_again(struct fetcher *f)
{
	size_t read_once_from = f->rereadings++ <= EARLY_RUNS ? f->read_once_from : SIZE_MAX;
	uint64_t since = f->pages.reads + 1;
	int changed = 0;

	f->read_once_from = f->next;
	for (size_t i = f->first_of_listing, end = f->next; i < end; i++) {
		const struct fetched_object *object = &f->objects.items[i];
		const struct class_layout *class =
			layout_of_class(&f->heap->layouts, object->shape.class);
		bool is_long_array =
			object->target_count >= LEAST_REREAD_SLOTS && klass_is_array(&class->klass);
		bool may_have_grown = i >= read_once_from &&
				      (end - i <= LAST_OBJECTS || ends_list(f, i)) &&
				      !listed_range(f, object->address);
		int ret;

		if (!object->target_count || object->shape.class != instance_class_of(class) ||
		    !(is_long_array || may_have_grown))
			continue;
		ret = read_object_again(f, i, class, since);
		TRY(ret == -EFAULT ? 0 : ret);
		changed |= ret > 0;
	}
	return heap_confirm(f->heap, changed);
}
