/* Threads and their Java stacks, as a thread dump and a capture have them. */
#pragma once

#include "model/jvm_info.h"
#include "model/notes.h"
#include "model/values.h"

struct thread_frame {
	char *method; /* "com.example.Export.run" */
	char *file; /* or NULL */
	uint32_t line; /* 0 if it is not known */
	bool is_native;

	/* Only in a capture. */
	uint64_t local_bytes; /* that only this thread's stack keeps, and no frame further out leads
				 to */
	value_list values;
};

/* Why no frame follows the last. */
enum frames_end { FRAMES_WHOLE, FRAMES_RUNNING, FRAMES_CUT, FRAMES_UNREADABLE, NR_FRAMES_ENDS };

/* As in JSON. NULL for the first. */
extern const char *const frames_end_names[NR_FRAMES_ENDS];
/* What stands in place of the frames that are missing. NULL for the first. */
extern const char *const frames_end_labels[NR_FRAMES_ENDS];

enum lock_role { LOCK_HELD, LOCK_WANTED, LOCK_WAITED_ON, LOCK_PARKED_ON, NR_LOCK_ROLES };

struct thread_lock {
	enum lock_role role;
	uint32_t frame;
	vaddr_t address;
	char *class_name; /* of the object, as jcmd prints it */
	char *mirrored; /* the class that it stands for, if it is a Class; else NULL */
};

struct java_thread {
	char *name;
	uint32_t status; /* the JVM's own bits: see thread_state() */
	VEC(struct thread_frame) frames; /* innermost first */
	enum frames_end end;
	bool is_sampled; /* it was running, so its first frame is known less well */
	size_t virtual_frames; /* so many of the innermost are those of a virtual thread that it
				  carries */

	/* Only in a thread dump. */
	uint64_t id, os_id, priority, virtual_id;
	char *virtual_name; /* or NULL */
	vaddr_t address;
	bool is_daemon, is_deadlocked;
	VEC(struct thread_lock) locks; /* by frame */
	size_t blocked_by; /* the index + 1 of the thread that has the lock that it wants; or 0 */

	/* Only in a capture: what its Thread and its stack keep alive, and the stack's part of
	 * that. */
	uint64_t retained_bytes, local_bytes;
	bool threw_out_of_memory; /* and so made the JVM write the dump or the core */
};

typedef VEC(struct java_thread) thread_list;

struct thread_dump {
	uint64_t time_ns; /* since 1970 */
	struct jvm_info jvm;
	thread_list threads;
	note_list notes;
};

/* As Thread.State names it. */
const char *thread_state(uint32_t status);
/* One that thread_state() gives that name; 0 if there is none. */
uint32_t thread_status_of(const char *state);
/* What jstack adds in brackets, or NULL. */
const char *thread_state_detail(uint32_t status);

/* The lock that it is blocked or parked on, or NULL. */
const struct thread_lock *thread_wanted_lock(const struct java_thread *thread);

/* "com.example.Export.run(Export.java:42)", as printable text to free. */
char *thread_frame_text(const struct thread_frame *frame) never_null;
/* The same without the package. */
char *thread_frame_short_text(const struct thread_frame *frame) never_null;

/* Whether its class is neither the JDK's nor a collection. */
bool thread_frame_is_applications(const struct thread_frame *frame);

struct thread_frame thread_frame_copy(const struct thread_frame *frame);
void thread_frame_free(struct thread_frame *frame);
void java_thread_free(struct java_thread *thread);
void thread_list_free(thread_list *threads);
void thread_dump_free(struct thread_dump *dump);
