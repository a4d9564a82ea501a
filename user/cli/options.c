#include "cli/options.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "model/input.h"

#define MAX_THREADS 64

struct parser {
	const struct syntax *syntax;
	struct options *options;
	void *own;
	struct error *err;
};

void choices_add(struct choices *choices, const char *name)
{
	size_t length = strlen(choices->text);

	snprintf(choices->text + length, sizeof(choices->text) - length, "%s%s", length ? ", " : "",
		 name);
}

int option_duration(const char *option, const char *value, uint64_t *ns, struct error *err)
{
	if (!parse_duration(value, ns) || !*ns)
		return fail(err, EINVAL,
			    "%s cannot be '%s'; give a time such as 500ms, 10s, 5m or 2h", option,
			    value);
	return 0;
}

int option_size(const char *option, const char *value, uint64_t *bytes, struct error *err)
{
	if (!parse_size(value, bytes) || !*bytes)
		return fail(err, EINVAL, "%s cannot be '%s'; give a size such as 256m or 2g",
			    option, value);
	return 0;
}

int option_threads(const char *value, unsigned *threads, struct error *err)
{
	uint64_t count;

	if (!parse_count(value, &count) || !count || count > MAX_THREADS)
		return fail(err, EINVAL, "--threads cannot be '%s'; give a number from 1 to %d",
			    value, MAX_THREADS);
	*threads = count;
	return 0;
}

int option_ordinal(const char *option, const char *value, size_t *ordinal, struct error *err)
{
	if (!parse_count(value, ordinal) || !*ordinal)
		return fail(err, EINVAL, "%s cannot be '%s'; give a number, with 1 for the first",
			    option, value);
	return 0;
}

bool offers_text_and_json(const struct format *format)
{
	return format == &format_text || format == &format_json;
}

static struct choices offered_formats(const struct syntax *syntax)
{
	struct choices choices = { 0 };

	for (const struct format *const *format = formats; *format; format++)
		if (syntax->offers(*format))
			choices_add(&choices, (*format)->name);
	return choices;
}

static int take_format(struct parser *parser, const char *name)
{
	const struct format *format = format_named(name);

	if (!format || !parser->syntax->offers(format))
		return fail(parser->err, EINVAL, "%s has no format '%s'; use one of %s",
			    parser->syntax->command, name, offered_formats(parser->syntax).text);
	parser->options->format = format;
	return 0;
}

static int take_clock(struct parser *parser, const char *name)
{
	struct choices choices = { 0 };

	for (enum clock_source clock = CLOCK_SOURCE_AUTO; clock <= CLOCK_SOURCE_POLL; clock++) {
		if (!strcmp(name, clock_source_name(clock))) {
			parser->options->clock = clock;
			return 0;
		}
		choices_add(&choices, clock_source_name(clock));
	}
	return fail(parser->err, EINVAL, "there is no clock '%s'; use one of %s", name,
		    choices.text);
}

static int take_jdk(struct parser *parser, const char *folder)
{
	struct stat st;

	if (stat(folder, &st) < 0 || !S_ISDIR(st.st_mode))
		return fail(parser->err, EINVAL, "--jdk cannot be '%s'; give the folder of a JDK",
			    folder);
	parser->options->jdk_folder = folder;
	return 0;
}

/* A JVM may well be named by its jar, which is a file too. */
static bool names_core(const char *word)
{
	autoinput struct input input = { 0 };
	struct error unused;
	struct stat st;
	int ret;

	if (!strcmp(word, "-"))
		return true;
	if (!word[strspn(word, "0123456789")] || stat(word, &st) < 0 || S_ISDIR(st.st_mode))
		return false;
	if (!S_ISREG(st.st_mode))
		return true;
	ret = input_open(word, &input, &unused);
	return ret ? ret == -ENODATA || text_starts_with(basename(word), "core") :
		     input_has_heap(&input);
}

static int take_jvm(struct parser *parser, const char *jvm)
{
	struct jvm_filter *filter = &parser->options->filter;

	if (filter->pid || filter->main || parser->options->core)
		return fail(parser->err, EINVAL, "'%s' is a second JVM; name one", jvm);
	if (parser->syntax->takes_core && names_core(jvm)) {
		parser->options->core = jvm;
		return 0;
	}
	return jvm_filter_parse(filter, jvm, parser->err);
}

static int take_container(struct parser *parser, const char *id)
{
	/* Kubernetes shows it as containerd://ID. */
	const char *scheme_end = strstr(id, "://");

	parser->options->filter.container = scheme_end ? scheme_end + strlen("://") : id;
	if (!*parser->options->filter.container)
		return fail(parser->err, EINVAL, "--container is empty; give an id from `lull ps`");
	return 0;
}

