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
    add(suite, BOUND_MEMORY, "sum", CLATCH_F32, "rows",
        reduce_workload(CLATCH_REDUCE_SUM, TENSOR(CLATCH_F32, block.shape[0], 1), block));
    add(suite, BOUND_MEMORY, "rope", CLATCH_F32, "prompt",
        rope_workload(CLATCH_ROPE_INTERLEAVED, 0, TENSOR(CLATCH_F32, rows, HEADS, HEAD_SIZE)));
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
    add_token_ops(&suite, sizes[size].divisor);
    add_prompt_ops(&suite, sizes[size].divisor);
    return suite;
}
