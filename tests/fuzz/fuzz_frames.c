/*
 * A stack with a compiled, an inlined and an interpreted frame, and the code and the methods that
 * it leads to. Each three bytes of the input change one byte of all that.
 */
#include "fuzz.h"

#include "hotspot/frames.h"
#include "tests/mock/heaps.h"

#define SEGMENT_SHIFT 6
#define CODE_BYTES 64
#define CALL_OFFSET 20
#define FRAME_WORDS 6
#define FIRST_SLOT 16 /* as a register's number */
#define STACK_WORDS 40

struct constant {
	void *pool;
	uint32_t words;
	uint16_t flags, code_bytes, name, signature, locals, arguments;
};

struct method {
	struct constant *constant;
	uint64_t access;
	struct constant own;
	uint8_t code[8], lines[8];
};

struct nmethod {
	const char *name;
	void *oop_maps;
	struct method *method;
	uint32_t size, frame_words, frame_complete, code_offset, compile_id, original_pc, deopt;
	uint32_t descs_offset, descs_end, scopes_offset, metadata_offset, zero;
};

struct scene {
	struct block {
		uint64_t is_used;
		struct nmethod head;
		uint8_t code[CODE_BYTES];
		struct method *metadata[2];
		uint8_t scopes[32];
		struct {
			int32_t pc, scope;
		} descs[2];
	} block;
	uint8_t segments[8];
	struct {
		uint32_t count, size, pc, offset, entries;
		uint8_t bytes[12];
	} maps;
	struct {
		uint64_t low, high, segments, unused, shift;
	} heap;
	struct {
		uint64_t start, bytes;
	} interpreter;
	void *heap_pointer, *interpreter_pointer, *entry_return;
	struct method methods[3];
	struct {
		uint32_t length; /* it begins as a struct mock_pool */
		void *cache;
		struct mock_symbol *symbols[6];
		void *holder;
	} pool;
	uint64_t stack[STACK_WORDS];
};

static struct jvm opened;
static struct scene *scene, whole;

#define AT(member) ((uintptr_t)&scene->member)

