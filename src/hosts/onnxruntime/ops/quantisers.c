/* Operators that go to and from quantised values. */
#include "affine.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    ONNX_FLOAT = 1,
};

static struct affine stated_affine(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const int64_t axis = integer_attribute(node, "axis", 1);
    struct affine affine = affine_inputs(
        recorder, 0, (int)max_i64(-CLATCH_MAX_RANK - 1, min_i64(axis, CLATCH_MAX_RANK)));
    affine.block = integer_attribute(node, "block_size", 0);
    return affine;
}

/* An f16 input is rounded first, as the host's own operator gets it. */
static clatch_tensor *record_quantise(struct recorder *recorder)
{
    const struct affine affine = stated_affine(recorder);
    const clatch_tensor *scales = spread(recorder, &affine, affine.scales),
                        *zeros = spread(recorder, &affine, affine.zeros);
    clatch_tensor *x = cast(recorder, affine.codes, recorder->node->inputs.items[0]->dtype);
    return round_to_codes(
        recorder, binary(recorder, CLATCH_OP_DIVIDE, cast(recorder, x, CLATCH_F32), scales), zeros);
}

static bool has_blocks_or_none(const struct node *node)
{
    return integer_attribute(node, "block_size", 0) >= 0;
}

static bool divides_in_f32(const struct node *node)
{
    const int64_t precision = integer_attribute(node, "precision", 0);
    return (!precision || precision == ONNX_FLOAT) && has_blocks_or_none(node);
}

static clatch_tensor *record_dequantise(struct recorder *recorder)
{
    const struct affine affine = stated_affine(recorder);
    return cast(recorder, dequantise(recorder, &affine), recorder->node->outputs.items[0]->dtype);
}

/* The axis that the node's only reader sums over, if that is a product with it as weights. */
static int summed_axis(const struct node *node)
{
    const struct value *output = node->outputs.items[0];
    const struct node *reader = only_reader(output);
    const bool is_product = reader && reader->is_onnx &&
                            (!strcmp(reader->type, "MatMul") || !strcmp(reader->type, "Gemm"));
    return is_product && reader->inputs.items[1] == output
               ? integer_attribute(reader, "transB", 0) != 0
               : -1;
}

static bool gives_packed_weights(const struct node *node)
{
    const int summed = summed_axis(node);
    if (summed < 0 || !fills_blocks(node->inputs.items[0], summed))
        return false;
    const int64_t block = integer_attribute(node, "block_size", 0);
    return stated_count(node->inputs.items[1]) == 1 ||
           (integer_attribute(node, "axis", 1) & 1) != summed ||
           (block && block % PACKED_BLOCK == 0);
}

/* Biases are expanded once, since they are small. Other weights are expanded in each run. */
static bool is_done_once(const struct node *node)
{
    const int rank = node->inputs.items[0]->rank;
    return gives_packed_weights(node) ||
           ((rank == 0 || rank == 1) && only_reader(node->outputs.items[0]));
}

static clatch_tensor *pack_dequantised(struct recorder *recorder)
{
    if (!gives_packed_weights(recorder->node))
        return record_dequantise(recorder);
    const struct affine affine = stated_affine(recorder);
    return pack_matrix(recorder, &affine, summed_axis(recorder->node));
}

static clatch_tensor *record_quantise_by_range(struct recorder *recorder)
{
    const struct affine affine = quantise_by_range(recorder, input(recorder, 0));
    set_output(recorder, 1, affine.scales);
    set_output(recorder, 2, affine.zeros);
    return affine.codes;
}

static clatch_tensor *values_from(struct recorder *recorder, int first)
{
    const struct affine affine = affine_inputs(recorder, first, -1);
    return dequantise(recorder, &affine);
}

/* Each input, and then the output, has a scale and a zero after it. */
static clatch_tensor *record_op(struct recorder *recorder)
{
    const clatch_op op = (clatch_op)recorder->node->operation->variant;
    clatch_input inputs[2];
    for (int index = 0; index < clatch_op_arity(op); index++)
        inputs[index] = TENSOR(values_from(recorder, 3 * index));
    return requantise(recorder, apply(recorder, op, inputs), 3 * clatch_op_arity(op));
}

