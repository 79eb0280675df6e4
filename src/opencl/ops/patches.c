#include "opencl/ops/patches.h"

#include <stdlib.h>

clatch_operand channels_last(clatch_operand image)
{
    layout_swap_axes(&image, IMAGE_CHANNELS, IMAGE_ROWS);
    layout_swap_axes(&image, IMAGE_ROWS, IMAGE_COLUMNS);
    return image;
}

clatch_status repack_channels_last(struct recipe *recipe, clatch_operand *image,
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

bool filters_are_rows(const clatch_operand *filters)
{
    const clatch_operand ordered = channels_last(*filters);
    for (int axis = 1; axis < ordered.rank; axis++)
        if (ordered.shape[axis] > 1 &&
            ordered.strides[axis] != operand_span(&ordered, axis + 1, ordered.rank))
            return false;
    return true;
}

bool is_pointwise(const clatch_task *conv)
{
    const clatch_window *window = &conv->params.conv.window;
    return pixel_count(&conv->operands[CLATCH_CONV_FILTERS]) == 1 &&
           !(window->padding_before[0] | window->padding_before[1] | window->padding_after[0] |
             window->padding_after[1]);
}

clatch_operand by_pixel(const clatch_task *conv, const clatch_operand *image, const int32_t *steps)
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

clatch_status unfold_in_slices(struct recipe *recipe, const clatch_task *conv, patch_user *use)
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
            TRY(use(recipe, &slice, &patches, image == 0 && row == 0));
        }
    return CLATCH_OK;
}

bool has_channel_vectors(const clatch_operand *image)
{
    int64_t reach = 0;
    for (int axis = 0; axis < image->rank; axis++)
        reach += (image->shape[axis] - 1) * llabs(image->strides[axis]);
    return has_vectors(image, IMAGE_CHANNELS, VECTOR) && reach / VECTOR < INT32_MAX;
}

static fixed_divisor divisor_of(int64_t length)
{
    const int64_t power = power_of_two_above(length);
    return (fixed_divisor){(uint32_t)length, (uint32_t)(((power - length) << 32) / length + 1),
                           (uint32_t)__builtin_ctzll((uint64_t)power)};
}

gather_params windows_of(const clatch_task *conv)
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
