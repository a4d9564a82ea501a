#include "hotspot/code.h"

#define MAX_HEAD_BYTES 512
#define FREE_SEGMENT 0xff
/* Each leads up to 254 segments back. */
#define MAX_HOPS (1 << 14)
#define MAX_FRAME_WORDS (1 << 20)

#define NEED(member, ...) VM_NEED(struct code_layout, member, __VA_ARGS__)
#define WANT(member, ...) VM_WANT(struct code_layout, member, __VA_ARGS__)

static const struct vm_need code_needs[] = {
	WANT(heap, "CodeCache::_heap"),
	WANT(heaps, "CodeCache::_heaps"),
	NEED(list_length, "GrowableArrayBase::_len", "GenericGrowableArray::_len"),
	NEED(list_items, "GrowableArray<int>::_data"),
	NEED(memory, "CodeHeap::_memory"),
	NEED(segments, "CodeHeap::_segmap"),
	NEED(segment_shift, "CodeHeap::_log2_segment_size"),
	NEED(low, "VirtualSpace::_low_boundary"),
	NEED(high, "VirtualSpace::_high_boundary"),
	NEED(block_size, "sizeof HeapBlock"),
	NEED(block_is_used, "HeapBlock::Header::_used"),
	NEED(name, "CodeBlob::_name"),
	NEED(size, "CodeBlob::_size"),
	NEED(frame_words, "CodeBlob::_frame_size"),
	NEED(frame_complete, "CodeBlob::_frame_complete_offset"),
	NEED(oop_maps, "CodeBlob::_oop_maps"),
	WANT(code_begin, "CodeBlob::_code_begin"),
	WANT(code_offset, "CodeBlob::_code_offset"),
	NEED(data_offset, "CodeBlob::_data_offset"),
	NEED(method, "nmethod::_method", "CompiledMethod::_method"),
	NEED(compile_id, "nmethod::_compile_id"),
	NEED(original_pc, "nmethod::_orig_pc_offset"),
	WANT(deopt, "CompiledMethod::_deopt_handler_begin"),
	WANT(deopt_offset, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset",
	     "nmethod::_deopt_handler_entry_offset"),
	WANT(handle_deopt, "CompiledMethod::_deopt_mh_handler_begin"),
	WANT(handle_deopt_offset, "nmethod::_deopt_mh_handler_offset",
	     "nmethod::_deoptimize_mh_offset"),
	NEED(descs, "nmethod::_scopes_pcs_offset"),
	WANT(dependencies, "nmethod::_dependencies_offset"),
	WANT(scopes_begin, "CompiledMethod::_scopes_data_begin"),
	WANT(scopes, "nmethod::_scopes_data_offset"),
	WANT(metadata, "nmethod::_metadata_offset"),
	WANT(oops, "nmethod::_oops_offset"),
	NEED(nmethod_size, "sizeof nmethod"),
	WANT(immutable, "nmethod::_immutable_data"),
	WANT(immutable_size, "nmethod::_immutable_data_size"),
	WANT(mutable, "CodeBlob::_mutable_data"),
	WANT(relocation_size, "CodeBlob::_relocation_size"),
	WANT(upcall_data, "UpcallStub::_frame_data_offset"),
	WANT(upcall_anchor, "UpcallStub::FrameData::jfa"),
	NEED(interpreter, "AbstractInterpreter::_code"),
	NEED(stubs, "StubQueue::_stub_buffer"),
	NEED(stubs_size, "StubQueue::_buffer_limit"),
	NEED(entry_return, "StubRoutines::_call_stub_return_address"),
	WANT(compilations, "CompileBroker::_compilation_id"),
};

static void add_heap(struct code_cache *code, vaddr_t heap)
{
	const struct code_layout *at = &code->at;
	const struct vm *vm = code->vm;

	code->heaps[code->heap_count++] = (struct code_heap){
		{ vm_follow(vm, heap, at->memory + at->low),
		  vm_follow(vm, heap, at->memory + at->high) },
		vm_follow(vm, heap, at->segments + at->low),
		vm_follow(vm, heap, at->segment_shift) % 32,
	};
}

