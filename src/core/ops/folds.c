/* Taking windows out of images and adding them back, and the convolutions that are built on that.
 */
#include "base/dtype.h"
#include "core/ops/phases.h"
#include "core/ops/steps.h"
#include "core/ops/windows.h"

#include <inttypes.h>

#define SHAPE(...) \
    (&(clatch_operand){.rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})

/* Gives `x` itself if no window reaches outside it. */
static clatch_status pad_for_windows(struct composite *steps, const clatch_operand *windows,
                                     int axis_count, const clatch_slide *slides,
                                     const clatch_tensor **x)
{
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    clatch_operand shape = (*x)->view;
    bool reaches_outside = false;
    for (int at = 0, axis = shape.rank - axis_count; at < axis_count; at++, axis++) {
        const int64_t reach = (windows->shape[axis] - 1) * slides[at].stride +
                              (windows->shape[axis + axis_count] - 1) * slides[at].dilation + 1;
        options.before[axis] = slides[at].padding_before;
        options.after[axis] = reach - options.before[axis] - shape.shape[axis];
        reaches_outside |= options.before[axis] > 0 || options.after[axis] > 0;
        shape.shape[axis] = reach;
    }
    if (!reaches_outside)
        return CLATCH_OK;
    clatch_tensor *padded;
    TRY(composite_temporary(steps, &shape, &padded));
    TRY(clatch_pad(steps->stream, padded, *x, &options));
    *x = padded;
    return CLATCH_OK;
}

/* The windows are a view of the padded image whose elements overlap. */
static clatch_status copy_windows(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                                  int axis_count, const clatch_slide *slides)
{
    if (layout_is_empty(&out->view))
        return CLATCH_OK;
    COMPOSITE(steps, stream);
    TRY(pad_for_windows(&steps, &out->view, axis_count, slides, &x));
    clatch_operand layout = x->view;
    for (int at = 0, axis = layout.rank - axis_count; at < axis_count; at++, axis++) {
        const int64_t taps = out->view.shape[axis + axis_count];
        /* A step that is never taken may be too long to multiply. */
        layout_append_axis(&layout, taps,
                           taps > 1 ? layout.strides[axis] * slides[at].dilation : 0);
        layout.shape[axis] = out->view.shape[axis];
        layout.strides[axis] *= layout.shape[axis] > 1 ? slides[at].stride : 0;
    }
    clatch_tensor *windows;
    TRY(composite_view(&steps, x, &layout, &windows));
    return clatch_copy(stream, out, windows);
}

clatch_status clatch_unfold(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                            int axis_count, const int64_t *lengths, const clatch_slide *slides)
{
    API_CALL;
    REQUIRE(lengths);
    REQUIRE(slides);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_PAD, TENSORS(out, x), NULL));
    clatch_operand wanted = x->view;
    if (axis_count < 1 || axis_count > wanted.rank || wanted.rank + axis_count > CLATCH_MAX_RANK)
        return REFUSE("axis_count is %d, but must be from 1 to the %d axes of x, and add up with "
                      "them to at most %d",
                      axis_count, wanted.rank, CLATCH_MAX_RANK);
    for (int at = 0, axis = wanted.rank - axis_count; at < axis_count; at++, axis++) {
        TRY(count_windows(slides[at], "length", lengths[at], &wanted.shape[axis]));
        layout_append_axis(&wanted, lengths[at], 0);
    }
    TRY(composite_check(&call, &wanted));
    return copy_windows(stream, out, x, axis_count, slides);
}

clatch_status clatch_fold2d(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *windows,
                            const clatch_window *window)
{
    API_CALL;
    REQUIRE(window);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FOLD, TENSORS(out, windows), NULL));
    TRY(check_rank(windows, "windows", 4));
    clatch_operand wanted = windows->view;
    wanted.rank -= 2;
    TRY(measure_folded_image(window, &wanted.shape[wanted.rank], &wanted.shape[wanted.rank - 2]));
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &wanted));
    TRY(call_fit(&call));
    call.op.task.params.fold = *window;
    return call_submit(&call);
}

