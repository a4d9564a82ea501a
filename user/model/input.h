/* A saved file or standard input, gzipped or not. It is as untrusted as the target. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "base/gzip.h"

/* Of a capture or a histogram, unpacked, and of any one line. A recording is read line by line. */
#define INPUT_MAX_BYTES (512 * MIB)
/* lull's own files pack by about 10 to 1. */
#define INPUT_MAX_PACKING 200

enum input_kind { INPUT_CAPTURE, INPUT_RECORDING, INPUT_HISTOGRAM, INPUT_HPROF, INPUT_CORE };

struct input {
	const char *name; /* the path, or "standard input" */
	enum input_kind kind; /* judged by how it starts */
	size_t line; /* the number of the last one taken */
	bool ended;
	bool cut_short; /* its gzip stream has no end, or the last line taken had none */
	/* Of the histograms in it, from 1: the one to load, or 0 for the last; and how many it has.
	 */
	size_t histogram, histogram_count;
	struct gzip_reader *file;
	enum { UTF_8, UTF_16_LE, UTF_16_BE } encoding;
	char *buffer;
	size_t at, len, cap;
	uint64_t unpacked;
};

/* "-" is standard input. Refuses what is empty or plainly of another kind. */
int input_open(const char *path, struct input *input, struct error *err) must_check;

/* Such an input is no text. Its first bytes are in `buffer`, and the rest come from `file`. */
static inline bool input_has_heap(const struct input *input)
{
	return input->kind == INPUT_HPROF || input->kind == INPUT_CORE;
}

/* 1 with the next line, without its end, or 0. It lasts until the next call and may be changed. */
int input_line(struct input *input, char **line, struct error *err) must_check;

/* All that is left, as a string that lasts as long as the input. */
int input_rest(struct input *input, char **text, struct error *err) must_check;

void input_close(struct input *input);

#define autoinput __attribute__((cleanup(input_close)))

#define INPUT_KINDS \
	"give a capture or a trace that lull saved, a heap dump, a core, or jcmd's histogram"
