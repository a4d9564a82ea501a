#include "base/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/alloc.h"

/* Shells pass descriptors below this: 63 for >(command), 10 and up for {name}>file. */
#define INHERITED_FD_LIMIT 256

static int cannot_write(const struct output *output, int code, struct error *err)
{
	const char *cure = "choose another place with -o";

	if (code == ENOENT)
		cure = "create its directory, or choose another place with -o";
	else if (code == EISDIR)
		cure = "give -o the name of a file";
	else if (code == ENOSPC || code == EDQUOT)
		cure = "free some space, or choose another place with -o";
	return fail(err, code, "cannot write %s: %s; %s", output->name, strerror(code), cure);
}

static bool is_writable(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

/* Sharing the descriptor keeps its offset and its O_APPEND, and works for a socket. */
static int share_descriptor(struct output *output, int fd)
{
	if (!is_writable(fd))
		return -EBADF;
	output->in_place = true;
	output->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return output->fd < 0 ? -errno : 0;
}

/* One of this process's descriptors for the file, a writable one if there is any, or -1. */
static int find_descriptor(const struct stat *file)
{
	int found = -1;

	for (int fd = 0; fd < INHERITED_FD_LIMIT && !is_writable(found); fd++) {
		struct stat open_file;

		if (!fstat(fd, &open_file) && open_file.st_dev == file->st_dev &&
		    open_file.st_ino == file->st_ino)
			found = fd;
	}
	return found;
}

static int create_temporary(struct output *output)
{
	autofree char *path = xstrdup(output->name);
	autofree char *name = xasprintf("%s/.lull-XXXXXX", dirname(path));

	output->fd = mkostemp(name, O_CLOEXEC);
	if (output->fd < 0)
		return -errno;
	output->temporary = xstrdup(name);
	return 0;
}

static void forget_temporary(struct output *output)
{
	/* A signal handler may read the pointer, so it is cleared before it is freed. */
	free(__atomic_exchange_n(&output->temporary, NULL, __ATOMIC_SEQ_CST));
}

static void release_file(struct output *output)
{
	close_if_open(&output->fd);
	output->fd = -1;
	if (output->temporary)
		unlink(output->temporary);
	forget_temporary(output);
}

static int try_directory(struct output *output)
{
	TRY(create_temporary(output));
	release_file(output);
	return 0;
}

static int open_path(struct output *output, const char *path)
{
	struct stat entry, file;
	int fd;

	if (lstat(path, &entry) < 0) {
		if (errno != ENOENT || !*path)
			return -errno;
		return path[strlen(path) - 1] == '/' ? -EISDIR : try_directory(output);
	}
	/* A dangling link is refused: it can be /dev/stdout, with that descriptor closed. */
	if (stat(path, &file) < 0)
		return errno == ENOENT ? -ENOLINK : -errno;
	fd = S_ISLNK(entry.st_mode) ? find_descriptor(&file) : -1;
	/* Standard input is often /dev/null too, but only for reading. */
	if (fd >= 0 && (is_writable(fd) || !S_ISCHR(file.st_mode)))
		return share_descriptor(output, fd);
	if (S_ISREG(file.st_mode))
		return access(path, W_OK) < 0 ? -errno : try_directory(output);
	if (S_ISBLK(file.st_mode))
		return -EPERM;
	output->in_place = true;
	output->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	return output->fd < 0 ? -errno : 0;
}

int output_open(struct output *output, const char *path, struct error *err)
{
	bool is_stdout = !path || !strcmp(path, "-");
	int ret;

	output->name = is_stdout ? "standard output" : path;
	ret = is_stdout ? share_descriptor(output, STDOUT_FILENO) : open_path(output, path);
	return ret < 0 ? cannot_write(output, -ret, err) : 0;
}

/* Keeps the first failure, since later ones only follow from it. */
static void check(struct output *output, bool succeeded)
{
	if (!succeeded && !output->write_errno)
		output->write_errno = errno ?: EIO;
}

static ssize_t write_to_sink(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;
	size_t written = gzfwrite(bytes, 1, size, output->sink);

	check(output, written == size);
	return (ssize_t)written;
}

int output_begin(struct output *output, bool gzip, struct error *err)
{
	int ret = output->in_place ? 0 : create_temporary(output);

	if (ret < 0)
		return cannot_write(output, -ret, err);
	/* zlib closes its descriptor, and fsync() needs one afterwards. "T" is no compression. */
	output->sink =
		gzdopen(fcntl(output->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), gzip ? "w" : "wT");
	if (output->sink)
		output->file =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_to_sink });
	return output->file ? 0 : cannot_write(output, errno, err);
}

static int move_into_place(struct output *output, struct error *err)
{
	if (output->temporary && !output->write_errno)
		check(output, (output->unsynced || !fsync(output->fd)) &&
				      !rename(output->temporary, output->name));
	if (output->write_errno)
		return cannot_write(output, output->write_errno, err);
	forget_temporary(output);
	return 0;
}

int output_publish(struct output *output, struct error *err)
{
	check(output, !fflush(output->file) && gzflush(output->sink, Z_SYNC_FLUSH) == Z_OK);
	return move_into_place(output, err);
}

static void close_stream(struct output *output)
{
	if (output->file)
		check(output, !fclose(output->file));
	if (output->sink)
		check(output, gzclose(output->sink) == Z_OK);
	output->file = NULL;
	output->sink = NULL;
}

int output_finish(struct output *output, struct error *err)
{
	close_stream(output);
	return move_into_place(output, err);
}

void output_free(struct output *output)
{
	close_stream(output);
	release_file(output);
}
