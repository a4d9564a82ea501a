#include "unit.h"

#include "base/text.h"
#include "base/text_map.h"

#define GRIN "\xf0\x9f\x98\x80"
#define GRIN_IN_JVM "\xed\xa0\xbd\xed\xb8\x80"
#define FFFD "\xef\xbf\xbd"

TEST(printable_text_keeps_characters_and_escapes_the_rest)
{
	static const char *const cases[][2] = {
		{ "a.B$\"c\" é日本", "a.B$\"c\" é日本" },
		{ GRIN_IN_JVM GRIN, GRIN GRIN },
		{ "a\r\n\t\033[2J\x7f", "a\\u000d\\u000a\\u0009\\u001b[2J\\u007f" },
		{ "\xc0\x80z", "\\u0000z" },
		{ "\xc2\x9b\xe2\x80\xa8", "\\u009b\\u2028" },
		{ "\xed\xa0\xbdz\xed\xb8\x80\xed\xa0\xbd", "\\ud83dz\\ude00\\ud83d" },
		{ "\xff\x80\xe6\x97", "\\xff\\x80\\xe6\\x97" },
		{ "\xc0\x9b\xe0\x80\x80", "\\xc0\\x9b\\xe0\\x80\\x80" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_new_string(text_printable(cases[i][0]), cases[i][1]);
		assert_new_string(text_printable(cases[i][1]), cases[i][1]);
	}
	assert_new_string(text_escape("a;b", ";"), "a\\u003bb");
}

TEST(utf8_keeps_controls_and_replaces_what_is_no_character)
{
	static const char expected[] = "\n\0" GRIN FFFD FFFD "z";
	size_t length;
	autofree char *text = text_to_utf8("\n\xc0\x80" GRIN_IN_JVM "\xed\xa0\xbd\xffz", &length);

	assert_int_equal(length, sizeof(expected) - 1);
	assert_memory_equal(text, expected, sizeof(expected));
}

TEST(shortening_cuts_between_characters)
{
	assert_new_string(text_shorten("abcdefghijkl", 12), "abcdefghijkl");
	assert_new_string(text_shorten("abcdefghijkl", 9), "ab...ijkl");
	assert_new_string(text_shorten("abcdefghijkl", 3), "...");
	assert_new_string(text_shorten("一二三四五六七八", 10), "一...七八");
}

TEST(names_with_one_hash_stay_apart_in_a_map)
{
	static const char one[] = "8yn0iYCKYHlIj4-BwPqk", other[] = "GReLUrM4wMqfg9yzV3KQ";
	autotextmap struct text_map map = { 0 };

	assert_int_equal(hash_text(one), hash_text(other));
	*text_map_at(&map, one) = 1;
	assert_null(text_map_find(&map, other));
	*text_map_at(&map, other) = 2;
	assert_int_equal(*text_map_at(&map, one), 1);
	assert_int_equal(*text_map_at(&map, other), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_with_one_hash_stay_apart_in_a_map),
		cmocka_unit_test(printable_text_keeps_characters_and_escapes_the_rest),
		cmocka_unit_test(utf8_keeps_controls_and_replaces_what_is_no_character),
		cmocka_unit_test(shortening_cuts_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
