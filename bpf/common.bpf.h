/* What both programs share. phases.bpf.c defines the variables. */
#pragma once

#include "bpf/read.bpf.h"

#include "bpf/lull.h"

#define WAKE_AT_BYTES 16384
/* Threads that send at once each see the level before the others' records. */
#define WAKE_WINDOW_BYTES 1024

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* user space sets the real size */
} records __weak SEC(".maps");

extern const volatile struct lull_site sites[LULL_MAX_SITES];
extern const volatile struct lull_layout layout;
extern struct lull_state state;

static __always_inline const volatile struct lull_site *site_of(struct pt_regs *regs)
{
	return &sites[bpf_get_attach_cookie(regs) % LULL_MAX_SITES];
}

static __always_inline __u64 subject_of(struct pt_regs *regs, const volatile struct lull_site *site)
{
	/* Loaded first: the verifier allows no computed offset into the registers. */
	volatile __u64 first = ARG1(regs), second = ARG2(regs), third = ARG3(regs);
	__u8 argument = site->argument;

	return argument == 0 ? first : argument == 1 ? second : third;
}

/*
 * Waking the reader costs the collector far more than the probe does, and then takes a core from
 * it. So within a collection it is woken only as the records that wait pass a few hundred.
 */
static __always_inline int must_wake(const struct lull_record *record)
{
	__u64 level = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);

	return record->kind == RECORD_GC_END || record->kind == RECORD_OUT_OF_MEMORY ||
	       record->kind == RECORD_EXIT ||
	       (level >= WAKE_AT_BYTES && level < WAKE_AT_BYTES + WAKE_WINDOW_BYTES);
}

static __always_inline void send(struct lull_record *record)
{
	__u64 flags = must_wake(record) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;

	record->time_ns = bpf_ktime_get_ns();
	state.last_record_ns = record->time_ns;
	if (bpf_ringbuf_output(&records, record, sizeof(*record), flags))
		__sync_fetch_and_add(&state.events_lost, 1);
}
