/* RMSNorm written op by op, in the ways that hosts write it, and things that only look like it. */
#include "core/groups.h"
#include "core/scene.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROWS = 3,
    LENGTH = 40,
    COUNT = ROWS * LENGTH,
};

#define EPSILON 0x1p-6

static clatch_tensor *squares_of(clatch_tensor *out, const clatch_tensor *x)
{
    return apply_scalar(CLATCH_OP_POW, out, x, INTEGER(2));
}

/* Works in place on `means`. */
static clatch_tensor *factors_from(clatch_tensor *means)
{
    return apply(CLATCH_OP_RSQRT, means, apply_scalar(CLATCH_OP_ADD, means, means, REAL(EPSILON)),
                 NULL);
}

static clatch_tensor *factors_of(const clatch_tensor *x)
{
    return factors_from(reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(NULL, x), 1));
}

static void normalise_in_place(clatch_tensor *x, const clatch_tensor *weight, bool weight_first,
                               clatch_tensor *(*scratch)(clatch_dtype, int, const int64_t *))
{
    clatch_tensor *squares = squares_of(scratch(CLATCH_F16, SHAPE(ROWS, LENGTH)), x);
    const clatch_tensor *factors =
        factors_from(reduce(CLATCH_REDUCE_MEAN, scratch(CLATCH_F16, SHAPE(ROWS, 1)), squares, 1));
    multiply(x, x, weight_first ? weight : factors);
    multiply(x, x, weight_first ? factors : weight);
}

static void assert_normalised(const clatch_tensor *result, const double *x, const double *weight,
                              double roundings)
{
    double *values = read_values(result);
    for (int i = 0; i < COUNT; i++) {
        double sum = 0;
        for (int k = i - i % LENGTH, end = k + LENGTH; k < end; k++)
            sum += x[k] * x[k];
        const double right = x[i] / sqrt(sum / LENGTH + EPSILON) * weight[i % LENGTH];
        /* The last term is for subnormal f16. */
        ck_assert_double_eq_tol(values[i], right, roundings * 0x1p-11 * fabs(right) + 0x1p-22);
    }
    free(values);
}

START_TEST(in_place_in_f16_matches_float64)
{
    const bool recorded = _i / 2, weight_first = _i % 2;
    clatch_tensor *x = drawn(CLATCH_F16, SHAPE(ROWS, LENGTH));
    const clatch_tensor *weight = drawn(CLATCH_F16, SHAPE(LENGTH));
    /* A graph never stores the squares, so they may be too large for f16. */
    if (recorded)
        scale(x, x, 3000, 0);
    double *values = read_values(x), *weights = read_values(weight);
    if (recorded)
        ck_assert_ok(clatch_graph_begin(stream));
    normalise_in_place(x, weight, weight_first, recorded ? temporary_of : blank);
    if (recorded) {
        clatch_graph *graph = end_graph();
        ck_assert_uint_eq(clatch_graph_op_count(graph), 1);
        ck_assert_ok(clatch_graph_launch(graph));
    }
    /* Op by op, three roundings are under the root and count half, and three count in full. */
    assert_normalised(x, values, weights, recorded ? 1.01 : 4.51);
    free(values), free(weights);
}
END_TEST

static clatch_tensor *rows(void)
{
    return real(SHAPE(ROWS, LENGTH));
}

static void with_a_root_and_a_division(void)
{
    clatch_tensor *x = rows(), *means = reduce(CLATCH_REDUCE_MEAN, NULL, multiply(NULL, x, x), 1);
    apply(CLATCH_OP_DIVIDE, rows(), x,
          apply(CLATCH_OP_SQRT, NULL, scale(NULL, means, 1, EPSILON), NULL));
}

static void with_the_squares_in_the_output(void)
{
    clatch_tensor *x = rows(), *out = rows();
    multiply(out, factors_from(reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(out, x), 1)), x);
}

static void after_a_residual(void)
{
    clatch_tensor *x = rows();
    add(x, x, rows());
    multiply(rows(), multiply(NULL, x, factors_of(x)), real(SHAPE(LENGTH)));
}

