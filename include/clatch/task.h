/* A task is an op as backends receive it: checked, broadcast, collapsed and perhaps fused.
 *
 * Every operand starts with the task's `batch_rank` batch axes, which have the same lengths in all
 * operands (a broadcast is a stride of 0), and ends with the axes that its kind lists below.
 * Operand 0 is the output. It is never empty and never overlaps itself; it overlaps an input only
 * as the very same view, where the op works in place. An absent operand has no memory. */
#ifndef CLATCH_TASK_H
#define CLATCH_TASK_H

#include <clatch/ops.h>

#define CLATCH_TASK_MAX_OPERANDS 7
#define CLATCH_MAP_MAX_CONSTANTS 8
#define CLATCH_MAP_MAX_STEPS 16

/* One allocation. Each backend gives this type its own meaning. */
typedef struct clatch_memory clatch_memory;

typedef struct clatch_operand {
    clatch_memory *memory;
    /* Of the element whose indices are all 0. */
    int64_t byte_offset;
    clatch_dtype dtype;
    int32_t rank;
    int64_t shape[CLATCH_MAX_RANK];
    int64_t strides[CLATCH_MAX_RANK];
} clatch_operand;

typedef enum clatch_task_kind {
    /* Elementwise, with at least one batch axis and no others. Operands from 1 on are inputs. */
    CLATCH_TASK_MAP = 1,
    /* Like a map of no input, for any type that is not quantised. */
    CLATCH_TASK_FILL = 2,
    /* Like a map of one input, with the casts of clatch_copy. A quantised input keeps its blocks
     * along the last axis. A copy within a quantised type arrives as one of bytes. */
    CLATCH_TASK_COPY = 3,
    /* out[], x[one or more reduced axes, perhaps empty] */
    CLATCH_TASK_REDUCE = 4,
    /* out[D], x[D], weight[D], residual[D], sum[D]. With a residual, the row that is normalised is
     * x + residual; that row also goes to `sum`, a second output, if present. Either output may be
     * the same view as x or the residual. */
    CLATCH_TASK_RMS_NORM = 5,
    /* out[D], x[D], mask[D] */
    CLATCH_TASK_SOFTMAX = 6,
    /* out[D], x[D], positions[], divisors[dimensions / 2], indices[]. With indices, the rotated row
     * goes `index * index_stride` elements further into `out`, whose batch strides may then be 0,
     * unless the index is outside 0 to index_limit - 1. */
    CLATCH_TASK_ROPE = 7,
    /* out[N, C], table[R, C], indices[N] */
    CLATCH_TASK_GATHER = 8,
    /* table[R, C], rows[N, C], indices[N] */
    CLATCH_TASK_SCATTER = 9,
    /* out[M, N], a[M, K], b[N, K], bias[M, N], addend[M, N], up[N, K], gain[M, K]; K may be 0.
     *     out = activation(alpha * a b^T + beta * addend + bias) * (alpha * a up^T, if present)
     * Only `b` and `up` can be quantised, and they have one type and the same strides. A product
     * with a vector has M = 1, unless the vector is quantised. The addend may be the output.
     * With a gain, `a` is one row that is first normalised as by RMSNorm, with that weight. */
    CLATCH_TASK_MATMUL = 10,
    /* out[H, T, E], q[H, T, D], k[G, S, D], v[G, S, E], mask[H, T, S]; S may be 0. */
    CLATCH_TASK_ATTENTION = 11,
} clatch_task_kind;

/* Places in clatch_task.operands. */
enum {
    CLATCH_OPERAND_OUT = 0,
    /* The first input of every kind: x, the source of a gather or scatter, a, or q. */
    CLATCH_OPERAND_IN = 1,
    CLATCH_NORM_WEIGHT = 2,
    CLATCH_NORM_RESIDUAL = 3,
    CLATCH_NORM_SUM = 4,
    CLATCH_SOFTMAX_MASK = 2,
    CLATCH_ROPE_POSITIONS = 2,
    CLATCH_ROPE_DIVISORS = 3,
    CLATCH_ROPE_INDICES = 4,
    CLATCH_ROWS_INDICES = 2,
    CLATCH_MATMUL_B = 2,
    CLATCH_MATMUL_BIAS = 3,
    CLATCH_MATMUL_ADDEND = 4,
    CLATCH_MATMUL_UP = 5,
    CLATCH_MATMUL_GAIN = 6,
    CLATCH_ATTENTION_K = 2,
    CLATCH_ATTENTION_V = 3,
    CLATCH_ATTENTION_MASK = 4,
};

/* The values of a map are numbered: an input by its place among the operands, then constants and
 * the results of steps from these bases. */
enum {
    CLATCH_MAP_FIRST_CONSTANT = 8,
    CLATCH_MAP_FIRST_STEP = CLATCH_MAP_FIRST_CONSTANT + CLATCH_MAP_MAX_CONSTANTS,
};

typedef struct clatch_map_step {
    /* A clatch_op. */
    uint16_t op;
    /* Value numbers. An op of one input has b = a. */
    uint8_t a, b;
} clatch_map_step;

/* The output is the result of the last step. There is at least one. */
typedef struct clatch_map_params {
    int32_t step_count;
    int32_t constant_count;
    clatch_map_step steps[CLATCH_MAP_MAX_STEPS];
    float constants[CLATCH_MAP_MAX_CONSTANTS];
} clatch_map_params;

typedef struct clatch_rope_params {
    int64_t dimensions;
    int64_t index_stride, index_limit;
    float base, position_scale, magnitude;
    clatch_rope_layout layout;
} clatch_rope_params;

typedef struct clatch_matmul_params {
    float alpha, beta;
    clatch_op activation;
    clatch_precision precision;
    float norm_epsilon;
} clatch_matmul_params;

typedef struct clatch_attention_params {
    float scale;
    int32_t causal;
    clatch_precision precision;
} clatch_attention_params;

typedef struct clatch_task {
    clatch_task_kind kind;
    int32_t batch_rank;
    /* Operands from this place on are absent, and need not be initialised. */
    int32_t operand_count;
    union {
        clatch_map_params map;
        /* One element of the output's type, in the low bytes. */
        uint64_t fill_bits;
        clatch_reduction reduction;
        float norm_epsilon;
        float softmax_scale;
        clatch_rope_params rope;
        clatch_matmul_params matmul;
        clatch_attention_params attention;
    } params;
    clatch_operand operands[CLATCH_TASK_MAX_OPERANDS];
} clatch_task;

#endif
