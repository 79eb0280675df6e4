/* The self-tests' tasks and references, on the portable kernels of any OpenCL device. */
#include "base/numbers.h"
#include "opencl/instance.h"
#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"
#include "support/suite.h"

#include <string.h>

static clatch_backend_device *device;
static const struct forced portable = {.tiers = 1U << TIER_PORTABLE, .problem = PROBLEM_COUNT};

static const struct trial_kind *true_kind;
static double excess;

static struct expected missed(const struct trial_shape *shape, float *const *values, int64_t index)
{
    struct expected expected = true_kind->reference(shape, values, index);
    expected.value += excess * expected.magnitude;
    return expected;
}

START_TEST(a_trial_passes_right_results_and_no_others)
{
    const struct target *target = &targets[_i];
    struct trial_shape shape = target->self_test;
    if (!shape.kind) {
        ck_assert_msg(target->tier == TIER_PORTABLE, "%s has no self-test", target->name);
        return;
    }
    ck_assert_msg(trial_run(device, &shape, &portable) == CLATCH_OK, "%s: %s", target->name,
                  error_message());
    true_kind = shape.kind;
    excess = 2 * shape.tolerance;
    struct trial_kind wrong_kind = *true_kind;
    wrong_kind.reference = missed;
    shape.kind = &wrong_kind;
    ck_assert_int_eq(trial_run(device, &shape, &portable), CLATCH_ERROR_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(error_message(), "wrong result"));
}
END_TEST

START_TEST(a_trial_that_misses_its_target_fails)
{
    struct forced forced = portable;
    forced.tested = targets;
    while (forced.tested->family != FAMILY_ATTENTION)
        forced.tested++;
    const struct trial_shape sum = {&sum_trial, CLATCH_F32, CLATCH_F32, 3, 5, 0, F32_SUMS};
    ck_assert_int_eq(trial_run(device, &sum, &forced), CLATCH_ERROR_UNSUPPORTED);

    struct trial_shape one_query = forced.tested->self_test;
    one_query.m = 1;
    ck_assert_int_eq(trial_run(device, &one_query, &forced), CLATCH_ERROR_UNSUPPORTED);
}
END_TEST

START_TEST(a_launch_refuses_more_than_its_arguments_hold)
{
    struct kernel_family family = {.name = "large", .params_bytes = MAX_PARAMS_BYTES + 1};
    struct recipe recipe = {.device = device};
    clatch_task task = {0};
    struct launch *launch;
    ck_assert_int_eq(recipe_add(&recipe, &family, &task, 1, &launch), CLATCH_ERROR_UNSUPPORTED);
    family.params_bytes--;
    for (int place = 0; place < CLATCH_TASK_MAX_OPERANDS; place++) {
        task.operands[task.operand_count++].memory = scratch_memory;
        ck_assert_int_eq(recipe_add(&recipe, &family, &task, 1, &launch),
                         place < MAX_OPERANDS ? CLATCH_OK : CLATCH_ERROR_UNSUPPORTED);
    }
    recipe_free(&recipe);
}
END_TEST

/* The products are small, so each family's sizes have to be forced on them. */
START_TEST(a_familys_defaults_are_candidates_that_work)
{
    static const struct trial_shape shapes[PROBLEM_COUNT] = {
        [PROBLEM_GEMV] = {&product_trial, CLATCH_F32, CLATCH_F16, 3, 75, 1032, F32_SUMS},
        [PROBLEM_GEMV_SMALL_BLOCKS] = {&product_trial, CLATCH_F32, CLATCH_Q4_0, 3, 75, 1056,
                                       F32_SUMS},
        [PROBLEM_GEMV_LARGE_BLOCKS] = {&product_trial, CLATCH_F32, CLATCH_Q4_K, 3, 75, 4352,
                                       F32_SUMS},
        [PROBLEM_GEMM_LARGE] = {&product_trial, CLATCH_F32, CLATCH_Q4_K, 131, 72, 256, F32_SUMS},
        [PROBLEM_GEMM_MEDIUM] = {&product_trial, CLATCH_F16, CLATCH_F16, 67, 72, 136, F32_SUMS},
        [PROBLEM_GEMM_SMALL] = {&product_trial, CLATCH_F32, CLATCH_F32, 35, 72, 140, F32_SUMS},
    };
    const clatch_backend_device posed = {.family = (enum device_family)_i};
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++) {
        const struct forced forced = {.tiers = portable.tiers,
                                      .problem = problem,
                                      .candidate = problem_default(&posed, problem)};
        const int32_t *sizes = family_defaults[_i] ? (*family_defaults[_i])[problem] : NULL;
        if (!sizes || !sizes[0]) {
            ck_assert_int_eq(forced.candidate, 0);
            continue;
        }
        ck_assert_mem_eq(sizes, problems[problem].candidates[forced.candidate],
                         PROBLEM_MAX_VALUES * sizeof *sizes);
        if (problem == PROBLEM_GEMM_DOTS)
            continue;
        ck_assert_ptr_nonnull(shapes[problem].kind);
        ck_assert_msg(trial_run(device, &shapes[problem], &forced) == CLATCH_OK, "%s: %s",
                      problems[problem].name, error_message());
    }
}
END_TEST

START_TEST(every_size_of_gemm_dots_works)
{
    static const struct trial_shape shapes[] = {
        {&product_trial, CLATCH_F32, CLATCH_Q6_K, 67, 136, 512, BF16_ROUNDING},
        {&product_trial, CLATCH_F32, CLATCH_Q4_1, 13, 136, 352, BF16_ROUNDING},
    };
    struct forced forced = {tier_with_bases(TIER_SUBGROUP), targets, PROBLEM_GEMM_DOTS, _i};
    while (strcmp(forced.tested->name, "gemm_dots") != 0)
        forced.tested++;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        ck_assert_msg(trial_run(device, &shapes[i], &forced) == CLATCH_OK, "%s", error_message());
}
END_TEST

int main(void)
{
    clatch_backend_instance *instance;
    if (instance_open(&(clatch_backend_config){.size = sizeof(clatch_backend_config)}, &instance))
        skip_or_fail(error_message());
    device = &instance->devices[0];
    int count = 0;
    while (targets[count].name)
        count++;
    Suite *suite = suite_create("trials");
    TCase *tests = suite_add_case(suite, "trials");
    tcase_add_loop_test(tests, a_trial_passes_right_results_and_no_others, 0, count);
    tcase_add_test(tests, a_trial_that_misses_its_target_fails);
    tcase_add_test(tests, a_launch_refuses_more_than_its_arguments_hold);
    tcase_add_loop_test(tests, a_familys_defaults_are_candidates_that_work, 0, DEVICE_FAMILY_COUNT);
    /* .ci/check-subgroups has such a device. */
    if (device_has(device, FEATURE_BYTE_DOTS))
        tcase_add_loop_test(suite_add_case(suite, "dots"), every_size_of_gemm_dots_works, 0,
                            problem_candidate_count(PROBLEM_GEMM_DOTS));
    const int status = suite_run_in_process(suite);
    instance_close(instance);
    return status;
}
