/* The count of allocated bytes, in the moments of a thread's end that no JVM shows on demand. */
#include "unit.h"

#include "hotspot/allocation.h"
#include "tests/mock/heaps.h"

TEST(a_thread_that_has_left_the_list_is_not_lost_before_it_hands_in_its_count)
{
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	struct mock_thread *thread = jvm->first_thread;
	uint64_t *exited = mock_allocate(8), *owner = mock_allocate(16);
	struct allocation_meter meter;
	struct jvm opened;
	struct error err;

	if (mock_open(&opened, &err) < 0)
		fail_msg("%s", err.message);
	allocation_meter_start(&meter, opened.gc->vm);
	meter.exited_bytes = (vaddr_t)exited;
	meter.threads_lock = (vaddr_t)owner;
	meter.vm_thread = (vaddr_t)mock_allocate(8);
	allocation_meter_look(&meter, 0);

	thread->allocated_bytes = 5 * GIB;
	*owner = meter.vm_thread;
	assert_int_equal(allocation_meter_look(&meter, 0), 5 * GIB);

	*owner = (vaddr_t)thread;
	assert_int_equal(allocation_meter_look(&meter, 0), 0);

	thread->allocated_bytes = 0;
	*owner = (vaddr_t)mock_allocate(8);
	assert_int_equal(allocation_meter_look(&meter, 0), UNKNOWN);
	assert_int_equal(meter.bytes, UNKNOWN);

	*exited = 5 * GIB;
	*owner = 0;
	assert_int_equal(allocation_meter_look(&meter, 0), UNKNOWN);
	assert_int_equal(allocation_meter_look(&meter, 0), 0);
	jvm_close(&opened, false);
}

TEST(the_tlab_of_a_thread_that_has_not_run_is_not_counted)
{
	struct mock_jvm *jvm = mock_jvm_new((struct mock_options){ .alignment = 8 });
	struct allocation_meter meter;
	struct jvm opened;
	struct error err;

	if (mock_open(&opened, &err) < 0)
		fail_msg("%s", err.message);
	allocation_meter_start(&meter, opened.gc->vm);
	meter.exited_bytes = (vaddr_t)mock_allocate(8);
	meter.tlabs.is_new = jvm->first_thread->state = 2;
	allocation_meter_look(&meter, 0);
	jvm->first_thread->tlab = (struct mock_tlab){ GIB, 2 * GIB, 3 * GIB, 3 * GIB };
	assert_int_equal(allocation_meter_look(&meter, 0), 0);
	jvm->first_thread->state = meter.tlabs.in_java;
	assert_int_equal(allocation_meter_look(&meter, 0), GIB);
	jvm_close(&opened, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_thread_that_has_left_the_list_is_not_lost_before_it_hands_in_its_count),
		cmocka_unit_test(the_tlab_of_a_thread_that_has_not_run_is_not_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
