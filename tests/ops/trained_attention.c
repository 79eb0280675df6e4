/* Attention with dropout, and attention's gradients. */
#include "ops/groups.h"
#include "ops/reference_dots.h"

#include <stdlib.h>
#include <string.h>

enum masking {
    NO_MASK,
    /* Each head has its own, with hidden keys here and there. */
    SCATTERED,
    /* One for all, which hides or leaves whole tiles. */
    BANDED,
};

struct variant {
    struct form form;
    bool causal;
    enum masking masking;
    double dropout;
};

struct size {
    int64_t batch, heads, groups, queries, keys, depth, width;
};

struct problem {
    struct size size;
    clatch_attention_options options;
    struct test_tensor *q, *k, *v, *mask, *noise, *gradient;
    /* What the weights and their gradients may be rounded by. */
    struct slack slack;
};

static double kept_share(const struct problem *problem, int64_t query, int64_t key)
{
    if (!problem->noise)
        return 1;
    const float number = (float)problem->noise->values[query].value;
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    const uint32_t x = bits * 0x85ebca6bU + (uint32_t)key * 0x9e3779b9U;
    const uint64_t product = (uint64_t)x * (x ^ bits);
    const double dropout = problem->options.dropout;
    return ((product >> 32) ^ (product & UINT32_MAX)) >= (uint64_t)(dropout * 0x1p32)
               ? 1 / (1 - dropout)
               : 0;
}

static struct bounded times(struct bounded x, double factor)
{
    return bounded_multiply(x, bounded_rounded(bounded_exact(factor), 1));
}

static struct factors row_of(const struct test_tensor *tensor, int64_t row)
{
    return (struct factors){tensor->values + row * tensor_length(tensor, 0), .step = 1};
}

/* The row of `k` and `v` with the first key of a query, which counts through all heads. */
static int64_t first_key(struct size size, int64_t query)
{
    return query / size.queries / (size.heads / size.groups) * size.keys;
}

static void weigh(const struct problem *problem, int64_t query, struct bounded *weights)
{
    const struct size size = problem->size;
    const struct shape scores = SHAPE(size.batch, size.heads, size.queries, size.keys);
    for (int64_t key = 0; key < size.keys; key++) {
        weights[key] = times(dot(row_of(problem->q, query),
                                 row_of(problem->k, first_key(size, query) + key), size.depth),
                             problem->options.scale);
        if (problem->mask)
            weights[key] = bounded_add(
                weights[key], *tensor_part(problem->mask, 0, &scores, query * size.keys + key));
        if (problem->options.causal && key > query % size.queries + size.keys - size.queries)
            weights[key] = bounded_exact(-INFINITY);
    }
    reference_weights(weights, size.keys);
}

/* sums += factor * row, where the factor may be rounded. */
static void add_row(const struct problem *problem, struct bounded_sum *sums, struct bounded factor,
                    struct factors row, int64_t length)
{
    const double rounding = fabs(factor.value) * problem->slack.relative + problem->slack.absolute;
    for (int64_t i = 0; (factor.value != 0 || factor.error != 0) && i < length; i++)
        bounded_sum_add(&sums[i], bounded_multiply(factor, row.first[i]),
                        rounding * fabs(row.first[i].value));
}

static struct bounded_sum *sums_for(const struct test_tensor *tensor)
{
    return allocate((size_t)tensor->count, sizeof(struct bounded_sum));
}

static void expect_sums(struct test_tensor *tensor, struct bounded_sum *sums, double factor)
{
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_expect(tensor, i, bounded_rounded(times(bounded_sum_total(&sums[i]), factor), 4));
    free(sums);
}

static struct bounded_sum *work_out_result(const struct problem *problem)
{
    const struct size size = problem->size;
    struct bounded_sum *sums = sums_for(problem->gradient);
    struct bounded *weights = allocate((size_t)size.keys, sizeof *weights);
    for (int64_t query = 0; query < size.batch * size.heads * size.queries; query++) {
        weigh(problem, query, weights);
        for (int64_t key = 0; key < size.keys; key++)
            add_row(problem, sums + query * size.width,
                    times(weights[key], kept_share(problem, query, key)),
                    row_of(problem->v, first_key(size, query) + key), size.width);
    }
    free(weights);
    return sums;
}