/* As Llama's reference code has it. The weight multiplies rounded values, so it stays apart. */
static void between_casts(void)
{
    clatch_tensor *x = real_of(CLATCH_F16, SHAPE(ROWS, LENGTH)), *wide = copy(NULL, x);
    clatch_tensor *normed = multiply(NULL, wide, factors_of(wide));
    multiply(x, copy(inner_of(CLATCH_F16, SHAPE(ROWS, LENGTH)), normed),
             real_of(CLATCH_F16, SHAPE(LENGTH)));
}

static void the_factors_are_kept(void)
{
    clatch_tensor *x = rows(), *means = real(SHAPE(ROWS, 1));
    multiply(x, x, factors_from(reduce(CLATCH_REDUCE_MEAN, means, squares_of(NULL, x), 1)));
}

static void another_tensor_is_scaled(void)
{
    clatch_tensor *x = rows();
    multiply(x, rows(), factors_of(x));
}

static void x_changes_on_the_way(void)
{
    clatch_tensor *x = rows();
    const clatch_tensor *factors = factors_of(x);
    multiply(x, add(x, x, rows()), factors);
}

static void x_is_squared_in_place(void)
{
    clatch_tensor *x = rows();
    multiply(x, x, factors_from(reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(x, x), 1)));
}

static void the_means_are_of_columns(void)
{
    clatch_tensor *x = real(SHAPE(4, 4));
    const clatch_tensor *factors =
        factors_from(reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(NULL, x), 0));
    multiply(x, x, swapped(factors, 0, 1));
}

static void the_factors_go_to_columns(void)
{
    clatch_tensor *x = real(SHAPE(4, 4));
    multiply(x, x, swapped(factors_of(x), 0, 1));
}

static void the_squares_are_summed(void)
{
    clatch_tensor *x = rows();
    multiply(x, x, factors_from(reduce(CLATCH_REDUCE_SUM, NULL, squares_of(NULL, x), 1)));
}

static void the_root_is_divided_by_x(void)
{
    clatch_tensor *x = rows(), *means = reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(NULL, x), 1);
    apply(CLATCH_OP_DIVIDE, x, apply(CLATCH_OP_SQRT, NULL, scale(NULL, means, 1, EPSILON), NULL),
          x);
}

static void the_mean_is_scaled(void)
{
    clatch_tensor *x = rows(), *means = reduce(CLATCH_REDUCE_MEAN, NULL, squares_of(NULL, x), 1);
    multiply(x, x, apply(CLATCH_OP_RSQRT, NULL, scale(NULL, means, 2, EPSILON), NULL));
}

static const struct scene norms[] = {
    SCENE(with_a_root_and_a_division, .tasks = 1, "rms_norm"),
    SCENE(with_the_squares_in_the_output, .tasks = 1, "rms_norm"),
    SCENE(after_a_residual, .tasks = 1, "weight=f32[3, 40] residual=f32[3, 40] sum="),
    SCENE(between_casts, .tasks = 3, "rms_norm out=f16[3, 40] x=f32[3, 40]\n", F16_TOLERANCE),
};

static const struct scene look_alikes[] = {
    SCENE(the_factors_are_kept, .tasks = 4),     SCENE(another_tensor_is_scaled, .tasks = 4),
    SCENE(x_changes_on_the_way, .tasks = 4),     SCENE(x_is_squared_in_place, .tasks = 4),
    SCENE(the_means_are_of_columns, .tasks = 4), SCENE(the_factors_go_to_columns, .tasks = 4),
    SCENE(the_squares_are_summed, .tasks = 4),   SCENE(the_root_is_divided_by_x, .tasks = 4),
    SCENE(the_mean_is_scaled, .tasks = 4),
};

START_TEST(other_spellings_fuse)
{
    check_scene(&norms[_i]);
}
END_TEST

START_TEST(look_alikes_are_no_norm)
{
    check_scene(&look_alikes[_i]);
    ck_assert_int_eq(count_logged("rms_norm"), 0);
}
END_TEST

void add_composed_norm_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "composed norm");
    tcase_add_loop_test(tests, in_place_in_f16_matches_float64, 0, 4);
    tcase_add_loop_test(tests, other_spellings_fuse, 0, COUNT_OF(norms));
    tcase_add_loop_test(tests, look_alikes_are_no_norm, 0, COUNT_OF(look_alikes));
}
