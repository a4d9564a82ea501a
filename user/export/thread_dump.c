#include "export/thread_dump.h"

#include <time.h>

#include "base/text.h"
#include "base/text_map.h"
#include "base/time.h"
#include "base/units.h"
#include "model/names.h"

#define NAMES_OF_GROUP 3

static char *quoted_name(const char *name)
{
	autofree char *text = text_escape(name, "\"");

	return xasprintf("\"%s\"", text);
}

/* Analysers know a thread dump by its second line. */
static void write_head(const struct thread_dump *dump, FILE *out)
{
	autofree char *version = text_printable(dump->jvm.version ?: "unknown");
	time_t seconds = (time_t)(dump->time_ns / NS_PER_S);
	char date[32];

	strftime(date, sizeof(date), "%F %T", localtime(&seconds));
	fprintf(out,
		"%s\nFull thread dump HotSpot 64-Bit Server VM (%s, read by lull without a "
		"safepoint):\n\n",
		date, version);
}

static const char *doing(const struct java_thread *thread)
{
	const char *detail = thread_state_detail(thread->status);

	if (!detail)
		return "runnable";
	if (!strcmp(thread_state(thread->status), "BLOCKED"))
		return "waiting for monitor entry";
	return strcmp(detail, "on object monitor") ? "waiting on condition" : "in Object.wait()";
}

static void write_state(const struct java_thread *thread, FILE *out)
{
	const char *detail = thread_state_detail(thread->status);

	fprintf(out, "   java.lang.Thread.State: %s", thread_state(thread->status));
	if (detail)
		fprintf(out, " (%s)", detail);
	fputc('\n', out);
}

static void write_object(const struct thread_lock *lock, bool has_address, FILE *out)
{
	autofree char *class = text_printable(lock->class_name);
	autofree char *mirrored = text_printable(lock->mirrored ?: "");

	if (has_address)
		fprintf(out, "<0x%016" PRIx64 "> ", lock->address);
	fprintf(out, "(a %s%s%s)", class, *mirrored ? " for " : "", mirrored);
}

static void write_lock(const struct thread_dump *dump, const struct java_thread *thread,
		       const struct thread_lock *lock, bool has_address, FILE *out)
{
	static const char *const verbs[NR_LOCK_ROLES] = { "locked", "waiting to lock", "waiting on",
							  "parking to wait for " };

	fprintf(out, "\t- %s ", verbs[lock->role]);
	write_object(lock, has_address, out);
	if (thread->blocked_by && lock == thread_wanted_lock(thread)) {
		const struct java_thread *owner = &dump->threads.items[thread->blocked_by - 1];
		autofree char *name = quoted_name(owner->name);

		fprintf(out, "\n\t  held by %s #%" PRIu64, name, owner->id);
	}
	fputc('\n', out);
}

static void write_frames(const struct thread_dump *dump, const struct java_thread *thread,
			 size_t first, size_t end, bool has_addresses, FILE *out)
{
	size_t next_lock = 0;

	for (size_t i = first; i < end; i++) {
		autofree char *text = thread_frame_text(&thread->frames.items[i]);

		fprintf(out, "\tat %s\n", text);
		for (; next_lock < thread->locks.len && thread->locks.items[next_lock].frame <= i;
		     next_lock++)
			if (thread->locks.items[next_lock].frame == i)
				write_lock(dump, thread, &thread->locks.items[next_lock],
					   has_addresses, out);
	}
}

/* As jstack does, it shows a carrier's own frames before those of its virtual thread. */
static void write_stack(const struct thread_dump *dump, const struct java_thread *thread,
			bool is_alone, FILE *out)
{
	write_frames(dump, thread, thread->virtual_frames, thread->frames.len, is_alone, out);
	if (thread->virtual_frames) {
		autofree char *name = quoted_name(thread->virtual_name ?: "");

		fputs("   Mounted virtual thread", out);
		if (is_alone)
			fprintf(out, " #%" PRIu64 "%s%s", thread->virtual_id,
				thread->virtual_name ? " " : "", thread->virtual_name ? name : "");
		fputc('\n', out);
		write_frames(dump, thread, 0, thread->virtual_frames, is_alone, out);
	}
	if (thread->end != FRAMES_WHOLE)
		fprintf(out, "\t%s\n", frames_end_labels[thread->end]);
}

