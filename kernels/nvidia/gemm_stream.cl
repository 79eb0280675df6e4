/* Up to TILE rows of `a` against quantised weights, for sm_90. A group has a multiprocessor to
 * itself and at most MOST_TILES tiles of 16 rows of weights; when GATED, half of each are of `up`.
 * The copy engine streams a chunk of K of one tile into each of STAGES stages, with its rows
 * ROW_BYTES apart. TEAMS teams take the tiles in turn. Each of a team's SLICES warps keeps
 * SLICE_LENGTH of `a` in registers, and leaves its sums in the stage for the warp that feeds it.
 * SKEWED: a chunk need not start on a multiple of 16 bytes. RAGGED: the last may be shorter. */

#define BLOCKS (TILE / 8)
#define TILE_COLUMNS (GATED ? 8 : 16)
#define CHUNK_LENGTH (SLICES * SLICE_LENGTH)
#define SLICE_UNITS (SLICE_LENGTH / UNIT_LENGTH)
#define LANE_PIECES (SLICE_LENGTH / 32)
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

INLINE __local float4 *lane_sums(uint start, uint index, int block)
{
    return (__local float4 *)(ulong)start + index * SUMS + 32 * block + get_local_id(0) % 32;
}

INLINE __local float *squares_of(uint shared, uint slice, uint row)
{
    return (__local float *)(ulong)(shared + SQUARES) + slice * TILE + row;
}

/* Waits for the end of a turn, and leaves its stage free. */
INLINE void collect_sums(ring stages, uint shared, const share *of, uint turn)
{
    await_free_stage(stages, turn + STAGES);
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
        __local float4 *total = lane_sums(shared + TOTALS, turn % of->tiles, block);
        float4 sum = turn < of->tiles ? 0 : *total;
        FOR_UNROLLED (int slice = 0; slice < SLICES; slice++)
            sum += *lane_sums(stage_at(shared, turn) + 16 * ROW_BYTES, slice, block);
        *total = sum;
    }
    sync_warp();
}

/* A whole warp, of which each of the first 16 lanes copies a row. */
INLINE void feed(ring stages, uint shared, const share *of)
{
    const uint row = get_local_id(0) % 32;
    const uint turns = (of->length + CHUNK_LENGTH - 1) / CHUNK_LENGTH * of->tiles;
    FOR_ROLLED (uint turn = 0; turn < turns; turn++) {
        if (turn >= STAGES)
            collect_sums(stages, shared, of, turn - STAGES);
        if (row >= 16)
            continue;
        const input start = chunk_start(of, turn / of->tiles, turn % of->tiles, row);
        const uint skew = skew_of(start);
        const uint bytes = (skew + weight_bytes(chunk_length(of, turn / of->tiles)) + 15) / 16 * 16;
        load_run(stage_at(shared, turn) + row * ROW_BYTES, start - skew, bytes,
                 expect_bytes(full_barrier(stages, turn), bytes));
    }
    FOR_ROLLED (uint turn = max(turns, (uint)STAGES) - STAGES; turn < turns; turn++)
        collect_sums(stages, shared, of, turn);
}

/* A lane's pieces of one unit of a row, times the gain. Returns the sum of their squares before. */
INLINE float take_unit(uint4 *pieces, input row, input gain, uint unit, bool is_inside)
{
    float values[8 * PIECES];
    const float squares = load_values(values, row, gain, unit);
    FOR_UNROLLED (int i = 0; i < PIECES; i++) {
        uint words[4];
        FOR_UNROLLED (int e = 0; e < 4; e++)
            words[e] = pack_pair(TYPE_BF16, values[8 * i + 2 * e], values[8 * i + 2 * e + 1]);
        pieces[i] = (uint4)(words[0], words[1], words[2], words[3]);
        if (A_TYPE == TYPE_BF16 && !GAIN_TYPE)
            pieces[i] = *(const __global uint4 *)(row + 2 * (ulong)piece_position(unit, i));
        pieces[i] = is_inside ? pieces[i] : 0;
    }
    return is_inside ? squares : 0;
}

/* Within a chunk. Four lanes take four units. */
INLINE uint unit_of_lane(uint slice, int own_piece)
{
    return slice * SLICE_UNITS + own_piece / PIECES * 4 + get_local_id(0) % 4;
}

/* Past the end a stage holds any bytes, and these must not become NaN. */
INLINE uint4 decode_pairs(block_bytes row, uint unit, int index, uint units)
{
    piece part = decode(row, unit, index);
    const bool is_inside = !RAGGED || unit < units;
    part.scale = is_inside ? part.scale : 0;
    part.minimum = is_inside ? part.minimum : 0;
    part.codes = is_inside || !FLOAT_CODES ? part.codes : 0;
    return weight_pairs(part);
}

