/* A convolution whose taps move: they are sampled into channels, for filters of one tap. */
#include "base/dtype.h"
#include "core/ops/composite.h"
#include "core/ops/windows.h"

#define SHAPE(...)                                                   \
    (&(clatch_operand){.dtype = CLATCH_F32,                          \
                       .rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), \
                       .shape = {__VA_ARGS__}})

struct deformation {
    clatch_stream *stream;
    const clatch_tensor *x, *offsets, *mask;
    const clatch_window *window;
    int64_t images, groups, taps[2], outputs[2];
};

enum {
    /* Offsets are [N, G, R, S, 2, P, Q], and points [N, G, R, S, P, Q, 2]. */
    OFFSET_PAIR = 4,
    POINT_PAIR = 6,
};

/* start, start + step and so on, along the first axis of `shape`, whose others are 1. */
static clatch_status make_ramp(struct composite *steps, const clatch_operand *shape, double start,
                               double step, clatch_tensor **ramp)
{
    TRY(composite_temporary(steps, shape, ramp));
    TRY(clatch_fill(steps->stream, *ramp, 1));
    TRY(clatch_cumulative_sum(steps->stream, *ramp, *ramp, 0));
    return clatch_scale(steps->stream, *ramp, *ramp, step, start - step);
}

static clatch_status take_half(struct composite *steps, const clatch_tensor *pairs, int axis,
                               int half, clatch_tensor **view)
{
    clatch_operand layout = pairs->view;
    layout.byte_offset += dtype_bytes(layout.dtype, half * layout.strides[axis]);
    layout_remove_axis(&layout, axis);
    return composite_view(steps, pairs, &layout, view);
}

/* `side` is 0 for the rows, which come first in an offset and last in a point. */
static clatch_status place_taps(const struct deformation *problem, clatch_tensor *points,
                                const clatch_tensor *offsets, int side)
{
    COMPOSITE(steps, problem->stream);
    const clatch_window *window = problem->window;
    const int64_t taps = problem->taps[side], outputs = problem->outputs[side];
    clatch_tensor *in_window, *of_window, *coordinates, *moves;
    TRY(make_ramp(&steps, side ? SHAPE(taps, 1, 1) : SHAPE(taps, 1, 1, 1),
                  -window->padding_before[side], window->dilation[side], &in_window));
    TRY(make_ramp(&steps, side ? SHAPE(outputs) : SHAPE(outputs, 1), 0, window->stride[side],
                  &of_window));
    TRY(take_half(&steps, points, POINT_PAIR, 1 - side, &coordinates));
    TRY(take_half(&steps, offsets, OFFSET_PAIR, side, &moves));
    TRY(clatch_binary(steps.stream, CLATCH_OP_ADD, coordinates, in_window, of_window));
    return clatch_binary(steps.stream, CLATCH_OP_ADD, coordinates, coordinates, moves);
}

/* Writes columns[N, C * R * S, P, Q]. */
static clatch_status sample_taps(const struct deformation *problem, clatch_tensor *columns)
{
    COMPOSITE(steps, problem->stream);
    const int64_t *image = problem->x->view.shape, *taps = problem->taps,
                  *outputs = problem->outputs;
    const int64_t n = problem->images, groups = problem->groups, width = image[CHANNELS] / groups,
                  count = taps[0] * taps[1] * outputs[0] * outputs[1];
    clatch_tensor *offsets, *points, *listed, *planes, *samples, *factors;
    TRY(composite_reshape(&steps, problem->offsets,
                          SHAPE(n, groups, taps[0], taps[1], 2, outputs[0], outputs[1]), &offsets));
    TRY(composite_temporary(&steps, SHAPE(n, groups, taps[0], taps[1], outputs[0], outputs[1], 2),
                            &points));
    for (int side = 0; side < 2; side++)
        TRY(place_taps(problem, points, offsets, side));
    TRY(composite_reshape(&steps, points, SHAPE(n, groups, 1, count, 2), &listed));
    TRY(composite_reshape(&steps, problem->x, SHAPE(n, groups, width, 1, image[2], image[3]),
                          &planes));
    TRY(composite_reshape(&steps, columns, SHAPE(n, groups, width, count), &samples));
    TRY(clatch_sample(steps.stream, samples, planes, listed, NULL));
    if (!problem->mask)
        return CLATCH_OK;
    TRY(composite_reshape(&steps, problem->mask, SHAPE(n, groups, 1, count), &factors));
    return clatch_binary(steps.stream, CLATCH_OP_MULTIPLY, samples, samples, factors);
}

