/* The arguments of kernels. Both the plugin and the kernels compile this file. */
#ifndef CLATCH_KERNEL_PARAMS_H
#define CLATCH_KERNEL_PARAMS_H

#ifdef __OPENCL_C_VERSION__
typedef int int32_t;
typedef long int64_t;
#define LAYOUT_AXES BATCH_AXES
#else
#include <stdint.h>
#define LAYOUT_AXES MAX_AXES
#endif

/* The numbers of clatch_dtype, and two more. Macros, so that #if can test them. */
#define TYPE_ABSENT 0
#define TYPE_F32 1
#define TYPE_F16 2
#define TYPE_BF16 3
#define TYPE_I32 4
#define TYPE_I64 5
#define TYPE_U8 6
#define TYPE_BITS16 31
#define TYPE_Q4_0 32
#define TYPE_Q5_0 33
#define TYPE_Q8_0 34
#define TYPE_Q4_K 35
#define TYPE_Q5_K 36
#define TYPE_Q6_K 37

/* The numbers of clatch_reduction. */
#define REDUCE_SUM 0
#define REDUCE_MIN 2
#define REDUCE_MAX 3

#define MAX_AXES 8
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

typedef struct {
    int64_t vectors;
    float constants[8];
} map_params;

typedef struct {
    int64_t rows, length;
    /* Work-items that share a row: a power of two. */
    int32_t lanes;
    /* RMSNorm's epsilon or softmax's scale. */
    float scalar;
} row_params;

typedef struct {
    int64_t outputs, length, split_length;
    int64_t axis_length[MAX_AXES], axis_stride[MAX_AXES];
    int32_t lanes, splits;
    float divisor;
} reduce_params;

typedef struct {
    int64_t pairs, length, rotated_pairs, index_stride, index_limit;
    float log2_ratio, position_scale, magnitude;
    int32_t halves;
} rope_params;

typedef struct {
    int64_t vectors, row_vectors, rows, table_rows;
} indexed_params;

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
} matmul_params;

typedef struct {
    int64_t queries, keys, split_length;
    /* Scratch memory for the splits' partial results, or for tensor maps. */
    int64_t scratch_offset;
    int64_t items;
    int32_t heads, heads_per_kv, key_size, value_size;
    int32_t splits, groups, causal;
    float scale;
} attention_params;

#endif
