/* The reductions that training a norm needs. */
#include "core/ops/call.h"

#include <clatch/training.h>

#include <math.h>

/* Without terms, both outputs become `of_nothing`. */
static clatch_status send_both(struct call *call, clatch_tensor *first, clatch_tensor *second,
                               double of_nothing)
{
    TRY(call_fit(call));
    TRY(call_check_memory(call));
    if (!layout_is_empty(&call->op.task.operands[CLATCH_OPERAND_IN]))
        return call_send(call);
    TRY(clatch_fill(call->stream, first, of_nothing));
    return clatch_fill(call->stream, second, of_nothing);
}

clatch_status clatch_moments(clatch_stream *stream, clatch_tensor *means, clatch_tensor *variances,
                             const clatch_tensor *x)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_MOMENTS, TENSORS(means, x, variances), NULL));
    return send_both(&call, means, variances, NAN);
}

clatch_status clatch_norm_sums(clatch_stream *stream, clatch_tensor *sums, clatch_tensor *products,
                               const clatch_tensor *x, const clatch_tensor *gradient,
                               const clatch_tensor *means, const clatch_tensor *factors,
                               const clatch_tensor *weight)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_NORM_SUMS,
                   TENSORS(sums, x, products, gradient, means, factors, weight), NULL));
    return send_both(&call, sums, products, 0);
}
