#include "model/json_reader.h"

#include <math.h>

#include "base/time.h"
#include "base/units.h"

/* The JVM's longest name, had each of its bytes been replaced by U+FFFD. */
#define MAX_TEXT_BYTES (256 * KIB)
#define CURE "copy it again, or save it anew"

/* Parsed JSON takes many times the room of its text, so the text is measured first. */
static int check_shape(const struct json_reader *reader, const char *text)
{
	size_t values = 0;
	int depth = 0;

	for (const char *at = text; *(at += strcspn(at, "\"[]{},")); at += !!*at) {
		if (*at == '"') {
			for (at++; *at && *at != '"'; at++)
				at += at[0] == '\\' && at[1];
		} else if (*at == ']' || *at == '}') {
			depth--;
		} else if ((depth += *at != ',') > JSON_MAX_DEPTH) {
			return fail(reader->err, EFBIG,
				    "%s nests deeper than the limit of %d; " INPUT_KINDS,
				    reader->input->name, JSON_MAX_DEPTH);
		} else if (++values > JSON_MAX_VALUES) {
			return fail(reader->err, EFBIG,
				    "%s has more than the limit of %s values; " INPUT_KINDS,
				    reader->input->name, show_count(JSON_MAX_VALUES).text);
		}
	}
	if (depth > 0)
		return fail(reader->err, ENODATA, "%s is cut short in line %zu; " CURE,
			    reader->input->name, reader->input->line);
	return 0;
}

