/* Norms over channels and their groups, and the other parts of ONNX Runtime's diffusion models. */
#include "channels.h"

#include "images.h"

#include <string.h>

static bool is_beside(const struct node *node, const char *type, const struct node *norm)
{
    return node && node->is_onnx && strcmp(node->type, type) == 0 && node->leg == norm->leg &&
           !node->runs_on_host;
}

int64_t groups_between_reshapes(const struct node *norm)
{
    if (!is_beside(norm, "InstanceNormalization", norm))
        return 0;
    const struct value *x = norm->inputs.items[0], *y = norm->outputs.items[0];
    const bool is_between = only_reader(x) == norm && is_beside(x->producer, "Reshape", norm) &&
                            stated_count(x->producer->inputs.items[1]) == FIRST_SPATIAL + 1 &&
                            is_beside(only_reader(y), "Reshape", norm);
    return is_between ? max_i64(stated_count(norm->inputs.items[1]), 0) : 0;
}

/* In f32, so that what follows can join its last pass. */
static clatch_tensor *normalise(struct recorder *recorder, const clatch_tensor *x, int64_t groups,
                                const clatch_tensor *weight, const clatch_tensor *bias)
{
    clatch_tensor *out = new_result(recorder, CLATCH_F32, CLATCH_ORDER_OF_INPUT);
    const double epsilon = real_attribute(recorder->node, "epsilon", 1e-5);
    return result(recorder,
                  clatch_group_norm(recorder->stream, out, x, groups, weight, bias, epsilon), out);
}

/* Applied like this, a weight and a bias in f16 give a result in f16 that is no cast. */
static clatch_tensor *normalise_and_weigh(struct recorder *recorder, int64_t groups)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct shape image = lengths_of(x);
    const struct shape by_channel = {image.rank - CHANNELS,
                                     {image.lengths[CHANNELS], 1, 1, 1, 1, 1, 1}};
    clatch_tensor *out = normalise(recorder, x, groups, NULL, NULL);
    if (!out)
        return NULL;
    out = binary(recorder, CLATCH_OP_MULTIPLY, out,
                 reshape(recorder, input(recorder, 1), by_channel));
    out = binary(recorder, CLATCH_OP_ADD, out, reshape(recorder, input(recorder, 2), by_channel));
    return as_output(recorder, out, 0);
}

static clatch_tensor *normalise_groups(struct recorder *recorder, int64_t groups)
{
    const clatch_tensor *x = input(recorder, 0);
    return as_output(recorder,
                     normalise(recorder, x, groups, input(recorder, 1), input(recorder, 2)), 0);
}

static clatch_tensor *record_instance_norm(struct recorder *recorder)
{
    const int64_t groups = groups_between_reshapes(recorder->node),
                  channels = clatch_length_fix(lengths_of(input(recorder, 0)).lengths[CHANNELS]);
    return groups ? normalise_groups(recorder, groups)
                  : normalise_and_weigh(recorder, max_i64(channels, 1));
}

static clatch_tensor *record_group_norm(struct recorder *recorder)
{
    enum {
        /* Before it, the weight and the bias are those of groups. */
        BY_CHANNEL_OPSET = 21
    };
    const int64_t groups = integer_attribute(recorder->node, "num_groups", 0);
    return recorder->node->version < BY_CHANNEL_OPSET ? normalise_groups(recorder, groups)
                                                      : normalise_and_weigh(recorder, groups);
}

static bool has_a_spare_axis(const struct node *node)
{
    return node->inputs.items[0]->rank < CLATCH_MAX_RANK;
}

static bool has_channels_last(const struct node *node)
{
    return integer_attribute(node, "channels_last", 1);
}

static bool accepts_activated(const struct node *node)
{
    const int64_t activation = integer_attribute(node, "activation", 0);
    return (activation == 0 || activation == 1) && has_a_spare_axis(node) &&
           (has_channels_last(node) || !value_at(&node->inputs, 3));
}

static clatch_tensor *record_activated_norm(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    clatch_tensor *x = input(recorder, 0), *skip = input(recorder, 3);
    const int channels = has_channels_last(node) ? clatch_tensor_rank(x) - 1 : CHANNELS;
    /* It may lack the sides. */
    while (clatch_tensor_rank(skip) > CHANNELS && clatch_tensor_rank(skip) < clatch_tensor_rank(x))
        skip = insert_axis(recorder, skip, 1);
    if (skip)
        x = binary(recorder, CLATCH_OP_ADD, x, skip);
    if (input(recorder, 4))
        x = binary(recorder, CLATCH_OP_ADD, x, input(recorder, 4));
    set_output(recorder, 1, x);
    x = normalise(recorder, move_axis(recorder, x, channels, CHANNELS),
                  integer_attribute(node, "groups", 0), input(recorder, 1), input(recorder, 2));
    if (integer_attribute(node, "activation", 0))
        x = unary(recorder, CLATCH_OP_SILU, x);
    return move_axis(recorder, cast(recorder, x, output_type(recorder, 0)), CHANNELS, channels);
}

