/* References for convolution and pooling. */
#include "ops/reference_dots.h"

#include <math.h>
#include <stdlib.h>

/* The place in the image, along H or W, of element `tap` of the window for output `place`. */
static int64_t image_place(const clatch_window *window, int axis, int64_t place, int64_t tap)
{
    return place * window->stride[axis] + tap * window->dilation[axis] -
           window->padding_before[axis];
}

/* Copies the window of one output in one plane of the image, with `padding` for what lies outside.
 * Returns how many elements lie inside. */
static int64_t take_window(struct bounded *taps, const struct test_tensor *x, int64_t plane,
                           const struct test_tensor *out, int64_t output, const int32_t lengths[2],
                           const clatch_window *window, double padding)
{
    const int64_t height = tensor_length(x, 1), width = tensor_length(x, 0);
    const int64_t q = output % tensor_length(out, 0);
    const int64_t p = output / tensor_length(out, 0) % tensor_length(out, 1);
    int64_t inside_count = 0;
    for (int64_t r = 0; r < lengths[0]; r++)
        for (int64_t s = 0; s < lengths[1]; s++) {
            const int64_t h = image_place(window, 0, p, r), w = image_place(window, 1, q, s);
            const bool inside = h >= 0 && h < height && w >= 0 && w < width;
            *taps++ = inside ? x->values[(plane * height + h) * width + w] : bounded_exact(padding);
            inside_count += inside;
        }
    return inside_count;
}

void reference_conv2d(struct test_tensor *out, const struct test_tensor *x,
                      const struct test_tensor *filters, const struct test_tensor *bias,
                      const clatch_conv2d_options *options)
{
    const int32_t lengths[2] = {(int32_t)tensor_length(filters, 1),
                                (int32_t)tensor_length(filters, 0)};
    const int64_t channels = tensor_length(filters, 2), features = tensor_length(out, 2);
    const int64_t area = lengths[0] * lengths[1],
                  pixels = tensor_length(out, 1) * tensor_length(out, 0);
    struct bounded *patch = allocate(channels * area, sizeof *patch);
    const struct factors inputs = {patch, 1, slack_beside(x, filters, options->precision)};
    struct factors weights = {NULL, 1, slack_beside(filters, x, options->precision)};
    struct sample sample = sample_of(out->count, 2 * channels * area + 16);
    for (int64_t i = 0; i < out->count; i++) {
        if (!sample_includes(&sample, i)) {
            tensor_expect(out, i, ANY_NUMBER);
            continue;
        }
        const int64_t feature = i / pixels % features,
                      group = feature / (features / options->groups);
        const int64_t first_plane = i / pixels / features * tensor_length(x, 2) + group * channels;
        for (int64_t channel = 0; channel < channels; channel++)
            take_window(patch + channel * area, x, first_plane + channel, out, i, lengths,
                        &options->window, 0);
        weights.first = filters->values + feature * channels * area;
        const struct bounded total = bounded_add(dot(inputs, weights, channels * area),
                                                 bias ? bias->values[feature] : bounded_exact(0));
        tensor_expect(out, i, reference_op(options->activation, total, total));
    }
    free(patch);
}

static struct bounded greatest(const struct bounded *taps, int64_t count)
{
    double most = -INFINITY;
    for (int64_t i = 0; i < count && !isnan(most); i++)
        most = isnan(taps[i].value) ? NAN : fmax(most, taps[i].value);
    return most == 0 ? bounded_rounded(bounded_exact(0), 0) : bounded_exact(most);
}

static struct bounded mean_of(const struct bounded *taps, int64_t count, double divisor)
{
    struct bounded_sum sum = {0};
    for (int64_t i = 0; i < count; i++)
        bounded_sum_add(&sum, taps[i], 0);
    return bounded_multiply(bounded_sum_total(&sum),
                            bounded_rounded(bounded_exact(1 / divisor), 5));
}

/* How many elements of a window, along H or W, lie in the image or its padding. */
static int64_t padded_length(const struct test_tensor *x, const clatch_window *window, int axis,
                             int64_t place, int64_t length)
{
    const int64_t end = tensor_length(x, 1 - axis) + window->padding_after[axis];
    while (length > 0 && image_place(window, axis, place, length - 1) >= end)
        length--;
    return length;
}

void reference_pool2d(clatch_pooling pooling, struct test_tensor *out, const struct test_tensor *x,
                      const int32_t lengths[2], const clatch_window *window)
{
    const int64_t area = lengths[0] * lengths[1];
    const int64_t rows = tensor_length(out, 1), columns = tensor_length(out, 0);
    struct bounded *taps = allocate(area, sizeof *taps);
    for (int64_t i = 0; i < out->count; i++) {
        int64_t counted = take_window(taps, x, i / columns / rows, out, i, lengths, window,
                                      pooling == CLATCH_POOL_MAX ? -INFINITY : 0);
        if (pooling == CLATCH_POOL_MEAN_WITH_PADDING)
            counted = padded_length(x, window, 0, i / columns % rows, lengths[0]) *
                      padded_length(x, window, 1, i % columns, lengths[1]);
        tensor_expect(out, i,
                      pooling == CLATCH_POOL_MAX ? greatest(taps, area)
                                                 : mean_of(taps, area, (double)counted));
    }
    free(taps);
}
