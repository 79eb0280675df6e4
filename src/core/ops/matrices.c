/* Triangular systems, determinants and Sinkhorn's iteration. */
#include "core/ops/call.h"

clatch_status clatch_solve_triangular(clatch_stream *stream, clatch_tensor *out,
                                      const clatch_tensor *a, const clatch_tensor *b,
                                      const clatch_solve_options *options)
{
    API_CALL;
    clatch_solve_options chosen = CLATCH_SOLVE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SOLVE, TENSORS(out, a, b), NULL));
    TRY(call_fit(&call));
    call.op.task.params.solve = (clatch_solve_params){chosen.upper != 0, chosen.unit_diagonal != 0};
    return call_submit(&call);
}

clatch_status clatch_determinant(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_DETERMINANT, TENSORS(out, x), NULL));
    TRY(call_fit(&call));
    return call_submit(&call);
}

clatch_status clatch_sinkhorn(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              int32_t steps, double epsilon)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SINKHORN, TENSORS(out, x), NULL));
    TRY(call_fit(&call));
    if (max_i64(inner_length(&x->view, 0), inner_length(&x->view, 1)) > CLATCH_MAX_SINKHORN_SIDE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "x has shape %s, but a matrix has at most %d rows and columns",
                    SHAPE_TEXT(&x->view), CLATCH_MAX_SINKHORN_SIDE);
    if (steps < 0 || !(epsilon >= 0))
        return REFUSE("steps is %d and epsilon is %g, but both must be 0 or more", steps, epsilon);
    call.op.task.params.sinkhorn = (clatch_sinkhorn_params){steps, (float)epsilon};
    return call_submit(&call);
}
