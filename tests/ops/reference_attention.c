#include "ops/reference_attention.h"

#include "ops/reference_dots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the capped score, beyond what its argument's error causes. */
#define SOFT_CAP_ROUNDINGS 32

static struct bounded times_option(struct bounded x, double option)
{
    return bounded_multiply(x, bounded_rounded(bounded_exact(option), 1));
}

struct attention {
    const struct test_tensor *out, *q, *k, *v, *mask;
    const struct attention_extras *extras;
    const clatch_attention_options *options;
    int64_t keys;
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

/* The keys or values that a row of the output meets, in order. */
static const struct bounded *rows_of(const struct attention *attention,
                                     const struct test_tensor *cache, int64_t row,
                                     struct bounded *room)
{
    const struct bounded *head = head_of(attention, cache, row);
    if (!attention->extras->key_rows)
        return head;
    const struct shape batch = shape_without(attention->out->shape, 3);
    const int64_t entry = row / tensor_length(attention->out, 1) / tensor_length(attention->out, 2);
    const struct bounded *indices = tensor_part(attention->extras->key_rows, 1, &batch, entry);
    const int64_t size = tensor_length(cache, 0);
    memset(room, 0, (size_t)(attention->keys * size) * sizeof *room);
    for (int64_t s = 0; s < attention->keys; s++)
        if (indices[s].value >= 0 && indices[s].value < (double)tensor_length(cache, 1))
            memcpy(room + s * size, head + (int64_t)indices[s].value * size,
                   (size_t)size * sizeof *room);
    return room;
}

static struct bounded capped(struct bounded score, double cap)
{
    return cap == 0 ? score
                    : bounded_rounded((struct bounded){cap * tanh(score.value / cap), score.error},
                                      SOFT_CAP_ROUNDINGS);
}

/* A sink's weight follows those of the keys. */
static void weigh_keys(const struct attention *attention, int64_t row, struct bounded *weights,
                       struct bounded *room)
{
    const struct shape rows = shape_without(attention->out->shape, 1);
    const int64_t queries = tensor_length(attention->out, 1), keys = attention->keys;
    const struct shape heads = shape_without(rows, 1);
    const struct test_tensor *sinks = attention->extras->sinks, *slopes = attention->extras->slopes;
    const int64_t depth = tensor_length(attention->q, 0);
    const struct shape scores = shape_with(rows, keys);
    const double scale = attention->options->scale;
    const struct factors query = {tensor_part(attention->q, 1, &rows, row), 1, attention->q_slack};
    struct factors key = {rows_of(attention, attention->k, row, room), 1, attention->k_slack};
    for (int64_t s = 0; s < keys; s++, key.first += depth) {
        weights[s] =
            times_option(dot(query, key, depth), isnan(scale) ? 1 / sqrt((double)depth) : scale);
        weights[s] = capped(weights[s], attention->options->soft_cap);
        if (attention->mask) {
            struct bounded term = *tensor_part(attention->mask, 0, &scores, row * keys + s);
            if (slopes && isfinite(term.value))
                term = bounded_multiply(term, *tensor_part(slopes, 0, &heads, row / queries));
            weights[s] = bounded_add(weights[s], term);
        }
        if (attention->options->causal && s > row % queries + keys - queries)
            weights[s] = bounded_exact(-INFINITY);
    }
    if (sinks)
        weights[keys] = *tensor_part(sinks, 0, &heads, row / queries);
    reference_weights(weights, keys + (sinks != NULL));
}

static bool has_blocks(const struct test_tensor *tensor)
{
    const clatch_dtype type = tensor->form.dtype;
    return type != CLATCH_F32 && type != CLATCH_F16 && type != CLATCH_BF16;
}

/* An input may be rounded to the type of either other one, or to bf16 if any is quantised. */
static struct slack slack_among(const struct test_tensor *input, const struct test_tensor *first,
                                const struct test_tensor *second, clatch_precision precision)
{
    if (has_blocks(input) || has_blocks(first) || has_blocks(second))
        return rounding_to(precision == CLATCH_PRECISION_EXACT ? CLATCH_F32 : CLATCH_BF16);
    const struct slack a = slack_beside(input, first, precision);
    const struct slack b = slack_beside(input, second, precision);
    return (struct slack){fmax(a.relative, b.relative), fmax(a.absolute, b.absolute)};
}

/* Weights are rounded while the largest is still 1, and their total may be of the rounded ones. */
static struct bounded weighted_sum(const struct attention *attention, const struct bounded *weights,
                                   const struct bounded *values)
{
    struct factors shares = {
        weights, 1, rounding_to(has_blocks(attention->v) ? CLATCH_F32 : attention->v->form.dtype)};
    shares.slack.relative = fmax(shares.slack.relative, attention->v_slack.relative);
    const struct factors column = {values, tensor_length(attention->v, 0), attention->v_slack};
    struct bounded sum = dot(shares, column, attention->keys);
    sum.error += fabs(sum.value) * shares.slack.relative;
    return sum;
}

void reference_attention_with(struct test_tensor *out, const struct test_tensor *q,
                              const struct test_tensor *k, const struct test_tensor *v,
                              const struct test_tensor *mask, const struct attention_extras *extras,
                              const clatch_attention_options *options)
{
    const int64_t width = tensor_length(out, 0), keys = extras->key_rows
                                                            ? tensor_length(extras->key_rows, 0)
                                                            : tensor_length(k, 1);
    const struct attention attention = {out,
                                        q,
                                        k,
                                        v,
                                        mask,
                                        extras,
                                        options,
                                        keys,
                                        slack_among(q, k, v, options->precision),
                                        slack_among(k, q, v, options->precision),
                                        slack_among(v, q, k, options->precision)};
    struct bounded *weights = allocate(keys + 1, sizeof *weights);
    struct bounded *room = allocate(keys * (width + tensor_length(k, 0)), sizeof *room);
    struct sample sample = sample_of(out->count / width, keys * (width + tensor_length(k, 0)));
    for (int64_t row = 0; row * width < out->count; row++) {
        const bool sampled = sample_includes(&sample, row);
        if (sampled)
            weigh_keys(&attention, row, weights, room);
        const struct bounded *values = sampled ? rows_of(&attention, v, row, room) : NULL;
        for (int64_t e = 0; e < width; e++)
            tensor_expect(out, row * width + e,
                          sampled ? weighted_sum(&attention, weights, values + e) : ANY_NUMBER);
    }
    free(weights);
    free(room);
}

void reference_attention(struct test_tensor *out, const struct test_tensor *q,
                         const struct test_tensor *k, const struct test_tensor *v,
                         const struct test_tensor *mask, const clatch_attention_options *options)
{
    reference_attention_with(out, q, k, v, mask, &(struct attention_extras){0}, options);
}
