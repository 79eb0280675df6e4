/* Ops that are made of others, against their definitions. */
#include "ops/groups.h"

#include <stdlib.h>
#include <string.h>

static struct bounded term_at(const struct test_tensor *terms, int64_t channel, int64_t channels,
                              double absent)
{
    return terms ? terms->values[channel * terms->count / channels] : bounded_exact(absent);
}

/* The elements lie `offset` from 0, which must not cost the variance its digits. */
static void check_group_norm(struct form out_form, struct form x_form, struct form term_form,
                             struct shape shape, int64_t groups, double offset)
{
    if (!case_begin(10 * shape_count(&shape), "group norm of %s in %" PRId64 " about %g",
                    shape_text(shape), groups, offset))
        return;
    const double epsilon = 1e-3;
    const int64_t channels = shape.lengths[1];
    struct test_tensor *x = case_input("x", x_form, shape, 1),
                       *weight = case_input("weight", term_form, SHAPE(channels), 2),
                       *bias = case_input("bias", term_form, SHAPE(groups), 2),
                       *out = case_output("out", out_form, shape);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, tensor_get(x, i) + offset + 7 * (double)i / (double)x->count);
    const int64_t run = x->count ? x->count / shape.lengths[0] / groups : 0;
    for (int64_t first = 0; run && first < x->count; first += run) {
        double mean = 0, variance = 0;
        for (int64_t i = first; i < first + run; i++)
            mean += x->values[i].value / (double)run;
        for (int64_t i = first; i < first + run; i++)
            variance += pow(x->values[i].value - mean, 2) / (double)run;
        for (int64_t i = first; i < first + run; i++) {
            const int64_t channel = i * channels / (run * groups) % channels;
            const double factor =
                             term_at(weight, channel, channels, 1).value / sqrt(variance + epsilon),
                         shift = term_at(bias, channel, channels, 0).value,
                         size = (fabs(x->values[i].value) + fabs(mean) + 1) * fabs(factor);
            tensor_expect(out, i,
                          (struct bounded){(x->values[i].value - mean) * factor + shift,
                                           MEAN_ROUNDINGS * F32_ROUNDING * (size + fabs(shift))});
        }
    }
    CASE_RUN(clatch_group_norm(test_stream(), out->view, x->view, groups, view_of(weight),
                               view_of(bias), epsilon));
}

START_TEST(group_norms)
{
    const struct form dense = F32(DENSE), last = F16(CHANNELS_LAST), none = ABSENT;
    for (int64_t groups = 1; groups <= 6; groups += groups < 3 ? 2 : 3) {
        check_group_norm(dense, dense, dense, SHAPE(2, 6, 5, 7), groups, 0);
        check_group_norm(last, last, none, SHAPE(2, 6, 5, 7), groups, 0);
    }
    check_group_norm(dense, FORM(F32(CHANNELS_LAST)), dense, SHAPE(2, 6, 30, 40), 2, 1000);
    check_group_norm(last, last, dense, SHAPE(1, 40, 48, 50), 4, 3);
    check_group_norm(dense, dense, none, SHAPE(1, 2, 9000), 1, -50);
    check_group_norm(dense, dense, dense, SHAPE(2, 1300, 3), 1, 0);
    check_group_norm(dense, dense, dense, SHAPE(3, 6), 2, 0);
    check_group_norm(dense, dense, dense, SHAPE(3, 6, 0), 2, 0);
}
END_TEST

/* `spelled` names every axis by a letter from a to e, and ends in the output's term. */
struct equation {
    const char *text, *spelled[4];
};

static const int64_t label_lengths[] = {2, 3, 4, 5, 1};

static struct shape shape_of_term(const char *term)
{
    struct shape shape = {0};
    for (; *term; term++)
        shape = shape_with(shape, label_lengths[*term - 'a']);
    return shape;
}

/* The element of a term at a place among all labels' values. */
static int64_t element_of(const char *term, int64_t place)
{
    int64_t flat = 0;
    for (; *term; term++) {
        int64_t rest = place;
        for (int label = 0; label < *term - 'a'; label++)
            rest /= label_lengths[label];
        flat = flat * label_lengths[*term - 'a'] + rest % label_lengths[*term - 'a'];
    }
    return flat;
}

