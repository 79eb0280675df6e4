#include "opencl/tuning/problems.h"

#include "base/typed_text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const map_macros[] = {"GROUP", "VECTORS", NULL};
static const char *const gemv_macros[] = {"GROUP", "ROWS", NULL};
static const char *const gemm_macros[] = {"TILE_M", "TILE_N", "TILE_K",  "WORK_M",
                                          "WORK_N", "SLICES", "BUFFERS", NULL};
static const char *const simd_macros[] = {"WORK_M", "PANEL", NULL};
static const char *const mma_macros[] = {"TILE_M", "TILE_N", "WARP_M", "WARP_N", "STAGES", NULL};
static const char *const dots_macros[] = {"TILE_M", "TILE_N", "WORK_M", "WORK_N", NULL};

/* clang-format off */
const struct problem_definition problems[PROBLEM_COUNT] = {
    [PROBLEM_MAP] = {"map", map_macros,
        {{128, 2}, {256, 1}, {256, 4}, {128, 1}, {256, 2}, {512, 1}, {64, 4}}},
    [PROBLEM_GEMV] = {"gemv", gemv_macros,
        {{256, 2}, {256, 4}, {128, 2}, {128, 4}, {128, 8}, {256, 8}, {64, 4}, {64, 8}}},
    [PROBLEM_GEMV_SMALL_BLOCKS] = {"gemv q4_0 q5_0 q8_0", gemv_macros,
        {{128, 4}, {128, 8}, {128, 16}, {256, 8}, {64, 4}, {64, 8}, {32, 4}, {32, 8}}},
    [PROBLEM_GEMV_LARGE_BLOCKS] = {"gemv q4_K q5_K q6_K", gemv_macros,
        {{128, 4}, {128, 8}, {128, 16}, {64, 2}, {64, 4}, {64, 8}, {32, 4}, {32, 8},
         {128, 2}}},
    [PROBLEM_GEMM_LARGE] = {"gemm large", gemm_macros,
        {{128, 128, 16, 8, 8, 1, 2}, {128, 128, 8, 8, 8, 1, 2}, {128, 128, 8, 16, 8, 1, 2},
         {128, 128, 16, 16, 8, 1, 2}, {256, 128, 8, 16, 8, 1, 2}, {128, 64, 16, 8, 8, 1, 2},
         {128, 64, 16, 8, 4, 1, 1}, {64, 64, 16, 8, 8, 1, 2}, {64, 64, 16, 4, 4, 1, 1}}},
    [PROBLEM_GEMM_MEDIUM] = {"gemm medium", gemm_macros,
        {{64, 64, 32, 8, 8, 2, 1}, {64, 64, 16, 8, 4, 1, 2}, {64, 64, 32, 8, 4, 2, 1},
         {64, 64, 16, 4, 4, 1, 2}, {64, 32, 32, 4, 4, 2, 2}, {32, 32, 16, 4, 4, 1, 2}}},
    [PROBLEM_GEMM_SMALL] = {"gemm small", gemm_macros,
        {{16, 32, 128, 4, 4, 8, 1}, {16, 32, 64, 4, 4, 8, 2}, {16, 32, 192, 4, 4, 16, 1},
         {32, 16, 128, 4, 4, 8, 1}, {32, 32, 64, 4, 4, 4, 1}, {32, 32, 128, 4, 4, 8, 1},
         {32, 32, 128, 8, 4, 8, 1}, {32, 32, 16, 4, 4, 1, 2}}},
    [PROBLEM_GEMM_SIMD] = {"gemm simd", simd_macros,
        {{6, 32}, {6, 16}, {4, 32}, {8, 32}, {12, 32}, {6, 64}}},
    [PROBLEM_GEMM_MMA] = {"gemm mma", mma_macros,
        {{128, 128, 64, 64, 3}, {128, 256, 64, 64, 2}, {256, 128, 64, 64, 2},
         {128, 128, 64, 32, 3}, {128, 64, 64, 32, 4}}},
    [PROBLEM_GEMM_DOTS] = {"gemm dots", dots_macros,
        {{64, 128, 8, 8}, {64, 128, 4, 8}, {64, 64, 4, 8}, {64, 64, 4, 4}, {32, 64, 4, 4},
         {32, 32, 4, 4}}},
};

/* The first candidates were timed on NVIDIA's cards, where a work-item has 255 registers. These were
 * not timed. Intel's GPUs have 128 for it in their narrowest threads. On AMD's GCN, more than 128
 * leave room for only one wave. */
static const default_sizes for_128_registers = {
    [PROBLEM_GEMV_LARGE_BLOCKS] = {128, 2},
    [PROBLEM_GEMM_LARGE] = {128, 64, 16, 8, 4, 1, 1},
    [PROBLEM_GEMM_MEDIUM] = {64, 64, 16, 4, 4, 1, 2},
    [PROBLEM_GEMM_SMALL] = {16, 32, 64, 4, 4, 8, 2},
    [PROBLEM_GEMM_DOTS] = {64, 64, 4, 4},
};

/* AMD's compiler decodes all of a work-item's rows and chunks at once, so those must be few. */
static const default_sizes for_rdna = {
    [PROBLEM_GEMV_LARGE_BLOCKS] = {128, 2},
    [PROBLEM_GEMM_SMALL] = {16, 32, 64, 4, 4, 8, 2},
    [PROBLEM_GEMM_DOTS] = {64, 128, 4, 8},
};

