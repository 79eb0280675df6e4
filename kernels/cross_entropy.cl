/* Cross-entropy, and its gradient if there are scales. OUT_TYPE, IN_TYPE, LABEL_TYPE, SCALE_TYPE,
 * GRADIENT_TYPE; WIDTH; IN_FLIGHT: the vectors that a work-item loads at a time. */

#define FOR_BATCHES(first) \
    FOR_ROLLED (row_index first = row.first; first < row.end; first += IN_FLIGHT * row.stride)

/* What lies past the end is -INFINITY. */
#define LOAD_BATCH(values, first)                                                       \
    uint8 bits[IN_FLIGHT];                                                              \
    float values[IN_FLIGHT][WIDTH];                                                     \
    FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++)                                        \
        bits[v] = BITS_AT(x, 1, IN_TYPE, min(first + v * row.stride, row.end - WIDTH)); \
    FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++)                                        \
    unpack_scores(values[v], bits[v], first + v * row.stride < row.end)

INLINE void unpack_scores(float *values, uint8 bits, bool is_inside)
{
    unpack_vector(values, WIDTH, IN_TYPE, bits);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        values[e] = is_inside ? values[e] : -INFINITY;
}

KERNEL cross_entropy(kernel_layout layout, row_params p, output losses, input x, input labels,
                     input scales, output of_x)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    /* A finite start keeps a lane that meets only -INFINITY from making NaN. */
    float peak = -FLT_MAX, total = 0;
    FOR_BATCHES (first) {
        LOAD_BATCH(values, first);
        float higher = peak, sum = 0;
        FOR_UNROLLED (int i = 0; i < IN_FLIGHT * WIDTH; i++)
            higher = fmax(higher, values[i / WIDTH][i % WIDTH]);
        FOR_UNROLLED (int i = 0; i < IN_FLIGHT * WIDTH; i++)
            sum += exp_of_score(values[i / WIDTH][i % WIDTH] - higher);
        total = total * exp_of_score(peak - higher) + sum;
        peak = higher;
    }
    const float row_peak = reduce_lanes(REDUCE_MAX, peak, LANES(p), exchange);
    total = reduce_lanes(REDUCE_SUM, total * exp_of_score(peak - row_peak), LANES(p), exchange);
    if (row.end == 0)
        return;

    const long label = load_index(LABEL_TYPE, labels + row.at.of[2]);
    const bool counts = label >= 0 && label < row.end;
    if (row.first == 0)
        store(counts ? row_peak - load(IN_TYPE, ELEMENT(x, 1, IN_TYPE, label)) + log(total) : 0,
              OUT_TYPE, losses + row.at.of[0]);
#if SCALE_TYPE
    const float scale = load(SCALE_TYPE, scales + row.at.of[3]), share = scale / total;
    FOR_BATCHES (first) {
        LOAD_BATCH(values, first);
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++) {
            const row_index i = first + v * row.stride;
            FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
                const float part = exp_of_score(values[v][e] - row_peak) * share;
                values[v][e] = !counts ? 0 : i + e == (row_index)label ? part - scale : part;
            }
            if (i < row.end)
                store_vector(values[v], WIDTH, GRADIENT_TYPE, ELEMENT(of_x, 4, GRADIENT_TYPE, i));
        }
    }
#endif
}
