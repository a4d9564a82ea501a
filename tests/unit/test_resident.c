#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "target/resident.h"

static struct resident_bytes count(const volatile char *start, size_t pages, int fd,
				   struct map *seen)
{
	struct mapping mapping = { (vaddr_t)start, (vaddr_t)start + pages * MEM_PAGE, 0, fd >= 0 };
	autoclose int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	struct resident_bytes bytes = { 0 };

	assert_int_equal(
		resident_count(pagemap, &mapping, mapping.start, mapping.end, seen, 0, &bytes),
		-ETIMEDOUT);
	assert_int_equal(resident_count(pagemap, &mapping, mapping.start, mapping.end, seen,
					UNKNOWN, &bytes),
			 0);
	return bytes;
}

TEST(pages_that_were_only_read_are_not_resident)
{
	volatile char *pages = mmap(NULL, 8UL * MEM_PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	pages[0] = pages[MEM_PAGE];
	assert_int_equal(count(pages, 8, -1, NULL).anonymous, MEM_PAGE);
}

TEST(a_page_in_two_views_is_counted_as_repeated)
{
	autoclose int fd = memfd_create("heap", MFD_CLOEXEC);
	automap struct map seen = { 0 };

	assert_int_equal(ftruncate(fd, 8L * MEM_PAGE), 0);
	for (size_t view = 0; view < 2; view++) {
		volatile char *pages =
			mmap(NULL, 8UL * MEM_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		struct resident_bytes bytes;

		pages[0] = pages[(1 + view) * MEM_PAGE] = 1;
		bytes = count(pages, 8, fd, &seen);
		assert_int_equal(bytes.file, 2 * MEM_PAGE);
		assert_int_equal(bytes.repeated, view * MEM_PAGE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_that_were_only_read_are_not_resident),
		cmocka_unit_test(a_page_in_two_views_is_counted_as_repeated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
