/* The k largest or smallest elements along an axis. */
#include "core/ops/call.h"

#include <inttypes.h>

clatch_status clatch_top_k(clatch_stream *stream, clatch_tensor *values, clatch_tensor *places,
                           const clatch_tensor *x, int64_t k, const clatch_top_k_options *options)
{
    API_CALL;
    clatch_top_k_options chosen = CLATCH_TOP_K_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_TOP_K, TENSORS(values, x, places), NULL));
    if (values->view.dtype != x->view.dtype)
        return REFUSE("values has type %s, but x has type %s",
                      clatch_dtype_name(values->view.dtype), clatch_dtype_name(x->view.dtype));
    int axis;
    TRY(prefix_failure("x", tensor_resolve_axis(x, chosen.axis, &axis)));
    clatch_operand wanted = x->view;
    if (k < 0 || k > wanted.shape[axis])
        return REFUSE("k is %" PRId64 ", but axis %d of x has length %" PRId64, k, axis,
                      wanted.shape[axis]);
    if (wanted.shape[axis] > INT32_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "x has shape %s, but axis %d must be shorter than 2^31", SHAPE_TEXT(&wanted),
                    axis);
    wanted.shape[axis] = k;
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &wanted));
    TRY(call_require_shape(&call, CLATCH_TOP_K_PLACES, &wanted));
    TRY(call_fit_along(&call, axis));
    call.op.task.params.wants_smallest = chosen.smallest != 0;
    return call_submit(&call);
}
