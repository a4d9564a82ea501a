#include "export/owner_words.h"

#include "base/text.h"
#include "base/units.h"
#include "export/native_words.h"
#include "export/steps.h"
#include "model/names.h"

#define NOTABLE_UNREACHED_SHARE 100

/* What fits on a line of its own in 80 columns. */
#define SHORT_FACT_COLUMNS 56
/* Soft or native bytes are worth a word from this part of an owner on. */
#define NOTABLE_PARTS 10

static struct figure show_percent(uint64_t part, uint64_t whole)
{
	struct figure figure;
	double percent = part < whole ? MIN((double)part * 100 / (double)whole, 99) : 100;

	snprintf(figure.text, sizeof(figure.text), "%.0f%%", percent);
	return figure;
}

static uint64_t whole_of(const struct capture_owner *owner)
{
	return owner->retained_bytes + owner->native_bytes;
}

static bool has_one_huge_entry(const struct capture_owner *owner)
{
	return owner->entries > 1 && owner->largest_entry_bytes > whole_of(owner) / 3 * 2;
}

char *owner_words_name(const char *name)
{
	char *text = text_printable(name);

	for (char *at = text; (at = strchr(at, ' ')); at++)
		if (at[1] == '(' || text_starts_with(at, " and ") || (at > text && at[-1] == ','))
			*at = *BREAK;
	return text;
}

char *owner_words_entries(const struct capture_owner *owner)
{
	autofree char *class = NULL;

	if (!owner->entries || !owner->entry_class)
		return NULL;
	class = frame_short_name(owner->entry_class);
	return xasprintf("%s %s", show_count(owner->entries).text, class);
}

char *owner_words_change(const struct owner_change *change)
{
	const struct capture_owner *before = change->before_owner, *after = change->after_owner;
	autofree char *earlier = before ? owner_words_entries(before) : NULL;
	autofree char *later = after ? owner_words_entries(after) : NULL;

	if (earlier && later && !strcmp(earlier, later))
		return xasprintf("%s, as before", later);
	if (earlier && later && !strcmp(before->entry_class, after->entry_class))
		return xasprintf("%s, then" BREAK "%s", show_count(before->entries).text, later);
	if (earlier && later)
		return xasprintf("%s, then" BREAK "%s", earlier, later);
	if (later)
		return xasprintf("now %s", later);
	/* An owner that has grown may still have lost its rank. */
	return earlier && owner_heap_growth(change) < 0 ? xasprintf("had %s", earlier) :
							  xstrdup("");
}

char *owner_words_headline(const struct capture_owner *owner, uint64_t objects, size_t columns)
{
	autofree char *name = owner_words_name(owner->name), *entries = owner_words_entries(owner);
	autofree char *longer = NULL;

	if (owner->is_partial)
		return xasprintf("%s:" BREAK "%s object%s in focus", name, show_count(objects).text,
				 objects == 1 ? "" : "s");
	if (!entries)
		return xstrdup(name);
	longer = xasprintf("%s:" BREAK "%s," BREAK "%s each", name, entries,
			   show_size(whole_of(owner) / owner->entries).text);
	if (owner->entries > 1 && !has_one_huge_entry(owner) && text_columns(longer) <= columns)
		return xstrdup(longer);
	return xasprintf("%s:" BREAK "%s", name, entries);
}

static void add_sharing(const struct capture_owner *owner, text_list *facts)
{
	size_t holders = owner->fields.len;
	bool is_whole = owner->shared_bytes >= owner->retained_bytes;
	autofree char *all = holders == 2 ? xstrdup("both") : xasprintf("all %zu", holders);
	autofree char *what = is_whole ? xstrdup("them") :
					 xasprintf("%s of it", show_size(owner->shared_bytes).text);

	if (!owner->shared_bytes)
		return;
	if (holders > 1 && !strstr(owner->name, OWNER_AND_OTHERS))
		text_list_add(facts, "%s hold %s:" BREAK "clear %s to free %s", all, what, all,
			      is_whole ? "them" : "that");
	else if (holders && frame_is_shared(owner->fields.items[0]))
		text_list_add(facts, "no one field frees %s:" BREAK "see --by holder", what);
	else
		text_list_add(facts, "other objects hold %s too:" BREAK "see --by holder", what);
}

static void add_cautions(const struct capture_owner *owner, text_list *facts)
{
	const char *what = native_words_kind(owner->native_kind), *cure = native_words_cure(owner);
	bool is_notable =
		owner->native_bytes && owner->native_bytes * NOTABLE_PARTS >= owner->retained_bytes;

	if (owner_is_native(owner))
		text_list_add(facts, "%s outside the heap," BREAK "and %s in it", what,
			      show_size(owner->retained_bytes).text);
	else if (is_notable)
		text_list_add(facts, "also %s of %s" BREAK "outside the heap",
			      show_size(owner->native_bytes).text, what);
	if (is_notable && *cure)
		text_list_add(facts, "%s", cure);
	add_sharing(owner, facts);
	if (owner->soft_bytes * NOTABLE_PARTS >= owner->retained_bytes && owner->soft_bytes)
		text_list_add(facts, "%s softly held," BREAK "and freed if the heap runs short",
			      show_percent(owner->soft_bytes, owner->retained_bytes).text);
}

/* Bytes that its instances share are in none of them, and would make that figure mislead. */
static bool knows_largest(const struct capture_owner *owner)
{
	return owner->instances &&
	       owner->largest_instance_bytes >= whole_of(owner) / owner->instances / 10 * 9;
}

