#include "core/ops/reduction.h"

#include "base/numbers.h"
#include "core/ops/promotion.h"

#include <inttypes.h>
#include <math.h>

struct reduction_traits {
    enum type_class outputs;
    /* Whether the result is a value that the output must be of a class to hold. */
    bool gives_value;
    /* Whether it only looks at elements, and so must see each one exactly. */
    bool compares;
    /* What there is none of among no elements, or NULL. */
    const char *needs_elements;
};

static const struct reduction_traits reductions[] = {
    [CLATCH_REDUCE_SUM] = {NUMBER_TYPE, true, false, NULL},
    [CLATCH_REDUCE_MEAN] = {FLOAT_OR_F64_TYPE, true, false, NULL},
    [CLATCH_REDUCE_MIN] = {UNQUANTISED_TYPE, true, true, "min or max"},
    [CLATCH_REDUCE_MAX] = {UNQUANTISED_TYPE, true, true, "min or max"},
    [CLATCH_REDUCE_PROD] = {NUMBER_TYPE, true, false, NULL},
    [CLATCH_REDUCE_VAR] = {FLOAT_OR_F64_TYPE, true, false, NULL},
    [CLATCH_REDUCE_ARGMIN] = {INDEX_TYPE, false, true, "argmin or argmax"},
    [CLATCH_REDUCE_ARGMAX] = {INDEX_TYPE, false, true, "argmin or argmax"},
    [CLATCH_REDUCE_ALL] = {BOOL_TYPE, false, true, NULL},
    [CLATCH_REDUCE_ANY] = {BOOL_TYPE, false, true, NULL},
    [CLATCH_REDUCE_LOGSUMEXP] = {FLOAT_OR_F64_TYPE, true, false, NULL},
    [CLATCH_REDUCE_NRM2] = {FLOAT_OR_F64_TYPE, true, false, NULL},
    [CLATCH_REDUCE_ASUM] = {FLOAT_OR_F64_TYPE, true, false, NULL},
};

static clatch_dtype arithmetic_of(const clatch_task *task, bool compares)
{
    const clatch_dtype x = dtype_of_parts(task->operands[CLATCH_OPERAND_IN].dtype),
                       leader =
                           compares ? x : dtype_of_parts(task->operands[CLATCH_OPERAND_OUT].dtype);
    if (value_class(leader) != FLOAT_CLASS)
        return x == CLATCH_U64 ? CLATCH_U64 : CLATCH_I64;
    const clatch_operand *factor = task_operand(task, CLATCH_REDUCE_FACTOR);
    return float_arithmetic(float_arithmetic(leader, x), factor ? factor->dtype : x);
}

clatch_status set_reduction(struct call *call, clatch_reduction reduction, int64_t count,
                            double correction)
{
    if ((size_t)reduction >= COUNT_OF(reductions))
        return REFUSE("reduction is %d, which is no reduction", (int)reduction);
    const struct reduction_traits *traits = &reductions[reduction];
    clatch_task *task = &call->op.task;
    const clatch_dtype out = task->operands[CLATCH_OPERAND_OUT].dtype;
    TRY(check_type(traits->gives_value ? dtype_of_parts(out) : out, call->names[CLATCH_OPERAND_OUT],
                   traits->outputs));
    for (int place = CLATCH_OPERAND_IN; traits->gives_value && place < task->operand_count; place++)
        TRY(check_output_class(call, task->operands[place].dtype));
    if (traits->needs_elements && count == 0)
        return REFUSE("x has shape %s, and there is no %s of no elements",
                      SHAPE_TEXT(&task->operands[CLATCH_OPERAND_IN]), traits->needs_elements);
    if (traits->outputs == INDEX_TYPE && out == CLATCH_I32 && count - 1 > INT32_MAX)
        return REFUSE("out has type i32, which cannot hold the places of %" PRId64 " elements",
                      count);
    const double divisor = (double)count - correction;
    task->params.reduce = (clatch_reduce_params){reduction, arithmetic_of(task, traits->compares),
                                                 count > 0 && divisor > 0 ? divisor : NAN};
    return CLATCH_OK;
}

static clatch_status send_whole(struct call *call, const struct reduced_axis *reduced)
{
    clatch_task *task = &call->op.task;
    for (int place = CLATCH_OPERAND_IN; place < task->operand_count; place++)
        layout_append_axis(&task->operands[place], reduced->length, reduced->strides[place]);
    return call_send(call);
}

static clatch_status send_slice(struct call slice, const struct reduced_axis *reduced, int axis,
                                int64_t index)
{
    clatch_task *task = &slice.op.task;
    for (int place = 0; place < task->operand_count; place++) {
        clatch_operand *view = &task->operands[place];
        view->byte_offset += dtype_bytes(view->dtype, index * view->strides[axis]);
        layout_remove_axis(view, axis);
    }
    task->batch_rank--;
    return send_whole(&slice, reduced);
}

clatch_status send_reduction(struct call *call, const struct reduced_axis *reduced)
{
    const clatch_operand *out = &call->op.task.operands[CLATCH_OPERAND_OUT];
    if (layout_count(out) > TENSOR_MAX_ELEMENTS / max_i64(reduced->length, 1))
        return REFUSE("%s has shape %s, which at %" PRId64 " terms each is more than 2^56 terms",
                      call->names[CLATCH_OPERAND_OUT], SHAPE_TEXT(out), reduced->length);
    if (out->rank < CLATCH_MAX_RANK)
        return send_whole(call, reduced);
    int shortest = 0;
    for (int axis = 1; axis < out->rank; axis++)
        shortest = out->shape[axis] < out->shape[shortest] ? axis : shortest;
    for (int64_t index = 0; index < out->shape[shortest]; index++)
        TRY(send_slice(*call, reduced, shortest, index));
    return CLATCH_OK;
}
