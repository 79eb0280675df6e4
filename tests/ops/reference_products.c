/* References for matrix products and attention. */
#include "ops/reference.h"

#include <math.h>
#include <stdlib.h>

/* Multiplications that a reference may spend before it takes a sample. */
#define WORK_BUDGET 5e6

/* How far CLATCH_PRECISION_NARROW may move an input: in proportion, and at least. */
struct slack {
    double relative, absolute;
};

static bool is_quantised(const struct test_tensor *tensor)
{
    return clatch_dtype_block_length(tensor->form.dtype) > 1;
}

static struct slack rounding_to(clatch_dtype dtype)
{
    if (dtype == CLATCH_F32)
        return (struct slack){0};
    return (struct slack){format_rounding_error(dtype, 1), format_rounding_error(dtype, 0)};
}

static struct slack slack_beside(const struct test_tensor *input, const struct test_tensor *other,
                                 clatch_precision precision)
{
    if (precision == CLATCH_PRECISION_EXACT || input->form.dtype == other->form.dtype)
        return (struct slack){0};
    if (!is_quantised(input) && !is_quantised(other))
        return rounding_to(other->form.dtype);
    struct slack slack = rounding_to(CLATCH_F16);
    /* An 8-bit block has 127 steps up to its largest element. */
    for (int64_t i = 0; !is_quantised(input) && i < input->count; i++)
        slack.absolute = fmax(slack.absolute, fabs(input->values[i].value) / 254);
    return slack;
}

/* Elements `step` apart. */
struct factors {
    const struct bounded *first;
    int64_t step;
    struct slack slack;
};

static struct bounded dot(struct factors a, struct factors b, int64_t count)
{
    struct bounded_sum sum = {0};
    for (int64_t i = 0; i < count; i++) {
        const struct bounded x = a.first[i * a.step], y = b.first[i * b.step];
        const double x_size = fabs(x.value), y_size = fabs(y.value);
        const double carried = x_size * y.error + y_size * x.error;
        const double noise = x_size * (b.slack.relative * y_size + b.slack.absolute) +
                             y_size * (a.slack.relative * x_size + a.slack.absolute);
        bounded_sum_add(&sum, (struct bounded){x.value * y.value, carried}, noise);
    }
    return bounded_sum_total(&sum);
}

/* Whether to work out item `number` of `count`. The first and last always are. */
static bool is_sampled(int64_t number, int64_t count, int64_t work_each)
{
    return number == 0 || number == count - 1 ||
           random_between(case_random(), 0, (double)count * (double)work_each) <= WORK_BUDGET;
}

static const struct bounded any_number = {0, INFINITY};

static struct bounded times_option(struct bounded x, double option)
{
    return bounded_multiply(x, bounded_rounded(bounded_exact(option), 1));
}

void reference_product(struct test_tensor *c, const struct test_tensor *a,
                       const struct test_tensor *b, const struct test_tensor *bias,
                       const clatch_gemm_options *options, bool is_gemv)
{
    const int inner_rank = is_gemv ? 1 : 2;
    const bool a_turned = options->transpose_a, b_turned = options->transpose_b || is_gemv;
    const struct shape batch = shape_without(c->shape, inner_rank);
    const int64_t m = tensor_length(c, inner_rank - 1), n = is_gemv ? 1 : tensor_length(c, 0);
    const int64_t k = tensor_length(a, a_turned);
    struct factors row = {NULL, a_turned ? m : 1, slack_beside(a, b, options->precision)};
    struct factors column = {NULL, b_turned ? 1 : n, slack_beside(b, a, options->precision)};
    for (int64_t i = 0; i < c->count; i++) {
        if (!is_sampled(i, c->count, k)) {
            tensor_expect(c, i, any_number);
            continue;
        }
        row.first = tensor_part(a, 2, &batch, i / n / m) + i / n % m * (a_turned ? 1 : k);
        column.first = tensor_part(b, inner_rank, &batch, i / n / m) + i % n * (b_turned ? k : 1);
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
    struct bounded *weights = calloc(keys + 1, sizeof *weights);
    if (!weights)
        abort();
    for (int64_t row = 0; row * width < out->count; row++) {
        const bool sampled =
            is_sampled(row, out->count / width, keys * (width + tensor_length(k, 0)));
        if (sampled)
            weigh_keys(&attention, row, weights);
        const struct bounded *values = head_of(&attention, v, row);
        for (int64_t e = 0; e < width; e++)
            tensor_expect(out, row * width + e,
                          sampled ? weighted_sum(&attention, weights, values + e) : any_number);
    }
    free(weights);
}
