/* References for matrix products and attention. */
#include "ops/reference_dots.h"

#include <math.h>
#include <stdlib.h>

static struct bounded times_option(struct bounded x, double option)
{
    return bounded_multiply(x, bounded_rounded(bounded_exact(option), 1));
}

void reference_product(struct test_tensor *c, const struct test_tensor *a,
                       const struct test_tensor *b, const struct test_tensor *bias,
                       const clatch_gemm_options *options, bool is_gemv)
{
    const struct matrices matrices = matrices_of(c, a, b, options, is_gemv);
    const int64_t k = matrices.k;
    struct factors row = {NULL, matrices.row_step, slack_beside(a, b, options->precision)};
    struct factors column = {NULL, matrices.column_step, slack_beside(b, a, options->precision)};
    /* Rounding and judging an output cost about as much as some terms of its sum. */
    struct sample sample = sample_of(c->count, k + 16);
    for (int64_t i = 0; i < c->count; i++) {
        if (!sample_includes(&sample, i)) {
            tensor_expect(c, i, ANY_NUMBER);
            continue;
        }
        row.first = a->values + row_start(&matrices, i);
        column.first = b->values + column_start(&matrices, i);
        struct bounded_sum sum = {0};
        bounded_sum_add(&sum, times_option(dot(row, column, k), options->alpha), 0);
        if (options->beta != 0)
            bounded_sum_add(&sum, times_option(c->values[i], options->beta), 0);
        if (bias)
            bounded_sum_add(&sum, *tensor_part(bias, 0, &c->shape, i), 0);
        const struct bounded total = bounded_sum_total(&sum);
        tensor_expect(c, i, reference_op(options->activation, total, total));
    }
}

struct attention {
    const struct test_tensor *out, *q, *k, *v, *mask;
    const clatch_attention_options *options;
    struct slack q_slack, k_slack, v_slack;
};

/* Row `row` of the output uses this [S, D] part of the keys, or [S, E] part of the values. */
static const struct bounded *head_of(const struct attention *attention,
                                     const struct test_tensor *cache, int64_t row)
{
    const struct shape batch = shape_without(attention->out->shape, 3);
    const int64_t heads = tensor_length(attention->out, 2);
    const int64_t head = row / tensor_length(attention->out, 1);
    const int64_t group = head % heads / (heads / tensor_length(cache, 2));
    return tensor_part(cache, 3, &batch, head / heads) +
           group * tensor_length(cache, 1) * tensor_length(cache, 0);
}

static void weigh_keys(const struct attention *attention, int64_t row, struct bounded *weights)
{
    const struct shape rows = shape_without(attention->out->shape, 1);
    const int64_t queries = tensor_length(attention->out, 1), keys = tensor_length(attention->k, 1);
    const int64_t depth = tensor_length(attention->q, 0);
    const struct shape scores = shape_with(rows, keys);
    const double scale = attention->options->scale;
    const struct factors query = {tensor_part(attention->q, 1, &rows, row), 1, attention->q_slack};
    struct factors key = {head_of(attention, attention->k, row), 1, attention->k_slack};
    for (int64_t s = 0; s < keys; s++, key.first += depth) {
        weights[s] =
            times_option(dot(query, key, depth), isnan(scale) ? 1 / sqrt((double)depth) : scale);
        if (attention->mask)
            weights[s] =
                bounded_add(weights[s], *tensor_part(attention->mask, 0, &scores, row * keys + s));
        if (attention->options->causal && s > row % queries + keys - queries)
            weights[s] = bounded_exact(-INFINITY);
    }
    reference_weights(weights, keys);
}

/* An input may be rounded to the type of either other one. */
static struct slack slack_among(const struct test_tensor *input, const struct test_tensor *first,
                                const struct test_tensor *second, clatch_precision precision)
{
    const struct slack a = slack_beside(input, first, precision);
    const struct slack b = slack_beside(input, second, precision);
    return (struct slack){fmax(a.relative, b.relative), fmax(a.absolute, b.absolute)};
}

/* Weights are rounded while the largest is still 1, and their total may be of the rounded ones. */
static struct bounded weighted_sum(const struct attention *attention, const struct bounded *weights,
                                   const struct bounded *values)
{
    const int64_t keys = tensor_length(attention->v, 1);
    struct factors shares = {weights, 1, rounding_to(attention->v->form.dtype)};
    shares.slack.relative = fmax(shares.slack.relative, attention->v_slack.relative);
    const struct factors column = {values, tensor_length(attention->v, 0), attention->v_slack};
    struct bounded sum = dot(shares, column, keys);
    sum.error += fabs(sum.value) * shares.slack.relative;
    return sum;
}

void reference_attention(struct test_tensor *out, const struct test_tensor *q,
                         const struct test_tensor *k, const struct test_tensor *v,
                         const struct test_tensor *mask, const clatch_attention_options *options)
{
    const struct attention attention = {out,
                                        q,
                                        k,
                                        v,
                                        mask,
                                        options,
                                        slack_among(q, k, v, options->precision),
                                        slack_among(k, q, v, options->precision),
                                        slack_among(v, q, k, options->precision)};
    const int64_t width = tensor_length(out, 0), keys = tensor_length(k, 1);
    struct bounded *weights = allocate(keys, sizeof *weights);
    struct sample sample = sample_of(out->count / width, keys * (width + tensor_length(k, 0)));
    for (int64_t row = 0; row * width < out->count; row++) {
        const bool sampled = sample_includes(&sample, row);
        if (sampled)
            weigh_keys(&attention, row, weights);
        const struct bounded *values = head_of(&attention, v, row);
        for (int64_t e = 0; e < width; e++)
            tensor_expect(out, row * width + e,
                          sampled ? weighted_sum(&attention, weights, values + e) : ANY_NUMBER);
    }
    free(weights);
}
