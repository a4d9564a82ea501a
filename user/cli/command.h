/* To add a command, define a struct command in a file of its own and list it in main.c. */
#pragma once

#include "base/error.h"

enum status {
	STATUS_DONE,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_INCOMPLETE,
	STATUS_THRESHOLD,
};

struct command {
	const char *name;
	const char *summary;
	/*
	 * argv[0] is not used. With STATUS_FAILED and STATUS_USAGE it fills err, which main prints.
	 */
	enum status (*run)(int argc, char **argv, struct error *err);
};

extern const struct command command_ps, command_doctor;
extern const struct command command_capture, command_alloc, command_threads, command_events,
	command_watch, command_dump;
extern const struct command command_report, command_diff;
