/* Sums the samples by their stack, class and group of threads. */
#pragma once

#include "alloc/sample_reader.h"
#include "alloc/thread_groups.h"

struct estimate {
	uint64_t samples;
	double instances, bytes;
};

static inline void estimate_add(struct estimate *sum, double weight, uint64_t object_bytes)
{
	sum->samples++;
	sum->instances += weight / (double)object_bytes;
	sum->bytes += weight;
}

struct sampled_amount estimate_scaled(struct estimate estimate, double scale);

/* What a stack of the result lacks until the end. */
struct profile_entry {
	uint32_t group;
	struct estimate all, live;
	double byte_ages_ns; /* the sum over its live bytes */
};

/* All zeroes but for `result` is an empty one. */
struct profile {
	struct allocations *result;
	VEC(struct profile_entry) entries; /* one for each of the result's stacks */
	struct map frames, stacks; /* -> an index + 1 */
	size_t frames_in_stacks;
	double bytes;
	double unread_bytes; /* of the samples that have not one readable frame */
};

/* Adds the sample that the reader has just read, and returns the index of its stack. */
uint32_t profile_add(struct profile *profile, const struct sample_reader *reader, uint32_t group,
		     double weight, uint64_t object_bytes);

/* Completes the result's stacks, with all weights times `scale`. */
void profile_finish(struct profile *profile, const struct thread_groups *groups, double scale);

void profile_free(struct profile *profile);
