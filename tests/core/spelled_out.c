/* Layers as exported models spell them out, and things that only look like them. */
#include "core/groups.h"
#include "core/scene.h"

#include <math.h>
#include <stdlib.h>

static clatch_tensor *rows(void)
{
    return real(SHAPE(5, 5));
}

static clatch_tensor *less_mean(const clatch_tensor *x, const clatch_tensor *of, int axis)
{
    return apply(CLATCH_OP_SUBTRACT, NULL, x, reduce(CLATCH_REDUCE_MEAN, NULL, of, axis));
}

static void layer_norm_op_by_op(void)
{
    const clatch_tensor *x = add(NULL, rows(), rows()), *centred = less_mean(x, x, 1);
    const clatch_tensor *variance =
        reduce(CLATCH_REDUCE_MEAN, NULL, apply_scalar(CLATCH_OP_POW, NULL, centred, REAL(2)), 1);
    const clatch_tensor *spread =
        apply(CLATCH_OP_SQRT, NULL, apply_scalar(CLATCH_OP_ADD, NULL, variance, REAL(1e-3)), NULL);
    add(rows(), multiply(NULL, apply(CLATCH_OP_DIVIDE, NULL, centred, spread), real(SHAPE(5))),
        real(SHAPE(5)));
}

static void centred_on_another_mean(void)
{
    const clatch_tensor *x = rows();
    norm(rows(), less_mean(x, rows(), 1));
}

static void centred_by_column(void)
{
    const clatch_tensor *x = rows();
    norm(rows(), less_mean(x, x, 0));
}

static void x_changes_after_its_mean(void)
{
    clatch_tensor *x = rows();
    const clatch_tensor *means = reduce(CLATCH_REDUCE_MEAN, NULL, x, 1);
    norm(rows(), apply(CLATCH_OP_SUBTRACT, NULL, scale(x, x, 2, 1), means));
}

static void gelu_with(clatch_dtype dtype, double root_of_two, double one)
{
    const clatch_tensor *a = real_of(dtype, SHAPE(5, 5));
    const clatch_tensor *x = project(inner_of(dtype, SHAPE(5, 5)), a, real_of(dtype, SHAPE(5, 5)));
    const clatch_tensor *curve = apply(
        CLATCH_OP_ERF, NULL, apply_scalar(CLATCH_OP_DIVIDE, NULL, x, REAL(root_of_two)), NULL);
    scale(real_of(dtype, SHAPE(5, 5)), multiply(NULL, x, scale(NULL, curve, 1, one)), 0.5, 0);
}

static void gelu_by_erf(void)
{
    gelu_with(CLATCH_F32, M_SQRT2, 1);
}

static void gelu_with_f16_constants(void)
{
    gelu_with(CLATCH_F16, M_SQRT2, 1);
}

static void gelu_with_a_rough_root(void)
{
    gelu_with(CLATCH_F32, 1.414, 1);
}

static void gelu_with_another_offset(void)
{
    gelu_with(CLATCH_F32, M_SQRT2, 2);
}

static void gelu_to_the_power(double power)
{
    const clatch_tensor *x = rows(), *half = scale(NULL, x, 0.5, 0);
    const clatch_tensor *term =
        scale(NULL, apply_scalar(CLATCH_OP_POW, NULL, x, REAL(power)), 0.044715, 0);
    const clatch_tensor *curve =
        apply(CLATCH_OP_TANH, NULL, scale(NULL, add(NULL, x, term), sqrt(M_2_PI), 0), NULL);
    multiply(rows(), half, scale(NULL, curve, 1, 1));
}

static void gelu_by_tanh(void)
{
    gelu_to_the_power(3);
}

static void gelu_with_a_square(void)
{
    gelu_to_the_power(2);
}

static void silu_by_sigmoid(void)
{
    const clatch_tensor *x = project(NULL, rows(), real(SHAPE(5, 5)));
    multiply(rows(), apply(CLATCH_OP_SIGMOID, NULL, x, NULL), x);
}

static clatch_tensor *product(clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b)
{
    ck_assert_ok(clatch_gemm(stream, out, a, b, NULL));
    return out;
}

static clatch_tensor *softmax(clatch_tensor *out, const clatch_tensor *x)
{
    ck_assert_ok(clatch_softmax(stream, out, x, NULL, 1));
    return out;
}

