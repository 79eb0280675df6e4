/* Reductions across work-items. */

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

#if WARP_TIER
INLINE float shuffle_xor(float value, int distance)
{
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(value) : "r"(distance));
    return value;
}
#endif

/* Gives each run of `lanes` work-items its combined value. The whole group calls this, and
 * `exchange` holds GROUP floats. */
INLINE float reduce_lanes(int reduction, float value, int lanes, __local float *exchange)
{
#if GROUP > 1
    const int id = get_local_id(0), first = id & -lanes;
#if WARP_TIER
    FOR_UNROLLED (int distance = 1; distance < 32; distance *= 2)
        if (distance < lanes)
            value = combine(reduction, value, shuffle_xor(value, distance));
    if (lanes <= 32)
        return value;
    const int parts = lanes / 32;
    if (id % 32 == 0)
        exchange[first + (id - first) / 32] = value;
#else
    const int parts = min(lanes, 16);
    exchange[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id - first < parts) {
        for (int i = id + parts; i < first + lanes; i += parts)
            value = combine(reduction, value, exchange[i]);
        exchange[id] = value;
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    value = exchange[first];
    for (int i = 1; i < parts; i++)
        value = combine(reduction, value, exchange[first + i]);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}
