/* The search, on made-up machines that have the system's real ICD loader or none. */
#include "base/numbers.h"
#include "fake/machine.h"
#include "fake/scratch.h"
#include "loader/outcome.h"
#include "support/suite.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NVIDIA "libnvidia-opencl.so.1"

static clatch_loader *loader;

static void teardown(void)
{
    clatch_loader_release(loader);
    scratch_remove();
}

static const char *driver_with(struct fake_platform platform)
{
    return machine_add_driver(&(struct fake_driver){.platforms = {platform}});
}

static const char *working_driver(const char *name)
{
    return driver_with((struct fake_platform){.name = name, .devices = {{.name = "GPU"}}});
}

static const char *search(const char *library)
{
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.library = library;
    clatch_loader_release(loader);
    ck_assert_int_eq(clatch_loader_create(&options, &loader), CLATCH_OK);
    const char *names = platform_names(loader);
    ck_assert_int_eq(clatch_loader_reason(loader) == NULL, *names != '\0');
    return names;
}

static const char *device_name(size_t index)
{
    static char name[64];
    const clatch_cl_platform *platform = clatch_loader_platform(loader, 0);
    ck_assert_uint_lt(index, platform->device_count);
    ck_assert_int_eq(platform->api->clGetDeviceInfo(platform->devices[index], CL_DEVICE_NAME,
                                                    sizeof name, name, NULL),
                     CL_SUCCESS);
    return name;
}

/* For tests that run twice. */
static void choose_system_loader(int is_missing)
{
    if (is_missing)
        machine_remove_system_loader();
}

START_TEST(nvidia_is_found_without_an_icd_file)
{
    choose_system_loader(_i);
    machine_redirect(NVIDIA, driver_with((struct fake_platform){
                                 .name = "NVIDIA CUDA",
                                 .version = "OpenCL 3.0 CUDA 13.0",
                                 .missing_function = "clCreateSubDevices",
                                 .devices = {{.name = "NVIDIA H200"}},
                             }));
    ck_assert_str_eq(search(NULL), "NVIDIA CUDA;");
    ck_assert_str_eq(device_name(0), "NVIDIA H200");
    ck_assert_str_eq(clatch_loader_platform(loader, 0)->version, "OpenCL 3.0 CUDA 13.0");
    ck_assert_str_eq(clatch_loader_platform(loader, 0)->library, NVIDIA);
    machine_register("pocl", working_driver("PoCL"));
    ck_assert_str_eq(search(NULL), "PoCL;NVIDIA CUDA;");
}
END_TEST

START_TEST(no_platform_is_listed_twice)
{
    choose_system_loader(_i);
    const char *driver = working_driver("NVIDIA CUDA");
    machine_register("nvidia", driver);
    machine_register("nvidia-again", driver);
    machine_redirect(NVIDIA, driver);
    ck_assert_str_eq(search(NULL), "NVIDIA CUDA;");
    ck_assert_str_eq(clatch_loader_platform(loader, 0)->library, _i ? driver : SYSTEM_LOADER);
    machine_redirect(NVIDIA, working_driver("NVIDIA CUDA"));
    ck_assert_str_eq(search(NULL), "NVIDIA CUDA;");
    ck_assert_contains(search_report(loader), "another copy");
}
END_TEST

START_TEST(icd_vendors_chooses_the_drivers)
{
    choose_system_loader(_i % 2);
    const char *driver = working_driver("Chosen");
    const char *file = machine_register("chosen", driver);
    const char *forms[] = {scratch_path("vendors"), file, "chosen.icd", driver};
    setenv("OCL_ICD_VENDORS", forms[_i / 2], 1);
    machine_redirect(NVIDIA, working_driver("NVIDIA CUDA"));
    ck_assert_str_eq(search(NULL), "Chosen;");
    ck_assert_contains(search_report(loader), "- unregistered drivers: not looked for");
}
END_TEST

START_TEST(an_empty_icd_vendors_folder_hides_every_driver)
{
    machine_register("registered", working_driver("Registered"));
    machine_redirect(NVIDIA, working_driver("NVIDIA CUDA"));
    mkdir(scratch_path("empty"), S_IRWXU);
    setenv("OCL_ICD_VENDORS", scratch_path("empty"), 1);
    ck_assert_str_eq(search(NULL), "");
    ck_assert_contains(clatch_loader_reason(loader), "No OpenCL platform was found");
    ck_assert_contains(clatch_loader_reason(loader), "OCL_ICD_VENDORS");
}
END_TEST

START_TEST(icd_filenames_adds_drivers)
{
    machine_remove_system_loader();
    machine_register("registered", working_driver("C"));
    setenv("OCL_ICD_FILENAMES", scratch_format("%s::%s", working_driver("A"), working_driver("B")),
           1);
    ck_assert_str_eq(search(NULL), "A;B;C;");
}
END_TEST

