#include "export/waste_words.h"

#include "base/text.h"
#include "base/units.h"
#include "export/wrap.h"
#include "model/names.h"

#define FIELDS_SHOWN 3
#define EXAMPLE_COLUMNS 40
#define WHOLE_HEAP "the whole heap"

/* The class of the objects goes between `before` and `after`. */
static const struct {
	const char *before, *after, *cure;
} words[NR_WASTE_KINDS] = {
	[WASTE_DUPLICATE_STRINGS] = { "duplicate ", "", "share them: intern(), an enum or a map" },
	[WASTE_DUPLICATE_ARRAYS] = { "duplicate ", "",
				     "share one copy, if they are never written" },
	[WASTE_EMPTY_COLLECTIONS] = { "empty ", "", "leave it null until it gets an entry" },
	[WASTE_SPARSE_COLLECTIONS] = { "", " at most half full",
				       "give it its size when it is made, or trim it" },
	[WASTE_ZERO_ARRAYS] = { "", " with nothing in them",
				"allocate it when it is first written" },
	[WASTE_ZERO_TAILS] = { "", " with an unused end", "allocate less, or trim it" },
	[WASTE_BOXED_NUMBERS] = { "boxed ", "", "use a primitive, or a collection of primitives" },
	[WASTE_NULL_FIELDS] = { "", ", null in all", "move it to a subclass, or remove it" },
	[WASTE_WIDE_REFERENCES] = { "objects with 8-byte references", "",
				    "compress them:" BREAK "-Xmx below 32 GiB," BREAK
				    "and not ZGC" },
	[WASTE_OBJECT_HEADERS] = { "objects with full headers", "",
				   "-XX:+UseCompactObjectHeaders," BREAK "from JDK 25 on" },
};

char *waste_words_fields(const struct waste *waste)
{
	autofree char *raw = text_list_join(&waste->fields, " and ");

	return text_printable(waste->fields.len ? raw : WHOLE_HEAP);
}

char *waste_words_kind(const struct waste *waste)
{
	autofree char *class = text_printable(class_simple_name(waste->class_name ?: ""));

	return xasprintf("%s%s%s", words[waste->kind].before, class, words[waste->kind].after);
}

static char *short_fields(const struct waste *waste)
{
	size_t count = waste->fields.len, shown = count > FIELDS_SHOWN ? FIELDS_SHOWN - 1 : count;
	autotexts text_list names = { 0 };
	autofree char *last = NULL, *others = NULL;

	for (size_t i = 0; i < shown; i++)
		vec_push(&names, frame_short_name(waste->fields.items[i]));
	if (shown < count)
		text_list_add(&names, "%zu more", count - shown);
	last = names.len ? names.items[--names.len] : xstrdup(WHOLE_HEAP);
	others = text_list_join(&names, "," BREAK);
	return xasprintf("%s%s%s", others, names.len ? BREAK "and " : "", last);
}

char *waste_words_headline(const struct waste *waste)
{
	autofree char *fields = short_fields(waste), *kind = waste_words_kind(waste);

	return xasprintf("%s:" BREAK "%s %s", fields, show_count(waste->objects).text, kind);
}

char *waste_words_cure(const struct waste *waste)
{
	autotexts text_list parts = { 0 };

	if (waste->example) {
		autofree char *text = text_printable(waste->example);
		autofree char *cut = text_shorten(text, EXAMPLE_COLUMNS);

		text_list_add(&parts, "\"%s\" %s times", cut,
			      show_count(waste->example_copies).text);
	}
	if (waste->copied_field) {
		autofree char *field = frame_short_name(waste->copied_field);

		text_list_add(&parts, "share them with" BREAK "%s," BREAK "which has the same",
			      field);
	} else {
		text_list_add(&parts, "%s", words[waste->kind].cure);
	}
	if (waste->bytes_alone > waste->bytes + waste->bytes / 50)
		text_list_add(&parts, "%s with no other change",
			      show_size(waste->bytes_alone).text);
	return text_list_join(&parts, ";" BREAK);
}
