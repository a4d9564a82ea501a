/* The threads that copy chunks to the spool, and note where each points. */
#include "scan/dump/dumper.h"

/* Reading more one by one takes as long as copying the chunk again. */
#define MAX_TIES 1024
#define MAX_TARGETS 64
#define TIE_BATCH 256
/* A null can have a colour. No heap starts this low. */
#define LOWEST_ADDRESS (64 * KIB)

#define hot static inline __attribute__((always_inline))
#define cold static __attribute__((noinline))

struct copier {
	struct dump *dump;
	struct object_layout layout;
	struct type_cache cache;
	struct chunk *chunk;
	vaddr_t start, end; /* of what `bytes` holds */
	uint8_t bytes[CHUNK_BYTES + OBJECT_HEAD_BYTES];
	uint64_t starts[CHUNK_BYTES / 512 + 1];
	struct address_range home, noted; /* places to which a reference needs no note */
	uint64_t *targets; /* a bit for each place */
	int failure;
	bool locked;
};

int dump_confirm(const struct dump *dump, int result)
{
	uint64_t era;

	TRY(dump->gc->backend->era(dump->gc, &era));
	return era == dump->era ? result : -EBUSY;
}

int dump_resolve(struct dump *dump, uint64_t word, vaddr_t found[2])
{
	found[0] = word;
	return dump->gc->backend->resolve ? dump->gc->backend->resolve(dump->gc, word, found) :
					    word != 0;
}

/* The lock is kept for the rest of the chunk: after a relocation nearly every colour is stale. */
cold vaddr_t resolve(struct copier *c, uint64_t word)
{
	vaddr_t found[2];
	int count;

	if (!c->locked)
		pthread_mutex_lock(&c->dump->lock);
	c->locked = true;
	count = c->failure ?: dump_resolve(c->dump, word, found);
	c->failure = MIN(count, 0);
	return count > 0 ? found[count - 1] : NOWHERE;
}

static int unlock(struct copier *c, int result)
{
	if (c->locked)
		pthread_mutex_unlock(&c->dump->lock);
	result = c->failure ?: result;
	c->locked = false;
	c->failure = 0;
	return result;
}

hot vaddr_t decode(struct copier *c, uint64_t word, bool narrow)
{
	const struct gc *gc = c->dump->gc;

	if (narrow)
		return word ? c->layout.oop_base + (word << c->layout.oop_shift) : 0;
	if (word < LOWEST_ADDRESS)
		return 0;
	if (unlikely(word & gc->stale_colours))
		return resolve(c, word);
	return (word >> gc->colour_bits & gc->address_mask) | gc->address_base;
}

static bool within(struct address_range range, vaddr_t address)
{
	return address - range.start < range.end - range.start;
}

static void note_target(struct copier *c, vaddr_t slot, vaddr_t target)
{
	const struct atlas *atlas = &c->dump->atlas;
	const struct place *place = atlas_find(atlas, target);
	struct chunk *chunk = c->chunk;
	size_t index;

	if ((!place || place->fickle) && chunk->ties.len < MAX_TIES) {
		if (target != NOWHERE)
			vec_push(&chunk->ties, (struct tie){ slot, target });
		return;
	}
	chunk->points_beyond_view |= !place;
	if (!place)
		return;
	chunk->points_to_fickle |= place->fickle;
	index = place - atlas->places.items;
	c->targets[index / 64] |= 1ULL << index % 64;
	c->noted = (struct address_range){ place->start, place->end };
}

/* A wide reference is spooled as a plain address. */
hot void scan_slot(struct copier *c, uint8_t *slot, bool narrow)
{
	vaddr_t target = decode(c, narrow ? load_u32(slot, 0) : load_u64(slot, 0), narrow);

	if (!narrow)
		memcpy(slot, &target, sizeof(target));
	if (target && !within(c->home, target) && !within(c->noted, target))
		note_target(c, c->start + (slot - c->bytes), target);
}

hot void scan_slots(struct copier *c, uint8_t *first, uint64_t len, bool narrow)
{
	for (uint64_t at = 0; at < len; at += narrow ? 4 : 8)
		scan_slot(c, first + at, narrow);
}

static vaddr_t decode_as(struct copier *c, enum role role, uint64_t word)
{
	if (role == ROLE_FRAME_HALF || (role == ROLE_FIELD && c->layout.compressed_oops))
		return decode(c, (uint32_t)word, true);
	return role == ROLE_FIELD || !word ? decode(c, word, false) : resolve(c, word);
}

