/* The last passes of norms, softmax and products. What follows `x` is mostly the next row, so those
 * that take longest fetch it meanwhile. */
#pragma once

#include "cpu/loops/casts.h"
#include "cpu/loops/exponentials.h"

static void scale(float *out, const float *x, float factor, int64_t count)
{
    SIMD
    for (int64_t i = 0; i < count; i++)
        out[i] = x[i] * factor;
}

static void add_scaled(float *out, const float *x, float factor, int64_t count)
{
    SIMD
    for (int64_t i = 0; i < count; i++)
        out[i] += x[i] * factor;
}

/* On a tie it takes the bound, as the ops do, which settles the sign of a zero. */
INLINE float clamped(float x, float least, float most)
{
    const float raised = x <= least ? least : x;
    return raised >= most ? most : raised;
}

static void clamp(float *out, const float *x, float least, float most, int64_t count)
{
    EACH_ELEMENT((FETCH_GROUP(x + start), FETCH_GROUP(out + start)),
                 out[i] = clamped(x[i], least, most));
}

static void divide(float *x, float divisor, int64_t count)
{
    SIMD
    for (int64_t i = 0; i < count; i++)
        x[i] /= divisor;
}

INLINE void normalise_with(float *out, const float *x, double centre, float factor,
                           const float *weight, const float *bias, int64_t count, bool weighted,
                           bool biased)
{
    /* In two parts, so that a mean far from zero costs no accuracy. */
    const float high = (float)centre, low = (float)(centre - high);
    EACH_ELEMENT((FETCH_GROUP(x + count + start), FETCH_GROUP(out + start)),
                 out[i] = (x[i] - high - low) * factor * (weighted ? weight[i] : 1.0f) +
                          (biased ? bias[i] : -0.0f));
}

static void normalise(float *out, const float *x, double centre, float factor, const float *weight,
                      const float *bias, int64_t count)
{
    if (weight && bias)
        normalise_with(out, x, centre, factor, weight, bias, count, true, true);
    else if (weight)
        normalise_with(out, x, centre, factor, weight, bias, count, true, false);
    else if (bias)
        normalise_with(out, x, centre, factor, weight, bias, count, false, true);
    else
        normalise_with(out, x, centre, factor, weight, bias, count, false, false);
}

static void normalise_to_halves(struct array out, const float *x, double centre, float factor,
                                const float *weight, const float *bias, int64_t count)
{
    const float high = (float)centre, low = (float)(centre - high);
    int64_t i = 0;
    for (; i + BUNCH <= count; i += BUNCH) {
        vector results[2];
        UNROLLED
        for (int64_t v = 0; v < 2; v++) {
            const int64_t at = i + v * LANES;
            results[v] = (vector_load(x + at) - high - low) * factor *
                             (weight ? vector_load(weight + at) : vector_of(1)) +
                         (bias ? vector_load(bias + at) : vector_of(-0.0f));
        }
        store_bunch(out, i, (struct bunch){results[0], results[1]});
    }
    if (i == count)
        return;
    float rest[BUNCH];
    normalise(rest, x + i, centre, factor, weight ? weight + i : NULL, bias ? bias + i : NULL,
              count - i);
    cast(out.dtype, (uint16_t *)out.data + i, CLATCH_F32, rest, count - i);
}

static void exponentiate(float *out, const float *x, float shift, int64_t count)
{
    EACH_ELEMENT((FETCH_GROUP(x + count + start), FETCH_GROUP(out + start)),
                 out[i] = simd_exp_of_negative(x[i] - shift));
}
