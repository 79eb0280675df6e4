/* Filling a table: versions, groups, extensions and resolvers. */
#include "base/numbers.h"
#include "fake/machine.h"
#include "fake/scratch.h"
#include "support/suite.h"

#include <dlfcn.h>

#define USM "cl_intel_unified_shared_memory"

static clatch_cl_api api;

static cl_platform_id make_platform(struct fake_platform platform)
{
    cl_platform_id id = NULL;
    platform.name = "Fake";
    const char *path = machine_add_driver(&(struct fake_driver){.platforms = {platform}});
    void *(*find)(const char *) =
        (void *(*)(const char *))dlsym(dlopen(path, RTLD_NOW), "clGetExtensionFunctionAddress");
    ck_assert_int_eq(((clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR"))(1, &id, NULL), 0);
    return id;
}

static clatch_status load(struct fake_platform platform)
{
    return clatch_cl_api_load(make_platform(platform), NULL, NULL, &api, sizeof api);
}

static void assert_lacks(const char *name, const char *explanation)
{
    ck_assert_int_eq(clatch_cl_api_require(&api, name), CLATCH_ERROR_UNSUPPORTED);
    ck_assert_contains(clatch_loader_last_error(), name);
    ck_assert_contains(clatch_loader_last_error(), explanation);
}

static const struct {
    const char *text;
    uint32_t version;
} versions[] = {
    {"OpenCL 1.2 CUDA 11.4", 120}, {"OpenCL 2.0 ", 200}, {"OpenCL 2.1 AMD-APP (3602.0)", 210},
    {"OpenCL 2.2", 220},           {"OpenCL 3.0 ", 300}, {"OpenCL 3.1 of the future", 310},
};

START_TEST(functions_follow_the_version_though_the_driver_has_them_all)
{
    const uint32_t version = versions[_i].version;
    ck_assert_int_eq(load((struct fake_platform){.version = versions[_i].text}), CLATCH_OK);
    ck_assert_uint_eq(api.version, version);
    ck_assert(api.clCreateBuffer && api.clEnqueueFillBuffer && api.clCreateImage);
    ck_assert_int_eq(api.clEnqueueSVMMap != NULL, version >= 200);
    ck_assert_int_eq((api.groups & CLATCH_CL_GROUP_SVM) != 0, version >= 200);
    ck_assert_int_eq(api.clCreateProgramWithIL != NULL, version >= 210);
    ck_assert_int_eq(api.clSetProgramSpecializationConstant != NULL, version >= 220);
    ck_assert_int_eq(api.clCreateBufferWithProperties != NULL, version >= 300);
    ck_assert(!api.clHostMemAllocINTEL && !api.clCreateProgramWithILKHR);
}
END_TEST

static const char *const bad_versions[] = {"OpenCL 1.1 Mesa", "OpenCL 1.0", "OpenCL ", "3.0", ""};

START_TEST(an_old_or_unreadable_version_is_refused)
{
    api.version = 7;
    ck_assert_int_eq(load((struct fake_platform){.version = bad_versions[_i]}),
                     CLATCH_ERROR_UNSUPPORTED);
    ck_assert_contains(clatch_loader_last_error(), scratch_format("\"%s\"", bad_versions[_i]));
    ck_assert_uint_eq(api.version, 7);
}
END_TEST

START_TEST(an_old_dispatch_table_is_not_read_past_its_end)
{
    ck_assert_int_eq(load((struct fake_platform){.version = "OpenCL 1.2", .has_short_table = true}),
                     CLATCH_OK);
    assert_lacks("clSVMAlloc", "needs OpenCL 2.0, and the platform has OpenCL 1.2");
}
END_TEST

static const char *const required[] = {"clGetPlatformInfo", "clGetDeviceIDs", "clWaitForEvents",
                                       "clGetExtensionFunctionAddressForPlatform"};

START_TEST(a_missing_required_function_is_named)
{
    ck_assert_int_eq(load((struct fake_platform){.missing_function = required[_i]}),
                     CLATCH_ERROR_UNSUPPORTED);
    ck_assert_contains(clatch_loader_last_error(), required[_i]);
}
END_TEST

START_TEST(a_group_is_whole_or_absent)
{
    ck_assert_int_eq(load((struct fake_platform){.missing_function = "clEnqueueSVMUnmap"}), 0);
    ck_assert(!api.clSVMAlloc && !(api.groups & CLATCH_CL_GROUP_SVM));
    ck_assert(api.clCreateCommandQueueWithProperties != NULL);
    assert_lacks("clSVMAlloc", "OpenCL 2.0, which the platform claims");
    ck_assert_int_eq(clatch_cl_api_require(&api, "clCreatePipe"), CLATCH_OK);
}
END_TEST

static const struct {
    struct fake_platform platform;
    const char *explanation;
} usm_cases[] = {
    {{.extensions = "cl_khr_icd  " USM " "}, NULL},
    {{.devices = {{.name = "plain"}, {.name = "shared", .extensions = USM}}}, NULL},
    {{.extensions = USM "_preview"}, "needs the extension " USM},
    {{.extensions = USM, .missing_function = "clMemFreeINTEL"}, "which the platform claims"},
};

START_TEST(an_extension_needs_its_name_and_its_functions)
{
    ck_assert_int_eq(load(usm_cases[_i].platform), CLATCH_OK);
    ck_assert_int_eq(api.clSharedMemAllocINTEL != NULL, !usm_cases[_i].explanation);
    if (usm_cases[_i].explanation)
        assert_lacks("clSharedMemAllocINTEL", usm_cases[_i].explanation);
}
END_TEST

static cl_int traced_flush(cl_command_queue queue)
{
    return queue ? CL_SUCCESS : -1234;
}

/* Hands out the driver's own functions of OpenCL 1.2, except for clFlush. */
static void *resolve_with_tracer(void *user_data, const char *name)
{
    const clatch_cl_api *real = user_data;
    ck_assert_msg(clatch_cl_api_require(real, name) == CLATCH_OK, "asked for %s", name);
    if (strcmp(name, "clGetPlatformInfo") == 0)
        return (void *)real->clGetPlatformInfo;
    if (strcmp(name, "clGetDeviceIDs") == 0)
        return (void *)real->clGetDeviceIDs;
    return strcmp(name, "clFlush") == 0 ? (void *)traced_flush : (void *)real->clFinish;
}

START_TEST(a_resolver_supplies_the_functions_of_the_version_only)
{
    clatch_cl_api traced;
    cl_platform_id id = make_platform((struct fake_platform){.version = "OpenCL 1.2"});
    ck_assert_int_eq(clatch_cl_api_load(id, NULL, NULL, &api, sizeof api), CLATCH_OK);
    ck_assert_int_eq(clatch_cl_api_load(id, resolve_with_tracer, &api, &traced, sizeof traced), 0);
    ck_assert_int_eq(traced.clFlush(NULL), -1234);
}
END_TEST

START_TEST(a_table_of_another_release_is_filled_as_far_as_it_goes)
{
    struct {
        clatch_cl_api api;
        void *later;
    } newer;
    cl_platform_id id = make_platform((struct fake_platform){0});
    const size_t older_size = offsetof(clatch_cl_api, clSVMFree);
    memset(&newer, 0x55, sizeof newer);
    ck_assert_int_eq(clatch_cl_api_load(id, NULL, NULL, &newer.api, older_size), CLATCH_OK);
    ck_assert_uint_eq(((const unsigned char *)&newer)[older_size], 0x55);
    ck_assert(newer.api.clCreateImage && !(newer.api.groups & CLATCH_CL_GROUP_SVM));
    ck_assert_int_eq(clatch_cl_api_load(id, NULL, NULL, &newer.api, sizeof newer), CLATCH_OK);
    ck_assert(newer.api.clSVMFree && !newer.later);
    ck_assert_uint_eq(newer.api.size, sizeof newer.api);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    cl_platform_id id = make_platform((struct fake_platform){0});
    const clatch_status invalid = CLATCH_ERROR_INVALID_ARGUMENT;
    ck_assert_int_eq(clatch_cl_api_load(NULL, NULL, NULL, &api, sizeof api), invalid);
    ck_assert_int_eq(clatch_cl_api_load(id, NULL, NULL, NULL, sizeof api), invalid);
    ck_assert_int_eq(clatch_cl_api_load(id, NULL, NULL, &api, 8), invalid);
    ck_assert_int_eq(clatch_cl_api_require(NULL, "clFlush"), invalid);
    ck_assert_int_eq(clatch_cl_api_require(&api, NULL), invalid);
    ck_assert_int_eq(clatch_cl_api_require(&api, "clFlash"), invalid);
    ck_assert_contains(clatch_loader_last_error(), "clFlash");
}
END_TEST

START_TEST(errors_have_names)
{
    ck_assert_str_eq(clatch_cl_error_name(-5), "CL_OUT_OF_RESOURCES");
    ck_assert_str_eq(clatch_cl_error_name(-1001), "CL_PLATFORM_NOT_FOUND_KHR");
    ck_assert_str_eq(clatch_cl_error_name(-9999), "an unknown error");
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("loader tables");
    TCase *tests = suite_add_case(suite, "tables");
    tcase_add_checked_fixture(tests, machine_setup, scratch_remove);
    tcase_add_loop_test(tests, functions_follow_the_version_though_the_driver_has_them_all, 0,
                        COUNT_OF(versions));
    tcase_add_loop_test(tests, an_old_or_unreadable_version_is_refused, 0, COUNT_OF(bad_versions));
    tcase_add_test(tests, an_old_dispatch_table_is_not_read_past_its_end);
    tcase_add_loop_test(tests, a_missing_required_function_is_named, 0, COUNT_OF(required));
    tcase_add_test(tests, a_group_is_whole_or_absent);
    tcase_add_loop_test(tests, an_extension_needs_its_name_and_its_functions, 0,
                        COUNT_OF(usm_cases));
    tcase_add_test(tests, a_resolver_supplies_the_functions_of_the_version_only);
    tcase_add_test(tests, a_table_of_another_release_is_filled_as_far_as_it_goes);
    tcase_add_test(tests, bad_arguments_are_refused);
    tcase_add_test(tests, errors_have_names);
    return suite_run(suite);
}
