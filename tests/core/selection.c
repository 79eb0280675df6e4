/* Selectors, options and variables. */
#include "core/groups.h"
#include "core/stub.h"

#include <pwd.h>
#include <stdlib.h>

static void plug_in(const char *name, clatch_device_type type)
{
    stub.devices[stub.device_count].name = name;
    stub.devices[stub.device_count++].type = type;
}

static const char *found(const char *selector)
{
    clatch_device *chosen = NULL;
    ck_assert_ok(clatch_context_find_device(context, selector, &chosen));
    return clatch_device_get_info(chosen)->id;
}

static clatch_status try_options(const void *options)
{
    clatch_context *made = NULL;
    const clatch_status status = clatch_context_create(options, &made);
    ck_assert_int_eq(made != NULL, status == CLATCH_OK);
    clatch_context_release(made);
    return status;
}

START_TEST(selectors_prefer_the_best_device)
{
    stub.device_count = 0;
    plug_in("Acme Soft", CLATCH_DEVICE_CPU);
    plug_in("Acme Tensor Box", CLATCH_DEVICE_ACCELERATOR);
    plug_in("Acme Mini", CLATCH_DEVICE_INTEGRATED_GPU);
    plug_in("Zenith 9", CLATCH_DEVICE_DISCRETE_GPU);
    fixture_open(NULL, true);
    ck_assert_uint_eq(clatch_context_device_count(context), 5);
    ck_assert_ptr_eq(device, clatch_context_device(context, 3));
    ck_assert_ptr_null(clatch_context_device(context, 5));
    ck_assert_ptr_null(clatch_context_fallback_reason(context));
    static const char *const answers[][2] = {
        {"auto", "opencl:3"},   {" ", "opencl:3"},        {" GPU\n", "opencl:3"},
        {"OpenCL", "opencl:3"}, {"Cpu ", "cpu"},          {"OPENCL:0", "opencl:0"},
        {"acme", "opencl:2"},   {"tensor b", "opencl:1"}, {" acme soft ", "opencl:0"},
    };
    for (size_t index = 0; index < COUNT_OF(answers); index++)
        ck_assert_str_eq(found(answers[index][0]), answers[index][1]);
    ck_assert_fails(CLATCH_ERROR_NO_DEVICE,
                    clatch_context_find_device(context, "opencl:4", &device),
                    "no device answers to \"opencl:4\"; the devices are opencl:0 (Acme Soft), ");
}
END_TEST

START_TEST(a_bare_number_is_an_index)
{
    stub.device_count = 0;
    plug_in("Zenith H100-2", CLATCH_DEVICE_DISCRETE_GPU);
    plug_in("Acme Mini", CLATCH_DEVICE_INTEGRATED_GPU);
    setenv("CLATCH_DEVICE", " 1\n", 1);
    fixture_open(NULL, true);
    ck_assert_str_eq(clatch_device_get_info(device)->id, "opencl:1");
    ck_assert_str_eq(found("0"), "opencl:0");
    ck_assert_str_eq(found("01"), "opencl:1");
    ck_assert_str_eq(found("h100"), "opencl:0");
    static const char *const missing[] = {"2", "100", "-2", "18446744073709551616"};
    for (size_t index = 0; index < COUNT_OF(missing); index++)
        ck_assert_fails(CLATCH_ERROR_NO_DEVICE,
                        clatch_context_find_device(context, missing[index], &device),
                        "a bare number N means opencl:N");
}
END_TEST

START_TEST(an_accelerator_is_chosen_but_is_no_gpu)
{
    stub.devices[0].type = CLATCH_DEVICE_ACCELERATOR;
    fixture_open("auto", true);
    ck_assert_str_eq(clatch_device_get_info(device)->id, "opencl:0");
    ck_assert_fails(CLATCH_ERROR_NO_DEVICE, clatch_context_find_device(context, "gpu", &device),
                    "\"gpu\"");
}
END_TEST

START_TEST(opencl_on_a_cpu_is_used_only_when_asked_for)
{
    stub.devices[0].type = CLATCH_DEVICE_CPU;
    setenv("CLATCH_STRICT", " Yes", 1);
    ck_assert_fails(CLATCH_ERROR_NO_DEVICE, try_options(NULL), "strict mode forbids");
    setenv("CLATCH_STRICT", "0", 1);
    fixture_open(NULL, false);
    ck_assert_str_eq(clatch_device_get_info(device)->id, "cpu");
    ck_assert_contains(clatch_context_fallback_reason(context), "CLATCH_DEVICE=opencl");
    ck_assert_int_eq(count_logged("running on the CPU"), 1);
    ck_assert_str_eq(found("opencl"), "opencl:0");
}
END_TEST

