/* The cases of `clatch check`. Odd sizes reach the kernels' edge code, and the aligned cases are
 * large enough for tensor cores. */
#include "backend/formats.h"
#include "base/numbers.h"
#include "cli/suite.h"
#include "cli/training.h"

/* Inputs for which the op's results are finite, and not all alike. */
static struct operand suited_to(clatch_op op, struct operand x)
{
    switch (op) {
    case CLATCH_OP_DIVIDE:
    case CLATCH_OP_POW:
    case CLATCH_OP_RECIPROCAL:
    case CLATCH_OP_SQRT:
    case CLATCH_OP_RSQRT:
    case CLATCH_OP_LOG:
    case CLATCH_OP_LOG1P:
    case CLATCH_OP_LOG2:
    case CLATCH_OP_LOG10:
    case CLATCH_OP_ACOSH:
        return holding(CONTENT_POSITIVE, 5, x);
    case CLATCH_OP_TAN:
    case CLATCH_OP_ASIN:
    case CLATCH_OP_ACOS:
    case CLATCH_OP_ATANH:
        return holding(CONTENT_SIGNED, 0.9f, x);
    default:
        return clatch_op_get_kind(op) == CLATCH_KIND_TEST ? holding(CONTENT_SPECIAL, 1, x)
                                                          : holding(CONTENT_SIGNED, 6, x);
    }
}

static void add_listed_op(struct suite *suite, clatch_op op, clatch_dtype dtype)
{
    struct operand a = suited_to(op, TENSOR(dtype, 37, 1031)), b = a;
    if (op == CLATCH_OP_WHERE)
        a.dtype = CLATCH_BOOL;
    if (op == CLATCH_OP_FLOOR_DIVIDE || op == CLATCH_OP_REMAINDER)
        b = holding(CONTENT_POSITIVE, 4, b);
    const clatch_dtype out = clatch_op_get_kind(op) == CLATCH_KIND_TEST ? CLATCH_BOOL : dtype;
    suite_add(suite, case_name(clatch_op_name(op), dtype, "odd"),
              elementwise_workload(op, out, a, b));
}

/* Each case costs a compilation, so an op gets two types, of which the second varies. */
static void add_listed_ops(struct suite *suite)
{
    static const clatch_dtype floats[] = {F16, BF16, F64};
    static const clatch_dtype integers[] = {CLATCH_I8,  CLATCH_U8,  CLATCH_I16, CLATCH_U16,
                                            CLATCH_U32, CLATCH_I64, CLATCH_U64};
    for (clatch_op op = CLATCH_OP_ADD; clatch_op_name(op); op++) {
        const clatch_op_kind kind = clatch_op_get_kind(op);
        const bool takes_floats = kind != CLATCH_KIND_BITS && kind != CLATCH_KIND_INTEGER;
        /* Some tests are false for every integer. */
        const bool wants_floats =
            kind == CLATCH_KIND_REAL || (kind == CLATCH_KIND_TEST && clatch_op_arity(op) == 1);
        add_listed_op(suite, op, takes_floats ? F32 : CLATCH_I32);
        add_listed_op(suite, op,
                      wants_floats ? floats[op % COUNT_OF(floats)]
                                   : integers[op % COUNT_OF(integers)]);
    }
    static const clatch_op on_complex[] = {CLATCH_OP_DIVIDE, CLATCH_OP_POW, CLATCH_OP_SIN,
                                           CLATCH_OP_ACOS, CLATCH_OP_ATANH};
    for (size_t i = 0; i < COUNT_OF(on_complex); i++)
        add_listed_op(suite, on_complex[i], CLATCH_C64);
    add_listed_op(suite, CLATCH_OP_ADD, F16);
    add_listed_op(suite, CLATCH_OP_MULTIPLY, BF16);
    add_listed_op(suite, CLATCH_OP_LOGICAL_XOR, CLATCH_BOOL);
}

