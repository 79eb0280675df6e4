/* The gradient by a convolution's filters: a product of the patches and the gradient by the result,
 * whose depth is all the pixels. */
#include "opencl/ops/narrowing.h"
#include "opencl/ops/patches.h"

/* The convolution that it is the gradient of. The gradients stand for its result and its filters.
 */
static clatch_task as_convolution(const clatch_task *task)
{
    clatch_task conv = *task;
    conv.operands[CLATCH_OPERAND_OUT] = task->operands[CLATCH_CONV_GRADIENT];
    conv.operands[CLATCH_CONV_FILTERS] = task->operands[CLATCH_OPERAND_OUT];
    return conv;
}

static int64_t all_pixels(const clatch_operand *image)
{
    return image->shape[IMAGE_BATCH] * pixel_count(image);
}

/* From [groups, N, P, Q, C] to [groups, C, pixels]. False if the pixels lie at uneven steps. */
static bool as_matrices(clatch_operand *by_pixels)
{
    clatch_task pixels = {.operand_count = 1};
    for (int axis = GROUPS + 1; axis <= PIXELS; axis++)
        add_batch_axis(&pixels, by_pixels->shape[axis], &by_pixels->strides[axis]);
    const int64_t channels = inner_length(by_pixels, 0), stride = inner_stride(by_pixels, 0);
    by_pixels->rank = GROUPS + 1;
    append_matrix(by_pixels, channels, stride, pixels.operands[0].shape[0],
                  pixels.operands[0].strides[0]);
    return pixels.batch_rank == 1;
}

/* The gradient by the result as [groups, filters, pixels], if need be as a copy. */
static clatch_status gradient_matrices(struct recipe *recipe, const clatch_task *conv,
                                       bool needs_vectors, clatch_operand *matrices)
{
    clatch_operand gradient = conv->operands[CLATCH_OPERAND_OUT];
    *matrices = by_pixel(conv, &gradient, (const int32_t[]){1, 1});
    if (as_matrices(matrices) &&
        (!needs_vectors || (inner_stride(matrices, 1) == 1 && inner_stride(matrices, 0) > 0 &&
                            runs_aligned(matrices, 1, 16))))
        return CLATCH_OK;
    TRY(repack_channels_last(recipe, &gradient, VECTOR));
    *matrices = by_pixel(conv, &gradient, (const int32_t[]){1, 1});
    as_matrices(matrices);
    return CLATCH_OK;
}

/* Filters that are rows, as [groups, filters, depth]. */
static clatch_operand filter_matrices(const clatch_task *conv, int64_t depth)
{
    clatch_operand rows = conv->operands[CLATCH_CONV_FILTERS];
    const int64_t count = rows.shape[0] / conv->params.conv.groups, pitch = rows.strides[0];
    rows.rank = 0;
    layout_append_axis(&rows, conv->params.conv.groups, count * pitch);
    append_matrix(&rows, count, pitch, depth, 1);
    return rows;
}

/* Has the sums go to rows of f32 in scratch memory, and returns those with their channels last. */
static clatch_operand sum_in_scratch(struct recipe *recipe, clatch_task *conv, int64_t row_multiple)
{
    clatch_operand *filters = &conv->operands[CLATCH_CONV_FILTERS];
    const clatch_operand ordered = channels_last(*filters);
    const clatch_operand sums = scratch_like(recipe, &ordered, CLATCH_F32, row_multiple, 0);
    *filters = sums;
    layout_swap_axes(filters, IMAGE_ROWS, IMAGE_COLUMNS);
    layout_swap_axes(filters, IMAGE_CHANNELS, IMAGE_ROWS);
    return sums;
}

static clatch_status deliver(struct recipe *recipe, const clatch_task *task,
                             const clatch_operand *sums)
{
    const clatch_operand out = channels_last(task->operands[CLATCH_OPERAND_OUT]);
    return add_copy(recipe, &out, sums);
}

static clatch_task product_of(const clatch_task *conv, clatch_operand out, clatch_operand a,
                              clatch_operand b)
{
    return (clatch_task){.kind = CLATCH_TASK_MATMUL,
                         .batch_rank = 1,
                         .operand_count = CLATCH_MATMUL_B + 1,
                         .params.matmul = {1, 1, .precision = conv->params.conv.precision},
                         .operands = {out, a, b}};
}

