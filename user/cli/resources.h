/* What lull may take. Under `kubectl exec` it shares a cgroup, and its limits, with the JVM. */
#pragma once

#include "base/error.h"

/* Within this process's affinity and quota. */
unsigned resources_default_threads(void);

/* Bytes, or UNKNOWN for no cap. */
uint64_t resources_default_memory(void);

/*
 * Before a JVM is opened. Fails if lull's cgroup has too little room for that, and asks the kernel
 * to kill lull and not the JVM if memory runs out later.
 */
int resources_give_way(struct error *err) must_check;
