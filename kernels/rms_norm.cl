/* RMSNorm, with an optional residual before it and weight after it.
 * OUT_TYPE, IN_TYPE, WEIGHT_TYPE, RESIDUAL_TYPE, SUM_TYPE; WIDTH. */

#define INPUT_AT(i) BITS_AT(x, 1, IN_TYPE, i), BITS_AT(residual, 3, RESIDUAL_TYPE, i)
#define WEIGHT_AT(i) BITS_AT(weight, 2, WEIGHT_TYPE, i)
#define OUTPUTS_AT(i) ELEMENT(out, 0, OUT_TYPE, i), ELEMENT(sum, 4, SUM_TYPE, i)

/* Returns the sum of the values' squares. */
INLINE float unpack_input(float *values, uint8 x, uint8 residual)
{
    float added[WIDTH], squares = 0;
    unpack_vector(values, WIDTH, IN_TYPE, x);
    unpack_vector(added, WIDTH, RESIDUAL_TYPE, residual);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
        if (RESIDUAL_TYPE)
            values[e] += added[e];
        squares += values[e] * values[e];
    }
    return squares;
}

INLINE void store_outputs(float *values, uint8 weight, float factor, output out, output sum)
{
    float weights[WIDTH];
    unpack_vector(weights, WIDTH, WEIGHT_TYPE, weight);
    if (SUM_TYPE)
        store_vector(values, WIDTH, SUM_TYPE, sum);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        values[e] = values[e] * factor * (WEIGHT_TYPE ? weights[e] : 1);
    store_vector(values, WIDTH, OUT_TYPE, out);
}

KERNEL rms_norm(kernel_layout layout, row_params p, output out, input x, input weight,
                input residual, output sum)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    uint8 x_bits[KEPT], residual_bits[KEPT], weight_bits[KEPT];
    float values[KEPT + 1][WIDTH], squares = 0;

    FOR_KEPT (i) {
        x_bits[kept] = BITS_AT(x, 1, IN_TYPE, i);
        residual_bits[kept] = BITS_AT(residual, 3, RESIDUAL_TYPE, i);
        weight_bits[kept] = WEIGHT_AT(i);
    }
    FOR_KEPT (i)
        squares += unpack_input(values[kept], x_bits[kept], residual_bits[kept]);
    FOR_REST (i)
        squares += unpack_input(values[KEPT], INPUT_AT(i));
    squares = reduce_lanes(REDUCE_SUM, squares, p.lanes, exchange);
    const float factor = rsqrt(squares / (row_index)p.length + p.scalar);

    FOR_KEPT (i)
        store_outputs(values[kept], weight_bits[kept], factor, OUTPUTS_AT(i));
    FOR_REST (i) {
        unpack_input(values[KEPT], INPUT_AT(i));
        store_outputs(values[KEPT], WEIGHT_AT(i), factor, OUTPUTS_AT(i));
    }
}
