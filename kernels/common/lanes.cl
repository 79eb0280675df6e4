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
        if (MEETS_IF(distance < lanes)) {
            const float both = combine(reduction, value, shuffle_xor(value, distance));
            value = distance < lanes ? both : value;
        }
    return value;
}

/* Lanes that are `distance` apart each keep one half of their values, combined with the other's. */
INLINE void trade_halves(int reduction, float *values, int count, int distance)
{
    const int kept = count * distance / LANE_COUNT;
    const bool upper = get_local_id(0) & distance;
    if (kept == 0 && distance > 0)
        values[0] = combine(reduction, values[0], shuffle_xor(values[0], distance));
    FOR_UNROLLED (int i = 0; i < LANE_COUNT / 2 && i < kept; i++) {
        const float low = values[i], high = values[i + kept];
        values[i] =
            combine(reduction, upper ? high : low, shuffle_xor(upper ? low : high, distance));
    }
}

/* Combines `count` values, a power of two, across the warp. Lane i ends with the result for value
 * i / (LANE_COUNT / count). Mesa would not unroll a loop of these. */
INLINE float reduce_each_in_warp(int reduction, float *values, int count)
{
    trade_halves(reduction, values, count, LANE_COUNT / 2);
    trade_halves(reduction, values, count, LANE_COUNT / 4);
    trade_halves(reduction, values, count, LANE_COUNT / 8);
    trade_halves(reduction, values, count, LANE_COUNT / 16);
    trade_halves(reduction, values, count, LANE_COUNT / 32);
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
    if (!MEETS_IF(lanes > LANE_COUNT) || GROUP == LANE_COUNT)
        return value;
    const float of_warp = value;
    if (id % LANE_COUNT == 0)
        exchange[id / LANE_COUNT] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[first / LANE_COUNT + (id % LANE_COUNT & (lanes - 1) / LANE_COUNT)];
    /* There may be more warps than one has lanes. */
    FOR_UNROLLED (int warp = LANE_COUNT; warp < GROUP / LANE_COUNT; warp += LANE_COUNT)
        if (warp < lanes / LANE_COUNT)
            value =
                combine(reduction, value, exchange[first / LANE_COUNT + warp + id % LANE_COUNT]);
    barrier(CLK_LOCAL_MEM_FENCE);
    value = reduce_in_warp(reduction, value, min(lanes, GROUP) / LANE_COUNT);
    value = lanes > LANE_COUNT ? value : of_warp;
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

/* Moves the others of up to 8 values forward. Where Mesa leaves a loop rolled, taking them in turn
 * like this keeps them in registers. */
INLINE float take_first(float *values, int count)
{
    const float first = values[0];
    FOR_UNROLLED (int i = 1; i < 8; i++)
        if (i < count)
            values[i - 1] = values[i];
    return first;
}

/* Combines over the whole group each of `count` values: 1, 2, 4 or 8. */
INLINE void reduce_each(int reduction, float *values, int count, __local float *exchange)
{
#if LANE_COUNT > 1
    const uint id = get_local_id(0), sharers = LANE_COUNT / count, warps = GROUP / LANE_COUNT;
    const float own = reduce_each_in_warp(reduction, values, count);
    if (id % sharers == 0)
        exchange[id % LANE_COUNT / sharers * warps + id / LANE_COUNT] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (place_index i = 0; i < 8 && i < count; i++) {
        float value = exchange[i * warps];
        FOR_UNROLLED (int warp = 1; warp < GROUP / LANE_COUNT; warp++)
            value = combine(reduction, value, exchange[i * warps + warp]);
        values[i] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    FOR_UNROLLED (int turn = 0; turn < count; turn++)
        values[count - 1] = reduce_lanes(reduction, take_first(values, count), GROUP, exchange);
#endif
}
