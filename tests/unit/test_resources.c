#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/resources.h"

static void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

TEST(the_tightest_limit_above_a_v2_group_counts)
{
	struct allowance allowance;

	assert_int_equal(mkdir("pod", 0700) | mkdir("pod/app", 0700), 0);
	put("v2", "0::/pod/app\n");
	put("pod/app/memory.max", "max\n");
	put("pod/app/memory.current", "100\n");
	put("pod/app/cpu.max", "250000 100000\n");
	put("pod/cpu.max", "max 100000\n");
	put("pod/memory.max", "1000\n");
	put("pod/memory.current", "900\n");
	put("pod/memory.stat", "anon 700\ninactive_file 150\nactive_file 50\n");
	allowance = allowance_read("v2", ".");
	assert_int_equal(allowance.cpus, 2);
	assert_int_equal(allowance.memory_headroom, 250);
}

TEST(a_v1_container_finds_its_group_at_the_mount)
{
	struct allowance allowance;

	assert_int_equal(mkdir("memory", 0700) | mkdir("cpu,cpuacct", 0700), 0);
	put("v1", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n");
	put("memory/memory.limit_in_bytes", "9223372036854771712\n");
	put("memory/memory.usage_in_bytes", "1200\n");
	put("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
	put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
	allowance = allowance_read("v1", ".");
	assert_int_equal(allowance.cpus, UNKNOWN);
	assert_int_equal(allowance.memory_headroom, UNKNOWN);

	put("memory/memory.limit_in_bytes", "1000\n");
	put("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
	allowance = allowance_read("v1", ".");
	assert_int_equal(allowance.cpus, 1);
	assert_int_equal(allowance.memory_headroom, 0);
}

static char scratch[] = "/tmp/lull-unit-XXXXXX";

static int enter_scratch(void **state __attribute__((unused)))
{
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
		cmocka_unit_test(the_tightest_limit_above_a_v2_group_counts),
		cmocka_unit_test(a_v1_container_finds_its_group_at_the_mount),
	};

	return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
