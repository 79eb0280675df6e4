/* Scaled, masked softmax. OUT_TYPE, IN_TYPE, MASK_TYPE; WIDTH. */

#define INPUT_AT(i) BITS_AT(x, 1, IN_TYPE, i), BITS_AT(mask, 2, MASK_TYPE, i)

INLINE void unpack_scores(float *scores, uint8 x, uint8 mask, float scale)
{
    float added[WIDTH];
    unpack_vector(scores, WIDTH, IN_TYPE, x);
    unpack_vector(added, WIDTH, MASK_TYPE, mask);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        scores[e] = MASK_TYPE ? scores[e] * scale + added[e] : scores[e] * scale;
}

INLINE float largest(const float *scores, float peak)
{
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        peak = fmax(peak, scores[e]);
    return peak;
}

/* Turns scores into weights and returns their sum. */
INLINE float exponentiate(float *scores, float peak)
{
    float sum = 0;
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        sum += scores[e] = exp_of_score(scores[e] - peak);
    return sum;
}

INLINE void store_scaled(float *weights, float factor, output out)
{
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        weights[e] *= factor;
    store_vector(weights, WIDTH, OUT_TYPE, out);
}

KERNEL softmax(kernel_layout layout, row_params p, output out, input x, input mask)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    /* A finite start gives a fully masked row weights of 0 rather than NaN. */
    float scores[KEPT + 1][WIDTH], peak = -FLT_MAX, sum = 0;
    uint8 x_bits[KEPT], mask_bits[KEPT];

    FOR_KEPT (i) {
        x_bits[kept] = BITS_AT(x, 1, IN_TYPE, i);
        mask_bits[kept] = BITS_AT(mask, 2, MASK_TYPE, i);
    }
    FOR_KEPT (i) {
        unpack_scores(scores[kept], x_bits[kept], mask_bits[kept], p.scalar);
        peak = largest(scores[kept], peak);
    }
    FOR_REST (i) {
        unpack_scores(scores[KEPT], INPUT_AT(i), p.scalar);
        const float higher = largest(scores[KEPT], peak);
        sum = sum * exp_of_score(peak - higher) + exponentiate(scores[KEPT], higher);
        peak = higher;
    }
    const float row_peak = reduce_lanes(REDUCE_MAX, peak, LANES(p), exchange);
    sum *= exp_of_score(peak - row_peak);
    FOR_KEPT (i)
        sum += exponentiate(scores[kept], row_peak);
    sum = reduce_lanes(REDUCE_SUM, sum, LANES(p), exchange);
    const float factor = sum == 0 ? 0 : 1 / sum;

    FOR_KEPT (i)
        store_scaled(scores[kept], factor, ELEMENT(out, 0, OUT_TYPE, i));
    FOR_REST (i) {
        unpack_scores(scores[KEPT], INPUT_AT(i), p.scalar);
        exponentiate(scores[KEPT], row_peak);
        store_scaled(scores[KEPT], factor, ELEMENT(out, 0, OUT_TYPE, i));
    }
}
