/* Rounds rows of f32 to f16 for the tensor cores. Each is first divided by the power of two that
 * takes its largest finite value to the top of f16's range, and `factors` gets that power. WIDTH.
 */

#define EXPONENT_BITS 0x7f800000
#define TOP_EXPONENT 14
/* Leaves room for the factor and its reciprocal to be normal numbers. */
#define LEAST_PEAK 0x1p-112f

INLINE float raise_peak(float peak, uint8 bits)
{
    float values[WIDTH];
    unpack_vector(values, WIDTH, IN_TYPE, bits);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        peak = fabs(values[e]) < INFINITY ? fmax(peak, fabs(values[e])) : peak;
    return peak;
}

INLINE void store_scaled(uint8 bits, float reciprocal, output out)
{
    float values[WIDTH];
    unpack_vector(values, WIDTH, IN_TYPE, bits);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        values[e] *= reciprocal;
    store_vector(values, WIDTH, OUT_TYPE, out);
}

KERNEL scale_rows(kernel_layout layout, row_params p, output out, input x, output factors)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    uint8 bits[KEPT];
    float peak = LEAST_PEAK;
    FOR_KEPT (i)
        bits[kept] = BITS_AT(x, 1, IN_TYPE, i);
    FOR_KEPT (i)
        peak = raise_peak(peak, bits[kept]);
    FOR_REST (i)
        peak = raise_peak(peak, BITS_AT(x, 1, IN_TYPE, i));
    peak = reduce_lanes(REDUCE_MAX, peak, p.lanes, exchange);

    const uint factor = (as_uint(peak) & EXPONENT_BITS) - (TOP_EXPONENT << 23);
    const float reciprocal = as_float(2 * as_uint(1.0f) - factor);
    if (row.first == 0 && row.end)
        store(as_float(factor), TYPE_F32, factors + row.at.of[2]);
    FOR_KEPT (i)
        store_scaled(bits[kept], reciprocal, ELEMENT(out, 0, OUT_TYPE, i));
    FOR_REST (i)
        store_scaled(BITS_AT(x, 1, IN_TYPE, i), reciprocal, ELEMENT(out, 0, OUT_TYPE, i));
}