static void check_einsum(const struct equation *equation, struct form form)
{
    if (!case_begin(1000, "einsum %s of %s", equation->text, clatch_dtype_name(form.dtype)))
        return;
    size_t count = 1;
    while (count < 3 && equation->spelled[count + 1])
        count++;
    struct test_tensor *inputs[3];
    const clatch_tensor *views[3];
    for (size_t at = 0; at < count; at++) {
        inputs[at] = case_whole_numbers("x", form, shape_of_term(equation->spelled[at]), -3, 3);
        views[at] = inputs[at]->view;
    }
    struct test_tensor *out = case_output("out", form, shape_of_term(equation->spelled[count]));
    /* A label that no input has only repeats the terms. */
    const struct shape all = shape_of_term("abcde");
    double repeats = 1, *sums = allocate((size_t)out->count, sizeof *sums);
    for (int label = 0; label < all.rank; label++) {
        bool is_used = false;
        for (size_t at = 0; at < count; at++)
            is_used |= strchr(equation->spelled[at], 'a' + label) != NULL;
        repeats *= is_used ? 1 : (double)label_lengths[label];
    }
    for (int64_t place = 0; place < shape_count(&all); place++) {
        double term = 1;
        for (size_t at = 0; at < count; at++)
            term *= inputs[at]->values[element_of(equation->spelled[at], place)].value;
        sums[element_of(equation->spelled[count], place)] += term;
    }
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, bounded_exact(sums[i] / repeats));
    free(sums);
    CASE_RUN(clatch_einsum(test_stream(), out->view, equation->text, count, views,
                           CLATCH_PRECISION_EXACT));
}

START_TEST(einsums)
{
    static const struct equation equations[] = {
        {"ij,jk", {"ab", "bc", "ac"}},
        {"bqd, bkd -> kbq", {"abd", "acd", "cab"}},
        {"...ij,...j->i...", {"abcd", "ed", "cab"}},
        {"jI", {"ab", "ba"}},
        {"iij->j", {"bbc", "c"}},
        {"ij,jk,kl->li", {"ab", "bc", "cd", "da"}},
        {"ijk,kl->lji", {"abc", "cd", "dba"}},
        {"i,j", {"a", "b", "ab"}},
        {"ij,ij->", {"ab", "ae", ""}},
        {",...->", {"", "ab", ""}},
    };
    for (size_t i = 0; i < COUNT_OF(equations); i++) {
        check_einsum(&equations[i], FORM(F32(DENSE)));
        if (cases_sweep()) {
            check_einsum(&equations[i], FORM(F16(REVERSED)));
            check_einsum(&equations[i], FORM(I32(STEPPED)));
        }
    }
}
END_TEST

/* Along the first axis of x[points, 2, parts]. */
static void check_dft(struct form form, int64_t points, int64_t parts, clatch_dft_options options)
{
    const int64_t length = options.length, half = length / 2 + 1;
    if (!case_begin(length * length, "dft of %" PRId64 " from %" PRId64 " x %" PRId64 " %s, %d %d",
                    length, points, parts, clatch_dtype_name(form.dtype), options.inverse,
                    options.one_sided))
        return;
    const bool is_real = options.inverse && options.one_sided;
    const int64_t out_parts = is_real ? 1 : 2;
    struct test_tensor *x = case_input("x", form, SHAPE(points, 2, parts), 1),
                       *out = case_output(
                           "out", form,
                           SHAPE(options.one_sided && !is_real ? half : length, 2, out_parts));
    const double scale = options.inverse ? 1 / (double)length : 1,
                 rounding = form.dtype == CLATCH_F64 ? 0x1p-53 : F32_ROUNDING;
    for (int64_t i = 0; i < out->count; i++) {
        long double sum = 0;
        for (int64_t n = 0; n < length; n++) {
            const bool is_mirrored = is_real && n >= half;
            const int64_t source = is_mirrored ? length - n : n,
                          at = (source * 2 + i / out_parts % 2) * parts;
            if (source >= points)
                continue;
            const double real = x->values[at].value,
                         imaginary =
                             parts == 1 ? 0 : x->values[at + 1].value * (is_mirrored ? -1 : 1),
                         angle = (options.inverse ? 2 : -2) * PI *
                                 (double)(i / out_parts / 2 * n % length) / (double)length;
            sum += i % out_parts ? real * sin(angle) + imaginary * cos(angle)
                                 : real * cos(angle) - imaginary * sin(angle);
        }
        tensor_expect(
            out, i,
            (struct bounded){(double)sum * scale, 64 * rounding * sqrt((double)length) * scale});
    }
    options.size = sizeof options;
    CASE_RUN(clatch_dft(test_stream(), out->view, x->view, &options));
}

