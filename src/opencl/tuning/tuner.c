#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <math.h>
#include <stdio.h>

enum {
    ROTATED_BYTES = 256 << 20
};

/* A winner must be ahead by more than the noise. */
static const double margin = 0.98;

struct tuner {
    clatch_backend_device *device;
    unsigned tiers;
    clatch_tune_fn report;
    void *user_data;
    uint32_t done, total;
    bool stopped;
};

static bool has_dots(const struct tuner *tuner)
{
    return tuner->tiers >> TIER_SUBGROUP & 1 && device_has(tuner->device, FEATURE_BYTE_DOTS);
}

static bool uses(const struct tuner *tuner, enum problem problem)
{
    const bool simd = tuner->tiers >> TIER_SIMD & 1;
    if (problem == PROBLEM_GEMM_MMA)
        return tuner->tiers >> TIER_MMA & 1;
    if (problem == PROBLEM_GEMM_DOTS)
        return has_dots(tuner) && !(tuner->tiers >> TIER_MATRIX & 1);
    return problem == PROBLEM_MAP || (problem == PROBLEM_GEMM_SIMD) == simd;
}

/* Shapes typical of each problem, which shrink with the device so that tuning stays short. */
static struct trial_shape shape_for(const struct tuner *tuner, enum problem problem)
{
    const clatch_backend_device *device = tuner->device;
    /* One row would go to gemv_dots, which takes none of these sizes. */
    const int64_t rows = has_dots(tuner) ? 2 : 1;
    const int64_t units = device->info.compute_units;
    const int64_t side = units >= 48                                            ? 4096
                         : units >= 8 && device->info.type != CLATCH_DEVICE_CPU ? 2048
                                                                                : 512;
    const struct trial_kind *product = &product_trial;
    const struct trial_shape shapes[PROBLEM_COUNT] = {
        [PROBLEM_MAP] = {&sum_trial, CLATCH_F32, CLATCH_F32, side, side, 0, F32_SUMS},
        [PROBLEM_GEMV] = {product, CLATCH_F16, CLATCH_F16, 1, 2 * side, 4096, F32_SUMS},
        [PROBLEM_GEMV_SMALL_BLOCKS] = {product, CLATCH_F32, CLATCH_Q4_0, rows, 3 * side, 4096,
                                       F32_SUMS},
        [PROBLEM_GEMV_LARGE_BLOCKS] = {product, CLATCH_F32, CLATCH_Q4_K, rows, 3 * side, 4096,
                                       F32_SUMS},
        [PROBLEM_GEMM_LARGE] = {product, CLATCH_F32, CLATCH_F32, side, side, side / 2, F32_SUMS},
        [PROBLEM_GEMM_MEDIUM] = {product, CLATCH_F32, CLATCH_F32, side / 4, side / 4, side / 4,
                                 F32_SUMS},
        [PROBLEM_GEMM_SMALL] = {product, CLATCH_F32, CLATCH_F32, 50, side / 4, 768, F32_SUMS},
        [PROBLEM_GEMM_SIMD] = {product, CLATCH_F32, CLATCH_F32, side, side, side, F32_SUMS},
        [PROBLEM_GEMM_MMA] = {product, CLATCH_F16, CLATCH_F16, side, side, side, F32_SUMS},
        [PROBLEM_GEMM_DOTS] = {product, CLATCH_F32, CLATCH_Q4_K, 256, 2 * side, 2048,
                               BF16_ROUNDING},
    };
    return shapes[problem];
}

static void tell(struct tuner *tuner, const struct forced *forced, clatch_tune_report report)
{
    const struct problem_definition *problem = &problems[forced->problem];
    char sizes[256];
    size_t used = 0;
    for (int i = 0; problem->macros[i]; i++)
        used += (size_t)snprintf(sizes + used, sizeof sizes - used, "%s%s=%d", i ? " " : "",
                                 problem->macros[i], problem->candidates[forced->candidate][i]);
    report.size = sizeof report;
    report.problem = problem->name;
    report.candidate = sizes;
    report.done = tuner->done;
    report.total = tuner->total;
    if (tuner->report && tuner->report(tuner->user_data, &report))
        tuner->stopped = true;
}

static clatch_status search(struct tuner *tuner, struct trial *trial, enum problem problem)
{
    const int first = problem_default(tuner->device, problem),
              count = problem_candidate_count(problem);
    struct forced forced = {.tiers = tuner->tiers, .problem = problem, .candidate = first},
                  best = forced;
    clatch_tune_report winner = {.seconds = INFINITY, .is_winner = 1};
    /* The default goes first, since every report has its time. */
    for (int i = 0; i < count; i++) {
        if (tuner->stopped)
            return CLATCH_OK;
        forced.candidate = (first + i) % count;
        clatch_tune_report report = {0};
        if (trial_check(trial, &forced) || trial_time(trial, &forced, &report.seconds))
            report.rejection = error_message();
        if (i == 0)
            winner.default_seconds = report.seconds;
        report.default_seconds = winner.default_seconds;
        if (!report.rejection &&
            report.seconds < winner.seconds * (best.candidate == first ? margin : 1)) {
            winner.seconds = report.seconds;
            best = forced;
        }
        tuner->done++;
        tell(tuner, &forced, report);
    }
    if (isinf(winner.seconds))
        return FAIL(CLATCH_ERROR_DEVICE, "no candidate of \"%s\" works; the last: %s",
                    problems[problem].name, error_message());
    TRY(choices_set(tuner->device, problem, best.candidate));
    tell(tuner, &best, winner);
    return CLATCH_OK;
}

clatch_status tune(clatch_backend_device *device, clatch_tune_fn report, void *user_data)
{
    struct tuner tuner = {.device = device, .report = report, .user_data = user_data};
    /* The wgmma kernels have no sizes to tune, and would take the trials from those that have. */
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (tier != TIER_WGMMA && !tier_info(device, tier)->off_reason)
            tuner.tiers |= 1U << tier;
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        tuner.total += uses(&tuner, problem) ? (uint32_t)problem_candidate_count(problem) : 0;

    for (enum problem problem = 0; problem < PROBLEM_COUNT && !tuner.stopped; problem++) {
        if (!uses(&tuner, problem))
            continue;
        const struct trial_shape shape = shape_for(&tuner, problem);
        struct trial *trial;
        TRY(trial_create(device, &shape, ROTATED_BYTES, &trial));
        const clatch_status status = search(&tuner, trial, problem);
        trial_release(trial);
        TRY(status);
    }
    return CLATCH_OK;
}
