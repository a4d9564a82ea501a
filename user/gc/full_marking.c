#include "gc/full_marking.h"

#include "base/time.h"
#include "gc/gc.h"

#define RING_BYTES (64 * KIB)

static void on_record(const struct lull_record *record, void *context)
{
	struct full_marking *marking = context;
	uint64_t unused;

	/* A probe cannot bring in the page that has the name. This read does, for the next time. */
	if (record->kind == RECORD_UNREAD_NAME &&
	    image_contains(marking->vm->libjvm, record->start))
		(void)!mem_u64(marking->vm->mem, record->start, &unused);
	if (record->kind == RECORD_GC_BEGIN && marking->gap_began_ns)
		marking->gaps_ns += record->time_ns - MIN(record->time_ns, marking->gap_began_ns);
	if (record->kind == RECORD_GC_BEGIN || record->kind == RECORD_GC_END)
		marking->gap_began_ns = record->kind == RECORD_GC_END ? record->time_ns : 0;
}

/* The functions of the phases are inlined in some builds, but each reports its name to a timer. */
static void attach(struct full_marking *marking)
{
	struct probe_set set = gc_collection_probes(RING_BYTES);
	struct error unused;

	set.layout.last_quiet_phase = (uint8_t)marking->last_quiet_phase;
	probe_set_add(&set, "GCTimer::register_gc_phase_start",
		      (struct lull_site){ RECORD_NONE, SUBJECT_PHASE_NAME, .argument = 1 });
	marking->was_tried = true;
	/* Without them the scan goes on waiting for a gap. */
	(void)!probes_attach(marking->vm->libjvm, marking->vm->source->pid, &set, &marking->probes,
			     &unused);
	marking->attached_ns = marking->gap_began_ns = time_now_ns();
	vec_free(&set.specs);
}

void full_marking_poll(struct full_marking *marking, uint32_t full_collections)
{
	if (!marking->has_first_count)
		marking->first_count = full_collections;
	marking->has_first_count = true;
	if (full_collections != marking->first_count && !marking->was_tried)
		attach(marking);
	if (marking->probes)
		probes_poll(marking->probes, 0, on_record, marking);
}

void full_marking_close(struct full_marking *marking, bool exiting)
{
	probes_detach(marking->probes, exiting);
	marking->probes = NULL;
}

unsigned full_marking_collecting_percent(struct full_marking *marking)
{
	uint64_t now_ns, whole_ns, gaps_ns;

	if (!marking->probes)
		return 0;
	probes_poll(marking->probes, 0, on_record, marking);
	now_ns = time_now_ns();
	whole_ns = now_ns - marking->attached_ns + 1;
	gaps_ns = marking->gaps_ns + (marking->gap_began_ns ? now_ns - marking->gap_began_ns : 0);
	return MAX(100 * (whole_ns - MIN(gaps_ns, whole_ns)) / whole_ns, 1);
}
