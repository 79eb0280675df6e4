/* Kernels that the driver breaks give way to the next target, in strict mode and never in silence.
 */
#include "base/error.h"
#include "faults/rig.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

#define UNBUILDABLE "FAKE_OPENCL_UNBUILDABLE"
#define UNLAUNCHABLE "FAKE_OPENCL_UNLAUNCHABLE"
#define IDLE "FAKE_OPENCL_IDLE"

enum {
    SIMD_TIER = 1,
    SIDE = 20,
};

static struct rig rig;
static int warning_count;
static const char *warning;
static struct fault during_product;

static void keep_warning(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    if (level <= CLATCH_LOG_WARNING) {
        warning_count++;
        warning = scratch_format("%s", message);
    }
}

static void open_on(const char *pose, bool is_strict)
{
    driver_load(pose);
    clatch_context_options options = rig_options("opencl");
    options.log = keep_warning;
    options.strict = is_strict;
    ck_assert_works(rig_open(&rig, options));
}

static void teardown(void)
{
    rig_close(&rig);
    ck_assert_int_eq(driver->live_objects, 0);
    scratch_remove();
}

/* Multiplies by twice the identity. A bias of zeros makes it another variant than a self-test's. */
static clatch_status multiply(void)
{
    float twice[SIDE][SIDE] = {0};
    for (int i = 0; i < SIDE; i++)
        twice[i][i] = 2;
    clatch_tensor *a, *b, *zeros, *out;
    TRY(rig_input(&rig, rig.stream, SIDE, SIDE, &a));
    TRY(rig_output(&rig, rig.stream, SIDE, SIDE, &b));
    TRY(rig_output(&rig, rig.stream, 1, SIDE, &zeros));
    TRY(rig_output(&rig, rig.stream, SIDE, SIDE, &out));
    TRY(clatch_tensor_write(rig.stream, b, twice, sizeof twice));
    TRY(clatch_tensor_write(rig.stream, zeros, (float[SIDE]){0}, sizeof(float[SIDE])));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.bias = zeros;
    driver->calls = during_product;
    const clatch_status status = clatch_gemm(rig.stream, out, a, b, &options);
    driver->calls = during_product = (struct fault){0};
    TRY(status);
    return rig_check(&rig, rig.stream, out, 2);
}

static void assert_one_gave_way(size_t tier, const char *target, const char *reason)
{
    ck_assert_int_eq(warning_count, 1);
    ck_assert_contains(warning, scratch_format("%s gave way", target));
    ck_assert_contains(warning, reason);
    const char *listed = clatch_device_tier(rig.device, tier)->gave_way;
    ck_assert_ptr_nonnull(listed);
    ck_assert_contains(listed, target);
    ck_assert_contains(listed, reason);
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_FALLBACK_OPS), 0);
}

START_TEST(a_sound_driver_draws_no_warning)
{
    open_on("cpu=1", true);
    ck_assert_works(multiply());
    /* The packing and the product, and none of the self-tests'. */
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES), 2);
    const clatch_tier_info *simd = clatch_device_tier(rig.device, SIMD_TIER);
    ck_assert(!simd->off_reason && !simd->gave_way && !warning_count);
}
END_TEST

static const struct {
    const char *variable, *text, *target, *reason;
    bool ends_tier;
} faults[] = {
    {UNBUILDABLE, "KERNEL gemm_simd(", "gemm_simd", "self-test failed: the gemm_simd kernel",
     false},
    {UNLAUNCHABLE, "KERNEL gemm_simd(", "gemm_simd", "CL_OUT_OF_RESOURCES", false},
    {IDLE, "KERNEL gemm_simd(", "gemm_simd", "self-test failed: wrong result", false},
    {IDLE, "KERNEL gemm_pack(", "gemm_simd", "self-test failed: wrong result", false},
    {IDLE, "KERNEL row_norm(", "serial lanes", "self-test failed: wrong result", true},
};

START_TEST(a_target_that_fails_its_self_test_gives_way_for_good)
{
    setenv(faults[_i].variable, faults[_i].text, true);
    open_on("cpu=1", true);
    ck_assert_works(multiply());
    unsetenv(faults[_i].variable);
    ck_assert_works(multiply());
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES), 2);
    assert_one_gave_way(SIMD_TIER, faults[_i].target, faults[_i].reason);
    ck_assert_int_eq(!!clatch_device_tier(rig.device, SIMD_TIER)->off_reason, faults[_i].ends_tier);
}
END_TEST

