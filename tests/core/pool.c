/* The memory pool, and its safety between streams. */
#include "core/groups.h"
#include "core/stub.h"

static clatch_tensor *bytes_tensor(int64_t bytes)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_tensor_create(device, CLATCH_U8, 1, &bytes, &tensor));
    return tensor;
}

START_TEST(released_memory_is_reused_capped_and_trimmed)
{
    clatch_tensor_release(bytes_tensor(1000));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 1024);
    clatch_tensor *first = bytes_tensor(900), *second = bytes_tensor(4096);
    ck_assert_int_eq(stub.allocations, 2);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), 1024 + 4096);
    ck_assert_ok(clatch_device_set_pool_limit(device, 4096));
    clatch_tensor_release(second);
    clatch_tensor_release(first);
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 1024);
    clatch_tensor_release(bytes_tensor(5000));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 1024);
    ck_assert_ok(clatch_device_trim(device));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 0);
    ck_assert_int_eq(stub.live_allocations, 0);
}
END_TEST

START_TEST(large_allocations_waste_little)
{
    clatch_tensor_release(bytes_tensor((32 << 20) + 1));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 34 << 20);
    clatch_tensor_release(bytes_tensor(32 << 20));
    ck_assert_int_eq(stub.allocations, 1);
    kept(bytes_tensor(35 << 20));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), 36 << 20);
}
END_TEST

START_TEST(the_allocation_cap_is_exact)
{
    stub.max_allocation_bytes = 100001;
    fixture_open("auto", false);
    kept(bytes_tensor(100001));
    clatch_tensor *tensor;
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY,
                    clatch_tensor_create(device, CLATCH_U8, SHAPE(100002), &tensor),
                    "100002 bytes are more than the 100001 bytes");
}
END_TEST

START_TEST(a_full_device_gets_the_pool_back)
{
    stub.allocation_limit = 1;
    clatch_tensor_release(bytes_tensor(100));
    kept(bytes_tensor(5000));
    clatch_tensor *tensor;
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY,
                    clatch_tensor_create(device, CLATCH_U8, SHAPE(1), &tensor), "the stub is full");
}
END_TEST

START_TEST(a_launch_out_of_memory_makes_room_for_the_next)
{
    clatch_tensor *x = counting(SHAPE(4));
    clatch_tensor_release(bytes_tensor(5000));
    stub.failing_kinds = ~0u;
    stub.failure = CLATCH_ERROR_OUT_OF_MEMORY;
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY, clatch_fill(stream, x, 1), "the stub says no");
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_POOLED), 0);
    stub.failing_kinds = 0;
    ck_assert_ok(clatch_fill(stream, x, 2));
    assert_all_equal(x, 2);
}
END_TEST

static void free_in_flight(clatch_stream *on)
{
    clatch_tensor *tensor = bytes_tensor(16);
    ck_assert_ok(clatch_fill(on, tensor, 1));
    clatch_tensor_release(tensor);
}

/* With 70 streams first, the two that matter have no mark of their own. */
START_TEST(memory_freed_in_flight_is_safe_on_another_stream)
{
    clatch_stream *streams[72];
    const int count = _i ? 72 : 2;
    for (int index = 0; index < count; index++)
        ck_assert_ok(clatch_stream_create(device, &streams[index]));
    clatch_stream *first = streams[count - 2], *second = streams[count - 1];
    free_in_flight(first);
    /* A life without any use must not make the memory forget. */
    clatch_tensor_release(bytes_tensor(16));
    clatch_tensor *tensor = kept(bytes_tensor(16));
    ck_assert_ok(clatch_fill(second, tensor, 2));
    ck_assert_int_eq(stub.allocations, 1);
    ck_assert_int_eq(stub.fences, 1);
    ck_assert_ok(clatch_stream_synchronize(second));
    for (int index = 0; index < count; index++)
        clatch_stream_release(streams[index]);
    assert_all_equal(tensor, 2);
}
END_TEST

START_TEST(reuse_makes_no_needless_fence)
{
    clatch_stream *other = NULL;
    ck_assert_ok(clatch_stream_create(device, &other));
    free_in_flight(other);
    free_in_flight(other);
    ck_assert_ok(clatch_stream_synchronize(other));
    free_in_flight(stream);
    ck_assert_int_eq(stub.allocations, 1);
    ck_assert_int_eq(stub.fences, 0);
    clatch_stream_release(other);
}
END_TEST

START_TEST(an_event_of_another_device_is_waited_for)
{
    clatch_stream *on_cpu = NULL;
    clatch_event *event = NULL;
    clatch_tensor *x = counting(SHAPE(4));
    ck_assert_ok(clatch_stream_create(clatch_context_device(context, 1), &on_cpu));
    ck_assert_refused(clatch_fill(on_cpu, x, 3),
                      "out is on device opencl:0, but the stream is on cpu");
    ck_assert_ok(clatch_stream_record_event(stream, &event));
    ck_assert_ok(clatch_stream_wait_event(on_cpu, event));
    clatch_event_release(event);
    clatch_stream_release(on_cpu);
}
END_TEST

void add_pool_tests(Suite *suite)
{
    TCase *tests = add_stub_case(suite, "pool");
    tcase_add_test(tests, released_memory_is_reused_capped_and_trimmed);
    tcase_add_test(tests, large_allocations_waste_little);
    tcase_add_test(tests, the_allocation_cap_is_exact);
    tcase_add_test(tests, a_full_device_gets_the_pool_back);
    tcase_add_test(tests, a_launch_out_of_memory_makes_room_for_the_next);
    tcase_add_loop_test(tests, memory_freed_in_flight_is_safe_on_another_stream, 0, 2);
    tcase_add_test(tests, reuse_makes_no_needless_fence);
    tcase_add_test(tests, an_event_of_another_device_is_waited_for);
}
