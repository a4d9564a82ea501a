#include "model/input.h"

#include <elf.h>
#include <fcntl.h>

#include "base/text.h"
#include "base/units.h"

#define CHUNK_BYTES (256 * KIB)
/* Below this a high packing ratio harms nobody. */
#define HARMLESS_BYTES (16 * MIB)
#define BLANKS " \t\r\n"
#define HPROF_SIGN "JAVA PROFILE 1.0."
#define PARTS_CURE "it cannot be read without the rest, so take the next dump with -parallel=1"
#define OPENJ9_DUMP "an OpenJ9 heap dump, and lull reads only HotSpot's"
#define OPENJ9_CURE "open it in Eclipse MAT, with the DTFJ plug-in"

static int check_limits(struct input *input, struct error *err)
{
	if (input->len > INPUT_MAX_BYTES)
		return fail(err, EFBIG, "%s holds more than the limit of %s; " INPUT_KINDS,
			    input->name, show_size(INPUT_MAX_BYTES).text);
	if (input->unpacked > HARMLESS_BYTES &&
	    input->unpacked / INPUT_MAX_PACKING > gzip_offset(input->file))
		return fail(err, EFBIG,
			    "%s unpacks to more than the limit of %d times its size; " INPUT_KINDS,
			    input->name, INPUT_MAX_PACKING);
	return 0;
}

/*
 * A static program has no iconv() for UTF-16. Each half of a pair is written by itself, as a JVM
 * does, and base/text.h reads that. Returns the new length, which is at most half as much again.
 */
static size_t from_utf16(char *bytes, size_t len, bool is_big_endian)
{
	autofree uint8_t *units = memcpy(xcalloc(len, 1), bytes, len);
	char *to = bytes;

	for (size_t i = 0; i + 1 < len; i += 2) {
		unsigned unit = units[i + !is_big_endian] << 8 | units[i + is_big_endian];
		unsigned more = (unit >= 0x80) + (unit >= 0x800);

		*to++ = (char)((more ? 0xff80 >> more : 0) | unit >> 6 * more);
		while (more--)
			*to++ = (char)(0x80 | (unit >> 6 * more & 0x3f));
	}
	return to - bytes;
}

/* Drops what has been taken, and appends a chunk. */
static int read_chunk(struct input *input, struct error *err)
{
	char *chunk;
	long got;

	input->len -= input->at;
	if (input->at)
		memmove(input->buffer, input->buffer + input->at, input->len);
	input->at = 0;
	if (input->cap <= input->len + 2 * CHUNK_BYTES) {
		input->cap = 2 * (input->len + CHUNK_BYTES) + 1;
		input->buffer = xrealloc(input->buffer, input->cap, 1);
	}
	chunk = input->buffer + input->len;
	got = gzip_read(input->file, chunk, CHUNK_BYTES);
	if (got == -EBADMSG)
		return fail(err, EINVAL,
			    "%s is damaged: it does not unpack; copy it again, in binary mode",
			    input->name);
	if (got < 0)
		return fail(err, (int)-got, "cannot read %s: %s; " INPUT_KINDS, input->name,
			    strerror((int)-got));
	if (!input->unpacked && got >= 2)
		input->encoding = !memcmp(chunk, "\xff\xfe", 2) ? UTF_16_LE :
				  !memcmp(chunk, "\xfe\xff", 2) ? UTF_16_BE :
								  UTF_8;
	input->unpacked += got;
	input->len += input->encoding ? from_utf16(chunk, got, input->encoding == UTF_16_BE) :
					(size_t)got;
	input->buffer[input->len] = '\0';
	input->ended = got < (long)CHUNK_BYTES;
	input->cut_short = input->ended && gzip_is_cut_short(input->file);
	return check_limits(input, err);
}

static bool has_at(const struct input *input, size_t at, const char *bytes, size_t len)
{
	return at + len <= input->len && !memcmp(input->buffer + at, bytes, len);
}

#define HAS_AT(input, at, literal) has_at(input, at, literal, sizeof(literal) - 1)