static clatch_tensor *record_bias_add(struct recorder *recorder)
{
    const clatch_tensor *biased =
        binary(recorder, CLATCH_OP_ADD, input(recorder, 0), input(recorder, 1));
    return binary(recorder, CLATCH_OP_ADD, biased, input(recorder, 2));
}

static clatch_tensor *biased_half(struct recorder *recorder, int half)
{
    const clatch_tensor *x = input(recorder, 0), *bias = input(recorder, 1);
    const struct shape shape = lengths_of(x);
    const int64_t length = clatch_length_fix(shape.lengths[resolve_axis(recorder, -1, shape.rank)]);
    if (length % 2 || clatch_tensor_element_count(bias) != length)
        return refuse(recorder, "its rows and its bias must have one even length");
    return binary(recorder, CLATCH_OP_ADD, slice(recorder, x, -1, half * length / 2, length / 2, 1),
                  slice(recorder, bias, -1, half * length / 2, length / 2, 1));
}

static clatch_tensor *record_split_gelu(struct recorder *recorder)
{
    const clatch_tensor *gate = unary(recorder, CLATCH_OP_GELU, biased_half(recorder, 1));
    return binary(recorder, CLATCH_OP_MULTIPLY, biased_half(recorder, 0), gate);
}

/* The mean square of neighbouring channels is a pooling, with those as the height. */
static clatch_tensor *record_local_response(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    clatch_tensor *x = input(recorder, 0);
    const struct shape image = lengths_of(x);
    const int32_t size = in_32_bits(recorder, "sizes", integer_attribute(node, "size", 0), 1);
    const struct shape plane = {
        4,
        {image.lengths[BATCH], 1, image.lengths[CHANNELS], span(image, FIRST_SPATIAL, image.rank)}};
    const clatch_tensor *squares =
        reshape(recorder, unary(recorder, CLATCH_OP_SQUARE, widened(recorder, x)), plane);
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    options.window.padding_before[0] = (size - 1) / 2;
    options.window.padding_after[0] = size / 2;
    clatch_tensor *means = new_like(recorder, CLATCH_F32, plane, squares);
    check(recorder, clatch_pool2d(recorder->stream, CLATCH_POOL_MEAN_WITH_PADDING, means, squares,
                                  size, 1, &options));
    const clatch_tensor *bases =
        scale(recorder, reshape(recorder, means, image), real_attribute(node, "alpha", 1e-4),
              real_attribute(node, "bias", 1));
    const clatch_tensor *factors =
        APPLY(recorder, CLATCH_OP_POW, TENSOR(bases), REAL(-real_attribute(node, "beta", 0.75)));
    return as_output(recorder, binary(recorder, CLATCH_OP_MULTIPLY, x, factors), 0);
}

#define NORM_ATTRIBUTES "activation channels_last epsilon groups"

const struct operation channel_operations[] = {
    {"GroupNormalization", 18, FLOAT_TYPES, record_group_norm, .accepts = has_a_spare_axis,
     .growth = NORMALISES},
    {"InstanceNormalization", 6, FLOAT_TYPES, record_instance_norm, .accepts = has_a_spare_axis,
     .growth = NORMALISES},
    {"LRN", 1, FLOAT_TYPES, .record = record_local_response},
    {MICROSOFT "BiasAdd", 1, FLOAT_TYPES, record_bias_add, KNOWS("", 3, 1)},
    {MICROSOFT "BiasSplitGelu", 1, FLOAT_TYPES, record_split_gelu, KNOWS("", 2, 1)},
    {MICROSOFT "GroupNorm", 1, FLOAT_TYPES, record_activated_norm, .accepts = accepts_activated,
     .growth = NORMALISES, KNOWS(NORM_ATTRIBUTES, 3, 1)},
    {MICROSOFT "SkipGroupNorm", 1, FLOAT_TYPES, record_activated_norm, .accepts = accepts_activated,
     .growth = NORMALISES, KNOWS(NORM_ATTRIBUTES, 5, 2)},
    {0},
};
