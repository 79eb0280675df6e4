/* exp and log on f64, in the manner of exponentials.h. The polynomials are Taylor series. */
#pragma once

#include "cpu/loops/vector.h"

#include <float.h>
#include <math.h>

/* Adding this rounds to a whole number, and leaves it in the low bits. */
#define ROUNDER_F64 0x1.8p52
/* In two parts, the first so short that its product with an exponent is exact. */
#define LN2_HIGH_F64 0x1.62e42fefp-1
#define LN2_LOW_F64 0x1.473de6af278edp-34

INLINE uint64_t f64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE double f64_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE double nearest_whole(double x)
{
    return x + ROUNDER_F64 - ROUNDER_F64;
}

INLINE double power_of_two_f64(double whole)
{
    return f64_from_bits(f64_bits(whole + (ROUNDER_F64 + 1023)) << 52);
}

/* NaN passes through. */
INLINE double within(double x, double most)
{
    return fabs(x) > most ? copysign(most, x) : x;
}

INLINE double simd_exp_f64(double x)
{
    static const double series[] = {1.0 / 2,        1.0 / 6,         1.0 / 24,
                                    1.0 / 120,      1.0 / 720,       1.0 / 5040,
                                    1.0 / 40320,    1.0 / 362880,    1.0 / 3628800,
                                    1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    /* Beyond this the result is 0 or infinity anyway. */
    const double bounded = within(x, 750), n = nearest_whole(bounded * LOG2_E);
    const double r = bounded - n * LN2_HIGH_F64 - n * LN2_LOW_F64;
    /* In two factors, since the power may be outside the normal range itself. */
    const double half = nearest_whole(n / 2);
    return (1 + (r + r * r * POLYNOMIAL(r, series))) * power_of_two_f64(half) *
           power_of_two_f64(n - half);
}

INLINE double simd_log_f64(double x)
{
    static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                    2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    /* x = 2^exponent * (1 + excess), where 1 + excess is within a factor sqrt(2) of 1. */
    const uint64_t least = f64_bits(SQRT_HALF), fraction = (UINT64_C(1) << 52) - 1;
    const uint64_t above = f64_bits(x * (x < DBL_MIN ? 0x1p52 : 1)) + (f64_bits(1) - least);
    const double exponent = f64_from_bits(f64_bits(ROUNDER_F64) + (above >> 52)) - ROUNDER_F64 -
                            (x < DBL_MIN ? 1075.0 : 1023.0);
    const double excess = f64_from_bits((above & fraction) + least) - 1;
    /* log(1 + excess) = 2 atanh(ratio), and 2 ratio = excess - ratio * excess. */
    const double ratio = excess / (2 + excess), square = ratio * ratio;
    const double curve = ratio * (square * POLYNOMIAL(square, series) - excess);
    const double value = exponent * LN2_HIGH_F64 + (excess + (curve + exponent * LN2_LOW_F64));
    return x == 0 ? -INFINITY : x < 0 ? NAN : x == INFINITY || x != x ? x : value;
}
