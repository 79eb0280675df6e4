/* The parts of choose_matmul: one file for each kernel, and what they share. */
#pragma once

#include "opencl/ops/choose.h"

enum {
    /* A launch's places are those of MATMUL_ARGUMENTS in kernels/common/matmul.cl, and agree with a
     * task's as far as `up`. The next holds what scales the sums: a norm's gain, or the factors in
     * scratch memory that undo the scaling of `a` or `b`. No kernel takes both. */
    MATMUL_FACTORS = 6,
    MATMUL_SCRATCH,
    MATMUL_BUFFERS,
    /* A shorter part of K does not repay a tile's start and its partial sums. */
    REPAYING_SPLIT_LENGTH = 512,
    /* Parts this long repay any number of splits. */
    LONG_SPLIT_LENGTH = 2048,
    /* Kernels hold places within a matrix in 32 bits. */
    LONGEST_SIDE = INT32_MAX - 1024,
};

_Static_assert((int)CLATCH_MATMUL_GAIN == MATMUL_FACTORS, "a gain reaches its launch unmoved");

/* The fields of a kernel_family that takes MATMUL_ARGUMENTS, with the sources that it adds. */
#define MATMUL_KERNEL(kernel, ...)                                                          \
    .name = (kernel), .sources = {"common/activation.cl", "common/matmul.cl", __VA_ARGS__}, \
    .params_bytes = sizeof(matmul_params), .buffer_count = MATMUL_BUFFERS

struct matmul_shape {
    int64_t batch, m, n, k;
};

/* How a launch divides the work. K is cut into `splits` parts of whole `k_step`s, or fewer. */
struct tiling {
    int group;
    int64_t groups, splits, k_step;
};

struct matmul_shape matmul_shape(const clatch_task *task);

/* A launch with the macros and parameters of kernels/common/matmul.cl. If K is split, it writes
 * partial sums, with those of `up` after all others, and a second launch that finishes them has
 * been added after it. */
clatch_status add_matmul_launch(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *task, struct tiling tiling,
                                struct launch **launch);

/* The task without its epilogue, writing f32 sums to scratch memory; and the launch that adds up
 * `splits` of those and applies the epilogue. */
clatch_task bare_product(struct recipe *recipe, const clatch_task *task);
clatch_status add_finish(struct recipe *recipe, const clatch_task *task, const clatch_operand *sums,
                         int splits);

/* The macro BLOCKS_ALIGNED, for the weights and for `up`, which may be NULL. */
static inline void define_block_alignment(struct launch *launch, const clatch_operand *weights,
                                          const clatch_operand *up)
{
    define(launch, "BLOCKS_ALIGNED", blocks_aligned(weights) && (!up || blocks_aligned(up)));
}

/* Whether an input's elements are adjacent along K, or at least nearer than along its rows. */
bool along_k(const clatch_operand *input);

/* The tiles of `m` x `n` that cover one batch entry's output. */
static inline int64_t tile_count(struct matmul_shape shape, int64_t m, int64_t n)
{
    return ceil_div(shape.m, m) * ceil_div(shape.n, n);
}

/* Whether that many for each batch entry give work to three quarters of the device. */
static inline bool fills_device(const struct recipe *recipe, struct matmul_shape shape,
                                int64_t tiles)
{
    return 4 * shape.batch * tiles >= 3 * core_count(recipe->device);
}

struct split_rule {
    int64_t groups_per_core, least_length;
    /* With room for fewer splits, they do not repay the second launch. */
    int64_t least_room;
};

#define USUAL_SPLITS ((struct split_rule){2, REPAYING_SPLIT_LENGTH, .least_room = 4})

/* How many ways to split K so that `tiles` for each batch entry fill the device. */
int64_t splits_to_fill(const struct recipe *recipe, struct matmul_shape shape, int64_t tiles,
                       struct split_rule rule);

/* The weights that one work-item takes at a time: a unit of kernels/common/quantised.cl. */
int64_t gemv_unit_length(clatch_dtype weights);

/* Whether weights, which may be NULL, can be read in such units. */
bool has_weight_vectors(const clatch_operand *weights);

/* Whether the copy engine can move rows of weights, which may be NULL. */
bool has_rows_to_copy(const clatch_operand *weights);

/* For rows in local memory. An odd number of vectors spreads them over the banks. */
static inline int64_t bank_spreading_pitch(int64_t bytes)
{
    return 16 * (ceil_div(bytes, 16) | 1);
}

/* Whether rows start within the cache's sectors, which makes them much slower to load. */
bool straddles_sectors(const clatch_operand *input);

/* What one team of `lanes` work-items takes in a GEMV. Where warps allow, a group may have several.
 */
struct gemv_tile {
    int64_t rows, tokens;
    int lanes, teams;
};

struct gemv_tile gemv_tile(const struct recipe *recipe, struct matmul_shape shape,
                           clatch_dtype weights, bool is_gated);

/* For kernels that take no `up` matrix: each product by itself, and then the product of the two. */
clatch_status ungate(struct recipe *recipe, const clatch_task *task, chooser *choose);

/* For choosers that rewrite the weights at `element_bytes` each. */
clatch_status slice_weights(struct recipe *recipe, const clatch_task *task, int64_t element_bytes,
                            chooser *choose);

/* In scratch memory. */
bool has_room_for_copy(const struct recipe *recipe, const clatch_operand *input);

/* A repack that keeps the input's adjacent axis. */
clatch_status repack_in_order(struct recipe *recipe, clatch_operand *input, clatch_dtype type);

/* For targets/lists.c. has_aligned_lines asks for inputs of one type, aligned to 16 bytes. */
condition streams_floats, streams_blocks, scales_after_norm, tensor_cores_accept, gemv_dots_accepts,
    gemv_dots_joins_chains, integer_gemv_accepts, gemv_accepts, has_gain, gemm_portable_fits,
    gemm_thin_accepts, gemm_stream_accepts, gemm_blocks_accepts, gemm_dots_accepts,
    matrix_blocks_accept, has_aligned_lines;
chooser choose_gemv_stream, choose_norm_and_product, choose_tensor_cores, choose_gemv_dots,
    choose_integer_gemv, choose_gemv, choose_gemm_simd, choose_gemm_portable, choose_gemm_thin,
    choose_gemm_stream, choose_gemm_blocks, choose_gemm_dots, choose_gemm_wgmma, choose_gemm_mma,
    choose_gemm_matrix, choose_matrix_blocks;

/* With `windows`, which may be NULL, `a` is an image and the task has no addend. */
typedef clatch_status gathering_chooser(struct recipe *recipe, const clatch_task *task,
                                        const gather_params *windows);
gathering_chooser add_gemm_wgmma, add_gemm_mma;
