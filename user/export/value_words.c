#include "export/value_words.h"

#include "base/text.h"
#include "base/units.h"
#include "export/wrap.h"

#define OUT_OF_MEMORY_FRAMES 3
#define LEAST_VALUE_COLUMNS 24
#define NAME_STEPS 2
/* Among so few, the largest matters even if the others come close. */
#define FEW_ENTRIES 10

/* The last fields that lead to it. */
static const char *short_name(const char *name)
{
	const char *at = name + strlen(name);

	for (unsigned steps = 0; at > name && (at[-1] != '.' || ++steps < NAME_STEPS); at--)
		continue;
	return at;
}

static char *one_value(const struct heap_value *value, bool has_name, size_t columns)
{
	autofree char *name = text_printable(has_name ? short_name(value->name) : ""),
		      *whole = text_escape(value->text, "\"");
	const char *quote = value->kind == VALUE_TEXT ? "\"" : "";
	autofree char *text = text_shorten(
		whole, MAX(columns - MIN(columns, text_columns(name) + 3), LEAST_VALUE_COLUMNS));

	return xasprintf("%s%s%s%s%s", name, *name ? "=" : "", quote, text, quote);
}

static char *join_values(const value_list *values, bool has_names, size_t columns)
{
	autotexts text_list texts = { 0 };
	size_t used = 0;

	vec_for_each(value, values) {
		char *text = one_value(value, has_names, columns);

		if (texts.len && used + text_columns(text) > columns) {
			free(text);
			continue;
		}
		used += text_columns(text) + strlen(", ");
		vec_push(&texts, text);
	}
	return text_list_join(&texts, "," BREAK);
}

char *value_words(const value_list *values, size_t columns)
{
	return join_values(values, true, columns);
}

char *value_words_stack(const struct capture_owner *owner)
{
	const struct owner_stack *stack = &owner->stack;
	autofree char *thread = NULL, *frame = NULL;

	if (!stack->thread)
		return xstrdup("");
	thread = text_printable(stack->thread);
	frame = thread_frame_short_text(&stack->frame);
	if (stack->role == STACK_FINALIZES)
		return xasprintf("waits for the %s thread," BREAK "which is %s in" BREAK "%s",
				 thread, thread_state(stack->status), frame);
	return xasprintf("on the stack of %s," BREAK "at %s", thread, frame);
}

static void add_line(text_list *lines, const char *label, const value_list *values, bool has_names,
		     size_t columns)
{
	autofree char *text =
		join_values(values, has_names, columns - MIN(columns, strlen(label) + 1));

	if (*text)
		text_list_add(lines, "%s" BREAK "%s", label, text);
}

/* Of entries of like size, one says no more than another, but their keys show what they are. */
static void add_entries(const struct capture_owner *owner, const struct owner_example *largest,
			size_t columns, text_list *lines)
{
	autofree char *label = xasprintf("largest entry, %s:", show_size(largest->bytes).text);
	bool stands_out = owner->entries <= FEW_ENTRIES ||
			  largest->bytes > (owner->retained_bytes + owner->native_bytes) /
						   owner->entries / 2 * 3;
	autovec value_list keys = { 0 };

	vec_for_each(example, &owner->examples)
		if (example->is_entry && example->values.len &&
		    !strcmp(example->values.items[0].name, "key"))
			vec_push(&keys, example->values.items[0]);
	if (stands_out || !keys.len)
		add_line(lines, stands_out ? label : "one entry:", &largest->values, true, columns);
	else
		add_line(lines, "some keys:", &keys, false, columns);
}

void value_words_of_owner(const struct capture_owner *owner, size_t columns, text_list *lines)
{
	bool has_shown[2] = { 0 };

	add_line(lines, "near its frames:", &owner->stack.frame.values, true, columns);
	vec_for_each(example, &owner->examples) {
		autofree char *label =
			owner->instances > 1 ?
				xasprintf("largest, %s:", show_size(example->bytes).text) :
				xstrdup("values:");

		if (has_shown[example->is_entry])
			continue;
		has_shown[example->is_entry] = true;
		if (example->is_entry)
			add_entries(owner, example, columns, lines);
		else
			add_line(lines, label, &example->values, true, columns);
	}
}

void value_words_out_of_memory(const struct java_thread *thread, text_list *lines)
{
	size_t own = 0, next = 0;

	while (own < thread->frames.len &&
	       !thread_frame_is_applications(&thread->frames.items[own]))
		own++;
	for (size_t i = 0; i < thread->frames.len && lines->len < OUT_OF_MEMORY_FRAMES; i++) {
		autofree char *text = NULL;

		if (i && i < own && own < thread->frames.len)
			continue;
		text = thread_frame_short_text(&thread->frames.items[i]);
		vec_push(lines, xasprintf("%sat %s", i > next ? "... " : "", text));
		next = i + 1;
	}
}