/* A backend may take the mean of the changes from the rounded result, or from the weights. */
static void expect_gradients(const struct problem *problem, const struct test_tensor *out,
                             struct test_tensor *const *gradients)
{
    const struct size size = problem->size;
    struct bounded_sum *of_q = sums_for(problem->q), *of_k = sums_for(problem->k),
                       *of_v = sums_for(problem->v);
    struct bounded *weights = allocate((size_t)size.keys, sizeof *weights),
                   *changes = allocate((size_t)size.keys, sizeof *changes);
    for (int64_t query = 0; query < size.batch * size.heads * size.queries; query++) {
        const struct factors gradient = row_of(problem->gradient, query);
        const int64_t first = first_key(size, query);
        weigh(problem, query, weights);
        for (int64_t key = 0; key < size.keys; key++)
            changes[key] = times(dot(gradient, row_of(problem->v, first + key), size.width),
                                 kept_share(problem, query, key));
        const struct bounded of_result = dot(gradient, row_of(out, query), size.width);
        struct bounded mean = dot((struct factors){weights, .step = 1},
                                  (struct factors){changes, .step = 1}, size.keys);
        mean.error += of_result.error + fabs(of_result.value - mean.value);
        mean.value = -mean.value;
        for (int64_t key = 0; key < size.keys; key++) {
            const struct bounded of_score =
                bounded_rounded(bounded_multiply(weights[key], bounded_add(changes[key], mean)), 2);
            add_row(problem, of_q + query * size.depth, of_score, row_of(problem->k, first + key),
                    size.depth);
            add_row(problem, of_k + (first + key) * size.depth, of_score, row_of(problem->q, query),
                    size.depth);
            add_row(problem, of_v + (first + key) * size.width,
                    times(weights[key], kept_share(problem, query, key)), gradient, size.width);
        }
    }
    expect_sums(gradients[0], of_q, problem->options.scale);
    expect_sums(gradients[1], of_k, problem->options.scale);
    expect_sums(gradients[2], of_v, 1);
    free(weights);
    free(changes);
}

static struct test_tensor *mask_for(const struct variant *variant, struct size size)
{
    if (variant->masking == SCATTERED)
        return case_mask(FORM(F32(DENSE)), SHAPE(size.batch, size.heads, size.queries, size.keys));
    const struct form form = {variant->masking ? variant->form.dtype : 0, DENSE};
    struct test_tensor *mask = case_output("mask", form, SHAPE(size.queries, size.keys));
    for (int64_t i = 0; mask && i < mask->count; i++) {
        const int64_t distance = i / size.keys - i % size.keys;
        tensor_set(mask, i, distance >= 0 && distance < 128 ? 0 : -INFINITY);
    }
    return mask;
}

static bool begin(struct problem *problem, const char *what, const struct variant *variant,
                  struct size size)
{
    const struct shape out = SHAPE(size.batch, size.heads, size.queries, size.width);
    if (!case_begin(
            4 * shape_count(&out) * size.keys,
            "%s on %s, out %s, G=%" PRId64 " S=%" PRId64 " D=%" PRId64 ", mask %d, dropout %g%s",
            what, clatch_dtype_name(variant->form.dtype), shape_text(out), size.groups, size.keys,
            size.depth, variant->masking, variant->dropout, variant->causal ? ", causal" : ""))
        return false;
    const struct form form = variant->form,
                      noise = {variant->dropout > 0 ? CLATCH_F32 : 0, STEPPED};
    *problem =
        (struct problem){size, CLATCH_ATTENTION_OPTIONS_INIT, .slack = rounding_to(form.dtype)};
    problem->q = case_input("q", form, shape_with(shape_without(out, 1), size.depth), 4);
    problem->k = case_input("k", form, SHAPE(size.batch, size.groups, size.keys, size.depth), 1);
    problem->v = case_input("v", form, SHAPE(size.batch, size.groups, size.keys, size.width), 1);
    problem->gradient = case_input("gradient", form, out, 1);
    problem->mask = mask_for(variant, size);
    problem->noise = case_input("noise", noise, shape_without(out, 1), 1);
    problem->options.scale = (size.keys % 2 ? -1.25 : 1) / sqrt((double)size.depth);
    problem->options.causal = variant->causal;
    problem->options.dropout = variant->dropout;
    problem->options.mask = view_of(problem->mask);
    problem->options.noise = view_of(problem->noise);
    return true;
}

