/* Convolution and pooling. */
#include "ops/groups.h"

/* clang-format off */
/* The same along both axes, and on both sides. */
#define WINDOW(stride, dilation, padding) \
    {{stride, stride}, {dilation, dilation}, {padding, padding}, {padding, padding}}
/* clang-format on */

/* An image [n, c, h, w], and f filters or a pool of r x s. */
struct size {
    int64_t n, c, h, w, f;
    int32_t r, s;
    clatch_window window;
    int64_t groups;
};

static int64_t output_length(const clatch_window *window, int axis, int64_t length, int64_t taps,
                             bool round_up)
{
    const int64_t stride = window->stride[axis], end = length + window->padding_before[axis];
    const int64_t room =
        end + window->padding_after[axis] - window->dilation[axis] * (taps - 1) - 1;
    const int64_t count = (room + stride) / stride;
    return count + (round_up && room % stride != 0 && count * stride < end);
}

static struct shape output_shape(const struct size *size, int64_t channels, bool round_up)
{
    return SHAPE(size->n, channels, output_length(&size->window, 0, size->h, size->r, round_up),
                 output_length(&size->window, 1, size->w, size->s, round_up));
}

static bool begin_image_case(const char *what, struct form form, const struct size *size,
                             int64_t work)
{
    const clatch_window *window = &size->window;
    return case_begin(
        work,
        "%s of %s %s, layout %d, f=%" PRId64 " %dx%d, groups %" PRId64
        ", stride %d,%d, dilation %d,%d, padding %d+%d,%d+%d",
        what, clatch_dtype_name(form.dtype), shape_text(SHAPE(size->n, size->c, size->h, size->w)),
        form.layout, size->f, size->r, size->s, size->groups, window->stride[0], window->stride[1],
        window->dilation[0], window->dilation[1], window->padding_before[0],
        window->padding_after[0], window->padding_before[1], window->padding_after[1]);
}

struct convolution {
    struct form out, x, filters, bias;
    clatch_op activation;
    clatch_precision precision;
};

static void check_conv(const struct convolution *conv, const struct size *size)
{
    const struct shape shape = output_shape(size, size->f, false);
    const int64_t channels = size->c / size->groups;
    if (!begin_image_case("conv2d", conv->x, size,
                          shape_count(&shape) * channels * size->r * size->s))
        return;
    struct test_tensor *x = case_input("x", conv->x, SHAPE(size->n, size->c, size->h, size->w), 1);
    struct test_tensor *filters =
        case_input("filters", conv->filters, SHAPE(size->f, channels, size->r, size->s), 1);
    struct test_tensor *bias = case_input("bias", conv->bias, SHAPE(size->f), 4);
    struct test_tensor *out = case_output("out", conv->out, shape);
    const clatch_conv2d_options options = {sizeof options, view_of(bias),    size->window,
                                           size->groups,   conv->activation, conv->precision};
    reference_conv2d(out, x, filters, bias, &options);
    CASE_RUN(clatch_conv2d(test_stream(), out->view, x->view, filters->view, &options));
}

static const struct size windows[] = {
    {1, 1, 1, 1, 1, 1, 1, WINDOW(1, 1, 0), 1},
    {2, 3, 7, 9, 5, 3, 3, WINDOW(1, 1, 1), 1},
    {2, 4, 9, 8, 6, 3, 2, {{2, 1}, {1, 3}, {0, 2}, {1, 0}}, 2},
    {2, 8, 8, 8, 16, 1, 1, WINDOW(1, 1, 0), 1},
    {1, 8, 9, 11, 8, 3, 3, WINDOW(1, 1, 1), 8},
    /* Past here, sizes add little but edge cases and more tiles. */
    {1, 3, 18, 18, 4, 7, 7, WINDOW(2, 1, 3), 1},
    {2, 3, 10, 9, 6, 3, 3, WINDOW(2, 2, 2), 3},
    {1, 9, 7, 7, 5, 1, 1, WINDOW(2, 1, 1), 1},
    {1, 2, 2, 3, 3, 2, 2, WINDOW(3, 1, 4), 1},
    {3, 5, 4, 6, 7, 4, 6, WINDOW(1, 1, 0), 1},
    {2, 0, 4, 4, 3, 3, 3, WINDOW(1, 1, 1), 1},
    {1, 2, 0, 3, 3, 1, 1, WINDOW(1, 1, 1), 1},
    {2, 17, 13, 19, 67, 3, 3, WINDOW(1, 1, 1), 1},
    {1, 64, 12, 12, 136, 3, 3, WINDOW(1, 1, 1), 2},
    {1, 3, 1, 1031, 2, 1, 5, {{1, 1}, {1, 1}, {0, 4}, {0, 0}}, 1},
};

