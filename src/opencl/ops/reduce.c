/* Reductions. A long one with few outputs is split over groups, and the parts are merged again. */
#include "opencl/ops/reduce.h"

enum {
    /* IN_FLIGHT in kernels/common/parts.cl. */
    LOADS_IN_FLIGHT = 4,
    /* Also bounds the terms that one work-item adds in a row, and so the rounding error. */
    MOST_ROUNDS = 64,
    MOST_MERGING_ROUNDS = 16,
    LEAST_ROUNDS = 4,
    /* What a work-item may bring to the group's local memory. */
    MOST_EXCHANGED_BYTES = 64,
};

static const struct kernel_family reduce_kernel = {
    .name = "reduce",
    .sources = {"common/typed.cl", "common/arithmetic.cl", "common/parts.cl", "reduce.cl"},
    .params_bytes = sizeof(reduce_params),
    .buffer_count = 3,
    .divides_exactly = true,
    .joins_chains = true};

/* A reduction in the kernel's terms, where fewer kinds are needed. */
struct method {
    clatch_reduction reduction;
    clatch_dtype terms, arithmetic;
    clatch_map_constant divisor;
};

/* One launch. Its task holds parts as bytes. */
struct pass {
    clatch_task task;
    bool reads_parts, writes_parts, across;
    int width, group;
    reduce_params params;
};

static struct method method_of(const clatch_reduce_params *reduce)
{
    const clatch_reduction asked = reduce->reduction;
    if (asked == CLATCH_REDUCE_ALL)
        return (struct method){CLATCH_REDUCE_MIN, CLATCH_BOOL, CLATCH_U64, {0}};
    if (asked == CLATCH_REDUCE_ANY)
        return (struct method){CLATCH_REDUCE_MAX, CLATCH_BOOL, CLATCH_U64, {0}};
    const bool wraps = asked == CLATCH_REDUCE_SUM || asked == CLATCH_REDUCE_PROD;
    const bool is_mean = asked == CLATCH_REDUCE_MEAN;
    const clatch_dtype type = wraps ? wrapping_type(reduce->arithmetic) : reduce->arithmetic;
    const double divisor = is_mean || asked == CLATCH_REDUCE_VAR ? reduce->divisor : 1;
    struct method method = {is_mean ? CLATCH_REDUCE_SUM : asked, type, type, {0}};
    if (method.arithmetic == CLATCH_F32)
        method.divisor.f32 = (float)divisor;
    else
        method.divisor.f64 = divisor;
    return method;
}

/* The size of `part` in kernels/common/parts.cl. */
static int64_t part_bytes(const struct method *method)
{
    const clatch_reduction kind = method->reduction;
    if (kind == CLATCH_REDUCE_ARGMIN || kind == CLATCH_REDUCE_ARGMAX)
        return 16;
    if (kind == CLATCH_REDUCE_VAR || kind == CLATCH_REDUCE_NRM2)
        return dtype_bytes(method->arithmetic, 3);
    return dtype_bytes(method->arithmetic, kind == CLATCH_REDUCE_LOGSUMEXP ? 2 : 1);
}

static bool lies_across(const clatch_task *task)
{
    for (int place = CLATCH_OPERAND_IN; task->batch_rank > 0 && place < task->operand_count;
         place++)
        if (task->operands[place].strides[task->batch_rank - 1] == 1 &&
            inner_stride(&task->operands[place], 0) != 1)
            return true;
    return false;
}

static int vector_width(const clatch_task *task, bool across, const struct method *method)
{
    int64_t width = 8;
    for (int place = across ? 0 : CLATCH_OPERAND_IN; place < task->operand_count; place++)
        width = min_i64(width, (place ? 16 : 32) / dtype_bytes(task->operands[place].dtype, 1));
    while (across && width * part_bytes(method) > MOST_EXCHANGED_BYTES)
        width /= 2;
    for (int place = across ? 0 : CLATCH_OPERAND_IN; place < task->operand_count; place++) {
        const clatch_operand *operand = &task->operands[place];
        if (!has_vectors(operand, (across ? task->batch_rank : operand->rank) - 1, (int)width))
            return 1;
    }
    return (int)width;
}

