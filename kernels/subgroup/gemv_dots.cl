/* One row of `a` against quantised weights, of which a group takes p.items rows. */

KERNEL gemv_dots(MATMUL_ARGUMENTS)
{
    __local column_parts parts[MOST_COLUMNS];
    __local float square_parts[WARPS];
    const matrices m = OPEN_MATRICES(group_index());
    const uint id = get_local_id(0), lane = id % LANES, units = (uint)p.k / (8 * PIECES);
    const uint left = m.group * (uint)p.items;
    const long pitch = layout.step[2][1];
    const weight_rows rows = {m.b + left * pitch, m.up + left * pitch, pitch,
                              min((uint)p.items, (uint)p.n - left)};

    float squares = 0;
    FOR_ROLLED (uint first = 0; first < units; first += LANES) {
        /* Spare lanes repeat the last unit. */
        const uint unit = min(first + lane, units - 1);
        unit_of_a x;
        const float own_squares = load_unit_of_a(&x, m.a, gain + layout.offset[6], unit);
        squares += first + lane == unit ? own_squares : 0;
        add_columns(parts, first == 0, &x, &rows, unit, 1, first + lane == unit);
    }
    if (GAIN_TYPE)
        squares = reduce_in_warp(REDUCE_SUM, squares, LANE_COUNT);
    if (GAIN_TYPE && id < LANES && id % LANE_COUNT == 0)
        square_parts[id / LANE_COUNT] = squares;
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (uint column = id; column < rows.count; column += GROUP) {
        squares = 0;
        FOR_UNROLLED (int warp = 0; GAIN_TYPE && warp < WARPS; warp++)
            squares += square_parts[warp];
        const float2 totals = column_totals(parts, column) *
                              (GAIN_TYPE ? norm_factor(squares, m.a, p.k, p.norm_epsilon) : 1);
        store(epilogue(&layout, &p, &m, 0, left + column, totals.x, totals.y), OUT_TYPE,
              m.out + cell(&layout, 0, 0, left + column));
    }
}
