/* The summary of a process's memory, to and from JSON. */
#pragma once

#include "model/json_reader.h"
#include "model/memory.h"

/* A new reference; JSON's null if there is no summary. */
json_t *json_of_memory(const struct capture_memory *memory);

/* From the document's "memory", if it has that. */
void read_memory(struct json_reader *reader, const json_t *document, struct capture_memory *memory);
