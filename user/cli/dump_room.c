#include "cli/dump_room.h"

#include <sys/stat.h>

#include "base/disk.h"
#include "base/units.h"
#include "cli/resources.h"
#include "hprof/hprof.h"

static struct disk disk_of_dump(const struct dump_places *places)
{
	struct stat file;

	if (places->directory)
		return disk_of_path(places->directory);
	if (!fstat(places->output->fd, &file) && S_ISREG(file.st_mode))
		return disk_of_fd(places->output->fd);
	return DISK_UNKNOWN;
}

/* The spool shrinks as the dump grows, so on one disk there need be room only for the larger. */
int dump_check_room(void *context, uint64_t objects, uint64_t bytes, struct error *err)
{
	const struct dump_places *places = context;
	uint64_t dump_bytes = hprof_file_bytes(objects, bytes);
	struct disk disk = disk_of_dump(places);

	if (!places->gzip && disk.free_bytes < dump_bytes)
		return fail(err, ENOSPC,
			    "the dump needs about %s, and %s has room for %s; free some space, add "
			    "--gzip, or choose another place with -o",
			    show_size(dump_bytes).text, places->output->name,
			    show_size(disk.free_bytes).text);
	if (disk.is_memory && dump_bytes > resources_default_memory())
		return fail(err, ENOSPC,
			    "%s is on a tmpfs, and lull's cgroup cannot spare %s of memory for it; "
			    "write to a disk, or to standard output",
			    places->output->name, show_size(dump_bytes).text);
	return spool_file_check_room(&places->spool, bytes, err);
}
