#include "heap/values.h"

#include "base/text.h"
#include "model/library.h"
#include "model/names.h"
#include "model/secrets.h"

#define MAX_FIELDS 512
#define MAX_LEADS 4096
#define MAX_STEPS 5

/* Of a step through a field, by the words of its name. */
#define REQUEST_WORDS " url uri sql query request statement "
#define IDENTITY_WORDS " name id path title label topic value "
/* These are of some other request, or of none. */
#define STALE_WORDS " max min last previous default "
enum { COST_REQUEST = 1, COST_IDENTITY = 2, COST_FIELD = 5, COST_STALE = 20 };
/* Of the value at its end. */
enum { COST_LOCATION = -4, COST_LONG = 2, COST_ENUM = 5, COST_NUMBER = 6, COST_MASKED = 12 };

struct value_lead {
	vaddr_t object;
	char *name;
	int cost;
	uint32_t tag, steps;
	bool is_secret;
};

void value_search_free(struct value_search *search)
{
	vec_for_each(lead, &search->leads)
		free(lead->name);
	vec_for_each(found, &search->found)
		heap_value_free(&found->value);
	vec_free(&search->leads);
	vec_free(&search->found);
	map_free(&search->met);
}

void values_start_at(struct value_search *search, vaddr_t object, const char *name, int cost,
		     uint32_t tag, bool is_secret)
{
	vec_push(&search->leads,
		 (struct value_lead){ object, xstrdup(name), cost, tag, .is_secret = is_secret });
}

/* Takes the text. */
static void add_found(struct value_search *search, const struct value_lead *lead, char *text,
		      enum value_kind kind, int cost)
{
	struct found_value found = { { xstrdup(lead->name), text, kind },
				     lead->cost + cost,
				     lead->tag };

	if (lead->is_secret) {
		value_mask(&found.value);
		found.cost = lead->cost + COST_MASKED;
	}
	vec_push(&search->found, found);
}

static int take_string(struct value_search *search, const struct value_lead *lead,
		       struct heap_object string)
{
	autofree char *text = NULL, *longer = NULL, *masked = NULL;
	bool is_cut;

	TRY(heap_read_string(search->objects, string, MAX_VALUE_CHARS, &text));
	TRY(heap_read_string(search->objects, string, MAX_VALUE_CHARS + 1, &longer));
	/* A local variable has no name to go by, and a single word may well be a password. */
	if (!*text || (!*lead->name && !lead->is_secret && !strchr(text, ' ') && *text != '/' &&
		       !strstr(text, "://")))
		return 0;
	if (lead->is_secret)
		vec_push(search->secrets, xstrdup(text));
	is_cut = strlen(longer) > strlen(text);
	masked = text_mask_secrets(text);
	add_found(search, lead, xasprintf("%s%s", masked, is_cut ? "..." : ""), VALUE_TEXT,
		  (is_cut ? COST_LONG : 0) +
			  ((text[0] == '/' && text[1]) || strstr(text, "://") ? COST_LOCATION : 0));
	return 0;
}

static int take_enum(struct value_search *search, const struct value_lead *lead,
		     struct heap_object constant)
{
	struct heap_object name;
	char *text;
	int ret = heap_follow_field(search->objects, constant, "name", &name);

	if (ret <= 0)
		return ret;
	TRY(heap_read_string(search->objects, name, MAX_VALUE_CHARS, &text));
	add_found(search, lead, text, VALUE_WORD, COST_ENUM);
	return 0;
}

/* NULL for a type that is no whole number. */
static char *number_text(uint64_t bits, enum basic_type type, bool is_anything)
{
	int64_t number = type == T_LONG ? (int64_t)bits :
			 type == T_INT	? (int32_t)bits :
					  (int16_t)bits;

	/* Most fields that have these were never set. */
	if ((type != T_LONG && type != T_INT && type != T_SHORT) ||
	    (!is_anything && (number == 0 || number == -1)))
		return NULL;
	return xasprintf("%" PRId64, number);
}

static int step_cost(const char *field)
{
	if (name_has_word(field, STALE_WORDS))
		return COST_STALE;
	if (name_has_word(field, REQUEST_WORDS))
		return COST_REQUEST;
	return name_has_word(field, IDENTITY_WORDS) ? COST_IDENTITY : COST_FIELD;
}