START_TEST(fourier_transforms)
{
    /* One product, a prime, two factors, and a prime factor that is too long for a product. */
    static const int64_t lengths[] = {20, 521, 600, 1, 7, 1042};
    const struct form dense = F32(DENSE);
    for (size_t i = 0; i < (cases_sweep() ? COUNT_OF(lengths) : 3); i++) {
        const int64_t length = lengths[i];
        check_dft(dense, length, 2, (clatch_dft_options){.length = length});
        if (i > 0 && !cases_sweep())
            continue;
        check_dft(dense, length / 2, 1, (clatch_dft_options){.length = length, .one_sided = 1});
        check_dft(FORM(F16(REVERSED)), length + 3, 2,
                  (clatch_dft_options){.length = length, .inverse = 1});
        check_dft(dense, length / 2 + 1, 2,
                  (clatch_dft_options){.length = length, .inverse = 1, .one_sided = 1});
        if (cases_sweep())
            check_dft(FORM(F64(STEPPED)), length, 2, (clatch_dft_options){.length = length});
    }
}
END_TEST

/* A window along each side of a volume. */
struct volume {
    int64_t lengths[3];
    int32_t taps[3];
    clatch_slide slides[3];
};

static const struct volume volumes[] = {
    {{4, 5, 6}, {2, 3, 2}, {{2, 1, 1, 0}, {2, 2, 1, 2}, {3, 1, 0, 1}}},
    /* The taps are whole strides, so a transposed convolution has phases of one length. */
    {{3, 4, 5}, {3, 2, 6}, {{1, 1, 0, 0}, {2, 1, 0, 0}, {3, 1, 0, 0}}},
    {{2, 4, 5}, {1, 4, 8}, {{1, 1, 0, 0}, {2, 1, 1, 1}, {4, 1, 5, 2}}},
};

static clatch_window plane_of(const struct volume *volume)
{
    const clatch_slide down = volume->slides[1], across = volume->slides[2];
    return (clatch_window){{down.stride, across.stride},
                           {down.dilation, across.dilation},
                           {down.padding_before, across.padding_before},
                           {down.padding_after, across.padding_after}};
}

/* The volume that the windows cover without their padding. */
static struct shape covered_by(const struct volume *volume, int64_t channels)
{
    struct shape shape = SHAPE(2, channels);
    for (int side = 0; side < 3; side++) {
        const clatch_slide *slide = &volume->slides[side];
        shape = shape_with(shape, (volume->lengths[side] - 1) * slide->stride +
                                      (volume->taps[side] - 1) * slide->dilation + 1 -
                                      slide->padding_before - slide->padding_after);
    }
    return shape;
}

/* Where a tap of a window lies in that, or -1. */
static int64_t place_of_tap(const struct volume *volume, int64_t window, int64_t tap)
{
    const struct shape covered = covered_by(volume, 1);
    int64_t flat = 0, step = 1;
    for (int side = 2; side >= 0; side--) {
        const clatch_slide *slide = &volume->slides[side];
        const int64_t place = window % volume->lengths[side] * slide->stride +
                              tap % volume->taps[side] * slide->dilation - slide->padding_before;
        if (place < 0 || place >= covered.lengths[2 + side])
            return -1;
        flat += place * step;
        step *= covered.lengths[2 + side];
        window /= volume->lengths[side];
        tap /= volume->taps[side];
    }
    return flat;
}

