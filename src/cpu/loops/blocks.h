/* Expanding one block of each quantised layout. Fields are little-endian. */
#ifndef CLATCH_CPU_LOOPS_BLOCKS_H
#define CLATCH_CPU_LOOPS_BLOCKS_H

#include "base/dtype.h"
#include "base/half.h"
#include "cpu/loops/vector.h"

#include <stddef.h>

static inline float f16_at(const uint8_t *bytes)
{
    return f16_to_f32((uint16_t)(bytes[0] | bytes[1] << 8));
}

/* An f16 scale and 16 bytes: the low nibbles are elements 0 to 15, the high ones 16 to 31. */
static inline void expand_q4_0(float *restrict out, const uint8_t *restrict block)
{
    const float scale = f16_at(block);
    SIMD
    for (int i = 0; i < 16; i++) {
        out[i] = scale * (float)((block[2 + i] & 15) - 8);
        out[i + 16] = scale * (float)((block[2 + i] >> 4) - 8);
    }
}

/* As q4_0, with a word of fifth bits before the nibbles. */
static inline void expand_q5_0(float *restrict out, const uint8_t *restrict block)
{
    const float scale = f16_at(block);
    const int low_fifths = block[2] | block[3] << 8, high_fifths = block[4] | block[5] << 8;
    SIMD
    for (int i = 0; i < 16; i++) {
        out[i] = scale * (float)((block[6 + i] & 15) + (low_fifths >> i & 1) * 16 - 16);
        out[i + 16] = scale * (float)((block[6 + i] >> 4) + (high_fifths >> i & 1) * 16 - 16);
    }
}

/* An f16 scale and 32 signed bytes. */
static inline void expand_q8_0(float *restrict out, const uint8_t *restrict block)
{
    const float scale = f16_at(block);
    SIMD
    for (int i = 0; i < 32; i++)
        out[i] = scale * (float)(int8_t)block[2 + i];
}

/* q4_K and q5_K begin with two f16 units and 12 bytes that hold a 6-bit scale (`which` = 0) and
 * offset (1) for each of 8 groups. The last four groups borrow the top bits of the first four. */
static inline float group_factor(const uint8_t *block, ptrdiff_t which, ptrdiff_t group)
{
    const uint8_t *packed = block + 4;
    const int own = packed[4 * which + group % 4];
    const int factor = group < 4 ? own & 63 : (packed[4 + group] >> 4 * which & 15) | own >> 6 << 4;
    return f16_at(block + 2 * which) * (float)factor;
}

/* Two groups of 32 share 32 bytes of nibbles. Bit `group` of `fifths[i]` tops element i. */
static inline void expand_groups(float *restrict out, const uint8_t *restrict block,
                                 const uint8_t *restrict nibbles, const uint8_t *restrict fifths)
{
    UNROLLED
    for (ptrdiff_t group = 0; group < 8; group++) {
        const float scale = group_factor(block, 0, group), offset = group_factor(block, 1, group);
        SIMD
        for (int i = 0; i < 32; i++) {
            const int nibble = nibbles[group / 2 * 32 + i] >> group % 2 * 4 & 15;
            out[group * 32 + i] = scale * (float)(nibble | (fifths[i] >> group & 1) << 4) - offset;
        }
    }
}

static inline void expand_q4_k(float *restrict out, const uint8_t *restrict block)
{
    static const uint8_t no_fifths[32];
    expand_groups(out, block, block + 16, no_fifths);
}

static inline void expand_q5_k(float *restrict out, const uint8_t *restrict block)
{
    expand_groups(out, block, block + 48, block + 16);
}

/* 128 bytes of nibbles, 64 of top bit pairs, a signed scale for each 16 elements and an f16 unit.
 * Each half of the block has four runs of 32 elements. */
static inline void expand_q6_k(float *restrict out, const uint8_t *restrict block)
{
    const float unit = f16_at(block + 208);
    UNROLLED
    for (ptrdiff_t group = 0; group < 16; group++) {
        const ptrdiff_t half = group / 8, run = group / 2 % 4, start = group % 2 * 16;
        const uint8_t *nibbles = block + half * 64 + run % 2 * 32 + start;
        const uint8_t *tops = block + 128 + half * 32 + start;
        const float scale = unit * (float)(int8_t)block[192 + group];
        SIMD
        for (int i = 0; i < 16; i++) {
            const int level = (nibbles[i] >> run / 2 * 4 & 15) | (tops[i] >> run * 2 & 3) << 4;
            out[group * 16 + i] = scale * (float)(level - 32);
        }
    }
}

static inline void widen_blocks(clatch_dtype dtype, float *out, const uint8_t *x, int64_t count)
{
    static void (*const expanders[])(float *, const uint8_t *) = {
        [CLATCH_Q4_0] = expand_q4_0, [CLATCH_Q5_0] = expand_q5_0, [CLATCH_Q8_0] = expand_q8_0,
        [CLATCH_Q4_K] = expand_q4_k, [CLATCH_Q5_K] = expand_q5_k, [CLATCH_Q6_K] = expand_q6_k,
    };
    const struct dtype_traits traits = *dtype_traits(dtype);
    for (int64_t i = 0; i < count; i += traits.block_length, x += traits.block_bytes)
        expanders[dtype](out + i, x);
}

#endif