static clatch_status begin_convolution(struct call *call, clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, const clatch_tensor *filters,
                                       const clatch_conv2d_options *options, int rank)
{
    TRY(check_activation(options->activation));
    TRY(check_precision(options->precision));
    TRY(call_begin(call, stream, CLATCH_TASK_CONV, TENSORS(out, x, filters, options->bias), NULL));
    TRY(check_exact_rank(x, "x", rank));
    return check_exact_rank(filters, "filters", rank);
}

static clatch_status check_convolution(struct call *call, const clatch_operand *wanted)
{
    if (task_operand(&call->op.task, CLATCH_CONV_BIAS))
        TRY(call_broadcast(call, CLATCH_CONV_BIAS, SHAPE(wanted->shape[CHANNELS])));
    return composite_check(call, wanted);
}

static clatch_operand sample_of(const clatch_tensor *batch, int64_t number)
{
    clatch_operand sample = batch->view;
    sample.byte_offset += dtype_bytes(sample.dtype, number * sample.strides[0]);
    layout_remove_axis(&sample, 0);
    return sample;
}

/* Each output plane is a 2-D convolution whose channels are those of the T planes under it. */
static clatch_status convolve_volume(clatch_stream *stream, const clatch_tensor *out,
                                     const clatch_tensor *x, const clatch_tensor *filters,
                                     int64_t number, int64_t taps, const clatch_slide *depth,
                                     const clatch_conv2d_options *options)
{
    COMPOSITE(steps, stream);
    clatch_operand planes = sample_of(out, number), volume = sample_of(x, number);
    layout_swap_axes(&planes, 0, 1);
    layout_move_axis_last(&volume, 1);
    const int64_t count = planes.shape[0], channels = volume.shape[0], height = volume.shape[1],
                  width = volume.shape[2];
    clatch_operand stack = *SHAPE(count, channels * taps, height, width);
    stack.dtype = volume.dtype;
    clatch_tensor *stacks, *results;
    TRY(composite_temporary(&steps, &stack, &stacks));
    if (!layout_is_empty(&stack)) {
        const int64_t plane = height * width;
        const clatch_operand unfolded = {
            .rank = VOLUME_RANK,
            .shape = {channels, height, width, count, taps},
            .strides = {taps * plane, width, 1, channels * taps * plane, plane}};
        clatch_tensor *source, *windows;
        TRY(composite_view(&steps, x, &volume, &source));
        TRY(composite_view(&steps, stacks, &unfolded, &windows));
        TRY(copy_windows(stream, windows, source, 1, depth));
    }
    TRY(composite_view(&steps, out, &planes, &results));
    return clatch_conv2d(stream, results, stacks, filters, options);
}

clatch_status clatch_conv3d(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                            const clatch_tensor *filters, const clatch_slide *depth,
                            const clatch_conv2d_options *options)
{
    API_CALL;
    REQUIRE(depth);
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    chosen.size = sizeof chosen;
    struct call call;
    TRY(begin_convolution(&call, stream, out, x, filters, &chosen, VOLUME_RANK));
    TRY(check_groups(&x->view, &filters->view, chosen.groups));
    const int64_t *shape = filters->view.shape, *taps = shape + FIRST_SPATIAL;
    clatch_operand wanted = x->view;
    wanted.shape[CHANNELS] = shape[0];
    TRY(count_windows(*depth, "depth", taps[0], &wanted.shape[FIRST_SPATIAL]));
    TRY(count_image_windows(&chosen.window, taps + 1, false, &wanted.shape[FIRST_SPATIAL + 1]));
    TRY(check_convolution(&call, &wanted));
    if (layout_is_empty(&wanted))
        return CLATCH_OK;
    COMPOSITE(steps, stream);
    clatch_tensor *stacked;
    TRY(composite_reshape(&steps, filters,
                          SHAPE(shape[0], shape[CHANNELS] * taps[0], taps[1], taps[2]), &stacked));
    for (int64_t number = 0; number < wanted.shape[0]; number++)
        TRY(convolve_volume(stream, out, x, stacked, number, taps[0], depth, &chosen));
    return CLATCH_OK;
}

