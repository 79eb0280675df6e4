/* Ops with bad arguments say what is wrong, and leave their output alone. */
#include "core/groups.h"

#include <math.h>

static clatch_tensor *out;

static clatch_tensor *floats(int rank, const int64_t *shape)
{
    return drawn(CLATCH_F32, rank, shape);
}

static void make_output(void)
{
    out = blank(CLATCH_F32, SHAPE(2, 4));
    ck_assert_ok(clatch_fill(stream, out, 7));
}

static void check_output(void)
{
    assert_all_equal(out, 7);
}

START_TEST(elementwise_ops)
{
    clatch_tensor *x = floats(SHAPE(2, 4)), *whole = blank(CLATCH_I32, SHAPE(2, 4));
    ck_assert_refused(clatch_binary(stream, CLATCH_OP_ADD, out, x, floats(SHAPE(3))),
                      "clatch_binary: add: b has shape [3], which does not broadcast to [2, 4]");
    ck_assert_refused(clatch_unary(stream, CLATCH_OP_RELU, out, floats(SHAPE(1, 2, 4))),
                      "a has shape [1, 2, 4]");
    ck_assert_refused(clatch_binary(stream, CLATCH_OP_ADD, out, x, NULL), "b is NULL");
    ck_assert_refused(clatch_binary(NULL, CLATCH_OP_ADD, out, x, x), "stream is NULL");
    ck_assert_refused(clatch_unary(stream, CLATCH_OP_ADD, out, x), "takes two inputs");
    ck_assert_refused(clatch_unary(stream, (clatch_op)99, out, x), "op is 99");
    ck_assert_refused(clatch_scale(stream, out, whole, 1, 0), "x has type i32, but must have f64");
    ck_assert_refused(
        clatch_copy(stream, blank(CLATCH_I8, SHAPE(32)), drawn(CLATCH_Q8_0, SHAPE(32))),
        "q8_0, which cannot be cast to i8");
    ck_assert_refused(clatch_fill(stream, whole, 0.5), "not a whole number");
    ck_assert_refused(clatch_fill(stream, whole, 0x1p31), "range of i32");
    ck_assert_refused(clatch_fill(stream, whole, NAN), "not a whole number");
    ck_assert_refused(clatch_fill(stream, blank(CLATCH_Q8_0, SHAPE(32)), 0), "not quantised");
}
END_TEST

START_TEST(elementwise_types)
{
    const clatch_input x = TENSOR(floats(SHAPE(4))), truths = TENSOR(blank(CLATCH_BOOL, SHAPE(4)));
    clatch_tensor *whole = blank(CLATCH_I32, SHAPE(4));
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_BITWISE_OR, out, INPUTS(x, x)),
                      "clatch_elementwise: bitwise_or: the inputs promote to f32, but the op takes "
                      "bool or integers");
    ck_assert_refused(
        clatch_binary(stream, CLATCH_OP_BITWISE_AND, out, whole, blank(CLATCH_U64, SHAPE(4))),
        "promote to f64");
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_SUBTRACT, out, INPUTS(truths, truths)),
                      "promote to bool, but the op takes integers or floats");
    ck_assert_refused(
        clatch_elementwise(stream, CLATCH_OP_BITWISE_LEFT_SHIFT, out, INPUTS(truths, truths)),
        "promote to bool, but the op takes integers");
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_WHERE, out, INPUTS(x, x, x)),
                      "where: inputs[0] has type f32, but a condition must have bool");
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_CLIP, out, INPUTS(x, x)),
                      "clip: the op takes three inputs, not 2");
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_ABS, out, 1, NULL), "inputs is NULL");
    ck_assert_refused(clatch_elementwise(stream, CLATCH_OP_ADD, out, INPUTS(x, TENSOR(NULL))),
                      "inputs[1] is NULL");
    ck_assert_refused(
        clatch_elementwise(stream, CLATCH_OP_ADD, out, INPUTS(x, {.type = CLATCH_F32})),
        "inputs[1] is a scalar of type 1, but must be one of bool, i64, u64 or f64");
    ck_assert_refused(clatch_binary(stream, CLATCH_OP_DIVIDE, whole, whole, whole),
                      "divide: out has type i32, which cannot hold a result of f64");
    ck_assert_refused(clatch_unary(stream, CLATCH_OP_ABS, out, drawn(CLATCH_Q8_0, SHAPE(32))),
                      "a has type q8_0, but must have a type that is not quantised");
    ck_assert_refused(clatch_axpy(stream, whole, 1, whole), "clatch_axpy: y has type i32");
    ck_assert_refused(clatch_axpy(stream, out, 1, floats(SHAPE(3))), "x has shape [3]");
}
END_TEST