/* [batch, heads, tokens, size], split from the rows of a projection. */
static clatch_tensor *heads(int64_t size)
{
    return swapped(real(SHAPE(2, 6, 3, size)), 1, 2);
}

static clatch_tensor *scores(void)
{
    return inner(SHAPE(2, 3, 6, 6));
}

static clatch_tensor *raw_scores(int64_t size)
{
    const clatch_tensor *q = heads(size);
    return product(scores(), q, swapped(heads(size), 2, 3));
}

static void mix_values(const clatch_tensor *weights)
{
    const clatch_tensor *mixed = product(inner(SHAPE(2, 3, 6, 8)), weights, heads(8));
    copy(heads(8), mixed);
}

static void attention_as_in_bert(void)
{
    const clatch_tensor *scaled = apply_scalar(CLATCH_OP_DIVIDE, NULL, raw_scores(8), REAL(3));
    mix_values(softmax(scores(), add(scores(), real(SHAPE(2, 1, 1, 6)), scaled)));
}

static void attention_with_scaled_queries_and_keys(void)
{
    const clatch_tensor *q = scale(NULL, heads(8), 0.5, 0), *k = scale(NULL, heads(8), 0.75, 0);
    const clatch_tensor *raw = product(scores(), q, swapped(k, 2, 3));
    mix_values(softmax(scores(), add(NULL, raw, real(SHAPE(6, 6)))));
}

static clatch_tensor *nans_replaced(const clatch_tensor *x, double value)
{
    const int rank = clatch_tensor_rank(x);
    const int64_t *shape = clatch_tensor_shape(x);
    const clatch_tensor *nans = apply(CLATCH_OP_ISNAN, inner_of(CLATCH_BOOL, rank, shape), x, NULL);
    clatch_tensor *out = inner_of(clatch_tensor_dtype(x), rank, shape);
    ck_assert_ok(clatch_elementwise(stream, CLATCH_OP_WHERE, out,
                                    INPUTS(TENSOR(nans), REAL(value), TENSOR(x))));
    return out;
}

/* The mask spoils the first three queries: by a NaN, by an infinity, and by hiding every key. */
static void guarded_attention_of(clatch_dtype dtype, int64_t queries, int64_t keys)
{
    const clatch_tensor *q = real_of(dtype, SHAPE(2, queries, 8));
    const clatch_tensor *k = real_of(dtype, SHAPE(2, keys, 8));
    double *added = calloc((size_t)(queries * keys), sizeof *added);
    ck_assert_ptr_nonnull(added);
    added[1] = NAN;
    added[2 * keys - 1] = INFINITY;
    for (int64_t key = 0; key < keys; key++)
        added[2 * keys + key] = -INFINITY;
    const clatch_tensor *mask = holding(dtype, SHAPE(queries, keys), added);
    free(added);
    clatch_tensor *raw = product(inner_of(dtype, SHAPE(2, queries, keys)), q, swapped(k, 1, 2));
    const clatch_tensor *masked = add(inner_of(dtype, SHAPE(2, queries, keys)), raw, mask);
    const clatch_tensor *weights = softmax(inner_of(dtype, SHAPE(2, queries, keys)), masked);
    const clatch_tensor *v = real_of(dtype, SHAPE(2, keys, 8));
    product(real_of(dtype, SHAPE(2, queries, 8)), nans_replaced(weights, 0), v);
}

static void guarded_attention_on_a_long_cache(void)
{
    guarded_attention_of(CLATCH_F32, 4, 600);
}

static void guarded_attention_on_a_prompt(void)
{
    guarded_attention_of(CLATCH_F16, 20, 20);
}

static void the_guard_gives_ones(void)
{
    mix_values(nans_replaced(softmax(scores(), raw_scores(8)), 1));
}

static void the_weights_are_kept(void)
{
    const clatch_tensor *raw = raw_scores(8);
    mix_values(softmax(real(SHAPE(2, 3, 6, 6)), raw));
}

static void the_weights_are_transposed(void)
{
    mix_values(swapped(softmax(scores(), raw_scores(8)), 2, 3));
}

static void the_heads_are_too_large(void)
{
    mix_values(softmax(scores(), raw_scores(CLATCH_MAX_HEAD_SIZE + 1)));
}

static void the_mask_is_scaled_too(void)
{
    const clatch_tensor *x = rows(), *sum = add(NULL, x, real(SHAPE(5)));
    softmax(rows(), scale(NULL, sum, 3, 0));
}

