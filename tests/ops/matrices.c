/* Triangular systems, determinants and Sinkhorn's iteration. */
#include "ops/groups.h"

#include <stdlib.h>

enum {
    BATCH = 3,
    /* Of a division that is not correctly rounded. */
    DIVISION_ROUNDINGS = 5,
};

struct system {
    struct form out, a, b;
    clatch_solve_options options;
};

/* The diagonal outweighs the rest, so that errors do not grow. What must not be read stays NaN. */
static void fill_triangle(struct test_tensor *a, int64_t n, const clatch_solve_options *options)
{
    for (int64_t i = 0; n > 0 && i < a->count; i++) {
        const int64_t row = i / n % n, column = i % n;
        const double value = (double)(random_below(case_random(), 255) - 127) / 128;
        if (row == column && !options->unit_diagonal)
            tensor_set(a, i, value < 0 ? value - 1 : value + 1);
        else if (options->upper ? column > row : column < row)
            tensor_set(a, i, value / (double)n);
    }
}

static void check_solve(const struct system *system, int64_t n, int64_t k, int64_t triangles)
{
    if (!case_begin(BATCH * n * n * k, "solve %s, upper %d", shape_text(SHAPE(triangles, n, k)),
                    system->options.upper))
        return;
    struct test_tensor *a = case_output("a", system->a, SHAPE(triangles, n, n));
    struct test_tensor *b = case_input("b", system->b, SHAPE(BATCH, n, k), 2);
    struct test_tensor *out = output_or_in_place(system->out, b->shape, b);
    fill_triangle(a, n, &system->options);
    for (int64_t line = 0; line < BATCH * k; line++)
        for (int64_t done = 0; done < n; done++) {
            const int64_t top = line / k * n * k + line % k,
                          row = system->options.upper ? n - 1 - done : done;
            const struct bounded *factors = a->values + (line / k % triangles * n + row) * n;
            struct bounded_sum rest = {0};
            bounded_sum_add(&rest, b->values[top + row * k], 0);
            for (int64_t step = 0; step < done; step++) {
                const int64_t known = system->options.upper ? n - 1 - step : step;
                bounded_sum_add(&rest,
                                bounded_multiply(bounded_exact(-factors[known].value),
                                                 out->values[top + known * k]),
                                0);
            }
            const double divisor = system->options.unit_diagonal ? 1 : factors[row].value;
            tensor_expect(
                out, top + row * k,
                bounded_multiply(bounded_sum_total(&rest),
                                 bounded_rounded(bounded_exact(1 / divisor), DIVISION_ROUNDINGS)));
        }
    CASE_RUN(clatch_solve_triangular(test_stream(), out->view, a->view, b->view, &system->options));
}