#define PARTS(...)               \
    2, (const clatch_tensor *[]) \
    {                            \
        __VA_ARGS__              \
    }

/* Each has a first part that is in order, and must not be copied. */
START_TEST(concatenation)
{
    const clatch_tensor *row = floats(SHAPE(1, 4));
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, floats(SHAPE(1, 3))), 0),
                      "clatch_concat: parts[1] has shape [1, 3], but may differ from [1, 4] "
                      "only along axis 0");
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, floats(SHAPE(2, 4))), 0),
                      "out has shape [2, 4], but the result has shape [3, 4]");
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, floats(SHAPE(0, 4))), -2),
                      "the result has shape [1, 4]");
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, NULL), 0), "parts[1] is NULL");
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, sliced(out, 0, 0, 1, 1)), 0),
                      "out overlaps parts[1]");
    ck_assert_refused(clatch_concat(stream, out, PARTS(row, row), 2), "has no axis 2");
    ck_assert_refused(clatch_concat(stream, out, 2, NULL, 0), "parts is NULL");
}
END_TEST

START_TEST(overlap)
{
    clatch_tensor *left = sliced(out, 1, 0, 2, 1), *middle = sliced(out, 1, 1, 2, 1);
    ck_assert_refused(clatch_scale(stream, left, middle, 2, 0), "out overlaps x");
    ck_assert_refused(clatch_scale(stream, left, swapped(left, 0, 1), 2, 0), "out overlaps x");
    ck_assert_refused(clatch_scale(stream, out, sliced(out, 0, 0, 1, 1), 2, 0), "out overlaps x");
    ck_assert_refused(clatch_copy(stream, viewed(out, CLATCH_F16, SHAPE(2, 4), NULL, 0), out),
                      "out overlaps x");
    ck_assert_refused(clatch_fill(stream, viewed(out, CLATCH_F32, SHAPE(2, 2), LIST(1, 1), 0), 0),
                      "out overlaps itself, with shape [2, 2] and strides [1, 1]");
    ck_assert_refused(clatch_gemm(stream, out, out, floats(SHAPE(4, 4)), NULL), "c overlaps a");
}
END_TEST

START_TEST(interleaved_views_are_no_overlap)
{
    clatch_tensor *x = counting(SHAPE(2, 6));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, sliced(x, 1, 2, 2, 1), sliced(x, 1, 0, 2, 1),
                               sliced(x, 1, 5, 2, -1)));
    assert_values(x, (const double[]){0, 1, 5, 5, 4, 5, 6, 7, 17, 17, 10, 11});
    ck_assert_ok(clatch_copy(stream, sliced(x, 1, 0, 3, 2), sliced(x, 1, 1, 3, 2)));
    assert_values(x, (const double[]){1, 1, 5, 5, 5, 5, 7, 7, 17, 17, 11, 11});
}
END_TEST

