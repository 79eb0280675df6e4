/* Weights, which may be quantised, times up to TILE 16-bit rows of x, on mma.sync. The weights'
 * bytes pass through local memory in stages of STAGE_LENGTH of each row, ROW_BYTES apart, and x in
 * smaller steps. A warp decodes WARP_ROWS rows straight into the wide side of the instruction; when
 * GATED, half of them are of `up`. In each turn four lanes take a piece from each of four units.
 * SKEWED: a stage need not start on a multiple of 16 bytes. */

#define ROWS (GROUP / 32 * WARP_ROWS)
#define COLUMNS (ROWS / (GATED + 1))
#define LANE_ROWS (WARP_ROWS / 8)
#define LANE_COLUMNS (LANE_ROWS / (GATED + 1))
/* The blocks of 8 rows of x that the narrow side takes. */
#define BLOCKS (TILE / 8)
#define STEP_PIECES (STEP_LENGTH / 8)
#define STEP_TURNS (STEP_PIECES / 4)
#define STEP_BLOCKS (STEP_ROWS / 8)
#define STAGE_TURNS (STAGE_LENGTH / 32)
#define STAGE_BYTES weight_bytes(STAGE_LENGTH)
#define ROW_CHUNKS ((STAGE_BYTES + SKEWED * 15 + 15) / 16)
#define ROW_COPIERS (ROW_CHUNKS <= 4 ? 4 : ROW_CHUNKS <= 8 ? 8 : ROW_CHUNKS <= 16 ? 16 : 32)

typedef struct {
    uint4 x[2][STEP_ROWS][STEP_PIECES];
    uint4 weights[ROWS][ROW_BYTES / 16];
    /* Where each row starts in x. The kernel fills this. */
    long x_rows[TILE];
} __attribute__((aligned(128))) staging;

/* A group's part of the inputs. Columns past `last_column` repeat it. */
typedef struct {
    input x, weights, up;
    long pitch;
    uint last_column, length, rows;
} tile_inputs;

/* Each four are of two rows of x, with one row of the weights and then with the next. */
typedef float tile_sums[BLOCKS][LANE_ROWS / 2][4];

/* Within the group's. */
INLINE uint column_of_lane(int column)
{
    return ((uint)get_local_id(0) / 32 * LANE_COLUMNS + column) * 8 + get_local_id(0) % 32 / 4;
}

/* A lane has a result for each of 2 * BLOCKS rows of x. */
INLINE uint x_row_of_lane(int result)
{
    return result / 2 * 8 + get_local_id(0) % 4 * 2 + result % 2;
}

INLINE float sum_of_lane(tile_sums sums, int result, int column, int matrix)
{
    const int row = column * (GATED + 1) + GATED * matrix;
    return sums[result / 2][row / 2][row % 2 * 2 + result % 2];
}

INLINE input stage_start(const tile_inputs *in, bool is_up, uint column, uint stage)
{
    return (is_up ? in->up : in->weights) + min(column, in->last_column) * in->pitch +
           (ulong)stage * STAGE_BYTES;
}

/* What lies past the end of a row becomes zeros, which decode to finite weights. */
INLINE void fetch_weights(__local staging *space, const tile_inputs *in, uint stage)
{
    const uint id = get_local_id(0), chunk = id % ROW_COPIERS;
    const int left = weight_bytes(min(in->length - stage * STAGE_LENGTH, (uint)STAGE_LENGTH));
    FOR_UNROLLED (int first = 0; first < ROWS; first += GROUP / ROW_COPIERS) {
        const uint row = first + id / ROW_COPIERS;
        const input start = stage_start(in, GATED && first >= COLUMNS, row % COLUMNS, stage);
        const int offset = 16 * chunk - skew_of(start);
        if (chunk < ROW_CHUNKS)
            start_copy((ulong)&space->weights[row][chunk], start + offset,
                       clamp(left - offset, 0, 16));
    }
}

/* The XOR spreads the pieces that two neighbouring rows read over all banks, in any format. */
INLINE __local uint4 *staged_x(__local staging *space, uint step, uint row, uint place)
{
    return &space->x[step % 2][row][place ^ place / 8 ^ row % 2 * 6];
}

