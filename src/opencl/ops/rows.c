/* Ops that treat each row by itself: norms, softmax and RoPE. */
#include "base/numbers.h"
#include "opencl/ops/narrowing.h"

#include <math.h>

enum {
    VECTORS_PER_LANE = 4,
    /* Scalars need more loads in flight, but no fewer lanes than read whole lines together. */
    MOST_SCALARS_PER_LANE = 16,
    LINE_LANES = 16,
};

static const struct kernel_family norm_kernel = {
    .name = "row_norm",
    .sources = {"common/lanes.cl", "common/row.cl", "row_norm.cl"},
    .params_bytes = sizeof(row_params),
    .buffer_count = NORM_POWERS + 1,
    .joins_chains = true};
static const struct kernel_family softmax_kernel = {
    .name = "softmax",
    .sources = {"common/lanes.cl", "common/row.cl", "softmax.cl"},
    .params_bytes = sizeof(row_params),
    .buffer_count = 3,
    .joins_chains = true};
static const struct kernel_family rope_kernel = {.name = "rope",
                                                 .sources = {"common/lanes.cl", "rope.cl"},
                                                 .params_bytes = sizeof(rope_params),
                                                 .buffer_count = CLATCH_ROPE_GAIN + 1,
                                                 .joins_chains = true};

static bool has_vectors_in_rows(const clatch_task *task, int width)
{
    for (int place = 0; place < task->operand_count; place++)
        if (task_operand(task, place) && task->operands[place].rank > task->batch_rank &&
            !has_vectors(&task->operands[place], task->batch_rank, width))
            return false;
    return true;
}

static clatch_status add_row_launch(struct recipe *recipe, const struct kernel_family *family,
                                    const clatch_task *task, float scalar, struct launch **launch)
{
    /* The kept vectors are f32, so what decides is how many of them the input needs. */
    const int natural = task->operands[CLATCH_OPERAND_IN].dtype == CLATCH_F32 ? 4 : 8;
    const int width = has_vectors_in_rows(task, natural) ? natural : 1;
    const bool shares_scalars = width == 1 && !recipe->lanes->is_serial;
    const int64_t length = inner_length(&task->operands[0], 0);
    int64_t kept = VECTORS_PER_LANE, lanes = power_of_two_above(ceil_div(length, width * kept));
    while (shares_scalars && kept < MOST_SCALARS_PER_LANE && lanes > LINE_LANES) {
        kept *= 2;
        lanes /= 2;
    }
    const int64_t wanted = max_i64(128, min_i64(lanes, 1024));
    const int group = group_size_with_local(recipe, wanted, sizeof(float));
    TRY(add_launch(recipe, family, task, group, launch));
    row_params *params = launch_params(*launch);
    *params = (row_params){task_batch_count(task), length, (int32_t)min_i64(lanes, group), scalar};
    (*launch)->groups = ceil_div(params->rows, group / params->lanes);
    define(*launch, "WIDTH", width);
    define(*launch, "KEPT", kept);
    define(*launch, "ADJACENT", width > 1 || (shares_scalars && has_vectors_in_rows(task, 1)));
    define(*launch, "FIXED_LANES", shares_scalars && lanes >= LINE_LANES ? params->lanes : 0);
    define(*launch, "LONG_ROWS", lanes > group);
    define(*launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(*launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    return CLATCH_OK;
}

clatch_status choose_norm(struct recipe *recipe, const clatch_task *task)
{
    struct launch *launch;
    TRY(add_row_launch(recipe, &norm_kernel, task, task->params.norm_epsilon, &launch));
    define(launch, "WEIGHT_TYPE", operand_type(task, CLATCH_NORM_WEIGHT));
    define(launch, "RESIDUAL_TYPE", operand_type(task, CLATCH_NORM_RESIDUAL));
    define(launch, "SUM_TYPE", operand_type(task, CLATCH_NORM_SUM));
    define(launch, "BIAS_TYPE", operand_type(task, CLATCH_NORM_BIAS));
    define(launch, "CENTRED", task->kind == CLATCH_TASK_LAYER_NORM);
    define(launch, "NORMALISES", task->kind != CLATCH_TASK_COPY);
    define(launch, "SCALED", task_operand(task, NORM_POWERS) != NULL);
    return CLATCH_OK;
}

clatch_status choose_softmax(struct recipe *recipe, const clatch_task *task)
{
    struct launch *launch;
    TRY(add_row_launch(recipe, &softmax_kernel, task, task->params.softmax_scale, &launch));
    define(launch, "MASK_TYPE", operand_type(task, CLATCH_SOFTMAX_MASK));
    return CLATCH_OK;
}

clatch_status choose_rope(struct recipe *recipe, const clatch_task *task)
{
    const clatch_rope_params *rope = &task->params.rope;
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    const int group = group_size_with_local(recipe, 128, sizeof(float));
    struct launch *launch;
    TRY(add_launch(recipe, &rope_kernel, task, group, &launch));
    const int64_t length = inner_length(out, 0);
    const int64_t pairs = ceil_div(length, 2);
    const int64_t lanes =
        task_operand(task, CLATCH_ROPE_GAIN) ? min_i64(power_of_two_above(pairs), group) : pairs;
    const double speed = rope->position_scale / (2 * PI);
    const double ratio = pow(rope->base, -2 / (double)rope->dimensions);
    rope_params *params = launch_params(launch);
    *params = (rope_params){
        .items = task_batch_count(task) * lanes,
        .lanes = lanes,
        .length = length,
        .first_rotated = rope->offset / 2,
        .last_component = task_operand(task, CLATCH_ROPE_COMPONENTS)
                              ? inner_length(&task->operands[CLATCH_ROPE_POSITIONS], 0) - 1
                              : 0,
        .rotated_pairs = rope->dimensions / 2,
        .index_stride = dtype_bytes(out->dtype, rope->index_stride),
        .index_limit = rope->index_limit,
        .first_speed = {(float)speed, (float)(speed - (float)speed)},
        .ratio = {(float)ratio, (float)(ratio - (float)ratio)},
        .magnitude = rope->magnitude,
        .norm_epsilon = rope->norm_epsilon,
        .halves = rope->layout == CLATCH_ROPE_HALVES,
    };
    launch->groups = ceil_div(params->items, group);
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "POSITION_TYPE", operand_type(task, CLATCH_ROPE_POSITIONS));
    define(launch, "DIVISOR_TYPE", operand_type(task, CLATCH_ROPE_DIVISORS));
    define(launch, "INDEX_TYPE", operand_type(task, CLATCH_ROPE_INDICES));
    define(launch, "COMPONENT_TYPE", operand_type(task, CLATCH_ROPE_COMPONENTS));
    define(launch, "GAIN_TYPE", operand_type(task, CLATCH_ROPE_GAIN));
    return CLATCH_OK;
}
