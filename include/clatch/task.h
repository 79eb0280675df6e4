/* A task is an op as backends receive it: checked, broadcast, collapsed and perhaps fused.
 *
 * Every operand starts with the task's `batch_rank` batch axes, which have the same lengths in all
 * operands (a broadcast is a stride of 0), and ends with the axes that its kind lists below.
 * Operand 0 is the output, which is never empty, and some kinds have more. No output overlaps
 * itself; it overlaps an input only as the very same view, where the op works in place. An absent
 * operand has no memory. All of this header belongs to one CLATCH_PLUGIN_ABI_VERSION. */
#ifndef CLATCH_TASK_H
#define CLATCH_TASK_H

#include <clatch/sampling.h>

/* The lengths of the arrays below. */
#define CLATCH_TASK_MAX_OPERANDS 16
#define CLATCH_MAP_MAX_INPUTS 6
#define CLATCH_MAP_MAX_CONSTANTS 8
#define CLATCH_MAP_MAX_STEPS 16

/* One allocation. Each backend gives this type its own meaning. */
typedef struct clatch_memory clatch_memory;

/* A strided view of one allocation. Strides count elements. */
typedef struct clatch_operand {
    clatch_memory *memory;
    /* Of the element whose indices are all 0. */
    int64_t byte_offset;
    clatch_dtype dtype;
    int32_t rank;
    int64_t shape[CLATCH_MAX_RANK];
    int64_t strides[CLATCH_MAX_RANK];
} clatch_operand;