static void check_pool3d(size_t number, clatch_pooling pooling)
{
    const struct volume *volume = &volumes[number];
    const int64_t *lengths = volume->lengths, windows = lengths[0] * lengths[1] * lengths[2],
                  taps = volume->taps[0] * volume->taps[1] * volume->taps[2];
    if (!case_begin(6 * windows * taps, "pool3d %zu by %d", number, pooling))
        return;
    struct test_tensor *x = case_input("x", FORM(F16(DENSE)), covered_by(volume, 3), 1),
                       *out = case_output("out", FORM(F32(DENSE)),
                                          SHAPE(2, 3, lengths[0], lengths[1], lengths[2]));
    for (int64_t i = 0; i < out->count; i++) {
        double sum = 0, largest = -INFINITY, inside = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t place = place_of_tap(volume, i % windows, tap);
            if (place < 0)
                continue;
            const double value = x->values[i / windows * (x->count / 6) + place].value;
            sum += value;
            largest = fmax(largest, value);
            inside++;
        }
        const double mean = sum / (pooling == CLATCH_POOL_MEAN ? inside : (double)taps);
        tensor_expect(out, i,
                      pooling == CLATCH_POOL_MAX
                          ? bounded_exact(largest)
                          : (struct bounded){mean, MEAN_ROUNDINGS * F32_ROUNDING});
    }
    const clatch_pool2d_options options = {sizeof options, plane_of(volume), 0};
    CASE_RUN(clatch_pool3d(test_stream(), pooling, out->view, x->view, volume->taps, volume->slides,
                           &options));
}

START_TEST(pooling_in_three_dimensions)
{
    for (size_t i = 0; i < COUNT_OF(volumes); i++)
        for (clatch_pooling pooling = 0; pooling <= CLATCH_POOL_MEAN_WITH_PADDING; pooling++)
            check_pool3d(i, pooling);
}
END_TEST

/* Each group makes 3 features of 2 channels. */
static void check_transposed3d(size_t number, int64_t groups, struct form form)
{
    const struct volume *volume = &volumes[number];
    const int64_t *lengths = volume->lengths, windows = lengths[0] * lengths[1] * lengths[2],
                  taps = volume->taps[0] * volume->taps[1] * volume->taps[2];
    if (!case_begin(12 * groups * windows * taps, "conv_transpose3d %zu, groups %" PRId64, number,
                    groups))
        return;
    struct test_tensor *x =
        case_input("x", form, SHAPE(2, 2 * groups, lengths[0], lengths[1], lengths[2]), 1);
    struct test_tensor *filters =
        case_input("filters", form,
                   SHAPE(2 * groups, 3, volume->taps[0], volume->taps[1], volume->taps[2]), 1);
    struct test_tensor *bias = case_input("bias", form, SHAPE(3 * groups), 2),
                       *out = case_output("out", form, covered_by(volume, 3 * groups));
    const int64_t room = out->count / (6 * groups);
    struct bounded_sum *sums = allocate((size_t)out->count, sizeof *sums);
    for (int64_t i = 0; i < x->count; i++)
        for (int64_t term = 0; term < 3 * taps; term++) {
            const int64_t place = place_of_tap(volume, i % windows, term % taps),
                          source = i / windows;
            const struct bounded weight = filters->values[source % (2 * groups) * 3 * taps + term];
            if (place >= 0)
                bounded_sum_add(&sums[(source / 2 * 3 + term / taps) * room + place],
                                bounded_multiply(x->values[i], weight), 0);
        }
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(
            out, i, bounded_add(bounded_sum_total(&sums[i]), bias->values[i / room % bias->count]));
    free(sums);
    const clatch_conv2d_options options = {sizeof options, bias->view,     plane_of(volume),
                                           groups,         CLATCH_OP_NONE, CLATCH_PRECISION_EXACT};
    CASE_RUN(clatch_conv_transpose3d(test_stream(), out->view, x->view, filters->view,
                                     volume->slides, &options));
}

START_TEST(transposed_convolution_in_three_dimensions)
{
    for (size_t i = 0; i < COUNT_OF(volumes); i++)
        check_transposed3d(i, 1, FORM(F32(DENSE)));
    check_transposed3d(0, 2, FORM(F16(REVERSED)));
}
END_TEST

void add_composite_tests(Suite *suite)
{
    ADD_TEST(suite, group_norms);
    ADD_TEST(suite, einsums);
    ADD_TEST(suite, fourier_transforms);
    ADD_TEST(suite, pooling_in_three_dimensions);
    ADD_TEST(suite, transposed_convolution_in_three_dimensions);
}
