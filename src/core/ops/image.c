/* Convolution and pooling, and their gradients. */
#include "core/ops/steps.h"
#include "core/ops/windows.h"

#include <clatch/training.h>

static clatch_status fit_windows(struct call *call, int64_t channels, const clatch_window *window,
                                 const int64_t *taps, bool rounds_up)
{
    const clatch_operand *x = &call->op.task.operands[CLATCH_OPERAND_IN];
    clatch_operand wanted = *x;
    wanted.shape[CHANNELS] = channels;
    TRY(count_image_windows(window, taps, rounds_up, &wanted.shape[wanted.rank - 2]));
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

/* The gradient at `place` is by the result of those windows over `image`. */
static clatch_status fit_gradient(struct call *call, int place, clatch_operand image,
                                  const clatch_window *window, const int64_t *taps, bool rounds_up)
{
    TRY(count_image_windows(window, taps, rounds_up, &image.shape[FIRST_SPATIAL]));
    const clatch_operand *gradient = &call->tensors[place]->view;
    if (!layout_same_shape(gradient, &image))
        return REFUSE("gradient has shape %s, but the windows give %s", SHAPE_TEXT(gradient),
                      SHAPE_TEXT(&image));
    return call_fit(call);
}

clatch_status clatch_filter_gradient(clatch_stream *stream, clatch_tensor *out,
                                     const clatch_tensor *x, const clatch_tensor *gradient,
                                     const clatch_conv2d_options *options)
{
    API_CALL;
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_precision(chosen.precision));
    if (chosen.bias || chosen.activation != CLATCH_OP_NONE)
        return REFUSE("the options have a bias or an activation, which it does not take");
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILTER_GRADIENT, TENSORS(out, x, gradient), NULL));
    TRY(check_exact_rank(out, "out", IMAGE_RANK));
    TRY(check_exact_rank(x, "x", IMAGE_RANK));
    TRY(check_groups(&x->view, &out->view, chosen.groups));
    clatch_operand image = x->view;
    image.shape[CHANNELS] = out->view.shape[0];
    TRY(fit_gradient(&call, CLATCH_CONV_GRADIENT, image, &chosen.window,
                     out->view.shape + FIRST_SPATIAL, false));
    call.op.task.params.conv =
        (clatch_conv_params){chosen.window, chosen.groups, CLATCH_OP_NONE, chosen.precision};
    return layout_is_empty(&gradient->view) ? clatch_fill(stream, out, 0) : call_submit(&call);
}

static clatch_status read_pooling(clatch_pooling pooling, const clatch_pool2d_options *options,
                                  clatch_pool2d_options *chosen)
{
    *chosen = (clatch_pool2d_options)CLATCH_POOL2D_OPTIONS_INIT;
    TRY(options_read(chosen, sizeof *chosen, options));
    if ((unsigned)pooling > CLATCH_POOL_MEAN_WITH_PADDING)
        return REFUSE("pooling is %d, which is no pooling", (int)pooling);
    return CLATCH_OK;
}

/* Over the last two of `rank` axes. */
static clatch_status pool(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                          int rank, clatch_pool_params params, bool rounds_up)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_POOL, TENSORS(out, x), NULL));
    TRY(check_exact_rank(x, "x", rank));
    TRY(fit_windows(&call, x->view.shape[CHANNELS], &params.window,
                    (const int64_t[]){params.lengths[0], params.lengths[1]}, rounds_up));
    call.op.task.params.pool = params;
    return call_submit(&call);
}

clatch_status clatch_pool2d(clatch_stream *stream, clatch_pooling pooling, clatch_tensor *out,
                            const clatch_tensor *x, int32_t height, int32_t width,
                            const clatch_pool2d_options *options)
{
    API_CALL;
    clatch_pool2d_options chosen;
    TRY(read_pooling(pooling, options, &chosen));
    return pool(stream, out, x, IMAGE_RANK,
                (clatch_pool_params){chosen.window, {height, width}, pooling}, chosen.round_up);
}

