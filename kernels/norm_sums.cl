/* The two sums of a norm's gradient. Each split sums its share of the terms to outputs of its own.
 * TYPES; WIDTH, ACROSS: as in reduce.cl. TWO_AXES: A is longer than 1. A bit for each input in
 * REPEATED: it is constant along a vector; in STEADY: along the terms. */

#define IN_FLIGHT 4
#define OUT_WIDTH (ACROSS ? WIDTH : 1)

enum {
    SUMS,
    X,
    PRODUCTS,
    GRADIENT,
    MEANS,
    FACTORS,
    WEIGHT
};

INLINE int type_at(int place)
{
    const int types[MAX_OPERANDS] = {TYPES};
    return types[place];
}

/* `term` is along A, and in vectors along B. */
INLINE uint8 load_term(const kernel_layout *layout, int place, input from, long2 term)
{
    if (!type_at(place))
        return 0;
    if (!(STEADY >> place & 1))
        from +=
            term.x * layout->step[place][1] + term.y * layout->step[place][0] * (WIDTH / OUT_WIDTH);
    return load_bits(REPEATED >> place & 1 ? 1 : WIDTH, type_at(place), from);
}

INLINE void unpack_term(float *values, int place, uint8 bits)
{
    unpack_vector(values, REPEATED >> place & 1 ? 1 : WIDTH, type_at(place), bits);
    FOR_UNROLLED (int e = 1; e < WIDTH; e++)
        values[e] = REPEATED >> place & 1 ? values[0] : values[e];
}

/* Steady inputs are loaded once. */
#define FIRST_BITS(place, memory) load_term(&layout, place, memory + at.of[place], 0)
#define BITS(place, memory) \
    (STEADY >> place & 1 ? first_##memory : load_term(&layout, place, memory + at.of[place], term))

INLINE void absorb(float *sums, float *products, uint8 x_bits, uint8 gradient_bits, uint8 mean_bits,
                   uint8 factor_bits, uint8 weight_bits)
{
    float x[WIDTH], gradient[WIDTH], mean[WIDTH], factor[WIDTH], weight[WIDTH];
    unpack_term(x, X, x_bits);
    unpack_term(gradient, GRADIENT, gradient_bits);
    unpack_term(mean, MEANS, mean_bits);
    unpack_term(factor, FACTORS, factor_bits);
    unpack_term(weight, WEIGHT, weight_bits);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
        const float term = type_at(WEIGHT) ? gradient[e] * weight[e] : gradient[e];
        sums[e] += term;
        products[e] += term * ((x[e] - mean[e]) * factor[e]);
    }
}

/* The first lane gets the sum of them all. The whole group calls this. */
INLINE void join_lanes(float *values, int lane, int lanes, __local float *exchange)
{
#if ACROSS
    const int id = get_local_id(0), spacing = GROUP / lanes;
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        exchange[e * GROUP + id] = values[e];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        FOR_PARTLY (int other = id + spacing; other < GROUP; other += spacing)
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                values[e] += exchange[e * GROUP + other];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    FOR_UNROLLED (int e = 1; e < WIDTH; e++)
        values[0] += values[e];
    values[0] = reduce_lanes(REDUCE_SUM, values[0], lanes, exchange);
#endif
}

KERNEL norm_sums(kernel_layout layout, reduce_params p, output sums, input x, output products,
                 input gradient, input means, input factors, input weight)
{
    __local float exchange[OUT_WIDTH * GROUP];
    const uint id = get_local_id(0), per_group = GROUP / (uint)p.lanes;
    const int lane = ACROSS ? id / per_group : id % p.lanes;
    long tile = group_index();
    const long split = take(&tile, p.splits);
    const long index = tile * per_group + (ACROSS ? id % per_group : id / p.lanes);
    const long end = index < p.outputs ? min(p.length, (split + 1) * p.split_length) : 0;
    const offsets at = locate(&layout, min(index, p.outputs - 1));
    const uint8 first_means = FIRST_BITS(MEANS, means),
                first_factors = FIRST_BITS(FACTORS, factors),
                first_weight = FIRST_BITS(WEIGHT, weight);

    float ZEROED(own_sums, WIDTH), ZEROED(own_products, WIDTH);
    FOR_ROLLED (long i = split * p.split_length + lane; i < end; i += IN_FLIGHT * p.lanes) {
        uint8 bits[IN_FLIGHT][5];
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++) {
            /* Past the end they repeat, so that the loads need no branch. */
            long outer = i + v * p.lanes < end ? i + v * p.lanes : i;
            const long inner = TWO_AXES ? take(&outer, p.axis_length[0]) : outer;
            const long2 term = {TWO_AXES ? outer : 0, inner};
            bits[v][0] = load_term(&layout, X, x + at.of[X], term);
            bits[v][1] = load_term(&layout, GRADIENT, gradient + at.of[GRADIENT], term);
            bits[v][2] = BITS(MEANS, means);
            bits[v][3] = BITS(FACTORS, factors);
            bits[v][4] = BITS(WEIGHT, weight);
        }
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++)
            if (i + v * p.lanes < end)
                absorb(own_sums, own_products, bits[v][0], bits[v][1], bits[v][2], bits[v][3],
                       bits[v][4]);
    }
    join_lanes(own_sums, lane, p.lanes, exchange);
    join_lanes(own_products, lane, p.lanes, exchange);
    if (lane != 0 || index >= p.outputs)
        return;
    store_vector(own_sums, OUT_WIDTH, type_at(SUMS),
                 sums + at.of[SUMS] + split * layout.step[SUMS][0]);
    store_vector(own_products, OUT_WIDTH, type_at(PRODUCTS),
                 products + at.of[PRODUCTS] + split * layout.step[PRODUCTS][0]);
}
