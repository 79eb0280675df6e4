/* The gradients of convolutions and poolings, and the places of maxima. */
#include "ops/groups.h"
#include "ops/reference_dots.h"

#include <stdlib.h>

struct geometry {
    int64_t images, channels, sides[2];
    int32_t taps[2];
    clatch_window window;
};

static struct geometry square(int64_t images, int64_t channels, int64_t side, int32_t taps,
                              int32_t stride)
{
    const int32_t pad = taps / 2;
    return (struct geometry){images,
                             channels,
                             {side, side + 1},
                             {taps, taps},
                             {{stride, stride}, {1, 1}, {pad, pad}, {pad, pad}}};
}

static int64_t corner_at(const struct geometry *shape, int axis, int64_t window)
{
    return window * shape->window.stride[axis] - shape->window.padding_before[axis];
}

/* Counts the windows that fit, or with `rounds_up` those that reach the padding's end too. */
static int64_t window_count(const struct geometry *shape, int axis, bool rounds_up)
{
    const int64_t reach = (shape->taps[axis] - 1) * shape->window.dilation[axis] + 1,
                  end = shape->sides[axis] + shape->window.padding_after[axis];
    int64_t count = 0;
    while (corner_at(shape, axis, count) + reach <= end)
        count++;
    return count + (rounds_up && corner_at(shape, axis, count - 1) + reach < end &&
                    corner_at(shape, axis, count) < shape->sides[axis]);
}

static struct shape image_shape(const struct geometry *shape)
{
    return SHAPE(shape->images, shape->channels, shape->sides[0], shape->sides[1]);
}

static struct shape result_shape(const struct geometry *shape, int64_t channels, bool rounds_up)
{
    return SHAPE(shape->images, channels, window_count(shape, 0, rounds_up),
                 window_count(shape, 1, rounds_up));
}

/* Along one axis, of a tap of the window with that number among rows of `width`. */
static int64_t tap_position(const struct geometry *shape, int axis, int64_t window, int64_t width,
                            int64_t tap)
{
    return axis ? corner_at(shape, 1, window % width) +
                      tap % shape->taps[1] * shape->window.dilation[1]
                : corner_at(shape, 0, window / width) +
                      tap / shape->taps[1] * shape->window.dilation[0];
}

/* In its plane, or -1 in the padding. */
static int64_t tap_place(const struct geometry *shape, int64_t window, int64_t width, int64_t tap)
{
    const int64_t row = tap_position(shape, 0, window, width, tap),
                  column = tap_position(shape, 1, window, width, tap);
    return row >= 0 && row < shape->sides[0] && column >= 0 && column < shape->sides[1]
               ? row * shape->sides[1] + column
               : -1;
}

static void check_filters(struct form out_form, struct form form, struct geometry shape,
                          int64_t filters, int64_t groups)
{
    const struct shape result = result_shape(&shape, filters, false);
    const int64_t channels = shape.channels / groups, taps = (int64_t)shape.taps[0] * shape.taps[1],
                  windows = result.lengths[2] * result.lengths[3],
                  plane = shape.sides[0] * shape.sides[1];
    if (!case_begin(shape_count(&result) * channels * taps,
                    "gradient of %" PRId64 " filters %dx%d by %d in %" PRId64
                    " over %s %s, layout %d",
                    filters, shape.taps[0], shape.taps[1], shape.window.stride[1], groups,
                    clatch_dtype_name(form.dtype), shape_text(image_shape(&shape)), form.layout))
        return;
    struct test_tensor *x = case_input("x", form, image_shape(&shape), 1),
                       *gradient = case_input("gradient", form, result, 1),
                       *out = case_output("out", out_form,
                                          SHAPE(filters, channels, shape.taps[0], shape.taps[1]));
    struct sample sample = sample_of(out->count, shape.images * windows);
    for (int64_t i = 0; i < out->count; i++) {
        const int64_t filter = i / taps / channels,
                      channel = filter / (filters / groups) * channels + i / taps % channels;
        const bool is_checked = sample_includes(&sample, i);
        struct bounded_sum sum = {0};
        for (int64_t n = 0; is_checked && n < shape.images * windows; n++) {
            const int64_t image = n / windows,
                          place = tap_place(&shape, n % windows, result.lengths[3], i % taps);
            if (place >= 0)
                bounded_sum_add(
                    &sum,
                    bounded_multiply(
                        x->values[(image * shape.channels + channel) * plane + place],
                        gradient->values[(image * filters + filter) * windows + n % windows]),
                    0);
        }
        tensor_expect(out, i, is_checked ? bounded_sum_total(&sum) : ANY_NUMBER);
    }
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = shape.window;
    options.groups = groups;
    CASE_RUN(clatch_filter_gradient(test_stream(), out->view, x->view, gradient->view, &options));
}

