/* How a capture is shown, fresh or saved: --by, --top and --focus, and the writing itself. */
#pragma once

#include <signal.h>

#include "base/output.h"
#include "cli/options.h"
#include "model/focus.h"

#define OPTION_ENTRY_BY(help)                    \
	{                                        \
		"by", OPTION_BY, "VIEW", 0, help \
	}
#define OPTION_ENTRY_TOP                                                                  \
	{                                                                                 \
		"top", OPTION_TOP, "N", 0, "Rows to show, or 'all' (default: one screen)" \
	}
#define OPTION_ENTRY_FOCUS                                                                    \
	{                                                                                     \
		"focus", OPTION_FOCUS, "REGEX", 0,                                            \
			"Only the classes that match; or if none does, what the fields that " \
			"match retain. Case matters only if it has a capital"                 \
	}
#define HELP_CAPTURE_SUFFIXES                                                                    \
	"Write to FILE. Its suffix picks the format: .txt, .html, .json, .lull (gzipped JSON), " \
	".histo, .collapsed, .pb.gz or .speedscope.json"
#define HELP_CAPTURE_FORMATS                                                                      \
	"text (default), html, json, histo (jcmd's table), or for flame graphs collapsed, pprof " \
	"or speedscope"
#define HELP_CAPTURE_VIEWS                                                             \
	"class, package, owner, holder, path, thread, waste, direct, mapped, loader, " \
	"generation, region, age or "                                                  \
	"lock-state (default: owner with --live, else class, or package in a flame graph)"

struct presentation {
	const struct view *view; /* NULL leaves it to the format and the capture */
	size_t top;
	struct focus focus;
};

/* Takes --by, --top or --focus into the struct presentation at `own`. */
int present_take(int key, const char *value, void *own, struct error *err);

/* Refuses options that do not go together, whatever the capture will hold. */
int present_check(const struct presentation *presentation, const struct format *format,
		  struct error *err) must_check;

/* `name` is the capture's, for the message. */
int present_check_view(const struct view *view, const struct capture *capture, const char *name,
		       struct error *err) must_check;

/* Warns that the focus has left nothing of that capture. */
void present_warn_of_focus(const struct capture *capture);

/* Refuses to write over an input. */
int present_check_files(const struct options *options, struct error *err) must_check;

/* 0 unless the output is a terminal. */
size_t present_columns(const struct output *output);

/* Whether its reader probably sees standard error too: it is a pipe, or the same file. */
bool present_is_beside_errors(const struct output *output);

/* For a whole result. No file is left if `interrupted` is set by the time that it is written. */
int present_begin(struct output *output, const struct options *options,
		  struct error *err) must_check;
int present_finish(struct output *output, const volatile sig_atomic_t *interrupted,
		   struct error *err) must_check;

/* Narrows the capture to the focus, writes it to the open output, and warns of its faults. */
int present_capture(struct presentation *presentation, const struct options *options,
		    struct capture *capture, struct output *output,
		    const volatile sig_atomic_t *interrupted, struct error *err) must_check;