/* Gives windows[N, F, H, W, R, S]: a product for each image and group. */
static clatch_status make_windows(struct composite *steps, const clatch_tensor *x,
                                  const clatch_tensor *filters,
                                  const clatch_conv2d_options *options, clatch_tensor **windows)
{
    const int64_t *image = x->view.shape, *bank = filters->view.shape, groups = options->groups;
    const int64_t channels = image[CHANNELS] / groups, pixels = image[2] * image[3],
                  taps = bank[1] * bank[2] * bank[3];
    clatch_operand layout =
        *SHAPE(image[0], groups * bank[1], bank[2], bank[3], image[2], image[3]);
    layout.dtype = CLATCH_F32;
    clatch_tensor *columns, *products, *left, *right;
    TRY(composite_temporary(steps, &layout, &columns));
    TRY(composite_reshape(steps, columns, SHAPE(image[0], groups, taps, pixels), &products));
    TRY(composite_reshape(steps, filters, SHAPE(groups, channels, taps), &left));
    TRY(composite_reshape(steps, x, SHAPE(image[0], groups, channels, pixels), &right));
    clatch_gemm_options product = CLATCH_GEMM_OPTIONS_INIT;
    product.transpose_a = 1;
    product.precision = options->precision;
    TRY(clatch_gemm(steps->stream, products, left, right, &product));
    layout = columns->view;
    layout_swap_axes(&layout, 2, 4);
    layout_swap_axes(&layout, 3, 5);
    return composite_view(steps, columns, &layout, windows);
}

/* Where the sums of windows go before the bias and the activation. */
static clatch_tensor *room_for_sums(struct composite *steps, clatch_tensor *out,
                                    const clatch_conv2d_options *options)
{
    if (out->view.dtype == CLATCH_F32 || (!options->bias && options->activation == CLATCH_OP_NONE))
        return out;
    return step_new(steps, CLATCH_F32, dimensions_of(out), out);
}

static clatch_status finish_sums(struct composite *steps, clatch_tensor *out, clatch_tensor *sums,
                                 const clatch_conv2d_options *options)
{
    clatch_stream *stream = steps->stream;
    const bool activates = options->activation != CLATCH_OP_NONE;
    if (options->bias) {
        const struct dimensions by_channel = {out->view.rank - CHANNELS,
                                              {layout_count(&options->bias->view), 1, 1, 1}};
        const clatch_tensor *bias = step_reshape(steps, options->bias, by_channel);
        STEP(steps, clatch_binary(stream, CLATCH_OP_ADD, activates ? sums : out, sums, bias));
    }
    if (activates)
        STEP(steps, clatch_unary(stream, options->activation, out, sums));
    return steps->status;
}

/* Gives the shape of the result, but for its sides. */
static clatch_status begin_transposed(struct call *call, clatch_stream *stream, clatch_tensor *out,
                                      const clatch_tensor *x, const clatch_tensor *filters,
                                      const clatch_conv2d_options *options, int rank,
                                      clatch_operand *wanted)
{
    TRY(begin_convolution(call, stream, out, x, filters, options, rank));
    const int64_t *shape = filters->view.shape, channels = x->view.shape[CHANNELS],
                  groups = options->groups;
    if (shape[0] != channels)
        return REFUSE("filters has shape %s, but x has %" PRId64 " channels",
                      SHAPE_TEXT(&filters->view), channels);
    if (groups < 1 || groups > max_i64(channels, 1) || channels % groups)
        return REFUSE("groups is %" PRId64 ", but must be positive and divide the %" PRId64
                      " channels of x",
                      groups, channels);
    *wanted = x->view;
    wanted->shape[CHANNELS] = shape[CHANNELS] * groups;
    return measure_folded_image(&options->window, &shape[rank - 2], &wanted->shape[rank - 2]);
}

