/* For few choices of quantised weights. A group takes p.columns rows of the weights that one choice
 * names, or with a SHARE_TYPE those of all the row's choices, and there may be an ADDEND_TYPE. */

#define ROW_AT(matrix, expert, column)                   \
    ((matrix) ? second + AT_3(SECOND, expert, column, 0) \
              : weights + AT_3(WEIGHTS, expert, column, 0))

KERNEL experts_dots(EXPERTS_ARGUMENTS)
{
    __local column_parts parts[MOST_COLUMNS];
    const uint id = get_local_id(0), lane = id % LANES;
    const uint column_tiles = (p.n + p.columns - 1) / p.columns, units = p.k / (8 * PIECES);
    const uint result = (uint)group_index() / column_tiles;
    const uint first_column = (uint)group_index() % column_tiles * p.columns;
    const uint columns = min(p.columns, p.n - first_column);
    const uint row = SHARE_TYPE ? result : result / p.slots;
    const uint own_slot = SHARE_TYPE ? 0 : result % p.slots, slots = SHARE_TYPE ? p.slots : 1;

    FOR_ROLLED (uint first = 0; first < slots * units; first += LANES) {
        /* Spare lanes repeat the last unit. */
        const uint at = min(first + lane, slots * units - 1);
        const uint slot = SHARE_TYPE ? at / units : own_slot, unit = SHARE_TYPE ? at % units : at;
        const uint chosen = EXPERT_AT(row, slot), expert = min(chosen, p.experts - 1);
        const bool counts = first + lane == at && chosen == expert;
        const float share = SHARE_TYPE ? load(SHARE_TYPE, scales + AT_2(SCALES, row, slot)) : 1;
        const weight_rows rows = {ROW_AT(0, expert, first_column), ROW_AT(1, expert, first_column),
                                  layout.step[WEIGHTS][1], columns};
        unit_of_a values;
        load_unit_of_a(&values, x + AT_3(X, row, slot, 0), 0, unit);
        add_columns(parts, first == 0, &values, &rows, unit, share, counts);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (uint column = id; column < columns; column += GROUP) {
        const float2 totals = column_totals(parts, column);
        FINISH_COLUMN(first_column + column, totals.x, totals.y);
    }
}
