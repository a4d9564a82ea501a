#include "process/memory.h"

#include "base/time.h"
#include "gc/side_tables.h"
#include "hotspot/metaspace.h"
#include "hotspot/threads.h"
#include "process/direct.h"
#include "target/cgroup.h"
#include "target/malloc.h"
#include "target/resident.h"

#define TRIES 5
#define MAX_MAPPINGS (1 << 20)
#define PAGEMAP_TIMEOUT_NS (3 * NS_PER_S)
#define MALLOC_TIMEOUT_NS NS_PER_S

struct survey {
	const struct vm *vm;
	const struct process *process;
	struct capture_memory *memory;
	const address_ranges *gc_tables; /* or NULL */
	area_list areas; /* by address */
	bool found[NR_AREA_KINDS];
	VEC(struct mapping) mappings; /* the accessible ones, without their paths */
	uint64_t
		heap_inode; /* if the heap is a shared file, perhaps mapped several times; else 0 */
	struct map heap_pages;
	uint64_t committed[NR_AREA_KINDS];
	/* The last is for what the process has written to its private copies of files. */
	struct resident_bytes resident[NR_AREA_KINDS + 1];
	int pagemap, pagemap_error;
	uint64_t deadline_ns;
};

static int find_heap(struct survey *survey)
{
	return areas_of_heap(survey->vm, &survey->areas);
}

static int find_metaspace(struct survey *survey)
{
	autometaspace struct metaspace metaspace = { survey->vm };
	autovec loader_list loaders = { 0 };

	TRY(loaders_list(survey->vm, &loaders));
	vec_for_each(loader, &loaders)
		TRY(metaspace_add(&metaspace, loader));
	if (!metaspace.used)
		return -ENOTSUP;
	survey->memory->parts[MEMORY_METASPACE].used = metaspace.used;
	survey->memory->class_space.used = metaspace.class_used;
	vec_for_each(area, &metaspace.areas)
		vec_push(&survey->areas, *area);
	return 0;
}

static int find_code(struct survey *survey)
{
	uint64_t used;

	TRY(areas_of_code(survey->vm, &survey->areas, &used));
	survey->memory->parts[MEMORY_CODE_CACHE].used = used;
	return 0;
}

static int find_stacks(struct survey *survey)
{
	size_t before = survey->areas.len;

	TRY(areas_of_stacks(survey->vm, &survey->areas));
	survey->memory->threads = survey->areas.len - before;
	return 0;
}

static int find_gc_tables(struct survey *survey)
{
	if (!survey->gc_tables)
		return -ENOTSUP;
	vec_for_each(table, survey->gc_tables)
		vec_push(&survey->areas, (struct area){ table->start, table->end, AREA_GC_TABLE });
	return 0;
}

static bool find(struct survey *survey, int (*finder)(struct survey *survey))
{
	size_t before = survey->areas.len;
	int ret = -E_CHANGED;

	for (unsigned i = 0; i < TRIES && ret == -E_CHANGED; i++) {
		time_sleep_ns(i * NS_PER_MS);
		ret = finder(survey);
		if (ret < 0)
			survey->areas.len = before;
	}
	return ret == 0;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct area *)a)->start, ((const struct area *)b)->start);
}

static void find_areas(struct survey *survey)
{
	survey->found[AREA_HEAP] = find(survey, find_heap);
	survey->found[AREA_METADATA] = find(survey, find_metaspace);
	survey->found[AREA_CODE] = find(survey, find_code);
	survey->found[AREA_STACK] = find(survey, find_stacks);
	survey->found[AREA_GC_TABLE] = find(survey, find_gc_tables);
	vec_sort(&survey->areas, by_start);
}

static int keep_mapping(const struct mapping *mapping, void *context)
{
	struct survey *survey = context;

	if (mapping->is_readable) {
		vec_push(&survey->mappings, *mapping);
		vec_last(&survey->mappings)->path = NULL;
	}
	return survey->mappings.len > MAX_MAPPINGS ? -E2BIG : 0;
}

/* Both lists are by address. A region may have been unmapped since, so any one will do. */
static void find_heap_file(struct survey *survey, const struct capture *capture)
{
	const struct capture_region *region = capture->regions.items;
	size_t left = capture->regions.len;

	vec_for_each(mapping, &survey->mappings) {
		for (; left && region->start < mapping->start; left--)
			region++;
		if (left && region->start < mapping->end && mapping->is_shared)
			survey->heap_inode = mapping->inode;
	}
}

static void count(struct survey *survey, const struct mapping *mapping, vaddr_t start, vaddr_t end,
		  size_t kind)
{
	bool may_repeat = kind == AREA_HEAP && mapping->is_shared;

	if (!survey->pagemap_error)
		survey->pagemap_error =
			resident_count(survey->pagemap, mapping, start, end,
				       may_repeat ? &survey->heap_pages : NULL, survey->deadline_ns,
				       &survey->resident[kind]);
}

