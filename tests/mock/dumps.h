/* Dumps the mock JVM, reads the HPROF back, and compares it with the graph. */
#pragma once

#include "tests/mock/collector.h"

struct mock_dump {
	uint8_t *bytes;
	size_t len;
	bool is_exact; /* complete, not approximate, and with every reference resolved */
	uint64_t collections; /* meanwhile */
};

/* The caller frees the bytes. */
int mock_dump_take(struct collector *collector, unsigned threads, struct mock_dump *dump,
		   struct error *err) must_check;

/*
 * NULL if the dump has exactly the graph's objects, values, references and roots, with the
 * addresses that they had between some two collections. Otherwise what is wrong.
 */
const char *mock_dump_fault(const struct mock_dump *dump, const struct collector *collector);

/* Whether its records are well formed, and end where the file does. */
bool mock_dump_parses(const struct mock_dump *dump);
