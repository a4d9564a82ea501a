/* Parsing a command line with argp, and the options that commands share. */
#pragma once

#include <argp.h>

#include "base/error.h"
#include "export/format.h"
#include "process/discovery.h"

/* Keys of the options that have no letter. A command's own start at OPTION_OWN. */
enum {
	OPTION_FORMAT = 0x100,
	OPTION_JSON,
	OPTION_CLOCK,
	OPTION_CONTAINER,
	OPTION_BY,
	OPTION_FOCUS,
	OPTION_JDK,
	OPTION_OWN
};

#define OPTION_TOP 'n'

/* Entries for a command's table. options_parse() handles them. */
#define OPTION_ENTRIES_JVM                                                                    \
	{ "pid", 'p', "PID", 0,                                                               \
	  "The same as a bare JVM: a pid, or part of a main class or jar (default: the only " \
	  "JVM)" },                                                                           \
		OPTION_ENTRY_CONTAINER
#define OPTION_ENTRY_CONTAINER                                          \
	{                                                               \
		"container", OPTION_CONTAINER, "ID", 0,                 \
			"Only JVMs in the container whose id starts so" \
	}
#define OPTION_ENTRY_OUTPUT(help)              \
	{                                      \
		"output", 'o', "FILE", 0, help \
	}
#define OPTION_ENTRIES_FORMAT(help)                                       \
	{ "format", OPTION_FORMAT, "FORMAT", 0, help },                   \
	{                                                                 \
		"json", OPTION_JSON, NULL, 0, "The same as --format json" \
	}
#define OPTION_ENTRY_CLOCK                                                                  \
	{                                                                                   \
		"clock", OPTION_CLOCK, "CLOCK", 0,                                          \
			"How to learn of collections: auto (default), uprobe, usdt or poll" \
	}
#define OPTION_ENTRY_JDK                                                                           \
	{                                                                                          \
		"jdk", OPTION_JDK, "DIR", 0,                                                       \
			"For a core: its JDK, or the root of its container, if that is not where " \
			"it was"                                                                   \
	}
#define OPTION_ENTRY_HELP                                  \
	{                                                  \
		"help", 'h', NULL, 0, "Show this help", -1 \
	}

struct options {
	struct jvm_filter filter;
	const char *files[2]; /* to read, or NULL */
	const char *path; /* or NULL */
	const struct format *format;
	bool gzip;
	enum clock_source clock;
	const char *jdk_folder; /* or NULL */
	const char *core; /* the file that was named in place of a JVM, or NULL */
};

struct syntax {
	const char *command;
	const struct argp_option *table;
	const char *arguments, *help; /* as in struct argp */
	bool (*offers)(const struct format *format); /* NULL if it has no --format */
	/*
	 * Takes one of the command's own options. Returns a negative errno for a bad value.
	 * Optional.
	 */
	int (*take)(int key, const char *value, void *own, struct error *err);
	size_t files; /* how many it takes in place of a JVM */
	bool takes_jvms; /* any number, each through take() as 'p' */
	bool takes_core;
};

/* Exits after --help. Any other problem is one line in err. */
int options_parse(const struct syntax *syntax, int argc, char **argv, struct options *options,
		  void *own, struct error *err) must_check;

/* For take(): each names the option in its error, and refuses 0. */
int option_duration(const char *option, const char *value, uint64_t *ns, struct error *err);
int option_size(const char *option, const char *value, uint64_t *bytes, struct error *err);
int option_threads(const char *value, unsigned *threads, struct error *err);

/* From 1. */
int option_ordinal(const char *option, const char *value, size_t *ordinal, struct error *err);

/* For syntax.offers: the two formats of commands that print no capture. */
bool offers_text_and_json(const struct format *format);

/* "a, b, c", for the choices in an error. */
struct choices {
	char text[256];
};

void choices_add(struct choices *choices, const char *name);
