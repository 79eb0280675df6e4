/* Adds up the sums that each team of LANES work-items holds for ROWS rows and TOKENS tokens. Only a
 * group of warps has several teams. */

#define WEIGHT_ROWS (ROWS * (GATED + 1))
#define SUMS (WEIGHT_ROWS * TOKENS)
#define TEAMS (GROUP / LANES)

#if LANE_COUNT > 1
#define PARTS ((LANES + LANE_COUNT - 1) / LANE_COUNT)
#define EXCHANGE_WIDTH PARTS

INLINE void share_sums(float *sums, __local float exchange[SUMS][EXCHANGE_WIDTH])
{
    const uint lane = get_local_id(0) % LANES;
#if LANES >= LANE_COUNT && SUMS <= LANE_COUNT
    const float sum = reduce_each_in_warp(REDUCE_SUM, sums, SUMS);
    if (lane % (LANE_COUNT / SUMS) == 0)
        exchange[lane % LANE_COUNT / (LANE_COUNT / SUMS)][lane / LANE_COUNT] = sum;
#else
    FOR_UNROLLED (int i = 0; i < SUMS; i++) {
        const float sum = reduce_in_warp(REDUCE_SUM, sums[i], LANES);
        if (lane % LANE_COUNT == 0)
            exchange[i][lane / LANE_COUNT] = sum;
    }
#endif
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