static int read_handle(struct copier *c, vaddr_t slot, vaddr_t *target)
{
	uint64_t word = 0;
	int ret = slot ? mem_u64(c->dump->gc->vm->mem, slot, &word) : 0;

	*target = ret ? 0 : decode_as(c, ROLE_CONSTANTS, word);
	return ret == -EFAULT ? 0 : ret;
}

/* Returns 0 for a mirror that stands for no class: a spare, or that of one that is gone. */
cold int scan_mirror(struct copier *c, uint8_t *object, const struct type *class, uint64_t bytes)
{
	struct types *types = &c->dump->types;
	vaddr_t klass = load_u64(object, types->roots.mirror_klass), target;
	struct mirror mirror = { klass ? types_read(types, klass) : NULL,
				 c->start + (object - c->bytes) };
	unsigned width = c->layout.compressed_oops ? 4 : 8;

	/* A primitive type's. */
	if (!klass)
		return 1;
	if (!mirror.type || mirror.type->klass.is_filler)
		return 0;
	TRY(read_handle(c, mirror.type->mirror_slot, &target));
	if (target != mirror.address)
		return 0;
	vec_for_each(member, &mirror.type->statics) {
		if (member->offset < class->klass.base_bytes ||
		    member->offset + (uint64_t)(member->basic == OBJECT ?
							width :
							basic_bytes(member->basic)) >
			    bytes)
			return -EBADMSG;
		if (member->basic == OBJECT)
			scan_slot(c, object + member->offset, c->layout.compressed_oops);
	}
	TRY(read_handle(c, mirror.type->constants_slot, &target));
	if (target)
		vec_push(&c->chunk->ties,
			 (struct tie){ mirror.type->constants_slot, target, ROLE_CONSTANTS });
	vec_push(&c->chunk->mirrors, mirror);
	return 1;
}

static uint32_t int_field(const struct type *type, const uint8_t *object, const char *name)
{
	vec_for_each(field, &type->fields)
		if (field->basic == INT && !strcmp(field->name, name))
			return load_u32(object, field->offset);
	return 0;
}

/* Any word in the frames of a parked virtual thread may be a reference. */
cold void scan_frames(struct copier *c, const uint8_t *object, const struct type *type)
{
	vaddr_t stack = c->start + (object - c->bytes) + type->klass.base_bytes;
	vaddr_t end = MIN(stack + 8ULL * int_field(type, object, "size"), c->end);

	for (vaddr_t at = stack + 8ULL * int_field(type, object, "sp"); at < end; at += 4) {
		for (enum role role = at % 8 ? ROLE_FRAME_HALF : ROLE_FRAME_WORD;
		     role <= (c->layout.compressed_oops ? ROLE_FRAME_HALF : ROLE_FRAME_WORD);
		     role++) {
			vaddr_t target = decode_as(c, role, load_u64(c->bytes, at - c->start));

			if (atlas_find(&c->dump->atlas, target))
				vec_push(&c->chunk->ties, (struct tie){ at, target, role });
		}
	}
}

/* Returns whether the object belongs in the dump. */
hot int scan_object(struct copier *c, uint8_t *object, const struct type *type, uint64_t bytes,
		    bool narrow)
{
	int ret = 1;

	if (type->klass.shape == KLASS_OBJECT_ARRAY)
		scan_slots(c, object + type->klass.base_bytes,
			   (uint64_t)load_u32(object, c->layout.length_offset) * (narrow ? 4 : 8),
			   narrow);
	if (unlikely(type->klass.shape == KLASS_MIRROR))
		ret = scan_mirror(c, object, type, bytes);
	if (unlikely(type->klass.shape == KLASS_STACK_CHUNK))
		scan_frames(c, object, type);
	for (size_t i = 0; ret > 0 && i < type->references.len; i++)
		scan_slot(c, object + type->references.items[i], narrow);
	return ret;
}

cold const struct type *look_up(struct copier *c, uint64_t key)
{
	struct type *type =
		key ? types_read(&c->dump->types, object_key_klass(&c->layout, key)) : NULL;

	if (!type)
		return NULL;
	type->has_objects = type->mirror_slot && !type->klass.is_filler;
	*type_cache_place(&c->cache, key) = (struct cached_type){ key, type };
	return type;
}

hot uint64_t size_of(const struct copier *c, const struct type *type, const uint8_t *object)
{
	if (likely(type->klass.shape == KLASS_INSTANCE))
		return align_up(type->klass.base_bytes, c->layout.alignment);
	return classes_object_size(c->dump->gc->classes, &type->klass, object);
}