enum {
    /* Plain, grouped, 1x1 and depthwise. */
    FIRST_KIND = 1,
    KIND_COUNT = 4,
};

static const struct convolution convolutions[] = {
    {F32(DENSE), F32(DENSE), F32(DENSE), F32(DENSE), .activation = CLATCH_OP_NONE},
    {F16(CHANNELS_LAST), F16(CHANNELS_LAST), F16(CHANNELS_LAST), F16(DENSE),
     .activation = CLATCH_OP_RELU},
    {F32(DENSE), F16(DENSE), F16(DENSE), .bias = ABSENT},
    {BF16(STEPPED), F32(REVERSED), BF16(UNALIGNED), F32(STEPPED), CLATCH_OP_GELU,
     CLATCH_PRECISION_NARROW},
};

START_TEST(convolution_windows)
{
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        check_conv(&convolutions[0], &windows[i]);
}
END_TEST

START_TEST(convolution_types_and_layouts)
{
    const bool all = cases_sweep() || cases_include_large();
    for (size_t v = 1; v < COUNT_OF(convolutions); v++)
        for (size_t i = 0; i < COUNT_OF(windows); i++)
            if (all || (i >= FIRST_KIND && i < FIRST_KIND + KIND_COUNT && (v == 1 || i == v - 1)))
                check_conv(&convolutions[v], &windows[i]);
}
END_TEST