static int refuse_foreign(const struct input *input, struct error *err)
{
	static const char unpack[] = "unpack it first";
	static const struct {
		size_t at;
		const char *sign, *what, *cure;
	} kinds[] = {
		{ 0, "FLR", "a flight recording", INPUT_KINDS },
		{ 0, "%PDF", "a PDF file", INPUT_KINDS },
		{ 0, "\177ELF", "a program or a library, and no core", INPUT_KINDS },
		{ 0, "PK\3\4", "a zip archive", unpack },
		{ 257, "ustar", "a tar archive", unpack },
		{ 0, "\x28\xb5\x2f\xfd", "packed with zstd", "pipe it through `zstd -dc`" },
		{ 0, "\x04\x22\x4d\x18", "packed with lz4", "pipe it through `lz4 -dc`" },
		{ 0, "\3757zXZ", "packed with xz", "pipe it through `xz -dc`" },
		{ 0, "BZh", "packed with bzip2", "pipe it through `bzip2 -dc`" },
		{ 0, "\x1f\x8b", "gzipped twice", "pipe it through `gzip -dc`" },
		{ 2, "portable heap dump", OPENJ9_DUMP, OPENJ9_CURE },
		{ 3, HPROF_SIGN, "a heap dump that was saved as text, as by PowerShell's >",
		  "copy it again, in binary mode" },
	};

	if (!strncasecmp(input->buffer, "<!doctype html", strlen("<!doctype html")))
		return fail(err, EINVAL, "%s is a web page; open it in a browser", input->name);
	if (HAS_AT(input, 0, "// Version: "))
		return fail(err, EINVAL, "%s is " OPENJ9_DUMP "; " OPENJ9_CURE, input->name);
	if (strlen(input->buffer) == input->len)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (has_at(input, kinds[i].at, kinds[i].sign, strlen(kinds[i].sign)))
			return fail(err, EINVAL, "%s is %s; %s", input->name, kinds[i].what,
				    kinds[i].cure);
	if (HAS_AT(input, 0, "\x1c\0\0\0\0"))
		return fail(err, EINVAL,
			    "%s is a part of a heap dump that its JVM did not live to "
			    "join; " PARTS_CURE,
			    input->name);
	if (HAS_AT(input, 0, "\0\0\0\0"))
		return fail(err, ENODATA,
			    "%s begins with zeroes, as does a core that gcore has not finished; "
			    "take another",
			    input->name);
	return fail(err, EINVAL, "%s is not text; " INPUT_KINDS, input->name);
}

static enum input_kind kind_of(const char *text)
{
	const char *event = strstr(text, "\"event\"");
	size_t first_object = MAX(strcspn(text, "\r\n"), strcspn(text, "}"));

	/* A histogram's title may start with a bracket too, as in a log: "[main] ...". */
	if (*text == '[')
		return strchr("{[\"]", text[1 + strspn(text + 1, BLANKS)]) ? INPUT_CAPTURE :
									     INPUT_HISTOGRAM;
	/* And so does JDK 8's "{Heap before GC". An object goes on with a key, or ends. */
	if (*text != '{' || !strchr("\"}", text[1 + strspn(text + 1, BLANKS)]))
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
	int fd;

	input->name = is_stdin ? "standard input" : path;
	fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail(err, errno, "cannot read %s: %m; %s", input->name,
			    errno == EACCES ?
				    "lull saves files for their owner alone, so use sudo or chown" :
				    "check its name");
	input->file = gzip_open(fd);
	TRY(read_chunk(input, err));
	if (HAS_AT(input, 0, HPROF_SIGN))
		input->kind = INPUT_HPROF;
	else if (HAS_AT(input, 0, ELFMAG) &&
		 has_at(input, offsetof(Elf64_Ehdr, e_type), (char[]){ ET_CORE, 0 }, 2))
		input->kind = INPUT_CORE;
	if (input_has_heap(input))
		return 0;
	TRY(refuse_foreign(input, err));
	if (text_starts_with(input->buffer + input->at, "{\"log\":"))
		return fail(err, EINVAL,
			    "%s is one of Docker's JSON logs; take its text out with `jq -j .log`",
			    input->name);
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
	gzip_close(input->file);
	free(input->buffer);
	*input = (struct input){ 0 };
}
