#include "scan/discovery.h"

#include <stdio.h>

#include "base/time.h"
#include "base/units.h"
#include "scan/subject.h"
#include "scan/vigil.h"
#include "target/identity.h"

/* A JVM that is collecting for longer is listed without its heap's use. */
#define GLANCE_NS (200 * NS_PER_MS)
#define MAX_CHOICES 6

int jvm_filter_parse(struct jvm_filter *filter, const char *name, struct error *err)
{
	uint64_t number;

	if (name[strspn(name, "0123456789")]) {
		filter->main = name;
		return 0;
	}
	if (!parse_count(name, &number) || !number || number > INT_MAX)
		return fail(err, EINVAL, "'%s' is not a pid; `lull ps` lists the JVMs", name);
	filter->pid = (int)number;
	return 0;
}

static void glance(struct gc *gc, struct sighting *sighting)
{
	const struct scan_limits limits = { CLOCK_SOURCE_POLL, GLANCE_NS, .max_memory = UNKNOWN };
	struct heap_view view = { 0 };
	struct error ignored;
	struct vigil vigil;

	sighting->clock = gc_best_clock(gc);
	sighting->heap_max = vm_flag(gc->vm, "MaxHeapSize", VM_FLAG_SIZE);
	if (vigil_begin(&vigil, gc, &limits, &ignored) == 0 &&
	    vigil_view(&vigil, &view, &ignored) == 0)
		sighting->heap_used = view.used;
	vec_free(&view.regions);
}

static bool place_matches(const struct jvm_filter *filter, int pid, struct sighting *sighting)
{
	autofree char *container = NULL;
	struct process *process = NULL;

	if (process_open(pid, &process, &sighting->problem) == 0) {
		container = process_container(process);
		sighting->inner_pid = process_inner_pid(process);
		sighting->uid = process_uid(process);
	}
	process_close(process);
	if (filter->container &&
	    (!container || strncmp(container, filter->container, strlen(filter->container)) != 0))
		return false;
	return !filter->pid || filter->pid == pid ||
	       (filter->container && (uint64_t)filter->pid == sighting->inner_pid);
}

/* False if it does not match, or has exited. */
static bool sight(const struct jvm_filter *filter, int pid, enum discovery_depth depth,
		  struct sighting *sighting)
{
	struct subject subject;
	bool matches;

	if (!place_matches(filter, pid, sighting))
		return false;
	sighting->status = subject_open(pid, &subject, &sighting->problem);
	if (subject.vm)
		subject_describe(&subject, &sighting->jvm);
	matches = subject.vm && sighting->status != -ESRCH &&
		  (!filter->main || strstr(sighting->jvm.main ?: "", filter->main));
	if (matches && !sighting->status && depth == DISCOVER_STATE)
		glance(subject.gc, sighting);
	subject_close(&subject, false);
	return matches;
}

sightings discover(const struct jvm_filter *filter, enum discovery_depth depth)
{
	autovec pid_list pids = processes_with("libjvm.so", "java");
	sightings all = { 0 };

	vec_for_each(pid, &pids) {
		struct sighting sighting = { .inner_pid = UNKNOWN,
					     .uid = UNKNOWN,
					     .heap_used = UNKNOWN,
					     .heap_max = UNKNOWN };

		if (sight(filter, *pid, depth, &sighting))
			vec_push(&all, sighting);
		else
			jvm_info_free(&sighting.jvm);
	}
	return all;
}

void sightings_free(sightings *all)
{
	vec_for_each(sighting, all)
		jvm_info_free(&sighting->jvm);
	vec_free(all);
}

/*
 * "Shop" means com.example.Shop rather than com.example.ShopAdmin; and a user means their own JVM
 * rather than one that they may not read.
 */
static int rank(const struct sighting *sighting, const char *wanted)
{
	const char *main = sighting->jvm.main, *tail;

	if (!wanted)
		return sighting->status != -EPERM;
	tail = main + strlen(main) - strlen(wanted);
	return !strcmp(tail, wanted) && (tail == main || strchr("./", tail[-1]));
}

static int too_many(const sightings *all, struct error *err)
{
	char list[384] = "";

	for (size_t i = 0; i < MIN(all->len, MAX_CHOICES); i++) {
		const struct jvm_info *jvm = &all->items[i].jvm;
		const char *main = jvm->main ?: "unknown";

		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%d (%s)",
			 i ? ", " : "", jvm->pid, main + MAX(strlen(main), 48) - 48);
	}
	return fail(err, ENOTUNIQ,
		    "%zu JVMs match: %s%s; name one by its pid, as `lull ps` shows it", all->len,
		    list, all->len > MAX_CHOICES ? ", ..." : "");
}

static int none(const struct jvm_filter *filter, struct error *err)
{
	autofree char *name = filter->main ? xasprintf(" '%s'", filter->main) :
			      filter->pid  ? xasprintf(" pid %d", filter->pid) :
					     NULL;

	if (!name && !filter->container)
		return fail(err, ESRCH,
			    "no JVM is in sight; run lull on the host or in the JVM's container");
	return fail(err, ESRCH, "no JVM matches%s%s%s; `lull ps` lists the JVMs", name ?: "",
		    filter->container ? " in container " : "", filter->container ?: "");
}

int discover_one(const struct jvm_filter *filter, int *pid, struct error *err)
{
	autosightings sightings all = { 0 };
	size_t best_count = 0;

	*pid = filter->pid;
	if (filter->pid && !filter->container)
		return 0;
	all = discover(filter, DISCOVER_NAMES);
	vec_for_each(sighting, &all) {
		if (all.len == 1 || rank(sighting, filter->main)) {
			*pid = sighting->jvm.pid;
			best_count++;
		}
	}
	if (best_count == 1)
		return 0;
	return all.len ? too_many(&all, err) : none(filter, err);
}
