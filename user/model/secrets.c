#include "model/secrets.h"

#include <ctype.h>
#include <stdio.h>

#define MAX_WORD 24
/* So many letters and digits in a row are no word, but a token. */
#define TOKEN_CHARS 20
#define LEAST_SCRUBBED_CHARS 4

static bool is_upper(char c)
{
	return isupper((unsigned char)c);
}

static bool is_lower(char c)
{
	return islower((unsigned char)c);
}

/* A word ends before "Name" in both "userName" and "URLName". */
static size_t word_length(const char *at)
{
	size_t length = 1;

	while (is_lower(at[length]) ||
	       (is_upper(at[length]) && is_upper(at[length - 1]) && !is_lower(at[length + 1])))
		length++;
	return length;
}

bool name_has_word(const char *name, const char *words)
{
	for (const char *at = name; *at;) {
		size_t length = is_upper(*at) || is_lower(*at) ? word_length(at) : 0;
		char word[MAX_WORD + 3] = " ";

		if (length && length <= MAX_WORD) {
			memcpy(word + 1, at, length);
			word[length + 1] = ' ';
			if (strcasestr(words, word))
				return true;
		}
		at += MAX(length, 1);
	}
	return false;
}

bool name_is_secret(const char *name)
{
	static const char *const parts[] = { "passw",	  "passphrase", "passcode", "secret",
					     "token",	  "credential", "apikey",   "privatekey",
					     "accesskey", "authoriz",	"bearer",   "cookie",
					     "sessionid", "signature" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strcasestr(name, parts[i]))
			return true;
	return name_has_word(name, " key pass pw pwd pin otp auth login salt jwt sid sessions ");
}

static size_t span_of_name(const char *at)
{
	size_t length = 0;

	while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '-')
		length++;
	return length;
}

static bool is_token(const char *at, size_t length)
{
	for (size_t run = 0, digits = 0, i = 0; i < length; i++) {
		run = isalnum((unsigned char)at[i]) ? run + 1 : 0;
		digits = run ? digits + !!isdigit((unsigned char)at[i]) : 0;
		if (run >= TOKEN_CHARS && digits > 1)
			return true;
	}
	return false;
}

/* A quote within is doubled, as in SQL, or follows a backslash. */
static const char *end_of_quoted(const char *at, char quote)
{
	for (; *at && (*at != quote || at[1] == quote); at++)
		at += (*at == quote || *at == '\\') && at[1];
	return at;
}

/*
 * Passes over what follows a secret's name, as in `password=x&` or `"token": "x"`. With
 * `follows_space`, also as in `Bearer x`.
 */
static const char *skip_assigned(const char *at, bool follows_space, FILE *out)
{
	size_t joint = strspn(at, "\"' =:");
	char quote = joint && strchr("\"'", at[joint - 1]) ? at[joint - 1] : 0;
	bool is_assigned = strcspn(at, "=:") < joint;
	/* Only a connection string's or a header's value may have spaces. */
	const char *ends = *at == ' ' ? "&;,)\n " : "&;,)\n";

	if (!joint || !at[joint] || !(is_assigned || quote || follows_space))
		return at;
	fprintf(out, "%.*s" MASKED_VALUE, (int)joint, at);
	at += joint;
	return quote ? end_of_quoted(at, quote) : at + strcspn(at, ends);
}

/* Passes over `user:password@`, or Oracle's `user/password@`. A password may have any sign in it.
 */
static const char *skip_user(const char *at, FILE *out)
{
	const char *end = memrchr(at, '@', strcspn(at, " "));

	if (!end || (at + strcspn(at, ":") > end && at + strcspn(at, "/?#") < end && at[-1] == '/'))
		return at;
	fputs(MASKED_VALUE, out);
	return end;
}

static bool ends_with(const char *text, const char *end, const char *suffix)
{
	size_t length = strlen(suffix);

	return (size_t)(end - text) >= length && !strncasecmp(end - length, suffix, length);
}

char *text_mask_secrets(const char *text)
{
	char *masked = NULL;
	size_t size;
	FILE *out = open_memstream(&masked, &size);

	for (const char *at = text; *at;) {
		size_t length = span_of_name(at);
		autofree char *name = xasprintf("%.*s", (int)MAX(length, 1), at);

		fputs(is_token(at, length) ? MASKED_VALUE : name, out);
		at += MAX(length, 1);
		if (!strcasecmp(name, "bearer") || !strcmp(name, "Basic") ||
		    ends_with(text, at, "identified by"))
			at = skip_assigned(at, true, out);
		else if (length && name_is_secret(name))
			at = skip_assigned(at, *name == '-', out);
		else if (ends_with(text, at, "://") || ends_with(text, at, ":thin:") ||
			 ends_with(text, at, ":oci:"))
			at = skip_user(at, out);
	}
	fclose(out);
	return masked;
}

void value_mask(struct heap_value *value)
{
	free(value->text);
	value->text = xstrdup(MASKED_VALUE);
	value->kind = VALUE_WORD;
}

bool text_has_secret(const char *text, const text_list *secrets)
{
	vec_for_each(secret, secrets)
		if (strlen(*secret) < LEAST_SCRUBBED_CHARS ? !strcmp(text, *secret) :
							     !!strstr(text, *secret))
			return true;
	return false;
}

void values_scrub(value_list *values, const text_list *secrets)
{
	vec_for_each(value, values)
		if (value->kind == VALUE_TEXT && text_has_secret(value->text, secrets))
			value_mask(value);
}
