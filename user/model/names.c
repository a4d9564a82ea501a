#include "model/names.h"

#include <ctype.h>

#include "base/text.h"
#include "model/owners.h"

static const char *const primitives[][2] = {
	{ "Z", "boolean" }, { "B", "byte" }, { "C", "char" },  { "S", "short" },
	{ "I", "int" },	    { "J", "long" }, { "F", "float" }, { "D", "double" },
};

static const char *primitive_name(const char *descriptor)
{
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (!strcmp(descriptor, primitives[i][0]))
			return primitives[i][1];
	return NULL;
}

char *class_jcmd_name(const char *name)
{
	size_t length = strlen(name), dimensions = 0;
	autofree char *brackets = NULL;

	for (; length > 2 && !strncmp(name + length - 2, "[]", 2); length -= 2)
		dimensions++;
	if (!dimensions)
		return xstrdup(name);
	brackets = memset(xcalloc(dimensions + 1, 1), '[', dimensions);
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++)
		if (strlen(primitives[i][1]) == length && !strncmp(name, primitives[i][1], length))
			return xasprintf("%s%s", brackets, primitives[i][0]);
	return xasprintf("%sL%.*s;", brackets, (int)length, name);
}

bool class_is_primitive_array(const char *jcmd_name)
{
	return jcmd_name[0] == '[' && primitive_name(jcmd_name + strspn(jcmd_name, "["));
}

/* "/0x0000000800c01000", or on JDK 8 an identity hash: "/12345". */
static void drop_address(char *name)
{
	char *slash = strrchr(name, '/');
	const char *digits;
	size_t length;

	if (!slash || slash == name)
		return;
	digits = slash + (strncmp(slash, "/0x", 3) ? 1 : 3);
	length = strspn(digits, digits == slash + 1 ? "0123456789" : "0123456789abcdef");
	if (length && !digits[length])
		*slash = '\0';
}

char *class_display_name(const char *jcmd_name)
{
	size_t dimensions = strspn(jcmd_name, "[");
	const char *element = jcmd_name + dimensions;
	size_t length = strlen(element);
	autofree char *name = xcalloc(length + sizeof("(unnamed)") + 2 * dimensions, 1);
	char *end;

	if (dimensions && primitive_name(element)) {
		stpcpy(name, primitive_name(element));
	} else if (dimensions && length > 2 && element[0] == 'L' && element[length - 1] == ';') {
		memcpy(name, element + 1, length - 2);
	} else {
		stpcpy(name, *jcmd_name ? jcmd_name : "(unnamed)");
		dimensions = 0;
	}
	drop_address(name);
	for (end = strchr(name, '\0'); dimensions; dimensions--)
		end = stpcpy(end, "[]");
	return text_printable(name);
}

void name_drop_serials(char *name)
{
	static const char decimal[] = "0123456789", hex[] = "0123456789abcdef";
	static const struct {
		const char *stem, *separator, *digits;
	} serials[] = {
		{ "", "/0x", hex },
		{ "$$Lambda", "$", decimal },
		{ "$$Lambda", "/", decimal },

		{ "$Proxy", "", decimal },
		{ "jdk.proxy", "", decimal },
		{ "GeneratedMethodAccessor", "", decimal },
		{ "ConstructorAccessor", "", decimal },
		{ "CGLIB", "$$", hex },
	};

	for (size_t i = 0; i < ARRAY_SIZE(serials); i++) {
		size_t stem = strlen(serials[i].stem), separator = strlen(serials[i].separator);
		char *to = strstr(name, stem ? serials[i].stem : serials[i].separator);

		if (!to)
			continue;
		for (const char *from = to; *from;) {
			size_t digits = 0;

			if (!strncmp(from, serials[i].stem, stem) &&
			    !strncmp(from + stem, serials[i].separator, separator))
				digits = strspn(from + stem + separator, serials[i].digits);
			if (digits) {
				to = (char *)memmove(to, from, stem) + stem;
				from += stem + separator + digits;
			} else {
				*to++ = *from++;
			}
		}
		*to = '\0';
	}
}

#define NUMBER "0123456789*"

char *thread_group_key(const char *name)
{
	char *key = xstrdup(name), *to = key;

	for (size_t digits; *name; name += digits ?: 1) {
		digits = strspn(name, NUMBER);
		*to++ = (char)(digits ? '*' : *name);
	}
	*to = '\0';
	return key;
}

void thread_group_widen(char *shown, const char *name)
{
	while (*shown && *name) {
		size_t ours = strspn(shown, NUMBER) ?: 1, theirs = strspn(name, NUMBER) ?: 1;

		if (ours != theirs || strncmp(shown, name, ours) != 0) {
			memmove(shown + 1, shown + ours, strlen(shown + ours) + 1);
			*shown = '*';
			ours = 1;
		}
		shown += ours;
		name += theirs;
	}
}

size_t class_package_length(const char *display_name)
{
	const char *dot = strrchr(display_name, '.');

	return dot ? dot - display_name : 0;
}

const char *frame_without_package(const char *frame)
{
	for (const char *at = frame; islower((unsigned char)*at) && strchr(at, '.');) {
		at = strchr(at, '.') + 1;
		if (isupper((unsigned char)*at))
			return at;
	}
	return frame;
}

static size_t prefix_length(const char *frame, const char *prefix)
{
	return text_starts_with(frame, prefix) ? strlen(prefix) : 0;
}

char *frame_short_name(const char *frame)
{
	size_t prefix = prefix_length(frame, FRAME_STATIC) +
			prefix_length(frame, FRAME_THREAD_LOCAL) +
			prefix_length(frame, FRAME_SHARED);
	autofree char *raw =
		xasprintf("%.*s%s", (int)prefix, frame, frame_without_package(frame + prefix));

	/* A thread's name may have dots too. */
	return text_printable(frame_is_thread(frame) ? frame : raw);
}

bool frame_is_shared(const char *frame)
{
	return text_starts_with(frame, FRAME_SHARED);
}

bool frame_is_thread(const char *frame)
{
	return text_starts_with(frame, FRAME_THREAD);
}

const char *class_simple_name(const char *display_name)
{
	size_t length = class_package_length(display_name);

	return display_name + (length ? length + 1 : 0);
}

const char *name_find_thread(const char *name)
{
	const char *later = strstr(name, " " FRAME_THREAD);

	return frame_is_thread(name) ? name : later ? later + 1 : NULL;
}
