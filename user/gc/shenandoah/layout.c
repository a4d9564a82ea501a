/* Where Shenandoah keeps things. Little of it is exported, so most is found by its values. */
#include "gc/shenandoah/shenandoah.h"
#include "hotspot/mark.h"
#include "hotspot/perf_data.h"

#define FIRST_JDK 17
#define MAX_REGIONS (1 << 18)
#define MAX_HEAP_OBJECT (16 * KIB)

#define HEAP(member, field) VM_NEED(struct shen_layout, member, "ShenandoahHeap::" field)
#define REGION(member, field) VM_NEED(struct shen_layout, member, "ShenandoahHeapRegion::" field)

static const struct vm_need shen_needs[] = {
	VM_NEED(struct shen_layout, heap_size, "sizeof ShenandoahHeap"),
	HEAP(regions, "_regions"),
	HEAP(region_count, "_num_regions"),
	HEAP(committed, "_committed"),
	REGION(region_bytes, "RegionSizeBytes"),
	REGION(bottom, "_bottom"),
	REGION(end, "_end"),
	REGION(top, "_top"),
	REGION(state, "_state"),
	REGION(uncommitted, "_empty_uncommitted"),
	REGION(empty, "_empty_committed"),
	REGION(trash, "_trash"),
	REGION(regular, "_regular"),
	REGION(pinned, "_pinned"),
	REGION(humongous, "_humongous_start"),
	REGION(pinned_humongous, "_pinned_humongous_start"),
	REGION(continued, "_humongous_cont"),
	REGION(cset, "_cset"),
	REGION(pinned_cset, "_pinned_cset"),
};

/* A ShenandoahMarkingContext. Its flag has a cache line to itself, where there is one. */
struct marking_context {
	uint32_t shift;
	vaddr_t heap_start;
	uint64_t heap_words;
	vaddr_t bitmap;
	uint64_t bit_count;
	vaddr_t top_bitmaps, tams, biased_tams;
};

#define CONTEXT_COMPLETE (sizeof(struct marking_context) + 64)

/* Whether this build knows of generations, in any mode. Its regions then have a field more. */
static bool has_generations(const struct shen_layout *at)
{
	return at->state == at->end + 32;
}

/* Reading the Java heap at random could touch memory that the JVM never has. */
static bool peek(const struct shenandoah *shen, vaddr_t address, void *into, size_t len)
{
	return (address < shen->heap.heap_start || address > shen->heap.heap_end) &&
	       mem_read(shen->gc.vm->mem, address, into, len) == 0;
}

static void try_context(struct shenandoah *shen, vaddr_t address)
{
	vaddr_t start = shen->heap.heap_start;
	uint64_t words = (shen->heap.heap_end - start) / 8;
	uint32_t shift = __builtin_ctz(shen->gc.vm->layout.alignment / 8);
	struct marking_context context;

	if (!peek(shen, address, &context, sizeof(context)) || context.shift != shift ||
	    context.heap_start != start || context.heap_words != words ||
	    context.bit_count < 2 * words >> shift ||
	    context.tams - context.biased_tams != 8 * (start / shen->region_bytes))
		return;
	shen->at.bitmap = context.bitmap;
	shen->at.tams = context.tams;
	/* The collector that knows generations wipes its bitmap as soon as a cycle is over. */
	shen->at.bitmap_complete = has_generations(&shen->at) ? 0 : address + CONTEXT_COMPLETE;
}

/*
 * A manager's figures start two or three words after its name, and three pointers follow them: the
 * last collection's statistics, their lock, and the current one's.
 */
static vaddr_t manager_figures(const struct shenandoah *shen, vaddr_t name_field)
{
	for (vaddr_t at = name_field + 24; at >= name_field + 16; at -= 8) {
		vaddr_t next[3];
		uint64_t word;

		if (peek(shen, at + sizeof(struct shen_manager), next, sizeof(next)) &&
		    peek(shen, next[0], &word, 8) && peek(shen, next[1], &word, 8) &&
		    peek(shen, next[2], &word, 8))
			return at;
	}
	return 0;
}

