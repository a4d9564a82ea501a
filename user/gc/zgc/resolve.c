/*
 * Coloured pointers. A relocation leaves references as they were, and the next marking or a load
 * barrier brings each up to date. Until then its colour says to look in the forwarding table.
 */
#include "gc/zgc/zgc.h"

#define MAX_ENTRIES (1 << 20)
#define MAX_COPIED_BYTES (24 * MIB)
#define ENTRIES_PER_READ 8
/* One small read costs as much as copying this many entries more. */
#define ENTRIES_PER_CALL 1024
#define REMEMBERED_BITS 0x30
#define REMAPPED_BITS 0xf000

void z_tables_free(struct z_tables *tables)
{
	vec_for_each(table, &tables->all)
		free(table->copy);
	vec_free(&tables->all);
	map_free(&tables->by_granule);
	*tables = (struct z_tables){ 0 };
}

void z_resolve_from(struct zgc *z, const struct z_state *state, bool unfinished)
{
	uint64_t marked = 3 * (z->gc.address_mask + 1);
	bool generational = z->variant == Z_GENERATIONAL;

	for (size_t i = 0; i < z->generation_count; i++)
		if (z_last_marked(state->of[i]) != z_last_marked(z->listed.of[i]) ||
		    z_relocations(state->of[i]) != z_relocations(z->listed.of[i]) ||
		    z->listed_unfinished)
			z_tables_free(&z->tables[i]);
	z->listed = *state;
	z->listed_unfinished = unfinished;
	z->gc.stale_colours = (generational ? REMAPPED_BITS : marked) & ~state->good;
	z->gc.colour_bits = generational ? 13 + z_colour_number(state->good) : 0;
}

static int read_table(const struct zgc *z, unsigned generation, uint64_t granule,
		      struct z_table *table)
{
	struct mem *mem = z->gc.vm->mem;
	struct z_page page;
	uint64_t object, start;

	if (z->variant == Z_11) {
		TRY(mem_u64(mem, z->page_table + 8 * granule, &object));
		if (!(object & 1))
			return 0;
		TRY(z_page_read(z, object - 1, &page));
		*table = (struct z_table){ page.start, page.entries, page.entry_count,
					   z_shift_of(z, &page) };
		return 0;
	}
	TRY(mem_u64(mem, z->generations[generation].forwardings + 8 * granule, &object));
	if (!object)
		return 0;
	TRY(mem_gather(
		mem,
		(struct mem_span[]){ MEM_SPAN(object, start),
				     MEM_SPAN(object + z->at.forwarding_length, table->count),
				     MEM_SPAN(object + FORWARDING_SHIFT, table->shift) },
		3));
	table->start = z->base + start;
	table->entries = object + z->at.forwarding_size;
	return 0;
}

/* Sets *table to NULL if the last relocation of that generation left the address alone. */
static int table_at(struct zgc *z, unsigned generation, vaddr_t address, struct z_table **table)
{
	struct z_tables *tables = &z->tables[generation];
	uint64_t granule = z_granule_of(z, address);
	const uint64_t *index = map_find(&tables->by_granule, granule + 1);
	struct z_table read = { 0 };

	*table = NULL;
	/* By mark end all references are up to date, and the tables are being replaced. */
	if (z->listed.of[generation].phase == Z_MARK_COMPLETE || granule >= z->granule_count)
		return 0;
	if (!index) {
		TRY(z_state_confirm(z, &z->listed, read_table(z, generation, granule, &read)));
		if (read.count > MAX_ENTRIES || !powerof2(read.count) ||
		    read.shift > Z_GRANULE_SHIFT)
			return -EBADMSG;
		*map_at(&tables->by_granule, granule + 1) = tables->all.len;
		vec_push(&tables->all, read);
	}
	*table = index ? &tables->all.items[*index] : vec_last(&tables->all);
	if (!(*table)->count)
		*table = NULL;
	return 0;
}