/* Takes the objects that the copy holds whole, and moves the cursor past them. */
hot int scan_as(struct copier *c, const struct lot *lot, struct cursor *cursor, vaddr_t limit,
		bool narrow)
{
	/* Beyond this a head may be cut. */
	vaddr_t stop = c->end < limit ? c->end - OBJECT_HEAD_BYTES : limit, at = cursor->at;

	while (at < stop) {
		uint8_t *object = c->bytes + (at - c->start);
		uint64_t key = object_key(&c->layout, object), bytes;
		const struct cached_type *cached = type_cache_place(&c->cache, key);
		const struct type *type =
			likely(cached->key == key) ? cached->type : look_up(c, key);
		int ret = 0;

		bytes = type ? size_of(c, type, object) : 0;
		if (unlikely(!bytes ||
			     (bytes > MIN(cursor->end, limit) - at && !type->klass.is_filler)))
			return -EBADMSG;
		if (unlikely(type->klass.is_filler || !type->mirror_slot)) {
			/* The collector may have grown a filler over dead objects since the census.
			 */
			bytes = MIN(bytes, MIN(cursor->end, limit) - at);
		} else if (likely(bytes <= c->end - at)) {
			ret = scan_object(c, object, type, bytes, narrow);
		} else if (at > c->start) {
			break;
		} else if (klass_is_array(&type->klass)) {
			c->chunk->array =
				(struct large_array){ type, at, at + bytes,
						      load_u32(object, c->layout.length_offset) };
			return 0;
		} else if (type->klass.shape == KLASS_STACK_CHUNK) {
			ret = scan_object(c, object, type, bytes, narrow);
		} else {
			c->chunk->oversized++;
		}
		TRY(ret);
		c->starts[at / 512 - c->start / 512] |= (uint64_t)ret << at / 8 % 64;
		c->chunk->end = at += bytes;
		if (unlikely(at == cursor->end)) {
			cursor->at = at;
			at = lot_advance(lot, cursor) ? cursor->at : limit;
		}
	}
	cursor->at = MIN(at, cursor->end);
	return 0;
}

static void scan_slice(struct copier *c, struct cursor *cursor)
{
	struct chunk *chunk = c->chunk;
	struct address_range elements;

	cursor->at = chunk->end = MIN(c->end, chunk->array.end);
	elements = chunk_elements(chunk);
	if (chunk->array.type->element == OBJECT)
		scan_slots(c, c->bytes + (elements.start - c->start), elements.end - elements.start,
			   c->layout.compressed_oops);
}

/* Joins places across ever wider gaps, until few ranges cover them all. */
static void list_targets(struct copier *c)
{
	const struct atlas *atlas = &c->dump->atlas;
	address_ranges *ranges = &c->chunk->targets;

	for (uint64_t gap = 0; !gap || ranges->len > MAX_TARGETS; gap = 4 * gap + MIB) {
		ranges->len = 0;
		for (size_t i = 0; i < howmany(atlas->places.len, 64); i++) {
			for (uint64_t word = c->targets[i]; word && ranges->len <= MAX_TARGETS;
			     word &= word - 1) {
				const struct place *place =
					&atlas->places.items[64 * i + __builtin_ctzll(word)];

				if (ranges->len && place->start - vec_last(ranges)->end <= gap)
					vec_last(ranges)->end = place->end;
				else
					vec_push(ranges, (struct address_range){ place->start,
										 place->end });
			}
		}
	}
}

/* Copies from the chunk's start towards `limit`, and leaves the cursor where the chunk ends. */
static int fill(struct copier *c, const struct lot *lot, struct chunk *chunk, vaddr_t limit,
		struct cursor *cursor)
{
	struct dump *dump = c->dump;
	const struct place *home = atlas_find(&dump->atlas, chunk->from.at);
	int ret = 0;

	*cursor = chunk->from;
	c->chunk = chunk;
	c->start = cursor->at;
	c->end = MIN(c->start + CHUNK_BYTES, chunk->array.type ? chunk->array.end : limit);
	c->home = c->noted = (struct address_range){ home->start, home->end };
	memset(c->starts, 0, sizeof(c->starts));
	memset(c->targets, 0, howmany(dump->atlas.places.len, 64) * sizeof(*c->targets));
	TRY(dump_confirm(dump, mem_read(dump->gc->vm->mem, c->start, c->bytes, c->end - c->start)));
	if (!chunk->array.type)
		ret = c->layout.compressed_oops ? scan_as(c, lot, cursor, limit, true) :
						  scan_as(c, lot, cursor, limit, false);
	if (chunk->array.type)
		scan_slice(c, cursor);
	TRY(dump_confirm(dump, unlock(c, ret)));
	TRY(spool_write(dump, chunk, c->bytes));
	list_targets(c);
	if (!chunk->array.type)
		chunk->starts = memcpy(xrealloc(NULL, chunk_start_words(chunk), 8), c->starts,
				       8 * chunk_start_words(chunk));
	chunk->due = false;
	return 0;
}

