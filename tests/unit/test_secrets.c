#include "unit.h"

#include "model/secrets.h"

TEST(names_of_secrets)
{
	static const char *const secret[] = { "password",     "dbPasswd",     "API_KEY",
					      "signingKey",   "key",	      "db.pass",
					      "X-Auth-Token", "clientSecret", "Authorization",
					      "JWTValue",     "sessionId",    "pwd" };
	static const char *const plain[] = { "name",	  "keyspace",	"passenger", "author",
					     "spinCount", "requestURI", "" };

	for (size_t i = 0; i < ARRAY_SIZE(secret); i++)
		assert_true(name_is_secret(secret[i]));
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		assert_false(name_is_secret(plain[i]));
}

TEST(secrets_within_texts)
{
	static const char *const cases[][2] = {
		{ "/orders?year=2031&token=abc&page=2", "/orders?year=2031&token=(masked)&page=2" },
		{ "jdbc:db://admin:s@cret@host/shop;Password=a b",
		  "jdbc:db://(masked)@host/shop;Password=(masked)" },
		{ "{\"apiKey\": \"a,b\", \"user\": \"c\"}",
		  "{\"apiKey\": \"(masked)\", \"user\": \"c\"}" },
		{ "create user a password 'b c'", "create user a password '(masked)'" },
		{ "Bearer abc.def", "Bearer (masked)" },
		{ "5F3A9C0B7D1E4F6A8B2C4D6E8F0A1B3C", "(masked)" },
		{ "select password from users where id = 7",
		  "select password from users where id = 7" },
		{ "order-7f3a9c0b-7d1e-4f6a", "order-7f3a9c0b-7d1e-4f6a" },
		{ "token=", "token=" },
		{ "Basic Ym9iOnNlY3JldA==", "Basic (masked)" },
		{ "theme=dark; sid=abc", "theme=dark; sid=(masked)" },
		{ "db://bob:a/b@host/shop", "db://(masked)@host/shop" },
		{ "https://host/users/@bob", "https://host/users/@bob" },
		{ "jdbc:oracle:thin:bob/abc@host:1521/shop",
		  "jdbc:oracle:thin:(masked)@host:1521/shop" },
		{ "set password = 'a''b' where id = 7", "set password = '(masked)' where id = 7" },
		{ "create user a IDENTIFIED BY abc", "create user a IDENTIFIED BY (masked)" },
		{ "tool --password abc --fast", "tool --password (masked) --fast" },
		{ "join k on o.key = k.id where total > 9",
		  "join k on o.key = (masked) where total > 9" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_new_string(text_mask_secrets(cases[i][0]), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_of_secrets),
		cmocka_unit_test(secrets_within_texts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
