/* Up to TILE rows of `a` against quantised weights, for sm_90. A group has a multiprocessor to
 * itself and at most MOST_TILES tiles of 16 rows of weights; when GATED, half of each are of `up`.
 * The copy engine streams a chunk of K of one tile into each of STAGES stages, with its rows
 * ROW_BYTES apart. TEAMS teams take the tiles in turn. Each of a team's SLICES warps keeps
 * SLICE_LENGTH of `a` in registers, and leaves its sums in the stage for the warpgroup that feeds
 * it. SKEWED: a chunk need not start on a multiple of 16 bytes. RAGGED: the last may be shorter. */

#define FEEDERS 128
#define CONSUMERS (GROUP - FEEDERS)
#define TILE_COLUMNS (GATED ? 8 : 16)
#define CHUNK_LENGTH (SLICES * SLICE_LENGTH)
/* The sums of a tile, as vectors. */
#define SUMS (BLOCKS * 32)
#define STAGE_BYTES (16 * ROW_BYTES + SLICES * SUMS * 16)
#define TOTALS (STAGES * STAGE_BYTES)
#define SQUARES (TOTALS + MOST_TILES * SUMS * 16)
#define BARRIERS (SQUARES + SLICES * TILE * 4)

/* A group's part of the weights. Columns past `last_column` repeat it. */
typedef struct {
    input weights, up;
    long pitch;
    uint last_column, length, tiles;
} share;

INLINE input chunk_start(const share *of, uint chunk, uint tile, uint row)
{
    return (GATED && row >= 8 ? of->up : of->weights) +
           min(tile * TILE_COLUMNS + row % TILE_COLUMNS, of->last_column) * of->pitch +
           (ulong)chunk * weight_bytes(CHUNK_LENGTH);
}

INLINE uint chunk_length(const share *of, uint chunk)
{
    return min(of->length - chunk * CHUNK_LENGTH, (uint)CHUNK_LENGTH);
}

INLINE uint stage_at(uint shared, uint turn)
{
    return shared + turn % STAGES * STAGE_BYTES;
}

INLINE __local float *squares_of(uint shared, uint slice, uint row)
{
    return (__local float *)(ulong)(shared + SQUARES) + slice * TILE + row;
}

/* Waits for the end of a turn, and leaves its stage free. */
INLINE void collect_sums(ring stages, uint shared, uint turn, uint tile, bool is_first)
{
    const __local float *parts = (__local float *)(ulong)(stage_at(shared, turn) + 16 * ROW_BYTES);
    await_free_stage(stages, turn + STAGES);
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
        const uint own = block * FEEDERS + get_local_id(0) % FEEDERS;
        __local float *total = (__local float *)(ulong)(shared + TOTALS) + tile * SUMS * 4 + own;
        float sum = is_first ? 0 : *total;
        FOR_UNROLLED (int slice = 0; slice < SLICES; slice++)
            sum += parts[slice * SUMS * 4 + own];
        *total = sum;
    }
    sync_warp();
}

/* A whole warpgroup, since only those can hand registers on. Every eighth lane copies a row. */
INLINE void feed(ring stages, uint shared, const share *of)
{
    const uint id = get_local_id(0) % FEEDERS, row = id / 8;
    const uint turns = (of->length + CHUNK_LENGTH - 1) / CHUNK_LENGTH * of->tiles;
    uint chunk = 0, tile = 0, summed_tile = 0;
    FOR_ROLLED (uint turn = 0; turn < turns + STAGES; turn++) {
        if (turn >= STAGES) {
            collect_sums(stages, shared, turn - STAGES, summed_tile, turn - STAGES < of->tiles);
            summed_tile = summed_tile + 1 < of->tiles ? summed_tile + 1 : 0;
        }
        if (turn < turns && id % 8 == 0) {
            const input start = chunk_start(of, chunk, tile, row);
            const uint skew = skew_of(start);
            const uint bytes = (skew + weight_bytes(chunk_length(of, chunk)) + 15) / 16 * 16;
            load_run(stage_at(shared, turn) + row * ROW_BYTES, start - skew, bytes,
                     expect_bytes(full_barrier(stages, turn), bytes));
        }
        tile = tile + 1 < of->tiles ? tile + 1 : 0;
        chunk += tile == 0;
    }
}

/* A piece of a row, times the gain. `squares` gains their sum from before. */
INLINE uint4 take_piece(float *squares, input row, input gain, uint position, uint length)
{
    const bool is_inside = !RAGGED || position < length;
    const ulong first = is_inside ? position : 0;
    if (A_TYPE == TYPE_BF16 && !GAIN_TYPE)
        return is_inside ? *(const __global uint4 *)(row + 2 * first) : 0;
    float values[8], gains[8];
    load_vector(values, 8, A_TYPE, row + first * size_of(A_TYPE));
    if (GAIN_TYPE)
        load_vector(gains, 8, GAIN_TYPE, gain + first * size_of(GAIN_TYPE));
    FOR_UNROLLED (int e = 0; GAIN_TYPE && e < 8; e++) {
        *squares += is_inside ? values[e] * values[e] : 0;
        values[e] *= gains[e];
    }
    uint words[4];
    FOR_UNROLLED (int e = 0; e < 4; e++)
        words[e] = is_inside ? pack_pair(TYPE_BF16, values[2 * e], values[2 * e + 1]) : 0;
    return (uint4)(words[0], words[1], words[2], words[3]);
}

