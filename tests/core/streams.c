/* Events and threads. */
#include "core/groups.h"

#include <pthread.h>

enum {
    THREADS = 8,
    ADDITIONS = 1000,
};

START_TEST(an_event_orders_two_streams)
{
    clatch_tensor *x = blank(CLATCH_F32, SHAPE(1 << 16)), *y = blank(CLATCH_F32, SHAPE(1 << 16));
    clatch_stream *first = NULL;
    clatch_event *event = NULL;
    ck_assert_ok(clatch_stream_create(device, &first));
    ck_assert_ok(clatch_fill(first, x, 0));
    for (int step = 0; step < 50; step++)
        ck_assert_ok(clatch_scale(first, x, x, 1, 1));
    ck_assert_ok(clatch_stream_record_event(first, &event));
    ck_assert_ok(clatch_stream_wait_event(stream, event));
    ck_assert_ok(clatch_scale(stream, y, x, 2, 1));
    assert_all_equal(y, 101);
    clatch_stream_release(first);
    int done = 0;
    ck_assert_ok(clatch_event_synchronize(event));
    ck_assert_ok(clatch_event_query(event, &done));
    ck_assert_int_eq(done, 1);
    clatch_event_release(event);
}
END_TEST

START_TEST(pinned_memory_is_transferred_in_the_streams_order)
{
    enum {
        COUNT = 1000
    };
    clatch_tensor *x = blank(CLATCH_F32, SHAPE(COUNT));
    clatch_pinned *pinned = NULL;
    ck_assert_refused(clatch_pinned_create(device, 0, &pinned), "bytes is 0");
    ck_assert_fails(CLATCH_ERROR_OUT_OF_MEMORY, clatch_pinned_create(device, SIZE_MAX, &pinned),
                    "limit");
    ck_assert_ok(clatch_pinned_create(device, sizeof(float[2][COUNT]), &pinned));
    float *in = clatch_pinned_data(pinned), *out = in + COUNT;
    ck_assert_uint_eq((uintptr_t)in % 64, 0);
    for (int i = 0; i < COUNT; i++)
        in[i] = out[i] = (float)i;
    ck_assert_refused(clatch_tensor_read_async(stream, x, out, 4), "bytes is 4");
    ck_assert_ok(clatch_tensor_write_async(stream, x, in, sizeof(float[COUNT])));
    ck_assert_ok(clatch_scale(stream, x, x, 2, 1));
    /* A strided view goes through a packed copy, which is released before the transfer runs. */
    clatch_tensor *backwards = NULL;
    ck_assert_ok(clatch_tensor_slice(x, 0, COUNT - 1, COUNT, -1, &backwards));
    ck_assert_ok(clatch_tensor_read_async(stream, backwards, out, sizeof(float[COUNT])));
    clatch_tensor_release(backwards);
    ck_assert_ok(clatch_fill(stream, x, 0));
    ck_assert_ok(clatch_stream_synchronize(stream));
    for (int i = 0; i < COUNT; i++)
        ck_assert_float_eq(out[COUNT - 1 - i], (float)(2 * i + 1));
    clatch_pinned_release(pinned);
}
END_TEST

struct adder {
    pthread_t thread;
    clatch_stream *stream;
    clatch_tensor *total;
    int constant;
    bool failed;
};

/* The new total goes through pooled memory, which the other threads have just released. */
static bool add_once(const struct adder *adder)
{
    clatch_tensor *next = NULL;
    const bool failed = clatch_tensor_create(device, CLATCH_F32, SHAPE(64), &next) ||
                        clatch_scale(adder->stream, next, adder->total, 1, adder->constant) ||
                        clatch_copy(adder->stream, adder->total, next);
    clatch_tensor_release(next);
    return !failed;
}

static void *add_repeatedly(void *argument)
{
    struct adder *adder = argument;
    adder->failed = clatch_fill(adder->stream, adder->total, 0);
    for (int step = 0; step < ADDITIONS && !adder->failed; step++)
        adder->failed = !add_once(adder);
    return NULL;
}

/* Half of them share a stream, and half have their own. */
START_TEST(threads_add_their_own_constants)
{
    struct adder adders[THREADS];
    for (int index = 0; index < THREADS; index++) {
        struct adder *adder = &adders[index];
        *adder = (struct adder){
            .stream = stream, .total = blank(CLATCH_F32, SHAPE(64)), .constant = index + 1};
        if (index % 2)
            ck_assert_ok(clatch_stream_create(device, &adder->stream));
        ck_assert_int_eq(pthread_create(&adder->thread, NULL, add_repeatedly, adder), 0);
    }
    for (int index = 0; index < THREADS; index++)
        pthread_join(adders[index].thread, NULL);
    for (int index = 0; index < THREADS; index++) {
        ck_assert(!adders[index].failed);
        if (index % 2)
            clatch_stream_release(adders[index].stream);
        assert_all_equal(adders[index].total, (index + 1) * ADDITIONS);
    }
}
END_TEST

void add_stream_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "streams");
    tcase_add_test(tests, an_event_orders_two_streams);
    tcase_add_test(tests, pinned_memory_is_transferred_in_the_streams_order);
    tcase_add_test(tests, threads_add_their_own_constants);
}
