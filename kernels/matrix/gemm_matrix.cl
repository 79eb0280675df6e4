/* GEMM on the matrix primitive. `a` is of MMA_TYPE, and `b` too unless it is quantised. A group
 * owns TILE_M x TILE_N outputs and steps through K by TILE_K. A warp owns WARP_M x WARP_N.
 * A_ALONG_K, B_ALONG_K: which axis is adjacent. */

#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / BLOCK_COLUMNS)
#define A_ROUNDS ROUNDS_OF(TILE_M, TILE_K)
#define B_ROUNDS ROUNDS_OF(TILE_N, TILE_K)
/* The sums leave in bands: 16 rows of each warp. */
#define BAND_ROWS (TILE_M / BLOCKS_M)
#define BAND_PITCH (TILE_N / 4 + 1)
#define INPUT_SLOTS (TILE_SLOTS(TILE_M, TILE_K) + TILE_SLOTS(TILE_N, TILE_K))
#define SLOTS (INPUT_SLOTS > BAND_ROWS * BAND_PITCH ? INPUT_SLOTS : BAND_ROWS * BAND_PITCH)

/* Through local memory, every form's sums become runs along a row. */
INLINE void finish_band(float8 sums[BLOCKS_N][SUM_VECTORS], __local uint4 *band,
                        const kernel_layout *layout, const matmul_params *p, const matrices *m,
                        int2 corner, uint2 own)
{
    FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
        FOR_UNROLLED (int i = 0; i < LANE_SUMS; i++) {
            const uint row = own.x / BLOCKS_M + row_in_block(i % LANE_ROWS);
            const uint column = own.y + j * BLOCK_COLUMNS + column_in_block(i / LANE_ROWS);
            ((__local uint *)(band + row * BAND_PITCH))[column] = as_uint(SUM_AT(sums[j], i));
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ROLLED (uint run = get_local_id(0); run < BAND_ROWS * TILE_N / 4; run += GROUP) {
        const uint row = run / (TILE_N / 4), column = run % (TILE_N / 4);
        const float4 four = as_float4(band[row * BAND_PITCH + column]);
        const float values[4] = {four.x, four.y, four.z, four.w};
        finish_run(layout, p, m, corner.x + row / 16 * WARP_M + row % 16, corner.y + 4 * column,
                   values, 4);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL gemm_matrix(MATMUL_ARGUMENTS)
{
    __local uint4 room[SLOTS];
    __local uint4 *const a_tile = room, *const b_tile = room + TILE_SLOTS(TILE_M, TILE_K);
    const matrices m = OPEN_MATRICES(group_index());
    const int2 corner =
        tile_place(m.group, (p.m + TILE_M - 1) / TILE_M, (p.n + TILE_N - 1) / TILE_N) *
        (int2)(TILE_M, TILE_N);
    const panel rows = {A_TYPE,
                        TILE_M,
                        TILE_K,
                        true,
                        A_ALONG_K,
                        layout.step[1][A_ALONG_K],
                        m.a + corner.x * layout.step[1][1],
                        (int)p.m - corner.x};
    const panel columns = {B_TYPE,
                           TILE_N,
                           TILE_K,
                           false,
                           B_ALONG_K,
                           layout.step[2][B_ALONG_K],
                           m.b + corner.y * layout.step[2][1],
                           (int)p.n - corner.y};
    const uint warp = get_local_id(0) / SUB_GROUP;
    const uint2 own = {warp / (TILE_N / WARP_N) * WARP_M, warp % (TILE_N / WARP_N) * WARP_N};
    const int end = m.k_end;

    /* The next step travels while this one is multiplied. Decoding would wait for it, though. */
    float8 sums[BLOCKS_M][BLOCKS_N][SUM_VECTORS] = {0};
    uint8 next_a[A_ROUNDS], next_b[B_ROUNDS];
    FOR_JOBS (&rows, A_ROUNDS)
        next_a[round] = fetch_job(&rows, job, m.k_begin, end);
    FOR_JOBS (&columns, FORMAT_TYPE ? 0 : B_ROUNDS)
        next_b[round] = fetch_job(&columns, job, m.k_begin, end);
    FOR_ROLLED (int k = m.k_begin; k < end; k += TILE_K) {
        FOR_JOBS (&rows, A_ROUNDS)
            stash_job(a_tile, &rows, job, next_a[round]);
        FOR_JOBS (&columns, B_ROUNDS)
            stash_job(b_tile, &columns, job,
                      FORMAT_TYPE ? fetch_job(&columns, job, k, end) : next_b[round]);
        FOR_JOBS (&rows, A_ROUNDS)
            next_a[round] = fetch_job(&rows, job, k + TILE_K, end);
        FOR_JOBS (&columns, FORMAT_TYPE ? 0 : B_ROUNDS)
            next_b[round] = fetch_job(&columns, job, k + TILE_K, end);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_UNROLLED (int place = 0; place < TILE_K; place += 16) {
            column_block weights[BLOCKS_N];
            FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
                weights[j] = columns_at(b_tile, &columns, own.y + j * BLOCK_COLUMNS, place);
            FOR_UNROLLED (int i = 0; i < BLOCKS_M; i++) {
                const row_block block = rows_at(a_tile, &rows, own.x + 16 * i, place);
                FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
                    add_block_product(sums[i][j], block, weights[j]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_UNROLLED (int i = 0; i < BLOCKS_M; i++)
        finish_band(sums[i], room, &layout, &p, &m, corner + (int2)(16 * i, 0), own);
}
