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

static struct suite_case *add(struct suite *suite, enum bound bound, const char *op,
                              clatch_dtype dtype, const char *variant, struct workload workload)
{
    struct suite_case *item = suite_add(suite, op, dtype, variant, workload);
    item->bound = bound;
    return item;
}

static void add_streaming_ops(struct suite *suite, int64_t divisor)
{
    const struct operand block = TENSOR(CLATCH_F32, 16384 / divisor, 4096);
    add(suite, BOUND_MEMORY, "copy", CLATCH_F32, "large", copy_workload(block, block))
        ->sets_ceiling = true;
    for (clatch_dtype dtype = CLATCH_F32; dtype <= CLATCH_F16; dtype++) {
        const struct operand x = TENSOR(dtype, 12, 2048 / divisor, 2048);
        add(suite, BOUND_MEMORY, "add", dtype, "large",
            elementwise_workload(CLATCH_OP_ADD, dtype, x, x));
    }
    const struct operand tiny = TENSOR(CLATCH_F32, 256);
    add(suite, BOUND_LAUNCH, "add", CLATCH_F32, "tiny",
        elementwise_workload(CLATCH_OP_ADD, CLATCH_F32, tiny, tiny));

    const int64_t rows = 3072 / divisor;
    const struct operand x = TENSOR(CLATCH_F32, rows, 3072);
    add(suite, BOUND_MEMORY, "swiglu", CLATCH_F32, "rows",
        elementwise_workload(CLATCH_OP_SWIGLU, CLATCH_F32, x, x));
    add(suite, BOUND_MEMORY, "rms_norm", CLATCH_F32, "rows",
        rms_norm_workload(CLATCH_F32, x, TENSOR(CLATCH_F32, 3072)));
    add(suite, BOUND_MEMORY, "softmax", CLATCH_F32, "rows",
        softmax_workload(CLATCH_F32, x, NO_TENSOR));
    add(suite, BOUND_MEMORY, "layer_norm", CLATCH_F32, "rows",
        layer_norm_workload(x, TENSOR(CLATCH_F32, 3072)));
    add(suite, BOUND_MEMORY, "graph", CLATCH_F16, "composed_norm",
        composed_norm_workload(CLATCH_F16, rows, 3072));
    add(suite, BOUND_MEMORY, "rope", CLATCH_F32, "prompt",
        rope_workload(CLATCH_ROPE_INTERLEAVED, 0, TENSOR(CLATCH_F32, rows, HEADS, HEAD_SIZE)));
}

static void add_maps(struct suite *suite, int64_t divisor)
{
    const int64_t rows = 8192 / divisor;
    const struct operand x = TENSOR(CLATCH_F32, rows, 4096), half = TENSOR(CLATCH_F16, rows, 4096);
    const struct operand bytes = holding(CONTENT_SIGNED, 100, TENSOR(CLATCH_I8, rows, 8192));
    add(suite, BOUND_MEMORY, "add", CLATCH_I8, "large",
        elementwise_workload(CLATCH_OP_ADD, CLATCH_I8, bytes, bytes));
    add(suite, BOUND_MEMORY, "exp", CLATCH_F32, "large",
        elementwise_workload(CLATCH_OP_EXP, CLATCH_F32, x, NO_TENSOR));
    add(suite, BOUND_MEMORY, "gelu", CLATCH_F16, "large",
        elementwise_workload(CLATCH_OP_GELU, CLATCH_F16, half, NO_TENSOR));
    add(suite, BOUND_MEMORY, "where", CLATCH_F32, "large",
        elementwise_workload(CLATCH_OP_WHERE, CLATCH_F32, TENSOR(CLATCH_BOOL, rows, 4096), x));
    add(suite, BOUND_MEMORY, "cast", CLATCH_F16, "from_f32", copy_workload(half, x));
    add(suite, BOUND_MEMORY, "transpose", CLATCH_F32, "large",
        copy_workload(x, laid_out(LAYOUT_TRANSPOSED, x)));
}

static void add_reductions(struct suite *suite, int64_t divisor)
{
    const int64_t rows = 16384 / divisor;
    const struct operand x = TENSOR(CLATCH_F32, rows, 4096), each = TENSOR(CLATCH_F32, rows, 1);
    add(suite, BOUND_MEMORY, "sum", CLATCH_F32, "rows",
        reduce_workload(CLATCH_REDUCE_SUM, each, x));
    add(suite, BOUND_MEMORY, "sum", CLATCH_F32, "columns",
        reduce_workload(CLATCH_REDUCE_SUM, TENSOR(CLATCH_F32, 1, 4096), x));
    add(suite, BOUND_MEMORY, "var", CLATCH_F32, "rows",
        reduce_workload(CLATCH_REDUCE_VAR, each, x));
    add(suite, BOUND_MEMORY, "argmax", CLATCH_F32, "rows",
        reduce_workload(CLATCH_REDUCE_ARGMAX, TENSOR(CLATCH_I64, rows, 1), x));
    add(suite, BOUND_MEMORY, "dot", CLATCH_F32, "large",
        dot_workload(TENSOR(CLATCH_F32, 0),
                     holding(CONTENT_POSITIVE, 1, TENSOR(CLATCH_F32, rows * 2048))));
    add(suite, BOUND_MEMORY, "cumulative_sum", CLATCH_F32, "rows",
        cumulative_sum_workload(CLATCH_F32, x, -1));
}