int code_cache_open(struct code_cache *code, const struct vm *vm, struct error *err)
{
	const struct code_layout *at = &code->at;
	vaddr_t list, stubs;

	*code = (struct code_cache){ vm };
	TRY(vm_resolve(vm, code_needs, &code->at, err));
	list = at->heaps == UNKNOWN ? 0 : vm_follow(vm, at->heaps, 0);
	if (at->heap != UNKNOWN)
		add_heap(code, vm_follow(vm, at->heap, 0));
	for (uint32_t i = 0, count = vm_follow(vm, list, at->list_length);
	     i < count && code->heap_count < MAX_CODE_HEAPS; i++)
		add_heap(code, vm_follow(vm, vm_follow(vm, list, at->list_items), 8ULL * i));
	stubs = vm_follow(vm, at->interpreter, 0);
	code->interpreter.start = vm_follow(vm, stubs, at->stubs);
	code->interpreter.end =
		code->interpreter.start + (uint32_t)vm_follow(vm, stubs, at->stubs_size);
	code->entry_return = vm_follow(vm, at->entry_return, 0);
	if (!code->heap_count || !code->interpreter.start || !code->entry_return ||
	    at->nmethod_size > MAX_HEAD_BYTES)
		return vm_unknown_layout(vm, "the code cache", err);
	return 0;
}

uint64_t code_cache_compilations(const struct code_cache *code)
{
	uint32_t count;

	return code->at.compilations != UNKNOWN &&
			       mem_u32(code->vm->mem, code->at.compilations, &count) == 0 ?
		       count :
		       UNKNOWN;
}

/* A segment's byte says how far to go back, and is 0 at the start of a block. */
static int find_block(const struct code_cache *code, vaddr_t pc, vaddr_t *block)
{
	const struct code_heap *heap = code->heaps;
	uint8_t back = 0, is_used = 0;
	uint64_t segment;

	while (heap < code->heaps + code->heap_count && !range_holds(heap->reserved, pc))
		heap++;
	if (heap == code->heaps + code->heap_count)
		return -EBADMSG;
	segment = (pc - heap->reserved.start) >> heap->shift;
	for (unsigned hops = 0; !hops || back; hops++, segment -= back) {
		TRY(mem_u8(code->vm->mem, heap->segments + segment, &back));
		if (back == FREE_SEGMENT || back > segment || hops == MAX_HOPS)
			return -EBADMSG;
	}
	*block = heap->reserved.start + (segment << heap->shift);
	TRY(mem_u8(code->vm->mem, *block + code->at.block_is_used, &is_used));
	return is_used ? 0 : -EBADMSG;
}

/* Each is 0 for a member that this JDK lacks. */
static uint64_t word_at(const uint8_t *head, uint64_t member)
{
	return member < MAX_HEAD_BYTES ? load_u64(head, member) : 0;
}

static uint32_t int_at(const uint8_t *head, uint64_t member)
{
	return (uint32_t)word_at(head, member);
}

/* Some JDKs keep an address, and others an offset from the blob. */
static vaddr_t place_at(const uint8_t *head, vaddr_t blob, uint64_t address, uint64_t offset)
{
	return address != UNKNOWN ? word_at(head, address) : blob + int_at(head, offset);
}