START_TEST(only_the_first_version_of_pocl_is_opened)
{
    const char *paths[] = {scratch_path("libpocl.so.2.10.0"), scratch_path("libpocl.so.2.15.0")};
    ck_assert_int_eq(symlink(working_driver("Old"), paths[0]), 0);
    ck_assert_int_eq(symlink(working_driver("New"), paths[1]), 0);
    machine_redirect("libpocl.so.2", paths[0]);
    machine_register("a", paths[0]);
    machine_register("b", paths[1]);
    ck_assert_str_eq(search(NULL), "Old;");
    ck_assert_contains(search_report(loader), "b.icd): left out, because another version of PoCL");
}
END_TEST

/* The system's loader cannot open the first, and says nothing. */
START_TEST(an_icd_file_may_begin_with_a_byte_order_mark)
{
    static const char utf16[] = "\xff\xfel\0i\0b\0";
    machine_register("a", scratch_format("\xef\xbb\xbf%s\r\n", working_driver("Marked")));
    scratch_write(scratch_path("vendors/b.icd"), utf16, sizeof utf16 - 1);
    ck_assert_str_eq(search(NULL), "Marked;");
    ck_assert_contains(search_report(loader), "b.icd: it is not UTF-8 text");
}
END_TEST

START_TEST(odd_icd_files_do_not_hide_the_next)
{
    machine_remove_system_loader();
    machine_register("a", "\n");
    ck_assert_int_eq(mkdir(scratch_path("vendors/b.icd"), S_IRWXU), 0);
    machine_register("c", "libm.so.6");
    machine_register("d", scratch_format(" %s \r\nmore\r\n", working_driver("Good")));
    ck_assert_str_eq(search(NULL), "Good;");
    ck_assert_contains(search_report(loader), "a.icd: it names no library");
    ck_assert_contains(search_report(loader), "b.icd: it cannot be read");
    ck_assert_contains(search_report(loader), "c.icd): it loads, but is not an OpenCL library");
}
END_TEST

static const struct {
    struct fake_platform platform;
    const char *complaint;
} bad_platforms[] = {
    {{.name = "Bad"}, "platform \"Bad\": it has no device"},
    {{.name = "Bad", .get_devices_error = CL_OUT_OF_RESOURCES}, "CL_OUT_OF_RESOURCES (-5)"},
    {{.name = "Bad", .version = "OpenCL 1.1 Mesa", .devices = {{.name = "D"}}}, "OpenCL 1.1 Mesa"},
    {{.name = "Bad", .devices = {{.name = "D", .is_unavailable = true}}}, "is not available"},
    {{.name = "Bad", .devices = {{.name = "D", .lacks_compiler = true}}}, "has no compiler"},
    {{.name = "Bad", .devices = {{.name = "D", .version = "OpenCL 1.1"}}}, "1.2 or later is"},
};

START_TEST(a_bad_platform_is_explained_and_does_not_hide_the_next)
{
    const struct fake_platform bad = bad_platforms[_i].platform;
    const struct fake_platform good = {.name = "Good", .devices = {{.name = "GPU"}}};
    ck_assert_str_eq(search(driver_with(bad)), "");
    ck_assert_contains(clatch_loader_reason(loader), "No usable OpenCL device was found");
    ck_assert_contains(clatch_loader_reason(loader), bad_platforms[_i].complaint);
    machine_register("both", machine_add_driver(&(struct fake_driver){.platforms = {bad, good}}));
    ck_assert_str_eq(search(NULL), "Good;");
    ck_assert_contains(search_report(loader), bad_platforms[_i].complaint);
}
END_TEST

START_TEST(a_driver_that_fails_does_not_hide_the_next)
{
    choose_system_loader(_i);
    const struct fake_driver failing = {.get_platforms_error = CL_OUT_OF_HOST_MEMORY};
    machine_register("a", machine_add_driver(&failing));
    machine_register("b", working_driver("Good"));
    ck_assert_str_eq(search(NULL), "Good;");
    ck_assert_contains(search_report(loader),
                       "a.icd): clGetPlatformIDs returned CL_OUT_OF_HOST_MEMORY");
}
END_TEST

START_TEST(only_usable_devices_are_listed)
{
    search(driver_with((struct fake_platform){
        .name = "Mixed",
        .devices = {{.name = "off", .is_unavailable = true},
                    {.name = "first"},
                    {.name = "bare", .lacks_compiler = true},
                    {.name = "second"}},
    }));
    ck_assert_uint_eq(clatch_loader_platform(loader, 0)->device_count, 2);
    ck_assert_str_eq(device_name(0), "first");
    ck_assert_str_eq(device_name(1), "second");
    ck_assert_contains(search_report(loader), "- device \"bare\": it has no compiler");
}
END_TEST

START_TEST(an_empty_machine_is_told_what_to_install)
{
    choose_system_loader(_i);
    ck_assert_str_eq(search(NULL), "");
    ck_assert_contains(clatch_loader_reason(loader), _i ? "No OpenCL library was found. Install"
                                                        : "No OpenCL platform was found. Install");
    ck_assert_contains(search_report(loader), "- " NVIDIA ": not installed");
}
END_TEST

