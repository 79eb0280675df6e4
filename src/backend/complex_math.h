/* Functions of complex numbers, with the special cases of the Python array API. Both backends
 * compile this file. A kernel defines PART_BYTES; the CPU always computes in doubles. */
#pragma once

#ifndef __OPENCL_C_VERSION__
#include <float.h>
#include <math.h>
#include <stdbool.h>
#define PART_BYTES 8
#endif

#if PART_BYTES == 8
typedef double T;
#define LIMIT(name) DBL_##name
#define LARGEST_EXPONENT 709
#else
typedef float T;
#define LIMIT(name) FLT_##name
#define LARGEST_EXPONENT 88
#endif

#define Z_LN_2 ((T)0.6931471805599453)
#define Z_HALF_PI ((T)1.5707963267948966)
/* From this real part on, that of tanh rounds to 1. */
#define TANH_LIMIT 20
/* Whole powers below this are products, which keep exact results exact. */
#define MULTIPLIED_POWERS 100

typedef struct {
    T re, im;
} Z;

static inline Z z_of(T re, T im)
{
    Z z;
    z.re = re;
    z.im = im;
    return z;
}

static inline Z z_truth(bool holds)
{
    return z_of(holds ? 1 : 0, 0);
}

/* It turns each odd function into its hyperbolic twin, and back. */
static inline Z z_swap(Z z)
{
    return z_of(z.im, z.re);
}

static inline Z z_scale(Z z, T factor)
{
    return z_of(z.re * factor, z.im * factor);
}

static inline bool z_is_zero(Z z)
{
    return z.re == 0 && z.im == 0;
}

static inline bool z_is_finite(Z z)
{
    return isfinite(z.re) && isfinite(z.im);
}

static inline T z_larger_part(Z z)
{
    return fmax(fabs(z.re), fabs(z.im));
}

/* Whether 1 vanishes beside it. */
static inline bool z_is_far(Z z)
{
    return !z_is_finite(z) || z_larger_part(z) > 1 / LIMIT(EPSILON);
}

/* A power of 4 that keeps its length from overflowing or losing digits. */
static inline T z_safe_factor(Z z)
{
    if (z_larger_part(z) > LIMIT(MAX) / 4)
        return (T)0.25;
    return z_larger_part(z) < LIMIT(MIN) / LIMIT(EPSILON) ? 1 / LIMIT(EPSILON) / LIMIT(EPSILON) : 1;
}