START_TEST(ops_on_rows)
{
    clatch_tensor *x = floats(SHAPE(2, 4)), *indices = blank(CLATCH_I32, SHAPE(2));
    ck_assert_refused(clatch_rms_norm(stream, out, x, floats(SHAPE(2)), 0), "weight has shape [2]");
    ck_assert_refused(clatch_rms_norm(stream, out, x, NULL, -1), "epsilon is -1");
    ck_assert_refused(clatch_layer_norm(stream, out, x, NULL, floats(SHAPE(3)), 0),
                      "clatch_layer_norm: bias has shape [3]");
    ck_assert_refused(clatch_layer_norm(stream, out, x, NULL, out, 0), "out overlaps bias");
    ck_assert_refused(clatch_layer_norm(stream, out, x, NULL, NULL, NAN), "epsilon is nan");
    ck_assert_refused(clatch_layer_norm(stream, out, blank(CLATCH_F64, SHAPE(4)), NULL, NULL, 0),
                      "x has type f64, but must have f32, f16 or bf16");
    ck_assert_refused(clatch_softmax(stream, floats(0, NULL), x, NULL, 1), "rank of at least 1");
    ck_assert_refused(clatch_rope(stream, out, x, x, NULL), "positions has type f32");
    clatch_rope_options rope = CLATCH_ROPE_OPTIONS_INIT;
    rope.dimensions = 3;
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "dimensions comes to 3");
    rope.dimensions = 4;
    rope.divisors = floats(SHAPE(4));
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "divisors has shape [4]");
    rope.base = 0;
    ck_assert_refused(clatch_rope(stream, out, x, indices, &rope), "base is 0");
    ck_assert_refused(clatch_gather_rows(stream, out, floats(SHAPE(5, 3)), indices),
                      "table has shape [5, 3]");
    ck_assert_refused(clatch_scatter_rows(stream, out, floats(SHAPE(3, 4)), indices),
                      "rows has shape [3, 4], which does not broadcast to [2, 4]");
}
END_TEST

START_TEST(reductions)
{
    clatch_tensor *x = floats(SHAPE(2, 3, 4));
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 1, (const int[]){0}),
                      "out has shape [2, 4], but the result has shape [3, 4]");
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 1, (const int[]){3}),
                      "has no axis 3");
    ck_assert_refused(clatch_reduce(stream, CLATCH_REDUCE_SUM, out, x, 2, (const int[]){1, -2}),
                      "axis 1 twice");
    ck_assert_refused(clatch_reduce(stream, (clatch_reduction)13, out, x, 1, (const int[]){1}),
                      "reduction is 13");
    ck_assert_refused(
        clatch_reduce(stream, CLATCH_REDUCE_MAX, out, floats(SHAPE(2, 0, 4)), 1, (const int[]){1}),
        "no min or max of no elements");
}
END_TEST

static clatch_status reduce_into(clatch_reduction reduction, clatch_dtype to, clatch_dtype from)
{
    return clatch_reduce(stream, reduction, blank(to, 0, NULL), blank(from, SHAPE(0)), 1,
                         (const int[]){0});
}

START_TEST(reduction_types)
{
    ck_assert_refused(reduce_into(CLATCH_REDUCE_SUM, CLATCH_I64, CLATCH_F16),
                      "clatch_reduce: out has type i64, which cannot hold a result of f16");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_PROD, CLATCH_BOOL, CLATCH_BOOL),
                      "out has type bool, but must have an integer or floating-point type");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_MEAN, CLATCH_I32, CLATCH_I32),
                      "must have f64, f32, f16 or bf16");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_ANY, CLATCH_U8, CLATCH_BOOL), "must have bool");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_ARGMIN, CLATCH_F32, CLATCH_F32),
                      "must have i32 or i64");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_ARGMAX, CLATCH_I64, CLATCH_F32),
                      "no argmin or argmax of no elements");
    ck_assert_refused(reduce_into(CLATCH_REDUCE_NRM2, CLATCH_F32, CLATCH_Q8_0), "x has type q8_0");
}
END_TEST

