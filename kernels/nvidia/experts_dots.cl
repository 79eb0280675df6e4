/* For few choices of quantised weights. A group takes p.columns rows of the weights that one choice
 * names, or with a SHARE_TYPE those of all the row's choices, and there may be an ADDEND_TYPE. Each
 * of its teams of LANES has all units of x, and has ROWS rows of weights on their way at a time.
 * Turning a unit of x into digits costs as much as several rows, so all groups together only just
 * fill the device.
 */

#define TEAMS (GROUP / LANES)
#define WARPS (LANES / 32)
#define MATRICES (GATED + 1)
#define BLOCK (ROWS / MATRICES)

#define ROW_AT(matrix, expert, column)                   \
    ((matrix) ? second + AT_3(SECOND, expert, column, 0) \
              : weights + AT_3(WEIGHTS, expert, column, 0))

KERNEL experts_dots(EXPERTS_ARGUMENTS)
{
    __local float parts[MOST_COLUMNS][MATRICES][WARPS];
    const uint id = get_local_id(0), lane = id % LANES;
    const uint column_tiles = (p.n + p.columns - 1) / p.columns, units = p.k / (8 * PIECES);
    const uint result = (uint)get_group_id(0) / column_tiles;
    const uint first_column = (uint)get_group_id(0) % column_tiles * p.columns;
    const uint columns = min(p.columns, p.n - first_column);
    const uint row = SHARE_TYPE ? result : result / p.slots;
    const uint own_slot = SHARE_TYPE ? 0 : result % p.slots, slots = SHARE_TYPE ? p.slots : 1;

    FOR_ROLLED (uint first = 0; first < slots * units; first += LANES) {
        /* Spare lanes repeat the last unit, and rows past the edge the last row. */
        const uint at = min(first + lane, slots * units - 1);
        const uint slot = SHARE_TYPE ? at / units : own_slot, unit = SHARE_TYPE ? at % units : at;
        const uint chosen = EXPERT_AT(row, slot), expert = min(chosen, p.experts - 1);
        const bool counts = first + lane == at && chosen == expert;
        const float share = SHARE_TYPE ? load(SHARE_TYPE, scales + AT_2(SCALES, row, slot)) : 1;
        const input starts[] = {ROW_AT(0, expert, first_column), ROW_AT(1, expert, first_column)};
        unit_of_a values;
        load_unit_of_a(&values, x + AT_3(X, row, slot, 0), 0, unit);
        FOR_ROLLED (uint column = id / LANES * BLOCK; column < columns; column += TEAMS * BLOCK) {
            float sums[ROWS];
            FOR_UNROLLED (int r = 0; r < ROWS; r++) {
                const input start = starts[r % MATRICES] + min(column + r / MATRICES, columns - 1) *
                                                               layout.step[WEIGHTS][1];
                const float sum = share * add_unit(0, &values, start, unit);
                sums[r] = counts ? sum : 0;
            }
            const float sum = sum_each_in_warp(sums, ROWS);
            __local float *part = &parts[column][0][lane / 32] + lane % 32 / (32 / ROWS) * WARPS;
            if (lane % (32 / ROWS) == 0)
                *part = first ? *part + sum : sum;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (uint column = id; column < columns; column += GROUP) {
        float totals[2] = {0};
        FOR_UNROLLED (int i = 0; i < MATRICES * WARPS; i++)
            totals[i / WARPS] += parts[column][i / WARPS][i % WARPS];
        FINISH_COLUMN(first_column + column, totals[0], totals[1]);
    }
}
