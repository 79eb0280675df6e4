/* Formulas, moments, the sums of a norm's gradient, cross-entropy and Adam. */
#include "ops/groups.h"

#include <stdlib.h>

/* x * y + 0.3 where x < y, and else x - 2. */
static void check_formula(struct form out_form, struct form x_form, struct form y_form,
                          struct shape shape, struct shape y_shape)
{
    static const clatch_step steps[] = {{CLATCH_OP_LESS, {0, 1}},
                                        {CLATCH_OP_MULTIPLY, {0, 1}},
                                        {CLATCH_OP_ADD, {5, 2}},
                                        {CLATCH_OP_SUBTRACT, {0, 3}},
                                        {CLATCH_OP_WHERE, {4, 6, 7}}};
    if (!case_begin(10 * shape_count(&shape), "formula on %s %s and %s",
                    clatch_dtype_name(x_form.dtype), shape_text(shape),
                    clatch_dtype_name(y_form.dtype)))
        return;
    struct test_tensor *x = case_input("x", x_form, shape, 3),
                       *y = case_input("y", y_form, y_shape, 3),
                       *out = output_or_in_place(out_form, shape, x);
    for (int64_t i = 0; i < out->count; i++) {
        const struct bounded a = x->values[i], b = bounded_exact((double)tensor_get(
                                                   y, tensor_place(y, 0, &shape, i)));
        tensor_expect(out, i,
                      a.value < b.value ? bounded_add(bounded_multiply(a, b),
                                                      bounded_rounded(bounded_exact(0.3), 1))
                                        : bounded_add(a, bounded_exact(-2)));
    }
    const clatch_input inputs[] = {clatch_input_tensor(x->view), clatch_input_tensor(y->view),
                                   clatch_input_real(0.3), clatch_input_integer(2)};
    CASE_RUN(
        clatch_formula(test_stream(), out->view, COUNT_OF(inputs), inputs, COUNT_OF(steps), steps));
}

START_TEST(formulas)
{
    check_formula(FORM(F32(DENSE)), FORM(F32(DENSE)), FORM(F32(DENSE)), SHAPE(5, 40), SHAPE(40));
    check_formula(FORM(IN_PLACE), FORM(BF16(PADDED)), FORM(BOOL(DENSE)), SHAPE(3, 7), SHAPE(3, 1));
    check_formula(FORM(F16(REVERSED)), FORM(F32(STEPPED)), FORM(I64(DENSE)), SHAPE(33), SHAPE(33));
}
END_TEST

static const char *layout_of(struct form form)
{
    return form.layout == DENSE ? "" : form.layout == CHANNELS_LAST ? ", across" : ", odd";
}

/* The elements lie `offset` from 0, which must not cost the variance its digits. */
static void check_moments(struct form form, struct shape shape, double offset)
{
    if (!case_begin(10 * shape_count(&shape), "moments of %s %s about %g%s",
                    clatch_dtype_name(form.dtype), shape_text(shape), offset, layout_of(form)))
        return;
    const struct shape kept = shape_without(shape, 2);
    struct test_tensor *x = case_input("x", form, shape, 1),
                       *means = case_output("means", FORM(F32(DENSE)), kept),
                       *variances = case_output("variances", FORM(F32(REVERSED)), kept);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, tensor_get(x, i) + offset);
    const int64_t count = tensor_length(x, 1) * tensor_length(x, 0);
    for (int64_t output = 0; output < means->count; output++) {
        const struct bounded *terms = x->values + output * count;
        double mean = count ? 0 : NAN, variance = mean;
        for (int64_t i = 0; i < count; i++)
            mean += terms[i].value / (double)count;
        for (int64_t i = 0; i < count; i++)
            variance += pow(terms[i].value - mean, 2) / (double)count;
        const double off = MEAN_ROUNDINGS * F32_ROUNDING * (fabs(offset) + 1);
        tensor_expect(means, output, (struct bounded){mean, off});
        tensor_expect(
            variances, output,
            (struct bounded){variance, MOST_SUM_ROUNDINGS * F32_ROUNDING * variance + off * off});
    }
    CASE_RUN(clatch_moments(test_stream(), means->view, variances->view, x->view));
}

