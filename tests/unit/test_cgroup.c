#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/cgroup.h"

#define MOUNT "root/sys/fs/cgroup"

static void put(const char *path, const char *text)
{
	autofree char *folder = xstrdup(path);
	FILE *file;

	for (char *slash = folder; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = 0;
		mkdir(folder, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

/* The working directory stands for the folder in /proc of pid 42. */
static struct cgroup_allowance read_allowance(void)
{
	const struct process process = process_in(AT_FDCWD, 42);

	return cgroup_allowance_seen_by(&process, &process);
}

TEST(the_tightest_limit_above_a_v2_group_counts)
{
	struct cgroup_allowance allowance;

	put("cgroup", "0::/pod/app\n");
	put(MOUNT "/pod/app/memory.max", "max\n");
	put(MOUNT "/pod/app/memory.current", "100\n");
	put(MOUNT "/pod/app/cpu.max", "250000 100000\n");
	put(MOUNT "/pod/cpu.max", "max 100000\n");
	put(MOUNT "/pod/memory.max", "1000\n");
	put(MOUNT "/pod/memory.current", "900\n");
	put(MOUNT "/pod/memory.stat", "anon 700\ninactive_file 150\nactive_file 50\n");
	allowance = read_allowance();
	assert_int_equal(allowance.cpus, 2);
	assert_int_equal(allowance.memory_headroom, 250);
}

TEST(a_v1_container_finds_its_group_at_the_mount)
{
	struct cgroup_allowance allowance;

	put("cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n");
	put(MOUNT "/memory/memory.limit_in_bytes", "9223372036854771712\n");
	put(MOUNT "/memory/memory.usage_in_bytes", "1200\n");
	put(MOUNT "/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
	put(MOUNT "/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	allowance = read_allowance();
	assert_int_equal(allowance.cpus, UNKNOWN);
	assert_int_equal(allowance.memory_headroom, UNKNOWN);

	put(MOUNT "/memory/memory.limit_in_bytes", "1000\n");
	put(MOUNT "/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
	allowance = read_allowance();
	assert_int_equal(allowance.cpus, 1);
	assert_int_equal(allowance.memory_headroom, 0);
}

static void assert_cgroup(uint64_t usage, uint64_t limit)
{
	const struct process process = process_in(AT_FDCWD, 42);
	struct cgroup_memory memory = cgroup_memory_seen_by(&process, &process);

	assert_int_equal(memory.usage, usage);
	assert_int_equal(memory.limit, limit);
}

TEST(the_lowest_limit_above_a_v2_group_comes_with_its_own_usage)
{
	put("cgroup", "0::/pod/app\n");
	put(MOUNT "/pod/app/cgroup.procs", "7\n42\n");
	put(MOUNT "/pod/app/memory.current", "100\n");
	put(MOUNT "/pod/app/memory.max", "max\n");
	put(MOUNT "/pod/memory.current", "900\n");
	assert_cgroup(100, UNKNOWN);
	put(MOUNT "/pod/memory.max", "1000\n");
	assert_cgroup(900, 1000);
	put(MOUNT "/pod/app/memory.max", "500\n");
	assert_cgroup(100, 500);
}

TEST(a_v1_group_at_the_mount_counts_only_if_the_process_is_in_it)
{
	put("cgroup", "4:memory:/docker/abc\n0::/\n");
	put(MOUNT "/memory/memory.usage_in_bytes", "1200\n");
	put(MOUNT "/memory/memory.limit_in_bytes", "9223372036854771712\n");
	put(MOUNT "/memory/cgroup.procs", "420\n");
	assert_cgroup(UNKNOWN, UNKNOWN);
	put(MOUNT "/memory/cgroup.procs", "42\n");
	assert_cgroup(1200, UNKNOWN);
	put(MOUNT "/memory/memory.limit_in_bytes", "2000\n");
	assert_cgroup(1200, 2000);
}

#define SCRATCH "/tmp/lull-unit-XXXXXX"
#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

static char scratch[sizeof(SCRATCH)];

static int enter_scratch(void **state __attribute__((unused)))
{
	memcpy(scratch, SCRATCH, sizeof(scratch));
	return mkdtemp(scratch) ? chdir(scratch) : -1;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
			int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
	return remove(path);
}

static int remove_scratch(void **state __attribute__((unused)))
{
	return nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCRATCH(the_tightest_limit_above_a_v2_group_counts),
		IN_SCRATCH(a_v1_container_finds_its_group_at_the_mount),
		IN_SCRATCH(the_lowest_limit_above_a_v2_group_comes_with_its_own_usage),
		IN_SCRATCH(a_v1_group_at_the_mount_counts_only_if_the_process_is_in_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
