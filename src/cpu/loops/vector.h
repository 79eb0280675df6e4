/* The widest vector of the instruction set being compiled for. */
#ifndef CLATCH_CPU_LOOPS_VECTOR_H
#define CLATCH_CPU_LOOPS_VECTOR_H

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static inline vector vector_load(const float *from)
{
    vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline void vector_store(float *to, vector value)
{
    memcpy(to, &value, sizeof value);
}

/* Adds halves, in a fixed order. */
static inline float vector_sum(vector value)
{
    float lanes[LANES];
    vector_store(lanes, value);
#pragma GCC unroll 16
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int lane = 0; lane < width; lane++)
            lanes[lane] += lanes[lane + width];
    return lanes[0];
}

#endif