START_TEST(variances_dots_and_running_sums)
{
    clatch_tensor *x = floats(SHAPE(2, 4, 3));
    ck_assert_refused(clatch_variance(stream, out, x, 1, (const int[]){2}, INFINITY),
                      "clatch_variance: correction is inf");
    ck_assert_refused(clatch_variance(stream, out, x, 1, NULL, 1), "axes is NULL");
    ck_assert_refused(clatch_dot(stream, out, x, floats(SHAPE(1))),
                      "clatch_dot: x has shape [2, 4, 3] and y has shape [1], which end in");
    ck_assert_refused(clatch_dot(stream, out, x, floats(SHAPE(2, 3))),
                      "y has shape [2, 3], whose leading axes do not broadcast to [2, 4]");
    ck_assert_refused(clatch_dot(stream, out, floats(0, NULL), x), "rank of at least 1");
    ck_assert_refused(clatch_dot(stream, out, floats(SHAPE(4)), sliced(out, 0, 0, 1, 1)),
                      "out overlaps y");
    ck_assert_refused(clatch_cumulative_sum(stream, out, floats(SHAPE(4)), 0),
                      "clatch_cumulative_sum: out has shape [2, 4], but the result has shape [4]");
    ck_assert_refused(clatch_cumulative_sum(stream, out, out, -3), "has no axis -3");
    ck_assert_refused(clatch_cumulative_sum(stream, out, sliced(out, 1, 3, 4, -1), 1),
                      "out overlaps x");
    ck_assert_refused(clatch_cumulative_sum(stream, blank(CLATCH_I32, SHAPE(2, 4)), out, 0),
                      "cannot hold a result of f32");
}
END_TEST

START_TEST(top_k)
{
    clatch_tensor *x = floats(SHAPE(2, 5)), *places = blank(CLATCH_I32, SHAPE(2, 4));
    ck_assert_refused(clatch_top_k(stream, out, places, x, 6, NULL),
                      "clatch_top_k: k is 6, but axis 1 of x has length 5");
    ck_assert_refused(clatch_top_k(stream, out, places, x, 3, NULL),
                      "values has shape [2, 4], but the result has shape [2, 3]");
    ck_assert_refused(clatch_top_k(stream, out, blank(CLATCH_I64, SHAPE(4)), x, 4, NULL),
                      "places has shape [4]");
    ck_assert_refused(clatch_top_k(stream, out, NULL, x, 4, NULL), "places is NULL");
    ck_assert_refused(clatch_top_k(stream, out, places, blank(CLATCH_F16, SHAPE(2, 5)), 4, NULL),
                      "x has type f16");
    ck_assert_refused(
        clatch_top_k(stream, out, viewed(out, CLATCH_I32, SHAPE(2, 4), NULL, 0), x, 4, NULL),
        "values overlaps places");
    ck_assert_refused(
        clatch_top_k(stream, out, viewed(x, CLATCH_I32, SHAPE(2, 4), NULL, 0), x, 4, NULL),
        "places overlaps x");
    ck_assert_fails(
        CLATCH_ERROR_UNSUPPORTED,
        clatch_top_k(stream, out, places, stretched(CLATCH_F32, SHAPE(2, 1LL << 31)), 4, NULL),
        "shorter than 2^31");
}
END_TEST

START_TEST(padding_and_resizing)
{
    clatch_tensor *x = floats(SHAPE(2, 3));
    clatch_pad_options pad = CLATCH_PAD_OPTIONS_INIT;
    ck_assert_refused(clatch_pad(stream, out, x, &pad), "the result has shape [2, 3]");
    ck_assert_refused(clatch_pad(stream, out, out, &pad), "out overlaps x");
    ck_assert_refused(clatch_pad(stream, out, blank(CLATCH_F16, SHAPE(2, 4)), &pad),
                      "x has type f16");
    pad.before[1] = -4;
    ck_assert_refused(clatch_pad(stream, out, x, &pad), "has length 3, and cannot gain -4 before");
    pad.before[1] = 4;
    pad.padding = CLATCH_PAD_EDGE;
    ck_assert_refused(clatch_pad(stream, out, floats(SHAPE(2, 0)), &pad), "no elements to repeat");
    pad.after[2] = 1;
    ck_assert_refused(clatch_pad(stream, out, x, &pad), "x has no axis 2 to pad");

    clatch_resize2d_options resize = CLATCH_RESIZE2D_OPTIONS_INIT;
    ck_assert_refused(clatch_resize2d(stream, out, x, 2, 5, NULL), "the result has shape [2, 5]");
    ck_assert_refused(clatch_resize2d(stream, out, floats(SHAPE(2, 0)), 2, 4, NULL),
                      "a width of 0 cannot become 4");
    resize.step[1] = 1e8;
    ck_assert_refused(clatch_resize2d(stream, out, x, 2, 4, &resize), "within 2^28 of 0");
}
END_TEST

