/* Paths under a target's root. A folder stands in for the target's entry in /proc. */
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "target/process.h"

static char folder[] = "/tmp/lull-root-XXXXXX";
static struct process target;

static void put(const char *path, const char *text)
{
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static int set_up(void **state)
{
	(void)state;
	if (!mkdtemp(folder) || chdir(folder) < 0 || mkdir("root", 0700) < 0)
		return -1;
	put("both", "outside");
	put("secret", "outside");
	put("root/both", "inside");
	target = process_in(open(".", O_PATH | O_CLOEXEC), 0);
	return 0;
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *place)
{
	(void)st, (void)type, (void)place;
	return remove(path);
}

static int tear_down(void **state)
{
	(void)state;
	return nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

/* What the path gives, and then a link to it; each as the file's text or as an error's name. */
static void assert_gives(const struct process *process, const char *path, const char *expected)
{
	autofree char *link = xasprintf("%s/root/link", folder);
	const char *ways[] = { path, process == &target ? "/link" : link };

	assert_int_equal(symlink(path, link), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		autoclose int fd = source_open_path(&process->source, ways[i]);
		char text[16] = "";

		assert_true(fd < 0 || read(fd, text, sizeof(text) - 1) >= 0);
		assert_string_equal(fd < 0 ? strerrorname_np(-fd) : text, expected);
	}
	unlink(link);
}

TEST(no_path_leads_out_of_the_root)
{
	autofree char *absolute = xasprintf("%s/secret", folder);

	assert_gives(&target, "/both", "inside");
	assert_gives(&target, "../both", "inside");
	assert_gives(&target, "/../../both", "inside");
	assert_gives(&target, "../secret", "ENOENT");
	assert_gives(&target, absolute, "ENOENT");
}

TEST(only_regular_files_are_opened)
{
	assert_int_equal(mkfifo("root/fifo", 0600), 0);
	assert_int_equal(symlink("circle", "root/circle"), 0);
	assert_gives(&target, "/fifo", "EINVAL");
	assert_gives(&target, "/", "EINVAL");
	assert_gives(&target, "/circle", "ELOOP");
}

/* A container has a /proc of its own, whose links lead anywhere. */
TEST(proc_is_no_way_round)
{
	autoclose int fd = open("secret", O_RDONLY | O_CLOEXEC);
	autofree char *absolute = xasprintf("%s/secret", folder);
	autofree char *magic = xasprintf("/proc/self/fd/%d", fd);
	struct process *self = NULL;
	struct error err;

	assert_int_equal(process_open(getpid(), &self, &err), 0);
	assert_gives(self, absolute, "outside");
	assert_gives(self, magic, "ELOOP");
	assert_gives(self, "/proc/self/comm", "EINVAL");
	process_close(self);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_path_leads_out_of_the_root),
		cmocka_unit_test(only_regular_files_are_opened),
		cmocka_unit_test(proc_is_no_way_round),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
