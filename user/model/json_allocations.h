/* The allocations of a capture in JSON, both ways. */
#pragma once

#include "model/json_reader.h"

/* Each returns a new reference. The first lacks the two lists. */
json_t *json_of_allocations(const struct allocations *allocations);
json_t *json_of_allocation_stack(const struct allocations *allocations,
				 const struct allocation_stack *stack);
json_t *json_of_origins(const struct capture_owner *owner);

/* Once the owners are read. */
void read_allocations(struct json_reader *reader, const json_t *document, struct capture *capture);
