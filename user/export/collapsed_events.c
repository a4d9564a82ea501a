/*
 * Wall time by collector, collection and phase, in microseconds. A concurrent cycle contains its
 * phases and pauses, and each moment of it goes to one of them, so that the cycle's weight is its
 * duration. What does not both begin and end within the recording is left out.
 */
#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "export/collapsed.h"
#include "export/spans.h"

#define NO_CYCLE MAX_OPEN_SPANS

struct timed_frame {
	char *outer, *inner; /* inner may be NULL */
	uint64_t ns;
};

struct timed_frames {
	VEC(struct timed_frame) all;
	struct text_map index; /* by both names: the position, plus one */
};

struct timing {
	FILE *out;
	char *collector;
	uint64_t now_ns;
	struct spans spans;
	struct {
		size_t cycle; /* the slot of the one that contains it */
		struct timed_frames so_far;
	} of[MAX_OPEN_SPANS];
	struct timed_frames total;
};

static void timed_frames_add(struct timed_frames *frames, const char *outer, const char *inner,
			     uint64_t ns)
{
	autofree char *key = xasprintf("%zu %s%s", strlen(outer), outer, inner ?: "");
	uint64_t *after = text_map_at(&frames->index, key);

	if (!*after) {
		vec_push(&frames->all,
			 (struct timed_frame){ xstrdup(outer), inner ? xstrdup(inner) : NULL });
		*after = frames->all.len;
	}
	frames->all.items[*after - 1].ns += ns;
}

static void timed_frames_free(struct timed_frames *frames)
{
	vec_for_each(frame, &frames->all) {
		free(frame->outer);
		free(frame->inner);
	}
	vec_free(&frames->all);
	text_map_free(&frames->index);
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
			timed_frames_add(&timing->of[i].so_far, timing->spans.open[i].name,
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
		vec_for_each(frame, &timing->of[slot].so_far.all)
			timed_frames_add(&timing->total, frame->outer, frame->inner, frame->ns);
	}
	timed_frames_free(&timing->of[slot].so_far);
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		if (timing->of[i].cycle == slot)
			timing->of[i].cycle = NO_CYCLE;
}

static void end(void *state, const struct recording_summary *summary __attribute__((unused)))
{
	struct timing *timing = state;

	vec_for_each(frame, &timing->total.all) {
		collapsed_write_frame(timing->collector, false, timing->out);
		collapsed_write_frame(frame->outer, !frame->inner, timing->out);
		if (frame->inner)
			collapsed_write_frame(frame->inner, true, timing->out);
		fprintf(timing->out, "%llu\n", (frame->ns + NS_PER_US / 2) / NS_PER_US);
	}
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		timed_frames_free(&timing->of[i].so_far);
	timed_frames_free(&timing->total);
	spans_free(&timing->spans);
	free(timing->collector);
	free(timing);
}

const struct recording_writer collapsed_recording_writer = { begin, take_event, end };