/* Each with its operands, in order. */
typedef enum clatch_task_kind {
    /* Elementwise, with at least one batch axis and no others. Operands from 1 on are inputs. */
    CLATCH_TASK_MAP = 1,
    /* Like a map of no input, for any type that is not quantised. */
    CLATCH_TASK_FILL = 2,
    /* Like a map of one input, with the casts of clatch_copy. A quantised input keeps its blocks
     * along the last axis. A copy within a quantised type arrives as one of bytes. */
    CLATCH_TASK_COPY = 3,
    /* out[], x[one or more reduced axes, perhaps empty], factor[the same]. Only a sum has a factor,
     * which multiplies each term. For argmin and argmax, the axes keep their order and direction.
     */
    CLATCH_TASK_REDUCE = 4,
    /* out[D], x[D], weight[D], residual[D], sum[D]. With a residual, the row that is normalised is
     * x + residual; that row also goes to `sum`, a second output, if present. Either output may be
     * the same view as x or the residual. */
    CLATCH_TASK_RMS_NORM = 5,
    /* out[D], x[D], mask[D] */
    CLATCH_TASK_SOFTMAX = 6,
    /* out[D], x[D], positions[], divisors[dimensions / 2], indices[]. With indices, the rotated row
     * goes `index * index_stride` elements further into `out`, whose batch strides may then be 0,
     * unless the index is outside 0 to index_limit - 1. With components[dimensions / 2], which
     * come next, the positions have an axis. With gain[D], x is first normalised as by RMSNorm.
     * Without positions, the turns of clatch_rotate take the place of the divisors. */
    CLATCH_TASK_ROPE = 7,
    /* out[N, C], table[R, C], indices[N] */
    CLATCH_TASK_GATHER = 8,
    /* table[R, C], rows[N, C], indices[N] */
    CLATCH_TASK_SCATTER = 9,
    /* out[M, N], a[M, K], b[N, K], bias[M, N], addend[M, N], up[N, K], gain[M, K]; K may be 0.
     *     out = activation(alpha * a b^T + beta * addend + bias) * (alpha * a up^T, if present)
     * Only `b` and `up` can be quantised, and they have one type and the same strides. A product
     * with a vector has M = 1, unless the vector is quantised. The addend may be the output.
     * With a gain, there are no batch axes, and the rows of `a` are first normalised as by
     * RMSNorm, with that weight. It is the same for every row. */
    CLATCH_TASK_MATMUL = 10,
    /* out[H, T, E], q[H, T, D], k[G, S, D], v[G, S, E], mask[H, T, S], key_rows[S], sinks[H],
     * slopes[H]; S may be 0. With key_rows, k and v have another number of rows, which is not 0.
     * Slopes come only with a mask, and are the same throughout the batch. */
    CLATCH_TASK_ATTENTION = 11,
    /* out[R, U, N], x[R, U, K], weights[E, N, K], choices[R, U], bias[E, N], up[E, N, K],
     * shares[R, U], addend[R, 1, N]; no batch axes. K may be 0.
     *     result = activation(weights[e] x + bias[e]) * (up[e] x, if present)
     * or 0 for a choice outside. `up` has the type and strides of `weights`. With shares there is
     * no `up` or activation, and out[R, 1, N] = the sum of shares * results, plus the addend. */
    CLATCH_TASK_EXPERTS = 17,
    /* out[T, V], q[T, K], k[T, K], v[T, V], gates, state[V, K], terms, next_state[V, K], which is
     * an output too. Gates and terms have the axes of the rule. */
    CLATCH_TASK_RECURRENCE = 18,
    /* shares[U], scores[E], choices[U], keys[E]. The choices, an output too, are the places that
     * top-k gives for the keys, or without those for the scores. E is at most 1024. */
    CLATCH_TASK_ROUTE = 19,
    /* Like RMSNorm, with bias[D] after the other operands. */
    CLATCH_TASK_LAYER_NORM = 12,
    /* out[D], x[D]: running sums or products. It has the parameters of a reduction. */
    CLATCH_TASK_SCAN = 13,
    /* out[N, F, P, Q], x[N, C, H, W], filters[F, C / groups, R, S], bias[F]; no batch axes. C, H
     * and W may be 0. */
    CLATCH_TASK_CONV = 14,
    /* out[P, Q], x[H, W]; H and W may be 0. */
    CLATCH_TASK_POOL = 15,
    /* values[K], x[D], places[K], which is an output too. */
    CLATCH_TASK_TOP_K = 16,
    /* out and x of one type and rank, with no batch axes. x may be empty. */
    CLATCH_TASK_PAD = 20,
    /* out[P, Q], windows[H, W, R, S] */
    CLATCH_TASK_FOLD = 21,
    /* out[P, Q], x[H, W] */
    CLATCH_TASK_RESIZE = 22,
    /* out[N, K], a[N, N], b[N, K] */
    CLATCH_TASK_SOLVE = 23,
    /* out[R, C], x[R, C] */
    CLATCH_TASK_SINKHORN = 24,
    /* out[R, C], table[R, C], rows[N, C], indices[N]; N may be 0. */
    CLATCH_TASK_COMBINE = 25,
    /* count[], x[N], places[N], which is an output too; N may be 0. */
    CLATCH_TASK_NONZERO = 26,
    /* places[K], scores[N], boxes[N, 4]; N may be 0. */
    CLATCH_TASK_SUPPRESS = 27,
    /* out[N], state[2]; no batch axes. It leaves the state as it is. */
    CLATCH_TASK_RANDOM = 28,
    /* next_state[S, H], inputs[T, G], weights[G, H], state[S, H], out[T, H], which is an output
     * too, terms[P], steps[]; T may be 0. */
    CLATCH_TASK_CELLS = 29,
    /* out[], points[A], x[A axes] */
    CLATCH_TASK_SAMPLE = 30,
    /* out[R, C, P, Q], x[N, C, H, W], boxes[R, 4], images[R]; no batch axes. N may be 0. */
    CLATCH_TASK_REGIONS = 31,
    /* out[], x[N, N]; N may be 0. */
    CLATCH_TASK_DETERMINANT = 32,
    /* factors[G, C], x[G * C, S], shifts[G, C], which are an output too, weight[G, C], bias[G, C]:
     * x * factor - shift is the norm of each group of C rows. It has a norm's epsilon. */
    CLATCH_TASK_GROUP_TERMS = 33,
    /* Like a map of one step, on complex numbers. No other kind has complex operands. */
    CLATCH_TASK_COMPLEX_MAP = 34,
    /* means[], x[A, B], variances[], which are an output too. */
    CLATCH_TASK_MOMENTS = 35,
    /* sums[], x[A, B], products[], which are an output too, and gradient, means, factors and
     * weight, all [A, B]. */
    CLATCH_TASK_NORM_SUMS = 36,
    /* losses[], x[D], labels[], scales[], of_x[D], which is an output too. */
    CLATCH_TASK_CROSS_ENTROPY = 37,
    /* out[F, C / groups, R, S], x[N, C, H, W], gradient[N, F, P, Q]; no batch axes. H and W may be
     * 0. It has the parameters of a convolution. */
    CLATCH_TASK_FILTER_GRADIENT = 38,
    /* out[P, Q], x[H, W], places[P, Q], which is an output too; H and W may be 0. */
    CLATCH_TASK_POOL_PLACES = 39,
    /* out[H, W], gradient[P, Q], places[P, Q]; P and Q may be 0. */
    CLATCH_TASK_POOL_GRADIENT = 40,
    /* out, q, k, v and mask as in attention, and noise[H, T]. No operand is empty. */
    CLATCH_TASK_DROPOUT_ATTENTION = 41,
    /* of_q[H, T, D] and the same inputs, of which the noise may be absent; then gradient[H, T, E],
     * the result[H, T, E], and two more outputs, of_k[G, S, D] and of_v[G, S, E]. */
    CLATCH_TASK_ATTENTION_GRADIENT = 42,
    /* Like a map: weights, gradient, means, squares, peaks, step and rate factor, of which the last
     * two repeat one number. The four that it writes follow again, as inputs. */
    CLATCH_TASK_ADAM = 43,
} clatch_task_kind;

