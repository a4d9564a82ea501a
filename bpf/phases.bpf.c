/* Turns the start of a collector's phase into an epoch and a record. */
#include "bpf/common.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct lull_site sites[LULL_MAX_SITES];
const volatile struct lull_layout layout;
struct lull_state state;

/* The names of the managers that are collecting. Only tracepoints need it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, __u64);
	__type(value, __u8);
} collecting SEC(".maps");

static __always_inline __u64 tracepoint_subject(struct pt_regs *regs,
						const volatile struct lull_site *site)
{
	__u8 wanted = site->argument;
	__u64 value = 0;

	/* Each is loaded: the verifier allows no computed offset into the registers. */
#pragma unroll
	for (unsigned i = 0; i < sizeof(*regs) / sizeof(value); i++) {
		__u64 each = ((volatile __u64 *)regs)[i];

		value = i == wanted ? each : value;
	}
	return !site->indirect || read_user(value, value + site->displacement) ? value : 0;
}

/* Both are loaded: the verifier of Linux 6.1 allows no choice of an offset either. */
static __always_inline __u8 is_timed(const volatile struct pt_regs *regs, __u8 kind)
{
	__u8 at_end = ARG3(regs), at_begin = ARG4(regs);

	return kind == RECORD_GC_END ? at_end : at_begin;
}

/* Whether the record is news, and not the same again for another pool. */
static __always_inline int is_first_pool(const struct lull_record *record)
{
	if (record->kind == RECORD_GC_END)
		return !bpf_map_delete_elem(&collecting, &record->manager);
	return !bpf_map_update_elem(&collecting, &record->manager, &record->kind, BPF_NOEXIST);
}

/* The generation whose object starts last at or before `member`. */
static __always_inline __u8 generation_around(__u64 member)
{
	return member - layout.generations[1].object < member - layout.generations[0].object;
}

static __always_inline void add_seqnum(struct lull_record *record)
{
	__u64 seqnum = layout.generations[record->generation & 1].seqnum;

	if (!seqnum || !read_user(record->seqnum, seqnum))
		return;
	/* The probed function is about to raise it. */
	record->seqnum += record->kind == RECORD_MARK_START;
	record->known |= KNOWN_SEQNUM;
}

static __always_inline void end_marking(void)
{
	state.marking_seq += state.marking_seq % 2;
}

static __always_inline int begins_with(__u64 text, const char prefix[8], unsigned length)
{
	__u64 word;

	__builtin_memcpy(&word, prefix, sizeof(word));
	/* That bit makes a letter small, and leaves spaces and digits alone. */
	return ((text | 0x2020202020202020) ^ word) << (64 - 8 * length) == 0;
}

/*
 * Serial and G1 number the phases of a full collection. Parallel's are "Marking Phase", two that
 * change no reference, "Adjust Roots" or "Adjust Pointers", and "Compaction Phase".
 */
static __always_inline void take_phase_name(struct lull_record *record, __u64 name)
{
	__u64 text;

	if (!read_user(text, name)) {
		end_marking();
		record->kind = RECORD_UNREAD_NAME;
		record->start = name;
	} else if (begins_with(text, "phase 1", 7) || begins_with(text, "marking ", 8)) {
		end_marking();
		state.marking_seq++;
	} else if ((begins_with(text, "phase  ", 6) &&
		    (__u8)(text >> 48) > layout.last_quiet_phase) ||
		   begins_with(text, "adjust ", 7) || begins_with(text, "compact", 7)) {
		end_marking();
	}
}

SEC("uprobe")
int on_phase(struct pt_regs *regs)
{
	const volatile struct lull_site *site = site_of(regs);
	struct lull_record record = { .kind = site->record, .generation = site->generation };
	__u64 subject = subject_of(regs, site);

	/* The epoch first: a reader that the record wakes must find it changed. */
	__sync_fetch_and_add(&state.epochs[site->epoch % NR_EPOCHS], 1);
	switch (site->subject) {
	case SUBJECT_PHASE_NAME:
		take_phase_name(&record, subject);
		break;
	case SUBJECT_MANAGER:
		end_marking();
		record.manager = subject;
		record.cause = ARG6(regs);
		record.known = record.kind == RECORD_GC_END ? KNOWN_CAUSE : 0;
		if (!is_timed(regs, record.kind))
			record.known |= KNOWN_UNTIMED;
		break;
	case SUBJECT_MANAGER_NAME:
		record.manager = tracepoint_subject(regs, site);
		if (!is_first_pool(&record))
			return 0;
		break;
	case SUBJECT_PAUSE:
		/* Both ends run on the VM thread. Other safepoints end here too. */
		if (record.kind == RECORD_GC_END && !state.pause_open)
			return 0;
		state.pause_open = record.kind == RECORD_GC_BEGIN;
		break;
	case SUBJECT_GENERATION:
		record.generation = generation_around(subject);
		add_seqnum(&record);
		break;
	default:
		add_seqnum(&record);
	}
	if (record.kind != RECORD_NONE)
		send(&record);
	return 0;
}
