/* Convolution as a matrix product of the filters and the image's windows, both channels last. */
#include "opencl/ops/matmul.h"
#include "opencl/ops/narrowing.h"
#include "opencl/ops/window.h"

#include <stdlib.h>

enum {
    /* Fewer filters in a group do not repay the copying of the windows. */
    LEAST_FILTERS = 4,
    /* The channels in 16 bytes of a 16-bit type. */
    VECTOR = 8,
    /* The axes of the patches, and of the product before they are merged. */
    GROUPS = 0,
    PIXELS = 3,
};

static clatch_operand channels_last(clatch_operand image)
{
    layout_swap_axes(&image, IMAGE_CHANNELS, IMAGE_ROWS);
    layout_swap_axes(&image, IMAGE_ROWS, IMAGE_COLUMNS);
    return image;
}

/* Pads the channels with zeros. */
static clatch_status repack_channels_last(struct recipe *recipe, clatch_operand *image,
                                          int64_t row_multiple)
{
    const clatch_operand from = channels_last(*image);
    *image = scratch_like(recipe, &from, from.dtype, row_multiple, 0);
    if (inner_length(image, 0) % row_multiple) {
        clatch_task fill = {.kind = CLATCH_TASK_FILL, .operand_count = 1, .operands = {*image}};
        add_batch_axis(&fill, image->shape[0] * image->strides[0], (const int64_t[]){1});
        TRY(choose_fill(recipe, &fill));
    }
    TRY(add_copy(recipe, image, &from));
    layout_swap_axes(image, IMAGE_ROWS, IMAGE_COLUMNS);
    layout_swap_axes(image, IMAGE_CHANNELS, IMAGE_ROWS);
    return CLATCH_OK;
}

/* Whether each filter is one run, in the order of a patch. */
static bool filters_are_rows(const clatch_operand *filters)
{
    const clatch_operand ordered = channels_last(*filters);
    for (int axis = 1; axis < ordered.rank; axis++)
        if (ordered.shape[axis] > 1 &&
            ordered.strides[axis] != operand_span(&ordered, axis + 1, ordered.rank))
            return false;
    return true;
}

static int64_t pixel_count(const clatch_operand *image)
{
    return operand_span(image, IMAGE_ROWS, IMAGE_COLUMNS + 1);
}

/* Whether each window is one pixel of the image, so that the image serves as the patches. */
static bool is_pointwise(const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    return pixel_count(&conv->operands[CLATCH_CONV_FILTERS]) == 1 &&
           !(window->padding_before[0] | window->padding_before[1] | window->padding_after[0] |
             window->padding_after[1]);
}

/* An operand along groups, N, P, Q and one more axis. */
static clatch_operand by_pixel(const clatch_task *conv, const clatch_operand *image,
                               const int32_t *steps)
{
    const int64_t *out = conv->operands[0].shape, *strides = image->strides,
                  groups = conv->params.conv.groups,
                  channels = image->shape[IMAGE_CHANNELS] / groups;
    return (clatch_operand){
        image->memory,
        image->byte_offset,
        image->dtype,
        5,
        {groups, out[IMAGE_BATCH], out[IMAGE_ROWS], out[IMAGE_COLUMNS], channels},
        {channels * strides[IMAGE_CHANNELS], strides[IMAGE_BATCH], strides[IMAGE_ROWS] * steps[0],
         strides[IMAGE_COLUMNS] * steps[1], strides[IMAGE_CHANNELS]}};
}

