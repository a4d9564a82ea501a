#include "unit.h"

#include <fcntl.h>

#include "target/identity.h"
#include "target/notes.h"

#define ID "3f2a9c1b0d4e5f60718293a4b5c6d7e8f9012345678901234567890abcdef012"
#define OUTER "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define POD "pod0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0"

TEST(a_container_id_is_found_under_each_runtimes_name)
{
	static const char *const with_id[] = {
		"0::/system.slice/docker-" ID ".scope\n",
		"3:cpu:/\n2:memory:/docker/" ID "\n0::/\n",
		"0::/kubepods.slice/kubepods-" POD ".slice/cri-containerd-" ID ".scope\n",
		"0::/../../kubepods-" POD ".slice/crio-" ID ".scope/container\n",
		"0::/machine.slice/libpod-" ID ".scope",
		"2:memory:/docker/" OUTER "/kubepods/" POD "/" ID "\n0::/docker/" OUTER "\n",
	};
	static const char *const without[] = { "", "0::/\n", "0::/system.slice/tomcat10.service\n",
					       "0::/kubepods/" POD "\n", "0::/" ID "0\n" };

	for (size_t i = 0; i < ARRAY_SIZE(with_id); i++) {
		autofree char *id = container_id_in(with_id[i]);

		assert_string_equal(id ?: "none", ID);
	}
	for (size_t i = 0; i < ARRAY_SIZE(without); i++)
		assert_null(container_id_in(without[i]));
}

/* Gives this program a USDT note of the provider "test". */
#define NOTE(name, address, semaphore, arguments)                                           \
	__asm__(".pushsection .note.stapsdt, \"\", @note\n.balign 4\n.long 8, 2f - 1f, 3\n" \
		".asciz \"stapsdt\"\n1: .quad " #address ", 0, " #semaphore "\n"            \
		".ascii \"test\\0" name "\\000" arguments "\"\n2: .balign 4\n.popsection")

NOTE("twice", 0x10, 0, "8@%r14 8@%rbx\\0");
NOTE("twice", 0x20, 0, "8@-88(%rsp)\\0");
NOTE("guarded", 0x30, 0x1000, "8@%rdi\\0");
NOTE("narrow", 0x40, 0, "4@%eax\\0");
NOTE("indexed", 0x50, 0, "8@8(%rax,%rbx,8)\\0");
NOTE("global", 0x60, 0, "8@name(%rip)\\0");
NOTE("far", 0x70, 0, "8@40000(%rbp)\\0");
NOTE("unended", 0x80, 0, "8@%rdi");
NOTE("bare", 0x90, 0, "\\0");

TEST(only_tracepoints_that_can_be_read_are_offered)
{
	static const char *const unusable[] = { "test:guarded", "test:narrow", "test:indexed",
						"test:global",	"test:far",    "test:unended",
						"test:bare",	"test:twic",   "other:twice" };
	autoclose int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin_untrusted(fd);
	tracepoints found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(unusable); i++)
		assert_false(notes_tracepoints(elf, unusable[i], &found));
	assert_true(notes_tracepoints(elf, "test:twice", &found));
	assert_int_equal(found.len, 2);
	vec_for_each(point, &found) {
		bool on_stack = point->address == 0x20;

		assert_int_equal(point->reg, on_stack ? 19 : 1);
		assert_int_equal(point->indirect, on_stack);
		assert_int_equal(point->displacement, on_stack ? -88 : 0);
	}
	vec_free(&found);
	elf_end(elf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_container_id_is_found_under_each_runtimes_name),
		cmocka_unit_test(only_tracepoints_that_can_be_read_are_offered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
