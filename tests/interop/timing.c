/* The times of events, and the trace. */
#include "interop/host.h"

#include "base/os/clocks.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PAUSE_MICROSECONDS = 20000,
    ADDS = 300,
};

static void time_a_pause(clatch_device *device)
{
    clatch_stream *stream;
    clatch_event *events[2];
    ck_assert_ok(clatch_stream_create_timed(device, &stream));
    clatch_tensor *x = ramp(stream, CLATCH_MEMORY_AUTO, 0, 1);
    const int64_t start = clock_nanoseconds();
    for (int i = 0; i < 2; i++) {
        ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, x, x, x));
        ck_assert_ok(clatch_stream_record_event(stream, &events[i]));
        ck_assert_ok(clatch_event_synchronize(events[i]));
        usleep(PAUSE_MICROSECONDS);
    }
    double seconds;
    ck_assert_ok(clatch_event_elapsed(events[0], events[1], &seconds));
    /* The device's clock need not tick exactly as the host's. */
    ck_assert_double_ge(seconds, 0.9e-6 * PAUSE_MICROSECONDS);
    ck_assert_double_le(seconds, 1.1e-9 * (double)(clock_nanoseconds() - start));
    clatch_event_release(events[0]);
    clatch_event_release(events[1]);
    clatch_tensor_release(x);
    clatch_stream_release(stream);
}

START_TEST(events_tell_the_time_between_them)
{
    clatch_context *context = test_context_open("cpu");
    time_a_pause(clatch_context_default_device(context));
    clatch_context_release(context);
    time_a_pause(test_device());

    clatch_event *untimed;
    double seconds;
    ck_assert_ok(clatch_stream_record_event(test_stream(), &untimed));
    ck_assert_invalid(clatch_event_elapsed(untimed, untimed, &seconds),
                      "clatch_stream_create_timed");
    clatch_event_release(untimed);
}
END_TEST

static clatch_status trace_adds(const char *device, const char *path)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = device;
    options.trace = path;
    clatch_context *context;
    clatch_stream *stream;
    TRY(clatch_context_create(&options, &context));
    ck_assert_ok(clatch_stream_create(clatch_context_default_device(context), &stream));
    clatch_tensor *x = ramp(stream, CLATCH_MEMORY_AUTO, 0, 1),
                  *ones = ramp(stream, CLATCH_MEMORY_AUTO, 1, 0);
    for (int i = 0; i < ADDS; i++)
        ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, x, x, ones));
    expect_ramp(stream, x, ADDS, 1);
    clatch_tensor_release(ones);
    clatch_tensor_release(x);
    clatch_stream_release(stream);
    clatch_context_release(context);
    return CLATCH_OK;
}

static double number_after(const char *line, const char *key)
{
    return strtod(strstr(line, key) + strlen(key), NULL);
}

/* tests/cli/test_trace.sh has a JSON parser read one. */
START_TEST(the_trace_holds_every_op_in_order)
{
    scratch_create();
    const char *path = scratch_path("a \"trace\".json");
    scratch_write(path, "stale", 5);
    double reached = (double)clock_nanoseconds() / 1000;
    ck_assert_ok(trace_adds("cpu", path));
    ck_assert_ok(trace_adds(clatch_device_get_info(test_device())->id, path));

    char *text = scratch_read(path, NULL), *rest;
    ck_assert_contains(text, "cpu stream");
    ck_assert_contains(text, "\"read\"");
    ck_assert_ptr_null(strstr(text, "stale"));
    int maps = 0;
    for (const char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (strstr(line, "\"map\"")) {
            ck_assert_double_ge(number_after(line, "\"ts\":"), reached - 0.01);
            reached = number_after(line, "\"ts\":") + number_after(line, "\"dur\":");
            maps++;
        }
    ck_assert_int_eq(maps, (intmax_t)2 * ADDS);
    ck_assert_double_le(reached, (double)clock_nanoseconds() / 1000);
    ck_assert_refused(trace_adds("cpu", scratch_path("no/such/folder")), CLATCH_ERROR_IO,
                      "no/such/folder");
    scratch_remove();
}
END_TEST

void add_timing_tests(Suite *suite)
{
    ADD_TEST(suite, events_tell_the_time_between_them);
    ADD_TEST(suite, the_trace_holds_every_op_in_order);
}
