/* The real search for a driver, and what becomes of one after fork. */
#include "core/groups.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

START_TEST(asking_for_the_cpu_searches_nothing)
{
    ck_assert_uint_eq(clatch_context_search_step_count(context), 0);
    ck_assert_uint_eq(clatch_context_device_count(context), 1);
    ck_assert_fails(CLATCH_ERROR_NO_DEVICE, clatch_context_find_device(context, "gpu", &device),
                    "OpenCL is off");
}
END_TEST

START_TEST(a_missing_library_is_the_reason)
{
    setenv("CLATCH_OPENCL_LIBRARY", "/nonexistent/libOpenCL.so", 1);
    fixture_open("auto", false);
    unsetenv("CLATCH_OPENCL_LIBRARY");
    ck_assert_str_eq(clatch_device_get_info(device)->id, "cpu");
    ck_assert_contains(clatch_context_fallback_reason(context), "/nonexistent/libOpenCL.so");
    ck_assert_uint_eq(clatch_context_search_step_count(context), 1);
    ck_assert(!clatch_context_search_step(context, 0)->succeeded);
    ck_assert_ptr_null(clatch_context_search_step(context, 1));
}
END_TEST

void add_discovery_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "discovery");
    tcase_add_test(tests, asking_for_the_cpu_searches_nothing);
    tcase_add_test(tests, a_missing_library_is_the_reason);
}

START_TEST(the_plugin_is_the_last_step)
{
    const clatch_search_step *step =
        clatch_context_search_step(context, clatch_context_search_step_count(context) - 1);
    ck_assert_contains(step->subject, "clatch-opencl" LIBRARY_SUFFIX);
    ck_assert(step->succeeded);
}
END_TEST

START_TEST(an_unknown_tier_is_an_error)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.tier = "Fastest";
    clatch_context *made = NULL;
    ck_assert_refused(clatch_context_create(&options, &made), "fastest");
}
END_TEST

static clatch_tensor *inherited;

static bool fail_cleanly_then_use_the_cpu(int unused)
{
    (void)unused;
    /* Turns a hang into a failure. */
    alarm(120);
    if (clatch_fill(stream, inherited, 2) != CLATCH_ERROR_DEVICE ||
        !strstr(clatch_last_error(), "fork") ||
        clatch_stream_synchronize(stream) != CLATCH_ERROR_DEVICE)
        return false;
    fixture_close();
    return clatch_context_create(&(clatch_context_options)CLATCH_CONTEXT_OPTIONS_INIT, &context) ==
               CLATCH_OK &&
           clatch_context_device_count(context) == 1 &&
           strstr(clatch_context_fallback_reason(context), "forked");
}

START_TEST(a_forked_child_gets_an_error)
{
    inherited = counting(SHAPE(4));
    ck_assert_ok(clatch_fill(stream, inherited, 1));
    /* The child's new context would write its log to standard error. */
    setenv("CLATCH_LOG", "error", 1);
    run_in_processes(1, fail_cleanly_then_use_the_cpu);
    setenv("CLATCH_LOG", "debug", 1);
    assert_all_equal(inherited, 1);
}
END_TEST

/* A program that was built for one of them is of no use to the other. */
START_TEST(devices_of_one_name_take_turns)
{
    const char *name = clatch_device_get_info(device)->name;
    clatch_stream *streams[2] = {stream, NULL};
    clatch_tensor *tensors[2] = {blank(CLATCH_F32, SHAPE(4)), NULL};
    for (size_t index = 0; !streams[1] && index < clatch_context_device_count(context); index++) {
        clatch_device *other = clatch_context_device(context, index);
        const clatch_device_info *info = clatch_device_get_info(other);
        if (other != device && strcmp(info->name, name) == 0 && strcmp(info->backend, "cpu") != 0) {
            ck_assert_ok(clatch_stream_create(other, &streams[1]));
            ck_assert_ok(clatch_tensor_create(other, CLATCH_F32, SHAPE(4), &tensors[1]));
        }
    }
    if (!streams[1]) {
        ck_assert_ptr_null(strstr(clatch_device_get_info(device)->platform, "Portable Computing"));
        puts("SKIP: no second device has the name of the first");
        return;
    }
    float values[4];
    for (int turn = 0; turn < 6; turn++) {
        ck_assert_ok(clatch_fill(streams[turn % 2], tensors[turn % 2], turn));
        ck_assert_ok(
            clatch_tensor_read(streams[turn % 2], tensors[turn % 2], values, sizeof values));
        ck_assert_float_eq(values[3], turn);
    }
    clatch_tensor_release(tensors[1]);
    clatch_stream_release(streams[1]);
}
END_TEST

void add_driver_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "driver");
    tcase_add_test(tests, the_plugin_is_the_last_step);
    tcase_add_test(tests, an_unknown_tier_is_an_error);
    tcase_add_test(tests, devices_of_one_name_take_turns);
    TCase *forks = add_device_case(suite, "fork");
    tcase_set_tags(forks, "fork");
    tcase_add_test(forks, a_forked_child_gets_an_error);
}
