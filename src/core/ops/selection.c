/* The places of true elements, and of the boxes that no better one overlaps. */
#include "core/graph/script.h"
#include "core/ops/call.h"

clatch_status clatch_nonzero(clatch_stream *stream, clatch_tensor *places, clatch_tensor *count,
                             const clatch_tensor *x)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_NONZERO, TENSORS(count, x, places), NULL));
    TRY(call_fit(&call));
    if (places->view.dtype == CLATCH_I64 && count->view.dtype == CLATCH_I64)
        return call_submit(&call);
    if (inner_length(&x->view, 0) > INT32_MAX)
        return REFUSE("x has shape %s, whose places and count i32 cannot hold",
                      SHAPE_TEXT(&x->view));
    script_fix_shape(x);
    return call_submit(&call);
}

clatch_status clatch_suppress_boxes(clatch_stream *stream, clatch_tensor *places,
                                    const clatch_tensor *boxes, const clatch_tensor *scores,
                                    const clatch_suppression_options *options)
{
    API_CALL;
    clatch_suppression_options chosen = CLATCH_SUPPRESSION_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if (!(chosen.most_overlap >= 0 && chosen.most_overlap <= 1))
        return REFUSE("most_overlap is %g, but must be from 0 to 1", chosen.most_overlap);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_SUPPRESS, TENSORS(places, scores, boxes), NULL));
    if (places->awaits_shape) {
        call.axes[CLATCH_OPERAND_OUT] = "N";
        script_fix_shape(scores);
    }
    TRY(call_fit(&call));
    if (inner_length(&boxes->view, 0) != 4 || inner_length(&boxes->view, 1) > INT32_MAX)
        return REFUSE("boxes has shape %s, but must be [..., N, 4] with N below 2^31",
                      SHAPE_TEXT(&boxes->view));
    call.op.task.params.suppress =
        (clatch_suppress_params){(float)chosen.most_overlap, (float)chosen.score_bound,
                                 chosen.has_score_bound != 0, chosen.has_centres != 0};
    return call_submit(&call);
}
