#include "cli/limits.h"

#include "cli/resources.h"

int limits_take(int key, const char *value, struct scan_limits *limits, struct error *err)
{
	if (key == OPTION_TIMEOUT)
		return option_duration("--timeout", value, &limits->timeout_ns, err);
	if (key == OPTION_MAX_MEMORY)
		return option_size("--max-memory", value, &limits->max_memory, err);
	return option_threads(value, &limits->threads, err);
}

void limits_settle(struct scan_limits *limits, const struct options *options, uint64_t timeout_ns)
{
	limits->clock = options->clock;
	limits->timeout_ns = limits->timeout_ns ?: timeout_ns;
	limits->threads = limits->threads ?: resources_default_threads();
	limits->max_memory = limits->max_memory ?: resources_default_memory();
}
