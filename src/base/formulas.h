/* What the formulas of the op list may use. Both backends compile this file.
 *
 * A formula is an expression of `a`, `b` and `c` that is valid both in C with <tgmath.h> and in
 * OpenCL C. The backend converts its value to the result's type, and defines these:
 *
 *   T                 the type of a, b and c: float, double, or an integer of 32 or 64 bits that
 *                     has the signedness of the op's type and is at least as wide
 *   U                 the unsigned twin of an integer T, in which overflow wraps
 *   K(literal)        a decimal literal of a floating T
 *   rsqrt(a)          1 / sqrt(a)
 *   NEXT_AFTER(a, b)  nextafter in the op's type, which may be narrower than T */
#pragma once

#ifndef __OPENCL_C_VERSION__
#include <stdint.h>
#endif

/* Compilers warn of `a < 0` when T is unsigned. */
#define IS_NEGATIVE(a) ((a) <= 0 && (a) != 0)

/* Division rounds down, so a remainder has the sign of the divisor. */
#define SIGNS_DIFFER(a, b) (IS_NEGATIVE(a) != IS_NEGATIVE(b))
#define NEEDS_FLOORING(remainder, b) ((remainder) != 0 && SIGNS_DIFFER(remainder, b))

#define FLOORED_REMAINDER(a, b) copysign(fmod(a, b) + (NEEDS_FLOORING(fmod(a, b), b) ? (b) : 0), b)

/* From the exact remainder, since a / b may round up to a whole number. */
#define FLOORED_QUOTIENT(a, b)                                                               \
    (fabs((a) / (b)) < INFINITY && fabs(b) < INFINITY                                        \
         ? copysign(rint(((a)-fmod(a, b)) / (b)) - NEEDS_FLOORING(fmod(a, b), b), (a) / (b)) \
         : (a) / (b))

/* Processors trap on division by 0, and on the least integer over -1. */
#define IS_MINUS_ONE(b) (IS_NEGATIVE(b) && (b) == (T)-1)

#define FLOORED_INTEGER_REMAINDER(a, b) \
    ((b) == 0 || IS_MINUS_ONE(b) ? 0 : (a) % (b) + (NEEDS_FLOORING((a) % (b), b) ? (b) : 0))

#define FLOORED_INTEGER_QUOTIENT(a, b) \
    ((b) == 0 ? 0 : IS_MINUS_ONE(b) ? (T)(0 - (U)(a)) : (a) / (b)-NEEDS_FLOORING((a) % (b), b))

/* In floats, erfc(x) is exp(-x^2) t P(t - 0.5), with t = 2.5 / (2.5 + x) and x from 0 on. These are
 * P's coefficients, from the constant up. */
#define ERFC_SERIES                                                                            \
    0.4216127f, 0.6437213f, 0.72626907f, 0.54802626f, 0.18120883f, -0.10791509f, -0.11841778f, \
        0.024312755f, 0.04180328f

static inline uint64_t wrapping_power(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return power;
}

/* A negative power is cut toward zero. */
#define INTEGER_POWER(a, b) \
    (IS_NEGATIVE(b) && (a) != 1 && !IS_MINUS_ONE(a) ? 0 : wrapping_power((U)(a), (U)(b)))