static void add_elementwise(struct suite *suite)
{
    const struct operand x = TENSOR(F32, 3, 17, 129);
    suite_add(suite, "add.f32.broadcast",
              elementwise_workload(CLATCH_OP_ADD, F32, x, TENSOR(F16, 17, 1)));
    suite_add(suite, "add.f32.in_place", elementwise_workload(CLATCH_OP_ADD, F32, x, NO_TENSOR));
    suite_add(suite, "multiply.f32.views",
              elementwise_workload(CLATCH_OP_MULTIPLY, F32, laid_out(LAYOUT_UNALIGNED, x),
                                   laid_out(LAYOUT_REVERSED, x)));
    suite_add(suite, "swiglu.f32.huge_gate",
              elementwise_workload(CLATCH_OP_SWIGLU, F32, holding(CONTENT_SIGNED, 120, x), x));
    suite_add(suite, "scale.f32.odd", WORKLOAD(CALL_SCALE, x, x));
    suite_add(suite, "axpy.f32.odd", WORKLOAD(CALL_AXPY, x, x));
    suite_add(suite, "formula.f32.gate", WORKLOAD(CALL_FORMULA, x, x, TENSOR(F16, 17, 1)));
    suite_add(suite, "add.i16.promoted",
              elementwise_workload(CLATCH_OP_ADD, CLATCH_I16,
                                   holding(CONTENT_SIGNED, 127, TENSOR(CLATCH_I8, 17, 129)),
                                   holding(CONTENT_SIGNED, 255, TENSOR(CLATCH_U8, 129))));
}

static void add_cast(struct suite *suite, clatch_dtype to, const char *variant, clatch_dtype from,
                     float range)
{
    const struct operand x = holding(CONTENT_SIGNED, range, TENSOR(from, 3, 17, 129));
    suite_add(suite, case_name("copy", to, variant),
              WORKLOAD(CALL_COPY, TENSOR(to, 3, 17, 129), x));
}

static void add_moves(struct suite *suite)
{
    const struct operand x = TENSOR(F32, 3, 17, 129);
    suite_add(suite, "fill.f16.unaligned",
              WORKLOAD(CALL_FILL, laid_out(LAYOUT_UNALIGNED, TENSOR(F16, 19, 67))));
    suite_add(suite, "copy.f32.transposed", WORKLOAD(CALL_COPY, x, laid_out(LAYOUT_TRANSPOSED, x)));
    add_cast(suite, F16, "from_f32", F32, 1);
    add_cast(suite, BF16, "from_f32", F32, 1);
    add_cast(suite, F16, "from_f64", F64, 1);
    add_cast(suite, BF16, "from_i64", CLATCH_I64, 0x1p40f);
    add_cast(suite, CLATCH_I8, "saturated", F32, 300);
    add_cast(suite, CLATCH_U16, "wrapped", CLATCH_I32, 0x1p20f);
    add_cast(suite, CLATCH_BOOL, "from_i16", CLATCH_I16, 2);
    suite_add(suite, "concat.f32.mixed",
              WORKLOAD(CALL_CONCAT, TENSOR(F32, 3, 17, 134), x, TENSOR(F16, 3, 17, 5)));
    suite_add(suite, "copy.q8_0.to_f16",
              WORKLOAD(CALL_COPY, TENSOR(F16, 7, 96), TENSOR(CLATCH_Q8_0, 7, 96)));
}

