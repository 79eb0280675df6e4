/* One program on machines where OpenCL cannot be had. */
#include "base/numbers.h"
#include "fake/machine.h"
#include "fake/scratch.h"
#include "opencl/guest.h"
#include "support/suite.h"

#include <dlfcn.h>
#include <stdlib.h>

#define PLUGIN "clatch-opencl.so"

static void setup(void)
{
    machine_setup();
    machine_remove_system_loader();
}

static void add_nothing(void)
{
}

static void add_driver_with_no_platform(void)
{
    machine_register("fake", machine_add_driver(&(struct fake_driver){0}));
}

static void add_driver_that_does_not_load(void)
{
    machine_register("fake", UNLOADABLE_DRIVER);
}

static void add_platform_with_no_device(void)
{
    machine_register("fake",
                     machine_add_driver(&(struct fake_driver){.platforms = {{.name = "Fake"}}}));
}

static void add_device(void)
{
    const struct fake_platform platform = {.name = "Fake", .devices = {{.name = "Fake GPU"}}};
    machine_register("fake", machine_add_driver(&(struct fake_driver){.platforms = {platform}}));
}

/* The guest gets the copy, because the dynamic linker knows loaded libraries by their sonames. */
static void add_device_and_install_without_plugin(void)
{
    const char *const names[] = {"libclatch-loader.so.0", "libclatch.so.0"};
    add_device();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t size;
        const char *bytes = scratch_read(scratch_format(TEST_LIBRARY_DIR "/%s", names[i]), &size);
        scratch_write(scratch_path(names[i]), bytes, size);
        ck_assert_msg(dlopen(scratch_path(names[i]), RTLD_NOW), "%s", dlerror());
    }
}

static void add_device_and_break_plugin(void)
{
    add_device();
    machine_redirect(PLUGIN, UNLOADABLE_DRIVER);
}

static void add_device_and_replace_plugin(void)
{
    add_device();
    machine_redirect(PLUGIN, "libm.so.6");
}

static const struct {
    void (*prepare)(void);
    const char *reason;
} machines[] = {
    {add_nothing, "No OpenCL library was found"},
    {add_driver_that_does_not_load, "undefined symbol: symbol_of_a_newer_library"},
    {add_driver_with_no_platform, "No OpenCL platform was found"},
    {add_platform_with_no_device, "it has no device"},
    {add_device_and_install_without_plugin, "the plugin " PLUGIN " cannot be used"},
    {add_device_and_break_plugin, "undefined symbol: symbol_of_a_newer_library"},
    {add_device_and_replace_plugin, "clatch_plugin_entry"},
};

static void assert_right_on_cpu(const struct guest_result *result)
{
    ck_assert_msg(result->status == CLATCH_OK, "%s", result->message);
    ck_assert(result->is_right && !result->ran_on_opencl);
}

START_TEST(the_cpu_gives_the_answers_and_the_reason)
{
    machines[_i].prepare();
    const struct guest_result result = guest_run((struct guest_job){0});
    assert_right_on_cpu(&result);
    ck_assert_contains(result.message, machines[_i].reason);
    ck_assert(!machine_has_loaded(PLUGIN));
}
END_TEST

static void assert_no_device(struct guest_job job, const char *reason)
{
    const struct guest_result result = guest_run(job);
    ck_assert_int_eq(result.status, CLATCH_ERROR_NO_DEVICE);
    ck_assert_contains(result.message, reason);
}

START_TEST(strict_mode_or_a_named_device_makes_it_an_error)
{
    const char *reason = machines[_i].reason;
    machines[_i].prepare();
    assert_no_device((struct guest_job){.is_strict = true}, reason);
    assert_no_device((struct guest_job){.device = "gpu"}, reason);
    assert_no_device((struct guest_job){.device = "opencl:0"}, reason);
    assert_no_device((struct guest_job){.device = "Fake GPU"}, reason);
    setenv("CLATCH_STRICT", "1", 1);
    assert_no_device((struct guest_job){0}, reason);
}
END_TEST

START_TEST(a_device_that_gives_no_context_leaves_the_work_to_the_cpu)
{
    add_device();
    const struct guest_result result = guest_run((struct guest_job){0});
    assert_right_on_cpu(&result);
    ck_assert_contains(result.message, "CL_");
    ck_assert(machine_has_loaded(PLUGIN));
}
END_TEST

START_TEST(asking_for_the_cpu_opens_no_opencl_library)
{
    /* The search would load this library, whichever step it began with. */
    const char *driver = TEST_LIBRARY_DIR "/fake-driver.so";
    machine_redirect(SYSTEM_LOADER, driver);
    machine_redirect("libnvidia-opencl.so.1", driver);
    machine_register("fake", driver);
    setenv("CLATCH_DEVICE", " CPU ", 1);
    const struct guest_result result = guest_run((struct guest_job){.is_strict = true});
    assert_right_on_cpu(&result);
    ck_assert_str_eq(result.message, "");
    ck_assert(!machine_has_loaded(driver) && !machine_has_loaded(PLUGIN));
    guest_run((struct guest_job){.device = "auto"});
    ck_assert(machine_has_loaded(driver));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("fallback without OpenCL");
    TCase *tests = suite_add_case(suite, "fallback");
    tcase_add_checked_fixture(tests, setup, scratch_remove);
    tcase_add_loop_test(tests, the_cpu_gives_the_answers_and_the_reason, 0, COUNT_OF(machines));
    tcase_add_loop_test(tests, strict_mode_or_a_named_device_makes_it_an_error, 0,
                        COUNT_OF(machines));
    tcase_add_test(tests, a_device_that_gives_no_context_leaves_the_work_to_the_cpu);
    tcase_add_test(tests, asking_for_the_cpu_opens_no_opencl_library);
    return suite_run(suite);
}
