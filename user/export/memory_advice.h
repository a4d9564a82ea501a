/* Sentences on where a process's memory is. */
#pragma once

#include "model/capture.h"

/* Why the direct buffers' resident bytes are unknown; or NULL. */
const char *memory_advice_unknown(const struct capture *capture);

/* For the caller to free: what malloc keeps, or what outweighs the heap; or NULL. */
char *memory_advice(const struct capture *capture, const char *view /* that is shown */);
