/*
 * A copy of the heap that has each object once and its references right, although collections went
 * on while it was taken. The addresses in it are those of one listing. docs/dump.md gives the
 * method.
 */
#pragma once

#include "base/meter.h"
#include "heap/limits.h"
#include "heap/roots.h"
#include "model/capture.h"
#include "snapshot/object_set.h"
#include "snapshot/raw_copy.h"
#include "snapshot/sink.h"
#include "snapshot/spool.h"
#include "snapshot/writes.h"

/* After the cut: see snapshot/mend.h. */
#define SWEEPS 3

struct process;

struct snapshot_options {
	struct scan_limits limits;
	int spool; /* an empty file */
	uint64_t reserved_bytes; /* of limits.max_memory, for what the caller does afterwards */
	/*
	 * May be NULL. Is asked once, with what the census has found, after the classes are read
	 * and before anything is copied.
	 */
	int (*check_room)(void *context, uint64_t objects, uint64_t bytes, struct error *err);
	void *context;
	progress_handler *progress; /* may be NULL */
	struct snapshot_sink *sink; /* NULL, or it takes the chunks and there is no spool */
	struct process *process; /* NULL, or it may be read through a copy: see marking_plan.h */
	bool redacts; /* the spool gets zeroes for all primitive fields and arrays */
};

struct snapshot_class {
	const struct class_layout *layout;
	vaddr_t mirror; /* 0 if the snapshot lacks it */
	bool is_used; /* the snapshot has its mirror, or objects of it or of a subclass */
};

/* What becomes of the objects in short-lived regions. The middle two need a sink. */
enum young_mode {
	YOUNG_COPIED, /* like all others */
	YOUNG_FETCHED, /* no chunk has them, and the sink follows references to them instead */
	YOUNG_SEALED, /* likewise, but in several listings: see snapshot_sink.seal */
	YOUNG_LEFT_OUT, /* nothing has them, so the rest can be read while they move */
};

/* Once it is taken, it needs the JVM no more. */
struct snapshot {
	struct heap heap;
	struct spool spool;
	struct snapshot_sink *sink;
	bool redacts;
	struct root_list roots; /* sorted, once it is taken */
	uint64_t time_ns; /* since 1970 */

	VEC(const struct chunk *) chunks; /* by address */
	uint64_t bytes; /* that they cover */
	struct object_set objects; /* only with a spool */
	struct map left_out; /* the addresses in the chunks' left_out */
	VEC(struct snapshot_class) classes; /* by their layout's index */
	uint64_t lacking_copy_bytes; /* see marking_plan */
	bool is_whole;
	bool is_approximate;
	/* With a sink: it is not whole, since no marking sufficed, and has left time for a census.
	 */
	bool is_outrun;

	/* See snapshot/mend.h. */
	bool is_mending_given_up;
	bool is_swept; /* every chunk was read twice. It matters if the mending gave up. */
	unsigned whole_sweeps; /* of every chunk since the cut. SWEEPS where none was needed. */
	bool is_in_last_sweep;
	bool is_in_spare_sweep; /* no copy of newer objects follows it */
	struct raw_copy raw;
	_Atomic uint64_t changed_references; /* about so many since the cut; at last, since any */
	_Atomic uint64_t changed_before_reading; /* of those since the cut, outside a raw copy */
	bool copies_later_objects; /* those made after the cut. Otherwise the sink fetches them. */
	bool has_later_objects; /* in its chunks */
	bool has_replacements; /* many objects are reached beside those that they replaced */
	/* These only with a spool: see snapshot/moved.h. */
	struct writes writes;
	address_list moved;
	uint64_t reached_objects, reached_bytes, last_sweep_bytes; /* 0 if nothing was written */
	uint64_t unreached_bytes; /* see reach_structures(). 0 unless they are in doubt. */
	enum young_mode young_mode;

	struct segments *segments; /* which own the chunks */
};

/*
 * Fills a zeroed snapshot, and a zeroed capture as census_take() does. The capture's quality is the
 * snapshot's, and with a sink its threads are those of the roots. The caller frees both whatever
 * the outcome. After a failure with spool.error set, err does not name the cause.
 */
int snapshot_take(struct gc *gc, const struct snapshot_options *options, struct snapshot *snapshot,
		  struct capture *capture, struct error *err) must_check;

/* Replaces snapshot->chunks with those that there are so far. For a sink, during its calls. */
void snapshot_list_chunks(struct snapshot *snapshot);

/*
 * Reads a chunk into CHUNK_BYTES. Compressed references are as the JVM has them, and wide ones are
 * plain addresses. One whose target is unknown leads to no object. Any thread may call it.
 */
int snapshot_read(struct snapshot *snapshot, const struct chunk *chunk, uint8_t *bytes) must_check;

/* The same for the bytes between two offsets, which are multiples of 8. They keep their place. */
int snapshot_read_part(struct snapshot *snapshot, const struct chunk *chunk, size_t from, size_t to,
		       uint8_t *bytes) must_check;

/* The index of the chunk in which an object of a spooled snapshot starts. */
size_t snapshot_chunk_of(const struct snapshot *snapshot, vaddr_t object);

/* What a reference in those bytes leads to. 0 is null; anything else may still be no object. */
hot vaddr_t snapshot_target(struct oop_encoding oops, const uint8_t *slot, bool narrow)
{
	return narrow ? reference_widen(oops, load_u32(slot, 0)) : load_u64(slot, 0);
}

void snapshot_free(struct snapshot *snapshot);

#define autosnapshot __attribute__((cleanup(snapshot_free)))
