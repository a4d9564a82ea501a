/* What the user allows a scan. */
#pragma once

#include <signal.h>

#include "base/base.h"
#include "probe/clock_source.h"

struct scan_limits {
	enum clock_source clock;
	uint64_t timeout_ns;
	unsigned threads; /* readers, at least 1 */
	uint64_t max_memory; /* bytes, or UNKNOWN for no cap */
	const volatile sig_atomic_t *interrupted; /* ends the scan with -EINTR; may be NULL */
};
