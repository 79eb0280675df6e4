/* Between the 16-bit floats and f32. */
#pragma once

#include "base/half.h"
#include "cpu/loops/vector.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

typedef uint32_t bits_vector __attribute__((vector_size(LANES * sizeof(uint32_t))));

#if LANES == 16
#define WIDEN_F16(x) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(x)))
#define NARROW_F16(out, value) \
    _mm256_storeu_si256((void *)(out), _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT))
#define EXTEND(x) _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)(x)))
#elif LANES == 8
#define WIDEN_F16(x) _mm256_cvtph_ps(_mm_loadu_si128((const void *)(x)))
#define NARROW_F16(out, value) \
    _mm_storeu_si128((void *)(out), _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT))
#define EXTEND(x) _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)(x)))
#elif defined(__aarch64__)
#define WIDEN_F16(x) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(x)))
#define NARROW_F16(out, value) vst1_u16(out, vreinterpret_u16_f16(vcvt_f16_f32(value)))
#define EXTEND(x) vmovl_u16(vld1_u16(x))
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

/* The vector from element `first` on, of an array of any float type. */
INLINE vector vector_widen(struct array array, int64_t first)
{
    if (array.dtype == CLATCH_F32)
        return vector_load((const float *)array.data + first);
    const uint16_t *x = (const uint16_t *)array.data + first;
#ifdef WIDEN_F16
    return array.dtype == CLATCH_F16 ? (vector)WIDEN_F16(x)
                                     : (vector)((bits_vector)EXTEND(x) << 16);
#else
    float lanes[LANES];
    SIMD
    for (int i = 0; i < LANES; i++)
        lanes[i] = array.dtype == CLATCH_F16 ? f16_to_f32(x[i]) : bf16_to_f32(x[i]);
    return vector_load(lanes);
#endif
}

/* Only the first `count` lanes come from memory. */
INLINE vector vector_widen_first(struct array array, int64_t first, int64_t count, float rest)
{
    if (array.dtype == CLATCH_F32)
        return vector_load_first((const float *)array.data + first, count, rest);
    float lanes[LANES];
    (array.dtype == CLATCH_F16 ? widen_f16
                               : widen_bf16)(lanes, (const uint16_t *)array.data + first, count);
    return vector_load_first(lanes, count, rest);
}

/* The elements that SIMD_INTERLEAVED takes at once. As 16-bit floats they fill a vector. */
enum {
    BUNCH = 2 * LANES
};

struct bunch {
    vector low, high;
};

INLINE struct bunch load_bunch(struct array array, int64_t first)
{
    if (array.dtype != CLATCH_F32)
        fetch_ahead((const uint16_t *)array.data + first, 1);
    return (struct bunch){vector_widen(array, first), vector_widen(array, first + LANES)};
}

/* Compilers keep such short arrays in registers. */
INLINE void spread_bunch(float *lanes, struct bunch bunch)
{
    vector_store(lanes, bunch.low);
    vector_store(lanes + LANES, bunch.high);
}

INLINE void store_bunch(struct array array, int64_t first, struct bunch bunch)
{
    if (array.dtype == CLATCH_F32) {
        spread_bunch((float *)array.data + first, bunch);
        return;
    }
    uint16_t *out = (uint16_t *)array.data + first;
    fetch_ahead(out, 1);
    if (array.dtype == CLATCH_F16) {
#ifdef NARROW_F16
        NARROW_F16(out, bunch.low);
        NARROW_F16(out + LANES, bunch.high);
#else
        narrow_f16(out, (const float *)&bunch, BUNCH);
#endif
        return;
    }
    float lanes[BUNCH];
    spread_bunch(lanes, bunch);
    SIMD_INTERLEAVED
    for (int i = 0; i < BUNCH; i++)
        out[i] = f32_to_bf16(lanes[i]);
}
