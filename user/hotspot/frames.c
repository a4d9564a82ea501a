#include "hotspot/frames.h"

#include "hotspot/bytecodes.h"

#define MAX_SITES (1 << 19)
/* Between a virtual thread's first frame and its carrier's last lie its arguments and an entry. */
#define MAX_ENTRY_BYTES (4 * KIB)
/* Later JDKs keep some of a frame's addresses as numbers of words from its fp. */
#define MAX_RELATIVE_WORDS (1 << 24)
#define MAX_EPILOGUE_BYTES 32
/* Further arguments lie in the caller's frame. */
#define ARGUMENT_REGISTERS 6

/* Words from an interpreted frame's fp, on x86-64. JDK 8 has no slot for the mirror. */
enum {
	RETURN_SLOT = 1,
	CALLER_SLOT = 2,
	CALLER_SP_SLOT = -1,
	OWN_SP_SLOT = -2,
	METHOD_SLOT = -3,
	MIRROR_SLOT = -4,
	WRAPPER_SLOT = -6
};
enum { LOCALS_SLOT = -7, BYTECODE_SLOT = -8, LOCKS_SLOT = -9 };

/* What is at one return address in the code cache. */
struct code_site {
	struct blob blob;
	struct scopes scopes;
	uint32_t epoch;
	bool is_valid, is_deoptimized;
};

int unwinder_open(struct unwinder *u, const struct vm *vm, struct classes *classes,
		  struct error *err)
{
	static const struct vm_need needs[] = {
		VM_NEED(struct unwinder, wrapper_anchor, "JavaCallWrapper::_anchor"),
		VM_NEED(struct unwinder, anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
		VM_NEED(struct unwinder, anchor_fp, "JavaFrameAnchor::_last_Java_fp"),
	};

	*u = (struct unwinder){ .epoch = 1, .compilations = UNKNOWN };
#ifndef __x86_64__
	return fail(err, ENOTSUP, "lull knows Java frames only on x86-64; use jcmd Thread.print");
#endif
	TRY(vm_resolve(vm, needs, u, err));
	TRY(code_cache_open(&u->code, vm, err));
	TRY(scope_layout_read(vm, &u->scopes, err));
	return methods_open(&u->methods, vm, classes, err);
}

void unwinder_close(struct unwinder *u)
{
	vec_for_each(site, &u->sites) {
		scopes_free(&(*site)->scopes);
		free(*site);
	}
	vec_free(&u->sites);
	map_free(&u->by_pc);
	methods_close(&u->methods);
}

void unwinder_expire(struct unwinder *u)
{
	unwinder_expire_code(u);
	methods_expire(&u->methods);
}

void unwinder_forget(struct unwinder *u)
{
	vec_for_each(site, &u->sites)
		(*site)->is_valid = false;
	methods_expire(&u->methods);
}

void java_stack_free(struct java_stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->slots);
	vec_free(&stack->locks);
}

