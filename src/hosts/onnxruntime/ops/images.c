/* Convolutions. Results are stored with their channels last. */
#include "images.h"

#include <string.h>

static clatch_conv2d_options options_for(const struct recorder *recorder,
                                         const struct slides *slides, const clatch_tensor *bias)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    options.bias = bias;
    options.window = plane_window(slides);
    options.groups = integer_attribute(recorder->node, "group", 1);
    return options;
}

clatch_tensor *convolve(struct recorder *recorder, clatch_tensor *x, clatch_tensor *filters,
                        const clatch_tensor *bias, clatch_dtype dtype)
{
    const struct slides slides = padded_slides(recorder, x, filters);
    const clatch_conv2d_options options = options_for(recorder, &slides, bias);
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_CHANNELS_LAST);
    x = as_image(recorder, x);
    filters = as_image(recorder, filters);
    check(recorder, slides.first_side
                        ? clatch_conv2d(recorder->stream, out, x, filters, &options)
                        : clatch_conv3d(recorder->stream, out, x, filters, slides.along, &options));
    return from_image(recorder, out, &slides);
}

static clatch_tensor *record_conv(struct recorder *recorder)
{
    clatch_tensor *x = product_input(recorder, 0), *filters = product_input(recorder, 1);
    return convolve(recorder, x, filters, input(recorder, 2), output_type(recorder, 0));
}

/* The filters have their channels last too. */
static clatch_tensor *record_channels_last(struct recorder *recorder)
{
    clatch_tensor *x = product_input(recorder, 0), *filters = product_input(recorder, 1);
    const int last = clatch_tensor_rank(x) - 1;
    x = move_axis(recorder, x, last, CHANNELS);
    filters = move_axis(recorder, filters, clatch_tensor_rank(filters) - 1, CHANNELS);
    return move_axis(recorder,
                     convolve(recorder, x, filters, input(recorder, 2), output_type(recorder, 0)),
                     CHANNELS, last);
}

/* Here padding cuts the result. What `output_padding` or a larger `output_shape` adds is at the
 * end. */
static void cut_side(struct recorder *recorder, struct slides *slides, int side)
{
    const struct node *node = recorder->node;
    const int listed = integers_attribute(node, "output_shape").count,
              count = MOST_SIDES - slides->first_side, at = side - slides->first_side;
    clatch_slide *slide = &slides->along[side];
    const int64_t length = slides->lengths[side],
                  added = listed_setting(recorder, "output_padding", at, 0),
                  whole = (length - 1) * slide->stride + window_reach(slides, side) + added;
    int64_t after = slide->padding_after;
    if (listed || pads_to_the_same_size(node)) {
        const int first = listed == FIRST_SPATIAL + count ? FIRST_SPATIAL : 0;
        const int64_t wanted = listed ? listed_setting(recorder, "output_shape", first + at, 0)
                                      : min_i64(length * slide->stride, whole);
        const int32_t total = in_32_bits(recorder, "pads", max_i64(whole - wanted, 0), 0);
        const bool ends_with_more = strcmp(text_attribute(node, "auto_pad", ""), "SAME_UPPER") == 0;
        slide->padding_before = ends_with_more ? total / 2 : total - total / 2;
        after = whole - wanted - slide->padding_before;
    }
    slide->padding_after = in_32_bits(recorder, "pads", after - added, -INT32_MAX);
}

static clatch_tensor *record_transposed(struct recorder *recorder)
{
    clatch_tensor *x = product_input(recorder, 0), *filters = product_input(recorder, 1);
    struct slides slides = stated_slides(recorder, x, filters);
    for (int side = slides.first_side; side < MOST_SIDES; side++)
        cut_side(recorder, &slides, side);
    const clatch_conv2d_options options = options_for(recorder, &slides, input(recorder, 2));
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_CHANNELS_LAST);
    clatch_stream *stream = recorder->stream;
    x = as_image(recorder, x);
    filters = as_image(recorder, filters);
    check(recorder, slides.first_side
                        ? clatch_conv_transpose2d(stream, out, x, filters, &options)
                        : clatch_conv_transpose3d(stream, out, x, filters, slides.along, &options));
    return from_image(recorder, out, &slides);
}

