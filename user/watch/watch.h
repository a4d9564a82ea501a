/*
 * `lull watch` is one process that waits: on each JVM's GC monitor and exit, and on its workers.
 * Each capture runs in a worker, a child that takes its probes and its memory with it when it ends.
 * HTTP is served by another child, which has no rights and only gets finished pages.
 */
#pragma once

#include <signal.h>

#include "watch/budget.h"
#include "watch/http_server.h"
#include "watch/settings.h"
#include "watch/store.h"

#define ENDED_KEPT 8

struct watched_jvm;

/* A running JVM that cannot be watched. */
struct refusal {
	int pid;
	struct error why;
};

struct watch {
	const struct watch_settings *settings;
	struct store store;
	struct http_server server;
	struct budget budget;
	char token[TOKEN_LENGTH + 1]; /* may be empty */
	char link_query[sizeof("?token=") + TOKEN_LENGTH]; /* for links to pages; may be empty */
	VEC(struct watched_jvm *) jvms; /* oldest first, with the last few that have ended */
	VEC(struct refusal) refusals;
	text_list continued; /* runs in the store whose JVMs were still there when lull started */
	struct {
		int fd, pid; /* of the child that makes a page; the first is -1 if there is none */
		uint64_t id;
	} answer;
	bool holds_remains; /* it was asked for, and the kernel allows it */
	uint64_t boot_ns; /* by the time of day, as it was at the last look */
	size_t running; /* of the JVMs */
	uint64_t cpu_ns; /* of all of lull's processes */
	uint64_t resident_bytes; /* of this one */
	uint64_t store_failures;
	bool store_failing;
	bool has_news; /* for the pages */
};

/* Until `stop` is set, the duration is over, or all JVMs were named by pid and have ended.
 * If it has watched only one JVM, it then prints the verdict. */
int watch_run(const struct watch_settings *settings, const volatile sig_atomic_t *stop,
	      struct error *err) must_check;
