/* Products and convolutions of bytes. Less their zeros, those are whole numbers that f16 holds, so
 * they go through the float kernels, whose sums are in f32. */
#include "affine.h"
#include "images.h"

#include <string.h>

enum {
    /* No operator has that input. */
    NONE = 30,
    LARGEST_FACTOR = 255,
    /* f32 holds every whole number up to this. */
    EXACT_SUM = 1 << 24,
};

struct factor_inputs {
    int codes, scales, zeros;
};

/* What each input of an operator is for. The output's zero follows its scale. */
static const struct roles {
    struct factor_inputs x, weights;
    int integer_bias, bias, output_scale;
    bool convolves;
} roles[] = {
    {{0, NONE, 2}, {1, NONE, 3}, NONE, NONE, NONE, false},
    {{0, NONE, 2}, {1, NONE, 3}, NONE, NONE, NONE, true},
    {{0, 1, 2}, {3, 4, 5}, NONE, NONE, 6, false},
    {{0, 1, 2}, {3, 4, 5}, 8, NONE, 6, true},
    {{0, 1, 2}, {3, 4, 5}, 6, NONE, 7, false},
    {{0, 2, 4}, {1, 3, 5}, NONE, 6, NONE, false},
    {{NONE, NONE, NONE}, {1, 2, 3}, NONE, 4, NONE, false},
};

/* The variants, in that order. */
enum {
    INTEGER_PRODUCT,
    INTEGER_CONV,
    QUANTISED_PRODUCT,
    QUANTISED_CONV,
    QUANTISED_GEMM,
    PRODUCT_TO_FLOAT,
    PRODUCT_OF_FLOATS,
};

static const struct roles *roles_of(const struct node *node)
{
    return &roles[node->operation->variant];
}

static int summed_axis(const struct node *node)
{
    return integer_attribute(node, "transB", 0) != 0;
}

/* Without its scales. */
static struct affine factor(struct recorder *recorder, struct factor_inputs inputs, int axis)
{
    return (struct affine){input(recorder, inputs.codes), NULL, input(recorder, inputs.zeros),
                           .bits = 8, .axis = axis};
}

static struct affine weights_of(struct recorder *recorder)
{
    const struct roles *own = roles_of(recorder->node);
    return factor(recorder, own->weights, own->convolves || summed_axis(recorder->node) ? 0 : -1);
}

static clatch_tensor *pack_weights(struct recorder *recorder)
{
    const struct affine weights = weights_of(recorder);
    return pack_matrix(recorder, &weights, summed_axis(recorder->node));
}

/* An i32 result is usually just cast to a float, and is then held as one. */
static bool must_be_exact(const struct node *node)
{
    const struct value *output = node->outputs.items[0];
    const struct node *reader = only_reader(output);
    return output->dtype == CLATCH_I32 && !(reader && strcmp(reader->type, "Cast") == 0 &&
                                            has_type(reader->outputs.items[0], FLOAT_TYPES));
}

static bool has_packable_weights(const struct node *node)
{
    return !must_be_exact(node) &&
           fills_blocks(node->inputs.items[roles_of(node)->weights.codes], summed_axis(node));
}

static clatch_tensor *multiply(struct recorder *recorder, clatch_tensor *x, clatch_tensor *weights)
{
    const struct node *node = recorder->node;
    x = cast(recorder, x, CLATCH_F16);
    if (roles_of(node)->convolves)
        return convolve(recorder, x, weights, NULL, CLATCH_F32);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_a = integer_attribute(node, "transA", 0) != 0;
    options.transpose_b = summed_axis(node);
    return node->is_packed ? multiply_packed(recorder, CLATCH_F32, x, weights, options, true)
                           : multiply_matrices(recorder, CLATCH_F32, x, weights, &options);
}

/* Long sums would round, so x goes in digits that are small enough. */
static clatch_tensor *multiply_exactly(struct recorder *recorder, clatch_tensor *x,
                                       clatch_tensor *weights)
{
    const struct shape shape = shape_of(weights);
    const int64_t terms = roles_of(recorder->node)->convolves
                              ? span(shape, 1, shape.rank)
                              : shape.lengths[shape.rank > 1 ? shape.rank - 2 : 0];
    int bits = 8;
    while (bits && terms > (EXACT_SUM >> bits) / LARGEST_FACTOR)
        bits--;
    if (!bits)
        return refuse(recorder, "it sums more than %d products", EXACT_SUM / 2 / LARGEST_FACTOR);
    x = cast(recorder, x, CLATCH_I32);
    clatch_tensor *sums = NULL;
    for (int shift = 0; shift < 8; shift += bits) {
        clatch_tensor *digits =
            APPLY(recorder, CLATCH_OP_BITWISE_RIGHT_SHIFT, TENSOR(x), INTEGER(shift));
        if (shift + bits < 8)
            digits =
                APPLY(recorder, CLATCH_OP_BITWISE_AND, TENSOR(digits), INTEGER((1 << bits) - 1));
        clatch_tensor *part = cast(recorder, multiply(recorder, digits, weights), CLATCH_I32);
        part = APPLY(recorder, CLATCH_OP_BITWISE_LEFT_SHIFT, TENSOR(part), INTEGER(shift));
        sums = sums ? binary(recorder, CLATCH_OP_ADD, sums, part) : part;
    }
    return sums;
}

