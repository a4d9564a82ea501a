#include "heap/core_jvm.h"

#include <sys/stat.h>

#include "base/time.h"
#include "heap/scan_listing.h"
#include "target/core.h"

static int check_heap(struct jvm *jvm, struct error *err)
{
	const struct scan_limits limits = { CLOCK_SOURCE_POLL, UNKNOWN, 1, UNKNOWN };
	struct heap_listing listing = { 0 };
	const struct region *first = NULL;
	bool has_any = false;
	struct scan_ctx scan;
	int ret;

	TRY(scan_begin(&scan, jvm->gc, &limits, err));
	ret = scan_list_heap(&scan, &listing, err);
	if (ret < 0)
		return scan_failed(&scan, ret, err);
	/* Archived objects are mapped from a file, so they may be there without the rest. */
	vec_for_each(region, &listing.regions) {
		if (region->start == region->top || region->immortal)
			continue;
		if (source_is_resident(jvm->source, region->top - 1))
			has_any = true;
		else
			first = first ?: region;
	}
	ret = first && !has_any ? core_lacks(jvm->source, first->start, "its heap", err) : 0;
	vec_free(&listing.regions);
	return ret;
}

int core_jvm_open(int fd, const char *name, const char *jdk, struct jvm *jvm, struct error *err)
{
	struct stat st;
	int ret;

	*jvm = (struct jvm){ 0 };
	TRY(core_open(fd, name, jdk, &jvm->source, err));
	if (core_missing_archive(jvm->source))
		return fail(err, ENOENT,
			    "%s needs the class data archive %s; name its JDK, or the root of its "
			    "container, with --jdk",
			    name, core_missing_archive(jvm->source));
	ret = jvm_open_source(jvm->source, jvm, err) ?: check_heap(jvm, err);
	if (ret < 0 && ret != -EDEADLK && core_is_cut_short(jvm->source))
		return core_lacks(jvm->source, 0, "the JVM's own data", err);
	jvm->source->saved_ns =
		fstat(fd, &st) == 0 && st.st_nlink ? st.st_mtime * NS_PER_S : UNKNOWN;
	return ret;
}
