#include "unit.h"

#include "base/time.h"
#include "base/units.h"

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;

	return parse(text, &value) ? value : UNKNOWN;
}

TEST(quantities_are_read_as_people_type_them)
{
	assert_int_equal(parsed(parse_duration, "500ms"), 500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "0.3"), 300 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "5m"), 300 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "2 h"), 7200 * NS_PER_S);
	assert_int_equal(parsed(parse_size, "4096"), 4096);
	assert_int_equal(parsed(parse_size, "512m"), 512 * MIB);
	assert_int_equal(parsed(parse_size, "64Mi"), 64 * MIB);
	assert_int_equal(parsed(parse_size, "1.5GB"), 1536 * MIB);
	assert_int_equal(parsed(parse_count, "010"), 10);
}

TEST(anything_else_is_refused)
{
	static const char *const texts[] = {
		"",
		".",
		"m",
		"-1",
		"+1",
		"1e3",
		"0x10",
		"inf",
		"1.2.3",
		"1,5",
		"5x",
		"1m30s",
		"9223372036854775808",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_int_equal(parsed(parse_duration, texts[i]), UNKNOWN);
		assert_int_equal(parsed(parse_size, texts[i]), UNKNOWN);
		assert_int_equal(parsed(parse_count, texts[i]), UNKNOWN);
	}
	assert_int_equal(parsed(parse_count, "1.5"), UNKNOWN);
	assert_int_equal(parsed(parse_size, "99999999t"), UNKNOWN);
}

TEST(figures_round_without_misleading)
{
	assert_string_equal(show_count(999).text, "999");
	assert_string_equal(show_count(1234567).text, "1,234,567");
	assert_string_equal(show_size(999).text, "999 B");
	assert_string_equal(show_size(MIB - 1).text, "1.0 MiB");
	assert_string_equal(show_size(1536 * MIB).text, "1.5 GiB");
	assert_string_equal(show_duration(420 * NS_PER_US).text, "0.42 ms");
	assert_string_equal(show_duration(11520 * NS_PER_S).text, "3 h 12 min");
	assert_string_equal(show_share(1, 100000).text, "<0.1%");
	assert_string_equal(show_share(99999, 100000).text, "99.9%");
	assert_string_equal(show_time(1893553445678901234).text, "2030-01-02T03:04:05.678Z");
}

TEST(unknown_is_never_a_number)
{
	assert_string_equal(show_count(UNKNOWN).text, "-");
	assert_string_equal(show_size(UNKNOWN).text, "-");
	assert_string_equal(show_duration(UNKNOWN).text, "-");
	assert_string_equal(show_share(UNKNOWN, 5).text, "-");
	assert_string_equal(show_share(0, 0).text, "-");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_read_as_people_type_them),
		cmocka_unit_test(anything_else_is_refused),
		cmocka_unit_test(figures_round_without_misleading),
		cmocka_unit_test(unknown_is_never_a_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
