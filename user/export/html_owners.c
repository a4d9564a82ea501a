#include "export/html_owners.h"

#include "base/units.h"
#include "export/html_allocations.h"
#include "export/html_page.h"
#include "export/owner_words.h"
#include "export/steps.h"
#include "export/value_words.h"

/* A path in the table loses its middle past this. The whole of it stands above the graph. */
#define PATH_COLUMNS 110
#define VALUE_COLUMNS 260

/* Takes the words, which may be NULL. */
static void set_words(json_t *row, const char *key, char *words)
{
	json_object_set_new(row, key, json_of_text(wrap_undo(words)));
	free(words);
}

char *html_words_of_unreached(const struct capture *capture)
{
	const struct unreached *largest = owner_words_notable_unreached(capture);
	autofree char *words = largest ? wrap_undo(owner_words_unreached(largest)) : NULL;

	return words ? xasprintf("%s is dead, or missed: %s", show_size(largest->bytes).text,
				 words) :
		       NULL;
}

static json_t *row_of(const char *name, const struct capture_owner *owner)
{
	json_t *row =
		json_pack("{so so so}", "name", json_of_text(name), "fields",
			  json_of_texts(&owner->fields), "steps", json_of_texts(&owner->path));

	set_words(row, "path", owner_words_path(owner, 0, PATH_COLUMNS));
	return row;
}

/* The lines that made it, its frame, and its values. */
static json_t *json_of_clues(const struct capture *capture, const struct capture_owner *owner)
{
	autotexts text_list lines = { 0 };

	html_words_of_origins(capture, owner, &lines);
	vec_push(&lines, value_words_stack(owner));
	value_words_of_owner(owner, VALUE_COLUMNS, &lines);
	vec_for_each(line, &lines)
		wrap_undo(*line);
	return json_of_texts(&lines);
}

void html_put_owners(const struct capture *capture, FILE *data)
{
	vec_for_each(owner, &capture->owners) {
		json_t *row = row_of(owner->name, owner);

		set_words(row, "entries", owner_words_entries(owner));
		set_words(row, "facts", owner_words_facts(owner));
		json_object_set_new(row, "clues", json_of_clues(capture, owner));
		json_set_figure(row, "count", owner->entries);
		json_set_figure(row, "bytes", owner->retained_bytes);
		json_set_figure(row, "native", owner->native_bytes);
		json_object_set_new(row, "is_partial", json_boolean(owner->is_partial));
		html_put_line(json_pack("[s o]", "owner", row), data);
	}
	vec_for_each(loaders, &capture->dead_loaders) {
		json_t *row = json_object();

		set_words(row, "name", owner_words_dead_loaders(loaders));
		set_words(row, "path", steps_text(&loaders->path, 0, PATH_COLUMNS));
		json_set_figure(row, "bytes", loaders->retained_bytes);
		html_put_line(json_pack("[s o]", "dead_loaders", row), data);
	}
}

static json_t *json_of_figures(const struct owner_figures *figures)
{
	return json_pack("{so so}", "bytes", json_of_figure(figures->bytes), "native",
			 json_of_figure(figures->native_bytes));
}

void html_put_owner_changes(const struct diff *diff, FILE *data)
{
	autoownerdiff struct owner_diff owners = owner_diff_of(diff);

	html_put_line(json_pack("[s o]", "least_change", json_of_figure(owners.least_bytes)), data);
	vec_for_each(change, &owners.changes) {
		json_t *row;

		if (!change->has_changed)
			continue;
		row = row_of(change->name, owner_of_change(change));
		set_words(row, "entries", owner_words_change(change));
		json_object_set_new(row, "before", json_of_figures(&change->before));
		json_object_set_new(row, "after", json_of_figures(&change->after));
		html_put_line(json_pack("[s o]", "change", row), data);
	}
}
