/* Attention for prompts on Hopper's tensor cores. */
#include "opencl/ops/attention.h"

enum {
    /* Once rows are gathered, their place serves for scratch memory. What undoes the scaling of the
     * queries lies there. */
    SCRATCH_BUFFER = CLATCH_ATTENTION_KEY_ROWS,
    QUERY_FACTORS = SCRATCH_BUFFER,
    WARPGROUP_QUERIES = 64,
    TILE_QUERIES = 2 * WARPGROUP_QUERIES,
    WARPGROUP_COLUMNS = 256,
    /* Up to this many queries, the time goes into reading the keys and values. */
    MOST_DECODING_QUERIES = 8,
    LONG_CACHE_KEYS = 1024,
    /* attention_mma does this many queries in the time that a tile takes here. */
    SPLIT_ROWS_FOR_A_TILE = 16,
};

static const struct kernel_family wgmma_kernel = {.name = "attention_wgmma",
                                                  .sources = {"common/lanes.cl", "nvidia/tma.cl",
                                                              "nvidia/wgmma.cl", ATTENTION_SOURCES,
                                                              "nvidia/attention_wgmma.cl"},
                                                  .params_bytes = sizeof(attention_params),
                                                  .buffer_count = ATTENTION_BUFFERS,
                                                  .needs_sm90a = true};

static bool suits_copy_engine(const clatch_operand *operand, clatch_dtype type)
{
    for (int axis = 1; axis <= 2; axis++)
        if (inner_length(operand, axis) > 1 && inner_stride(operand, axis) <= 0)
            return false;
    return operand->dtype == type && has_row_vectors(operand, 8);
}

/* That of both products, or 0. */
static clatch_dtype product_type(const clatch_task *task)
{
    const clatch_precision precision = task->params.attention.precision;
    if (has_quantised_cache(task))
        return precision == CLATCH_PRECISION_EXACT ? 0 : CLATCH_BF16;
    return tensor_core_type(task, precision);
}

/* Whether the keys or values will suit the copy engine after expand_cache. */
static bool will_suit(const clatch_task *task, int place, clatch_dtype type)
{
    const clatch_operand *cache = &task->operands[place];
    const bool is_copied = cache->dtype == type
                               ? task_operand(task, CLATCH_ATTENTION_KEY_ROWS) != NULL
                               : has_quantised_cache(task);
    return is_copied ? inner_length(cache, 0) % 8 == 0 &&
                           (inner_length(cache, 2) == 1 || inner_stride(cache, 2) != 0)
                     : suits_copy_engine(cache, type);
}

/* This kernel does not split the keys, so few queries on a long cache leave most units idle. */
static bool is_better_split(const struct recipe *recipe, const clatch_task *task,
                            const attention_params *params)
{
    const int64_t heads = task_batch_count(task) * params->heads;
    const int64_t tiles = heads * ceil_div(params->queries, TILE_QUERIES);
    return params->keys >= LONG_CACHE_KEYS && attention_mma_accepts(recipe, task) &&
           heads * params->queries <=
               SPLIT_ROWS_FOR_A_TILE * max_i64(tiles, recipe->device->info.compute_units);
}

bool attention_wgmma_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const clatch_dtype type = product_type(task);
    const clatch_operand *mask = task_operand(task, CLATCH_ATTENTION_MASK);
    return type && params.queries > MOST_DECODING_QUERIES && params.keys > 0 &&
           params.queries * params.heads + params.keys < INT32_MAX / 4 && params.scale > 0 &&
           params.value_size <= 2 * WARPGROUP_COLUMNS &&
           will_suit(task, CLATCH_ATTENTION_K, type) && will_suit(task, CLATCH_ATTENTION_V, type) &&
           has_row_vectors(&task->operands[0], 2) && (!mask || has_row_vectors(mask, 2)) &&
           !is_better_split(recipe, task, &params);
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
    const clatch_dtype type = product_type(task);
    clatch_task ready = *task;
    TRY(expand_cache(recipe, &ready, type));
    clatch_operand *q = &ready.operands[CLATCH_OPERAND_IN];
    const bool scaled = needs_scaling(q->dtype, type);
    if (scaled)
        TRY(scale_to_f16(recipe, &ready, CLATCH_OPERAND_IN, QUERY_FACTORS));
    else if (!suits_copy_engine(q, type))
        TRY(repack(recipe, q, type));
    const int64_t batch = task_batch_count(task);
    const int64_t column_parts = shares_queries(recipe, &params, batch) ? 2 : 1;
    const int64_t queries = TILE_QUERIES / column_parts;
    const int64_t columns = round_up(ceil_div(params.value_size, column_parts), 64);
    const int64_t tiles = params.heads * ceil_div(params.queries, queries);
    params.groups = (int32_t)min_i64(tiles, max_i64(1, recipe->device->info.compute_units / batch));
    params.scratch_offset =
        recipe_scratch(recipe, batch * params.groups * MAPS_PER_GROUP * MAP_BYTES);

    struct launch *launch;
    TRY(add_attention_launch(recipe, &wgmma_kernel, &ready, &params, 384, &launch));
    launch->buffers[SCRATCH_BUFFER] = scratch_memory;
    launch->groups = batch * params.groups;
    /* A tensor map's pitches must be aligned even along an axis of length 1. */
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_ATTENTION_V; place++)
        for (int axis = 1; axis <= 2; axis++)
            if (inner_length(&ready.operands[place], axis) == 1)
                launch->layout.step[place][axis] = 16;
    define(launch, "MMA_TYPE", type);
    define(launch, "SCALED", scaled);
    define(launch, "QUERIES", queries);
    define(launch, "KEY_SIZE", round_up(params.key_size, 64));
    define(launch, "VALUE_SIZE", column_parts * columns);
    define(launch, "COLUMNS", columns);
    /* Two stages of keys and of values must fit in shared memory beside the queries. */
    const int64_t longest = max_i64(params.key_size, params.value_size);
    define(launch, "KEYS", longest <= 128 ? 128 : longest <= 256 ? 64 : 32);
    return CLATCH_OK;
}
