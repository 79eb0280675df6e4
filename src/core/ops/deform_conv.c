/* A convolution whose taps move: they are sampled into channels, for filters of one tap. */
#include "core/ops/steps.h"
#include "core/ops/windows.h"

#define SHAPE(...) \
    (&(clatch_operand){.rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})

struct deformation {
    clatch_stream *stream;
    const clatch_tensor *x, *offsets, *mask;
    const clatch_window *window;
    int64_t images, groups, taps[2], outputs[2];
};

/* start, start + step and so on, along the first axis of `shape`, whose others are 1. */
static clatch_tensor *ramp(struct composite *steps, struct dimensions shape, double start,
                           double step)
{
    clatch_tensor *out = step_new(steps, CLATCH_F32, shape, NULL);
    STEP(steps, clatch_fill(steps->stream, out, 1));
    STEP(steps, clatch_cumulative_sum(steps->stream, out, out, 0));
    STEP(steps, clatch_scale(steps->stream, out, out, step, start - step));
    return out;
}

/* Gives points[N, G, R, S, P, Q, 2]. The rows come first in an offset, and last in a point. */
static clatch_tensor *place_taps(struct composite *steps, const struct deformation *problem)
{
    const int pair = 6, pair_of_offsets = 4;
    const clatch_window *window = problem->window;
    const int64_t *taps = problem->taps, *outputs = problem->outputs;
    const clatch_tensor *offsets =
        step_move_axis(steps,
                       step_reshape(steps, problem->offsets,
                                    DIMENSIONS(problem->images, problem->groups, taps[0], taps[1],
                                               2, outputs[0], outputs[1])),
                       pair_of_offsets, pair);
    clatch_tensor *points = step_new(steps, CLATCH_F32, dimensions_of(offsets), NULL);
    for (int side = 0; side < 2; side++) {
        const clatch_tensor *in_window =
            ramp(steps, side ? DIMENSIONS(taps[1], 1, 1, 1) : DIMENSIONS(taps[0], 1, 1, 1, 1),
                 -window->padding_before[side], window->dilation[side]);
        const clatch_tensor *of_window =
            ramp(steps, side ? DIMENSIONS(outputs[1], 1) : DIMENSIONS(outputs[0], 1, 1), 0,
                 window->stride[side]);
        const clatch_tensor *unmoved =
                                step_apply(steps, CLATCH_OP_ADD, CLATCH_F32, in_window, of_window),
                            *moves = step_slice(steps, offsets, pair, side, 1, 1);
        clatch_tensor *coordinates = step_slice(steps, points, pair, 1 - side, 1, 1);
        STEP(steps, clatch_binary(steps->stream, CLATCH_OP_ADD, coordinates, unmoved, moves));
    }
    return points;
}

/* Gives images [N, C * R * S, P, Q]. */
static clatch_tensor *sample_taps(struct composite *steps, const struct deformation *problem)
{
    const int64_t *image = problem->x->view.shape, *outputs = problem->outputs;
    const int64_t n = problem->images, groups = problem->groups, width = image[CHANNELS] / groups,
                  taps = problem->taps[0] * problem->taps[1],
                  count = taps * outputs[0] * outputs[1];
    const clatch_tensor *points = step_reshape(steps, place_taps(steps, problem),
                                               DIMENSIONS(n, groups, 1, count, 2)),
                        *planes = step_reshape(steps, problem->x,
                                               DIMENSIONS(n, groups, width, 1, image[2], image[3]));
    clatch_tensor *samples = step_new(steps, CLATCH_F32, DIMENSIONS(n, groups, width, count), NULL);
    STEP(steps, clatch_sample(steps->stream, samples, planes, points, NULL));
    if (problem->mask) {
        const clatch_tensor *factors =
            step_reshape(steps, problem->mask, DIMENSIONS(n, groups, 1, count));
        STEP(steps, clatch_binary(steps->stream, CLATCH_OP_MULTIPLY, samples, samples, factors));
    }
    return step_reshape(
        steps, samples,
        DIMENSIONS(n, step_product(steps, image[CHANNELS], taps), outputs[0], outputs[1]));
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
    const clatch_tensor *columns = sample_taps(&steps, &problem),
                        *flattened = step_reshape(&steps, filters,
                                                  DIMENSIONS(bank[0], bank[CHANNELS] * taps, 1, 1));
    chosen.size = sizeof chosen;
    chosen.window = (clatch_window)CLATCH_WINDOW_INIT;
    STEP(&steps, clatch_conv2d(stream, out, columns, flattened, &chosen));
    return steps.status;
}
