/* The probes of `lull alloc`: they sample allocations, and may follow the objects. */
#pragma once

#include <linux/types.h>

#include "base/alloc.h"
#include "bpf/alloc/follow.h"
#include "bpf/alloc/sample.h"
#include "bpf/forwarding.h"
#include "target/image.h"

/* Functions go by their names in image.h. */
struct sampling_plan {
	const char *functions[2]; /* by enum lull_allocation */
	const char *purge; /* frees unloaded classes */
	/* These free what an agent has replaced. A NULL ends them, and a build may lack any. */
	const char *const *cleanups;
	struct lull_sample_layout layout;
	struct lull_reference_layout references;
	uint32_t ring_bytes; /* a power of two */
};

struct follow_plan {
	const char *functions[LULL_MAX_PASSES];
	struct lull_pass passes[LULL_MAX_PASSES];
	size_t count;
	struct lull_follow_layout layout;
};

struct alloc_probes;

/*
 * Attaches all but the two probes that sample. `follow` may be NULL. On failure too, *out is for
 * alloc_probes_close().
 */
int alloc_probes_open(const struct image *image, int pid, const struct sampling_plan *sample,
		      const struct follow_plan *follow, struct alloc_probes **out,
		      struct error *err) must_check;
void alloc_probes_close(struct alloc_probes *probes);

/* Every allocation that misses a TLAB traps from the first call to the second. */
int alloc_probes_attach(struct alloc_probes *probes, struct error *err) must_check;
void alloc_probes_detach(struct alloc_probes *probes);

volatile struct lull_sampling *alloc_probes_sampling(const struct alloc_probes *probes);
volatile struct lull_following *alloc_probes_following(const struct alloc_probes *probes);

void alloc_probes_set_thread(struct alloc_probes *probes, vaddr_t thread,
			     const struct lull_thread *state);

/* Lets the next sample have that slot of the table, which must be free. */
void alloc_probes_offer_slot(struct alloc_probes *probes, uint32_t slot);

/* `stack` has sample->stack_bytes. */
typedef void sample_handler(const struct lull_sample *sample, const uint8_t *stack, void *context);

/* Hands over the samples that were in the ring at the call. */
void alloc_probes_drain(struct alloc_probes *probes, sample_handler *handle, void *context);