/* With the channels last, these take runs of a row at once. */
START_TEST(convolution_in_narrow_groups)
{
    static const struct convolution convs[] = {
        {F16(CHANNELS_LAST), F16(CHANNELS_LAST), F16(CHANNELS_LAST), F16(DENSE),
         .activation = CLATCH_OP_SILU},
        {F32(CHANNELS_LAST), F32(CHANNELS_LAST), BF16(REVERSED), .bias = ABSENT},
    };
    static const struct size sizes[] = {
        {2, 36, 9, 13, 36, 3, 3, WINDOW(1, 1, 1), 36},
        {2, 12, 5, 6, 24, 2, 3, {{2, 1}, {1, 3}, {0, 2}, {1, 4}}, 3},
        {1, 16, 6, 11, 8, 3, 3, WINDOW(2, 1, 1), 2},
        {1, 8, 1, 21, 8, 1, 13, {{1, 1}, {1, 1}, {0, 12}, {0, 0}}, 8},
        /* Past here, only for sweeps. */
        {3, 128, 14, 14, 128, 7, 7, WINDOW(1, 1, 3), 128},
        {1, 72, 15, 9, 72, 5, 5, WINDOW(2, 1, 2), 72},
        {2, 4, 1, 1, 4, 3, 3, WINDOW(1, 2, 2), 4},
        {1, 8, 0, 3, 8, 1, 1, WINDOW(1, 1, 1), 8},
        {1, 8, 9, 40, 8, 3, 3, WINDOW(1, 12, 12), 8},
    };
    const bool all = cases_sweep() || cases_include_large();
    for (size_t v = 0; v < COUNT_OF(convs); v++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            if (all || (i < 4 && i % 2 == v))
                check_conv(&convs[v], &sizes[i]);
}
END_TEST

/* Layers of ResNet-50 and of MobileNet. */
START_TEST(convolution_at_large)
{
    static const struct size layers[] = {
        {1, 3, 224, 224, 64, 7, 7, WINDOW(2, 1, 3), 1},
        {2, 64, 56, 56, 64, 3, 3, WINDOW(1, 1, 1), 1},
        {1, 64, 56, 56, 256, 1, 1, WINDOW(1, 1, 0), 1},
        {2, 128, 56, 56, 128, 3, 3, WINDOW(2, 1, 1), 1},
        {2, 512, 28, 28, 1024, 1, 1, WINDOW(2, 1, 0), 1},
        {3, 512, 7, 7, 512, 3, 3, WINDOW(1, 1, 1), 1},
        {2, 128, 28, 28, 128, 3, 3, WINDOW(1, 1, 1), 32},
        {1, 96, 112, 112, 96, 3, 3, WINDOW(2, 1, 1), 96},
    };
    for (size_t v = 0; v < COUNT_OF(convolutions); v++)
        for (size_t i = 0; i < COUNT_OF(layers); i++)
            check_conv(&convolutions[v], &layers[i]);
}
END_TEST

/* The windows of these take more than the 256 MiB that OpenCL unfolds at once: first those of one
 * image, and then those of the batch. */
START_TEST(convolution_in_slices)
{
    check_conv(&convolutions[0], &(struct size){2, 8, 401, 399, 4, 15, 15, WINDOW(2, 1, 7), 1});
    check_conv(&convolutions[0], &(struct size){3, 8, 121, 119, 4, 15, 15, WINDOW(1, 1, 7), 1});
}
END_TEST

struct pool {
    clatch_pooling pooling;
    struct form out, x;
};

static void check_pool(struct pool pool, const struct size *size, bool round_up)
{
    static const char *const names[][2] = {{"max pool", "max pool rounded up"},
                                           {"mean pool", "mean pool rounded up"},
                                           {"padded mean pool", "padded mean pool rounded up"}};
    const struct shape shape = output_shape(size, size->c, round_up);
    if (!begin_image_case(names[pool.pooling][round_up], pool.x, size,
                          shape_count(&shape) * size->r * size->s))
        return;
    struct test_tensor *x = case_input("x", pool.x, SHAPE(size->n, size->c, size->h, size->w), 1);
    /* Below 0, so that padding that counts shows. */
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, i == 100 ? NAN : x->values[i].value - 2);
    struct test_tensor *out = case_output("out", pool.out, shape);
    const clatch_pool2d_options options = {sizeof options, size->window, round_up};
    reference_pool2d(pool.pooling, out, x, (int32_t[]){size->r, size->s}, &size->window);
    CASE_RUN(
        clatch_pool2d(test_stream(), pool.pooling, out->view, x->view, size->r, size->s, &options));
}

START_TEST(pooling)
{
    static const struct pool pools[] = {
        {CLATCH_POOL_MAX, F32(DENSE), F32(DENSE)},
        {CLATCH_POOL_MEAN, F16(CHANNELS_LAST), F16(CHANNELS_LAST)},
        {CLATCH_POOL_MEAN_WITH_PADDING, F32(STEPPED), BF16(REVERSED)},
    };
    static const struct size large[] = {{2, 64, 112, 112, 0, 3, 3, WINDOW(2, 1, 1), 1},
                                        {4, 2048, 7, 7, 0, 7, 7, WINDOW(1, 1, 0), 1}};
    for (size_t v = 0; v < COUNT_OF(pools); v++) {
        for (size_t i = 0; i < COUNT_OF(windows); i++) {
            check_pool(pools[v], &windows[i], false);
            check_pool(pools[v], &windows[i], true);
        }
        /* Rounding up gives one window, which is larger than the image. */
        check_pool(pools[v], &(struct size){2, 3, 7, 6, 0, 10, 9, WINDOW(5, 1, 0), 1}, true);
        check_pool(pools[v], &(struct size){2, 3, 7, 9, 0, 10, 3, WINDOW(5, 1, 1), 1}, true);
        for (size_t i = 0; cases_include_large() && i < COUNT_OF(large); i++)
            check_pool(pools[v], &large[i], false);
    }
}
END_TEST

