/* The cases of `clatch bench`. At the large size, most have the shapes of Llama-3-8B. */
#include "base/numbers.h"
#include "cli/suite.h"

enum {
    WIDTH = 4096,
    HIDDEN = 14336,
    HEADS = 32,
    GROUPS = 8,
    HEAD_SIZE = 128,
};

static const struct {
    const char *name;
    int64_t divisor;
} sizes[] = {
    [SIZE_AUTO] = {"auto", 1},
    [SIZE_SMALL] = {"small", 8},
    [SIZE_MEDIUM] = {"medium", 2},
    [SIZE_LARGE] = {"large", 1},
};

const char *bench_size_name(enum bench_size size)
{
    return sizes[size].name;
}

/* Cases that are not added this way are bound by memory. */
static struct suite_case *add_bound(struct suite *suite, enum bound bound, const char *name,
                                    struct workload workload)
{
    struct suite_case *item = suite_add(suite, name, workload);
    item->bound = bound;
    return item;
}

static void add_streaming_ops(struct suite *suite, int64_t divisor)
{
    struct operand x = TENSOR(F32, 16384 / divisor, 4096);
    suite_add(suite, "copy.f32.large", WORKLOAD(CALL_COPY, x, x))->sets_ceiling = true;
    x = TENSOR(F32, 12, 2048 / divisor, 2048);
    suite_add(suite, "add.f32.large", elementwise_workload(CLATCH_OP_ADD, F32, x, x));
    x.dtype = F16;
    suite_add(suite, "add.f16.large", elementwise_workload(CLATCH_OP_ADD, F16, x, x));
    x = TENSOR(F32, 256);
    add_bound(suite, BOUND_LAUNCH, "add.f32.tiny", elementwise_workload(CLATCH_OP_ADD, F32, x, x));

    const int64_t rows = 3072 / divisor;
    const struct operand weight = TENSOR(F32, 3072);
    x = TENSOR(F32, rows, 3072);
    suite_add(suite, "swiglu.f32.rows", elementwise_workload(CLATCH_OP_SWIGLU, F32, x, x));
    suite_add(suite, "rms_norm.f32.rows", WORKLOAD(CALL_RMS_NORM, x, x, weight));
    suite_add(suite, "softmax.f32.rows", WORKLOAD(CALL_SOFTMAX, x, x));
    suite_add(suite, "layer_norm.f32.rows", WORKLOAD(CALL_LAYER_NORM, x, x, weight, weight));
    suite_add(suite, "graph.f16.composed_norm", composed_norm_workload(F16, rows, 3072));
    suite_add(suite, "rope.f32.prompt",
              rope_workload(CLATCH_ROPE_INTERLEAVED, 0, TENSOR(F32, rows, HEADS, HEAD_SIZE)));
}

static void add_maps(struct suite *suite, int64_t divisor)
{
    const int64_t rows = 8192 / divisor;
    const struct operand x = TENSOR(F32, rows, 4096), half = TENSOR(F16, rows, 4096);
    const struct operand bytes = holding(CONTENT_SIGNED, 100, TENSOR(CLATCH_I8, rows, 8192));
    suite_add(suite, "add.i8.large", elementwise_workload(CLATCH_OP_ADD, CLATCH_I8, bytes, bytes));
    suite_add(suite, "exp.f32.large", elementwise_workload(CLATCH_OP_EXP, F32, x, NO_TENSOR));
    suite_add(suite, "gelu.f16.large", elementwise_workload(CLATCH_OP_GELU, F16, half, NO_TENSOR));
    suite_add(suite, "where.f32.large",
              elementwise_workload(CLATCH_OP_WHERE, F32, TENSOR(CLATCH_BOOL, rows, 4096), x));
    suite_add(suite, "cast.f16.from_f32", WORKLOAD(CALL_COPY, half, x));
    suite_add(suite, "transpose.f32.large", WORKLOAD(CALL_COPY, x, laid_out(LAYOUT_TRANSPOSED, x)));
}