/* Layers of ResNet-50 and of MobileNet. */
static void add_image_ops(struct suite *suite, int64_t divisor)
{
    const int64_t batch = 32 / divisor;
    struct image_problem problem = {CLATCH_F32, batch, 128, 28, 3, 1, .filters = 128};
    add(suite, BOUND_F32, "conv2d", CLATCH_F32, "3x3", conv_workload(problem));
    problem.dtype = CLATCH_F16;
    problem.layout = LAYOUT_CHANNELS_LAST;
    add(suite, BOUND_F16, "conv2d", CLATCH_F16, "3x3", conv_workload(problem));
    problem = (struct image_problem){CLATCH_F32, batch, 144, 56, 3, 1, 144, .groups = 144};
    add(suite, BOUND_MEMORY, "conv2d", CLATCH_F32, "depthwise", conv_workload(problem));
    problem = (struct image_problem){CLATCH_F32, batch, 64, 112, 3, .stride = 2};
    add(suite, BOUND_MEMORY, "pool2d", CLATCH_F32, "maxima",
        pool_workload(CLATCH_POOL_MAX, problem));
}

static void add_token_ops(struct suite *suite, int64_t divisor)
{
    static const clatch_dtype quantised[] = {CLATCH_Q4_0, CLATCH_Q8_0, CLATCH_Q4_K, CLATCH_Q6_K};
    struct gemm_problem problem = {CLATCH_F16, .transposes = "nn", HIDDEN / divisor, .k = WIDTH};
    add(suite, BOUND_MEMORY, "gemv", CLATCH_F16, "token", gemv_workload(problem));
    problem.b = problem.c = CLATCH_F32;
    problem.precision = CLATCH_PRECISION_NARROW;
    for (size_t i = 0; i < COUNT_OF(quantised); i++) {
        problem.a = quantised[i];
        add(suite, BOUND_MEMORY, "gemv", problem.a, "token", gemv_workload(problem));
    }
    add(suite, BOUND_MEMORY, "attention", CLATCH_F16, "token",
        attention_workload((struct attention_problem){CLATCH_F16, CLATCH_F16, HEADS, GROUPS, 1,
                                                      16384 / divisor, .head_size = HEAD_SIZE}));
    add(suite, BOUND_MEMORY, "graph", CLATCH_F16, "feed_forward",
        feed_forward_workload(CLATCH_F16, 1, WIDTH, HIDDEN / divisor));
}

static void add_square_gemms(struct suite *suite, enum bound bound, clatch_dtype dtype,
                             int64_t side)
{
    static const char *const transposes[] = {"nn", "nt"};
    for (size_t i = 0; i < COUNT_OF(transposes); i++) {
        const struct gemm_problem problem = {dtype, dtype, dtype,    transposes[i],
                                             side,  side,  .k = side};
        add(suite, bound, "gemm", dtype, transposes[i], gemm_workload(problem))->sets_ceiling =
            true;
    }
}

static void add_prompt_ops(struct suite *suite, int64_t divisor)
{
    const int64_t side = WIDTH / divisor;
    add_square_gemms(suite, BOUND_F32, CLATCH_F32, side);
    add(suite, BOUND_F32, "gemm", CLATCH_F32, "small",
        gemm_workload((struct gemm_problem){CLATCH_F32, .transposes = "nt", 50, 1024, 768}));
    add_square_gemms(suite, BOUND_F16, CLATCH_F16, side);
    add_square_gemms(suite, BOUND_BF16, CLATCH_BF16, side);
    add(suite, BOUND_F16, "gemm", CLATCH_Q4_K, "prompt",
        gemm_workload((struct gemm_problem){CLATCH_F32, CLATCH_Q4_K, CLATCH_F32, "nt",
                                            512 / divisor, HIDDEN / divisor, side,
                                            .precision = CLATCH_PRECISION_NARROW}));
    add(suite, BOUND_F16, "attention", CLATCH_F16, "prompt",
        attention_workload((struct attention_problem){CLATCH_F16, CLATCH_F16, HEADS / divisor,
                                                      HEADS / divisor, side, side, HEAD_SIZE,
                                                      .causal = true}));
}

struct suite bench_suite(enum bench_size size)
{
    struct suite suite = {0};
    add_streaming_ops(&suite, sizes[size].divisor);
    add_maps(&suite, sizes[size].divisor);
    add_reductions(&suite, sizes[size].divisor);
    add_token_ops(&suite, sizes[size].divisor);
    add_prompt_ops(&suite, sizes[size].divisor);
    add_image_ops(&suite, sizes[size].divisor);
    return suite;
}