START_TEST(a_named_device_that_is_missing_is_an_error)
{
    stub.device_count = 0;
    setenv("CLATCH_DEVICE", "gpu", 1);
    ck_assert_fails(CLATCH_ERROR_NO_DEVICE, try_options(NULL), "; no driver");
    fixture_open("auto", false);
    ck_assert_str_eq(clatch_context_fallback_reason(context), "no driver");
}
END_TEST

START_TEST(asking_for_the_cpu_is_no_fallback)
{
    setenv("CLATCH_DEVICE", " CPU ", 1);
    fixture_open("  ", true);
    ck_assert_int_eq(stub.searches, 0);
    ck_assert_ptr_null(clatch_context_fallback_reason(context));
    ck_assert_str_eq(logged(), "");
}
END_TEST

START_TEST(the_backend_gets_the_tier_and_the_cache_folder)
{
    setenv("CLATCH_TIER", " Portable ", 1);
    setenv("HOME", "/home/someone", 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    unsetenv("CLATCH_CACHE_DIR");
    ck_assert_ok(try_options(NULL));
    ck_assert_str_eq(stub.tier, "portable");
    ck_assert_str_eq(stub.cache_dir, "/home/someone/.cache/clatch");
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    ck_assert_ok(try_options(NULL));
    ck_assert_str_eq(stub.cache_dir, "/xdg/clatch");
    setenv("CLATCH_CACHE_DIR", "/Chosen ", 1);
    ck_assert_ok(try_options(NULL));
    ck_assert_str_eq(stub.cache_dir, "/Chosen");
    setenv("CLATCH_CACHE_DIR", "~/a/~b", 1);
    ck_assert_ok(try_options(NULL));
    ck_assert_str_eq(stub.cache_dir, "/home/someone/a/~b");
    setenv("CLATCH_CACHE_DIR", "~root/a", 1);
    ck_assert_ok(try_options(NULL));
    const struct passwd *root = getpwnam("root");
    ck_assert(root && strstr(stub.cache_dir, root->pw_dir) == stub.cache_dir);
    ck_assert_str_eq(stub.cache_dir + strlen(root->pw_dir), "/a");
}
END_TEST

START_TEST(bad_variables_are_named)
{
    setenv("CLATCH_LOG", "loud", 1);
    ck_assert_refused(try_options(NULL), "clatch_context_create: CLATCH_LOG is \"loud\"; use");
    setenv("CLATCH_LOG", " Info", 1);
    setenv("CLATCH_STRICT", "maybe", 1);
    ck_assert_refused(try_options(NULL), "CLATCH_STRICT is \"maybe\"");
    unsetenv("CLATCH_STRICT");
    fixture_open(NULL, false);
    ck_assert_contains(logged(), "the default device is opencl:0");
}
END_TEST

START_TEST(options_may_be_older_or_newer)
{
    struct {
        clatch_context_options known;
        int64_t future;
    } options = {CLATCH_CONTEXT_OPTIONS_INIT, 0};
    options.known.cpu_threads = -1;
    ck_assert_refused(try_options(&options), "cpu_threads is -1");
    options.known.size = offsetof(clatch_context_options, cpu_threads);
    ck_assert_ok(try_options(&options));
    options.known.cpu_threads = 1;
    options.known.size = sizeof options;
    ck_assert_ok(try_options(&options));
    options.future = 1;
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED, try_options(&options), "a field newer than");
    options.known.size = 0;
    ck_assert_refused(try_options(&options), "options->size is 0");
}
END_TEST

void add_selection_tests(Suite *suite)
{
    TCase *tests = suite_add_case(suite, "selection");
    tcase_add_checked_fixture(tests, NULL, fixture_close);
    tcase_add_test(tests, selectors_prefer_the_best_device);
    tcase_add_test(tests, a_bare_number_is_an_index);
    tcase_add_test(tests, an_accelerator_is_chosen_but_is_no_gpu);
    tcase_add_test(tests, opencl_on_a_cpu_is_used_only_when_asked_for);
    tcase_add_test(tests, a_named_device_that_is_missing_is_an_error);
    tcase_add_test(tests, asking_for_the_cpu_is_no_fallback);
    tcase_add_test(tests, the_backend_gets_the_tier_and_the_cache_folder);
    tcase_add_test(tests, bad_variables_are_named);
    tcase_add_test(tests, options_may_be_older_or_newer);
}
