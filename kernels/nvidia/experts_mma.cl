/* For sorted choices, on mma.sync. A group takes one tile of up to TILE choices, whose 16-bit rows
 * of x pass through local memory. Each warp decodes 32 rows of weights straight into the wide side
 * of the instruction; when GATED, half of them are of `up`. Four lanes take four units of a row,
 * and x is staged in the order in which they meet it. SCALED: x has a factor for each row. */

#define STAGE_PIECES 16
#define STAGE_UNITS (STAGE_PIECES / PIECES)
#define WARP_COLUMNS (GATED ? 16 : 32)
#define COLUMNS (GROUP / 32 * WARP_COLUMNS)
/* The blocks of 8 choices that the narrow side takes. */
#define BLOCKS (TILE / 8)
/* How far ahead a lane asks for its weights. */
#define LOOKAHEAD_UNITS (3 * STAGE_UNITS)

typedef struct {
    uint4 stages[2][TILE][STAGE_PIECES];
    /* Where each choice's rows of x and of the output start. */
    long x_rows[TILE], out_rows[TILE];
    float factors[TILE];
} tile_space;

/* The XOR spreads the pieces that two neighbouring choices read over all the banks. */
#define STAGED(space, turn, choice, slot) \
    (space)->stages[(turn) % 2][choice][(slot) ^ (choice) % 2 * 4]

INLINE void fetch_stage(__local tile_space *space, input x, uint turn, uint units, int blocks)
{
    const uint slot = get_local_id(0) % STAGE_PIECES;
    const uint unit = turn * STAGE_UNITS + slot / (4 * PIECES) * 4 + slot % 4;
    const input start = x + 2 * (ulong)piece_position(min(unit, units - 1), slot / 4 % PIECES);
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
        const uint choice = 8 * block + get_local_id(0) / STAGE_PIECES;
        if (block < blocks)
            __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                                 (uint)(ulong)&STAGED(space, turn, choice, slot)),
                             "l"(start + space->x_rows[choice]), "r"(unit < units ? 16 : 0)
                             : "memory");
    }
}

#if IS_QUANTISED(B_TYPE)
#define unit_start(row, unit) block_of(row, unit)

/* Turning an integer into a float is slow, so a code becomes the low bits of 2^23. */
INLINE uint4 weight_pairs(input row, uint unit, int index)
{
    const piece part = decode(row, unit, index);
    float values[8];
    FOR_UNROLLED (int e = 0; e < 8; e++) {
        const uint bits =
            pick_bytes(e < 4 ? part.codes.x : part.codes.y, 0x4b000000, 0x7440 + e % 4);
        const float code =
            FLOAT_CODES ? code_value(part.codes, e) : as_float(bits) - (0x1p23f + ZERO_CODE);
        values[e] = HAS_MINIMUMS ? fma(code, part.scale, -part.minimum) : code * part.scale;
    }
    return (uint4)(pack_pair(A_TYPE, values[0], values[1]), pack_pair(A_TYPE, values[2], values[3]),
                   pack_pair(A_TYPE, values[4], values[5]),
                   pack_pair(A_TYPE, values[6], values[7]));
}
#else
#define unit_start(row, unit) ((row) + 16 * (ulong)(unit))
#define weight_pairs(row, unit, index) (*(const __global uint4 *)unit_start(row, unit))
#endif

