#include "support/bounded.h"

#include <float.h>

struct bounded bounded_exact(double value)
{
    return (struct bounded){value, 0};
}

struct bounded bounded_rounded(struct bounded x, double roundings)
{
    if (!isfinite(x.value))
        return bounded_exact(x.value);
    x.error += roundings * F32_ROUNDING * (fabs(x.value) + x.error) + FLT_MIN;
    return x;
}

struct bounded bounded_add(struct bounded a, struct bounded b)
{
    return bounded_rounded((struct bounded){a.value + b.value, a.error + b.error}, 1);
}

struct bounded bounded_multiply(struct bounded a, struct bounded b)
{
    const double error = fabs(a.value) * b.error + fabs(b.value) * a.error + a.error * b.error;
    return bounded_rounded((struct bounded){a.value * b.value, error}, 1);
}

/* The worst case, n roundings, would hide a lost term in a long sum. Roundings wander instead: even
 * for a plain loop over terms of one sign, 2 sqrt(n) of them is six standard deviations. */
double sum_roundings(int64_t count)
{
    return fmin((double)count, 2 * sqrt((double)count) + 2);
}

/* By Hoeffding's inequality, independent errors pass six times the root of their squared bounds
 * with a chance below 1e-7. */
struct bounded bounded_sum_total(const struct bounded_sum *sum)
{
    if (sum->count == 0 || !isfinite(sum->value))
        return bounded_exact(sum->value);
    const double roundings = sum_roundings(sum->count);
    const double noise = fmin(sum->noise, 6 * sqrt(sum->noise_squares));
    return (struct bounded){sum->value, roundings * F32_ROUNDING * sum->magnitude + sum->carried +
                                            noise + FLT_MIN};
}