/* An input with an entry for each channel or column of the sums, or with one for all. */
static clatch_tensor *by_column(struct recorder *recorder, clatch_tensor *sums, int index)
{
    const struct affine like = {sums, .axis = roles_of(recorder->node)->convolves ? 1 : -1};
    return spread(recorder, &like, input(recorder, index));
}

/* The scales are multiplied first, as in the host, so that ties round alike. */
static clatch_tensor *apply_scales(struct recorder *recorder, clatch_tensor *sums,
                                   clatch_tensor *x_scales)
{
    const struct roles *own = roles_of(recorder->node);
    const double alpha = real_attribute(recorder->node, "alpha", 1);
    clatch_tensor *scales = spread(recorder, &(struct affine){sums, .axis = -2}, x_scales);
    if (alpha != 1)
        scales = scale(recorder, scales, alpha, 0);
    scales = binary(recorder, CLATCH_OP_MULTIPLY, scales,
                    by_column(recorder, sums, own->weights.scales));
    const clatch_tensor *step = by_column(recorder, sums, own->output_scale),
                        *zero = by_column(recorder, sums, own->output_scale + 1),
                        *bias = by_column(recorder, sums, own->integer_bias);
    if (step)
        scales = binary(recorder, CLATCH_OP_DIVIDE, scales, step);
    if (bias)
        sums = binary(recorder, CLATCH_OP_ADD, sums, bias);
    sums = binary(recorder, CLATCH_OP_MULTIPLY, sums, scales);
    if (step)
        return round_to_codes(recorder, sums, zero);
    if (input(recorder, own->bias))
        sums = binary(recorder, CLATCH_OP_ADD, sums, input(recorder, own->bias));
    return as_output(recorder, sums, 0);
}

static clatch_tensor *record_product(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const struct roles *own = roles_of(node);
    const struct affine stored = weights_of(recorder);
    clatch_tensor *weights =
        node->is_packed ? stored.codes : cast(recorder, dequantise(recorder, &stored), CLATCH_F16);
    struct affine x = own->x.codes == NONE ? quantise_by_range(recorder, input(recorder, 0))
                                           : factor(recorder, own->x, -2);
    clatch_tensor *x_scales = x.scales ? x.scales : input(recorder, own->x.scales);
    x.scales = NULL;
    if (must_be_exact(node))
        return multiply_exactly(recorder, dequantise(recorder, &x), weights);
    clatch_tensor *sums = multiply(recorder, dequantise(recorder, &x), weights);
    return x_scales ? apply_scales(recorder, sums, x_scales) : sums;
}

static bool multiplies_bytes(const struct node *node)
{
    const struct roles *own = roles_of(node);
    return has_type(node->inputs.items[own->weights.codes], BYTE_TYPES) &&
           (!own->convolves || accepts_filters(node, own->weights.codes));
}

#define OF_BYTES(variant) \
    record_product, variant, .is_heavy = true, .growth = NORMALISES, .accepts = multiplies_bytes
#define PACKS(codes, zeros)                              \
    .pack = pack_weights, .packs = has_packable_weights, \
    .packed_inputs = INPUT(codes) | INPUT(zeros)

const struct operation integer_product_operations[] = {
    {"ConvInteger", 10, BYTE_TYPES, OF_BYTES(INTEGER_CONV), .summed_axis = 1},
    {"MatMulInteger", 10, BYTE_TYPES, OF_BYTES(INTEGER_PRODUCT), PACKS(1, 3)},
    {"QLinearConv", 10, BYTE_TYPES, OF_BYTES(QUANTISED_CONV)},
    {"QLinearMatMul", 10, BYTE_TYPES, OF_BYTES(QUANTISED_PRODUCT), PACKS(3, 5)},
    {MICROSOFT "DynamicQuantizeMatMul", 1, 1 << CLATCH_F32, OF_BYTES(PRODUCT_OF_FLOATS),
     PACKS(1, 3), KNOWS("", 5, 1)},
    {MICROSOFT "MatMulIntegerToFloat", 1, BYTE_TYPES, OF_BYTES(PRODUCT_TO_FLOAT), PACKS(1, 5),
     KNOWS("", 7, 1)},
    {MICROSOFT "QGemm", 1, BYTE_TYPES, OF_BYTES(QUANTISED_GEMM), PACKS(3, 5),
     KNOWS("alpha transA transB", 9, 1)},
    {0},
};
