/* What can be tuned. A problem is a kernel on one class of shapes, with a list of candidate sizes.
 * The default is the first, unless the device's family has its own. */
#pragma once

#include "opencl/runtime/recipe.h"
#include "opencl/runtime/tuning_file.h"

enum problem {
    PROBLEM_MAP,
    PROBLEM_GEMV,
    PROBLEM_GEMV_SMALL_BLOCKS,
    PROBLEM_GEMV_LARGE_BLOCKS,
    PROBLEM_GEMM_LARGE,
    PROBLEM_GEMM_MEDIUM,
    PROBLEM_GEMM_SMALL,
    PROBLEM_GEMM_SIMD,
    PROBLEM_GEMM_MMA,
    PROBLEM_GEMM_DOTS,
    PROBLEM_COUNT
};

/* The places of the sizes in a candidate. */
/* clang-format off */
enum { MAP_GROUP, MAP_VECTORS };
enum { GEMV_GROUP, GEMV_ROWS };
enum { GEMM_TILE_M, GEMM_TILE_N, GEMM_TILE_K, GEMM_WORK_M, GEMM_WORK_N, GEMM_SLICES, GEMM_BUFFERS };
enum { SIMD_WORK_M, SIMD_PANEL };
enum { MMA_TILE_M, MMA_TILE_N, MMA_WARP_M, MMA_WARP_N, MMA_STAGES };
enum { DOTS_TILE_M, DOTS_TILE_N, DOTS_WORK_M, DOTS_WORK_N };
/* clang-format on */

enum {
    PROBLEM_MAX_VALUES = TUNING_MAX_VALUES,
    PROBLEM_MAX_CANDIDATES = 10,
};

struct problem_definition {
    /* Tuning files hold the name and a candidate, so neither is ever changed or removed. */
    const char *name;
    /* The kernel's macros for the sizes. */
    const char *const *macros;
    int32_t candidates[PROBLEM_MAX_CANDIDATES][PROBLEM_MAX_VALUES];
};

extern const struct problem_definition problems[PROBLEM_COUNT];

/* For each family NULL, or the candidate that it starts with for each problem. Zeros stand for the
 * first. */
typedef int32_t default_sizes[PROBLEM_COUNT][PROBLEM_MAX_VALUES];
extern const default_sizes *const family_defaults[DEVICE_FAMILY_COUNT];

/* Replaces the device's own tiers, and the sizes of one problem. Others take their defaults. */
struct forced {
    /* A bit for each tier. */
    unsigned tiers;
    /* NULL, or a target that must take part. The others of its family are left out. */
    const struct target *tested;
    enum problem problem;
    int candidate;
};

int problem_value_count(enum problem problem);
int problem_candidate_count(enum problem problem);
int problem_default(const clatch_backend_device *device, enum problem problem);

/* Takes the device's stored winners, and its defaults where there are none. */
void choices_load(clatch_backend_device *device);

/* Uses this candidate from now on, and stores it. */
clatch_status choices_set(clatch_backend_device *device, enum problem problem, int candidate);

/* Measures every candidate of the problems that a device uses, and keeps the winners. */
clatch_status tune(clatch_backend_device *device, clatch_tune_fn report, void *user_data);

const int32_t *problem_sizes(const struct recipe *recipe, enum problem problem);

static inline bool is_forced(const struct recipe *recipe, enum problem problem)
{
    return recipe->forced && recipe->forced->problem == problem;
}

void define_sizes(struct launch *launch, enum problem problem, const int32_t *sizes);
