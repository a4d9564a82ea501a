/* CMS's blocks that hold no object, in states that a running JVM will not show on demand. */
#include "unit.h"

#include "gc/spaces/cms.h"

#define BOTTOM 0x10000000
#define WORDS (1 << 17)
#define BITS 0x5000

struct fake {
	struct mem mem;
	struct vm vm;
	struct cms cms;
	uint64_t bits[WORDS / 64];
	int reads_until_clearing; /* of the first word of bits; never if 0 */
};

static long read_bits(struct mem *mem, const struct mem_span *spans, size_t count)
{
	struct fake *fake = container_of(mem, struct fake, mem);

	for (size_t i = 0; i < count; i++) {
		assert_in_range(spans[i].src, BITS, BITS + sizeof(fake->bits) - spans[i].len);
		memcpy(spans[i].dst, (char *)fake->bits + (spans[i].src - BITS), spans[i].len);
	}
	if (!--fake->reads_until_clearing)
		fake->bits[0] = 0;
	return (long)count;
}

static struct fake *fake_new(bool compressed)
{
	struct fake *fake = xcalloc(1, sizeof(*fake));

	fake->mem.read = read_bits;
	fake->vm.mem = &fake->mem;
	fake->vm.layout = (struct object_layout){ .key_offset = 8,
						  .key_mask = compressed ? UINT32_MAX : INT64_MAX,
						  .compressed_oops = compressed };
	fake->cms = (struct cms){ .serial.spaces.gc.vm = &fake->vm,
				  .mark_bits = BITS,
				  .marks_start = BOTTOM };
	return fake;
}

static void mark(struct fake *fake, uint64_t word)
{
	fake->bits[word / 64] |= 1ULL << word % 64;
}

/* The free bytes of the block at that word of the space, or a negative errno. */
static int64_t free_block(struct fake *fake, uint64_t word, uint64_t first, uint64_t second)
{
	const struct region region = { BOTTOM, .top = BOTTOM + 8 * WORDS, .min_block = 24 };
	uint64_t head[] = { first, second }, bytes;

	TRY(cms_free_block(&fake->cms.serial.spaces.gc, &region, BOTTOM + 8 * word, head, &bytes));
	return (int64_t)bytes;
}

TEST(free_chunks)
{
	autofree struct fake *narrow = fake_new(true), *wide = fake_new(false);

	assert_int_equal(free_block(narrow, 0, 5 << 8 | 0x81, 0x1234), 40);
	assert_int_equal(free_block(wide, 0, 5, 0x7001), 40);
	/* A mark that points to a stack can have the free bit. */
	assert_int_equal(free_block(narrow, 0, 0x7ffc0080, 0x1235), 0);
	assert_int_equal(free_block(wide, 0, 5 << 8 | 0x81, 0x7000), 0);
}

TEST(impossible_sizes)
{
	autofree struct fake *wide = fake_new(false);

	assert_int_equal(free_block(wide, 0, 0, 1), -EBADMSG);
	assert_int_equal(free_block(wide, 0, 2, 1), -EBADMSG);
	assert_int_equal(free_block(wide, 8, WORDS - 8, 1), 8 * (WORDS - 8));
	assert_int_equal(free_block(wide, 8, WORDS - 7, 1), -EBADMSG);
	assert_int_equal(free_block(wide, 8, (1ULL << 61) + 3, 1), -EBADMSG);
}

TEST(printezis_bits_size_a_block_without_a_class)
{
	static const struct {
		uint64_t first, words;
	} blocks[] = { { 0, 3 }, { 62, 3 }, { 63, 65 }, { 100, 70000 }, { WORDS - 9, 9 } };

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		autofree struct fake *fake = fake_new(i % 2);
		uint64_t first = blocks[i].first, next = first + blocks[i].words;

		mark(fake, 0);
		mark(fake, first);
		mark(fake, first + 1);
		mark(fake, next - 1);
		mark(fake, MIN(next, WORDS - 1));
		assert_int_equal(free_block(fake, first, 1, 0), 8 * blocks[i].words);
	}
}

TEST(a_block_without_its_bits_must_wait)
{
	autofree struct fake *fake = fake_new(true);

	assert_int_equal(free_block(fake, 10, 1, 0), -E_DEFERRED);
	mark(fake, 10);
	mark(fake, 11);
	assert_int_equal(free_block(fake, 10, 1, 0), -E_DEFERRED);
	/* Its last bit is cleared as it is read, and the next belongs to another object. */
	mark(fake, 20);
	mark(fake, 500);
	fake->reads_until_clearing = 1;
	assert_int_equal(free_block(fake, 10, 1, 0), -E_DEFERRED);
	mark(fake, 10);
	assert_int_equal(free_block(fake, 10, 1, 0), -E_DEFERRED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(free_chunks),
		cmocka_unit_test(impossible_sizes),
		cmocka_unit_test(printezis_bits_size_a_block_without_a_class),
		cmocka_unit_test(a_block_without_its_bits_must_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
