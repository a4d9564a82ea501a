/*
 * What the sampling of allocations sends across the BPF boundary. Include it after the kernel's
 * fixed-width types. docs/alloc.md gives the method.
 */
#pragma once

#define LULL_STACK_PAGE 4096
#define LULL_MAX_STACK_PAGES 16
#define LULL_MAX_CHUNKS 16
#define LULL_MAX_CHUNK_BYTES 16384
#define LULL_NO_SLOT 0xffffffffU

/* The cookies of the two probes. */
enum lull_allocation { ALLOCATED_IN_NEW_TLAB, ALLOCATED_OUTSIDE_TLAB };

/* The bits in the cookie of a probe on a function that frees classes or methods. */
enum { FREES_UNLOADED = 1, FREES_REDEFINED = 2 };

/* Offsets in a JavaThread, unless a comment says otherwise. */
struct lull_sample_layout {
	__u64 allocated_bytes, tlab_start, tlab_top, tlab_end;
	__u64 last_sp, last_pc, last_fp, stack_base;
	__u64 compilations, unloaded_classes; /* addresses of the JVM's counts, or 0 */
	__u64 has_redefined; /* the address of a bool, or 0 */

	/* Handles. `mounted` is 0 if the chunks of virtual threads cannot be found. */
	__u64 own_object, mounted;
	/* In a VirtualThread, in a Continuation, and the rest in a StackChunk. */
	__u64 continuation, tail, chunk_parent, chunk_sp, chunk_bottom, chunk_frames;
};

/* How a probe turns a reference into an address. */
struct lull_reference_layout {
	__u64 narrow_base;
	__u64 good_colours; /* the address of their mask, or 0 if references have no colours */
	__u8 is_narrow, narrow_shift;
	__u8 has_low_colours; /* its address lies above them */
};

/* User space sets one for each thread whenever sampling begins. */
struct lull_thread {
	__u64 position; /* so many of the bytes that it has allocated are weighed */
	__u64 counted; /* the JVM's own count at the last hit */
	__u64 tlab, tlab_bytes; /* its current one */
	__u8 has_missed; /* that TLAB */
	__u8 awaits_hit, awaits_miss; /* it has had none since user space set this */
};

/* Mapped into user space, which writes the first two, and at first the last. */
struct lull_sampling {
	__u64 is_on;
	__u64 interval; /* a hit that weighs less is kept with the probability weight / interval */
	__u64 hits, weighed_bytes;
	__u64 unseen_bytes; /* that threads allocated beyond their TLABs, with no hit */
	__u64 samples, samples_lost, sample_ns;
	__u64 purges; /* goes up before the JVM frees any class or method */
	__u64 unloaded_classes; /* the JVM's count when it last freed those */
};

enum lull_sample_kind { SAMPLE_OF_OBJECT, SAMPLE_OF_CHUNK };

/* What follows it in the ring is a copy of `stack_bytes` from `stack_start`. */
struct lull_sample {
	__u32 kind; /* enum lull_sample_kind. A thread sends its chunks first, innermost first. */
	__u32 stack_bytes;
	__u64 thread, time_ns, stack_start, sp;

	/* The rest is only of an object. */
	__u64 pc, fp;
	__u64 klass, bytes, weight, purges;
	__u64 filled_start, filled_bytes; /* a part of a TLAB that the thread has just filled */
	__u32 compilations, tid;
	__u32 slot; /* in the table of followed objects, or LULL_NO_SLOT */
	char comm[16];
};
