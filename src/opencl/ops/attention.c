#include "opencl/ops/attention.h"

#include <string.h>

static const struct kernel_family merge_kernel = {
    .name = "attention_merge",
    .sources = {ATTENTION_SOURCES, "attention_merge.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = 3,
    .joins_chains = true};

/* A pass keeps the shape of the keys or values that it lacks. */
attention_params attention_params_of(const clatch_task *task)
{
    const clatch_operand *out = &task->operands[0], *k = &task->operands[CLATCH_ATTENTION_K];
    const clatch_operand *slopes = task_operand(task, CLATCH_ATTENTION_SLOPES);
    const clatch_attention_params *given = &task->params.attention;
    return (attention_params){
        .queries = inner_length(out, 1),
        .keys = attention_key_count(task),
        .cache_rows = inner_length(k, 1),
        .slopes_offset = slopes ? slopes->byte_offset : 0,
        .slope_step = slopes ? dtype_bytes(CLATCH_F32, inner_stride(slopes, 0)) : 0,
        .heads = (int32_t)inner_length(out, 2),
        .heads_per_kv = (int32_t)(inner_length(out, 2) / inner_length(k, 2)),
        .key_size = (int32_t)inner_length(k, 0),
        .value_size = (int32_t)inner_length(&task->operands[CLATCH_ATTENTION_V], 0),
        .splits = 1,
        .causal = given->causal != 0,
        .scale = given->scale,
        .soft_cap = given->soft_cap,
        .inverse_cap = given->soft_cap != 0 ? 1 / given->soft_cap : 0,
    };
}

clatch_status add_attention_launch(struct recipe *recipe, const struct kernel_family *family,
                                   const clatch_task *task, const attention_params *params,
                                   int group, struct launch **launch)
{
    const clatch_operand *slopes = task_operand(task, CLATCH_ATTENTION_SLOPES);
    clatch_task laid_out = *task;
    laid_out.operand_count = (int32_t)min_i64(task->operand_count, CLATCH_ATTENTION_SLOPES);
    TRY(add_launch(recipe, family, &laid_out, group, launch));
    *(attention_params *)launch_params(*launch) = *params;
    (*launch)->buffers[CLATCH_ATTENTION_SLOPES] = slopes ? slopes->memory : NULL;
    define(*launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(*launch, "MASK_TYPE", operand_type(task, CLATCH_ATTENTION_MASK));
    define(*launch, "CLEARS_NANS", task->params.attention.clears_nans != 0);
    define(*launch, "SOFT_CAP", task->params.attention.soft_cap != 0);
    define(*launch, "SINKS", task_operand(task, CLATCH_ATTENTION_SINKS) != NULL);
    define(*launch, "SLOPES", slopes != NULL);
    return CLATCH_OK;
}

bool has_quantised_cache(const clatch_task *task)
{
    return dtype_is_quantised(task->operands[CLATCH_ATTENTION_K].dtype) ||
           dtype_is_quantised(task->operands[CLATCH_ATTENTION_V].dtype);
}

static void drop_operand(clatch_task *task, int place)
{
    if (place < task->operand_count)
        task->operands[place].memory = NULL;
}

static clatch_status expand(struct recipe *recipe, clatch_task *task, int place, clatch_dtype type)
{
    clatch_operand *cache = &task->operands[place];
    const clatch_operand *rows = task_operand(task, CLATCH_ATTENTION_KEY_ROWS);
    if (!rows)
        return cache->dtype == type ? CLATCH_OK : repack(recipe, cache, type);
    const int heads = task->batch_rank;
    clatch_task gather = {.kind = CLATCH_TASK_GATHER,
                          .batch_rank = heads + 1,
                          .operand_count = CLATCH_ROWS_INDICES + 1,
                          .operands = {{0}, *cache, *rows}};
    clatch_operand *indices = &gather.operands[CLATCH_ROWS_INDICES];
    layout_append_axis(indices, cache->shape[heads], 0);
    swap_last_axes(indices);
    cache->shape[heads + 1] = inner_length(rows, 0);
    gather.operands[CLATCH_OPERAND_OUT] = *cache = scratch_like(recipe, cache, type, 8, 0);
    return choose_indexed_rows(recipe, &gather);
}

/* As with latent attention, whose values are the first columns of its keys. */
static bool values_lie_in_keys(const clatch_operand *k, const clatch_operand *v)
{
    return k->memory == v->memory && k->byte_offset == v->byte_offset && k->dtype == v->dtype &&
           inner_length(v, 0) <= inner_length(k, 0) &&
           !memcmp(k->strides, v->strides, (size_t)k->rank * sizeof *k->strides);
}

clatch_status expand_cache(struct recipe *recipe, clatch_task *task, clatch_dtype type)
{
    clatch_operand *k = &task->operands[CLATCH_ATTENTION_K], *v = k + 1;
    const int64_t value_size = inner_length(v, 0);
    const bool is_shared = values_lie_in_keys(k, v);
    TRY(expand(recipe, task, CLATCH_ATTENTION_K, type));
    if (is_shared) {
        *v = *k;
        operand_narrow(v, v->rank - 1, 0, value_size);
    } else
        TRY(expand(recipe, task, CLATCH_ATTENTION_V, type));
    drop_operand(task, CLATCH_ATTENTION_KEY_ROWS);
    return CLATCH_OK;
}

clatch_status add_attention_passes(struct recipe *recipe, const clatch_task *task,
                                   chooser *add_pass, clatch_dtype expanded_type)
{
    const clatch_dtype k = task->operands[CLATCH_ATTENTION_K].dtype,
                       v = task->operands[CLATCH_ATTENTION_V].dtype;
    if (k == v || !dtype_is_quantised(k) || !dtype_is_quantised(v))
        return add_pass(recipe, task);
    const attention_params params = attention_params_of(task);
    clatch_task scoring = *task, summing = *task;
    if (params.keys == 0 || dtype_bytes(CLATCH_F32, params.queries * params.heads_per_kv) >
                                dtype_bytes(expanded_type, params.key_size + params.value_size)) {
        TRY(expand_cache(recipe, &summing, expanded_type));
        return add_pass(recipe, &summing);
    }
    clatch_operand scores = task->operands[CLATCH_OPERAND_OUT];
    scores.shape[scores.rank - 1] = params.keys;
    scores = scratch_like(recipe, &scores, CLATCH_F32, 1, 0);

    scoring.operands[CLATCH_OPERAND_OUT] = scores;
    scoring.params.attention.causal = 0;
    drop_operand(&scoring, CLATCH_ATTENTION_V);
    drop_operand(&scoring, CLATCH_ATTENTION_SINKS);
    TRY(add_pass(recipe, &scoring));

    summing.operands[CLATCH_ATTENTION_MASK] = scores;
    summing.operand_count = (int32_t)max_i64(task->operand_count, CLATCH_ATTENTION_MASK + 1);
    summing.params.attention.soft_cap = 0;
    drop_operand(&summing, CLATCH_ATTENTION_K);
    drop_operand(&summing, CLATCH_ATTENTION_SLOPES);
    return add_pass(recipe, &summing);
}

int64_t split_tile_count(const clatch_task *task, const struct split_plan *plan)
{
    const attention_params params = attention_params_of(task);
    return task_batch_count(task) * (params.heads / params.heads_per_kv) * plan->column_slices *
           ceil_div(params.queries * params.heads_per_kv, plan->rows);
}

clatch_status add_merge(struct recipe *recipe, const clatch_task *task,
                        const attention_params *params)
{
    /* Only the output and the sinks matter, so that tasks share the variant. */
    clatch_task merge = *task;
    merge.params.attention.soft_cap = 0;
    for (int place = CLATCH_OPERAND_IN; place < task->operand_count; place++)
        if (place != CLATCH_ATTENTION_SINKS)
            drop_operand(&merge, place);
    const int group = group_size(recipe, 128);
    struct launch *launch;
    TRY(add_attention_launch(recipe, &merge_kernel, &merge, params, group, &launch));
    launch->buffers[1] = scratch_memory;
    launch->buffers[2] = launch->buffers[CLATCH_ATTENTION_SINKS];
    launch->groups = ceil_div(params->items, group);
    return CLATCH_OK;
}

clatch_status add_split_attention(struct recipe *recipe, const struct kernel_family *family,
                                  const clatch_task *task, const struct split_plan *plan,
                                  struct launch **launch)
{
    attention_params params = attention_params_of(task);
    const int64_t rounds = ceil_div(params.keys, plan->round_keys);
    const int64_t wanted = max_i64(1, min_i64(MOST_KEY_SPLITS, plan->wanted_splits));
    const int64_t outputs = task_batch_count(task) * params.heads * params.queries;
    params.groups = (int32_t)ceil_div(params.queries * params.heads_per_kv, plan->rows);
    params.split_length = plan->round_keys * max_i64(1, ceil_div(rounds, wanted));
    params.splits = (int32_t)max_i64(1, ceil_div(params.keys, params.split_length));
    params.items = outputs * params.value_size;
    const bool merges = params.splits > 1 && task_operand(task, CLATCH_ATTENTION_V);
    if (merges)
        params.scratch_offset = recipe_scratch(
            recipe, dtype_bytes(CLATCH_F32, outputs * params.splits * (params.value_size + 2)));

    const size_t index = recipe->count;
    TRY(add_attention_launch(recipe, family, task, &params, plan->group, launch));
    (*launch)->groups = split_tile_count(task, plan) * params.splits;
    define(*launch, "Q_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(*launch, "K_TYPE", operand_type(task, CLATCH_ATTENTION_K));
    define(*launch, "V_TYPE", operand_type(task, CLATCH_ATTENTION_V));
    define(*launch, "KEY_ROWS_TYPE", operand_type(task, CLATCH_ATTENTION_KEY_ROWS));
    define(*launch, "KEY_SIZE", params.key_size);
    define(*launch, "VALUE_SIZE", params.value_size);
    define(*launch, "ROWS", plan->rows);
    define(*launch, "SPLIT", merges);
    define(*launch, "BLOCKS_ALIGNED", false);
    if (merges) {
        (*launch)->buffers[CLATCH_OPERAND_OUT] = scratch_memory;
        TRY(add_merge(recipe, task, &params));
    }
    *launch = &recipe->launches[index];
    return CLATCH_OK;
}

clatch_status choose_attention(struct recipe *recipe, const clatch_task *task)
{
    if (inner_length(&task->operands[0], 2) > INT32_MAX ||
        inner_length(&task->operands[CLATCH_ATTENTION_K], 0) == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the heads are too many, or their keys are empty");
    return choose_target(recipe, FAMILY_ATTENTION, task);
}
