/* Attention for prompts on Hopper's tensor cores. */
#include "opencl/ops/attention.h"

enum {
    WARPGROUP_QUERIES = 64,
    TILE_QUERIES = 2 * WARPGROUP_QUERIES,
    WARPGROUP_COLUMNS = 256,
    MOST_STEP_KEYS = 128,
};

static const struct kernel_family wgmma_kernel = {.name = "attention_wgmma",
                                                  .sources = {PROMPT_ATTENTION_SOURCES,
                                                              "nvidia/tma.cl", "nvidia/wgmma.cl",
                                                              "nvidia/attention_wgmma.cl"},
                                                  .params_bytes = sizeof(attention_params),
                                                  .buffer_count = ATTENTION_BUFFERS,
                                                  .needs_sm90a = true};

bool attention_wgmma_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    /* Such heads would fill half a tile for a single step. */
    const bool is_small = params.queries <= WARPGROUP_QUERIES && params.keys <= MOST_STEP_KEYS &&
                          attention_tiles_accepts(recipe, task);
    return !is_small && params.value_size <= 2 * WARPGROUP_COLUMNS &&
           is_prompt_for_tensor_cores(recipe, task);
}

/* Whether the two warpgroups split the values' columns rather than the queries. They then compute
 * the same scores, but long heads fit, and a small task has twice the tiles. */
static bool shares_queries(const struct recipe *recipe, const attention_params *params,
                           int64_t batch)
{
    const int64_t tiles = batch * params->heads * ceil_div(params->queries, WARPGROUP_QUERIES);
    return max_i64(params->key_size, params->value_size) > WARPGROUP_COLUMNS ||
           (params->value_size > WARPGROUP_COLUMNS / 2 &&
            tiles <= recipe->device->info.compute_units);
}

clatch_status choose_attention_wgmma(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = attention_params_of(task);
    const int64_t batch = task_batch_count(task);
    const int64_t column_parts = shares_queries(recipe, &params, batch) ? 2 : 1;
    const int64_t queries = TILE_QUERIES / column_parts;
    const int64_t columns = round_up(ceil_div(params.value_size, column_parts), 32 * column_parts);
    const int64_t tiles = params.heads * ceil_div(params.queries, queries);
    params.groups = (int32_t)min_i64(tiles, max_i64(1, recipe->device->info.compute_units / batch));
    params.scratch_offset =
        recipe_scratch(recipe, batch * params.groups * MAPS_PER_GROUP * MAP_BYTES);

    struct launch *launch;
    TRY(add_prompt_launch(recipe, &wgmma_kernel, task, &params, 384, &launch));
    launch->groups = batch * params.groups;
    define(launch, "QUERIES", queries);
    define(launch, "KEY_SIZE", round_up(params.key_size, 64));
    define(launch, "KEY_DEPTH", round_up(params.key_size, 16));
    define(launch, "VALUE_SIZE", round_up(column_parts * columns, 64));
    define(launch, "COLUMNS", columns);
    /* Two stages of keys and of values must fit in shared memory beside the queries. */
    const int64_t longest = max_i64(params.key_size, params.value_size);
    define(launch, "KEYS", MOST_STEP_KEYS / (longest <= 128 ? 1 : longest <= 256 ? 2 : 4));
    return CLATCH_OK;
}
