/* Copies whose two sides are adjacent along different axes. */
#include "opencl/ops/choose.h"

enum {
    GROUP = 256,
    /* Shorter sides would leave most of a tile empty. */
    LEAST_SIDE = 16,
};

static const struct kernel_family transpose_kernel = {
    .name = "transpose",
    .sources = {"common/typed.cl", "transpose.cl"},
    .params_bytes = sizeof(transpose_params),
    .buffer_count = 2};

/* The axis before the last along which the input is adjacent, or -1. */
static int turning_axis(const clatch_operand *x)
{
    int axis = x->rank - 2;
    while (axis >= 0 && (x->strides[axis] != 1 || x->shape[axis] < LEAST_SIDE))
        axis--;
    return axis;
}

/* The side of the tile, which is below LEAST_SIDE if the device has no room for one. */
static int tile_side(const struct recipe *recipe, clatch_dtype dtype, int64_t shorter_side)
{
    const int64_t element_bytes = max_i64(4, dtype_bytes(dtype, 1));
    int side = element_bytes < 8 && shorter_side >= 64 ? 64 : 32;
    while (element_bytes * side * (side + 1) > recipe->device->local_bytes)
        side /= 2;
    return side;
}

bool transpose_accepts(const struct recipe *recipe, const clatch_task *copy)
{
    const clatch_operand *out = &copy->operands[0], *x = &copy->operands[CLATCH_OPERAND_IN];
    return inner_stride(x, 0) >= LEAST_SIDE && inner_stride(out, 0) == 1 &&
           inner_length(out, 0) >= LEAST_SIDE && turning_axis(x) >= 0 &&
           recipe->group_limit >= GROUP && tile_side(recipe, x->dtype, LEAST_SIDE) >= LEAST_SIDE;
}

clatch_status choose_transpose(struct recipe *recipe, const clatch_task *copy)
{
    clatch_task task = *copy;
    clatch_operand *out = &task.operands[0], *x = &task.operands[CLATCH_OPERAND_IN];
    const int axis = turning_axis(x);
    layout_swap_axes(out, axis, out->rank - 2);
    layout_swap_axes(x, axis, x->rank - 2);
    task.batch_rank -= 2;

    const transpose_params params = {inner_length(out, 1), inner_length(out, 0)};
    const int tile = tile_side(recipe, x->dtype, min_i64(params.rows, params.columns));
    struct launch *launch;
    TRY(add_launch(recipe, &transpose_kernel, &task, GROUP, &launch));
    *(transpose_params *)launch_params(launch) = params;
    launch->groups =
        task_batch_count(&task) * ceil_div(params.rows, tile) * ceil_div(params.columns, tile);
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "TILE", tile);
    return CLATCH_OK;
}
