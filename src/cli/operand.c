#include "cli/operand.h"

#include "backend/formats.h"
#include "base/dtype.h"
#include "base/half.h"
#include "base/numbers.h"
#include "cli/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    POISON = 0xff,
    /* Wide enough to keep the alignment that the fastest kernels ask for. */
    GUARD_BYTES = 1024,
    ROW_GAP = 3,
    /* A prime, so that its multiples visit every index before one repeats. */
    INDEX_STEP = 7919,
    STRETCH = 32,
};

struct operand laid_out(enum layout layout, struct operand operand)
{
    operand.layout = layout;
    return operand;
}

struct operand holding(enum content content, float range, struct operand operand)
{
    operand.content = content;
    operand.range = range;
    return operand;
}

int operand_rank(const struct operand *operand)
{
    int rank = 0;
    while (rank < OPERAND_MAX_RANK && operand->shape[rank] != 0)
        rank++;
    return rank;
}

int64_t operand_length(const struct operand *operand, int axis)
{
    if (axis < 0)
        axis += operand_rank(operand);
    return axis < 0 ? 1 : operand->shape[axis];
}

int64_t operand_element_count(const struct operand *operand)
{
    int64_t count = 1;
    for (int axis = 0; axis < operand_rank(operand); axis++)
        count *= operand->shape[axis];
    return count;
}

/* How many axes from the end lies the one that is `depth` steps from the innermost in memory. */
static int depth_in_shape(enum layout layout, int depth)
{
    if (layout == LAYOUT_TRANSPOSED && depth < 2)
        return 1 - depth;
    if (layout == LAYOUT_TOKENS_FIRST && (depth == 1 || depth == 2))
        return 3 - depth;
    if (layout == LAYOUT_CHANNELS_LAST && depth < 3)
        return (depth + 2) % 3;
    return depth;
}

struct placement operand_placement(const struct operand *operand)
{
    const int rank = operand_rank(operand);
    const bool reversed = operand->layout == LAYOUT_REVERSED;
    const bool unaligned = operand->layout == LAYOUT_UNALIGNED;
    struct placement placement = {0};
    int64_t span = reversed ? 2 : 1, first = unaligned ? 1 : 0;
    for (int depth = 0; depth < rank; depth++) {
        const int axis = rank - 1 - depth_in_shape(operand->layout, depth);
        placement.strides[axis] = span;
        span *= operand->shape[axis];
        if (depth == 0 && unaligned)
            span += ROW_GAP;
        if (depth == 0 && reversed) {
            placement.strides[axis] = -2;
            first = span - 1;
        }
    }
    placement.byte_offset = GUARD_BYTES + dtype_bytes(operand->dtype, first);
    placement.image_bytes = GUARD_BYTES + dtype_bytes(operand->dtype, span) + GUARD_BYTES;
    return placement;
}

/* Swaps the elements in an image with packed, row-major ones. */
static void exchange(const struct operand *operand, unsigned char *image, unsigned char *packed)
{
    const struct placement placement = operand_placement(operand);
    const struct dtype_traits traits = dtype_table[operand->dtype];
    const int last = operand_rank(operand) - 1;
    const int64_t length = operand_length(operand, -1);
    const int64_t step = last < 0 ? 0 : placement.strides[last] * traits.block_bytes;
    for (int64_t row = 0; row < operand_element_count(operand) / length; row++) {
        int64_t rest = row, offset = 0;
        for (int axis = last - 1; axis >= 0; axis--) {
            offset += rest % operand->shape[axis] * placement.strides[axis];
            rest /= operand->shape[axis];
        }
        unsigned char *block = image + placement.byte_offset + dtype_bytes(operand->dtype, offset);
        for (int64_t column = 0; column < length; column += traits.block_length, block += step) {
            for (int byte = 0; byte < traits.block_bytes; byte++) {
                const unsigned char former = block[byte];
                block[byte] = *packed;
                *packed++ = former;
            }
        }
    }
}

/* The high half of a 64-bit linear congruential generator. */
static uint32_t random_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

