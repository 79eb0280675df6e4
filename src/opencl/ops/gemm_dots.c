/* Many rows against quantised weights, in dots of bytes, where there are no matrix units. */
#include "backend/formats.h"
#include "opencl/ops/matmul.h"

#include <string.h>

enum {
    /* As in kernels/subgroup/byte_blocks.cl. */
    BYTE_BLOCK = 32,
    BLOCK_BYTES = 48,
    TILE_K = 128,
    ROUNDING_GROUP = 128,
};

/* So many groups even out the last wave. */
static const struct split_rule split_rule = {.groups_per_core = 8,
                                             .least_length = REPAYING_SPLIT_LENGTH};

static const struct kernel_family rounding_kernel = {
    .name = "round_to_bytes",
    .sources = {"subgroup/byte_blocks.cl", "subgroup/round_to_bytes.cl"},
    .params_bytes = sizeof(matmul_params),
    .buffer_count = 2};

static const struct kernel_family gemm_dots_kernel = {MATMUL_KERNEL(
    "gemm_dots", "common/quantised.cl", "subgroup/byte_blocks.cl", "subgroup/gemm_dots.cl")};

static int group_of(const int32_t *sizes)
{
    return sizes[DOTS_TILE_M] / sizes[DOTS_WORK_M] * (sizes[DOTS_TILE_N] / sizes[DOTS_WORK_N]);
}

/* A line of x takes 1.5 bytes for each element, and one of weights as many at most. */
static bool fits(const struct recipe *recipe, const int32_t *sizes)
{
    const int64_t lines = sizes[DOTS_TILE_M] + sizes[DOTS_TILE_N] + 2;
    return group_of(sizes) <= recipe->group_limit &&
           lines * TILE_K / BYTE_BLOCK * BLOCK_BYTES <= recipe->device->local_bytes;
}

bool gemm_dots_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const struct weight_format *format = weight_format_of(task->operands[CLATCH_MATMUL_B].dtype);
    return format && format->block_length >= BYTE_BLOCK &&
           task->params.matmul.precision == CLATCH_PRECISION_NARROW && matmul_shape(task).k > 0 &&
           !task_operand(task, CLATCH_MATMUL_GAIN) &&
           fits(recipe, problem_sizes(recipe, PROBLEM_GEMM_DOTS));
}

/* Replaces the input by its blocks in scratch memory. It keeps its shape, and the batch axes that
 * it repeats. */
static clatch_status round_to_bytes(struct recipe *recipe, clatch_operand *input)
{
    const int batch_rank = input->rank - 2;
    const int64_t k = inner_length(input, 0);
    clatch_operand blocks = *input;
    blocks.shape[blocks.rank - 1] = k / BYTE_BLOCK * BLOCK_BYTES;
    blocks = scratch_like(recipe, &blocks, CLATCH_U8, 1, batch_rank);
    clatch_task rounding = {.kind = CLATCH_TASK_COPY,
                            .batch_rank = batch_rank,
                            .operand_count = 2,
                            .operands = {blocks, *input}};
    for (int axis = 0; axis < batch_rank; axis++)
        if (input->strides[axis] == 0)
            rounding.operands[0].shape[axis] = 1;
    const matmul_params params = {.m = inner_length(input, 1),
                                  .k = k,
                                  .items = layout_count(rounding.operands) / BLOCK_BYTES};
    const int group = group_size(recipe, ROUNDING_GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &rounding_kernel, &rounding, group, &launch));
    *(matmul_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.items, group);
    define(launch, "IN_TYPE", input->dtype);
    define(launch, "IN_VECTOR", has_row_vectors(input, 8));
    *input = blocks;
    input->shape[input->rank - 1] = k;
    return CLATCH_OK;
}

static clatch_status add_product(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, add_product);
    const struct matmul_shape shape = matmul_shape(task);
    int32_t sizes[PROBLEM_MAX_VALUES];
    memcpy(sizes, problem_sizes(recipe, PROBLEM_GEMM_DOTS), sizeof sizes);
    if (shape.m <= sizes[DOTS_TILE_M] / 2) {
        sizes[DOTS_TILE_M] /= 2;
        sizes[DOTS_WORK_M] /= 2;
    }
    const int64_t tiles = tile_count(shape, sizes[DOTS_TILE_M], sizes[DOTS_TILE_N]);
    const struct tiling tiling = {group_of(sizes), tiles,
                                  splits_to_fill(recipe, shape, tiles, split_rule), TILE_K};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_dots_kernel, task, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_DOTS, sizes);
    define(launch, "TILE_K", TILE_K);
    define_block_alignment(launch, &task->operands[CLATCH_MATMUL_B], NULL);
    return CLATCH_OK;
}

clatch_status choose_gemm_dots(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    TRY(round_to_bytes(recipe, &ready.operands[CLATCH_OPERAND_IN]));
    return add_product(recipe, &ready);
}