/* The CPU's tiles have 6, 2 or 1 pixels, and up to 4 vectors of 4 to 16 filters. */
static const int64_t tile_widths[] = {3,  4,  5,  7,  8,  9,  15, 16, 17, 31,
                                      32, 33, 47, 48, 49, 63, 64, 65, 129};

static const struct convolution tiled_convolutions[] = {
    {F32(CHANNELS_LAST), F32(CHANNELS_LAST), F32(CHANNELS_LAST), F32(DENSE),
     .activation = CLATCH_OP_RELU},
    {F32(CHANNELS_LAST), BF16(CHANNELS_LAST), F32(DENSE), F16(DENSE), .activation = CLATCH_OP_SILU},
    {F32(PADDED), F32(DENSE), F16(STEPPED), .bias = ABSENT},
};

static void check_windows(const struct size *size)
{
    for (size_t v = 0; v < COUNT_OF(tiled_convolutions); v++)
        check_conv(&tiled_convolutions[v], size);
    for (int kind = 0; size->groups == size->c && kind <= CLATCH_POOL_MEAN_WITH_PADDING; kind++) {
        check_pool((struct pool){kind, F32(CHANNELS_LAST), F32(CHANNELS_LAST)}, size, false);
        check_pool((struct pool){kind, BF16(DENSE), F16(CHANNELS_LAST)}, size, true);
    }
}

START_TEST(windows_around_tiles)
{
    for (size_t i = 0; i < COUNT_OF(tile_widths); i++) {
        const int64_t f = tile_widths[i], width = 1 + (int64_t)i % 13;
        check_windows(&(struct size){1, 5, 1, width, f, 3, 3, WINDOW(1, 1, 1), 1});
        check_windows(&(struct size){1, f, 3, width, f, 3, 3, WINDOW(1, 1, 1), f});
    }
}
END_TEST