static void describe_terms(struct pass *pass)
{
    const clatch_operand *x = &pass->task.operands[CLATCH_OPERAND_IN];
    const clatch_operand *factor = task_operand(&pass->task, CLATCH_REDUCE_FACTOR);
    const int kept = pass->task.batch_rank, along = pass->across ? 1 : pass->width;
    reduce_params *params = &pass->params;
    for (int axis = 0; axis < x->rank - kept; axis++) {
        const int64_t step = axis == 0 ? along : 1;
        params->axis_length[axis] = inner_length(x, axis) / step;
        params->axis_stride[axis] = dtype_bytes(x->dtype, inner_stride(x, axis)) * step;
    }
    if (factor)
        params->factor_stride = dtype_bytes(factor->dtype, inner_stride(factor, 0)) * along;
    params->outputs = task_batch_count(&pass->task) / (pass->width / along);
    params->length = operand_span(x, kept, x->rank) / along;
}

void share_terms(const struct recipe *recipe, reduce_params *params, int group, bool across,
                 bool reads_parts)
{
    /* Across outputs, a warp's neighbours read whole cache lines. Along a row, the fewest lanes
     * that do so have the least to exchange, if there are rows enough to fill the device. */
    const int64_t units = recipe->device->info.compute_units;
    const int64_t side_by_side =
        across ? min_i64(power_of_two_above(params->outputs), reads_parts ? 16 : 32)
        : params->outputs >= 64 * units ? 8
                                        : 1;
    params->lanes = (int32_t)min_i64(max_i64(1, group / side_by_side),
                                     power_of_two_above(ceil_div(params->length, LOADS_IN_FLIGHT)));

    const int64_t round = (int64_t)params->lanes * LOADS_IN_FLIGHT;
    const int64_t tiles = ceil_div(params->outputs, group / params->lanes);
    const int64_t wanted = tiles >= 4 * units ? 1 : ceil_div(16 * units, tiles);
    const int64_t rounds = ceil_div(ceil_div(params->length, round), wanted);
    params->split_length =
        round *
        (reads_parts ? MOST_MERGING_ROUNDS : max_i64(LEAST_ROUNDS, min_i64(rounds, MOST_ROUNDS)));
    params->splits = max_i64(1, ceil_div(params->length, params->split_length));
}

static clatch_status add_pass(struct recipe *recipe, const struct pass *pass,
                              const struct method *method)
{
    const clatch_task *task = &pass->task;
    struct launch *launch;
    TRY(add_launch(recipe, &reduce_kernel, task, pass->group, &launch));
    *(reduce_params *)launch_params(launch) = pass->params;
    count_in_vectors(launch, pass->across ? pass->width : 1);
    launch->groups =
        ceil_div(pass->params.outputs, pass->group / pass->params.lanes) * pass->params.splits;
    define(launch, "OUT_TYPE",
           pass->writes_parts ? TYPE_ABSENT : operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "IN_TYPE",
           pass->reads_parts ? TYPE_ABSENT : operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "FACTOR_TYPE", operand_type(task, CLATCH_REDUCE_FACTOR));
    define(launch, "TERM_TYPE", method->terms);
    define(launch, "ARITHMETIC", method->arithmetic);
    define(launch, "REDUCTION", method->reduction);
    define(launch, "REDUCED_AXES", task->operands[CLATCH_OPERAND_IN].rank - task->batch_rank);
    define(launch, "WIDTH", pass->width);
    define(launch, "ACROSS", pass->across);
    return CLATCH_OK;
}

