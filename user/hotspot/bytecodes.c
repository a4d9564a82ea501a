#include "hotspot/bytecodes.h"

#include <endian.h>

/* Compilers make nothing that takes a tenth of this. */
#define MAX_STEPS (1 << 22)

enum {
	NOP = 0,
	LDC = 18,
	LDC_W,
	LDC2_W,
	ILOAD,
	ALOAD_0 = 42,
	IALOAD = 46,
	ISTORE = 54,
	ISTORE_0 = 59,
	IASTORE = 79,
	POP = 87,
	IDIV = 108,
	LDIV,
	IREM = 112,
	LREM,
	IFEQ = 153,
	GOTO = 167,
	TABLESWITCH = 170,
	LOOKUPSWITCH,
	IRETURN,
	RETURN = 177,
	GETSTATIC,
	GETFIELD = 180,
	PUTFIELD,
	INVOKEVIRTUAL,
	ATHROW = 191,
	MONITOREXIT = 195,
	WIDE,
	IFNULL = 198,
	IFNONNULL,
	GOTO_W,
	FIRST_REWRITTEN = 203,
};

/* The order of the instructions that store a local. */
enum local_type { INT, LONG, FLOAT, DOUBLE, REFERENCE };

/* For each of HotSpot's own opcodes, the first instruction that it stands for. */
static const uint8_t originals[] = {
	[0 ... 7] = GETFIELD, [8 ... 16] = PUTFIELD, [17 ... 20] = ALOAD_0, [21 ... 23] = ILOAD,
	[24] = INVOKEVIRTUAL, [25] = LOOKUPSWITCH,   [26] = LOOKUPSWITCH,   [27] = LDC,
	[28] = LDC_W,	      [29] = RETURN,	     [30] = INVOKEVIRTUAL,  [31] = GETFIELD,
	[32] = PUTFIELD,      [33] = ALOAD_0,	     [34] = ILOAD,
};

/* By opcode, twenty to a line. It is 0 where it varies, and for what is not followed. */
static const char lengths[] = "11111111111111112323" //
			      "32222211111111111111" //
			      "11111111111111222221" //
			      "11111111111111111111" //
			      "11111111111111111111" //
			      "11111111111111111111" //
			      "11111111111131111111" //
			      "11111111111113333333" //
			      "33333333000011111133" //
			      "33333553231133110433" //
			      "500";

struct flow {
	const struct bytecodes *code;
	struct place {
		uint64_t locals;
		bool is_reached, is_queued;
	} * places; /* by bci */
	VEC(uint32_t) queue;
	uint32_t steps;
	bool is_broken;
};

/* A signed number of 1, 2 or 4 bytes. */
static int64_t number_at(struct flow *flow, int64_t at, int bytes)
{
	uint32_t word = 0;

	flow->is_broken |= at + bytes > flow->code->len;
	if (!flow->is_broken)
		memcpy(&word, flow->code->bytes + at, bytes);
	return (int32_t)be32toh(word) / (1LL << (32 - 8 * bytes));
}

static uint8_t opcode_at(struct flow *flow, int64_t at)
{
	uint8_t opcode = number_at(flow, at, 1);

	if (opcode < FIRST_REWRITTEN)
		return opcode;
	flow->is_broken |= opcode >= FIRST_REWRITTEN + ARRAY_SIZE(originals);
	return flow->is_broken ? NOP : originals[opcode - FIRST_REWRITTEN];
}

static void reach(struct flow *flow, int64_t bci, uint64_t locals)
{
	struct place *place;

	flow->is_broken |= bci < 0 || bci >= flow->code->len || ++flow->steps > MAX_STEPS;
	if (flow->is_broken)
		return;
	place = &flow->places[bci];
	if (place->is_reached && !(place->locals & ~locals))
		return;
	if (!place->is_queued)
		vec_push(&flow->queue, (uint32_t)bci);
	*place = (struct place){ place->is_reached ? place->locals & locals : locals, true, true };
}

static uint64_t bit_of(uint32_t local)
{
	return local < TYPED_LOCALS ? 1ULL << local : 0;
}

static uint64_t after_store(uint64_t locals, enum local_type type, uint32_t local)
{
	if (type == REFERENCE)
		return locals | bit_of(local);
	return locals & ~bit_of(local) & ~(type == LONG || type == DOUBLE ? bit_of(local + 1) : 0);
}