static void add_reductions(struct suite *suite, int64_t divisor)
{
    const int64_t rows = 16384 / divisor;
    const struct operand x = TENSOR(F32, rows, 4096), each = TENSOR(F32, rows, 1);
    suite_add(suite, "sum.f32.rows", reduce_workload(CLATCH_REDUCE_SUM, each, x));
    suite_add(suite, "sum.f32.columns",
              reduce_workload(CLATCH_REDUCE_SUM, TENSOR(F32, 1, 4096), x));
    suite_add(suite, "var.f32.rows", reduce_workload(CLATCH_REDUCE_VAR, each, x));
    suite_add(suite, "argmax.f32.rows",
              reduce_workload(CLATCH_REDUCE_ARGMAX, TENSOR(CLATCH_I64, rows, 1), x));
    const struct operand factors = holding(CONTENT_POSITIVE, 1, TENSOR(F32, rows * 2048));
    suite_add(suite, "dot.f32.large", WORKLOAD(CALL_DOT, TENSOR(F32, 0), factors, factors));
    suite_add(suite, "cumulative_sum.f32.rows", cumulative_sum_workload(F32, x, -1));
}

/* Layers of ResNet-50 and of MobileNet. */
static void add_image_ops(struct suite *suite, int64_t divisor)
{
    const int64_t batch = 32 / divisor;
    add_bound(suite, BOUND_F32, "conv2d.f32.3x3", CONV(F32, batch, 128, 28, 3, 1, .filters = 128));
    add_bound(suite, BOUND_F16, "conv2d.f16.3x3",
              CONV(F16, batch, 128, 28, 3, 1, 128, .layout = LAYOUT_CHANNELS_LAST));
    suite_add(suite, "conv2d.f32.depthwise", CONV(F32, batch, 144, 56, 3, 1, 144, .groups = 144));
    suite_add(suite, "pool2d.f32.maxima",
              POOL(CLATCH_POOL_MAX, F32, batch, 64, 112, 3, .stride = 2));
}

static void add_token_ops(struct suite *suite, int64_t divisor)
{
    static const clatch_dtype quantised[] = {CLATCH_Q4_0, CLATCH_Q8_0, CLATCH_Q4_K, CLATCH_Q6_K};
    const int64_t hidden = HIDDEN / divisor;
    suite_add(suite, "gemv.f16.token", PRODUCT(F16, .transposes = "nn", hidden, .k = WIDTH));
    for (size_t i = 0; i < COUNT_OF(quantised); i++)
        suite_add(suite, case_name("gemv", quantised[i], "token"),
                  PRODUCT(quantised[i], F32, F32, "nn", hidden, .k = WIDTH,
                          .precision = CLATCH_PRECISION_NARROW));
    suite_add(suite, "attention.f16.token",
              ATTENTION(F16, F16, HEADS, GROUPS, 1, 16384 / divisor, .head_size = HEAD_SIZE));
    suite_add(suite, "graph.f16.feed_forward", feed_forward_workload(F16, 1, WIDTH, hidden));
}

static void add_square_gemms(struct suite *suite, enum bound bound, clatch_dtype dtype,
                             int64_t side)
{
    static const char *const transposes[] = {"nn", "nt"};
    for (size_t i = 0; i < COUNT_OF(transposes); i++) {
        const struct workload gemm = PRODUCT(dtype, .transposes = transposes[i], side, side, side);
        add_bound(suite, bound, case_name("gemm", dtype, transposes[i]), gemm)->sets_ceiling = true;
    }
}

static void add_prompt_ops(struct suite *suite, int64_t divisor)
{
    const int64_t side = WIDTH / divisor, heads = HEADS / divisor;
    add_square_gemms(suite, BOUND_F32, F32, side);
    add_bound(suite, BOUND_F32, "gemm.f32.small", PRODUCT(F32, .transposes = "nt", 50, 1024, 768));
    add_square_gemms(suite, BOUND_F16, F16, side);
    add_square_gemms(suite, BOUND_BF16, BF16, side);
    add_bound(suite, BOUND_F16, "gemm.q4_K.prompt",
              PRODUCT(F32, CLATCH_Q4_K, F32, "nt", 512 / divisor, HIDDEN / divisor, side,
                      .precision = CLATCH_PRECISION_NARROW));
    add_bound(suite, BOUND_F16, "attention.f16.prompt",
              ATTENTION(F16, F16, heads, heads, side, side, HEAD_SIZE, .causal = true));
}

void add_bench_cases(struct suite *suite, enum bench_size size)
{
    add_streaming_ops(suite, sizes[size].divisor);
    add_maps(suite, sizes[size].divisor);
    add_reductions(suite, sizes[size].divisor);
    add_token_ops(suite, sizes[size].divisor);
    add_prompt_ops(suite, sizes[size].divisor);
    add_image_ops(suite, sizes[size].divisor);
}
