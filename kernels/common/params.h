/* The arguments that kernels share. Both the plugin and the kernels compile this file. */
#ifndef CLATCH_KERNEL_PARAMS_H
#define CLATCH_KERNEL_PARAMS_H

#ifdef __OPENCL_C_VERSION__
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define LAYOUT_AXES BATCH_AXES
#else
#include <stdint.h>
#define LAYOUT_AXES MAX_AXES
#endif

/* The numbers of the unquantised types, and one more. Macros, so that #if can test them. */
#define TYPE_ABSENT 0
#define TYPE_F32 1
#define TYPE_F16 2
#define TYPE_BF16 3
#define TYPE_I32 4
#define TYPE_I64 5
#define TYPE_U8 6
#define TYPE_BOOL 7
#define TYPE_I8 8
#define TYPE_I16 9
#define TYPE_U16 10
#define TYPE_U32 11
#define TYPE_U64 12
#define TYPE_F64 13

/* Numbers of clatch_reduction, clatch_pooling, clatch_padding and clatch_filter. */
#define REDUCE_SUM 0
#define REDUCE_MIN 2
#define REDUCE_MAX 3
#define REDUCE_PROD 4
#define REDUCE_VAR 5
#define REDUCE_ARGMIN 6
#define REDUCE_ARGMAX 7
#define REDUCE_LOGSUMEXP 10
#define REDUCE_NRM2 11
#define REDUCE_ASUM 12
#define POOL_MAX 0
#define POOL_MEAN 1
#define PAD_CONSTANT 0
#define PAD_EDGE 1
#define PAD_WRAP 3
#define FILTER_NEAREST 0
#define FILTER_LINEAR 1

#define MAX_AXES 8
/* Of one launch. A task may have more, but a kernel's arguments have only 1 KiB. */
#define MAX_OPERANDS 7
#define MAX_INNER_AXES 3

/* The scratch memory that a work-group of a Hopper kernel keeps its tensor maps in. */
#define MAP_BYTES 128
#define MAPS_PER_GROUP 4

/* Where the operands lie, in bytes. Axes go from the innermost outwards. */
typedef struct {
    int64_t offset[MAX_OPERANDS];
    /* The axes that an op treats itself, such as a row or a matrix. */
    int64_t step[MAX_OPERANDS][MAX_INNER_AXES];
    /* A kernel receives only the BATCH_AXES that it was built for. */
    struct {
        int64_t length;
        int64_t stride[MAX_OPERANDS];
    } batch[LAYOUT_AXES];
} kernel_layout;

/* For kernels that choose_plain launches. */
typedef struct {
    /* Of each operand's axes after the batch, from the innermost outwards. */
    int64_t length[MAX_OPERANDS][MAX_INNER_AXES];
    /* The start of the task's parameters. */
    uint32_t words[12];
} plain_params;

/* The fields of the code that describes a step of a map. There are three arguments. */
enum {
    STEP_TYPE,
    STEP_VARIABLE_TYPE,
    STEP_RESULT,
    STEP_RESULT_TYPE,
    STEP_ARGUMENTS,
    STEP_ARGUMENT_TYPES = STEP_ARGUMENTS + 3,
    STEP_FIELDS = STEP_ARGUMENT_TYPES + 3,
    STEP_FIELD_BITS = 5,
};

typedef struct {
    /* `tail` counts the elements after the last whole vector. */
    int64_t vectors, tail;
    uint64_t constants[8];
} map_params;

typedef struct {
    int64_t rows, columns;
} transpose_params;

typedef struct {
    int64_t rows, length;
    /* Work-items that share a row: a power of two. */
    int32_t lanes;
    /* A norm's epsilon or softmax's scale. */
    float scalar;
} row_params;

typedef struct {
    int64_t outputs, length, split_length, splits;
    /* A reduction with a factor has one axis. */
    int64_t axis_length[MAX_AXES], axis_stride[MAX_AXES], factor_stride;
    uint64_t divisor;
    int32_t lanes;
} reduce_params;

typedef struct {
    int64_t rows, length, split_length;
    int32_t lanes;
} scan_params;