INLINE void multiply_tile(uint stage, const share *of, uint chunk, uint tile, uint slice,
                          const slice_of_a *x)
{
    const uint lane = get_local_id(0) % 32;
    slice_of_b weights = {.slice = slice, .units = chunk_length(of, chunk) / UNIT_LENGTH};
    FOR_UNROLLED (int r = 0; r < 2; r++)
        weights.rows[r] =
            (block_bytes)(ulong)(stage + (lane / 4 + 8 * r) * ROW_BYTES +
                                 skew_of(chunk_start(of, chunk, tile, lane / 4 + 8 * r)));
    float sums[BLOCKS][4] = {{0}};
    add_slice(sums, x, &weights);
    __local float4 *parts = (__local float4 *)(ulong)(stage + 16 * ROW_BYTES) + slice * SUMS;
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
        parts[32 * block + lane] =
            (float4)(sums[block][0], sums[block][1], sums[block][2], sums[block][3]);
    sync_warp();
}

INLINE void multiply(ring stages, uint shared, const share *of, const input *rows, input gain,
                     uint warp)
{
    const uint slice = warp % SLICES;
    FOR_ROLLED (uint chunk = 0; chunk * CHUNK_LENGTH < of->length; chunk++) {
        slice_of_a x;
        FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
            float squares = 0;
            FOR_UNROLLED (int turn = 0; turn < LANE_PIECES; turn++) {
                const piece_place at =
                    place_in_slice(chunk * SLICES + slice, turn, get_local_id(0) % 4);
                x.pieces[block][turn] = take_piece(&squares, rows[block], gain,
                                                   piece_position(at.unit, at.index), of->length);
            }
            x.totals[block] = total_turns(x.pieces[block]);
            __local float *kept = squares_of(shared, slice, 8 * block + get_local_id(0) % 32 / 4);
            if (GAIN_TYPE)
                squares = reduce_in_warp(REDUCE_SUM, squares, 4);
            if (GAIN_TYPE && warp < SLICES && get_local_id(0) % 4 == 0)
                *kept = chunk ? *kept + squares : squares;
        }
        FOR_ROLLED (uint tile = warp / SLICES; tile < of->tiles; tile += TEAMS) {
            const uint turn = chunk * of->tiles + tile;
            await_stage(stages, turn);
            multiply_tile(stage_at(shared, turn), of, chunk, tile, slice, &x);
            free_stage(stages, turn);
        }
    }
}

KERNEL gemm_stream(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring stages = {shared + BARRIERS, STAGES};
    const matrices m = OPEN_MATRICES(group_index());
    const uint left = m.group * (uint)p.items, columns = min((uint)p.items, (uint)p.n - left);
    const long pitch = layout.step[2][1], first = left * pitch + weight_bytes((ulong)m.k_begin);
    const share own = {
        m.b + first, m.up + first,        pitch,
        columns - 1, m.k_end - m.k_begin, (columns + TILE_COLUMNS - 1) / TILE_COLUMNS};
    input rows[BLOCKS];
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
        rows[block] =
            m.a + cell(&layout, 1, min(8 * block + (int)get_local_id(0) % 32 / 4, (int)p.m - 1),
                       m.k_begin);

    open_ring(stages, 16, SLICES);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint warp = warp_index();
    /* Five warpgroups start with 96 registers each. */
    if (warp >= CONSUMERS / 32) {
        SET_REGISTERS("dec", 32);
        feed(stages, shared, &own);
        __asm__ volatile("bar.arrive 1, %0;" ::"n"(GROUP) : "memory");
        return;
    }
    SET_REGISTERS("inc", 112);
    if (warp < TEAMS * SLICES)
        multiply(stages, shared, &own, rows, gain + layout.offset[6], warp);
    __asm__ volatile("bar.sync 1, %0;" ::"n"(GROUP) : "memory");

    FOR_ROLLED (uint i = get_local_id(0); i < columns * (uint)p.m; i += CONSUMERS) {
        const uint row = i / columns, column = i % columns, line = column % TILE_COLUMNS;
        const __local float *total =
            (const __local float *)(ulong)(shared + TOTALS) + column / TILE_COLUMNS * SUMS * 4 +
            (row / 8 * 32 + line % 8 * 4 + row % 8 / 2) * 4 + line / 8 * 2 + row % 2;
        float squares = 0;
        FOR_UNROLLED (int slice = 0; GAIN_TYPE && slice < SLICES; slice++)
            squares += *squares_of(shared, slice, row);
        const float factor =
            SUM_FACTOR *
            (GAIN_TYPE ? norm_factor(squares, m.a + row * layout.step[1][1], p.k, p.norm_epsilon)
                       : 1);
        store(epilogue(&layout, &p, &m, row, left + column, factor * total[0],
                       factor * total[2 * GATED]),
              OUT_TYPE, m.out + cell(&layout, 0, row, left + column));
    }
}