START_TEST(triangular_systems)
{
    static const struct system systems[] = {
        {F32(DENSE), F32(DENSE), F32(DENSE), CLATCH_SOLVE_OPTIONS_INIT},
        {IN_PLACE, F32(TRANSPOSED), F32(PADDED), {sizeof(clatch_solve_options), 0, 1}},
        {F32(TRANSPOSED), F16(REVERSED), BF16(STEPPED), {sizeof(clatch_solve_options), 1, 0}},
    };
    static const int64_t sizes[][2] = {{0, 3}, {1, 1}, {7, 2}, {8, 33}, {9, 65}, {17, 1}, {64, 70}};
    for (size_t s = 0; s < COUNT_OF(systems); s++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            check_solve(&systems[s], sizes[i][0], sizes[i][1], i % 2 ? 1 : BATCH);
}
END_TEST

/* The rows of a matrix whose diagonal outweighs the rest are rotated, so that it needs exchanges.
 * Each pivot is then off by a few roundings. */
static void check_determinant(struct form out_form, struct form x_form, struct shape batch,
                              int64_t n)
{
    if (!case_begin(10 * n * n * n, "%" PRId64 " determinants of side %" PRId64,
                    shape_count(&batch), n))
        return;
    struct test_tensor *x = case_output("x", x_form, shape_of_matrices(batch, n, n, false)),
                       *out = case_output("out", out_form, batch);
    double *rows = allocate((size_t)(n * n), sizeof *rows);
    for (int64_t matrix = 0; matrix < out->count; matrix++) {
        for (int64_t i = 0; i < n * n; i++) {
            const int64_t flat = matrix * n * n + (i + n * matrix) % (n * n);
            const double value = (double)(random_below(case_random(), 255) - 127) / 512;
            tensor_set(x, flat, i / n == i % n ? value + copysign(1, value) : value / (double)n);
            rows[i] = x->values[flat].value;
        }
        double product = matrix * (n - 1) % 2 && n > 0 ? -1 : 1;
        for (int64_t k = 0; k < n; k++) {
            product *= rows[k * n + k];
            for (int64_t i = n * n - 1; i >= (k + 1) * n; i--)
                rows[i] -=
                    i % n > k ? rows[i / n * n + k] / rows[k * n + k] * rows[k * n + i % n] : 0;
        }
        tensor_expect(out, matrix,
                      bounded_rounded(bounded_exact(product), (double)n * (sum_roundings(n) + 1)));
    }
    free(rows);
    CASE_RUN(clatch_determinant(test_stream(), out->view, x->view));
}

START_TEST(determinants)
{
    static const int64_t sides[] = {0, 1, 2, 3, 8, 33, 70};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        check_determinant(FORM(F32(DENSE)), FORM(F32(DENSE)), (struct shape){0}, sides[i]);
        check_determinant(FORM(F32(STEPPED)), FORM(F16(TRANSPOSED)), SHAPE(BATCH), sides[i]);
    }
}
END_TEST

/* The iteration contracts, so the errors of its steps at most add up. */
static void check_sinkhorn(struct form out_form, struct form x_form, struct shape shape, int steps,
                           double epsilon)
{
    if (!case_begin(shape_count(&shape) * (steps + 1), "sinkhorn of %s, %d steps",
                    shape_text(shape), steps))
        return;
    struct test_tensor *x = case_whole_numbers("x", x_form, shape, 1, 99);
    struct test_tensor *out = output_or_in_place(out_form, shape, x);
    const int64_t rows = tensor_length(x, 1), columns = tensor_length(x, 0);
    double *now = allocate((size_t)x->count, 2 * sizeof *now), *next = now + x->count;
    for (int64_t i = 0; i < x->count; i++)
        now[i] = x->values[i].value;
    for (int step = 0; step < steps; step++) {
        const int64_t length = step % 2 ? columns : rows, pitch = step % 2 ? 1 : columns;
        for (int64_t i = 0; i < x->count; i++) {
            double sum = epsilon;
            for (int64_t at = 0; at < length; at++)
                sum += now[i + (at - i / pitch % length) * pitch];
            next[i] = now[i] / sum;
        }
        for (int64_t i = 0; i < x->count; i++)
            now[i] = next[i];
    }
    for (int64_t i = 0; i < x->count; i++)
        tensor_expect(
            out, i,
            bounded_rounded(bounded_exact(now[i]),
                            steps * (double)(max_i64(rows, columns) + DIVISION_ROUNDINGS)));
    free(now);
    CASE_RUN(clatch_sinkhorn(test_stream(), out->view, x->view, steps, epsilon));
}

START_TEST(sinkhorn_steps)
{
    static const int steps[] = {0, 1, 2, 39};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        check_sinkhorn(FORM(F32(DENSE)), FORM(F32(DENSE)), SHAPE(67, 4, 4), steps[i], 0x1p-10);
        check_sinkhorn(FORM(IN_PLACE), FORM(F16(TRANSPOSED)), SHAPE(5, 3, CLATCH_MAX_SINKHORN_SIDE),
                       steps[i], 0);
    }
}
END_TEST

void add_matrix_tests(Suite *suite)
{
    ADD_TEST(suite, triangular_systems);
    ADD_TEST(suite, determinants);
    ADD_TEST(suite, sinkhorn_steps);
}