static int copy_again(struct copier *c, const struct lot *lot, struct chunk *chunk)
{
	vaddr_t end = chunk->end;
	struct cursor cursor;
	int ret = fill(c, lot, chunk, end, &cursor);

	if (!ret && chunk->end != end)
		ret = -EBADMSG;
	chunk->end = end;
	if (ret < 0)
		chunk_clear(chunk);
	return ret;
}

static int copy_next(struct copier *c, struct lot *lot)
{
	struct dump *dump = c->dump;
	struct chunk chunk = { lot->cursor, .extent = spool_claim(dump) };
	struct cursor cursor;
	int ret;

	if (lot->cursor.at < lot->array.end)
		chunk.array = lot->array;
	ret = fill(c, lot, &chunk, lot->end, &cursor);
	if (ret < 0) {
		chunk_clear(&chunk);
		pthread_mutex_lock(&dump->lock);
		vec_push(&dump->free_extents, chunk.extent);
		pthread_mutex_unlock(&dump->lock);
		return ret;
	}
	lot->cursor = cursor;
	lot->array = chunk.array;
	vec_push(&lot->chunks, chunk);
	dump->spooled_bytes += chunk.end - chunk.from.at;
	dump_show_progress(dump, "copying", dump->spooled_bytes);
	return 0;
}

static int retie(struct copier *c, struct tie **ties, size_t count)
{
	struct mem *mem = c->dump->gc->vm->mem;
	struct mem_span spans[TIE_BATCH];
	uint64_t words[TIE_BATCH] = { 0 };

	for (size_t i = 0; i < count; i++)
		spans[i] = (struct mem_span){ ties[i]->slot, &words[i], ties[i]->slot % 8 ? 4 : 8 };
	TRY(dump_confirm(c->dump, mem_gather(mem, spans, count)));
	for (size_t i = 0; i < count; i++)
		words[i] = decode_as(c, ties[i]->role, words[i]);
	TRY(unlock(c, 0));
	for (size_t i = 0; i < count; i++)
		*ties[i] = (struct tie){ ties[i]->slot, words[i], ties[i]->role };
	return 0;
}

static int refresh(struct copier *c, struct chunk *chunk)
{
	struct tie *batch[TIE_BATCH];
	size_t count = 0;

	vec_for_each(tie, &chunk->ties) {
		if (tie->stale)
			batch[count++] = tie;
		if (count == TIE_BATCH) {
			TRY(retie(c, batch, count));
			count = 0;
		}
	}
	TRY(retie(c, batch, count));
	chunk->has_stale_ties = false;
	return 0;
}

static int why_stop(const struct dump *dump)
{
	return dump->failure ?: dump->vigil->stop;
}

static int copy_lot(struct copier *c, struct lot *lot)
{
	vec_for_each(chunk, &lot->chunks) {
		TRY(why_stop(c->dump));
		if (chunk->due)
			TRY(copy_again(c, lot, chunk));
		else if (chunk->has_stale_ties)
			TRY(refresh(c, chunk));
	}
	while (lot_advance(lot, &lot->cursor))
		TRY(why_stop(c->dump) ?: copy_next(c, lot));
	return 0;
}

static void *work(void *state)
{
	struct copier *c = state;
	struct dump *dump = c->dump;

	for (size_t i; !why_stop(dump) && (i = dump->next_work++) < dump->work.len;) {
		struct lot *lot = dump->work.items[i];
		int ret = copy_lot(c, lot), none = 0;

		if (ret == -EBADMSG || ret == -EFAULT)
			lot->broken = true;
		else if (ret < 0)
			atomic_compare_exchange_strong(&dump->failure, &none, ret);
	}
	return NULL;
}

int dump_copy(struct dump *dump)
{
	unsigned count = MIN(dump->options->limits.threads, dump->work.len);
	autofree struct copier *copiers = xcalloc(count + 1, sizeof(*copiers));
	int ret = 0;

	dump->next_work = 0;
	dump->failure = 0;
	for (unsigned i = 0; i < MAX(count, 1); i++) {
		copiers[i].dump = dump;
		copiers[i].layout = dump->types.layout;
		copiers[i].targets = xcalloc(dump->atlas.places.len / 64 + 1, sizeof(uint64_t));
	}
	vigil_run(dump->vigil, work, copiers, sizeof(*copiers), count);
	for (unsigned i = 0; i < MAX(count, 1); i++)
		free(copiers[i].targets);
	vec_for_each(lot, &dump->work)
		if ((*lot)->broken) {
			(*lot)->part->fleeting = true;
			ret = -EBADMSG;
		}
	return why_stop(dump) ?: ret;
}
