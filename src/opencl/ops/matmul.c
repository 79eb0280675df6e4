/* Brings the operands of a product into the form that a matrix kernel needs. */
#include "opencl/ops/matmul.h"

#include "opencl/ops/narrowing.h"

enum {
    /* Rows that straddle the cache's runs of this size take half as long again. */
    SECTOR_BYTES = 32,
    USES_TO_REPAY_SECTORS = 2048,
};

#define PRODUCTS_TO_REPAY_A_LAUNCH 0x1p31

clatch_status ungate(struct recipe *recipe, const clatch_task *task, chooser *choose)
{
    const clatch_operand *out = &task->operands[0];
    const clatch_task product = {
        .kind = CLATCH_TASK_MAP,
        .batch_rank = out->rank,
        .operand_count = 3,
        .params.map = {.step_count = 1, .steps = {{CLATCH_OP_MULTIPLY, 1, 2, 1, CLATCH_F32}}},
        .operands = {*out, scratch_like(recipe, out, CLATCH_F32, 1, 0),
                     scratch_like(recipe, out, CLATCH_F32, 1, 0)}};
    const int64_t scratch_used = recipe->scratch_used;

    clatch_task half = *task;
    half.operands[CLATCH_MATMUL_UP].memory = NULL;
    half.operands[0] = product.operands[1];
    TRY(choose(recipe, &half));
    recipe->scratch_used = scratch_used;
    half.operands[CLATCH_MATMUL_BIAS].memory = half.operands[CLATCH_MATMUL_ADDEND].memory = NULL;
    half.params.matmul.activation = CLATCH_OP_NONE;
    half.operands[0] = product.operands[2];
    half.operands[CLATCH_MATMUL_B] = task->operands[CLATCH_MATMUL_UP];
    TRY(choose(recipe, &half));
    return choose_map(recipe, &product);
}

clatch_status slice_weights(struct recipe *recipe, const clatch_task *task, int64_t element_bytes,
                            chooser *choose)
{
    const struct matmul_shape shape = matmul_shape(task);
    /* Half a slice still fills a device, and beside a small model more would stand out. */
    const int64_t room = slice_bytes(recipe) / 2;
    const int64_t matrices = task_operand(task, CLATCH_MATMUL_UP) ? 2 : 1;
    const int64_t slices = ceil_div(matrices * shape.n * max_i64(shape.k, 1) * element_bytes, room);
    const int64_t rows = round_up(ceil_div(shape.n, slices), 256),
                  scratch_used = recipe->scratch_used;
    for (int64_t first = 0; first < shape.n; first += rows) {
        clatch_task slice = *task;
        for (int place = 0; place < slice.operand_count; place++) {
            const bool weights = place == CLATCH_MATMUL_B || place == CLATCH_MATMUL_UP;
            if (place != CLATCH_OPERAND_IN && task_operand(task, place))
                operand_narrow(&slice.operands[place], task->batch_rank + !weights, first,
                               min_i64(rows, shape.n - first));
        }
        recipe->scratch_used = scratch_used;
        TRY(choose(recipe, &slice));
    }
    return CLATCH_OK;
}

bool tensor_cores_accept(const struct recipe *recipe, const clatch_task *task)
{
    /* For a few rows, expanding quantised weights costs more than reading them again. */
    const struct matmul_shape shape = matmul_shape(task);
    const bool is_quantised = dtype_is_quantised(task->operands[CLATCH_MATMUL_B].dtype);
    /* The matrix tier has no tiles for few rows, and decodes weights itself. */
    const bool has_mma = has_tier(recipe, TIER_MMA);
    const bool is_narrow = shape.m == 1 || is_quantised || !has_mma;
    return tensor_core_type(recipe, task, task->params.matmul.precision) && shape.k &&
           !task_operand(task, CLATCH_MATMUL_GAIN) && !(is_narrow && gemv_accepts(recipe, task)) &&
           (has_mma || !is_quantised) && has_targets(recipe, FAMILY_TILES);
}

static bool suits_tensor_cores(const clatch_operand *input, clatch_dtype type)
{
    const int adjacent = along_k(input) ? 0 : 1;
    return input->dtype == type && inner_stride(input, adjacent) == 1 &&
           (inner_stride(input, !adjacent) > 0 || inner_length(input, !adjacent) == 1) &&
           runs_aligned(input, input->rank - 1 - adjacent, 16);
}

bool has_room_for_copy(const struct recipe *recipe, const clatch_operand *input)
{
    return dtype_bytes(input->dtype, layout_count(input)) <= slice_bytes(recipe);
}

clatch_status repack_in_order(struct recipe *recipe, clatch_operand *input, clatch_dtype type)
{
    const bool swapped = !along_k(input);
    if (swapped)
        swap_last_axes(input);
    TRY(repack(recipe, input, type));
    if (swapped)
        swap_last_axes(input);
    return CLATCH_OK;
}

static bool weights_suit_tensor_cores(const clatch_task *task, clatch_dtype type)
{
    const clatch_operand *up = task_operand(task, CLATCH_MATMUL_UP);
    return suits_tensor_cores(&task->operands[CLATCH_MATMUL_B], type) &&
           (!up || suits_tensor_cores(up, type));
}

bool has_aligned_lines(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    const clatch_operand *a = &task->operands[CLATCH_OPERAND_IN];
    return suits_tensor_cores(a, a->dtype) && weights_suit_tensor_cores(task, a->dtype);
}

