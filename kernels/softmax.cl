/* Scaled, masked softmax. OUT_TYPE, IN_TYPE, MASK_TYPE; WIDTH. */

INLINE void load_scores(float *scores, input x, input mask, float scale)
{
    float added[WIDTH] = {0};
    load_vector(scores, WIDTH, IN_TYPE, x);
    if (MASK_TYPE)
        load_vector(added, WIDTH, MASK_TYPE, mask);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        scores[e] = scores[e] * scale + added[e];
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
        sum += scores[e] = exp(scores[e] - peak);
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

    FOR_KEPT (i)
        load_scores(scores[kept], ELEMENT(x, 1, i), ELEMENT(mask, 2, i), p.scalar);
    FOR_KEPT (i)
        peak = largest(scores[kept], peak);
    FOR_REST (i) {
        load_scores(scores[KEPT], ELEMENT(x, 1, i), ELEMENT(mask, 2, i), p.scalar);
        const float higher = largest(scores[KEPT], peak);
        sum = sum * exp(peak - higher) + exponentiate(scores[KEPT], higher);
        peak = higher;
    }
    const float row_peak = reduce_lanes(REDUCE_MAX, peak, p.lanes, exchange);
    sum *= exp(peak - row_peak);
    FOR_KEPT (i)
        sum += exponentiate(scores[kept], row_peak);
    sum = reduce_lanes(REDUCE_SUM, sum, p.lanes, exchange);
    const float factor = sum == 0 ? 0 : 1 / sum;

    FOR_KEPT (i)
        store_scaled(scores[kept], factor, ELEMENT(out, 0, i));
    FOR_REST (i) {
        load_scores(scores[KEPT], ELEMENT(x, 1, i), ELEMENT(mask, 2, i), p.scalar);
        exponentiate(scores[KEPT], row_peak);
        store_scaled(scores[KEPT], factor, ELEMENT(out, 0, i));
    }
}
