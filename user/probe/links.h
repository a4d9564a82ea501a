/* Attaches BPF programs to the entries of one process's functions, and takes them off again. */
#pragma once

#include "base/alloc.h"
#include "target/image.h"

struct bpf_link;
struct bpf_program;

#define MAX_PLACES 32
/* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 does not know. */
#define ATTACH_UPROBE_MULTI 48

/* The probes of one program. */
struct placement {
	uint64_t offsets[MAX_PLACES], cookies[MAX_PLACES];
	uint32_t count;
};

/*
 * Adds every overload of a function, or if `address` is not 0 that one place. Returns how many it
 * added, or -ESTALE if the file's code there is not what the process runs.
 */
int placement_add(struct placement *placement, const struct image *image, const char *function,
		  vaddr_t address, uint64_t cookie) must_check;

/* All zeroes has none. */
struct links {
	VEC(int) fds;
	VEC(struct bpf_link *) singles;
};

/* Call it before anything is loaded. */
void links_quiet_libbpf(void);

/* Whether all probes can share one link. The program is loaded for ATTACH_UPROBE_MULTI. */
bool links_can_share(const struct bpf_program *program);

/* Unless it `shares` one, the program is loaded for no type of attachment. */
int links_attach(struct links *links, const struct bpf_program *program, bool shares,
		 const struct image *image, int pid, const struct placement *at) must_check;

/* With `exiting`, a child process waits for the kernel to remove them, instead of the caller. */
void links_close(struct links *links, bool exiting);

/* Words a failure to load or attach. `cure` is what to do if the kernel refuses the programs. */
int links_failed(int code, const char *linux_version, const char *cure, struct error *err);