/* A row is sorted in runs, each of which keeps its best k in scratch memory, `pitch` apart. */
typedef struct {
    int64_t items, from_offset, to_offset;
    uint32_t length, k;
    /* Of the runs that a launch sorts or merges. */
    uint32_t run_length, runs, pitch;
    /* For sort_runs, how many elements of a run each group places. For merge_runs, the runs that
     * result and their pitch. */
    uint32_t share, merged_runs, merged_pitch;
    int32_t wants_smallest;
} sort_params;

/* How many runs become one. */
#define MERGE_WAYS 8

typedef struct {
    int64_t items;
    uint64_t fill_bits;
    /* For each axis of the layout. */
    int64_t length[MAX_AXES], before[MAX_AXES];
} pad_params;

/* In these two, each pair is for the rows and then the columns. */
typedef struct {
    int64_t items, window_row_step;
    int32_t size[2], windows[2], taps[2], stride[2], dilation[2], padding[2];
} fold_params;

typedef struct {
    int64_t items, start[2], step[2];
    int32_t size[2], source_size[2];
    float widening[2], cubic_slope;
    int32_t skips_outside;
} resize_params;

typedef struct {
    int64_t items, rows, columns;
    int32_t upper, unit_diagonal;
} solve_params;

typedef struct {
    int64_t items;
    int32_t steps;
    float epsilon;
} sinkhorn_params;

/* Operands of a layout that count an image's rows and columns rather than bytes. */
#define WINDOW_ROW 4
#define WINDOW_COLUMN 5

typedef struct {
    int64_t vectors, channels;
    /* Each pair is for the rows and then the columns. */
    int64_t size[2], padded_end[2];
    int32_t taps[2], dilation[2];
} window_params;

typedef struct {
    int64_t items, lanes, length, first_rotated, rotated_pairs, last_component, index_stride,
        index_limit;
    /* The first pair's turns for each position, and each pair's speed over that of the one before.
     * Both are sums of a float and its remainder. */
    float first_speed[2], ratio[2];
    float magnitude, norm_epsilon;
    int32_t halves;
} rope_params;

typedef struct {
    int64_t vectors, row_vectors, rows, table_rows;
} indexed_params;

typedef struct {
    uint32_t rows, slots, experts, n, k;
    /* The room for tiles of sorted choices, and the columns that a group of experts_dots takes. */
    uint32_t tiles, columns;
} experts_params;

/* `count` places of the sorted choices, from `first` on, that all name one expert. */
typedef struct {
    uint32_t expert, first, count;
} expert_tile;

typedef struct {
    uint32_t slots;
    float least_total, scale;
} route_params;

typedef struct {
    int64_t tokens, rows;
    /* The offset of the next state, less that of the first. */
    int64_t next_state_distance;
    float scale;
} recurrence_params;

/* The quotient of x and `length` is ((x * multiplier >> 32) + x) >> shift. */
typedef struct {
    uint32_t length, multiplier, shift;
} fixed_divisor;

/* The windows that a product takes as its `a`. Each pair is for the rows and then the columns. */
typedef struct {
    fixed_divisor outputs[2], row_taps, tap_vectors;
    uint32_t size[2], stride[2], dilation[2], padding[2];
    /* In vectors. */
    int32_t pitch[2], image_pitch;
} gather_params;

/* Whether the sums of a product have a factor for each row, or for each column. */
enum {
    NO_FACTORS,
    ROW_FACTORS,
    COLUMN_FACTORS,
};

typedef struct {
    int64_t m, n, k;
    /* Each split sums `split_length` of K into its own output, `split_stride` bytes apart. */
    int64_t split_length, split_stride;
    /* Scratch memory for tensor maps. */
    int64_t maps_offset;
    /* For gemm_finish, its work-items. For gemv_stream, the rows of a group, and their size. */
    int64_t items, row_bytes;
    int32_t splits;
    /* Work-groups for one split of one batch entry. */
    int32_t groups;
    float alpha, beta, norm_epsilon;
    gather_params gather;
} matmul_params;

#endif
