/* Gives a sample its class and its Java frames, some milliseconds after it was taken. */
#pragma once

#include "hotspot/frames.h"
#include "model/threads.h"
#include "probe/alloc_probes.h"

struct chunk_copy {
	struct lull_sample head;
	uint8_t *bytes;
};

struct sample_reader {
	const struct vm *vm;
	const volatile struct lull_sampling *sampling;
	/*
	 * Its own table, which is begun anew whenever classes may have been unloaded. Nothing else
	 * may add to it: a dead class that got in would lend its name to the next one at its
	 * address.
	 */
	struct classes *classes;
	struct unwinder unwinder;
	uint64_t purges; /* what it has read of classes and methods holds for samples with this
			    count */
	uint64_t checked_ns; /* and what it has read of code, for samples up to this time */
	VEC(struct chunk_copy) chunks; /* that wait for their samples */

	/* Of the last sample. */
	const struct klass *klass; /* NULL if it cannot be told */
	struct java_stack stack;
	enum frames_end end;
	bool is_virtual;
};

/* On failure too, it is for sample_reader_close(). Set `sampling` before the first sample. */
int sample_reader_open(struct sample_reader *reader, const struct vm *vm,
		       struct error *err) must_check;
void sample_reader_close(struct sample_reader *reader);

void sample_reader_keep_chunk(struct sample_reader *reader, const struct lull_sample *chunk,
			      const uint8_t *bytes);

void sample_reader_read(struct sample_reader *reader, const struct lull_sample *sample,
			const uint8_t *bytes);
