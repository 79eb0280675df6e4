/* Float64 arithmetic that also tracks how far a correct f32 computation can be from it. */
#pragma once

#include <math.h>
#include <stdint.h>

/* The relative error of one f32 rounding: half a unit in the last place. */
#define F32_ROUNDING 0x1p-24

struct bounded {
    double value, error;
};

/* What is expected of an element that no reference works out. */
#define ANY_NUMBER ((struct bounded){0, INFINITY})

struct bounded bounded_exact(double value);

/* A value after that many f32 roundings, on a device that may flush subnormal results. */
struct bounded bounded_rounded(struct bounded x, double roundings);

struct bounded bounded_add(struct bounded a, struct bounded b);
struct bounded bounded_multiply(struct bounded a, struct bounded b);

/* A sum in any order. Start it as {0}. */
struct bounded_sum {
    int64_t count;
    double value, magnitude;
    /* Errors of the terms that may all point one way, and ones that come from independent
     * roundings of the inputs, added and squared. */
    double carried, noise, noise_squares;
};

static inline void bounded_sum_add(struct bounded_sum *sum, struct bounded term, double noise)
{
    sum->count++;
    sum->value += term.value;
    sum->magnitude += fabs(term.value);
    sum->carried += term.error;
    sum->noise += noise;
    sum->noise_squares += noise * noise;
}

/* How many roundings of the sum of its terms' sizes a sum may be off. */
double sum_roundings(int64_t count);

struct bounded bounded_sum_total(const struct bounded_sum *sum);