static bool accepts_conv(const struct node *node)
{
    return accepts_filters(node, 1);
}

static clatch_tensor *clip(struct recorder *recorder, const clatch_tensor *x, const float *bounds)
{
    return APPLY(recorder, CLATCH_OP_CLIP, TENSOR(x), REAL(bounds[0]), REAL(bounds[1]));
}

static clatch_tensor *hard_sigmoid(struct recorder *recorder, const clatch_tensor *x,
                                   const float *line)
{
    return clip(recorder, scale(recorder, x, line[0], line[1]), (const float[]){0, 1});
}

static clatch_tensor *leaky_relu(struct recorder *recorder, const clatch_tensor *x,
                                 const float *slope)
{
    return bend(recorder, x, scale(recorder, x, *slope, 0));
}

struct activation {
    const char *name;
    clatch_op op;
    size_t parameter_count;
    clatch_tensor *(*apply)(struct recorder *recorder, const clatch_tensor *x,
                            const float *parameters);
};

/* NULL if it is unknown, or has other parameters. */
static const struct activation *activation_of(const struct node *node)
{
    static const struct activation activations[] = {
        {"", .op = CLATCH_OP_POSITIVE},
        {"Relu", .op = CLATCH_OP_RELU},
        {"Sigmoid", .op = CLATCH_OP_SIGMOID},
        {"Tanh", .op = CLATCH_OP_TANH},
        {"Clip", .parameter_count = 2, clip},
        {"HardSigmoid", .parameter_count = 2, hard_sigmoid},
        {"LeakyRelu", .parameter_count = 1, leaky_relu},
    };
    const struct attribute *parameters = find_attribute(node, "activation_params");
    for (size_t at = 0; at < COUNT_OF(activations); at++)
        if (strcmp(text_attribute(node, "activation", ""), activations[at].name) == 0 &&
            (parameters ? parameters->bytes : 0) == activations[at].parameter_count * sizeof(float))
            return &activations[at];
    return NULL;
}

static bool accepts_fused(const struct node *node)
{
    return accepts_conv(node) && activation_of(node);
}

static clatch_tensor *record_fused(struct recorder *recorder)
{
    const struct activation *activation = activation_of(recorder->node);
    const clatch_tensor *x = record_conv(recorder);
    if (input(recorder, 3))
        x = binary(recorder, CLATCH_OP_ADD, x, input(recorder, 3));
    return activation->apply
               ? activation->apply(recorder, x,
                                   find_attribute(recorder->node, "activation_params")->data)
               : unary(recorder, activation->op, x);
}

#define CONV_ATTRIBUTES "auto_pad dilations group kernel_shape pads strides"

const struct operation image_operations[] = {
    {"Conv", 1, FLOAT_TYPES, record_conv, .accepts = accepts_conv, .summed_axis = CHANNELS,
     .growth = SUMS_PRODUCTS},
    {"ConvTranspose", 1, FLOAT_TYPES, record_transposed, .accepts = accepts_conv,
     .growth = SUMS_PRODUCTS},
    {MICROSOFT "FusedConv", 1, FLOAT_TYPES, record_fused, .accepts = accepts_fused,
     .summed_axis = CHANNELS, .growth = SUMS_PRODUCTS,
     KNOWS(CONV_ATTRIBUTES " activation activation_params", 4, 1)},
    {MICROSOFT "NhwcConv", 1, FLOAT_TYPES, record_channels_last, .accepts = accepts_conv,
     .growth = SUMS_PRODUCTS, KNOWS(CONV_ATTRIBUTES, 3, 1)},
    {0},
};
