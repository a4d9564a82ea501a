#include "base/disk.h"

#include <linux/magic.h>
#include <sys/vfs.h>

static struct disk disk_of(const struct statfs *system)
{
	return (struct disk){ system->f_blocks ? system->f_bavail * system->f_bsize : UNKNOWN,
			      system->f_type == TMPFS_MAGIC || system->f_type == RAMFS_MAGIC };
}

struct disk disk_of_path(const char *path)
{
	struct statfs system;

	return statfs(path, &system) ? DISK_UNKNOWN : disk_of(&system);
}

struct disk disk_of_fd(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) ? DISK_UNKNOWN : disk_of(&system);
}
