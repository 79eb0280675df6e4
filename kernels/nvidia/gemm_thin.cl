/* GEMM on mma.sync, for outputs too few to fill the device with large tiles. Their time goes into
 * waiting for memory, so inputs go straight into registers. A group owns TILE_M x TILE_N outputs,
 * and its warps take DEPTH steps of K each, in turn. K is a whole number of such turns.
 * ROW_TILES: the tiles along M. A_RUN, B_RUN: how many adjacent rows one load takes, or 0 if the
 * operand is adjacent along K. */

#define STEP 32
#define WARPS (GROUP / 32)
#define MOST_WORDS ((TILE_M > TILE_N ? TILE_M : TILE_N) / 2)

/* One operand's rows of a tile. `pitch` is the stride of whichever axis is not adjacent.
 * `in_order` keeps the assembler from delaying loads until their use, which `b` cannot afford. */
typedef struct {
    int tile, run, in_order;
    input start;
    long pitch;
    int rows;
} strip;

/* mma.sync takes blocks of 8 rows. Which rows, and in what order of K, is for the loads to choose,
 * as long as both operands agree on K. */
INLINE int row_in_tile(const strip *of, int block, int place)
{
    const int run = max(of->run, 1);
    return (block / run * 8 + place) * run + block % run;
}

#define LOAD_WORDS(how)                                                                         \
    if (count == 4)                                                                             \
        __asm__ volatile(how ".L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"                         \
                         : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                   \
                         : "l"(from));                                                          \
    else if (count == 2)                                                                        \
        __asm__ volatile(how ".v2.b32 {%0, %1}, [%2];" : "=r"(to[0]), "=r"(to[1]) : "l"(from)); \
    else                                                                                        \
        __asm__ volatile(how ".b32 %0, [%1];" : "=r"(to[0]) : "l"(from))

INLINE void load_words(uint *to, int count, input from, bool in_order)
{
    if (in_order) {
        LOAD_WORDS("ld.volatile.global");
    } else {
        LOAD_WORDS("ld.global.nc");
    }
}

/* A lane gets 8 places of K for one row of each block. Rows past the edge repeat the last. */
INLINE void fetch(uint *words, const strip *from, int step)
{
    const int lane = get_local_id(0) % 32, k = step * STEP + lane % 4 * 8;
    const int run = max(from->run, 1);
    FOR_UNROLLED (int block = 0; block < MOST_WORDS / 4; block++) {
        if (block >= from->tile / 8 || block % run)
            continue;
        const int row = min(row_in_tile(from, block, lane / 4), from->rows - run);
        if (!from->run)
            load_words(words + 4 * block, 4, from->start + row * from->pitch + 2 * k,
                       from->in_order);
        else
            FOR_UNROLLED (int e = 0; e < 8; e++)
                load_words(words + 4 * block + e * (run / 2), run / 2,
                           from->start + (k + e) * from->pitch + 2 * row, from->in_order);
    }
}

/* A block's values at two places of K, of the four such pairs that the lane fetched. */
INLINE uint pair_of(const uint *words, const strip *from, int block, int pair)
{
    if (!from->run)
        return words[4 * block + pair];
    const int row = block % from->run;
    const uint *first = words + 4 * (block - row) + pair * from->run + row / 2;
    return pick_bytes(first[0], first[from->run / 2], row % 2 ? 0x7632 : 0x5410);
}

KERNEL gemm_thin(MATMUL_ARGUMENTS)
{
    __local float parts[WARPS][TILE_M][TILE_N + 4] __attribute__((aligned(16)));
    const matrices m = OPEN_MATRICES(group_index());
    const int top = (uint)m.group % ROW_TILES * TILE_M, left = (uint)m.group / ROW_TILES * TILE_N;
    const strip a_strip = {
        TILE_M,        A_RUN, false, m.a + cell(&layout, 1, top, 0), layout.step[1][!A_RUN],
        (int)p.m - top};
    const strip b_strip = {
        TILE_N,         B_RUN, true, m.b + cell(&layout, 2, left, 0), layout.step[2][!B_RUN],
        (int)p.n - left};
    const int warp = get_local_id(0) / 32, lane = get_local_id(0) % 32, steps = (int)p.k / STEP;

    /* `b` is the side of mma.sync that has 16 rows, so `a` may have only 8. */
    float sums[TILE_M / 8][TILE_N / 16][4] = {{{0}}};
    FOR_ROLLED (int first = warp * DEPTH; first < steps; first += WARPS * DEPTH) {
        uint a_words[DEPTH][MOST_WORDS], b_words[DEPTH][MOST_WORDS];
        FOR_UNROLLED (int s = 0; s < DEPTH; s++) {
            fetch(b_words[s], &b_strip, first + s);
            fetch(a_words[s], &a_strip, first + s);
        }
        /* The loads are volatile and the last is used first. Otherwise the assembler would save
         * registers by having fewer in flight. */
        FOR_UNROLLED (int s = DEPTH - 1; s >= 0; s--)
            FOR_UNROLLED (int pair = 0; pair < 4; pair += 2)
                FOR_UNROLLED (int j = 0; j < TILE_N / 16; j++) {
                    const uint4 wide = (uint4)(pair_of(b_words[s], &b_strip, 2 * j, pair),
                                               pair_of(b_words[s], &b_strip, 2 * j + 1, pair),
                                               pair_of(b_words[s], &b_strip, 2 * j, pair + 1),
                                               pair_of(b_words[s], &b_strip, 2 * j + 1, pair + 1));
                    FOR_UNROLLED (int i = 0; i < TILE_M / 8; i++)
                        mma(A_TYPE, sums[i][j], wide,
                            (uint2)(pair_of(a_words[s], &a_strip, i, pair),
                                    pair_of(a_words[s], &a_strip, i, pair + 1)));
                }
    }

    FOR_UNROLLED (int i = 0; i < TILE_M / 8; i++)
        FOR_UNROLLED (int j = 0; j < TILE_N / 16; j++)
            FOR_UNROLLED (int e = 0; e < 4; e++)
                parts[warp][row_in_tile(&a_strip, i, lane % 4 * 2 + e % 2)]
                     [row_in_tile(&b_strip, 2 * j + e / 2, lane / 4)] = sums[i][j][e];
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ROLLED (uint run = get_local_id(0); run < TILE_M * TILE_N / 4; run += GROUP) {
        const int row = run / (TILE_N / 4), column = run % (TILE_N / 4) * 4;
        float4 sum = 0;
        FOR_UNROLLED (int other = 0; other < WARPS; other++)
            sum += *(__local float4 *)&parts[other][row][column];
        const float four[4] = {sum.x, sum.y, sum.z, sum.w};
        finish_run(&layout, &p, &m, top + row, left + column, four, 4);
    }
}
