/* Convolution as a matrix product of the filters and the image's windows, both channels last. */
#include "opencl/ops/narrowing.h"
#include "opencl/ops/patches.h"

/* The merged axes of the pixels in the output and the patches. The innermost is M. */
static clatch_task merge_pixels(const clatch_operand *out, const clatch_operand *patches)
{
    clatch_task pixels = {.operand_count = 2};
    for (int axis = GROUPS + 1; axis <= PIXELS; axis++)
        add_batch_axis(&pixels, out->shape[axis],
                       (const int64_t[]){out->strides[axis], patches->strides[axis]});
    return pixels;
}

static clatch_operand out_by_pixel(const clatch_task *conv)
{
    return by_pixel(conv, &conv->operands[0], (const int32_t[]){1, 1});
}

static clatch_task as_product(const clatch_task *conv, const clatch_operand *patches)
{
    const clatch_operand out = out_by_pixel(conv);
    const clatch_operand *filters = &conv->operands[CLATCH_CONV_FILTERS],
                         *bias = task_operand(conv, CLATCH_CONV_BIAS);
    const int64_t count = inner_length(&out, 0), depth = inner_length(patches, 0),
                  bias_stride = bias ? bias->strides[0] : 0;
    const clatch_task pixels = merge_pixels(&out, patches);
    const clatch_operand *to = &pixels.operands[0], *from = &pixels.operands[1];

    clatch_task product = {
        .kind = CLATCH_TASK_MATMUL,
        .operand_count = CLATCH_MATMUL_BIAS + 1,
        .params.matmul = {.alpha = 1,
                          .activation = conv->params.conv.activation,
                          .precision = conv->params.conv.precision},
        .operands = {out, *patches, *filters, bias ? *bias : (clatch_operand){0}}};
    clatch_operand *operands = product.operands;
    add_batch_axis(&product, out.shape[GROUPS],
                   (const int64_t[]){out.strides[GROUPS], patches->strides[GROUPS],
                                     count * filters->strides[0], count * bias_stride});
    for (int axis = 0; axis < pixels.batch_rank - 1; axis++)
        add_batch_axis(&product, to->shape[axis],
                       (const int64_t[]){to->strides[axis], from->strides[axis], 0, 0});
    const int64_t rows = inner_length(to, 0);
    append_matrix(&operands[0], rows, inner_stride(to, 0), count, inner_stride(&out, 0));
    append_matrix(&operands[CLATCH_OPERAND_IN], rows, inner_stride(from, 0), depth,
                  inner_stride(patches, 0));
    append_matrix(&operands[CLATCH_MATMUL_B], count, filters->strides[0], depth, 1);
    append_matrix(&operands[CLATCH_MATMUL_BIAS], rows, 0, count, bias_stride);
    return product;
}

static clatch_status multiply(struct recipe *recipe, const clatch_task *conv,
                              const clatch_operand *patches, bool is_first)
{
    (void)is_first;
    clatch_task product = as_product(conv, patches);
    clatch_operand *operands = product.operands;
    /* Kernels store along N, so that should be the axis along which the output is adjacent. */
    if (inner_stride(&operands[0], 1) == 1 && inner_length(&operands[0], 1) > 1) {
        const clatch_operand a = operands[CLATCH_OPERAND_IN];
        operands[CLATCH_OPERAND_IN] = operands[CLATCH_MATMUL_B];
        operands[CLATCH_MATMUL_B] = a;
        swap_last_axes(&operands[0]);
        swap_last_axes(&operands[CLATCH_MATMUL_BIAS]);
    }
    return choose_matmul(recipe, &product);
}

/* The pixels that the output holds at even steps. */
static int64_t pixels_in_a_run(const clatch_task *conv)
{
    const clatch_operand out = out_by_pixel(conv);
    const clatch_task pixels = merge_pixels(&out, &out);
    return inner_length(&pixels.operands[0], 0);
}

