/* The cases of `clatch check`. Odd sizes reach the kernels' edge code, and the aligned cases are
 * large enough for tensor cores. */
#include "base/numbers.h"
#include "cli/suite.h"

#define F32 CLATCH_F32
#define F16 CLATCH_F16
#define BF16 CLATCH_BF16

static const clatch_dtype halves[] = {F16, BF16};

static void add_listed_op(struct suite *suite, clatch_op op, clatch_dtype dtype)
{
    const struct operand x = holding(CONTENT_SIGNED, 4, TENSOR(dtype, 37, 1031));
    suite_add(suite, clatch_op_name(op), dtype, "odd", elementwise_workload(op, dtype, x, x));
}

static void add_elementwise(struct suite *suite)
{
#define ENUMERATOR(enumerator, number, name, arity, ...) enumerator,
    static const clatch_op ops[] = {CLATCH_OP_LIST(ENUMERATOR)};
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        add_listed_op(suite, ops[i], F32);
        add_listed_op(suite, ops[i], halves[i % COUNT_OF(halves)]);
    }
    const struct operand x = TENSOR(F32, 3, 17, 129);
    suite_add(suite, "add", F32, "broadcast",
              elementwise_workload(CLATCH_OP_ADD, F32, x, TENSOR(F16, 17, 1)));
    suite_add(suite, "add", F32, "in_place",
              elementwise_workload(CLATCH_OP_ADD, F32, x, NO_TENSOR));
    suite_add(suite, "multiply", F32, "views",
              elementwise_workload(CLATCH_OP_MULTIPLY, F32, laid_out(LAYOUT_UNALIGNED, x),
                                   laid_out(LAYOUT_REVERSED, x)));
    suite_add(suite, "swiglu", F32, "huge_gate",
              elementwise_workload(CLATCH_OP_SWIGLU, F32, holding(CONTENT_SIGNED, 120, x), x));
    suite_add(suite, "scale", F32, "odd", scale_workload(F32, x));
    suite_add(suite, "fill", F16, "unaligned",
              fill_workload(laid_out(LAYOUT_UNALIGNED, TENSOR(F16, 19, 67))));
    suite_add(suite, "copy", F32, "transposed", copy_workload(x, laid_out(LAYOUT_TRANSPOSED, x)));
    suite_add(suite, "copy", F16, "from_f32", copy_workload(TENSOR(F16, 3, 17, 129), x));
    suite_add(suite, "copy", BF16, "from_f32", copy_workload(TENSOR(BF16, 3, 17, 129), x));
    suite_add(suite, "copy", CLATCH_Q8_0, "to_f16",
              copy_workload(TENSOR(F16, 7, 96), TENSOR(CLATCH_Q8_0, 7, 96)));
}

static void add_reductions(struct suite *suite)
{
    suite_add(suite, "sum", F32, "rows",
              reduce_workload(CLATCH_REDUCE_SUM, TENSOR(F32, 33, 1), TENSOR(F32, 33, 1001)));
    suite_add(suite, "mean", F16, "all",
              reduce_workload(CLATCH_REDUCE_MEAN, TENSOR(F32, 0),
                              holding(CONTENT_POSITIVE, 1, TENSOR(F16, 301, 333))));
    suite_add(suite, "min", F32, "columns",
              reduce_workload(CLATCH_REDUCE_MIN, TENSOR(F32, 1, 131), TENSOR(F32, 77, 131)));
    suite_add(suite, "max", BF16, "two_axes",
              reduce_workload(CLATCH_REDUCE_MAX, TENSOR(BF16, 1, 43, 1), TENSOR(BF16, 3, 43, 5)));
}

static void add_row_ops(struct suite *suite)
{
    suite_add(suite, "rms_norm", F32, "weighted",
              rms_norm_workload(F32, TENSOR(F32, 9, 4096), TENSOR(F32, 4096)));
    suite_add(suite, "rms_norm", F16, "huge_values",
              rms_norm_workload(F16, holding(CONTENT_SIGNED, 900, TENSOR(F16, 5, 577)), NO_TENSOR));
    suite_add(suite, "softmax", F32, "masked",
              softmax_workload(F32, TENSOR(F32, 3, 11, 301), TENSOR(F16, 11, 301)));
    suite_add(suite, "softmax", BF16, "long",
              softmax_workload(BF16, TENSOR(BF16, 3, 20011), NO_TENSOR));
    suite_add(suite, "rope", F32, "interleaved",
              rope_workload(CLATCH_ROPE_INTERLEAVED, 0, TENSOR(F32, 13, 3, 64)));
    suite_add(suite, "rope", F16, "partial_halves",
              rope_workload(CLATCH_ROPE_HALVES, 48, TENSOR(F16, 13, 3, 80)));
    suite_add(suite, "gather_rows", F16, "odd",
              gather_workload(TENSOR(F32, 23, 131), TENSOR(F16, 50, 131), CLATCH_I32));
    suite_add(suite, "gather_rows", CLATCH_Q6_K, "to_f32",
              gather_workload(TENSOR(F32, 23, 512), TENSOR(CLATCH_Q6_K, 50, 512), CLATCH_I64));
    suite_add(suite, "scatter_rows", F16, "from_f32",
              scatter_workload(TENSOR(F16, 50, 131), TENSOR(F32, 23, 131), CLATCH_I64));
}

