#include "export/allocation_groups.h"

#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "base/units.h"
#include "export/wrap.h"
#include "model/names.h"

#define NEARLY_ALL_PERCENT 95
#define MAX_CALLERS 4
#define LONG_FRAME_COLUMNS 48

char *allocation_frame_name(const struct thread_frame *frame)
{
	const char *dot = strrchr(frame->method, '.') ?: frame->method;
	autofree char *class = xasprintf("%.*s", (int)(dot - frame->method), frame->method);
	autofree char *shown = class_display_name(class), *method = text_printable(dot);

	return xasprintf("%s%s", shown, method);
}

const char *allocation_stack_label(const struct allocation_stack *stack)
{
	if (stack->end != FRAMES_WHOLE)
		return stack->end == FRAMES_CUT ? "(outer frames cut off)" : "(unreadable frames)";
	if (stack->frames.len)
		return NULL;
	return strcmp(stack->class_name, NOT_SAMPLED) ? "(no Java frames)" : NOT_SAMPLED;
}

static const struct thread_frame *frame_at(const struct allocations *allocations,
					   const struct allocation_stack *stack, size_t place)
{
	return &allocations->frames.items[stack->frames.items[place]];
}

/* A stack that is all the JDK's goes by its innermost frame. It must have one. */
static size_t site_place(const struct allocations *allocations,
			 const struct allocation_stack *stack)
{
	size_t place = allocations_own_frame(allocations, stack, 0);

	return place < stack->frames.len ? place : 0;
}

char *allocation_site_name(const struct allocations *allocations,
			   const struct allocation_stack *stack)
{
	return stack->frames.len ? thread_frame_text(frame_at(allocations, stack,
							      site_place(allocations, stack))) :
				   xstrdup(allocation_stack_label(stack));
}

static char *name_of(const struct allocations *allocations, const struct allocation_stack *stack,
		     enum allocation_key key)
{
	if (key == BY_SITE)
		return allocation_site_name(allocations, stack);
	return key == BY_CLASS ? class_display_name(stack->class_name) :
				 text_printable(stack->thread);
}

static int heaviest_group_first(const void *left, const void *right)
{
	const struct allocation_group *a = left, *b = right;

	return COMPARE(b->sum.bytes, a->sum.bytes) ?: strcmp(a->name, b->name);
}

static int heaviest_part_first(const void *left, const void *right)
{
	const struct owner_origin *a = left, *b = right;

	return COMPARE(b->made.bytes, a->made.bytes) ?: COMPARE(a->stack, b->stack);
}

allocation_groups allocation_groups_of(const struct allocations *allocations,
				       const struct capture_owner *owner, enum allocation_key key)
{
	autotextmap struct text_map by_name = { 0 };
	allocation_groups groups = { 0 };

	for (uint32_t i = 0; i < (owner ? owner->origins.len : allocations->stacks.len); i++) {
		struct owner_origin part =
			owner ? owner->origins.items[i] :
				(struct owner_origin){ i, allocations_shown(
								  allocations,
								  &allocations->stacks.items[i]) };
		const struct allocation_stack *stack = &allocations->stacks.items[part.stack];
		autofree char *name = part.made.bytes ? name_of(allocations, stack, key) : NULL;
		uint64_t *after = name ? text_map_at(&by_name, name) : NULL;
		struct allocation_group *group;

		if (!after)
			continue;
		if (!*after || !groups.len) {
			vec_push(&groups, (struct allocation_group){ xstrdup(name) });
			*after = groups.len;
		}
		group = &groups.items[*after - 1];
		sampled_amount_add(&group->sum, part.made);
		group->byte_ages_ns += (double)part.made.bytes * (double)stack->age_ns;
		vec_push(&group->parts, part);
	}
	vec_for_each(group, &groups)
		vec_sort(&group->parts, heaviest_part_first);
	vec_sort(&groups, heaviest_group_first);
	return groups;
}

void allocation_groups_free(allocation_groups *groups)
{
	vec_for_each(group, groups) {
		free(group->name);
		vec_free(&group->parts);
	}
	vec_free(groups);
}

static const struct text_entry *heaviest_entry(const struct text_map *bytes)
{
	const struct text_entry *best = NULL;

	vec_for_each(entry, &bytes->entries)
		best = !best || entry->value > best->value ? entry : best;
	return best;
}

/* The method of the JDK that the site calls to allocate, or "" if it does so itself. */
static char *callee_of(const struct allocations *allocations, const struct allocation_stack *stack)
{
	size_t place = stack->frames.len ? site_place(allocations, stack) : 0;
	autofree char *name = NULL;

	/* A lambda or a concatenation is made by way of method handles. */
	while (place && (text_starts_with(frame_at(allocations, stack, place - 1)->method,
					  "java.lang.invoke.") ||
			 strstr(frame_at(allocations, stack, place - 1)->method, "$$Lambda")))
		place--;
	name = place ? allocation_frame_name(frame_at(allocations, stack, place - 1)) : NULL;
	return xstrdup(name ? frame_without_package(name) : "");
}