/* `rows` are the lane's two in each block of 16. */
INLINE void multiply(float sums[BLOCKS][2][4], __local tile_space *space, input x,
                     const input rows[4], uint units, int blocks)
{
    const uint lane = get_local_id(0) % 32;
    const input early_row = lane % 4 == 0   ? rows[0]
                            : lane % 4 == 1 ? rows[1]
                            : lane % 4 == 2 ? rows[2]
                                            : rows[3];
    fetch_stage(space, x, 0, units, blocks);
    FOR_ROLLED (uint turn = 0; turn * STAGE_UNITS < units; turn++) {
        fetch_early(unit_start(early_row, min(turn * STAGE_UNITS + LOOKAHEAD_UNITS, units - 1)));
        __asm__ volatile("cp.async.wait_all;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        if ((turn + 1) * STAGE_UNITS < units)
            fetch_stage(space, x, turn + 1, units, blocks);
        FOR_UNROLLED (int at = 0; at < STAGE_PIECES / 4; at++) {
            /* Units past the end repeat the last, and meet zeros. */
            const uint unit = min(turn * STAGE_UNITS + at / PIECES * 4 + lane % 4, units - 1);
            uint4 wide[4];
            FOR_UNROLLED (int r = 0; r < 4; r++)
                wide[r] = weight_pairs(rows[r], unit, at % PIECES);
            FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
                if (block >= blocks)
                    continue;
                const uint4 narrow = STAGED(space, turn, 8 * block + lane / 4, 4 * at + lane % 4);
                FOR_UNROLLED (int side = 0; side < 2; side++) {
                    const uint4 low = wide[2 * side], high = wide[2 * side + 1];
                    mma(sums[block][side], (uint4)(low.x, high.x, low.y, high.y), narrow.xy);
                    mma(sums[block][side], (uint4)(low.z, high.z, low.w, high.w), narrow.zw);
                }
            }
        }
    }
}

KERNEL experts_mma(EXPERTS_ARGUMENTS)
{
    __local tile_space space;
    const uint column_tiles = (p.n + COLUMNS - 1) / COLUMNS, id = get_local_id(0), lane = id % 32;
    const expert_tile tile = TILE_AT((uint)get_group_id(0) / column_tiles);
    if (tile.count == 0)
        return;
    if (id < TILE) {
        const uint choice = SORTED_CHOICE(tile.first + min(id, tile.count - 1));
        space.x_rows[id] = ROW_OF_CHOICE(X, choice);
        space.out_rows[id] = ROW_OF_CHOICE(OUT, choice);
        space.factors[id] = SCALED ? load(TYPE_F32, scales + ROW_OF_CHOICE(SCALES, choice)) : 1;
    }
    const uint first_column =
        (uint)get_group_id(0) % column_tiles * COLUMNS + id / 32 * WARP_COLUMNS + lane / 4;
    input rows[4];
    FOR_UNROLLED (int r = 0; r < 4; r++) {
        const uint column = min(first_column + 8 * r % WARP_COLUMNS, p.n - 1);
        rows[r] = GATED && r >= 2 ? second + AT_3(SECOND, tile.expert, column, 0)
                                  : weights + AT_3(WEIGHTS, tile.expert, column, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Each number of blocks has a loop of its own, with no branches among its instructions. */
    float sums[BLOCKS][2][4] = {{{0}}};
    const bool has_weights = tile.expert < p.experts;
    FOR_UNROLLED (int blocks = 2; blocks <= BLOCKS; blocks += 2)
        if (has_weights && (tile.count + 15) / 16 * 2 == blocks)
            multiply(sums, &space, x, rows, p.k / (8 * PIECES), blocks);

    FOR_UNROLLED (int r = 0; r < WARP_COLUMNS / 8; r++) {
        const uint column = first_column + 8 * r;
        const float term = has_weights && column < p.n ? BIAS_AT(tile.expert, column) : 0;
        FOR_UNROLLED (int at = 0; at < 2 * BLOCKS; at++) {
            const uint choice = at / 2 * 8 + lane % 4 * 2 + at % 2;
            const float factor = SCALED ? space.factors[choice] : 1;
            const float value = expert_value(factor * sums[at / 2][r / 2][r % 2 * 2 + at % 2],
                                             factor * sums[at / 2][1][r % 2 * 2 + at % 2], term);
            if (choice < tile.count && column < p.n)
                store(has_weights ? value : 0, OUT_TYPE,
                      out + space.out_rows[choice] + column * layout.step[OUT][0]);
        }
    }
}