/* HotSpot commits memory by making it accessible. No address is counted twice. */
static void count_mappings(struct survey *survey)
{
	size_t next = 0;

	vec_for_each(mapping, &survey->mappings) {
		vaddr_t done = mapping->start;

		if (mapping->is_shared && mapping->inode == survey->heap_inode) {
			count(survey, mapping, mapping->start, mapping->end, AREA_HEAP);
			continue;
		}
		for (; next < survey->areas.len; next++) {
			const struct area *area = &survey->areas.items[next];
			vaddr_t start = MAX(area->start, done), end = MIN(area->end, mapping->end);

			if (start < end) {
				count(survey, mapping, start, end, area->kind);
				survey->committed[area->kind] += end - start;
				done = end;
			}
			if (area->end > mapping->end)
				break;
		}
		if (done == mapping->start && mapping->inode && mapping->is_writable &&
		    !mapping->is_shared)
			count(survey, mapping, mapping->start, mapping->end, NR_AREA_KINDS);
	}
}

static const enum memory_part part_of_area[AREA_GC_TABLE] = {
	[AREA_HEAP] = MEMORY_HEAP,
	[AREA_METADATA] = MEMORY_METASPACE,
	[AREA_CLASS_SPACE] = MEMORY_METASPACE,
	[AREA_CODE] = MEMORY_CODE_CACHE,
	[AREA_STACK] = MEMORY_THREAD_STACKS,
};

static void add_to(uint64_t *figure, uint64_t bytes)
{
	*figure = (*figure == UNKNOWN ? 0 : *figure) + bytes;
}

static void add_up_areas(struct survey *survey)
{
	struct capture_memory *memory = survey->memory;

	survey->found[AREA_CLASS_SPACE] = survey->found[AREA_METADATA];
	survey->found[AREA_HEAP] = survey->heap_inode || survey->committed[AREA_HEAP];
	if (survey->found[AREA_GC_TABLE] && !survey->pagemap_error)
		memory->unexplained[UNEXPLAINED_GC_TABLES] =
			survey->resident[AREA_GC_TABLE].anonymous;
	for (enum area_kind kind = 0; kind < AREA_GC_TABLE; kind++) {
		const struct resident_bytes *bytes = &survey->resident[kind];
		struct memory_figures *part = &memory->parts[part_of_area[kind]];

		if (survey->found[kind] && kind != AREA_HEAP)
			add_to(&part->committed, survey->committed[kind]);
		if (survey->found[kind] && !survey->pagemap_error)
			add_to(&part->resident, bytes->anonymous + bytes->file - bytes->repeated);
	}
	if (survey->found[AREA_CLASS_SPACE])
		memory->class_space.committed = survey->committed[AREA_CLASS_SPACE];
	memory->parts[MEMORY_THREAD_STACKS].used = memory->parts[MEMORY_THREAD_STACKS].resident;
}

/* Files can be mapped by the terabyte, so theirs is what is left of the kernel's count. */
static uint64_t resident_files(const struct survey *survey, const struct resident_totals *totals)
{
	uint64_t bytes = totals->file + totals->shared + (survey->heap_inode ? totals->huge : 0);

	if (totals->file == UNKNOWN || totals->shared == UNKNOWN)
		return UNKNOWN;
	for (enum area_kind kind = 0; kind < NR_AREA_KINDS; kind++)
		bytes -= MIN(bytes, survey->resident[kind].file);
	return bytes + survey->resident[NR_AREA_KINDS].anonymous;
}

/* False if the parts are more than the whole, because memory was given back meanwhile. */
static bool add_up_rest(const struct survey *survey)
{
	struct resident_totals totals = resident_totals(survey->process);
	struct capture_memory *memory = survey->memory;
	struct memory_figures *direct = &memory->parts[MEMORY_DIRECT];
	uint64_t rest;

	totals.huge = totals.huge == UNKNOWN ? 0 : totals.huge;
	memory->swap = totals.swap;
	if (totals.rss == UNKNOWN)
		return true;
	memory->rss = totals.rss + totals.huge;
	if (survey->pagemap_error || !survey->found[AREA_HEAP])
		return true;
	memory->rss_repeated = MIN(survey->resident[AREA_HEAP].repeated, memory->rss);
	rest = memory->rss -= memory->rss_repeated;
	memory->parts[MEMORY_MAPPED_FILES].resident = resident_files(survey, &totals);
	for (enum memory_part i = 0; i < NR_MEMORY_PARTS; i++) {
		if (memory->parts[i].resident == UNKNOWN)
			continue;
		if (memory->parts[i].resident > rest)
			return false;
		rest -= memory->parts[i].resident;
	}
	/* They lie among all else that came from malloc, but the JDK has written to every page. */
	if (direct->used != UNKNOWN && (!direct->used || totals.swap <= direct->used / 100)) {
		direct->resident = MIN(direct->used, rest);
		rest -= direct->resident;
	}
	memory->parts[MEMORY_UNEXPLAINED].resident = rest;
	return true;
}