static void add_many(const struct capture_owner *owner, uint64_t count, const char *what,
		     text_list *facts)
{
	if (count == owner->instances && knows_largest(owner))
		text_list_add(facts, "in %s %s," BREAK "up to %s each", show_count(count).text,
			      what, show_size(owner->largest_instance_bytes).text);
	else
		text_list_add(facts, "in %s %s", show_count(count).text, what);
}

static void add_threads(const struct capture_owner *owner, uint64_t threads, text_list *facts)
{
	autofree char *largest = text_printable(owner->largest_thread ?: "");

	/* The line about its stack has named that thread. */
	if (owner->largest_thread && owner->stack.thread)
		return;
	if (owner->largest_thread)
		text_list_add(facts, "in %s threads," BREAK "but mostly in %s",
			      show_count(threads).text, largest);
	else
		add_many(owner, threads, "threads", facts);
}

/* One huge instance and many small ones have different cures. */
static void add_spread(const struct capture_owner *owner, text_list *facts)
{
	uint64_t threads = owner->threads ?: owner->kind == OWNER_THREAD ? owner->instances : 0;
	bool is_static =
		owner->fields.len && text_starts_with(owner->fields.items[0], FRAME_STATIC);

	if (has_one_huge_entry(owner))
		text_list_add(facts, "%s in one entry",
			      show_percent(owner->largest_entry_bytes, whole_of(owner)).text);
	if (threads > 1)
		add_threads(owner, threads, facts);
	if (owner->kind != OWNER_FIELD || !owner->instances ||
	    (threads > 1 && owner->instances == threads))
		return;
	if (owner->instances == 1) {
		if (!is_static && owner->entries != 1 && !has_one_huge_entry(owner))
			text_list_add(facts, "in one instance");
	} else if (owner->largest_instance_bytes > whole_of(owner) / 2) {
		text_list_add(facts, "%s in one of %s instances",
			      show_percent(owner->largest_instance_bytes, whole_of(owner)).text,
			      show_count(owner->instances).text);
	} else {
		add_many(owner, owner->instances, "instances", facts);
	}
}

/* A line breaks between facts rather than within one. */
static char *join_facts(const text_list *facts)
{
	vec_for_each(fact, facts)
		if (text_columns(*fact) <= SHORT_FACT_COLUMNS)
			for (char *at = *fact; (at = strchr(at, *BREAK));)
				*at = ' ';
	return text_list_join(facts, ";" BREAK);
}

char *owner_words_cautions(const struct capture_owner *owner)
{
	autotexts text_list facts = { 0 };

	add_cautions(owner, &facts);
	return join_facts(&facts);
}

char *owner_words_facts(const struct capture_owner *owner)
{
	autofree char *inner = frame_short_name(owner->inner_field ?: "");
	bool is_of_whole = owner_is_native(owner) || owner->inner_bytes > owner->retained_bytes;
	autotexts text_list facts = { 0 };

	add_cautions(owner, &facts);
	add_spread(owner, &facts);
	if (owner->inner_field &&
	    !(owner->stack.thread && !strcmp(owner->inner_field, FRAME_LOCAL)) &&
	    (!owner_is_native(owner) || owner->inner_bytes > owner->retained_bytes))
		text_list_add(&facts, "%s of it in %s",
			      show_percent(owner->inner_bytes,
					   is_of_whole ? whole_of(owner) : owner->retained_bytes)
				      .text,
			      inner);
	return join_facts(&facts);
}

char *owner_words_path(const struct capture_owner *owner, size_t columns, size_t most_columns)
{
	text_list path = owner->path;
	autofree char *last = frame_short_name(path.len ? *vec_last(&path) : "");
	autofree char *name = text_printable(owner->name);
	autofree char *uncut = steps_text(&path, columns, SIZE_MAX);

	if (owner->stack.thread && owner->kind == OWNER_THREAD && path.len == 1)
		return xstrdup("");
	/* Where room is short, the field that the name has given already is the first to go. */
	if (path.len && !strcmp(last, name) &&
	    (text_columns(uncut) > most_columns || !strcmp(uncut, name)))
		path.len--;
	return steps_text(&path, columns, most_columns);
}

char *owner_words_dead_loaders(const struct dead_loaders *loaders)
{
	autofree char *display_name = class_display_name(loaders->name);
	autofree char *field = frame_short_name(loaders->kept_by ?: "");
	bool has_others = loaders->copies > loaders->count;

	return xasprintf("%s%s%s %s" BREAK "%s dead%s%s", show_count(loaders->count).text,
			 has_others ? " of " : "",
			 has_others ? show_count(loaders->copies).text : "",
			 class_simple_name(display_name),
			 !has_others	     ? "define the same classes" BREAK "and may be" :
			 loaders->count == 1 ? "looks" :
					       "look",
			 loaders->kept_by ? "," BREAK "kept by " : "", field);
}

const struct unreached *owner_words_notable_unreached(const struct capture *capture)
{
	const struct unreached *largest = capture->unreached.items;

	if (!capture->unreached.len || capture->focus.pattern)
		return NULL;
	return largest->bytes >= MAX(capture_total(capture).bytes / NOTABLE_UNREACHED_SHARE, MIB) ?
		       largest :
		       NULL;
}

char *owner_words_unreached(const struct unreached *structure)
{
	autofree char *name = text_printable(class_simple_name(structure->name));
	autofree char *main = text_printable(class_simple_name(structure->main_class));

	if (!strcmp(structure->name, structure->main_class))
		return xasprintf("%s %s", show_count(structure->main_instances).text, main);
	return xasprintf("1 %s" BREAK "with %s %s", name,
			 show_count(structure->main_instances).text, main);
}
