/* The widest vector of the instruction set being compiled for. */
#pragma once

#include "base/numbers.h"
#include "cpu/loops.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define FOR_LANES(of_4, of_8, of_16) of_16
#elif defined(__AVX2__)
#define LANES 8
#define FOR_LANES(of_4, of_8, of_16) of_8
#else
#define LANES 4
#define FOR_LANES(of_4, of_8, of_16) of_4
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

/* For code that must become part of its caller's loop, or be specialised by a constant argument. */
#define INLINE static inline __attribute__((always_inline))

#define SIMD _Pragma("omp simd")
/* Several vectors in step, which hides the latency of a long formula. */
#define SIMD_INTERLEAVED                                                       \
    FOR_LANES(_Pragma("omp simd simdlen(8)"), _Pragma("omp simd simdlen(16)"), \
              _Pragma("omp simd simdlen(32)"))
#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __clang__
/* A loop that calls libm stays scalar, which is no fault. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define SHUFFLE(mask_type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(mask_type, a, b, ...) __builtin_shuffle(a, b, (mask_type){__VA_ARGS__})
#endif

/* The coefficients go from the constant term up. */
#define POLYNOMIAL(x, coefficients)                                          \
    __extension__({                                                          \
        __auto_type horner = (coefficients)[COUNT_OF(coefficients) - 1];     \
        UNROLLED                                                             \
        for (int degree = COUNT_OF(coefficients) - 2; degree >= 0; degree--) \
            horner = horner * (x) + (coefficients)[degree];                  \
        horner;                                                              \
    })

enum {
    /* Elements from one round of prefetching to the next. As bools they fill the widest vector. */
    GROUP = 64,
    /* In bytes. Lines a whole page ahead would compete with the present ones for a cache set. */
    FETCH_DISTANCE = 2048,
    /* For __builtin_prefetch. The L2 cache can wait for more lines at once than L1. */
    INTO_L2 = 2,
};

/* Runs the assignment for each `i` below `count`, and `fetch` at the `start` of each group. */
/* clang-format off */
#define EACH_ELEMENT(fetch, assignment)                        \
    do {                                                       \
        int64_t start = 0;                                     \
        for (; start + GROUP <= count; start += GROUP) {       \
            fetch;                                             \
            SIMD_INTERLEAVED                                   \
            for (int64_t i = start; i < start + GROUP; i++)    \
                (assignment);                                  \
        }                                                      \
        SIMD                                                   \
        for (int64_t i = start; i < count; i++)                \
            (assignment);                                      \
    } while (0)
/* clang-format on */

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
/* What a comparison of vectors gives: -1 or 0 in each lane. */
typedef int32_t int_vector __attribute__((vector_size(LANES * sizeof(float))));

/* Keeps memory busy while a pass computes, and across the ends of pages. A prefetch cannot fault,
 * so it may go past the end. */
INLINE void fetch_ahead(const void *at, int bytes)
{
    UNROLLED
    for (int line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch((const char *)at + FETCH_DISTANCE + line, 0, INTO_L2);
}

#define FETCH_GROUP(at) fetch_ahead(at, GROUP * sizeof *(at))

INLINE vector vector_of(float value)
{
    return value - (vector){0};
}

INLINE vector vector_load(const float *from)
{
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void vector_store(float *to, vector value)
{
    memcpy(to, &value, sizeof value);
}

#if LANES == 8
INLINE __m256i first_lanes(int64_t count)
{
    return (__m256i)((int_vector){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count);
}
#endif

/* The first `count` lanes come from memory. */
INLINE vector vector_load_first(const float *from, int64_t count, float rest)
{
#if LANES == 16
    return _mm512_mask_loadu_ps(vector_of(rest), (__mmask16)((1u << count) - 1), from);
#elif LANES == 8
    const __m256i mask = first_lanes(count);
    return _mm256_blendv_ps(vector_of(rest), _mm256_maskload_ps(from, mask), (vector)mask);
#else
    vector value = {0};
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = lane < count ? from[lane] : rest;
    return value;
#endif
}

INLINE void vector_store_first(float *to, int64_t count, vector value)
{
#if LANES == 16
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), value);
#elif LANES == 8
    _mm256_maskstore_ps(to, first_lanes(count), value);
#else
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        if (lane < count)
            to[lane] = value[lane];
#endif
}

INLINE vector vector_abs(vector value)
{
    return (vector)((int_vector)value & INT32_MAX);
}

/* `b` where either is NaN. */
INLINE vector vector_max(vector a, vector b)
{
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    const int_vector greater = a > b;
    return (vector)((greater & (int_vector)a) | (~greater & (int_vector)b));
#endif
}

/* Lanes of all ones are NaN, so `|` with this spreads NaN. */
INLINE int_vector vector_nans(vector value)
{
    return value != value; /* NOLINT(misc-redundant-expression) */
}

/* The lanes of two vectors in turn: of their lower halves, and of their upper ones. */
#define ZIP_4(n) n, (n) + 4, (n) + 1, (n) + 5
#define ZIP_8(n) n, (n) + 8, (n) + 1, (n) + 9, (n) + 2, (n) + 10, (n) + 3, (n) + 11
#define ZIP_16_HALF(n) n, (n) + 16, (n) + 1, (n) + 17, (n) + 2, (n) + 18, (n) + 3, (n) + 19
#define ZIP_16(n) ZIP_16_HALF(n), ZIP_16_HALF((n) + 4)
#define ZIP_LANES FOR_LANES(ZIP_4, ZIP_8, ZIP_16)

/* Each lane's partner, `gap` lanes away. With a gap of LANES or more, itself. */
#define PARTNERS_4(n, gap) (n) ^ (gap), ((n) + 1) ^ (gap), ((n) + 2) ^ (gap), ((n) + 3) ^ (gap)
#define PARTNERS_8(n, gap) PARTNERS_4(n, gap), PARTNERS_4((n) + 4, gap)
#define PARTNERS_16(n, gap) PARTNERS_8(n, gap), PARTNERS_8((n) + 8, gap)
#define PARTNERS FOR_LANES(PARTNERS_4, PARTNERS_8, PARTNERS_16)
#define SWAPPED(value, gap) SHUFFLE(int_vector, value, value, PARTNERS(0, (gap) % LANES))

/* These two join the lanes in a fixed order. */
INLINE float vector_sum(vector value)
{
    if (LANES > 8)
        value += SWAPPED(value, 8);
    if (LANES > 4)
        value += SWAPPED(value, 4);
    value += SWAPPED(value, 2);
    return value[0] + value[1];
}

INLINE float vector_largest(vector value)
{
    value = vector_max(value, SWAPPED(value, 8));
    value = vector_max(value, SWAPPED(value, 4));
    value = vector_max(value, SWAPPED(value, 2));
    return vector_max(value, SWAPPED(value, 1))[0];
}

INLINE bool vector_any(int_vector mask)
{
#if defined(__AVX512F__)
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(__AVX2__)
    return _mm256_movemask_ps((vector)mask);
#else
    return mask[0] | mask[1] | mask[2] | mask[3];
#endif
}
