#include "export/steps.h"

#include "base/text.h"
#include "model/library.h"
#include "model/names.h"

#define SEPARATOR BREAK "> "
#define SEPARATOR_COLUMNS (sizeof(SEPARATOR) - 1)

struct step {
	char *text;
	size_t columns;
	bool is_dropped;
};

bool step_is_internal(const char *frame)
{
	return frame_is_collection_internal(frame) && !frame_explains_leak(frame);
}

/* Adds what is shown of the steps to `words`, unless that is NULL, and returns its columns. */
static size_t spell(const struct step *steps, size_t count, text_list *words)
{
	size_t columns = 0, dropped = 0;

	for (const struct step *step = steps; step < steps + count; step++) {
		char gap[32];

		if (step->is_dropped) {
			dropped++;
			continue;
		}
		if (dropped) {
			columns += SEPARATOR_COLUMNS + snprintf(gap, sizeof(gap), "(%zu step%s)",
								dropped, dropped == 1 ? "" : "s");
			if (words)
				vec_push(words, xstrdup(gap));
		}
		dropped = 0;
		columns += (step == steps ? 0 : SEPARATOR_COLUMNS) + step->columns;
		if (words)
			vec_push(words, xstrdup(step->text));
	}
	return columns;
}

static void name_steps(struct step *steps, const text_list *frames, char *(*name)(const char *))
{
	for (size_t i = 0; i < frames->len; i++) {
		free(steps[i].text);
		steps[i].text = name(frames->items[i]);
		steps[i].columns = text_columns(steps[i].text);
	}
}

char *steps_text(const text_list *frames, size_t columns, size_t most_columns)
{
	size_t count = frames->len;
	autofree struct step *steps = xcalloc(count, sizeof(*steps));
	text_list words = { 0 };
	char *text;

	name_steps(steps, frames, text_printable);
	if (spell(steps, count, NULL) > columns)
		name_steps(steps, frames, frame_short_name);
	/* The steps nearest to the end say the most about it, so they go last. */
	for (size_t i = 1; i + 1 < count && spell(steps, count, NULL) > most_columns; i++)
		steps[i].is_dropped = !frame_explains_leak(frames->items[i]) &&
				      !frame_is_thread(frames->items[i]);
	spell(steps, count, &words);
	text = text_list_join(&words, SEPARATOR);
	text_list_free(&words);
	for (size_t i = 0; i < count; i++)
		free(steps[i].text);
	return text;
}
