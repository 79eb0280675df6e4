/* Unfolding and folding windows, and 3-D and transposed convolution. Each reference visits every
 * tap of every window. */
#include "ops/groups.h"

#include <stdlib.h>

/* The depth, the height and the width of an image and of its windows. */
struct geometry {
    int64_t lengths[3], taps[3];
    clatch_slide slides[3];
};

static const struct geometry geometries[] = {
    {{1, 1, 1}, {1, 1, 1}, {CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT}},
    {{4, 5, 6}, {2, 3, 3}, {CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT}},
    {{3, 5, 7}, {3, 3, 2}, {{1, 1, 1, 1}, {2, 1, 1, 0}, {1, 3, 0, 2}}},
    {{6, 7, 8}, {2, 2, 3}, {{3, 2, 0, 1}, {4, 1, 0, 0}, {2, 2, 3, 1}}},
};

static int64_t window_count(const struct geometry *size, int axis)
{
    const clatch_slide *slide = &size->slides[axis];
    return (size->lengths[axis] + slide->padding_before + slide->padding_after -
            slide->dilation * (size->taps[axis] - 1) - 1) /
               slide->stride +
           1;
}

static int64_t product(const int64_t *numbers)
{
    return numbers[0] * numbers[1] * numbers[2];
}

/* Where a tap of a window lies in the image, or -1. All three count in row-major order. */
static int64_t image_place(const struct geometry *size, int64_t window, int64_t tap)
{
    int64_t flat = 0, step = 1;
    for (int axis = 2; axis >= 0; axis--) {
        const clatch_slide *slide = &size->slides[axis];
        const int64_t count = window_count(size, axis);
        const int64_t place = window % count * slide->stride +
                              tap % size->taps[axis] * slide->dilation - slide->padding_before;
        if (place < 0 || place >= size->lengths[axis])
            return -1;
        flat += place * step;
        step *= size->lengths[axis];
        window /= count;
        tap /= size->taps[axis];
    }
    return flat;
}

static clatch_window plane_window(const struct geometry *size)
{
    const clatch_slide *down = &size->slides[1], *across = &size->slides[2];
    return (clatch_window){{down->stride, across->stride},
                           {down->dilation, across->dilation},
                           {down->padding_before, across->padding_before},
                           {down->padding_after, across->padding_after}};
}

static void check_unfold(struct form out_form, struct form x_form, size_t number)
{
    const struct geometry *size = &geometries[number];
    const int64_t counts[] = {window_count(size, 0), window_count(size, 1), window_count(size, 2)};
    const int64_t windows = product(counts), taps = product(size->taps);
    if (!case_begin(2 * windows * taps, "unfold %zu to %s", number,
                    clatch_dtype_name(out_form.dtype)))
        return;
    struct test_tensor *x =
        case_input("x", x_form, SHAPE(2, size->lengths[0], size->lengths[1], size->lengths[2]), 9);
    struct test_tensor *out = case_output(
        "out", out_form,
        SHAPE(2, counts[0], counts[1], counts[2], size->taps[0], size->taps[1], size->taps[2]));
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t place = image_place(size, i / taps % windows, i % taps);
        tensor_expect(out, i,
                      place < 0 ? bounded_exact(0)
                                : x->values[i / taps / windows * product(size->lengths) + place]);
    }
    CASE_RUN(clatch_unfold(test_stream(), out->view, x->view, 3, size->taps, size->slides));
}

START_TEST(unfolding)
{
    for (size_t i = 0; i < COUNT_OF(geometries); i++)
        check_unfold(FORM(F16(DENSE)), FORM(F32(DENSE)), i);
    check_unfold(FORM(F32(TRANSPOSED)), FORM(F32(REVERSED)), 2);
}
END_TEST

struct convolution {
    struct form out, x, filters, bias;
    clatch_op activation;
    int64_t groups;
};

static const struct convolution convolutions[] = {
    {F32(DENSE), F32(DENSE), F32(DENSE), ABSENT, CLATCH_OP_NONE, 1},
    {F16(PADDED), F16(TRANSPOSED), F32(INTERLEAVED), F32(STEPPED), CLATCH_OP_RELU, 2},
};