json_t *read_json(struct json_reader *reader, const char *text)
{
	const struct input *input = reader->input;
	json_error_t problem;
	json_t *value;

	reader->ret = check_shape(reader, text);
	if (reader->ret == -ENODATA && !input->line)
		error_set(reader->err, "%s is cut short; " CURE, input->name);
	if (reader->ret < 0)
		return NULL;
	value = json_loads(text, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
	if (!value)
		reader->ret =
			fail(reader->err, EINVAL, "%s is not valid JSON in line %zu (%s); " CURE,
			     input->name, input->line ?: (size_t)problem.line, problem.text);
	return value;
}

int read_format(struct json_reader *reader, const json_t *object, const char *format, int newest)
{
	const char *found = json_string_value(json_object_get(object, "format")) ?: "";
	uint64_t version;

	if (strcmp(found, format) != 0 && !strcmp(found, "lull-history"))
		return reader->ret = fail(
			       reader->err, EINVAL,
			       "%s is a history of `lull watch`; give `lull report` its directory",
			       reader->input->name);
	if (strcmp(found, format) != 0)
		return reader->ret = fail(reader->err, EINVAL,
					  "%s is JSON, but has no \"format\": "
					  "\"%s\"; " INPUT_KINDS,
					  reader->input->name, format);
	version = read_count(reader, object, "version");
	if (version > (uint64_t)newest)
		reader->ret = fail(reader->err, ENOTSUP,
				   "%s is of version %" PRIu64
				   ", and this lull reads up to %d; use a newer lull",
				   reader->input->name, version, newest);
	return reader->ret;
}

void read_fault(struct json_reader *reader, const char *key, const char *what)
{
	char place[64] = "";

	if (reader->input->line)
		snprintf(place, sizeof(place), " in line %zu", reader->input->line);
	else if (reader->list)
		snprintf(place, sizeof(place), " in %s[%zu]", reader->list, reader->index);
	if (!reader->ret)
		reader->ret = fail(reader->err, EINVAL, "%s is damaged: \"%s\"%s %s; " CURE,
				   reader->input->name, key, place, what);
}

static json_t *known(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

json_t *read_member(struct json_reader *reader, const json_t *object, const char *key,
		    json_type type)
{
	json_t *value = known(object, key);

	if (!value || json_typeof(value) == type)
		return value;
	read_fault(reader, key, type == JSON_ARRAY ? "is not a list" : "is not an object");
	return NULL;
}

char *text_of_json(struct json_reader *reader, const json_t *value, const char *key)
{
	const char *from = json_string_value(value);
	size_t length = json_string_length(value), nuls = 0;
	char *text, *to;

	if (!from || length > MAX_TEXT_BYTES) {
		read_fault(reader, key,
			   from ? "is longer than the limit of 256 KiB" : "is not text");
		return xstrdup("");
	}
	for (size_t i = 0; i < length; i++)
		nuls += !from[i];
	to = text = xcalloc(length + nuls + 1, 1);
	for (size_t i = 0; i < length; i++) {
		if (from[i])
			*to++ = from[i];
		else
			to = stpcpy(to, "\xc0\x80"); /* as the JVM has it */
	}
	return text;
}

char *read_text(struct json_reader *reader, const json_t *object, const char *key)
{
	return known(object, key) ? text_of_json(reader, known(object, key), key) : NULL;
}

char *read_name(struct json_reader *reader, const json_t *object, const char *key)
{
	if (!known(object, key))
		read_fault(reader, key, "is missing");
	return read_text(reader, object, key) ?: xstrdup("");
}

bool read_signed(struct json_reader *reader, const json_t *object, const char *key, int64_t *out)
{
	json_t *value = known(object, key);
	double real = json_real_value(value);

	/* Some tools write every number as a real. */
	if (json_is_real(value) && real >= -0x1p53 && real <= 0x1p53 &&
	    real == (double)(int64_t)real)
		*out = (int64_t)real;
	else if (json_is_integer(value))
		*out = json_integer_value(value);
	else if (value)
		return read_fault(reader, key, "is not a whole number"), false;
	return value;
}

uint64_t read_figure(struct json_reader *reader, const json_t *object, const char *key)
{
	int64_t value;

	if (!read_signed(reader, object, key, &value))
		return UNKNOWN;
	if (value >= 0)
		return value;
	read_fault(reader, key, "is negative");
	return UNKNOWN;
}

uint64_t read_count(struct json_reader *reader, const json_t *object, const char *key)
{
	uint64_t count = read_figure(reader, object, key);

	if (count != UNKNOWN)
		return count;
	read_fault(reader, key, "is missing");
	return 0;
}

vaddr_t address_of_json(struct json_reader *reader, const json_t *value, const char *key)
{
	const char *text = json_string_value(value) ?: "";
	size_t digits = strncmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdefABCDEF");

	if (digits && digits <= 16 && !text[2 + digits])
		return strtoull(text, NULL, 16);
	read_fault(reader, key, "is not an address");
	return UNKNOWN;
}

vaddr_t read_address(struct json_reader *reader, const json_t *object, const char *key)
{
	return known(object, key) ? address_of_json(reader, known(object, key), key) : UNKNOWN;
}

uint64_t read_time(struct json_reader *reader, const json_t *object, const char *key)
{
	autofree char *text = read_text(reader, object, key);
	struct tm parts = { 0 };
	char *rest =
		text ? strptime(text, "%FT%T", &parts) ?: strptime(text, "%F %T", &parts) : NULL;
	double fraction = rest && *rest == '.' ? strtod(rest, &rest) : 0;
	long offset;

	rest = rest ? strptime(rest, "%z", &parts) : NULL;
	offset = parts.tm_gmtoff;
	/* Nanoseconds since 1970 last into the 26th century. */
	if (rest && !*rest && fraction < 1 && parts.tm_year >= 70 && parts.tm_year < 600)
		return (timegm(&parts) - offset) * NS_PER_S + llround(fraction * NS_PER_S);
	if (text)
		read_fault(reader, key, "is not a time such as 2030-01-02T03:04:05.678Z");
	return UNKNOWN;
}

bool read_flag(struct json_reader *reader, const json_t *object, const char *key, bool fallback)
{
	json_t *value = known(object, key);

	if (value && !json_is_boolean(value))
		read_fault(reader, key, "is neither true nor false");
	return value ? json_is_true(value) : fallback;
}

void read_jvm(struct json_reader *reader, const json_t *parent, struct jvm_info *jvm)
{
	json_t *object = read_member(reader, parent, "jvm", JSON_OBJECT), *value;
	uint64_t pid = read_figure(reader, object, "pid");
	const char *name;

	jvm->pid = pid <= INT_MAX ? (int)pid : 0;
	jvm->version = read_text(reader, object, "version");
	jvm->collector = read_text(reader, object, "collector");
	jvm->main = read_text(reader, object, "main");
	jvm->container = read_text(reader, object, "container");
	jvm->start_time_ns = read_time(reader, object, "start_time");
	object = read_member(reader, object, "flags", JSON_OBJECT);
	json_object_foreach(object, name, value) {
		struct jvm_flag flag = { NULL, json_is_boolean(value), json_is_true(value) };

		if (flag.is_boolean ||
		    (json_is_number(value) && read_signed(reader, object, name, &flag.value))) {
			flag.name = xstrdup(name);
			vec_push(&jvm->flags, flag);
		}
	}
}

json_t *next_element(struct json_reader *reader, const json_t *list, const char *key, size_t i)
{
	json_t *element = reader->ret ? NULL : json_array_get(list, i);

	reader->list = element ? key : NULL;
	reader->index = i;
	return element;
}

struct class_share take_tally(struct json_reader *reader, const json_t *object,
			      struct class_share *left)
{
	struct class_share tally = { NO_INDEX, read_count(reader, object, "instances"),
				     read_count(reader, object, "bytes") };

	if (tally.bytes > left->bytes || tally.instances > left->instances)
		read_fault(reader, tally.bytes > left->bytes ? "bytes" : "instances",
			   "is more than the heap holds");
	left->instances -= tally.instances;
	left->bytes -= tally.bytes;
	return tally;
}

uint64_t take_size(struct json_reader *reader, const json_t *object, const char *key,
		   uint64_t absent, uint64_t *left)
{
	uint64_t size = read_figure(reader, object, key);

	if (size == UNKNOWN)
		return absent;
	if (size > *left)
		read_fault(reader, key, "is more than a process can have");
	*left -= size;
	return size;
}

uint32_t read_index(struct json_reader *reader, const json_t *object, const char *key, size_t count)
{
	uint64_t index = read_figure(reader, object, key);

	if (index != UNKNOWN && index >= count)
		read_fault(reader, key, "is out of range");
	return index < count ? index : NO_INDEX;
}

unsigned read_choice(struct json_reader *reader, const json_t *object, const char *key,
		     const char *const *names, unsigned count)
{
	autofree char *name = read_name(reader, object, key);
	unsigned index = 0;

	while (index < count && strcmp(name, names[index]) != 0)
		index++;
	return index;
}
