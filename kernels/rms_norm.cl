/* RMSNorm, with an optional residual before it and weight after it.
 * OUT_TYPE, IN_TYPE, WEIGHT_TYPE, RESIDUAL_TYPE, SUM_TYPE; WIDTH. */

INLINE void load_input(float *values, input x, input residual)
{
    load_vector(values, WIDTH, IN_TYPE, x);
    if (RESIDUAL_TYPE) {
        float added[WIDTH];
        load_vector(added, WIDTH, RESIDUAL_TYPE, residual);
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            values[e] += added[e];
    }
}

INLINE void load_weights(float *weights, input weight)
{
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        weights[e] = 1;
    if (WEIGHT_TYPE)
        load_vector(weights, WIDTH, WEIGHT_TYPE, weight);
}

INLINE float sum_of_squares(const float *values)
{
    float sum = 0;
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        sum += values[e] * values[e];
    return sum;
}

INLINE void store_outputs(float *values, const float *weights, float factor, output out, output sum)
{
    if (SUM_TYPE)
        store_vector(values, WIDTH, SUM_TYPE, sum);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        values[e] = values[e] * factor * weights[e];
    store_vector(values, WIDTH, OUT_TYPE, out);
}

KERNEL rms_norm(kernel_layout layout, row_params p, output out, input x, input weight,
                input residual, output sum)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    float values[KEPT + 1][WIDTH], weights[KEPT + 1][WIDTH], squares = 0;

    FOR_KEPT (i) {
        load_input(values[kept], ELEMENT(x, 1, i), ELEMENT(residual, 3, i));
        load_weights(weights[kept], ELEMENT(weight, 2, i));
    }
    FOR_KEPT (i)
        squares += sum_of_squares(values[kept]);
    FOR_REST (i) {
        load_input(values[KEPT], ELEMENT(x, 1, i), ELEMENT(residual, 3, i));
        squares += sum_of_squares(values[KEPT]);
    }
    squares = reduce_lanes(REDUCE_SUM, squares, p.lanes, exchange);
    const float factor = rsqrt(squares / p.length + p.scalar);

    FOR_KEPT (i)
        store_outputs(values[kept], weights[kept], factor, ELEMENT(out, 0, i), ELEMENT(sum, 4, i));
    FOR_REST (i) {
        load_input(values[KEPT], ELEMENT(x, 1, i), ELEMENT(residual, 3, i));
        load_weights(weights[KEPT], ELEMENT(weight, 2, i));
        store_outputs(values[KEPT], weights[KEPT], factor, ELEMENT(out, 0, i), ELEMENT(sum, 4, i));
    }
}
