#include "watch/watch.h"

#include "base/time.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/resources.h"
#include "cli/signals.h"

#define DEFAULT_LISTEN "127.0.0.1:7455"

enum {
	OPTION_BUDGET = OPTION_OWN,
	OPTION_INTERVAL,
	OPTION_HEAP_THRESHOLD,
	OPTION_CGROUP_THRESHOLD,
	OPTION_THREADS,
	OPTION_MAX_MEMORY,
	OPTION_ALLOC,
	OPTION_POST_MORTEM,
	OPTION_DIR,
	OPTION_MAX_AGE,
	OPTION_MAX_SIZE,
	OPTION_LISTEN,
	OPTION_ALLOW_HOST,
	OPTION_NO_TOKEN,
};

static const struct argp_option table[] = {
	{ .doc = "What to watch:", .group = 1 },
	{ "pid", 'p', "PID", 0, "The same as a bare JVM (default: every JVM)" },
	OPTION_ENTRY_CONTAINER,
	OPTION_ENTRY_CLOCK,
	{ "duration", 'd', "TIME", 0, "Stop after that long (default: at Ctrl-C or SIGTERM)" },
	{ .doc = "When to capture:", .group = 2 },
	{ "budget", OPTION_BUDGET, "PERCENT", 0,
	  "Of one core, for all JVMs together (default: 1)" },
	{ "interval", OPTION_INTERVAL, "TIME", 0,
	  "Instead, a census that often, and a trace after every second one" },
	{ "heap-threshold", OPTION_HEAP_THRESHOLD, "PERCENT", 0,
	  "At once, if a collection leaves the heap that full (default: 75)" },
	{ "cgroup-threshold", OPTION_CGROUP_THRESHOLD, "PERCENT", 0,
	  "At once, if the JVM's cgroup uses that much of its limit (default: 90)" },
	{ "threads", OPTION_THREADS, "N", 0,
	  "Readers (default: 1, and up to 4 when a heap is nearly full)" },
	{ "max-memory", OPTION_MAX_MEMORY, "SIZE", 0,
	  "Cap on a capture's memory (default: 512m), within half of what lull's cgroup has left" },
	{ "alloc", OPTION_ALLOC, NULL, 0,
	  "Sample allocations too, and show where a suspect's objects are made" },
	{ "post-mortem", OPTION_POST_MORTEM, NULL, 0,
	  "Read a JVM's heap after it has died. Its memory stays in use for up to a minute" },
	{ .doc = "Where it goes:", .group = 3 },
	{ "dir", OPTION_DIR, "DIR", 0,
	  "The store (default: /var/lib/lull for root, else ~/.local/state/lull)" },
	{ "max-age", OPTION_MAX_AGE, "TIME", 0, "Delete what is older (default: 7d)" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0, "Keep the store within that (default: 1g)" },
	{ "listen", OPTION_LISTEN, "HOST:PORT", 0,
	  "Serve metrics, profiles and reports there, or 'off' (default: " DEFAULT_LISTEN ")" },
	{ "allow-host", OPTION_ALLOW_HOST, "NAME", 0,
	  "Answer requests for that host name too, as from a proxy. May be repeated" },
	{ "no-token", OPTION_NO_TOKEN, NULL, 0,
	  "Serve the pages to anyone, as behind a proxy that asks who it is" },
	OPTION_ENTRY_HELP,
	{ 0 },
};

static const char help[] =
	"Capture JVMs again and again within a CPU budget, and at once when memory runs short. "
	"Keep the captures, and name what keeps growing. A JVM is a pid, or part of a main class "
	"or jar, which follows it through restarts.\v"
	"Examples:\n"
	"  lull watch\n"
	"  lull watch shop.jar --dir /tmp/shop --interval 10s\n"
	"  lull report /var/lib/lull -o history.html\n"
	"  curl " DEFAULT_LISTEN "/metrics";

static int take_share(const char *option, const char *value, double *share, struct error *err)
{
	if (!parse_percent(value, share))
		return fail(err, EINVAL,
			    "%s cannot be '%s'; give a percentage above 0 and up to 100", option,
			    value);
	*share /= 100;
	return 0;
}