static void try_manager(struct shenandoah *shen, vaddr_t field, vaddr_t value)
{
	char name[sizeof("Shenandoah Cycles")];

	if (!image_contains(shen->gc.vm->libjvm, value) || !peek(shen, value, name, sizeof(name)))
		return;
	if (!memcmp(name, "Shenandoah Cycles", sizeof(name)))
		shen->at.cycles = shen->at.cycles ?: manager_figures(shen, field);
	if (!memcmp(name, "Shenandoah Pauses", sizeof(name)))
		shen->at.pauses = shen->at.pauses ?: manager_figures(shen, field);
}

static int search_heap_object(struct shenandoah *shen, struct error *err)
{
	const struct vm *vm = shen->gc.vm;
	size_t count = MIN(shen->at.heap_size, MAX_HEAP_OBJECT) / 8;
	autofree vaddr_t *words = xcalloc(count + 1, 8);
	int ret = mem_read(vm->mem, vm->heap, words, 8 * count);

	if (ret < 0)
		return vm_read_failed(vm, ret, "Shenandoah's heap", err);
	for (size_t i = 0; i < count; i++) {
		try_context(shen, words[i]);
		try_manager(shen, vm->heap + 8 * i, words[i]);
	}
	if (!shen->at.tams)
		return vm_unknown_layout(vm, "Shenandoah's mark bitmap", err);
	if (!shen->at.cycles || !shen->at.pauses)
		return vm_unknown_layout(vm, "Shenandoah's memory managers", err);
	return 0;
}

/* Between a region's end and its top lie, in this order, the fields that are placed here. */
static bool place_region_fields(struct shen_layout *at)
{
	at->emptied_at = at->end + 16;
	at->top_before_promotion = at->end + 24;
	at->fill_boundary = at->state + 8;
	at->record_size = at->top + 8;
	return at->bottom < at->end && at->end < SHEN_MAX_RECORD &&
	       at->state == at->end + (has_generations(at) ? 32 : 24) &&
	       at->top == at->state + (has_generations(at) ? 16 : 8) &&
	       at->record_size <= SHEN_MAX_RECORD;
}

static bool is_generational(const struct vm *vm)
{
	char mode[16];

	return mem_string(vm->mem, vm_flag(vm, "ShenandoahGCMode", VM_FLAG_SIZE), mode,
			  sizeof(mode)) == 0 &&
	       !strcmp(mode, "generational");
}

/* A region's age follows its watermark, the one pointer into itself that comes after its top. */
static int find_age(struct shenandoah *shen, struct error *err)
{
	uint8_t raw[SHEN_MAX_RECORD];
	struct shen_layout *at = &shen->at;
	/* Not the last: records may be shorter than the read, and the mapping ends with that one.
	 */
	size_t index = shen->objects.len / 2;
	int ret = mem_read(shen->gc.vm->mem, shen->objects.items[index], raw, sizeof(raw));

	if (ret < 0)
		return vm_read_failed(shen->gc.vm, ret, "Shenandoah's regions", err);
	for (at->age = at->top + 16; at->age + 4 <= sizeof(raw); at->age += 8) {
		at->record_size = at->age + 4;
		if (load_u64(raw, at->age - 8) - shen_bottom(shen, index) <= shen->region_bytes)
			return 0;
	}
	return vm_unknown_layout(shen->gc.vm, "the age of a Shenandoah region", err);
}

static int read_regions(struct shenandoah *shen, struct error *err)
{
	const struct vm *vm = shen->gc.vm;
	struct shen_layout *at = &shen->at;
	/* The array of each region's generation comes right after that of the regions. */
	vaddr_t arrays[2];
	uint64_t count;
	int ret = mem_gather(vm->mem,
			     (struct mem_span[]){ MEM_SPAN(at->region_bytes, shen->region_bytes),
						  MEM_SPAN(vm->heap + at->region_count, count),
						  MEM_SPAN(vm->heap + at->regions, arrays) },
			     3);

	if (ret < 0)
		return vm_read_failed(vm, ret, "Shenandoah's regions", err);
	if (!count || count > MAX_REGIONS || shen->region_bytes < MEM_PAGE ||
	    shen->region_bytes > GIB || !powerof2(shen->region_bytes) ||
	    shen_bottom(shen, count) != shen->heap.heap_end || !place_region_fields(at) ||
	    (shen->gc.generational && !has_generations(at)))
		return vm_unknown_layout(vm, "Shenandoah's table of regions", err);
	at->affiliations = shen->gc.generational ? arrays[1] : 0;
	shen->objects = (address_list){ xcalloc(count, sizeof(vaddr_t)), count, count };
	shen->table = xcalloc(count, sizeof(*shen->table));
	ret = mem_read(vm->mem, arrays[0], shen->objects.items, count * sizeof(vaddr_t));
	return ret < 0 ? vm_read_failed(vm, ret, "Shenandoah's regions", err) : 0;
}