START_TEST(folds_and_their_convolutions)
{
    clatch_tensor *line = floats(SHAPE(5)), *image = reshaped(out, SHAPE(1, 1, 2, 4));
    clatch_slide slide = CLATCH_SLIDE_INIT;
    const int64_t taps = 4;
    ck_assert_refused(clatch_unfold(stream, out, line, 2, &taps, &slide), "axis_count is 2");
    ck_assert_refused(clatch_unfold(stream, out, floats(SHAPE(6)), 1, &taps, &slide),
                      "the result has shape [3, 4]");
    slide.stride = 0;
    ck_assert_refused(clatch_unfold(stream, out, line, 1, &taps, &slide),
                      "stride and dilation must be 1 or more");
    ck_assert_refused(clatch_conv3d(stream, out, image, image, &slide, NULL), "needs a rank of 5");

    clatch_window window = CLATCH_WINDOW_INIT;
    ck_assert_refused(clatch_fold2d(stream, out, floats(SHAPE(0, 2, 3, 3)), &window),
                      "0 windows along the height");
    window.padding_after[1] = 5;
    ck_assert_refused(clatch_fold2d(stream, out, floats(SHAPE(1, 2, 2, 3)), &window),
                      "the width is -1");

    clatch_tensor *x = floats(SHAPE(1, 2, 1, 2)), *filters = floats(SHAPE(2, 1, 2, 3));
    ck_assert_refused(clatch_conv_transpose2d(stream, image, x, floats(SHAPE(3, 1, 2, 3)), NULL),
                      "x has 2 channels");
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.bias = line;
    ck_assert_refused(clatch_conv_transpose2d(stream, image, x, filters, &options),
                      "bias has shape [5]");
    options.bias = sliced(reshaped(out, SHAPE(8)), 0, 0, 1, 1);
    ck_assert_refused(clatch_conv_transpose2d(stream, image, x, filters, &options),
                      "out overlaps bias");
}
END_TEST

START_TEST(whole_matrices)
{
    clatch_tensor *b = floats(SHAPE(2, 4));
    ck_assert_refused(clatch_solve_triangular(stream, out, floats(SHAPE(2, 3)), b, NULL),
                      "a of shape [2, 3] has 3");
    ck_assert_refused(clatch_solve_triangular(stream, out, sliced(out, 1, 0, 2, 1), b, NULL),
                      "out overlaps a");
    ck_assert_refused(clatch_sinkhorn(stream, out, b, -1, 0), "steps is -1");
    clatch_tensor *wide = floats(SHAPE(2, 9));
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED, clatch_sinkhorn(stream, wide, wide, 1, 0),
                    "at most 8 rows");
}
END_TEST

START_TEST(convolution)
{
    clatch_tensor *y = reshaped(out, SHAPE(1, 2, 2, 2)), *x = floats(SHAPE(1, 4, 3, 3));
    clatch_tensor *filters = floats(SHAPE(2, 4, 2, 2));
    ck_assert_refused(clatch_conv2d(stream, out, x, filters, NULL),
                      "clatch_conv2d: out has shape [2, 4], but the result has shape [1, 2, 2, 2]");
    ck_assert_refused(clatch_conv2d(stream, y, x, floats(SHAPE(2, 4, 1, 2)), NULL),
                      "the result has shape [1, 2, 3, 2]");
    ck_assert_refused(clatch_conv2d(stream, y, x, floats(SHAPE(2, 4, 2, 5)), NULL),
                      "the window spans a width of 5, but the padded image has 3");
    ck_assert_refused(clatch_conv2d(stream, y, x, floats(SHAPE(2, 4, 0, 2)), NULL),
                      "the window's height is 0");
    ck_assert_refused(clatch_conv2d(stream, y, x, blank(CLATCH_I8, SHAPE(2, 4, 2, 2)), NULL),
                      "filters has type i8");
    ck_assert_refused(clatch_conv2d(stream, y, y, floats(SHAPE(2, 2, 1, 1)), NULL),
                      "out overlaps x");
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.bias = floats(SHAPE(4));
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "bias has shape [4]");
    options.window.padding_after[1] = -1;
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "padding_after is [0, -1]");
    options.groups = 2;
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "has 2 channels in a group");
    options.groups = 4;
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "groups is 4");
    options.groups = 0;
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "groups is 0");
    options.activation = CLATCH_OP_ISNAN;
    ck_assert_refused(clatch_conv2d(stream, y, x, filters, &options), "activation is 62");
}
END_TEST

