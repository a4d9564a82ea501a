#include "export/format.h"

#include <strings.h>

const struct format *const formats[] = {
	&format_text,	   &format_json,  &format_histo,
	&format_collapsed, &format_pprof, &format_speedscope,
	&format_chrome,	   &format_html,  NULL,
};

const struct format *format_named(const char *name)
{
	for (const struct format *const *format = formats; *format; format++)
		if (!strcmp((*format)->name, name))
			return *format;
	return NULL;
}

const struct view *format_default_diff_view(const struct format *format,
					    const struct capture *before,
					    const struct capture *after)
{
	const struct view *best = &views[format->default_view];

	if (capture_is_of_allocations(before) && capture_is_of_allocations(after))
		best = &views[format->default_view == VIEW_CLASS ? VIEW_SITE : VIEW_STACK];
	else if (before->retained.len && after->retained.len)
		best = &views[VIEW_OWNER];
	else if (before->paths.len && after->paths.len)
		best = &views[VIEW_PATH];
	return !format->can_show || format->can_show(best) ? best : &views[format->default_view];
}

const struct view *format_default_view(const struct format *format, const struct capture *capture)
{
	return format_default_diff_view(format, capture, capture);
}

static bool ends_with(const char *path, size_t length, const char *suffix)
{
	return suffix && length >= strlen(suffix) &&
	       !strncasecmp(path + length - strlen(suffix), suffix, strlen(suffix));
}

struct file_type file_type_of(const char *path)
{
	static const char *const foreign[] = {
		".csv",
		".hprof",
		".jfr",
		".svg",
	};
	size_t length = strlen(path);
	struct file_type type = { .gzip = ends_with(path, length, ".gz") };

	if (type.gzip)
		length -= strlen(".gz");
	if (ends_with(path, length, ".lull"))
		return (struct file_type){ &format_json, .gzip = true };
	for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
		if (ends_with(path, length, foreign[i]))
			return (struct file_type){ .gzip = type.gzip,
						   .foreign_suffix = foreign[i] };
	/* The last match wins, which for ".trace.json" is not ".json". */
	for (const struct format *const *format = formats; *format; format++)
		for (size_t i = 0; i < ARRAY_SIZE((*format)->suffixes); i++)
			if (ends_with(path, length, (*format)->suffixes[i]))
				type.format = *format;
	return type;
}
