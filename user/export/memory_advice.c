#include "export/memory_advice.h"

#include "base/text.h"
#include "base/units.h"

#define NOTABLE_FREE_BYTES (64 * MIB)

/* Below `least` a part is what any JVM has, however small its heap. */
static const struct {
	uint64_t least;
	const char *jvm, *advice;
	const char *view; /* that the advice is to see, or NULL */
} pointers[NR_MEMORY_PARTS] = {
	[MEMORY_DIRECT] = { 16 * MIB, "Direct buffers", "see --live --by direct", "direct" },
	[MEMORY_METASPACE] = { 16 * MIB, "Classes in metaspace", "see --by loader", "loader" },
	[MEMORY_CODE_CACHE] = { 16 * MIB, "Compiled methods", "see -XX:ReservedCodeCacheSize" },
	[MEMORY_THREAD_STACKS] = { 16 * MIB, "Thread stacks", "look for a leak of threads" },
	[MEMORY_MAPPED_FILES] = { 128 * MIB, "Mapped files", "see --live --by mapped", "mapped" },
	[MEMORY_UNEXPLAINED] = { 128 * MIB, "Unexplained bytes",
				 "suspect native libraries, Unsafe and malloc" },
};

const char *memory_advice_unknown(const struct capture *capture)
{
	const struct capture_memory *memory = &capture->memory;
	const struct memory_figures *direct = &memory->parts[MEMORY_DIRECT];

	if (!memory->present || direct->resident != UNKNOWN)
		return NULL;
	if (memory->parts[MEMORY_HEAP].resident == UNKNOWN)
		return "Resident parts are unknown: the JVM's pagemap was not readable, or too "
		       "long.";
	if (direct->used == UNKNOWN)
		return "Direct is unknown, and within Unexplained: lull could not read its "
		       "counter.";
	if (memory->swap && memory->swap != UNKNOWN)
		return "Direct is unknown, and within Unexplained: some of it may be in swap.";
	return NULL;
}

/* Whether most of the unexplained bytes are memory that a trace has named. */
static bool is_named_by_trace(const struct capture *capture)
{
	uint64_t direct = capture->memory.parts[MEMORY_DIRECT].used, bytes = 0;

	vec_for_each(path, &capture->paths)
		bytes += path->buffer_bytes[BUFFER_DIRECT];
	vec_for_each(unowned, &capture->unowned_native)
		bytes += unowned->kind == NATIVE_STACKS ? 0 : unowned->bytes;
	return bytes - MIN(direct, bytes) > capture->memory.parts[MEMORY_UNEXPLAINED].resident / 2;
}

/* NULL if there is no more to say than the table above does. */
static char *explain(const struct capture *capture, enum memory_part part, const char *view)
{
	const struct capture_memory *memory = &capture->memory;
	uint64_t in_use = memory->unexplained[UNEXPLAINED_MALLOC_IN_USE],
		 tables = memory->unexplained[UNEXPLAINED_GC_TABLES];
	uint64_t bytes = memory_weight(&memory->parts[part]);

	if (part == MEMORY_THREAD_STACKS && memory->threads != UNKNOWN)
		return xasprintf("The stacks of %s threads (%s) outweigh the heap: %s.",
				 show_count(memory->threads).text, show_size(bytes).text,
				 pointers[part].advice);
	if (part != MEMORY_UNEXPLAINED)
		return NULL;
	if (tables != UNKNOWN && tables > bytes / 2)
		return xasprintf("The collector's tables (%s) outweigh the heap. They follow its "
				 "committed size.",
				 show_size(tables).text);
	if (is_named_by_trace(capture))
		return xasprintf("Native memory (%s) outweighs the heap%s.", show_size(bytes).text,
				 view && !strcmp(view, "direct") ? "" : ": see --by direct");
	if (in_use == UNKNOWN || in_use <= bytes / 2)
		return NULL;
	return xasprintf("Memory in use from malloc (%s) outweighs the heap: %s.",
			 show_size(in_use).text,
			 capture->paths.len ? "suspect native libraries and Unsafe" : "see --live");
}

static char *explain_free(const struct capture *capture)
{
	uint64_t bytes = capture->memory.unexplained[UNEXPLAINED_MALLOC_FREE];

	if (bytes == UNKNOWN || bytes < NOTABLE_FREE_BYTES ||
	    bytes <= capture->memory.parts[MEMORY_UNEXPLAINED].resident / 2)
		return NULL;
	/* JDK 8 has no such command. */
	if (text_starts_with(capture->jvm.version ?: "", "1.8"))
		return xasprintf("malloc keeps %s that were freed. That is no leak, and "
				 "MALLOC_ARENA_MAX=2 keeps less.",
				 show_size(bytes).text);
	return xasprintf(
		"malloc keeps %s that were freed. That is no leak: 'jcmd %d "
		"System.trim_native_heap' gives it back, and MALLOC_ARENA_MAX=2 keeps less.",
		show_size(bytes).text, capture->jvm.pid);
}

static char *point_to_heaviest(const struct capture *capture, const char *view)
{
	const struct memory_figures *parts = capture->memory.parts;
	enum memory_part heaviest = MEMORY_HEAP;
	bool has_unknown = false, is_in_view;
	char *explained;

	for (enum memory_part i = MEMORY_HEAP + 1; i < NR_MEMORY_PARTS; i++) {
		uint64_t bytes = memory_weight(&parts[i]);

		/* An unknown part hides among the unexplained bytes. */
		if (i == MEMORY_UNEXPLAINED && has_unknown)
			break;
		has_unknown |= parts[i].resident == UNKNOWN;
		if (bytes != UNKNOWN && bytes >= pointers[i].least &&
		    bytes > memory_weight(&parts[heaviest]))
			heaviest = i;
	}
	if (heaviest == MEMORY_HEAP)
		return NULL;
	explained = explain(capture, heaviest, view);
	if (explained)
		return explained;
	is_in_view = view && !strcmp(view, pointers[heaviest].view ?: "");
	return xasprintf("%s (%s) outweigh the heap%s%s.", pointers[heaviest].jvm,
			 show_size(memory_weight(&parts[heaviest])).text, is_in_view ? "" : ": ",
			 is_in_view ? "" : pointers[heaviest].advice);
}

char *memory_advice(const struct capture *capture, const char *view)
{
	if (!capture_has_process(capture))
		return NULL;
	return explain_free(capture) ?: point_to_heaviest(capture, view);
}
