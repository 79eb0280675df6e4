/* Reductions. A long one with few outputs is split over groups, and the parts are reduced again. */
#include "opencl/ops/choose.h"

enum {
    /* IN_FLIGHT in kernels/reduce.cl. */
    LOADS_IN_FLIGHT = 4,
    /* Also bounds the terms that one work-item adds in a row, and so the rounding error. */
    MOST_ROUNDS = 256,
    LEAST_ROUNDS = 4,
};

static const struct kernel_family reduce_kernel = {.name = "reduce",
                                                   .sources = {source_lanes, source_reduce},
                                                   .params_bytes = sizeof(reduce_params),
                                                   .buffer_count = 2};

struct shape {
    bool across;
    int width, group;
    reduce_params params;
};

static struct shape shape_of(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *out = &task->operands[0], *x = &task->operands[CLATCH_OPERAND_IN];
    const int kept = task->batch_rank, width = x->dtype == CLATCH_F32 ? 4 : 8;
    struct shape shape = {.across =
                              kept > 0 && x->strides[kept - 1] == 1 && inner_stride(x, 0) != 1,
                          .group = has_tier(recipe, TIER_SIMD) ? 1 : group_size(recipe, 256)};
    const bool vectors = shape.across
                             ? has_vectors(x, kept - 1, width) && has_vectors(out, kept - 1, width)
                             : has_vectors(x, x->rank - 1, width);
    shape.width = vectors ? width : 1;

    reduce_params *params = &shape.params;
    for (int axis = 0; axis < x->rank - kept; axis++) {
        const int64_t step = axis == 0 && !shape.across ? shape.width : 1;
        params->axis_length[axis] = inner_length(x, axis) / step;
        params->axis_stride[axis] = dtype_bytes(x->dtype, inner_stride(x, axis)) * step;
    }
    params->outputs = task_batch_count(task) / (shape.across ? shape.width : 1);
    params->length = operand_span(x, kept, x->rank) / (shape.across ? 1 : shape.width);
    /* Across outputs, a warp's neighbours read whole cache lines. Along a row, the fewest lanes
     * that do so have the least to exchange, if there are rows enough to fill the device. */
    const int64_t units = recipe->device->info.compute_units;
    const int64_t side_by_side = shape.across ? min_i64(power_of_two_above(params->outputs), 32)
                                 : params->outputs >= 64 * units ? 8
                                                                 : 1;
    params->lanes = (int32_t)min_i64(max_i64(1, shape.group / side_by_side),
                                     power_of_two_above(ceil_div(params->length, LOADS_IN_FLIGHT)));

    const int64_t round = (int64_t)params->lanes * LOADS_IN_FLIGHT;
    const int64_t tiles = ceil_div(params->outputs, shape.group / params->lanes);
    const int64_t wanted = tiles >= 4 * units ? 1 : ceil_div(16 * units, tiles);
    const int64_t rounds = ceil_div(ceil_div(params->length, round), wanted);
    params->split_length = round * max_i64(LEAST_ROUNDS, min_i64(rounds, MOST_ROUNDS));
    params->splits = (int32_t)max_i64(1, ceil_div(params->length, params->split_length));
    return shape;
}

static clatch_status add_reduce(struct recipe *recipe, const clatch_task *task,
                                const struct shape *shape, int64_t split_stride, float divisor)
{
    const clatch_reduction reduction = task->params.reduce.reduction;
    struct launch *launch;
    TRY(add_launch(recipe, &reduce_kernel, task, shape->group, &launch));
    launch->params.reduce = shape->params;
    launch->params.reduce.divisor = divisor;
    launch->layout.step[0][0] = split_stride;
    if (shape->across) {
        launch->layout.batch[0].length /= shape->width;
        launch->layout.batch[0].stride[0] *= shape->width;
        launch->layout.batch[0].stride[1] *= shape->width;
    }
    launch->groups =
        ceil_div(shape->params.outputs, shape->group / shape->params.lanes) * shape->params.splits;
    define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "REDUCTION", reduction == CLATCH_REDUCE_MEAN ? CLATCH_REDUCE_SUM : reduction);
    define(launch, "REDUCED_AXES", task->operands[CLATCH_OPERAND_IN].rank - task->batch_rank);
    define(launch, "WIDTH", shape->width);
    define(launch, "ACROSS", shape->across);
    return CLATCH_OK;
}

clatch_status choose_reduce(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const int kept = task->batch_rank;
    const bool mean = task->params.reduce.reduction == CLATCH_REDUCE_MEAN;
    const float divisor = mean ? (float)operand_span(x, kept, x->rank) : 1;
    const int64_t outputs = task_batch_count(task);

    for (clatch_task pass = *task;;) {
        const struct shape shape = shape_of(recipe, &pass);
        if (shape.params.splits == 1)
            return add_reduce(recipe, &pass, &shape, 0, divisor);
        const int64_t split_bytes = dtype_bytes(CLATCH_F32, outputs);
        clatch_operand parts = scratch_like(recipe, &task->operands[0], CLATCH_F32, 1, 0);
        recipe_scratch(recipe, (shape.params.splits - 1) * split_bytes);
        pass.operands[0] = parts;
        TRY(add_reduce(recipe, &pass, &shape, split_bytes, 1));

        parts.rank++;
        parts.shape[kept] = shape.params.splits;
        parts.strides[kept] = outputs;
        pass.operands[0] = task->operands[0];
        pass.operands[CLATCH_OPERAND_IN] = parts;
    }
}
