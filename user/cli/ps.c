#include <pwd.h>

#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/options.h"
#include "cli/resources.h"
#include "export/table.h"
#include "model/json_value.h"

#define PS_FORMAT_VERSION 1

static const struct argp_option table[] = {
	OPTION_ENTRY_CONTAINER,
	OPTION_ENTRIES_FORMAT("text (default) or json"),
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"List the JVMs on this host and in its containers, or those that JVM matches: a pid, or "
	"part of a main class or jar. Nothing is attached to them.\v"
	"Examples:\n"
	"  lull ps\n"
	"  lull ps --container 3f2a9c1b\n"
	"  lull ps catalina --format json | jq '.jvms[].pid'";

/* Without NSS, which a static program cannot use. NULL if the host has no name for it. */
static char *user_name(uint64_t uid)
{
	FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *user = NULL;

	while (users && (user = fgetpwent(users)) && user->pw_uid != uid)
		continue;
	if (users)
		fclose(users);
	return user ? xstrdup(user->pw_name) : NULL;
}

static const char *clock_of(const struct found_jvm *found)
{
	return found->clock == CLOCK_SOURCE_AUTO ? NULL : clock_source_name(found->clock);
}

static void write_json(const found_jvms *all, FILE *out)
{
	json_t *jvms = json_array();

	vec_for_each(each, all) {
		autofree char *user = user_name(each->uid);
		json_t *jvm = json_of_jvm(&each->jvm);

		json_object_update_new(
			jvm, json_pack("{so so so s{so so} so so}", "inner_pid",
				       json_of_figure(each->inner_pid), "uid",
				       json_of_figure(each->uid), "user", json_of_text(user),
				       "heap", "used", json_of_figure(each->heap_used),
				       "max_capacity", json_of_figure(each->heap_max), "clock",
				       json_of_text(clock_of(each)), "problem",
				       json_of_text(each->status ? each->problem.message : NULL)));
		json_array_append_new(jvms, jvm);
	}
	json_put(json_pack("{ss si so}", "format", "lull-ps", "version", PS_FORMAT_VERSION, "jvms",
			   jvms),
		 out);
	fputc('\n', out);
}

static struct figure show_id(uint64_t id)
{
	struct figure figure = { "-" };

	if (id != UNKNOWN)
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64, id);
	return figure;
}

static void write_text(const found_jvms *all, FILE *out)
{
	autotable struct table rows = table_new("rrllllrrll");

	table_add(&rows, "PID", "Inside", "Container", "User", "JDK", "Collector", "Used", "Max",
		  "Clock", "Main");
	vec_for_each(each, all) {
		const struct jvm_info *jvm = &each->jvm;
		autofree char *user = user_name(each->uid),
			      *main = text_printable(jvm->main ?: "-");
		autofree char *container = xasprintf("%.12s", jvm->container ?: "-");

		table_add(&rows, show_id(jvm->pid).text,
			  show_id(jvm->container ? each->inner_pid : UNKNOWN).text, container,
			  user ?: show_id(each->uid).text, jvm->version ?: "-",
			  jvm->collector ?: "-", show_size(each->heap_used).text,
			  show_size(each->heap_max).text, clock_of(each) ?: "-", main);
	}
	if (all->len)
		table_print(&rows, 0, out);
}

static enum status run(int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = { "ps", table, "[JVM]", help, offers_text_and_json };
	autooutput struct output output = OUTPUT_INIT;
	autofound found_jvms all = { 0 };
	struct options options = { 0 };

	if (options_parse(&syntax, argc, argv, &options, NULL, err) < 0)
		return STATUS_USAGE;
	if (resources_give_way(err) < 0 || output_open(&output, NULL, err) < 0 ||
	    output_begin(&output, false, err) < 0)
		return STATUS_FAILED;
	all = discover(&options.filter, DISCOVER_STATE);
	(options.format == &format_json ? write_json : write_text)(&all, output.file);
	if (output_finish(&output, err) < 0)
		return STATUS_FAILED;
	if (options.format == &format_json)
		return STATUS_DONE;
	vec_for_each(each, &all)
		if (each->status)
			message("warning: pid %d: %s", each->jvm.pid, each->problem.message);
	if (!all.len)
		message("no JVM found");
	return STATUS_DONE;
}

const struct command command_ps = { "ps", "List the JVMs", run };
