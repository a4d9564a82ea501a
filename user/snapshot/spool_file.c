#include "snapshot/spool_file.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/disk.h"
#include "base/units.h"

#define CURE "name a directory on a disk with --spool"

/* It has no name by the time that it holds anything, so nothing is left however lull ends. */
static int create(struct spool_file *file, const char *directory)
{
	autofree char *name = xasprintf("%s/.lull-XXXXXX", directory);

	*file = (struct spool_file){ -1, directory };
	if (!*directory)
		return -ENOENT;
	file->fd = mkostemp(name, O_CLOEXEC);
	if (file->fd < 0)
		return -errno;
	unlink(name);
	return 0;
}

int spool_file_open(struct spool_file *file, const char *named, const char *preferred,
		    struct error *err)
{
	const char *defaults[] = { preferred, "/var/tmp", "/tmp" };

	if (named) {
		int ret = create(file, named);

		return ret ? spool_file_failed(file, -ret, err) : 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		if (defaults[i] && !disk_of_path(defaults[i]).is_memory &&
		    !create(file, defaults[i]))
			return 0;
	return fail(err, ENOENT,
		    "found no disk to spool to, and a tmpfs would take memory from the JVM; " CURE);
}

int spool_file_check_room(const struct spool_file *file, uint64_t bytes, struct error *err)
{
	uint64_t free_bytes = disk_of_fd(file->fd).free_bytes;

	if (free_bytes >= bytes)
		return 0;
	return fail(err, ENOSPC,
		    "the spool needs %s, and %s has room for %s; free some space, or " CURE,
		    show_size(bytes).text, file->directory, show_size(free_bytes).text);
}

int spool_file_failed(const struct spool_file *file, int code, struct error *err)
{
	return fail(err, code, "cannot spool to '%s': %s; " CURE, file->directory, strerror(code));
}