static void a_constant_is_divided_by_the_scores(void)
{
    clatch_tensor *quotients = inner(SHAPE(5, 5));
    ck_assert_ok(
        clatch_elementwise(stream, CLATCH_OP_DIVIDE, quotients, INPUTS(REAL(2), TENSOR(rows()))));
    softmax(rows(), quotients);
}

static clatch_tensor *channels_last(clatch_tensor *image)
{
    return swapped(swapped(image, 1, 3), 2, 3);
}

static void end_a_residual_block(int32_t stride)
{
    const int64_t length = 2 * stride - 1;
    const clatch_tensor *x = channels_last(real(SHAPE(2, 2 + length, 1 + length, 4)));
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.bias = real(SHAPE(5));
    options.window.stride[0] = options.window.stride[1] = stride;
    clatch_tensor *y = channels_last(inner(SHAPE(2, 3, 2, 5)));
    ck_assert_ok(clatch_conv2d(stream, y, x, real(SHAPE(5, 4, 1, 1)), &options));
    add(y, y, channels_last(real(SHAPE(2, 3, 2, 5))));
    apply(CLATCH_OP_RELU, channels_last(real(SHAPE(2, 3, 2, 5))), y, NULL);
}

static void a_pointwise_convolution_takes_the_residual(void)
{
    end_a_residual_block(1);
}

static void a_strided_convolution_stays(void)
{
    end_a_residual_block(2);
}

static const struct scene layers[] = {
    SCENE(attention_as_in_bert, .tasks = 1, "attention out=f32[2, 3, 6, 8]"),
    SCENE(a_pointwise_convolution_takes_the_residual, .tasks = 1, "matmul relu out=f32[12, 5]"),
    SCENE(gelu_by_erf, .tasks = 1, "matmul gelu out"),
    SCENE(attention_with_scaled_queries_and_keys, .tasks = 1, "attention"),
    SCENE(guarded_attention_on_a_long_cache, .tasks = 1, "attention"),
    SCENE(guarded_attention_on_a_prompt, .tasks = 1, "attention", F16_TOLERANCE),
    SCENE(layer_norm_op_by_op, .tasks = 1, "layer_norm"),
    SCENE(gelu_with_f16_constants, .tasks = 1, "matmul gelu out", F16_TOLERANCE),
    SCENE(gelu_by_tanh, .tasks = 1, "map gelu_tanh out"),
    SCENE(silu_by_sigmoid, .tasks = 1, "matmul silu out"),
};

static const struct scene look_alikes[] = {
    SCENE(centred_on_another_mean, .tasks = 3, "rms_norm"),
    SCENE(centred_by_column, .tasks = 3, "rms_norm"),
    SCENE(x_changes_after_its_mean, .tasks = 4, "rms_norm"),
    SCENE(gelu_with_a_rough_root, .tasks = 2, "erf"),
    SCENE(gelu_with_another_offset, .tasks = 2, "erf"),
    SCENE(gelu_with_a_square, .tasks = 1, " tanh"),
    SCENE(the_guard_gives_ones, .tasks = 4, "softmax"),
    SCENE(the_weights_are_kept, .tasks = 3, "softmax"),
    SCENE(the_weights_are_transposed, .tasks = 3, "softmax"),
    SCENE(the_heads_are_too_large, .tasks = 3, "softmax"),
    SCENE(the_mask_is_scaled_too, .tasks = 2, "map add"),
    SCENE(a_constant_is_divided_by_the_scores, .tasks = 2, "map divide"),
    SCENE(a_strided_convolution_stays, .tasks = 2, "conv"),
};

START_TEST(layers_become_one_task)
{
    check_scene(&layers[_i]);
}
END_TEST

START_TEST(look_alikes_stay_as_they_are)
{
    check_scene(&look_alikes[_i]);
}
END_TEST

void add_spelled_out_tests(Suite *suite)
{
    const int quick_scenes = 2;
    TCase *tests = add_device_case(suite, "spelled out");
    tcase_add_loop_test(tests, layers_become_one_task, 0,
                        plays_every_scene() ? (int)COUNT_OF(layers) : quick_scenes);
    if (plays_every_scene())
        tcase_add_loop_test(tests, look_alikes_stay_as_they_are, 0, COUNT_OF(look_alikes));
}
