#include "core/ops/phases.h"

#include "core/ops/steps.h"
#include "core/ops/windows.h"

enum {
    /* More convolutions of one phase each would cost more than storing the windows. */
    MOST_LONE_PHASES = 16,
};

/* Along one side: `count` neighbouring phases that one convolution gives, with `taps` each. */
struct phases {
    int64_t first, count, taps;
    /* The convolution's windows start here in x, which may be before it. */
    int64_t start, windows;
    /* It gives `skipped` places too many, and then `length` outputs from `first_output` on. */
    int64_t skipped, first_output, length;
};

/* Whether all phases have as many taps. */
static bool are_even(const clatch_operand *filters, const clatch_window *window)
{
    return filters->shape[FIRST_SPATIAL] % window->stride[0] == 0 &&
           filters->shape[FIRST_SPATIAL + 1] % window->stride[1] == 0;
}

static bool has_phase_without_taps(const clatch_operand *filters, const clatch_window *window)
{
    return filters->shape[FIRST_SPATIAL] < window->stride[0] ||
           filters->shape[FIRST_SPATIAL + 1] < window->stride[1];
}

bool goes_by_phases(const clatch_operand *x, const clatch_operand *filters,
                    const clatch_operand *out, const clatch_conv2d_options *options)
{
    const clatch_window *window = &options->window;
    for (int side = 0, axis = FIRST_SPATIAL; side < 2; side++, axis++)
        if ((window->dilation[side] != 1 && window->stride[side] != 1) ||
            window->padding_before[side] < 0 ||
            out->shape[axis] + filters->shape[axis] * window->dilation[side] > INT32_MAX / 2)
            return false;
    if (has_phase_without_taps(filters, window) && (options->bias || options->activation))
        return false;
    return !layout_is_empty(x) &&
           (are_even(filters, window) ||
            (int64_t)window->stride[0] * window->stride[1] <= MOST_LONE_PHASES);
}

static struct phases find_phases(const clatch_window *window, int side, int64_t taps,
                                 int64_t outputs, int64_t first, int64_t count)
{
    const int64_t stride = window->stride[side], cut = window->padding_before[side];
    const int64_t begin = (cut - first + stride - count) / stride,
                  end = (cut + outputs - first + stride - 1) / stride;
    struct phases found = {first, count, (taps - first + stride - 1) / stride,
                           .windows = end - begin};
    found.start = begin - (found.taps - 1) * window->dilation[side];
    found.skipped = max_i64(cut - begin * stride - first, 0);
    found.first_output = begin * stride + first + found.skipped - cut;
    found.length = count == stride ? outputs : found.windows;
    return found;
}

/* filters[C, F / groups, R, S] as those of a convolution that gives [groups, phases, F / groups]
 * as its channels: flipped, and with channels last. */
static clatch_tensor *filters_of_phases(struct composite *steps, const clatch_tensor *filters,
                                        const clatch_conv2d_options *options,
                                        const struct phases *sides)
{
    const int64_t groups = options->groups, channels = filters->view.shape[0] / groups,
                  features = filters->view.shape[CHANNELS];
    const clatch_dtype dtype = filters->view.dtype;
    for (int side = 0; side < 2; side++)
        if (sides[side].count == 1)
            filters = step_slice(steps, filters, FIRST_SPATIAL + side, sides[side].first,
                                 sides[side].taps, options->window.stride[side]);
    clatch_tensor *taps = step_reshape(steps, filters,
                                       DIMENSIONS(groups, channels, features, sides[0].taps,
                                                  sides[0].count, sides[1].taps, sides[1].count));
    for (int side = 0; side < 2; side++)
        taps = step_slice(steps, taps, 3 + 2 * side, sides[side].taps - 1, sides[side].taps, -1);
    taps = step_permute(steps, taps, (const int[]){0, 4, 6, 2, 3, 5, 1});
    /* One tap is a matrix, which products read in either order. */
    if (sides[0].taps * sides[1].taps > 1)
        taps = step_packed(steps, taps, dtype);
    taps = step_reshape(steps, taps,
                        DIMENSIONS(groups * sides[0].count * sides[1].count * features,
                                   sides[0].taps, sides[1].taps, channels));
    return step_move_axis(steps, taps, 3, CHANNELS);
}