static clatch_status check_places_fit(const clatch_tensor *image, const char *name)
{
    TRY(check_exact_rank(image, name, IMAGE_RANK));
    if (operand_span(&image->view, FIRST_SPATIAL, IMAGE_RANK) > INT32_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "%s has shape %s, but a plane must have fewer than 2^31 elements", name,
                    SHAPE_TEXT(&image->view));
    return CLATCH_OK;
}

clatch_status clatch_max_pool2d(clatch_stream *stream, clatch_tensor *out, clatch_tensor *places,
                                const clatch_tensor *x, int32_t height, int32_t width,
                                const clatch_pool2d_options *options)
{
    API_CALL;
    clatch_pool2d_options chosen;
    TRY(read_pooling(CLATCH_POOL_MAX, options, &chosen));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_POOL_PLACES, TENSORS(out, x, places), NULL));
    TRY(check_places_fit(x, "x"));
    TRY(fit_windows(&call, x->view.shape[CHANNELS], &chosen.window,
                    (const int64_t[]){height, width}, chosen.round_up));
    call.op.task.params.pool =
        (clatch_pool_params){chosen.window, {height, width}, CLATCH_POOL_MAX};
    return call_submit(&call);
}

clatch_status clatch_pool2d_gradient(clatch_stream *stream, clatch_pooling pooling,
                                     clatch_tensor *out, const clatch_tensor *gradient,
                                     const clatch_tensor *places, int32_t height, int32_t width,
                                     const clatch_pool2d_options *options)
{
    API_CALL;
    clatch_pool2d_options chosen;
    TRY(read_pooling(pooling, options, &chosen));
    if ((pooling == CLATCH_POOL_MAX) != (places != NULL))
        return REFUSE("maxima take their places, and means take none");
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_POOL_GRADIENT, TENSORS(out, gradient, places), NULL));
    TRY(check_places_fit(out, "out"));
    TRY(fit_gradient(&call, CLATCH_OPERAND_IN, out->view, &chosen.window,
                     (const int64_t[]){height, width}, chosen.round_up));
    call.op.task.params.pool = (clatch_pool_params){chosen.window, {height, width}, pooling};
    return call_submit(&call);
}

/* A box's maximum or mean is that of its planes'. */
clatch_status clatch_pool3d(clatch_stream *stream, clatch_pooling pooling, clatch_tensor *out,
                            const clatch_tensor *x, const int32_t *lengths,
                            const clatch_slide *depth, const clatch_pool2d_options *options)
{
    API_CALL;
    REQUIRE(lengths);
    REQUIRE(depth);
    clatch_pool2d_options chosen;
    TRY(read_pooling(pooling, options, &chosen));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_POOL, TENSORS(out, x), NULL));
    TRY(check_exact_rank(x, "x", VOLUME_RANK));
    const clatch_pool_params across = {chosen.window, {lengths[1], lengths[2]}, pooling},
                             down = {depth_as_window(depth), {1, lengths[0]}, pooling};
    clatch_operand pooled = x->view;
    TRY(count_image_windows(&across.window, (const int64_t[]){lengths[1], lengths[2]},
                            chosen.round_up, &pooled.shape[FIRST_SPATIAL + 1]));
    clatch_operand wanted = pooled;
    int64_t sides[] = {1, pooled.shape[FIRST_SPATIAL]};
    TRY(prefix_failure("with the depth as a width",
                       count_image_windows(&down.window, (const int64_t[]){1, lengths[0]},
                                           chosen.round_up, sides)));
    wanted.shape[FIRST_SPATIAL] = sides[1];
    TRY(composite_check(&call, &wanted));
    COMPOSITE(steps, stream);
    clatch_tensor *planes = step_new(&steps, CLATCH_F32, dimensions_from(&pooled), x);
    STEP(&steps, pool(stream, planes, x, VOLUME_RANK, across, chosen.round_up));
    clatch_tensor *results = step_move_axis(&steps, out, FIRST_SPATIAL, VOLUME_RANK - 1);
    planes = step_move_axis(&steps, planes, FIRST_SPATIAL, VOLUME_RANK - 1);
    STEP(&steps, pool(stream, results, planes, VOLUME_RANK, down, chosen.round_up));
    return steps.status;
}
