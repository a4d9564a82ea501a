/*
 * vmStructs, and all that is found through them. The input is a list of changes to the mock JVM's
 * memory: to its tables, flags, classes, loaders, threads and roots.
 */
#include "fuzz.h"

#include "heap/roots.h"
#include "hotspot/areas.h"
#include "hotspot/metaspace.h"
#include "hotspot/roots.h"
#include "tests/mock/heaps.h"

static void change(uint64_t *words, size_t count, struct dice *dice)
{
	enum { COPY, POINT, SET, NEGATE, ADD, BYTE, KINDS };
	uint64_t exported = offsetof(struct mock_exports, value) / 8 + 1;
	uint64_t place = roll(dice, count + exported);
	uint64_t *word = place < count ? words + place : (uint64_t *)mock_exports + place - count;

	switch (roll(dice, KINDS)) {
	case COPY:
		*word = words[roll(dice, count)];
		break;
	case POINT:
		*word = (vaddr_t)&words[roll(dice, count)];
		break;
	case SET:
		*word = roll_scale(dice, 63);
		break;
	case NEGATE:
		*word = ~roll_scale(dice, 63);
		break;
	case ADD:
		*word += roll(dice, 1024) - 512;
		break;
	default:
		word = (void *)((uint8_t *)word + roll(dice, 8));
		*(uint8_t *)word = roll(dice, 256);
	}
}

static void read_loaders(const struct jvm *opened)
{
	struct metaspace metaspace = { opened->vm };
	autovec defined_classes defined = { 0 };
	autovec loader_list loaders = { 0 };
	const struct klass *class;

	if (loaders_list(opened->vm, &loaders) < 0)
		return;
	vec_for_each(loader, &loaders)
		if (loader_classes(opened->vm, loader, &defined) < 0 ||
		    loader_class(opened->vm, opened->gc->classes, loader, &class) < 0 ||
		    metaspace_add(&metaspace, loader) < 0)
			break;
	metaspace_free(&metaspace);
}

static void read_roots(const struct jvm *opened)
{
	autoheap struct heap heap = { 0 };
	struct root_list list = { 0 };
	struct error err;

	if (heap_open(&heap, opened->gc, &err) < 0)
		return check_refusal(&err);
	if (layouts_read_loaded(&heap.layouts, 1, UINT64_MAX) == 0 &&
	    roots_list(&heap, &(struct heap_listing){ 0 }, &list) < 0 && list.roots.len)
		abort();
	roots_free(&list);
}

static int read_heap(const struct jvm *opened, struct error *err)
{
	struct heap_listing listing = { 0 };
	autovec address_ranges holes = { 0 };
	autovec area_list areas = { 0 };
	struct tlab_layout at;
	int ret = gc_list_heap(opened->gc, PATIENT, &listing, err);

	vec_free(&listing.regions);
	TRY(ret);
	TRY(tlab_layout_read(opened->vm, &at, err));
	TRY(tlabs_settle(opened->vm, &at, 0, &(uint64_t){ 0 }, &holes));
	return areas_of_stacks(opened->vm, &areas);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dice dice = { data, data + size };
	struct mock_jvm *jvm = mock_jvm_roll(&dice);
	size_t words = jvm->used / 8;
	struct error err = { "" };
	bool whole = !dice_left(&dice);
	struct jvm opened;
	int ret;

	while (dice_left(&dice))
		change((uint64_t *)jvm, words, &dice);
	ret = mock_open(&opened, &err);
	if (ret == 0) {
		free(vm_main(opened.vm));
		read_loaders(&opened);
		read_roots(&opened);
		assert(read_heap(&opened, &err) == 0 || !whole);
	} else {
		assert(!whole);
		check_refusal(&err);
	}
	jvm_close(&opened, false);
	return 0;
}
