#include "model/input.h"

#include <fcntl.h>
#include <zlib.h>

#include "base/units.h"

#define CHUNK_BYTES (256 * KIB)
/* Below this a high packing ratio harms nobody. */
#define HARMLESS_BYTES (16 * MIB)
#define BLANKS " \t\r\n"

static int check_limits(struct input *input, struct error *err)
{
	z_off_t packed = gzoffset(input->file);

	if (input->len > INPUT_MAX_BYTES)
		return fail(err, EFBIG, "%s holds more than the limit of %s; " INPUT_KINDS,
			    input->name, show_size(INPUT_MAX_BYTES).text);
	if (input->unpacked > HARMLESS_BYTES && packed > 0 && !gzdirect(input->file) &&
	    input->unpacked / packed > INPUT_MAX_PACKING)
		return fail(err, EFBIG,
			    "%s unpacks to more than the limit of %d times its size; " INPUT_KINDS,
			    input->name, INPUT_MAX_PACKING);
	return 0;
}

/* Drops what has been taken, and appends a chunk. */
static int read_chunk(struct input *input, struct error *err)
{
	int got, problem;

	input->len -= input->at;
	if (input->at)
		memmove(input->buffer, input->buffer + input->at, input->len);
	input->at = 0;
	if (input->cap <= input->len + CHUNK_BYTES) {
		input->cap = 2 * input->len + CHUNK_BYTES + 1;
		input->buffer = xrealloc(input->buffer, input->cap, 1);
	}
	got = gzread(input->file, input->buffer + input->len, CHUNK_BYTES);
	gzerror(input->file, &problem);
	if (problem == Z_ERRNO)
		return fail(err, errno, "cannot read %s: %m; " INPUT_KINDS, input->name);
	if (got < 0)
		return fail(err, EINVAL,
			    "%s is damaged: it does not unpack; copy it again, in binary mode",
			    input->name);
	input->len += got;
	input->unpacked += got;
	input->buffer[input->len] = '\0';
	input->ended = got < (int)CHUNK_BYTES;
	input->cut_short = problem == Z_BUF_ERROR;
	return check_limits(input, err);
}

static int refuse_foreign(const struct input *input, struct error *err)
{
	static const char *const signs[][2] = {
		{ "JAVA PROFILE", "an HPROF heap dump" },
		{ "FLR", "a flight recording" },
		{ "PK\3\4", "a zip archive" },
		{ "%PDF", "a PDF file" },
	};
	const char *start = input->buffer, *what = "not text";

	if (!strncmp(start, "\xff\xfe", 2) || !strncmp(start, "\xfe\xff", 2))
		return fail(err, EINVAL, "%s is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'",
			    input->name);
	if (!strncasecmp(start, "<!doctype html", strlen("<!doctype html")))
		return fail(err, EINVAL, "%s is a web page; open it in a browser", input->name);
	if (strlen(start) == input->len)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (!strncmp(start, signs[i][0], strlen(signs[i][0])))
			what = signs[i][1];
	return fail(err, EINVAL, "%s is %s; " INPUT_KINDS, input->name, what);
}

static enum input_kind kind_of(const char *text)
{
	const char *event = strstr(text, "\"event\"");
	size_t first_object = MAX(strcspn(text, "\r\n"), strcspn(text, "}"));

	/* A histogram's title may start with a bracket too, as in a log: "[main] ...". */
	if (*text == '[')
		return strchr("{[\"]", text[1 + strspn(text + 1, BLANKS)]) ? INPUT_CAPTURE :
									     INPUT_HISTOGRAM;
	if (*text != '{')
		return INPUT_HISTOGRAM;
	if (!event || event > text + first_object)
		return INPUT_CAPTURE;
	event += strlen("\"event\"");
	return event[strspn(event, BLANKS)] == ':' ? INPUT_RECORDING : INPUT_CAPTURE;
}

int input_open(const char *path, struct input *input, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");
	const char *text;

	input->name = is_stdin ? "standard input" : path;
	input->file = is_stdin ? gzdopen(STDIN_FILENO, "r") : gzopen(path, "re");
	if (!input->file)
		return fail(err, errno, "cannot read %s: %m; %s", input->name,
			    errno == EACCES ?
				    "lull saves files for their owner alone, so use sudo or chown" :
				    "check its name");
	TRY(read_chunk(input, err));
	TRY(refuse_foreign(input, err));
	input->at = strncmp(input->buffer, "\xef\xbb\xbf", 3) ? 0 : 3;
	text = input->buffer + input->at;
	text += strspn(text, BLANKS);
	if (!*text && input->cut_short)
		return fail(err, EINVAL, "%s is cut short; copy it again", input->name);
	if (!*text && input->ended)
		return fail(err, EINVAL, "%s is empty; " INPUT_KINDS, input->name);
	input->kind = kind_of(text);
	return 0;
}

int input_line(struct input *input, char **line, struct error *err)
{
	size_t length = 0;

	for (;;) {
		*line = input->buffer + input->at;
		length += strcspn(*line + length, "\r\n");
		/* One byte more, to tell CR from CRLF. */
		if (input->ended || input->at + length + 1 < input->len)
			break;
		TRY(read_chunk(input, err));
	}
	if (input->at == input->len)
		return 0;
	input->line++;
	input->at += length;
	if (input->at == input->len)
		input->cut_short = true;
	else if (!input->buffer[input->at])
		return fail(err, EINVAL, "%s is damaged: line %zu is not text; copy it again",
			    input->name, input->line);
	else
		input->at += strncmp(input->buffer + input->at, "\r\n", 2) ? 1 : 2;
	(*line)[length] = '\0';
	return 1;
}

int input_rest(struct input *input, char **text, struct error *err)
{
	while (!input->ended)
		TRY(read_chunk(input, err));
	*text = input->buffer + input->at;
	return 0;
}

void input_close(struct input *input)
{
	if (input->file)
		gzclose(input->file);
	free(input->buffer);
	*input = (struct input){ 0 };
}