/* A box or a wrapper stands for what it holds, so its field is no step. */
static struct value_lead lead_beyond(const struct value_lead *from, const struct class_field *field,
				     bool is_transparent)
{
	struct value_lead lead = *from;

	lead.name = is_transparent ?
			    xstrdup(from->name) :
			    xasprintf("%s%s%s", from->name, *from->name ? "." : "", field->name);
	lead.cost += is_transparent ? 0 : step_cost(field->name);
	lead.is_secret |= !is_transparent && name_is_secret(field->name);
	lead.steps++;
	return lead;
}

static int take_fields(struct value_search *search, const struct value_lead *from,
		       struct heap_object object, bool is_transparent)
{
	const struct class_field *fields = object.class->fields.items;
	size_t count = MIN(object.class->fields.len, MAX_FIELDS);
	uint64_t values[MAX_FIELDS];

	TRY(search->objects->read_fields(search->objects, object.address, fields, count, values));
	for (size_t i = 0; i < count; i++) {
		struct value_lead lead;
		char *number;

		if (fields[i].is_injected || fields[i].strength != STRENGTH_STRONG)
			continue;
		number = number_text(values[i], fields[i].type, is_transparent);
		lead = lead_beyond(from, &fields[i], is_transparent);
		lead.object = fields[i].type == T_OBJECT ? values[i] : 0;
		if (number)
			add_found(search, &lead, number, VALUE_WORD, COST_NUMBER);
		if (lead.object && lead.steps <= MAX_STEPS && search->leads.len < MAX_LEADS)
			vec_push(&search->leads, lead);
		else
			free(lead.name);
	}
	return 0;
}

static bool extends(struct heap_object object, const char *class_name)
{
	return heap_cast(&object, class_name) == 0;
}

static int follow(struct value_search *search, const struct value_lead *lead)
{
	struct heap_object object;
	enum class_role role;

	TRY(heap_object_at(search->objects, lead->object, &object));
	if (extends(object, "java.lang.String"))
		return take_string(search, lead, object);
	if (heap_cast(&object, "java.lang.Enum") == 0)
		return take_enum(search, lead, object);
	role = library_class_role(object.class->klass.name);
	if (object.class->klass.shape != KLASS_INSTANCE || role == ROLE_COLLECTION ||
	    role == ROLE_PART || extends(object, "java.lang.ClassLoader") ||
	    extends(object, "java.lang.Thread") ||
	    (role == ROLE_VALUE && !extends(object, "java.lang.Number")))
		return 0;
	return take_fields(search, lead, object,
			   role == ROLE_WRAPPER || (extends(object, "java.lang.Number") &&
						    object.class->fields.len == 1));
}

/* A secret comes before any other lead to the same object. */
static struct value_lead take_nearest(struct value_search *search)
{
	struct value_lead *best = search->leads.items, lead;

	vec_for_each(other, &search->leads)
		if ((COMPARE(other->is_secret, best->is_secret) ?:
			     COMPARE(best->cost, other->cost)	?:
								  COMPARE(best->tag, other->tag)) > 0)
			best = other;
	lead = *best;
	*best = search->leads.items[--search->leads.len];
	return lead;
}

static int most_telling_first(const void *left, const void *right)
{
	const struct found_value *a = left, *b = right;

	return COMPARE(a->cost, b->cost)       ?:
		       COMPARE(a->tag, b->tag) ?:
						 strcmp(a->value.name, b->value.name);
}

static void drop_repeats(struct value_search *search)
{
	autotextmap struct text_map texts = { 0 };
	size_t kept = 0;

	vec_sort(&search->found, most_telling_first);
	vec_for_each(found, &search->found) {
		if ((*text_map_at(&texts, found->value.text))++)
			heap_value_free(&found->value);
		else
			search->found.items[kept++] = *found;
	}
	search->found.len = kept;
}

int values_find(struct value_search *search, size_t most_objects)
{
	while (search->leads.len && search->met.len < most_objects) {
		struct value_lead lead = take_nearest(search);
		int ret = (*map_at(&search->met, lead.object | lead.is_secret))++ ?
				  0 :
				  follow(search, &lead);

		free(lead.name);
		TRY(unless_missing(ret));
	}
	drop_repeats(search);
	return 0;
}