static float random_value(enum content content, float range, uint64_t *state)
{
    const uint32_t bits = random_bits(state);
    const float fraction = (float)(bits >> 8) * 0x1p-24f;
    if (content == CONTENT_POSITIVE)
        return range * (1 + fraction) / 2;
    static const float special[] = {0, 1, 2, -1, -0.0f, INFINITY, -INFINITY, NAN};
    if (content == CONTENT_SPECIAL)
        return special[(bits >> 8) % COUNT_OF(special)];
    if (content == CONTENT_MASK && bits % 4 == 0)
        return -INFINITY;
    return range * (2 * fraction - 1);
}

/* The low bytes of the result are the element, as on every device. */
static uint64_t element_bits(clatch_dtype dtype, float value)
{
    if (dtype == CLATCH_F64) {
        /* With bits that f32 lacks. */
        uint64_t bits;
        memcpy(&bits, &(double){value * (1 - 0x1p-30)}, sizeof bits);
        return bits;
    }
    if (dtype == CLATCH_C64)
        return (uint64_t)f32_bits(value * value - 2) << 32 | f32_bits(value);
    if (dtype == CLATCH_F32)
        return f32_bits(value);
    if (dtype_is_float(dtype))
        return dtype == CLATCH_F16 ? f32_to_f16(value) : f32_to_bf16(value);
    if (dtype == CLATCH_BOOL)
        return value > 0;
    const int64_t whole = isfinite(value) ? (int64_t)value : 0;
    return (uint64_t)(dtype_is_signed_integer(dtype) ? whole : llabs(whole));
}

/* The size changes from one stretch of values to the next, so that the groups' scales differ. */
static void store_random_block(const struct operand *operand, unsigned char *block, uint64_t *state)
{
    const int length = weight_format_of(operand->dtype)->block_length;
    float values[MAX_BLOCK_LENGTH], range = 0;
    for (int i = 0; i < length; i++) {
        if (i % STRETCH == 0)
            range = random_value(CONTENT_SIGNED, operand->range, state);
        values[i] = random_value(CONTENT_SIGNED, range, state);
    }
    encode_weights(operand->dtype, block, values, length);
}

static unsigned char *poisoned(int64_t bytes)
{
    return memset(resize_array(NULL, (size_t)bytes, 1), POISON, (size_t)bytes);
}

unsigned char *image_create(const struct operand *operand, uint64_t seed)
{
    unsigned char *image = poisoned(operand_placement(operand).image_bytes);
    if (operand->content == CONTENT_POISON || operand->content == CONTENT_TEMPORARY)
        return image;
    const clatch_dtype dtype = operand->dtype;
    const size_t size = clatch_dtype_block_bytes(dtype);
    const size_t count = (size_t)operand_element_count(operand) / clatch_dtype_block_length(dtype);
    unsigned char *packed = resize_array(NULL, count, size);
    uint64_t state = seed;
    const uint64_t first_index = random_bits(&state);
    for (size_t i = 0; i < count; i++) {
        if (dtype_is_quantised(dtype)) {
            store_random_block(operand, packed + i * size, &state);
            continue;
        }
        const uint64_t bits =
            operand->content == CONTENT_INDICES
                ? (first_index + i * INDEX_STEP) % (uint64_t)operand->range
                : element_bits(dtype, random_value(operand->content, operand->range, &state));
        memcpy(packed + i * size, &bits, size);
    }
    exchange(operand, image, packed);
    free(packed);
    return image;
}

void *image_take_elements(const struct operand *operand, unsigned char *image)
{
    unsigned char *packed = poisoned(dtype_bytes(operand->dtype, operand_element_count(operand)));
    exchange(operand, image, packed);
    return packed;
}

double element_value(clatch_dtype dtype, const void *elements, int64_t index)
{
    if (dtype == CLATCH_F64)
        return ((const double *)elements)[index];
    if (dtype == CLATCH_F32)
        return ((const float *)elements)[index];
    if (dtype_is_float(dtype))
        return (dtype == CLATCH_F16 ? f16_to_f32
                                    : bf16_to_f32)(((const uint16_t *)elements)[index]);
    const int size = dtype_table[dtype].block_bytes, unused_bits = 64 - 8 * size;
    uint64_t bits = 0;
    memcpy(&bits, (const char *)elements + index * size, (size_t)size);
    return dtype_is_signed_integer(dtype) ? (double)((int64_t)(bits << unused_bits) >> unused_bits)
                                          : (double)bits;
}

bool image_is_all_poison(const unsigned char *image, size_t bytes)
{
    return image[0] == POISON && memcmp(image, image + 1, bytes - 1) == 0;
}
