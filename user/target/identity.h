/* Which processes there are, whose they are, and in which containers. None of it reads memory. */
#pragma once

#include "base/alloc.h"
#include "target/process.h"

typedef VEC(int) pid_list;

/*
 * Those in lull's PID namespace, or one below it, that map a file called `library`; and those
 * called `program` whose mappings lull may not see. In rising order.
 */
pid_list processes_with(const char *library, const char *program);

/* The start of a file in its folder in /proc, or "". Two zeroes end it. The caller frees it. */
char *process_read_file(const struct process *process, const char *name) never_null;

/* With its pid, this tells it from any other process of any boot. The caller frees it. */
char *process_birth(const struct process *process) never_null;

/* Its pid in its own PID namespace, and its effective user id in lull's; or UNKNOWN. */
uint64_t process_inner_pid(const struct process *process);
uint64_t process_uid(const struct process *process);

/*
 * The id that its container's runtime put in its cgroup's name; failing that, the number of its PID
 * namespace if that is not lull's; else NULL. The caller frees it.
 */
char *process_container(const struct process *process);

/* The container id in the text of a /proc/PID/cgroup file, or NULL. The caller frees it. */
char *container_id_in(const char *cgroups);