enum {
    BATCH = 2,
    GROUP_CHANNELS = 3,
    GROUP_FILTERS = 4,
};

/* A sum for each element of `out`, which has BATCH images. It frees them. */
static void expect_sums(struct test_tensor *out, struct bounded_sum *sums,
                        const struct test_tensor *bias, clatch_op activation)
{
    const int64_t features = out->shape.lengths[1], plane = out->count / BATCH / features;
    for (int64_t i = 0; i < out->count; i++) {
        struct bounded total = bounded_sum_total(&sums[i]);
        if (bias)
            total = bounded_add(total, bias->values[i / plane % features]);
        tensor_expect(out, i, reference_op(activation, total, total));
    }
    free(sums);
}

static void check_conv3d(const struct convolution *conv, size_t number)
{
    const struct geometry *size = &geometries[number];
    const int64_t counts[] = {window_count(size, 0), window_count(size, 1), window_count(size, 2)};
    const int64_t windows = product(counts), taps = product(size->taps),
                  features = conv->groups * GROUP_FILTERS;
    if (!case_begin(BATCH * features * windows * taps * GROUP_CHANNELS,
                    "conv3d %zu, groups %" PRId64, number, conv->groups))
        return;
    struct test_tensor *x = case_input("x", conv->x,
                                       SHAPE(BATCH, conv->groups * GROUP_CHANNELS, size->lengths[0],
                                             size->lengths[1], size->lengths[2]),
                                       1);
    struct test_tensor *filters =
        case_input("filters", conv->filters,
                   SHAPE(features, GROUP_CHANNELS, size->taps[0], size->taps[1], size->taps[2]), 1);
    struct test_tensor *bias = case_input("bias", conv->bias, SHAPE(features), 2);
    struct test_tensor *out =
        case_output("out", conv->out, SHAPE(BATCH, features, counts[0], counts[1], counts[2]));
    struct bounded_sum *sums = allocate((size_t)out->count, sizeof *sums);
    for (int64_t i = 0; i < out->count; i++)
        for (int64_t term = 0; term < GROUP_CHANNELS * taps; term++) {
            const int64_t volume = i / windows / GROUP_FILTERS * GROUP_CHANNELS + term / taps;
            const int64_t place = image_place(size, i % windows, term % taps);
            if (place >= 0)
                bounded_sum_add(
                    &sums[i],
                    bounded_multiply(
                        x->values[volume * product(size->lengths) + place],
                        filters->values[i / windows % features * GROUP_CHANNELS * taps + term]),
                    0);
        }
    expect_sums(out, sums, bias, conv->activation);
    const clatch_conv2d_options options = {sizeof options,     view_of(bias),
                                           plane_window(size), conv->groups,
                                           conv->activation,   CLATCH_PRECISION_EXACT};
    CASE_RUN(clatch_conv3d(test_stream(), out->view, x->view, filters->view, &size->slides[0],
                           &options));
}

START_TEST(convolution_in_three_dimensions)
{
    for (size_t i = 0; i < COUNT_OF(geometries); i++)
        check_conv3d(&convolutions[0], i);
    check_conv3d(&convolutions[1], 2);
}
END_TEST

/* A plane of a geometry, and the window that folds to all of it, also where no window reaches. */
static struct geometry flattened(size_t number, clatch_window *window)
{
    struct geometry size = geometries[number];
    size.lengths[0] = size.taps[0] = 1;
    size.slides[0] = (clatch_slide)CLATCH_SLIDE_INIT;
    *window = plane_window(&size);
    for (int axis = 1; axis < 3; axis++) {
        const clatch_slide *slide = &size.slides[axis];
        window->padding_after[axis - 1] =
            (int32_t)((window_count(&size, axis) - 1) * slide->stride +
                      slide->dilation * (size.taps[axis] - 1) + 1 - slide->padding_before -
                      size.lengths[axis]);
    }
    return size;
}

