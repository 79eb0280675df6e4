/* The decoders of the weight formats, each compiled for its own row of the table. */
#ifndef CLATCH_CPU_LOOPS_BLOCKS_H
#define CLATCH_CPU_LOOPS_BLOCKS_H

#include "cpu/loops/vector.h"

/* After the definition of SIMD. */
#include "backend/formats.h"

#define WIDEN_FORMAT(type, name, length, bytes, decoder, ...)                             \
    if (dtype == (type)) {                                                                \
        static const struct weight_format row = {name, length, bytes, NULL, __VA_ARGS__}; \
        for (int64_t i = 0; i < count; i += (length), x += (bytes))                       \
            decoder(&row, out + i, x);                                                    \
    }

static void widen_blocks(clatch_dtype dtype, float *restrict out, const uint8_t *restrict x,
                         int64_t count)
{
    WEIGHT_FORMATS(WIDEN_FORMAT)
}

#endif
