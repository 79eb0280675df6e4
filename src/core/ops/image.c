/* Convolution and pooling. */
#include "core/ops/windows.h"

static clatch_status fit_windows(struct call *call, int64_t channels, const clatch_window *window,
                                 const int64_t *taps, bool rounds_up)
{
    const clatch_operand *x = &call->op.task.operands[CLATCH_OPERAND_IN];
    clatch_operand wanted = *x;
    wanted.shape[CHANNELS] = channels;
    TRY(count_image_windows(window, taps, rounds_up, &wanted.shape[FIRST_SPATIAL]));
    TRY(call_require_shape(call, CLATCH_OPERAND_OUT, &wanted));
    return call_fit(call);
}

clatch_status clatch_conv2d(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                            const clatch_tensor *filters, const clatch_conv2d_options *options)
{
    API_CALL;
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_activation(chosen.activation));
    TRY(check_precision(chosen.precision));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_CONV, TENSORS(out, x, filters, chosen.bias), NULL));
    TRY(check_exact_rank(x, "x", IMAGE_RANK));
    TRY(check_exact_rank(filters, "filters", IMAGE_RANK));
    TRY(check_groups(&x->view, &filters->view, chosen.groups));
    const int64_t *shape = filters->view.shape;
    TRY(fit_windows(&call, shape[0], &chosen.window, shape + FIRST_SPATIAL, false));
    call.op.task.params.conv =
        (clatch_conv_params){chosen.window, chosen.groups, chosen.activation, chosen.precision};
    return call_submit(&call);
}

clatch_status clatch_pool2d(clatch_stream *stream, clatch_pooling pooling, clatch_tensor *out,
                            const clatch_tensor *x, int32_t height, int32_t width,
                            const clatch_pool2d_options *options)
{
    API_CALL;
    clatch_pool2d_options chosen = CLATCH_POOL2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    if ((unsigned)pooling > CLATCH_POOL_MEAN_WITH_PADDING)
        return REFUSE("pooling is %d, which is no pooling", (int)pooling);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_POOL, TENSORS(out, x), NULL));
    TRY(check_exact_rank(x, "x", IMAGE_RANK));
    TRY(fit_windows(&call, x->view.shape[CHANNELS], &chosen.window,
                    (const int64_t[]){height, width}, chosen.round_up));
    call.op.task.params.pool = (clatch_pool_params){chosen.window, {height, width}, pooling};
    return call_submit(&call);
}