/* It is checked like the images of the convolution. */
static clatch_status check_moves(const struct deformation *problem, clatch_tensor *out,
                                 const clatch_tensor *moves, const char *name, int64_t per_tap,
                                 const clatch_operand *wanted)
{
    const clatch_operand *shape =
        SHAPE(problem->images, problem->groups * problem->taps[0] * problem->taps[1] * per_tap,
              problem->outputs[0], problem->outputs[1]);
    struct call call;
    TRY(call_begin(&call, problem->stream, CLATCH_TASK_CONV, TENSORS(out, moves),
                   (const char *[]){"out", name}));
    if (!layout_same_shape(&moves->view, shape))
        return REFUSE("%s has shape %s, but must have %s", name, SHAPE_TEXT(&moves->view),
                      SHAPE_TEXT(shape));
    return composite_check(&call, wanted);
}

static clatch_status measure(struct deformation *problem, const clatch_tensor *filters,
                             const clatch_conv2d_options *options)
{
    const clatch_operand *x = &problem->x->view;
    TRY(check_exact_rank(problem->x, "x", IMAGE_RANK));
    TRY(check_exact_rank(filters, "filters", IMAGE_RANK));
    TRY(check_exact_rank(problem->offsets, "offsets", IMAGE_RANK));
    TRY(check_groups(x, &filters->view, options->groups));
    problem->images = x->shape[0];
    for (int side = 0; side < 2; side++) {
        problem->taps[side] = filters->view.shape[FIRST_SPATIAL + side];
        problem->outputs[side] = x->shape[FIRST_SPATIAL + side];
    }
    if (operand_span(x, CHANNELS, IMAGE_RANK) == 0)
        return REFUSE("x has shape %s, and so nothing to read", SHAPE_TEXT(x));
    TRY(count_image_windows(&options->window, problem->taps, false, problem->outputs));
    problem->groups =
        problem->offsets->view.shape[CHANNELS] / (2 * problem->taps[0] * problem->taps[1]);
    if (problem->groups < 1 || x->shape[CHANNELS] % problem->groups)
        return REFUSE("offsets has shape %s, whose groups do not divide the %" PRId64
                      " channels of x",
                      SHAPE_TEXT(&problem->offsets->view), x->shape[CHANNELS]);
    return CLATCH_OK;
}

clatch_status clatch_deform_conv2d(clatch_stream *stream, clatch_tensor *out,
                                   const clatch_tensor *x, const clatch_tensor *filters,
                                   const clatch_tensor *offsets, const clatch_tensor *mask,
                                   const clatch_conv2d_options *options)
{
    API_CALL;
    REQUIRE(offsets);
    clatch_conv2d_options chosen = CLATCH_CONV2D_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_activation(chosen.activation));
    TRY(check_precision(chosen.precision));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_CONV, TENSORS(out, x, filters, chosen.bias), NULL));
    struct deformation problem = {stream, x, offsets, mask, .window = &chosen.window};
    TRY(measure(&problem, filters, &chosen));
    const int64_t *bank = filters->view.shape, taps = problem.taps[0] * problem.taps[1];
    const clatch_operand *wanted =
        SHAPE(problem.images, bank[0], problem.outputs[0], problem.outputs[1]);
    if (chosen.bias)
        TRY(call_broadcast(&call, CLATCH_CONV_BIAS, SHAPE(bank[0])));
    TRY(composite_check(&call, wanted));
    TRY(check_moves(&problem, out, offsets, "offsets", 2, wanted));
    if (mask)
        TRY(check_moves(&problem, out, mask, "mask", 1, wanted));
    if (layout_is_empty(wanted))
        return CLATCH_OK;

    COMPOSITE(steps, stream);
    clatch_tensor *columns, *flattened;
    TRY(composite_temporary(&steps,
                            SHAPE(problem.images, x->view.shape[CHANNELS] * taps,
                                  problem.outputs[0], problem.outputs[1]),
                            &columns));
    TRY(sample_taps(&problem, columns));
    TRY(composite_reshape(&steps, filters, SHAPE(bank[0], bank[CHANNELS] * taps, 1, 1),
                          &flattened));
    chosen.size = sizeof chosen;
    chosen.window = (clatch_window)CLATCH_WINDOW_INIT;
    return clatch_conv2d(stream, out, columns, flattened, &chosen);
}