static int take(int key, const char *value, void *own, struct error *err)
{
	struct watch_settings *settings = own;

	switch (key) {
	case 'd':
		return option_duration("--duration", value, &settings->duration_ns, err);
	case OPTION_BUDGET:
		return take_share("--budget", value, &settings->budget, err);
	case OPTION_INTERVAL:
		return option_duration("--interval", value, &settings->interval_ns, err);
	case OPTION_HEAP_THRESHOLD:
		return take_share("--heap-threshold", value, &settings->heap_threshold, err);
	case OPTION_CGROUP_THRESHOLD:
		return take_share("--cgroup-threshold", value, &settings->cgroup_threshold, err);
	case OPTION_THREADS:
		TRY(option_threads(value, &settings->threads, err));
		settings->full_heap_threads = settings->threads;
		return 0;
	case OPTION_MAX_MEMORY:
		return option_size("--max-memory", value, &settings->max_memory, err);
	case OPTION_ALLOC:
		settings->samples_allocations = settings->access.has_allocations = true;
		return 0;
	case OPTION_POST_MORTEM:
		settings->reads_after_end = true;
		return 0;
	case OPTION_DIR:
		settings->dir = value;
		return *value ? 0 : fail(err, EINVAL, "--dir is empty; give it a directory");
	case OPTION_MAX_AGE:
		return option_duration("--max-age", value, &settings->max_age_ns, err);
	case OPTION_MAX_SIZE:
		return option_size("--max-size", value, &settings->max_bytes, err);
	case OPTION_LISTEN:
		settings->listen = strcmp(value, "off") ? value : NULL;
		return settings->listen ? http_server_check_address(value, err) : 0;
	case OPTION_ALLOW_HOST:
		vec_push(&settings->access.hosts, value);
		if (!*value || strchr(value, '/') || (*value != '[' && strchr(value, ':')))
			return fail(
				err, EINVAL,
				"--allow-host cannot be '%s'; give a name without a port, such as "
				"lull.example.com",
				value);
		return 0;
	case OPTION_NO_TOKEN:
		settings->access.needs_token = false;
		return 0;
	default:
		vec_push(&settings->filters, (struct jvm_filter){ 0 });
		return jvm_filter_parse(vec_last(&settings->filters), value, err);
	}
}

/* With a container, a pid may be the one inside it. */
static int place_filters(struct watch_settings *settings, const char *container, struct error *err)
{
	if (!settings->filters.len)
		vec_push(&settings->filters, (struct jvm_filter){ 0 });
	vec_for_each(filter, &settings->filters) {
		int pid = 0;

		filter->container = container;
		if (filter->pid)
			TRY(discover_one(filter, &pid, err));
		filter->pid = pid;
	}
	return 0;
}

static enum status run(int argc, char **argv, struct error *err)
{
	static const struct syntax syntax = {
		"watch", table, "[JVM...]", help, offers_text_and_json, take, .takes_jvms = true
	};
	autofree char *dir = geteuid() ? xasprintf("%s/.local/state/lull", getenv("HOME") ?: ".") :
					 xstrdup("/var/lib/lull");
	struct watch_settings settings = { .budget = 0.01,
					   .heap_threshold = 0.75,
					   .cgroup_threshold = 0.9,
					   .max_memory = 512 * MIB,
					   .spare_memory = resources_default_memory,
					   .threads = 1,
					   .full_heap_threads = resources_default_threads(),
					   .dir = dir,
					   .max_age_ns = NS_PER_S * 7 * 24 * 3600,
					   .max_bytes = GIB,
					   .listen = DEFAULT_LISTEN,
					   .access.needs_token = true };
	struct options options = { 0 };
	enum status status = STATUS_USAGE;

	if (options_parse(&syntax, argc, argv, &options, &settings, err) == 0) {
		settings.clock = options.clock;
		status = resources_give_way(err) < 0 ||
					 place_filters(&settings, options.filter.container, err) <
						 0 ||
					 watch_run(&settings, signals_catch(NULL), err) < 0 ?
				 STATUS_FAILED :
				 STATUS_DONE;
	}
	vec_free(&settings.filters);
	vec_free(&settings.access.hosts);
	return status;
}

const struct command command_watch = { "watch", "Capture all the time, and name what leaks", run };
