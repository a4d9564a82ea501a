/*
 * Wall time by collector, collection and phase, in microseconds. A concurrent cycle contains its
 * phases and pauses, and each moment of it goes to one of them, so that the cycle's weight is its
 * duration. What does not both begin and end within the recording is left out.
 */
#include "base/map.h"
#include "base/text.h"
#include "base/time.h"
#include "export/collapsed.h"
#include "export/spans.h"

#define NO_CYCLE MAX_OPEN_SPANS

struct timed_frame {
	char *outer, *inner; /* inner may be NULL */
	uint64_t ns;
};

struct parts {
	VEC(struct timed_frame) all;
	struct map index; /* by the hash of the names: the position, plus one */
};

struct timing {
	FILE *out;
	char *collector;
	uint64_t now_ns;
	struct spans spans;
	struct {
		size_t cycle; /* the slot of the one that contains it */
		struct parts so_far;
	} of[MAX_OPEN_SPANS];
	struct parts total;
};

static void parts_add(struct parts *parts, const char *outer, const char *inner, uint64_t ns)
{
	uint64_t *after =
		map_at(&parts->index, hash_mix(hash_text(outer), hash_text(inner ?: "")) ?: 1);

	if (!*after) {
		vec_push(&parts->all,
			 (struct timed_frame){ xstrdup(outer), inner ? xstrdup(inner) : NULL });
		*after = parts->all.len;
	}
	parts->all.items[*after - 1].ns += ns;
}

static void parts_free(struct parts *parts)
{
	vec_for_each(part, &parts->all) {
		free(part->outer);
		free(part->inner);
	}
	vec_free(&parts->all);
	map_free(&parts->index);
}

/* The JVM names its concurrent managers in pairs: "ZGC Minor Cycles" and "ZGC Minor Pauses". */
static size_t stem_length(const struct span *span, const char *ending)
{
	const char *space =
		span->name && span->kind == EVENT_GC_BEGIN ? strrchr(span->name, ' ') : NULL;

	return space && !strcmp(space + 1, ending) ? space + 1 - span->name : 0;
}

/* Of two cycles under way, the one that began first is collecting the old generation. */
static size_t find_cycle(const struct spans *spans, const struct span *span, bool is_old)
{
	size_t found = NO_CYCLE, stem = stem_length(span, "Pauses");

	for (size_t i = 0; i < MAX_OPEN_SPANS; i++) {
		const struct span *cycle = &spans->open[i];

		if (!stem_length(cycle, "Cycles"))
			continue;
		if (stem && !strncmp(cycle->name, span->name, stem))
			return i;
		if (span->kind != EVENT_GC_BEGIN &&
		    (found == NO_CYCLE ||
		     is_old == (cycle->begin_ns < spans->open[found].begin_ns)))
			found = i;
	}
	return found;
}

/* A pause if there is one, else a phase, or NULL. Old marking spans the cycle's young phases. */
static const char *innermost(const struct timing *timing, size_t cycle)
{
	const struct span *found = NULL;

	for (size_t i = 0; i < MAX_OPEN_SPANS; i++) {
		const struct span *span = &timing->spans.open[i];

		if (!span->name || timing->of[i].cycle != cycle)
			continue;
		if (span->kind == EVENT_GC_BEGIN)
			return span->name;
		if (!found || strstr(span->name, " young"))
			found = span;
	}
	return found ? found->name : NULL;
}

static void advance(struct timing *timing, uint64_t now_ns)
{
	for (size_t i = 0; i < MAX_OPEN_SPANS && now_ns > timing->now_ns; i++)
		if (timing->spans.open[i].name && timing->of[i].cycle == NO_CYCLE)
			parts_add(&timing->of[i].so_far, timing->spans.open[i].name,
				  innermost(timing, i), now_ns - timing->now_ns);
	timing->now_ns = MAX(timing->now_ns, now_ns);
}

static void *begin(const struct recording_header *header, FILE *out)
{
	struct timing *timing = xcalloc(1, sizeof(*timing));

	timing->out = out;
	timing->collector = text_printable(header->jvm.collector ?: "GC");
	return timing;
}

static void take_event(void *state, const struct event *event)
{
	struct timing *timing = state;
	struct span *span;
	size_t slot;

	if (event_is_page(event))
		return;
	advance(timing, event->time_ns);
	span = spans_take(&timing->spans, event);
	if (!span)
		return;
	slot = span - timing->spans.open;
	if (event_begins(event)) {
		timing->of[slot].cycle =
			find_cycle(&timing->spans, span, !strcmp(event->generation ?: "", "old"));
	} else {
		vec_for_each(part, &timing->of[slot].so_far.all)
			parts_add(&timing->total, part->outer, part->inner, part->ns);
	}
	parts_free(&timing->of[slot].so_far);
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		if (timing->of[i].cycle == slot)
			timing->of[i].cycle = NO_CYCLE;
}

static void end(void *state, const struct recording_summary *summary __attribute__((unused)))
{
	struct timing *timing = state;

	vec_for_each(part, &timing->total.all) {
		collapsed_write_frame(timing->collector, false, timing->out);
		collapsed_write_frame(part->outer, !part->inner, timing->out);
		if (part->inner)
			collapsed_write_frame(part->inner, true, timing->out);
		fprintf(timing->out, "%llu\n", (part->ns + NS_PER_US / 2) / NS_PER_US);
	}
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		parts_free(&timing->of[i].so_far);
	parts_free(&timing->total);
	spans_free(&timing->spans);
	free(timing->collector);
	free(timing);
}

const struct recording_writer collapsed_recording_writer = { begin, take_event, end };
