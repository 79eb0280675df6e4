/* A workload is some tensors and a call on them. It names no device, and it serves both `check`
 * and `bench`. */
#pragma once

#include "cli/operand.h"

#include <clatch/einsum.h>
#include <clatch/fourier.h>
#include <clatch/sampling.h>

#define WORKLOAD_MAX_OPERANDS 13
#define NORM_EPSILON 1e-5
/* Errors of rounded inputs add up, and the worst of many outputs is this many steps off. */
#define ROUNDING_GROWTH 4

/* Short names, for the lists of cases. */
#define F32 CLATCH_F32
#define F16 CLATCH_F16
#define BF16 CLATCH_BF16
#define F64 CLATCH_F64

/* Each takes its operands in the order of the library's function. */
enum call {
    /* Those up to CALL_SCATTER_ROWS only move elements. */
    CALL_FILL,
    CALL_COPY,
    CALL_CONCAT,
    /* It pads both ends of each axis alike. */
    CALL_PAD,
    /* Over the last axis, with a stride of 2 and a padding of 1. */
    CALL_UNFOLD,
    CALL_GATHER_ROWS,
    CALL_SCATTER_ROWS,
    CALL_ELEMENTWISE,
    CALL_SCALE,
    CALL_AXPY,
    CALL_FORMULA,
    /* These two reduce the axes on which the output has length 1, or all if it is a scalar. */
    CALL_REDUCE,
    CALL_VARIANCE,
    CALL_DOT,
    CALL_CUMULATIVE_SUM,
    /* Along the last axis. */
    CALL_CUMULATIVE_PRODUCT,
    /* Its output is the places, since they also show the order of ties. The values come last. */
    CALL_TOP_K,
    CALL_RMS_NORM,
    CALL_LAYER_NORM,
    /* Of three groups. */
    CALL_GROUP_NORM,
    CALL_SOFTMAX,
    CALL_ROPE,
    CALL_ROTATE,
    /* The packed weights come last, and the output is their copy. */
    CALL_PACK_WEIGHTS,
    CALL_EINSUM,
    CALL_DFT,
    CALL_GEMM,
    CALL_GEMV,
    CALL_ATTENTION,
    /* The shares come last. */
    CALL_EXPERTS,
    /* The terms come last. */
    CALL_RECURRENCE,
    CALL_CONV2D,
    CALL_POOL2D,
    /* These two have a stride of 2 and a padding of 1. */
    CALL_FOLD2D,
    CALL_CONV_TRANSPOSE2D,
    /* These three are of one volume and one filter, so that the operands lack an axis. */
    CALL_CONV3D,
    CALL_CONV_TRANSPOSE3D,
    CALL_POOL3D,
    CALL_RESIZE2D,
    CALL_SOLVE_TRIANGULAR,
    CALL_SINKHORN,
    CALL_DETERMINANT,
    CALL_COMBINE_ROWS,
    CALL_NONZERO,
    /* Its output is the classes. The places and the count come last. */
    CALL_UNIQUE_ROWS,
    CALL_SUPPRESS_BOXES,
    /* It sets the state first. */
    CALL_RANDOM,
    CALL_RUN_CELLS,
    CALL_SAMPLE,
    CALL_POOL_REGIONS,
    CALL_DEFORM_CONV2D,
    /* For these, training.c has the order of the operands. */
    CALL_MOMENTS,
    CALL_NORM_SUMS,
    CALL_CROSS_ENTROPY,
    CALL_FILTER_GRADIENT,
    CALL_POOL2D_GRADIENT,
    CALL_ATTENTION_GRADIENT,
    CALL_ADAM,
    CALL_COMPOSED_NORM,
    CALL_FEED_FORWARD,
};

struct workload {
    enum call call;
    /* The output comes first. Absent operands are NULL in the call. */
    struct operand operands[WORKLOAD_MAX_OPERANDS];
    union call_options {
        clatch_op op;
        clatch_reduction reduction;
        int axis;
        clatch_padding padding;
        clatch_filter filter;
        clatch_conv2d_options conv;
        struct {
            clatch_pooling pooling;
            int32_t length;
            clatch_pool2d_options options;
        } pool;
        clatch_rope_options rope;
        clatch_gemm_options gemm;
        clatch_attention_options attention;
        clatch_precision precision;
        clatch_recurrence_rule rule;
        clatch_distribution distribution;
        clatch_cell cell;
    } options;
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

/* The widest relative gap between neighbouring values of a float type, or of what a quantised
 * type's products may be rounded to. */
double rounding_step(clatch_dtype dtype);

/* The bytes of all inputs and the output, each moved once. */
double workload_bytes(const struct workload *workload);

/* Enqueues the call on a tensor for each operand. */
clatch_status workload_call(const struct workload *workload, clatch_stream *stream,
                            clatch_tensor *const *t);

/* A call without options, on an output and its inputs. The output is poisoned unless the call reads
 * it, and the tolerance is that of its type. */
#define WORKLOAD(call, ...) workload_of(call, (struct operand[WORKLOAD_MAX_OPERANDS]){__VA_ARGS__})
struct workload workload_of(enum call call, const struct operand *operands);

/* The output has the type `out` and the shape of `a`. A binary op without `b` works in place:
 * out = op(out, a). A third input is like `b`. */
struct workload elementwise_workload(clatch_op op, clatch_dtype out, struct operand a,
                                     struct operand b);
struct workload reduce_workload(clatch_reduction kind, struct operand out, struct operand x);
struct workload cumulative_sum_workload(clatch_dtype out, struct operand x, int axis);

/* `x` is [tokens, heads, D]. With `dimensions` other than 0, there are divisors too. */
struct workload rope_workload(clatch_rope_layout layout, int64_t dimensions, struct operand x);

struct product_problem {
    /* `c` and `b` default to the type of `a`. */
    clatch_dtype a, b, c;
    /* "nn", "nt", "tn" or "tt". */
    const char *transposes;
    /* Without `n` it is a GEMV, and `b` is the vector. */
    int64_t m, n, k;
    /* Of `a` and `c`, which share one `b`. */
    int64_t batch;
    enum layout layout;
    clatch_precision precision;
    /* Adds alpha, beta, a bias and an activation. */
    bool epilogue;
};

#define PRODUCT(...) product_workload((struct product_problem){__VA_ARGS__})
struct workload product_workload(struct product_problem problem);

struct attention_problem {
    /* The output has the type of the queries. `cache` is that of keys and values. */
    clatch_dtype query, cache;
    int64_t heads, groups, queries, keys, head_size;
    enum layout layout;
    bool causal;
    bool masked;
};

#define ATTENTION(...) attention_workload((struct attention_problem){__VA_ARGS__})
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

/* The convolution has a bias and ReLU. */
#define CONV(...) conv_workload((struct image_problem){__VA_ARGS__})
#define POOL(pooling, ...) pool_workload(pooling, (struct image_problem){__VA_ARGS__})
struct workload conv_workload(struct image_problem problem);
struct workload pool_workload(clatch_pooling pooling, struct image_problem problem);

/* RMSNorm from six plain ops, as a graph. */
struct workload composed_norm_workload(clatch_dtype dtype, int64_t rows, int64_t width);

/* A transformer's feed-forward block, with the residual additions on both sides, as a graph. */
struct workload feed_forward_workload(clatch_dtype weights, int64_t tokens, int64_t width,
                                      int64_t hidden);