static const struct {
    cl_int error;
    bool persists;
    clatch_status status;
    const char *cause;
} troubles[] = {
    {CL_OUT_OF_HOST_MEMORY, false, CLATCH_ERROR_OUT_OF_MEMORY, "CL_OUT_OF_HOST_MEMORY"},
    {CL_OUT_OF_RESOURCES, true, CLATCH_ERROR_DEVICE, "CL_OUT_OF_RESOURCES"},
    {CL_OUT_OF_RESOURCES, false, CLATCH_OK, NULL},
};

/* Each trouble meets the self-test of the lanes, and then that of the product. */
START_TEST(a_self_test_that_cannot_run_costs_no_target)
{
    open_on("cpu=1", true);
    if (_i % 2) {
        clatch_tensor *x;
        ck_assert_works(rig_input(&rig, rig.stream, SIDE, 1, &x));
        ck_assert_works(clatch_cumulative_sum(rig.stream, x, x, 1));
    }
    driver->error = troubles[_i / 2].error;
    during_product = (struct fault){.at = 1, .persists = troubles[_i / 2].persists};
    ck_assert_int_eq(multiply(), troubles[_i / 2].status);
    if (troubles[_i / 2].cause) {
        ck_assert_contains(clatch_last_error(), _i % 2 ? "of gemm_simd" : "of serial lanes");
        ck_assert_contains(clatch_last_error(), troubles[_i / 2].cause);
    }
    ck_assert_works(multiply());
    const clatch_tier_info *simd = clatch_device_tier(rig.device, SIMD_TIER);
    ck_assert(!simd->off_reason && !simd->gave_way && !warning_count);
}
END_TEST

START_TEST(a_variant_that_does_not_build_gives_way_after_a_good_self_test)
{
    open_on("cpu=1", true);
    const clatch_tier_info *before = clatch_device_tier(rig.device, SIMD_TIER);
    setenv(UNBUILDABLE, "KERNEL gemm_simd(", true);
    ck_assert_works(multiply());
    ck_assert_works(multiply());
    assert_one_gave_way(SIMD_TIER, "gemm_simd", "CL_BUILD_PROGRAM_FAILURE");
    ck_assert_ptr_null(before->gave_way);
}
END_TEST

START_TEST(a_shared_kernel_that_does_not_build_takes_portable_lanes)
{
    open_on("cpu=1", true);
    clatch_device_tier(rig.device, SIMD_TIER);
    setenv(UNBUILDABLE, "#define GROUP 1\n", true);
    clatch_tensor *x, *out;
    ck_assert_works(rig_input(&rig, rig.stream, SIDE, 1, &x));
    ck_assert_works(rig_output(&rig, rig.stream, SIDE, 1, &out));
    for (int i = 0; i < 2; i++)
        ck_assert_works(clatch_cumulative_sum(rig.stream, out, x, 1));
    ck_assert_works(rig_check(&rig, rig.stream, out, 1));
    assert_one_gave_way(SIMD_TIER, "serial lanes", "the scan kernel");
    ck_assert_ptr_null(clatch_device_tier(rig.device, SIMD_TIER)->off_reason);
}
END_TEST

START_TEST(a_portable_kernel_gives_way_too)
{
    setenv(UNBUILDABLE, "KERNEL gemm(", true);
    open_on("", true);
    ck_assert_works(multiply());
    assert_one_gave_way(0, "gemm", "CL_BUILD_PROGRAM_FAILURE");
}
END_TEST

START_TEST(with_no_target_left_the_cpu_takes_over_unless_strict)
{
    const bool is_strict = _i;
    setenv(UNBUILDABLE, "KERNEL gemm", true);
    open_on("cpu=1", is_strict);
    ck_assert_int_eq(multiply() == CLATCH_OK, !is_strict);
    if (is_strict)
        ck_assert_contains(clatch_last_error(), "CL_BUILD_PROGRAM_FAILURE");
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_FALLBACK_OPS), !is_strict);
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("targets");
    TCase *tests = suite_add_case(suite, "giving way");
    tcase_add_checked_fixture(tests, scratch_create, teardown);
    tcase_add_test(tests, a_sound_driver_draws_no_warning);
    tcase_add_loop_test(tests, a_target_that_fails_its_self_test_gives_way_for_good, 0,
                        COUNT_OF(faults));
    tcase_add_loop_test(tests, a_self_test_that_cannot_run_costs_no_target, 0,
                        2 * COUNT_OF(troubles));
    tcase_add_test(tests, a_variant_that_does_not_build_gives_way_after_a_good_self_test);
    tcase_add_test(tests, a_shared_kernel_that_does_not_build_takes_portable_lanes);
    tcase_add_test(tests, a_portable_kernel_gives_way_too);
    tcase_add_loop_test(tests, with_no_target_left_the_cpu_takes_over_unless_strict, 0, 2);
    return suite_run(suite);
}
