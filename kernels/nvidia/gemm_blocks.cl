/* Up to TILE rows of `a` against quantised weights, of which a group takes COLUMNS rows. */

KERNEL gemm_blocks(MATMUL_ARGUMENTS)
{
    __local staging space;
    const matrices m = OPEN_MATRICES(group_index());
    const int id = get_local_id(0), left = m.group * COLUMNS;
    const long pitch = layout.step[2][1], first = left * pitch + weight_bytes((ulong)m.k_begin);
    const tile_inputs in = {m.a + 2 * m.k_begin, m.b + first,         m.up + first, pitch,
                            p.n - 1 - left,      m.k_end - m.k_begin, p.m};
    fetch_weights(&space, &in, 0);
    if (id < TILE)
        space.x_rows[id] = id * layout.step[1][1];
    barrier(CLK_LOCAL_MEM_FENCE);

    tile_sums sums = {{{0}}};
    multiply(sums, &space, &in, BLOCKS);

    FOR_UNROLLED (int c = 0; c < LANE_COLUMNS; c++)
        FOR_UNROLLED (int result = 0; result < 2 * BLOCKS; result++) {
            const int row = x_row_of_lane(result), column = left + column_of_lane(c);
            const float sum = sum_of_lane(sums, result, c, 0);
            const float up_sum = sum_of_lane(sums, result, c, 1);
            const output to = m.out + cell(&layout, 0, row, column);
            if (row >= (int)p.m || column >= (int)p.n)
                continue;
            store(SPLIT ? sum : epilogue(&layout, &p, &m, row, column, sum, up_sum), OUT_TYPE, to);
            if (SPLIT && GATED)
                store(up_sum, OUT_TYPE, to + p.splits * p.split_stride);
        }
}
