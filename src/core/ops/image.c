/* Convolution and pooling. */
#include "core/ops/call.h"

#include <inttypes.h>

enum {
    IMAGE_RANK = 4,
    CHANNELS = 1,
    FIRST_SPATIAL = 2,
};

static clatch_status check_image(const clatch_tensor *tensor, const char *name)
{
    if (tensor->view.rank != IMAGE_RANK)
        return REFUSE("%s has shape %s, but needs a rank of 4", name, SHAPE_TEXT(&tensor->view));
    return CLATCH_OK;
}

static clatch_status check_pair(const int32_t *pair, const char *name, int least)
{
    if (pair[0] < least || pair[1] < least)
        return REFUSE("%s is [%d, %d], but must be %d or more", name, pair[0], pair[1], least);
    return CLATCH_OK;
}

static clatch_status check_window(const clatch_window *window)
{
    TRY(check_pair(window->stride, "stride", 1));
    TRY(check_pair(window->dilation, "dilation", 1));
    TRY(check_pair(window->padding_before, "padding_before", 0));
    return check_pair(window->padding_after, "padding_after", 0);
}

static clatch_status count_outputs(const clatch_window *window, int axis, int64_t length,
                                   int64_t taps, bool rounds_up, int64_t *count)
{
    const int64_t stride = window->stride[axis], end = window->padding_before[axis] + length,
                  padded = end + window->padding_after[axis];
    const char *name = axis ? "width" : "height";
    if (padded > INT32_MAX)
        return REFUSE("the padded %s is %" PRId64 ", but must be below 2^31", name, padded);
    if (taps < 1 || taps - 1 > (INT32_MAX - 1) / window->dilation[axis])
        return REFUSE("the window's %s is %" PRId64
                      ", but must be 1 or more, and below 2^31 when dilated",
                      name, taps);
    const int64_t reach = window->dilation[axis] * (taps - 1) + 1, room = padded - reach + stride;
    if (room < 0)
        return REFUSE("the window spans a %s of %" PRId64 ", but the padded image has %" PRId64,
                      name, reach, padded);
    *count = room / stride;
    *count += rounds_up && room % stride && *count * stride < end;
    return CLATCH_OK;
}

static clatch_status fit_windows(struct call *call, int64_t channels, const clatch_window *window,
                                 const int64_t *taps, bool rounds_up)
{
    const clatch_operand *x = &call->op.task.operands[CLATCH_OPERAND_IN];
    TRY(check_window(window));
    clatch_operand wanted = *x;
    wanted.shape[CHANNELS] = channels;
    for (int axis = 0; axis < 2; axis++)
        TRY(count_outputs(window, axis, x->shape[FIRST_SPATIAL + axis], taps[axis], rounds_up,
                          &wanted.shape[FIRST_SPATIAL + axis]));
    TRY(call_require_shape(call, CLATCH_OPERAND_OUT, &wanted));
    return call_fit(call);
}

static clatch_status check_groups(const clatch_operand *x, const clatch_operand *filters,
                                  int64_t groups)
{
    if (groups < 1 || x->shape[CHANNELS] % groups || filters->shape[0] % groups)
        return REFUSE("groups is %" PRId64 ", but must be positive and divide the %" PRId64
                      " channels of x and the %" PRId64 " filters",
                      groups, x->shape[CHANNELS], filters->shape[0]);
    if (filters->shape[CHANNELS] != x->shape[CHANNELS] / groups)
        return REFUSE("filters has shape %s, but x of shape %s has %" PRId64 " channels in a group",
                      SHAPE_TEXT(filters), SHAPE_TEXT(x), x->shape[CHANNELS] / groups);
    return CLATCH_OK;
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
    TRY(check_image(x, "x"));
    TRY(check_image(filters, "filters"));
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
    TRY(check_image(x, "x"));
    TRY(fit_windows(&call, x->view.shape[CHANNELS], &chosen.window,
                    (const int64_t[]){height, width}, chosen.round_up));
    call.op.task.params.pool = (clatch_pool_params){chosen.window, {height, width}, pooling};
    return call_submit(&call);
}
