/* Between the 16-bit floats and f32. */
#ifndef CLATCH_CPU_LOOPS_HALVES_H
#define CLATCH_CPU_LOOPS_HALVES_H

#include "base/half.h"
#include "cpu/loops/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

static void widen_f16(float *out, const uint16_t *x, int64_t count)
{
    int64_t done = 0;
#if defined(__AVX512F__)
    for (; done + LANES <= count; done += LANES)
        vector_store(out + done, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(x + done))));
#elif defined(__F16C__)
    for (; done + LANES <= count; done += LANES)
        vector_store(out + done, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(x + done))));
#elif defined(__aarch64__)
    for (; done + LANES <= count; done += LANES)
        vst1q_f32(out + done, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(x + done))));
#endif
    SIMD for (int64_t i = done; i < count; i++) out[i] = f16_to_f32(x[i]);
}

static void narrow_f16(uint16_t *out, const float *x, int64_t count)
{
    int64_t done = 0;
#if defined(__AVX512F__)
    for (; done + LANES <= count; done += LANES)
        _mm256_storeu_si256((void *)(out + done),
                            _mm512_cvtps_ph(vector_load(x + done), _MM_FROUND_TO_NEAREST_INT));
#elif defined(__F16C__)
    for (; done + LANES <= count; done += LANES)
        _mm_storeu_si128((void *)(out + done),
                         _mm256_cvtps_ph(vector_load(x + done), _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    for (; done + LANES <= count; done += LANES)
        vst1_u16(out + done, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(x + done))));
#endif
    SIMD for (int64_t i = done; i < count; i++) out[i] = f32_to_f16(x[i]);
}

static void widen_bf16(float *out, const uint16_t *x, int64_t count)
{
    SIMD for (int64_t i = 0; i < count; i++) out[i] = bf16_to_f32(x[i]);
}

static void narrow_bf16(uint16_t *out, const float *x, int64_t count)
{
    SIMD for (int64_t i = 0; i < count; i++) out[i] = f32_to_bf16(x[i]);
}

#endif
