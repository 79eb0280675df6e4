/* RMSNorm, or if CENTRED LayerNorm, with an optional residual before it, and weight and bias after.
 * OUT_TYPE, IN_TYPE, WEIGHT_TYPE, RESIDUAL_TYPE, SUM_TYPE, BIAS_TYPE; WIDTH.
 *
 * SCALED fits rows to f16 for the tensor cores. Each is divided by the power of two that takes its
 * largest finite value to the top of f16's range, and `powers` gets that. Without NORMALISES that
 * is all. */

#define EXPONENT_BITS 0x7f800000
#define TOP_EXPONENT 14
/* Leaves room for the power and its reciprocal to be normal numbers. */
#define LEAST_PEAK 0x1p-112f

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

/* What turns a row's values into its outputs, in this order. Weight and bias follow `factor`. */
typedef struct {
    float shrink, mean, factor, scale;
} row_steps;

INLINE void normalise(float *results, const float *values, uint8 weight, uint8 bias, row_steps by)
{
    float weights[WIDTH], biases[WIDTH];
    unpack_vector(weights, WIDTH, WEIGHT_TYPE, weight);
    unpack_vector(biases, WIDTH, BIAS_TYPE, bias);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
        results[e] = (values[e] * by.shrink - by.mean) * by.factor * (WEIGHT_TYPE ? weights[e] : 1);
        if (BIAS_TYPE)
            results[e] += biases[e];
        results[e] *= by.scale;
    }
}

INLINE float raise_peak(float peak, const float *values, uint8 weight, uint8 bias, row_steps by)
{
    float results[WIDTH];
    normalise(results, values, weight, bias, by);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        peak = fabs(results[e]) < INFINITY ? fmax(peak, fabs(results[e])) : peak;
    return peak;
}

INLINE void store_outputs(float *values, uint8 weight, uint8 bias, row_steps by, output out,
                          output sum)
{
    if (SUM_TYPE)
        store_vector(values, WIDTH, SUM_TYPE, sum);
    normalise(values, values, weight, bias, by);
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
        result = reduce_lanes(REDUCE_SUM, total, LANES(p), exchange) / (row_index)p.length;      \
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
                input residual, output sum, input bias, output powers)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    uint8 x_bits[KEPT], residual_bits[KEPT], weight_bits[KEPT], bias_bits[KEPT];
    float values[KEPT + 1][WIDTH], mean = 0, variance = 1, shrink = 1;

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
#if NORMALISES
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
#endif
    row_steps by = {shrink, mean, NORMALISES ? rsqrt(variance + p.scalar * shrink * shrink) : 1, 1};

#if SCALED
    float peak = LEAST_PEAK;
    FOR_KEPT (i)
        peak = raise_peak(peak, values[kept], weight_bits[kept], bias_bits[kept], by);
    FOR_REST (i)
        peak =
            raise_peak(peak, unpack_input(values[KEPT], INPUT_AT(i)), WEIGHT_AT(i), BIAS_AT(i), by);
    peak = reduce_lanes(REDUCE_MAX, peak, LANES(p), exchange);
    const uint power = (as_uint(peak) & EXPONENT_BITS) - (TOP_EXPONENT << 23);
    by.scale = as_float(2 * as_uint(1.0f) - power);
    if (row.first == 0 && row.end)
        store(as_float(power), TYPE_F32, powers + row.at.of[6]);
#endif

    FOR_KEPT (i)
        store_outputs(values[kept], weight_bits[kept], bias_bits[kept], by, OUTPUTS_AT(i));
    FOR_REST (i)
        store_outputs(unpack_input(values[KEPT], INPUT_AT(i)), WEIGHT_AT(i), BIAS_AT(i), by,
                      OUTPUTS_AT(i));
}