static const struct geometry uneven = {2, 6, {9, 14}, {2, 3}, {{1, 3}, {2, 2}, {0, 2}, {3, 1}}};

START_TEST(gradients_by_filters)
{
    const struct form last = F16(CHANNELS_LAST), plain = F32(DENSE);
    for (int32_t stride = 1; stride <= 2; stride++)
        for (int32_t taps = 1; taps <= 3; taps += 2) {
            check_filters(last, last, square(3, 16, 9, taps, stride), 72, 1);
            check_filters(plain, plain, square(2, 5, 8, taps, stride), 7, 1);
        }
    check_filters(plain, last, square(2, 3, 20, 7, 2), 16, 1);
    check_filters(plain, FORM(BF16(DENSE)), square(1, 32, 6, 3, 1), 32, 2);
    check_filters(last, last, square(4, 8, 40, 3, 1), 8, 1);
    check_filters(FORM(F32(REVERSED)), FORM(F16(STEPPED)), uneven, 10, 2);
    check_filters(plain, plain, square(0, 4, 5, 3, 1), 4, 1);
    if (cases_include_large()) {
        const struct form wide = BF16(CHANNELS_LAST);
        check_filters(wide, wide, square(32, 64, 56, 3, 1), 64, 1);
        check_filters(wide, wide, square(32, 256, 14, 3, 2), 512, 1);
        check_filters(wide, wide, square(32, 64, 56, 1, 1), 256, 1);
        check_filters(plain, plain, square(40, 64, 56, 3, 1), 8, 1);
    }
}
END_TEST

START_TEST(gradients_by_few_filters)
{
    const struct form last = BF16(CHANNELS_LAST), plain = F32(DENSE);
    check_filters(last, last, square(2, 24, 9, 3, 1), 24, 24);
    check_filters(last, last, square(3, 8, 12, 3, 2), 8, 8);
    check_filters(plain, plain, square(2, 3, 37, 3, 1), 6, 3);
    check_filters(plain, plain, square(1, 2, 10, 9, 1), 1, 1);
    check_filters(FORM(F16(TRANSPOSED)), FORM(F32(REVERSED)), uneven, 6, 3);
}
END_TEST

/* The elements are few whole numbers, so that windows have ties, and one is NaN. */
static void check_places(struct form form, struct form place_form, struct geometry shape,
                         bool rounds_up)
{
    const struct shape result = result_shape(&shape, shape.channels, rounds_up);
    if (!case_begin(10 * shape_count(&result), "places of maxima %dx%d in %s %s%s", shape.taps[0],
                    shape.taps[1], clatch_dtype_name(form.dtype), shape_text(image_shape(&shape)),
                    rounds_up ? ", rounded up" : ""))
        return;
    struct test_tensor *x = case_whole_numbers("x", form, image_shape(&shape), -3, 3),
                       *out = case_output("out", form, result),
                       *places = case_output("places", place_form, result);
    tensor_set(x, x->count / 2, NAN);
    const int64_t windows = result.lengths[2] * result.lengths[3];
    for (int64_t i = 0; windows && i < out->count; i++) {
        const struct bounded *plane = x->values + i / windows * shape.sides[0] * shape.sides[1];
        int64_t best = -1;
        for (int64_t tap = 0; tap < (int64_t)shape.taps[0] * shape.taps[1]; tap++) {
            const int64_t place = tap_place(&shape, i % windows, result.lengths[3], tap);
            if (place >= 0 &&
                (best < 0 || plane[place].value > plane[best].value || isnan(plane[place].value)))
                best = place;
        }
        tensor_expect(out, i, best < 0 ? bounded_exact(-INFINITY) : plane[best]);
        tensor_expect_within(places, i, (struct interval){best, best});
    }
    const clatch_pool2d_options options = {sizeof options, shape.window, rounds_up};
    CASE_RUN(clatch_max_pool2d(test_stream(), out->view, places->view, x->view, shape.taps[0],
                               shape.taps[1], &options));
}

static double counted_taps(const struct geometry *shape, clatch_pooling pooling, int64_t window,
                           int64_t width)
{
    double count = 0;
    for (int64_t tap = 0; tap < (int64_t)shape->taps[0] * shape->taps[1]; tap++) {
        bool counts =
            pooling == CLATCH_POOL_MEAN_WITH_PADDING || tap_place(shape, window, width, tap) >= 0;
        for (int axis = 0; axis < 2; axis++)
            counts &= tap_position(shape, axis, window, width, tap) <
                      shape->sides[axis] + shape->window.padding_after[axis];
        count += counts;
    }
    return count;
}