static void find_tables(const struct code_layout *at, const uint8_t *head, struct blob *blob)
{
	vaddr_t self = blob->address, apart = word_at(head, at->immutable);

	if (at->immutable == UNKNOWN) {
		blob->descs = (struct address_range){ self + int_at(head, at->descs),
						      self + int_at(head, at->dependencies) };
		blob->scopes =
			(struct address_range){ place_at(head, self, at->scopes_begin, at->scopes),
						blob->descs.start };
		blob->metadata = self + int_at(head, at->metadata);
		blob->oops = self + int_at(head, at->oops);
		return;
	}
	blob->descs = (struct address_range){ apart + int_at(head, at->descs),
					      apart + int_at(head, at->scopes) };
	blob->scopes =
		(struct address_range){ blob->descs.end, apart + int_at(head, at->immutable_size) };
	blob->oops = self + int_at(head, at->data_offset);
	blob->metadata = at->mutable != UNKNOWN ?
				 word_at(head, at->mutable) + int_at(head, at->relocation_size) :
				 blob->oops + (uint16_t)int_at(head, at->metadata);
}

static enum blob_kind kind_of(const struct code_layout *at, const char *name)
{
	if (!strcmp(name, "nmethod"))
		return BLOB_COMPILED;
	if (!strcmp(name, "native nmethod"))
		return BLOB_NATIVE;
	if (strcasestr(name, "continuation") && strcasestr(name, "stubs"))
		return BLOB_CONTINUATION;
	return at->upcall_data != UNKNOWN && strcasestr(name, "upcall_stub") ? BLOB_UPCALL :
									       BLOB_STUB;
}

static int read_blob(const struct code_cache *code, vaddr_t pc, struct blob *blob)
{
	const struct code_layout *at = &code->at;
	uint8_t head[MAX_HEAD_BYTES + 8] = { 0 };
	uint32_t frame_words;
	char name[64];
	vaddr_t self;

	TRY(find_block(code, pc, &self));
	self += at->block_size;
	TRY(mem_read(code->vm->mem, self, head, at->nmethod_size));
	if (pc - self >= int_at(head, at->size))
		return -EBADMSG;
	TRY(mem_string(code->vm->mem, word_at(head, at->name), name, sizeof(name)));
	frame_words = int_at(head, at->frame_words);
	*blob = (struct blob){ kind_of(at, name), self,
			       place_at(head, self, at->code_begin, at->code_offset),
			       word_at(head, at->oop_maps),
			       frame_words > MAX_FRAME_WORDS ? 0 : 8 * frame_words };
	/* No prologue is so long that the two bytes of later JDKs would not do. */
	blob->frame_complete = blob->code + (uint16_t)int_at(head, at->frame_complete);
	if (blob->kind == BLOB_UPCALL)
		blob->anchor_offset = int_at(head, at->upcall_data) + at->upcall_anchor;
	if (blob->kind != BLOB_COMPILED && blob->kind != BLOB_NATIVE)
		return 0;
	blob->method = word_at(head, at->method);
	blob->compile_id = int_at(head, at->compile_id);
	blob->original_pc_offset = int_at(head, at->original_pc);
	blob->deopt_handlers[0] = place_at(head, self, at->deopt, at->deopt_offset);
	blob->deopt_handlers[1] = place_at(head, self, at->handle_deopt, at->handle_deopt_offset);
	find_tables(at, head, blob);
	return 0;
}

int code_cache_find(const struct code_cache *code, vaddr_t pc, struct blob *blob)
{
	int ret = read_blob(code, pc, blob);

	return ret == -EFAULT ? -EBADMSG : ret;
}

bool code_cache_still_has(const struct code_cache *code, const struct blob *blob)
{
	uint8_t is_used = 0;
	uint32_t compile_id;
	vaddr_t method;

	if (blob->kind != BLOB_COMPILED && blob->kind != BLOB_NATIVE)
		return true;
	return mem_gather(code->vm->mem,
			  (struct mem_span[]){
				  MEM_SPAN(blob->address - code->at.block_size +
						   code->at.block_is_used,
					   is_used),
				  MEM_SPAN(blob->address + code->at.compile_id, compile_id),
				  MEM_SPAN(blob->address + code->at.method, method) },
			  3) == 0 &&
	       is_used && compile_id == blob->compile_id && method == blob->method;
}
