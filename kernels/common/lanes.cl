/* Reductions across work-items. */

/* A norm whose squares overflow sums them again, with each value times this. Then none overflows,
 * and none that counts vanishes. */
#define OVERFLOW_SHRINK 0x1p-80f

INLINE float identity_of(int reduction)
{
    return reduction == REDUCE_SUM ? 0.0f : reduction == REDUCE_MAX ? -INFINITY : INFINITY;
}

/* Unlike fmax and fmin, this keeps a NaN. */
INLINE float combine(int reduction, float a, float b)
{
    if (reduction == REDUCE_SUM)
        return a + b;
    return (reduction == REDUCE_MAX ? a > b : a < b) || isnan(a) ? a : b;
}

#if LANE_COUNT > 1
INLINE float reduce_in_warp(int reduction, float value, int lanes)
{
    FOR_UNROLLED (int distance = 1; distance < LANE_COUNT; distance *= 2)
        if (distance < lanes)
            value = combine(reduction, value, shuffle_xor(value, distance));
    return value;
}

/* Combines `count` values, a power of two, across the warp. Each shuffle halves the number that a
 * lane carries, and lane i ends with the result for value i / (LANE_COUNT / count). */
INLINE float reduce_each_in_warp(int reduction, float *values, int count)
{
    FOR_UNROLLED (int round = 0; LANE_COUNT >> round > 1; round++) {
        const int distance = LANE_COUNT / 2 >> round, kept = count >> (round + 1);
        const bool upper = get_local_id(0) & distance;
        if (kept == 0)
            values[0] = combine(reduction, values[0], shuffle_xor(values[0], distance));
        FOR_UNROLLED (int i = 0; i < LANE_COUNT / 2; i++)
            if (i < kept) {
                const float low = values[i], high = values[i + kept];
                values[i] = combine(reduction, upper ? high : low,
                                    shuffle_xor(upper ? low : high, distance));
            }
    }
    return values[0];
}
#endif

/* Gives each run of `lanes` work-items its combined value. The whole group calls this, and
 * `exchange` holds GROUP floats. */
INLINE float reduce_lanes(int reduction, float value, int lanes, __local float *exchange)
{
    const uint id = get_local_id(0), first = id & -lanes;
#if LANE_COUNT > 1
    value = reduce_in_warp(reduction, value, lanes);
    if (lanes <= LANE_COUNT)
        return value;
    if (id % LANE_COUNT == 0)
        exchange[id / LANE_COUNT] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[first / LANE_COUNT + (id % LANE_COUNT & (lanes / LANE_COUNT - 1))];
    /* There may be more warps than one has lanes. */
    FOR_UNROLLED (int warp = LANE_COUNT; warp < GROUP / LANE_COUNT; warp += LANE_COUNT)
        if (warp < lanes / LANE_COUNT)
            value =
                combine(reduction, value, exchange[first / LANE_COUNT + warp + id % LANE_COUNT]);
    barrier(CLK_LOCAL_MEM_FENCE);
    value = reduce_in_warp(reduction, value, min(lanes, GROUP) / LANE_COUNT);
#elif GROUP > 1
    const int parts = min(lanes, 16);
    exchange[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id - first < parts) {
        FOR_ROLLED (int i = id + parts; i < first + lanes; i += parts)
            value = combine(reduction, value, exchange[i]);
        exchange[id] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[first];
    FOR_ROLLED (int i = 1; i < parts; i++)
        value = combine(reduction, value, exchange[first + i]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

/* The same over the whole group, for each of `count` values: 1, 2, 4 or 8. */
INLINE void reduce_each(int reduction, float *values, int count, __local float *exchange)
{
#if LANE_COUNT > 1
    const uint id = get_local_id(0), sharers = LANE_COUNT / count, warps = GROUP / LANE_COUNT;
    const float own = reduce_each_in_warp(reduction, values, count);
    if (id % sharers == 0)
        exchange[id % LANE_COUNT / sharers * warps + id / LANE_COUNT] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        FOR_UNROLLED (int warp = 0; i < count && warp < GROUP / LANE_COUNT; warp++) {
            const float part = exchange[i * warps + warp];
            values[i] = warp ? combine(reduction, values[i], part) : part;
        }
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    FOR_UNROLLED (int i = 0; i < 8; i++)
        if (i < count)
            values[i] = reduce_lanes(reduction, values[i], GROUP, exchange);
#endif
}
