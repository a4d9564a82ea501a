#include "census/marks.h"

#define OLD_AGE (MAX_AGE + 1)

void mark_totals_add(struct mark_totals *totals, const struct segment *segment,
		     const struct region *region)
{
	vec_for_each(each, &segment->marks) {
		const struct mark *mark = &each->mark;
		unsigned age = region->generation ? OLD_AGE : MIN(mark->age + region->age, MAX_AGE);
		class_totals *groups[] = {
			mark->has_header || age == OLD_AGE ? &totals->ages[age] : NULL,
			mark->lock != LOCK_UNKNOWN ? &totals->lock_states[mark->lock] : NULL,
			mark->hash ? &totals->hashed : NULL,
		};

		for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
			if (groups[i])
				class_totals_add(groups[i], each->tally.class,
						 each->tally.instances, each->tally.bytes);
	}
}

static void add_group(capture_groups *groups, const char *name, const class_totals *totals,
		      const uint32_t *indexes)
{
	struct capture_group group = { .classes = summary_shares(totals, indexes) };

	if (!group.classes.len)
		return;
	group.name = xstrdup(name);
	vec_for_each(share, &group.classes) {
		group.instances += share->instances;
		group.bytes += share->bytes;
	}
	vec_push(groups, group);
}

void mark_totals_finish(struct mark_totals *totals, const struct gc *gc, const uint32_t *indexes,
			struct capture *capture)
{
	for (unsigned age = 0; age <= OLD_AGE; age++) {
		autofree char *number = xasprintf("%u", age);

		if (!gc->ageless)
			add_group(&capture->ages, age == OLD_AGE ? "old" : number,
				  &totals->ages[age], indexes);
		vec_free(&totals->ages[age]);
	}
	for (enum lock_state state = 0; state < LOCK_UNKNOWN; state++) {
		add_group(&capture->lock_states, lock_state_name(state),
			  &totals->lock_states[state], indexes);
		vec_free(&totals->lock_states[state]);
	}
	capture->hashed = summary_shares(&totals->hashed, indexes);
	vec_free(&totals->hashed);
	if (gc->ageless)
		capture_note(capture, NOTE_NO_AGES,
			     "%s keeps the ages of objects only in its generational mode.",
			     gc_name(gc));
}