START_TEST(the_reason_has_dlerror_for_each_driver_that_did_not_load)
{
    machine_register("gone", "libgone.so.3");
    machine_register("intel", UNLOADABLE_DRIVER);
    ck_assert_str_eq(search(NULL), "");
    ck_assert_contains(clatch_loader_reason(loader), "libgone.so.3: cannot open shared object");
    ck_assert_contains(clatch_loader_reason(loader), "undefined symbol: symbol_of_a_newer_library");
}
END_TEST

START_TEST(a_broken_unregistered_driver_is_not_called_missing)
{
    machine_redirect(NVIDIA, UNLOADABLE_DRIVER);
    search(NULL);
    ck_assert_contains(clatch_loader_reason(loader), NVIDIA ": it did not load");
    machine_redirect(NVIDIA, machine_add_driver(&(struct fake_driver){0}));
    search(NULL);
    ck_assert_contains(clatch_loader_reason(loader), NVIDIA ": it loads, but lists no platform");
}
END_TEST

START_TEST(a_named_library_is_the_only_one_tried)
{
    machine_register("registered", working_driver("Registered"));
    machine_redirect(NVIDIA, working_driver("NVIDIA CUDA"));
    ck_assert_str_eq(search(working_driver("Named")), "Named;");
    ck_assert_str_eq(search("/no/such%s.so"), "");
    ck_assert_contains(clatch_loader_reason(loader), "/no/such%s.so: cannot open");
    ck_assert_contains(clatch_loader_reason(loader), "CLATCH_OPENCL_LIBRARY");
    ck_assert_str_eq(search("libm.so.6"), "");
    ck_assert_contains(clatch_loader_reason(loader), "is not an OpenCL library");
    ck_assert(!machine_has_loaded("libOpenCL"));
    ck_assert_str_eq(search(SYSTEM_LOADER), "Registered;");
}
END_TEST

START_TEST(the_option_comes_before_the_variable)
{
    machine_register("registered", working_driver("Registered"));
    setenv("CLATCH_OPENCL_LIBRARY", scratch_format(" %s\n", working_driver("Variable")), 1);
    ck_assert_str_eq(search(NULL), "Variable;");
    ck_assert_str_eq(search(" \t"), "Variable;");
    ck_assert_str_eq(search(working_driver("Option")), "Option;");
    setenv("CLATCH_OPENCL_LIBRARY", " ", 1);
    ck_assert_str_eq(search(""), "Registered;");
}
END_TEST

START_TEST(bad_arguments_are_harmless)
{
    const clatch_loader_options no_size = {0};
    ck_assert_int_eq(clatch_loader_create(NULL, NULL), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_int_eq(clatch_loader_create(&no_size, &loader), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_contains(clatch_loader_last_error(), "_INIT macro");
    ck_assert_ptr_null(loader);
    ck_assert(!clatch_loader_platform(NULL, 0) && !clatch_loader_search_step(NULL, 0));
    ck_assert_int_eq(clatch_loader_create(NULL, &loader), CLATCH_OK);
    ck_assert_ptr_null(clatch_loader_platform(loader, 0));
    ck_assert_ptr_null(clatch_loader_search_step(loader, clatch_loader_search_step_count(loader)));
}
END_TEST

int main(void)
{
    machine_require_ocl_icd();
    Suite *suite = suite_create("loader search");
    TCase *tests = suite_add_case(suite, "search");
    tcase_add_checked_fixture(tests, machine_setup, teardown);
    tcase_add_loop_test(tests, nvidia_is_found_without_an_icd_file, 0, 2);
    tcase_add_loop_test(tests, no_platform_is_listed_twice, 0, 2);
    tcase_add_loop_test(tests, icd_vendors_chooses_the_drivers, 0, 8);
    tcase_add_test(tests, an_empty_icd_vendors_folder_hides_every_driver);
    tcase_add_test(tests, icd_filenames_adds_drivers);
    tcase_add_test(tests, an_icd_file_may_begin_with_a_byte_order_mark);
    tcase_add_test(tests, only_the_first_version_of_pocl_is_opened);
    tcase_add_test(tests, odd_icd_files_do_not_hide_the_next);
    tcase_add_loop_test(tests, a_bad_platform_is_explained_and_does_not_hide_the_next, 0,
                        COUNT_OF(bad_platforms));
    tcase_add_loop_test(tests, a_driver_that_fails_does_not_hide_the_next, 0, 2);
    tcase_add_test(tests, only_usable_devices_are_listed);
    tcase_add_loop_test(tests, an_empty_machine_is_told_what_to_install, 0, 2);
    tcase_add_test(tests, the_reason_has_dlerror_for_each_driver_that_did_not_load);
    tcase_add_test(tests, a_broken_unregistered_driver_is_not_called_missing);
    tcase_add_test(tests, a_named_library_is_the_only_one_tried);
    tcase_add_test(tests, the_option_comes_before_the_variable);
    tcase_add_test(tests, bad_arguments_are_harmless);
    return suite_run(suite);
}