START_TEST(pooling)
{
    clatch_tensor *y = reshaped(out, SHAPE(1, 2, 2, 2)), *x = floats(SHAPE(1, 2, 4, 4));
    ck_assert_refused(clatch_pool2d(stream, (clatch_pooling)3, y, x, 3, 3, NULL),
                      "clatch_pool2d: pooling is 3");
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, y, x, 3, -3, NULL), "width is -3");
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.window.stride[1] = 0;
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, y, x, 3, 3, &options),
                      "stride is [1, 0], but must be 1 or more");
    options.window.stride[1] = 2;
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, y, x, 3, 3, &options),
                      "the result has shape [1, 2, 2, 1]");
    options.window.dilation[0] = 0;
    ck_assert_refused(clatch_pool2d(stream, CLATCH_POOL_MAX, y, x, 3, 3, &options),
                      "dilation is [0, 1]");
}
END_TEST

START_TEST(products_of_other_types)
{
    clatch_tensor *a = blank(CLATCH_F64, SHAPE(2, 32)), *b = blank(CLATCH_I8, SHAPE(4, 32));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    ck_assert_refused(clatch_gemm(stream, out, a, drawn(CLATCH_Q4_0, SHAPE(4, 32)), &options),
                      "b has type q4_0, which goes only with f32, f16 and bf16");
    ck_assert_refused(clatch_gemm(stream, blank(CLATCH_I32, SHAPE(2, 4)), a, b, &options),
                      "c has type i32, which cannot hold a result of f64");
    options.alpha = 2;
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED, clatch_gemm(stream, out, a, b, &options),
                    "takes no alpha");
}
END_TEST

START_TEST(products)
{
    clatch_tensor *a = floats(SHAPE(2, 32)), *b = floats(SHAPE(32, 4));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options),
                      "c of shape [2, 4] has N = 4, but b of shape [32, 4] has 32");
    ck_assert_refused(clatch_gemm(stream, out, drawn(CLATCH_Q8_0, SHAPE(2, 32)),
                                  drawn(CLATCH_Q4_0, SHAPE(4, 32)), &options),
                      "only one input may be quantised");
    ck_assert_refused(clatch_gemm(stream, out, a, drawn(CLATCH_Q4_0, SHAPE(4, 32)), NULL),
                      "transpose_b must be 1");
    ck_assert_refused(clatch_gemv(stream, out, b, floats(SHAPE(4)), NULL),
                      "y of shape [2, 4] has M = 4, but a of shape [32, 4] has 32");
    options.transpose_b = 0;
    options.bias = floats(SHAPE(2));
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options), "bias has shape [2]");
    options.bias = NULL;
    options.activation = CLATCH_OP_ADD;
    ck_assert_refused(clatch_gemm(stream, out, a, b, &options), "activation is 1");
}
END_TEST

