/* A core's headers, notes and segments. The other targets have what lies in its memory. */
#include "fuzz.h"

#include "target/core.h"

static int read_ends(const struct mapping *mapping, void *source)
{
	uint8_t bytes[64];

	assert(mapping->start < mapping->end);
	(void)!mem_read(&((struct source *)source)->mem, mapping->start - 8, bytes, sizeof(bytes));
	(void)!mem_read(&((struct source *)source)->mem, mapping->end - 8, bytes, sizeof(bytes));
	return 0;
}

static void use(struct source *source)
{
	autovec address_list pointers = { 0 };
	struct error err;

	(void)!source_mappings(source, read_ends, source);
	source_stack_pointers(source, &pointers);
	vec_for_each(sp, &pointers) {
		struct thread_sample sample = { .whole_stack = { *sp, *sp + 100 } };

		source_sample_threads(source, &(struct sample_request){ &sample, 1 });
		assert(sample.is_taken && sample.stack.len <= 100);
		vec_free(&sample.stack);
		core_lacks(source, *sp, "it", &err);
		check_refusal(&err);
	}
}

/* lull opens no file of procfs, so with that for its JDK no path in the input leads to one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("core", MFD_CLOEXEC);
	ssize_t written = write(fd, data, size);
	struct error err = { "" };
	struct source *source;
	int ret = core_open(fd, "core", "/proc/self/fdinfo", &source, &err);

	assert(written == (ssize_t)size && ret < 0);
	check_refusal(&err);
	use(source);
	source_close(source);
	return 0;
}
