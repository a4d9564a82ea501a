/* What every program begins with. */
#pragma once

#include <vmlinux.h>

#include <bpf/bpf_helpers.h>

/* True if it could be read. A probe never faults a page in. */
#define read_user(into, address) \
	(bpf_probe_read_user(&(into), sizeof(into), (const void *)(address)) == 0)
