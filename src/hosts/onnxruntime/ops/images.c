/* Convolution and pooling along one or two axes. Results are stored with their channels last. */
#include "tensors.h"

#include <string.h>

enum {
    BATCH,
    CHANNELS,
    ROWS,
    COLUMNS,
    IMAGE_RANK,
};

/* A signal is an image of one row. */
static clatch_tensor *as_image(struct recorder *recorder, clatch_tensor *x)
{
    if (clatch_tensor_rank(x) == IMAGE_RANK - 1)
        return insert_axis(recorder, x, ROWS);
    if (clatch_tensor_rank(x) != IMAGE_RANK)
        refuse(recorder, "an input has %d axes, and not 3 or 4", clatch_tensor_rank(x));
    return x;
}

static int spatial_rank(struct recorder *recorder)
{
    return clatch_tensor_rank(input(recorder, 0)) - ROWS;
}

static int32_t narrow(struct recorder *recorder, const char *name, int64_t value, int64_t least)
{
    if (value >= least && value <= INT32_MAX)
        return (int32_t)value;
    refuse(recorder, "its %s are out of range", name);
    return (int32_t)least;
}

/* The entry for rows (0) or columns (1) in one of the attribute's lists of spatial axes. */
static int32_t setting(struct recorder *recorder, const char *name, int list, int side,
                       int32_t neutral)
{
    const struct integers values = integers_attribute(recorder->node, name);
    const int rank = spatial_rank(recorder), axis = side - (2 - rank);
    if (!values.count || axis < 0 || recorder->failure)
        return neutral;
    if (list * rank + axis < values.count)
        return narrow(recorder, name, values.items[list * rank + axis], neutral);
    refuse(recorder, "it has too few %s", name);
    return neutral;
}

static void lay_out_side(struct recorder *recorder, clatch_window *window, int side, int64_t length,
                         int32_t taps)
{
    const char *padding = text_attribute(recorder->node, "auto_pad", "NOTSET");
    const int64_t stride = window->stride[side] = setting(recorder, "strides", 0, side, 1);
    window->dilation[side] = setting(recorder, "dilations", 0, side, 1);
    const int64_t reach = (int64_t)window->dilation[side] * (taps - 1) + 1;
    if (strncmp(padding, "SAME", strlen("SAME")) == 0) {
        const int64_t missing = (ceil_div(length, stride) - 1) * stride + reach - length;
        const int32_t total = narrow(recorder, "pads", max_i64(missing, 0), 0);
        window->padding_before[side] = total / 2 + (strcmp(padding, "SAME_LOWER") == 0) * total % 2;
        window->padding_after[side] = total - window->padding_before[side];
    } else if (strcmp(padding, "VALID") != 0) {
        window->padding_before[side] = setting(recorder, "pads", 0, side, 0);
        window->padding_after[side] = setting(recorder, "pads", 1, side, 0);
    }
}

static clatch_window window_over(struct recorder *recorder, const clatch_tensor *x,
                                 const int32_t *taps)
{
    clatch_window window = CLATCH_WINDOW_INIT;
    for (int side = 0; side < 2; side++)
        lay_out_side(recorder, &window, side, clatch_length_fix(lengths_of(x).lengths[ROWS + side]),
                     taps[side]);
    return window;
}

static clatch_tensor *as_result(struct recorder *recorder, clatch_tensor *out)
{
    return spatial_rank(recorder) == 1 ? remove_axis(recorder, out, ROWS) : out;
}

static clatch_tensor *record_conv(struct recorder *recorder)
{
    const clatch_tensor *x = as_image(recorder, product_input(recorder, 0)),
                        *filters = as_image(recorder, product_input(recorder, 1));
    const struct shape shape = shape_of(filters);
    const int32_t taps[] = {narrow(recorder, "filters", shape.lengths[ROWS], 1),
                            narrow(recorder, "filters", shape.lengths[COLUMNS], 1)};
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_CHANNELS_LAST);
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    options.bias = input(recorder, 2);
    options.window = window_over(recorder, x, taps);
    options.groups = integer_attribute(recorder->node, "group", 1);
    check(recorder, clatch_conv2d(recorder->stream, out, x, filters, &options));
    return as_result(recorder, out);
}

static clatch_tensor *record_pool(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *x = as_image(recorder, input(recorder, 0));
    const int32_t taps[] = {setting(recorder, "kernel_shape", 0, 0, 1),
                            setting(recorder, "kernel_shape", 0, 1, 1)};
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.round_up = integer_attribute(node, "ceil_mode", 0) != 0;
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_CHANNELS_LAST);
    options.window = window_over(recorder, x, taps);
    const clatch_pooling pooling = integer_attribute(node, "count_include_pad", 0)
                                       ? CLATCH_POOL_MEAN_WITH_PADDING
                                       : (clatch_pooling)node->operation->variant;
    check(recorder, clatch_pool2d(recorder->stream, pooling, out, x, taps[0], taps[1], &options));
    return as_result(recorder, out);
}

static bool has_flat_window(const struct node *node)
{
    const int listed = integers_attribute(node, "kernel_shape").count;
    const int rank = listed ? listed : node->inputs.items[node->inputs.count > 1]->rank - ROWS;
    return (rank == 1 || rank == 2) && has_one_output(node);
}

/* With automatic padding, ONNX's texts and runtimes differ on what ceil_mode does. */
static bool accepts_pool(const struct node *node)
{
    return has_flat_window(node) &&
           (!integer_attribute(node, "ceil_mode", 0) ||
            strcmp(text_attribute(node, "auto_pad", "NOTSET"), "NOTSET") == 0);
}

const struct operation image_operations[] = {
    {"AveragePool", 7, FLOAT_TYPES, record_pool, CLATCH_POOL_MEAN, .accepts = accepts_pool},
    {"Conv", 1, FLOAT_TYPES, record_conv, .accepts = has_flat_window, .summed_axis = CHANNELS,
     .growth = SUMS_PRODUCTS},
    {"MaxPool", 1, FLOAT_TYPES, record_pool, CLATCH_POOL_MAX, .accepts = accepts_pool},
    {0},
};