clatch_status clatch_conv_transpose2d(clatch_stream *stream, clatch_tensor *out,
                                      const clatch_tensor *x, const clatch_tensor *filters,
                                      const clatch_conv2d_options *options)
{
    API_CALL;
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    clatch_operand wanted;
    TRY(begin_transposed(&call, stream, out, x, filters, &chosen, IMAGE_RANK, &wanted));
    TRY(check_convolution(&call, &wanted));
    if (layout_is_empty(&wanted))
        return CLATCH_OK;
    if (goes_by_phases(&x->view, &filters->view, &wanted, &chosen))
        return convolve_phases(stream, out, x, filters, &chosen);
    COMPOSITE(steps, stream);
    clatch_tensor *windows;
    TRY(make_windows(&steps, x, filters, &chosen, &windows));
    clatch_tensor *sums = room_for_sums(&steps, out, &chosen);
    STEP(&steps, clatch_fold2d(stream, sums, windows, &chosen.window));
    return finish_sums(&steps, out, sums, &chosen);
}

/* Each plane of x gives T planes, which are then added up along the depth. */
clatch_status clatch_conv_transpose3d(clatch_stream *stream, clatch_tensor *out,
                                      const clatch_tensor *x, const clatch_tensor *filters,
                                      const clatch_slide *depth,
                                      const clatch_conv2d_options *options)
{
    API_CALL;
    REQUIRE(depth);
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    clatch_operand wanted;
    TRY(begin_transposed(&call, stream, out, x, filters, &chosen, VOLUME_RANK, &wanted));
    const int64_t *from = x->view.shape, *bank = filters->view.shape, *to = wanted.shape;
    const clatch_window down = depth_as_window(depth);
    int64_t sides[] = {1, from[2]};
    TRY(prefix_failure("with the depth as a width",
                       measure_folded_image(&down, (const int64_t[]){1, bank[2]}, sides)));
    wanted.shape[FIRST_SPATIAL] = sides[1];
    TRY(check_convolution(&call, &wanted));
    if (layout_is_empty(&wanted))
        return CLATCH_OK;
    COMPOSITE(steps, stream);
    const clatch_conv2d_options plain = {sizeof plain,  NULL,           chosen.window,
                                         chosen.groups, CLATCH_OP_NONE, chosen.precision};
    const int64_t images = from[0] * from[2];
    x = step_reshape(&steps, step_move_axis(&steps, x, 2, 1),
                     DIMENSIONS(images, from[1], from[3], from[4]));
    filters =
        step_reshape(&steps, filters, DIMENSIONS(bank[0], bank[1] * bank[2], bank[3], bank[4]));
    clatch_tensor *planes =
        step_new(&steps, CLATCH_F32, DIMENSIONS(images, to[1] * bank[2], to[3], to[4]), NULL);
    STEP(&steps, clatch_conv_transpose2d(stream, planes, x, filters, &plain));
    planes = step_reshape(&steps, planes,
                          DIMENSIONS(to[0], from[2], to[1], bank[2], to[3], to[4], 1, 1));
    planes = step_permute(&steps, planes, (const int[]){0, 2, 4, 5, 6, 1, 7, 3});
    clatch_tensor *sums = room_for_sums(&steps, out, &chosen);
    clatch_tensor *lines = step_reshape(&steps, step_move_axis(&steps, sums, 2, 4),
                                        DIMENSIONS(to[0], to[1], to[3], to[4], 1, to[2]));
    STEP(&steps, clatch_fold2d(stream, lines, planes, &down));
    return finish_sums(&steps, out, sums, &chosen);
}