START_TEST(attention)
{
    clatch_tensor *heads = reshaped(out, SHAPE(2, 1, 4)), *q = floats(SHAPE(2, 1, 4));
    clatch_tensor *k = floats(SHAPE(3, 5, 4));
    ck_assert_refused(clatch_attention(stream, heads, q, k, k, NULL), "3 heads");
    ck_assert_refused(clatch_attention(stream, heads, q, q, floats(SHAPE(2, 5, 4)), NULL),
                      "k of shape [2, 1, 4] has S = 1, but v of shape [2, 5, 4] has 5");
    clatch_tensor *wide = floats(SHAPE(2, 1, CLATCH_MAX_HEAD_SIZE + 1));
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED, clatch_attention(stream, heads, wide, wide, q, NULL),
                    "at most 576");
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.precision = (clatch_precision)2;
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "precision is 2");
    options.precision = CLATCH_PRECISION_EXACT;
    options.soft_cap = -1;
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "soft_cap is -1");
    options.soft_cap = 0;
    options.slopes = floats(SHAPE(1, 2));
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options),
                      "the mask, which is NULL");
    options.mask = floats(SHAPE(1));
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "only one axis");
    options.slopes = NULL;
    options.sinks = blank(CLATCH_F16, SHAPE(2));
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "sinks has type f16");
    options.sinks = NULL;
    options.key_rows = floats(SHAPE(3));
    ck_assert_refused(clatch_attention(stream, heads, q, q, q, &options), "key_rows has type f32");
}
END_TEST

START_TEST(quantising)
{
    clatch_tensor *x = floats(SHAPE(1, 256)), *index = blank(CLATCH_I32, SHAPE(1));
    clatch_tensor *weights = blank(CLATCH_Q4_K, SHAPE(1, 256));
    clatch_tensor *cache = blank(CLATCH_Q8_0, SHAPE(1, 256));
    ck_assert_refused(clatch_copy(stream, weights, x), "cannot be cast to q4_K");
    ck_assert_refused(clatch_scatter_rows(stream, weights, x, index), "cannot be cast to q4_K");
    ck_assert_refused(clatch_copy(stream, cache, weights), "q4_K, which cannot be cast to q8_0");
    ck_assert_refused(clatch_gather_rows(stream, cache, x, index), "cannot be cast to q8_0");
}
END_TEST

START_TEST(experts)
{
    clatch_tensor *y = reshaped(out, SHAPE(1, 2, 4)), *x = floats(SHAPE(1, 1, 3));
    clatch_tensor *weights = floats(SHAPE(5, 4, 3)), *choices = blank(CLATCH_I32, SHAPE(1, 2));
    ck_assert_refused(clatch_experts(stream, y, x, weights, NULL, NULL),
                      "clatch_experts: choices is NULL");
    ck_assert_refused(clatch_experts(stream, y, x, weights, floats(SHAPE(1, 2)), NULL),
                      "choices has type f32");
    ck_assert_refused(clatch_experts(stream, y, x, floats(SHAPE(5, 4, 2)), choices, NULL),
                      "has K = 3, but weights of shape [5, 4, 2] has 2");
    ck_assert_refused(clatch_experts(stream, y, floats(SHAPE(1, 3, 3)), weights, choices, NULL),
                      "x has shape [1, 3, 3]");
    ck_assert_refused(clatch_experts(stream, y, x, floats(SHAPE(0, 4, 3)), choices, NULL),
                      "E and U must be at least 1");
    ck_assert_refused(
        clatch_experts(stream, reshaped(out, SHAPE(1, 1, 2, 4)), x, weights, choices, NULL),
        "needs a rank of 3");
    ck_assert_refused(clatch_experts(stream, y, y, floats(SHAPE(5, 4, 4)), choices, NULL),
                      "out overlaps x");
    ck_assert_fails(
        CLATCH_ERROR_UNSUPPORTED,
        clatch_experts(stream, y, x, stretched(CLATCH_F32, SHAPE(1 << 30, 4, 3)), choices, NULL),
        "below 2^30");
    clatch_experts_options options = CLATCH_EXPERTS_OPTIONS_INIT;
    options.shares = floats(SHAPE(1, 2));
    ck_assert_refused(clatch_experts(stream, y, x, weights, choices, &options),
                      "with shares its middle axis has length 1");
    options.bias = floats(SHAPE(2, 4));
    ck_assert_refused(clatch_experts(stream, y, x, weights, choices, &options),
                      "bias has shape [2, 4]");
    options.precision = (clatch_precision)2;
    ck_assert_refused(clatch_experts(stream, y, x, weights, choices, &options), "precision is 2");
}
END_TEST