/* With `by_term`, the means and factors differ along the terms, as for a LayerNorm's weight. */
static void check_norm_sums(struct form form, struct form weight_form, struct shape shape,
                            bool by_term)
{
    if (!case_begin(10 * shape_count(&shape), "norm sums of %s %s%s%s%s",
                    clatch_dtype_name(form.dtype), shape_text(shape), layout_of(form),
                    weight_form.dtype ? ", weighted" : "", by_term ? ", by term" : ""))
        return;
    const struct shape kept = shape_without(shape, 2), row = SHAPE(shape.lengths[shape.rank - 1]),
                       statistics = by_term ? row : shape_with(shape_with(kept, 1), 1);
    struct test_tensor *x = case_input("x", form, shape, 2),
                       *gradient = case_input("gradient", form, shape, 1),
                       *means = case_input("means", FORM(F32(DENSE)), statistics, 1),
                       *factors = case_input("factors", FORM(F32(DENSE)), statistics, 3),
                       *weight = case_input("weight", weight_form, row, 2),
                       *sums = case_output("sums", FORM(F32(DENSE)), kept),
                       *products = case_output("products", FORM(F32(DENSE)), kept);
    const int64_t count = tensor_length(x, 1) * tensor_length(x, 0);
    for (int64_t output = 0; output < sums->count; output++) {
        struct bounded_sum sum = {0}, product = {0};
        for (int64_t i = output * count; i < (output + 1) * count; i++) {
            const struct bounded term =
                weight ? bounded_multiply(gradient->values[i], *tensor_part(weight, 0, &shape, i))
                       : gradient->values[i];
            const struct bounded centred =
                bounded_add(x->values[i], bounded_exact(-tensor_part(means, 0, &shape, i)->value));
            bounded_sum_add(&sum, term, 0);
            bounded_sum_add(
                &product,
                bounded_multiply(term,
                                 bounded_multiply(centred, *tensor_part(factors, 0, &shape, i))),
                0);
        }
        tensor_expect(sums, output, bounded_sum_total(&sum));
        tensor_expect(products, output, bounded_sum_total(&product));
    }
    CASE_RUN(clatch_norm_sums(test_stream(), sums->view, products->view, x->view, gradient->view,
                              means->view, factors->view, view_of(weight)));
}

START_TEST(sums_of_norms)
{
    const struct form along = F32(DENSE), across = BF16(CHANNELS_LAST), gaps = F16(PADDED),
                      none = ABSENT;
    const struct shape shapes[] = {SHAPE(8, 3, 8),     SHAPE(40, 1, 256), SHAPE(16, 5, 1000),
                                   SHAPE(2, 24, 7, 8), SHAPE(8, 0, 8),    SHAPE(8, 70, 512)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        check_moments(along, shapes[i], 1000);
        check_moments(across, shapes[i], 3);
        check_norm_sums(along, along, shapes[i], false);
        check_norm_sums(across, none, shapes[i], false);
    }
    check_moments(gaps, SHAPE(3, 9, 21), 0);
    check_moments(along, SHAPE(1, 1), -7);
    check_norm_sums(gaps, none, SHAPE(3, 9, 24), false);
    check_norm_sums(FORM(F32(CHANNELS_LAST)), none, SHAPE(20, 1, 300), true);
    check_norm_sums(FORM(F16(REVERSED)), FORM(BF16(STEPPED)), SHAPE(5, 19), true);
    if (cases_include_large()) {
        check_moments(across, SHAPE(64, 32, 3136), 3);
        check_norm_sums(across, none, SHAPE(64, 32, 3136), false);
    }
}
END_TEST

static void expect_entropy(struct test_tensor *losses, struct test_tensor *of_x,
                           const struct test_tensor *x, const struct test_tensor *labels,
                           const struct test_tensor *scales)
{
    const int64_t length = tensor_length(x, 0);
    struct bounded *weights = allocate((size_t)length, sizeof *weights);
    for (int64_t row = 0; row < losses->count; row++) {
        const struct bounded *scores = x->values + row * length;
        const int64_t label = (int64_t)tensor_get(labels, row);
        const bool counts = label >= 0 && label < length;
        double peak = -INFINITY, total = 0;
        for (int64_t i = 0; i < length; i++)
            peak = fmax(peak, (weights[i] = scores[i]).value);
        for (int64_t i = 0; i < length; i++)
            total += exp(scores[i].value - peak);
        const double loss = counts ? peak - scores[label].value + log(total) : 0;
        tensor_expect(losses, row,
                      (struct bounded){loss, counts * F32_ROUNDING *
                                                 (4 * loss + sum_roundings(length) + 16)});
        reference_weights(weights, length);
        for (int64_t i = 0; of_x && i < length; i++) {
            const struct bounded scale = scales->values[row],
                                 share = bounded_rounded(bounded_multiply(weights[i], scale), 3);
            tensor_expect(of_x, row * length + i,
                          counts ? bounded_add(share, bounded_exact(i == label ? -scale.value : 0))
                                 : bounded_exact(0));
        }
    }
    free(weights);
}

/* The scores lie `offset` from 0, which must not cost the loss its digits. */
static void check_entropy(struct form form, bool has_gradient, struct shape shape, double offset)
{
    if (!case_begin(10 * shape_count(&shape), "cross-entropy of %s %s about %g%s%s",
                    clatch_dtype_name(form.dtype), shape_text(shape), offset, layout_of(form),
                    has_gradient ? ", with its gradient" : ""))
        return;
    const struct shape rows = shape_without(shape, 1);
    const struct form none = ABSENT;
    struct test_tensor *x = case_input("x", form, shape, 9),
                       *labels = case_whole_numbers("labels", FORM(I64(DENSE)), rows, -1,
                                                    tensor_length(x, 0)),
                       *scales =
                           case_input("scales", has_gradient ? FORM(F32(DENSE)) : none, rows, 2),
                       *losses = case_output("losses", FORM(F32(DENSE)), rows),
                       *of_x = case_output("of_x", has_gradient ? form : none, shape);
    for (int64_t i = 0; i < x->count; i++) {
        const int64_t place = i % tensor_length(x, 0);
        const bool is_hidden =
            place % 5 == 1 && place != tensor_get(labels, i / tensor_length(x, 0));
        tensor_set(x, i, is_hidden ? -INFINITY : tensor_get(x, i) + offset);
    }
    expect_entropy(losses, of_x, x, labels, scales);
    CASE_RUN(clatch_cross_entropy(test_stream(), losses->view, view_of(of_x), x->view, labels->view,
                                  view_of(scales)));
}

