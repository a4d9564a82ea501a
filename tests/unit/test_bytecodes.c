/* Bytecodes that no small Java fixture has. test_live.py compares the usual ones with a JVM. */
#include "unit.h"

#include "base/random.h"
#include "hotspot/bytecodes.h"

enum {
	ACONST_NULL = 1,
	LCONST_0 = 9,
	ASTORE = 58,
	LSTORE_1 = 64,
	IINC = 132,
	JSR = 168,
	RETURN = 177,
	WIDE = 196,
	GOTO_W = 200,
	BREAKPOINT = 202,
};

/* At the last instruction, which has one byte. UNKNOWN if it cannot be told. */
static uint64_t at_end(const char *signature, const uint8_t *bytes, uint32_t len)
{
	uint64_t locals;

	return bytecodes_reference_locals(
		       &(struct bytecodes){ bytes, len, .signature = signature, .is_static = true },
		       len - 1, &locals) ?
		       locals :
		       UNKNOWN;
}

#define AT_END(signature, ...) \
	at_end(signature, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

TEST(arguments_take_one_local_or_two)
{
	assert_int_equal(AT_END("(J[[JLD/J;DI[LL;)V", RETURN), 0x8c);
}

TEST(a_long_overwrites_two_locals)
{
	assert_int_equal(AT_END("([I[I[I[I)V", LCONST_0, LSTORE_1, RETURN), 0x9);
}

TEST(wide_instructions_are_followed)
{
	assert_int_equal(AT_END("()V", WIDE, IINC, 0, 0, JSR, JSR, ACONST_NULL, WIDE, ASTORE, 0, 5,
				ACONST_NULL, WIDE, ASTORE, 1, 4, GOTO_W, 0, 0, 0, 6, JSR, RETURN),
			 1 << 5);
}

TEST(nothing_is_told_of_what_cannot_be_followed)
{
	assert_int_equal(AT_END("()V", JSR, 0, 3, RETURN), UNKNOWN);
	assert_int_equal(AT_END("()V", BREAKPOINT, RETURN), UNKNOWN);
	assert_int_equal(AT_END("()V", GOTO_W, 255, 255, 255, 255, RETURN), UNKNOWN);
	assert_int_equal(AT_END("()V", RETURN, RETURN), UNKNOWN);
}

TEST(random_bytes_leave_the_arguments_of_the_first_instruction_or_fewer)
{
	uint64_t seed = 1, told = 0, locals;

	for (int i = 0; i < 20000; i++) {
		uint32_t len = 1 + i % 24;
		autofree uint8_t *bytes = xcalloc(len, 1);

		for (uint32_t at = 0; at < len; at++)
			bytes[at] = random_share(&seed) < 0.4 ? 0 : 256 * random_share(&seed);
		if (!bytecodes_reference_locals(
			    &(struct bytecodes){ bytes, len,
						 &(struct exception_handler){ 0, len, i % 31 }, 1,
						 "(I[I)V" },
			    0, &locals))
			continue;
		assert_int_equal(locals & ~0x5, 0);
		told++;
	}
	assert_true(told > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_take_one_local_or_two),
		cmocka_unit_test(a_long_overwrites_two_locals),
		cmocka_unit_test(wide_instructions_are_followed),
		cmocka_unit_test(nothing_is_told_of_what_cannot_be_followed),
		cmocka_unit_test(
			random_bytes_leave_the_arguments_of_the_first_instruction_or_fewer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
