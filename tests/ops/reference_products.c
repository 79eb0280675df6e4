/* References for matrix products. */
#include "ops/reference_dots.h"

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