/* Of two tokens with values of size 4, in place. The keys are the queries and the gates too. */
static clatch_status recur(clatch_tensor *state, const clatch_tensor *keys,
                           clatch_recurrence_rule rule, const clatch_tensor *terms)
{
    const clatch_recurrence_options options = {sizeof options, 1, terms, rule};
    return clatch_recurrence(stream, out, state, state, keys, keys, floats(SHAPE(2, 4)), keys,
                             &options);
}

START_TEST(recurrence)
{
    const clatch_recurrence_rule gated = CLATCH_RECURRENCE_GATED;
    clatch_tensor *state = floats(SHAPE(4, 3)), *k = floats(SHAPE(2, 3)), *v = floats(SHAPE(2, 4));
    ck_assert_refused(recur(state, k, (clatch_recurrence_rule)5, NULL),
                      "clatch_recurrence: 5 is not a clatch_recurrence_rule");
    ck_assert_refused(recur(state, k, gated, k), "the rule takes none");
    ck_assert_refused(recur(state, k, CLATCH_RECURRENCE_DELTA, NULL), "the rule needs them");
    ck_assert_refused(recur(state, k, CLATCH_RECURRENCE_DELTA, floats(SHAPE(3))),
                      "terms has shape [3]");
    ck_assert_refused(recur(state, k, CLATCH_RECURRENCE_LOW_RANK, floats(SHAPE(3, 2, 3))),
                      "must be [..., 2, T, K]");
    ck_assert_refused(recur(state, k, CLATCH_RECURRENCE_SELECTIVE, floats(SHAPE(4, 3))),
                      "gates has shape [2, 3]");
    ck_assert_refused(recur(floats(SHAPE(4, 0)), floats(SHAPE(2, 0)), gated, NULL),
                      "K must be at least 1");
    ck_assert_fails(CLATCH_ERROR_UNSUPPORTED,
                    recur(floats(SHAPE(4, CLATCH_MAX_STATE_SIZE + 1)),
                          floats(SHAPE(2, CLATCH_MAX_STATE_SIZE + 1)), gated, NULL),
                    "at most 512");
    ck_assert_refused(clatch_recurrence(stream, out, NULL, state, k, k, v, k, NULL),
                      "next_state is NULL");
    ck_assert_refused(clatch_recurrence(stream, out, state, state, k, k, out, k, NULL),
                      "out overlaps v");
    ck_assert_refused(
        clatch_recurrence(stream, out, sliced(state, 0, 3, 4, -1), state, k, k, v, k, NULL),
        "next_state overlaps state");
    clatch_tensor *square = floats(SHAPE(4, 4)), *x = floats(SHAPE(4, 4));
    ck_assert_refused(
        clatch_recurrence(stream, square, floats(SHAPE(4, 4)), square, x, x, x, x, NULL),
        "out overlaps state");
    clatch_tensor *none = floats(SHAPE(0, 3));
    ck_assert_refused(clatch_recurrence(stream, floats(SHAPE(0, 4)), state, state, none, none,
                                        floats(SHAPE(0, 4)), none, NULL),
                      "T must be at least 1");
}
END_TEST

void add_refusal_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "refusals");
    tcase_add_checked_fixture(tests, make_output, check_output);
    tcase_add_test(tests, elementwise_ops);
    tcase_add_test(tests, elementwise_types);
    tcase_add_test(tests, concatenation);
    tcase_add_test(tests, overlap);
    tcase_add_test(tests, interleaved_views_are_no_overlap);
    tcase_add_test(tests, ops_on_rows);
    tcase_add_test(tests, reductions);
    tcase_add_test(tests, reduction_types);
    tcase_add_test(tests, variances_dots_and_running_sums);
    tcase_add_test(tests, top_k);
    tcase_add_test(tests, padding_and_resizing);
    tcase_add_test(tests, folds_and_their_convolutions);
    tcase_add_test(tests, whole_matrices);
    tcase_add_test(tests, convolution);
    tcase_add_test(tests, pooling);
    tcase_add_test(tests, products_of_other_types);
    tcase_add_test(tests, products);
    tcase_add_test(tests, attention);
    tcase_add_test(tests, quantising);
    tcase_add_test(tests, experts);
    tcase_add_test(tests, recurrence);
}