static bool take_once(const struct vm *vm, const struct process *process, uint64_t direct,
		      const address_ranges *gc_tables, struct capture *capture,
		      uint64_t deadline_ns)
{
	struct capture_memory *memory = &capture->memory;
	autoclose int pagemap = resident_open(process);
	struct survey survey = { vm,
				 process,
				 memory,
				 gc_tables,
				 .pagemap = pagemap,
				 .pagemap_error = MIN(pagemap, 0),
				 .deadline_ns = deadline_ns };
	struct capture_memory blank = memory_unknown();
	bool adds_up;

	memcpy(blank.unreached_buffers, memory->unreached_buffers, sizeof(blank.unreached_buffers));
	*memory = blank;
	memory->parts[MEMORY_HEAP].used = capture->heap.used;
	memory->parts[MEMORY_HEAP].committed = capture->heap.capacity;
	memory->parts[MEMORY_DIRECT].used = memory->parts[MEMORY_DIRECT].committed = direct;
	find_areas(&survey);
	if (source_mappings(vm->source, keep_mapping, &survey) == 0 && survey.mappings.len) {
		find_heap_file(&survey, capture);
		count_mappings(&survey);
		add_up_areas(&survey);
	} else {
		survey.pagemap_error = -EIO;
	}
	adds_up = add_up_rest(&survey);
	vec_free(&survey.areas);
	vec_free(&survey.mappings);
	map_free(&survey.heap_pages);
	return adds_up;
}

/*
 * Direct buffers come from malloc too. A block with a mapping of its own is taken as resident, as
 * far as there are bytes left for it.
 */
static void add_malloc(const struct vm *vm, const struct process *process,
		       struct capture_memory *memory)
{
	uint64_t direct = memory->parts[MEMORY_DIRECT].resident, in_use;
	autoclose int pagemap = resident_open(process);
	autovec address_list threads = { 0 };
	struct malloc_survey found;

	if (pagemap < 0 || threads_list_patiently(vm, &threads) < 0 || !threads.len ||
	    malloc_survey(vm->source, pagemap, threads.items[0], time_now_ns() + MALLOC_TIMEOUT_NS,
			  &found) < 0)
		return;
	memory->malloc.arenas = found.arenas;
	memory->malloc.in_use = found.bytes - found.free;
	memory->malloc.free = found.free;
	memory->malloc.mapped = found.mapped;
	memory->unexplained[UNEXPLAINED_MALLOC_FREE] = found.free_resident;
	if (found.mapped == UNKNOWN)
		return;
	in_use = found.resident - found.free_resident + found.mapped;
	memory->unexplained[UNEXPLAINED_MALLOC_IN_USE] =
		in_use - MIN(direct == UNKNOWN ? 0 : direct, in_use);
}

/* The surest figures come first, and none may pass what is left. */
static void split_unexplained(struct capture_memory *memory)
{
	static const enum unexplained_part order[] = { UNEXPLAINED_GC_TABLES,
						       UNEXPLAINED_MALLOC_FREE,
						       UNEXPLAINED_MALLOC_IN_USE };
	uint64_t left = memory->parts[MEMORY_UNEXPLAINED].resident;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		uint64_t *part = &memory->unexplained[order[i]];

		*part = left == UNKNOWN || *part == UNKNOWN ? UNKNOWN : MIN(*part, left);
		left -= *part == UNKNOWN ? 0 : *part;
	}
	memory->unexplained[UNEXPLAINED_OTHER] = left;
}

static int list_gc_tables(struct gc *gc, const struct capture *capture, address_ranges *tables)
{
	const struct capture_space *old;

	if (!capture->generations.len)
		return -ENOTSUP;
	old = &vec_last(&capture->generations)->whole;
	return gc_side_tables(gc, (struct address_range){ old->start, old->end }, tables);
}

void memory_take(struct scan_ctx *scan, const struct process *process, struct capture *capture)
{
	const struct vm *vm = scan->gc->vm;
	uint64_t direct = direct_reserved_bytes(scan);
	uint64_t deadline_ns = time_now_ns() + PAGEMAP_TIMEOUT_NS;
	struct cgroup_memory cgroup = cgroup_memory(process);
	autovec address_ranges tables = { 0 };
	const address_ranges *known = list_gc_tables(scan->gc, capture, &tables) ? NULL : &tables;

	for (unsigned i = 0;
	     i < TRIES && !take_once(vm, process, direct, known, capture, deadline_ns); i++)
		;
	add_malloc(vm, process, &capture->memory);
	split_unexplained(&capture->memory);
	capture->memory.cgroup_usage = cgroup.usage;
	capture->memory.cgroup_limit = cgroup.limit;
}
