/* A library's notes, debug link, symbols and segments. This process maps it, as a JVM would. */
#include "fuzz.h"

#include <fcntl.h>

#include "target/image.h"
#include "target/process.h"

static char folder[] = "/tmp/lull-fuzz-XXXXXX", *path;
static struct process *self;
static int fd;

static void clean_up(void)
{
	unlink(path);
	rmdir(folder);
}

static void set_up(void)
{
	struct error err;

	path = xasprintf("%s/libjvm.so", mkdtemp(folder));
	fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (mmap(NULL, MIB, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED ||
	    process_open(getpid(), &self, &err) < 0 || atexit(clean_up))
		abort();
}

static void look_up(const struct image *image)
{
	autovec tracepoints points = { 0 };
	struct symbol symbols[4];
	size_t count = image_symbols(image, "Manager::begin", symbols, ARRAY_SIZE(symbols));
	uint64_t offset;

	for (size_t i = 0; i < count; i++) {
		assert(strstr(symbols[i].mangled, "begin"));
		if (image_code_offset(image, symbols[i].address, &offset) == 0)
			assert(offset < (uint64_t)lseek(fd, 0, SEEK_END));
	}
	if (image_tracepoints(image, "hotspot:begin", &points))
		vec_for_each(point, &points)
			assert(point->reg < 20);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err = { "" };
	struct image *image;

	if (!self)
		set_up();
	if (pwrite(fd, data, size, 0) != (ssize_t)size || ftruncate(fd, (off_t)size) < 0)
		abort();
	if (image_open(&self->source, "libjvm.so", &image, &err) == 0)
		look_up(image);
	else
		check_refusal(&err);
	image_close(image);
	return 0;
}
