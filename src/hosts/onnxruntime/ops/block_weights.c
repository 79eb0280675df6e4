/* Float products and gathers with weights that are quantised in blocks. */
#include "affine.h"

enum {
    /* MatMulNBits' accuracy at which its input may be rounded to 8 bits. */
    INT8_ACCURACY = 4,
    FP16_ACCURACY = 2,
};

enum {
    PRODUCT_CODES = 1,
    PRODUCT_SCALES,
    PRODUCT_ZEROS,
    PRODUCT_GROUPS,
    PRODUCT_BIAS,
};

enum {
    TABLE_CODES,
    TABLE_INDICES,
    TABLE_SCALES,
    TABLE_ZEROS,
};

static int bits_attribute(const struct node *node)
{
    return (int)integer_attribute(node, "bits", 4);
}

static bool has_known_bits(const struct node *node)
{
    const int64_t bits = integer_attribute(node, "bits", 4);
    return bits == 2 || bits == 4 || bits == 8;
}

/* Bytes that hold several codes, as that many of them along the last axis. */
static clatch_tensor *unpack_rows(struct recorder *recorder, const clatch_tensor *bytes,
                                  int64_t length)
{
    const clatch_tensor *codes = unpack_bits(recorder, bytes, bits_attribute(recorder->node));
    return slice(recorder, codes, clatch_tensor_rank(codes) - 1, 0, length, 1);
}

static clatch_tensor *as_rows(struct recorder *recorder, int index, int64_t rows)
{
    const clatch_tensor *x = input(recorder, index);
    return reshape(recorder, x, (struct shape){2, {rows, clatch_tensor_element_count(x) / rows}});
}

static clatch_tensor *middle_code(struct recorder *recorder)
{
    return filled(recorder, CLATCH_F32, (struct shape){0},
                  1 << (bits_attribute(recorder->node) - 1));
}

static struct affine product_weights(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const int64_t rows = integer_attribute(node, "N", 0), length = integer_attribute(node, "K", 0);
    struct affine affine = {unpack_rows(recorder, as_rows(recorder, PRODUCT_CODES, rows), length),
                            as_rows(recorder, PRODUCT_SCALES, rows), .bits = bits_attribute(node),
                            .axis = 1, .block = integer_attribute(node, "block_size", 0)};
    affine.zeros = input(recorder, PRODUCT_ZEROS) ? as_rows(recorder, PRODUCT_ZEROS, rows)
                                                  : middle_code(recorder);
    if (clatch_tensor_dtype(affine.zeros) == CLATCH_U8)
        affine.zeros = unpack_rows(recorder, affine.zeros, shape_of(affine.scales).lengths[1]);
    return affine;
}

static clatch_tensor *pack_product_weights(struct recorder *recorder)
{
    const struct affine affine = product_weights(recorder);
    return pack_matrix(recorder, &affine, 1);
}

static bool has_whole_blocks(const struct node *node)
{
    return integer_attribute(node, "K", 0) % PACKED_BLOCK == 0 &&
           integer_attribute(node, "block_size", 0) % PACKED_BLOCK == 0;
}

static clatch_tensor *record_product(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const int64_t accuracy = integer_attribute(node, "accuracy_level", 0);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.bias = input(recorder, PRODUCT_BIAS);
    if (accuracy == INT8_ACCURACY)
        options.precision = CLATCH_PRECISION_NARROW;
    const struct affine affine = node->is_packed ? (struct affine){0} : product_weights(recorder);
    clatch_tensor *weights =
        node->is_packed ? input(recorder, PRODUCT_CODES) : dequantise(recorder, &affine);
    const bool suits_f16 =
        accuracy == FP16_ACCURACY || (!accuracy && node->inputs.items[0]->dtype == CLATCH_F16);
    return multiply_packed(recorder, output_type(recorder, 0), product_input(recorder, 0), weights,
                           options, suits_f16);
}

static bool has_plain_blocks(const struct node *node)
{
    return has_known_bits(node) && integer_attribute(node, "N", 0) > 0 &&
           integer_attribute(node, "K", 0) > 0 && integer_attribute(node, "block_size", 0) > 0 &&
           node->inputs.items[PRODUCT_CODES]->dtype == CLATCH_U8 &&
           stated_count(node->inputs.items[PRODUCT_CODES]) != 0 &&
           !value_at(&node->inputs, PRODUCT_GROUPS) &&
           !integer_attribute(node, "weight_prepacked", 0);
}

