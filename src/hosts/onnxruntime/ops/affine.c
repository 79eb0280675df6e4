#include "affine.h"

enum {
    BYTE_BITS = 8,
    NIBBLE_BITS = 4,
    HIGHEST_BYTE = 255,
    /* From here on, a product repays expanding its weights. */
    MANY_ROWS = 32,
    MOST_EXPANDED_WEIGHTS = 1 << 27,
};

static void update(struct recorder *recorder, clatch_op op, clatch_tensor *out,
                   const clatch_tensor *x, int64_t number)
{
    const clatch_input inputs[] = {TENSOR(x), INTEGER(number)};
    check(recorder, clatch_elementwise(recorder->stream, op, out, COUNT_OF(inputs), inputs));
}

clatch_tensor *unpack_bits(struct recorder *recorder, const clatch_tensor *bytes, int bits)
{
    struct shape shape = lengths_of(bytes);
    const int last = resolve_axis(recorder, -1, shape.rank), parts = BYTE_BITS / bits;
    const int64_t count = shape.lengths[last];
    shape.lengths[last] = computed(recorder, CLATCH_OP_MULTIPLY, count, parts);
    if (parts == 1)
        return reshape(recorder, bytes, shape);
    clatch_tensor *codes = new_like(recorder, CLATCH_U8, shape, NULL);
    for (int part = 0; part < parts; part++)
        update(recorder, CLATCH_OP_BITWISE_RIGHT_SHIFT,
               slice(recorder, codes, last, part, count, parts), bytes, (int64_t)part * bits);
    update(recorder, CLATCH_OP_BITWISE_AND, codes, codes, (1 << bits) - 1);
    return codes;
}

static struct shape stated_shape(struct recorder *recorder, const struct value *value)
{
    return shape_from(recorder, (struct integers){value->rank, value->shape});
}

clatch_tensor *codes_of(struct recorder *recorder, int index)
{
    const struct value *value = value_at(&recorder->node->inputs, index);
    if (!value || !value->has_nibbles)
        return input(recorder, index);
    const clatch_tensor *nibbles = unpack_bits(recorder, input(recorder, index), NIBBLE_BITS);
    clatch_tensor *codes = reshape(recorder, slice(recorder, nibbles, 0, 0, stated_count(value), 1),
                                   stated_shape(recorder, value));
    if (value->dtype == CLATCH_U8)
        return codes;
    /* This extends the sign. */
    const int64_t sign = 1 << (NIBBLE_BITS - 1);
    codes = APPLY(recorder, CLATCH_OP_BITWISE_XOR, TENSOR(codes), INTEGER(sign));
    return APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(cast(recorder, codes, CLATCH_I8)),
                 INTEGER(sign));
}

static int bits_of(const struct value *value)
{
    return value->has_nibbles ? NIBBLE_BITS
                              : BYTE_BITS * (int)clatch_dtype_block_bytes(value->dtype);
}

struct affine affine_inputs(struct recorder *recorder, int first, int axis)
{
    return (struct affine){codes_of(recorder, first), input(recorder, first + 1),
                           codes_of(recorder, first + 2),
                           bits_of(recorder->node->inputs.items[first]), .axis = axis};
}

static clatch_tensor *repeat_along(struct recorder *recorder, const clatch_tensor *x, int axis,
                                   int64_t times, int64_t length)
{
    struct shape shape = lengths_of(x);
    struct shape repeats = {3, {span(shape, 0, axis + 1), 1, span(shape, axis + 1, shape.rank)}};
    x = reshape(recorder, x, repeats);
    repeats.lengths[1] = computed(recorder, CLATCH_OP_MINIMUM, times, length);
    shape.lengths[axis] =
        computed(recorder, CLATCH_OP_MULTIPLY, shape.lengths[axis], repeats.lengths[1]);
    return slice(recorder, reshape(recorder, expand(recorder, x, repeats), shape), axis, 0, length,
                 1);
}

/* For codes of that shape. */
static clatch_tensor *spread_over(struct recorder *recorder, clatch_tensor *entries,
                                  struct shape shape, int axis, int64_t block)
{
    if (!entries)
        return NULL;
    entries = cast(recorder, entries, CLATCH_F32);
    const struct shape own = lengths_of(entries);
    if (span(own, 0, own.rank) == 1)
        return reshape(recorder, entries, (struct shape){0});
    if (own.rank != 1 && !block)
        return entries;
    axis = resolve_axis(recorder, axis, shape.rank);
    if (block)
        return own.rank == shape.rank
                   ? repeat_along(recorder, entries, axis, block, shape.lengths[axis])
                   : refuse(recorder, "its blocks' scales do not have the axes of its codes");
    for (int inner = axis + 1; inner < shape.rank; inner++)
        entries = insert_axis(recorder, entries, 1);
    return entries;
}