static clatch_status add_product(struct recipe *recipe, const clatch_task *conv,
                                 const clatch_operand *patches, bool is_first)
{
    clatch_operand columns = *patches, gradients;
    as_matrices(&columns);
    TRY(gradient_matrices(recipe, conv, false, &gradients));
    clatch_task product =
        product_of(conv, filter_matrices(conv, inner_length(patches, 0)), gradients, columns);
    if (!is_first) {
        product.operand_count = CLATCH_MATMUL_ADDEND + 1;
        product.operands[CLATCH_MATMUL_ADDEND] = product.operands[CLATCH_OPERAND_OUT];
    }
    return choose_matmul(recipe, &product);
}

/* Whether the image is the patches, as one matrix for each group. */
static bool is_its_patches(const clatch_task *conv, clatch_operand *patches)
{
    *patches = by_pixel(conv, &conv->operands[CLATCH_OPERAND_IN], conv->params.conv.window.stride);
    clatch_operand matrices = *patches;
    return is_pointwise(conv) && as_matrices(&matrices);
}

bool gradient_gains_by_product(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_task conv = as_convolution(task);
    return gains_by_product(recipe, &conv);
}

clatch_status choose_unfolded_gradient(struct recipe *recipe, const clatch_task *task)
{
    clatch_task conv = as_convolution(task);
    clatch_operand patches;
    if (is_its_patches(&conv, &patches) && filters_are_rows(&conv.operands[CLATCH_CONV_FILTERS]))
        return add_product(recipe, &conv, &patches, true);
    const clatch_operand sums = sum_in_scratch(recipe, &conv, 1);
    TRY(unfold_in_slices(recipe, &conv, add_product));
    return deliver(recipe, task, &sums);
}

static bool has_room(const struct recipe *recipe, const clatch_operand *image)
{
    return has_channel_vectors(image) || dtype_bytes(image->dtype, padded_count(image)) <=
                                             slice_bytes(recipe) / image->shape[IMAGE_BATCH];
}

bool gradient_gains_by_gathering(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_task conv = as_convolution(task);
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN],
                         *filters = &task->operands[CLATCH_OPERAND_OUT],
                         *gradient = &task->operands[CLATCH_CONV_GRADIENT];
    const int64_t groups = task->params.conv.groups;
    clatch_operand patches;
    return gains_by_product(recipe, &conv) && tensor_cores_take(recipe, x->dtype) &&
           x->dtype == gradient->dtype && !is_its_patches(&conv, &patches) &&
           max_i64(all_pixels(gradient), max_i64(filters->shape[0], padded_count(filters))) <=
               LONGEST_SIDE &&
           (groups == 1 ||
            (filters->shape[IMAGE_CHANNELS] | filters->shape[0] / groups) % VECTOR == 0) &&
           has_room(recipe, x) && has_room(recipe, gradient);
}

/* Only `a` can be gathered, so this works out the gradient's transpose. */
static clatch_status gather_windows(struct recipe *recipe, const clatch_task *task,
                                    gathering_chooser *choose)
{
    clatch_task conv = as_convolution(task);
    clatch_operand *x = &conv.operands[CLATCH_OPERAND_IN], gradients, sums = {0};
    const clatch_operand *filters = &conv.operands[CLATCH_CONV_FILTERS];
    const int64_t depth = padded_count(filters), channels = filters->shape[IMAGE_CHANNELS];
    if (!has_channel_vectors(x))
        TRY(repack_channels_last(recipe, x, VECTOR));
    TRY(gradient_matrices(recipe, &conv, true, &gradients));
    if (!filters_are_rows(filters) || channels % VECTOR)
        sums = sum_in_scratch(recipe, &conv, VECTOR);
    clatch_operand out = filter_matrices(&conv, depth), patches = *x;
    swap_last_axes(&out);
    patches.rank = 0;
    layout_append_axis(&patches, conv.params.conv.groups, channels);
    append_matrix(&patches, depth, 1, inner_length(&gradients, 0), depth);
    const clatch_task product = product_of(&conv, out, patches, gradients);
    const gather_params windows = windows_of(&conv);
    TRY(choose(recipe, &product, &windows));
    return sums.memory ? deliver(recipe, task, &sums) : CLATCH_OK;
}

clatch_status choose_wgmma_gradient(struct recipe *recipe, const clatch_task *task)
{
    return gather_windows(recipe, task, add_gemm_wgmma);
}

clatch_status choose_mma_gradient(struct recipe *recipe, const clatch_task *task)
{
    return gather_windows(recipe, task, add_gemm_mma);
}

clatch_status choose_filter_gradient(struct recipe *recipe, const clatch_task *task)
{
    return choose_target(recipe, FAMILY_FILTER_GRADIENT, task);
}
