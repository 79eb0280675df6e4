/* RMSNorm, or if CENTRED LayerNorm, with an optional residual before it, and weight and bias after.
 * OUT_TYPE, IN_TYPE, WEIGHT_TYPE, RESIDUAL_TYPE, SUM_TYPE, BIAS_TYPE; WIDTH. */

#define INPUT_AT(i) BITS_AT(x, 1, IN_TYPE, i), BITS_AT(residual, 3, RESIDUAL_TYPE, i)
#define WEIGHT_AT(i) BITS_AT(weight, 2, WEIGHT_TYPE, i)
#define BIAS_AT(i) BITS_AT(bias, 5, BIAS_TYPE, i)
#define OUTPUTS_AT(i) ELEMENT(out, 0, OUT_TYPE, i), ELEMENT(sum, 4, SUM_TYPE, i)

INLINE float *unpack_input(float *values, uint8 x, uint8 residual)
{
    float added[WIDTH];
    unpack_vector(values, WIDTH, IN_TYPE, x);
    unpack_vector(added, WIDTH, RESIDUAL_TYPE, residual);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        if (RESIDUAL_TYPE)
            values[e] += added[e];
    return values;
}

/* The sum of the values' distances from `centre`, or of their squares. */
INLINE float moment(const float *values, float centre, bool squared)
{
    float total = 0;
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        total += (values[e] - centre) * (squared ? values[e] - centre : 1);
    return total;
}

INLINE void store_outputs(float *values, uint8 weight, uint8 bias, float shrink, float mean,
                          float factor, output out, output sum)
{
    float weights[WIDTH], biases[WIDTH];
    unpack_vector(weights, WIDTH, WEIGHT_TYPE, weight);
    unpack_vector(biases, WIDTH, BIAS_TYPE, bias);
    if (SUM_TYPE)
        store_vector(values, WIDTH, SUM_TYPE, sum);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
        values[e] = (values[e] * shrink - mean) * factor * (WEIGHT_TYPE ? weights[e] : 1);
        if (BIAS_TYPE)
            values[e] += biases[e];
    }
    store_vector(values, WIDTH, OUT_TYPE, out);
}

/* Sets `result` to the row's mean moment. `lost` is what a long row's additions round away. */
#define AVERAGE(result, centre, squared)                                                         \
    {                                                                                            \
        float total = 0, lost = 0;                                                               \
        FOR_KEPT (i)                                                                             \
            total += moment(values[kept], centre, squared);                                      \
        FOR_REST (i) {                                                                           \
            const float term = moment(unpack_input(values[KEPT], INPUT_AT(i)), centre, squared); \
            lost += term - (total + term - total);                                               \
            total += term;                                                                       \
        }                                                                                        \
        if (LONG_ROWS && isfinite(total))                                                        \
            total += lost;                                                                       \
        result = reduce_lanes(REDUCE_SUM, total, p.lanes, exchange) / (row_index)p.length;       \
    }

/* The same for values times `shrink`, by one work-item alone: the rows of a group cannot differ in
 * their barriers. */
#define AVERAGE_ALONE(result, centre, squared)                                   \
    {                                                                            \
        float total = 0, lost = 0;                                               \
        FOR_ROLLED (row_index i = 0; i < row.end; i += WIDTH) {                  \
            unpack_input(values[KEPT], INPUT_AT(i));                             \
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)                             \
                values[KEPT][e] *= shrink;                                       \
            const float term = moment(values[KEPT], centre, squared);            \
            lost += term - (total + term - total);                               \
            total += term;                                                       \
        }                                                                        \
        result = (isfinite(total) ? total + lost : total) / (row_index)p.length; \
    }

KERNEL row_norm(kernel_layout layout, row_params p, output out, input x, input weight,
                input residual, output sum, input bias)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    uint8 x_bits[KEPT], residual_bits[KEPT], weight_bits[KEPT], bias_bits[KEPT];
    float values[KEPT + 1][WIDTH], mean = 0, variance, shrink = 1;

    FOR_KEPT (i) {
        x_bits[kept] = BITS_AT(x, 1, IN_TYPE, i);
        residual_bits[kept] = BITS_AT(residual, 3, RESIDUAL_TYPE, i);
        weight_bits[kept] = WEIGHT_AT(i);
        bias_bits[kept] = BIAS_AT(i);
    }
#if CENTRED
    /* A sum of distances from one of the values keeps its digits, however far from 0 they lie. */
    float pivot = 0;
    if (row.end)
        pivot = unpack_input(values[KEPT], INPUT_AT(0))[0];
    /* In place, another lane will overwrite it. */
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    FOR_KEPT (i)
        unpack_input(values[kept], x_bits[kept], residual_bits[kept]);
#if CENTRED
    AVERAGE(mean, pivot, false)
    mean += pivot;
#endif
    AVERAGE(variance, mean, true)
    if (!isfinite(variance) && row.first < row.end) {
        shrink = OVERFLOW_SHRINK;
#if CENTRED
        AVERAGE_ALONE(mean, pivot * shrink, false)
        mean += pivot * shrink;
#endif
        AVERAGE_ALONE(variance, mean, true)
    }
    /* In place, other lanes will overwrite what that has read. */
    barrier(CLK_GLOBAL_MEM_FENCE);
    const float factor = rsqrt(variance + p.scalar * shrink * shrink);

    FOR_KEPT (i)
        store_outputs(values[kept], weight_bits[kept], bias_bits[kept], shrink, mean, factor,
                      OUTPUTS_AT(i));
    FOR_REST (i)
        store_outputs(unpack_input(values[KEPT], INPUT_AT(i)), WEIGHT_AT(i), BIAS_AT(i), shrink,
                      mean, factor, OUTPUTS_AT(i));
}