static void add_gemm(struct suite *suite, const char *variant, struct gemm_problem problem)
{
    suite_add(suite, "gemm", problem.b ? problem.b : problem.a, variant, gemm_workload(problem));
}

static void add_float_gemms(struct suite *suite)
{
    static const char *const transposes[][2] = {
        {"nn", "nn_aligned"}, {"nt", "nt_aligned"}, {"tn", "tn_aligned"}, {"tt", "tt_aligned"}};
    for (size_t i = 0; i < COUNT_OF(transposes); i++)
        add_gemm(suite, transposes[i][0],
                 (struct gemm_problem){F32, .transposes = transposes[i][0], 67, 131, 93});
    add_gemm(
        suite, "batched_epilogue",
        (struct gemm_problem){F32, .transposes = "nn", 35, 45, 29, .batch = 3, .epilogue = true});
    add_gemm(suite, "long_k", (struct gemm_problem){F32, .transposes = "nt", 50, 64, 4096});
    for (size_t i = 0; i < COUNT_OF(transposes); i++)
        add_gemm(suite, transposes[i][1],
                 (struct gemm_problem){F16, .transposes = transposes[i][0], 384, 512, 320});
    add_gemm(suite, "edges_epilogue",
             (struct gemm_problem){F16, .transposes = "nt", 333, 264, 200, .epilogue = true});
    add_gemm(
        suite, "unaligned",
        (struct gemm_problem){F16, .transposes = "nt", 131, 67, 93, .layout = LAYOUT_UNALIGNED});
    add_gemm(suite, "few_rows", (struct gemm_problem){F16, .transposes = "nt", 5, 320, 1024});
    add_gemm(suite, "narrowed_f32",
             (struct gemm_problem){F32, F16, F32, "nt", 256, 384, 320,
                                   .precision = CLATCH_PRECISION_NARROW});
    for (size_t i = 0; i < 2; i++)
        add_gemm(suite, transposes[i][1],
                 (struct gemm_problem){BF16, .transposes = transposes[i][0], 384, 512, 320});
}

static void add_gemv(struct suite *suite, const char *variant, struct gemm_problem problem)
{
    suite_add(suite, "gemv", problem.a, variant, gemv_workload(problem));
}

static void add_products(struct suite *suite)
{
    static const clatch_dtype quantised[] = {CLATCH_Q4_0, CLATCH_Q5_0, CLATCH_Q8_0,
                                             CLATCH_Q4_K, CLATCH_Q5_K, CLATCH_Q6_K};
    add_float_gemms(suite);
    add_gemm(suite, "exact", (struct gemm_problem){F32, CLATCH_Q5_0, F32, "nt", 37, 67, .k = 96});
    add_gemm(suite, "narrowed_f32",
             (struct gemm_problem){F32, CLATCH_Q4_K, F32, "nt", 256, 384, 512,
                                   .precision = CLATCH_PRECISION_NARROW});
    add_gemv(suite, "transposed", (struct gemm_problem){F32, .transposes = "tn", 131, .k = 259});
    add_gemv(suite, "aligned", (struct gemm_problem){F16, .transposes = "nn", 512, .k = 1024});
    add_gemv(suite, "odd_epilogue",
             (struct gemm_problem){BF16, .transposes = "nn", 131, .k = 259, .epilogue = true});
    for (size_t i = 0; i < COUNT_OF(quantised); i++)
        add_gemv(suite, "exact", (struct gemm_problem){quantised[i], F32, F32, "nn", 67, .k = 768});
    add_gemv(suite, "narrowed_f32",
             (struct gemm_problem){CLATCH_Q4_K, F32, F32, "nn", 256, .k = 2048,
                                   .precision = CLATCH_PRECISION_NARROW});
}

static void add_attention(struct suite *suite, const char *variant,
                          struct attention_problem problem)
{
    suite_add(suite, "attention", problem.cache, variant, attention_workload(problem));
}

static void add_attentions(struct suite *suite)
{
    add_attention(suite, "masked_prompt",
                  (struct attention_problem){F32, F32, 6, 2, 37, 53, 80, .masked = true});
    add_attention(suite, "causal_aligned",
                  (struct attention_problem){F16, F16, 4, 2, 384, 384, 128, .causal = true});
    add_attention(suite, "causal_aligned",
                  (struct attention_problem){BF16, BF16, 4, 4, 256, 384, 64, .causal = true});
    add_attention(suite, "causal_edges",
                  (struct attention_problem){F16, F16, 4, 1, 201, 333, 64, LAYOUT_TOKENS_FIRST,
                                             .causal = true});
    add_attention(suite, "one_token",
                  (struct attention_problem){F32, F16, 8, 2, 1, 1501, 128, LAYOUT_TOKENS_FIRST,
                                             .masked = true});
    add_attention(suite, "widest_head",
                  (struct attention_problem){F16, F16, 2, 1, 3, 130, .head_size = 256});
}

struct suite check_suite(void)
{
    struct suite suite = {0};
    add_elementwise(&suite);
    add_reductions(&suite);
    add_row_ops(&suite);
    add_products(&suite);
    add_attentions(&suite);
    suite_add(&suite, "graph", F16, "feed_forward", feed_forward_workload(F16, 1, 192, 520));
    return suite;
}
