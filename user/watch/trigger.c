#include "watch/trigger.h"

#include "base/time.h"

#define MAX_BURST 4
#define REST_NS (600 * NS_PER_S)

const char *const trigger_names[] = { "none", "filling", "heap", "cgroup", "out_of_memory", "end" };
const char *const trigger_reasons[] = { "",
					"the heap is filling fast",
					"the heap is nearly full after a collection",
					"the cgroup is near its memory limit",
					"the JVM threw an OutOfMemoryError",
					"the JVM had died" };

bool trigger_fires(struct trigger *trigger, double level, double threshold, bool has_savings,
		   uint64_t now_ns)
{
	if (has_savings && now_ns - trigger->fired_ns >= REST_NS)
		trigger->burst = 0;
	if (level < threshold || trigger->burst == MAX_BURST ||
	    (trigger->burst && level <= (trigger->level + 1) / 2))
		return false;
	*trigger = (struct trigger){ level, trigger->burst + 1, now_ns, trigger->count + 1 };
	return true;
}
