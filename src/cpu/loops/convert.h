/* Between stored types and f32. */
#ifndef CLATCH_CPU_LOOPS_CONVERT_H
#define CLATCH_CPU_LOOPS_CONVERT_H

#include "base/dtype.h"
#include "cpu/loops/blocks.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

static inline void widen_f16(float *out, const uint16_t *x, int64_t count)
{
    int64_t done = 0;
#ifdef __F16C__
    for (; done + 8 <= count; done += 8)
        _mm256_storeu_ps(out + done, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(x + done))));
#endif
#pragma omp simd
    for (int64_t i = done; i < count; i++)
        out[i] = f16_to_f32(x[i]);
}

static inline void narrow_f16(uint16_t *out, const float *x, int64_t count)
{
    int64_t done = 0;
#ifdef __F16C__
    for (; done + 8 <= count; done += 8)
        _mm_storeu_si128((void *)(out + done),
                         _mm256_cvtps_ph(_mm256_loadu_ps(x + done), _MM_FROUND_TO_NEAREST_INT));
#endif
#pragma omp simd
    for (int64_t i = done; i < count; i++)
        out[i] = f32_to_f16(x[i]);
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

static inline void widen(clatch_dtype dtype, float *out, const void *x, int64_t count)
{
    if (dtype == CLATCH_F32) {
        memmove(out, x, count * sizeof *out);
    } else if (dtype == CLATCH_F16) {
        widen_f16(out, x, count);
    } else if (dtype == CLATCH_BF16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            out[i] = bf16_to_f32(((const uint16_t *)x)[i]);
    } else {
        widen_blocks(dtype, out, x, count);
    }
}

static inline void narrow(clatch_dtype dtype, void *out, const float *x, int64_t count)
{
    if (dtype == CLATCH_F16) {
        narrow_f16(out, x, count);
    } else if (dtype == CLATCH_BF16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)out)[i] = f32_to_bf16(x[i]);
    } else if (out != x) {
        memcpy(out, x, count * sizeof *x);
    }
}

#endif
