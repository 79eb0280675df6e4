/* Attention: on Hopper's tensor cores for prompts, and otherwise the portable kernel. */
#include "opencl/ops/narrowing.h"

enum {
    SCRATCH_BUFFER = 5,
    /* What undoes the scaling of the queries lies in that buffer. */
    QUERY_FACTORS = SCRATCH_BUFFER,
    /* QUERIES in kernels/nvidia/attention_wgmma.cl. */
    WGMMA_QUERIES = 128,
    /* Up to this many queries, the time goes into reading the keys and values. */
    MOST_DECODING_QUERIES = 8,
    MOST_SPLITS = 64,
};

static const struct kernel_family attention_kernel = {
    .name = "attention",
    .sources = {"common/lanes.cl", "common/attention.cl", "attention.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = SCRATCH_BUFFER + 1};
static const struct kernel_family merge_kernel = {
    .name = "attention_merge",
    .sources = {"common/attention.cl", "attention_merge.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = 2};
static const struct kernel_family wgmma_kernel = {
    .name = "attention_wgmma",
    .sources = {"common/lanes.cl", "nvidia/tma.cl", "nvidia/wgmma.cl", "common/attention.cl",
                "nvidia/attention_wgmma.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = SCRATCH_BUFFER + 1,
    .needs_sm90a = true};

static attention_params params_of(const clatch_task *task)
{
    const clatch_operand *out = &task->operands[0], *k = &task->operands[CLATCH_ATTENTION_K];
    return (attention_params){
        .queries = inner_length(out, 1),
        .keys = inner_length(k, 1),
        .heads = (int32_t)inner_length(out, 2),
        .heads_per_kv = (int32_t)(inner_length(out, 2) / inner_length(k, 2)),
        .key_size = (int32_t)inner_length(k, 0),
        .value_size = (int32_t)inner_length(out, 0),
        .splits = 1,
        .causal = task->params.attention.causal != 0,
        .scale = task->params.attention.scale,
    };
}

static void define_output(struct launch *launch, const clatch_task *task)
{
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "CLEARS_NANS", task->params.attention.clears_nans != 0);
}

static bool suits_copy_engine(const clatch_operand *operand, clatch_dtype type)
{
    for (int axis = 1; axis <= 2; axis++)
        if (inner_length(operand, axis) > 1 && inner_stride(operand, axis) <= 0)
            return false;
    return operand->dtype == type && has_row_vectors(operand, 8);
}

bool attention_wgmma_accepts(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    const attention_params params = params_of(task);
    const clatch_dtype type = tensor_core_type(task, task->params.attention.precision);
    const clatch_operand *mask = task_operand(task, CLATCH_ATTENTION_MASK);
    return type && params.queries > MOST_DECODING_QUERIES && params.keys > 0 &&
           params.queries * params.heads + params.keys < INT32_MAX / 4 && params.scale > 0 &&
           suits_copy_engine(&task->operands[CLATCH_ATTENTION_K], type) &&
           suits_copy_engine(&task->operands[CLATCH_ATTENTION_V], type) &&
           has_row_vectors(&task->operands[0], 2) && (!mask || has_row_vectors(mask, 2));
}

clatch_status choose_attention_wgmma(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = params_of(task);
    const clatch_dtype type = task->operands[CLATCH_ATTENTION_K].dtype;
    clatch_task ready = *task;
    clatch_operand *q = &ready.operands[CLATCH_OPERAND_IN];
    const bool scaled = needs_scaling(q->dtype, type);
    if (scaled)
        TRY(scale_to_f16(recipe, &ready, CLATCH_OPERAND_IN, QUERY_FACTORS));
    else if (!suits_copy_engine(q, type))
        TRY(repack(recipe, q, type));
    const int64_t batch = task_batch_count(task);
    const int64_t tiles = params.heads * ceil_div(params.queries, WGMMA_QUERIES);
    params.groups = (int32_t)min_i64(tiles, max_i64(1, recipe->device->info.compute_units / batch));
    params.scratch_offset =
        recipe_scratch(recipe, batch * params.groups * MAPS_PER_GROUP * MAP_BYTES);

    struct launch *launch;
    TRY(add_launch(recipe, &wgmma_kernel, &ready, 384, &launch));
    *(attention_params *)launch_params(launch) = params;
    launch->buffers[SCRATCH_BUFFER] = scratch_memory;
    launch->groups = batch * params.groups;
    /* A tensor map's pitches must be aligned even along an axis of length 1. */
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_ATTENTION_V; place++)
        for (int axis = 1; axis <= 2; axis++)
            if (inner_length(&ready.operands[place], axis) == 1)
                launch->layout.step[place][axis] = 16;
    define(launch, "MMA_TYPE", type);
    define(launch, "SCALED", scaled);
    define_output(launch, task);
    define(launch, "MASK_TYPE", operand_type(task, CLATCH_ATTENTION_MASK));
    define(launch, "KEY_SIZE", round_up(params.key_size, 64));
    define(launch, "VALUE_SIZE", round_up(params.value_size, 64));
    define(launch, "KEYS", max_i64(params.key_size, params.value_size) <= 128 ? 128 : 64);
    return CLATCH_OK;
}

static clatch_status add_merge(struct recipe *recipe, const clatch_task *task,
                               attention_params params)
{
    const int group = group_size(recipe, 128);
    struct launch *launch;
    TRY(add_launch(recipe, &merge_kernel, task, group, &launch));
    *(attention_params *)launch_params(launch) = params;
    launch->buffers[1] = scratch_memory;
    launch->groups = ceil_div(params.items, group);
    define_output(launch, task);
    return CLATCH_OK;
}

/* Whether the local arrays of kernels/attention.cl fit. */
static bool fits(const struct recipe *recipe, const attention_params *params, int64_t group,
                 int64_t rows, int64_t width)
{
    const int64_t floats =
        rows * (params->key_size + group) + group + round_up(params->value_size, group * width);
    return dtype_bytes(CLATCH_F32, floats) <= recipe->device->local_bytes;
}

clatch_status choose_attention_portable(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = params_of(task);
    const bool simd = recipe->lanes->is_serial;
    const bool vectors = has_row_vectors(&task->operands[CLATCH_ATTENTION_K], 8) &&
                         has_row_vectors(&task->operands[CLATCH_ATTENTION_V], 8);
    const int width = vectors ? 8 : 1;
    int group = simd ? 1 : group_size(recipe, params.keys <= 256 ? 256 : 128);
    while (group > 0 && !fits(recipe, &params, group, 1, width))
        group /= 2;
    if (group == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the heads do not fit the device's local memory");
    const int64_t units = recipe->device->info.compute_units, rounds = ceil_div(params.keys, group);
    const int64_t batch = task_batch_count(task), kv_heads = params.heads / params.heads_per_kv;
    const int64_t shared_rows = params.queries * params.heads_per_kv;
    /* Rows that share a group share its loads, but a short cache needs every group it can get. */
    int64_t rows = shared_rows >= 64 ? 8 : shared_rows >= 3 ? 4 : 1;
    if (simd || batch * kv_heads * shared_rows * rounds <= 2 * units)
        rows = 1;
    while (rows > 1 && !fits(recipe, &params, group, rows, width))
        rows /= 2;
    params.groups = (int32_t)ceil_div(shared_rows, rows);
    const int64_t tiles = batch * kv_heads * params.groups;
    const int64_t wanted = simd || tiles >= units ? 1 : min_i64(MOST_SPLITS, 4 * units / tiles);
    params.split_length = group * max_i64(1, ceil_div(rounds, wanted));
    params.splits = (int32_t)max_i64(1, ceil_div(params.keys, params.split_length));
    const int64_t outputs = batch * params.heads * params.queries;
    params.items = outputs * params.value_size;
    if (params.splits > 1)
        params.scratch_offset = recipe_scratch(
            recipe, dtype_bytes(CLATCH_F32, outputs * params.splits * (params.value_size + 2)));

    struct launch *launch;
    TRY(add_launch(recipe, &attention_kernel, task, group, &launch));
    *(attention_params *)launch_params(launch) = params;
    launch->buffers[SCRATCH_BUFFER] = params.splits > 1 ? scratch_memory : NULL;
    launch->groups = tiles * params.splits;
    define_output(launch, task);
    define(launch, "Q_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "K_TYPE", operand_type(task, CLATCH_ATTENTION_K));
    define(launch, "V_TYPE", operand_type(task, CLATCH_ATTENTION_V));
    define(launch, "MASK_TYPE", operand_type(task, CLATCH_ATTENTION_MASK));
    define(launch, "KEY_SIZE", params.key_size);
    define(launch, "VALUE_SIZE", params.value_size);
    define(launch, "WIDTH", width);
    define(launch, "ROWS", rows);
    define(launch, "COLUMN_LANES", min_i64(group, power_of_two_above(params.value_size / width)));
    define(launch, "SPLIT", params.splits > 1);
    return params.splits > 1 ? add_merge(recipe, task, params) : CLATCH_OK;
}

clatch_status choose_attention(struct recipe *recipe, const clatch_task *task)
{
    if (inner_length(&task->operands[0], 2) > INT32_MAX ||
        inner_length(&task->operands[CLATCH_ATTENTION_K], 0) == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the heads are too many, or their keys are empty");
    return choose_target(recipe, FAMILY_ATTENTION, task);
}
