/* The least that reading a heap can cost. Usage: floor PID THREADS, with "START END" lines in hex.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/uio.h>

#define COPY_BYTES (256UL << 10)
#define MAX_COPIES (1 << 20)
#define MAX_THREADS 64

static struct iovec copies[MAX_COPIES];
static size_t count;
static atomic_size_t next;
static pid_t pid;

static void *copy_all(void *buffer)
{
	for (size_t i; (i = next++) < count;)
		if (process_vm_readv(pid, &(struct iovec){ buffer, COPY_BYTES }, 1, &copies[i], 1,
				     0) != (ssize_t)copies[i].iov_len)
			err(1, "cannot read %p", copies[i].iov_base);
	return NULL;
}

int main(int argc, char **argv)
{
	static char buffers[MAX_THREADS][COPY_BYTES];
	pthread_t threads[MAX_THREADS];
	long thread_count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	char line[64], *rest;

	if (thread_count < 1 || thread_count > MAX_THREADS)
		errx(2, "usage: floor PID THREADS");
	pid = (pid_t)strtol(argv[1], NULL, 10);
	while (fgets(line, sizeof(line), stdin)) {
		uintptr_t at = strtoul(line, &rest, 16), end = strtoul(rest, NULL, 16);

		for (; at < end; at += COPY_BYTES) {
			if (count == MAX_COPIES)
				errx(1, "the heap is too large");
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced here */
			copies[count++] = (struct iovec){ (void *)at, MIN(end - at, COPY_BYTES) };
		}
	}
	for (long i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, copy_all, buffers[i]))
			errx(1, "cannot start a thread");
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