/* Places in clatch_task.operands. */
typedef enum clatch_operand_place {
    CLATCH_OPERAND_OUT = 0,
    /* The first input of every kind: x, the source of a gather or scatter, a, or q. */
    CLATCH_OPERAND_IN = 1,
    CLATCH_NORM_WEIGHT = 2,
    CLATCH_NORM_RESIDUAL = 3,
    CLATCH_NORM_SUM = 4,
    CLATCH_NORM_BIAS = 5,
    CLATCH_REDUCE_FACTOR = 2,
    CLATCH_CONV_FILTERS = 2,
    CLATCH_CONV_BIAS = 3,
    CLATCH_SOFTMAX_MASK = 2,
    CLATCH_ROPE_POSITIONS = 2,
    CLATCH_ROPE_DIVISORS = 3,
    CLATCH_ROPE_TURNS = 3,
    CLATCH_ROPE_INDICES = 4,
    CLATCH_ROPE_COMPONENTS = 5,
    CLATCH_ROPE_GAIN = 6,
    CLATCH_ROWS_INDICES = 2,
    CLATCH_MATMUL_B = 2,
    CLATCH_MATMUL_BIAS = 3,
    CLATCH_MATMUL_ADDEND = 4,
    CLATCH_MATMUL_UP = 5,
    CLATCH_MATMUL_GAIN = 6,
    CLATCH_EXPERTS_WEIGHTS = 2,
    CLATCH_EXPERTS_CHOICES = 3,
    CLATCH_EXPERTS_BIAS = 4,
    CLATCH_EXPERTS_UP = 5,
    CLATCH_EXPERTS_SHARES = 6,
    CLATCH_EXPERTS_ADDEND = 7,
    CLATCH_ROUTE_CHOICES = 2,
    CLATCH_ROUTE_KEYS = 3,
    CLATCH_RECURRENCE_K = 2,
    CLATCH_RECURRENCE_V = 3,
    CLATCH_RECURRENCE_GATES = 4,
    CLATCH_RECURRENCE_STATE = 5,
    CLATCH_RECURRENCE_TERMS = 6,
    CLATCH_RECURRENCE_NEXT_STATE = 7,
    CLATCH_ATTENTION_K = 2,
    CLATCH_ATTENTION_V = 3,
    CLATCH_ATTENTION_MASK = 4,
    CLATCH_ATTENTION_KEY_ROWS = 5,
    CLATCH_ATTENTION_SINKS = 6,
    CLATCH_ATTENTION_SLOPES = 7,
    CLATCH_TOP_K_PLACES = 2,
    CLATCH_SOLVE_B = 2,
    CLATCH_COMBINE_ROWS = 2,
    CLATCH_COMBINE_INDICES = 3,
    CLATCH_NONZERO_PLACES = 2,
    CLATCH_SUPPRESS_BOXES = 2,
    CLATCH_CELLS_WEIGHTS = 2,
    CLATCH_CELLS_STATE = 3,
    CLATCH_CELLS_OUTPUTS = 4,
    CLATCH_CELLS_TERMS = 5,
    CLATCH_CELLS_STEPS = 6,
    CLATCH_SAMPLE_IMAGE = 2,
    CLATCH_REGIONS_BOXES = 2,
    CLATCH_REGIONS_IMAGES = 3,
    CLATCH_GROUP_SHIFTS = 2,
    CLATCH_GROUP_WEIGHT = 3,
    CLATCH_GROUP_BIAS = 4,
    CLATCH_MOMENTS_VARIANCES = 2,
    CLATCH_SUMS_PRODUCTS = 2,
    CLATCH_SUMS_GRADIENT = 3,
    CLATCH_SUMS_MEANS = 4,
    CLATCH_SUMS_FACTORS = 5,
    CLATCH_SUMS_WEIGHT = 6,
    CLATCH_ENTROPY_LABELS = 2,
    CLATCH_ENTROPY_SCALES = 3,
    CLATCH_ENTROPY_OF_X = 4,
    CLATCH_CONV_GRADIENT = 2,
    CLATCH_POOL_PLACES = 2,
    CLATCH_ATTENTION_NOISE = 5,
    CLATCH_ATTENTION_GRADIENT = 6,
    CLATCH_ATTENTION_RESULT = 7,
    CLATCH_ATTENTION_OF_K = 8,
    CLATCH_ATTENTION_OF_V = 9,
    CLATCH_ADAM_MEANS = 2,
    CLATCH_ADAM_SQUARES = 3,
    CLATCH_ADAM_PEAKS = 4,
    CLATCH_ADAM_STEPS = 5,
    CLATCH_ADAM_RATE = 6,
} clatch_operand_place;