INLINE void multiply_tile(uint stage, const share *of, uint chunk, uint tile, uint slice,
                          uint4 x[BLOCKS][LANE_PIECES])
{
    const uint line = get_local_id(0) % 32 / 4, units = chunk_length(of, chunk) / UNIT_LENGTH;
    block_bytes rows[2];
    FOR_UNROLLED (int r = 0; r < 2; r++)
        rows[r] = (block_bytes)(ulong)(stage + (line + 8 * r) * ROW_BYTES +
                                       skew_of(chunk_start(of, chunk, tile, line + 8 * r)));
    float sums[BLOCKS][4] = {{0}};
    FOR_UNROLLED (int i = 0; i < LANE_PIECES; i++) {
        const uint4 low = decode_pairs(rows[0], unit_of_lane(slice, i), i % PIECES, units);
        const uint4 high = decode_pairs(rows[1], unit_of_lane(slice, i), i % PIECES, units);
        FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
            add_pieces(TYPE_BF16, sums[block], low, high, x[block][i]);
    }
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
        *lane_sums(stage + 16 * ROW_BYTES, slice, block) =
            (float4)(sums[block][0], sums[block][1], sums[block][2], sums[block][3]);
    sync_warp();
}

INLINE void multiply(ring stages, uint shared, const share *of, const input *rows, input gain,
                     uint warp)
{
    const uint slice = warp % SLICES, units = of->length / UNIT_LENGTH;
    FOR_ROLLED (uint chunk = 0; chunk * CHUNK_LENGTH < of->length; chunk++) {
        uint4 x[BLOCKS][LANE_PIECES];
        FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
            float squares = 0;
            FOR_UNROLLED (int i = 0; i < LANE_PIECES; i += PIECES) {
                const uint unit = chunk * SLICES * SLICE_UNITS + unit_of_lane(slice, i);
                squares += take_unit(&x[block][i], rows[block], gain, min(unit, units - 1),
                                     !RAGGED || unit < units);
            }
            __local float *kept = squares_of(shared, slice, 8 * block + get_local_id(0) % 32 / 4);
            if (GAIN_TYPE)
                squares = reduce_in_warp(REDUCE_SUM, squares, 4);
            if (GAIN_TYPE && warp < SLICES && get_local_id(0) % 4 == 0)
                *kept = chunk ? *kept + squares : squares;
        }
        FOR_ROLLED (uint tile = warp / SLICES; tile < of->tiles; tile += TEAMS) {
            const uint turn = chunk * of->tiles + tile;
            await_stage(stages, turn);
            multiply_tile(stage_at(shared, turn), of, chunk, tile, slice, x);
            free_stage(stages, turn);
        }
    }
}

KERNEL gemm_stream(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring stages = {shared + BARRIERS, STAGES};
    const matrices m = OPEN_MATRICES(get_group_id(0));
    const uint left = m.group * (uint)p.items, columns = min((uint)p.items, (uint)p.n - left);
    const long pitch = layout.step[2][1];
    const share own = {m.b + left * pitch,
                       m.up + left * pitch,
                       pitch,
                       columns - 1,
                       p.k,
                       (columns + TILE_COLUMNS - 1) / TILE_COLUMNS};
    input rows[BLOCKS];
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
        rows[block] =
            m.a + min(8 * block + (int)get_local_id(0) % 32 / 4, (int)p.m - 1) * layout.step[1][1];

    open_ring(stages, 16, SLICES);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint warp = warp_index();
    if (warp == TEAMS * SLICES)
        feed(stages, shared, &own);
    else
        multiply(stages, shared, &own, rows, gain + layout.offset[6], warp);
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (uint i = get_local_id(0); i < columns * (uint)p.m; i += GROUP) {
        const uint row = i / columns, column = i % columns, line = column % TILE_COLUMNS;
        const __local float *total =
            (const __local float *)(ulong)(shared + TOTALS) + column / TILE_COLUMNS * SUMS * 4 +
            (row / 8 * 32 + line % 8 * 4 + row % 8 / 2) * 4 + line / 8 * 2 + row % 2;
        float squares = 0;
        FOR_UNROLLED (int slice = 0; GAIN_TYPE && slice < SLICES; slice++)
            squares += *squares_of(shared, slice, row);
        const float factor =
            GAIN_TYPE ? norm_factor(squares, m.a + row * layout.step[1][1], p.k, p.norm_epsilon)
                      : 1;
        store(epilogue(&layout, &p, &m, row, left + column, factor * total[0],
                       factor * total[2 * GATED]),
              OUT_TYPE, m.out + cell(&layout, 0, row, left + column));
    }
}