/* A table of bytes has several codes in each, and one of 4-bit integers its own shape. */
static struct affine table_weights(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    struct affine affine = {codes_of(recorder, TABLE_CODES), input(recorder, TABLE_SCALES),
                            codes_of(recorder, TABLE_ZEROS), .bits = 4,
                            .block = integer_attribute(node, "block_size", 128)};
    const int rank = clatch_tensor_rank(affine.codes);
    affine.axis = resolve_axis(recorder, integer_attribute(node, "quantize_axis", 1), rank);
    if (node->inputs.items[TABLE_CODES]->has_nibbles)
        return affine;
    affine.bits = bits_attribute(node);
    affine.codes = unpack_bits(recorder, affine.codes, affine.bits);
    affine.zeros = affine.zeros ? unpack_rows(recorder, affine.zeros,
                                              shape_of(affine.scales).lengths[rank ? rank - 1 : 0])
                                : middle_code(recorder);
    return affine;
}

static clatch_tensor *pack_table(struct recorder *recorder)
{
    const struct affine affine = table_weights(recorder);
    return pack_matrix(recorder, &affine, 1);
}

static bool has_rows_of_blocks(const struct node *node)
{
    const struct value *table = node->inputs.items[TABLE_CODES];
    const int64_t per_element = table->has_nibbles ? 1 : 8 / bits_attribute(node);
    return table->rank == 2 && stated_count(table) > 0 &&
           table->shape[1] * per_element % PACKED_BLOCK == 0 &&
           integer_attribute(node, "block_size", 128) % PACKED_BLOCK == 0 &&
           (integer_attribute(node, "quantize_axis", 1) & 1);
}

/* An index outside the table gives zeros. */
static clatch_tensor *record_gather(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const struct affine affine = node->is_packed ? (struct affine){0} : table_weights(recorder);
    const clatch_tensor *table =
        node->is_packed ? input(recorder, TABLE_CODES) : dequantise(recorder, &affine);
    const struct shape stored = shape_of(table);
    clatch_tensor *indices = input(recorder, TABLE_INDICES);
    struct shape shape = lengths_of(indices);
    indices = reshape(recorder, cast(recorder, indices, CLATCH_I64),
                      (struct shape){1, {span(shape, 0, shape.rank)}});
    indices =
        APPLY(recorder, CLATCH_OP_WHERE, TENSOR(unary(recorder, CLATCH_OP_SIGNBIT, indices)),
              TENSOR(APPLY(recorder, CLATCH_OP_ADD, TENSOR(indices), INTEGER(stored.lengths[0]))),
              TENSOR(indices));
    const struct shape rows = {2, {stored.lengths[0], span(stored, 1, stored.rank)}};
    clatch_tensor *out =
        new_result(recorder, node->outputs.items[0]->dtype, CLATCH_ORDER_ROW_MAJOR);
    check(recorder,
          clatch_gather_rows(recorder->stream, out, reshape(recorder, table, rows), indices));
    for (int axis = 1; axis < stored.rank; axis++)
        append_axis(recorder, &shape, stored.lengths[axis]);
    return reshape(recorder, out, shape);
}

static bool gathers_rows(const struct node *node)
{
    return has_known_bits(node) && integer_attribute(node, "block_size", 128) > 0 &&
           integer_attribute(node, "gather_axis", 0) == 0;
}

const struct operation block_weight_operations[] = {
    {MICROSOFT "GatherBlockQuantized", 1, BYTE_TYPES, record_gather, .takes_nibbles = true,
     .growth = NORMALISES, .accepts = gathers_rows,
     KNOWS("bits block_size gather_axis quantize_axis", 4, 1), .pack = pack_table,
     .packs = has_rows_of_blocks,
     .packed_inputs = INPUT(TABLE_CODES) | INPUT(TABLE_SCALES) | INPUT(TABLE_ZEROS)},
    {MICROSOFT "MatMulNBits", 1, FLOAT_TYPES, record_product, .growth = SUMS_PRODUCTS,
     .accepts = has_plain_blocks,
     KNOWS("K N accuracy_level bits block_size weight_prepacked", PRODUCT_BIAS + 1, 1),
     .pack = pack_product_weights, .packs = has_whole_blocks,
     .packed_inputs = INPUT(PRODUCT_CODES) | INPUT(PRODUCT_SCALES) | INPUT(PRODUCT_ZEROS)},
    {0},
};