char *allocation_frame_words(const struct thread_frame *frame)
{
	autofree char *usual = thread_frame_short_text(frame), *name = allocation_frame_name(frame);

	if (!frame->line)
		return xstrdup(frame_without_package(name));
	if (text_columns(usual) <= LONG_FRAME_COLUMNS)
		return xstrdup(usual);
	return xasprintf("%s:%" PRIu32, frame_without_package(name), frame->line);
}

char *allocation_site_words(const struct allocations *allocations,
			    const struct allocation_group *site)
{
	const struct allocation_stack *first = &allocations->stacks.items[site->parts.items->stack];
	autofree char *name = first->frames.len ?
				      allocation_frame_words(frame_at(
					      allocations, first, site_place(allocations, first))) :
				      xstrdup(site->name);
	autotextmap struct text_map classes = { 0 }, callees = { 0 };
	const struct text_entry *class, *callee;
	char share[16] = "";

	vec_for_each(part, &site->parts) {
		const struct allocation_stack *stack = &allocations->stacks.items[part->stack];
		autofree char *class_name = class_display_name(stack->class_name),
			      *called = callee_of(allocations, stack);

		*text_map_at(&classes, class_simple_name(class_name)) += part->made.bytes;
		*text_map_at(&callees, called) += part->made.bytes;
	}
	class = heaviest_entry(&classes);
	callee = heaviest_entry(&callees);
	if (!class || !callee || !strcmp(class->key, name))
		return xstrdup(name);
	if (100.0 * (double)class->value < NEARLY_ALL_PERCENT * (double)site->sum.bytes)
		snprintf(share, sizeof(share), "%.0f%% ",
			 100.0 * (double)class->value / (double)site->sum.bytes);
	if (!*callee->key || callee->value <= site->sum.bytes / 2)
		return xasprintf("%s:" BREAK "%s%s", name, share, class->key);
	return xasprintf("%s:" BREAK "%s%s," BREAK "in %s", name, share, class->key, callee->key);
}

char *allocation_caller_words(const struct allocations *allocations,
			      const struct allocation_group *site, size_t columns)
{
	const struct allocation_stack *stack = &allocations->stacks.items[site->parts.items->stack];
	size_t place = allocations_own_frame(allocations, stack, 0), used = 0;
	autotexts text_list callers = { 0 };
	autofree char *joined = NULL;

	while (callers.len < MAX_CALLERS &&
	       (place = allocations_own_frame(allocations, stack, place + 1)) < stack->frames.len) {
		autofree char *caller = allocation_frame_words(frame_at(allocations, stack, place));

		used += strlen(callers.len ? " < " : "from ") + text_columns(caller);
		if (callers.len && used > columns)
			break;
		vec_push(&callers, xstrdup(caller));
	}
	joined = text_list_join(&callers, BREAK "< ");
	return xasprintf("%s%s", callers.len ? "from " : "", joined);
}

uint64_t allocation_rate(const struct allocations *allocations, uint64_t bytes)
{
	return (uint64_t)MIN((double)bytes * NS_PER_S / (double)allocations->duration_ns, 0x1p62);
}

char *allocation_rate_words(const struct capture *capture)
{
	const struct allocations *allocations = &capture->allocations;
	struct sampled_amount all = allocations_total(allocations, false);
	uint64_t alive = allocations_total(allocations, true).bytes;
	autofree char *rate =
		xasprintf("Allocates %s/s%s: %s in %s",
			  show_size(allocation_rate(allocations, all.bytes)).text,
			  capture->focus.pattern && !capture->focus.is_of_field ? " in focus" : "",
			  show_size(all.bytes).text, show_duration(allocations->duration_ns).text);

	if (!allocations->is_live)
		return xasprintf("%s.", rate);
	if (!capture->focus.pattern && allocations->untried_bytes > all.bytes / 10) {
		uint64_t tried = all.bytes - MIN(all.bytes, allocations->untried_bytes);

		if (!allocations->collections && capture_is_of_allocations(capture))
			return xasprintf("%s. No collection has looked at any of it yet.", rate);
		return xasprintf(
			"%s. Collections have looked at only %s of that, of which %s survived.",
			rate, show_size(MAX(tried, alive)).text,
			alive ? show_size(alive).text : "no sample");
	}
	return xasprintf("%s, of which %s %s.", rate, alive ? show_size(alive).text : "no sample",
			 capture_is_of_allocations(capture) ? "survived" : "is still reachable");
}

char *allocation_method_words(const struct capture *capture)
{
	const struct allocations *allocations = &capture->allocations;
	autofree char *windows =
		xasprintf(", in random windows over %s of the time",
			  show_share(allocations->sampled_ns, allocations->duration_ns).text);
	autofree char *pause = xasprintf(", and lengthened a pause by at most %s",
					 show_duration(allocations->longest_pause_ns).text);
	bool has_windows = 100.0 * (double)allocations->sampled_ns <
			   NEARLY_ALL_PERCENT * (double)allocations->duration_ns;

	return xasprintf("Estimated from %s samples%s. The probes took %s of the JVM's CPU time%s.",
			 show_count(allocations_total(allocations, false).samples).text,
			 has_windows ? windows : "",
			 allocations->cost_ns ?
				 show_share(allocations->cost_ns,
					    MAX(allocations->jvm_cpu_ns, allocations->cost_ns))
					 .text :
				 "none",
			 allocations->longest_pause_ns ? pause : "");
}
