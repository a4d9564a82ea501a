#pragma once

/* Where the knowledge of when objects move comes from, best first. */
enum clock_source { CLOCK_SOURCE_AUTO, CLOCK_SOURCE_UPROBE, CLOCK_SOURCE_USDT, CLOCK_SOURCE_POLL };

static inline const char *clock_source_name(enum clock_source source)
{
	static const char *const names[] = { "auto", "uprobe", "usdt", "poll" };

	return names[source];
}
