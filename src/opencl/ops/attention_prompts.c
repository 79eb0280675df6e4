/* What the choosers share whose kernels take prompts on matrix units. */
#include "opencl/ops/attention.h"

enum {
    /* Once rows are gathered, their place serves for scratch memory. What undoes the scaling of the
     * queries lies there. */
    SCRATCH_BUFFER = CLATCH_ATTENTION_KEY_ROWS,
    QUERY_FACTORS = SCRATCH_BUFFER,
    /* Up to this many queries, the time goes into reading the keys and values. */
    MOST_DECODING_QUERIES = 8,
    /* attention_mma does so many queries in the time that a tile takes here. */
    TILE_QUERIES = 128,
    SPLIT_ROWS_FOR_A_TILE = 16,
};

static bool has_aligned_rows(const clatch_operand *operand, clatch_dtype type)
{
    for (int axis = 1; axis <= 2; axis++)
        if (inner_length(operand, axis) > 1 && inner_stride(operand, axis) <= 0)
            return false;
    return operand->dtype == type && has_row_vectors(operand, 8);
}

/* That of both products, or 0. */
static clatch_dtype product_type(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_precision precision = task->params.attention.precision;
    if (has_quantised_cache(task))
        return precision != CLATCH_PRECISION_EXACT && tensor_cores_take(recipe, CLATCH_BF16)
                   ? CLATCH_BF16
                   : 0;
    return tensor_core_type(recipe, task, precision);
}

/* Whether the keys or values will have them after expand_cache. */
static bool will_have_aligned_rows(const clatch_task *task, int place, clatch_dtype type)
{
    const clatch_operand *cache = &task->operands[place];
    const bool is_copied = cache->dtype == type
                               ? task_operand(task, CLATCH_ATTENTION_KEY_ROWS) != NULL
                               : has_quantised_cache(task);
    return is_copied ? inner_length(cache, 0) % 8 == 0 &&
                           (inner_length(cache, 2) == 1 || inner_stride(cache, 2) != 0)
                     : has_aligned_rows(cache, type);
}

/* A prompt's tile has one head and all keys, so few queries are better left to attention_mma. */
static bool leaves_units_idle(const struct recipe *recipe, const clatch_task *task,
                              const attention_params *params)
{
    const int64_t heads = task_batch_count(task) * params->heads, rows = heads * params->queries;
    const int64_t units = recipe->device->info.compute_units;
    const int64_t tiles = heads * ceil_div(params->queries, TILE_QUERIES);
    const bool are_few =
        params->keys >= LONG_CACHE_KEYS
            ? rows <= SPLIT_ROWS_FOR_A_TILE * max_i64(tiles, units)
            : params->queries <= SPLIT_ROWS_FOR_A_TILE && rows <= MOST_DECODING_QUERIES * units;
    return are_few && attention_mma_accepts(recipe, task);
}

bool suits_prompt_kernels(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const clatch_dtype type = product_type(recipe, task);
    const clatch_operand *mask = task_operand(task, CLATCH_ATTENTION_MASK);
    return type && gains_by_matrix_units(&params) &&
           params.queries * params.heads + params.keys < INT32_MAX / 4 && params.scale > 0 &&
           will_have_aligned_rows(task, CLATCH_ATTENTION_K, type) &&
           will_have_aligned_rows(task, CLATCH_ATTENTION_V, type) &&
           has_row_vectors(&task->operands[0], 2) && (!mask || inner_stride(mask, 0) == 1);
}

bool is_prompt_for_tensor_cores(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    return params.queries > MOST_DECODING_QUERIES && suits_prompt_kernels(recipe, task) &&
           !leaves_units_idle(recipe, task, &params);
}

clatch_status add_prompt_launch(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *task, const attention_params *params, int group,
                                struct launch **launch)
{
    const clatch_dtype type = product_type(recipe, task);
    clatch_task ready = *task;
    TRY(expand_cache(recipe, &ready, type));
    clatch_operand *q = &ready.operands[CLATCH_OPERAND_IN];
    const bool scaled = needs_scaling(q->dtype, type);
    if (scaled)
        TRY(scale_to_f16(recipe, &ready, CLATCH_OPERAND_IN, QUERY_FACTORS));
    else if (!has_aligned_rows(q, type))
        TRY(repack(recipe, q, type));
    TRY(add_attention_launch(recipe, family, &ready, params, group, launch));
    (*launch)->buffers[SCRATCH_BUFFER] = scratch_memory;
    /* A tensor map's pitches must be aligned even along an axis of length 1. */
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_ATTENTION_V; place++)
        for (int axis = 1; axis <= 2; axis++)
            if (inner_length(&ready.operands[place], axis) == 1)
                (*launch)->layout.step[place][axis] = 16;
    define(*launch, "MMA_TYPE", type);
    define(*launch, "SCALED", scaled);
    const clatch_operand *mask = task_operand(task, CLATCH_ATTENTION_MASK);
    define(*launch, "MASK_IN_PAIRS", mask && has_row_vectors(mask, 2));
    return CLATCH_OK;
}
