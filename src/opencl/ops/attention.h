/* What the choosers of attention's kernels share. */
#pragma once

#include "backend/attention.h"
#include "opencl/ops/narrowing.h"

/* It needs the types of params.h. */
#include "common/attention_params.h"

enum {
    ATTENTION_BUFFERS = CLATCH_ATTENTION_SLOPES + 1,
    MOST_KEY_SPLITS = 64,
    /* From here on, splitting the keys among groups repays. */
    LONG_CACHE_KEYS = 1024,
};

#define ATTENTION_SOURCES "common/attention_params.h", "common/attention.cl"
#define PROMPT_ATTENTION_SOURCES ATTENTION_SOURCES, "nvidia/softmax_rows.cl"
#define SPLIT_ATTENTION_SOURCES \
    "common/lanes.cl", "common/quantised.cl", ATTENTION_SOURCES, "common/attention_splits.cl"

condition attention_wgmma_accepts, split_wgmma_accepts, attention_tiles_accepts,
    attention_mma_accepts, attention_matrix_accepts;
chooser choose_attention_wgmma, choose_split_wgmma, choose_attention_tiles, choose_attention_mma,
    choose_attention_matrix, choose_attention_portable;

/* For dropout and gradients. */
condition attention_passes_accept;
chooser choose_attention_passes, choose_attention_products;

/* For one split. */
attention_params attention_params_of(const clatch_task *task);

/* They round the softmax weights. */
static inline bool gains_by_matrix_units(const attention_params *params)
{
    return params->keys > 0 && max_i64(params->keys, params->key_size) >= LEAST_DEPTH_TO_ROUND;
}

/* add_launch, with the parameters and the macros of kernels/common/attention.cl. */
clatch_status add_attention_launch(struct recipe *recipe, const struct kernel_family *family,
                                   const clatch_task *task, const attention_params *params,
                                   int group, struct launch **launch);

/* Joins the splits that lie at `params->scratch_offset` into `params->items` outputs. */
clatch_status add_merge(struct recipe *recipe, const clatch_task *task,
                        const attention_params *params);

bool has_quantised_cache(const clatch_task *task);

/* Replaces the keys and values by copies of `type` in scratch memory, with `key_rows` applied. One
 * that needs neither a cast nor a gather stays. */
clatch_status expand_cache(struct recipe *recipe, clatch_task *task, clatch_dtype type);

/* For the kernels that take prompts on matrix units. The launch has its inputs in one 16-bit type,
 * with aligned rows. */
condition suits_prompt_kernels, is_prompt_for_tensor_cores;
clatch_status add_prompt_launch(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *task, const attention_params *params, int group,
                                struct launch **launch);

/* The rest is for the kernels of kernels/common/attention_splits.cl. */

/* Calls `add_pass` once, or twice for two quantised types. Where the scores between the passes
 * would take more room than a copy of the cache, it makes that copy, of `expanded_type`. */
clatch_status add_attention_passes(struct recipe *recipe, const clatch_task *task,
                                   chooser *add_pass, clatch_dtype expanded_type);

/* How a kernel divides a pass among its work-groups. */
struct split_plan {
    int group, rows;
    /* Groups that differ only in the columns of the values. */
    int64_t column_slices;
    /* A split is a whole number of rounds of keys. */
    int64_t round_keys, wanted_splits;
};

/* The groups of one split. */
int64_t split_tile_count(const clatch_task *task, const struct split_plan *plan);

/* Adds the kernel, and a merge if it needs one. `*launch` is the kernel's. */
clatch_status add_split_attention(struct recipe *recipe, const struct kernel_family *family,
                                  const clatch_task *task, const struct split_plan *plan,
                                  struct launch **launch);
