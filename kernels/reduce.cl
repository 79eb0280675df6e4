/* Reductions over any axes. Each split reduces its share of the terms to an output of its own.
 * OUT_TYPE, IN_TYPE: absent where that side holds parts, between two passes. FACTOR_TYPE.
 * TERM_TYPE: what elements are cast to first. REDUCED_AXES; WIDTH. ACROSS: vectors and neighbouring
 * work-items run across the outputs rather than along the terms. Lengths and strides count vectors.
 */

#define OUT_WIDTH (ACROSS ? WIDTH : 1)

INLINE long reduced_offset(const reduce_params *p, long index)
{
    long offset = 0;
    FOR_UNROLLED (int axis = 0; axis < REDUCED_AXES; axis++)
        offset += (axis < REDUCED_AXES - 1 ? take(&index, p->axis_length[axis]) : index) *
                  p->axis_stride[axis];
    return offset;
}

/* One work-item's terms: `first` and those that follow `p->lanes` apart, up to `end`. */
INLINE void absorb_terms(part *parts, const reduce_params *p, input x, input factor, long first,
                         long end)
{
#if IN_TYPE == TYPE_ABSENT
#pragma unroll 4
    for (long i = first; i < end; i += p->lanes)
        parts[0] = merged(parts[0], *(const __global part *)(x + i * p->axis_stride[0]));
#else
    /* Distances from the first term keep their digits, however far from 0 the mean is. */
    T ZEROED(pivots, OUT_WIDTH);
    if (REDUCTION == REDUCE_VAR && first < end)
        unpack_terms(pivots, OUT_WIDTH, IN_TYPE, TERM_TYPE, load_bits(OUT_WIDTH, IN_TYPE, x));
    int seen = 0;
    FOR_ROLLED (long i = first; i < end; i += IN_FLIGHT * p->lanes, seen += IN_FLIGHT) {
        uint8 ZEROED(bits, IN_FLIGHT), ZEROED(factor_bits, IN_FLIGHT);
        int valid = 0;
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++) {
            const long index = i + v * p->lanes;
            if (index >= end)
                continue;
            valid = v + 1;
            bits[v] = load_bits(WIDTH, IN_TYPE, x + reduced_offset(p, index));
            if (FACTOR_TYPE)
                factor_bits[v] = load_bits(WIDTH, FACTOR_TYPE, factor + index * p->factor_stride);
        }
        T columns[WIDTH][IN_FLIGHT];
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++) {
            T terms[WIDTH], factors[WIDTH];
            unpack_terms(terms, WIDTH, IN_TYPE, TERM_TYPE, bits[v]);
            if (FACTOR_TYPE)
                unpack_terms(factors, WIDTH, FACTOR_TYPE, TERM_TYPE, factor_bits[v]);
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                columns[e][v] = terms[e] =
                    FACTOR_TYPE ? terms[e] * factors[e] : terms[e] - pivots[ACROSS * e];
            if (BY_VECTOR && v < valid)
                absorb(parts, terms, WIDTH, (seen + v) * WIDTH, (i + v * p->lanes) * WIDTH, 1);
        }
        FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
            if (!BY_VECTOR)
                absorb(&parts[e], columns[e], valid, seen, i, p->lanes);
    }
#endif
}

#if LANE_COUNT > 1
INLINE part shuffled(part mine, int distance)
{
    union {
        part whole;
        uint words[sizeof(part) / 4];
    } sent = {mine};
    FOR_UNROLLED (int i = 0; i < sizeof(part) / 4; i++)
        sent.words[i] = shuffle_word_xor(sent.words[i], distance);
    return sent.whole;
}
#endif

/* Of 16 lanes that lie `step` apart, the first takes in the others. Lanes are `spacing` work-items
 * apart. The whole group calls this. */
INLINE void merge_lanes(part *parts, int lane, int lanes, int step, int spacing,
                        __local part (*exchange)[GROUP])
{
    const int id = get_local_id(0);
    if (step >= GROUP || !MEETS_IF(step < lanes))
        return;
    if (lane % step == 0 && lane % (16 * step) != 0)
        FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
            exchange[e][id] = parts[e];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane % (16 * step) == 0)
        FOR_ROLLED (int other = step; other < min(lanes, 16 * step); other += step)
            FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
                parts[e] = merged(parts[e], exchange[e][id + other * spacing]);
}

KERNEL reduce(kernel_layout layout, reduce_params p, output out, input x, input factor)
{
    __local part exchange[OUT_WIDTH][GROUP];
    const uint id = get_local_id(0), per_group = GROUP / (uint)p.lanes;
    const int lane = ACROSS ? id / per_group : id % p.lanes, spacing = ACROSS ? per_group : 1;
    long tile = group_index();
    const long split = take(&tile, p.splits);
    const long index = tile * per_group + (ACROSS ? id % per_group : id / p.lanes);
    const long end = index < p.outputs ? min(p.length, (split + 1) * p.split_length) : 0;
    const offsets at = locate(&layout, min(index, p.outputs - 1));

    part parts[OUT_WIDTH];
    FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
        parts[e] = nothing();
    absorb_terms(parts, &p, x + at.of[1], factor + at.of[2], split * p.split_length + lane, end);
    const int shuffling = ACROSS ? 1 : LANE_COUNT;
#if LANE_COUNT > 1
    FOR_UNROLLED (int distance = 1; distance < shuffling; distance *= 2)
        if (MEETS_IF(distance < p.lanes)) {
            const part other = shuffled(parts[0], distance);
            if (distance < p.lanes)
                parts[0] = merged(parts[0], other);
        }
#endif
    merge_lanes(parts, lane, p.lanes, shuffling, spacing, exchange);
    merge_lanes(parts, lane, p.lanes, 16 * shuffling, spacing, exchange);
    if (lane != 0 || index >= p.outputs)
        return;

    out += at.of[0] + split * layout.step[0][0];
    ulong results[OUT_WIDTH];
    FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
        if (OUT_TYPE)
            results[e] = result_of(parts[e], UNCARRY(T, p.divisor));
        else
            ((__global part *)out)[e] = parts[e];
    if (OUT_TYPE)
        store_carried(results, OUT_WIDTH, RESULT_TYPE, OUT_TYPE, out);
}
