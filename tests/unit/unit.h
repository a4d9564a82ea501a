/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has a fail() of its own. Include this header first. */
#undef fail
#undef fail_msg
#define fail_msg(format, ...) (print_error(format "\n", ##__VA_ARGS__), _fail(__FILE__, __LINE__))

#include "base/base.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Compares a string that the caller would have had to free. */
#define assert_new_string(actual, expected)            \
	do {                                           \
		autofree char *string = (actual);      \
		assert_string_equal(string, expected); \
	} while (0)

#define assert_contains(text, part)                                \
	do {                                                       \
		if (!strstr(text, part))                           \
			fail_msg("no \"%s\" in:\n%s", part, text); \
	} while (0)