bool straddles_sectors(const clatch_operand *input)
{
    return !runs_aligned(input, input->rank - (along_k(input) ? 1 : 2), SECTOR_BYTES);
}

static clatch_status align_to_sectors(struct recipe *recipe, clatch_operand *input, int64_t uses)
{
    const bool gains = uses >= USES_TO_REPAY_SECTORS &&
                       (double)layout_count(input) * (double)uses >= PRODUCTS_TO_REPAY_A_LAUNCH &&
                       has_room_for_copy(recipe, input) && straddles_sectors(input);
    return gains ? repack_in_order(recipe, input, input->dtype) : CLATCH_OK;
}

/* Both inputs suit the tensor cores. `up` has to lie as the weights do. */
static clatch_status add_tiles(struct recipe *recipe, clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    TRY(align_to_sectors(recipe, &task->operands[CLATCH_OPERAND_IN], shape.n));
    if (!task_operand(task, CLATCH_MATMUL_UP))
        TRY(align_to_sectors(recipe, &task->operands[CLATCH_MATMUL_B], shape.m));
    return choose_target(recipe, FAMILY_TILES, task);
}

/* `a` already suits the tensor cores. */
static clatch_status add_tensor_core_slice(struct recipe *recipe, const clatch_task *task)
{
    const clatch_dtype type = task->operands[CLATCH_OPERAND_IN].dtype;
    clatch_task ready = *task;
    if (!weights_suit_tensor_cores(task, type)) {
        TRY(repack_in_order(recipe, &ready.operands[CLATCH_MATMUL_B], type));
        if (task_operand(task, CLATCH_MATMUL_UP))
            TRY(repack_in_order(recipe, &ready.operands[CLATCH_MATMUL_UP], type));
    }
    return add_tiles(recipe, &ready);
}

/* Each matrix has factors of its own. */
static clatch_status add_scaled_weights(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, add_scaled_weights);
    /* A kernel applies one kind of factors, so those of `a` wait for a second launch. */
    if (task_operand(task, MATMUL_FACTORS)) {
        const clatch_task bare = bare_product(recipe, task);
        TRY(add_scaled_weights(recipe, &bare));
        return add_finish(recipe, task, &bare.operands[0], 1);
    }
    clatch_task ready = *task;
    TRY(scale_to_f16(recipe, &ready, CLATCH_MATMUL_B, MATMUL_FACTORS));
    swap_last_axes(&ready.operands[MATMUL_FACTORS]);
    return add_tensor_core_slice(recipe, &ready);
}

clatch_status choose_tensor_cores(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    if (find_target(recipe, FAMILY_TILES, task))
        return add_tiles(recipe, &ready);
    const clatch_dtype type = tensor_core_type(recipe, task, task->params.matmul.precision);
    clatch_operand *a = &ready.operands[CLATCH_OPERAND_IN];
    if (needs_scaling(a->dtype, type))
        TRY(scale_to_f16(recipe, &ready, CLATCH_OPERAND_IN, MATMUL_FACTORS));
    else if (!suits_tensor_cores(a, type))
        TRY(repack_in_order(recipe, a, type));
    /* Weights may pass through scratch memory twice: turned or decoded, and then scaled. */
    if (needs_scaling(task->operands[CLATCH_MATMUL_B].dtype, type))
        return slice_weights(recipe, &ready, 4 + 2, add_scaled_weights);
    return weights_suit_tensor_cores(task, type)
               ? add_tensor_core_slice(recipe, &ready)
               : slice_weights(recipe, &ready, 2, add_tensor_core_slice);
}

bool scales_after_norm(const struct recipe *recipe, const clatch_task *task)
{
    if (!task_operand(task, CLATCH_MATMUL_GAIN))
        return false;
    clatch_task plain = *task;
    plain.operand_count = CLATCH_MATMUL_GAIN;
    return tensor_cores_accept(recipe, &plain) &&
           needs_scaling(task->operands[CLATCH_OPERAND_IN].dtype,
                         tensor_core_type(recipe, task, task->params.matmul.precision));
}

bool has_gain(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    return task_operand(task, CLATCH_MATMUL_GAIN);
}

clatch_status choose_norm_and_product(struct recipe *recipe, const clatch_task *task)
{
    clatch_task product = *task;
    product.operand_count = CLATCH_MATMUL_GAIN;
    product.operands[CLATCH_OPERAND_IN].dtype = CLATCH_F32;
    /* Only bf16 is sure to hold the norm's range. */
    const clatch_dtype type =
        narrowed_input_type(recipe->device, &product) == CLATCH_BF16 ? CLATCH_BF16 : CLATCH_F32;
    product = *task;
    const clatch_task norm = task_take_norm(
        &product, scratch_like(recipe, &task->operands[CLATCH_OPERAND_IN], type, 1, 0));
    TRY(choose_norm(recipe, &norm));
    return choose_target(recipe, FAMILY_MATMUL, &product);
}

clatch_status choose_matmul(struct recipe *recipe, const clatch_task *task)
{
    const struct matmul_shape shape = matmul_shape(task);
    if (max_i64(shape.k, max_i64(shape.m, shape.n)) > LONGEST_SIDE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "a side of a matrix is longer than %d", LONGEST_SIDE);
    return choose_target(recipe, FAMILY_MATMUL, task);
}