/* The CPU's blocks have up to 528 pixels and 512 filters, and take 256 taps at a time. */
START_TEST(windows_around_blocks)
{
    static const struct size sizes[] = {
        {1, 8, 1, 527, 8, 1, 3, WINDOW(1, 1, 1), 8},
        {1, 8, 22, 24, 8, 3, 3, WINDOW(1, 1, 1), 8},
        {2, 8, 2, 529, 8, 3, 3, WINDOW(1, 1, 1), 8},
        {2, 3, 23, 23, 5, 3, 3, WINDOW(1, 1, 1), 1},
        {13, 9, 7, 7, 9, 3, 3, WINDOW(1, 1, 1), 9},
        {13, 4, 7, 7, 6, 3, 3, WINDOW(1, 1, 1), 2},
        {1, 2, 3, 3, 511, 2, 2, WINDOW(1, 1, 0), 1},
        {1, 2, 3, 3, 512, 2, 2, WINDOW(1, 1, 0), 1},
        {1, 4, 3, 3, 1026, 2, 2, WINDOW(1, 1, 0), 2},
        {1, 513, 3, 3, 513, 2, 2, WINDOW(1, 1, 0), 513},
        {1, 85, 3, 4, 7, 1, 3, WINDOW(1, 1, 1), 1},
        {1, 64, 3, 4, 7, 2, 2, WINDOW(1, 1, 1), 1},
        {1, 257, 3, 4, 7, 1, 1, WINDOW(1, 1, 1), 1},
        {1, 8, 17, 18, 8, 16, 16, WINDOW(1, 1, 1), 8},
        {1, 8, 17, 18, 8, 17, 16, WINDOW(1, 1, 1), 8},
        /* Patches that hold a run for each tap: along both axes, and along one. */
        {2, 9, 11, 12, 9, 3, 3, WINDOW(1, 20, 20), 9},
        {2, 3, 40, 41, 5, 2, 2, WINDOW(3, 1, 1), 1},
        {1, 9, 70, 90, 9, 2, 3, {{3, 1}, {1, 1}, {1, 0}, {0, 2}}, 9},
        {1, 8, 5, 5, 8, 2, 2, WINDOW(INT32_MAX, 1, 1), 8},
        /* Patches that would be too large for a whole block. */
        {1, 200, 24, 50, 200, 3, 3, WINDOW(2, 1, 1), 200},
        {1, 1100, 22, 24, 3, 1, 2, WINDOW(1, 1, 0), 1},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        check_windows(&sizes[i]);
}
END_TEST

static struct size random_size(struct random *random)
{
    const struct shape small = random_shape(random, 6, 3), sides = random_shape(random, 2, 14);
    struct size size = {.n = small.lengths[0], .groups = small.lengths[1]};
    size.c = size.groups * small.lengths[2];
    size.f = size.groups * (small.lengths[3] + (random_below(random, 4) ? 0 : 16));
    size.r = (int32_t)small.lengths[4];
    size.s = (int32_t)small.lengths[5];
    for (int axis = 0; axis < 2; axis++) {
        size.window.stride[axis] = 1 + (int32_t)random_below(random, 3);
        size.window.dilation[axis] = 1 + (int32_t)random_below(random, 2);
        size.window.padding_before[axis] = (int32_t)random_below(random, 3);
        size.window.padding_after[axis] = (int32_t)random_below(random, 3);
    }
    size.h = sides.lengths[0] + size.window.dilation[0] * (size.r - 1);
    size.w = sides.lengths[1] + size.window.dilation[1] * (size.s - 1);
    return size;
}

START_TEST(images_at_random)
{
    static const clatch_op activations[] = {CLATCH_OP_NONE, CLATCH_OP_RELU, CLATCH_OP_SILU,
                                            CLATCH_OP_SIGMOID, CLATCH_OP_TANH};
    struct random random = {11};
    for (int i = 0; i < cases_random_count(); i++) {
        struct convolution conv = {.activation = activations[i % COUNT_OF(activations)],
                                   .precision = i % 2};
        conv.out = random_float_form(&random);
        conv.x = random_float_form(&random);
        conv.filters = random_float_form(&random);
        conv.bias = random_optional_form(&random);
        const struct size size = random_size(&random);
        check_conv(&conv, &size);
        check_pool((struct pool){i % 3, conv.out, conv.x}, &size, i % 2);
    }
}
END_TEST

/* Tensor cores gather the windows of these, where the layouts allow it. */
START_TEST(convolution_of_16_bit_types_at_random)
{
    static const enum layout layouts[] = {CHANNELS_LAST, DENSE, CHANNELS_LAST, PADDED, REVERSED};
    struct random random = {12};
    for (int i = 0; i < 60; i++) {
        struct convolution conv = {.out = {i % 4 ? CLATCH_F16 : CLATCH_F32}, .bias = F16(DENSE)};
        conv.x.dtype = conv.filters.dtype = i % 7 ? CLATCH_F16 : CLATCH_BF16;
        struct form *forms[] = {&conv.out, &conv.x, &conv.filters};
        for (size_t form = 0; form < COUNT_OF(forms); form++)
            forms[form]->layout = layouts[random_below(&random, COUNT_OF(layouts))];
        struct size size = random_size(&random);
        size.c *= i % 3 ? 8 * (1 + random_below(&random, 9)) : 1 + random_below(&random, 5);
        size.f *= 8;
        check_conv(&conv, &size);
    }
}
END_TEST

void add_image_tests(Suite *suite)
{
    ADD_TEST(suite, convolution_windows);
    ADD_TEST(suite, convolution_types_and_layouts);
    ADD_TEST(suite, convolution_in_narrow_groups);
    ADD_TEST(suite, pooling);
    ADD_TEST(suite, images_at_random);
    if (cases_sweep()) {
        ADD_TEST(suite, windows_around_tiles);
        ADD_TEST(suite, windows_around_blocks);
    }
    if (cases_include_large()) {
        ADD_TEST(suite, convolution_at_large);
        ADD_TEST(suite, convolution_in_slices);
        ADD_TEST(suite, convolution_of_16_bit_types_at_random);
    }
}
