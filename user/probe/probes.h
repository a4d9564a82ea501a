/* Entry probes on one process's functions, and the ring buffer that they write to. */
#pragma once

#include <linux/types.h>

#include "base/alloc.h"
#include "bpf/lull.h"
#include "target/image.h"

struct probe_spec {
	const char *function; /* as image.h names symbols; every overload is probed */
	struct lull_site site;
	bool optional; /* a build may lack it */
	vaddr_t address; /* if not 0, the one place to probe; `function` then only names it */
};

/* What to attach, as data. */
struct probe_set {
	VEC(struct probe_spec) specs;
	/* Stand-ins for a library without symbols: USDT tracepoints, as "provider:name". */
	struct probe_spec tracepoints[2];
	struct lull_layout layout;
	uint32_t ring_bytes;
	bool rehearsal; /* find the places and load the programs, but attach nothing */
};

struct probes;

/* On failure nothing stays attached. */
int probes_attach(const struct image *image, int pid, const struct probe_set *set,
		  struct probes **out, struct error *err) must_check;

/* Whether this kernel, with these rights, loads the programs. */
int probes_check_kernel(struct error *err) must_check;

/* Whether attaching takes CAP_SYS_ADMIN on this kernel, rather than CAP_BPF and CAP_PERFMON. */
bool probes_need_admin(void);

/* With `exiting`, a child process waits for the kernel to remove them, instead of the caller. */
void probes_detach(struct probes *probes, bool exiting);

const volatile struct lull_state *probes_state(const struct probes *probes);

/* Readable while the ring holds a record. */
int probes_fd(const struct probes *probes);

typedef void record_handler(const struct lull_record *record, void *context);

/*
 * Waits up to timeout_ms for a record, or for a signal, then drains the ring through `handle`,
 * which may be NULL. One thread at a time.
 */
void probes_poll(struct probes *probes, int timeout_ms, record_handler *handle, void *context);