static void name_the_layouts(struct text_map *names)
{
	const struct {
		const char *name;
		uint64_t value;
	} rows[] = {
		{ "CodeCache::_heap", AT(heap_pointer) },
		{ "AbstractInterpreter::_code", AT(interpreter_pointer) },
		{ "StubRoutines::_call_stub_return_address", AT(entry_return) },
		{ "StubQueue::_stub_buffer", 0 },
		{ "StubQueue::_buffer_limit", 8 },
		{ "GrowableArrayBase::_len", 0 },
		{ "GrowableArray<int>::_data", 8 },
		{ "CodeHeap::_memory", 0 },
		{ "CodeHeap::_segmap", 16 },
		{ "CodeHeap::_log2_segment_size", 32 },
		{ "VirtualSpace::_low_boundary", 0 },
		{ "VirtualSpace::_high_boundary", 8 },
		{ "sizeof HeapBlock", 8 },
		{ "HeapBlock::Header::_used", 0 },
		{ "sizeof nmethod", sizeof(struct nmethod) },
		{ "CodeBlob::_name", offsetof(struct nmethod, name) },
		{ "CodeBlob::_size", offsetof(struct nmethod, size) },
		{ "CodeBlob::_frame_size", offsetof(struct nmethod, frame_words) },
		{ "CodeBlob::_frame_complete_offset", offsetof(struct nmethod, frame_complete) },
		{ "CodeBlob::_oop_maps", offsetof(struct nmethod, oop_maps) },
		{ "CodeBlob::_code_offset", offsetof(struct nmethod, code_offset) },
		{ "CodeBlob::_data_offset", offsetof(struct nmethod, zero) },
		{ "nmethod::_method", offsetof(struct nmethod, method) },
		{ "nmethod::_compile_id", offsetof(struct nmethod, compile_id) },
		{ "nmethod::_orig_pc_offset", offsetof(struct nmethod, original_pc) },
		{ "nmethod::_deopt_handler_offset", offsetof(struct nmethod, deopt) },
		{ "nmethod::_scopes_pcs_offset", offsetof(struct nmethod, descs_offset) },
		{ "nmethod::_dependencies_offset", offsetof(struct nmethod, descs_end) },
		{ "nmethod::_scopes_data_offset", offsetof(struct nmethod, scopes_offset) },
		{ "nmethod::_metadata_offset", offsetof(struct nmethod, metadata_offset) },
		{ "sizeof PcDesc", 8 },
		{ "PcDesc::_pc_offset", 0 },
		{ "PcDesc::_scope_decode_offset", 4 },
		{ "Location::oop", 2 },
		{ "Location::narrowoop", 9 },
		{ "ConcreteRegisterImpl::number_of_registers", FIRST_SLOT },
		{ "ImmutableOopMapSet::_count", 0 },
		{ "sizeof ImmutableOopMapSet", 8 },
		{ "sizeof ImmutableOopMap", 4 },
		{ "OopMapValue::type_mask", 3 },
		{ "OopMapValue::register_shift", 2 },
		{ "OopMapValue::oop_value", 0 },
		{ "OopMapValue::narrowoop_value", 1 },
		{ "OopMapValue::callee_saved_value", 2 },
		{ "OopMapValue::derived_oop_value", 3 },
		{ "Method::_constMethod", 0 },
		{ "Method::_access_flags", 8 },
		{ "sizeof ConstMethod", sizeof(struct constant) },
		{ "ConstMethod::_constants", offsetof(struct constant, pool) },
		{ "ConstMethod::_constMethod_size", offsetof(struct constant, words) },
		{ "ConstMethod::_flags", offsetof(struct constant, flags) },
		{ "ConstMethod::_code_size", offsetof(struct constant, code_bytes) },
		{ "ConstMethod::_name_index", offsetof(struct constant, name) },
		{ "ConstMethod::_signature_index", offsetof(struct constant, signature) },
		{ "ConstMethod::_max_locals", offsetof(struct constant, locals) },
		{ "ConstMethod::_size_of_parameters", offsetof(struct constant, arguments) },
		{ "ConstantPool::_pool_holder", AT(pool.holder) - AT(pool) },
		{ "JavaCallWrapper::_anchor", 0 },
		{ "JavaFrameAnchor::_last_Java_pc", 8 },
		{ "JavaFrameAnchor::_last_Java_fp", 16 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		*text_map_at(names, rows[i].name) = rows[i].value;
}

/* Method N is at line 10 + N from its second bytecode on. */
static void add_methods(const struct mock_jvm *jvm)
{
	static const char *const texts[] = { "", "inlined", "compiled", "interpreted", "()V" };

	scene->pool.length = ARRAY_SIZE(texts);
	scene->pool.holder = jvm->classes[MOCK_CLASSES - 1];
	for (size_t i = 1; i < ARRAY_SIZE(texts); i++)
		scene->pool.symbols[i] = mock_symbol(texts[i]);
	for (size_t i = 0; i < ARRAY_SIZE(scene->methods); i++)
		scene->methods[i] = (struct method){ &scene->methods[i].own,
						     0,
						     { &scene->pool, 5, 1, 8, i + 1, 4, 2 },
						     .lines = { 7, 1 << 3 | (3 + i) } };
}

/* Each number is stored plus one. The outer scope has an object in the frame's second word. */
static void add_code(void)
{
	static const uint8_t scopes[] = { 0,
					  /* the outer */ 1,
					  3,
					  4,
					  14,
					  1,
					  1,
					  /* the inner */ 2,
					  2,
					  4,
					  1,
					  1,
					  1,
					  /* its locals */ 2,
					  1,
					  (2 << 5 | 2) + 1 };
	struct block *block = &scene->block;
	uintptr_t self = AT(block.head);

	*block = (struct block){ true,
				 { mock_text("nmethod"), &scene->maps, &scene->methods[1],
				   sizeof(*block) - 8, FRAME_WORDS, 4, AT(block.code) - self, 7, 0,
				   AT(block.code[CODE_BYTES - 1]) - self, AT(block.descs) - self,
				   AT(block.descs[2]) - self, AT(block.scopes) - self,
				   AT(block.metadata) - self },
				 .metadata = { &scene->methods[0], &scene->methods[1] },
				 .descs = { { 8, 1 }, { CALL_OFFSET, 7 } } };
	memcpy(block->scopes, scopes, sizeof(scopes));
	memcpy(scene->segments, (uint8_t[]){ 0, 1, 2, 3, 0xff }, 5);
	scene->maps = (__typeof__(scene->maps)){ 1, 0, CALL_OFFSET,
						 0, 1, { ((FIRST_SLOT + 2) << 2) + 1 } };
	scene->heap = (__typeof__(scene->heap)){ AT(block), AT(segments), AT(segments),
						 .shift = SEGMENT_SHIFT };
	scene->interpreter = (__typeof__(scene->interpreter)){ MOCK_END, 256 };
	scene->heap_pointer = &scene->heap;
	scene->interpreter_pointer = &scene->interpreter;
	scene->entry_return = &scene->entry_return;
}

static void add_stack(void)
{
	enum { FP = 17, ENTRY_FP = 30, WRAPPER = 34 };
	uint64_t *stack = scene->stack;

	stack[0] = AT(block.code[CALL_OFFSET]);
	stack[FRAME_WORDS - 1] = AT(stack[FP]);
	stack[FRAME_WORDS] = scene->interpreter.start + 16;
	stack[FP - 9] = AT(stack[FP - 9]);
	stack[FP - 8] = AT(methods[2].code[3]);
	stack[FP - 7] = AT(stack[FP + 3]);
	stack[FP - 3] = AT(methods[2]);
	stack[FP - 1] = AT(stack[FP + 4]);
	stack[FP] = AT(stack[ENTRY_FP]);
	stack[FP + 1] = AT(entry_return);
	stack[ENTRY_FP - 6] = AT(stack[WRAPPER]);
}

static void walk(int kind, struct java_stack *stack, void (*check)(const struct java_stack *stack))
{
	struct stack_copy copy = { { AT(stack), AT(stack[STACK_WORDS]) },
				   .sp = AT(stack[1]),
				   .kind = kind };
	/* On the heap, so that a read beyond it is a finding. */
	autofree uint8_t *bytes = xcalloc(1, sizeof(scene->stack));
	struct unwinder unwinder;
	struct error err;

	copy.bytes = memcpy(bytes, scene->stack, sizeof(scene->stack));
	java_stack_clear(stack);
	if (unwinder_open(&unwinder, opened.vm, opened.gc->classes, &err) < 0)
		check_refusal(&err);
	else if (unwinder_walk(&unwinder, &copy, stack) < 0 ||
		 (stack->end != STACK_WHOLE && !check &&
		  unwinder_walk_carrier(&unwinder, &copy, copy.sp, stack) < 0))
		abort();
	if (check)
		check(stack);
	vec_for_each(slots, &stack->slots)
		assert(slots->at >= copy.range.start && slots->at + slots->bytes <= copy.range.end);
	vec_for_each(frame, &stack->frames)
		assert(*frame->method->name &&
		       (frame->bci == NO_BCI || frame->bci < MAX(frame->method->code_bytes, 1)));
	unwinder_close(&unwinder);
}

static void is_whole(const struct java_stack *stack)
{
	static const char *const names[] = { "inlined", "compiled", "interpreted" };

	assert(stack->end == STACK_WHOLE && stack->frames.len == ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct scope *frame = &stack->frames.items[i];

		assert(!strcmp(frame->method->name, names[i]) &&
		       method_line(frame->method, frame->bci) == 10 + i);
	}
}

static void has_no_frame(const struct java_stack *stack)
{
	assert(stack->end == STACK_UNREADABLE && !stack->frames.len);
}

static void has_only_the_compiled_frames(const struct java_stack *stack)
{
	assert(stack->end == STACK_UNREADABLE && stack->frames.len == 2);
}

static void check_known_damage(void)
{
	autostack struct java_stack stack = { 0 };

	walk(COPY_AT_CALL, &stack, is_whole);
	/* Deoptimized. */
	scene->stack[1] = scene->stack[0];
	scene->stack[0] = AT(block.code[CODE_BYTES - 1]);
	walk(COPY_AT_CALL, &stack, is_whole);
	/* Freed; replaced by other code; and of a class that is gone. */
	*scene = whole;
	scene->block.is_used = false;
	walk(COPY_AT_CALL, &stack, has_no_frame);
	*scene = whole;
	scene->block.descs[1].pc++;
	walk(COPY_AT_CALL, &stack, has_no_frame);
	*scene = whole;
	scene->pool.holder = &scene->maps;
	walk(COPY_AT_CALL, &stack, has_no_frame);
	/* Torn. */
	*scene = whole;
	scene->stack[FRAME_WORDS - 1] += 16;
	walk(COPY_AT_CALL, &stack, has_only_the_compiled_frames);
}

static void set_up(void)
{
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	struct error err;

	if (mock_open(&opened, &err) < 0)
		abort();
	scene = mock_allocate(sizeof(*scene));
	name_the_layouts(&opened.vm->names);
	add_methods(jvm);
	add_code();
	add_stack();
	whole = *scene;
	check_known_damage();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	autostack struct java_stack stack = { 0 };

	if (!scene)
		set_up();
	*scene = whole;
	/* More changes would leave nothing to walk. */
	for (size_t i = 0; i + 3 <= MIN(size, 24); i += 3)
		((uint8_t *)scene)[(data[i] << 8 | data[i + 1]) % sizeof(*scene)] = data[i + 2];
	for (int kind = COPY_AT_CALL; kind <= COPY_OF_CHUNK; kind++)
		walk(kind, &stack, NULL);
	return 0;
}
