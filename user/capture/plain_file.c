#include "capture/plain_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/units.h"
#include "snapshot/spool_file.h"

#define PIECE_BYTES (256 * KIB)
/* Other programs need the disk too. */
#define SPARED_BYTES (256 * MIB)
#define MAX_UNPACKED_BYTES (8192 * GIB)

/* Zeroes take no room in the copy. */
static int put(const struct spool_file *file, const char *piece, size_t len, uint64_t at)
{
	if (!len || (!*piece && !memcmp(piece, piece + 1, len - 1)))
		return 0;
	if (disk_of_fd(file->fd).free_bytes < SPARED_BYTES)
		return -ENOSPC;
	errno = ENOSPC;
	return pwrite(file->fd, piece, len, (off_t)at) == (ssize_t)len ? 0 : -errno;
}

static int copy(struct input *input, const struct spool_file *file, uint64_t input_bytes,
		struct meter *meter, struct error *err)
{
	autofree char *piece = xcalloc(PIECE_BYTES, 1);
	int ret = put(file, input->buffer, input->len, 0);
	uint64_t at = input->len;
	long got = 0;

	while (!ret && (got = gzip_read(input->file, piece, PIECE_BYTES)) > 0) {
		ret = put(file, piece, got, at);
		at += got;
		meter_report(meter, gzip_offset(input->file), input_bytes);
		if (at > MAX_UNPACKED_BYTES)
			return fail(err, EFBIG,
				    "%s holds more than the limit of %s; check that it is a JVM's",
				    input->name, show_size(MAX_UNPACKED_BYTES).text);
	}
	if (got == -EBADMSG)
		return fail(err, EBADMSG,
			    "%s is damaged: it does not unpack beyond %s; copy it again, in binary "
			    "mode",
			    input->name, show_size(at).text);
	if (got < 0)
		return fail(err, (int)-got, "cannot read %s: %s; try again", input->name,
			    strerror((int)-got));
	ret = ret ?: ftruncate(file->fd, (off_t)at) < 0 ? -errno : 0;
	return ret ? spool_file_failed(file, -ret, err) : 0;
}

int plain_file_of(struct input *input, const char *spool_directory, const char *preferred_directory,
		  progress_handler *progress, struct error *err)
{
	int fd = gzip_fd(input->file), ret;
	struct spool_file file;
	struct stat st;
	bool is_file = fstat(fd, &st) == 0 && S_ISREG(st.st_mode);

	if (is_file && gzip_is_whole_file(input->file)) {
		fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? fail(err, errno, "cannot read %s: %m; try again", input->name) : fd;
	}
	TRY(spool_file_open(&file, spool_directory, preferred_directory, err));
	ret = copy(input, &file, is_file ? (uint64_t)st.st_size : UNKNOWN,
		   &(struct meter){ progress, "unpacking" }, err);
	if (ret < 0)
		close(file.fd);
	return ret ?: file.fd;
}
