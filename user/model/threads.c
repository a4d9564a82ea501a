#include "model/threads.h"

#include "base/text.h"
#include "model/library.h"

/* As JVMTI numbers them. */
enum {
	ALIVE = 0x1,
	TERMINATED = 0x2,
	RUNNABLE = 0x4,
	INDEFINITELY = 0x10,
	WITH_TIMEOUT = 0x20,
	SLEEPING = 0x40,
	IN_OBJECT_WAIT = 0x100,
	PARKED = 0x200,
	ON_MONITOR_ENTER = 0x400,
};

static const struct {
	uint32_t bit;
	const char *name;
} states[] = { { RUNNABLE, "RUNNABLE" },
	       { ON_MONITOR_ENTER, "BLOCKED" },
	       { INDEFINITELY, "WAITING" },
	       { WITH_TIMEOUT, "TIMED_WAITING" },
	       { TERMINATED, "TERMINATED" } };

const char *const frames_end_names[] = { NULL, "running", "cut", "unreadable" };
const char *const frames_end_labels[] = { NULL, "(running: its frames could not be sampled)",
					  "(the stack is too deep to show the rest)",
					  "(the next frame could not be read)" };

const char *thread_state(uint32_t status)
{
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (status & states[i].bit)
			return states[i].name;
	return "NEW";
}

uint32_t thread_status_of(const char *state)
{
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (!strcmp(state, states[i].name))
			return states[i].bit;
	return 0;
}

const char *thread_state_detail(uint32_t status)
{
	if (status & (IN_OBJECT_WAIT | ON_MONITOR_ENTER))
		return "on object monitor";
	if (status & SLEEPING)
		return "sleeping";
	return status & PARKED ? "parking" : NULL;
}

const struct thread_lock *thread_wanted_lock(const struct java_thread *thread)
{
	vec_for_each(lock, &thread->locks)
		if (lock->role == LOCK_WANTED || lock->role == LOCK_PARKED_ON)
			return lock;
	return NULL;
}

static char *frame_text(const struct thread_frame *frame, const char *method)
{
	autofree char *raw = NULL;

	if (frame->is_native || !frame->file)
		raw = xasprintf("%s(%s)", method,
				frame->is_native ? "Native Method" : "Unknown Source");
	else if (frame->line)
		raw = xasprintf("%s(%s:%" PRIu32 ")", method, frame->file, frame->line);
	else
		raw = xasprintf("%s(%s)", method, frame->file);
	return text_printable(raw);
}

char *thread_frame_text(const struct thread_frame *frame)
{
	return frame_text(frame, frame->method);
}

char *thread_frame_short_text(const struct thread_frame *frame)
{
	const char *name = strrchr(frame->method, '.');
	const char *class = name ? memrchr(frame->method, '.', name - frame->method) : NULL;

	return frame_text(frame, class ? class + 1 : frame->method);
}

bool thread_frame_is_applications(const struct thread_frame *frame)
{
	autofree char *class = xstrdup(frame->method);

	*(strrchr(class, '.') ?: class) = 0;
	return library_class_role(class) == ROLE_APPLICATION;
}

struct thread_frame thread_frame_copy(const struct thread_frame *frame)
{
	return (struct thread_frame){ xstrdup(frame->method),
				      frame->file ? xstrdup(frame->file) : NULL, frame->line,
				      frame->is_native, frame->local_bytes };
}

void thread_frame_free(struct thread_frame *frame)
{
	free(frame->method);
	free(frame->file);
	value_list_free(&frame->values);
}

void java_thread_free(struct java_thread *thread)
{
	vec_for_each(frame, &thread->frames)
		thread_frame_free(frame);
	vec_for_each(lock, &thread->locks) {
		free(lock->class_name);
		free(lock->mirrored);
	}
	vec_free(&thread->frames);
	vec_free(&thread->locks);
	free(thread->name);
	free(thread->virtual_name);
	*thread = (struct java_thread){ 0 };
}

void thread_list_free(thread_list *threads)
{
	vec_for_each(thread, threads)
		java_thread_free(thread);
	vec_free(threads);
}

void thread_dump_free(struct thread_dump *dump)
{
	thread_list_free(&dump->threads);
	notes_free(&dump->notes);
	jvm_info_free(&dump->jvm);
}
