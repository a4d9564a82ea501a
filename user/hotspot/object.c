#include "hotspot/object.h"

#include "hotspot/vm.h"

struct encodings {
	uint64_t klass_base, klass_shift, oop_base, oop_shift, shift_in_mark;
};

static const struct vm_need encoding_needs[] = {
	VM_NEED(struct encodings, klass_base, "CompressedKlassPointers::_base",
		"CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base"),
	VM_NEED(struct encodings, klass_shift, "CompressedKlassPointers::_shift",
		"CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift"),
	VM_NEED(struct encodings, oop_base, "CompressedOops::_base",
		"CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base"),
	VM_NEED(struct encodings, oop_shift, "CompressedOops::_shift",
		"CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift"),
	VM_WANT(struct encodings, shift_in_mark, "markWord::klass_shift"),
};

int object_layout_read(const struct vm *vm, struct object_layout *layout, struct error *err)
{
	/* Newer JDKs have no such flag, and always compress. */
	bool narrow_klass = vm_flag(vm, "UseCompressedClassPointers", VM_FLAG_BOOL) != 0;
	struct encodings at;
	int ret;

	TRY(vm_resolve(vm, encoding_needs, &at, err));
	*layout = (struct object_layout){
		.key_offset = 8,
		.key_mask = narrow_klass ? UINT32_MAX : INT64_MAX,
		.length_offset = narrow_klass ? 12 : 16,
		.alignment = vm_flag(vm, "ObjectAlignmentInBytes", VM_FLAG_INT),
		.compact_headers = vm_flag_is_on(vm, "UseCompactObjectHeaders"),
		.compressed_oops = vm_flag_is_on(vm, "UseCompressedOops"),
	};
	if (layout->compact_headers) {
		/* Backports to 17 and 21 have another layout, which can displace the class. */
		if (at.shift_in_mark - 32 >= 32 || vm->jdk < 24)
			return vm_unknown_layout(vm, "compact object headers", err);
		layout->key_offset = 4;
		layout->key_shift = at.shift_in_mark - 32;
		layout->key_mask = (uint32_t)(UINT32_MAX << layout->key_shift);
		layout->length_offset = 8;
	}
	ret = mem_gather(vm->mem,
			 (struct mem_span[]){ MEM_SPAN(at.oop_base, layout->oops.base),
					      MEM_SPAN(at.oop_shift, layout->oops.shift),
					      MEM_SPAN(at.klass_base, layout->klass_base),
					      MEM_SPAN(at.klass_shift, layout->klass_shift) },
			 narrow_klass ? 4 : 2);
	if (ret < 0)
		return vm_read_failed(vm, ret, "the pointer encodings", err);
	if (layout->alignment < 8 || layout->alignment > 256 || !powerof2(layout->alignment) ||
	    layout->klass_shift > 16 || (layout->compressed_oops && layout->oops.shift > 8))
		return vm_unknown_layout(vm, "object alignment", err);
	return 0;
}
