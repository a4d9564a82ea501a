#include "process/discovery.h"

#include <stdio.h>

#include "base/time.h"
#include "base/units.h"
#include "heap/jvm.h"
#include "heap/scan.h"
#include "heap/scan_listing.h"
#include "target/identity.h"

/* A JVM that is collecting for longer is listed without its heap's use. */
#define LISTING_PATIENCE_NS (200 * NS_PER_MS)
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

static void read_state(struct gc *gc, struct found_jvm *found)
{
	const struct scan_limits limits = { CLOCK_SOURCE_POLL, LISTING_PATIENCE_NS,
					    .max_memory = UNKNOWN };
	struct heap_listing listing = { 0 };
	struct error ignored;
	struct scan_ctx scan;

	found->clock = gc_best_clock(gc);
	found->heap_max = vm_flag(gc->vm, "MaxHeapSize", VM_FLAG_SIZE);
	if (scan_begin(&scan, gc, &limits, &ignored) == 0 &&
	    scan_list_heap(&scan, &listing, &ignored) == 0)
		found->heap_used = listing.used;
	vec_free(&listing.regions);
}

static bool place_matches(const struct jvm_filter *filter, int pid, struct found_jvm *found)
{
	autofree char *container = NULL;
	struct process *process = NULL;

	if (process_open(pid, &process, &found->problem) == 0) {
		container = process_container(process);
		found->inner_pid = process_inner_pid(process);
		found->uid = process_uid(process);
	}
	process_close(process);
	if (filter->container &&
	    (!container || strncmp(container, filter->container, strlen(filter->container)) != 0))
		return false;
	return !filter->pid || filter->pid == pid ||
	       (filter->container && (uint64_t)filter->pid == found->inner_pid);
}

/* False if it does not match, or has exited. */
static bool describe_if_matching(const struct jvm_filter *filter, int pid,
				 enum discovery_depth depth, struct found_jvm *found)
{
	struct jvm jvm;
	bool matches;

	if (!place_matches(filter, pid, found))
		return false;
	found->status = jvm_open(pid, &jvm, &found->problem);
	if (jvm.vm)
		jvm_describe(&jvm, &found->jvm);
	matches = jvm.vm && found->status != -ESRCH &&
		  (!filter->main || strstr(found->jvm.main ?: "", filter->main));
	if (matches && !found->status && depth == DISCOVER_STATE)
		read_state(jvm.gc, found);
	jvm_close(&jvm, false);
	return matches;
}

found_jvms discover(const struct jvm_filter *filter, enum discovery_depth depth)
{
	autovec pid_list pids = processes_with("libjvm.so", "java");
	found_jvms all = { 0 };

	vec_for_each(pid, &pids) {
		struct found_jvm found = { .inner_pid = UNKNOWN,
					   .uid = UNKNOWN,
					   .heap_used = UNKNOWN,
					   .heap_max = UNKNOWN };

		if (describe_if_matching(filter, *pid, depth, &found))
			vec_push(&all, found);
		else
			jvm_info_free(&found.jvm);
	}
	return all;
}

void found_jvms_free(found_jvms *all)
{
	vec_for_each(found, all)
		jvm_info_free(&found->jvm);
	vec_free(all);
}

/*
 * "Shop" means com.example.Shop rather than com.example.ShopAdmin; and a user means their own JVM
 * rather than one that they may not read.
 */
static int rank(const struct found_jvm *found, const char *wanted)
{
	const char *main = found->jvm.main, *tail;

	if (!wanted)
		return found->status != -EPERM;
	tail = main + strlen(main) - strlen(wanted);
	return !strcmp(tail, wanted) && (tail == main || strchr("./", tail[-1]));
}

static int too_many(const found_jvms *all, struct error *err)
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
	autofound found_jvms all = { 0 };
	size_t best_count = 0;

	*pid = filter->pid;
	if (filter->pid && !filter->container)
		return 0;
	all = discover(filter, DISCOVER_NAMES);
	vec_for_each(found, &all) {
		if (all.len == 1 || rank(found, filter->main)) {
			*pid = found->jvm.pid;
			best_count++;
		}
	}
	if (best_count == 1)
		return 0;
	return all.len ? too_many(&all, err) : none(filter, err);
}