static void append_matrix(clatch_operand *operand, int64_t rows, int64_t row_stride,
                          int64_t columns, int64_t column_stride)
{
    layout_append_axis(operand, rows, row_stride);
    layout_append_axis(operand, columns, column_stride);
}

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
                              const clatch_operand *patches)
{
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

/* The patches pass through scratch memory: some images at a time, or some rows of one. */
static clatch_status multiply_in_slices(struct recipe *recipe, const clatch_task *conv)
{
    const clatch_operand *x = &conv->operands[CLATCH_OPERAND_IN];
    const int64_t *out = conv->operands[0].shape, scratch_used = recipe->scratch_used;
    const double row_bytes =
        (double)dtype_bytes(x->dtype, conv->params.conv.groups) * (double)out[IMAGE_COLUMNS] *
        (double)round_up(operand_span(&conv->operands[CLATCH_CONV_FILTERS], 1, 4), 8);
    const int64_t rows = (int64_t)((double)slice_bytes(recipe) / row_bytes),
                  images = max_i64(1, rows / out[IMAGE_ROWS]);
    if (rows == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the windows of one row fill the scratch memory");
    for (int64_t image = 0; image < out[IMAGE_BATCH]; image += images)
        for (int64_t row = 0; row < out[IMAGE_ROWS]; row += rows) {
            clatch_task slice = *conv;
            for (int place = 0; place <= CLATCH_OPERAND_IN; place++)
                operand_narrow(&slice.operands[place], IMAGE_BATCH, image,
                               min_i64(images, out[IMAGE_BATCH] - image));
            operand_narrow(&slice.operands[0], IMAGE_ROWS, row,
                           min_i64(rows, out[IMAGE_ROWS] - row));
            clatch_window *window = &slice.params.conv.window;
            window->padding_before[0] -= (int32_t)(row * window->stride[0]);
            clatch_operand patches;
            recipe->scratch_used = scratch_used;
            TRY(unfold(recipe, &slice, &patches));
            TRY(multiply(recipe, &slice, &patches));
        }
    return CLATCH_OK;
}

/* The gatherers count vectors in 32 bits. */
static bool has_channel_vectors(const clatch_operand *image)
{
    int64_t reach = 0;
    for (int axis = 0; axis < image->rank; axis++)
        reach += (image->shape[axis] - 1) * llabs(image->strides[axis]);
    return has_vectors(image, IMAGE_CHANNELS, VECTOR) && reach / VECTOR < INT32_MAX;
}

/* The pixels that the output holds at even steps. */
static int64_t pixels_in_a_run(const clatch_task *conv)
{
    const clatch_operand out = out_by_pixel(conv);
    const clatch_task pixels = merge_pixels(&out, &out);
    return inner_length(&pixels.operands[0], 0);
}

/* Of one image or filter, with its channels padded to vectors. */
static int64_t padded_count(const clatch_operand *image)
{
    return pixel_count(image) * round_up(image->shape[IMAGE_CHANNELS], VECTOR);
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

static fixed_divisor divisor_of(int64_t length)
{
    const int64_t power = power_of_two_above(length);
    return (fixed_divisor){(uint32_t)length, (uint32_t)(((power - length) << 32) / length + 1),
                           (uint32_t)__builtin_ctzll((uint64_t)power)};
}

static gather_params windows_of(const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    const clatch_operand *x = &conv->operands[CLATCH_OPERAND_IN];
    const int64_t *filter = conv->operands[CLATCH_CONV_FILTERS].shape;
    gather_params windows = {.row_taps = divisor_of(filter[IMAGE_COLUMNS]),
                             .tap_vectors = divisor_of(ceil_div(filter[IMAGE_CHANNELS], VECTOR)),
                             .image_pitch = (int32_t)(x->strides[IMAGE_BATCH] / VECTOR)};
    for (int i = 0; i < 2; i++) {
        windows.outputs[i] = divisor_of(conv->operands[0].shape[IMAGE_ROWS + i]);
        windows.size[i] = (uint32_t)x->shape[IMAGE_ROWS + i];
        windows.stride[i] = (uint32_t)window->stride[i];
        windows.dilation[i] = (uint32_t)window->dilation[i];
        windows.padding[i] = (uint32_t)window->padding_before[i];
        windows.pitch[i] = (int32_t)(x->strides[IMAGE_ROWS + i] / VECTOR);
    }
    return windows;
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
        return multiply(recipe, &conv, &patches);
    }
    if (x->strides[IMAGE_CHANNELS] != 1 && filters->shape[IMAGE_CHANNELS] >= VECTOR &&
        dtype_bytes(x->dtype, layout_count(x)) <= slice_bytes(recipe))
        TRY(repack_channels_last(recipe, x, VECTOR));
    return multiply_in_slices(recipe, &conv);
}

clatch_status choose_conv(struct recipe *recipe, const clatch_task *task)
{
    return choose_target(recipe, FAMILY_CONVOLUTION, task);
}