/* Copies a table once reading it entry by entry has cost as much. The oldest copies make room. */
static int copy_if_worthwhile(struct zgc *z, struct z_tables *tables, struct z_table *table)
{
	uint64_t *copy;
	int ret;

	if (++table->reads * ENTRIES_PER_CALL < table->count)
		return 0;
	while (tables->copied_bytes + 8 * table->count > MAX_COPIED_BYTES) {
		struct z_table *evicted = &tables->all.items[tables->hand++ % tables->all.len];

		tables->copied_bytes -= evicted->copy ? 8 * evicted->count : 0;
		free(evicted->copy);
		evicted->copy = NULL;
	}
	copy = xrealloc(NULL, table->count, 8);
	ret = z_state_confirm(z, &z->listed,
			      mem_read(z->gc.vm->mem, table->entries, copy, 8 * table->count));
	table->reads = 0;
	table->copy = ret ? NULL : copy;
	tables->copied_bytes += ret ? 0 : 8 * table->count;
	if (ret)
		free(copy);
	return ret;
}

/* Returns 1, with the new address, if the object that was at *address has been copied. */
static int forward(struct zgc *z, unsigned generation, vaddr_t *address)
{
	uint64_t words[ENTRIES_PER_READ], index, slot, fetched = 0;
	struct z_table *table;
	struct z_entry entry;

	TRY(table_at(z, generation, *address, &table));
	if (!table)
		return 0;
	if (!table->copy)
		TRY(copy_if_worthwhile(z, &z->tables[generation], table));
	index = (*address - table->start) >> table->shift;
	slot = forwarding_first_slot(index);
	for (uint64_t probes = 0; probes < table->count; probes++, slot++) {
		uint64_t group;

		slot &= table->count - 1;
		group = table->entries + 8 * (slot - slot % ENTRIES_PER_READ);
		if (!table->copy && group != fetched)
			TRY(z_state_confirm(
				z, &z->listed,
				mem_read(z->gc.vm->mem, fetched = group, words, sizeof(words))));
		if (!z_entry_decode(
			    z, table->copy ? table->copy[slot] : words[slot % ENTRIES_PER_READ],
			    &entry))
			break;
		if (entry.from_index == index) {
			*address = entry.to;
			return 1;
		}
	}
	return 0;
}

/* A stack holds plain addresses, and is brought up to date lazily: one may be old or new. */
static int resolve_plain(struct zgc *z, vaddr_t address, vaddr_t found[2])
{
	int moved;

	found[0] = found[1] = address;
	moved = forward(z, Z_YOUNG, &found[1]) ?: forward(z, Z_OLD, &found[1]);
	return moved < 0 ? moved : 1 + moved;
}

/* Which generations have relocated since the pointer was coloured. */
static int resolve_generational(struct zgc *z, uint64_t word, vaddr_t found[2])
{
	unsigned colour = z_colour_number(word), missed = colour ^ z_colour_number(z->listed.good);
	int moved = 0;

	if (word - z->base <= z->gc.address_mask)
		return resolve_plain(z, word, found);
	found[0] = word >> (13 + colour);
	if ((word & REMAPPED_BITS) != 1U << (12 + colour) ||
	    found[0] - z->base > z->gc.address_mask)
		return 0;
	/* With both missed, both remembered bits say that it pointed into the old generation. */
	if (missed == 1 || (missed == 3 && (word & REMEMBERED_BITS) != REMEMBERED_BITS))
		moved = forward(z, Z_YOUNG, found);
	if (!moved && missed & 2)
		moved = forward(z, Z_OLD, found);
	return moved < 0 ? moved : 1;
}

int z_resolve(struct gc *gc, uint64_t word, vaddr_t found[2])
{
	struct zgc *z = zgc_of(gc);
	uint64_t colours = word / (gc->address_mask + 1);

	if (z->variant == Z_GENERATIONAL)
		return resolve_generational(z, word, found);
	if (!(colours & 7) || colours > 15)
		return 0;
	found[0] = (word & gc->address_mask) | z->base;
	if (word & gc->stale_colours)
		TRY(forward(z, 0, found));
	return 1;
}