START_TEST(cross_entropies)
{
    static const int64_t lengths[] = {1, 3, 8, 255, 1024, 8193};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_entropy(FORM(F32(DENSE)), true, SHAPE(9, lengths[i]), i % 2 ? 1e6 : 0);
    check_entropy(FORM(BF16(DENSE)), true, SHAPE(2, 3, 1000), 0);
    check_entropy(FORM(F16(TRANSPOSED)), true, SHAPE(2, 150, 21), 0);
    check_entropy(FORM(BF16(REVERSED)), false, SHAPE(7, 37), 0);
    if (cases_include_large())
        check_entropy(FORM(BF16(DENSE)), true, SHAPE(40, 50257), 0);
}
END_TEST

/* With `extras` it is AdamW with peaks and a rate factor, and maximises. */
static void check_adam(struct form form, struct shape shape, double step, bool extras)
{
    if (!case_begin(20 * shape_count(&shape), "Adam's step %g on %s %s%s", step,
                    clatch_dtype_name(form.dtype), shape_text(shape), extras ? ", extras" : ""))
        return;
    const struct form none = ABSENT;
    struct test_tensor *weights = case_input("weights", form, shape, 2),
                       *gradient = case_input("gradient", form, shape, 1),
                       *means = case_input("means", form, shape, 1),
                       *squares = case_whole_numbers("squares", form, shape, 0, 3),
                       *peaks = case_whole_numbers("peaks", extras ? form : none, shape, 0, 3),
                       *steps = case_values("step", CLATCH_F32, (struct shape){0}, &step),
                       *factor =
                           case_values("factor", CLATCH_F16, (struct shape){0}, &(double){0.5});
    const clatch_adam_options options = {
        sizeof options, 0.25,           {0.8, 0.999},
        0.01,           0.125,          extras,
        extras,         view_of(peaks), extras ? factor->view : NULL};
    const double rate = extras ? 0.125 : 0.25, off = 16 * F32_ROUNDING;
    for (int64_t i = 0; step > 0 && i < weights->count; i++) {
        const double weight = weights->values[i].value, given = gradient->values[i].value,
                     change = extras ? -given : given + 0.125 * weight,
                     mean = 0.8 * means->values[i].value + 0.2 * change,
                     square = 0.999 * squares->values[i].value + 0.001 * change * change,
                     peak = peaks ? fmax(peaks->values[i].value, square) : square,
                     stride =
                         rate / (1 - pow(0.8, step)) / (sqrt(peak / (1 - pow(0.999, step))) + 0.01);
        tensor_expect(means, i, (struct bounded){mean, off});
        tensor_expect(squares, i, (struct bounded){square, off * (square + 0.001)});
        if (peaks)
            tensor_expect(peaks, i, (struct bounded){peak, off * (peak + 0.001)});
        tensor_expect(
            weights, i,
            (struct bounded){weight * (1 - extras * rate * 0.125) - stride * mean,
                             off * (fabs(weight) + stride * (1 + stride * fabs(mean) / rate))});
    }
    CASE_RUN(clatch_adam(test_stream(), weights->view, means->view, squares->view, gradient->view,
                         steps->view, &options));
}

START_TEST(steps_of_adam)
{
    static const double steps[] = {0, 1, 7000};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        check_adam(FORM(F32(DENSE)), SHAPE(11, 100), steps[i], false);
        check_adam(FORM(BF16(PADDED)), SHAPE(3, 37), steps[i], true);
    }
    check_adam(FORM(F32(DENSE)), (struct shape){0}, 2, true);
}
END_TEST

START_TEST(gradients_at_random)
{
    struct random random = {41};
    for (int i = 0; i < cases_random_count(); i++) {
        const struct form form = random_float_form(&random), other = random_optional_form(&random);
        struct shape shape = random_shape(&random, 2 + i % 3, 9);
        shape.lengths[random_below(&random, shape.rank)] += random_below(&random, 60);
        check_moments(form, shape, i % 4);
        check_norm_sums(form, other, shape, i % 2);
        check_entropy(form, i % 5, shape, 0);
    }
}
END_TEST

void add_gradient_tests(Suite *suite)
{
    ADD_TEST(suite, formulas);
    ADD_TEST(suite, sums_of_norms);
    ADD_TEST(suite, cross_entropies);
    ADD_TEST(suite, steps_of_adam);
    ADD_TEST(suite, gradients_at_random);
}
