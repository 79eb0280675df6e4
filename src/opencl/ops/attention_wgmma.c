/* Attention on Hopper's tensor cores: for prompts, and for few queries on a long cache. */
#include "opencl/ops/attention.h"

enum {
    WARPGROUP_QUERIES = 64,
    TILE_QUERIES = 2 * WARPGROUP_QUERIES,
    WARPGROUP_COLUMNS = 256,
    MOST_STEP_KEYS = 128,
    WARPGROUP = 128,
    /* Splits repay their second launch on so many keys, if attention_mma would take their rows in
     * several tiles or if the cache is large. */
    LEAST_SPLIT_KEYS = 2048,
    ROWS_OF_ATTENTION_MMA = 16,
    LARGE_CACHE_ELEMENTS = 48 << 20,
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

/* Two stages of keys and of values must fit in shared memory beside the queries. */
static int64_t step_keys(const attention_params *params)
{
    const int64_t longest = max_i64(params->key_size, params->value_size);
    return MOST_STEP_KEYS / (longest <= 128 ? 1 : longest <= 256 ? 2 : 4);
}

struct design {
    int64_t queries, column_parts;
    bool is_split;
};

static clatch_status add_kernel(struct recipe *recipe, const clatch_task *task,
                                attention_params params, struct design design)
{
    const int64_t groups = task_batch_count(task) * params.groups;
    const int64_t columns =
        round_up(ceil_div(params.value_size, design.column_parts), 32 * design.column_parts);
    params.scratch_offset = recipe_scratch(recipe, groups * MAPS_PER_GROUP * MAP_BYTES);
    /* One more warpgroup loads. */
    const int64_t warpgroups = design.queries / WARPGROUP_QUERIES * design.column_parts + 1;
    struct launch *launch;
    TRY(add_prompt_launch(recipe, &wgmma_kernel, task, &params, (int)warpgroups * WARPGROUP,
                          &launch));
    launch->groups = groups;
    define(launch, "SPLIT", design.is_split);
    define(launch, "QUERIES", design.queries);
    define(launch, "KEY_SIZE", round_up(params.key_size, 64));
    define(launch, "KEY_DEPTH", round_up(params.key_size, 16));
    define(launch, "VALUE_SIZE", round_up(design.column_parts * columns, 64));
    define(launch, "COLUMNS", columns);
    define(launch, "KEYS", step_keys(&params));
    return CLATCH_OK;
}

clatch_status choose_attention_wgmma(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = attention_params_of(task);
    const int64_t batch = task_batch_count(task);
    const int64_t column_parts = shares_queries(recipe, &params, batch) ? 2 : 1;
    const struct design design = {TILE_QUERIES / column_parts, column_parts, false};
    const int64_t tiles = params.heads * ceil_div(params.queries, design.queries);
    params.groups = (int32_t)min_i64(tiles, max_i64(1, recipe->device->info.compute_units / batch));
    return add_kernel(recipe, task, params, design);
}

static struct design split_design(const attention_params *params)
{
    if (max_i64(params->key_size, params->value_size) > WARPGROUP_COLUMNS)
        return (struct design){WARPGROUP_QUERIES, 2, true};
    const bool fits_one = params->queries * params->heads_per_kv <= WARPGROUP_QUERIES;
    return (struct design){fits_one ? WARPGROUP_QUERIES : TILE_QUERIES, 1, true};
}

bool split_wgmma_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const bool repays = params.queries * params.heads_per_kv > ROWS_OF_ATTENTION_MMA ||
                        layout_count(&task->operands[CLATCH_ATTENTION_K]) +
                                layout_count(&task->operands[CLATCH_ATTENTION_V]) >=
                            LARGE_CACHE_ELEMENTS;
    return repays && params.queries <= WARPGROUP_QUERIES && params.keys >= LEAST_SPLIT_KEYS &&
           params.value_size <= 2 * WARPGROUP_COLUMNS && !has_quantised_cache(task) &&
           !task_operand(task, CLATCH_ATTENTION_KEY_ROWS) && suits_prompt_kernels(recipe, task);
}

clatch_status choose_split_wgmma(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = attention_params_of(task);
    const struct design design = split_design(&params);
    const int64_t tiles = params.heads / params.heads_per_kv *
                          ceil_div(params.heads_per_kv, design.queries / params.queries);
    const int64_t room = recipe->device->info.compute_units / (task_batch_count(task) * tiles);
    params.split_length = round_up(ceil_div(params.keys, max_i64(1, room)), step_keys(&params));
    params.splits = (int32_t)ceil_div(params.keys, params.split_length);
    params.groups = (int32_t)(tiles * params.splits);

    clatch_task partial = *task;
    clatch_operand *sums = &partial.operands[CLATCH_OPERAND_OUT];
    params.items = layout_count(sums);
    sums->shape[sums->rank - 1] = (int64_t)params.splits * (params.value_size + 2);
    *sums = scratch_like(recipe, sums, CLATCH_F32, 1, 0);
    if (task_operand(task, CLATCH_ATTENTION_SINKS))
        partial.operands[CLATCH_ATTENTION_SINKS].memory = NULL;
    TRY(add_kernel(recipe, &partial, params, design));
    params.scratch_offset = sums->byte_offset;
    return add_merge(recipe, task, &params);
}
