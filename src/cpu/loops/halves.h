/* Between the 16-bit floats and f32. */
#pragma once

#include "base/half.h"
#include "cpu/loops/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

/* A vector at a time, where the processor has instructions for that. */
#if defined(__AVX512F__)
#define WIDEN_F16(x) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(x)))
#define NARROW_F16(out, value) \
    _mm256_storeu_si256((void *)(out), _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT))
#elif defined(__F16C__) && LANES == 8
#define WIDEN_F16(x) _mm256_cvtph_ps(_mm_loadu_si128((const void *)(x)))
#define NARROW_F16(out, value) \
    _mm_storeu_si128((void *)(out), _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT))
#elif defined(__aarch64__)
#define WIDEN_F16(x) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(x)))
#define NARROW_F16(out, value) vst1_u16(out, vreinterpret_u16_f16(vcvt_f16_f32(value)))
#endif

static void widen_f16(float *out, const uint16_t *x, int64_t count)
{
    int64_t done = 0;
#ifdef WIDEN_F16
    for (; done + LANES <= count; done += LANES) {
        fetch_ahead(x + done, 1);
        vector_store(out + done, WIDEN_F16(x + done));
    }
#endif
    SIMD
    for (int64_t i = done; i < count; i++)
        out[i] = f16_to_f32(x[i]);
}

static void narrow_f16(uint16_t *out, const float *x, int64_t count)
{
    int64_t done = 0;
#ifdef NARROW_F16
    for (; done + LANES <= count; done += LANES) {
        fetch_ahead(out + done, 1);
        NARROW_F16(out + done, vector_load(x + done));
    }
#endif
    SIMD
    for (int64_t i = done; i < count; i++)
        out[i] = f32_to_f16(x[i]);
}

static void widen_bf16(float *out, const uint16_t *x, int64_t count)
{
    EACH_ELEMENT(FETCH_GROUP(x + start), out[i] = bf16_to_f32(x[i]));
}

static void narrow_bf16(uint16_t *out, const float *x, int64_t count)
{
    EACH_ELEMENT(FETCH_GROUP(out + start), out[i] = f32_to_bf16(x[i]));
}
