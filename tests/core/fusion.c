/* What fuses, through reshapes and across other ops. The fused forms that are not held against
 * float64 here are in tests/ops. */
#include "core/groups.h"
#include "core/scene.h"

#include <math.h>
#include <stdlib.h>

static void maps_through_a_reshape_and_a_transpose(void)
{
    clatch_tensor *sum = add(NULL, real(SHAPE(4, 6)), real(SHAPE(6)));
    clatch_tensor *flat = scale(NULL, reshaped(sum, SHAPE(24)), 2, 1);
    apply(CLATCH_OP_SILU, real(SHAPE(6, 4)), swapped(reshaped(flat, SHAPE(4, 6)), 0, 1), NULL);
}

static void maps_in_a_diamond(void)
{
    clatch_tensor *x = real(SHAPE(9)), *top = scale(NULL, x, 3, 0);
    apply(CLATCH_OP_SUBTRACT, x, multiply(NULL, top, top), apply(CLATCH_OP_RELU, NULL, top, NULL));
}

static void add_norm_and_weight(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    add(x, x, real(SHAPE(3, 8)));
    multiply(real(SHAPE(24)), reshaped(norm(NULL, x), SHAPE(24)), real(SHAPE(24)));
}

static void a_private_sum_is_not_written(void)
{
    norm(real(SHAPE(3, 8)), reshaped(add(NULL, real(SHAPE(24)), real(SHAPE(24))), SHAPE(3, 8)));
}

static void bias_and_activation(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(3, 8)), real(SHAPE(5, 8)));
    apply(CLATCH_OP_GELU_TANH, real(SHAPE(3, 5)), add(NULL, product, real(SHAPE(5))), NULL);
}

static void bias_and_residual_in_place(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(1, 8)), real(SHAPE(5, 8)));
    clatch_tensor *x = real(SHAPE(1, 5));
    add(x, x, add(NULL, product, real(SHAPE(5))));
}

static void swiglu_of_two_products(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    clatch_tensor *up = project(NULL, x, real(SHAPE(5, 8)));
    apply(CLATCH_OP_SWIGLU, real(SHAPE(3, 5)), project(NULL, x, real(SHAPE(5, 8))), up);
}

static void activation_times_a_product(void)
{
    clatch_tensor *x = real(SHAPE(3, 8)), *weights = real(SHAPE(10, 8));
    clatch_tensor *gate = project(NULL, x, sliced(weights, 0, 0, 5, 1));
    gate = apply(CLATCH_OP_SILU, NULL, gate, NULL);
    multiply(real(SHAPE(3, 5)), project(NULL, x, sliced(weights, 0, 5, 5, 1)), gate);
}

static void rope_into_a_cache(void)
{
    clatch_tensor *positions = holding(CLATCH_I32, SHAPE(3, 1), (const double[]){4, 5, 6});
    clatch_tensor *keys = rotate(NULL, real(SHAPE(3, 2, 8)), positions);
    ck_assert_ok(clatch_scatter_rows(stream, real_of(CLATCH_F16, SHAPE(7, 16)),
                                     reshaped(keys, SHAPE(3, 16)),
                                     holding(CLATCH_I64, SHAPE(3), (const double[]){6, 7, 0})));
}

static void a_copy_that_permutes_and_casts(void)
{
    clatch_tensor *rows = norm(NULL, real(SHAPE(2, 3, 8)));
    copy(real_of(CLATCH_F16, SHAPE(3, 2, 8)), swapped(rows, 0, 1));
}

static void a_consumer_moves_up_when_its_producer_cannot_move(void)
{
    clatch_tensor *x = real(SHAPE(9)), *doubled = scale(NULL, x, 2, 0);
    ck_assert_ok(clatch_fill(stream, x, 5));
    scale(real(SHAPE(9)), doubled, 3, 0);
}

enum {
    /* The first scenes make tasks that no other test gives to a driver. */
    DRIVER_SCENES = 2
};

static clatch_tensor *weighted_norm(const clatch_tensor *x)
{
    return multiply(NULL, norm(NULL, x), real(SHAPE(8)));
}

/* As in llama.cpp, the values come before the keys, but not in memory. */
static void queries_values_and_keys_of_one_token(void)
{
    clatch_tensor *x = weighted_norm(real(SHAPE(1, 8))), *weights = real(SHAPE(12, 8));
    static const int64_t starts[] = {0, 9, 6}, counts[] = {6, 3, 3};
    for (int i = 0; i < 3; i++)
        norm(real(SHAPE(counts[i] / 3, 3)),
             reshaped(project(NULL, x, sliced(weights, 0, starts[i], counts[i], 1)),
                      SHAPE(counts[i] / 3, 3)));
}

