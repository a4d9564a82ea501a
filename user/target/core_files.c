#include "target/core_files.h"

#include <elf.h>
#include <fcntl.h>

#include "target/process.h"

#define STATIC_ARCHIVE_MAGIC 0xf00baba2
#define DYNAMIC_ARCHIVE_MAGIC 0xf00baba8

int core_file_open(const char *jdk, const char *path)
{
	autoclose int root = open(jdk ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = root < 0 ? -errno : open_regular_below(root, path);

	/* A JDK has the end of the path, such as /lib/server/libjvm.so. */
	while (fd < 0 && root >= 0 && jdk && *path && (path = strchr(path + 1, '/')))
		fd = open_regular_below(root, path);
	return fd;
}

int core_file_open_of_jdk(const char *jdk, const char *path)
{
	bool is_library = !strcmp(basename(path), LIBJVM_NAME);
	const char *suffix = strrchr(path, '.') ?: "";
	uint32_t magic = 0;
	int fd;

	if (!is_library && (!strcmp(suffix, ".so") || !strcmp(suffix, ".jar")))
		return -ENOENT;
	fd = core_file_open(jdk, path);
	if (fd < 0)
		return fd;
	if (pread(fd, &magic, sizeof(magic), 0) == sizeof(magic) &&
	    (is_library ? !memcmp(&magic, ELFMAG, SELFMAG) :
			  magic == STATIC_ARCHIVE_MAGIC || magic == DYNAMIC_ARCHIVE_MAGIC))
		return fd;
	close(fd);
	return -ENOENT;
}
