#include <jansson.h>
#include <stdio.h>

#include "base/alloc.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/signals.h"
#include "cli/version.h"
#include "export/format.h"

static const struct command *const commands[] = {
	&command_ps,	 &command_capture, &command_alloc, &command_threads, &command_events,
	&command_report, &command_diff,	   &command_watch, &command_dump,    &command_doctor
};

static void print_help(void)
{
	puts("Usage: lull COMMAND [OPTION...] [JVM]\n"
	     "Show what is in a running HotSpot JVM's heap, without pausing the JVM.\n"
	     "\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
	puts("\n"
	     "JVM is a pid, or part of a main class or jar. Leave it out if there is only one.\n"
	     "\n"
	     "Examples:\n"
	     "  lull ps                          the JVMs on this host\n"
	     "  lull 4242                        the largest classes; short for 'capture'\n"
	     "  lull capture 4242 --by package   the same, by package\n"
	     "  lull capture 4242 -o heap.lull   save everything, as gzipped JSON\n"
	     "  lull heap.lull                   show a saved file; short for 'report'\n"
	     "  lull report heap.lull -o a.html  a page to send to a colleague\n"
	     "  lull alloc 4242                  which lines allocate most, over ten seconds\n"
	     "  lull threads 4242                every thread's stack, with no safepoint\n"
	     "  lull dump 4242 -o heap.hprof     a heap dump for Eclipse MAT or VisualVM\n"
	     "  lull events 4242 -d 30s          the collector's work for half a minute\n"
	     "  lull watch --dir /var/lib/lull   keep a history of every JVM, and find leaks\n"
	     "\n"
	     "'lull COMMAND --help' lists a command's options, and 'lull --version' prints\n"
	     "the version. Exit status: 0 done, 1 failed, 2 wrong usage, 3 a result was\n"
	     "written but is incomplete, 4 a threshold was passed.");
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	return NULL;
}

static bool is_either(const char *argument, const char *one, const char *other)
{
	return !strcmp(argument, one) || !strcmp(argument, other);
}

/* The words of other tools. NULL for any other. */
static const char *pointer_for(const char *word)
{
	static const char *const pointers[][2] = {
		{ "histo", "'lull capture PID' counts the objects of each class" },
		{ "heapdump", "'lull dump PID -o heap.hprof' writes a heap dump" },
		{ "leaks",
		  "'lull capture PID --live' names what holds the memory, and 'lull watch' "
		  "what keeps growing" },
		{ "top", "'lull ps' lists the JVMs, and 'lull capture PID' the largest classes" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++)
		if (!strcmp(word, pointers[i][0]))
			return pointers[i][1];
	return NULL;
}

/* A jar is how a JVM is named, and not a file to read. */
static bool names_a_file(const char *word)
{
	struct file_type type = file_type_of(word);

	return type.format || type.gzip || type.foreign_suffix ||
	       (access(word, F_OK) == 0 && strcmp(strrchr(word, '.') ?: "", ".jar") != 0);
}

/* The first word that is neither an option nor an option's value tells a file from a JVM. */
static bool has_input_file(int argc, char **argv)
{
	int at = 1;

	while (at < argc && argv[at][0] == '-' && argv[at][1])
		at += strchr(argv[at], '=') || is_either(argv[at], "--json", "--live") ||
				      (argv[at][1] != '-' && argv[at][2]) ?
			      1 :
			      2;
	return at < argc && argv[at][strspn(argv[at], "0123456789")] && names_a_file(argv[at]);
}

static enum status dispatch(int argc, char **argv, struct error *err)
{
	const struct command *command = argc > 1 ? command_named(argv[1]) : NULL;

	if (argc < 2) {
		error_set(err, "no command given; try 'lull PID', or see 'lull --help'");
		return STATUS_USAGE;
	}
	if (command)
		return command->run(argc - 1, argv + 1, err);
	if (is_either(argv[1], "--version", "-V")) {
		puts("lull " LULL_VERSION);
		return STATUS_DONE;
	}
	if (is_either(argv[1], "--help", "-h") || !strcmp(argv[1], "help")) {
		command = argc > 2 ? command_named(argv[2]) : NULL;
		if (command)
			return command->run(2, (char *[]){ argv[0], "--help", NULL }, err);
		print_help();
		return STATUS_DONE;
	}
	if (pointer_for(argv[1])) {
		error_set(err, "there is no command '%s'; %s", argv[1], pointer_for(argv[1]));
		return STATUS_USAGE;
	}
	if (has_input_file(argc, argv))
		return command_report.run(argc, argv, err);
	if (strspn(argv[1], "-0123456789"))
		return command_capture.run(argc, argv, err);
	error_set(err, "'%s' is neither a command, a pid nor a file; see 'lull --help'", argv[1]);
	return STATUS_USAGE;
}

static void *allocate(size_t size)
{
	return xrealloc(NULL, size, 1);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };
	enum status status;

	/* Jansson would leave out a value that it cannot allocate. */
	json_set_alloc_funcs(allocate, free);
	status = dispatch(argc, argv, &err);
	if (status == STATUS_FAILED || status == STATUS_USAGE)
		message("%s", err.message);
	if (status == STATUS_FAILED)
		signals_pass_on();
	return status;
}
