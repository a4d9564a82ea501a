#include "export/spans.h"

#include "base/text.h"

char *span_name(const struct event *event)
{
	bool marks = event->kind == EVENT_MARK_START || event->kind == EVENT_MARK_END;
	bool is_whole = !event->generation || !strcmp(event->generation, "heap");
	autofree char *phase = xasprintf("%s%s%s", marks ? "mark" : "relocate", is_whole ? "" : " ",
					 is_whole ? "" : event->generation);

	return text_printable(event_is_collection(event) ? event->name ?: "collection" : phase);
}

char *span_track(const struct event *event)
{
	autofree char *phases = xasprintf("%s phases", event->generation ?: "heap");

	return event_is_collection(event) ? span_name(event) : text_printable(phases);
}

/* A free one, or else the oldest. */
static struct span *spare_slot(struct spans *spans)
{
	struct span *spare = spans->open;

	for (struct span *span = spans->open; span < spans->open + MAX_OPEN_SPANS && spare->name;
	     span++)
		if (!span->name || span->begin_ns < spare->begin_ns)
			spare = span;
	return spare;
}

struct span *spans_take(struct spans *spans, const struct event *event)
{
	autofree char *name = span_name(event);
	struct span *found = NULL;

	for (struct span *span = spans->open; span < spans->open + MAX_OPEN_SPANS; span++)
		if (span->name && !strcmp(span->name, name))
			found = span;
	if (event_begins(event))
		found = found ?: spare_slot(spans);
	if (!found)
		return NULL;
	free(found->name);
	found->name = NULL;
	if (event_begins(event))
		*found = (struct span){ xstrdup(name), event->kind, event->time_ns };
	return found->begin_ns <= event->time_ns ? found : NULL;
}

void spans_free(struct spans *spans)
{
	for (size_t i = 0; i < MAX_OPEN_SPANS; i++)
		free(spans->open[i].name);
}
