/* Adds up the sums that the work-items of a GEMV hold for ROWS rows and TOKENS tokens. */

#define WEIGHT_ROWS (ROWS * (GATED + 1))
#define SUMS (WEIGHT_ROWS * TOKENS)

#if LANE_COUNT > 1 && SUMS <= LANE_COUNT
#define PARTS (GROUP / LANE_COUNT)
#define EXCHANGE_WIDTH PARTS

INLINE void share_sums(float *sums, __local float exchange[SUMS][EXCHANGE_WIDTH])
{
    const uint id = get_local_id(0);
    const float sum = sum_each_in_warp(sums, SUMS);
    if (id % (LANE_COUNT / SUMS) == 0)
        exchange[id % LANE_COUNT / (LANE_COUNT / SUMS)][id / LANE_COUNT] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
}
#else
#define PARTS (GROUP < 8 ? GROUP : 8)
#define EXCHANGE_WIDTH (GROUP + 1)

INLINE void share_sums(float *sums, __local float exchange[SUMS][EXCHANGE_WIDTH])
{
    const int id = get_local_id(0);
    FOR_UNROLLED (int i = 0; i < SUMS; i++)
        exchange[i][id] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ROLLED (int job = id; job < SUMS * PARTS; job += GROUP) {
        __local float *parts = &exchange[job / PARTS][job % PARTS];
        float sum = parts[0];
        for (int i = PARTS; i < GROUP; i += PARTS)
            sum += parts[i];
        parts[0] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
#endif

INLINE float total(__local float *parts)
{
    float sum = parts[0];
    FOR_UNROLLED (int i = 1; i < PARTS; i++)
        sum += parts[i];
    return sum;
}