static int read_site(struct unwinder *u, vaddr_t pc, struct code_site *site)
{
	const struct blob *blob = &site->blob;

	scopes_free(&site->scopes);
	*site = (struct code_site){ 0 };
	TRY(code_cache_find(&u->code, pc, &site->blob));
	site->is_deoptimized = blob->kind == BLOB_COMPILED &&
			       (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
	if (blob->kind == BLOB_NATIVE)
		TRY(scopes_read_native(&u->scopes, &u->methods, blob, pc, &site->scopes));
	else if (blob->kind == BLOB_COMPILED && !site->is_deoptimized)
		TRY(scopes_read(&u->scopes, &u->methods, blob, pc, &site->scopes));
	return code_cache_still_has(&u->code, blob) ? 0 : -EBADMSG;
}

static int find_site(struct unwinder *u, vaddr_t pc, const struct code_site **found)
{
	uint64_t *index = pc && u->sites.len < MAX_SITES ? map_at(&u->by_pc, pc) : NULL;
	struct code_site *site;

	if (!index)
		return -EBADMSG;
	if (!*index) {
		vec_push(&u->sites, xcalloc(1, sizeof(struct code_site)));
		*index = u->sites.len;
	}
	*found = site = u->sites.items[*index - 1];
	if (!site->is_valid ||
	    (site->epoch != u->epoch && !code_cache_still_has(&u->code, &site->blob))) {
		TRY(read_site(u, pc, site));
		site->is_valid = true;
	}
	site->epoch = u->epoch;
	return site->blob.compile_id > u->compilations ? -EBADMSG : 0;
}

/* A step gives 1 if there is a caller, 0 at the end, -ERANGE beyond the copy, or -EBADMSG. */
struct stack_walk {
	struct unwinder *unwinder;
	const struct stack_copy *copy;
	struct java_stack *stack;
	vaddr_t pc, fp;
	vaddr_t sp; /* as the frame itself set it */
	vaddr_t lowest; /* the same, or lower where an interpreted callee has its locals */
	vaddr_t saved_fp; /* where the callee has put fp; 0 if that is not known */
	vaddr_t arguments_end; /* an interpreted callee takes those for its first locals */
	bool is_sampled; /* the frame in hand is a sample's innermost */
	bool follows_stub; /* whose frame may hold registers, and whose arguments no oop map has */
};

static int read_word(const struct stack_walk *w, vaddr_t at, uint64_t *word)
{
	struct address_range range = w->copy->range;

	if (at < range.start || at % 4)
		return -EBADMSG;
	if (at >= range.end || range.end - at < 8)
		return -ERANGE;
	*word = load_u64(w->copy->bytes, at - range.start);
	return 0;
}

static int read_slot(const struct stack_walk *w, int slot, uint64_t *word)
{
	int shift = slot <= LOCALS_SLOT && w->unwinder->code.vm->jdk == 8;

	return read_word(w, w->fp + 8ULL * (uint64_t)(slot + shift), word);
}

static int read_address_slot(const struct stack_walk *w, int slot, vaddr_t *address)
{
	TRY(read_slot(w, slot, address));
	if (*address + MAX_RELATIVE_WORDS < 2ULL * MAX_RELATIVE_WORDS)
		*address = w->fp + 8 * *address;
	return 0;
}

static void add_words(const struct stack_walk *w, vaddr_t start, vaddr_t end, uint32_t frame)
{
	start = MAX(start, w->copy->range.start);
	end = MIN(end, w->copy->range.end);
	if (start < end)
		vec_push(&w->stack->slots,
			 (struct stack_slots){ start, end - start, frame, .sp = w->lowest });
}

/* `callee_end` is just above the callee's return address. */
static int return_to_caller(struct stack_walk *w, vaddr_t callee_end, vaddr_t sp)
{
	if (callee_end <= w->lowest || sp < callee_end)
		return -EBADMSG;
	if (w->copy->kind == COPY_OF_CHUNK && sp >= w->copy->range.end)
		return 0;
	w->saved_fp = callee_end - 16;
	TRY(read_word(w, callee_end - 8, &w->pc) ?: read_word(w, w->saved_fp, &w->fp));
	if (w->copy->kind == COPY_OF_CHUNK)
		w->fp = w->saved_fp + 8 * w->fp;
	w->lowest = callee_end;
	w->sp = sp;
	w->is_sampled = false;
	return 1;
}

/* Each is a displaced header and an object, or null where it is free. */
static int add_interpreted_locks(const struct stack_walk *w, vaddr_t start, vaddr_t end)
{
	if (start > end || start + 16 < w->lowest)
		return -EBADMSG;
	for (vaddr_t at = start; at + 16 <= end; at += 16) {
		struct stack_lock lock = { .frame = w->stack->frames.len, w->lowest };

		TRY(read_word(w, at + 8, &lock.word));
		if (lock.word)
			vec_push(&w->stack->locks, lock);
	}
	return 0;
}

/* A call of compiled code leaves a gap below the frame's own words. The slot is 0 in no call. */
static vaddr_t lowest_own_word(const struct stack_walk *w, vaddr_t fixed)
{
	vaddr_t lowest = MAX(w->sp, w->arguments_end), at_call;

	if (w->is_sampled || read_address_slot(w, OWN_SP_SLOT, &at_call) < 0 || at_call > fixed)
		return lowest;
	return MAX(lowest, at_call);
}

/*
 * The operands, and above them the locks. Lightweight locking does not write the displaced header,
 * which so keeps an earlier operand: mostly the address that the object had when it was locked.
 */
static void add_operands(const struct stack_walk *w, vaddr_t locks, vaddr_t fixed, uint32_t frame)
{
	add_words(w, lowest_own_word(w, fixed), w->is_sampled ? fixed : locks, frame);
	for (vaddr_t at = locks; !w->is_sampled && at + 16 <= fixed; at += 16)
		add_words(w, at + 8, at + 16, frame);
}

/* The first local is the highest. A sample may fall in the middle of a store, so there all count.
 */
static void add_locals(const struct stack_walk *w, vaddr_t first, uint32_t frame)
{
	const struct scope *scope = vec_last(&w->stack->frames);
	vaddr_t start = w->fp + 8ULL * CALLER_SLOT, end = first + 8;
	uint64_t references;

	if (w->is_sampled || scope->method->is_native || w->unwinder->ignores_slots ||
	    !methods_reference_locals(&w->unwinder->methods, scope->method, scope->bci,
				      &references))
		return add_words(w, start, end, frame);
	add_words(w, start, end - 8ULL * TYPED_LOCALS, frame);
	for (vaddr_t at = MAX(start, end - 8ULL * TYPED_LOCALS); at < end; at += 8)
		if ((references >> (first - at) / 8 & 1) && at + 8 <= w->copy->range.end)
			vec_push(&w->stack->slots,
				 (struct stack_slots){ at, 8, frame, true, w->lowest });
}

static int step_interpreted(struct stack_walk *w)
{
	bool is_jdk8 = w->unwinder->code.vm->jdk == 8;
	vaddr_t address = 0, bytecode = 0, locals = 0, caller_sp = 0, locks = 0,
		fixed = w->fp + 8ULL * (uint64_t)(LOCKS_SLOT + is_jdk8);
	uint32_t frame = w->stack->frames.len;
	const struct java_method *method;

	if (w->fp < w->lowest || w->fp % 8)
		return -EBADMSG;
	TRY(read_slot(w, METHOD_SLOT, &address) ?: read_slot(w, BYTECODE_SLOT, &bytecode));
	TRY(read_address_slot(w, LOCALS_SLOT, &locals) ?:
		    read_address_slot(w, CALLER_SP_SLOT, &caller_sp));
	method = methods_find(&w->unwinder->methods, address);
	bytecode = w->is_sampled ? w->copy->bytecode : bytecode;
	/* On JDK 8 a collection turns the address into an index for a while. */
	if (method && is_jdk8 && !w->is_sampled && bytecode < method->code_bytes)
		bytecode += method->code;
	if (!method ||
	    (method->is_native ? w->is_sampled : bytecode - method->code >= method->code_bytes) ||
	    locals < w->fp || locals - w->fp > 8ULL * method->locals + 64)
		return -EBADMSG;
	TRY(read_address_slot(w, LOCKS_SLOT, &locks) ?: add_interpreted_locks(w, locks, fixed));
	vec_push(&w->stack->frames,
		 (struct scope){ method, method->is_native ? NO_BCI : bytecode - method->code });
	/* As in the JVM's own dumps, a native method's arguments count for its caller. */
	frame = method->is_native ? NO_FRAME : frame;
	add_operands(w, locks, fixed, frame);
	if (!is_jdk8)
		add_words(w, w->fp + 8ULL * (uint64_t)MIRROR_SLOT,
			  w->fp + 8ULL * (uint64_t)METHOD_SLOT, NO_FRAME);
	w->arguments_end = locals + 8;
	add_locals(w, locals, frame);
	w->follows_stub = false;
	if (w->copy->kind == COPY_OF_CHUNK && locals + 8 >= w->copy->range.end)
		return 0;
	return return_to_caller(w, w->fp + 8ULL * CALLER_SLOT, caller_sp);
}

static int add_object(const struct stack_walk *w, const struct frame_object *object,
		      uint32_t first_frame, bool is_exact)
{
	vaddr_t at = object->place == IN_FRAME ? w->sp + object->at :
		     object->place == IN_CODE  ? object->at :
						 w->saved_fp;
	struct stack_lock lock = { 0, object->is_narrow, first_frame + object->scope, w->lowest };

	if (!object->is_locked) {
		if (is_exact && range_holds(w->copy->range, at))
			vec_push(&w->stack->slots,
				 (struct stack_slots){ at, object->is_narrow ? 4 : 8, lock.frame,
						       true, w->lowest });
		return 0;
	}
	if (!at)
		return 0;
	TRY(object->place == IN_CODE ? mem_u64(w->unwinder->code.vm->mem, at, &lock.word) :
				       read_word(w, at, &lock.word));
	lock.word = object->is_narrow ? (uint32_t)lock.word : lock.word;
	vec_push(&w->stack->locks, lock);
	return 0;
}

/* A scope lists its locks outermost first. */
static void reverse_locks(struct java_stack *stack, size_t first)
{
	for (size_t end = first; first < stack->locks.len; first = end) {
		struct stack_lock *locks = stack->locks.items;

		while (end < stack->locks.len && locks[end].frame == locks[first].frame)
			end++;
		for (size_t low = first, high = end - 1; low < high; low++, high--) {
			struct stack_lock lock = locks[low];

			locks[low] = locks[high];
			locks[high] = lock;
		}
	}
}

static int step_over(struct stack_walk *w, const struct blob *blob, const struct scopes *scopes)
{
	bool is_native = blob->kind == BLOB_NATIVE;
	uint32_t first = is_native ? NO_FRAME : w->stack->frames.len;
	size_t first_lock = w->stack->locks.len;
	vaddr_t end = w->sp + blob->frame_bytes;
	bool is_exact = scopes->has_all_objects && (is_native || (!w->follows_stub && w->saved_fp));

	if (blob->frame_bytes < 16)
		return -EBADMSG;
	vec_for_each(object, &scopes->objects)
		TRY(add_object(w, object, first, is_exact));
	reverse_locks(w->stack, first_lock);
	/* The JVM's own dumps leave out the frame that stands between a carrier and its virtual
	 * thread. */
	vec_for_each(scope, &scopes->all)
		if (!is_native ||
		    !method_is(scope->method, "jdk.internal.vm.Continuation", "enterSpecial"))
			vec_push(&w->stack->frames, *scope);
	if (!is_exact)
		add_words(w, w->saved_fp ?: w->sp, end - 16, first);
	w->follows_stub = is_native ? scopes->all.items->method->locals > ARGUMENT_REGISTERS :
				      blob->kind != BLOB_COMPILED;
	return return_to_caller(w, end, end);
}

/* Native code has called Java. It keeps the anchor of the Java frames before it, if there are any.
 */
static int step_to_anchor(struct stack_walk *w, vaddr_t anchor)
{
	vaddr_t sp;

	TRY(read_word(w, anchor, &sp));
	if (!sp)
		return 0;
	if (sp <= w->lowest)
		return -EBADMSG;
	TRY(read_word(w, anchor + w->unwinder->anchor_pc, &w->pc) ?:
		    read_word(w, anchor + w->unwinder->anchor_fp, &w->fp));
	w->lowest = w->sp = sp;
	w->saved_fp = 0;
	return (w->pc ? 0 : read_word(w, sp - 8, &w->pc)) ?: 1;
}

/* Whether the code has taken its frame down: `add rsp, N; pop rbp` lies just before, and no `ret`
 * since. */
static bool is_in_epilogue(const struct vm *vm, vaddr_t pc)
{
	enum { BEFORE = MAX_EPILOGUE_BYTES + 7, POP = 0x5d, RET = 0xc3 };
	uint8_t code[BEFORE + 1];

	if (mem_read(vm->mem, pc - BEFORE, code, sizeof(code)) < 0)
		return true;
	for (size_t at = BEFORE; at >= 7 && (at == BEFORE || code[at] != RET); at--)
		if (code[at] == POP && (!memcmp(code + at - 4, "\x48\x83\xc4", 3) ||
					!memcmp(code + at - 7, "\x48\x81\xc4", 3)))
			return true;
	return false;
}

static int step_sampled(struct stack_walk *w)
{
	struct unwinder *u = w->unwinder;
	__attribute__((cleanup(scopes_free))) struct scopes scopes = { 0 };
	struct blob blob;

	TRY(code_cache_find(&u->code, w->pc, &blob));
	if (blob.kind != BLOB_COMPILED || blob.compile_id > u->compilations ||
	    w->pc < blob.frame_complete || is_in_epilogue(u->code.vm, w->pc))
		return -EBADMSG;
	TRY(scopes_read_around(&u->scopes, &u->methods, &blob, w->pc, &scopes));
	return code_cache_still_has(&u->code, &blob) ? step_over(w, &blob, &scopes) : -EBADMSG;
}

static int step(struct stack_walk *w)
{
	const struct code_cache *code = &w->unwinder->code;
	const struct code_site *site;
	vaddr_t wrapper;

	if (range_holds(code->interpreter, w->pc))
		return step_interpreted(w);
	if (w->is_sampled)
		return step_sampled(w);
	if (w->pc == code->entry_return)
		return read_word(w, w->fp + 8ULL * (uint64_t)WRAPPER_SLOT, &wrapper) ?:
			       step_to_anchor(w, wrapper + w->unwinder->wrapper_anchor);
	TRY(find_site(w->unwinder, w->pc, &site));
	if (site->is_deoptimized) {
		vaddr_t method = site->blob.address;

		TRY(read_word(w, w->sp + site->blob.original_pc_offset, &w->pc));
		TRY(find_site(w->unwinder, w->pc, &site));
		if (site->is_deoptimized || site->blob.address != method)
			return -EBADMSG;
	}
	if (site->blob.kind == BLOB_UPCALL)
		return step_to_anchor(w, w->sp + site->blob.anchor_offset);
	if (site->blob.kind != BLOB_CONTINUATION)
		return step_over(w, &site->blob, &site->scopes);
	w->stack->end = w->copy->kind == COPY_OF_CHUNK ? STACK_WHOLE : STACK_IN_CHUNKS;
	return 0;
}

static int walk_on(struct stack_walk *w)
{
	int ret = 1;

	w->stack->end = STACK_WHOLE;
	while (ret > 0) {
		w->stack->rest = w->saved_fp ?: w->lowest;
		ret = w->stack->frames.len < MAX_FRAMES ? step(w) : -ERANGE;
	}
	if (ret == -ERANGE || ret == -EBADMSG || ret == -EFAULT)
		w->stack->end = ret == -ERANGE ? STACK_CUT : STACK_UNREADABLE;
	else
		TRY(ret);
	return 0;
}

int unwinder_walk(struct unwinder *u, const struct stack_copy *copy, struct java_stack *stack)
{
	struct stack_walk w = { u,	  copy,
				stack,	  copy->pc,
				copy->fp, copy->sp,
				copy->sp, .is_sampled = copy->kind == COPY_OF_SAMPLE };

	if (!w.pc && read_word(&w, w.sp - 8, &w.pc) < 0)
		w.pc = 0;
	if (copy->kind == COPY_OF_CHUNK && read_word(&w, w.sp - 16, &w.fp) == 0) {
		w.saved_fp = w.sp - 16;
		w.fp = w.saved_fp + 8 * w.fp;
	}
	return walk_on(&w);
}

/* No table exports where the entry is. The first return address beyond it is known by its method.
 */
int unwinder_walk_carrier(struct unwinder *u, const struct stack_copy *copy, vaddr_t rest,
			  struct java_stack *stack)
{
	const struct java_stack before = *stack;

	for (vaddr_t end = rest + 32; end < MIN(rest + MAX_ENTRY_BYTES, copy->range.end);
	     end += 8) {
		struct stack_walk w = { u, copy, stack, .lowest = rest };

		if (return_to_caller(&w, end, end) > 0) {
			TRY(walk_on(&w));
			if (stack->frames.len > before.frames.len &&
			    stack->end != STACK_UNREADABLE &&
			    method_is(stack->frames.items[before.frames.len].method,
				      "jdk.internal.vm.Continuation", "run"))
				return 0;
		}
		stack->frames.len = before.frames.len;
		stack->slots.len = before.slots.len;
		stack->locks.len = before.locks.len;
	}
	stack->end = STACK_UNREADABLE;
	stack->rest = rest;
	return 0;
}