static int take_file(struct parser *parser, const char *path)
{
	const char **files = parser->options->files;
	size_t given = !!files[0] + !!files[1];

	if (given == parser->syntax->files)
		return fail(parser->err, EINVAL,
			    "'%s' is one file too many; use 'lull %s %s', and -o for the output",
			    path, parser->syntax->command, parser->syntax->arguments);
	files[given] = path;
	return 0;
}

/* Without --format, the file's name decides. */
static int settle_format(struct parser *parser)
{
	struct options *options = parser->options;
	const char *path = options->path ?: "-";
	struct file_type type = file_type_of(path);

	if (!*path)
		return fail(parser->err, EINVAL, "-o is empty; give it the name of a file");
	options->gzip = type.gzip;
	if (options->format || !parser->syntax->offers)
		return 0;
	if (format_named(path))
		return fail(parser->err, EINVAL,
			    "-o names a file, not a format; use --format %s, or -o ./%s for a file",
			    path, path);
	if (type.foreign_suffix || (type.format && !parser->syntax->offers(type.format)))
		return fail(parser->err, EINVAL,
			    "%s does not write %s files; choose another name, or --format with one "
			    "of %s",
			    parser->syntax->command, type.foreign_suffix ?: type.format->name,
			    offered_formats(parser->syntax).text);
	options->format = type.format ?: &format_text;
	return 0;
}

static bool has_output_option(const struct syntax *syntax)
{
	const struct argp_option *option = syntax->table;

	while ((option->name || option->doc) && option->key != 'o')
		option++;
	return option->key == 'o';
}

/* As in "lull dump 4242 heap.hprof". argp has taken the options by now. */
static bool names_output(const struct parser *parser, const char *word)
{
	const struct options *options = parser->options;
	struct file_type type = file_type_of(word);

	if (options->path || parser->syntax->files || !has_output_option(parser->syntax))
		return false;
	/* The name of a JVM comes first, and can end in anything else. */
	if (!options->filter.pid && !options->filter.main && !options->core)
		return !parser->syntax->offers && type.foreign_suffix &&
		       !strcmp(type.foreign_suffix, ".hprof");
	return type.format || type.gzip || type.foreign_suffix;
}

static int take(struct parser *parser, int key, const char *value)
{
	switch (key == ARGP_KEY_ARG && names_output(parser, value) ? 'o' : key) {
	case 'p':
	case ARGP_KEY_ARG:
		if (parser->syntax->takes_jvms)
			return parser->syntax->take('p', value, parser->own, parser->err);
		return parser->syntax->files ? take_file(parser, value) : take_jvm(parser, value);
	case 'o':
		parser->options->path = value;
		return 0;
	case OPTION_FORMAT:
		return take_format(parser, value);
	case OPTION_JSON:
		return take_format(parser, "json");
	case OPTION_CLOCK:
		return take_clock(parser, value);
	case OPTION_JDK:
		return take_jdk(parser, value);
	case OPTION_CONTAINER:
		return take_container(parser, value);
	case ARGP_KEY_END:
		return settle_format(parser);
	default:
		return parser->syntax->take(key, value, parser->own, parser->err);
	}
}

static error_t on_key(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;

	if (key == ARGP_KEY_INIT) {
		/* With no stream, argp neither adds its second line to an error nor exits. */
		state->err_stream = NULL;
		return 0;
	}
	if (key == 'h') {
		autofree char *name = xasprintf("lull %s", parser->syntax->command);

		argp_help(state->root_argp, stdout, ARGP_HELP_STD_HELP, name);
		exit(0);
	}
	if (key > ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	return -take(parser, key, value);
}

int options_parse(const struct syntax *syntax, int argc, char **argv, struct options *options,
		  void *own, struct error *err)
{
	struct argp argp = { syntax->table, on_key, syntax->arguments, syntax->help };
	struct parser parser = { syntax, options, own, err };
	char complaint[256] = "", *cause;
	FILE *real_stderr = stderr;
	error_t problem;

	/* getopt tells what is wrong only by printing it, after argv[0] and a colon. */
	argv[0] = "lull";
	stderr = fmemopen(complaint, sizeof(complaint) - 1, "w") ?: real_stderr;
	problem = argp_parse(&argp, argc, argv, ARGP_NO_HELP, NULL, &parser);
	if (stderr != real_stderr)
		fclose(stderr);
	stderr = real_stderr;
	if (!*complaint)
		return -problem;
	cause = complaint + strlen("lull: ");
	return fail(err, EINVAL, "%.*s; see 'lull %s --help'", (int)strcspn(cause, "\n"), cause,
		    syntax->command);
}
