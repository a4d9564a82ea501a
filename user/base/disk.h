/* How much room a file system has. */
#pragma once

#include "base/base.h"

struct disk {
	uint64_t free_bytes; /* UNKNOWN if it cannot be told */
	bool is_memory; /* a tmpfs, whose pages count against the writer's cgroup */
};

#define DISK_UNKNOWN ((struct disk){ UNKNOWN })

struct disk disk_of_path(const char *path);
struct disk disk_of_fd(int fd);