static void check_pooling(clatch_pooling pooling, struct form form, struct geometry shape,
                          bool rounds_up)
{
    const struct shape result = result_shape(&shape, shape.channels, rounds_up);
    if (!case_begin(10 * shape_count(&result), "gradient of pooling %d by %dx%d in %s %s%s",
                    pooling, shape.taps[0], shape.taps[1], clatch_dtype_name(form.dtype),
                    shape_text(image_shape(&shape)), rounds_up ? ", rounded up" : ""))
        return;
    const struct form place_form = {pooling == CLATCH_POOL_MAX ? CLATCH_I64 : 0, form.layout};
    struct test_tensor *gradient = case_input("gradient", form, result, 1),
                       *places = case_output("places", place_form, result),
                       *out = case_output("out", form, image_shape(&shape));
    const int64_t width = result.lengths[3], windows = result.lengths[2] * width,
                  taps = (int64_t)shape.taps[0] * shape.taps[1];
    struct bounded_sum *sums = allocate((size_t)out->count, sizeof *sums);
    for (int64_t i = 0; windows && i < gradient->count; i++) {
        const int64_t chosen = random_below(case_random(), taps);
        const double count = places ? 1 : counted_taps(&shape, pooling, i % windows, width);
        if (places)
            tensor_set(places, i, tap_place(&shape, i % windows, width, chosen));
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t place = tap_place(&shape, i % windows, width, tap);
            if (place >= 0 && (!places || tap == chosen))
                bounded_sum_add(
                    &sums[i / windows * shape.sides[0] * shape.sides[1] + place],
                    bounded_rounded(bounded_exact(gradient->values[i].value / count), 5), 0);
        }
    }
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, bounded_sum_total(&sums[i]));
    free(sums);
    const clatch_pool2d_options options = {sizeof options, shape.window, rounds_up};
    CASE_RUN(clatch_pool2d_gradient(test_stream(), pooling, out->view, gradient->view,
                                    view_of(places), shape.taps[0], shape.taps[1], &options));
}

START_TEST(poolings_in_training)
{
    const struct form last = BF16(CHANNELS_LAST), plain = F32(DENSE);
    for (int rounds_up = 0; rounds_up < 2; rounds_up++) {
        check_places(last, FORM(I64(CHANNELS_LAST)), square(2, 12, 10, 3, 2), rounds_up);
        check_places(plain, FORM(I32(REVERSED)), uneven, rounds_up);
        for (clatch_pooling pooling = 0; pooling <= CLATCH_POOL_MEAN_WITH_PADDING; pooling++) {
            check_pooling(pooling, last, square(2, 12, 10, 3, 2), rounds_up);
            check_pooling(pooling, plain, uneven, rounds_up);
        }
    }
}
END_TEST

START_TEST(image_gradients_at_random)
{
    struct random random = {43};
    for (int i = 0; i < cases_random_count(); i++) {
        const struct shape counts = random_shape(&random, 4, 3);
        const int64_t groups = counts.lengths[0], many = i % 3 ? 1 : 8;
        struct geometry shape = {counts.lengths[1], .channels = groups * counts.lengths[2] * many};
        for (int axis = 0; axis < 2; axis++) {
            const struct shape numbers = random_shape(&random, 5, 3);
            shape.taps[axis] = (int32_t)numbers.lengths[0];
            shape.window.stride[axis] = (int32_t)numbers.lengths[1];
            shape.window.dilation[axis] = (int32_t)numbers.lengths[2];
            shape.window.padding_before[axis] = (int32_t)numbers.lengths[3] - 1;
            shape.window.padding_after[axis] = (int32_t)numbers.lengths[4] - 1;
            shape.sides[axis] = 7 + random_below(&random, 9);
        }
        const struct form form = random_float_form(&random), other = random_float_form(&random);
        check_filters(other, form, shape, groups * counts.lengths[3] * (i % 2 ? 1 : 8), groups);
        check_places(form, random_index_form(&random), shape, i % 2);
        check_pooling(i % 3, form, shape, i % 2);
    }
}
END_TEST

void add_image_gradient_tests(Suite *suite)
{
    ADD_TEST(suite, gradients_by_filters);
    ADD_TEST(suite, gradients_by_few_filters);
    ADD_TEST(suite, poolings_in_training);
    ADD_TEST(suite, image_gradients_at_random);
}
