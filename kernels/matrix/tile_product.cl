/* The product of TILE_M rows and TILE_N columns, in steps of TILE_K through two local buffers.
 * A warp owns WARP_M x WARP_N sums. With GATED, the second half of the columns are those of `up`.
 */

#define BLOCKS_M (WARP_M / 16)
#define BLOCKS_N (WARP_N / BLOCK_COLUMNS)
/* The outputs in a row of the tile. */
#define COLUMNS (TILE_N / (GATED + 1))
/* The sums leave in bands: 16 rows of each warp. */
#define BAND_ROWS (TILE_M / BLOCKS_M)
#define BAND_PITCH (TILE_N / 4 + 1)
#define STEP_SLOTS (TILE_SLOTS(TILE_M, TILE_K) + TILE_SLOTS(TILE_N, TILE_K))
#define SLOTS (2 * STEP_SLOTS > BAND_ROWS * BAND_PITCH ? 2 * STEP_SLOTS : BAND_ROWS * BAND_PITCH)

/* A work-item's jobs in a tile of that many lines. */
#define ROUNDS(lines) ((TILE_JOBS(lines, TILE_K) + GROUP - 1) / GROUP)
#define FOR_JOBS(lines)                                                         \
    FOR_UNROLLED (uint round = 0, job = get_local_id(0); round < ROUNDS(lines); \
                  round++, job += GROUP)                                        \
        if ((round + 1) * GROUP <= TILE_JOBS(lines, TILE_K) || job < TILE_JOBS(lines, TILE_K))

typedef float8 tile_sums[BLOCKS_M][BLOCKS_N][SUM_VECTORS];

typedef struct {
    panel rows, columns;
    job_source a[ROUNDS(TILE_M)], b[ROUNDS(TILE_N)];
} tile_inputs;

/* `weights` and `up` point to the first of `count` columns. */
INLINE void find_columns(tile_inputs *in, input weights, input up, int count)
{
    FOR_JOBS (TILE_N) {
        const uint line = job_place(&in->columns, job).x;
        in->b[round] =
            source_in(&in->columns, line < COLUMNS ? weights : up, count, line % COLUMNS);
    }
}

/* The first row and column of a warp. */
INLINE uint2 warp_corner(void)
{
    const uint warp = get_local_id(0) / SUB_GROUP;
    return (uint2)(warp / (TILE_N / WARP_N) * WARP_M, warp % (TILE_N / WARP_N) * WARP_N);
}

INLINE void multiply_step(tile_sums sums, __local uint4 *a_tile, __local uint4 *b_tile,
                          const tile_inputs *in)
{
    const uint2 own = warp_corner();
    FOR_UNROLLED (int place = 0; place < TILE_K; place += 16) {
        column_block weights[BLOCKS_N];
        FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
            weights[j] = columns_at(b_tile, &in->columns, own.y + j * BLOCK_COLUMNS, place);
        FOR_UNROLLED (int i = 0; i < BLOCKS_M; i++) {
            const row_block block = rows_at(a_tile, &in->rows, own.x + 16 * i, place);
            FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
                add_block_product(sums[i][j], block, weights[j]);
        }
    }
}

/* The next step travels while this one is multiplied. Decoding would wait for it, though. */
INLINE void multiply_tile(tile_sums sums, __local uint4 *room, const tile_inputs *in, int begin,
                          int end)
{
    uint8 next_a[ROUNDS(TILE_M)], next_b[ROUNDS(TILE_N)];
    FOR_JOBS (TILE_M)
        next_a[round] = fetch_job(&in->rows, in->a[round], job, begin, end);
    FOR_JOBS (TILE_N)
        if (!FORMAT_TYPE)
            next_b[round] = fetch_job(&in->columns, in->b[round], job, begin, end);
    FOR_ROLLED (int k = begin; k < end; k += TILE_K) {
        __local uint4 *const a_tile = room + (uint)k / TILE_K % 2 * STEP_SLOTS;
        __local uint4 *const b_tile = a_tile + TILE_SLOTS(TILE_M, TILE_K);
        FOR_JOBS (TILE_M) {
            stash_job(a_tile, &in->rows, job, next_a[round]);
            next_a[round] = fetch_job(&in->rows, in->a[round], job, k + TILE_K, end);
        }
        FOR_JOBS (TILE_N) {
            if (FORMAT_TYPE)
                next_b[round] = fetch_job(&in->columns, in->b[round], job, k, end);
            stash_job(b_tile, &in->columns, job, next_b[round]);
            if (!FORMAT_TYPE)
                next_b[round] = fetch_job(&in->columns, in->b[round], job, k + TILE_K, end);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_step(sums, a_tile, b_tile, in);
    }
}

/* Through local memory, every form's sums become runs along a row. */
INLINE void share_band(float8 sums[BLOCKS_N][SUM_VECTORS], __local uint4 *room)
{
    const uint2 own = warp_corner();
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (int j = 0; j < BLOCKS_N; j++)
        FOR_UNROLLED (int i = 0; i < LANE_SUMS; i++) {
            const uint row = own.x / BLOCKS_M + row_in_block(i % LANE_ROWS);
            const uint column = own.y + j * BLOCK_COLUMNS + column_in_block(i / LANE_ROWS);
            ((__local uint *)(room + row * BAND_PITCH))[column] = as_uint(SUM_AT(sums[j], i));
        }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Four adjacent outputs of a tile. */
typedef struct {
    int row, column;
    float4 sums, up_sums;
} output_run;

#define FOR_RUNS \
    FOR_ROLLED (uint index = get_local_id(0); index < BAND_ROWS * COLUMNS / 4; index += GROUP)

INLINE output_run run_of_band(const __local uint4 *room, int band, uint index)
{
    const uint row = index / (COLUMNS / 4), column = index % (COLUMNS / 4);
    room += row * BAND_PITCH + column;
    const output_run run = {row / 16 * WARP_M + 16 * band + row % 16, 4 * column,
                            as_float4(room[0]), as_float4(room[GATED * COLUMNS / 4])};
    return run;
}
