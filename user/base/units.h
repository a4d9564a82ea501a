/* Sizes, durations and counts, as people type and read them. */
#pragma once

#include "base/base.h"

/* Each takes the whole text or nothing, and refuses what is negative or beyond 2^63. */
bool parse_count(const char *text, uint64_t *count) must_check;
/* "500ms", "1.5s", "5m", "2h", "7d"; a bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns) must_check;
/*
 * "512m", "1.5G", "64MiB", "64Mi", "64MB": all powers of 1024, as in -Xmx. A bare number is bytes.
 */
bool parse_size(const char *text, uint64_t *bytes) must_check;
/* "2", "0.5" or "2%": above 0, and at most 100. */
bool parse_percent(const char *text, double *percent) must_check;

/* Returned by value, so that show_size(n).text can be an argument of printf. */
struct figure {
	char text[32];
};

/* Each shows UNKNOWN as "-". */
struct figure show_count(uint64_t count); /* "1,234,567" */
struct figure show_size(uint64_t bytes); /* "512 B", "1.5 GiB" */
struct figure show_duration(uint64_t ns); /* "0.42 ms", "1.3 s", "3 h 12 min" */
struct figure show_share(uint64_t part, uint64_t whole); /* "45.2%", "<0.1%"; "-" of nothing */
struct figure show_time(uint64_t ns_since_1970); /* "2030-01-02T03:04:05.678Z" */
struct figure show_address(vaddr_t address); /* "0x7f0000000000" */