static void check_both_passes(const struct variant *variant, struct size size)
{
    struct problem problem;
    if (variant->dropout > 0 && begin(&problem, "attention", variant, size)) {
        struct test_tensor *out = case_output("out", variant->form, problem.gradient->shape);
        expect_sums(out, work_out_result(&problem), 1);
        CASE_RUN(clatch_attention(test_stream(), out->view, problem.q->view, problem.k->view,
                                  problem.v->view, &problem.options));
    }
    if (!begin(&problem, "attention's gradient", variant, size))
        return;
    struct test_tensor *out = case_output("out", variant->form, problem.gradient->shape),
                       *gradients[] = {case_output("of_q", variant->form, problem.q->shape),
                                       case_output("of_k", variant->form, problem.k->shape),
                                       case_output("of_v", variant->form, problem.v->shape)};
    struct bounded_sum *result = work_out_result(&problem);
    for (int64_t i = 0; i < out->count; i++)
        tensor_set(out, i, result[i].value);
    free(result);
    expect_gradients(&problem, out, gradients);
    CASE_RUN(clatch_attention_gradient(
        test_stream(), gradients[0]->view, gradients[1]->view, gradients[2]->view, problem.q->view,
        problem.k->view, problem.v->view, out->view, problem.gradient->view, &problem.options));
}

static const struct variant causal_f16 = {F16(INTERLEAVED), .causal = true},
                            dropped_bf16 = {BF16(DENSE), true, .dropout = 0.25},
                            banded_f16 = {F16(DENSE), false, BANDED, 0.1},
                            masked_f32 = {F32(DENSE), false, SCATTERED, 0.5};

START_TEST(trained_attention_over_lengths)
{
    static const int64_t tokens[] = {1, 31, 64, 65, 130};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        check_both_passes(&causal_f16, (struct size){2, 2, 1, tokens[i], tokens[i], 32, 32});
        check_both_passes(&dropped_bf16, (struct size){1, 2, 2, tokens[i], tokens[i], 64, 64});
    }
    /* The first queries of the second see no key. */
    check_both_passes(&dropped_bf16, (struct size){1, 2, 1, 40, 203, 64, 64});
    check_both_passes(&dropped_bf16, (struct size){1, 1, 1, 140, 67, 64, 64});
    check_both_passes(&dropped_bf16, (struct size){1, 2, 2, 5, 0, 64, 64});
    check_both_passes(&dropped_bf16, (struct size){1, 2, 2, 0, 5, 64, 64});
}
END_TEST

START_TEST(trained_attention_with_masks)
{
    const struct variant scattered_f16 = {F16(UNALIGNED), true, SCATTERED, 0},
                         aligned_f16 = {F16(PADDED), false, SCATTERED, 0};
    check_both_passes(&banded_f16, (struct size){2, 1, 1, 270, 270, 16, 16});
    check_both_passes(&aligned_f16, (struct size){2, 4, 2, 70, 35, 24, 32});
    check_both_passes(&scattered_f16, (struct size){1, 2, 1, 9, 21, 8, 8});
    check_both_passes(&masked_f32, (struct size){2, 4, 2, 19, 37, 5, 7});
}
END_TEST

START_TEST(trained_attention_head_sizes)
{
    check_both_passes(&causal_f16, (struct size){1, 1, 1, 66, 70, 128, 128});
    check_both_passes(&dropped_bf16, (struct size){1, 2, 1, 33, 40, 72, 80});
    check_both_passes(&causal_f16, (struct size){1, 2, 1, 20, 24, 192, 128});
    if (!cases_include_large())
        return;
    check_both_passes(&dropped_bf16, (struct size){1, 4, 2, 600, 600, 64, 64});
    check_both_passes(&banded_f16, (struct size){1, 2, 2, 500, 500, 128, 128});
    /* Its weights pass through scratch memory in slices. */
    check_both_passes(&(struct variant){F32(DENSE), true, .dropout = 0.1},
                      (struct size){1, 1, 1, 4200, 4100, 1, 2});
}
END_TEST

START_TEST(trained_attention_at_random)
{
    struct random random = {47};
    for (int i = 0; i < cases_random_count() / 3; i++) {
        const struct variant variant = {random_float_form(&random), i % 2, i % 3, i / 2 % 2 * 0.3};
        const struct shape heads = random_shape(&random, 3, 2);
        struct shape sides = random_shape(&random, 4, 10);
        sides.lengths[random_below(&random, 4)] += random_below(&random, 200);
        const int64_t *counts = heads.lengths, *lengths = sides.lengths;
        check_both_passes(&variant, (struct size){counts[0], counts[1] * counts[2], counts[2],
                                                  lengths[0], lengths[1], lengths[2], lengths[3]});
    }
}
END_TEST

void add_trained_attention_tests(Suite *suite)
{
    ADD_TEST(suite, trained_attention_over_lengths);
    ADD_TEST(suite, trained_attention_with_masks);
    ADD_TEST(suite, trained_attention_head_sizes);
    ADD_TEST(suite, trained_attention_at_random);
}
