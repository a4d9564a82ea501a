/*
 * The object walk. The input makes a heap, and may then damage it. Whole, it must walk to its known
 * census. Damaged, each kind of walk must fail or succeed as the careful one does.
 */
#include "fuzz.h"

#include "tests/mock/heaps.h"

#define DAMAGE_BYTES 32

static bool damage(const struct mock_space *space, struct dice *dice)
{
	uint64_t places = space->top > space->bottom ? roll(dice, 4) : 0;

	for (uint64_t i = 0; i < places; i++) {
		uint32_t *at =
			(uint32_t *)space->bottom + roll(dice, (space->top - space->bottom) / 4);
		uint32_t value = roll_scale(dice, 32);

		at[0] = roll(dice, 2) ? value : ~value;
		if (roll(dice, 2))
			at[1] = at[0];
	}
	return places;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dice harm = { data, data + MIN(size, DAMAGE_BYTES) },
		    dice = { harm.end, data + size };
	enum walk_kind kind = 1 + roll(&harm, NR_WALK_KINDS - 1);
	struct mock_jvm *jvm = mock_jvm_roll(&harm);
	struct mock_census known = heap_fill(jvm, &dice, 256 * KIB), careful, other;
	bool damaged = damage(jvm->heap->space, &harm);
	struct jvm opened;
	struct error err;
	int ret, other_ret;

	if (mock_open(&opened, &err) < 0)
		abort();
	ret = heap_walk(&opened, jvm, WALK_CAREFULLY, &careful);
	other_ret = heap_walk(&opened, jvm, kind, &other);
	assert(damaged || (ret == 0 && !memcmp(&careful, &known, sizeof(known))));
	assert(other_ret == ret && (ret < 0 || !memcmp(&careful, &other, sizeof(other))));
	jvm_close(&opened, false);
	return 0;
}