/* `bands` steps in a row take the same part of K. Rows past the last keep what they hold. */
INLINE void fetch_x(__local staging *space, const tile_inputs *in, uint bands, uint step)
{
    const uint id = get_local_id(0), place = id % STEP_PIECES, top = step % bands * STEP_ROWS;
    const uint position = step / bands * STEP_LENGTH + 8 * place;
    FOR_UNROLLED (int first = 0; first < STEP_ROWS; first += GROUP / STEP_PIECES) {
        const uint row = first + id / STEP_PIECES;
        if (row < STEP_ROWS && top + row < in->rows)
            start_copy((ulong)staged_x(space, step, row, place),
                       in->x + 2 * (ulong)position + space->x_rows[top + row],
                       position < in->length ? 16 : 0);
    }
    close_batch();
}

/* Takes a lane's pieces into registers, which frees the room for the next stage. */
INLINE void take_stage(piece parts[LANE_ROWS][STAGE_TURNS], __local staging *space,
                       const tile_inputs *in, uint stage)
{
    FOR_UNROLLED (int r = 0; r < LANE_ROWS; r++) {
        const uint column = column_of_lane(r / (GATED + 1)), is_up = r % (GATED + 1);
        const block_bytes row = (block_bytes)space->weights[is_up * COLUMNS + column] +
                                skew_of(stage_start(in, is_up, column, stage));
        FOR_UNROLLED (int turn = 0; turn < STAGE_TURNS; turn++)
            parts[r][turn] = decode(row, turn / PIECES * 4 + get_local_id(0) % 4, turn % PIECES);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((stage + 1) * STAGE_LENGTH < in->length)
        fetch_weights(space, in, stage + 1);
    close_batch();
}

INLINE void add_step(float sums[STEP_BLOCKS][LANE_ROWS / 2][4], uint4 wide[LANE_ROWS][STEP_TURNS],
                     __local staging *space, uint step, int blocks)
{
    const uint lane = get_local_id(0) % 32;
    FOR_UNROLLED (int turn = 0; turn < STEP_TURNS; turn++)
        FOR_UNROLLED (int block = 0; block < STEP_BLOCKS; block++) {
            if (block >= blocks)
                continue;
            const uint place = piece_position(turn / PIECES * 4 + lane % 4, turn % PIECES) / 8;
            const uint4 narrow = *staged_x(space, step, 8 * block + lane / 4, place);
            FOR_UNROLLED (int pair = 0; pair < LANE_ROWS / 2; pair++)
                add_pieces(A_TYPE, sums[block][pair], wide[2 * pair][turn],
                           wide[2 * pair + 1][turn], narrow);
        }
}

/* Only the first `blocks` of x, a constant. The kernel has called fetch_weights for stage 0, and a
 * barrier has followed its `x_rows`. */
INLINE void multiply(tile_sums sums, __local staging *space, const tile_inputs *in, int blocks)
{
    const int bands = (blocks + STEP_BLOCKS - 1) / STEP_BLOCKS;
    const int steps = STAGE_LENGTH / STEP_LENGTH * bands;
    fetch_x(space, in, bands, 0);
    FOR_ROLLED (uint stage = 0; stage * STAGE_LENGTH < in->length; stage++) {
        piece parts[LANE_ROWS][STAGE_TURNS];
        uint4 wide[LANE_ROWS][STEP_TURNS];
        FOR_UNROLLED (int own = 0; own < STAGE_LENGTH / STEP_LENGTH * TILE / STEP_ROWS; own++) {
            const uint step = stage * steps + own;
            if (own >= steps)
                continue;
            /* The second step need not wait for the next stage, which the first has started. */
            if (own == 1)
                AWAIT_COPIES(1);
            else
                AWAIT_COPIES(0);
            if (own + 1 < steps || (stage + 1) * STAGE_LENGTH < in->length)
                fetch_x(space, in, bands, step + 1);
            if (own == 0)
                take_stage(parts, space, in, stage);
            FOR_UNROLLED (int i = 0; i < LANE_ROWS * STEP_TURNS; i++)
                if (own % bands == 0)
                    wide[i % LANE_ROWS][i / LANE_ROWS] = weight_pairs(
                        parts[i % LANE_ROWS][own / bands * STEP_TURNS + i / LANE_ROWS]);
            add_step(sums + own % bands * STEP_BLOCKS, wide, space, step, blocks);
        }
    }
}
