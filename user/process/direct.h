/* The JDK's own count of the memory that direct buffers have reserved. */
#pragma once

#include "heap/scan.h"

/*
 * It is kept in the heap, so this may wait for a collection to end. UNKNOWN if it cannot be read.
 */
uint64_t direct_reserved_bytes(struct scan_ctx *scan);