static void add_reductions(struct suite *suite)
{
    suite_add(suite, "sum.f32.rows",
              reduce_workload(CLATCH_REDUCE_SUM, TENSOR(F32, 33, 1), TENSOR(F32, 33, 1001)));
    suite_add(suite, "mean.f16.all",
              reduce_workload(CLATCH_REDUCE_MEAN, TENSOR(F32, 0),
                              holding(CONTENT_POSITIVE, 1, TENSOR(F16, 301, 333))));
    suite_add(suite, "min.f32.columns",
              reduce_workload(CLATCH_REDUCE_MIN, TENSOR(F32, 1, 131), TENSOR(F32, 77, 131)));
    suite_add(suite, "max.bf16.two_axes",
              reduce_workload(CLATCH_REDUCE_MAX, TENSOR(BF16, 1, 43, 1), TENSOR(BF16, 3, 43, 5)));

    static const struct {
        const char *name;
        clatch_reduction kind;
        clatch_dtype out, x;
        enum content content;
        float range;
        int length;
    } others[] = {
        {"sum", CLATCH_REDUCE_SUM, CLATCH_I64, CLATCH_I32, CONTENT_SIGNED, 2e9f, 1001},
        {"sum", CLATCH_REDUCE_SUM, F64, F64, CONTENT_SIGNED, 1, 1001},
        {"prod", CLATCH_REDUCE_PROD, F32, F32, CONTENT_POSITIVE, 1.35f, 61},
        {"var", CLATCH_REDUCE_VAR, F32, F32, CONTENT_POSITIVE, 100, 20011},
        {"argmin", CLATCH_REDUCE_ARGMIN, CLATCH_I32, CLATCH_U8, CONTENT_SIGNED, 255, 1001},
        {"argmax", CLATCH_REDUCE_ARGMAX, CLATCH_I64, F16, CONTENT_SIGNED, 1, 20011},
        {"all", CLATCH_REDUCE_ALL, CLATCH_BOOL, CLATCH_I16, CONTENT_SIGNED, 2000, 1001},
        {"any", CLATCH_REDUCE_ANY, CLATCH_BOOL, CLATCH_BOOL, CONTENT_SIGNED, 1, 2},
        {"logsumexp", CLATCH_REDUCE_LOGSUMEXP, F32, F32, CONTENT_SIGNED, 200, 1001},
        {"nrm2", CLATCH_REDUCE_NRM2, F32, F32, CONTENT_SIGNED, 1e30f, 1001},
        {"asum", CLATCH_REDUCE_ASUM, F32, BF16, CONTENT_SIGNED, 1, 1001},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        suite_add(suite, case_name(others[i].name, others[i].x, "rows"),
                  reduce_workload(others[i].kind, TENSOR(others[i].out, 33, 1),
                                  holding(others[i].content, others[i].range,
                                          TENSOR(others[i].x, 33, others[i].length))));
    suite_add(suite, "variance.f16.columns",
              WORKLOAD(CALL_VARIANCE, TENSOR(F32, 1, 131), TENSOR(F16, 77, 131)));
    suite_add(suite, "dot.f32.rows",
              WORKLOAD(CALL_DOT, TENSOR(F32, 33), TENSOR(F32, 33, 1001), TENSOR(F32, 33, 1001)));
    suite_add(suite, "cumulative_sum.f32.long",
              cumulative_sum_workload(F32, holding(CONTENT_POSITIVE, 1, TENSOR(F32, 3, 70001)), 1));
    suite_add(suite, "cumulative_sum.bool.columns",
              cumulative_sum_workload(CLATCH_I32, TENSOR(CLATCH_BOOL, 77, 131), 0));
    suite_add(
        suite, "top_k.f16.long",
        WORKLOAD(CALL_TOP_K, TENSOR(CLATCH_I32, 3, 40), TENSOR(F16, 3, 20011), TENSOR(F16, 3, 40)));
    suite_add(
        suite, "top_k.f32.short",
        WORKLOAD(CALL_TOP_K, TENSOR(CLATCH_I32, 33, 8), TENSOR(F32, 33, 257), TENSOR(F32, 33, 8)));
    suite_add(
        suite, "top_k.f32.many_long",
        WORKLOAD(CALL_TOP_K, TENSOR(CLATCH_I32, 67, 8), TENSOR(F32, 67, 1031), TENSOR(F32, 67, 8)));
}

static void add_resampling(struct suite *suite)
{
    struct workload workload = WORKLOAD(CALL_PAD, TENSOR(F16, 3, 23, 77), TENSOR(F16, 3, 19, 67));
    workload.options.padding = CLATCH_PAD_REFLECT;
    suite_add(suite, "pad.f16.reflected", workload);
    suite_add(suite, "unfold.f32.padded",
              WORKLOAD(CALL_UNFOLD, TENSOR(F32, 5, 34, 3), TENSOR(F32, 5, 67)));
    suite_add(suite, "fold2d.f32.strided",
              WORKLOAD(CALL_FOLD2D, TENSOR(F32, 37, 22), TENSOR(F32, 19, 11, 3, 4)));
    workload = WORKLOAD(CALL_RESIZE2D, TENSOR(F32, 3, 45, 13), TENSOR(F16, 3, 19, 37));
    workload.options.filter = CLATCH_FILTER_CUBIC;
    suite_add(suite, "resize2d.f16.cubic", workload);
    suite_add(suite, "conv_transpose2d.f32.strided",
              WORKLOAD(CALL_CONV_TRANSPOSE2D, TENSOR(F32, 2, 7, 18, 22), TENSOR(F32, 2, 5, 9, 11),
                       TENSOR(F32, 5, 7, 4, 4), TENSOR(F32, 7)));
    suite_add(suite, "conv3d.f32.strided",
              WORKLOAD(CALL_CONV3D, TENSOR(F32, 1, 4, 9, 11), TENSOR(F32, 5, 7, 11, 13),
                       TENSOR(F32, 5, 3, 3, 3)));
    suite_add(suite, "conv_transpose3d.f32.strided",
              WORKLOAD(CALL_CONV_TRANSPOSE3D, TENSOR(F32, 5, 7, 11, 13), TENSOR(F32, 1, 4, 9, 11),
                       TENSOR(F32, 5, 3, 3, 3)));
    suite_add(suite, "pool3d.f32.means",
              WORKLOAD(CALL_POOL3D, TENSOR(F32, 5, 4, 9, 11), TENSOR(F32, 5, 7, 11, 13)));
}

static void add_composites(struct suite *suite)
{
    const struct operand image = TENSOR(F32, 2, 12, 19, 23), terms = TENSOR(F32, 12),
                         blocks = TENSOR(F32, 7, 3), signal = TENSOR(F32, 3, 90, 2);
    suite_add(suite, "group_norm.f32.weighted",
              WORKLOAD(CALL_GROUP_NORM, image, image, terms, terms));
    suite_add(suite, "pack_weights.q8_w.zero_points",
              WORKLOAD(CALL_PACK_WEIGHTS, TENSOR(F32, 7, 96), TENSOR(CLATCH_U8, 7, 96), blocks,
                       blocks, TENSOR(CLATCH_Q8_W, 7, 96)));
    suite_add(
        suite, "einsum.f32.permuted",
        WORKLOAD(CALL_EINSUM, TENSOR(F32, 19, 23), TENSOR(F32, 3, 19, 11), TENSOR(F32, 23, 11, 3)));
    suite_add(suite, "dft.f32.odd", WORKLOAD(CALL_DFT, signal, signal));
}

static void add_sampling(struct suite *suite)
{
    struct workload workload = WORKLOAD(CALL_SAMPLE, TENSOR(F32, 3, 301), TENSOR(F16, 3, 1, 9, 11),
                                        holding(CONTENT_SIGNED, 2, TENSOR(F32, 301, 2)));
    workload.options.filter = CLATCH_FILTER_CUBIC;
    suite_add(suite, "sample.f16.cubic", workload);
    const struct operand x = TENSOR(F32, 2, 6, 9, 11);
    suite_add(suite, "pool_regions.f32.means",
              WORKLOAD(CALL_POOL_REGIONS, TENSOR(F32, 13, 6, 3, 5), x,
                       holding(CONTENT_SIGNED, 9, TENSOR(F32, 13, 4)),
                       holding(CONTENT_INDICES, 2, TENSOR(CLATCH_I32, 13))));
    suite_add(suite, "deform_conv2d.f32.masked",
              WORKLOAD(CALL_DEFORM_CONV2D, TENSOR(F32, 2, 5, 7, 9), x, TENSOR(F32, 5, 6, 3, 3),
                       TENSOR(F32, 2, 36, 7, 9), TENSOR(F32, 2, 18, 7, 9)));
}

static void add_selections(struct suite *suite)
{
    const struct operand table = TENSOR(F32, 50, 13), places = TENSOR(CLATCH_I64, 1031),
                         count = TENSOR(CLATCH_I64, 0);
    struct workload workload = WORKLOAD(CALL_COMBINE_ROWS, table, table, TENSOR(F32, 301, 13),
                                        holding(CONTENT_INDICES, 50, TENSOR(CLATCH_I64, 301)));
    workload.options.op = CLATCH_OP_ADD;
    suite_add(suite, "combine_rows.f32.sums", workload);
    suite_add(suite, "nonzero.bool.odd",
              WORKLOAD(CALL_NONZERO, places, count, TENSOR(CLATCH_BOOL, 1031)));
    suite_add(suite, "unique_rows.i32.triples",
              WORKLOAD(CALL_UNIQUE_ROWS, places,
                       holding(CONTENT_SIGNED, 4, TENSOR(CLATCH_I32, 1031, 3)), places, count));
    suite_add(suite, "suppress_boxes.f32.classes",
              WORKLOAD(CALL_SUPPRESS_BOXES, TENSOR(CLATCH_I32, 3, 301),
                       holding(CONTENT_SIGNED, 9, TENSOR(F16, 601, 4)), TENSOR(F32, 3, 601)));
}

static void add_sequences(struct suite *suite)
{
    struct workload workload = WORKLOAD(CALL_RANDOM, TENSOR(F32, 3, 1031), TENSOR(CLATCH_I64, 2));
    workload.options.distribution = CLATCH_RANDOM_NORMAL;
    suite_add(suite, "random.f32.normal", workload);
    const struct operand factors = holding(CONTENT_POSITIVE, 1.3F, TENSOR(F32, 67, 19));
    suite_add(suite, "cumulative_product.f32.short",
              WORKLOAD(CALL_CUMULATIVE_PRODUCT, factors, factors));
    const struct operand state = TENSOR(F32, 3, 2, 67);
    workload =
        WORKLOAD(CALL_RUN_CELLS, TENSOR(F32, 3, 19, 67), state, state, TENSOR(F32, 3, 19, 268),
                 holding(CONTENT_SIGNED, 0.1F, TENSOR(F16, 268, 67)));
    workload.options.cell = CLATCH_CELL_LSTM;
    suite_add(suite, "run_cells.f32.lstm", workload);
}

static void add_matrix_ops(struct suite *suite)
{
    const struct operand b = TENSOR(F32, 3, 19, 37),
                         x = holding(CONTENT_POSITIVE, 1, TENSOR(F32, 67, 4, 4));
    suite_add(suite, "solve_triangular.f32.unit_diagonal",
              WORKLOAD(CALL_SOLVE_TRIANGULAR, b,
                       holding(CONTENT_SIGNED, 0.1F, TENSOR(F32, 3, 19, 19)), b));
    suite_add(suite, "sinkhorn.f32.small", WORKLOAD(CALL_SINKHORN, x, x));
    suite_add(suite, "determinant.f32.small",
              WORKLOAD(CALL_DETERMINANT, TENSOR(F32, 67), TENSOR(F32, 67, 5, 5)));
}

static void add_image_ops(struct suite *suite)
{
    suite_add(suite, "conv2d.f32.strided", CONV(F32, 2, 3, 37, 7, 2, .filters = 19));
    suite_add(suite, "conv2d.f32.dilated_groups",
              CONV(F32, 2, 12, 19, 3, 1, 18, .groups = 3, .dilation = 2));
    suite_add(suite, "conv2d.bf16.depthwise", CONV(BF16, 2, 24, 19, 3, 1, 24, .groups = 24));
    suite_add(suite, "conv2d.f16.pointwise", CONV(F16, 2, 64, 16, 1, 1, .filters = 128));
    suite_add(suite, "conv2d.f16.channels_last_aligned",
              CONV(F16, 2, 64, 16, 3, 1, 128, .layout = LAYOUT_CHANNELS_LAST));
    suite_add(suite, "pool2d.f32.maxima", POOL(CLATCH_POOL_MAX, F32, 2, 5, 37, 3, .stride = 2));
    suite_add(suite, "pool2d.f16.means",
              POOL(CLATCH_POOL_MEAN, F16, 2, 24, 19, 5, 1, .layout = LAYOUT_CHANNELS_LAST));
}

static void add_row_ops(struct suite *suite)
{
    struct operand x = TENSOR(F32, 9, 4096);
    suite_add(suite, "rms_norm.f32.weighted", WORKLOAD(CALL_RMS_NORM, x, x, TENSOR(F32, 4096)));
    x = holding(CONTENT_SIGNED, 900, TENSOR(F16, 5, 577));
    suite_add(suite, "rms_norm.f16.huge_values", WORKLOAD(CALL_RMS_NORM, x, x));
    x = TENSOR(F32, 9, 768);
    suite_add(suite, "layer_norm.f32.weighted",
              WORKLOAD(CALL_LAYER_NORM, x, x, TENSOR(F32, 768), TENSOR(F32, 768)));
    x = holding(CONTENT_POSITIVE, 900, TENSOR(F16, 5, 577));
    suite_add(suite, "layer_norm.f16.huge_values", WORKLOAD(CALL_LAYER_NORM, x, x));
    x = TENSOR(F32, 3, 11, 301);
    suite_add(suite, "softmax.f32.masked",
              WORKLOAD(CALL_SOFTMAX, x, x, holding(CONTENT_MASK, 1, TENSOR(F16, 11, 301))));
    x = TENSOR(BF16, 3, 20011);
    suite_add(suite, "softmax.bf16.long", WORKLOAD(CALL_SOFTMAX, x, x));
    suite_add(suite, "rope.f32.interleaved",
              rope_workload(CLATCH_ROPE_INTERLEAVED, 0, TENSOR(F32, 13, 3, 64)));
    suite_add(suite, "rope.f16.partial_halves",
              rope_workload(CLATCH_ROPE_HALVES, 48, TENSOR(F16, 13, 3, 80)));
    struct workload rope = rope_workload(CLATCH_ROPE_HALVES, 48, TENSOR(F32, 13, 3, 80));
    rope.operands[2].shape[2] = 4;
    rope.operands[4] = holding(CONTENT_INDICES, 4, TENSOR(CLATCH_I32, 24));
    rope.options.rope.offset = 16;
    suite_add(suite, "rope.f32.components", rope);
    x = TENSOR(F32, 13, 3, 64);
    suite_add(suite, "rotate.f32.given", WORKLOAD(CALL_ROTATE, x, x, TENSOR(F32, 13, 1, 64)));
    const struct operand rows = TENSOR(F32, 23, 131), table = TENSOR(F16, 50, 131);
    struct operand indices = holding(CONTENT_INDICES, 50, TENSOR(CLATCH_I32, 23));
    suite_add(suite, "gather_rows.f16.odd", WORKLOAD(CALL_GATHER_ROWS, rows, table, indices));
    indices.dtype = CLATCH_I64;
    suite_add(
        suite, "gather_rows.q6_K.to_f32",
        WORKLOAD(CALL_GATHER_ROWS, TENSOR(F32, 23, 512), TENSOR(CLATCH_Q6_K, 50, 512), indices));
    suite_add(suite, "scatter_rows.f16.from_f32",
              WORKLOAD(CALL_SCATTER_ROWS, table, rows, indices));
}

static void add_float_gemms(struct suite *suite)
{
    static const char *const transposes[] = {"nn", "nt", "tn", "tt"};
    for (size_t i = 0; i < COUNT_OF(transposes); i++)
        suite_add(suite, text_format("gemm.f32.%s", transposes[i]),
                  PRODUCT(F32, .transposes = transposes[i], 67, 131, 93));
    suite_add(suite, "gemm.f32.batched_epilogue",
              PRODUCT(F32, .transposes = "nn", 35, 45, 29, .batch = 3, .epilogue = true));
    suite_add(suite, "gemm.f32.long_k", PRODUCT(F32, .transposes = "nt", 50, 64, 4096));
    for (size_t i = 0; i < COUNT_OF(transposes); i++)
        suite_add(suite, text_format("gemm.f16.%s_aligned", transposes[i]),
                  PRODUCT(F16, .transposes = transposes[i], 384, 512, 320));
    suite_add(suite, "gemm.f16.edges_epilogue",
              PRODUCT(F16, .transposes = "nt", 333, 264, 200, .epilogue = true));
    suite_add(suite, "gemm.f16.unaligned",
              PRODUCT(F16, .transposes = "nt", 131, 67, 93, .layout = LAYOUT_UNALIGNED));
    suite_add(suite, "gemm.f16.few_rows", PRODUCT(F16, .transposes = "nt", 5, 320, 1024));
    suite_add(suite, "gemm.f16.narrowed_f32",
              PRODUCT(F32, F16, F32, "nt", 256, 384, 320, .precision = CLATCH_PRECISION_NARROW));
    for (size_t i = 0; i < 2; i++)
        suite_add(suite, text_format("gemm.bf16.%s_aligned", transposes[i]),
                  PRODUCT(BF16, .transposes = transposes[i], 384, 512, 320));
}

static void add_products(struct suite *suite)
{
#define FORMAT_TYPE(dtype, ...) dtype,
    static const clatch_dtype quantised[] = {WEIGHT_FORMATS(FORMAT_TYPE)};
    add_float_gemms(suite);
    suite_add(suite, "gemm.f64.nn", PRODUCT(F64, .transposes = "nn", 35, 45, 29));
    suite_add(suite, "gemm.q5_0.exact", PRODUCT(F32, CLATCH_Q5_0, F32, "nt", 37, 67, .k = 96));
    suite_add(
        suite, "gemm.q4_K.narrowed_f32",
        PRODUCT(F32, CLATCH_Q4_K, F32, "nt", 256, 384, 512, .precision = CLATCH_PRECISION_NARROW));
    suite_add(suite, "gemv.f32.transposed", PRODUCT(F32, .transposes = "tn", 131, .k = 259));
    suite_add(suite, "gemv.f16.aligned", PRODUCT(F16, .transposes = "nn", 512, .k = 1024));
    suite_add(suite, "gemv.bf16.odd_epilogue",
              PRODUCT(BF16, .transposes = "nn", 131, .k = 259, .epilogue = true));
    for (size_t i = 0; i < COUNT_OF(quantised); i++)
        suite_add(suite, case_name("gemv", quantised[i], "exact"),
                  PRODUCT(quantised[i], F32, F32, "nn", 67, .k = 768));
    suite_add(
        suite, "gemv.q4_K.narrowed_f32",
        PRODUCT(CLATCH_Q4_K, F32, F32, "nn", 256, .k = 2048, .precision = CLATCH_PRECISION_NARROW));
}

static void add_attentions(struct suite *suite)
{
    suite_add(suite, "attention.f32.masked_prompt",
              ATTENTION(F32, F32, 6, 2, 37, 53, 80, .masked = true));
    suite_add(suite, "attention.f16.causal_aligned",
              ATTENTION(F16, F16, 4, 2, 384, 384, 128, .causal = true));
    suite_add(suite, "attention.bf16.causal_aligned",
              ATTENTION(BF16, BF16, 4, 4, 256, 384, 64, .causal = true));
    suite_add(suite, "attention.f16.causal_edges",
              ATTENTION(F16, F16, 4, 1, 201, 333, 64, LAYOUT_TOKENS_FIRST, .causal = true));
    suite_add(suite, "attention.f16.one_token",
              ATTENTION(F32, F16, 8, 2, 1, 1501, 128, LAYOUT_TOKENS_FIRST, .masked = true));
    suite_add(suite, "attention.f16.widest_head",
              ATTENTION(F16, F16, 2, 1, 3, 130, .head_size = CLATCH_MAX_HEAD_SIZE));
    suite_add(suite, "attention.q8_0.one_token",
              ATTENTION(F32, CLATCH_Q8_0, 8, 2, 1, 301, .head_size = 128));
    struct workload workload = ATTENTION(F32, F16, 4, 2, 37, 53, 64, .masked = true);
    workload.options.attention.soft_cap = 3;
    workload.operands[5] = TENSOR(F32, 4);
    workload.operands[6] = holding(CONTENT_POSITIVE, 1, TENSOR(F32, 4));
    workload.operands[7] = holding(CONTENT_INDICES, 53, TENSOR(CLATCH_I32, 53));
    suite_add(suite, "attention.f16.every_option", workload);
}

/* Each row uses 3 of 8 experts, and mixes their results. */
static struct workload experts_workload(clatch_dtype weights, int64_t rows,
                                        clatch_precision precision)
{
    struct workload workload =
        WORKLOAD(CALL_EXPERTS, TENSOR(F32, rows, 1, 136), TENSOR(F32, rows, 1, 256),
                 TENSOR(weights, 8, 136, 256),
                 holding(CONTENT_INDICES, 8, TENSOR(CLATCH_I32, rows, 3)), TENSOR(F32, rows, 3));
    workload.options.precision = precision;
    if (precision == CLATCH_PRECISION_NARROW)
        workload.tolerance += ROUNDING_GROWTH * rounding_step(weights);
    return workload;
}

/* The keys are short and the gates below 1, so that the state stays bounded. */
static struct workload recurrence_workload(clatch_recurrence_rule rule, int64_t tokens,
                                           struct operand terms)
{
    const struct operand values = TENSOR(F32, 3, tokens, 64), state = TENSOR(F32, 3, 64, 64);
    const struct operand keys = holding(CONTENT_SIGNED, 0.125F, values);
    const struct operand gates =
        holding(CONTENT_POSITIVE, rule == CLATCH_RECURRENCE_DELTA ? -0.3F : 0.9F, values);
    struct workload workload = WORKLOAD(CALL_RECURRENCE, values, holding(CONTENT_POISON, 0, state),
                                        state, keys, keys, values, gates, terms);
    workload.options.rule = rule;
    return workload;
}

static void add_layers(struct suite *suite)
{
    suite_add(suite, "experts.f16.exact", experts_workload(F16, 37, CLATCH_PRECISION_EXACT));
    suite_add(suite, "experts.q4_K.narrowed_aligned",
              experts_workload(CLATCH_Q4_K, 200, CLATCH_PRECISION_NARROW));
    suite_add(suite, "experts.mxfp4.one_token",
              experts_workload(CLATCH_MXFP4, 1, CLATCH_PRECISION_NARROW));
    suite_add(suite, "recurrence.f32.gated_one_token",
              recurrence_workload(CLATCH_RECURRENCE_GATED, 1, NO_TENSOR));
    suite_add(suite, "recurrence.f32.delta",
              recurrence_workload(CLATCH_RECURRENCE_DELTA, 37,
                                  holding(CONTENT_POSITIVE, 1, TENSOR(F32, 3, 37))));
}

void add_check_cases(struct suite *suite)
{
    add_listed_ops(suite);
    add_elementwise(suite);
    add_moves(suite);
    add_reductions(suite);
    add_row_ops(suite);
    add_products(suite);
    add_attentions(suite);
    add_layers(suite);
    add_image_ops(suite);
    add_resampling(suite);
    add_matrix_ops(suite);
    add_composites(suite);
    add_sampling(suite);
    add_selections(suite);
    add_sequences(suite);
    add_training_cases(suite);
    suite_add(suite, "graph.f16.composed_norm", composed_norm_workload(F16, 5, 577));
    suite_add(suite, "graph.f16.feed_forward", feed_forward_workload(F16, 1, 192, 520));
}
