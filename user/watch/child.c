#include "watch/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/time.h"

int child_start(void)
{
	int parent = getpid(), pid = fork();

	if (pid)
		return pid < 0 ? -errno : pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGALRM, SIG_DFL);
	if (getppid() != parent)
		_exit(0);
	return 0;
}

int child_open(int pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

uint64_t child_reap(int pid, int *status)
{
	struct rusage usage = { 0 };

	TEMP_FAILURE_RETRY(wait4(pid, status, 0, &usage));
	return ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
}
