#include "backend/formats.h"

#include "base/numbers.h"

#define FITS(dtype, name, length, ...) _Static_assert((length) <= MAX_BLOCK_LENGTH, name);
WEIGHT_FORMATS(FITS)

/* iq1_m shares the file that has its grid. */
#define ROW(dtype, name, ...) [dtype] = {(dtype) == CLATCH_IQ1_M ? "iq1_s" : (name), __VA_ARGS__},
static const struct weight_format formats[] = {WEIGHT_FORMATS(ROW)};

const struct weight_format *weight_format_of(clatch_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(formats) && formats[dtype].name ? &formats[dtype] : NULL;
}

void decode_weights(clatch_dtype dtype, float *values, const void *blocks, int64_t count)
{
    const struct weight_format *format = &formats[dtype];
    const uint8_t *block = blocks;
    for (int64_t i = 0; i < count; i += format->block_length, block += format->block_bytes)
        format->decode(format, values + i, block);
}

void encode_weights(clatch_dtype dtype, void *blocks, const float *values, int64_t count)
{
    const struct weight_format *format = &formats[dtype];
    uint8_t *block = blocks;
    for (int64_t i = 0; i < count; i += format->block_length, block += format->block_bytes) {
        memset(block, 0, (size_t)format->block_bytes);
        format->encode(format, block, values + i);
    }
}
