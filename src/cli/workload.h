/* A workload is some tensors and a call on them. It names no device, and it serves both `check`
 * and `bench`. */
#ifndef CLATCH_CLI_WORKLOAD_H
#define CLATCH_CLI_WORKLOAD_H

#include "cli/operand.h"

#include <clatch/image.h>

#define WORKLOAD_MAX_OPERANDS 13

struct workload {
    /* The output comes first. Absent operands are NULL in the call. */
    struct operand operands[WORKLOAD_MAX_OPERANDS];
    clatch_status (*call)(const struct workload *, clatch_stream *, clatch_tensor *const *tensors);
    union {
        clatch_op op;
        struct {
            clatch_reduction kind;
            int axis_count;
            int axes[OPERAND_MAX_RANK];
        } reduce;
        int axis;
        clatch_conv2d_options conv;
        struct {
            clatch_pooling pooling;
            int32_t length;
            clatch_pool2d_options options;
        } pool;
        clatch_rope_options rope;
        clatch_gemm_options gemm;
        clatch_attention_options attention;
    };
    /* The call is recorded once and replayed. */
    bool as_graph;
    /* The last rows of the output need only the last rows of the first input. */
    bool separable_rows;
    /* The largest error that the op's contract allows, as `struct verdict` measures it. */
    double tolerance;
    /* Multiplications and additions of products and convolutions. 0 for other work. */
    double flops;
    /* The sizes that matter, such as M, N and K. Ends at the first 0. */
    int64_t sizes[OPERAND_MAX_RANK];
};

/* The bytes of all inputs and the output, each moved once. */
double workload_bytes(const struct workload *workload);

bool workload_has_type(const struct workload *workload, clatch_dtype dtype);

/* Here the output has the type `out` and the shape of the first input. A binary op without `b`
 * works in place: out = op(out, a). A third input is like `b`. */
struct workload elementwise_workload(clatch_op op, clatch_dtype out, struct operand a,
                                     struct operand b);
struct workload scale_workload(clatch_dtype out, struct operand x);
struct workload rms_norm_workload(clatch_dtype out, struct operand x, struct operand weight);
struct workload softmax_workload(clatch_dtype out, struct operand x, struct operand mask);
struct workload cumulative_sum_workload(clatch_dtype out, struct operand x, int axis);

/* Here it has its type too. The bias is like the weight. */
struct workload layer_norm_workload(struct operand x, struct operand weight);
struct workload axpy_workload(struct operand x);

struct workload fill_workload(struct operand out);
struct workload copy_workload(struct operand out, struct operand x);

/* Along the last axis. */
struct workload concat_workload(struct operand first, struct operand second);

/* Reduces the axes on which `out` has length 1, or all of them if it is a scalar. */
struct workload reduce_workload(clatch_reduction kind, struct operand out, struct operand x);
struct workload sample_variance_workload(struct operand out, struct operand x);

/* Of `x` and another like it. */
struct workload dot_workload(struct operand out, struct operand x);

/* `x` is [tokens, heads, D]. With `dimensions` other than 0, there are divisors too. */
struct workload rope_workload(clatch_rope_layout layout, int64_t dimensions, struct operand x);

/* Between `rows` [count, D] and `table` [rows, D], at indices of the given type. */
struct workload gather_workload(struct operand rows, struct operand table, clatch_dtype indices);
struct workload scatter_workload(struct operand table, struct operand rows, clatch_dtype indices);

struct gemm_problem {
    /* `c` and `b` default to the type of `a`. */
    clatch_dtype a, b, c;
    /* "nn", "nt", "tn" or "tt". */
    const char *transposes;
    int64_t m, n, k;
    /* Of `a` and `c`, which share one `b`. */
    int64_t batch;
    enum layout layout;
    clatch_precision precision;
    /* Adds alpha, beta, a bias and an activation. */
    bool epilogue;
};

struct workload gemm_workload(struct gemm_problem problem);

/* `b` is the vector, and `n`, `batch` and the second transpose are not used. */
struct workload gemv_workload(struct gemm_problem problem);

struct attention_problem {
    /* The output has the type of the queries. `cache` is that of keys and values. */
    clatch_dtype query, cache;
    int64_t heads, groups, queries, keys, head_size;
    enum layout layout;
    bool causal;
    bool masked;
};

struct workload attention_workload(struct attention_problem problem);

/* Square images and windows of odd length, padded so that a stride of 1 keeps the size. */
struct image_problem {
    clatch_dtype dtype;
    int64_t batch, channels, side;
    int32_t window, stride;
    int64_t filters;
    /* Both default to 1. */
    int64_t groups;
    int32_t dilation;
    enum layout layout;
};

/* With a bias and ReLU. */
struct workload conv_workload(struct image_problem problem);
struct workload pool_workload(clatch_pooling pooling, struct image_problem problem);

/* RMSNorm from six plain ops, as a graph. */
struct workload composed_norm_workload(clatch_dtype dtype, int64_t rows, int64_t width);

/* A transformer's feed-forward block, with the residual additions on both sides, as a graph. */
struct workload feed_forward_workload(clatch_dtype weights, int64_t tokens, int64_t width,
                                      int64_t hidden);

#endif