/* The fewest sums for a work-item, and little local memory. */
static const default_sizes modest = {
    [PROBLEM_GEMV] = {128, 2},
    [PROBLEM_GEMV_SMALL_BLOCKS] = {64, 4},
    [PROBLEM_GEMV_LARGE_BLOCKS] = {64, 2},
    [PROBLEM_GEMM_LARGE] = {64, 64, 16, 4, 4, 1, 1},
    [PROBLEM_GEMM_MEDIUM] = {32, 32, 16, 4, 4, 1, 2},
    [PROBLEM_GEMM_SMALL] = {32, 32, 64, 4, 4, 4, 1},
    [PROBLEM_GEMM_DOTS] = {32, 32, 4, 4},
};
/* clang-format on */

const default_sizes *const family_defaults[DEVICE_FAMILY_COUNT] = {
    [DEVICE_UNKNOWN] = &modest,
    [DEVICE_INTEL_XE_LP] = &for_128_registers,
    [DEVICE_INTEL_XE_HPG] = &for_128_registers,
    [DEVICE_INTEL_XE2] = &for_128_registers,
    [DEVICE_AMD_GCN] = &for_128_registers,
    [DEVICE_AMD_RDNA] = &for_rdna,
    [DEVICE_ADRENO] = &modest,
    [DEVICE_MALI] = &modest,
    [DEVICE_POWERVR] = &modest,
    [DEVICE_APPLE] = &for_128_registers,
};

_Static_assert((int)PROBLEM_COUNT <= MAX_PROBLEMS, "a device has too little room for its choices");

int problem_value_count(enum problem problem)
{
    int count = 0;
    while (problems[problem].macros[count])
        count++;
    return count;
}

int problem_candidate_count(enum problem problem)
{
    int count = 0;
    while (count < PROBLEM_MAX_CANDIDATES && problems[problem].candidates[count][0])
        count++;
    return count;
}

/* Or -1. */
static int find_candidate(enum problem problem, const int32_t *sizes)
{
    const size_t bytes = (size_t)problem_value_count(problem) * sizeof *sizes;
    for (int i = 0; i < problem_candidate_count(problem); i++)
        if (!memcmp(sizes, problems[problem].candidates[i], bytes))
            return i;
    return -1;
}

int problem_default(const clatch_backend_device *device, enum problem problem)
{
    const default_sizes *own = family_defaults[device->family];
    const int candidate = own ? find_candidate(problem, (*own)[problem]) : 0;
    return candidate < 0 ? 0 : candidate;
}

/* Only a listed candidate is sure to suit its kernel, whatever the file says. */
static void adopt(clatch_backend_device *device, enum problem problem,
                  const struct tuning_entry *entry)
{
    const int candidate = entry->value_count == problem_value_count(problem)
                              ? find_candidate(problem, entry->values)
                              : -1;
    if (candidate >= 0) {
        device->choices[problem] = candidate;
        return;
    }
    device_log(
        device, CLATCH_LOG_WARNING,
        "the tuning file's sizes for \"%s\" are not a known candidate, so the default is used",
        entry->problem);
}

static void adopt_by_name(clatch_backend_device *device, const struct tuning_entry *entry)
{
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        if (typed_equals(typed_trim(entry->problem), problems[problem].name)) {
            adopt(device, problem, entry);
            return;
        }
    error_set("the tuning file's problem \"%s\" is unknown, and skipped; the problems are",
              entry->problem);
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        error_set("%s%s \"%s\"", error_message(), problem ? "," : "", problems[problem].name);
    device_log(device, CLATCH_LOG_WARNING, "%s", error_message());
}

void choices_load(clatch_backend_device *device)
{
    for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
        device->choices[problem] = problem_default(device, problem);
    struct tuning_entry *entries = NULL;
    size_t count = 0;
    if (tuning_file_read(device->config->cache_dir, device->text.identity, &entries, &count))
        device_log(device, CLATCH_LOG_WARNING, "%s", error_message());
    for (size_t i = 0; i < count; i++)
        adopt_by_name(device, &entries[i]);
    free(entries);
}

clatch_status choices_set(clatch_backend_device *device, enum problem problem, int candidate)
{
    struct tuning_entry entry = {.value_count = problem_value_count(problem)};
    snprintf(entry.problem, sizeof entry.problem, "%s", problems[problem].name);
    memcpy(entry.values, problems[problem].candidates[candidate], sizeof entry.values);
    device->choices[problem] = candidate;
    return tuning_file_update(device->config->cache_dir, device->text.identity, &entry);
}

const int32_t *problem_sizes(const struct recipe *recipe, enum problem problem)
{
    const int candidate = is_forced(recipe, problem) ? recipe->forced->candidate
                          : recipe->forced           ? problem_default(recipe->device, problem)
                                                     : recipe->device->choices[problem];
    return problems[problem].candidates[candidate];
}

void define_sizes(struct launch *launch, enum problem problem, const int32_t *sizes)
{
    for (int i = 0; problems[problem].macros[i]; i++)
        define(launch, problems[problem].macros[i], sizes[i]);
}
