/* What libFuzzer calls, and what its targets share. A finding is a crash. */
#pragma once

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>

#include "model/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Opens the bytes as lull opens a file. */
must_check static inline int input_of(const void *bytes, size_t size, struct input *input,
				      struct error *err)
{
	static char path[32];
	autoclose int fd = memfd_create("input", MFD_CLOEXEC);
	ssize_t written = write(fd, bytes, size);

	assert(written == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return input_open(path, input, err);
}

/* A refusal gives its cause, and then its cure. */
static inline void check_refusal(const struct error *err)
{
	assert(strstr(err->message, "; ") || strlen(err->message) == sizeof(err->message) - 1);
}
