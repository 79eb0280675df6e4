/* Products whose weights each row chooses. */
#include "core/ops/call.h"

#include <inttypes.h>

enum {
    LONGEST_SIDE = (1 << 30) - 1
};

static clatch_status check_sides(const clatch_task *task)
{
    const clatch_operand *weights = &task->operands[CLATCH_EXPERTS_WEIGHTS];
    if (weights->shape[task->batch_rank] == 0 ||
        inner_length(&task->operands[CLATCH_EXPERTS_CHOICES], 0) == 0)
        return REFUSE("weights has shape %s and choices %s, but E and U must be at least 1",
                      SHAPE_TEXT(weights), SHAPE_TEXT(&task->operands[CLATCH_EXPERTS_CHOICES]));
    if (task->batch_rank > 0)
        return REFUSE("the result has shape %s, but needs a rank of 3",
                      SHAPE_TEXT(&task->operands[CLATCH_OPERAND_OUT]));
    const int64_t choices = layout_count(&task->operands[CLATCH_EXPERTS_CHOICES]);
    if (max_i64(max_i64(choices, weights->shape[0]),
                max_i64(weights->shape[1], weights->shape[2])) > LONGEST_SIDE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "there are %" PRId64 " choices and weights of shape %s, but each of these "
                    "numbers must be below 2^30",
                    choices, SHAPE_TEXT(weights));
    return CLATCH_OK;
}

clatch_status clatch_experts(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                             const clatch_tensor *weights, const clatch_tensor *choices,
                             const clatch_experts_options *options)
{
    API_CALL;
    clatch_experts_options chosen = CLATCH_EXPERTS_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_precision(chosen.precision));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_EXPERTS,
                   TENSORS(out, x, weights, choices, chosen.bias, NULL, chosen.shares), NULL));
    if (!chosen.shares)
        call.axes[CLATCH_OPERAND_OUT] = "RUN";
    TRY(call_fit(&call));
    TRY(check_sides(&call.op.task));
    if (chosen.shares && inner_length(&out->view, 1) != 1)
        return REFUSE("out has shape %s, but with shares its middle axis has length 1",
                      SHAPE_TEXT(&out->view));
    call.op.task.params.experts = (clatch_experts_params){.precision = chosen.precision};
    return call_submit(&call);
}
