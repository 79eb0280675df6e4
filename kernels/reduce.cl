/* Sum, min and max over any axes. Each split reduces its part to an output of its own.
 * OUT_TYPE, IN_TYPE, REDUCTION; REDUCED_AXES; WIDTH. ACROSS: vectors and neighbouring work-items
 * run across the outputs rather than along the reduced axes. Lengths and strides count vectors. */

#define IN_FLIGHT 4
#define OUT_WIDTH (ACROSS ? WIDTH : 1)

INLINE long reduced_offset(const reduce_params *p, long index)
{
    long offset = 0;
    FOR_UNROLLED (int axis = 0; axis < REDUCED_AXES; axis++)
        offset += (axis < REDUCED_AXES - 1 ? take(&index, p->axis_length[axis]) : index) *
                  p->axis_stride[axis];
    return offset;
}

KERNEL reduce(kernel_layout layout, reduce_params p, output out, input x)
{
    __local float exchange[GROUP];
    const uint id = get_local_id(0), per_group = GROUP / (uint)p.lanes;
    const int lane = ACROSS ? id / per_group : id % p.lanes;
    long tile = get_group_id(0);
    const long split = take(&tile, p.splits);
    const long index = tile * per_group + (ACROSS ? id % per_group : id / p.lanes);
    const long end = index < p.outputs ? min(p.length, (split + 1) * p.split_length) : 0;
    const offsets at = locate(&layout, min(index, p.outputs - 1));

    float totals[WIDTH];
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        totals[e] = identity_of(REDUCTION);
    FOR_ROLLED (long i = split * p.split_length + lane; i < end; i += IN_FLIGHT * p.lanes) {
        uint8 bits[IN_FLIGHT];
        float values[IN_FLIGHT][WIDTH];
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++) {
            const uint identity = pack(IN_TYPE, identity_of(REDUCTION));
            bits[v] = IN_TYPE == TYPE_F32 ? identity : identity * 0x10001;
            if (i + v * p.lanes < end)
                bits[v] =
                    load_bits(WIDTH, IN_TYPE, x + at.of[1] + reduced_offset(&p, i + v * p.lanes));
        }
        FOR_UNROLLED (int v = 0; v < IN_FLIGHT; v++)
            unpack_vector(values[v], WIDTH, IN_TYPE, bits[v]);
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            totals[e] = combine(REDUCTION, totals[e],
                                combine(REDUCTION, combine(REDUCTION, values[0][e], values[1][e]),
                                        combine(REDUCTION, values[2][e], values[3][e])));
    }

#if ACROSS
    __local float columns[WIDTH][GROUP];
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        columns[e][id] = totals[e];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ROLLED (int other = id + per_group; lane == 0 && other < GROUP; other += per_group)
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            totals[e] = combine(REDUCTION, totals[e], columns[e][other]);
#else
    FOR_UNROLLED (int e = 1; e < WIDTH; e++)
        totals[0] = combine(REDUCTION, totals[0], totals[e]);
    totals[0] = reduce_lanes(REDUCTION, totals[0], p.lanes, exchange);
#endif
    if (lane != 0 || index >= p.outputs)
        return;
    if (p.divisor != 1)
        FOR_UNROLLED (int e = 0; e < OUT_WIDTH; e++)
            totals[e] /= p.divisor;
    store_vector(totals, OUT_WIDTH, OUT_TYPE, out + at.of[0] + split * layout.step[0][0]);
}