static inline Z z_multiply(Z a, Z b)
{
    return z_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method, which squares nothing. */
static inline Z z_divide(Z a, Z b)
{
    if (z_is_zero(b))
        return z_of(a.re / fabs(b.re), a.im / fabs(b.im));
    const T before = z_safe_factor(a), below = z_safe_factor(b), after = below / before;
    a = z_scale(a, before);
    b = z_scale(b, below);
    if (fabs(b.re) < fabs(b.im)) {
        a = z_of(a.im, -a.re);
        b = z_of(b.im, -b.re);
    }
    const T ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    return z_scale(z_of((a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor), after);
}

static inline Z z_sign(Z z)
{
    if (z_is_zero(z))
        return z_of(0, 0);
    z = z_scale(z, z_safe_factor(z));
    const T length = hypot(z.re, z.im);
    if (isinf(z.re) && isfinite(z.im))
        return z_of(copysign((T)1, z.re), 0);
    if (isinf(z.im) && isfinite(z.re))
        return z_of(0, copysign((T)1, z.im));
    return z_of(z.re / length, z.im / length);
}

static inline Z z_sqrt(Z z)
{
    if (isinf(z.im) || z_is_zero(z))
        return z_of(fabs(z.im), z.im);
    const T factor = z_safe_factor(z), re = fabs(z.re) * factor;
    const T larger = sqrt((re + hypot(re, z.im * factor)) / 2) / sqrt(factor);
    const T smaller = fabs(z.im) / (2 * larger);
    return z.re >= 0 ? z_of(larger, copysign(smaller, z.im))
                     : z_of(smaller, copysign(larger, z.im));
}

/* factor * exp(x), also where only the product is in range. */
static inline T times_exp(T factor, T x)
{
    const bool is_large = x > LARGEST_EXPONENT;
    const T root = exp(is_large ? x / 4 : x);
    return is_large ? factor * root * root * root * root : factor * root;
}

static inline Z z_exp(Z z)
{
    if (z.im == 0)
        return z_of(exp(z.re), z.im);
    if (isinf(z.re) && !isfinite(z.im))
        return z.re > 0 ? z_of(z.re, NAN) : z_of(0, 0);
    return z_of(times_exp(cos(z.im), z.re), times_exp(sin(z.im), z.re));
}

static inline Z z_expm1(Z z)
{
    const Z power = z_exp(z);
    const T half_chord = sin(z.im / 2);
    return z_of(fabs(z.re) < 1 ? expm1(z.re) * cos(z.im) - 2 * half_chord * half_chord
                               : power.re - 1,
                power.im);
}

static inline T z_log_of_length(Z z)
{
    const T factor = z_safe_factor(z), length = hypot(z.re * factor, z.im * factor);
    const T larger = z_larger_part(z), smaller = fmin(fabs(z.re), fabs(z.im));
    if (length > (T)0.75 && length < (T)1.5)
        return log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2;
    return log(length) - log(factor);
}

static inline Z z_log(Z z)
{
    return z_of(z_log_of_length(z), atan2(z.im, z.re));
}

static inline Z z_log1p(Z z)
{
    const Z whole = z_log(z_of(1 + z.re, z.im));
    return z_of(z_larger_part(z) < (T)0.25 ? log1p(z.re * (2 + z.re) + z.im * z.im) / 2 : whole.re,
                whole.im);
}

static inline Z z_pow(Z base, Z exponent)
{
    if (z_is_zero(exponent))
        return z_of(1, 0);
    if (z_is_zero(base))
        return exponent.re > 0 ? z_of(0, 0) : z_of(NAN, NAN);
    if (exponent.im != 0 || exponent.re != rint(exponent.re) ||
        fabs(exponent.re) >= MULTIPLIED_POWERS)
        return z_exp(z_multiply(exponent, z_log(base)));
    if (exponent.re < 0)
        base = z_divide(z_of(1, 0), base);
    /* It starts from the lowest power that counts, since 1 times an infinity has a NaN. */
    int count = (int)fabs(exponent.re);
    for (; count % 2 == 0; count /= 2)
        base = z_multiply(base, base);
    Z power = base;
    for (count /= 2; count > 0; count /= 2) {
        base = z_multiply(base, base);
        power = count % 2 ? z_multiply(power, base) : power;
    }
    return power;
}

static inline T times_cosh(T factor, T x)
{
    return fabs(x) > LARGEST_EXPONENT ? times_exp(factor / 2, fabs(x)) : factor * cosh(x);
}

static inline T times_sinh(T factor, T x)
{
    return fabs(x) > LARGEST_EXPONENT ? times_exp(factor * copysign((T)0.5, x), fabs(x))
                                      : factor * sinh(x);
}

static inline Z z_sinh(Z z)
{
    if (z.im == 0)
        return z_of(times_sinh(1, z.re), z.im);
    if (!isfinite(z.im) && (z.re == 0 || isinf(z.re)))
        return z_of(z.re, NAN);
    return z_of(times_sinh(cos(z.im), z.re), times_cosh(sin(z.im), z.re));
}

static inline Z z_cosh(Z z)
{
    if (z.im == 0)
        return z_of(times_cosh(1, z.re), copysign((T)1, z.re) * z.im);
    if (!isfinite(z.im) && (z.re == 0 || isinf(z.re)))
        return z.re == 0 ? z_of(NAN, 0) : z_of(INFINITY, NAN);
    return z_of(times_cosh(cos(z.im), z.re), times_sinh(sin(z.im), z.re));
}

static inline Z z_tanh(Z z)
{
    if (isinf(z.re) || z.im == 0)
        return z_of(tanh(z.re), copysign((T)0, z.im));
    if (!isfinite(z.im))
        return z_of(z.re == 0 ? z.re : NAN, NAN);
    const T sine = sin(z.im), cosine = cos(z.im);
    if (fabs(z.re) > TANH_LIMIT)
        return z_of(copysign((T)1, z.re), 4 * sine * cosine * exp(-2 * fabs(z.re)));
    const T odd = sinh(z.re), divisor = odd * odd + cosine * cosine;
    return z_of(odd * cosh(z.re) / divisor, sine * cosine / divisor);
}

/* Kahan's formulas, whose roots take the sides of the cuts from the signs of zeros. It gives what
 * both functions share: the imaginary part of asin. */
static inline T z_asin_height(Z z, Z root_below, Z root_above)
{
    return z_is_far(z) ? copysign(z_log_of_length(z) + Z_LN_2, z.im)
                       : asinh(root_below.re * root_above.im - root_below.im * root_above.re);
}

static inline Z z_asin(Z z)
{
    const Z below = z_sqrt(z_of(1 - z.re, -z.im)), above = z_sqrt(z_of(1 + z.re, z.im));
    const T beside = z_is_far(z) ? fabs(z.im) : below.re * above.re - below.im * above.im;
    return z_of(z.re == 0 ? z.re : atan2(z.re, beside), z_asin_height(z, below, above));
}

static inline Z z_acos(Z z)
{
    const Z below = z_sqrt(z_of(1 - z.re, -z.im)), above = z_sqrt(z_of(1 + z.re, z.im));
    const T angle = z_is_far(z) ? atan2(fabs(z.im), z.re) : 2 * atan2(below.re, above.re);
    return z_of(z.re == 0 ? Z_HALF_PI : angle, -z_asin_height(z, below, above));
}

static inline Z z_acosh(Z z)
{
    const Z turned = z_acos(z);
    return z_of(fabs(turned.im), copysign(turned.re, z.im));
}

static inline Z z_atanh(Z z)
{
    if (z_is_far(z)) {
        const bool vanishes = isinf(z.re) || isinf(z.im) || z.re == 0;
        return z_of(vanishes ? copysign((T)0, z.re) : z_divide(z_of(1, 0), z).re,
                    isnan(z.im) || (isnan(z.re) && !vanishes) ? NAN : copysign(Z_HALF_PI, z.im));
    }
    const T re = fabs(z.re), gap = 1 - re;
    /* Beside a pole, the square of the imaginary part could vanish. */
    const T size = gap == 0 && fabs(z.im) < 1 ? (log(hypot((T)2, z.im)) - log(fabs(z.im))) / 2
                                              : log1p(4 * re / (gap * gap + z.im * z.im)) / 4;
    return z_of(copysign(size, z.re), atan2(2 * z.im, gap * (1 + re) - z.im * z.im) / 2);
}