/* The values of a map are numbered: an input by its place among the operands, then constants and
 * the results of steps from these bases. */
typedef enum clatch_map_base {
    CLATCH_MAP_FIRST_CONSTANT = 8,
    CLATCH_MAP_FIRST_STEP = CLATCH_MAP_FIRST_CONSTANT + CLATCH_MAP_MAX_CONSTANTS,
} clatch_map_base;

/* A step casts its values to `dtype` as clatch_copy would, and gives a result of that type, or bool
 * if the op is a test. But f16 and bf16 are carried as f32, unrounded. The op suits the type;
 * CLATCH_OP_NONE only casts, and bool is never inverted bitwise. */
typedef struct clatch_map_step {
    /* A clatch_op. */
    uint16_t op;
    /* Value numbers. Those that the op does not take repeat `a`. */
    uint8_t a, b, c;
    /* A clatch_dtype. */
    uint8_t dtype;
} clatch_map_step;

/* The steps that read a constant all have one type, and it holds a value of that type: f16 and bf16
 * as `f32`; bool and integers as `integer`, with their sign extended. Other bytes are 0. */
typedef union clatch_map_constant {
    uint64_t integer;
    float f32;
    double f64;
} clatch_map_constant;

/* The inputs are cast to complex numbers whose parts have the type `parts`. Each that is absent is
 * its real constant. */
typedef struct clatch_complex_params {
    clatch_op op;
    clatch_dtype parts;
    clatch_map_constant constants[3];
} clatch_complex_params;

/* The result of the last step is cast to the output's type. There is at least one. */
typedef struct clatch_map_params {
    int32_t step_count;
    int32_t constant_count;
    clatch_map_step steps[CLATCH_MAP_MAX_STEPS];
    clatch_map_constant constants[CLATCH_MAP_MAX_CONSTANTS];
} clatch_map_params;

/* The parameters of each kind mean what the options of its op do. */
typedef struct clatch_reduce_params {
    clatch_reduction reduction;
    /* F32, F64, I64 or U64: what elements are cast to. For min, max, their places, all and any, it
     * holds every value of `x`. A value that results is cast to the output's type. */
    clatch_dtype arithmetic;
    /* For mean and var. It is NaN where they are undefined. */
    double divisor;
} clatch_reduce_params;

typedef struct clatch_conv_params {
    clatch_window window;
    int64_t groups;
    clatch_op activation;
    clatch_precision precision;
} clatch_conv_params;

typedef struct clatch_pool_params {
    clatch_window window;
    int32_t lengths[2];
    clatch_pooling pooling;
} clatch_pool_params;

