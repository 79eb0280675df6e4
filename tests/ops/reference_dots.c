#include "ops/reference_dots.h"

#include "base/numbers.h"

#include <math.h>

enum {
    /* Multiplications that a reference may spend before it takes a sample. */
    FULL_BUDGET = 5000000,
    SAMPLE_BUDGET = 1500000,
};

static bool is_quantised(const struct test_tensor *tensor)
{
    return format_class_of(tensor->form.dtype) == FORMAT_QUANTISED;
}

struct slack rounding_to(clatch_dtype dtype)
{
    if (dtype == CLATCH_F32)
        return (struct slack){0};
    return (struct slack){format_rounding_error(dtype, 1), format_rounding_error(dtype, 0)};
}

struct slack slack_beside(const struct test_tensor *input, const struct test_tensor *other,
                          clatch_precision precision)
{
    if (precision == CLATCH_PRECISION_EXACT || input->form.dtype == other->form.dtype)
        return (struct slack){0};
    if (!is_quantised(input) && !is_quantised(other))
        return rounding_to(other->form.dtype);
    struct slack slack = rounding_to(CLATCH_F16);
    /* An 8-bit block has 127 steps up to its largest element. */
    for (int64_t i = 0; !is_quantised(input) && i < input->count; i++)
        if (fabs(input->values[i].value) > 254 * slack.absolute)
            slack.absolute = fabs(input->values[i].value) / 254;
    return slack;
}

struct bounded dot(struct factors a, struct factors b, int64_t count)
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

struct matrices matrices_of(const struct test_tensor *c, const struct test_tensor *a,
                            const struct test_tensor *b, const clatch_gemm_options *options,
                            bool is_gemv)
{
    const int rank = is_gemv ? 1 : 2;
    const bool a_turned = options->transpose_a, b_turned = options->transpose_b || is_gemv;
    const int64_t m = tensor_length(c, rank - 1), n = is_gemv ? 1 : tensor_length(c, 0);
    const int64_t k = tensor_length(a, a_turned);
    return (struct matrices){a,
                             b,
                             shape_without(c->shape, rank),
                             rank,
                             m,
                             n,
                             k,
                             .row_step = a_turned ? m : 1,
                             .column_step = b_turned ? 1 : n,
                             .next_row = a_turned ? 1 : k,
                             .next_column = b_turned ? k : 1};
}

int64_t row_start(const struct matrices *matrices, int64_t output)
{
    const int64_t row = output / matrices->n;
    return tensor_place(matrices->a, 2, &matrices->batch, row / matrices->m) +
           row % matrices->m * matrices->next_row;
}

int64_t column_start(const struct matrices *matrices, int64_t output)
{
    const int64_t matrix = output / matrices->n / matrices->m;
    return tensor_place(matrices->b, matrices->b_rank, &matrices->batch, matrix) +
           output % matrices->n * matrices->next_column;
}

struct sample sample_of(int64_t count, int64_t work_each)
{
    const int64_t work = count * work_each;
    return (struct sample){count, work <= FULL_BUDGET ? 1 : work / SAMPLE_BUDGET, 0};
}

bool sample_includes(struct sample *sample, int64_t item)
{
    if (item != sample->next)
        return false;
    const int64_t gap =
        sample->mean_gap > 1 ? random_below(case_random(), 2 * sample->mean_gap - 1) : 0;
    sample->next = min_i64(item + 1 + gap, sample->count - 1);
    return true;
}