/* Room for a part of each output and split. The splits are its last axis, but its outermost. */
static clatch_operand scratch_parts(struct recipe *recipe, const clatch_operand *out,
                                    int64_t splits, int64_t bytes)
{
    clatch_operand parts = *out;
    for (int axis = out->rank - 1; axis >= 0; bytes *= out->shape[axis--])
        parts.strides[axis] = bytes;
    layout_append_axis(&parts, splits, bytes);
    parts.dtype = CLATCH_U8;
    parts.memory = scratch_memory;
    parts.byte_offset = recipe_scratch(recipe, splits * bytes);
    return parts;
}

static struct pass first_pass(const struct recipe *recipe, const clatch_task *task,
                              const struct method *method)
{
    struct pass pass = {
        .task = *task, .across = lies_across(task), .params.divisor = method->divisor.integer};
    pass.width = vector_width(task, pass.across, method);
    pass.group =
        group_size_with_local(recipe, 256, (pass.across ? pass.width : 1) * part_bytes(method));
    describe_terms(&pass);
    share_terms(recipe, &pass.params, pass.group, pass.across, pass.reads_parts);
    return pass;
}

/* The pass's output becomes its parts. */
static clatch_status add_partial_pass(struct recipe *recipe, struct pass *pass,
                                      const struct method *method)
{
    clatch_operand *out = &pass->task.operands[CLATCH_OPERAND_OUT];
    *out = scratch_parts(recipe, out, pass->params.splits, part_bytes(method));
    pass->writes_parts = true;
    return add_pass(recipe, pass, method);
}

clatch_status choose_reduce(struct recipe *recipe, const clatch_task *task)
{
    const struct method method = method_of(&task->params.reduce);
    struct pass pass = first_pass(recipe, task, &method);
    while (pass.params.splits > 1) {
        TRY(add_partial_pass(recipe, &pass, &method));
        clatch_operand *operands = pass.task.operands;
        operands[CLATCH_OPERAND_IN] = operands[0];
        operands[0] = task->operands[0];
        pass.task.operand_count = CLATCH_OPERAND_IN + 1;
        pass.reads_parts = true;
        pass.writes_parts = false;
        pass.across = task->batch_rank > 0;
        pass.width = 1;
        describe_terms(&pass);
        share_terms(recipe, &pass.params, pass.group, pass.across, pass.reads_parts);
    }
    return add_pass(recipe, &pass, &method);
}

clatch_status add_sums(struct recipe *recipe, const clatch_operand *out,
                       const clatch_operand *terms, const clatch_operand *factors)
{
    const clatch_task sum = {.kind = CLATCH_TASK_REDUCE,
                             .batch_rank = out->rank,
                             .operand_count = factors ? 3 : 2,
                             .params.reduce = {CLATCH_REDUCE_SUM, CLATCH_F32, 1},
                             .operands = {*out, *terms, factors ? *factors : (clatch_operand){0}}};
    return choose_reduce(recipe, &sum);
}

clatch_operand scratch_splits(struct recipe *recipe, const clatch_operand *out, int64_t splits)
{
    clatch_operand sums = scratch_parts(recipe, out, splits, sizeof(float));
    sums.dtype = CLATCH_F32;
    for (int axis = 0; axis < sums.rank; axis++)
        sums.strides[axis] /= (int64_t)sizeof(float);
    return sums;
}

clatch_status add_variance_parts(struct recipe *recipe, const clatch_operand *x, int axis_count,
                                 clatch_operand *parts)
{
    const struct method method = {CLATCH_REDUCE_VAR, CLATCH_F32, CLATCH_F32, {0}};
    clatch_operand rows = *x;
    rows.rank -= axis_count;
    const clatch_task task = {.kind = CLATCH_TASK_REDUCE,
                              .batch_rank = rows.rank,
                              .operand_count = 2,
                              .operands = {rows, *x}};
    struct pass pass = first_pass(recipe, &task, &method);
    TRY(add_partial_pass(recipe, &pass, &method));
    *parts = pass.task.operands[CLATCH_OPERAND_OUT];
    return CLATCH_OK;
}