typedef struct clatch_pad_params {
    int64_t before[CLATCH_MAX_RANK];
    /* Like `fill_bits`. */
    uint64_t constant;
    clatch_padding padding;
} clatch_pad_params;

typedef struct clatch_resize_params {
    /* In units of 2^-32. */
    int64_t start[2], step[2];
    /* What distances are divided by before the filter weighs them. */
    float widening[2];
    float cubic_slope;
    clatch_filter filter;
    int32_t skips_outside;
} clatch_resize_params;

typedef struct clatch_solve_params {
    int32_t upper, unit_diagonal;
} clatch_solve_params;

typedef struct clatch_sinkhorn_params {
    int32_t steps;
    float epsilon;
} clatch_sinkhorn_params;

typedef struct clatch_suppress_params {
    float most_overlap, score_bound;
    int32_t has_score_bound, has_centres;
} clatch_suppress_params;

typedef struct clatch_cell_params {
    clatch_cell cell;
    /* None is CLATCH_OP_NONE. */
    clatch_op activations[3];
    /* Infinity for none. */
    float clip;
} clatch_cell_params;

typedef struct clatch_sample_params {
    clatch_filter filter;
    clatch_padding padding;
    clatch_coordinates coordinates;
} clatch_sample_params;

typedef struct clatch_region_params {
    float scale;
    int32_t samples, is_aligned, takes_largest;
} clatch_region_params;

typedef struct clatch_rope_params {
    int64_t dimensions, offset;
    int64_t index_stride, index_limit;
    float base, position_scale, magnitude;
    clatch_rope_layout layout;
    float norm_epsilon;
} clatch_rope_params;

typedef struct clatch_experts_params {
    clatch_op activation;
    clatch_precision precision;
} clatch_experts_params;

/* How the chosen scores become shares, before the scale. */
typedef enum clatch_sharing {
    CLATCH_SHARE_SCORES = 0,
    CLATCH_SHARE_SOFTMAX = 1,
    /* Each is divided by their sum, or by `least_total` if that is more. */
    CLATCH_SHARE_OF_TOTAL = 2,
} clatch_sharing;

typedef struct clatch_route_params {
    /* Nonzero: the scores are the softmax of their operand. */
    int32_t takes_logits;
    clatch_sharing sharing;
    float least_total, scale;
} clatch_route_params;

typedef struct clatch_recurrence_params {
    clatch_recurrence_rule rule;
    float scale;
} clatch_recurrence_params;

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
    /* Nonzero: a query whose weights are NaN gives zeros, like one that sees no key. */
    int32_t clears_nans;
    float soft_cap;
    /* For dropout: the least number that keeps a weight, and what those are multiplied by. */
    uint32_t least_kept;
    float kept_gain;
} clatch_attention_params;

typedef struct clatch_adam_params {
    /* Also 1 - beta and its logarithm, which f32 could not work out as well. */
    float betas[2], shares[2], log_betas[2];
    float rate, epsilon, sign, added_decay, decoupled_decay;
} clatch_adam_params;

/* `kind` says which member of `params` counts. */
typedef struct clatch_task {
    clatch_task_kind kind;
    int32_t batch_rank;
    /* Operands from this place on are absent, and need not be initialised. */
    int32_t operand_count;
    union {
        clatch_map_params map;
        clatch_complex_params complex_map;
        /* One element of the output's type, in the low bytes. */
        uint64_t fill_bits;
        clatch_reduce_params reduce;
        clatch_conv_params conv;
        clatch_pool_params pool;
        clatch_pad_params pad;
        clatch_window fold;
        clatch_resize_params resize;
        clatch_solve_params solve;
        clatch_sinkhorn_params sinkhorn;
        clatch_op combining_op;
        clatch_suppress_params suppress;
        clatch_distribution distribution;
        clatch_cell_params cells;
        clatch_sample_params sample;
        clatch_region_params regions;
        float norm_epsilon;
        float softmax_scale;
        int32_t wants_smallest;
        clatch_rope_params rope;
        clatch_experts_params experts;
        clatch_route_params route;
        clatch_recurrence_params recurrence;
        clatch_matmul_params matmul;
        clatch_attention_params attention;
        clatch_adam_params adam;
    } params;
    clatch_operand operands[CLATCH_TASK_MAX_OPERANDS];
} clatch_task;

#endif
