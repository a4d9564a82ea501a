#include "target/exit.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "target/identity.h"

#define STAT_EXIT_CODE 52

/* The first version of the kernel's struct pidfd_info, which Debian 12's headers lack. */
struct exit_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_code;
};

#define GET_INFO _IOWR(0xff, 11, struct exit_info)
#define INFO_EXIT (1U << 3)

int process_open_exit(const struct process *process)
{
	int fd = (int)syscall(SYS_pidfd_open, process->source.pid, 0);

	if (fd < 0)
		return -errno;
	/* The pid may have passed to another process since this one was opened. */
	if (source_state(&process->source) != SOURCE_GONE)
		return fd;
	close(fd);
	return -ESRCH;
}

int process_exit_status(const struct process *process, int exit_fd)
{
	autofree char *stat = process_read_file(process, "stat");
	struct exit_info info = { INFO_EXIT };
	const char *at = strrchr(stat, ')');
	int status;

	for (int field = 3; at && field <= STAT_EXIT_CODE; field++)
		at = strchr(at + 1, ' ');
	status = at ? (int)strtol(at, NULL, 10) : -1;
	/*
	 * A zombie's file shows 0 to whoever may not trace it, which takes root once its memory is
	 * gone.
	 */
	if (status > 0 || (status == 0 && geteuid() == 0))
		return status;
	return ioctl(exit_fd, GET_INFO, &info) == 0 && info.mask & INFO_EXIT ? info.exit_code : -1;
}