static clatch_tensor *record_leaky_relu(struct recorder *recorder)
{
    const clatch_tensor *x = values_from(recorder, 0),
                        *leak =
                            scale(recorder, x, real_attribute(recorder->node, "alpha", 0.01), 0);
    return requantise(recorder,
                      APPLY(recorder, CLATCH_OP_WHERE,
                            TENSOR(unary(recorder, CLATCH_OP_SIGNBIT, x)), TENSOR(leak), TENSOR(x)),
                      3);
}

static clatch_tensor *record_global_mean(struct recorder *recorder)
{
    const clatch_tensor *x = values_from(recorder, 0);
    const int channels =
        resolve_axis(recorder, integer_attribute(recorder->node, "channels_last", 0) ? -1 : 1,
                     clatch_tensor_rank(x));
    return requantise(
        recorder, reduce(recorder, CLATCH_REDUCE_MEAN, CLATCH_F32, x, ~(1u | 1u << channels)), 3);
}

/* The output's scale and zero come first. */
static clatch_tensor *record_concat(struct recorder *recorder)
{
    const int count = (recorder->node->inputs.count - 2) / 3;
    const clatch_tensor **parts = allocated(recorder, calloc((size_t)count + 1, sizeof(void *)));
    if (!parts)
        return NULL;
    for (int part = 0; part < count; part++)
        parts[part] = requantise(recorder, values_from(recorder, 2 + 3 * part), 0);
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_OF_INPUT);
    const int axis = resolve_axis(recorder, integer_attribute(recorder->node, "axis", 0),
                                  clatch_tensor_rank(parts[0]));
    check(recorder, clatch_concat(recorder->stream, out, (size_t)count, parts, axis));
    free((void *)parts);
    return out;
}

#define QUANTISES .record = record_quantise, .takes_nibbles = true, .accepts = divides_in_f32
#define DEQUANTISES                                                                    \
    .record = record_dequantise, .takes_nibbles = true, .accepts = has_blocks_or_none, \
    .growth = NORMALISES, .pack = pack_dequantised, .packs = is_done_once,             \
    .packed_inputs = ALL_INPUTS

const struct operation quantiser_operations[] = {
    {"DequantizeLinear", 10, INTEGER_TYPES, DEQUANTISES},
    {"DynamicQuantizeLinear", 11, 1 << CLATCH_F32, .record = record_quantise_by_range},
    {"QuantizeLinear", 10, FLOAT_TYPES | 1 << CLATCH_I32, QUANTISES},
    {MICROSOFT "DequantizeLinear", 1, INTEGER_TYPES, DEQUANTISES, KNOWS("axis", 3, 1)},
    {MICROSOFT "QLinearAdd", 1, BYTE_TYPES, record_op, CLATCH_OP_ADD, KNOWS("", 8, 1)},
    {MICROSOFT "QLinearConcat", 1, FLOAT_TYPES, record_concat, KNOWS("axis", INT_MAX, 1)},
    {MICROSOFT "QLinearGlobalAveragePool", 1, BYTE_TYPES, record_global_mean,
     KNOWS("channels_last", 5, 1)},
    {MICROSOFT "QLinearLeakyRelu", 1, BYTE_TYPES, record_leaky_relu, KNOWS("alpha", 5, 1)},
    {MICROSOFT "QLinearMul", 1, BYTE_TYPES, record_op, CLATCH_OP_MULTIPLY, KNOWS("", 8, 1)},
    {MICROSOFT "QLinearSigmoid", 1, BYTE_TYPES, record_op, CLATCH_OP_SIGMOID, KNOWS("", 5, 1)},
    {MICROSOFT "QuantizeLinear", 1, FLOAT_TYPES, QUANTISES, KNOWS("axis", 3, 1)},
    {0},
};