static void weights_with_a_gap_stay_apart(void)
{
    clatch_tensor *x = weighted_norm(real(SHAPE(1, 8))), *weights = real(SHAPE(12, 8));
    for (int64_t start = 0; start < 12; start += 6)
        norm(real(SHAPE(1, 5)), project(NULL, x, sliced(weights, 0, start, 5, 1)));
}

static void project_pair(clatch_tensor **parts)
{
    clatch_tensor *x = real(SHAPE(5, 8)), *weights = real(SHAPE(24, 8));
    parts[1] = project(NULL, x, sliced(weights, 0, 16, 8, 1));
    parts[0] = project(NULL, x, sliced(weights, 0, 0, 16, 1));
}

static void siblings_of_many_rows_join(void)
{
    clatch_tensor *parts[2];
    project_pair(parts);
    clatch_tensor *inside = sliced(sliced(parts[0], 0, 4, 3, -1), 1, 13, 4, -3);
    layer_norm(real(SHAPE(3, 4)), inside);
    norm(real(SHAPE(8, 5)), swapped(parts[1], 0, 1));
}

static void siblings_read_across_their_rows_stay_apart(void)
{
    clatch_tensor *parts[2];
    project_pair(parts);
    norm(real(SHAPE(8, 10)), reshaped(parts[0], SHAPE(8, 10)));
    norm(real(SHAPE(5, 8)), parts[1]);
}

static void siblings_around_a_write_to_their_row_stay_apart(void)
{
    clatch_tensor *x = real(SHAPE(1, 8)), *weights = real(SHAPE(10, 8));
    clatch_tensor *first = project(NULL, x, sliced(weights, 0, 0, 5, 1));
    scale(x, x, 2, 1);
    clatch_tensor *second = project(NULL, x, sliced(weights, 0, 5, 5, 1));
    apply(CLATCH_OP_SUBTRACT, real(SHAPE(1, 5)), first, second);
}

static void a_product_that_overwrites_its_norms_input_stays_apart(void)
{
    clatch_tensor *x = real(SHAPE(1, 8));
    project(x, weighted_norm(x), real(SHAPE(8, 8)));
}

static void project_with_biases(int64_t second_bias)
{
    clatch_tensor *x = real(SHAPE(1, 8)), *weights = real(SHAPE(12, 8)), *biases = real(SHAPE(13));
    clatch_tensor *first = project(NULL, x, sliced(weights, 0, 0, 7, 1));
    norm(real(SHAPE(1, 7)), add(NULL, first, sliced(biases, 0, 0, 7, 1)));
    clatch_tensor *second = project(NULL, x, sliced(weights, 0, 7, 5, 1));
    norm(real(SHAPE(1, 5)), add(NULL, second, sliced(biases, 0, second_bias, 5, 1)));
}

static void siblings_join_with_their_biases(void)
{
    project_with_biases(7);
}

static void siblings_whose_biases_lie_apart_stay_apart(void)
{
    project_with_biases(8);
}

static void a_norm_stays_for_products_around_a_write_to_its_input(void)
{
    clatch_tensor *x = real(SHAPE(1, 8)), *normed = weighted_norm(x);
    project(real(SHAPE(1, 5)), normed, real(SHAPE(5, 8)));
    scale(x, x, 2, 1);
    project(real(SHAPE(1, 5)), normed, real(SHAPE(5, 8)));
}

static void a_norm_stays_for_a_reader_that_is_no_product(void)
{
    clatch_tensor *normed = weighted_norm(real(SHAPE(1, 8)));
    project(real(SHAPE(1, 5)), normed, real(SHAPE(5, 8)));
    scale(real(SHAPE(1, 8)), normed, 2, 1);
}

static void rotate_heads(const clatch_tensor *heads)
{
    rotate(real(SHAPE(3, 2, 8)), heads,
           holding(CLATCH_I32, SHAPE(3, 1), (const double[]){4, 5, 6}));
}

static void normed_heads_are_rotated(void)
{
    rotate_heads(reshaped(weighted_norm(real(SHAPE(6, 8))), SHAPE(3, 2, 8)));
}

static void a_norm_over_all_heads_stays_apart(void)
{
    clatch_tensor *normed = multiply(NULL, norm(NULL, real(SHAPE(3, 16))), real(SHAPE(16)));
    rotate_heads(reshaped(normed, SHAPE(3, 2, 8)));
}