clatch_tensor *spread(struct recorder *recorder, const struct affine *affine,
                      clatch_tensor *entries)
{
    return spread_over(recorder, entries, lengths_of(affine->codes), affine->axis, affine->block);
}

/* The scales and zeros come first, so that the steps on the codes are neighbours and fuse. */
clatch_tensor *dequantise(struct recorder *recorder, const struct affine *affine)
{
    const clatch_tensor *zeros = spread(recorder, affine, affine->zeros),
                        *scales = spread(recorder, affine, affine->scales);
    clatch_tensor *values = cast(recorder, affine->codes, CLATCH_F32);
    if (zeros)
        values = binary(recorder, CLATCH_OP_SUBTRACT, values, zeros);
    return scales ? binary(recorder, CLATCH_OP_MULTIPLY, values, scales) : values;
}

static clatch_tensor *pack_nibbles(struct recorder *recorder, const clatch_tensor *codes,
                                   int64_t count)
{
    const int64_t bytes = ceil_div(count, 2);
    clatch_tensor *padded = filled(recorder, CLATCH_U8, (struct shape){1, {2 * bytes}}, 0);
    check(recorder, clatch_copy(recorder->stream, slice(recorder, padded, 0, 0, count, 1),
                                reshape(recorder, codes, (struct shape){1, {count}})));
    const clatch_tensor *low = APPLY(recorder, CLATCH_OP_BITWISE_AND,
                                     TENSOR(slice(recorder, padded, 0, 0, bytes, 2)),
                                     INTEGER((1 << NIBBLE_BITS) - 1)),
                        *high = APPLY(recorder, CLATCH_OP_BITWISE_LEFT_SHIFT,
                                      TENSOR(slice(recorder, padded, 0, 1, bytes, 2)),
                                      INTEGER(NIBBLE_BITS));
    return binary(recorder, CLATCH_OP_BITWISE_OR, low, high);
}

/* A cast saturates, but not to 4 bits. */
clatch_tensor *round_to_codes(struct recorder *recorder, const clatch_tensor *steps,
                              const clatch_tensor *zeros)
{
    const struct value *output = recorder->node->outputs.items[0];
    clatch_tensor *codes = unary(recorder, CLATCH_OP_ROUND, steps);
    if (zeros)
        codes = binary(recorder, CLATCH_OP_ADD, codes, zeros);
    if (!output->has_nibbles)
        return cast(recorder, codes, output->dtype);
    const int least = output->dtype == CLATCH_I8 ? -(1 << (NIBBLE_BITS - 1)) : 0;
    codes = APPLY(recorder, CLATCH_OP_CLIP, TENSOR(codes), REAL(least),
                  REAL(least + (1 << NIBBLE_BITS) - 1));
    return pack_nibbles(recorder, cast(recorder, codes, CLATCH_I8), stated_count(output));
}

clatch_tensor *requantise(struct recorder *recorder, const clatch_tensor *values, int scale)
{
    const struct shape shape = lengths_of(values);
    const clatch_tensor *step = spread_over(recorder, input(recorder, scale), shape, -1, 0),
                        *zero = spread_over(recorder, input(recorder, scale + 1), shape, -1, 0);
    return round_to_codes(recorder, binary(recorder, CLATCH_OP_DIVIDE, values, step), zero);
}

static clatch_tensor *extreme_with_zero(struct recorder *recorder, const clatch_tensor *x,
                                        clatch_reduction reduction, clatch_op op)
{
    if (is_empty(x))
        return filled(recorder, CLATCH_F32, (struct shape){0}, 0);
    const clatch_tensor *extreme = reduce(recorder, reduction, CLATCH_F32, x, ~0u);
    return APPLY(recorder, op, TENSOR(reshape(recorder, extreme, (struct shape){0})), REAL(0));
}

struct affine quantise_by_range(struct recorder *recorder, const clatch_tensor *x)
{
    const clatch_tensor *least =
                            extreme_with_zero(recorder, x, CLATCH_REDUCE_MIN, CLATCH_OP_MINIMUM),
                        *most =
                            extreme_with_zero(recorder, x, CLATCH_REDUCE_MAX, CLATCH_OP_MAXIMUM),
                        *range = binary(recorder, CLATCH_OP_SUBTRACT, most, least);
    struct affine affine = {.bits = 8};
    affine.scales = APPLY(
        recorder, CLATCH_OP_WHERE, TENSOR(binary(recorder, CLATCH_OP_EQUAL, most, least)), REAL(1),
        TENSOR(APPLY(recorder, CLATCH_OP_DIVIDE, TENSOR(range), REAL(HIGHEST_BYTE))));
    const clatch_tensor *below = binary(recorder, CLATCH_OP_DIVIDE, least, affine.scales);
    affine.zeros =
        cast(recorder, unary(recorder, CLATCH_OP_ROUND, unary(recorder, CLATCH_OP_ABS, below)),
             CLATCH_U8);
    const clatch_tensor *steps =
        unary(recorder, CLATCH_OP_ROUND, binary(recorder, CLATCH_OP_DIVIDE, x, affine.scales));
    affine.codes = cast(recorder, binary(recorder, CLATCH_OP_ADD, steps, affine.zeros), CLATCH_U8);
    return affine;
}