static bool can_throw(uint8_t opcode)
{
	return (opcode >= LDC && opcode <= LDC2_W) || (opcode >= IALOAD && opcode < ISTORE) ||
	       (opcode >= IASTORE && opcode < POP) || opcode == IDIV || opcode == LDIV ||
	       opcode == IREM || opcode == LREM ||
	       (opcode >= GETSTATIC && opcode < IFNULL && opcode != MONITOREXIT && opcode != WIDE);
}

static void reach_handlers(struct flow *flow, uint32_t bci, uint64_t locals)
{
	for (uint32_t i = 0; i < flow->code->handler_count; i++, flow->steps++) {
		const struct exception_handler *handler = &flow->code->handlers[i];

		if (bci < handler->start || bci >= handler->end)
			continue;
		reach(flow, handler->target, locals);
		if (!handler->catches)
			return;
	}
}

/* After the default come the bounds and the targets, or a count and pairs of a key and a target. */
static void reach_cases(struct flow *flow, uint32_t bci, bool is_table, uint64_t locals)
{
	int64_t at = (bci + 4) & ~3U, second = number_at(flow, at + 4, 4);
	int64_t count = is_table ? number_at(flow, at + 8, 4) - second + 1 : second;

	reach(flow, bci + number_at(flow, at, 4), locals);
	for (int64_t i = 0; i < count && !flow->is_broken; i++)
		reach(flow, bci + number_at(flow, at + 12 + (is_table ? 4 : 8) * i, 4), locals);
}

static void step(struct flow *flow, uint32_t bci)
{
	uint64_t locals = flow->places[bci].locals;
	bool is_wide = opcode_at(flow, bci) == WIDE;
	uint8_t opcode = opcode_at(flow, bci + is_wide);
	int length = (lengths[opcode] - '0') * (1 + is_wide);

	flow->places[bci].is_queued = false;
	if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH)
		return reach_cases(flow, bci, opcode == TABLESWITCH, locals);
	flow->is_broken |= !length || (is_wide && opcode >= IFEQ);
	if (flow->is_broken)
		return;
	if (can_throw(opcode))
		reach_handlers(flow, bci, locals);
	if (opcode >= ISTORE && opcode < ISTORE_0)
		locals = after_store(locals, opcode - ISTORE,
				     is_wide ? (uint16_t)number_at(flow, bci + 2, 2) :
					       (uint8_t)number_at(flow, bci + 1, 1));
	else if (opcode >= ISTORE_0 && opcode < IASTORE)
		locals = after_store(locals, (opcode - ISTORE_0) / 4, (opcode - ISTORE_0) % 4);
	else if ((opcode >= IFEQ && opcode <= GOTO) || (opcode >= IFNULL && opcode <= GOTO_W))
		reach(flow, bci + number_at(flow, bci + 1, length - 1), locals);
	if (opcode != GOTO && opcode != GOTO_W && opcode != ATHROW &&
	    (opcode < IRETURN || opcode > RETURN))
		reach(flow, bci + length, locals);
}

static uint64_t reference_arguments(const struct bytecodes *code)
{
	uint64_t locals = !code->is_static;
	uint32_t local = !code->is_static;

	for (const char *at = code->signature + 1; *at && *at != ')'; at += *at != 0) {
		locals |= *at == 'L' || *at == '[' ? bit_of(local) : 0;
		local += *at == 'J' || *at == 'D' ? 2 : 1;
		at += strspn(at, "[");
		at += *at == 'L' ? strcspn(at, ";") : 0;
	}
	return locals;
}

bool bytecodes_reference_locals(const struct bytecodes *code, uint32_t bci, uint64_t *locals)
{
	autofree struct place *places = xcalloc(code->len + 1, sizeof(*places));
	struct flow flow = { code, places, .is_broken = bci >= code->len };

	reach(&flow, 0, reference_arguments(code));
	while (flow.queue.len && !flow.is_broken)
		step(&flow, flow.queue.items[--flow.queue.len]);
	vec_free(&flow.queue);
	if (flow.is_broken || !places[bci].is_reached)
		return false;
	*locals = places[bci].locals;
	return true;
}