bool gains_by_product(const struct recipe *recipe, const clatch_task *conv)
{
    (void)recipe;
    return layout_count(&conv->operands[CLATCH_OPERAND_IN]) > 0 &&
           conv->operands[CLATCH_CONV_FILTERS].shape[0] / conv->params.conv.groups >= LEAST_FILTERS;
}

bool gains_by_gathering(const struct recipe *recipe, const clatch_task *conv)
{
    const clatch_operand *x = &conv->operands[CLATCH_OPERAND_IN],
                         *filters = &conv->operands[CLATCH_CONV_FILTERS];
    const int64_t run = pixels_in_a_run(conv), pixels = pixel_count(&conv->operands[0]);
    if (!gains_by_product(recipe, conv) || !tensor_cores_take(recipe, x->dtype) ||
        x->dtype != filters->dtype || run % pixels ||
        max_i64(run, max_i64(filters->shape[0], padded_count(filters))) > LONGEST_SIDE ||
        (conv->params.conv.groups > 1 && filters->shape[IMAGE_CHANNELS] % VECTOR))
        return false;
    /* With a stride, the pixels make many short matrices. */
    if (is_pointwise(conv))
        return has_channel_vectors(x) && pixels < pixel_count(x);
    return has_channel_vectors(x) ||
           dtype_bytes(x->dtype, padded_count(x)) <= slice_bytes(recipe) / x->shape[IMAGE_BATCH];
}

/* The product reads the windows from the image, so the patches are stored nowhere. */
static clatch_status gather_windows(struct recipe *recipe, const clatch_task *task,
                                    gathering_chooser *choose)
{
    clatch_task conv = *task;
    clatch_operand *x = &conv.operands[CLATCH_OPERAND_IN],
                   *filters = &conv.operands[CLATCH_CONV_FILTERS];
    if (!has_channel_vectors(x))
        TRY(repack_channels_last(recipe, x, VECTOR));
    if (!filters_are_rows(filters) || !has_channel_vectors(filters) || filters->strides[0] <= 0)
        TRY(repack_channels_last(recipe, filters, VECTOR));
    /* Strides of 0 merge wherever the output's do. */
    clatch_operand patches = by_pixel(&conv, x, (const int32_t[]){0, 0});
    if (pixels_in_a_run(&conv) > pixel_count(&conv.operands[0]))
        patches.strides[GROUPS + 1] = 0;
    patches.shape[PIXELS + 1] = padded_count(filters);
    const clatch_task product = as_product(&conv, &patches);
    const gather_params windows = windows_of(&conv);
    return choose(recipe, &product, &windows);
}

clatch_status choose_wgmma_conv(struct recipe *recipe, const clatch_task *task)
{
    return gather_windows(recipe, task, add_gemm_wgmma);
}

clatch_status choose_mma_conv(struct recipe *recipe, const clatch_task *task)
{
    return gather_windows(recipe, task, add_gemm_mma);
}

clatch_status choose_unfolded_conv(struct recipe *recipe, const clatch_task *task)
{
    clatch_task conv = *task;
    clatch_operand *x = &conv.operands[CLATCH_OPERAND_IN],
                   *filters = &conv.operands[CLATCH_CONV_FILTERS];
    if (!filters_are_rows(filters))
        TRY(repack_channels_last(recipe, filters, 1));
    if (is_pointwise(task)) {
        const clatch_operand patches = by_pixel(task, x, task->params.conv.window.stride);
        return multiply(recipe, &conv, &patches, true);
    }
    if (x->strides[IMAGE_CHANNELS] != 1 && filters->shape[IMAGE_CHANNELS] >= VECTOR &&
        dtype_bytes(x->dtype, layout_count(x)) <= slice_bytes(recipe))
        TRY(repack_channels_last(recipe, x, VECTOR));
    return unfold_in_slices(recipe, &conv, multiply);
}

clatch_status choose_conv(struct recipe *recipe, const clatch_task *task)
{
    return choose_target(recipe, FAMILY_CONVOLUTION, task);
}