/* This waits for the device, so it is only for packing. */
static bool are_all_equal(struct recorder *recorder, const clatch_tensor *x, clatch_input other)
{
    const clatch_tensor *all = reduce(recorder, CLATCH_REDUCE_ALL, CLATCH_BOOL,
                                      APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(x), other), ~0u);
    uint8_t holds = 0;
    check(recorder, clatch_tensor_read(recorder->stream, all, &holds, sizeof holds));
    return holds;
}

/* One for each block of the packed weights. */
static clatch_tensor *for_packed_blocks(struct recorder *recorder, const struct affine *affine,
                                        clatch_tensor *entries, int summed, double absent)
{
    struct shape shape = shape_of(affine->codes);
    shape.lengths[summed] /= PACKED_BLOCK;
    const bool cuts_the_sum = resolve_axis(recorder, affine->axis, 2) == summed;
    entries = entries ? spread_over(recorder, entries, shape, affine->axis,
                                    cuts_the_sum ? affine->block / PACKED_BLOCK : affine->block)
                      : filled(recorder, CLATCH_F32, (struct shape){0}, absent);
    return move_axis(recorder, expand(recorder, entries, shape), summed, 1);
}

/* ggml's formats are smaller, and serve where they lose nothing. */
clatch_tensor *pack_matrix(struct recorder *recorder, const struct affine *affine, int summed)
{
    const int middle = affine->bits == BYTE_BITS ? 128 : 8;
    const int shift = clatch_tensor_dtype(affine->codes) == CLATCH_I8 ? middle : 0;
    clatch_tensor *codes = cast(recorder, affine->codes, CLATCH_U8),
                  *scales = for_packed_blocks(recorder, affine, affine->scales, summed, 1);
    if (shift)
        update(recorder, CLATCH_OP_ADD, codes, codes, shift);
    codes = move_axis(recorder, codes, summed, 1);
    const clatch_tensor *zeros =
        scale(recorder, for_packed_blocks(recorder, affine, affine->zeros, summed, 0), 1, shift);
    const bool is_plain =
        are_all_equal(recorder, zeros, REAL(middle)) &&
        are_all_equal(recorder, scales, TENSOR(cast(recorder, scales, CLATCH_F16)));
    const clatch_dtype dtype = affine->bits == BYTE_BITS ? (is_plain ? CLATCH_Q8_0 : CLATCH_Q8_W)
                                                         : (is_plain ? CLATCH_Q4_0 : CLATCH_Q4_W);
    clatch_tensor *out = new_like(recorder, dtype, shape_of(codes), NULL);
    return result(
        recorder,
        clatch_pack_weights(recorder->stream, out, codes, scales, is_plain ? NULL : zeros), out);
}

bool fills_blocks(const struct value *matrix, int summed)
{
    return matrix->rank == 2 && stated_count(matrix) > 0 && bits_of(matrix) <= BYTE_BITS &&
           matrix->shape[summed] % PACKED_BLOCK == 0;
}

clatch_tensor *multiply_packed(struct recorder *recorder, clatch_dtype dtype,
                               const clatch_tensor *x, clatch_tensor *weights,
                               clatch_gemm_options options, bool suits_f16)
{
    const struct shape shape = lengths_of(x);
    if (suits_f16 && clatch_tensor_element_count(weights) <= MOST_EXPANDED_WEIGHTS &&
        is_less(recorder, MANY_ROWS, span(shape, 0, shape.rank - !options.transpose_a))) {
        weights = cast(recorder, weights, CLATCH_F16);
        options.precision = CLATCH_PRECISION_NARROW;
    }
    /* From no f16 input, an f16 result would be a cast, which nothing after it can join. */
    if (dtype == CLATCH_F16 && clatch_tensor_dtype(x) == CLATCH_F32 && is_packed(weights))
        dtype = CLATCH_F32;
    options.transpose_b = true;
    return multiply_matrices(recorder, dtype, x, weights, &options);
}
