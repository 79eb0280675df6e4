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

static int64_t bytes_of(clatch_dtype dtype, int64_t elements)
{
    return elements / (int64_t)clatch_dtype_block_length(dtype) *
           (int64_t)clatch_dtype_block_bytes(dtype);
}

int64_t operand_packed_bytes(const struct operand *operand)
{
    return bytes_of(operand->dtype, operand_element_count(operand));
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
    placement.byte_offset = GUARD_BYTES + bytes_of(operand->dtype, first);
    placement.image_bytes = GUARD_BYTES + bytes_of(operand->dtype, span) + GUARD_BYTES;
    return placement;
}

/* Visits the blocks of an image in row-major order. */
struct walk {
    const struct operand *operand;
    struct placement placement;
    int64_t block_count, blocks_in_row, block_step;
    int64_t row, column, row_offset;
};

static struct walk walk_start(const struct operand *operand)
{
    const int rank = operand_rank(operand);
    const int64_t block_length = (int64_t)clatch_dtype_block_length(operand->dtype);
    struct walk walk = {.operand = operand, .placement = operand_placement(operand), .row = -1};
    walk.block_count = operand_element_count(operand) / block_length;
    walk.column = walk.blocks_in_row = operand_length(operand, -1) / block_length;
    if (rank > 0)
        walk.block_step = bytes_of(operand->dtype, walk.placement.strides[rank - 1] * block_length);
    return walk;
}

/* The byte offset of the next block. */
static inline int64_t walk_next(struct walk *walk)
{
    if (walk->column == walk->blocks_in_row) {
        int64_t rest = ++walk->row, offset = 0;
        for (int axis = operand_rank(walk->operand) - 2; axis >= 0; axis--) {
            offset += rest % walk->operand->shape[axis] * walk->placement.strides[axis];
            rest /= walk->operand->shape[axis];
        }
        walk->row_offset = walk->placement.byte_offset + bytes_of(walk->operand->dtype, offset);
        walk->column = 0;
    }
    return walk->row_offset + walk->column++ * walk->block_step;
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

static void store_float(clatch_dtype dtype, unsigned char *place, float value)
{
    if (dtype == CLATCH_F32) {
        memcpy(place, &value, sizeof value);
    } else {
        const uint16_t half = dtype == CLATCH_F16 ? f32_to_f16(value) : f32_to_bf16(value);
        memcpy(place, &half, sizeof half);
    }
}

/* The low bytes come first, as on every device. */
static void store_integer(clatch_dtype dtype, unsigned char *place, int64_t value)
{
    memcpy(place, &value, clatch_dtype_block_bytes(dtype));
}

static void store_random_element(const struct operand *operand, unsigned char *place,
                                 uint64_t *state)
{
    const clatch_dtype dtype = operand->dtype;
    const float value = random_value(operand->content, operand->range, state);
    if (dtype_is_float(dtype)) {
        store_float(dtype, place, value);
    } else if (dtype == CLATCH_F64) {
        /* With bits that f32 lacks. */
        const double wide = value * (1 - 0x1p-30);
        memcpy(place, &wide, sizeof wide);
    } else if (dtype == CLATCH_BOOL) {
        *place = value > 0;
    } else {
        const int64_t whole = isfinite(value) ? (int64_t)value : 0;
        store_integer(dtype, place, dtype_is_signed_integer(dtype) ? whole : llabs(whole));
    }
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

unsigned char *image_create(const struct operand *operand, uint64_t seed)
{
    struct walk walk = walk_start(operand);
    unsigned char *image = resize_array(NULL, (size_t)walk.placement.image_bytes, 1);
    memset(image, POISON, (size_t)walk.placement.image_bytes);
    if (operand->content == CONTENT_POISON || operand->content == CONTENT_TEMPORARY)
        return image;
    uint64_t state = seed;
    const int64_t first_index = random_bits(&state);
    for (int64_t i = 0; i < walk.block_count; i++) {
        unsigned char *place = image + walk_next(&walk);
        if (dtype_is_quantised(operand->dtype))
            store_random_block(operand, place, &state);
        else if (operand->content == CONTENT_INDICES)
            store_integer(operand->dtype, place,
                          (first_index + i * INDEX_STEP) % (int64_t)operand->range);
        else
            store_random_element(operand, place, &state);
    }
    return image;
}

void *image_take_elements(const struct operand *operand, unsigned char *image)
{
    struct walk walk = walk_start(operand);
    const size_t size = clatch_dtype_block_bytes(operand->dtype);
    unsigned char *elements = resize_array(NULL, (size_t)walk.block_count, size);
    for (int64_t i = 0; i < walk.block_count; i++) {
        unsigned char *place = image + walk_next(&walk);
        for (size_t byte = 0; byte < size; byte++) {
            elements[(size_t)i * size + byte] = place[byte];
            place[byte] = POISON;
        }
    }
    return elements;
}

double element_value(clatch_dtype dtype, const void *elements, int64_t index)
{
#define AS(type) ((const type *)elements)[index]
    switch (dtype) {
    case CLATCH_F64:
        return AS(double);
    case CLATCH_F32:
        return AS(float);
    case CLATCH_F16:
        return f16_to_f32(AS(uint16_t));
    case CLATCH_BF16:
        return bf16_to_f32(AS(uint16_t));
    case CLATCH_I8:
        return AS(int8_t);
    case CLATCH_I16:
        return AS(int16_t);
    case CLATCH_I32:
        return AS(int32_t);
    case CLATCH_I64:
        return (double)AS(int64_t);
    case CLATCH_U16:
        return AS(uint16_t);
    case CLATCH_U32:
        return AS(uint32_t);
    case CLATCH_U64:
        return (double)AS(uint64_t);
    default:
        return AS(uint8_t);
    }
#undef AS
}

bool image_is_all_poison(const struct operand *operand, const unsigned char *image)
{
    const size_t bytes = (size_t)operand_placement(operand).image_bytes;
    return image[0] == POISON && memcmp(image, image + 1, bytes - 1) == 0;
}