static void check_fold(struct form out_form, struct form windows_form, size_t number)
{
    clatch_window window;
    const struct geometry size = flattened(number, &window);
    const int64_t rows = window_count(&size, 1), columns = window_count(&size, 2),
                  taps = product(size.taps);
    if (!case_begin(BATCH * GROUP_FILTERS * rows * columns * taps, "fold %zu of %s", number,
                    clatch_dtype_name(windows_form.dtype)))
        return;
    struct test_tensor *windows =
        case_input("windows", windows_form,
                   SHAPE(BATCH, GROUP_FILTERS, rows, columns, size.taps[1], size.taps[2]), 3);
    struct test_tensor *out =
        case_output("out", out_form, SHAPE(BATCH, GROUP_FILTERS, size.lengths[1], size.lengths[2]));
    struct bounded_sum *sums = allocate((size_t)out->count, sizeof *sums);
    for (int64_t i = 0; i < windows->count; i++) {
        const int64_t place = image_place(&size, i / taps % (rows * columns), i % taps);
        if (place >= 0)
            bounded_sum_add(&sums[i / taps / (rows * columns) * product(size.lengths) + place],
                            windows->values[i], 0);
    }
    expect_sums(out, sums, NULL, CLATCH_OP_NONE);
    CASE_RUN(clatch_fold2d(test_stream(), out->view, windows->view, &window));
}

START_TEST(folding)
{
    for (size_t i = 0; i < COUNT_OF(geometries); i++) {
        check_fold(FORM(F32(DENSE)), FORM(F32(DENSE)), i);
        check_fold(FORM(F16(TRANSPOSED)), FORM(BF16(REVERSED)), i);
    }
}
END_TEST

static void check_transposed(const struct convolution *conv, size_t number)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    const struct geometry size = flattened(number, &options.window);
    const int64_t rows = window_count(&size, 1), columns = window_count(&size, 2),
                  taps = product(size.taps);
    const int64_t channels = conv->groups * GROUP_CHANNELS, features = conv->groups * GROUP_FILTERS;
    if (!case_begin(BATCH * channels * rows * columns * taps * GROUP_FILTERS,
                    "conv_transpose2d %zu, groups %" PRId64, number, conv->groups))
        return;
    struct test_tensor *x = case_input("x", conv->x, SHAPE(BATCH, channels, rows, columns), 1);
    struct test_tensor *filters = case_input(
        "filters", conv->filters, SHAPE(channels, GROUP_FILTERS, size.taps[1], size.taps[2]), 1);
    struct test_tensor *bias = case_input("bias", conv->bias, SHAPE(features), 2);
    struct test_tensor *out =
        case_output("out", conv->out, SHAPE(BATCH, features, size.lengths[1], size.lengths[2]));
    struct bounded_sum *sums = allocate((size_t)out->count, sizeof *sums);
    for (int64_t i = 0; i < x->count; i++)
        for (int64_t term = 0; term < GROUP_FILTERS * taps; term++) {
            const int64_t source = i / (rows * columns),
                          plane = source / GROUP_CHANNELS * GROUP_FILTERS + term / taps;
            const int64_t place = image_place(&size, i % (rows * columns), term % taps);
            if (place >= 0)
                bounded_sum_add(
                    &sums[plane * product(size.lengths) + place],
                    bounded_multiply(
                        x->values[i],
                        filters->values[source % channels * GROUP_FILTERS * taps + term]),
                    0);
        }
    expect_sums(out, sums, bias, conv->activation);
    options.bias = view_of(bias);
    options.groups = conv->groups;
    options.activation = conv->activation;
    CASE_RUN(clatch_conv_transpose2d(test_stream(), out->view, x->view, filters->view, &options));
}

START_TEST(transposed_convolution)
{
    for (size_t i = 0; i < COUNT_OF(geometries); i++)
        check_transposed(&convolutions[0], i);
    check_transposed(&convolutions[1], 3);
}
END_TEST

void add_fold_tests(Suite *suite)
{
    ADD_TEST(suite, unfolding);
    ADD_TEST(suite, folding);
    ADD_TEST(suite, convolution_in_three_dimensions);
    ADD_TEST(suite, transposed_convolution);
}
