#include "support/bounded.h"

#include <float.h>
#include <math.h>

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

void bounded_sum_add(struct bounded_sum *sum, struct bounded term, double noise)
{
    sum->count++;
    sum->value += term.value;
    sum->magnitude += fabs(term.value);
    sum->carried += term.error;
    sum->noise += noise;
    sum->noise_squares += noise * noise;
}

/* The worst case, n roundings of the sum of absolute terms, would hide a lost term in a long sum.
 * Roundings wander instead: even for a plain loop over terms of one sign, 2 sqrt(n) of them is
 * six standard deviations. Likewise, by Hoeffding's inequality, independent errors pass six times
 * the root of their squared bounds with a chance below 1e-7. */
struct bounded bounded_sum_total(const struct bounded_sum *sum)
{
    if (sum->count == 0 || !isfinite(sum->value))
        return bounded_exact(sum->value);
    const double roundings = fmin((double)sum->count, 2 * sqrt((double)sum->count) + 2);
    const double noise = fmin(sum->noise, 6 * sqrt(sum->noise_squares));
    return (struct bounded){sum->value, roundings * F32_ROUNDING * sum->magnitude + sum->carried +
                                            noise + FLT_MIN};
}
