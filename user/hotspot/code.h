/* The code cache: which piece of generated code has an address, and where that keeps its tables. */
#pragma once

#include "base/range.h"
#include "hotspot/vm.h"

#define MAX_CODE_HEAPS 8

struct code_layout {
	uint64_t heap, heaps, list_length, list_items, memory, segments, segment_shift, low, high;
	uint64_t block_size, block_is_used;
	uint64_t name, size, frame_words, frame_complete, oop_maps, code_begin, code_offset,
		data_offset;
	uint64_t method, compile_id, original_pc, deopt, deopt_offset, handle_deopt,
		handle_deopt_offset;
	uint64_t descs, dependencies, scopes_begin, scopes, metadata, oops, nmethod_size;
	uint64_t immutable, immutable_size, mutable, relocation_size, upcall_data, upcall_anchor;
	uint64_t interpreter, stubs, stubs_size, entry_return, compilations;
};

struct code_heap {
	struct address_range reserved;
	vaddr_t segments;
	uint32_t shift;
};

struct code_cache {
	const struct vm *vm;
	struct code_layout at;
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	struct address_range interpreter;
	vaddr_t entry_return; /* where the first Java frame after native code returns to */
};

int code_cache_open(struct code_cache *code, const struct vm *vm, struct error *err) must_check;

/* The number of the latest compilation to have begun, or UNKNOWN. */
uint64_t code_cache_compilations(const struct code_cache *code);

enum blob_kind {
	BLOB_STUB,
	BLOB_COMPILED,
	BLOB_NATIVE, /* the wrapper of a native method */
	BLOB_UPCALL, /* from a foreign function into Java */
	BLOB_CONTINUATION, /* stubs, to which the first frame that a virtual thread has thawed
			      returns */
};

struct blob {
	enum blob_kind kind;
	vaddr_t address, code, oop_maps;
	uint32_t frame_bytes;
	vaddr_t frame_complete; /* from here on its frame is set up */
	uint32_t anchor_offset; /* of an upcall, in its frame */

	/* The rest is only of a compiled or a native method. */
	vaddr_t method;
	uint32_t compile_id, original_pc_offset;
	vaddr_t deopt_handlers[2];
	struct address_range descs, scopes;
	vaddr_t metadata, oops;
};

/* -EBADMSG if no blob has that address. */
int code_cache_find(const struct code_cache *code, vaddr_t pc, struct blob *blob) must_check;

/* Whether a method that was found earlier has not been freed since. */
bool code_cache_still_has(const struct code_cache *code, const struct blob *blob);