static void write_deadlocks(const struct thread_dump *dump, FILE *out)
{
	autofree bool *is_shown = xcalloc(dump->threads.len + 1, sizeof(*is_shown));
	const struct java_thread *all = dump->threads.items;
	size_t count = 0;

	for (size_t first = 0; first < dump->threads.len; first++) {
		if (!all[first].is_deadlocked || is_shown[first])
			continue;
		count++;
		fputs("Found one Java-level deadlock:\n=============================\n", out);
		for (size_t at = first; !is_shown[at]; at = all[at].blocked_by - 1) {
			autofree char *name = quoted_name(all[at].name);
			autofree char *owner = quoted_name(all[all[at].blocked_by - 1].name);

			is_shown[at] = true;
			fprintf(out, "%s:\n  waiting to lock ", name);
			write_object(thread_wanted_lock(&all[at]), true, out);
			fprintf(out, ",\n  which is held by %s\n", owner);
		}
		fputc('\n', out);
	}
	if (count)
		fprintf(out, "Found %zu deadlock%s.\n", count, count == 1 ? "" : "s");
}

void thread_dump_write_text(const struct thread_dump *dump, FILE *out)
{
	write_head(dump, out);
	vec_for_each(thread, &dump->threads) {
		autofree char *name = quoted_name(thread->name);

		fprintf(out,
			"%s #%" PRIu64 "%s prio=%" PRIu64 " tid=0x%016" PRIx64 " nid=0x%" PRIx64
			" %s\n",
			name, thread->id, thread->is_daemon ? " daemon" : "", thread->priority,
			thread->address, thread->os_id, doing(thread));
		write_state(thread, out);
		write_stack(dump, thread, true, out);
		fputc('\n', out);
	}
	write_deadlocks(dump, out);
}

struct stack_group {
	const char *text;
	VEC(const struct java_thread *) members;
};

static int commonest_first(const void *left, const void *right)
{
	const struct stack_group *a = left, *b = right;

	return COMPARE(b->members.len, a->members.len) ?:
		       COMPARE(a->members.items[0], b->members.items[0]);
}

static void write_members(const struct stack_group *group, FILE *out)
{
	size_t count = group->members.len;

	fprintf(out, "%s thread%s:", show_count(count).text, count == 1 ? "" : "s");
	for (size_t i = 0; i < MIN(count, NAMES_OF_GROUP); i++) {
		autofree char *name = quoted_name(group->members.items[i]->name);

		fprintf(out, "%s %s", i ? "," : "", name);
	}
	if (count > NAMES_OF_GROUP)
		fprintf(out, " and %s more", show_count(count - NAMES_OF_GROUP).text);
	fputc('\n', out);
}

void thread_dump_write_groups(const struct thread_dump *dump, FILE *out)
{
	autovec VEC(struct stack_group) groups = { 0 };
	autotextmap struct text_map by_text = { 0 };

	vec_for_each(thread, &dump->threads) {
		autofree char *text = NULL;
		size_t length;
		FILE *memory = open_memstream(&text, &length);
		uint64_t *after;

		write_state(thread, memory);
		write_stack(dump, thread, false, memory);
		fclose(memory);
		after = text_map_at(&by_text, text);
		if (!*after || !groups.len) {
			vec_push(&groups, (struct stack_group){ vec_last(&by_text.entries)->key });
			*after = groups.len;
		}
		vec_push(&groups.items[*after - 1].members, thread);
	}
	vec_sort(&groups, commonest_first);
	write_head(dump, out);
	vec_for_each(group, &groups) {
		write_members(group, out);
		fprintf(out, "%s\n", group->text);
		vec_free(&group->members);
	}
	write_deadlocks(dump, out);
}

static void write_collapsed_frame(const char *raw, FILE *out)
{
	autofree char *text = text_escape(raw, ";");

	fprintf(out, ";%s", text);
}

void thread_dump_write_collapsed(const struct thread_dump *dump, FILE *out)
{
	autotextmap struct text_map counts = { 0 };

	vec_for_each(thread, &dump->threads) {
		autofree char *group = thread_group_key(thread->name), *line = NULL;
		size_t length;
		FILE *memory = open_memstream(&line, &length);

		write_collapsed_frame(*group ? group : "(unnamed)", memory);
		if (thread->end != FRAMES_WHOLE)
			write_collapsed_frame(frames_end_labels[thread->end], memory);
		for (size_t i = thread->frames.len; i--;)
			write_collapsed_frame(thread->frames.items[i].method, memory);
		fclose(memory);
		++*text_map_at(&counts, line + 1);
	}
	vec_for_each(entry, &counts.entries)
		fprintf(out, "%s %" PRIu64 "\n", entry->key, entry->value);
}