static const struct scene scenes[] = {
    SCENE(bias_and_residual_in_place, .tasks = 1, "bias=f32[1, 5] addend="),
    SCENE(a_copy_that_permutes_and_casts, .tasks = 1, "rms_norm out=f16", F16_TOLERANCE),
    SCENE(maps_through_a_reshape_and_a_transpose, .tasks = 1, "map add multiply add silu"),
    SCENE(maps_in_a_diamond, .tasks = 1),
    SCENE(add_norm_and_weight, .tasks = 1, "weight=f32[3, 8] residual=f32[3, 8] sum="),
    SCENE(a_private_sum_is_not_written, .tasks = 1, "residual=f32[3, 8]\n"),
    SCENE(bias_and_activation, .tasks = 1, "matmul gelu_tanh"),
    SCENE(swiglu_of_two_products, .tasks = 1, "up="),
    SCENE(activation_times_a_product, .tasks = 1, "up="),
    SCENE(rope_into_a_cache, .tasks = 1, "indices=i64[3, 2]", F16_TOLERANCE),
    SCENE(a_consumer_moves_up_when_its_producer_cannot_move, .tasks = 2,
          "1 of 2: map multiply multiply"),
    SCENE(queries_values_and_keys_of_one_token, .tasks = 4, "b=f32[12, 8] gain="),
    SCENE(weights_with_a_gap_stay_apart, .tasks = 4, "b=f32[5, 8] gain="),
    SCENE(siblings_join_with_their_biases, .tasks = 3, "bias=f32[1, 12]"),
    SCENE(siblings_whose_biases_lie_apart_stay_apart, .tasks = 4),
    SCENE(a_norm_stays_for_products_around_a_write_to_its_input, .tasks = 4, "1 of 4: rms_norm"),
    SCENE(a_norm_stays_for_a_reader_that_is_no_product, .tasks = 3, "1 of 3: rms_norm"),
    SCENE(normed_heads_are_rotated, .tasks = 1, "gain=f32[3, 2, 8]"),
    SCENE(a_norm_over_all_heads_stays_apart, .tasks = 2),
    SCENE(siblings_of_many_rows_join, .tasks = 3, "out=f32[5, 24]"),
    SCENE(siblings_read_across_their_rows_stay_apart, .tasks = 4),
    SCENE(siblings_around_a_write_to_their_row_stay_apart, .tasks = 4),
    SCENE(a_product_that_overwrites_its_norms_input_stays_apart, .tasks = 2),
};

START_TEST(scenes_fuse)
{
    check_scene(&scenes[_i]);
}
END_TEST

enum {
    ROWS = 9,
    DEPTH = 16,
    COLUMNS = 8,
};

static double silu(double x)
{
    return x / (1 + exp(-x));
}

START_TEST(epilogue_and_copy_match_float64)
{
    clatch_tensor *inputs[] = {drawn(CLATCH_F32, SHAPE(ROWS, DEPTH)),
                               drawn(CLATCH_F16, SHAPE(COLUMNS, DEPTH)),
                               drawn(CLATCH_F32, SHAPE(COLUMNS))};
    double *x = read_values(inputs[0]), *weights = read_values(inputs[1]);
    double *bias = read_values(inputs[2]);
    clatch_tensor *out = drawn(CLATCH_F16, SHAPE(ROWS, COLUMNS));
    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *rows = apply(CLATCH_OP_SILU, temporary(SHAPE(ROWS, DEPTH)), inputs[0], NULL);
    clatch_tensor *product = project(temporary(SHAPE(ROWS, COLUMNS)), rows, inputs[1]);
    clatch_tensor *sum = add(temporary(SHAPE(ROWS, COLUMNS)), product, inputs[2]);
    copy(out, apply(CLATCH_OP_SILU, temporary(SHAPE(ROWS, COLUMNS)), sum, NULL));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    ck_assert_contains(logged(), "2 of 2: matmul silu out=f16[9, 8] a=f32[9, 16]");
    double *values = read_values(out);
    for (int index = 0; index < ROWS * COLUMNS; index++) {
        double dot = 0;
        for (int k = 0; k < DEPTH; k++)
            dot += silu(x[index / COLUMNS * DEPTH + k]) * weights[index % COLUMNS * DEPTH + k];
        ck_assert_double_eq_tol(values[index], silu(dot / sqrt(DEPTH) + bias[index % COLUMNS]),
                                F16_TOLERANCE);
    }
    free(x), free(weights), free(bias), free(values);
}
END_TEST

void add_fusion_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "fusion");
    tcase_add_loop_test(tests, scenes_fuse, 0,
                        plays_every_scene() ? COUNT_OF(scenes) : DRIVER_SCENES);
    tcase_add_test(tests, epilogue_and_copy_match_float64);
}
