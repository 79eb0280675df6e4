/* Up to TOKENS rows of `a` against ROWS rows of `b`, which may be quantised. A work-item takes
 * units of K in turn, and keeps their part of `a` in registers for all the rows. K is a multiple of
 * 8, and rows are adjacent along K and aligned to 16 bytes. */

#define PIECES PIECES_PER_UNIT(B_TYPE)
#define WEIGHT_ROWS (ROWS * (GATED + 1))
#define SUMS (WEIGHT_ROWS * TOKENS)

/* Adds one piece of one row to its sums. `x_sums` lets a piece's minimum come off in one step. */
INLINE void accumulate(float *sums, input row, long unit, int index, float x[TOKENS][8],
                       const float *x_sums)
{
    float weights[8];
#if IS_QUANTISED(B_TYPE)
    const piece part = decode(B_TYPE, row, unit, index);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        weights[i] = code_value(B_TYPE, part.codes, i);
    const float minimum = fma(part.scale, CODE_BIAS(B_TYPE), part.minimum);
    FOR_UNROLLED (int t = 0; t < TOKENS; t++) {
        float dot = weights[0] * x[t][0];
        FOR_UNROLLED (int i = 1; i < 8; i++)
            dot += weights[i] * x[t][i];
        sums[t] += part.scale * dot;
        sums[t] -= minimum * x_sums[t];
    }
#else
    load_vector(weights, 8, B_TYPE, row + unit * 8 * size_of(B_TYPE));
    FOR_UNROLLED (int t = 0; t < TOKENS; t++)
        FOR_UNROLLED (int i = 0; i < 8; i++)
            sums[t] += weights[i] * x[t][i];
#endif
}

#if WARP_TIER
#define PARTS (GROUP / 32)
#define EXCHANGE_WIDTH PARTS

/* Each shuffle halves the number of sums that a lane carries, until it has one. */
INLINE void share_sums(float *sums, __local float exchange[SUMS][EXCHANGE_WIDTH])
{
    const int id = get_local_id(0);
    FOR_UNROLLED (int round = 0; round < 5; round++) {
        const int distance = 16 >> round, kept = SUMS >> (round + 1);
        const bool upper = id & distance;
        if (kept == 0)
            sums[0] += shuffle_xor(sums[0], distance);
        FOR_UNROLLED (int i = 0; i < SUMS / 2; i++)
            if (i < kept) {
                const float low = sums[i], high = sums[i + kept];
                sums[i] = (upper ? high : low) + shuffle_xor(upper ? low : high, distance);
            }
    }
    if (id % (32 / SUMS) == 0)
        exchange[id % 32 / (32 / SUMS)][id / 32] = sums[0];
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
    for (int job = id; job < SUMS * PARTS; job += GROUP) {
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

KERNEL gemv(MATMUL_ARGUMENTS)
{
    __local float exchange[SUMS][EXCHANGE_WIDTH];
    const matrices m = OPEN_MATRICES(get_group_id(0));
    const uint token_tiles = (uint)(p.m + TOKENS - 1) / TOKENS;
    const long first_token = m.group % token_tiles * TOKENS;
    const long first_row = (long)(m.group / token_tiles) * ROWS;
    /* Rows past the edge repeat the last one, so that no load needs a branch. */
    const int last_row = min(p.n - 1 - first_row, (long)ROWS - 1);
    const input weights = m.b + first_row * layout.step[2][1];
    const input up_weights = m.up + first_row * layout.step[2][1];

    float sums[SUMS] = {0};
#pragma unroll 1
    for (long unit = get_local_id(0); unit < p.k / (8 * PIECES); unit += GROUP) {
        float x[PIECES][TOKENS][8], x_sums[PIECES][TOKENS];
        FOR_UNROLLED (int i = 0; i < PIECES; i++)
            FOR_UNROLLED (int t = 0; t < TOKENS; t++) {
                load_vector(x[i][t], 8, A_TYPE,
                            m.a + min(first_token + t, p.m - 1) * layout.step[1][1] +
                                piece_position(B_TYPE, unit, i) * size_of(A_TYPE));
                x_sums[i][t] = x[i][t][0];
                FOR_UNROLLED (int e = 1; e < 8; e++)
                    x_sums[i][t] += x[i][t][e];
            }
        FOR_UNROLLED (int r = 0; r < WEIGHT_ROWS; r++) {
            const input row =
                (r < ROWS ? weights : up_weights) + min(r % ROWS, last_row) * layout.step[2][1];
            FOR_UNROLLED (int i = 0; i < PIECES; i++)
                accumulate(sums + r * TOKENS, row, unit, i, x[i], x_sums[i]);
        }
    }

    share_sums(sums, exchange);
    for (int i = get_local_id(0); i < ROWS * TOKENS; i += GROUP) {
        const long token = first_token + i % TOKENS, row = first_row + i / TOKENS;
        if (token < p.m && row < p.n)
            store(epilogue(&layout, &p, &m, token, row, total(exchange[i]),
                           GATED ? total(exchange[SUMS - ROWS * TOKENS + i]) : 0),
                  OUT_TYPE, m.out + cell(&layout, 0, token, row));
    }
}