/* Cuts off what no window reaches, and pads what they reach outside. */
static const clatch_tensor *under_windows(struct composite *steps, const clatch_tensor *x,
                                          const struct phases *sides, clatch_window *window)
{
    const struct dimensions shape = dimensions_of(x);
    for (int side = 0, axis = FIRST_SPATIAL; side < 2; side++, axis++) {
        const int64_t start = sides[side].start, length = shape.lengths[axis],
                      span = sides[side].windows + (sides[side].taps - 1) * window->dilation[side];
        const int64_t first = min_i64(max_i64(start, 0), length),
                      kept = min_i64(start + span, length) - first;
        window->stride[side] = 1;
        window->padding_before[side] = (int32_t)max_i64(-start, 0);
        window->padding_after[side] = (int32_t)(span - kept - window->padding_before[side]);
        x = step_slice(steps, x, axis, kept ? first : 0, kept, 1);
    }
    return x;
}

/* From [N, rows, columns, groups * phases * F / groups] to their places. */
static void interleave(struct composite *steps, clatch_tensor *out, clatch_tensor *results,
                       const clatch_conv2d_options *options, const struct phases *sides)
{
    const int64_t images = out->view.shape[0], features = out->view.shape[CHANNELS],
                  rows = sides[0].windows * sides[0].count,
                  columns = sides[1].windows * sides[1].count;
    results = step_reshape(steps, results,
                           DIMENSIONS(images, sides[0].windows, sides[1].windows, options->groups,
                                      sides[0].count, sides[1].count, features / options->groups));
    results = step_permute(steps, results, (const int[]){0, 1, 4, 2, 5, 3, 6});
    out = step_move_axis(steps, out, CHANNELS, 3);
    for (int side = 0; side < 2; side++)
        out = step_slice(steps, out, 1 + side, sides[side].first_output, sides[side].length,
                         options->window.stride[side] / sides[side].count);
    if (rows == sides[0].length && columns == sides[1].length) {
        out = step_reshape(steps, out, dimensions_of(results));
    } else {
        results = step_reshape(steps, results, DIMENSIONS(images, rows, columns, features));
        for (int side = 0; side < 2; side++)
            results =
                step_slice(steps, results, 1 + side, sides[side].skipped, sides[side].length, 1);
    }
    STEP(steps, clatch_copy(steps->stream, out, results));
}

static clatch_status convolve(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              const clatch_tensor *filters, const clatch_conv2d_options *options,
                              const struct phases *sides)
{
    COMPOSITE(steps, stream);
    const int64_t count = sides[0].count * sides[1].count, features = out->view.shape[CHANNELS],
                  groups = options->groups;
    clatch_conv2d_options plain = *options;
    plain.size = sizeof plain;
    if (plain.bias) {
        const clatch_tensor *bias = step_broadcast(&steps, plain.bias, DIMENSIONS(features));
        bias = step_reshape(&steps, bias, DIMENSIONS(groups, 1, features / groups));
        bias = step_broadcast(&steps, bias, DIMENSIONS(groups, count, features / groups));
        plain.bias = step_reshape(&steps, bias, DIMENSIONS(count * features));
    }
    filters = filters_of_phases(&steps, filters, options, sides);
    x = under_windows(&steps, x, sides, &plain.window);
    if (options->window.stride[0] == 1 && options->window.stride[1] == 1) {
        STEP(&steps, clatch_conv2d(stream, out, x, filters, &plain));
        return steps.status;
    }
    clatch_tensor *results = step_new(
        &steps, out->view.dtype,
        DIMENSIONS(out->view.shape[0], sides[0].windows, sides[1].windows, count * features), NULL);
    clatch_tensor *channels = step_move_axis(&steps, results, 3, CHANNELS);
    STEP(&steps, clatch_conv2d(stream, channels, x, filters, &plain));
    interleave(&steps, out, results, options, sides);
    return steps.status;
}

clatch_status convolve_phases(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              const clatch_tensor *filters, const clatch_conv2d_options *options)
{
    const clatch_window *window = &options->window;
    const int64_t *taps = filters->view.shape + FIRST_SPATIAL,
                  *outputs = out->view.shape + FIRST_SPATIAL;
    const bool are_one = are_even(&filters->view, window);
    const int64_t down = are_one ? window->stride[0] : 1, across = are_one ? window->stride[1] : 1;
    if (has_phase_without_taps(&filters->view, window))
        TRY(clatch_fill(stream, out, 0));
    for (int64_t row = 0; row < min_i64(window->stride[0], taps[0]); row += down)
        for (int64_t column = 0; column < min_i64(window->stride[1], taps[1]); column += across) {
            const struct phases sides[] = {
                find_phases(window, 0, taps[0], outputs[0], row, down),
                find_phases(window, 1, taps[1], outputs[1], column, across)};
            if (sides[0].windows > 0 && sides[1].windows > 0)
                TRY(convolve(stream, out, x, filters, options, sides));
        }
    return CLATCH_OK;
}