int shen_layout_read(struct shenandoah *shen, struct error *err)
{
	const struct vm *vm = shen->gc.vm;

	if (vm->jdk < FIRST_JDK)
		return vm_unknown_layout(vm, "Shenandoah before JDK 17", err);
	TRY(vm_resolve(vm, shen_needs, &shen->at, err));
	TRY(pauses_open(vm, &shen->heap, err));
	shen->gc.generational = is_generational(vm);
	shen->at.unloaded_classes = perf_data_find(vm, "java.cls.unloadedClasses");
	shen->gc.hides_pauses_from_usdt = true;
	shen->gc.ageless = !shen->gc.generational;
	TRY(read_regions(shen, err));
	if (shen->gc.generational)
		TRY(find_age(shen, err));
	return search_heap_object(shen, err);
}

static enum shen_kind kind_of(const struct shen_layout *at, const uint8_t *raw)
{
	uint32_t state = load_u32(raw, at->state);

	if (state == at->uncommitted || state == at->empty || state == at->trash)
		return SHEN_FREE;
	/* One that is promoted where it lies is padded to its end, and has its dead overwritten. */
	if (state == at->regular || state == at->pinned)
		return at->affiliations && load_u64(raw, at->top_before_promotion) ? SHEN_MOVING :
										     SHEN_REGULAR;
	if (state == at->humongous || state == at->pinned_humongous)
		return SHEN_HUMONGOUS;
	if (state == at->continued)
		return SHEN_CONTINUED;
	return state == at->cset || state == at->pinned_cset ? SHEN_MOVING : SHEN_BAD;
}

int shen_records_read(const struct shenandoah *shen, size_t first, size_t count,
		      struct shen_record *records)
{
	enum { BATCH = 256 };
	const struct shen_layout *at = &shen->at;
	struct mem *mem = shen->gc.vm->mem;
	uint8_t copies[BATCH * SHEN_MAX_RECORD], affiliations[BATCH] = { 0 };
	vaddr_t tams[BATCH];

	for (size_t end = first + count; first < end; first += BATCH) {
		size_t batch = MIN(end - first, BATCH);

		TRY(mem_records(mem, shen->objects.items + first, batch, 0, copies,
				at->record_size));
		TRY(mem_gather(
			mem,
			(struct mem_span[]){ { at->tams + 8 * first, tams, 8 * batch },
					     { at->affiliations + first, affiliations, batch } },
			at->affiliations ? 2 : 1));
		for (size_t i = 0; i < batch; i++) {
			const uint8_t *raw = copies + i * at->record_size;
			vaddr_t bottom = shen_bottom(shen, first + i);
			bool sound = load_u64(raw, at->bottom) == bottom &&
				     tams[i] - bottom <= shen->region_bytes &&
				     affiliations[i] <= SHEN_AFFILIATION_OLD;

			*records++ = (struct shen_record){
				.kind = sound ? kind_of(at, raw) : SHEN_BAD,
				.pinned = load_u32(raw, at->state) == at->pinned,
				.old = affiliations[i] == SHEN_AFFILIATION_OLD,
				.age = at->age ? MIN(load_u32(raw, at->age), MAX_AGE) : 0,
				.top = load_u64(raw, at->top),
				.tams = tams[i],
				.emptied_at = load_u64(raw, at->emptied_at),
				.fill_boundary =
					at->affiliations ? load_u64(raw, at->fill_boundary) : 0,
			};
		}
	}
	return 0;
}
