#include "watch/rights.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "probe/probes.h"

#define NOBODY 65534
#define CAP(name) (1ULL << CAP_##name)

static uint64_t permitted(void)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct has[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &self, has);
	return has[0].permitted | (uint64_t)has[1].permitted << 32;
}

/* Without new privileges, not even root gets the others back by running a program. */
static int keep(uint64_t set)
{
	struct __user_cap_header_struct self = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {
		{ (uint32_t)set, (uint32_t)set }, { set >> 32, set >> 32 }
	};

	return syscall(SYS_capset, &self, kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ?
		       -errno :
		       0;
}

int rights_keep_needed(enum clock_source clock, int store_fd, struct error *err)
{
	bool probes = clock != CLOCK_SOURCE_POLL;
	/* The first opens a library that was deleted. CAP_SYS_ADMIN can do the work of them all. */
	uint64_t narrow = CAP(CHECKPOINT_RESTORE) | (probes ? CAP(BPF) | CAP(PERFMON) : 0);
	uint64_t needed = CAP(SYS_PTRACE) | CAP(DAC_READ_SEARCH) | narrow, has = permitted();
	struct stat store;
	int ret;

	if (has & CAP(SYS_ADMIN) && ((has & narrow) != narrow || (probes && probes_need_admin())))
		needed |= CAP(SYS_ADMIN);
	/* The second includes the first, and is all that a container gets by default. */
	if (!(has & CAP(DAC_READ_SEARCH)) || fstat(store_fd, &store) < 0 ||
	    store.st_uid != geteuid())
		needed |= CAP(DAC_OVERRIDE);
	ret = keep(has & needed);
	return ret ? fail(err, -ret, "cannot give up capabilities: %m; allow capset and prctl") : 0;
}

int rights_drop_all(void)
{
	if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
			       setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return -errno;
	TRY(keep(0));
	if (prctl(PR_SET_DUMPABLE, 0) < 0 ||
	    setrlimit(RLIMIT_NPROC, &(struct rlimit){ 0, 0 }) < 0 || chdir("/") < 0)
		return -errno;
	return 0;
}

int rights_keep_files(void)
{
	return keep(permitted() & (CAP(DAC_READ_SEARCH) | CAP(DAC_OVERRIDE)));
}
